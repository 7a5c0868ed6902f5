//! Kernels for integer arithmetic.

use super::{Kernels, Ty, int};

pub fn add_all(kernels: &mut Kernels, ty: Ty, widths: &[Ty]) {
    add_instructions(kernels, ty);
    add_intrinsics(kernels, ty);
    for to in widths.iter().map(|&to| ty.of(to)).filter(|&to| to != ty) {
        for cast in if to.bits < ty.bits { &["trunc"][..] } else { &["zext", "sext"] } {
            kernels.add(cast, &[ty], to, &format!("%r = {cast} $T %a to $R"));
        }
    }
    if ty.lanes.is_some() {
        for name in ["add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin"] {
            let body = format!("%r = call $R @llvm.vector.reduce.{name}($T %a)");
            kernels.add(&format!("reduce.{name}"), &[ty], ty.scalar(), &body);
        }
    } else if ty.bits > 1 {
        let cases = [0, 1, -1].map(|case| format!("$T {case}, label %{}", if case == 0 { "zero" } else { "one" }));
        let far = if ty.bits > 65 { "$T 18446744073709551616, label %zero" } else { "" };
        let merge = "%r = phi $T [%b, %zero], [%c, %one], [%a, %entry]";
        let body = format!(
            "switch $T %a, label %end [{} {far}]; zero: br label %end; one: br label %end; end: {merge}",
            cases.join(" ")
        );
        kernels.add("switch", &[ty; 3], ty, &body);
    }
}

/// Defines `%count` as a shift count that `%b` chooses.
fn shift_count(ty: Ty) -> String {
    match ty.bits {
        1 => "%count = xor $T %b, %b".into(),
        bits => format!(
            "%low = and $T %b, {}; %count = urem $T %low, {}",
            ty.all(ty.bits.next_power_of_two() - 1),
            ty.all(bits)
        ),
    }
}

/// Defines `%divisor` as `%b`, unless dividing by that may trap.
fn divisor(ty: Ty) -> String {
    let [one, two] = [1, 2].map(|number| ty.all(number));
    format!("%next = add $T %b, {one}; %traps = icmp ult $T %next, {two}; %divisor = select $B %traps, $T {one}, $T %b")
}

fn add_instructions(kernels: &mut Kernels, ty: Ty) {
    let mut add = |name: &str, result, body: String| kernels.add(name, &[ty; 3], result, &body);
    for name in ["add", "sub", "mul", "and", "or", "xor"] {
        add(name, ty, format!("%r = {name} $T %a, %b"));
    }
    for name in ["shl", "lshr", "ashr"] {
        add(name, ty, format!("{}; %r = {name} $T %a, %count", shift_count(ty)));
        for count in [ty.bits / 2, ty.bits - 1] {
            add(&format!("{name} by {count}"), ty, format!("%r = {name} $T %a, {}", ty.all(count)));
        }
    }
    for name in ["udiv", "sdiv", "urem", "srem"].into_iter().filter(|_| ty.bits > 1) {
        add(name, ty, format!("{}; %r = {name} $T %a, %divisor", divisor(ty)));
        add(&format!("{name} by 2"), ty, format!("%r = {name} $T %a, {}", ty.all(2)));
    }
    for name in ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"] {
        add(&format!("icmp {name}"), ty.of(int(1)), format!("%r = icmp {name} $T %a, %b"));
    }
    // A sum leaves other bits above an odd width than a load does.
    add("icmp of sums", ty, "%s = add $T %a, %b; %t = icmp ult $T %s, %c; %r = select $B %t, $T %s, $T %b".into());
    for cast in ["zext", "sext"].into_iter().filter(|_| ty.bits <= 128) {
        let wide = ty.of(int(2 * ty.bits));
        let body = format!("%x = {cast} $T %a to $R; %y = {cast} $T %b to $R; %r = mul $R %x, %y");
        add(&format!("mul of {cast}"), wide, body);
    }
}

fn add_intrinsics(kernels: &mut Kernels, ty: Ty) {
    let mut add = |name: &str, result, setup: &str, rest: &str| {
        let intrinsic = name.split(' ').next().unwrap();
        kernels.add(name, &[ty; 3], result, &format!("{setup}; %r = call $R @llvm.{intrinsic}($T %a{rest})"));
    };
    for name in ["ctpop", "bitreverse"].into_iter().chain(ty.bits.is_multiple_of(16).then_some("bswap")) {
        add(name, ty, "", "");
    }
    for name in ["abs", "ctlz", "cttz"] {
        add(name, ty, "", ", i1 false");
    }
    for name in ["smax", "smin", "umax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"] {
        add(name, ty, "", ", $T %b");
    }
    for name in ["scmp", "ucmp"] {
        add(name, ty.of(int(8)), "", ", $T %b");
    }
    for name in ["sshl.sat", "ushl.sat"] {
        add(name, ty, &shift_count(ty), ", $T %count");
    }
    for name in ["fshl", "fshr"] {
        // LLVM cannot take the remainder of a count above 128 bits.
        if ty.bits <= 128 || ty.bits.is_power_of_two() {
            add(name, ty, "", ", $T %b, $T %c");
            add(&format!("{name} as a rotation"), ty, "", ", $T %a, $T %c");
        }
        add(&format!("{name} by 1"), ty, "", &format!(", $T %b, $T {}", ty.all(1)));
    }
    if ty.lanes.is_none() && (8..=32).contains(&ty.bits) {
        add("clmul", ty, "", ", $T %b");
        for name in ["smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat"] {
            add(name, ty, "", ", $T %b, i32 3");
        }
        for name in ["sdiv.fix.sat", "udiv.fix.sat"] {
            add(name, ty, &divisor(ty), ", $T %divisor, i32 3");
        }
    }
    for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
        let call = format!("%pair = call {{$T, $B}} @llvm.{name}.with.overflow($T %a, $T %b)");
        let parts = "%value = extractvalue {$T, $B} %pair, 0; %flag = extractvalue {$T, $B} %pair, 1";
        let body = format!("{call}; {parts}; %mixed = xor $T %value, %c; %r = select $B %flag, $T %mixed, $T %value");
        kernels.add(&format!("{name}.with.overflow"), &[ty; 3], ty, &body);
    }
}

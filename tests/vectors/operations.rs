//! Everything but shuffles and the machine's own intrinsics.

use super::{Cases, Vector};

fn integers(cases: &mut Cases, ty: Vector) {
    let (bits, mask) = (ty.bits, ty.integers(1));
    for op in "add sub mul and or xor".split(' ') {
        cases.add(ty, ty, &format!("%r = {op} {ty} %a, %b"));
    }
    cases.add(ty, ty, &format!("%n = xor {ty} %a, splat (i{bits} -1); %r = and {ty} %b, %n"));
    let counts = format!("%n = and {ty} %b, splat (i{bits} {})", bits - 1);
    let first = format!("%s = shufflevector {ty} %n, {ty} poison, {} zeroinitializer", ty.integers(32));
    for op in ["shl", "lshr", "ashr"] {
        for count in [1, 5, bits - 1] {
            cases.add(ty, ty, &format!("%r = {op} {ty} %a, splat (i{bits} {count})"));
        }
        cases.add(ty, ty, &format!("%r = {op} {ty} %a, {}", ty.constant(|lane| (lane * 3 % bits).to_string())));
        cases.add(ty, ty, &format!("{counts}; %r = {op} {ty} %a, %n"));
        cases.add(ty, ty, &format!("{counts}; {first}; %r = {op} {ty} %a, %s"));
    }
    for (predicate, right) in
        "eq ne ugt uge ult ule sgt sge slt sle".split(' ').zip(["%b", "zeroinitializer", "%c"].iter().cycle())
    {
        cases.add(ty, ty, &format!("%m = icmp {predicate} {ty} %a, %b; %r = select {mask} %m, {ty} %c, {ty} %a"));
        cases.add(ty, ty, &format!("%m = icmp {predicate} {ty} %a, {right}; %r = sext {mask} %m to {ty}"));
        cases.add(
            ty,
            ty,
            &format!(
                "%m = icmp {predicate} {ty} %a, splat (i{bits} 1); %r = select {mask} %m, {ty} zeroinitializer, {ty} %b"
            ),
        );
    }
    let signs = format!("%m = icmp slt {ty} %a, zeroinitializer");
    cases.add(ty, format!("i{}", ty.lanes), &format!("{signs}; %r = bitcast {mask} %m to i{}", ty.lanes));
    cases.add(ty, ty, &format!("{signs}; %r = call {ty} @llvm.masked.load(ptr %pb, {mask} %m, {ty} %c)"));
    cases.add(
        ty,
        ty,
        &format!("{signs}; %r = add {ty} %b, %c | call void @llvm.masked.store({ty} %b, ptr %out, {mask} %m)"),
    );
    for name in "smin smax umin umax sadd.sat uadd.sat ssub.sat usub.sat".split(' ') {
        cases.add(ty, ty, &format!("%r = call {ty} @llvm.{name}({ty} %a, {ty} %b)"));
    }
    for name in ["abs", "ctlz", "cttz"] {
        cases.add(ty, ty, &format!("%r = call {ty} @llvm.{name}({ty} %a, i1 false)"));
    }
    for name in ["ctpop", "bitreverse"].into_iter().chain((bits > 8).then_some("bswap")) {
        cases.add(ty, ty, &format!("%r = call {ty} @llvm.{name}({ty} %a)"));
    }
    for (name, count) in [("fshl", 8), ("fshr", 24), ("fshl", 7)] {
        cases.add(ty, ty, &format!("%r = call {ty} @llvm.{name}({ty} %a, {ty} %a, {ty} splat (i{bits} {count}))"));
    }
    for name in "add mul xor smax umin".split(' ') {
        cases.add(ty, ty.lane(), &format!("%r = call i{bits} @llvm.vector.reduce.{name}({ty} %a)"));
    }
    for to in [8, 16, 32, 64].map(|bits| ty.integers(bits)) {
        let ops: &[&str] = if to.bits < bits {
            &["trunc"]
        } else if to.bits > bits {
            &["zext", "sext"]
        } else {
            &[]
        };
        let to_float =
            ["sitofp", "uitofp"].map(|op| (op, Vector { is_float: true, ..to })).into_iter().filter(|_| to.bits >= 32);
        for (op, to) in ops.iter().map(|&op| (op, to)).chain(to_float) {
            cases.add(ty, to, &format!("%r = {op} {ty} %a to {to}"));
        }
    }
    if bits == 64 {
        let low = |name| format!("%{name}l = and {ty} %{name}, splat (i64 4294967295)");
        let signed = |name| {
            format!("%{name}h = shl {ty} %{name}, splat (i64 32); %{name}l = ashr {ty} %{name}h, splat (i64 32)")
        };
        for halves in [[low("a"), low("b")], [signed("a"), signed("b")], [signed("a"), low("b")]] {
            cases.add(ty, ty, &format!("{}; %r = mul {ty} %al, %bl", halves.join("; ")));
        }
    }
}

fn floats(cases: &mut Cases, ty: Vector) {
    let (lane, mask) = (ty.lane(), ty.integers(1));
    // Which NaN comes out is not specified.
    let mut number = |rows: String| {
        cases.add(
            ty,
            ty,
            &format!("{rows}; %u = fcmp uno {ty} %t, %t; %r = select {mask} %u, {ty} splat ({lane} 7.0), {ty} %t"),
        )
    };
    for op in ["fadd", "fsub", "fmul", "fdiv"] {
        number(format!("%t = {op} {ty} %a, %b"));
    }
    for name in "sqrt floor ceil trunc rint nearbyint roundeven round".split(' ') {
        number(format!("%t = call {ty} @llvm.{name}({ty} %a)"));
    }
    for (name, addend) in [("fma", "%c".into()), ("fmuladd", "%c".into()), ("fma", format!("splat ({lane} 1.5)"))] {
        number(format!("%t = call {ty} @llvm.{name}({ty} %a, {ty} %b, {ty} {addend})"));
    }
    // Adding zero quiets signalling NaNs and makes all zeros positive.
    let plain = format!("%x = fadd {ty} %a, zeroinitializer; %y = fadd {ty} %b, zeroinitializer");
    for name in ["minnum", "maxnum", "minimum", "maximum"] {
        number(format!("{plain}; %t = call {ty} @llvm.{name}({ty} %x, {ty} %y)"));
    }
    let other = Vector { bits: 96 - ty.bits, ..ty };
    cases.add(ty, other, &format!("%r = {} {ty} %a to {other}", if ty.bits == 32 { "fpext" } else { "fptrunc" }));
    cases.add(ty, ty, &format!("%r = fneg {ty} %a"));
    cases.add(ty, ty, &format!("%r = call {ty} @llvm.fabs({ty} %a)"));
    cases.add(ty, ty, &format!("%r = call {ty} @llvm.copysign({ty} %a, {ty} %b)"));
    for predicate in "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split(' ') {
        for [then, otherwise] in [["%a", "%b"], ["%b", "%a"]] {
            cases.add(
                ty,
                ty,
                &format!("%m = fcmp {predicate} {ty} %a, %b; %r = select {mask} %m, {ty} {then}, {ty} {otherwise}"),
            );
        }
    }
    for (op, bits, limit) in
        [("fptosi", 8, 127), ("fptosi", 32, 1 << 30), ("fptoui", 32, 15u64 << 28), ("fptosi", 64, 1 << 62)]
    {
        let (to, source) = (ty.integers(bits), if op == "fptoui" { "%p" } else { "%a" });
        let in_range = format!("%p = call {ty} @llvm.fabs({ty} %a); %m = fcmp olt {ty} %p, splat ({lane} {limit}.0)");
        cases.add(
            ty,
            to,
            &format!(
                "{in_range}; %s = select {mask} %m, {ty} {source}, {ty} zeroinitializer; %r = {op} {ty} %s to {to}"
            ),
        );
    }
}

fn lanes(cases: &mut Cases, ty: Vector) {
    let lane = ty.lane();
    for index in (0..ty.lanes).filter(|index| *index < 4 || index % 7 <= 2) {
        cases.add(ty, &lane, &format!("%r = extractelement {ty} %a, i32 {index}"));
        for vector in ["%a", "zeroinitializer"] {
            cases.add(
                ty,
                ty,
                &format!("%e = load {lane}, ptr %pb; %r = insertelement {ty} {vector}, {lane} %e, i32 {index}"),
            );
        }
    }
    let mut rows = String::new();
    for index in 0..ty.lanes {
        let vector = if index == 0 { "poison".into() } else { format!("%v{index}") };
        rows += &format!("; %e{index} = extractelement {ty} %a, i32 {}", ty.lanes - 1 - index);
        rows += &format!("; %v{} = insertelement {ty} {vector}, {lane} %e{index}, i32 {index}", index + 1);
    }
    cases.add(ty, ty, &format!("{rows}; %r = freeze {ty} %v{}", ty.lanes));
    let first = format!("%e = load {lane}, ptr %pb; %v = insertelement {ty} poison, {lane} %e, i32 0");
    cases.add(
        ty,
        ty,
        &format!("{first}; %r = shufflevector {ty} %v, {ty} poison, {} zeroinitializer", ty.integers(32)),
    );
}

#[test]
#[ignore = "needs LLVM"]
fn operations_agree_with_llvm() {
    let mut cases = Cases::default();
    for ty in [64, 128, 256].into_iter().flat_map(Vector::all).filter(|ty| ty.lanes > 1) {
        if ty.is_float {
            floats(&mut cases, ty)
        } else {
            integers(&mut cases, ty)
        }
        lanes(&mut cases, ty);
    }
    cases.compare_at_every_level();
}

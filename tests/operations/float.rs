//! Kernels for floating-point arithmetic and conversions.

use super::{BFLOAT, Kernels, Ty, int};

pub fn add_all(kernels: &mut Kernels, ty: Ty, formats: &[Ty], widths: &[Ty]) {
    let mut add = |name: &str, result, body: String| kernels.add(name, &[ty; 3], result, &body);
    for name in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
        add(name, ty, format!("%r = {name} $T %a, %b"));
    }
    add("fneg", ty, "%r = fneg $T %a".into());
    for name in "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split(' ') {
        add(&format!("fcmp {name}"), ty.of(int(1)), format!("%r = fcmp {name} $T %a, %b"));
    }
    add("select", ty, "%less = fcmp olt $T %a, %b; %r = select $B %less, $T %c, $T %b".into());
    for to in formats.iter().map(|&to| ty.of(to)).filter(|to| to.bits != ty.bits) {
        // LLVM's runtime library lacks this one.
        if to == BFLOAT && ty.bits == 80 {
            continue;
        }
        let cast = if to.bits < ty.bits { "fptrunc" } else { "fpext" };
        add(cast, to, format!("%r = {cast} $T %a to $R"));
    }
    add_intrinsics(kernels, ty);
    widths.iter().for_each(|&integer| add_conversions(kernels, ty, ty.of(integer)));
}

fn add_conversions(kernels: &mut Kernels, ty: Ty, integer: Ty) {
    // LLVM rounds twice on the way to `bfloat`, and its conversions of more than 128 bits give wrong results.
    if integer.bits > if ty.scalar() == BFLOAT { 24 } else { 128 } {
        return;
    }
    let half_range =
        format!("%top = shl $R {}, {}; %half = uitofp $R %top to $T", integer.all(1), integer.all(integer.bits - 1));
    for (sign, lower, upper) in
        [("s", "fneg $T %half", "freeze $T %half"), ("u", "fsub $T %a, %a", "fadd $T %half, %half")]
    {
        kernels.add(&format!("{sign}itofp"), &[integer], ty, &format!("%r = {sign}itofp $T %a to $R"));
        let body = format!(
            "{half_range}; %lower = {lower}; %upper = {upper}; %above = fcmp ogt $T %a, %lower; %below = fcmp olt $T %a, %upper;\
             %inside = and $B %above, %below; %x = select $B %inside, $T %a, $T zeroinitializer; %r = fpto{sign}i $T %x to $R"
        );
        kernels.add(&format!("fpto{sign}i"), &[ty], integer, &body);
        kernels.add(&format!("fpto{sign}i.sat"), &[ty], integer, &format!("%r = call $R @llvm.fpto{sign}i.sat($T %a)"));
    }
}

fn add_intrinsics(kernels: &mut Kernels, ty: Ty) {
    let exponent = ty.of(int(32));
    let mut add = |name: &str, result, setup: &str, arguments: &str| {
        let intrinsic = name.split(' ').next().unwrap();
        kernels.add(name, &[ty; 3], result, &format!("{setup}; %r = call $R @llvm.{intrinsic}({arguments})"));
    };
    let functions = "sin canonicalize cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10";
    let functions = functions.split(' ').take(if ty.lanes.is_some() { 1 } else { usize::MAX });
    for name in "fabs sqrt floor ceil trunc rint nearbyint round roundeven".split(' ').chain(functions) {
        add(name, ty, "", "$T %a");
    }
    // LLVM cannot compile the last two for the long formats.
    let binary = ["copysign", "minimumnum", "maximumnum", "pow", "atan2", "minimum", "maximum"];
    for name in binary.into_iter().take(if ty.bits > 64 { 5 } else { 7 }) {
        add(name, ty, "", "$T %a, $T %b");
    }
    // Adding zero gets rid of negative zeros, which these two may order either way.
    let positive_zeros = "%x = fadd $T %a, zeroinitializer; %y = fadd $T %b, zeroinitializer";
    for name in ["minnum", "maxnum"] {
        add(name, ty, positive_zeros, "$T %x, $T %y");
    }
    if ty.scalar() != BFLOAT {
        add("fma", ty, "", "$T %a, $T %b, $T %c");
    }
    add("fmuladd", ty, &format!("%one = sitofp $B {} to $T", ty.of(int(1)).all(1)), "$T %a, $T %one, $T %c");
    for classes in [1, 2, 3, 0x4, 0x60, 0x90, 0x108, 0x1f8, 0x204, 0x23e, 0x3c0, 0x3ff] {
        add(&format!("is.fpclass {classes}"), ty.of(int(1)), "", &format!("$T %a, i32 {classes}"));
    }
    let small = format!("%bytes = load {0}, ptr %pb; %n = sext {0} %bytes to {exponent}", ty.of(int(8)));
    add("ldexp", ty, &small, &format!("$T %a, {exponent} %n"));
    add("powi", ty, "%byte = load i8, ptr %pb; %n = sext i8 %byte to i32", "$T %a, i32 %n");
    let finite =
        "%finite = call $B @llvm.is.fpclass($T %a, i32 504); %x = select $B %finite, $T %a, $T zeroinitializer";
    if ty.lanes.is_some() {
        let one = format!("%start = sitofp i8 1 to {}", ty.scalar());
        for name in ["fadd", "fmul"] {
            add(&format!("vector.reduce.{name}"), ty.scalar(), &one, "$R %start, $T %a");
        }
        for name in ["fmax", "fmin", "fmaximum", "fminimum"] {
            add(&format!("vector.reduce.{name}"), ty.scalar(), positive_zeros, "$T %x");
        }
    } else if ty.bits > 16 {
        for name in ["lrint", "llrint", "lround", "llround"] {
            add(
                name,
                int(64),
                "%limit = sitofp i32 1000000 to $T; %x = frem $T %a, %limit; %ok = fcmp ord $T %x, %x;\
                %y = select i1 %ok, $T %x, $T %limit",
                "$T %y",
            );
        }
    }
    for (name, second) in [("frexp", exponent), ("modf", ty), ("sincos", ty)] {
        for (index, result) in [ty, second].into_iter().enumerate().filter(|_| ty.bits > 16 && ty.count() == 1) {
            let pair = format!("{{$T, {second}}}");
            let body =
                format!("{finite}; %pair = call {pair} @llvm.{name}($T %x); %r = extractvalue {pair} %pair, {index}");
            kernels.add(&format!("{name} {index}"), &[ty], result, &body);
        }
    }
}

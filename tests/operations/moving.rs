//! Kernels that move values: through casts, phis, aggregates, calls, lanes and memory.

use super::{Kernels, Ty, int};
use std::fmt::Write;

pub fn add_all(kernels: &mut Kernels, ty: Ty) {
    let whole = int(ty.bits * ty.count());
    let bytes = int(8).times(whole.bits / 8);
    for to in [whole].into_iter().chain(whole.bits.is_multiple_of(8).then_some(bytes)).filter(|&to| to != ty) {
        kernels.add("bitcast", &[ty], to, "%r = bitcast $T %a to $R");
        if ty.bits != 80 {
            kernels.add("bitcast", &[to], ty, "%r = bitcast $T %a to $R");
        }
    }
    // The blocks are out of order, so that values are used ahead of their definitions.
    let record = "{i8, [2 x $T], {$T}}";
    let swap = format!(
        "br label %start; end: %r = extractvalue {record} %next, 2, 0; br label %done;\
         loop: %state = phi {record} [%first, %start], [%next, %loop]; %round = phi i8 [%c, %start], [%left, %loop];\
         %x = extractvalue {record} %state, 1, 1; %y = extractvalue {record} %state, 2, 0;\
         %half = insertvalue {record} %state, $T %y, 1, 1; %next = insertvalue {record} %half, $T %x, 2, 0;\
         %left = lshr i8 %round, 1; %again = icmp ne i8 %left, 0; br i1 %again, label %loop, label %end;\
         start: %one = insertvalue {record} zeroinitializer, $T %a, 1, 1; %first = insertvalue {record} %one, $T %b, 2, 0;\
         br label %loop; done:"
    );
    kernels.add("swap in a loop", &[ty, ty, int(8)], ty, &swap);
    kernels.add("select", &[ty, ty, int(1)], ty, "%chosen = select i1 %c, $T %a, $T %b; %r = freeze $T %chosen");
    for count in 1..=4 {
        add_call(kernels, ty, count);
    }
}

/// Each build calls the other's function, which returns `count` values.
fn add_call(kernels: &mut Kernels, ty: Ty, count: usize) {
    let (number, before) = (kernels.functions.len(), "i64 1, double 2.0, ".repeat(count + 1));
    let parameters = format!("{}{ty} %a, {ty} %b, i1 %c", "i64, double, ".repeat(count + 1));
    let tuple = format!("{{{}}}", vec![ty.to_string(); count].join(", "));
    writeln!(
        kernels.functions,
        "declare {tuple} @OTHER{number}({parameters}) #0\ndefine {tuple} @OWN{number}({parameters}) #0 {{\n\
         %chosen = select i1 %c, {ty} %a, {ty} %b\n%r = insertvalue {tuple} zeroinitializer, {ty} %chosen, {}\n\
         ret {tuple} %r\n}}",
        count - 1
    )
    .unwrap();
    let call = format!("%all = call {tuple} @OTHER{number}({before}$T %a, $T %b, i1 %c)");
    let body = format!("{call}; %r = extractvalue {tuple} %all, {}", count - 1);
    kernels.add(&format!("call for {count}"), &[ty, ty, int(1)], ty, &body);
}

pub fn add_atomics(kernels: &mut Kernels, ty: Ty) {
    if ty.bits < 8 || !ty.bits.is_power_of_two() {
        return;
    }
    let operations = match ty.float {
        Some(_) => "xchg fadd fsub",
        None => "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat",
    };
    for align in [ty.bits / 8, 1] {
        let mut add = |name: &str, body: String| kernels.add(&format!("{name} align {align}"), &[ty; 3], ty, &body);
        let (order, reload) = (format!("seq_cst, align {align}"), "%r = load $T, ptr %pa");
        add("atomic load", format!("%r = load atomic $T, ptr %pb {order}"));
        add("atomic store", format!("store atomic $T %b, ptr %pa {order}; {reload}"));
        for name in operations.split(' ') {
            add(&format!("atomicrmw {name}"), format!("%old = atomicrmw {name} ptr %pa, $T %b {order}; {reload}"));
            add(&format!("result of atomicrmw {name}"), format!("%r = atomicrmw {name} ptr %pa, $T %b {order}"));
        }
        if ty.float.is_none() {
            let parts = "%old = extractvalue {$T, i1} %pair, 0; %done = extractvalue {$T, i1} %pair, 1";
            let mix = "%now = load $T, ptr %pa; %sum = add $T %now, %old; %r = select i1 %done, $T %now, $T %sum";
            add("cmpxchg", format!("%pair = cmpxchg ptr %pa, $T %b, $T %c seq_cst {order}; {parts}; {mix}"));
        }
    }
}

pub fn add_lanes(kernels: &mut Kernels, ty: Ty) {
    let (count, element, mask) = (ty.count(), ty.scalar(), ty.of(int(1)));
    let variable = format!("%byte = zext i8 %c to i32; %index = urem i32 %byte, {count}");
    for (name, index) in [("first", "0".into()), ("last", (count - 1).to_string()), ("any", "%index".to_string())] {
        let operands = [ty, element, int(8)];
        kernels.add(
            &format!("extract {name}"),
            &operands,
            element,
            &format!("{variable}; %r = extractelement $T %a, i32 {index}"),
        );
        let body = format!("{variable}; %r = insertelement $T %a, {element} %b, i32 {index}");
        kernels.add(&format!("insert {name}"), &operands, ty, &body);
    }
    type Source<'a> = &'a dyn Fn(u32) -> u32;
    let patterns: [(&str, u32, Source); 9] = [
        ("splat", count, &|_| 0),
        ("reverse", count, &|lane| count - 1 - lane),
        ("blend", count, &|lane| lane + lane % 2 * count),
        ("zip", 2 * count, &|lane| lane / 2 + lane % 2 * count),
        ("odd lanes", count, &|lane| 2 * lane + 1),
        ("window", count, &|lane| lane + 1),
        ("concatenate", 2 * count, &|lane| lane),
        ("upper half", count.div_ceil(2), &|lane| lane + count / 2),
        ("scramble", count + 1, &|lane| (lane * lane + 7 * lane + 3) * 5 / 2 % (2 * count)),
    ];
    for (name, len, source) in patterns {
        let lanes = Vec::from_iter((0..len).map(|lane| format!("i32 {}", source(lane)))).join(", ");
        kernels.add(
            name,
            &[ty; 2],
            element.times(len),
            &format!("%r = shufflevector $T %a, $T %b, <{len} x i32> <{lanes}>"),
        );
    }
    let carried = "%less = icmp slt $T %a, %b; %both = xor $B %less, %c; %flag = extractelement $B %c, i32 0;\
                   br i1 %flag, label %taken, label %end; taken: br label %end;\
                   end: %merged = phi $B [%less, %entry], [%both, %taken]; %r = select $B %merged, $T %a, $T %b";
    if ty.float.is_none() {
        kernels.add("phi of masks", &[ty, ty, mask], ty, carried);
    }
    if ty.bits >= 8 {
        add_masked(kernels, ty);
    }
}

fn add_masked(kernels: &mut Kernels, ty: Ty) {
    let (indices, pointers) = (ty.of(int(32)), format!("<{} x ptr>", ty.count()));
    let reversed = format!(
        "%steps = call {indices} @llvm.stepvector(); %indices = call {indices} @llvm.vector.reverse({indices} %steps);\
         %places = getelementptr {}, ptr %pb, {indices} %indices",
        ty.scalar()
    );
    for (load, store, address) in [
        ("masked.load", "masked.store", "ptr align 1 %pb".to_string()),
        ("masked.gather", "masked.scatter", format!("{pointers} align 1 %places")),
        ("masked.expandload", "masked.compressstore", "ptr %pb".to_string()),
    ] {
        let operands = [ty, ty, ty.of(int(1))];
        kernels.add(load, &operands, ty, &format!("{reversed}; %r = call $T @llvm.{load}({address}, $B %c, $T %a)"));
        let body = format!("{reversed}; call void @llvm.{store}($T %a, {address}, $B %c); %r = load $T, ptr %pb");
        kernels.add(store, &operands, ty, &body);
    }
}

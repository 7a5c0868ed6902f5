//! Statements in the shapes that single passes look for, which random statements would hardly ever fall into.

use super::Statement;
use super::body::{Body, Value};
use super::types::{I8, I16, I32, I64, POINTER, joined};

pub const STATEMENTS: &[Statement] = &[
    atomic_run,
    small_array,
    cast_pointers,
    regrouped,
    square_root,
    recursion,
    header_function,
    passing_copy,
    table_of_cases,
    managed,
];

fn atomic_run(body: &mut Body<'_, '_>) {
    let (ty, address) = (body.one_of(&[I8, I16, I32, I64]), body.buffer());
    let name = body.one_of(&["xchg", "add", "sub", "and", "or", "xor", "max", "min", "umax", "umin", "nand"]);
    let mut operands = Vec::from_iter((0..body.one_of(&[2, 3, 4])).map(|_| body.operand(ty)));
    while let Some(operand) = operands.pop() {
        let order = body.one_of(&["seq_cst", "seq_cst", "seq_cst", "monotonic"]);
        let old = emit!(body, ty, "atomicrmw {name} {address}, {operand} {order}");
        operands.extend(body.one_in(8).then(|| old.clone()));
        body.offer(old);
    }
}

fn small_array(body: &mut Body<'_, '_>) {
    let (ty, len) = (body.one_of(&[I8, I16, I32, I64]), body.one_of(&[2, 3, 4, 8]));
    let array = body.in_prologue(|body| {
        let (array, elements) =
            (emit!(body, POINTER, "alloca [{len} x {ty}]"), (0..len).map(|index| Value::int(I64, index)));
        for index in elements {
            let (address, element) = (body.element_address(ty, &array, &index), body.constant(ty));
            line!(body, "store {element}, {address}");
        }
        array
    });
    for is_store in [true, body.one_in(2), false] {
        let index_type = body.one_of(&[I32, I64]);
        let index = body.below(index_type, len);
        let address = body.element_address(ty, &array, &index);
        if is_store {
            line!(body, "store {}, {address}", body.operand(ty));
        } else {
            let element = emit!(body, ty, "load {ty}, {address}");
            body.offer(element);
        }
    }
}

/// The address spaces below 256 are all views of one memory.
fn cast_pointers(body: &mut Body<'_, '_>) {
    let [first, second] = [(); 2].map(|()| {
        let (pointer, space) = (body.new_pointer(), body.one_of(&[1, 1, 1, 3]));
        let specific = emit!(body, POINTER, "addrspacecast {pointer} to ptr addrspace({space})");
        emit!(body, POINTER, "addrspacecast ptr addrspace({space}) {specific:#} to ptr")
    });
    let (condition, index, ty) = (body.condition(), body.below(I64, 8), body.one_of(&[I8, I32, I64]));
    let either = body.select(&condition, &first, &second);
    let address = body.element_address(ty, &either, &index);
    line!(body, "store {}, {address}, align 1", body.operand(ty));
    let loaded = emit!(body, ty, "load {ty}, {second}, align 1");
    body.offer(loaded);
}

fn regrouped(body: &mut Body<'_, '_>) {
    let (ty, opcode) = (body.int_type(), body.one_of(&["add", "mul"]));
    let [a, b, c] = [(); 3].map(|()| body.operand(ty));
    let (known, inner) = (emit!(body, ty, "{opcode} {a}, {c:#}"), emit!(body, ty, "{opcode} {a}, {b:#}"));
    let whole = emit!(body, ty, "{opcode} {inner}, {c:#}");
    body.offer(known);
    body.offer(whole);
}

fn square_root(body: &mut Body<'_, '_>) {
    body.program.shared.declarations.insert("declare double @sqrt(double)\n".into());
    let number = body.operand(I32);
    let float = emit!(body, I64, "sitofp {number} to double");
    let root = emit!(body, I64, "call double @sqrt(double {float:#})");
    let whole = emit!(body, I64, "call i64 @llvm.fptosi.sat.i64.f64(double {root:#})");
    body.offer(whole);
}

/// Defines a function of these parameters, and offers what it returns for `arguments`.
fn call_new(body: &mut Body<'_, '_>, arguments: &[String], definition: impl FnOnce(&str) -> String) {
    let name = format!("{}.helper{}", body.program.prefix, body.program.globals.len());
    body.program.globals.push(format!("define internal i64 {name}{}\n", definition(&name)));
    let result = emit!(body, I64, "call i64 {name}({})", joined(arguments));
    body.offer(result);
}

fn recursion(body: &mut Body<'_, '_>) {
    let arguments = [body.below(I64, 6), body.operand(I64), body.operand(I64)].map(|argument| argument.to_string());
    let opcode = body.one_of(&["add", "mul", "and", "or", "xor", "sub"]);
    let passed = joined([(); 2].map(|()| body.one_of(&["i64 %x", "i64 %y", "i64 %less"])));
    let returned = body.one_of(&["%inner", "%combined", "%combined", "%x"]);
    call_new(body, &arguments, |name| {
        format!(
            "(i64 %depth, i64 %x, i64 %y) {{
  %is_last = icmp eq i64 %depth, 0
  br i1 %is_last, label %last, label %deeper
last:
  ret i64 %y
deeper:
  %less = sub i64 %depth, 1
  %inner = call i64 {name}(i64 %less, {passed})
  %combined = {opcode} i64 %inner, %x
  ret i64 {returned}
}}"
        )
    });
}

/// What C's headers hold: a wrapper that asks whether its argument is constant, and a library function's body.
fn header_function(body: &mut Body<'_, '_>) {
    let library = "define available_externally i64 @labs(i64 %x) {
  %magnitude = call i64 @llvm.abs.i64(i64 %x, i1 false)
  ret i64 %magnitude
}\n";
    body.program.shared.declarations.insert(library.into());
    let argument = body.operand(I64).to_string();
    call_new(body, &[argument], |_| {
        "(i64 %x) alwaysinline {
  %half = ashr i64 %x, 1
  %is_known = call i1 @llvm.is.constant.i64(i64 %x)
  br i1 %is_known, label %known, label %unknown
known:
  %folded = call i64 @llvm.abs.i64(i64 %half, i1 false)
  ret i64 %folded
unknown:
  %called = call i64 @labs(i64 %half)
  ret i64 %called
}"
        .into()
    });
}

/// A copy by way of a slot, between places that may overlap.
fn passing_copy(body: &mut Body<'_, '_>) {
    let (arguments, size) = ([(); 2].map(|()| body.new_pointer().to_string()), body.one_of(&[24, 40, 64]));
    let between = body.one_of(&["", "", "store i8 1, ptr %from", "store i8 1, ptr %second"]);
    call_new(body, &arguments, |_| {
        format!(
            "(ptr %to, ptr %from) {{
  %first = alloca [{size} x i8]
  %second = alloca [{size} x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %first, ptr %from, i64 {size}, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 {size}, i1 false)
  {between}
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %second, i64 {size}, i1 false)
  %word = load i64, ptr %first, align 1
  ret i64 %word
}}"
        )
    });
}

fn table_of_cases(body: &mut Body<'_, '_>) {
    let (argument, first, step) = (body.below(I64, 9).to_string(), body.one_of(&[-1, 0, 2]), body.one_of(&[0, 3]));
    let (mut cases, mut arms, mut entries) = (String::new(), String::new(), String::new());
    for case in first..first + body.one_of(&[3, 5, 7]) {
        if !body.one_in(8) {
            let result = if step == 0 { body.constant(I64).name } else { (case * step + 1).to_string() };
            cases += &format!("    i64 {case}, label %case{case}\n");
            arms += &format!("case{case}:\n  br label %done\n");
            entries += &format!(", [{result}, %case{case}]");
        }
    }
    call_new(body, &[argument], |_| {
        format!(
            "(i64 %x) {{\nentry:\n  switch i64 %x, label %done [\n{cases}  ]\n{arms}done:\n  %result = phi i64 [7, %entry]{entries}\n  ret i64 %result\n}}"
        )
    });
}

/// Pointers that a collector would have to relocate at a call. There is none, so they stay as they are.
fn managed(body: &mut Body<'_, '_>) {
    body.program.shared.declarations.insert("define void @safepoint() noinline {\n  ret void\n}\n".into());
    let [first, second] = [(); 2].map(|()| {
        let pointer = body.new_pointer();
        format!("ptr addrspace(1) {:#}", emit!(body, POINTER, "addrspacecast {pointer} to ptr addrspace(1)"))
    });
    let arguments = [first, second, body.below(I64, 8).to_string()];
    let [start, other, last] = [(); 3].map(|()| body.one_of(&["%a", "%b", "%inner"]));
    call_new(body, &arguments, |_| {
        format!(
            "(ptr addrspace(1) %a, ptr addrspace(1) %b, i64 %count) noinline gc \"coreclr\" {{
entry:
  %inner = getelementptr i8, ptr addrspace(1) %a, i64 %count
  br label %loop
loop:
  %left = phi i64 [%count, %entry], [%less, %loop]
  %walker = phi ptr addrspace(1) [{start}, %entry], [%next, %loop]
  call void @safepoint()
  %is_turn = icmp eq i64 %left, 3
  %chosen = select i1 %is_turn, ptr addrspace(1) {other}, ptr addrspace(1) %walker
  %next = getelementptr i16, ptr addrspace(1) %chosen, i64 1
  %less = sub i64 %left, 1
  %more = icmp sgt i64 %less, 0
  br i1 %more, label %loop, label %done
done:
  call void @safepoint()
  %plain = addrspacecast ptr addrspace(1) %next to ptr
  %other = addrspacecast ptr addrspace(1) {last} to ptr
  %x = load i64, ptr %plain, align 1
  %y = load i64, ptr %other, align 1
  %sum = add i64 %x, %y
  ret i64 %sum
}}"
        )
    });
}

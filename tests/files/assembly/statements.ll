; run
; Statements in the forms that clang, rustc and Zig write.
module asm ".set STEP, 3"
module asm ".text; .globl from_module; from_module: jmp named_in_assembly"

@format = private constant [5 x i8] c"%ld\0A\00"
@table = internal global [2 x i64] [i64 10, i64 20]
@llvm.used = appending global [1 x ptr] [ptr @named_in_assembly], section "llvm.metadata"

declare i32 @printf(ptr, ...)
declare i64 @from_module()

define internal i64 @named_in_assembly() {
  ret i64 1
}

define internal void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define internal i64 @naked() naked noinline {
  call void asm sideeffect ".cfi_undefined %rip\0A movl ${0}, %eax // a comment\0A jmp ${1:P} # another", "i,X"(i32 7, ptr @named_in_assembly)
  unreachable
}

define internal i64 @jumps(i64 %x) {
entry:
  %out = callbr i64 asm "lea 5($1), $0; test $1, $1; jz ${2:l}", "=&r,r,!i,~{flags}"(i64 %x) to label %on [label %zero]
on:
  ret i64 %out
zero:
  %negated = sub i64 0, %out
  ret i64 %negated
}

define i32 @main() {
  %slot = alloca i64
  %module = call i64 @from_module()
  call void @show(i64 %module)
  %naked = call i64 @naked()
  call void @show(i64 %naked)
  %on = call i64 @jumps(i64 2)
  call void @show(i64 %on)
  %off = call i64 @jumps(i64 0)
  call void @show(i64 %off)

  %least = call i64 asm "cmp $1, $2\0A cmova $3, $0", "=r,r,r,r,0,~{flags}"(i64 1, i64 %on, i64 30, i64 40)
  call void @show(i64 %least)
  %product = call {i64, i64} asm alignstack inteldialect "mul ${2:q}", "={ax},={dx},r,0,~{flags}"(i64 -1, i64 %on)
  %high = extractvalue {i64, i64} %product, 1
  call void @show(i64 %high)
  %sum = call i64 asm "xor ${0:k}, ${0:k}; mov $$4, %ecx; 1: add $$STEP, $0; loop 1b", "=r,~{rcx},~{flags}"()
  call void @show(i64 %sum)

  store i64 -20, ptr %slot
  %is_zero = call i8 asm "mov ${3:H}, %rax; lock add %rax, $1", "={@ccz},=*m,*m,*m,~{rax}"(ptr elementtype(i64) %slot, ptr elementtype(i64) %slot, ptr elementtype([2 x i64]) @table)
  %wide = zext i8 %is_zero to i64
  call void @show(i64 %wide)
  %root = call double asm "sqrtsd $1, $0", "=x,x"(double 81.0)
  %whole = fptosi double %root to i64
  call void @show(i64 %whole)
  ret i32 0
}

; run
; The rest of a block goes after a call that never returns, and so must an irreducible loop that uses its values.

@input = global i32 3
@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
declare void @exit(i32) noreturn

define i32 @main() {
entry:
  %before = load volatile i32, ptr @input
  call i32 (ptr, ...) @printf(ptr @format, i32 %before)
  call void @exit(i32 0)
  %after = load volatile i32, ptr @input
  %is_zero = icmp eq i32 %after, 0
  br i1 %is_zero, label %left, label %right
left:
  store volatile i32 %after, ptr @input
  br label %right
right:
  call i32 (ptr, ...) @printf(ptr @format, i32 %after)
  br label %left
}

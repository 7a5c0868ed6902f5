; run
; A call that inlining makes direct is inlined in turn, and so is the small half of a cycle.

@table = internal constant [2 x ptr] [ptr @double, ptr @square]
@format = private constant [7 x i8] c"%d %d\0A\00"

declare i32 @printf(ptr, ...)

define internal i32 @double(i32 %x) {
  %r = shl i32 %x, 1
  ret i32 %r
}

define internal i32 @square(i32 %x) {
  %r = mul i32 %x, %x
  ret i32 %r
}

define internal i32 @apply(i64 %which, i32 %x) {
  %entry = getelementptr ptr, ptr @table, i64 %which
  %f = load ptr, ptr %entry
  %r = call i32 %f(i32 %x)
  ret i32 %r
}

define i32 @walk(i32 %n) noinline {
  %stop = icmp eq i32 %n, 0
  br i1 %stop, label %done, label %more
more:
  %inner = call i32 @step(i32 %n)
  %again = call i32 @step(i32 %n)
  %r = add i32 %inner, %again
  ret i32 %r
done:
  ret i32 1
}

define internal i32 @step(i32 %n) {
  %less = sub i32 %n, 1
  %r = call i32 @walk(i32 %less)
  ret i32 %r
}

define i32 @main() {
  %a = call i32 @apply(i64 0, i32 3)
  %b = call i32 @apply(i64 1, i32 %a)
  %c = call i32 @walk(i32 5)
  call i32 (ptr, ...) @printf(ptr @format, i32 %b, i32 %c)
  ret i32 0
}

; Greets, then prints the first ten Fibonacci numbers.

@greeting = private constant [21 x i8] c"Hello from Pilaster!\00"
@format = private constant [15 x i8] c"fib(%d) = %ld\0A\00"

declare i32 @puts(ptr)
declare i32 @printf(ptr, ...)

define internal i64 @fibonacci(i32 %n) {
entry:
  %small = icmp ult i32 %n, 2
  br i1 %small, label %base, label %recurse

base:
  %wide = zext i32 %n to i64
  ret i64 %wide

recurse:
  %n1 = sub i32 %n, 1
  %n2 = sub i32 %n, 2
  %first = call i64 @fibonacci(i32 %n1)
  %second = call i64 @fibonacci(i32 %n2)
  %sum = add i64 %first, %second
  ret i64 %sum
}

define i32 @main() {
entry:
  call i32 @puts(ptr @greeting)
  br label %loop

loop:
  %n = phi i32 [ 1, %entry ], [ %next, %loop ]
  %value = call i64 @fibonacci(i32 %n)
  call i32 (ptr, ...) @printf(ptr @format, i32 %n, i64 %value)
  %next = add i32 %n, 1
  %more = icmp ule i32 %next, 10
  br i1 %more, label %loop, label %done

done:
  ret i32 0
}

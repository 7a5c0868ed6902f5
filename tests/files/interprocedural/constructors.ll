; pilaster opt --passes globalopt,globaldce
; run
; @fill and @link are evaluated. @union writes padding, so it stays, and so must @last, which runs after it.

%node = type { ptr, i8, double }

@squares = global [4 x i16] zeroinitializer
@node = global %node zeroinitializer
@padded = global { i8, i32 } zeroinitializer
@order = global i32 0
@format = private constant [17 x i8] c"%d %d %g %x %d\0A\00\00"
@llvm.global_ctors = appending global [4 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @last, ptr null },
  { i32, ptr, ptr } { i32 200, ptr @link, ptr null },
  { i32, ptr, ptr } { i32 101, ptr @fill, ptr null },
  { i32, ptr, ptr } { i32 300, ptr @union, ptr null }
]

declare i32 @printf(ptr, ...)

define internal void @store_square(ptr %p, i16 %n) {
  %square = mul i16 %n, %n
  store i16 %square, ptr %p
  ret void
}

define internal void @fill() {
  %buffer = alloca [4 x i16]
  %end = getelementptr i16, ptr %buffer, i64 4
  br label %loop
loop:
  %p = phi ptr [ %buffer, %0 ], [ %next, %loop ]
  %n = phi i16 [ 1, %0 ], [ %more, %loop ]
  call void @store_square(ptr %p, i16 %n)
  %more = add i16 %n, 1
  %next = getelementptr i16, ptr %p, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %loop
exit:
  call void @llvm.memcpy.p0.p0.i64(ptr @squares, ptr %buffer, i64 8, i1 false)
  ret void
}

define internal void @link() {
  %third = getelementptr i16, ptr @squares, i64 2
  %nine = load i16, ptr %third
  %is_nine = icmp eq i16 %nine, 9
  %target = select i1 %is_nine, ptr %third, ptr null
  store ptr %target, ptr @node
  %number = sitofp i16 %nine to double
  store double %number, ptr getelementptr (%node, ptr @node, i32 0, i32 2)
  ret void
}

define internal void @union() {
  store i32 1, ptr @order
  store i32 305419896, ptr @padded
  ret void
}

define internal void @last() {
  store i32 2, ptr @order
  ret void
}

define i32 @main() {
  %fourth = load i16, ptr getelementptr (i16, ptr @squares, i64 3)
  %a = sext i16 %fourth to i32
  %target = load ptr, ptr @node
  %third = load i16, ptr %target
  %b = sext i16 %third to i32
  %c = load double, ptr getelementptr (%node, ptr @node, i32 0, i32 2)
  %d = load i32, ptr @padded
  %e = load i32, ptr @order
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, double %c, i32 %d, i32 %e)
  ret i32 0
}

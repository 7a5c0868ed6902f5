; pilaster opt --passes tailcallelim
; run

@format = private constant [16 x i8] c"%d %d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @swaps_arguments(i32 %a, i32 %b) {
  %done = icmp eq i32 %b, 0
  br i1 %done, label %exit, label %more
more:
  %rest = urem i32 %a, %b
  %inner = call i32 @swaps_arguments(i32 %b, i32 %rest)
  br label %exit
exit:
  %r = phi i32 [ %a, %0 ], [ %inner, %more ]
  ret i32 %r
}

define i32 @accumulates(i32 %n) {
  %slot = alloca i32
  store i32 %n, ptr %slot
  switch i32 %n, label %multiply [ i32 0, label %exit
                                   i32 3, label %skip
                                   i32 2, label %other ]
skip:
  %skipped = call i32 @accumulates(i32 2)
  ret i32 %skipped
other:
  %kept = call i32 @accumulates(i32 1)
  %sum = add i32 %kept, 7
  ret i32 %sum
multiply:
  %own = load i32, ptr %slot
  %less = sub i32 %own, 1
  %inner = call i32 @accumulates(i32 %less)
  %product = mul nsw i32 %inner, %n
  ret i32 %product
exit:
  ret i32 2
}

define i32 @kept_as_it_passes_its_slot(ptr %before, i32 %n) {
  %slot = alloca i32
  store i32 %n, ptr %slot
  %done = icmp eq i32 %n, 0
  br i1 %done, label %exit, label %more
more:
  %less = sub i32 %n, 1
  %inner = call i32 @kept_as_it_passes_its_slot(ptr captures(none) %slot, i32 %less)
  ret i32 %inner
exit:
  %r = load i32, ptr %before
  ret i32 %r
}

define i32 @kept_as_not_associative(i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %exit, label %more
more:
  %less = sub i32 %n, 1
  %inner = call i32 @kept_as_not_associative(i32 %less)
  %r = sub i32 %n, %inner
  ret i32 %r
exit:
  ret i32 0
}

define i32 @kept_as_it_returns_another(i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %exit, label %more
more:
  %less = sub i32 %n, 1
  %inner = call i32 @kept_as_it_returns_another(i32 %less)
  br label %exit
exit:
  ret i32 %n
}

define i32 @main() {
  %a = call i32 @swaps_arguments(i32 84, i32 36)
  %b = call i32 @accumulates(i32 5)
  %c = call i32 @kept_as_it_passes_its_slot(ptr null, i32 3)
  %d = call i32 @kept_as_not_associative(i32 5)
  %e = call i32 @kept_as_it_returns_another(i32 5)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e)
  ret i32 0
}

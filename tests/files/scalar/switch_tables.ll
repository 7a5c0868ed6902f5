; pilaster opt --passes switch-to-lookup,instcombine
; run

@format = constant [13 x i8] c"%d %d %d %s\0A\00"
@yes = constant [4 x i8] c"yes\00"
@no = constant [3 x i8] c"no\00"

declare i32 @printf(ptr, ...)

; The three phis become arithmetic, bits of a word, and a table. The gap at 1 has the default's values.
define void @show(i8 %x) noinline {
entry:
  switch i8 %x, label %join [ i8 -1, label %a
                              i8 0, label %b
                              i8 2, label %c
                              i8 3, label %d ]
a:
  br label %join
b:
  br label %join
c:
  br label %join
d:
  br label %join
join:
  %linear = phi i32 [ 30, %entry ], [ 10, %a ], [ 20, %b ], [ 40, %c ], [ 50, %d ]
  %packed = phi i8 [ 0, %entry ], [ -7, %a ], [ 3, %b ], [ 99, %c ], [ 1, %d ]
  %word = phi ptr [ @no, %entry ], [ @yes, %a ], [ @no, %b ], [ @yes, %c ], [ @yes, %d ]
  %index = sext i8 %x to i32
  %wide = sext i8 %packed to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %index, i32 %linear, i32 %wide, ptr %word)
  ret void
}

define i32 @not_with_a_variable(i8 %x, i32 %y) {
entry:
  switch i8 %x, label %join [ i8 0, label %a
                              i8 1, label %b
                              i8 2, label %a
                              i8 3, label %b ]
a:
  br label %join
b:
  br label %join
join:
  %r = phi i32 [ 0, %entry ], [ 1, %a ], [ %y, %b ]
  ret i32 %r
}

define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i8 [ -2, %entry ], [ %next, %loop ]
  call void @show(i8 %i)
  %next = add i8 %i, 1
  %more = icmp slt i8 %next, 5
  br i1 %more, label %loop, label %done
done:
  ret i32 0
}

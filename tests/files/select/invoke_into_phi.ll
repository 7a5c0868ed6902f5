; run
; Only a phi uses each result.

@format = constant [8 x i8] c"%d %ld\0A\00"

declare i32 @printf(ptr, ...)
declare i32 @__gcc_personality_v0(...)

define i32 @triple(i32 %x) noinline {
  %y = mul i32 %x, 3
  ret i32 %y
}

define i128 @widen(i32 %x) noinline {
  %y = sext i32 %x to i128
  ret i128 %y
}

define i32 @main(i32 %count) personality ptr @__gcc_personality_v0 {
entry:
  %alone = icmp eq i32 %count, 1
  br i1 %alone, label %first, label %between
first:
  %narrow = invoke i32 @triple(i32 14) to label %between unwind label %pad
between:
  %a = phi i32 [ %narrow, %first ], [ 0, %entry ]
  br i1 %alone, label %second, label %done
second:
  %wide = invoke i128 @widen(i32 -7) to label %done unwind label %pad
done:
  %b = phi i128 [ %wide, %second ], [ 0, %between ]
  %low = trunc i128 %b to i64
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i64 %low)
  ret i32 0
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

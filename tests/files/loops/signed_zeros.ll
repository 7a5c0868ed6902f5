; pilaster opt --passes loop-vectorize

define float @keeps_the_first_zero(ptr %array) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %least = phi float [1.0, %entry], [%lesser, %loop]
  %cell = getelementptr float, ptr %array, i64 %i
  %number = load float, ptr %cell
  %is_less = fcmp nnan nsz olt float %number, %least
  %lesser = select i1 %is_less, float %number, float %least
  %next = add i64 %i, 1
  %is_last = icmp eq i64 %next, 4
  br i1 %is_last, label %done, label %loop
done:
  ret float %lesser
}

define float @select_takes_either(ptr %array) {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %least = phi float [1.0, %entry], [%lesser, %loop]
  %cell = getelementptr float, ptr %array, i64 %i
  %number = load float, ptr %cell
  %is_less = fcmp nnan olt float %number, %least
  %lesser = select nsz i1 %is_less, float %number, float %least
  %next = add i64 %i, 1
  %is_last = icmp eq i64 %next, 4
  br i1 %is_last, label %done, label %loop
done:
  ret float %lesser
}

define float @function_takes_either(ptr %array) "no-signed-zeros-fp-math"="true" {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %least = phi float [1.0, %entry], [%lesser, %loop]
  %cell = getelementptr float, ptr %array, i64 %i
  %number = load float, ptr %cell
  %is_less = fcmp nnan nsz olt float %number, %least
  %lesser = select i1 %is_less, float %number, float %least
  %next = add i64 %i, 1
  %is_last = icmp eq i64 %next, 4
  br i1 %is_last, label %done, label %loop
done:
  ret float %lesser
}

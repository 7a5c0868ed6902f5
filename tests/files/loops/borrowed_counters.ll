; run
; Counters that nothing depends on may be undefined or poison. No new test or address may come to depend on them.

@format = private constant [13 x i8] c"%ld %ld %ld\0A\00"
@cells = global [8 x i64] zeroinitializer
@sum = global i64 0
@trips = global i64 0
@ignored = global i64 0

declare i32 @printf(ptr, ...)

define void @last_step_overflows() noinline {
entry:
  br label %loop
loop:
  %spare = phi i64 [9223372036854774808, %entry], [%beyond, %loop]
  %i = phi i32 [0, %entry], [%next, %loop]
  %old = load atomic i64, ptr @sum unordered, align 8
  %new = add i64 %old, %spare
  store atomic i64 %new, ptr @sum unordered, align 8
  %beyond = add nsw i64 %spare, 1
  %next = add i32 %i, 1
  %is_last = icmp eq i32 %next, 1000
  br i1 %is_last, label %done, label %loop
done:
  ret void
}

define void @undefined_beside_a_test(i32 %count) noinline {
entry:
  br label %loop
loop:
  %spare = phi i64 [undef, %entry], [%beyond, %loop]
  %i = phi i32 [0, %entry], [%next, %loop]
  %old = load atomic i64, ptr @trips unordered, align 8
  %new = add i64 %old, 1
  store atomic i64 %new, ptr @trips unordered, align 8
  store atomic i64 %spare, ptr @ignored unordered, align 8
  %beyond = add i64 %spare, 1
  %next = add i32 %i, 1
  %is_last = icmp eq i32 %next, %count
  br i1 %is_last, label %done, label %loop
done:
  ret void
}

define void @undefined_beside_an_address(ptr %array, i64 %count, i64 %first) noinline {
entry:
  br label %loop
loop:
  %spare = phi i64 [undef, %entry], [%beyond, %loop]
  %i = phi i64 [0, %entry], [%next, %loop]
  %index = add i64 %i, %first
  %cell = getelementptr i64, ptr %array, i64 %index
  store volatile i64 %i, ptr %cell
  store volatile i64 %spare, ptr @ignored
  %beyond = add i64 %spare, 1
  %next = add i64 %i, 1
  %is_last = icmp eq i64 %next, %count
  br i1 %is_last, label %done, label %loop
done:
  ret void
}

define i32 @main() {
  call void @last_step_overflows()
  call void @undefined_beside_a_test(i32 10)
  call void @undefined_beside_an_address(ptr @cells, i64 6, i64 2)
  %sum = load i64, ptr @sum
  %trips = load i64, ptr @trips
  %last = load i64, ptr getelementptr (i64, ptr @cells, i64 7)
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum, i64 %trips, i64 %last)
  ret i32 0
}

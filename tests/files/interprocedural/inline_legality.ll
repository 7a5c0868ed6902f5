; pilaster opt --passes inline
; Only the calls in the last two functions go.

declare void @take(ptr)
declare void @take_wide(<8 x float>)

define weak i32 @replaceable() {
  ret i32 1
}

define linkonce_odr i32 @one_definition() {
  ret i32 2
}

define i32 @refuses() noinline {
  ret i32 3
}

define i32 @needs_avx2() "target-features"="+avx2" {
  ret i32 4
}

define i32 @needs_sse() "target-features"="+sse,+sse2,+sse4.1" {
  ret i32 5
}

define void @passes_wide_vector() {
  call void @take_wide(<8 x float> zeroinitializer)
  ret void
}

define void @grows_stack(i64 %n) {
  %p = alloca i8, i64 %n
  call void @take(ptr %p)
  ret void
}

define ptr @asks_for_caller() {
  %p = call ptr @llvm.returnaddress(i32 0)
  ret ptr %p
}

define void @recursive() {
  call void @recursive()
  ret void
}

define void @spins() {
  br label %again
again:
  br label %again
}

define float @strict_about_nans(float %x) {
  %r = fadd float %x, %x
  ret float %r
}

define void @kept(i64 %n) mustprogress "no-nans-fp-math"="true" {
  call float @strict_about_nans(float 1.0)
  ret void
}

define void @kept_too(i64 %n) mustprogress {
  call i32 @replaceable()
  call i32 @refuses()
  call i32 @one_definition() noinline
  call fastcc i32 @one_definition()
  call i64 @one_definition()
  call i32 @needs_avx2()
  call void @grows_stack(i64 %n)
  call ptr @asks_for_caller()
  call void @recursive()
  call void @spins()
  ret void
}

define void @kept_as_the_vector_would_move() "target-features"="+avx2" {
  call void @passes_wide_vector()
  ret void
}

define i32 @inlined() "target-features"="+bmi,+avx2" {
  %a = call i32 @one_definition()
  %b = call i32 @needs_avx2()
  %r = add i32 %a, %b
  ret i32 %r
}

define i32 @inlined_as_the_processor_has_it() "target-cpu"="haswell" {
  %r = call i32 @needs_sse()
  ret i32 %r
}

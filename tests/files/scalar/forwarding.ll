; pilaster opt --passes instcombine
; Each function returns a constant if the load is known.

@table = constant [3 x i16] [i16 1, i16 2, i16 3]

declare void @unknown()
declare void @borrows(ptr captures(none))

define i32 @past_another_field(ptr %p) {
  %next = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %p
  store i32 2, ptr %next
  %x = load i32, ptr %p
  ret i32 %x
}

define i32 @past_another_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !0
  store float 2.0, ptr %q, !tbaa !1
  %x = load i32, ptr %p, !tbaa !0
  ret i32 %x
}

define i32 @past_noalias(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %x = load i32, ptr %p
  ret i32 %x
}

define i32 @private_past_a_call() {
  %slot = alloca i32
  call void @borrows(ptr %slot)
  store i32 1, ptr %slot
  call void @unknown()
  %x = load i32, ptr %slot
  ret i32 %x
}

define i32 @from_a_constant() {
  %x = load i32, ptr getelementptr (i8, ptr @table, i64 2)
  ret i32 %x
}

define i32 @not_past_an_alias(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !0
  store i8 2, ptr %q, !tbaa !2
  %x = load i32, ptr %p, !tbaa !0
  ret i32 %x
}

define i32 @not_past_a_fence(ptr %p) {
  store i32 1, ptr %p
  fence acquire
  %x = load i32, ptr %p
  ret i32 %x
}

define i32 @not_if_volatile(ptr %p) {
  store i32 1, ptr %p
  %x = load volatile i32, ptr %p
  ret i32 %x
}

!0 = !{!3, !3, i64 0}
!1 = !{!4, !4, i64 0}
!2 = !{!5, !5, i64 0}
!3 = !{!"int", !5, i64 0}
!4 = !{!"float", !5, i64 0}
!5 = !{!"char", !6, i64 0}
!6 = !{!"root"}

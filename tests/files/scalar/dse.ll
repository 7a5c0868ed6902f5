; pilaster opt --passes dse
; The stores of 1 go, and those of 2 stay.

declare void @reads(ptr)
declare void @may_throw() memory(none) willreturn
declare void @free(ptr)

define void @overwritten_on_both_ways(i1 %c, ptr %p) {
entry:
  store i32 1, ptr %p
  br i1 %c, label %then, label %else
then:
  store i32 2, ptr %p
  ret void
else:
  store i64 2, ptr %p
  ret void
}

define void @overwritten_on_one_way(i1 %c, ptr %p) {
entry:
  store i32 2, ptr %p
  br i1 %c, label %then, label %done
then:
  store i32 2, ptr %p
  br label %done
done:
  ret void
}

define void @before_the_end(ptr %block) {
  %slot = alloca i32
  store i32 2, ptr %slot
  call void @reads(ptr %slot)
  store i32 1, ptr %block
  call void @free(ptr %block)
  store i32 1, ptr %slot
  ret void
}

define void @seen_by_a_handler(ptr %p) {
  store i32 2, ptr %p
  call void @may_throw()
  store i32 2, ptr %p
  ret void
}

; The memory changes its type, so the last store's says nothing about the load.
define float @retyped(ptr %p, ptr %q) {
  store float 2.0, ptr %p, !tbaa !1
  %x = load float, ptr %q, !tbaa !1
  store i32 2, ptr %p, !tbaa !0
  ret float %x
}

define void @shortened(ptr %p) {
  %p32 = getelementptr i8, ptr %p, i64 32
  %p40 = getelementptr i8, ptr %p, i64 40
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 48, i1 false)
  store i64 2, ptr %p32
  store i64 2, ptr %p40
  ret void
}

!0 = !{!2, !2, i64 0}
!1 = !{!3, !3, i64 0}
!2 = !{!"int", !4, i64 0}
!3 = !{!"float", !4, i64 0}
!4 = !{!"root"}

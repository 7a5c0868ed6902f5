; pilaster opt --passes loop-deletion

define void @one_back_edge_may_spin(i1 %goes_on, i32 %end) {
entry:
  br label %header
header:
  %i = phi i32 [0, %entry], [%i, %outer], [%next, %inner]
  %is_end = icmp eq i32 %i, %end
  br i1 %is_end, label %outer, label %inner
outer:
  br i1 %goes_on, label %header, label %done
inner:
  %next = add i32 %i, 1
  br label %header, !llvm.loop !0
done:
  ret void
}

define void @both_must_end(i1 %goes_on, i32 %end) {
entry:
  br label %header
header:
  %i = phi i32 [0, %entry], [%i, %outer], [%next, %inner]
  %is_end = icmp eq i32 %i, %end
  br i1 %is_end, label %outer, label %inner
outer:
  br i1 %goes_on, label %header, label %done, !llvm.loop !2
inner:
  %next = add i32 %i, 1
  br label %header, !llvm.loop !2
done:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.mustprogress"}
!2 = distinct !{!2, !1}

; pilaster opt --passes instcombine

@replaceable = constant i32 1
@own = dso_local constant i32 2

define i32 @reads_only_the_replaceable() {
  %first = load i32, ptr @replaceable
  %second = load i32, ptr @own
  %sum = add i32 %first, %second
  ret i32 %sum
}

define i64 @size_stays_unknown() {
  %size = call i64 @llvm.objectsize.i64.p0(ptr @replaceable, i1 false, i1 false, i1 false)
  ret i64 %size
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}

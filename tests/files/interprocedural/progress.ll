; pilaster opt --passes function-attrs

declare void @may_spin() nounwind memory(none)
declare void @must_end() nounwind mustprogress memory(none)

define void @need_not_return() mustprogress {
  call void @may_spin()
  ret void
}

define void @returns() mustprogress {
  call void @must_end()
  ret void
}

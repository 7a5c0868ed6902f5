; pilaster opt --passes elim-avail-extern,globaldce
; What is named dead goes, and nothing else.

$group = comdat any
$dead_group = comdat any

module asm "call named_in_assembly"

@dead_table = internal constant [1 x ptr] [ptr @dead_cycle]
@table = internal constant [1 x ptr] [ptr @in_table]
@member = linkonce_odr global i32 0, comdat($group)
@in_section = internal global i32 0, section "registry"
@llvm.used = appending global [1 x ptr] [ptr @used], section "llvm.metadata"
@dead_alias = internal alias void (), ptr @dead_cycle

define internal void @dead_cycle() {
  %f = load ptr, ptr @dead_table
  call void %f()
  ret void
}

define linkonce_odr void @dead_group() comdat {
  ret void
}

define internal void @dead_once_the_copy_is_gone() {
  ret void
}

define available_externally void @borrowed() {
  call void @dead_once_the_copy_is_gone()
  ret void
}

define internal void @in_table() {
  ret void
}

define internal void @used() {
  ret void
}

define internal void @named_in_assembly() {
  ret void
}

define linkonce_odr void @group() comdat {
  ret void
}

define weak ptr @root() {
  call void @group()
  call void @borrowed()
  ret ptr getelementptr (i8, ptr @table, i64 8)
}

!notes = !{!0}
!0 = !{ptr @dead_cycle}

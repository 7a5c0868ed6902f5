; run
; Constructors and destructors in the order of their priorities, an ifunc, and a table of label differences.

$keyed = comdat any
@keyed = linkonce_odr global i32 0, comdat
@format = private unnamed_addr constant [4 x i8] c"%d\0A\00"
@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @third, ptr @keyed },
  { i32, ptr, ptr } { i32 1000, ptr @second, ptr null },
  { i32, ptr, ptr } { i32 200, ptr @first, ptr null }
]
@llvm.global_dtors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 200, ptr @first, ptr null },
  { i32, ptr, ptr } { i32 65535, ptr @second, ptr null }
]
@offsets = internal constant [2 x i32] [
  i32 0,
  i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@jump, %far) to i64), i64 ptrtoint (ptr blockaddress(@jump, %near) to i64)) to i32)
]
@chosen = internal ifunc void (i32), ptr @choose

declare i32 @printf(ptr, ...)

define internal void @show(i32 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret void
}

define internal void @first() {
  call void @show(i32 1)
  ret void
}

define internal void @second() {
  call void @show(i32 2)
  ret void
}

define internal void @third() section ".text.startup" comdat($keyed) {
  call void @show(i32 3)
  ret void
}

define internal ptr @choose() {
  ret ptr @show
}

define i32 @jump(i64 %index) noinline {
  %slot = getelementptr i32, ptr @offsets, i64 %index
  %offset = load i32, ptr %slot
  %target = getelementptr i8, ptr blockaddress(@jump, %near), i32 %offset
  indirectbr ptr %target, [label %near, label %far]
near:
  ret i32 10
far:
  ret i32 20
}

define i32 @main() {
  %near = call i32 @jump(i64 0)
  call void @chosen(i32 %near)
  %far = call i32 @jump(i64 1)
  call void @chosen(i32 %far)
  ret i32 0
}

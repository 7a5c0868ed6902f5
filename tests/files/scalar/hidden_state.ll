; pilaster opt --passes instcombine

declare i32 @get() nounwind willreturn memory(inaccessiblemem: read)
declare void @set(i32) nounwind willreturn memory(inaccessiblemem: write)

define i32 @read_again_after_a_write() {
  %before = call i32 @get()
  call void @set(i32 1)
  %after = call i32 @get()
  %change = sub i32 %after, %before
  ret i32 %change
}

define i32 @not_after_a_hint(i1 %holds) {
  %before = call i32 @get()
  call void @llvm.assume(i1 %holds)
  %after = call i32 @get()
  %change = sub i32 %after, %before
  ret i32 %change
}

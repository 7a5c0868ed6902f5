; pilaster opt --passes memcpyopt

@defaults = constant [64 x i8] zeroinitializer

declare void @make(ptr sret([64 x i8]) captures(none)) nounwind willreturn memory(argmem: write)
declare void @make_or_throw(ptr sret([64 x i8]) captures(none)) memory(argmem: write)
declare void @take(ptr byval([64 x i8]))

define i8 @copy_of_a_constant(i64 %i) {
  %slot = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @defaults, i64 64, i1 false)
  %at = getelementptr i8, ptr %slot, i64 %i
  %x = load i8, ptr %at
  ret i8 %x
}

define void @passed_on(ptr noalias %from) {
  %slot = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 64, i1 false)
  call void @take(ptr byval([64 x i8]) %slot)
  ret void
}

define void @made_in_place(ptr %to) {
  %slot = alloca [64 x i8]
  call void @make(ptr sret([64 x i8]) %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 64, i1 false)
  ret void
}

define void @not_if_half_made_could_be_seen(ptr %to) {
  %slot = alloca [64 x i8]
  call void @make_or_throw(ptr sret([64 x i8]) %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 64, i1 false)
  ret void
}

define void @not_in_a_swap(ptr %a, ptr %b) {
  %slot = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %a, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %b, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %slot, i64 64, i1 false)
  ret void
}

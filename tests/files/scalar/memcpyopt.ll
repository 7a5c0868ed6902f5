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

define void @through_two_slots(ptr noalias %to) {
  %made = alloca [64 x i8], align 16
  %first = alloca [48 x i8]
  %second = alloca [48 x i8]
  call void @llvm.lifetime.start.p0(ptr %made)
  call void @make_or_throw(ptr sret([64 x i8]) %made)
  %payload = getelementptr i8, ptr %made, i64 16
  call void @llvm.memcpy.p0.p0.i64(ptr %first, ptr align 16 %payload, i64 48, i1 false)
  call void @llvm.lifetime.end.p0(ptr %made)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 48, i1 false)
  %part = getelementptr i8, ptr %second, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %part, i64 40, i1 false)
  ret void
}

define void @from_nowhere(ptr %to) {
  %padding = alloca [48 x i8]
  %slot = alloca [48 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %padding, i64 48, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 48, i1 false)
  ret void
}

declare void @identify(ptr captures(address)) nounwind willreturn memory(argmem: read)

define void @not_if_both_addresses_are_seen() {
  %made = alloca [64 x i8]
  %slot = alloca [64 x i8]
  call void @make(ptr sret([64 x i8]) %made)
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %made, i64 64, i1 false)
  call void @identify(ptr %made)
  call void @identify(ptr %slot)
  ret void
}

define void @a_seen_address_stays_taken() {
  %made = alloca [64 x i8]
  %slot = alloca [64 x i8]
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.lifetime.start.p0(ptr %made)
  call void @make(ptr sret([64 x i8]) %made)
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %made, i64 64, i1 false)
  call void @identify(ptr readonly %slot)
  call void @llvm.lifetime.end.p0(ptr %made)
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret void
}

; pilaster opt --passes memcpyopt

@optional = extern_weak constant [64 x i8]
@present = external constant [64 x i8]

define i8 @keeps_its_copy(i1 %exists, i64 %index) {
  %slot = alloca [64 x i8]
  br i1 %exists, label %copy, label %read
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @optional, i64 64, i1 false)
  br label %read
read:
  %address = getelementptr i8, ptr %slot, i64 %index
  %byte = load i8, ptr %address
  ret i8 %byte
}

define i8 @reads_the_source(i1 %exists, i64 %index) {
  %slot = alloca [64 x i8]
  br i1 %exists, label %copy, label %read
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @present, i64 64, i1 false)
  br label %read
read:
  %address = getelementptr i8, ptr %slot, i64 %index
  %byte = load i8, ptr %address
  ret i8 %byte
}

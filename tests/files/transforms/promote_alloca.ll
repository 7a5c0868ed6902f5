; pilaster opt --passes promote-alloca-to-vector

declare void @take(ptr)

define i32 @promoted(i32 %row, i64 %column, i32 %x) {
  %table = alloca [2 x [2 x i32]]
  call void @llvm.memset.p0.i64(ptr %table, i8 0, i64 16, i1 false)
  %last = getelementptr i8, ptr %table, i64 12
  store i32 7, ptr %last
  %some = getelementptr [2 x [2 x i32]], ptr %table, i64 0, i32 %row, i64 1
  store i32 %x, ptr %some
  %any = getelementptr i32, ptr %table, i64 %column
  %r = load i32, ptr %any
  ret i32 %r
}

define i32 @kept(i64 %i) {
  %escapes = alloca [4 x i32]
  %between_lanes = alloca [4 x i32]
  %large = alloca [17 x i32]
  call void @take(ptr %escapes)
  %a = getelementptr i32, ptr %escapes, i64 %i
  %b = getelementptr i8, ptr %between_lanes, i64 %i
  %c = getelementptr i32, ptr %large, i64 %i
  %x = load i32, ptr %a
  store i32 %x, ptr %b, align 1
  store i32 %x, ptr %c
  ret i32 %x
}

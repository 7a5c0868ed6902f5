; run

@format = constant [13 x i8] c"%d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)

define void @show(<8 x i16> %lanes, i64 %base, i64 %end) noinline {
  %mask = icmp sgt <8 x i16> %lanes, splat (i16 4)
  %leading = call i32 @llvm.experimental.cttz.elts.i32.v8i1(<8 x i1> %mask, i1 false)
  %zeros = call i32 @llvm.experimental.cttz.elts.i32.v8i16(<8 x i16> %lanes, i1 false)
  %wide = sext <8 x i16> %lanes to <8 x i32>
  %last = call i32 @llvm.experimental.vector.extract.last.active.v8i32(<8 x i32> %wide, <8 x i1> %mask, i32 -1)
  %active = call <16 x i1> @llvm.get.active.lane.mask.v16i1.i64(i64 %base, i64 %end)
  %bits = bitcast <16 x i1> %active to i16
  %number = zext i16 %bits to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %leading, i32 %zeros, i32 %last, i32 %number)
  ret void
}

define i32 @main() {
  call void @show(<8 x i16> <i16 0, i16 0, i16 1, i16 5, i16 2, i16 9, i16 0, i16 3>, i64 10, i64 13)
  call void @show(<8 x i16> zeroinitializer, i64 5, i64 2)
  call void @show(<8 x i16> <i16 7, i16 1, i16 0, i16 0, i16 0, i16 0, i16 0, i16 0>, i64 1, i64 4294967298)
  ret i32 0
}

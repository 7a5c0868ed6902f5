; run

@format = constant [16 x i8] c"%d %d %d %d %d\0A\00"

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
  %few = shufflevector <8 x i32> %wide, <8 x i32> poison, <6 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5>
  %turned = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %few, i32 2, i32 3)
  %product = call <4 x i32> @llvm.matrix.multiply.v4i32.v6i32.v6i32(<6 x i32> %few, <6 x i32> %turned, i32 2, i32 3, i32 2)
  %corner = extractelement <4 x i32> %product, i32 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %leading, i32 %zeros, i32 %last, i32 %number, i32 %corner)
  ret void
}

define i32 @main() {
  call void @show(<8 x i16> <i16 0, i16 0, i16 1, i16 5, i16 2, i16 9, i16 0, i16 3>, i64 10, i64 13)
  call void @show(<8 x i16> zeroinitializer, i64 5, i64 2)
  call void @show(<8 x i16> <i16 7, i16 1, i16 0, i16 0, i16 0, i16 0, i16 0, i16 0>, i64 1, i64 4294967298)
  ret i32 0
}

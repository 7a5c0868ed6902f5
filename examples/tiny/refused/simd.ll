define i32 @f(<16 x i8> %bytes) {
  %signs = call i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8> %bytes)
  ret i32 %signs
}

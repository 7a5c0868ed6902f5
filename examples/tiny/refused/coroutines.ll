define void @f(ptr %frame) {
  call void @llvm.coro.resume(ptr %frame)
  ret void
}

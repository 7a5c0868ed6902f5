; A `byval` argument is read after a suspension, when the caller has used its place again.
@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)
declare ptr @malloc(i64)

define ptr @prints_later(ptr byval(i32) %number) noinline presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %frame = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %way = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %way, label %leave [i8 0, label %resumed]
resumed:
  %value = load i32, ptr %number
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  br label %leave
leave:
  call void @llvm.coro.end(ptr %frame, i1 false, token none)
  ret ptr %frame
}

define i32 @main() {
  %number = alloca i32
  store i32 1, ptr %number
  %first = call ptr @prints_later(ptr byval(i32) %number)
  store i32 2, ptr %number
  %second = call ptr @prints_later(ptr byval(i32) %number)
  call void @llvm.coro.resume(ptr %first)
  call void @llvm.coro.resume(ptr %second)
  ret i32 0
}

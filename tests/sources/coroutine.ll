; A value and a variable outlive each suspension, and the caller reads the promise.
@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)
declare ptr @malloc(i64)
declare void @free(ptr)

define internal ptr @squares(i32 %limit) presplitcoroutine {
entry:
  %promise = alloca i32
  %total = alloca i32
  %id = call token @llvm.coro.id(i32 0, ptr %promise, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %frame = call ptr @llvm.coro.begin(token %id, ptr %memory)
  store i32 0, ptr %total
  br label %loop
loop:
  %count = phi i32 [1, %entry], [%next, %resumed]
  %square = mul i32 %count, %count
  store i32 %square, ptr %promise
  %way = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %way, label %leave [i8 0, label %resumed i8 1, label %clean]
resumed:
  %old = load i32, ptr %total
  %new = add i32 %old, %square
  store i32 %new, ptr %total
  %next = add i32 %count, 1
  %goes_on = icmp sle i32 %next, %limit
  br i1 %goes_on, label %loop, label %last
last:
  %last_way = call i8 @llvm.coro.suspend(token none, i1 true)
  switch i8 %last_way, label %leave [i8 1, label %clean]
clean:
  %sum = load i32, ptr %total
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
  %unused = call ptr @llvm.coro.free(token %id, ptr %frame)
  call void @free(ptr %unused)
  br label %leave
leave:
  call void @llvm.coro.end(ptr %frame, i1 false, token none)
  ret ptr %frame
}

define i32 @main() {
entry:
  %frame = call ptr @squares(i32 3)
  br label %loop
loop:
  %promise = call ptr @llvm.coro.promise(ptr %frame, i32 4, i1 false)
  %value = load i32, ptr %promise
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  call void @llvm.coro.resume(ptr %frame)
  %done = call i1 @llvm.coro.done(ptr %frame)
  br i1 %done, label %end, label %loop
end:
  call void @llvm.coro.destroy(ptr %frame)
  ret i32 0
}

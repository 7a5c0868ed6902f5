; run
; Objects share a slot only if no path has both alive. Each is filled, and read back after the others have been.

@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define void @fill(ptr %object, i32 %value) noinline optnone {
  store i32 %value, ptr %object
  ret void
}

define void @show(ptr %object) noinline optnone {
  %value = load i32, ptr %object
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret void
}

; `%carried` starts after `%early` has ended, but is still alive when the loop comes round to `%early` again.
define i32 @main(i32 %count) {
entry:
  %early = alloca [64 x i32]
  %carried = alloca [64 x i32]
  %late = alloca [64 x i32]
  %unmarked = alloca [64 x i32]
  call void @fill(ptr %unmarked, i32 4)
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %again ]
  call void @llvm.lifetime.start.p0(ptr %early)
  call void @fill(ptr %early, i32 1)
  call void @show(ptr %early)
  call void @llvm.lifetime.end.p0(ptr %early)
  %next = add i32 %round, 1
  %is_first = icmp eq i32 %round, 0
  br i1 %is_first, label %begin, label %again
begin:
  call void @llvm.lifetime.start.p0(ptr %carried)
  call void @fill(ptr %carried, i32 2)
  br label %again
again:
  call void @show(ptr %carried)
  %is_last = icmp ugt i32 %next, %count
  br i1 %is_last, label %done, label %loop
done:
  call void @llvm.lifetime.end.p0(ptr %carried)
  call void @llvm.lifetime.start.p0(ptr %late)
  call void @fill(ptr %late, i32 3)
  call void @show(ptr %late)
  call void @show(ptr %unmarked)
  call void @llvm.lifetime.end.p0(ptr %late)
  ret i32 0
}

; pilaster opt --passes licm
; A store that only some trips make may move behind the loop only if its slot is alive there.

declare void @show(i1, ptr captures(none))

define void @alive(i1 %is_used, i32 %count) {
entry:
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  br label %before
before:
  br label %loop
loop:
  %i = phi i32 [0, %before], [%next, %latch]
  br i1 %is_used, label %write, label %latch
write:
  store i32 %i, ptr %slot
  br label %latch
latch:
  %next = add i32 %i, 1
  %is_last = icmp eq i32 %next, %count
  br i1 %is_last, label %done, label %loop
done:
  call void @show(i1 %is_used, ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret void
}

define void @perhaps_not_started(i1 %is_used, i32 %count) {
entry:
  %slot = alloca i32
  br i1 %is_used, label %start, label %before
start:
  call void @llvm.lifetime.start.p0(ptr %slot)
  br label %before
before:
  br label %loop
loop:
  %i = phi i32 [0, %before], [%next, %latch]
  br i1 %is_used, label %write, label %latch
write:
  store i32 %i, ptr %slot
  br label %latch
latch:
  %next = add i32 %i, 1
  %is_last = icmp eq i32 %next, %count
  br i1 %is_last, label %done, label %loop
done:
  call void @show(i1 %is_used, ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  ret void
}

define void @perhaps_ended(i1 %is_used, i32 %count) {
entry:
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  br i1 %is_used, label %before, label %end
end:
  call void @llvm.lifetime.end.p0(ptr %slot)
  br label %before
before:
  br label %loop
loop:
  %i = phi i32 [0, %before], [%next, %latch]
  br i1 %is_used, label %write, label %latch
write:
  store i32 %i, ptr %slot
  br label %latch
latch:
  %next = add i32 %i, 1
  %is_last = icmp eq i32 %next, %count
  br i1 %is_last, label %done, label %loop
done:
  call void @show(i1 %is_used, ptr %slot)
  ret void
}

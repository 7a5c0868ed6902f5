; pilaster opt --passes sink,mark-tail-calls

declare i32 @work(ptr, i32)

define i32 @only_one_arm_needs_it(i1 %c, ptr %p, i32 %x) {
entry:
  %stays = load i32, ptr %p
  store i32 0, ptr %p
  %sinks = mul i32 %x, %stays
  br i1 %c, label %then, label %done
then:
  %r = call i32 @work(ptr %p, i32 %sinks)
  br label %done
done:
  %result = phi i32 [ %r, %then ], [ 0, %entry ]
  ret i32 %result
}

define i32 @no_tail_call_once_the_frame_is_known() {
  %slot = alloca i32
  call i32 @work(ptr %slot, i32 0)
  %r = call i32 @work(ptr null, i32 1)
  ret i32 %r
}

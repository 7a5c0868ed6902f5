; pilaster opt --passes simplifycfg

declare void @work(i32)
declare i32 @personality(...)

define void @stores_become_a_select(i1 %c, ptr %p, i32 %x) {
entry:
  br i1 %c, label %then, label %else
then:
  %doubled = shl i32 %x, 1
  store i32 %doubled, ptr %p
  br label %done
else:
  store i32 0, ptr %p
  br label %done
done:
  ret void
}

define i32 @a_load_is_not_speculated(i1 %c, ptr %p) {
entry:
  br i1 %c, label %then, label %done
then:
  %x = load i32, ptr %p
  br label %done
done:
  %r = phi i32 [ %x, %then ], [ 0, %entry ]
  ret i32 %r
}

define void @shared_target(i32 %x, i32 %y) {
entry:
  %first = icmp slt i32 %x, 0
  br i1 %first, label %done, label %next
next:
  %sum = add i32 %x, %y
  %second = icmp ult i32 %sum, 9
  br i1 %second, label %body, label %done
body:
  call void @work(i32 %sum)
  br label %done
done:
  ret void
}

define void @chain_becomes_a_switch(i32 %x) {
entry:
  %is1 = icmp eq i32 %x, 1
  br i1 %is1, label %one, label %not1
not1:
  %is5 = icmp ne i32 %x, 5
  br i1 %is5, label %not5, label %five
not5:
  %is9 = icmp eq i32 %x, 9
  br i1 %is9, label %one, label %empty
one:
  call void @work(i32 1)
  br label %done
five:
  call void @work(i32 5)
  br label %done
empty:
  br label %done
done:
  ret void
}

define void @hoisted(i1 %c) {
entry:
  br i1 %c, label %then, label %else
then:
  call void @work(i32 0)
  call void @work(i32 1)
  ret void
else:
  call void @work(i32 0)
  br i1 true, label %done, label %dead
dead:
  call void @work(i32 2)
  br label %done
done:
  ret void
}

; Only the second pad has something to do.
define void @cleanups() personality ptr @personality {
entry:
  invoke void @work(i32 0) to label %next unwind label %idle
next:
  invoke void @work(i32 1) to label %done unwind label %busy
done:
  ret void
idle:
  %first = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %first
busy:
  %second = landingpad { ptr, i32 } cleanup
  call void @work(i32 2)
  resume { ptr, i32 } %second
}

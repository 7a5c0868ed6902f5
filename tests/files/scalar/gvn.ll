; pilaster opt --passes gvn

declare void @unknown()
declare void @may_exit() memory(none)

define i32 @moved_to_the_other_way(i1 %c, ptr %p) {
entry:
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr %p
  br label %join
join:
  %x = load i32, ptr %p
  ret i32 %x
}

define i32 @through_a_phi_of_addresses(i1 %c, ptr %p, ptr %q) {
entry:
  br i1 %c, label %then, label %else
then:
  store i32 1, ptr %p
  br label %join
else:
  store i32 2, ptr %q
  br label %join
join:
  %r = phi ptr [ %p, %then ], [ %q, %else ]
  %x = load i32, ptr %r
  ret i32 %x
}

define void @round_a_loop(ptr %p) {
entry:
  br label %head
head:
  %x = load i32, ptr %p
  %next = add i32 %x, 1
  store i32 %next, ptr %p
  %more = icmp ult i32 %next, 99
  br i1 %more, label %head, label %done
done:
  ret void
}

; Each trip has another address.
define void @not_from_the_last_trip(ptr %list) {
entry:
  br label %head
head:
  %node = phi ptr [ %list, %entry ], [ %next, %head ]
  %next = load ptr, ptr %node
  store ptr null, ptr %node
  %more = icmp ne ptr %next, null
  br i1 %more, label %head, label %done
done:
  ret void
}

define i32 @not_above_what_may_not_return(i1 %c, ptr %p) {
entry:
  br i1 %c, label %then, label %join
then:
  store i32 1, ptr %p
  br label %join
join:
  call void @may_exit()
  %x = load i32, ptr %p
  ret i32 %x
}

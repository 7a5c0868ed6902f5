; pilaster opt --passes jump-threading,instcombine

declare void @work(i32)
declare void @once() noduplicate

; The value made in the copied block needs a phi afterwards.
define i32 @by_a_phi(i1 %c, i32 %x) {
entry:
  br i1 %c, label %known, label %unknown
known:
  call void @work(i32 0)
  br label %join
unknown:
  call void @work(i32 1)
  br label %join
join:
  %v = phi i32 [ 0, %known ], [ %x, %unknown ]
  %sum = add i32 %v, %x
  %zero = icmp eq i32 %v, 0
  br i1 %zero, label %done, label %more
more:
  call void @work(i32 2)
  br label %done
done:
  ret i32 %sum
}

define void @by_an_earlier_branch(i32 %x) {
entry:
  %large = icmp ugt i32 %x, 9
  br i1 %large, label %first, label %join
first:
  call void @work(i32 0)
  br label %join
join:
  %small = icmp ult i32 %x, 5
  br i1 %small, label %second, label %done
second:
  call void @work(i32 1)
  br label %done
done:
  ret void
}

define void @by_an_arm_of_a_select(i1 %c, i1 %d, i32 %x, i32 %y) {
entry:
  br i1 %c, label %choose, label %join
choose:
  %chosen = select i1 %d, i32 0, i32 %x
  br label %join
join:
  %v = phi i32 [ %chosen, %choose ], [ %y, %entry ]
  %zero = icmp eq i32 %v, 0
  br i1 %zero, label %done, label %more
more:
  call void @work(i32 %v)
  br label %done
done:
  ret void
}

define void @not_through_what_must_stay_single(i1 %c) {
entry:
  br i1 %c, label %first, label %join
first:
  call void @work(i32 0)
  br label %join
join:
  call void @once()
  br i1 %c, label %first_again, label %done
first_again:
  call void @work(i32 1)
  br label %done
done:
  ret void
}

define void @not_through_a_header(i1 %c) {
entry:
  br label %head
head:
  %go = phi i1 [ true, %entry ], [ %c, %body ]
  br i1 %go, label %body, label %done
body:
  call void @work(i32 0)
  br label %head
done:
  ret void
}

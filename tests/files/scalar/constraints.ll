; pilaster opt --passes constraint-elimination,dce

define i1 @transitive(i64 %i, i64 %n, i64 %len) {
entry:
  %first = icmp ult i64 %i, %n
  %second = icmp ult i64 %n, %len
  %both = and i1 %first, %second
  br i1 %both, label %inside, label %outside
inside:
  %next = add nuw i64 %i, 1
  %fits = icmp ult i64 %next, %len
  ret i1 %fits
outside:
  %unknown = icmp ult i64 %i, %len
  ret i1 %unknown
}

define i1 @of_a_sum(i32 %a, i32 %b, i32 %c) {
  %sum = add nsw i32 %a, %b
  %small = icmp slt i32 %sum, %c
  call void @llvm.assume(i1 %small)
  %positive = icmp sgt i32 %b, 0
  call void @llvm.assume(i1 %positive)
  %never = icmp sge i32 %a, %c
  ret i1 %never
}

define i1 @not_if_it_may_wrap(i32 %a, i32 %b, i32 %c) {
  %sum = add i32 %a, %b
  %small = icmp ult i32 %sum, %c
  call void @llvm.assume(i1 %small)
  %unknown = icmp ult i32 %a, %c
  ret i1 %unknown
}

define i1 @of_a_counter(i64 %start, i64 %end) {
entry:
  br label %head
head:
  %i = phi i64 [ %start, %entry ], [ %next, %head ]
  %next = add nuw i64 %i, 2
  %more = icmp ult i64 %next, %end
  br i1 %more, label %head, label %done
done:
  %always = icmp ugt i64 %next, %start
  ret i1 %always
}

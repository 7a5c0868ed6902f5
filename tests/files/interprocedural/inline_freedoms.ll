; pilaster opt -O2

define internal void @spin(i1 %goes_on) alwaysinline {
  br label %loop
loop:
  br i1 %goes_on, label %loop, label %done
done:
  ret void
}

define internal void @between(i1 %goes_on) alwaysinline mustprogress {
  call void @spin(i1 %goes_on)
  ret void
}

define void @still_spins(i1 %goes_on) mustprogress {
  call void @between(i1 %goes_on)
  ret void
}

define internal i1 @copy(ptr %from, ptr %to) alwaysinline null_pointer_is_valid {
  %byte = load i8, ptr %from
  store i8 %byte, ptr %to
  %is_null = icmp eq ptr %from, null
  ret i1 %is_null
}

define i1 @still_compares(ptr %from, ptr %to) {
  %is_null = call i1 @copy(ptr %from, ptr %to)
  ret i1 %is_null
}

; pilaster opt --passes instcombine,simplifycfg,instcombine

define i1 @pair_is_less(i16 %a, i16 %b, ptr %rest) {
entry:
  %first = call i8 @llvm.ucmp.i8.i16(i16 %a, i16 %b)
  %tie = icmp eq i8 %first, 0
  br i1 %tie, label %next, label %join
next:
  %c = load i16, ptr %rest
  %second = call i8 @llvm.scmp.i8.i16(i16 %c, i16 %b)
  br label %join
join:
  %order = phi i8 [ %first, %entry ], [ %second, %next ]
  %less = icmp slt i8 %order, 0
  ret i1 %less
}

declare i1 @rest_is_less()

define i1 @optional_verdict(i32 %a, i32 %b) {
entry:
  %tie = icmp eq i32 %a, %b
  %below = icmp ult i32 %a, %b
  %some = zext i1 %below to i8
  %verdict = select i1 %tie, i8 2, i8 %some
  %is_some = icmp ne i8 %verdict, 2
  br i1 %is_some, label %join, label %next
next:
  %later = call i1 @rest_is_less()
  %widened = zext i1 %later to i8
  br label %join
join:
  %byte = phi i8 [ %verdict, %entry ], [ %widened, %next ]
  %less = icmp ne i8 %byte, 0
  ret i1 %less
}

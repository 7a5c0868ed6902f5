; pilaster opt --passes infer-address-spaces --argument-address-space 1 --alloca-address-space 5

define i32 @assumed(ptr %array, ptr byval(i32) %copy, i1 %which) {
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  %second = getelementptr inbounds i32, ptr %array, i64 1
  %x = load i32, ptr %second
  store i32 %x, ptr %slot
  %either = select i1 %which, ptr %slot, ptr %array
  %y = call i32 @local(ptr %either)
  %z = load i32, ptr %copy
  %sum = add i32 %y, %z
  store i32 %sum, ptr %either
  ret i32 %sum
}

define internal i32 @local(ptr %anywhere) {
  %x = load i32, ptr %anywhere
  ret i32 %x
}

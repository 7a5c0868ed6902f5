; pilaster opt --passes deadargelim

declare void @take(i32)
declare i32 @personality(...)

define internal noundef i32 @shrinks(i32 returned %passed_along, i32 signext %needed, ptr %unused) {
  call void @take(i32 %needed)
  %r = call i32 @shrinks(i32 %passed_along, i32 signext 0, ptr null)
  ret i32 %r
}

define i32 @external(i32 %unused) {
  ret i32 0
}

define internal i32 @jumped_to(i32 %unused) {
  ret i32 0
}

define internal i32 @jumps(i32 %x) {
  %r = musttail call i32 @jumped_to(i32 %x)
  ret i32 %r
}

define internal void @variadic(i32 %unused, ...) {
  ret void
}

define void @root(i32 %x) personality ptr @personality {
  call i32 @external(i32 %x)
  call i32 @jumps(i32 %x)
  call void (i32, ...) @variadic(i32 %x)
  %dead = mul i32 %x, %x
  %r = invoke noundef i32 @shrinks(i32 %dead, i32 signext %x, ptr null) to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } cleanup
  ret void
done:
  ret void
}

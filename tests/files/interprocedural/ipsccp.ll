; pilaster opt --passes ipsccp

@kept = global ptr @address_taken
@data = global i32 0

; %mode is always 1, once the call that it rules out is gone from @outer.
define internal i32 @inner(i32 %mode, i32 %x) {
  %r = mul i32 %x, %mode
  ret i32 %r
}

define internal i32 @outer(i1 %fancy, i32 %x) {
  br i1 %fancy, label %yes, label %no
yes:
  %a = call i32 @inner(i32 2, i32 %x)
  ret i32 %a
no:
  %b = call i32 @inner(i32 1, i32 %x)
  ret i32 %b
}

define internal i32 @passed_around(i32 %same, i1 %again) {
  br i1 %again, label %more, label %done
more:
  %inner = call i32 @passed_around(i32 %same, i1 false)
  br label %done
done:
  %r = phi i32 [ %inner, %more ], [ %same, %0 ]
  ret i32 %r
}

define internal i32 @address_taken(i32 %x) {
  ret i32 %x
}

define internal i32 @copies(ptr byval(i32) %p) {
  store i32 1, ptr %p
  %r = load volatile i32, ptr %p
  ret i32 %r
}

define internal i32 @only_arguments(ptr %p) memory(argmem: read) {
  %r = load i32, ptr %p
  ret i32 %r
}

define linkonce_odr i32 @not_the_copy_that_runs() {
  ret i32 3
}

declare void @take(...)

define void @root(i32 %x, i1 %again) {
  %a = call i32 @outer(i1 false, i32 %x)
  %b = call i32 @passed_around(i32 7, i1 %again)
  %c = call i32 @address_taken(i32 5)
  %d = call i32 @copies(ptr byval(i32) @data)
  %e = call i32 @only_arguments(ptr @data)
  %f = call i32 @not_the_copy_that_runs()
  call void (...) @take(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f)
  ret void
}

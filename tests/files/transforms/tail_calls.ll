; pilaster opt --passes mark-tail-calls

declare i32 @consume(ptr)

; The list points into this frame, wherever it is itself.
define i32 @starts_a_list(ptr %list, ...) {
  call void @llvm.va_start.p0(ptr %list)
  %result = call i32 @consume(ptr %list)
  ret i32 %result
}

define i32 @passes_one_on(ptr %list, ...) {
  %result = call i32 @consume(ptr %list)
  ret i32 %result
}

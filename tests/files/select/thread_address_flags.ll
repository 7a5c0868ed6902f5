; run
; The linker rewrites the `add` that finds an initial-exec variable, so no branch may rest on its flags.

@variable = external thread_local(initialexec) global i32

define i32 @is_null_after_zero(i32 %x) noinline {
entry:
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %look, label %other
look:
  %address = call ptr @llvm.threadlocal.address.p0(ptr @variable)
  %null = icmp eq ptr %address, null
  br i1 %null, label %other, label %found
found:
  %value = load i32, ptr %address
  ret i32 %value
other:
  ret i32 -1
}

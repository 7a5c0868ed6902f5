; pilaster opt --passes inline,globaldce
; Each caller's name says what becomes of its call.

declare i32 @opaque(i32)
declare void @abort() noreturn

define i32 @large(i1 %quick, i32 %x) {
  br i1 %quick, label %done, label %slow
done:
  ret i32 %x
slow:
  %a0 = call i32 @opaque(i32 %x)
  %a1 = call i32 @opaque(i32 %a0)
  %a2 = call i32 @opaque(i32 %a1)
  %a3 = call i32 @opaque(i32 %a2)
  %a4 = call i32 @opaque(i32 %a3)
  %a5 = call i32 @opaque(i32 %a4)
  %a6 = call i32 @opaque(i32 %a5)
  %a7 = call i32 @opaque(i32 %a6)
  %a8 = call i32 @opaque(i32 %a7)
  %a9 = call i32 @opaque(i32 %a8)
  %a10 = call i32 @opaque(i32 %a9)
  %a11 = call i32 @opaque(i32 %a10)
  ret i32 %a11
}

define i32 @kept_as_too_large(i1 %quick, i32 %x) {
  %r = call i32 @large(i1 %quick, i32 %x)
  ret i32 %r
}

define i32 @inlined_as_the_constant_rules_out_most(i32 %x) {
  %r = call i32 @large(i1 true, i32 %x)
  ret i32 %r
}

define internal i32 @called_once(i32 %x) {
  %a0 = call i32 @opaque(i32 %x)
  %a1 = call i32 @opaque(i32 %a0)
  %a2 = call i32 @opaque(i32 %a1)
  %a3 = call i32 @opaque(i32 %a2)
  %a4 = call i32 @opaque(i32 %a3)
  %a5 = call i32 @opaque(i32 %a4)
  %a6 = call i32 @opaque(i32 %a5)
  %a7 = call i32 @opaque(i32 %a6)
  %a8 = call i32 @opaque(i32 %a7)
  %a9 = call i32 @opaque(i32 %a8)
  %a10 = call i32 @opaque(i32 %a9)
  %a11 = call i32 @opaque(i32 %a10)
  ret i32 %a11
}

define i32 @inlined_as_the_last_use(i32 %x) {
  %r = call i32 @called_once(i32 %x)
  ret i32 %r
}

define i32 @medium(i32 %x) {
  %a0 = call i32 @opaque(i32 %x)
  %a1 = call i32 @opaque(i32 %a0)
  %a2 = call i32 @opaque(i32 %a1)
  %a3 = call i32 @opaque(i32 %a2)
  ret i32 %a3
}

define i32 @inlined_as_small(i32 %x) {
  %r = call i32 @medium(i32 %x)
  ret i32 %r
}

define i32 @kept_for_size(i32 %x) optsize {
  %r = call i32 @medium(i32 %x)
  ret i32 %r
}

define i32 @kept_as_cold(i1 %rare, i32 %x) {
  br i1 %rare, label %cold, label %done, !prof !0
cold:
  %r = call i32 @medium(i32 %x)
  ret i32 %r
done:
  ret i32 0
}

define void @kept_on_the_way_out(i32 %x) {
  %r = call i32 @medium(i32 %x)
  call void @abort()
  unreachable
}

!0 = !{!"branch_weights", i32 1, i32 2000}

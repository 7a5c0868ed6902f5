; pilaster opt --passes reassociate

define i32 @cancels(i32 %a, i32 %b) {
  %x = add i32 %a, 3
  %y = add i32 %x, %b
  %z = sub i32 %y, %a
  ret i32 %z
}

define i32 @invariants_first(ptr %p, i32 %a, i32 %b) {
  %late = load i32, ptr %p
  %x = mul i32 %late, %a
  %y = mul i32 %x, %b
  ret i32 %y
}

define double @not_without_flags(ptr %p, double %a, double %b) {
  %late = load double, ptr %p
  %x = fadd double %late, %a
  %y = fadd reassoc nsz double %x, %b
  ret double %y
}

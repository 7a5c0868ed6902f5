; pilaster compile -o /dev/null
define i32 @f(i32 %x) {
  call void asm "nop", ""()
  %y = call i32 asm "inc $0\0A movq $0, %rbx", "=r,0"(i32 %x)
  ret i32 %y
}

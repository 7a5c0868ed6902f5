; pilaster run --interpret
define i32 @divide(i32 %x, i32 %y) {
  %quotient = udiv i32 %x, %y
  ret i32 %quotient
}

define i32 @average(i32 %count) {
  %result = call i32 @divide(i32 10, i32 %count)
  ret i32 %result
}

define i32 @main() {
  %status = call i32 @average(i32 0)
  ret i32 %status
}

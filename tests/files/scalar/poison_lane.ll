; run
; A poison lane leaves the bytes of its neighbours alone. clang before 22 passes a vector of three like this.
@format = private constant [7 x i8] c"%d %d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @third(i32 %whole) noinline {
  %shifted = lshr i32 %whole, 16
  %lane = and i32 %shifted, 255
  ret i32 %lane
}

define i32 @main() {
  %slot = alloca <4 x i8>
  store <4 x i8> <i8 1, i8 2, i8 3, i8 poison>, ptr %slot
  %three = load i24, ptr %slot
  %wide = zext i24 %three to i32
  %loaded = call i32 @third(i32 %wide)
  %whole = bitcast <4 x i8> <i8 4, i8 5, i8 6, i8 poison> to i32
  %cast = call i32 @third(i32 %whole)
  call i32 (ptr, ...) @printf(ptr @format, i32 %loaded, i32 %cast)
  ret i32 0
}

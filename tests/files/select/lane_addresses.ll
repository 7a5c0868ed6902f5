; run
; Lanes lie closer together than the elements of an array.
@format = private constant [13 x i8] c"%d %d %d %d\0A\00"
@lanes = global <4 x i24> <i24 10, i24 20, i24 30, i24 40>
@last = global ptr getelementptr (<4 x i24>, ptr @lanes, i64 0, i64 3)
declare i32 @printf(ptr, ...)

define i32 @byte(ptr %address) noinline {
  %byte = load i8, ptr %address
  %wide = zext i8 %byte to i32
  ret i32 %wide
}

define i32 @main(i32 %one) {
  %fixed = getelementptr <4 x i24>, ptr @lanes, i64 0, i64 2
  %a = call i32 @byte(ptr %fixed)
  %variable = getelementptr <4 x i24>, ptr @lanes, i64 0, i32 %one
  %b = call i32 @byte(ptr %variable)
  %stored = load ptr, ptr @last
  %c = call i32 @byte(ptr %stored)
  %long = getelementptr <2 x x86_fp80>, ptr null, i64 0, i32 %one
  %d = ptrtoint ptr %long to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret i32 0
}

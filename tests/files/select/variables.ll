; run
; At -O0 a loaded variable is not read until it is used, and busy variables live in registers.

@format = private constant [5 x i8] c"%ld\0A\00"
@cells = global [4 x i64] [i64 10, i64 20, i64 30, i64 40]
declare i32 @printf(ptr, ...)

define void @show(i64 %number) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %number)
  ret void
}

define i64 @digits(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i8 signext %g, i64 %h) noinline {
  %g64 = sext i8 %g to i64
  %1 = mul i64 %a, 10
  %2 = add i64 %1, %b
  %3 = mul i64 %2, 10
  %4 = add i64 %3, %c
  %5 = mul i64 %4, 10
  %6 = add i64 %5, %d
  %7 = mul i64 %6, 10
  %8 = add i64 %7, %e
  %9 = mul i64 %8, 10
  %10 = add i64 %9, %f
  %11 = mul i64 %10, 10
  %12 = add i64 %11, %g64
  %13 = mul i64 %12, 10
  %14 = add i64 %13, %h
  ret i64 %14
}

; The arguments change places in cycles, and some are passed twice.
define i64 @rotated(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f) noinline {
  %narrow = trunc i64 %a to i8
  %result = call i64 @digits(i64 %b, i64 %a, i64 %d, i64 %e, i64 %c, i64 %f, i8 signext %narrow, i64 %c)
  ret i64 %result
}

; The address of the last load is in the registers that the first arguments go to.
define i64 @through(ptr %base, i64 %index) noinline {
  %cell = getelementptr i64, ptr %base, i64 %index
  %value = load i64, ptr %cell
  %result = call i64 @digits(i64 1, i64 2, i64 %index, i64 0, i64 0, i64 %value, i8 signext -1, i64 %value)
  ret i64 %result
}

; x = 1; y = 2; swap them; old = x++. `%x` is busy enough for a register, and `%y` is not.
define void @old_values() noinline {
  %x = alloca i64
  %y = alloca i64
  store i64 0, ptr %x
  store i64 1, ptr %x
  store i64 2, ptr %y
  %old_x = load i64, ptr %x
  %old_y = load i64, ptr %y
  store i64 %old_y, ptr %x
  store i64 %old_x, ptr %y
  %before = load i64, ptr %x
  %after = add i64 %before, 5
  store i64 %after, ptr %x
  call void @show(i64 %old_y)
  call void @show(i64 %before)
  call void @show(i64 %after)
  %new_x = load i64, ptr %x
  %new_y = load i64, ptr %y
  call void @show(i64 %new_x)
  call void @show(i64 %new_y)
  ret void
}

; A variable is written in part, and as another type.
define void @punned() noinline {
  %union = alloca [8 x i8], align 8
  store i64 -1, ptr %union
  store i8 0, ptr %union
  %low_clear = load i64, ptr %union
  store i16 258, ptr %union
  %low_set = load i64, ptr %union
  store double 1.5, ptr %union
  %as_double = load double, ptr %union
  %twice = fadd double %as_double, %as_double
  store double %twice, ptr %union
  %bits = load i64, ptr %union
  call void @show(i64 %low_clear)
  call void @show(i64 %low_set)
  call void @show(i64 %bits)
  ret void
}

define void @half_written() noinline {
  %word = alloca i64
  store i64 0, ptr %word
  store i64 1, ptr %word
  store i64 -1, ptr %word
  store i32 7, ptr %word
  %whole = load i64, ptr %word
  call void @show(i64 %whole)
  ret void
}

; A division needs registers that hold other values, and the loop's phis change places.
define i64 @euclid(i64 %first, i64 %second, i64 %scale) noinline {
entry:
  br label %loop
loop:
  %a = phi i64 [ %first, %entry ], [ %b, %loop ]
  %b = phi i64 [ %second, %entry ], [ %rest, %loop ]
  %goes_on = phi i1 [ true, %entry ], [ %is_left, %loop ]
  %kept = xor i64 %a, %scale
  %other = mul i64 %b, %scale
  %is_zero = icmp eq i64 %b, 0
  %divisor = select i1 %is_zero, i64 1, i64 %b
  %rest = urem i64 %a, %divisor
  %sum = add i64 %kept, %other
  %is_left = icmp ne i64 %rest, 0
  br i1 %goes_on, label %loop, label %done
done:
  ret i64 %sum
}

; Assembly takes a register that a variable would have had.
define i64 @clobbered() noinline {
  %x = alloca i64
  store i64 1, ptr %x
  store i64 2, ptr %x
  store i64 3, ptr %x
  store i64 4, ptr %x
  call void asm sideeffect "xor %ebx, %ebx", "~{rbx},~{flags}"()
  %result = load i64, ptr %x
  ret i64 %result
}

define i32 @main() {
  %rotated = call i64 @rotated(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6)
  call void @show(i64 %rotated)
  %through = call i64 @through(ptr @cells, i64 2)
  call void @show(i64 %through)
  call void @old_values()
  call void @punned()
  call void @half_written()
  %euclid = call i64 @euclid(i64 1071, i64 462, i64 256)
  call void @show(i64 %euclid)
  %clobbered = call i64 @clobbered()
  call void @show(i64 %clobbered)
  ret i32 0
}

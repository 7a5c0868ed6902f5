; pilaster opt --passes instcombine,merge-stores
; run
; Words that are read, reversed or written a byte at a time.

@buffer = global [24 x i8] c"abcdefghijklmnopqrstuvwx"
@format = constant [7 x i8] c"%x %x\0A\00"

declare i32 @printf(ptr, ...)

define i32 @big_endian(ptr %p) noinline {
  %p1 = getelementptr i8, ptr %p, i64 1
  %p2 = getelementptr i8, ptr %p, i64 2
  %p3 = getelementptr i8, ptr %p, i64 3
  %b0 = load i8, ptr %p
  %b1 = load i8, ptr %p1
  %b2 = load i8, ptr %p2
  %b3 = load i8, ptr %p3
  %w0 = zext i8 %b0 to i32
  %w1 = zext i8 %b1 to i32
  %w2 = zext i8 %b2 to i32
  %w3 = zext i8 %b3 to i32
  %s0 = shl i32 %w0, 24
  %s1 = shl i32 %w1, 16
  %s2 = shl i32 %w2, 8
  %high = or i32 %s0, %s1
  %most = or i32 %high, %s2
  %all = or i32 %most, %w3
  ret i32 %all
}

; The first byte has changed by the time that the second is read.
define i32 @overwritten(ptr %p, ptr %q) noinline {
  %p1 = getelementptr i8, ptr %p, i64 1
  %b0 = load i8, ptr %p
  store i8 0, ptr %q
  %b1 = load i8, ptr %p1
  %w0 = zext i8 %b0 to i32
  %w1 = zext i8 %b1 to i32
  %s1 = shl i32 %w1, 8
  %all = or i32 %w0, %s1
  ret i32 %all
}

define i32 @reversed(i32 %x) noinline {
  %a = shl i32 %x, 24
  %up = shl i32 %x, 8
  %b = and i32 %up, 16711680
  %down = lshr i32 %x, 8
  %c = and i32 %down, 65280
  %d = lshr i32 %x, 24
  %ab = or i32 %a, %b
  %abc = or i32 %ab, %c
  %all = or i32 %abc, %d
  ret i32 %all
}

define void @put_half(ptr %p, i32 %x) noinline {
  %p1 = getelementptr i8, ptr %p, i64 1
  %p2 = getelementptr i8, ptr %p, i64 2
  %p3 = getelementptr i8, ptr %p, i64 3
  %shifted = lshr i32 %x, 8
  %high = trunc i32 %shifted to i8
  %low = trunc i32 %x to i8
  store i8 %high, ptr %p
  store i8 %low, ptr %p1
  store i8 2, ptr %p3
  store i8 1, ptr %p2
  ret void
}

define void @cleared(ptr %p) noinline {
  %p8 = getelementptr i8, ptr %p, i64 8
  %p12 = getelementptr i8, ptr %p, i64 12
  store ptr null, ptr %p
  store i32 0, ptr %p12
  store i32 0, ptr %p8
  ret void
}

; The load must see the first store and not the second.
define i32 @observed(ptr %p, ptr %q) noinline {
  %p1 = getelementptr i8, ptr %p, i64 1
  store i8 5, ptr %p
  %seen = load i32, ptr %q
  store i8 6, ptr %p1
  ret i32 %seen
}

define i32 @main() {
  %a = call i32 @big_endian(ptr @buffer)
  %b = call i32 @overwritten(ptr @buffer, ptr @buffer)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b)
  %c = call i32 @reversed(i32 %a)
  call void @put_half(ptr @buffer, i32 %c)
  %d = call i32 @big_endian(ptr @buffer)
  call i32 (ptr, ...) @printf(ptr @format, i32 %c, i32 %d)
  call void @cleared(ptr getelementptr (i8, ptr @buffer, i64 2))
  %e = call i32 @big_endian(ptr getelementptr (i8, ptr @buffer, i64 16))
  %f = call i32 @observed(ptr @buffer, ptr @buffer)
  call i32 (ptr, ...) @printf(ptr @format, i32 %e, i32 %f)
  ret i32 0
}

; pilaster opt --passes sroa,instcombine

declare void @escape(ptr)

; A struct that is copied whole and read by field.
define i64 @copied(ptr %from) {
  %a = alloca { i32, i32, i64 }
  %b = alloca { i32, i32, i64 }
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 16, i1 false)
  store i32 7, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  %first = load i32, ptr %b
  %at = getelementptr i8, ptr %b, i64 8
  %last = load i64, ptr %at
  %wide = zext i32 %first to i64
  %sum = add i64 %wide, %last
  ret i64 %sum
}

define i32 @counter(i32 %n) {
entry:
  %i = alloca i32
  call void @llvm.memset.p0.i64(ptr %i, i8 0, i64 4, i1 false)
  br label %head
head:
  %now = load i32, ptr %i
  %next = add i32 %now, 3
  store i32 %next, ptr %i
  %more = icmp ult i32 %next, %n
  br i1 %more, label %head, label %done
done:
  %last = load i32, ptr %i
  ret i32 %last
}

define i16 @punned(float %x) {
  %slot = alloca float
  store float %x, ptr %slot
  %high = getelementptr i8, ptr %slot, i64 2
  %half = load i16, ptr %high
  ret i16 %half
}

; These three stay in memory.
define i32 @kept(i64 %index) {
  %escapes = alloca i32
  %watched = alloca i32
  %indexed = alloca [4 x i32]
  call void @escape(ptr %escapes)
  store volatile i32 1, ptr %watched
  call void @llvm.memset.p0.i64(ptr %indexed, i8 1, i64 16, i1 false)
  %at = getelementptr i32, ptr %indexed, i64 %index
  %value = load i32, ptr %at
  ret i32 %value
}

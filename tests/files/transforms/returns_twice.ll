; run
; A variable that has not changed since `setjmp` has its value after `longjmp`.

@format = private constant [4 x i8] c"%d\0A\00"
@place = global [200 x i8] zeroinitializer, align 16

declare i32 @printf(ptr, ...)
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn

define void @fill(ptr captures(none) %block, i8 %byte, i1 %fails) noinline {
  call void @llvm.memset.p0.i64(ptr %block, i8 %byte, i64 64, i1 false)
  br i1 %fails, label %fail, label %done
fail:
  call void @_longjmp(ptr @place, i32 1)
  unreachable
done:
  ret void
}

define void @show(ptr readonly captures(none) %block) noinline {
  %word = load i32, ptr %block, align 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %word)
  ret void
}

define void @assignment_is_abandoned() noinline {
  %variable = alloca [64 x i8]
  %temporary = alloca [64 x i8]
  call void @fill(ptr %variable, i8 1, i1 false)
  %way = call i32 @_setjmp(ptr @place)
  %is_first = icmp eq i32 %way, 0
  br i1 %is_first, label %first, label %done
first:
  call void @llvm.lifetime.start.p0(ptr %temporary)
  call void @fill(ptr %temporary, i8 2, i1 true)
  call void @llvm.memcpy.p0.p0.i64(ptr %variable, ptr %temporary, i64 64, i1 false)
  br label %done
done:
  call void @show(ptr %variable)
  ret void
}

define void @original_changes() noinline {
  %original = alloca [64 x i8]
  %saved = alloca [64 x i8]
  call void @fill(ptr %original, i8 3, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %original, i64 64, i1 false)
  %way = call i32 @_setjmp(ptr @place)
  %is_first = icmp eq i32 %way, 0
  br i1 %is_first, label %first, label %second
first:
  call void @fill(ptr %original, i8 4, i1 true)
  ret void
second:
  %word = load i32, ptr %saved, align 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %word)
  call void @show(ptr %saved)
  ret void
}

define i32 @main() {
  call void @assignment_is_abandoned()
  call void @original_changes()
  ret i32 0
}

; run
; Address space 256 is relative to gs, and 257 to fs.

@format = private constant [13 x i8] c"%ld %ld %ld\0A\00"
@cells = global [16 x i64] zeroinitializer
@own = thread_local global i64 41
declare i32 @printf(ptr, ...)
declare i64 @syscall(i64, ...)

; The loop passes must keep the space of each access.
define i64 @fill_and_sum(ptr addrspace(256) %start, i64 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %total, %loop ]
  %cell = getelementptr i64, ptr addrspace(256) %start, i64 %i
  store i64 %i, ptr addrspace(256) %cell
  %old = atomicrmw add ptr addrspace(256) %cell, i64 100 seq_cst
  %new = load i64, ptr addrspace(256) %cell
  %both = add i64 %old, %new
  %total = add i64 %sum, %both
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %total
}

define void @clear(ptr addrspace(256) %start, i64 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %cell = getelementptr i64, ptr addrspace(256) %start, i64 %i
  store i64 0, ptr addrspace(256) %cell
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i32 @main() {
  ; arch_prctl(ARCH_SET_GS, cells)
  call i64 (i64, ...) @syscall(i64 158, i64 4097, ptr @cells)
  %sum = call i64 @fill_and_sum(ptr addrspace(256) inttoptr (i64 8 to ptr addrspace(256)), i64 15)
  call void @clear(ptr addrspace(256) inttoptr (i64 8 to ptr addrspace(256)), i64 9)
  %ninth = load i64, ptr getelementptr (i64, ptr @cells, i64 9)
  %tenth = load i64, ptr getelementptr (i64, ptr @cells, i64 10)
  %edge = add i64 %ninth, %tenth
  ; The first word of a thread's block is the block's own address.
  %block = load i64, ptr addrspace(257) null
  %variable = call ptr @llvm.threadlocal.address(ptr @own)
  %address = ptrtoint ptr %variable to i64
  %offset = sub i64 %address, %block
  %relative = inttoptr i64 %offset to ptr addrspace(257)
  %value = load i64, ptr addrspace(257) %relative
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum, i64 %edge, i64 %value)
  ret i32 0
}

; Builds lists of managed cells while collector.c moves them. See docs/garbage-collection.md.

%cell = type { i64, ptr addrspace(1) }

@__LLVM_StackMaps = external global i8
@format = private constant [39 x i8] c"sum %ld, picked %ld, %ld cells in use\0A\00"

declare ptr addrspace(1) @gc_allocate()
declare void @gc_start(ptr) "gc-leaf-function"
declare i64 @gc_cells_in_use() "gc-leaf-function"
declare i32 @printf(ptr, ...) "gc-leaf-function"
declare i32 @__gcc_personality_v0(...)

define ptr addrspace(1) @prepend(i64 %value, ptr addrspace(1) %rest) gc "statepoint-example" {
  %cell = call ptr addrspace(1) @gc_allocate()
  store i64 %value, ptr addrspace(1) %cell
  %link = getelementptr %cell, ptr addrspace(1) %cell, i32 0, i32 1
  store ptr addrspace(1) %rest, ptr addrspace(1) %link
  ret ptr addrspace(1) %cell
}

; The list 1, 2, ..., %last.
define ptr addrspace(1) @count_to(i64 %last) gc "statepoint-example" {
entry:
  br label %loop
loop:
  %n = phi i64 [ %last, %entry ], [ %less, %loop ]
  %rest = phi ptr addrspace(1) [ null, %entry ], [ %list, %loop ]
  %list = call ptr addrspace(1) @prepend(i64 %n, ptr addrspace(1) %rest)
  %less = sub i64 %n, 1
  %done = icmp eq i64 %less, 0
  br i1 %done, label %exit, label %loop
exit:
  ret ptr addrspace(1) %list
}

; Each level of the recursion keeps a pointer while those below it make garbage.
define i64 @sum(ptr addrspace(1) %list) gc "statepoint-example" {
  %is_empty = icmp eq ptr addrspace(1) %list, null
  br i1 %is_empty, label %empty, label %more
more:
  %link = getelementptr %cell, ptr addrspace(1) %list, i32 0, i32 1
  call ptr addrspace(1) @count_to(i64 3) [ "deopt"(i32 7, ptr addrspace(1) %list) ]
  %rest = load ptr addrspace(1), ptr addrspace(1) %link
  %below = call i64 @sum(ptr addrspace(1) %rest)
  %value = load i64, ptr addrspace(1) %list
  %total = add i64 %value, %below
  ret i64 %total
empty:
  ret i64 0
}

; Only a pointer into the middle of one of two cells is live across the call.
define i64 @second_of(i1 %which, ptr addrspace(1) %a, ptr addrspace(1) %b) gc "statepoint-example" personality ptr @__gcc_personality_v0 {
  %link_a = getelementptr %cell, ptr addrspace(1) %a, i32 0, i32 1
  %link_b = getelementptr %cell, ptr addrspace(1) %b, i32 0, i32 1
  %link = select i1 %which, ptr addrspace(1) %link_a, ptr addrspace(1) %link_b
  invoke ptr addrspace(1) @gc_allocate() to label %read unwind label %pad
pad:
  landingpad token cleanup
  br label %read
read:
  %second = load ptr addrspace(1), ptr addrspace(1) %link
  %value = load i64, ptr addrspace(1) %second
  ret i64 %value
}

define i32 @main() gc "statepoint-example" {
  call void @gc_start(ptr @__LLVM_StackMaps)
  %long = call ptr addrspace(1) @count_to(i64 100)
  %short = call ptr addrspace(1) @prepend(i64 0, ptr addrspace(1) %long)
  %sum = call i64 @sum(ptr addrspace(1) %long)
  %picked = call i64 @second_of(i1 true, ptr addrspace(1) %long, ptr addrspace(1) %short)
  %cells = call i64 @gc_cells_in_use()
  call i32 (ptr, ...) @printf(ptr @format, i64 %sum, i64 %picked, i64 %cells)
  ret i32 0
}

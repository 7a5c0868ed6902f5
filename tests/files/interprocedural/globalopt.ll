; pilaster opt --passes globalopt

@never_written = internal global [2 x i32] [i32 3, i32 4]
@never_read = internal global i32 0
@both = internal global i32 0
@escapes = internal global i32 5
@volatile = internal global i32 6
@external = global i32 7
@written_through_select = internal global i32 8
@wide_atomic = internal global i128 9, align 16

declare void @take(...)

define void @root(i64 %i, i1 %which, ptr %other) {
  %first = load i32, ptr @never_written
  %element = getelementptr i32, ptr @never_written, i64 %i
  %any = load i32, ptr %element
  store i32 %any, ptr @never_read
  %old = load i32, ptr @both
  store i32 %any, ptr @both
  %escaped = load i32, ptr @escapes
  %fresh = load volatile i32, ptr @volatile
  %shared = load i32, ptr @external
  %before = load i32, ptr @written_through_select
  %either = select i1 %which, ptr @written_through_select, ptr %other
  store i32 0, ptr %either
  call void (...) @take(i32 %first, i32 %old, i32 %escaped, i32 %fresh, i32 %shared, i32 %before, ptr @escapes)
  ret void
}

define i128 @needs_writable_memory() {
  %r = load atomic i128, ptr @wide_atomic seq_cst, align 16
  ret i128 %r
}

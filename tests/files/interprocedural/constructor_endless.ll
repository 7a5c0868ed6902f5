; pilaster opt --passes globalopt

@counter = global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @endless, ptr null }]

define internal void @endless() {
  br label %loop
loop:
  store i32 1, ptr @counter
  br label %loop
}

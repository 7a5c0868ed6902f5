; run
; Every kind of constant, printed byte by byte from C.

%mixed = type { i8, i24, x86_fp80, [2 x i1], half }

@scalars = global %mixed { i8 -1, i24 -2, x86_fp80 0xK3FFFC000000000000000, [2 x i1] [i1 true, i1 false], half 0xH3C00 }
@wide = global { i65, i128 } { i65 -1, i128 18446744073709551618 }
@packed = constant <{ i8, i32, <3 x i4>, <9 x i1>, <2 x i24> }> <{ i8 1, i32 2, <3 x i4> <i4 1, i4 -1, i4 3>, <9 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1>, <2 x i24> <i24 -1, i24 5> }>
@sparse = global { i8, [6 x i8], i8, [8 x i8] } { i8 1, [6 x i8] zeroinitializer, i8 2, [8 x i8] zeroinitializer }
@numbers = global [2 x i64] [i64 ptrtoint (ptr getelementptr (%mixed, ptr null, i64 1, i32 2) to i64), i64 sub (i64 ptrtoint (ptr getelementptr (i8, ptr @wide, i64 9) to i64), i64 ptrtoint (ptr @wide to i64))]

@first = private unnamed_addr constant [6 x i8] c"first\00"
@second = private unnamed_addr constant [7 x i8] c"second\00"
@strings = constant [3 x ptr] [ptr @first, ptr @second, ptr getelementptr (i8, ptr @second, i64 3)]

declare i32 @puts(ptr)
@relative = constant [3 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @second to i64), i64 ptrtoint (ptr @table to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @puts to i64), i64 ptrtoint (ptr @relative to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @first to i64), i64 ptrtoint (ptr getelementptr (i32, ptr @relative, i64 2) to i64)) to i32)
]
@table = private alias [3 x i32], ptr @relative

@local = thread_local global i32 7
@local_zero = thread_local global i32 0
@one = internal constant i32 1, section "numbered"
@two = internal constant i32 2, section "numbered"

; run
; Phis with more entries than an edge searches through, reached by branches and by repeated cases of a switch.

@format = constant [7 x i8] c"%d %d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @pick(i32 %x) noinline {
entry:
  switch i32 %x, label %join [
    i32 0, label %arm0
    i32 1, label %arm1
    i32 2, label %arm2
    i32 3, label %arm3
    i32 4, label %arm4
    i32 5, label %arm5
    i32 6, label %arm6
    i32 7, label %arm7
    i32 8, label %arm8
    i32 9, label %arm9
    i32 10, label %arm10
    i32 11, label %arm11
    i32 12, label %arm12
    i32 13, label %arm13
    i32 14, label %arm14
    i32 15, label %arm15
    i32 16, label %arm16
    i32 17, label %join
    i32 18, label %join
    i32 19, label %join
  ]
arm16:
  %v16 = mul i32 %x, 18
  br label %join
arm15:
  %v15 = mul i32 %x, 17
  br label %join
arm14:
  %v14 = mul i32 %x, 16
  br label %join
arm13:
  %v13 = mul i32 %x, 15
  br label %join
arm12:
  %v12 = mul i32 %x, 14
  br label %join
arm11:
  %v11 = mul i32 %x, 13
  br label %join
arm10:
  %v10 = mul i32 %x, 12
  br label %join
arm9:
  %v9 = mul i32 %x, 11
  br label %join
arm8:
  %v8 = mul i32 %x, 10
  br label %join
arm7:
  %v7 = mul i32 %x, 9
  br label %join
arm6:
  %v6 = mul i32 %x, 8
  br label %join
arm5:
  %v5 = mul i32 %x, 7
  br label %join
arm4:
  %v4 = mul i32 %x, 6
  br label %join
arm3:
  %v3 = mul i32 %x, 5
  br label %join
arm2:
  %v2 = mul i32 %x, 4
  br label %join
arm1:
  %v1 = mul i32 %x, 3
  br label %join
arm0:
  %v0 = mul i32 %x, 2
  br label %join
join:
  %product = phi i32 [ %x, %entry ], [ %x, %entry ], [ %x, %entry ], [ %x, %entry ], [ %v0, %arm0 ],
    [ %v2, %arm2 ], [ %v4, %arm4 ], [ %v6, %arm6 ], [ %v8, %arm8 ], [ %v10, %arm10 ],
    [ %v12, %arm12 ], [ %v14, %arm14 ], [ %v16, %arm16 ], [ %v1, %arm1 ], [ %v3, %arm3 ],
    [ %v5, %arm5 ], [ %v7, %arm7 ], [ %v9, %arm9 ], [ %v11, %arm11 ], [ %v13, %arm13 ],
    [ %v15, %arm15 ]
  %offset = phi i32 [ -1, %entry ], [ -1, %entry ], [ -1, %entry ], [ -1, %entry ], [ 0, %arm0 ],
    [ 2000, %arm2 ], [ 4000, %arm4 ], [ 6000, %arm6 ], [ 8000, %arm8 ], [ 10000, %arm10 ],
    [ 12000, %arm12 ], [ 14000, %arm14 ], [ 16000, %arm16 ], [ 1000, %arm1 ], [ 3000, %arm3 ],
    [ 5000, %arm5 ], [ 7000, %arm7 ], [ 9000, %arm9 ], [ 11000, %arm11 ], [ 13000, %arm13 ],
    [ 15000, %arm15 ]
  %sum = add i32 %product, %offset
  ret i32 %sum
}

define i32 @main() {
entry:
  br label %loop
loop:
  %x = phi i32 [ 0, %entry ], [ %next, %loop ]
  %picked = call i32 @pick(i32 %x)
  call i32 (ptr, ...) @printf(ptr @format, i32 %x, i32 %picked)
  %next = add i32 %x, 1
  %again = icmp ult i32 %next, 22
  br i1 %again, label %loop, label %done
done:
  ret i32 0
}

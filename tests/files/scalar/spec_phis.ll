; pilaster opt --passes spec-phis

; The second phi stays, because a division may trap.
define i32 @immediates(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %addend = phi i32 [ 7, %entry ], [ 11, %then ]
  %divisor = phi i32 [ 3, %entry ], [ %x, %then ]
  %sum = add i32 %addend, %x
  %quotient = udiv i32 %sum, %divisor
  ret i32 %quotient
}

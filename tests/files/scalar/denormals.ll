; pilaster opt -O2

define i1 @folded() "denormal-fp-math"="preserve-sign,ieee" {
  %is_zero = fcmp oeq double 0x1, 0.0
  ret i1 %is_zero
}

define i1 @taken_for_zero() "denormal-fp-math"="preserve-sign,preserve-sign" {
  %is_zero = fcmp oeq double 0x1, 0.0
  ret i1 %is_zero
}

define <2 x float> @in_a_lane() "denormal-fp-math-f32"="dynamic" {
  %scaled = fmul <2 x float> <float 1.0, float 0x36A0000000000000>, splat (float 0x4630000000000000)
  ret <2 x float> %scaled
}

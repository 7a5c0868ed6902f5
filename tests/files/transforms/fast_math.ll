; pilaster opt --passes fast-math

define float @proved_finite(i32 %n, i128 %huge, float nofpclass(nan) %no_nan) {
  %x = sitofp i32 %n to float
  %negated = fneg float %x
  %may_overflow = fmul float %negated, 2.0
  %may_be_nan = fsub float %may_overflow, %may_overflow
  %y = uitofp i128 %huge to float
  %may_be_infinite = fneg float %y
  %quotient = fdiv float %x, %x
  %magnitude = call float @llvm.fabs.f32(float %no_nan)
  call void (...) @take(float %may_be_nan, float %may_be_infinite, float %quotient, float %magnitude)
  ret float %negated
}

define i1 @sign_of_zero(double %a, double %b) {
  %only_compared = fmul double %a, %b
  %through_a_sum = fadd double %only_compared, %b
  %divisor = fadd double %a, 0.0
  %quotient = fdiv double %b, %divisor
  %also_passed = fsub double %a, %b
  call void (...) @take(double %also_passed)
  %less = fcmp olt double %through_a_sum, %quotient
  %more = fcmp ogt double %also_passed, %a
  %r = and i1 %less, %more
  ret i1 %r
}

define <2 x double> @permitted(<2 x double> %a, i1 %which) "no-nans-fp-math"="true" "no-infs-fp-math"="false" {
  %sum = fadd <2 x double> %a, %a
  %count = select i1 %which, i32 1, i32 2
  call void (...) @take(i32 %count)
  ret <2 x double> %sum
}

declare void @take(...)

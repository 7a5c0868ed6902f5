; pilaster opt --passes fast-math,instcombine --fast-math=arcp,contract

define double @reciprocal_and_contraction(double %x, double %y) {
  %tenth = fdiv double %x, 10.0
  %r = fadd double %tenth, %y
  ret double %r
}

define double @needs_nsz(double %x) {
  %r = fadd double %x, 0.0
  ret double %r
}

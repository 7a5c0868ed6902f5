declare i32 @g()

define void @f(i32 %x, i1 %c) personality ptr @g {
entry:
  %sum = add i32 %x, 1                                          ;= after %sum
  store i32 %x, ptr null
  %one = invoke i32 @g() to label %plain unwind label %landing  ;= starts block 1
plain:
  %two = invoke i32 @g() to label %joined unwind label %dispatch ;= after %second
joined:
  %first = phi i32 [ 0, %plain ]                                ;= after %second
  %second = phi i32 [ %two, %plain ]                            ;= after %second
  %jumped = callbr i32 asm "", "=r,!i"() to label %cases [label %end]
cases:
  switch i32 %x, label %computed [ i32 0, label %end i32 1, label %end ]
computed:
  indirectbr ptr null, [label %choice, label %end]
choice:
  br i1 %c, label %near, label %end
near:
  br label %end
end:
  ret void
landing:
  %before = phi i32 [ 0, %entry ]                               ;= after %pad
  %pad = landingpad { ptr, i32 } cleanup                        ;= after %pad
  resume { ptr, i32 } %pad
dispatch:
  %trapped = phi i32 [ 0, %plain ]
  %switch = catchswitch within none [label %handler] unwind label %cleaning
handler:
  %catch = catchpad within %switch []                           ;= after %catch
  catchret from %catch to label %dead
cleaning:
  %cleanup = cleanuppad within none []                          ;= after %cleanup
  cleanupret from %cleanup unwind to caller
dead:
  unreachable
}

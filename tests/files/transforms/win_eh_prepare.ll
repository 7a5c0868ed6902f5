; pilaster opt --passes win-eh-prepare
target triple = "x86_64-pc-windows-msvc"

declare i32 @__CxxFrameHandler3(...)
declare void @may_throw()
declare void @take(i32)

; Both the function and its cleanup reach %shared. Only the function can make the call in %tail.
define void @shared_blocks(i32 %x) personality ptr @__CxxFrameHandler3 {
  invoke void @may_throw() to label %shared unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  br label %shared
shared:
  %from = phi i32 [ 1, %0 ], [ 2, %cleanup ]
  %sum = add i32 %from, %x
  br label %tail
tail:
  store volatile i32 %sum, ptr null
  call void @take(i32 %sum)
  ret void
}

define i32 @pad_phis() personality ptr @__CxxFrameHandler3 {
  invoke void @may_throw() to label %second unwind label %dispatch
second:
  invoke void @may_throw() to label %done unwind label %dispatch
dispatch:
  %progress = phi i32 [ 1, %0 ], [ 2, %second ]
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [ptr null, i32 64, ptr null]
  invoke void @take(i32 %progress) [ "funclet"(token %catch) ] to label %caught unwind label %cleanup
caught:
  catchret from %catch to label %done
cleanup:
  %last = phi i32 [ %progress, %dispatch ], [ 3, %handler ]
  %pad = cleanuppad within none []
  call void @take(i32 %last) [ "funclet"(token %pad) ]
  cleanupret from %pad unwind to caller
done:
  %r = phi i32 [ 0, %second ], [ %progress, %caught ]
  ret i32 %r
}

declare i32 @__gxx_personality_v0(...)

define void @kept_without_funclets() personality ptr @__gxx_personality_v0 {
  invoke void @may_throw() to label %done unwind label %pad
pad:
  %progress = phi i32 [ 1, %0 ]
  landingpad { ptr, i32 } cleanup
  call void @take(i32 %progress)
  br label %done
done:
  ret void
}

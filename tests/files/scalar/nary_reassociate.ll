; pilaster opt --passes nary-reassociate

declare void @use(...)

define void @sum(i32 %a, i32 %b, i32 %c) {
  %ac = add nsw i32 %a, %c
  call void (...) @use(i32 %ac)
  %ab = add i32 %a, %b
  %abc = add i32 %c, %ab
  call void (...) @use(i32 %abc)
  ret void
}

; The second sum may wrap, so its extension is not the sum of two.
define void @address(ptr %p, i32 %i, i32 %j) {
  %wide = sext i32 %i to i64
  %first = getelementptr float, ptr %p, i64 %wide
  %exact = add nsw i32 %i, %j
  %index = sext i32 %exact to i64
  %second = getelementptr float, ptr %p, i64 %index
  %wrapping = add i32 %i, 1
  %other = sext i32 %wrapping to i64
  %third = getelementptr float, ptr %p, i64 %other
  call void (...) @use(ptr %first, ptr %second, ptr %third)
  ret void
}

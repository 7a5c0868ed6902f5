; pilaster opt --passes instcombine
; The rules on pointers, aggregates and hints. Those on small integers and floats are in tests/rewrites.

@left = global i32 1
@right = global i32 2

declare { ptr, i32 } @pair()
declare void @rare()

define ptr @one_offset(ptr %p, i64 %i) {
  %field = getelementptr inbounds { i64, [4 x i32] }, ptr %p, i64 0, i32 1
  %next = add i64 %i, 1
  %element = getelementptr i32, ptr %field, i64 %next
  ret ptr %element
}

define i32 @load_of_select(i1 %c) {
  %p = select i1 %c, ptr @left, ptr @right
  %x = load i32, ptr %p
  ret i32 %x
}

define i32 @load_of_select_with_null(i1 %c, ptr %q) {
  %p = select i1 %c, ptr null, ptr %q
  %x = load i32, ptr %p
  ret i32 %x
}

define i32 @no_load_of_unsafe_select(i1 %c, ptr %q) {
  %p = select i1 %c, ptr @left, ptr %q
  %x = load i32, ptr %p
  ret i32 %x
}

define { ptr, i32 } @reused_aggregate(i1 %c) {
entry:
  br i1 %c, label %first, label %second
first:
  %a = call { ptr, i32 } @pair()
  %a0 = extractvalue { ptr, i32 } %a, 0
  %a1 = extractvalue { ptr, i32 } %a, 1
  br label %join
second:
  %b = call { ptr, i32 } @pair()
  %b0 = extractvalue { ptr, i32 } %b, 0
  %b1 = extractvalue { ptr, i32 } %b, 1
  br label %join
join:
  %x0 = phi ptr [ %a0, %first ], [ %b0, %second ]
  %x1 = phi i32 [ %a1, %first ], [ %b1, %second ]
  %half = insertvalue { ptr, i32 } poison, ptr %x0, 0
  %whole = insertvalue { ptr, i32 } %half, i32 %x1, 1
  ret { ptr, i32 } %whole
}

define i32 @cycle_of_phis(i32 %x, i1 %c) {
entry:
  br label %outer
outer:
  %a = phi i32 [ %x, %entry ], [ %b, %latch ]
  br label %inner
inner:
  %b = phi i32 [ %a, %outer ], [ %b, %inner ]
  call void @rare()
  br i1 %c, label %inner, label %latch
latch:
  %again = load volatile i1, ptr @left
  br i1 %again, label %outer, label %done
done:
  ret i32 %b
}

define void @expectation(i1 %c) {
entry:
  %wide = zext i1 %c to i64
  %hint = call i64 @llvm.expect.i64(i64 %wide, i64 0)
  %test = icmp ne i64 %hint, 0
  br i1 %test, label %cold, label %done
cold:
  call void @rare()
  br label %done
done:
  ret void
}

define i32 @weights_follow_arms(i1 %c, i32 %x, i32 %y) {
  %not = xor i1 %c, true
  %r = select i1 %not, i32 %x, i32 %y, !prof !0
  ret i32 %r
}

define i64 @narrow_division(i32 %x, i32 %y) {
  %a = zext i32 %x to i64
  %b = zext i32 %y to i64
  %q = sdiv i64 %a, %b
  ret i64 %q
}

!0 = !{!"branch_weights", i32 1, i32 99}

define i32 @byte_remainder(i32 %x) {
  %is_small = icmp ult i32 %x, 200
  br i1 %is_small, label %small, label %large
small:
  %remainder = urem i32 %x, 26
  ret i32 %remainder
large:
  %kept = urem i32 %x, 27
  ret i32 %kept
}

define i32 @array_behind_a_tag(i32 %word) {
  %low = and i32 %word, 255
  %high = lshr i32 %word, 8
  %first = zext i32 %low to i40
  %rest = zext i32 %high to i40
  %second = shl i40 %first, 8
  %third = shl i40 %rest, 16
  %tagged = or i40 %second, %third
  %payload = lshr i40 %tagged, 8
  %array = trunc i40 %payload to i32
  ret i32 %array
}

define void @pair_of_fields(ptr %p, float %x, float %y) {
  %first = insertelement <2 x float> poison, float %x, i32 0
  %both = insertelement <2 x float> %first, float %y, i32 1
  store <2 x float> %both, ptr %p, align 8
  ret void
}

define i32 @load_of_nested_choice(i1 %a, i1 %b, ptr align 4 dereferenceable(12) %p) {
  %q = getelementptr i32, ptr %p, i64 1
  %r = getelementptr i32, ptr %p, i64 2
  %inner = select i1 %a, ptr %p, ptr %q
  %outer = select i1 %b, ptr %r, ptr %inner
  %x = load i32, ptr %outer
  ret i32 %x
}

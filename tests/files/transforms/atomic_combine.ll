; pilaster opt --passes atomic-combine

declare void @take(...)

define void @merged(ptr %p, i32 %x, i32 %y) {
  %first = atomicrmw sub ptr %p, i32 %x seq_cst
  %twice = shl i32 %y, 1
  %second = atomicrmw sub ptr %p, i32 %twice seq_cst
  %third = atomicrmw sub ptr %p, i32 1 seq_cst
  call void (...) @take(i32 %first, i32 %second, i32 %third)
  atomicrmw umax ptr %p, i32 %x monotonic
  atomicrmw umax ptr %p, i32 %y monotonic
  %old = atomicrmw xchg ptr %p, i32 %x acquire
  %own = atomicrmw xchg ptr %p, i32 %y acquire
  call void (...) @take(i32 %old, i32 %own)
  ret void
}

define void @kept(ptr %p, ptr %q) {
  atomicrmw add ptr %p, i32 1 seq_cst
  atomicrmw add ptr %q, i32 1 seq_cst
  atomicrmw add ptr %q, i32 1 monotonic
  atomicrmw add ptr %q, i32 1 syncscope("singlethread") monotonic
  atomicrmw volatile or ptr %q, i32 1 monotonic
  atomicrmw volatile or ptr %q, i32 2 monotonic
  atomicrmw nand ptr %q, i32 1 monotonic
  atomicrmw nand ptr %q, i32 2 monotonic
  %old = atomicrmw xor ptr %p, i32 1 seq_cst
  atomicrmw xor ptr %p, i32 %old seq_cst
  store i32 0, ptr %q
  atomicrmw xor ptr %p, i32 1 seq_cst
  ret void
}

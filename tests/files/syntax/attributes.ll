; pilaster opt
%big = type { [4 x i64] }

declare noalias nonnull align 16 dereferenceable(8) ptr @allocate(i64 allocalign, i64, i64) allocsize(1, 2) allockind("alloc,zeroed,aligned") "alloc-family"="malloc"
declare ptr @one(i32) allocsize(0) alignstack(32) vscale_range(1, 4) uwtable(sync) "empty"
declare void @passing(ptr sret(%big) dead_on_unwind writable, ptr byval(%big) align 8, ptr byref(i8), i8 zeroext inreg) uwtable
declare range(i1 0, -1) i1 @ranges(i128 range(i128 -5, 18446744073709551616), ptr initializes((0, 4), (8, 12)))
declare nofpclass(nan pinf nzero sub) float @classes(float nofpclass(all))
declare ptr @captured(ptr captures(none), ptr captures(address, read_provenance), ptr captures(ret: address, provenance), ptr captures(address_is_null, ret: address), ptr captures(provenance, ret: none))
declare void @nothing() memory(none)
declare void @reads() memory(read, argmem: readwrite, errnomem: none)
declare void @arguments() memory(argmem: write, inaccessiblemem: read)
declare preserve_mostcc void @convention() nounwind "a\22b"="c\0A"

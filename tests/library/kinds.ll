define void @f(ptr %p, <2 x ptr> %ps, <2 x i1> %m, <2 x i8> %v, i32 %x, float %y) {
  load i8, ptr %p ;= i8
  store float %y, ptr %p ;= float
  cmpxchg ptr %p, i16 0, i16 1 seq_cst seq_cst ;= i16
  atomicrmw xchg ptr %p, i64 0 monotonic ;= i64
  fence seq_cst
  getelementptr i8, ptr %p, i32 %x
  call <2 x i8> @llvm.masked.load.v2i8.p0(ptr %p, <2 x i1> %m, <2 x i8> %v) ;= <2 x i8>
  call void @llvm.masked.store.v2i8.p0(<2 x i8> %v, ptr %p, <2 x i1> %m) ;= <2 x i8>
  call <2 x i8> @llvm.masked.gather.v2i8.v2p0(<2 x ptr> %ps, <2 x i1> %m, <2 x i8> %v) ;= <2 x i8>
  call void @llvm.masked.scatter.v2i8.v2p0(<2 x i8> %v, <2 x ptr> %ps, <2 x i1> %m) ;= <2 x i8>
  call <2 x i8> @llvm.masked.expandload.v2i8(ptr %p, <2 x i1> %m, <2 x i8> %v) ;= <2 x i8>
  call void @llvm.masked.compressstore.v2i8(<2 x i8> %v, ptr %p, <2 x i1> %m) ;= <2 x i8>
  call <2 x i8> @llvm.vp.load.v2i8.p0(ptr %p, <2 x i1> %m, i32 %x) ;= <2 x i8>
  call void @llvm.vp.store.v2i8.p0(<2 x i8> %v, ptr %p, <2 x i1> %m, i32 %x) ;= <2 x i8>
  call <2 x i8> @llvm.vp.gather.v2i8.v2p0(<2 x ptr> %ps, <2 x i1> %m, i32 %x) ;= <2 x i8>
  call void @llvm.vp.scatter.v2i8.v2p0(<2 x i8> %v, <2 x ptr> %ps, <2 x i1> %m, i32 %x) ;= <2 x i8>
  call <2 x i8> @llvm.experimental.vp.strided.load.v2i8.p0.i32(ptr %p, i32 %x, <2 x i1> %m, i32 %x) ;= <2 x i8>
  call void @llvm.experimental.vp.strided.store.v2i8.p0.i32(<2 x i8> %v, ptr %p, i32 %x, <2 x i1> %m, i32 %x) ;= <2 x i8>
  call <2 x i8> @llvm.vp.add.v2i8(<2 x i8> %v, <2 x i8> %v, <2 x i1> %m, i32 %x)
  call void @llvm.memcpy.p0.p0.i32(ptr %p, ptr %p, i32 %x, i1 false)
  call void @llvm.memcpy.p0.p0.i32(ptr %p, ptr %p, i32 %x, i1 true) ;= volatile
  call void @llvm.memmove.p0.p0.i32(ptr %p, ptr %p, i32 %x, i1 true) ;= volatile
  call void @llvm.memset.p0.i32(ptr %p, i8 0, i32 %x, i1 true) ;= volatile
  call <2 x i8> @llvm.matrix.column.major.load.v2i8.i32(ptr %p, i32 2, i1 false, i32 2, i32 1)
  call <2 x i8> @llvm.matrix.column.major.load.v2i8.i32(ptr %p, i32 2, i1 true, i32 2, i32 1) ;= volatile
  call void @llvm.matrix.column.major.store.v2i8.i32(<2 x i8> %v, ptr %p, i32 2, i1 false, i32 2, i32 1)
  call void @llvm.matrix.column.major.store.v2i8.i32(<2 x i8> %v, ptr %p, i32 2, i1 true, i32 2, i32 1) ;= volatile
  %slot = alloca i8
  call void @llvm.lifetime.start.p0(ptr %slot) ;= lifetime
  call void @llvm.lifetime.end.p0(ptr %slot) ;= lifetime
  call ptr @llvm.launder.invariant.group.p0(ptr %p) ;= group
  call ptr @llvm.strip.invariant.group.p0(ptr %p) ;= group
  call void @llvm.pseudoprobe(i64 1, i64 1, i32 0, i64 -1) ;= probe
  add i32 %x, 1 ;= associative commutative
  mul i32 %x, 1 ;= associative commutative
  and i32 %x, 1 ;= associative commutative
  or i32 %x, 1 ;= associative commutative
  xor i32 %x, 1 ;= associative commutative
  sub i32 %x, 1
  shl i32 %x, 1
  icmp eq i32 %x, 1
  fcmp oeq float %y, %y
  fsub fast float %y, %y
  fadd float %y, %y ;= commutative
  fadd reassoc float %y, %y ;= commutative
  fmul nsz float %y, %y ;= commutative
  fadd reassoc nsz float %y, %y ;= associative commutative
  fmul fast float %y, %y ;= associative commutative
  call i32 @llvm.smin.i32(i32 %x, i32 1) ;= associative commutative
  call i32 @llvm.smax.i32(i32 %x, i32 1) ;= associative commutative
  call i32 @llvm.umin.i32(i32 %x, i32 1) ;= associative commutative
  call i32 @llvm.umax.i32(i32 %x, i32 1) ;= associative commutative
  call i32 @llvm.sadd.sat.i32(i32 %x, i32 1) ;= commutative
  call i32 @llvm.uadd.sat.i32(i32 %x, i32 1) ;= commutative
  call i32 @llvm.ssub.sat.i32(i32 %x, i32 1)
  call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %x, i32 1) ;= commutative
  call { i32, i1 } @llvm.umul.with.overflow.i32(i32 %x, i32 1) ;= commutative
  call i32 @llvm.smul.fix.i32(i32 %x, i32 1, i32 4) ;= commutative
  call float @llvm.maxnum.f32(float %y, float %y) ;= commutative
  call float @llvm.fma.f32(float %y, float %y, float %y) ;= commutative
  call float @llvm.fmuladd.f32(float %y, float %y, float %y) ;= commutative
  ret void
}

declare <2 x i8> @llvm.masked.load.v2i8.p0(ptr, <2 x i1>, <2 x i8>)
declare void @llvm.masked.store.v2i8.p0(<2 x i8>, ptr, <2 x i1>)
declare <2 x i8> @llvm.masked.gather.v2i8.v2p0(<2 x ptr>, <2 x i1>, <2 x i8>)
declare void @llvm.masked.scatter.v2i8.v2p0(<2 x i8>, <2 x ptr>, <2 x i1>)
declare <2 x i8> @llvm.masked.expandload.v2i8(ptr, <2 x i1>, <2 x i8>)
declare void @llvm.masked.compressstore.v2i8(<2 x i8>, ptr, <2 x i1>)
declare <2 x i8> @llvm.vp.load.v2i8.p0(ptr, <2 x i1>, i32)
declare void @llvm.vp.store.v2i8.p0(<2 x i8>, ptr, <2 x i1>, i32)
declare <2 x i8> @llvm.vp.gather.v2i8.v2p0(<2 x ptr>, <2 x i1>, i32)
declare void @llvm.vp.scatter.v2i8.v2p0(<2 x i8>, <2 x ptr>, <2 x i1>, i32)
declare <2 x i8> @llvm.experimental.vp.strided.load.v2i8.p0.i32(ptr, i32, <2 x i1>, i32)
declare void @llvm.experimental.vp.strided.store.v2i8.p0.i32(<2 x i8>, ptr, i32, <2 x i1>, i32)
declare <2 x i8> @llvm.vp.add.v2i8(<2 x i8>, <2 x i8>, <2 x i1>, i32)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
declare <2 x i8> @llvm.matrix.column.major.load.v2i8.i32(ptr, i32, i1, i32, i32)
declare void @llvm.matrix.column.major.store.v2i8.i32(<2 x i8>, ptr, i32, i1, i32, i32)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare ptr @llvm.launder.invariant.group.p0(ptr)
declare ptr @llvm.strip.invariant.group.p0(ptr)
declare void @llvm.pseudoprobe(i64, i64, i32, i64)
declare i32 @llvm.smin.i32(i32, i32)
declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.umin.i32(i32, i32)
declare i32 @llvm.umax.i32(i32, i32)
declare i32 @llvm.sadd.sat.i32(i32, i32)
declare i32 @llvm.uadd.sat.i32(i32, i32)
declare i32 @llvm.ssub.sat.i32(i32, i32)
declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)
declare { i32, i1 } @llvm.umul.with.overflow.i32(i32, i32)
declare i32 @llvm.smul.fix.i32(i32, i32, i32)
declare float @llvm.maxnum.f32(float, float)
declare float @llvm.fma.f32(float, float, float)
declare float @llvm.fmuladd.f32(float, float, float)

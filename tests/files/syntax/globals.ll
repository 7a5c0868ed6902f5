; pilaster opt
source_filename = "a \22b\22.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"
module asm ".globl first"
module asm "first: ret"

%pair = type { i32, %"odd name" }
%"odd name" = type <{ i8, [2 x %0] }>
%0 = type {}
%unknown = type opaque

$shared = comdat any
$own = comdat nodeduplicate

@0 = private unnamed_addr constant [4 x i8] c"a\\\0A\00", align 1
@own = weak_odr hidden global %pair zeroinitializer, section ".data.own", comdat, align 16
@member = linkonce_odr protected local_unnamed_addr global i1 true, comdat($shared)
@common = common dso_local global i32 0
@outside = external global %unknown
@maybe = extern_weak global i8
@local = thread_local(initialexec) global i32 -1
@dynamic = internal thread_local addrspace(1) externally_initialized global i16 undef
@large = global i8 poison, partition "part", code_model "large", no_sanitize_address, !note !0 #0
@"größe" = available_externally constant [2 x i32] [i32 1, i32 -2]
@floats = global { half, bfloat, float, float, float, double, double } { half 1.5, bfloat 0xR4000, float 0.5, float 0x3FB99999A0000000, float 0x7FF4000000000000, double -0.0, double 0.1 }
@long = global { x86_fp80, fp128, ppc_fp128 } { x86_fp80 0xK3FFF8000000000000001, fp128 0xL00000000000000013FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000001 }
@table = global [2 x double] [double 1.0e100, double 0x7FF0000000000000]
@wide = global { i65, i128, i256 } { i65 -9223372036854775809, i128 18446744073709551616, i256 u0x100000000000000000000000000000002 }
@lanes = global { <2 x i8>, <2 x i8>, <2 x ptr> } { <2 x i8> splat (i8 3), <2 x i8> <i8 1, i8 poison>, <2 x ptr> <ptr @0, ptr null> }
@inside = global ptr getelementptr inbounds inrange(-4, 4) (i8, ptr @table, i64 8)
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @late to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@casts = global [3 x ptr] [ptr inttoptr (i64 16 to ptr), ptr addrspacecast (ptr addrspace(1) @dynamic to ptr), ptr no_cfi @late]
@targets = constant [1 x ptr] [ptr blockaddress(@jump, %there)]
@llvm.used = appending global [1 x ptr] [ptr @own], section "llvm.metadata"

@whole = weak alias i32, ptr @own
@1 = private alias i8, getelementptr (i8, ptr @own, i64 4)
@chosen = ifunc void (), ptr @choose

define internal ptr @choose() section ".text.x" comdat($shared) align 32 gc "shadow-stack" prefix i32 7 prologue i8 -112 !note !0 {
  ret ptr @1
}

define void @jump(ptr %to) {
  indirectbr ptr %to, [label %there]
there:
  ret void
}

define ptr @late() unnamed_addr {
  ret ptr blockaddress(@jump, %there)
}

declare !note !0 extern_weak cc99 void @2(target("handle", i8, 3), <vscale x 2 x i64>, ...)

attributes #0 = { "bss-section"="zeros" }

!notes = !{!0, !1}
!\30dd\20name = !{}
!0 = !{!"text\00", i32 1, null, !1, ptr @own}
!1 = distinct !{!1, !{}}

; pilaster opt
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"

define i32 @arithmetic(i32 %a, i32, float %"x y", ptr %p) {
  %2 = add nuw nsw i32 %a, %0
  %3 = sdiv exact i32 %2, -4
  %4 = or disjoint i32 %3, 1
  %5 = fmul fast float %"x y", 2.0
  %6 = fneg nnan nsz float %5
  %7 = fcmp reassoc arcp contract afn ninf une float %6, 0.0
  %8 = icmp samesign ult i32 %4, 9
  %9 = select nnan i1 %7, float %5, float %6
  %10 = trunc nuw i32 %4 to i8
  %11 = zext nneg i8 %10 to i64
  %12 = fpext nnan float %9 to double
  %13 = ptrtoaddr ptr %p to i64
  %14 = freeze i1 %8
  %15 = va_arg ptr %p, i32
  ret i32 %15
}

define void @memory(ptr %p, i64 %n, <2 x i64> %offsets) {
  %one = alloca { i8, i16 }
  %many = alloca i32, i64 %n, align 64
  %far = alloca i8, align 1, addrspace(5)
  %field = getelementptr inbounds nuw { i8, i16 }, ptr %one, i32 0, i32 1
  %each = getelementptr nusw i8, ptr %p, <2 x i64> %offsets
  %a = load volatile i16, ptr %field, !range !0, !noundef !{}
  %b = load atomic volatile i32, ptr %many syncscope("singlethread") acquire, align 4
  store atomic i32 %b, ptr %p syncscope("own") release, align 8
  fence seq_cst
  %c = cmpxchg weak volatile ptr %p, i64 %n, i64 0 acq_rel monotonic
  %d = atomicrmw volatile fmaximum ptr %p, float 1.0 monotonic
  ret void
}

define { i8, [2 x i32] } @parts(<4 x i32> %v, { i8, [2 x i32] } %s) {
  %a = extractelement <4 x i32> %v, i64 1
  %b = insertelement <4 x i32> poison, i32 %a, i8 0
  %c = shufflevector <4 x i32> %v, <4 x i32> %b, <2 x i32> <i32 7, i32 poison>
  %d = shufflevector <4 x i32> %b, <4 x i32> undef, <8 x i32> zeroinitializer
  %e = extractvalue { i8, [2 x i32] } %s, 1, 0
  %f = insertvalue { i8, [2 x i32] } %s, i32 %e, 1, 1
  ret { i8, [2 x i32] } %f
}

define float @control(i8 %x, i1 %c) {
entry:
  switch i8 %x, label %out [
    i8 1, label %loop
    i8 -1, label %0
  ]
loop:
  %f = phi nnan float [ 0.0, %entry ], [ %next, %loop ]
  %next = fadd float %f, 1.0
  br i1 %c, label %loop, label %out, !llvm.loop !1
0:
  callbr void asm sideeffect "jmp ${0:l}", "!i"() to label %1 [label %out]
1:
  unreachable
out:
  ret float 1.0
}

declare i32 @print(ptr, ...)
declare i32 @personality(...)

define i32 @forward(ptr %p, ...) {
  %r = musttail call i32 (ptr, ...) @print(ptr %p, ...)
  ret i32 %r
}

define void @calls(ptr %f, <4 x float> %v) personality ptr @personality {
  %a = tail call fast fastcc noundef float %f(i8 signext 1) cold [ "deopt"(i32 1, ptr %f), "cold"() ]
  %b = notail call i32 asm alignstack inteldialect unwind "mov $0, 1", "=r"()
  %c = call float @llvm.vector.reduce.fadd.v4f32(float %a, <4 x float> %v)
  %d = call { i65, i1 } @llvm.sadd.with.overflow.i65(i65 1, i65 2)
  call void @llvm.memset.p0.i64(ptr align 4 %f, i8 0, i64 8, i1 false)
  %e = call i64 @llvm.read_register.i64(metadata !{!"rsp"})
  %g = invoke i32 (ptr, ...) @print(ptr null, double 1.0) to label %done unwind label %pad
pad:
  %h = landingpad { ptr, i32 } cleanup catch ptr @print filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %h
done:
  ret void
}

define void @funclets() personality ptr @personality {
  invoke void @funclets() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [ptr null, i32 64]
  call void @funclets() [ "funclet"(token %catch) ]
  catchret from %catch to label %done
cleanup:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller
done:
  ret void
}

!0 = !{i16 0, i16 5}
!1 = distinct !{!1}

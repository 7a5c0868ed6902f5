; pilaster opt
; The forms of LLVM 14.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"

%list = type { %list*, void (i8*)* }

@head = global %list zeroinitializer
@bytes = global i8* bitcast (%list* @head to i8*)
@first = global %list** getelementptr inbounds (%list, %list* @head, i32 0, i32 0)

declare void @llvm.lifetime.start.p0i8(i64, i8* nocapture)
declare <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>*, i32, <2 x i1>, <2 x i32>)
declare i32 @llvm.flt.rounds()
declare i64 @length(i8* nocapture readonly) argmemonly readonly

define i64 @f(<2 x i32>* %p, <2 x i1> %mask) "implicit-section-name"="mine" {
  %slot = alloca i32
  %raw = bitcast i32* %slot to i8*
  call void @llvm.lifetime.start.p0i8(i64 4, i8* %raw)
  %lanes = call <2 x i32> @llvm.masked.load.v2i32.p0v2i32(<2 x i32>* %p, i32 8, <2 x i1> %mask, <2 x i32> undef)
  %mode = call i32 @llvm.flt.rounds()
  ret i64 and (i64 ptrtoint (%list* @head to i64), i64 7)
}

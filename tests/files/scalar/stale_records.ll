; pilaster opt --passes simplifycfg,dse
; A variable is unknown from an assignment that has gone, until its memory is right again.

declare void @use(ptr)

define void @f(i1 %c) !dbg !3 {
entry:
  %slot = alloca i32
    #dbg_declare(ptr %slot, !6, !DIExpression(), !9)
    #dbg_value(i32 1, !7, !DIExpression(), !9)
  br i1 %c, label %then, label %join
then:
    #dbg_value(i32 2, !7, !DIExpression(), !9)
  br label %join
join:
  store i32 3, ptr %slot
  store i32 4, ptr %slot
  call void @use(ptr %slot), !dbg !9
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !5)
!5 = !{}
!6 = !DILocalVariable(name: "in_memory", scope: !3, file: !1, line: 2, type: !8)
!7 = !DILocalVariable(name: "unused", scope: !3, file: !1, line: 2, type: !8)
!8 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!9 = !DILocation(line: 2, scope: !3)

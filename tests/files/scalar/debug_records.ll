; pilaster opt -O2
; A variable in a slot is described by its values, and rewritten instructions keep their lines.

define i32 @scale(i32 %x, i1 %c) !dbg !3 {
entry:
  %v = alloca i32
    #dbg_declare(ptr %v, !6, !DIExpression(), !8)
  store i32 %x, ptr %v, !dbg !8
  br i1 %c, label %then, label %done, !dbg !8
then:
  %old = load i32, ptr %v, !dbg !9
  %new = udiv i32 1000, %old, !dbg !9
  store i32 %new, ptr %v, !dbg !9
  br label %done, !dbg !9
done:
  %last = load i32, ptr %v, !dbg !10
  %result = mul i32 %last, 8, !dbg !10
  ret i32 %result, !dbg !10
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "scale.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "scale", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !5)
!5 = !{}
!6 = !DILocalVariable(name: "v", scope: !3, file: !1, line: 2, type: !7)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DILocation(line: 2, scope: !3)
!9 = !DILocation(line: 3, scope: !3)
!10 = !DILocation(line: 4, scope: !3)

; The C that this stands for, as inlined.c:
;
;  1  struct pair { int first; struct pair *next; } origin = {7};
;  2  static int twice(int value) {
;  3    return observe(value * 2);
;  4  }
;  5  int run(int count) {
;  6    int total = 0;
;  7    while (count--) {
;  8      int step = twice(count);
;  9      total += step;
; 10    }
; 11    return total;
; 12  }

@origin = global { i32, ptr } { i32 7, ptr null }, !dbg !10

declare i32 @observe(i32)

define i32 @run(i32 %count) !dbg !20 {
entry:
    #dbg_value(i32 %count, !22, !DIExpression(), !40)
    #dbg_value(i32 0, !23, !DIExpression(), !40)
  br label %test, !dbg !41
test:
  %left = phi i32 [ %count, %entry ], [ %next, %body ]
  %total = phi i32 [ 0, %entry ], [ %sum, %body ]
    #dbg_value(i32 %total, !23, !DIExpression(), !40)
    #dbg_value(i32 %left, !22, !DIExpression(DW_OP_constu, 1, DW_OP_minus, DW_OP_stack_value), !40)
  %done = icmp eq i32 %left, 0, !dbg !41
  br i1 %done, label %exit, label %body, !dbg !41
body:
  %next = add i32 %left, -1, !dbg !41
    #dbg_value(i32 %next, !31, !DIExpression(), !43)
  %doubled = shl i32 %next, 1, !dbg !43
  %step = call i32 @observe(i32 %doubled), !dbg !43
    #dbg_value(i32 %step, !25, !DIExpression(), !44)
  %sum = add i32 %total, %step, !dbg !44
  br label %test, !dbg !41
exit:
  ret i32 %total, !dbg !45
}

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!0, !1}

!0 = !{i32 7, !"Dwarf Version", i32 5}
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, producer: "by hand", emissionKind: FullDebug, globals: !4)
!3 = !DIFile(filename: "inlined.c", directory: "/source")
!4 = !{!10}
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DISubroutineType(types: !7)
!7 = !{!5, !5}
!10 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "origin", scope: !2, file: !3, line: 1, type: !12)
!12 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "pair", file: !3, line: 1, size: 128, elements: !13)
!13 = !{!14, !15}
!14 = !DIDerivedType(tag: DW_TAG_member, name: "first", scope: !12, baseType: !5, size: 32)
!15 = !DIDerivedType(tag: DW_TAG_member, name: "next", scope: !12, baseType: !16, size: 64, offset: 64)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !12, size: 64)
!20 = distinct !DISubprogram(name: "run", scope: !3, file: !3, line: 5, type: !6, scopeLine: 5, spFlags: DISPFlagDefinition, unit: !2, retainedNodes: !21)
!21 = !{!22, !23, !25}
!22 = !DILocalVariable(name: "count", arg: 1, scope: !20, file: !3, line: 5, type: !5)
!23 = !DILocalVariable(name: "total", scope: !20, file: !3, line: 6, type: !5)
!24 = distinct !DILexicalBlock(scope: !20, file: !3, line: 7, column: 19)
!25 = !DILocalVariable(name: "step", scope: !24, file: !3, line: 8, type: !5)
!30 = distinct !DISubprogram(name: "twice", scope: !3, file: !3, line: 2, type: !6, scopeLine: 2, spFlags: DISPFlagDefinition | DISPFlagLocalToUnit, unit: !2)
!31 = !DILocalVariable(name: "value", arg: 1, scope: !30, file: !3, line: 2, type: !5)
!40 = !DILocation(line: 0, scope: !20)
!41 = !DILocation(line: 7, column: 3, scope: !20)
!42 = distinct !DILocation(line: 8, column: 16, scope: !24)
!43 = !DILocation(line: 3, column: 10, scope: !30, inlinedAt: !42)
!44 = !DILocation(line: 9, column: 11, scope: !24)
!45 = !DILocation(line: 11, column: 3, scope: !20)

; pilaster opt --passes inline,globaldce
; Slots get lifetimes, a byval argument is copied, deopt states nest, and locations name the call.

declare void @take(ptr)
declare i32 @personality(...)

define internal void @callee(ptr byval(i64) %copy) !dbg !4 {
  %slot = alloca i32
    #dbg_declare(ptr %slot, !6, !DIExpression(), !7)
  call void @take(ptr %slot) [ "deopt"(i32 2) ], !dbg !7
  call void @take(ptr %copy), !dbg !7
  ret void, !dbg !7
}

define void @caller(ptr %p) personality ptr @personality !dbg !5 {
  invoke void @callee(ptr byval(i64) %p) [ "deopt"(i32 1) ] to label %done unwind label %pad, !dbg !8
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DISubroutineType(types: !{})
!4 = distinct !DISubprogram(name: "callee", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!5 = distinct !DISubprogram(name: "caller", file: !1, line: 5, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!6 = !DILocalVariable(name: "slot", scope: !4, file: !1, line: 2)
!7 = !DILocation(line: 2, scope: !4)
!8 = !DILocation(line: 6, scope: !5)

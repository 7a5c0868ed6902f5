; pilaster opt
@count = global i32 0, !dbg !20

define i32 @f(i32 %x, i32 %y) !dbg !5 {
  %slot = alloca i32
    #dbg_declare(ptr %slot, !8, !DIExpression(), !10)
    #dbg_value(!DIArgList(i32 %x, i32 %y), !9, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_LLVM_convert, 32, DW_ATE_signed, DW_OP_stack_value), !10)
    #dbg_value(i16 7, !9, !DIExpression(DW_OP_LLVM_fragment, 16, 16), !10)
    #dbg_value(!{}, !9, !DIExpression(), !10)
    #dbg_label(!12, !10)
  %sum = add i32 %x, %y, !dbg !DILocation(line: 0, scope: !DILexicalBlockFile(scope: !11, file: !1, discriminator: 0), inlinedAt: !13, isImplicitCode: true)
  ret i32 %sum, !dbg !10
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "hand", isOptimized: true, emissionKind: FullDebug, globals: !{!20}, enums: !{!25}, imports: !{!30}, macros: !{!32}, splitDebugInlining: false, nameTableKind: None, dwoId: 18446744073709551615)
!1 = !DIFile(filename: "a.cpp", directory: "", checksumkind: CSK_MD5, checksum: "000102030405060708090a0b0c0d0e0f")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = !DISubroutineType(cc: DW_CC_LLVM_Win64, types: !{!3, null})
!5 = distinct !DISubprogram(name: "f", linkageName: "f", scope: !31, file: !1, line: 1, type: !4, scopeLine: 2, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !{!8})
!8 = !DILocalVariable(name: "x", arg: 1, scope: !5, file: !1, line: 1, type: !3, flags: DIFlagArtificial | DIFlagObjectPointer)
!9 = !DILocalVariable(name: "sum", scope: !5, type: !3, align: 64)
!10 = !DILocation(line: 3, column: 4, scope: !5)
!11 = distinct !DILexicalBlock(scope: !5, file: !1, line: 3, column: 1)
!12 = !DILabel(scope: !5, name: "again", file: !1, line: 3, column: 2)
!13 = distinct !DILocation(line: 9, scope: !5)
!20 = !DIGlobalVariableExpression(var: !21, expr: !DIExpression(DW_OP_plus_uconst, 4))
!21 = distinct !DIGlobalVariable(name: "count", scope: !0, file: !1, line: 1, type: !22, isLocal: true, isDefinition: false)
!22 = distinct !DICompositeType(tag: DW_TAG_class_type, name: "C", file: !1, size: 4294967296, flags: DIFlagPublic | DIFlagVirtualInheritance | DIFlagTypePassByValue, elements: !{!23, !26}, vtableHolder: !22, templateParams: !{!27, !28}, identifier: "_ZTS1C")
!23 = !DIDerivedType(tag: DW_TAG_member, name: "bits", scope: !22, baseType: !24, size: 3, offset: 8, flags: DIFlagBitField, extraData: i64 0)
!24 = !DICompositeType(tag: DW_TAG_array_type, baseType: !29, elements: !{!DISubrange(count: 0), !DISubrange(lowerBound: -2, upperBound: !21)})
!25 = !DICompositeType(tag: DW_TAG_enumeration_type, baseType: !3, elements: !{!DIEnumerator(name: "low", value: -9223372036854775808), !DIEnumerator(name: "high", value: 18446744073709551615, isUnsigned: true), !DIEnumerator(name: "zero", value: 0)})
!26 = !DISubprogram(name: "m", scope: !22, type: !4, containingType: !22, virtualIndex: 2, thisAdjustment: -8, spFlags: DISPFlagPureVirtual)
!27 = !DITemplateTypeParameter(name: "T", type: null, defaulted: true)
!28 = !DITemplateValueParameter(tag: DW_TAG_GNU_template_template_param, name: "V", value: !"vector")
!29 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: 64, dwarfAddressSpace: 0)
!30 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !0, entity: !31, file: !1, line: 7)
!31 = !DINamespace(name: "n", scope: null, exportSymbols: true)
!32 = !DIMacroFile(file: !1, nodes: !{!DIMacro(type: DW_MACINFO_define, line: 1, name: "A", value: "1")})

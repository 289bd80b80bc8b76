; the 'file' of this DILexicalBlock is of the wrong kind
!0 = !DILexicalBlock(scope: !90, file: !{}) !all = !{!0}
; a DIBasicType cannot have this tag
!0 = !DIBasicType(tag: DW_TAG_member) !all = !{!0}
; a DIBasicType has both byte orders
!0 = !DIBasicType(flags: DIFlagBigEndian | DIFlagLittleEndian) !all = !{!0}
; the scope of a DILexicalBlock must be a definition
!0 = !DILexicalBlock(scope: !DISubprogram(spFlags: 0)) !all = !{!0}
; a column needs a line
!0 = !DILexicalBlock(scope: !90, column: 1) !all = !{!0}
; a variable cannot have a function's type
!0 = !DILocalVariable(scope: !90, type: !DISubroutineType(types: null)) !all = !{!0}
; this DIExpression is malformed
!0 = !DIExpression(DW_OP_stack_value, DW_OP_deref) !all = !{!0}
; a DICompileUnit needs a file with a name
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !DIFile(filename: "", directory: "")) !all = !{!0}
; a GenericDINode needs a tag
!0 = !GenericDINode(tag: 0) !all = !{!0}
; a DISubrange has a count or an upper bound, not both
!0 = !DISubrange(count: 1, upperBound: 1) !all = !{!0}
; the count of a DISubrange cannot be below -1
!0 = !DISubrange(count: -2) !all = !{!0}
; a DIGenericSubrange needs a lower bound and a stride
!0 = !DIGenericSubrange(count: !DIExpression()) !all = !{!0}
; only pointers and references have an address space
!0 = !DIDerivedType(tag: DW_TAG_typedef, baseType: null, dwarfAddressSpace: 1) !all = !{!0}
; only a static member has the tag of a variable
!0 = !DIDerivedType(tag: DW_TAG_variable, baseType: null) !all = !{!0}
; a member pointer needs a class
!0 = !DIDerivedType(tag: DW_TAG_ptr_to_member_type, baseType: null, extraData: !93) !all = !{!0}
; only an array type has 'rank'
!0 = !DICompositeType(tag: DW_TAG_union_type, rank: 1) !all = !{!0}
; an array type needs a base type
!0 = !DICompositeType(tag: DW_TAG_array_type) !all = !{!0}
; only a variant part has a discriminator
!0 = !DICompositeType(tag: DW_TAG_union_type, discriminator: !DIDerivedType(tag: DW_TAG_member, baseType: null)) !all = !{!0}
; the flags for passing both by value and by reference
!0 = !DICompositeType(tag: DW_TAG_union_type, flags: DIFlagTypePassByValue | DIFlagTypePassByReference) !all = !{!0}
; a DICompositeType has a reserved flag
!0 = !DICompositeType(tag: DW_TAG_union_type, flags: DIFlagReservedBit4) !all = !{!0}
; a vector type needs exactly one subrange
!0 = !DICompositeType(tag: DW_TAG_array_type, baseType: !DIBasicType(), flags: DIFlagVector) !all = !{!0}
; the checksum of a file is malformed
!0 = !DIFile(filename: "a", directory: "", checksumkind: CSK_MD5, checksum: "00") !all = !{!0}
; a line needs a file
!0 = !DISubprogram(line: 1, spFlags: 0) !all = !{!0}
; exactly the subprograms that are definitions have a unit
!0 = distinct !DISubprogram(spFlags: DISPFlagDefinition) !all = !{!0}
; the declaration of a subprogram is a definition
!0 = distinct !DISubprogram(spFlags: DISPFlagDefinition, unit: !92, declaration: !90) !all = !{!0}
; a DISubprogram mixes definition and declaration
!0 = !DISubprogram(spFlags: 0, flags: DIFlagAllCallsDescribed) !all = !{!0}
; a defined variable needs a type
!0 = distinct !DIGlobalVariable(name: "a", isDefinition: true) !all = !{!0}
; a DIGlobalVariableExpression needs a variable
!0 = !DIGlobalVariableExpression(var: null, expr: !DIExpression()) !all = !{!0}
; a DIModule needs a name
!0 = !DIModule(scope: null, name: "") !all = !{!0}
; a DIMacro must define or undefine
!0 = !DIMacro(type: DW_MACINFO_start_file, name: "a") !all = !{!0}
; a DIMacroFile must start a file
!0 = !DIMacroFile(type: DW_MACINFO_define, file: !93) !all = !{!0}
; !llvm.dbg.sp is no longer part of debug information
!llvm.dbg.sp = !{!90}
; !llvm.dbg.cu must list compile units
!llvm.dbg.cu = !{!90}
; the !dbg of a variable must be a DIGlobalVariableExpression
@a = global i32 0, !dbg !93
; exactly the !dbg of a defined function is distinct
declare !dbg !90 void @h()
; a function's !dbg must be one subprogram
define void @h() !dbg !92 { ret void }
; two functions have one subprogram
define void @h() !dbg !90 { ret void }
; !note cannot hold a DILocation
  load i32, ptr %p, !note !{!94}
; a debug record cannot stand before a phi
  br label %next
  next:
  #dbg_value(i32 0, !DILocalVariable(scope: !90), !DIExpression(), !94)
  phi i32 [0, %entry]
; a call between functions with debug information needs a !dbg location
  call void @h()
define void @h() !dbg !91 { ret void }
; a debug location must be a DILocation
  load i32, ptr %p, !dbg !93
; a debug location is in another function
  load i32, ptr %p, !dbg !DILocation(scope: !91)
; operand 1 of #dbg_value is of the wrong kind
  #dbg_value(i32 0, !93, !DIExpression(), !94)
; #dbg_declare needs an address
  #dbg_declare(float %x, !DILocalVariable(scope: !90), !DIExpression(), !94)
; the subject and the location of #dbg_value are in different subprograms
  #dbg_value(i32 0, !DILocalVariable(scope: !91), !DIExpression(), !94)
; two variables describe argument 1
  #dbg_value(i32 0, !DILocalVariable(name: "a", arg: 1, scope: !90), !DIExpression(), !94)
  #dbg_value(i32 0, !DILocalVariable(name: "b", arg: 1, scope: !90), !DIExpression(), !94)
; a fragment must be a proper part of its variable
  #dbg_value(i32 0, !0, !DIExpression(DW_OP_LLVM_fragment, 16, 32), !94)
!0 = !DILocalVariable(scope: !90, type: !DIBasicType(size: 32))

; Each compile unit of a linked module has its own unit in an object, and all share one in text.
; RUN: sed 's/first/second/g' %s > %t.ll && llvm-link %s %t.ll -o %t.bc
; RUN: llc -filetype=obj %t.bc -o %t.o && %{llvm-dwarfdump} --verify --quiet %t.o
; RUN: %{llvm-dwarfdump} %t.o | grep DW_TAG_compile_unit | count 2
; RUN: llc %t.bc -o - | %{llvm-mc} -triple=x86_64 -filetype=obj -o %t.o && %{llvm-dwarfdump} --verify --quiet %t.o
; RUN: %{llvm-dwarfdump} %t.o | FileCheck %s
; CHECK:      DW_TAG_compile_unit
; CHECK-NOT:  DW_TAG_compile_unit
; CHECK:      DW_AT_const_value (-5)
; CHECK:      DW_AT_decl_file ("/source{{/}}first.c")
; CHECK:      DW_AT_location (DW_OP_piece 0x2, DW_OP_breg7 RSP{{.*}}, DW_OP_piece 0x2)
; CHECK:      DW_AT_decl_file ("/source{{/}}second.c")

; What cannot be described is dropped with a warning.
; RUN: sed 's/Version", i32 3/Version", i32 2/' %s | llc 2>&1 | FileCheck %s --check-prefix=OLD --implicit-check-not=.loc
; OLD: warning: ignoring debug information, since it has version 2
; RUN: sed 's/, unit: !0//' %s | llc 2>&1 | FileCheck %s --check-prefix=INVALID --implicit-check-not=.loc
; INVALID: warning: ignoring debug information, since it is invalid
; RUN: llc -mtriple=thumbv7-apple-ios %s -o - 2>&1 | FileCheck %s --check-prefix=DARWIN --implicit-check-not=.loc
; DARWIN: warning: ignoring debug information, since it is not supported for 32-bit Mach-O
; RUN: sed 's/FullDebug/NoDebug/' %s | llc | not grep debug_

target triple = "x86_64-unknown-linux-gnu"

define void @first() !dbg !3 {
  %half = alloca i16
    #dbg_declare(ptr %half, !7, !DIExpression(DW_OP_LLVM_fragment, 16, 16), !8)
  store volatile i16 1, ptr %half, !dbg !8
  ret void, !dbg !8
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug, globals: !{!9})
!1 = !DIFile(filename: "first.c", directory: "/source")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "first", scope: !1, file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null})
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocalVariable(name: "parted", scope: !3, file: !1, line: 2, type: !6)
!8 = !DILocation(line: 2, column: 3, scope: !3)
!9 = !DIGlobalVariableExpression(var: !10, expr: !DIExpression(DW_OP_constu, 18446744073709551611, DW_OP_stack_value))
!10 = distinct !DIGlobalVariable(name: "first_folded", scope: !0, type: !6, isLocal: true, isDefinition: true)

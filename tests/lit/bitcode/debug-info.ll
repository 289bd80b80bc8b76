; RUN: llvm-as < %s | llvm-dis | FileCheck %s
; RUN: llvm-as < %s | opt -S -strip-debug | FileCheck %s --check-prefix=STRIPPED --implicit-check-not=dbg

; CHECK:      define i32 @twice(i32 %x) !dbg [[SCOPE:![0-9]+]]
; CHECK-NEXT:   #dbg_value(i32 %x, [[X:![0-9]+]], !DIExpression(), [[PLACE:![0-9]+]])
; CHECK-NEXT:   %y = shl i32 %x, 1, !dbg [[PLACE]]
; CHECK-NEXT:   #dbg_value(!DIArgList(i32 %y, i32 %x), [[X]],
; CHECK:      [[SCOPE]] = distinct !DISubprogram(name: "twice",
; CHECK:      [[X]] = !DILocalVariable(name: "x", arg: 1, scope: [[SCOPE]],
; CHECK:      [[PLACE]] = !DILocation(line: 2, column: 5, scope: [[SCOPE]])
; STRIPPED:   %y = shl i32 %x, 1

define i32 @twice(i32 %x) !dbg !3 {
    #dbg_value(i32 %x, !6, !DIExpression(), !7)
  %y = shl i32 %x, 1, !dbg !7
    #dbg_value(!DIArgList(i32 %y, i32 %x), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_minus, DW_OP_stack_value), !7)
  ret i32 %y, !dbg !7
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "twice.c", directory: "src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "twice", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{!5, !5})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocalVariable(name: "x", arg: 1, scope: !3, file: !1, line: 1, type: !5)
!7 = !DILocation(line: 2, column: 5, scope: !3)

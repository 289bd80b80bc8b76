; RUN: not lli -force-interpreter %s 2>&1 | FileCheck %s --match-full-lines
; CHECK: #0 in @main: unreachable
; CHECK-NEXT: at inner.h:3:5
; CHECK-NEXT: inlined at outer.c:9:1
define i32 @main() !dbg !2 {
  unreachable, !dbg !DILocation(line: 3, column: 5, scope: !3, inlinedAt: !DILocation(line: 9, column: 1, scope: !2))
}
!llvm.module.flags = !{!4}
!llvm.dbg.cu = !{!1}
!0 = !DIFile(filename: "outer.c", directory: "")
!1 = distinct !DICompileUnit(language: DW_LANG_C, file: !0)
!2 = distinct !DISubprogram(file: !0, spFlags: DISPFlagDefinition, unit: !1)
!3 = distinct !DISubprogram(file: !DIFile(filename: "inner.h", directory: ""), spFlags: DISPFlagDefinition, unit: !1)
!4 = !{i32 2, !"Debug Info Version", i32 3}

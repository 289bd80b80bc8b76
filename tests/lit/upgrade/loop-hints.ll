; RUN: irkit upgrade %s | opt -S | FileCheck %s

; A hint gets its name of today. A specialized node is no hint, whatever its first field says.
; CHECK: br label %again, !llvm.loop ![[LOOP:[0-9]+]]
; CHECK: ![[LOOP]] = distinct !{![[LOOP]], ![[HINT:[0-9]+]], ![[OTHER:[0-9]+]]}
; CHECK-DAG: ![[HINT]] = !{!"llvm.loop.interleave.count", i32 4}
; CHECK-DAG: ![[OTHER]] = !DINamespace(name: "llvm.vectorizer.width", scope: null)
define void @spin(i8* %unused) {
  br label %again
again:
  br label %again, !llvm.loop !0
}

!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.vectorizer.unroll", i32 4}
!2 = !DINamespace(name: "llvm.vectorizer.width", scope: null)

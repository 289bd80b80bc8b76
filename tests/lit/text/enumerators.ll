; A digit whose highest bit is set is no sign.
; RUN: opt -S %s | FileCheck %s
; CHECK: name: "a", value: 8)
; CHECK: name: "b", value: 9, isUnsigned: true)
; CHECK: name: "c", value: -9)
; CHECK: name: "d", value: 255, isUnsigned: true)

!named = !{!0, !1, !2, !3}
!0 = !DIEnumerator(name: "a", value: 8)
!1 = !DIEnumerator(name: "b", value: 9, isUnsigned: true)
!2 = !DIEnumerator(name: "c", value: -9)
!3 = !DIEnumerator(name: "d", value: u0xFF, isUnsigned: true)

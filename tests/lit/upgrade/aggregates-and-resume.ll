; RUN: irkit upgrade %s | FileCheck %s

; Release 2 returned an aggregate by listing its members.
; CHECK-LABEL: define [1 x i32] @single
; CHECK-NEXT:    %1 = insertvalue [1 x i32] undef, i32 %x, 0
; CHECK-NEXT:    ret [1 x i32] %1
define [1 x i32] @single(i32 %x) {
  ret i32 %x
}

; Until release 3.6 only a landing pad named a personality.
; CHECK-LABEL: define void @rethrow({ ptr, i32 } %e) personality ptr @__gcc_personality_v0
define void @rethrow({ i8*, i32 } %e) {
  resume { i8*, i32 } %e
}

; Apple packs named arguments on the stack, and passes all others there in words.
; RUN: llc -mtriple=arm64-apple-macos11 -verify-machineinstrs %s -o - | FileCheck %s --implicit-check-not=x18

declare void @named([8 x i64], i8, i16, i32, i128)
declare void @variadic(i32, ...)

; CHECK-LABEL: _packed:
; CHECK-DAG: strb {{w[0-9]+}}, [sp]
; CHECK-DAG: strh {{w[0-9]+}}, [sp, #2]
; CHECK-DAG: str {{w[0-9]+}}, [sp, #4]
; CHECK-DAG: {{x[0-9]+}}, [sp, #16]
define void @packed() {
  call void @named([8 x i64] poison, i8 1, i16 2, i32 3, i128 4)
  ret void
}

; CHECK-LABEL: _others:
; CHECK: stp s0, s1, [sp]
; CHECK: stp s0, s1, [sp, #16]
; CHECK: str x0, [sp, #32]
define void @others([3 x float] %floats, i64 %word) {
  call void (i32, ...) @variadic(i32 0, [3 x float] %floats, [3 x float] %floats, i64 %word)
  ret void
}

; An integer of two words starts in any register.
; CHECK-LABEL: _odd:
; CHECK: mov x0, x1
define i64 @odd(i64 %first, i128 %wide) {
  %low = trunc i128 %wide to i64
  ret i64 %low
}

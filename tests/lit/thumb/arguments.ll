; Each function returns one word of its arguments. LLVM's llc must find it in the same place as ours does.

; RUN: llc -O2 -mtriple=thumbv7-apple-ios %s -o - | FileCheck %s --check-prefixes=CHECK,DARWIN
; RUN: llc -O2 -mtriple=thumbv7-linux-gnueabi %s -o - | FileCheck %s --check-prefixes=CHECK,SOFT
; RUN: llc -O2 -mtriple=thumbv7-linux-gnueabihf %s -o - | FileCheck %s --check-prefixes=CHECK,HARD
; RUN: %{llvm-llc} -O2 -mtriple=thumbv7-apple-ios %s -o - | FileCheck %s --check-prefixes=CHECK,DARWIN
; RUN: %{llvm-llc} -O2 -mtriple=thumbv7-linux-gnueabi %s -o - | FileCheck %s --check-prefixes=CHECK,SOFT
; RUN: %{llvm-llc} -O2 -mtriple=thumbv7-linux-gnueabihf %s -o - | FileCheck %s --check-prefixes=CHECK,HARD

; CHECK-LABEL: pair_in_registers:
; DARWIN: mov r0, r1
; SOFT: mov r0, r2
; HARD: mov r0, r2
define i32 @pair_in_registers(i32 %a, i64 %b) {
  %low = trunc i64 %b to i32
  ret i32 %low
}

; CHECK-LABEL: after_split_pair:
; DARWIN: ldr r0, [sp, #4]
; SOFT: ldr r0, [sp, #8]
; HARD: ldr r0, [sp, #8]
define i32 @after_split_pair(i32 %a, i32 %b, i32 %c, i64 %d, i32 %e) {
  ret i32 %e
}

; CHECK-LABEL: after_floats:
; DARWIN: mov r0, r3
; SOFT: ldr r0, [sp]
; HARD-NOT: r0
define i32 @after_floats(float %a, double %b, i32 %c) {
  ret i32 %c
}

; CHECK-LABEL: fills_the_gap:
; DARWIN: mov r0, r3
; SOFT: ldr r0, [sp]
; HARD: vmov.f32 s0, s1
define float @fills_the_gap(float %a, double %b, float %c) {
  ret float %c
}

; CHECK-LABEL: after_vector:
; DARWIN: ldr r0, [sp, #4]
; SOFT: ldr r0, [sp, #8]
; HARD: ldr r0, [sp, #8]
define i32 @after_vector(i32 %a, <4 x i32> %b, i32 %c) {
  ret i32 %c
}

; CHECK-LABEL: after_wide_integer:
; DARWIN: ldr r0, [sp, #4]
; SOFT: ldr r0, [sp, #8]
; HARD: ldr r0, [sp, #8]
define i32 @after_wide_integer(i8 %a, i128 %b, i32 %c) {
  ret i32 %c
}

; An aggregate of floats is never split, and once it is on the stack so are the floats after it.
; CHECK-LABEL: after_aggregates:
; DARWIN: ldr r0, [sp, #56]
; SOFT: ldr r0, [sp, #56]
; HARD: vldr s0, [sp, #32]
define float @after_aggregates([4 x double] %a, double %b, [4 x double] %c, float %d) {
  ret float %d
}

; So is a vector of 64 or 128 bits, which therefore cannot start in a gap.
; CHECK-LABEL: short_vector:
; DARWIN: mov r0, r3
; SOFT: ldr r0, [sp]
; HARD: vmov.f32 s0, s4
define float @short_vector(float %a, double %b, <2 x float> %c) {
  %first = extractelement <2 x float> %c, i32 0
  ret float %first
}

; A vector inside an aggregate is aligned as one outside.
; CHECK-LABEL: inner_vector:
; DARWIN: mov r0, r1
; SOFT: mov r0, r2
; HARD: mov r0, r2
define i32 @inner_vector({ i32, <2 x i32> } %a) {
  %vector = extractvalue { i32, <2 x i32> } %a, 1
  %first = extractelement <2 x i32> %vector, i32 0
  ret i32 %first
}

; CHECK-LABEL: second_result:
; DARWIN: movs r1, #5
; SOFT: movs r1, #5
; HARD: movs r0, #5
define { float, i32 } @second_result() {
  ret { float, i32 } { float 1.0, i32 5 }
}

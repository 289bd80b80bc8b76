; RUN: llc -mtriple=aarch64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: indexed:
; CHECK: ldrsh x0, [x0, w1, sxtw #1]
define i64 @indexed(ptr %array, i32 %index) {
  %wide = sext i32 %index to i64
  %place = getelementptr i16, ptr %array, i64 %wide
  %half = load i16, ptr %place
  %result = sext i16 %half to i64
  ret i64 %result
}

; CHECK-LABEL: paired:
; CHECK: ldp [[LOW:x[0-9]+]], [[HIGH:x[0-9]+]], [x0, #8]
; CHECK-NEXT: add x0, [[LOW]], [[HIGH]], lsr #3
define i64 @paired(ptr %record) {
  %first = getelementptr i8, ptr %record, i64 8
  %second = getelementptr i8, ptr %record, i64 16
  %low = load i64, ptr %first
  %high = load i64, ptr %second
  %shifted = lshr i64 %high, 3
  %sum = add i64 %shifted, %low
  ret i64 %sum
}

; CHECK-LABEL: fields:
; CHECK: bfi w0, w1, #4, #8
; CHECK-NEXT: ubfx w0, w0, #3, #5
define i32 @fields(i32 %whole, i32 %new) {
  %kept = and i32 %whole, -4081
  %shifted = shl i32 %new, 4
  %placed = and i32 %shifted, 4080
  %both = or i32 %kept, %placed
  %down = lshr i32 %both, 3
  %field = and i32 %down, 31
  ret i32 %field
}

; CHECK-LABEL: chained:
; CHECK: cmp w0, w1
; CHECK-NEXT: ccmp w1, #7, #4, lt
; CHECK-NEXT: csinc w0, w0, w1, ne
define i32 @chained(i32 %a, i32 %b) {
  %less = icmp slt i32 %a, %b
  %other = icmp ne i32 %b, 7
  %both = and i1 %less, %other
  %next = add i32 %b, 1
  %chosen = select i1 %both, i32 %a, i32 %next
  ret i32 %chosen
}

; CHECK-LABEL: widening:
; CHECK: umull {{v[0-9]+}}.8h, v0.8b, v1.8b
; CHECK: umull2 {{v[0-9]+}}.8h, v0.16b, v1.16b
define <16 x i16> @widening(<16 x i8> %a, <16 x i8> %b) {
  %left = zext <16 x i8> %a to <16 x i16>
  %right = zext <16 x i8> %b to <16 x i16>
  %product = mul <16 x i16> %left, %right
  ret <16 x i16> %product
}

; A name is quoted where an assembler would take it for a register.
; CHECK-LABEL: named:
; CHECK: b "h1"
define void @named() {
  tail call void @h1()
  ret void
}
declare void @h1()

; CHECK-LABEL: profiled:
; CHECK: xpaclri
; CHECK-NEXT: mov x0, x30
; CHECK-NEXT: bl _mcount
define void @profiled() "instrument-function-entry-inlined"="\01_mcount" {
  ret void
}

; A constant that is no number stays on the right, even beside an operand that could fold.
; CHECK-LABEL: shifted_beside_poison:
; CHECK: cmp
define i1 @shifted_beside_poison(i64 %x) {
  %shifted = shl i64 %x, 3
  %is_less = icmp ult i64 %shifted, poison
  ret i1 %is_less
}

; RUN: llc -O2 -mtriple=thumbv7-linux-gnueabihf -verify-machineinstrs %s -o - | FileCheck %s
; RUN: llc -O2 -mtriple=thumbv7m-none-eabi %s -o - | FileCheck %s --check-prefix=M3
; RUN: llc -O2 -mtriple=thumbv7em-none-eabihf %s -o - | FileCheck %s --check-prefix=M4

; CHECK-LABEL: immediates:
; CHECK: eor r0, r0, #0xab00ab00
; CHECK-NEXT: bic r0, r0, #0xff000
; CHECK-NEXT: subw r0, r0, #4095
; CHECK-NEXT: bx lr
define i32 @immediates(i32 %x) {
  %a = xor i32 %x, u0xab00ab00
  %b = and i32 %a, u0xfff00fff
  %c = add i32 %b, -4095
  ret i32 %c
}

; CHECK-LABEL: large_number:
; CHECK: movw r0, #22136
; CHECK-NEXT: movt r0, #4660
define i32 @large_number() {
  ret i32 u0x12345678
}

; CHECK-LABEL: shifted:
; CHECK: rsb [[B:r[0-9]]], r1, r0, asr #3
; CHECK-NEXT: ubfx r0, [[B]], #4, #10
define i32 @shifted(i32 %x, i32 %y) {
  %a = ashr i32 %x, 3
  %b = sub i32 %a, %y
  %c = lshr i32 %b, 4
  %d = and i32 %c, 1023
  ret i32 %d
}

; CHECK-LABEL: indexed:
; CHECK: ldrsh.w r0, [r0, r1, lsl #1]
define i32 @indexed(ptr %array, i32 %index) {
  %place = getelementptr i16, ptr %array, i32 %index
  %half = load i16, ptr %place
  %word = sext i16 %half to i32
  ret i32 %word
}

; CHECK-LABEL: pairs:
; CHECK: adds r0, r0, r2
; CHECK-NEXT: adcs r1, r3
define i64 @pairs(i64 %x, i64 %y) {
  %sum = add i64 %x, %y
  ret i64 %sum
}

; CHECK-LABEL: pair_in_memory:
; CHECK: strd r2, r3, [r0]
; CHECK-NEXT: str r2, [r1]
; CHECK-NEXT: str r3, [r1, #4]
define void @pair_in_memory(ptr %aligned, ptr %loose, i64 %x) {
  store i64 %x, ptr %aligned, align 4
  store i64 %x, ptr %loose, align 2
  ret void
}

; CHECK-LABEL: wide_product:
; CHECK: smull
; CHECK-NOT: mla
define i64 @wide_product(i32 %x, i32 %y) {
  %a = sext i32 %x to i64
  %b = sext i32 %y to i64
  %product = mul i64 %a, %b
  ret i64 %product
}

; CHECK-LABEL: boolean:
; CHECK: ite lo
; CHECK-NEXT: movlo r0, #1
; CHECK-NEXT: movhs r0, #0
; CHECK-NEXT: bx lr
define zeroext i1 @boolean(i32 %x, i32 %y) {
  %less = icmp ult i32 %x, %y
  ret i1 %less
}

; CHECK-LABEL: skips:
; CHECK: cb{{n?}}z r0,
define void @skips(ptr %place) {
  %is_null = icmp eq ptr %place, null
  br i1 %is_null, label %done, label %write
write:
  store i32 1, ptr %place
  br label %done
done:
  ret void
}

; CHECK-LABEL: quotient:
; CHECK: __aeabi_idiv
; M3-LABEL: quotient:
; M3: sdiv r0, r0, r1
define i32 @quotient(i32 %x, i32 %y) {
  %result = sdiv i32 %x, %y
  ret i32 %result
}

; CHECK-LABEL: floats:
; CHECK: vadd.f32
; CHECK: vmul.f64
; M3: __aeabi_fadd
; M3: __aeabi_f2d
; M3: __aeabi_dmul
; M4-LABEL: floats:
; M4: vadd.f32
; M4: __aeabi_dmul
define double @floats(float %x, double %y) {
  %twice = fadd float %x, %x
  %wide = fpext float %twice to double
  %product = fmul double %wide, %y
  ret double %product
}

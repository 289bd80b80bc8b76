; Shapes that have short forms on x86-64. `irkit fuzz` checks that such shapes compute the right values.
; RUN: llc -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: multiplies_and_adds:
; CHECK: mulq
; CHECK-NOT: mul
; CHECK: addq
; CHECK-NEXT: adcq
define i128 @multiplies_and_adds(i128 %sum, i64 %a, i64 %b) {
  %x = zext i64 %a to i128
  %y = zext i64 %b to i128
  %product = mul i128 %x, %y
  %r = add i128 %sum, %product
  ret i128 %r
}

; CHECK-LABEL: orders_pairs:
; CHECK: cmpq
; CHECK-NEXT: sbbq
; CHECK-NEXT: setl
define i1 @orders_pairs(i128 %a, i128 %b) {
  %r = icmp slt i128 %a, %b
  ret i1 %r
}

; CHECK-LABEL: counts_smaller:
; CHECK: cmpq
; CHECK-NEXT: adcl $0
define i32 @counts_smaller(i32 %count, i64 %a, i64 %b) {
  %is_less = icmp ult i64 %a, %b
  %one = zext i1 %is_less to i32
  %r = add i32 %count, %one
  ret i32 %r
}

; CHECK-LABEL: reads_big_endian:
; CHECK: movzwl (%rdi)
; CHECK-NEXT: rolw $8
define i32 @reads_big_endian(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %a = load i8, ptr %p
  %b = load i8, ptr %q
  %x = zext i8 %a to i32
  %y = zext i8 %b to i32
  %high = shl i32 %x, 8
  %r = or i32 %high, %y
  ret i32 %r
}

; CHECK-LABEL: stores_once:
; CHECK-NOT: mov
; CHECK: movl $131073, (%rdi)
; CHECK-NEXT: retq
define void @stores_once(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 2
  store i16 1, ptr %p
  store i16 2, ptr %q
  ret void
}

declare i32 @memcmp(ptr, ptr, i64)

; CHECK-LABEL: compares_words:
; CHECK-NOT: memcmp
; CHECK: retq
define i1 @compares_words(ptr %p, ptr %q) {
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 12)
  %r = icmp eq i32 %order, 0
  ret i1 %r
}

; CHECK-LABEL: saturates:
; CHECK-NOT: pcmp
; CHECK: packssdw
; CHECK: packuswb
define <8 x i8> @saturates(<8 x i32> %x) {
  %low = call <8 x i32> @llvm.smax(<8 x i32> %x, <8 x i32> zeroinitializer)
  %both = call <8 x i32> @llvm.smin(<8 x i32> %low, <8 x i32> splat (i32 255))
  %r = trunc <8 x i32> %both to <8 x i8>
  ret <8 x i8> %r
}

; CHECK-LABEL: averages:
; CHECK-NOT: punpck
; CHECK: pavgb
define <16 x i8> @averages(<16 x i8> %a, <16 x i8> %b) {
  %x = zext <16 x i8> %a to <16 x i16>
  %y = zext <16 x i8> %b to <16 x i16>
  %sum = add <16 x i16> %x, %y
  %up = add <16 x i16> %sum, splat (i16 1)
  %half = lshr <16 x i16> %up, splat (i16 1)
  %r = trunc <16 x i16> %half to <16 x i8>
  ret <16 x i8> %r
}

; CHECK-LABEL: multiplies_shorts:
; CHECK: pmaddwd
define <4 x i32> @multiplies_shorts(<4 x i16> %a, <4 x i16> %b) {
  %x = sext <4 x i16> %a to <4 x i32>
  %y = sext <4 x i16> %b to <4 x i32>
  %r = mul <4 x i32> %x, %y
  ret <4 x i32> %r
}

; CHECK-LABEL: chooses_in_halves:
; CHECK-NOT: pack
; CHECK: retq
define <8 x float> @chooses_in_halves(<8 x float> %a, <8 x float> %b) {
  %is_less = fcmp olt <8 x float> %a, zeroinitializer
  %r = select <8 x i1> %is_less, <8 x float> %b, <8 x float> %a
  ret <8 x float> %r
}

; CHECK-LABEL: finds_any:
; CHECK: pcmpeqd
; CHECK-NEXT: movmskps
define i1 @finds_any(<4 x i32> %a, <4 x i32> %b) {
  %same = icmp eq <4 x i32> %a, %b
  %r = call i1 @llvm.vector.reduce.or(<4 x i1> %same)
  ret i1 %r
}

; CHECK-LABEL: extends_by_shifts:
; CHECK-NOT: shl
; CHECK: movslq %edi,
; CHECK-NOT: sar
; CHECK: retq
define i64 @extends_by_shifts(i64 %a) {
  %high = shl i64 %a, 32
  %r = ashr i64 %high, 32
  ret i64 %r
}

; CHECK-LABEL: divides_words:
; CHECK-NOT: pmul
; CHECK: pmulhuw
; CHECK-NEXT: psrlw $7,
; CHECK-NEXT: retq
define <8 x i16> @divides_words(<8 x i16> %a) {
  %r = udiv <8 x i16> %a, splat (i16 255)
  ret <8 x i16> %r
}

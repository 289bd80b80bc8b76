; What is selected for long vectors.
; RUN: llc -mtriple=x86_64-linux-gnu -mcpu=x86-64-v3 -verify-machineinstrs < %s | FileCheck %s --check-prefixes=CHECK,V3
; RUN: llc -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4 -verify-machineinstrs < %s | FileCheck %s --check-prefixes=CHECK,V4
; RUN: llc -mtriple=x86_64-linux-gnu -mcpu=x86-64-v3 -mattr=-vzeroupper < %s | FileCheck %s --check-prefix=KEPT --implicit-check-not=vzeroupper

; CHECK-LABEL: fused:
; CHECK:       vfnmadd231ps (%rdi), %ymm1, %ymm0
; CHECK-NEXT:  retq
define <8 x float> @fused(<8 x float> %sum, <8 x float> %a, ptr %p) {
  %b = load <8 x float>, ptr %p, align 4
  %product = fmul contract <8 x float> %a, %b
  %result = fsub contract <8 x float> %sum, %product
  ret <8 x float> %result
}

; CHECK-LABEL: rounded_twice:
; CHECK:       vmulsd
; CHECK-NEXT:  vaddsd
; CHECK-NEXT:  retq
define double @rounded_twice(double %a, double %b, double %c) {
  %product = fmul double %a, %b
  %sum = fadd contract double %product, %c
  ret double %sum
}

; The upper parts are cleared once, and only on the path that uses them.
; CHECK-LABEL: leaves:
; CHECK:       andq $-32, %rsp
; CHECK:       vbroadcastss (%rdi), %ymm0
; CHECK:       vzeroupper
; CHECK-NEXT:  callq use
; CHECK-NOT:   vzeroupper
; CHECK:       retq
; KEPT:        callq use
define void @leaves(ptr %p) {
  %slot = alloca <8 x float>, align 32
  %one = load float, ptr %p
  %first = insertelement <8 x float> poison, float %one, i32 0
  %all = shufflevector <8 x float> %first, <8 x float> poison, <8 x i32> zeroinitializer
  store <8 x float> %all, ptr %slot
  call void @use(ptr %slot)
  ret void
}

; CHECK-LABEL: chooses:
; V3:          vpcmpgtd %ymm1, %ymm0, [[MASK:%ymm[0-9]+]]
; V3-NEXT:     vblendvps [[MASK]], %ymm2, %ymm3, %ymm0
; V4:          vpcmpd $6, %ymm1, %ymm0, %k1
; V4-NEXT:     vmovdqu32 %ymm2, %ymm3 {%k1}
define <8 x i32> @chooses(<8 x i32> %a, <8 x i32> %b, <8 x i32> %c, <8 x i32> %d) {
  %more = icmp sgt <8 x i32> %a, %b
  %result = select <8 x i1> %more, <8 x i32> %c, <8 x i32> %d
  ret <8 x i32> %result
}

; CHECK-LABEL: permutes:
; CHECK:       vpermd (%rdi), %ymm0, %ymm0
define <8 x i32> @permutes(<8 x i32> %table, ptr %p) {
  %lanes = load <8 x i32>, ptr %p, align 1
  %result = call <8 x i32> @llvm.x86.avx2.permd(<8 x i32> %lanes, <8 x i32> %table)
  ret <8 x i32> %result
}

; Bitwise operations stay in the unit that their operands come from.
; CHECK-LABEL: on_integers:
; CHECK:       vpaddd
; CHECK-NEXT:  vpxor %ymm
define <8 x i32> @on_integers(<8 x i32> %a, <8 x i32> %b) {
  %sum = add <8 x i32> %a, %b
  %result = xor <8 x i32> %sum, %b
  ret <8 x i32> %result
}

; CHECK-LABEL: on_floats:
; CHECK:       vaddps
; CHECK-NEXT:  vxorps %ymm
define <8 x i32> @on_floats(<8 x float> %a, <8 x i32> %b) {
  %sum = fadd <8 x float> %a, %a
  %bits = bitcast <8 x float> %sum to <8 x i32>
  %result = xor <8 x i32> %bits, %b
  ret <8 x i32> %result
}

declare void @use(ptr)
declare <8 x i32> @llvm.x86.avx2.permd(<8 x i32>, <8 x i32>)

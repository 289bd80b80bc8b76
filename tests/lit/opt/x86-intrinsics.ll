; The intrinsics of x86 that have a generic meaning. tests/lit/x86/wide.test runs them.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @shifts(
; CHECK-NEXT:  ashr <8 x i16> %a, splat (i16 15)
define <8 x i16> @shifts(<8 x i16> %a) {
  %signs = call <8 x i16> @llvm.x86.sse2.psrai.w(<8 x i16> %a, i32 99)
  ret <8 x i16> %signs
}

; CHECK-LABEL: @shuffles(
; CHECK-NEXT:  shufflevector <4 x double> %a, {{.*}} <i32 1, i32 0, i32 2, i32 3>
define <4 x double> @shuffles(<4 x double> %a) {
  %moved = call <4 x double> @llvm.x86.avx.vpermilvar.pd.256(<4 x double> %a, <4 x i64> <i64 2, i64 1, i64 4, i64 7>)
  ret <4 x double> %moved
}

; CHECK-LABEL: @rounds(
; CHECK-NEXT:  fadd <8 x double> %a, %b
; CHECK-NEXT:  call <8 x double> @llvm.x86.avx512.add.pd.512({{.*}} i32 9)
define <8 x double> @rounds(<8 x double> %a, <8 x double> %b) {
  %usual = call <8 x double> @llvm.x86.avx512.add.pd.512(<8 x double> %a, <8 x double> %b, i32 4)
  %down = call <8 x double> @llvm.x86.avx512.add.pd.512(<8 x double> %usual, <8 x double> %b, i32 9)
  ret <8 x double> %down
}

declare <8 x i16> @llvm.x86.sse2.psrai.w(<8 x i16>, i32)
declare <4 x double> @llvm.x86.avx.vpermilvar.pd.256(<4 x double>, <4 x i64>)
declare <8 x double> @llvm.x86.avx512.add.pd.512(<8 x double>, <8 x double>, i32)

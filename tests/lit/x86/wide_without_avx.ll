; A function without AVX may name its instructions, say after a look at the processor. All its other code is SSE.
; RUN: llc -mtriple=x86_64-linux-gnu -verify-machineinstrs < %s | FileCheck %s
; RUN: %if bochs && target={{x86_64.*linux.*}} %{ rm -f %t.rom; for level in -O0 -O2; do \
; RUN:   llc $level -filetype=obj %s -o %t.o && %{cc} -static %t.o -o %t && \
; RUN:   env IRKIT_ROM=%t.rom %S/../../bochs/run %t || exit 1; done %}

; CHECK-LABEL: reversed:
; CHECK-DAG:   {{[[:space:]]}}paddd
; CHECK-DAG:   vpermd %ymm
; CHECK:       vzeroupper
define <8 x i32> @reversed(<8 x i32> %x) {
  %more = add <8 x i32> %x, splat (i32 1)
  %result = call <8 x i32> @llvm.x86.avx2.permd(<8 x i32> %more, <8 x i32> <i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>)
  ret <8 x i32> %result
}

; CHECK-LABEL: doubled:
; CHECK:       vpaddd [[BOTH:%ymm[0-9]+]], [[BOTH]], [[BOTH]]
define <8 x i32> @doubled(<8 x i32> %x) {
  %result = call <8 x i32> asm "vpaddd $0, $0, $0", "=x,0"(<8 x i32> %x)
  ret <8 x i32> %result
}

define i32 @main() {
  %reversed = call <8 x i32> @reversed(<8 x i32> <i32 -5, i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6>)
  %doubled = call <8 x i32> @doubled(<8 x i32> %reversed)
  %errors = xor <8 x i32> %doubled, <i32 14, i32 12, i32 10, i32 8, i32 6, i32 4, i32 2, i32 -8>
  %quads = bitcast <8 x i32> %errors to <4 x i64>
  %is_same = call i32 @llvm.x86.avx.ptestz.256(<4 x i64> %quads, <4 x i64> %quads)
  %bytes = bitcast <8 x i32> %doubled to <32 x i8>
  %signs = call i32 @llvm.x86.avx2.pmovmskb(<32 x i8> %bytes)
  ; The predicate "greater" came with AVX.
  %greater = call <8 x float> @llvm.x86.avx.cmp.ps.256(<8 x float> <float 2.0, float 0.0, float 0.0, float 0.0, float 0.0, float 2.0, float 0.0, float 0.0>, <8 x float> splat (float 1.0), i8 14)
  %lanes = call i32 @llvm.x86.avx.movmsk.ps.256(<8 x float> %greater)
  %shifted = shl i32 %lanes, 8
  %some = or i32 %signs, %shifted
  %all = or i32 %some, %is_same
  %is_wrong = icmp ne i32 %all, u0xf0002101
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}

declare <8 x i32> @llvm.x86.avx2.permd(<8 x i32>, <8 x i32>)
declare i32 @llvm.x86.avx.ptestz.256(<4 x i64>, <4 x i64>)
declare i32 @llvm.x86.avx2.pmovmskb(<32 x i8>)
declare <8 x float> @llvm.x86.avx.cmp.ps.256(<8 x float>, <8 x float>, i8)
declare i32 @llvm.x86.avx.movmsk.ps.256(<8 x float>)

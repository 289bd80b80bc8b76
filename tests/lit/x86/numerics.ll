; RUN: llc -O2 %s -o - | FileCheck %s
; RUN: irkit build -O0 %s -o %t.exe && %t.exe
; RUN: irkit build -O2 %s -o %t.exe && %t.exe
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: least:
; CHECK-NOT: cmpunord
; CHECK: minps
; CHECK-NEXT: ret
define <4 x float> @least(<4 x float> %x, <4 x float> %y) noinline {
  %r = call nnan <4 x float> @llvm.minnum(<4 x float> %x, <4 x float> %y)
  ret <4 x float> %r
}

; The carry stays in the flag.
; CHECK-LABEL: two_words:
; CHECK: add
; CHECK-NOT: neg
; CHECK: adc
define i64 @two_words(i64 %low, i64 %high, i64 %other_low, i64 %other_high, ptr %out) noinline {
  %first = call { i8, i64 } @llvm.x86.addcarry.64(i8 0, i64 %low, i64 %other_low)
  %carry = extractvalue { i8, i64 } %first, 0
  %second = call { i8, i64 } @llvm.x86.addcarry.64(i8 %carry, i64 %high, i64 %other_high)
  %sum = extractvalue { i8, i64 } %first, 1
  store i64 %sum, ptr %out
  %r = extractvalue { i8, i64 } %second, 1
  ret i64 %r
}

; The product stays on the stack of the x87.
; CHECK-LABEL: extended:
; CHECK: fmul
; CHECK-NOT: fstpt
; CHECK: fsub
define x86_fp80 @extended(x86_fp80 %x, x86_fp80 %y) noinline {
  %product = fmul x86_fp80 %x, %y
  %r = fsub x86_fp80 %y, %product
  ret x86_fp80 %r
}

define i32 @main() {
  %out = alloca i64
  %lanes = call <4 x float> @least(<4 x float> splat (float 2.0), <4 x float> <float 3.0, float 1.0, float 3.0, float 1.0>)
  %lane = extractelement <4 x float> %lanes, i32 1
  %is_least = fcmp oeq float %lane, 1.0
  %high = call i64 @two_words(i64 -1, i64 5, i64 3, i64 10, ptr %out)
  %is_carried = icmp eq i64 %high, 16
  %three = sitofp i32 3 to x86_fp80
  %four = sitofp i32 4 to x86_fp80
  %difference = call x86_fp80 @extended(x86_fp80 %three, x86_fp80 %four)
  %whole = fptosi x86_fp80 %difference to i32
  %is_right = icmp eq i32 %whole, -8
  %both = and i1 %is_least, %is_carried
  %all = and i1 %both, %is_right
  %status = select i1 %all, i32 0, i32 1
  ret i32 %status
}

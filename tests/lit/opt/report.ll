; A report shows what has changed, not what was numbered anew, and folds the rest.
; RUN: opt -passes=dce --report=%t.html -disable-output %s && FileCheck %s < %t.html
; The flags by which LLVM checks itself change nothing.
; RUN: opt -passes='dce,verify<domtree>' -verify-dom-info -verify-scev=1 --report=%t.html -disable-output %s
; RUN: FileCheck %s < %t.html
; CHECK: <nav><a href="#step0">dce <small>+0 −1</small></a>
; CHECK: <del>- %v2 = xor i8 %v0, 1</del>
; CHECK: ⋯ 3 unchanged
; RUN: opt -passes=dce,globaldce,dce,globaldce --report=%t.html -disable-output %s && FileCheck %s < %t.html
; CHECK-NOT: step1
define i8 @main(i8 %0) {
  %2 = xor i8 %0, 1
  %3 = mul i8 %0, %0
  %4 = mul i8 %3, %3
  %5 = mul i8 %4, %4
  %6 = mul i8 %5, %5
  ret i8 %6
}

; RUN: opt -passes=reassociate,gvn -S %s | FileCheck %s --check-prefix=ORDER
; RUN: opt -passes=sccp,simplifycfg -S %s | FileCheck %s --check-prefix=SCCP
; RUN: opt -passes=lower-expect,jump-threading -verify-each -S %s | FileCheck %s --check-prefix=THREAD
declare void @note(i32)
declare i1 @llvm.expect.i1(i1, i1)

; ORDER-LABEL: @same_sum(
; ORDER-NEXT: ret i32 0
define i32 @same_sum(i32 %a, i32 %b, i32 %c) {
  %ab = add nsw i32 %a, %b
  %first = add nsw i32 %ab, %c
  %ca = add i32 %c, %a
  %second = add i32 %b, %ca
  %r = sub i32 %first, %second
  ret i32 %r
}

; SCCP-LABEL: @round_a_loop(
; SCCP-NOT: phi
; SCCP: ret i32 1
define i32 @round_a_loop(i1 %again) {
entry:
  br label %loop
loop:
  %x = phi i32 [ 1, %entry ], [ %y, %loop ]
  %y = sub i32 2, %x
  br i1 %again, label %loop, label %end
end:
  ret i32 %y
}

; THREAD-LABEL: @flag(
; THREAD: br i1 %c, label %set, label %clear, !prof [[WEIGHTS:![0-9]+]]
; THREAD-NOT: br i1
; THREAD: [[WEIGHTS]] = !{!"branch_weights", !"expected", i32 1, i32 2000}
define i32 @flag(i1 %c) {
entry:
  %rare = call i1 @llvm.expect.i1(i1 %c, i1 false)
  br i1 %rare, label %set, label %clear
set:
  call void @note(i32 1)
  br label %test
clear:
  br label %test
test:
  %flag = phi i32 [ 1, %set ], [ 0, %clear ]
  %is_set = icmp ne i32 %flag, 0
  br i1 %is_set, label %yes, label %no
yes:
  ret i32 %flag
no:
  ret i32 7
}

; A division that may be inexact cannot stand for an exact one.
; ORDER-LABEL: @accuracy(
; ORDER-NEXT: %rough = fdiv float %x, %y{{$}}
; ORDER: ret float %rough
define float @accuracy(float %x, float %y, ptr %p) {
  %rough = fdiv float %x, %y, !fpmath !{float 2.5}
  store float %rough, ptr %p
  %exact = fdiv float %x, %y
  ret float %exact
}

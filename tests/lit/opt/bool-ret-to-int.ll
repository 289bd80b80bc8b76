; RUN: opt -bool-ret-to-int -verify-each -S %s | FileCheck %s -DW=i32
; RUN: opt -bool-ret-to-int --llvm-version=4 -S %s | FileCheck %s -DW=i32
; RUN: opt -bool-ret-to-int --llvm-version=5 -S %s | FileCheck %s -DW=i64
; RUN: opt -passes=ppc-bool-ret-to-int -S %s | FileCheck %s -DW=i64
; RUN: opt -passes=ppc-bool-ret-to-int -mtriple=powerpc-linux-gnu -S %s | FileCheck %s -DW=i32

target triple = "powerpc64le-unknown-linux-gnu"

declare i1 @ask()
declare void @tell(i8*, i1)

; CHECK-LABEL: @web_with_a_cycle(
; CHECK: [[SEED:%.+]] = zext i1 %seed to [[W]]
; CHECK: [[HEAD:%.+]] = phi [[W]] [ [[SEED]], %entry ], [ [[LATCH:%.+]], %latch ]
; CHECK: [[ANSWER:%.+]] = zext i1 %answer to [[W]]
; CHECK: [[LATCH]] = phi [[W]] [ [[HEAD]], %loop ], [ [[ANSWER]], %again ]
; CHECK: [[ARGUMENT:%.+]] = trunc [[W]] [[LATCH]] to i1
; CHECK-NEXT: call void @tell(i8* %p, i1 [[ARGUMENT]])
; CHECK-NEXT: [[RESULT:%.+]] = trunc [[W]] [[HEAD]] to i1
; CHECK-NEXT: ret i1 [[RESULT]]
define i1 @web_with_a_cycle(i1 %seed, i1 %c, i8* %p) {
entry:
  br label %loop
loop:
  %head = phi i1 [ %seed, %entry ], [ %merged, %latch ]
  br i1 %c, label %again, label %latch
again:
  %answer = call i1 @ask()
  br label %latch
latch:
  %merged = phi i1 [ %head, %loop ], [ %answer, %again ]
  br i1 %c, label %loop, label %exit
exit:
  call void @tell(i8* %p, i1 %merged)
  ret i1 %head
}

; A branch on one phi keeps the whole web narrow.
; CHECK-LABEL: @branched_on(
; CHECK-NOT: [[W]]
; CHECK: ret i1 %second
define i1 @branched_on(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  %first = phi i1 [ true, %entry ], [ false, %a ]
  br i1 %first, label %d, label %e
d:
  br label %e
e:
  %second = phi i1 [ %first, %b ], [ true, %d ]
  ret i1 %second
}

; CHECK-LABEL: @must_stay_a_tail_call(
; CHECK-NEXT: musttail call
; CHECK-NEXT: ret i1 %r
define i1 @must_stay_a_tail_call() {
  %r = musttail call i1 @ask()
  ret i1 %r
}

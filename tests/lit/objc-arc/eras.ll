; The rules follow the stated release, or else the dialect, and the answer is in the dialect of the input.

; RUN: opt -basicaa -objc-arc -S %s | FileCheck %s --check-prefixes=CHECK,OLD
; RUN: opt -objc-arc --llvm-version=14 -S %s | FileCheck %s --check-prefixes=CHECK,NEW
; RUN: opt -passes='objc-arc<aggressive>' -S %s | FileCheck %s --check-prefixes=CHECK,OWNED
; RUN: opt -objc-arc-contract -S %s | FileCheck %s --check-prefix=CONTRACT

declare i8* @objc_retain(i8*)
declare void @objc_release(i8*)
declare void @disturb()
declare void @look(i8*)

; Only the releases show the nesting.
; CHECK-LABEL: @known_below(
; CHECK: @objc_retain
; OLD-NOT: @objc_retain
; NEW: @objc_retain
; OWNED-NOT: @objc_retain
; CHECK: ret void
define void @known_below(i8* %object) nounwind {
  call i8* @objc_retain(i8* %object)
  call void @disturb()
  call i8* @objc_retain(i8* %object)
  call void @disturb()
  call void @look(i8* %object)
  call void @objc_release(i8* %object)
  call void @objc_release(i8* %object)
  ret void
}

; Calls that may release stand on both sides, so it takes a count of the references.
; CHECK-LABEL: @known_by_counting(
; CHECK: @objc_retain
; OLD: @objc_retain
; NEW: @objc_retain
; OWNED-NOT: @objc_retain
; CHECK: ret void
define void @known_by_counting(i8* %object, i1* %flag) nounwind {
entry:
  call i8* @objc_retain(i8* %object)
  call void @disturb()
  call i8* @objc_retain(i8* %object)
  br label %loop
loop:
  call void @look(i8* %object)
  %again = load i1* %flag
  br i1 %again, label %loop, label %exit
exit:
  call void @objc_release(i8* %object)
  call void @disturb()
  call void @look(i8* %object)
  call void @objc_release(i8* %object)
  ret void
}

; A precise release keeps its object alive, except in the oldest rules.
; CHECK-LABEL: @precise(
; OLD-NOT: @objc_retain
; NEW: @objc_retain
; CHECK: ret void
define void @precise(i8* %object) nounwind {
  call i8* @objc_retain(i8* %object)
  call void @disturb()
  call void @objc_release(i8* %object)
  ret void
}

; CONTRACT-LABEL: @assign(
; CONTRACT-NEXT: tail call void @objc_storeStrong(i8** %variable, i8* %new) nounwind
define void @assign(i8** %variable, i8* %new) nounwind {
  call i8* @objc_retain(i8* %new)
  %old = load i8** %variable
  store i8* %new, i8** %variable
  call void @objc_release(i8* %old)
  ret void
}

; Both edges from one block get the same cast.
; CONTRACT-LABEL: @two_edges(
; CONTRACT: [[CAST:%.*]] = bitcast i8* %retained to i32*
; CONTRACT: phi i32* [ [[CAST]], %entry ], [ [[CAST]], %entry ]
define i32* @two_edges(i32* %object, i1 %which) nounwind {
entry:
  %bytes = bitcast i32* %object to i8*
  %retained = call i8* @objc_retain(i8* %bytes)
  br i1 %which, label %exit, label %exit
exit:
  %result = phi i32* [ %object, %entry ], [ %object, %entry ]
  ret i32* %result
}

; CONTRACT: declare void @objc_storeStrong(i8** nocapture, i8*) nounwind

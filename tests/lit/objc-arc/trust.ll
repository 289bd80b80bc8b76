; `objc-arc` trusts callees as LLVM does, and the default pipelines do not.
; RUN: opt -passes=objc-arc -S %s | FileCheck %s --check-prefixes=CHECK,TRUSTING
; RUN: opt -O2 -S %s | FileCheck %s --check-prefix=CAREFUL

; CHECK-LABEL: @each_trip(
; TRUSTING-NOT: @llvm.objc
; CAREFUL-LABEL: @each_trip(
; CAREFUL: @llvm.objc.retain
; CAREFUL-LABEL: @enclosing(
define void @each_trip(ptr %object) {
  call ptr @llvm.objc.retain(ptr %object)
  br label %loop
loop:
  %again = call i1 @look(ptr %object)
  br i1 %again, label %loop, label %end
end:
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !{}
  ret void
}

; The pair that is left stays where it was.
; CHECK-LABEL: @enclosing(
; CHECK-NEXT: @llvm.objc.retain
; CHECK-NEXT: @llvm.objc.autoreleasePoolPush
; CHECK-COUNT-3: @look
; CHECK-NEXT: @llvm.objc.release
; CHECK-NEXT: ret
define ptr @enclosing(ptr %object) {
  call ptr @llvm.objc.retain(ptr %object)
  %pool = call ptr @llvm.objc.autoreleasePoolPush()
  call ptr @llvm.objc.retain(ptr %object)
  call i1 @look(ptr %object)
  call i1 @look(ptr %object)
  call void @llvm.objc.release(ptr %object)
  call i1 @look(ptr %object)
  call void @llvm.objc.release(ptr %object)
  ret ptr %pool
}

declare i1 @look(ptr)

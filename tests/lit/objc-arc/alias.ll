; RUN: opt -aa-pipeline=basic-aa,objc-arc-aa -passes=objc-arc-aa-eval -disable-output %s 2>&1 | FileCheck %s
; RUN: opt -passes=pa-eval -disable-output %s 2>&1 | FileCheck %s --check-prefix=RELATED

@global = global ptr null

; A copy of a block is at another address, and a release may run any dealloc method.
; CHECK-DAG: object and retained are the same.
; CHECK-DAG: copied and object may overlap.
; CHECK-DAG: local and retained are apart.
; CHECK-DAG: global and local are apart.
; CHECK: llvm.objc.retain writes no memory.
; CHECK-NEXT: llvm.objc.retainBlock may write memory.
; CHECK-NEXT: llvm.objc.autoreleasePoolPush writes no memory.
; CHECK-NEXT: llvm.objc.autorelease writes no memory.
; CHECK-NEXT: llvm.objc.autoreleasePoolPop may write memory.
; CHECK-NEXT: llvm.objc.release may write memory.

; RELATED-DAG: object and retained are related.
; RELATED-DAG: object and stored are not related.
; RELATED-DAG: loaded and stored are related.
; RELATED-DAG: loaded and object are not related.
define void @f(ptr %object, ptr %stored) {
  %local = alloca ptr
  %retained = call ptr @llvm.objc.retain(ptr %object)
  %copied = call ptr @llvm.objc.retainBlock(ptr %object)
  %pool = call ptr @llvm.objc.autoreleasePoolPush()
  call ptr @llvm.objc.autorelease(ptr %object)
  call void @llvm.objc.autoreleasePoolPop(ptr %pool)
  call void @llvm.objc.release(ptr %copied)
  store ptr %stored, ptr %local
  store i8 0, ptr %object
  store i8 0, ptr %retained
  store i8 0, ptr %copied
  %loaded = load ptr, ptr @global
  ret void
}

; What objc-arc does to single calls, results, weak variables and pools.

; RUN: opt -passes=objc-arc -verify-each -S %s | FileCheck %s

declare ptr @get()
declare void @look(ptr)
declare void @disturb()

; CHECK-LABEL: @null(
; CHECK-NEXT: ret ptr null
define ptr @null() {
  %retained = call ptr @llvm.objc.retain(ptr null)
  call void @llvm.objc.release(ptr null)
  ret ptr %retained
}

; CHECK-LABEL: @unused_result(
; CHECK-NEXT: ret void
define void @unused_result(ptr %object) {
  %retained = call ptr @llvm.objc.retain(ptr %object)
  call ptr @llvm.objc.autoreleaseReturnValue(ptr %retained)
  ret void
}

; CHECK-LABEL: @inlined_return(
; CHECK-NEXT: call void @look(ptr %object)
; CHECK-NEXT: ret void
define void @inlined_return(ptr %object) {
  %returned = call ptr @llvm.objc.autoreleaseReturnValue(ptr %object)
  %retained = call ptr @llvm.objc.retainAutoreleasedReturnValue(ptr %returned)
  call void @look(ptr %retained)
  ret void
}

; CHECK-LABEL: @passed_through(
; CHECK-NEXT: %result = tail call ptr @get(){{$}}
; CHECK-NEXT: ret ptr %result
define ptr @passed_through() {
  %result = tail call ptr @get() [ "clang.arc.attachedcall"(ptr @llvm.objc.retainAutoreleasedReturnValue) ]
  call ptr @llvm.objc.autoreleaseReturnValue(ptr %result)
  ret ptr %result
}

; CHECK-LABEL: @null_on_one_path(
; CHECK: %new = call ptr @get()
; CHECK-NEXT: call void @llvm.objc.release(ptr %new)
; CHECK-NOT: release(
; CHECK: ret void
define void @null_on_one_path(i1 %wanted) {
entry:
  br i1 %wanted, label %make, label %exit
make:
  %new = call ptr @get()
  br label %exit
exit:
  %object = phi ptr [ null, %entry ], [ %new, %make ]
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  ret void
}

; A call may clear a weak variable.
; CHECK-LABEL: @weak(
; CHECK-NEXT: storeWeak
; CHECK-NEXT: call void @look(ptr %object)
; CHECK-NEXT: %second = call ptr @llvm.objc.loadWeak(ptr %variable)
define ptr @weak(ptr %variable, ptr %object) {
  call ptr @llvm.objc.storeWeak(ptr %variable, ptr %object)
  %first = call ptr @llvm.objc.loadWeak(ptr %variable)
  call void @look(ptr %first)
  %second = call ptr @llvm.objc.loadWeak(ptr %variable)
  ret ptr %second
}

; CHECK-LABEL: @unread_weak(
; CHECK-NEXT: ret void
define void @unread_weak(ptr %object) {
  %variable = alloca ptr
  call ptr @llvm.objc.initWeak(ptr %variable, ptr %object)
  call void @llvm.objc.destroyWeak(ptr %variable)
  ret void
}

; CHECK-LABEL: @pools(
; CHECK-NEXT: %needed = call ptr @llvm.objc.autoreleasePoolPush()
; CHECK-NEXT: call void @disturb()
; CHECK-NEXT: autoreleasePoolPop(ptr %needed)
; CHECK-NEXT: ret void
define void @pools() {
  %needed = call ptr @llvm.objc.autoreleasePoolPush()
  call void @disturb()
  call void @llvm.objc.autoreleasePoolPop(ptr %needed)
  %empty = call ptr @llvm.objc.autoreleasePoolPush()
  call void @llvm.objc.autoreleasePoolPop(ptr %empty)
  ret void
}

declare ptr @llvm.objc.retainAutoreleasedReturnValue(ptr)

!0 = !{}

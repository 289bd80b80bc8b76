; RUN: opt -passes=objc-arc-contract -verify-each -S %s | FileCheck %s
; RUN: opt -passes=objc-arc-expand -S %s | FileCheck %s --check-prefix=EXPAND
; RUN: opt -passes=objc-arc-apelim -S %s | FileCheck %s --check-prefix=POOLS

@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 0, ptr @quiet_constructor, ptr null },
  { i32, ptr, ptr } { i32 0, ptr @other_constructor, ptr null }]
@flag = global i8 0

declare ptr @get()
declare void @look(ptr)

; CHECK-LABEL: @fused(
; CHECK-NEXT: %retained = call ptr @llvm.objc.retainAutorelease(ptr %object)
; CHECK-NEXT: call void @look(ptr %retained)
; CHECK-NEXT: ret ptr %retained
; EXPAND-LABEL: @fused(
; EXPAND: call ptr @llvm.objc.autorelease(ptr %object)
; EXPAND: ret ptr %object
define ptr @fused(ptr %object) {
  %retained = call ptr @llvm.objc.retain(ptr %object)
  call void @look(ptr %object)
  %result = call ptr @llvm.objc.autorelease(ptr %retained)
  call void (...) @llvm.objc.clang.arc.use(ptr %object)
  ret ptr %result
}

; CHECK-LABEL: @marked(
; CHECK-NEXT: call ptr @get()
; CHECK-NEXT: call void asm sideeffect "marker", ""()
; CHECK-NEXT: @llvm.objc.retainAutoreleasedReturnValue(ptr %result)
define void @marked() {
  %result = call ptr @get()
  call ptr @llvm.objc.retain(ptr %result)
  ret void
}

; The old value is still needed after the store.
; CHECK-LABEL: @not_an_assignment(
; CHECK-NOT: storeStrong
; CHECK: ret void
define void @not_an_assignment(ptr %variable, ptr %new) {
  call ptr @llvm.objc.retain(ptr %new)
  %old = load ptr, ptr %variable
  store ptr %new, ptr %variable
  call void @look(ptr %old)
  call void @llvm.objc.release(ptr %old)
  ret void
}

define void @set_flag() {
  store i8 1, ptr @flag
  ret void
}

; POOLS-LABEL: define void @quiet_constructor(
; POOLS-NEXT: call void @set_flag()
; POOLS-NEXT: ret void
define void @quiet_constructor() {
  %pool = call ptr @llvm.objc.autoreleasePoolPush()
  call void @set_flag()
  call void @llvm.objc.autoreleasePoolPop(ptr %pool)
  ret void
}

; POOLS-LABEL: define void @other_constructor(
; POOLS-NEXT: autoreleasePoolPush
; POOLS: autoreleasePoolPop
define void @other_constructor() {
  %pool = call ptr @llvm.objc.autoreleasePoolPush()
  call ptr @get()
  call void @llvm.objc.autoreleasePoolPop(ptr %pool)
  ret void
}

declare void @llvm.objc.clang.arc.use(...)

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"clang.arc.retainAutoreleasedReturnValueMarker", !"marker"}

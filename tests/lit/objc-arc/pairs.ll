; Which pairs go, move and stay. These hold under the rules of every era.

; RUN: opt -passes='objc-arc<careful>' -verify-each -S %s | FileCheck %s --implicit-check-not='call{{.*}}@llvm.objc'
; RUN: opt -passes='objc-arc<aggressive>' -S %s | FileCheck %s --implicit-check-not='call{{.*}}@llvm.objc'
; RUN: opt -passes='objc-arc<careful>' --llvm-version=3.2 -S %s | FileCheck %s --implicit-check-not='call{{.*}}@llvm.objc'

declare void @disturb()
declare void @look(ptr)
declare void @consume(ptr)
declare ptr @llvm.objc.retain(ptr)
declare void @llvm.objc.release(ptr)

; CHECK-LABEL: @several_exits(
define void @several_exits(ptr %object, i1 %early) {
  call ptr @llvm.objc.retain(ptr %object)
  br i1 %early, label %first, label %second
first:
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  ret void
second:
  store i8 0, ptr %object
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  ret void
}

; CHECK-LABEL: @released_on_one_path(
; CHECK: call ptr @llvm.objc.retain(
; CHECK: call void @llvm.objc.release(
define void @released_on_one_path(ptr %object, i1 %releases) {
  call ptr @llvm.objc.retain(ptr %object)
  br i1 %releases, label %release, label %exit
release:
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: @retained_on_each_trip(
; CHECK: call ptr @llvm.objc.retain(
; CHECK: call void @llvm.objc.release(
define void @retained_on_each_trip(ptr %object, ptr %flag) {
entry:
  br label %loop
loop:
  call ptr @llvm.objc.retain(ptr %object)
  %again = load volatile i1, ptr %flag
  br i1 %again, label %loop, label %exit
exit:
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  ret void
}

; The first trip may release the object that the second needs.
; CHECK-LABEL: @passed_on_each_trip(
; CHECK: call ptr @llvm.objc.retain(
; CHECK: loop:
; CHECK: exit:
; CHECK: call void @llvm.objc.release(
define void @passed_on_each_trip(ptr %object, ptr %flag) {
entry:
  call ptr @llvm.objc.retain(ptr %object)
  br label %loop
loop:
  call void @look(ptr %object)
  %again = load volatile i1, ptr %flag
  br i1 %again, label %loop, label %exit
exit:
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  ret void
}

; CHECK-LABEL: @narrowed(
; CHECK-NEXT: store i8 1
; CHECK-NEXT: call ptr @llvm.objc.retain(
; CHECK-NEXT: @disturb
; CHECK-NEXT: store i8 2
; CHECK-NEXT: call void @llvm.objc.release({{.*}}imprecise
; CHECK-NEXT: @disturb
define void @narrowed(ptr %object) {
  call ptr @llvm.objc.retain(ptr %object)
  store i8 1, ptr %object
  call void @disturb()
  store i8 2, ptr %object
  call void @disturb()
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  ret void
}

; The parent may be all that keeps its child alive, until the child is retained.
; CHECK-LABEL: @child(
; CHECK: call ptr @llvm.objc.retain(ptr %parent)
; CHECK: call ptr @llvm.objc.retain(ptr %child)
; CHECK: call void @llvm.objc.release(ptr %parent)
define ptr @child(ptr %parent) {
  call ptr @llvm.objc.retain(ptr %parent)
  call void @disturb()
  %child = load ptr, ptr %parent
  call ptr @llvm.objc.retain(ptr %child)
  call void @llvm.objc.release(ptr %parent), !clang.imprecise_release !0
  ret ptr %child
}

; CHECK-LABEL: @borrowed_child(
; CHECK: call ptr @llvm.objc.retain(ptr %parent)
; CHECK: store i8 0, ptr %child
; CHECK: call void @llvm.objc.release(ptr %parent)
define void @borrowed_child(ptr %parent) {
  call ptr @llvm.objc.retain(ptr %parent)
  call void @disturb()
  %child = load ptr, ptr %parent
  store i8 0, ptr %child
  call void @llvm.objc.release(ptr %parent), !clang.imprecise_release !0
  ret void
}

; One of the two references goes to the callee, so neither encloses the other.
; CHECK-LABEL: @consumed(
; CHECK-COUNT-2: call ptr @llvm.objc.retain(
; CHECK: @look
; CHECK: call void @llvm.objc.release(
define void @consumed(ptr %object) {
  call ptr @llvm.objc.retain(ptr %object)
  call ptr @llvm.objc.retain(ptr %object)
  call void @consume(ptr %object)
  call void @look(ptr %object)
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  ret void
}

; One goes to a variable, which any call may overwrite.
; CHECK-LABEL: @handed_to_variable(
; CHECK-COUNT-2: call ptr @llvm.objc.retain(
; CHECK: @look
; CHECK: call void @llvm.objc.release(
define void @handed_to_variable(ptr %object, ptr %variable) {
  call ptr @llvm.objc.retain(ptr %object)
  store ptr %object, ptr %variable
  call ptr @llvm.objc.retain(ptr %object)
  call void @disturb()
  call void @look(ptr %object)
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  ret void
}

; CHECK-LABEL: @unwinding(
; CHECK: call ptr @llvm.objc.retain(
; CHECK: normal:
; CHECK: call void @llvm.objc.release(
; CHECK: landingpad
; CHECK: call void @llvm.objc.release(
define void @unwinding(ptr %object) personality ptr @disturb {
  call ptr @llvm.objc.retain(ptr %object)
  invoke void @disturb() to label %normal unwind label %cleanup
normal:
  call void @look(ptr %object)
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @look(ptr %object)
  call void @llvm.objc.release(ptr %object), !clang.imprecise_release !0
  resume { ptr, i32 } %exception
}

!0 = !{}

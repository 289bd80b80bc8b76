; RUN: irkit upgrade %s | FileCheck %s
; RUN: %if llvm-as %{ irkit upgrade %s | %{llvm-as} -disable-output %}

; CHECK-LABEL: @safepoint(
; CHECK-NEXT:    (i64 0, i32 0, ptr elementtype(void (i32)) @work, i32 1, i32 0, i32 5, i32 0, i32 0) [ "deopt"(i32 9), "gc-live"(ptr addrspace(1) %base, ptr addrspace(1) %inner) ]
; CHECK-NEXT:    @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 1)
define i8 addrspace(1)* @safepoint(i8 addrspace(1)* %base, i8 addrspace(1)* %inner) gc "statepoint-example" {
  %token = call token (i64, i32, void (i32)*, i32, i32, ...) @llvm.experimental.gc.statepoint.p0f_isVoidi32f(i64 0, i32 0, void (i32)* @work, i32 1, i32 0, i32 5, i32 0, i32 1, i32 9, i8 addrspace(1)* %base, i8 addrspace(1)* %inner)
  %moved = call i8 addrspace(1)* @llvm.experimental.gc.relocate.p1i8(token %token, i32 9, i32 10)
  ret i8 addrspace(1)* %moved
}

; A function that only has the name of an intrinsic stays an ordinary one.
; CHECK-LABEL: @cast(
; CHECK-NEXT:    call void @"\01llvm.own.helper"(i32 1)
define void @cast() {
  call void bitcast (void (...)* @llvm.own.helper to void (i32)*)(i32 1)
  ret void
}

declare void @work(i32)
declare void @llvm.own.helper(...)
declare token @llvm.experimental.gc.statepoint.p0f_isVoidi32f(i64, i32, void (i32)*, i32, i32, ...)
declare i8 addrspace(1)* @llvm.experimental.gc.relocate.p1i8(token, i32, i32)

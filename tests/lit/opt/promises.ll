; What the optimizer must leave as it is, each beside a like case that it may change.
; RUN: opt -O2 -verify-each -S %s | FileCheck %s --implicit-check-not=irkit.

declare void @look(ptr)
declare ptr @llvm.frameaddress.p0(i32)
declare ptr @llvm.addressofreturnaddress.p0()
declare ptr @llvm.stacksave.p0()

; An address that was an integer may point into a neighbor, also when inlining brings the two casts together.
; CHECK-LABEL: define i32 @through_integer(
; CHECK: inttoptr
; CHECK: %found = load
define internal ptr @launder(ptr %p) {
  %bits = ptrtoint ptr %p to i64
  %back = inttoptr i64 %bits to ptr
  ret ptr %back
}
define i32 @through_integer() {
  %one = alloca i32
  %other = alloca i32
  call void @look(ptr %other)
  store i32 1, ptr %other
  %end = getelementptr inbounds i32, ptr %one, i64 1
  %p = call ptr @launder(ptr %end)
  store i32 2, ptr %p
  %found = load i32, ptr %other
  ret i32 %found
}

; Bytes that were only copied are the pointer that they were.
; CHECK-LABEL: define ptr @through_bytes(
; CHECK-NEXT: ret ptr %p
define ptr @through_bytes(ptr %p) {
  %first = alloca [8 x i8]
  %middle = alloca [8 x i8]
  %last = alloca [8 x i8]
  store ptr %p, ptr %first
  %bits = load i64, ptr %first
  store i64 %bits, ptr %middle
  call void @llvm.memcpy.p0.p0.i64(ptr %last, ptr %middle, i64 8, i1 false)
  %back = load ptr, ptr %last
  ret ptr %back
}

; CHECK-LABEL: define void @no_frame(
; CHECK: tail call void @look
define void @no_frame(ptr %p) {
  call void @look(ptr %p)
  ret void
}
; CHECK-LABEL: define void @frame(
; CHECK-NOT: tail call
define void @frame() {
  %p = call ptr @llvm.frameaddress.p0(i32 0)
  call void @look(ptr %p)
  ret void
}
define void @return_slot() {
  %p = call ptr @llvm.addressofreturnaddress.p0()
  call void @look(ptr %p)
  ret void
}
define void @stack_top() {
  %p = call ptr @llvm.stacksave.p0()
  call void @look(ptr %p)
  ret void
}

; A store gives allocated memory a new type.
; CHECK-LABEL: define void @store_back(
; CHECK: store float
; CHECK-NEXT: store i32 %old
define void @store_back(ptr %int, ptr %float) {
  %old = load i32, ptr %int, !tbaa !3
  store float 1.0, ptr %float, !tbaa !5
  store i32 %old, ptr %int, !tbaa !3
  ret void
}

; The second member goes round the loop unchanged.
; CHECK-LABEL: define i32 @carried_members(
; CHECK-NOT: extractvalue
; CHECK: ret i32
define i32 @carried_members(i32 %a, i32 %b, i32 %n) {
entry:
  %half = insertvalue { i32, i32, i32 } zeroinitializer, i32 %a, 1
  %start = insertvalue { i32, i32, i32 } %half, i32 %b, 2
  br label %loop
loop:
  %all = phi { i32, i32, i32 } [ %start, %entry ], [ %changed, %again ]
  %x = extractvalue { i32, i32, i32 } %all, 0
  %y = extractvalue { i32, i32, i32 } %all, 1
  %z = extractvalue { i32, i32, i32 } %all, 2
  %more = icmp ult i32 %x, %n
  br i1 %more, label %again, label %done
again:
  %product = mul i32 %x, %y
  %next = add i32 %product, %z
  %changed = insertvalue { i32, i32, i32 } %all, i32 %next, 0
  br label %loop
done:
  ret i32 %x
}

define internal void @buffered() {
  %buffer = alloca [700 x i8]
  call void @look(ptr %buffer)
  ret void
}
; A function that calls itself takes on little stack, and what it takes has a lifetime.
; CHECK-LABEL: define void @descend(
; CHECK-COUNT-1: alloca
; CHECK-NOT: alloca
; CHECK: call void @buffered
; CHECK: call void @buffered
; CHECK: lifetime.start
; CHECK: lifetime.end
define void @descend(i1 %more) {
  br i1 %more, label %deeper, label %done
deeper:
  call void @descend(i1 false)
  call void @buffered()
  call void @buffered()
  call void @buffered()
  br label %done
done:
  ret void
}

; Each call of an instrumented function must reach its hooks, and a naked function has no frame to lend.
; CHECK-LABEL: define void @calls_traced(
; CHECK-NEXT: call void @traced()
define void @traced() "instrument-function-entry"="__cyg_profile_func_enter" {
  ret void
}
define void @calls_traced() {
  call void @traced()
  ret void
}
; CHECK-LABEL: define void @bare(
; CHECK-NEXT: call void @buffered()
define void @bare() naked {
  call void @buffered()
  unreachable
}

!0 = !{!"types"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!2, !2, i64 0}
!4 = !{!"float", !1, i64 0}
!5 = !{!4, !4, i64 0}

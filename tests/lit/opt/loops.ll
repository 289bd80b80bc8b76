; RUN: opt -O2 -verify-each -S %s | FileCheck %s
target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare void @use(i32) memory(inaccessiblemem: readwrite)

; CHECK-LABEL: @fill(
; CHECK-NOT: phi
; CHECK: call void @llvm.memset
; CHECK-NOT: phi
; CHECK: ret void
define void @fill(ptr %p, i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %more = icmp slt i32 %i, %n
  br i1 %more, label %body, label %end
body:
  %at = getelementptr inbounds i32, ptr %p, i32 %i
  store i32 0, ptr %at
  %next = add nsw i32 %i, 1
  br label %test
end:
  ret void
}

; CHECK-LABEL: @sum(
; CHECK: load <8 x i32>
; CHECK: add <8 x i32>
; CHECK: @llvm.vector.reduce.add.v8i32
; CHECK: store i32
; CHECK: ret void
define void @sum(ptr noalias %p, i64 %n, ptr noalias %total) {
entry:
  br label %body
body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %v = load i32, ptr %at
  %old = load i32, ptr %total
  %new = add nsw i32 %old, %v
  store i32 %new, ptr %total
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %body, label %end
end:
  ret void
}

; Each round reads what the one before it wrote.
; CHECK-LABEL: @carried(
; CHECK-NOT: x i32>
; CHECK: ret void
define void @carried(ptr %p) {
entry:
  br label %body
body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %v = load i32, ptr %at
  %w = mul i32 %v, 3
  %to = getelementptr inbounds i32, ptr %at, i64 1
  store i32 %w, ptr %to
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, 1000
  br i1 %more, label %body, label %end
end:
  ret void
}

; CHECK-LABEL: @short(
; CHECK: @use(i32 0)
; CHECK-NEXT: @use(i32 1)
; CHECK-NEXT: @use(i32 2)
; CHECK-NEXT: ret void
define void @short() {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void @use(i32 %i)
  %next = add i32 %i, 1
  %more = icmp ne i32 %next, 3
  br i1 %more, label %body, label %end
end:
  ret void
}

; The call may never return, so the division and the load must wait for it.
; CHECK-LABEL: @guarded(
; CHECK: call void @use
; CHECK-NEXT: load i32
; CHECK-NEXT: udiv i32
define void @guarded(ptr %p, i32 %x) {
entry:
  br label %body
body:
  %v = phi i32 [ 0, %entry ], [ %q, %body ]
  call void @use(i32 %v)
  %d = load i32, ptr %p
  %q = udiv i32 %x, %d
  br label %body
}

; Without mustprogress, a loop that may not end stays.
; CHECK-LABEL: @may_spin(
; CHECK: phi i32
define void @may_spin(i32 %n) {
entry:
  br label %body
body:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %next = add i32 %i, 2
  %more = icmp ne i32 %next, %n
  br i1 %more, label %body, label %end
end:
  ret void
}

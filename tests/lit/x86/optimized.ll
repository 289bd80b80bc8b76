; What -O2 makes of common shapes.
; RUN: llc -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s

declare i32 @work(i32)
declare void @fail() cold

; CHECK-LABEL: divides:
; CHECK-NOT: div
; CHECK: imul
define i32 @divides(i32 %x) {
  %r = udiv i32 %x, 10
  ret i32 %r
}

; CHECK-LABEL: stays_small:
; CHECK: divl
define i32 @stays_small(i32 %x) minsize {
  %r = udiv i32 %x, 10
  ret i32 %r
}

; CHECK-LABEL: counts_in_place:
; CHECK: incl 8(%rdi,%rsi,4)
; CHECK-NEXT: retq
define void @counts_in_place(ptr %p, i64 %i) {
  %j = add i64 %i, 2
  %place = getelementptr i32, ptr %p, i64 %j
  %old = load i32, ptr %place
  %new = add i32 %old, 1
  store i32 %new, ptr %place
  ret void
}

; The quick way out has no frame.
; CHECK-LABEL: leaves_early:
; CHECK-NOT: push
; CHECK: retq
; CHECK: push
; CHECK: callq work
define i32 @leaves_early(i32 %x) {
entry:
  %is_small = icmp ult i32 %x, 2
  br i1 %is_small, label %done, label %slow
slow:
  %more = call i32 @work(i32 %x)
  %sum = add i32 %more, %x
  br label %done
done:
  %r = phi i32 [ 1, %entry ], [ %sum, %slow ]
  ret i32 %r
}

; CHECK-LABEL: jumps_on:
; CHECK-NOT: call
; CHECK: jmp work
define i32 @jumps_on(i32 %x) {
  %r = tail call i32 @work(i32 %x)
  ret i32 %r
}

; The loop is aligned, keeps its values in registers and has no multiplication; the cold call is out of its way.
; CHECK-LABEL: walks_rows:
; CHECK: .p2align 4
; CHECK-NOT: {{imul|\(%rsp\)|call}}
; CHECK: retq
; CHECK: callq fail
define i64 @walks_rows(ptr %rows, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %good ]
  %sum = phi i64 [ 0, %entry ], [ %total, %good ]
  %row = getelementptr [13 x i64], ptr %rows, i64 %i
  %value = load i64, ptr %row
  %is_bad = icmp eq i64 %value, 99
  br i1 %is_bad, label %bad, label %good
bad:
  call void @fail()
  br label %good
good:
  %total = add i64 %sum, %value
  %next = add i64 %i, 1
  %goes_on = icmp ult i64 %next, %count
  br i1 %goes_on, label %loop, label %done
done:
  ret i64 %total
}

declare void @report(i32, i32, i32, i32)

; CHECK-LABEL: shares_a_tail:
; CHECK: callq report
; CHECK-NOT: callq report
; CHECK: .size shares_a_tail
define i32 @shares_a_tail(i1 %which) {
  br i1 %which, label %one, label %other
one:
  call void @fail()
  call void @report(i32 1, i32 2, i32 3, i32 4)
  ret i32 0
other:
  call i32 @work(i32 7)
  call void @report(i32 1, i32 2, i32 3, i32 4)
  ret i32 0
}

; RUN: opt -O2 -verify-each -S %s | FileCheck %s
; RUN: opt -O2 -pass-remarks=inline -disable-output %s 2>&1 | FileCheck %s --check-prefix=DONE
; RUN: opt -O2 -pass-remarks-missed=inline -disable-output %s 2>&1 | FileCheck %s --check-prefix=MISSED
; DONE: 'double' inlined into 'through_pointer' with (cost=
; MISSED-DAG: 'wide' not inlined into 'lacks_feature' because it needs other features
; MISSED-DAG: 'by_mode' not inlined into 'unknown_mode' because too costly to inline (cost=
target triple = "x86_64-unknown-linux-gnu"

declare void @work(i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32)
declare void @fail() noreturn

define i32 @double(i32 %x) {
  %r = shl i32 %x, 1
  ret i32 %r
}

define i32 @apply(ptr %f, i32 %x) {
  %r = call i32 %f(i32 %x)
  ret i32 %r
}

; A call whose target becomes known is weighed too.
; CHECK-LABEL: @through_pointer(
; CHECK-NEXT: shl i32 %x, 1
define i32 @through_pointer(i32 %x) {
  %r = call i32 @apply(ptr @double, i32 %x)
  ret i32 %r
}

define i32 @wide(i32 %x) "target-features"="+sse4.1" {
  %r = add i32 %x, 41
  ret i32 %r
}

; CHECK-LABEL: @lacks_feature(
; CHECK-NEXT: call i32 @wide(
define i32 @lacks_feature(i32 %x) {
  %r = call i32 @wide(i32 %x)
  ret i32 %r
}

; The processor implies the feature, and the call that arrives with the first callee is weighed again.
; CHECK-LABEL: @has_feature(
; CHECK-NEXT: add i32 %x, 41
define i32 @has_feature(i32 %x) "target-cpu"="x86-64-v2" {
  %r = call i32 @lacks_feature(i32 %x)
  ret i32 %r
}

define i32 @by_mode(i1 %is_long, i32 %x) {
  br i1 %is_long, label %long, label %short
long:
  call void @work(i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0)
  call void @work(i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 1)
  call void @work(i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 2)
  call void @work(i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 3)
  ret i32 0
short:
  ret i32 %x
}

; CHECK-LABEL: @known_mode(
; CHECK-NEXT: ret i32 %x
define i32 @known_mode(i32 %x) {
  %r = call i32 @by_mode(i1 false, i32 %x)
  ret i32 %r
}

; CHECK-LABEL: @unknown_mode(
; CHECK-NEXT: call i32 @by_mode(
define i32 @unknown_mode(i1 %mode, i32 %x) {
  %r = call i32 @by_mode(i1 %mode, i32 %x)
  ret i32 %r
}

define void @chore() {
  call void @work(i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 0)
  ret void
}

; CHECK-LABEL: @on_the_way_to_failure(
; CHECK: call void @chore(
; CHECK: call void @work(
define void @on_the_way_to_failure(i1 %is_bad) {
  br i1 %is_bad, label %bad, label %good
bad:
  call void @chore()
  call void @fail()
  unreachable
good:
  call void @chore()
  ret void
}

; CHECK-LABEL: @second_field(i32
define internal i32 @second_field(ptr %pair) noinline {
  %at = getelementptr i8, ptr %pair, i64 4
  %r = load i32, ptr %at
  ret i32 %r
}

; CHECK-LABEL: @promoted(
; CHECK-NEXT: call {{.*}}@second_field(i32 %x)
define i32 @promoted(i32 %x) {
  %pair = alloca [2 x i32]
  %at = getelementptr i8, ptr %pair, i64 4
  store i32 %x, ptr %at
  %r = call i32 @second_field(ptr %pair)
  ret i32 %r
}

define internal void @add_all(ptr noalias %total, ptr noalias %items, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr float, ptr %items, i64 %i
  %item = load float, ptr %at
  %old = load float, ptr %total
  %new = fadd float %old, %item
  store float %new, ptr %total
  %next = add i64 %i, 1
  %again = icmp ne i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; What `noalias` promised still keeps the total in a register.
; CHECK-LABEL: @keeps_promise(
; CHECK: phi float
; CHECK: store float
; CHECK-NEXT: ret void
define void @keeps_promise(ptr %total, ptr %items, i64 %n) {
  call void @add_all(ptr %total, ptr %items, i64 %n)
  ret void
}

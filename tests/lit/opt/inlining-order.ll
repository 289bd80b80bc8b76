; RUN: opt -O2 -verify-each -S %s | FileCheck %s

@table = private constant { i64, ptr } { i64 8, ptr @closure }
declare void @work(i32)

; A function that is only named in a table is finished before those that use the table.
; CHECK-LABEL: define i32 @through_table(
; CHECK-NOT: call
; CHECK: ret i32
define i32 @through_table(i32 %x) {
  %r = call i32 @dispatch(ptr @table, i32 %x)
  ret i32 %r
}

define internal i32 @dispatch(ptr %table, i32 %x) {
  %at = getelementptr i8, ptr %table, i64 8
  %target = load ptr, ptr %at
  %r = call i32 %target(i32 %x)
  ret i32 %r
}

define internal i32 @closure(i32 %x) {
  %r = call i32 @first(i32 %x)
  ret i32 %r
}

define internal i32 @first(i32 %x) {
  %r = call i32 @second(i32 %x)
  ret i32 %r
}

define internal i32 @second(i32 %x) {
  %r = mul i32 %x, %x
  ret i32 %r
}

; The only call of a large function is not inlined where that would make two of it.
; CHECK-LABEL: define void @twice(
; CHECK-COUNT-2: call void @large(
define void @twice(i32 %x, i32 %y) {
  call void @forced(i32 %x)
  call void @forced(i32 %y)
  ret void
}

define internal void @forced(i32 %x) alwaysinline {
  call void @large(i32 %x)
  ret void
}

define internal void @large(i32 %x) {
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  call void @work(i32 %x)
  ret void
}

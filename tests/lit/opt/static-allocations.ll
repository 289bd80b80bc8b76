; An allocation becomes a variable only if no program can tell.
; RUN: opt -passes=inferattrs,globalopt -verify-each -S %s | FileCheck %s --implicit-check-not=.body

@table = internal global ptr null
@freed = internal global ptr null
@held = internal global ptr null
@twice = internal global ptr null
@large = internal global ptr null
@zeroed = internal global ptr null
@mixed = internal global ptr null
declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare void @free(ptr)

; CHECK: @table.body = internal global [24 x i8] zeroinitializer, align 16
; CHECK-LABEL: @makes_table(
; CHECK-NEXT: store ptr @table.body, ptr @table
; CHECK-NEXT: store i32 1, ptr @table.body
define void @makes_table() {
  %p = call ptr @malloc(i64 24)
  store ptr %p, ptr @table
  store i32 1, ptr %p
  ret void
}

; The test for null stays.
; CHECK-LABEL: @reads_table(
; CHECK: icmp eq ptr %p, null
; CHECK: getelementptr i32, ptr @table.body, i64 %i
define i32 @reads_table(i64 %i) {
  %p = load ptr, ptr @table
  %is_null = icmp eq ptr %p, null
  br i1 %is_null, label %none, label %some
some:
  %at = getelementptr i32, ptr %p, i64 %i
  %r = load i32, ptr %at
  ret i32 %r
none:
  ret i32 0
}

define void @makes_others() {
  %a = call ptr @malloc(i64 8)
  store ptr %a, ptr @freed
  %b = call ptr @malloc(i64 8)
  store ptr %b, ptr @held
  %c = call ptr @malloc(i64 8)
  store ptr %c, ptr @twice
  %d = call ptr @malloc(i64 100000)
  store ptr %d, ptr @large
  %e = call ptr @calloc(i64 2, i64 4)
  store ptr %e, ptr @zeroed
  ret void
}

define void @frees() {
  %p = load ptr, ptr @freed
  call void @free(ptr %p)
  ret void
}

; The two pointers differ, so the result is 1.
define i32 @holds_across_a_call() {
  %old = load ptr, ptr @held
  store i32 1, ptr %old
  call void @makes_others()
  %new = load ptr, ptr @held
  store i32 2, ptr %new
  %r = load i32, ptr %old
  ret i32 %r
}

define i32 @holds_while_it_allocates() {
  %old = load ptr, ptr @mixed
  %new = call ptr @malloc(i64 8)
  store ptr %new, ptr @mixed
  store i32 2, ptr %new
  %r = load i32, ptr %old
  ret i32 %r
}

define void @points_elsewhere(ptr %other) {
  store ptr %other, ptr @twice
  ret void
}

define void @writes_others() {
  %a = load ptr, ptr @twice
  store i32 1, ptr %a
  %b = load ptr, ptr @large
  store i32 1, ptr %b
  %c = load ptr, ptr @zeroed
  store i32 1, ptr %c
  ret void
}

; RUN: opt -O2 -verify-each -S %s | FileCheck %s
; RUN: opt -O2 %s | lli -force-interpreter

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare ptr @own_allocator(i32, i64) allocsize(1)
declare ptr @__memcpy_chk(ptr, ptr, i64, i64)
@kept = global ptr null

; CHECK-LABEL: @within_block(
; CHECK: ret i64 18
define i64 @within_block() {
  %p = call ptr @calloc(i64 4, i64 6)
  %q = getelementptr i8, ptr %p, i64 6
  %size = call i64 @llvm.objectsize.i64.p0(ptr %q, i1 false, i1 true, i1 false)
  ret i64 %size
}

; The most is 40, and the least 10.
; CHECK-LABEL: @either(
; CHECK: ret i64 30
define i64 @either(i1 %c) {
  %p = call ptr @own_allocator(i32 0, i64 40)
  %slot = alloca [10 x i8]
  %q = select i1 %c, ptr %p, ptr %slot
  %most = call i64 @llvm.objectsize.i64.p0(ptr %q, i1 false, i1 true, i1 false)
  %least = call i64 @llvm.objectsize.i64.p0(ptr %q, i1 true, i1 true, i1 false)
  %spread = sub i64 %most, %least
  ret i64 %spread
}

; CHECK-LABEL: @checked_copies(
; CHECK: @llvm.memcpy
; CHECK: @__memcpy_chk(ptr %block, ptr %from, i64 %n, i64 8)
define void @checked_copies(ptr %unknown, ptr %from, i64 %n) {
  %any = call i64 @llvm.objectsize.i64.p0(ptr %unknown, i1 false, i1 true, i1 false)
  call ptr @__memcpy_chk(ptr %unknown, ptr %from, i64 %n, i64 %any)
  %block = call ptr @malloc(i64 8)
  %room = call i64 @llvm.objectsize.i64.p0(ptr %block, i1 false, i1 true, i1 false)
  call ptr @__memcpy_chk(ptr %block, ptr %from, i64 %n, i64 %room)
  ret void
}

define i64 @computed(i64 %size, i64 %skipped, i1 %c) noinline {
entry:
  br i1 %c, label %heap, label %join
heap:
  %block = call ptr @malloc(i64 %size)
  store ptr %block, ptr @kept
  br label %join
join:
  %p = phi ptr [ %block, %heap ], [ @kept, %entry ]
  %q = getelementptr i8, ptr %p, i64 %skipped
  %left = call i64 @llvm.objectsize.i64.p0(ptr %q, i1 false, i1 true, i1 true)
  ret i64 %left
}

define i32 @main() {
  %inside = call i64 @computed(i64 50, i64 20, i1 true)
  %beyond = call i64 @computed(i64 50, i64 60, i1 true)
  %global = call i64 @computed(i64 50, i64 1, i1 false)
  %some = add i64 %inside, %beyond
  %all = add i64 %some, %global
  %wrong = icmp ne i64 %all, 37
  %status = zext i1 %wrong to i32
  ret i32 %status
}

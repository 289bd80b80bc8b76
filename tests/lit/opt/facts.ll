; What Rust's code relies on.
; RUN: opt -O2 -verify-each -S %s | FileCheck %s
target triple = "x86_64-unknown-linux-gnu"

declare void @panic() noreturn
declare void @keep(ptr)
declare noalias ptr @allocate(i64) nounwind allockind("alloc,uninitialized") allocsize(0) "alloc-family"="own"
declare void @release(ptr allocptr) nounwind allockind("free") "alloc-family"="own"

; CHECK-LABEL: @assumed(
; CHECK-NEXT: ret i1 true
define i1 @assumed(i64 %x) {
  %small = icmp ult i64 %x, 10
  call void @llvm.assume(i1 %small)
  %r = icmp ult i64 %x, 20
  ret i1 %r
}

; CHECK-LABEL: @only_assumes(
; CHECK-NOT: phi
; CHECK: ret void
define void @only_assumes(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %small = icmp ult i64 %i, 1000
  call void @llvm.assume(i1 %small)
  %next = add nuw i64 %i, 1
  %again = icmp ult i64 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @in_bounds(
; CHECK-NOT: @panic
; CHECK: <{{[0-9]+}} x i32>
; CHECK-NOT: @panic
define i32 @in_bounds(ptr %items, i64 %length, i64 %n) {
entry:
  %fits = icmp ule i64 %n, %length
  br i1 %fits, label %test, label %done
test:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %sum = phi i32 [ 0, %entry ], [ %more, %body ]
  %again = icmp ult i64 %i, %n
  br i1 %again, label %check, label %done
check:
  %is_inside = icmp ult i64 %i, %length
  br i1 %is_inside, label %body, label %outside
outside:
  call void @panic()
  unreachable
body:
  %at = getelementptr inbounds i32, ptr %items, i64 %i
  %item = load i32, ptr %at
  %more = add i32 %sum, %item
  %next = add nuw i64 %i, 1
  br label %test
done:
  %r = phi i32 [ 0, %entry ], [ %sum, %test ]
  ret i32 %r
}

; CHECK-LABEL: @is_less(
; CHECK-NEXT: icmp slt i32 %x, %y
; CHECK-NEXT: ret
define i1 @is_less(i32 %x, i32 %y) {
  %order = call i8 @llvm.scmp(i32 %x, i32 %y)
  %r = icmp eq i8 %order, -1
  ret i1 %r
}

; CHECK-LABEL: @boxed(
; CHECK-NEXT: ret i32 %x
define i32 @boxed(i32 %x) {
  %box = call ptr @allocate(i64 4)
  %failed = icmp eq ptr %box, null
  br i1 %failed, label %bad, label %good
bad:
  call void @panic()
  unreachable
good:
  store i32 %x, ptr %box
  %r = load i32, ptr %box
  call void @release(ptr %box)
  ret i32 %r
}

; CHECK-LABEL: @shared_box(
; CHECK-NEXT: @allocate(
define void @shared_box() {
  %box = call ptr @allocate(i64 4)
  call void @keep(ptr %box)
  call void @release(ptr %box)
  ret void
}

; A comparison reaches its branch without becoming a value.
; CHECK-LABEL: @brought(
; CHECK-NOT: phi i1
; CHECK: ret void
define void @brought(i1 %way, ptr %a, ptr %b) {
  br i1 %way, label %left, label %right
left:
  %x = load i32, ptr %a
  %is_zero = icmp eq i32 %x, 0
  br label %join
right:
  %y = load i64, ptr %b
  %is_large = icmp ugt i64 %y, 9
  br label %join
join:
  %outcome = phi i1 [ %is_zero, %left ], [ %is_large, %right ]
  br i1 %outcome, label %yes, label %done
yes:
  call void @keep(ptr %a)
  br label %done
done:
  ret void
}

; The range `0..=n` becomes a loop that counts.
; CHECK-LABEL: @inclusive(
; CHECK: store <{{[0-9]+}} x i32>
define void @inclusive(ptr %items, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %is_below = icmp ult i64 %i, %n
  %more = add nuw i64 %i, 1
  %next = select i1 %is_below, i64 %more, i64 %i
  %at = getelementptr inbounds i32, ptr %items, i64 %i
  store i32 7, ptr %at
  %is_past = icmp ugt i64 %next, %n
  %ends = select i1 %is_below, i1 %is_past, i1 true
  br i1 %ends, label %done, label %loop
done:
  ret void
}

; CHECK-LABEL: @lowest_bit(
; CHECK: call i64 @llvm.cttz.i64(i64 {{.*}}, i1 true)
; CHECK-NEXT: ret
define i64 @lowest_bit(i16 %bits) {
  %count = call i16 @llvm.cttz(i16 %bits, i1 true)
  %word = zext i16 %count to i32
  %index = zext i32 %word to i64
  ret i64 %index
}

; CHECK-LABEL: @unchecked(
; CHECK-NEXT: mul i32 %x, %y
; CHECK-NEXT: ret
define i32 @unchecked(i32 %x, i32 %y) {
  %pair = call { i32, i1 } @llvm.umul.with.overflow(i32 %x, i32 %y)
  %product = extractvalue { i32, i1 } %pair, 0
  %overflows = extractvalue { i32, i1 } %pair, 1
  ret i32 %product
}

; A vector with room for no bytes has room for no elements.
; CHECK-LABEL: @no_bytes(
; CHECK-NOT: @panic
; CHECK: ret i64
define i64 @no_bytes(i64 %count) {
entry:
  %bytes = shl nuw i64 %count, 4
  %is_empty = icmp eq i64 %bytes, 0
  br i1 %is_empty, label %empty, label %done
empty:
  %lacks_room = icmp ne i64 %count, 0
  br i1 %lacks_room, label %grow, label %done
grow:
  call void @panic()
  unreachable
done:
  ret i64 %bytes
}

; CHECK-LABEL: @digit(
; CHECK-NOT: select
; CHECK: ret i32
define i32 @digit(i32 %code) {
entry:
  %number = add i32 %code, -48
  %is_digit = icmp ult i32 %number, 10
  %payload = select i1 %is_digit, i32 %number, i32 %code
  br i1 %is_digit, label %some, label %none
some:
  ret i32 %payload
none:
  call void @panic()
  unreachable
}

; RUN: opt -O2 -verify-each -S %s | FileCheck %s
; RUN: opt -O0 -S %s | FileCheck %s --check-prefix=ALWAYS
; RUN: opt -passes='internalize<preserve-gv=user>,globaldce' -S %s | FileCheck %s --check-prefix=CLOSED
; CLOSED-NOT: @gcd
; CLOSED: define i32 @user(
; CLOSED-NOT: @gcd

; CHECK-NOT: @never_written
; CHECK: @switch.table.choose = private unnamed_addr constant [4 x i32] [i32 10, i32 7, i32 30, i32 4]
@never_written = internal global i32 20
declare i32 @setjmp(ptr) returns_twice

; CHECK-NOT: @twice
define internal i32 @twice(i32 %x) alwaysinline {
  %r = shl i32 %x, 1
  ret i32 %r
}

define weak i32 @replaceable() {
  ret i32 1
}

define i32 @jumps(ptr %buffer) {
  %r = call i32 @setjmp(ptr %buffer)
  ret i32 %r
}

; CHECK-LABEL: @user(
; CHECK-NEXT: call i32 @replaceable()
; CHECK-NEXT: call i32 @jumps(
; CHECK-NEXT: ret i32 40
; ALWAYS-LABEL: @user(
; ALWAYS-NOT: call i32 @twice
; ALWAYS: shl i32
define i32 @user(ptr %buffer) {
  %a = call i32 @replaceable()
  %b = call i32 @jumps(ptr %buffer)
  %v = load i32, ptr @never_written
  %r = call i32 @twice(i32 %v)
  ret i32 %r
}

; CHECK-LABEL: @gcd(
; CHECK-NOT: call
; CHECK: urem
; CHECK-NOT: call
; CHECK: ret i32
define i32 @gcd(i32 %a, i32 %b) {
  %done = icmp eq i32 %b, 0
  br i1 %done, label %end, label %more
more:
  %m = urem i32 %a, %b
  %r = call i32 @gcd(i32 %b, i32 %m)
  ret i32 %r
end:
  ret i32 %a
}

; CHECK: define i32 @reads(ptr readonly captures(none) %p) [[READS:#[0-9]+]]
define i32 @reads(ptr %p) {
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @choose(
; CHECK-NOT: switch i32
; CHECK: getelementptr i32, ptr @switch.table.choose
define i32 @choose(i32 %x) {
entry:
  switch i32 %x, label %end [ i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 4, label %d ]
a:
  br label %end
b:
  br label %end
c:
  br label %end
d:
  br label %end
end:
  %r = phi i32 [ 0, %entry ], [ 10, %a ], [ 7, %b ], [ 30, %c ], [ 4, %d ]
  ret i32 %r
}

; CHECK: attributes [[READS]] = { nounwind willreturn memory(argmem: read) }

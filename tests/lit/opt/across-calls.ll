; RUN: opt -O2 -verify-each -S %s | FileCheck %s
; RUN: opt -O0 -verify-each -S %s | FileCheck %s --check-prefix=ALWAYS
; RUN: opt -passes=ipsccp -verify-each -S %s | FileCheck %s --check-prefix=RESULT

@counter = global i32 0
declare void @keep(ptr)
declare void @may_throw()
declare i32 @personality(...)

; Once its argument is gone, the function writes a global, and its attributes must say so.
define internal void @bump(ptr %p) noinline {
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  ret void
}

; CHECK-LABEL: @bumps(
; CHECK: call void @bump()
; CHECK-NEXT: %r = load i32, ptr @counter
define i32 @bumps() {
  store i32 1, ptr @counter
  call void @bump(ptr @counter)
  %r = load i32, ptr @counter
  ret i32 %r
}

define internal void @wait_for(i1 %never) {
entry:
  br label %loop
loop:
  br i1 %never, label %loop, label %end
end:
  ret void
}

; CHECK-LABEL: @may_hang(
; CHECK: br i1
define void @may_hang(i1 %never) mustprogress {
  call void @wait_for(i1 %never)
  ret void
}

define internal void @scratch(i64 %n) alwaysinline {
  %buffer = alloca i8, i64 %n
  call void @keep(ptr %buffer)
  ret void
}

; ALWAYS-LABEL: @borrows_stack(
; ALWAYS-NEXT: [[STACK:%.+]] = call ptr @llvm.stacksave.p0()
; ALWAYS: alloca i8, i64 %n
; ALWAYS: call void @llvm.stackrestore.p0(ptr [[STACK]])
define void @borrows_stack(i64 %n) {
  call void @scratch(i64 %n)
  ret void
}

define dso_local void @ping() alwaysinline {
  call void @may_throw()
  call void @may_throw()
  call void @pong()
  ret void
}

; ALWAYS-LABEL: define void @pong(
; ALWAYS-NOT: @ping
; ALWAYS: call void @pong()
define void @pong() noinline {
  call void @ping()
  ret void
}

define internal i32 @succeeds(i32 %x) noinline {
  call void @may_throw()
  ret i32 %x
}

; RESULT-LABEL: @knows_result(
; RESULT-NEXT: call i32 @succeeds(i32 3)
; RESULT-NEXT: ret i32 4
define i32 @knows_result() {
  %status = call i32 @succeeds(i32 3)
  %r = add i32 %status, 1
  ret i32 %r
}

; CHECK-LABEL: @factorial(
; CHECK-NOT: call
; CHECK: mul i32
; CHECK-NOT: call
; CHECK: {{^}}}
define dso_local i32 @factorial(i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %more
more:
  %less = add i32 %n, -1
  %rest = call i32 @factorial(i32 %less)
  %r = mul nsw i32 %n, %rest
  ret i32 %r
end:
  ret i32 1
}

; CHECK-LABEL: @idle_pad(
; CHECK-NOT: invoke
; CHECK-NOT: landingpad
; CHECK: ret void
define void @idle_pad() personality ptr @personality {
  invoke void @may_throw() to label %next unwind label %first
next:
  invoke void @may_throw() to label %end unwind label %second
end:
  ret void
first:
  %a = landingpad { ptr, i32 } cleanup
  %a0 = extractvalue { ptr, i32 } %a, 0
  %a1 = extractvalue { ptr, i32 } %a, 1
  br label %leave
second:
  %b = landingpad { ptr, i32 } cleanup
  %b0 = extractvalue { ptr, i32 } %b, 0
  %b1 = extractvalue { ptr, i32 } %b, 1
  br label %leave
leave:
  %object = phi ptr [ %a0, %first ], [ %b0, %second ]
  %selector = phi i32 [ %a1, %first ], [ %b1, %second ]
  %half = insertvalue { ptr, i32 } poison, ptr %object, 0
  %whole = insertvalue { ptr, i32 } %half, i32 %selector, 1
  resume { ptr, i32 } %whole
}

define i32 @preemptible() {
  ret i32 1
}

; CHECK-LABEL: @calls_preemptible(
; CHECK-NEXT: call i32 @preemptible()
define i32 @calls_preemptible() {
  %r = call i32 @preemptible()
  ret i32 %r
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}

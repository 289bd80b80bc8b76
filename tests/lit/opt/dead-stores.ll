; RUN: opt -passes=dse -S %s | FileCheck %s

declare void @look(ptr captures(none))
declare void @may_exit() memory(none)

; CHECK-LABEL: @on_both_paths(
; CHECK-NOT: store i32 1
; CHECK: store i32 2
define void @on_both_paths(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %a, label %b
a:
  store i32 2, ptr %p
  ret void
b:
  store i64 3, ptr %p
  ret void
}

; CHECK-LABEL: @seen_on_one_path(
; CHECK-NEXT: store i32 1
define void @seen_on_one_path(ptr %p, i1 %c) {
  store i32 1, ptr %p
  br i1 %c, label %a, label %b
a:
  call void @may_exit()
  br label %b
b:
  store i32 3, ptr %p
  ret void
}

; CHECK-LABEL: @slot_in_loop(
; CHECK: store i32 1
; CHECK-NOT: store
; CHECK: ret void
define void @slot_in_loop(i1 %c) {
entry:
  %slot = alloca i32
  br label %loop
loop:
  call void @look(ptr %slot)
  store i32 1, ptr %slot
  br i1 %c, label %loop, label %after
after:
  store i8 2, ptr %slot
  br label %end
end:
  ret void
}

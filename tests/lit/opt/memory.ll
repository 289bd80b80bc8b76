; RUN: opt -passes=inferattrs,memcpyopt,gvn,dse,dce -verify-each -S %s | FileCheck %s
; RUN: opt -passes=gvn -enable-tbaa=false -S %s | FileCheck %s --check-prefix=UNTYPED

@text = private constant [6 x i8] c"hello\00"
@replaceable = weak constant i32 1
declare void @unknown()
declare i64 @strlen(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

; CHECK-LABEL: @by_type(
; CHECK: ret i32 1
; UNTYPED-LABEL: @by_type(
; UNTYPED: load i32
define i32 @by_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !4
  store float 2.0, ptr %q, !tbaa !5
  %r = load i32, ptr %p, !tbaa !4
  ret i32 %r
}

; CHECK-LABEL: @through_char(
; CHECK: load i32
define i32 @through_char(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !4
  store i8 2, ptr %q, !tbaa !6
  %r = load i32, ptr %p, !tbaa !4
  ret i32 %r
}

; CHECK-LABEL: @own(
; CHECK: ret i32 1
define i32 @own(ptr noalias %p) {
  store i32 1, ptr %p
  call void @unknown()
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @synchronized(
; CHECK: store i32 1
; CHECK: load atomic
; CHECK: load i32, ptr %p
define i32 @synchronized(ptr %p, ptr noalias %flag) {
  store i32 1, ptr %p
  %f = load atomic i32, ptr %flag acquire, align 4
  %r = load i32, ptr %p
  store i32 2, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @overwritten(
; CHECK-NEXT: store i32 2
; CHECK-NEXT: call void @unknown
; CHECK-NEXT: store volatile i32 3
; CHECK-NEXT: store i32 4
define void @overwritten(ptr %p) {
  store i32 1, ptr %p
  store i32 2, ptr %p
  call void @unknown()
  store volatile i32 3, ptr %p
  store i32 4, ptr %p
  ret void
}

; CHECK-LABEL: @in_one_arm(
; CHECK: else:
; CHECK-NEXT: call void @unknown
; CHECK-NEXT: load i32
; CHECK: phi i32 [ 7, %then ]
define i32 @in_one_arm(i1 %c, ptr %p) {
  br i1 %c, label %then, label %else
then:
  store i32 7, ptr %p
  br label %join
else:
  call void @unknown()
  br label %join
join:
  %r = load i32, ptr %p
  ret i32 %r
}

; CHECK-LABEL: @constants(
; CHECK-NEXT: load i32, ptr @replaceable
; CHECK-NEXT: add i32 %w, 5
define i32 @constants() {
  %n = call i64 @strlen(ptr @text)
  %t = trunc i64 %n to i32
  %w = load i32, ptr @replaceable
  %r = add i32 %t, %w
  ret i32 %r
}

; CHECK-LABEL: @temporary(
; CHECK-NEXT: call void @llvm.memmove.p0.p0.i64(ptr align 1 %to, ptr align 1 %from, i64 400
; CHECK-NEXT: ret void
define void @temporary(ptr %to, ptr %from) {
  %t = alloca [400 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %t, ptr %from, i64 400, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %t, i64 400, i1 false)
  ret void
}

; Values that merge keep only the promises that both made.
; CHECK-LABEL: @merged_flags(
; CHECK-NEXT: %a = fadd nnan float %x, %y
; CHECK-NOT: fadd
define float @merged_flags(float %x, float %y) {
  %a = fadd fast float %x, %y
  %b = fadd nnan float %y, %x
  %r = fmul float %a, %b
  ret float %r
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!3, !3, i64 0}
!6 = !{!1, !1, i64 0}

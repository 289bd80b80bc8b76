; RUN: opt -passes=instcombine -verify-each -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"
@line = constant [4 x i8] c"%s\0A\00"
@word = constant [5 x i8] c"word\00"
@plain = constant [3 x i8] c"%s\00"
@dot = constant [2 x i8] c".\00"
declare i32 @printf(ptr, ...)
declare i32 @fprintf(ptr, ptr, ...)
declare i32 @sprintf(ptr, ptr, ...)
declare ptr @strchr(ptr, i32)
declare double @pow(double, double)
declare double @sqrt(double)
declare float @floorf(float)

; CHECK-LABEL: @prints(
; CHECK-NEXT: call i32 @puts(ptr %text)
; CHECK-NEXT: call i32 @putchar(i32 signext 46)
; CHECK-NEXT: call i64 @fwrite(ptr @word, i64 4, i64 1, ptr %file)
; CHECK-NEXT: call void @llvm.memcpy{{.*}}@word, i64 5,
; CHECK-NEXT: %count = call i32 (ptr, ...) @printf(ptr @dot)
define i32 @prints(ptr %text, ptr %file) {
  call i32 (ptr, ...) @printf(ptr @line, ptr %text)
  call i32 (ptr, ...) @printf(ptr @dot)
  call i32 (ptr, ptr, ...) @fprintf(ptr %file, ptr @word)
  call i32 (ptr, ptr, ...) @sprintf(ptr %text, ptr @word)
  %count = call i32 (ptr, ...) @printf(ptr @dot)
  ret i32 %count
}

; CHECK-LABEL: @copies(
; CHECK-NEXT: call void @llvm.memcpy{{.*}}@word, i64 5,
; CHECK-NEXT: @sprintf(ptr %to, ptr @plain, ptr %unknown)
; CHECK-NEXT: ret i32 4
define i32 @copies(ptr %to, ptr %unknown) {
  %count = call i32 (ptr, ptr, ...) @sprintf(ptr %to, ptr @plain, ptr @word)
  call i32 (ptr, ptr, ...) @sprintf(ptr %to, ptr @plain, ptr %unknown)
  ret i32 %count
}

; CHECK-LABEL: @freestanding(
; CHECK-NEXT: @printf
define void @freestanding() "no-builtin-putchar" {
  call i32 (ptr, ...) @printf(ptr @dot)
  ret void
}

; CHECK-LABEL: @searches(
; CHECK-NEXT: ret ptr getelementptr inbounds (i8, ptr @word, i64 2)
define ptr @searches() {
  %r = call ptr @strchr(ptr @word, i32 114)
  ret ptr %r
}

; CHECK-LABEL: @computes(
; CHECK-NEXT: fmul double %x, %x
; CHECK-NEXT: call double @sqrt(
; CHECK-NEXT: call double @llvm.sqrt.f64(
; CHECK: call float @llvm.floor.f32(
define float @computes(double %x) {
  %square = call double @pow(double %x, double 2.0)
  %sets_errno = call double @sqrt(double %square)
  %root = call double @sqrt(double %sets_errno) memory(none)
  %narrow = fptrunc double %root to float
  %r = call float @floorf(float %narrow)
  ret float %r
}

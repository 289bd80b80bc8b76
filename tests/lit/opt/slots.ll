; RUN: opt -passes=sroa,instcombine -verify-each -S %s | FileCheck %s --check-prefixes=CHECK,LITTLE
; RUN: sed 's/"e-/"E-/' %s | opt -passes=sroa,instcombine -S | FileCheck %s --check-prefixes=CHECK,BIG
target datalayout = "e-i64:64"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @keep(ptr)

; CHECK-LABEL: @merge(
; CHECK-NOT: alloca
; CHECK: phi i32 [ 1, %entry ], [ %v, %then ]
define i32 @merge(i1 %c, i32 %v) {
entry:
  %s = alloca i32
  store i32 1, ptr %s
  br i1 %c, label %then, label %join
then:
  store i32 %v, ptr %s
  br label %join
join:
  %r = load i32, ptr %s
  ret i32 %r
}

; CHECK-LABEL: @first_byte(
; LITTLE-NEXT: ret i8 4
; BIG-NEXT: ret i8 1
define i8 @first_byte() {
  %s = alloca i32
  store i32 16909060, ptr %s
  %r = load i8, ptr %s
  ret i8 %r
}

; CHECK-LABEL: @copied_twice(
; CHECK-NEXT: ret i32 16843009
define i32 @copied_twice() {
  %a = alloca { ptr, i32, i32 }
  %b = alloca { ptr, i32, i32 }
  %holder = alloca ptr
  store ptr %b, ptr %holder
  call void @llvm.memset.p0.i64(ptr %a, i8 1, i64 16, i1 false)
  %p = load ptr, ptr %holder
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %a, i64 16, i1 false)
  %f = getelementptr i8, ptr %b, i64 12
  %r = load i32, ptr %f
  ret i32 %r
}

; Poison in one half must not reach the other.
; CHECK-LABEL: @half_poison(
; CHECK-NEXT: ret i16 257
define i16 @half_poison() {
  %s = alloca i32
  store i32 16843009, ptr %s
  store i16 poison, ptr %s
  %f = getelementptr i8, ptr %s, i64 2
  %r = load i16, ptr %f
  ret i16 %r
}

; CHECK-LABEL: @stays(
; CHECK-COUNT-2: alloca
; CHECK: store volatile
define void @stays() {
  %a = alloca i32
  %b = alloca i32
  store volatile i32 1, ptr %a
  call void @keep(ptr %b)
  ret void
}

; Memory that is declared as bytes is copied in words.
; CHECK-LABEL: @untyped(
; CHECK-COUNT-4: load i64
; CHECK-NOT: load
; CHECK: ret void
define void @untyped(ptr %to, ptr %from) {
  %s = alloca [32 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr %from, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %s, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @pair_in_slot(
; CHECK-NOT: insertvalue
; CHECK: phi i32 [ 2, %entry ], [ %v, %then ]
define i32 @pair_in_slot(i1 %c, i32 %v) {
entry:
  %s = alloca { i32, i32 }
  store { i32, i32 } { i32 1, i32 2 }, ptr %s
  br i1 %c, label %then, label %join
then:
  %pair = insertvalue { i32, i32 } zeroinitializer, i32 %v, 1
  store { i32, i32 } %pair, ptr %s
  br label %join
join:
  %both = load { i32, i32 }, ptr %s
  %r = extractvalue { i32, i32 } %both, 1
  ret i32 %r
}

; Each option takes away just what it names.
; RUN: opt -O2 -S %s | FileCheck %s --check-prefixes=VECTOR,UNROLLED,FOLDED
; RUN: opt -O2 -S %s -vectorize-loops=false -vectorize-slp=false | FileCheck %s --check-prefixes=SCALAR,UNROLLED,FOLDED
; RUN: opt -passes=loop-unroll-full -S %s -unroll-threshold=2 | FileCheck %s --check-prefix=ROLLED
; RUN: opt -O2 -S %s -disable-simplify-libcalls | FileCheck %s --check-prefix=CALLED --implicit-check-not=no-builtins
; RUN: opt -S %s -data-layout=E-p:32:32 | grep 'datalayout = "E-p:32:32"'
; RUN: opt -passes=internalize -internalize-public-api-list=sum,length -S %s | FileCheck %s --check-prefix=PUBLIC
target triple = "x86_64-linux-gnu"

; PUBLIC: define i32 @sum
; VECTOR: x i32>
; SCALAR-NOT: x i32>
define i32 @sum(ptr %numbers, i64 %count) {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %place = getelementptr inbounds i32, ptr %numbers, i64 %at
  %number = load i32, ptr %place
  %more = add i32 %sum, %number
  %next = add nuw nsw i64 %at, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %more
}

; PUBLIC: define internal void @thrice
; UNROLLED: @visit(i32 2)
; ROLLED: call void @visit(i32 %
define void @thrice() {
entry:
  br label %loop
loop:
  %at = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @visit(i32 %at)
  %next = add i32 %at, 1
  %done = icmp eq i32 %next, 3
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; PUBLIC: define i64 @length
; FOLDED: ret i64 2
; CALLED: call i64 @strlen
define i64 @length() {
  %length = call i64 @strlen(ptr @text)
  ret i64 %length
}

@text = constant [3 x i8] c"ab\00"
declare void @visit(i32)
declare i64 @strlen(ptr)

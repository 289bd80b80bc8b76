; RUN: opt -passes=memcpyopt -verify-each -S %s | FileCheck %s

@table = constant [4 x i32] [i32 1, i32 2, i32 3, i32 5], align 16
declare void @make(ptr sret([16 x i8]) captures(none))
declare void @look(ptr captures(none))
declare void @keep(ptr)

; CHECK-LABEL: @moved(
; CHECK-NEXT: %x = alloca [16 x i8], align 8
; CHECK-NEXT: call void @make(ptr sret([16 x i8]) %x)
; CHECK-NEXT: call void @keep(ptr %x)
define void @moved() {
  %temporary = alloca [16 x i8], align 8
  %x = alloca [16 x i8], align 4
  call void @make(ptr sret([16 x i8]) %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %x, ptr %temporary, i64 16, i1 false)
  call void @keep(ptr %x)
  ret void
}

; CHECK-LABEL: @both_needed(
; CHECK: call void @llvm.memcpy
define void @both_needed() {
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  call void @look(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @look(ptr %b)
  call void @look(ptr %a)
  ret void
}

; The next round finds the source as the round before left it.
; CHECK-LABEL: @needed_again(
; CHECK: call void @llvm.memcpy
define void @needed_again(i1 %more) {
entry:
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  br label %loop
loop:
  call void @look(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @look(ptr %b)
  br i1 %more, label %loop, label %end
end:
  ret void
}

; CHECK-LABEL: @fresh_each_round(
; CHECK: loop:
; CHECK-NEXT: call void @look(ptr %b)
; CHECK-NEXT: call void @look(ptr %b)
; CHECK-NEXT: br i1
define void @fresh_each_round(i1 %more) {
entry:
  %a = alloca [16 x i8]
  %b = alloca [16 x i8]
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @look(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @look(ptr %b)
  br i1 %more, label %loop, label %end
end:
  ret void
}

; CHECK-LABEL: @returned(
; CHECK-NEXT: call void @look(ptr %result)
; CHECK-NEXT: ret void
define void @returned(ptr sret([16 x i8]) noalias dead_on_unwind align 8 %result) {
  %a = alloca [16 x i8], align 8
  call void @look(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %a, i64 16, i1 false)
  ret void
}

; CHECK-LABEL: @into_field(
; CHECK: [[FIELD:%.+]] = getelementptr i8, ptr %whole, i32 8
; CHECK: call void @make(ptr sret([16 x i8]) [[FIELD]])
; CHECK-NOT: @llvm.memcpy
; CHECK: ret void
define void @into_field() {
  %whole = alloca [24 x i8], align 8
  %part = alloca [16 x i8], align 8
  call void @make(ptr sret([16 x i8]) %part)
  %field = getelementptr i8, ptr %whole, i64 8
  call void @llvm.memcpy.p0.p0.i64(ptr %field, ptr %part, i64 16, i1 false)
  call void @look(ptr %whole)
  ret void
}

; CHECK-LABEL: @only_read(
; CHECK-NEXT: getelementptr i32, ptr @table, i64 %i
define i32 @only_read(i64 %i) {
  %local = alloca [4 x i32], align 16
  call void @llvm.memcpy.p0.p0.i64(ptr %local, ptr @table, i64 16, i1 false)
  %p = getelementptr i32, ptr %local, i64 %i
  %r = load i32, ptr %p
  ret i32 %r
}

; With the release named, gvn only reuses values, and answers in the dialect of the input.
; RUN: opt --llvm-version=9 -S -objc-arc-aa -gvn %s | FileCheck %s --check-prefixes=CHECK,ARC
; RUN: opt --llvm-version=9 -S -gvn %s | FileCheck %s --check-prefixes=CHECK,PLAIN
; RUN: opt -S -objc-arc-aa -gvn %s | FileCheck %s --check-prefix=CURRENT

%Cell = type { i32, i8* }

declare i8* @llvm.objc.retain(i8*)
declare void @llvm.objc.release(i8*)

; CHECK: %slot = getelementptr %Cell, %Cell* %cell, i64 0, i32 1
; CHECK-NOT: getelementptr
; ARC: call void @llvm.objc.release(i8* %first)
; PLAIN: %second = load i8*, i8** %slot
; CHECK: %third = load i8*, i8** %slot
; CURRENT: call void @llvm.objc.release(ptr %first)
define i8* @reload(%Cell* %cell) {
  %slot = getelementptr %Cell, %Cell* %cell, i64 0, i32 1
  %first = load i8*, i8** %slot
  %retained = call i8* @llvm.objc.retain(i8* %first)
  %same = getelementptr %Cell, %Cell* %cell, i64 0, i32 1
  %second = load i8*, i8** %same
  call void @llvm.objc.release(i8* %second)
  %third = load i8*, i8** %same
  ret i8* %third
}

; A value that became a constant keeps its type.
; RUN: opt -S -objc-arc %s | FileCheck %s --check-prefix=CAST
; CAST: %cast = bitcast i8* bitcast (%Cell* @inert to i8*) to i32*
@inert = global %Cell zeroinitializer #0

define i32* @constant() {
  %retained = call i8* @llvm.objc.retain(i8* bitcast (%Cell* @inert to i8*))
  %cast = bitcast i8* %retained to i32*
  ret i32* %cast
}

attributes #0 = { "objc_arc_inert" }

; The bitcode of LLVM 14 and its text are upgraded alike.
; REQUIRES: llvm-as-14
; RUN: %{llvm-as-14} < %s | llvm-dis | FileCheck %s
; RUN: irkit upgrade %s | FileCheck %s

%list = type { %list*, i32 }
; CHECK: %list = type { ptr, i32 }

@flag = global i8 0

; CHECK-LABEL: define i32 @f(ptr byval(%list) %p)
; CHECK-NEXT:    %field = getelementptr %list, ptr %p, i64 0, i32 1
; CHECK:         call void @llvm.memset.p0.i64(ptr %bytes, i8 0, i64 4, i1 false)
; CHECK-NEXT:    [[BITS:%.*]] = and i32 ptrtoint (ptr @flag to i32), 7
; CHECK-NEXT:    ret i32 [[BITS]]
define i32 @f(%list* byval(%list) %p) {
  %field = getelementptr %list, %list* %p, i64 0, i32 1
  %bytes = bitcast i32* %field to i8*
  call void @llvm.memset.p0i8.i64(i8* %bytes, i8 0, i64 4, i1 false)
  ret i32 and (i32 ptrtoint (i8* @flag to i32), i32 7)
}

; CHECK-LABEL: define void @jump(i32 %x)
; CHECK-NEXT:    callbr void asm "jmp ${1:l}", "r,!i"(i32 %x)
; CHECK-NEXT:      to label %next [label %away]
define void @jump(i32 %x) {
  callbr void asm "jmp ${1:l}", "r,i"(i32 %x, i8* blockaddress(@jump, %away)) to label %next [label %away]
next:
  ret void
away:
  ret void
}

declare void @llvm.memset.p0i8.i64(i8*, i8, i64, i1)

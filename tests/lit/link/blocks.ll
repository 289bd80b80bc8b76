; A group of blocks becomes a function, with its inputs as parameters and a result that tells its exit.
; RUN: llvm-extract -S -bb 'sum:head;body' -bb sum:end %s | FileCheck %s --implicit-check-not='@sum('
; CHECK: define dso_local i1 @sum.head(i32 %limit, i32 %[[START:.*]], ptr %next.out)
; CHECK: phi i32 [ %next, %body ], [ %[[START]], %newFuncRoot ]
; CHECK: %next = add
; CHECK-NEXT: store i32 %next, ptr %next.out
; CHECK: early.exitStub:
; CHECK-NEXT: ret i1 true
; CHECK: define dso_local void @sum.end()

; RUN: not llvm-extract -S -bb 'sum:body;head' %s 2>&1 | FileCheck %s --check-prefix=ENTRY
; ENTRY: the block 'head' is entered from outside the group
; RUN: not llvm-extract -S -bb sum:none %s 2>&1 | FileCheck %s --check-prefix=MISSING
; MISSING: the function 'sum' has no block 'none'
define i32 @sum(i32 %limit) {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %is_odd = trunc i32 %i to i1
  br i1 %is_odd, label %early, label %body
body:
  %next = add i32 %i, 2
  %goes_on = icmp ult i32 %next, %limit
  br i1 %goes_on, label %head, label %end
early:
  ret i32 0
end:
  ret i32 %next
}

; RUN: llvm-reduce --test=grep --test-arg=-q --test-arg='= frem' %s -o %t.one -j1
; RUN: FileCheck %s --implicit-check-not={{.}} --match-full-lines < %t.one
; CHECK:      define void @f() {
; CHECK-NEXT: entry:
; CHECK-NEXT:   %rest = frem double 0.000000e+00, 0.000000e+00
; CHECK-NEXT:   ret void
; CHECK-NEXT: }

; The number of threads makes no difference.
; RUN: llvm-reduce --test=grep --test-arg=-q --test-arg='= frem' %s -o %t.many -j4 && cmp %t.one %t.many

; RUN: llvm-reduce --test=grep --test-arg=-q --test-arg='!range' %s -o - | FileCheck %s --check-prefix=RANGE
; RANGE-NOT: @table
; RANGE: load i32, ptr null, align 4, !range !0{{$}}
; RANGE-NOT: !notes

; RUN: not llvm-reduce --test=false %s -o %t.none 2>&1 | FileCheck %s --check-prefix=DULL
; DULL: the input is not interesting

@table = constant [2 x ptr] [ptr @f, ptr @g]
@count = global i32 3

define internal i32 @g(i32 noundef %x) nounwind {
  %n = load volatile i32, ptr @count, !range !0, !note !1
  %sum = add nsw i32 %n, %x
  ret i32 %sum
}

define double @f(i32 %n, double %x) personality ptr @personality {
entry:
  %k = invoke i32 @g(i32 %n) to label %choose unwind label %pad
choose:
  switch i32 %k, label %done [ i32 1, label %loop
                               i32 2, label %done ]
loop:
  %value = phi double [ %x, %choose ], [ %rest, %loop ]
  %rest = frem fast double %value, 2.5
  %again = fcmp ogt double %rest, 1.0
  br i1 %again, label %loop, label %done
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
done:
  %result = phi double [ %x, %choose ], [ %x, %choose ], [ %rest, %loop ]
  ret double %result
}

declare i32 @personality(...)

!notes = !{!1}
!0 = !{i32 0, i32 9}
!1 = !{!"note", !0}

; RUN: opt -passes=lcssa -verify-each -S %s | FileCheck %s --check-prefix=LCSSA
; RUN: opt -passes=reg2mem -verify-each -S %s | FileCheck %s --check-prefix=MEMORY --implicit-check-not=phi
; RUN: opt -passes=lower-switch -verify-each -S %s | FileCheck %s --check-prefix=SWITCH --implicit-check-not='switch i32'
; RUN: opt -passes=mergereturn -verify-each -S %s | FileCheck %s --check-prefix=RETURN
; RUN: opt -passes=break-crit-edges -verify-each -S %s | FileCheck %s --check-prefix=EDGES
; RUN: opt -passes=lower-invoke,unreachableblockelim -S %s | FileCheck %s --check-prefix=CALL
; RUN: opt -passes=instnamer,name-anon-globals,strip-dead-prototypes -S %s \
; RUN:   | FileCheck %s --check-prefix=NAMES --implicit-check-not=@unused
; RUN: irkit fuzz --routes opt --count 10 --no-reduce -o %t \
; RUN:   --passes sroa,lcssa,lower-switch,break-crit-edges,mergereturn,reg2mem,mem2reg,lcssa

; NAMES: @anon.{{[0-9a-f]+}}.0 = private global i32 1
@0 = private global i32 1
declare void @unused()
declare i32 @may_throw()
declare i32 @personality(...)

; LCSSA-LABEL: @nested(
; LCSSA: latch:
; LCSSA-NEXT: %sum.lcssa = phi i32 [ %sum, %inner ]
; LCSSA: end:
; LCSSA-NEXT: %sum.lcssa.lcssa = phi i32 [ %sum.lcssa, %latch ]
; LCSSA-NEXT: ret i32 %sum.lcssa.lcssa
; MEMORY-LABEL: @nested(
; MEMORY: end:
; MEMORY-NEXT: load i32
; EDGES-LABEL: @nested(
; EDGES: br i1 %again, label %[[BACK:[0-9]+]], label %latch
; EDGES: [[BACK]]:
; EDGES-NEXT: br label %inner
define i32 @nested(i32 %n, i1 %more) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %i = phi i32 [ 0, %outer ], [ %sum, %inner ]
  %sum = add i32 %i, 1
  %again = icmp ult i32 %sum, %n
  br i1 %again, label %inner, label %latch
latch:
  br i1 %more, label %outer, label %end
end:
  ret i32 %sum
}

; SWITCH-LABEL: @choose(
; SWITCH: icmp slt i32 %x, 5
; SWITCH: icmp eq i32 %x, -1
; RETURN-LABEL: @choose(
; RETURN-NOT: ret i32
; RETURN: UnifiedReturnBlock:
; RETURN-NEXT: [[RESULT:%.+]] = phi i32 [ 1, %low ], [ %r, %end ]
; RETURN-NEXT: ret i32 [[RESULT]]
define i32 @choose(i32 %x) {
entry:
  switch i32 %x, label %end [ i32 5, label %end  i32 -1, label %low  i32 9, label %low ]
low:
  ret i32 1
end:
  %r = phi i32 [ 7, %entry ], [ 7, %entry ]
  ret i32 %r
}

; CALL-LABEL: @catches(
; CALL-NEXT: call i32 @may_throw()
; CALL-NOT: landingpad
; NAMES: define i32 @catches(i32 %arg)
; NAMES-NEXT: bb:
; NAMES-NEXT: %i = invoke
define i32 @catches(i32 %0) personality ptr @personality {
  %2 = invoke i32 @may_throw() to label %done unwind label %pad
done:
  ret i32 %2
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  ret i32 %0
}

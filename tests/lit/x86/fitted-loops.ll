; A short hot loop lies in one line of the cache, and one that is said to end soon is not worth any padding.
; REQUIRES: llvm-objdump
; RUN: llc -O2 -mtriple=x86_64-linux-gnu -filetype=obj %s -o %t.o
; RUN: %{llvm-objdump} -d --no-show-raw-insn %t.o | FileCheck %s

; CHECK: {{^ +40:.*}}movups
; CHECK: addps
; CHECK: jne{{.*}}0x40
; CHECK-NOT: nop
; CHECK: mulps
define void @adds_vectors(ptr %to, ptr %from, i64 %count) {
entry:
  br label %long
long:
  %i = phi i64 [ 0, %entry ], [ %i.next, %long ]
  %source = getelementptr <12 x float>, ptr %from, i64 %i
  %target = getelementptr <12 x float>, ptr %to, i64 %i
  %a = load <12 x float>, ptr %source, align 4
  %b = load <12 x float>, ptr %target, align 4
  %sum = fadd <12 x float> %a, %b
  store <12 x float> %sum, ptr %target, align 4
  %i.next = add i64 %i, 1
  %i.more = icmp ne i64 %i.next, %count
  br i1 %i.more, label %long, label %short
short:
  %j = phi i64 [ 0, %long ], [ %j.next, %short ]
  %place = getelementptr <4 x float>, ptr %from, i64 %j
  %c = load <4 x float>, ptr %place, align 4
  %square = fmul <4 x float> %c, %c
  store <4 x float> %square, ptr %place, align 4
  %j.next = add i64 %j, 1
  %j.more = icmp ne i64 %j.next, %count
  br i1 %j.more, label %short, label %done, !prof !{!"branch_weights", i32 1, i32 1}
done:
  ret void
}

; RUN: llc -stop-after=legalize %s -o - | FileCheck %s --check-prefix=LEGAL
; LEGAL: ; *** 'wide' after legalize ***
; LEGAL-NOT: add i128
; LEGAL: ret i64

; RUN: llc -print-after=select,allocate %s -o %t.s 2>&1 | FileCheck %s && grep adcq %t.s
; CHECK: ; *** 'wide' after select ***
; CHECK: %[[LOW:[0-9]+]]<r{{[0-9]+}}>, {{.*}} = ENTRY
; CHECK: = add{{.*}}.8
; CHECK: ; *** 'wide' after allocate ***
; CHECK: %[[LOW]](r{{[0-9]+}}), {{.*}} = ENTRY
; CHECK-NOT: ***

; RUN: llc -O0 -print-after-all %s -o %t.s 2>&1 | grep "after" | count 6
; RUN: not llc -stop-after=finalize-isel %s -o - 2>&1 | FileCheck %s --check-prefix=UNKNOWN
; UNKNOWN: prepare, legalize, select, improve, allocate, layout

target triple = "x86_64-unknown-linux-gnu"

define i128 @wide(i128 %a, i128 %b) {
  %sum = add i128 %a, %b
  ret i128 %sum
}

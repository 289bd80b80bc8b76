; RUN: opt -bool-ret-to-int -print-before=bool-ret-to-int -print-after-all -filter-print-funcs=first -disable-output %s \
; RUN:   2>&1 | FileCheck %s --check-prefix=AROUND --implicit-check-not=Dump
; AROUND: *** IR Dump Before bool-ret-to-int on first ***
; AROUND: ret i1 %r
; AROUND: *** IR Dump After bool-ret-to-int on first ***
; AROUND: ret i1 %backToBool

; RUN: opt -bool-ret-to-int -print-changed -disable-output %s 2>&1 | FileCheck %s --check-prefix=CHANGED
; CHANGED: on first ***
; CHANGED: on idle omitted because no change ***
; CHANGED-NEXT: on second ***
; CHANGED-NOT: on untouchable

; RUN: opt -bool-ret-to-int -opt-bisect-limit=2 -S %s 2>&1 | FileCheck %s --check-prefix=BISECT
; BISECT: BISECT: running pass (1) bool-ret-to-int on first
; BISECT-NEXT: BISECT: running pass (2) bool-ret-to-int on idle
; BISECT-NEXT: BISECT: NOT running pass (3) bool-ret-to-int on second
; BISECT: ret i1 %backToBool
; BISECT-NOT: backToBool

; RUN: opt -bool-ret-to-int -stats -time-passes -disable-output %s 2>&1 | FileCheck %s --check-prefix=FIGURES
; FIGURES: 2 bool-ret-to-int - returned values widened
; FIGURES: %) bool-ret-to-int
; FIGURES: %) Total

declare i1 @ask()

define i1 @first() {
  %r = call i1 @ask()
  ret i1 %r
}

define void @idle() {
  ret void
}

define i1 @second() {
  %r = call i1 @ask()
  ret i1 %r
}

define i1 @untouchable() noinline optnone {
  %r = call i1 @ask()
  ret i1 %r
}

; RUN: opt -passes=dot-cfg -cfg-dot-filename-prefix=%t -disable-output %s
; RUN: FileCheck %s --check-prefix=GRAPH < %t.pick.dot
; GRAPH: digraph "CFG for 'pick' function"
; GRAPH: b0 [label="entry:\l{{.*}}br i1 %c, label %yes, label %no\l"]
; GRAPH-NEXT: b0 -> b1 [label="true"]
; GRAPH-NEXT: b0 -> b2 [label="false"]
; GRAPH-NEXT: b1 [label="yes:\l ret i32 1\l"]

; RUN: opt -passes=dse,mem2reg --report=%t.html -disable-output %s
; RUN: FileCheck %s --check-prefix=PAGE < %t.html
; PAGE: What each pass did to @pick
; PAGE: No change: dse
; PAGE-NEXT: <summary>mem2reg <small>+1 −4</small>
; PAGE: <ins>+ ret i32 2</ins>

; RUN: not opt -O1 --report=%t.html --report-function=other %s 2>&1 | FileCheck %s --check-prefix=MISSING
; MISSING: the module defines no function 'other'
define i32 @pick(i1 %c) {
entry:
  %s = alloca i32
  store i32 2, ptr %s
  br i1 %c, label %yes, label %no
yes:
  ret i32 1
no:
  %v = load i32, ptr %s
  ret i32 %v
}

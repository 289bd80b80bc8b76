; Darwin's code cannot run here. Instead our object must be what llvm-mc makes of our assembly text: the same sections,
; bytes, relocations, data-in-code marks, indirect symbols and symbols.

; RUN: llc -mtriple=thumbv7-apple-ios -verify-machineinstrs %s -o - | FileCheck %s

; DEFINE: %{flags} = -O0
; DEFINE: %{dump} = %{llvm-objdump} -h -s %t.o && %{llvm-objdump} --macho -r --data-in-code --indirect-symbols %t.o && %{llvm-nm} -m %t.o
; DEFINE: %{compare} = llc -mtriple=thumbv7-apple-ios %{flags} -filetype=obj %s -o %t.o && ( %{dump} ) > %t.ours && \
; DEFINE:   llc -mtriple=thumbv7-apple-ios %{flags} %s -o - | %{llvm-mc} -triple=thumbv7-apple-ios -filetype=obj -o %t.o && \
; DEFINE:   ( %{dump} ) > %t.theirs && diff %t.ours %t.theirs
; RUN: %{compare}
; RUN: FileCheck %s --check-prefix=OBJECT < %t.ours
; REDEFINE: %{flags} = -O2 -relocation-model=static
; RUN: %{compare}
; REDEFINE: %{flags} = -O2 -relocation-model=dynamic-no-pic
; RUN: %{compare}

; OBJECT: mach-o arm
; OBJECT-DAG: JUMP_TABLE8
; OBJECT-DAG: SECTDIF
; OBJECT-DAG: weak external _shared

@outside = external global i32
@counter = internal global [4 x i32] zeroinitializer
@shared = weak global i32 1
@hidden = hidden global i32 0
@merged = common global i64 0
@text = private unnamed_addr constant [3 x i8] c"hi\00", align 1
@table = constant [4 x ptr] [ptr @outside, ptr @helper, ptr getelementptr (i8, ptr @counter, i32 8), ptr @shared]
@distance = constant i32 sub (i32 ptrtoint (ptr @table to i32), i32 ptrtoint (ptr @distance to i32))
@placed = global i16 3, section "__DATA,__mine,regular,no_dead_strip"
@own = thread_local global i32 7
@theirs = external thread_local global i32
@other_name = alias i32, ptr @hidden
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @helper, ptr null }]

declare void @use(...)
declare extern_weak void @perhaps()

; CHECK-LABEL: _addresses:
; CHECK: push {{.*}}r7, lr}
; CHECK-NEXT: {{mov|add}} r7, sp
; CHECK: bl _use
; CHECK: .data_region
; CHECK: .long L_outside$non_lazy_ptr-(L{{.*}}+4)
; CHECK: .long _counter-(L{{.*}}+4)
define void @addresses() {
  call void (...) @use(ptr @outside, ptr @counter, ptr @shared, ptr @merged, ptr @text, ptr @helper, ptr @own, ptr @theirs)
  call void @helper()
  call void @replaceable()
  tail call void @perhaps()
  ret void
}

define internal void @helper() {
  ret void
}

; CHECK: .weak_definition _replaceable
define linkonce_odr void @replaceable() {
  ret void
}

; CHECK-LABEL: _choose:
; CHECK: tbb [pc, r{{[0-9]}}]
; CHECK: .data_region jt8
define double @choose(i32 %which, double %x) {
  switch i32 %which, label %other [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d  i32 4, label %a ]
a:
  %sum = fadd double %x, 0.1
  ret double %sum
b:
  ret double 2.0
c:
  ret double 3.0
d:
  ret double 4.0
other:
  ret double %x
}

; CHECK: .indirect_symbol _outside
; CHECK: .zerofill __DATA,__bss,_counter,16,2
; CHECK: .weak_reference _perhaps
; CHECK: .subsections_via_symbols

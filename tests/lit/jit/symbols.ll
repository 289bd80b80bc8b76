; REQUIRES: target={{x86_64.*linux.*}}
; RUN: rm -rf %t && mkdir %t
; RUN: echo 'int base = 30; __thread int extra = 7; int twice(int n) { return 2 * n; }' > %t/part.c
; RUN: %{cc} -shared -fPIC %t/part.c -o %t/libpart.so
; RUN: lli -load=%t/libpart.so %s a b; test $? = 43
; RUN: irkit run -L %t -l part -l m %s a; test $? = 41
; RUN: lli -load %t/libpart.so -entry-function=narrow %s; test $? = 1
; RUN: lli -load %t/libpart.so -entry-function=nothing %s

; An archive needs a linker.
; RUN: mkdir %t/static && %{cc} -c -fPIC %t/part.c -o %t/part.o && ar rc %t/static/libpart.a %t/part.o
; RUN: irkit run -L %t/static -l part %s; test $? = 39

; RUN: not lli %s 2>&1 | FileCheck %s --check-prefix=MISSING
; MISSING: lli: error: undefined symbols:
; MISSING-DAG: 'twice'
; MISSING-DAG: 'base'
; RUN: not lli -load=%t/none.so %s 2>&1 | FileCheck %s --check-prefix=LIBRARY
; LIBRARY: lli: error: cannot load '{{.*}}none.so'
; RUN: not lli -entry-function=odd %s 2>&1 | FileCheck %s --check-prefix=ODD
; ODD: lli: error: @odd has other parameters than those of a C main
; RUN: not lli -mtriple=s390x-linux-gnu -load=%t/libpart.so %s 2>&1 | FileCheck %s --check-prefix=FOREIGN
; FOREIGN: lli: error: the interpreter cannot call into a library

@base = external dso_local global i32
@extra = external thread_local(initialexec) global i32
@sum = common global i32 0

declare dso_local i32 @twice(i32)

define i32 @main(i32 %count) {
  %base = load i32, ptr @base
  %extra = load i32, ptr @extra
  %twice = call i32 @twice(i32 %count)
  %both = add i32 %base, %extra
  %old = atomicrmw add ptr @sum, i32 %both monotonic
  %sum = load i32, ptr @sum
  %all = add i32 %sum, %twice
  ret i32 %all
}

define internal i1 @narrow() {
  ret i1 true
}

define void @nothing() {
  %ignored = call i32 @twice(i32 4)
  ret void
}

define i32 @odd(double %x) {
  ret i32 0
}

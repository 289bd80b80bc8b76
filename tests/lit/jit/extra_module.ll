; The modules use each other, compiled and interpreted, and each keeps its own local names.
; RUN: split-file %s %t
; RUN: lli -extra-module=%t/extra.ll %t/main.ll
; RUN: lli -force-interpreter -extra-module %t/extra.ll %t/main.ll
; RUN: not lli -extra-module=%t/main.ll %t/main.ll 2>&1 | FileCheck %s
; CHECK: is defined twice

;--- main.ll
@base = global i32 40
@own = internal global i32 42
declare i32 @answer()
define i32 @main() {
  %found = call i32 @answer()
  %wanted = load i32, ptr @own
  %difference = sub i32 %found, %wanted
  ret i32 %difference
}

;--- extra.ll
@base = external global i32
@own = internal global i32 2
define i32 @answer() {
  %first = load i32, ptr @base
  %second = load i32, ptr @own
  %sum = add i32 %first, %second
  ret i32 %sum
}

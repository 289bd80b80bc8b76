; A panic names its place, on a worker thread too. Passes leave the `optnone` functions alone.
; RUN: (cat %s; printf 'define i32 @g%%d(i32 %%%%x) noinline optnone {\n%%%%y = mul i32 %%%%x, %%%%x\nret i32 %%%%y\n}\n' $(seq 4000)) > %t.ll
; RUN: for file in %s %t.ll; do (opt -passes=trigger-crash-function "$file" -o /dev/null 2>&1 || true) | FileCheck %s --check-prefixes=CHECK,OPT || exit; done
; RUN: for file in %s %t.ll; do (llc -trigger-crash=broken -mtriple=x86_64 -O0 "$file" -o /dev/null 2>&1 || true) | FileCheck %s --check-prefixes=CHECK,LLC || exit; done
; OPT: opt: this is a bug in irkit {{.*}}, in the pass 'trigger-crash-function' on @broken.
; LLC: llc: this is a bug in irkit {{.*}} of code generation, in function 'broken'.
; CHECK: irkit llvm-reduce --test=
define i32 @broken(i32 %x) {
  ret i32 %x
}

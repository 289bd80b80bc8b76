; A panic names its place, on a worker thread too. These calls lack arguments, which only the verifier would notice.
; RUN: (cat %s; printf 'define i32 @g%%d(i32 %%%%x) {\n%%%%y = mul i32 %%%%x, %%%%x\nret i32 %%%%y\n}\n' $(seq 4000)) > %t.ll
; RUN: for file in %s %t.ll; do (opt -disable-verify -passes=gvn "$file" -o /dev/null 2>&1 || true) | FileCheck %s --check-prefixes=CHECK,OPT || exit; done
; RUN: for file in %s %t.ll; do (llc -disable-verify -mtriple=x86_64 -O0 "$file" -o /dev/null 2>&1 || true) | FileCheck %s --check-prefixes=CHECK,LLC || exit; done
; OPT: opt: this is a bug in irkit {{.*}}, in the pass 'gvn' on @broken.
; LLC: llc: this is a bug in irkit {{.*}} of code generation, in function 'broken'.
; CHECK: irkit llvm-reduce --test=
define i32 @broken(i32 %x) {
  %a = call i32 @llvm.smax.i32(i32 %x)
  %b = call i32 @llvm.fshl.i32(i32 %a)
  ret i32 %b
}

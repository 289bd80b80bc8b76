; What the interpreter cannot do is an error, and never a wrong result or a crash.
; RUN: not lli -force-interpreter -entry-function=external %s 2>&1 | FileCheck %s --check-prefix=EXTERNAL
; RUN: not lli -force-interpreter -entry-function=recurse %s 2>&1 | FileCheck %s --check-prefix=RECURSE
; RUN: not lli -force-interpreter -entry-function=spin --max-steps=1000 %s 2>&1 | FileCheck %s --check-prefix=SPIN
; RUN: not lli -force-interpreter -entry-function=huge %s 2>&1 | FileCheck %s --check-prefix=HUGE
; RUN: not lli -force-interpreter %s 2>&1 | FileCheck %s --check-prefix=MAIN
; RUN: lli -force-interpreter -entry-function=trap %s; test $? = 134
; RUN: lli -force-interpreter -entry-function=count %s -a b; test $? = 3

; MAIN: error: the module does not define @main
; EXTERNAL: error: the interpreter does not support the external function @fork
declare i32 @fork()
define void @external() {
  call i32 @fork()
  ret void
}

; RECURSE: does not support calls nested more than 200000 deep
; RECURSE: more calls
define void @recurse() {
  call void @recurse()
  ret void
}

; SPIN: the program reached the limit of steps
define void @spin() {
  br label %loop
loop:
  br label %loop
}

; HUGE: does not support allocating
define void @huge() {
  alloca i64, i64 -1
  ret void
}

define void @trap() {
  call void @llvm.trap()
  unreachable
}

define i32 @count(i32 %count, ptr %words) {
  ret i32 %count
}

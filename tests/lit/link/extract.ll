; RUN: llvm-extract -S -func=main %s | FileCheck %s --implicit-check-not=@leaf --implicit-check-not=@count
; CHECK: declare hidden i32 @helper()
; CHECK: define i32 @main()

; RUN: llvm-extract -S -rfunc='^ma' -recursive %s | FileCheck %s --check-prefix=RECURSIVE
; RECURSIVE: @count = external hidden global i32
; RECURSIVE: define weak_odr i32 @leaf()

; The two parts of a module link into a program that works.
; RUN: llvm-extract -func=helper -glob=count %s -o %t.chosen.bc
; RUN: llvm-extract -func=helper -glob=count -delete %s -o %t.rest.bc
; RUN: llvm-link %t.chosen.bc %t.rest.bc | lli

; RUN: not llvm-extract -S -func=count %s 2>&1 | FileCheck %s --check-prefix=MISSING
; MISSING: error: there is no function 'count'

@count = internal global i32 7

define linkonce_odr i32 @leaf() {
  %value = load i32, ptr @count
  ret i32 %value
}

define internal i32 @helper() {
  %value = call i32 @leaf()
  ret i32 %value
}

define i32 @main() {
  %value = call i32 @helper()
  %status = sub i32 %value, 7
  ret i32 %status
}

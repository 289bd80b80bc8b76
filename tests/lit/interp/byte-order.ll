; RUN: lli -force-interpreter -mtriple=x86_64-linux-gnu %s | FileCheck %s --check-prefix=LITTLE -DSIZE=8
; RUN: lli -force-interpreter -mtriple=thumbv7-linux-gnueabihf %s | FileCheck %s --check-prefix=LITTLE -DSIZE=4
; RUN: lli -force-interpreter -mtriple=s390x-linux-gnu %s | FileCheck %s --check-prefix=BIG
; LITTLE: 56 03 20001 [[SIZE]]
; BIG:    02 c0 10002 8

@format = constant [21 x i8] c"%02hhx %02hhx %x %d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %p = alloca i32
  store i20 u0x23456, ptr %p
  %first = load i8, ptr %p
  %mask = bitcast <8 x i1> <i1 1, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 0> to i8
  store <2 x i16> <i16 1, i16 2>, ptr %p
  %word = load i32, ptr %p
  %size = ptrtoint ptr getelementptr (ptr, ptr null, i32 1) to i32
  call i32 (ptr, ...) @printf(ptr @format, i8 %first, i8 %mask, i32 %word, i32 %size)
  ret i32 0
}

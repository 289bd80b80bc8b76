; Optimized code does not repeat itself, and tests bits with the narrow instructions.

; RUN: llc -O2 -mtriple=thumbv7-linux-gnueabihf -verify-machineinstrs %s -o %t.s
; RUN: FileCheck %s < %t.s
; RUN: %{cc-arm} %t.s -o %t && %{qemu-arm} %t

; CHECK-LABEL: far_fields:
; CHECK: add.w {{.*}}#4096
; CHECK-NOT: #4096
; CHECK: bx lr
define i32 @far_fields(ptr %p) {
  %first = getelementptr i8, ptr %p, i32 5000
  %second = getelementptr i8, ptr %p, i32 5100
  %a = load i32, ptr %first
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: bits:
; CHECK: lsls {{.*}}#28
; CHECK: lsls {{.*}}#25
define i32 @bits(i8 %x) noinline {
  %low = and i8 %x, 15
  %has_none = icmp eq i8 %low, 0
  %first = select i1 %has_none, i32 1, i32 2
  %bit = and i8 %x, 64
  %has_bit = icmp ne i8 %bit, 0
  %result = select i1 %has_bit, i32 %first, i32 3
  ret i32 %result
}

; The byte that goes round the loop needs no extension.
; CHECK-LABEL: search:
; CHECK-NOT: uxtb
; CHECK-LABEL: powers:
define i32 @search(ptr %p, i32 %count) {
entry:
  %is_empty = icmp eq i32 %count, 0
  br i1 %is_empty, label %done, label %loop
loop:
  %index = phi i32 [ %count, %entry ], [ %next, %loop ]
  %byte = phi i8 [ 0, %entry ], [ %new, %loop ]
  %wide = zext i8 %byte to i32
  %next = xor i32 %index, %wide
  %at = getelementptr i8, ptr %p, i32 %next
  %new = load i8, ptr %at
  %goes_on = icmp ne i32 %next, 4661
  br i1 %goes_on, label %loop, label %done
done:
  ret i32 0
}

; A bit for each way to ask for a power of two.
; CHECK-NOT: 0x55555555
; CHECK-LABEL: main:
define i32 @powers(i32 %x) noinline {
  %count = call i32 @llvm.ctpop.i32(i32 %x)
  %few = icmp ult i32 %count, 2
  %many = icmp ugt i32 %count, 1
  %one = icmp eq i32 %count, 1
  %other = icmp ne i32 %count, 1
  %a = select i1 %few, i32 1, i32 0
  %b = select i1 %many, i32 2, i32 %a
  %c = select i1 %one, i32 4, i32 0
  %d = select i1 %other, i32 8, i32 %c
  %all = or i32 %b, %d
  ret i32 %all
}

define i32 @main() {
  %zero = call i32 @powers(i32 0)
  %top = call i32 @powers(i32 -2147483648)
  %six = call i32 @powers(i32 6)
  %first = call i32 @bits(i8 -64)
  %second = call i32 @bits(i8 72)
  %third = call i32 @bits(i8 -80)
  %a = mul i32 %zero, %first
  %b = mul i32 %top, %second
  %c = mul i32 %six, %third
  %ab = add i32 %a, %b
  %all = add i32 %ab, %c
  %status = sub i32 %all, 49
  ret i32 %status
}

declare i32 @llvm.ctpop.i32(i32)

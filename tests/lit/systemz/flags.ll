; A compare with zero goes only where the condition code of the instruction before it gives the same answer.

; RUN: llc -O2 -mtriple=s390x-linux-gnu -mcpu=z13 -verify-machineinstrs %s -o %t.s
; RUN: FileCheck %s < %t.s
; RUN: %{cc-s390x} %t.s -o %t && %{qemu-s390x} %t

@sink = global i64 0

; CHECK-LABEL: loaded:
; CHECK: ltg
; CHECK-NEXT: j{{l|nl|he}}
define i64 @loaded(ptr %p) noinline {
  %value = load i64, ptr %p
  %is_negative = icmp slt i64 %value, 0
  br i1 %is_negative, label %yes, label %no
yes:
  store volatile i64 %value, ptr @sink
  ret i64 1
no:
  ret i64 %value
}

; An overflow gives code 3, which must count as unequal.
; CHECK-LABEL: stepped:
; CHECK: ahi
; CHECK-NEXT: j{{e|ne}}
define i32 @stepped(i32 %x) noinline {
  %next = add i32 %x, -1
  %is_more = icmp ne i32 %next, 0
  br i1 %is_more, label %yes, label %no
yes:
  ret i32 %next
no:
  store volatile i64 0, ptr @sink
  ret i32 7
}

; CHECK-LABEL: sum:
; CHECK: chi
define i32 @sum(i32 %x, i32 %y) noinline {
  %sum = add i32 %x, %y
  %is_zero = icmp eq i32 %sum, 0
  %result = select i1 %is_zero, i32 5, i32 %sum
  ret i32 %result
}

; Logic tells no sign.
; CHECK-LABEL: sign_of_bits:
; CHECK: chi
define i32 @sign_of_bits(i32 %x, i32 %y) noinline {
  %bits = xor i32 %x, %y
  %is_negative = icmp slt i32 %bits, 0
  %result = select i1 %is_negative, i32 5, i32 %bits
  ret i32 %result
}

; CHECK-LABEL: low_half:
; CHECK: chi
define i64 @low_half(i64 %x, i64 %y) noinline {
  %bits = or i64 %x, %y
  %low = trunc i64 %bits to i32
  %is_zero = icmp eq i32 %low, 0
  %result = select i1 %is_zero, i64 5, i64 %bits
  ret i64 %result
}

; Only places that are aligned to their size cannot overlap in part.
; CHECK-LABEL: copies:
; CHECK: mvc 0(8,%r2), 0(%r3)
; CHECK-NOT: mvc
; CHECK: stg
define void @copies(ptr %to, ptr %from) noinline {
  %aligned = load i64, ptr %from, align 8
  store i64 %aligned, ptr %to, align 8
  %loose = load i64, ptr %from, align 4
  store i64 %loose, ptr %to, align 4
  ret void
}

; CHECK-LABEL: main:
; CHECK: lmg
; CHECK-NEXT: .cfi_def_cfa 15, 160
; CHECK-NEXT: br %r14
define i32 @main() uwtable {
  %cell = alloca i64
  store i64 -9223372036854775808, ptr %cell
  %a = call i64 @loaded(ptr %cell)
  %b = call i32 @stepped(i32 -2147483648)
  %c = call i32 @stepped(i32 1)
  %d = call i32 @sum(i32 -2147483648, i32 -2147483648)
  %e = call i32 @sign_of_bits(i32 1, i32 2)
  %f = call i64 @low_half(i64 4294967296, i64 0)
  %wide = add i64 %a, %f
  %af = trunc i64 %wide to i32
  %bc = sub i32 %b, %c
  %de = mul i32 %d, %e
  %most = add i32 %bc, %af
  %all = sub i32 %most, %de
  %is_wrong = icmp ne i32 %all, 2147483631
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}

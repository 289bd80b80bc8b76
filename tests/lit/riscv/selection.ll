; RUN: llc -mtriple=riscv64 -mcpu=sifive-u54 -verify-machineinstrs %s -o - | FileCheck %s --check-prefixes=CHECK,PLAIN
; RUN: llc -mtriple=riscv64 -mcpu=sifive-p450 -verify-machineinstrs %s -o - | FileCheck %s --check-prefixes=CHECK,BITS

; Every value that the loop compares is extended already.
; CHECK-LABEL: extended:
; CHECK-NOT:   addiw {{.*}}, 0
; CHECK:       ret
define signext i32 @extended(ptr %p, i32 signext %limit) {
entry:
  br label %loop
loop:
  %sum = phi i32 [0, %entry], [%next, %loop]
  %value = load volatile i32, ptr %p
  %next = xor i32 %sum, %value
  %more = icmp ult i32 %next, %limit
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}

; CHECK-LABEL: truncated:
; CHECK:       addiw a0, a0, 0
define signext i32 @truncated(i64 %x) {
  %r = trunc i64 %x to i32
  ret i32 %r
}

; CHECK-LABEL: indexed:
; PLAIN:       slli [[INDEX:a.]], a1, 3
; PLAIN-NEXT:  add {{.*}}[[INDEX]]
; BITS:        sh3add a{{.}}, a1, a0
; CHECK-NEXT:  ld a0, 8(
define i64 @indexed(ptr %p, i64 %i) {
  %place = getelementptr [2 x i64], ptr %p, i64 0, i64 %i
  %next = getelementptr i8, ptr %place, i64 8
  %r = load i64, ptr %next
  ret i64 %r
}

; CHECK-LABEL: unaligned:
; PLAIN:       lhu {{.*}}, 0(a0)
; PLAIN-NEXT:  lh {{.*}}, 2(a0)
; BITS:        lw a0, 0(a0)
define signext i32 @unaligned(ptr %p) {
  %r = load i32, ptr %p, align 2
  ret i32 %r
}

; CHECK-LABEL: ordered:
; CHECK:       fence rw, w
; CHECK-NEXT:  sd zero, 0(a0)
; CHECK-NEXT:  fence rw, rw
; CHECK-NEXT:  ld {{.*}}, 0(a0)
; CHECK-NEXT:  fence r, rw
; CHECK:       lr.d.aq
; CHECK-NEXT:  bne
; CHECK-NEXT:  sc.d t1,
define void @ordered(ptr %p) {
  store atomic i64 0, ptr %p seq_cst, align 8
  %old = load atomic i64, ptr %p acquire, align 8
  cmpxchg ptr %p, i64 %old, i64 %old monotonic acquire
  ret void
}

; The frame is made only on the way to the call.
; CHECK-LABEL: wrapped:
; CHECK-NOT:   sp
; CHECK:       tail other
; CHECK:       sd ra,
declare void @other()
define void @wrapped(i1 zeroext %is_rare) nounwind {
  br i1 %is_rare, label %rare, label %usual, !prof !{!"branch_weights", i32 1, i32 100}
rare:
  call void @other()
  ret void
usual:
  tail call void @other()
  ret void
}

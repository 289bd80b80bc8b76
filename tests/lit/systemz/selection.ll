; The instructions that each generation gets.
; RUN: llc -O2 -mtriple=s390x-linux-gnu -mcpu=z13 -verify-machineinstrs < %s | FileCheck %s --check-prefixes=CHECK,Z13
; RUN: llc -O2 -mtriple=s390x-linux-gnu -verify-machineinstrs < %s | FileCheck %s --check-prefixes=CHECK,Z10

; CHECK-LABEL: in_place:
; CHECK: agsi 8(%r2), -3
; CHECK-NEXT: oi 2(%r2), 4
; CHECK-NEXT: mvhi 0(%r3), 7
; CHECK-NEXT: br %r14
define void @in_place(ptr %p, ptr %q) {
  %second = getelementptr i64, ptr %p, i64 1
  %old = load i64, ptr %second
  %new = add i64 %old, -3
  store i64 %new, ptr %second
  %flags = load i32, ptr %p
  %more = or i32 %flags, 1024
  store i32 %more, ptr %p
  store i32 7, ptr %q
  ret void
}

; CHECK-LABEL: displacements:
; CHECK: l %r{{[0-9]+}}, 4092(%r2)
; CHECK-NEXT: ay %r{{[0-9]+}}, 4096(%r2)
define i32 @displacements(ptr %p) {
  %near = getelementptr i8, ptr %p, i64 4092
  %far = getelementptr i8, ptr %p, i64 4096
  %a = load i32, ptr %near
  %b = load i32, ptr %far
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: bit_field:
; CHECK: risbg %r2, %r2, 59, 191, 61
; CHECK-NEXT: br %r14
define i64 @bit_field(i32 %x) {
  %shifted = lshr i32 %x, 3
  %field = and i32 %shifted, 31
  %wide = zext i32 %field to i64
  ret i64 %wide
}

; CHECK-LABEL: scaled_index:
; CHECK: risbg %r[[INDEX:[0-9]+]], %r3, 29, 188, 3
; CHECK-NEXT: lg %r2, 0(%r[[INDEX]],%r2)
define i64 @scaled_index(ptr %p, i32 %i) {
  %index = zext i32 %i to i64
  %element = getelementptr i64, ptr %p, i64 %index
  %r = load i64, ptr %element
  ret i64 %r
}

; CHECK-LABEL: saves_few:
; CHECK: stmg %r13, %r15, 104(%r15)
; CHECK: lmg %r13, %r15, 264(%r15)
define i64 @saves_few(i64 %x, ptr %callee) {
  call void %callee()
  ret i64 %x
}

; CHECK-LABEL: pairs:
; CHECK: lpq %r0, 0(%r3)
; CHECK: algr
; CHECK: alcgr
define i128 @pairs(ptr %p, i128 %x) {
  %loaded = load atomic i128, ptr %p seq_cst, align 16
  %sum = add i128 %loaded, %x
  ret i128 %sum
}

; CHECK-LABEL: compare_and_branch:
; CHECK: cgij{{l|he}} %r2, -5,
define void @compare_and_branch(i64 %x, ptr %p) {
  %is_less = icmp slt i64 %x, -5
  br i1 %is_less, label %store, label %done
store:
  store i8 0, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: choose:
; CHECK: clgr %r3, %r4
; Z13-NEXT: locghil %r2, 9
; Z10: jnl .+8
; Z10-NEXT: lgr
define i64 @choose(i64 %other, i64 %a, i64 %b) {
  %is_less = icmp ult i64 %a, %b
  %r = select i1 %is_less, i64 9, i64 %other
  ret i64 %r
}

; CHECK-LABEL: distinct:
; Z13: sgrk %r2, %r3, %r4
; Z10: sgr
define i64 @distinct(i64 %unused, i64 %a, i64 %b) {
  %r = sub i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: lanes:
; Z13: vaf %v24, %v24, %v26
; Z10-NOT: %v
define <4 x i32> @lanes(<4 x i32> %a, <4 x i32> %b) {
  %r = add <4 x i32> %a, %b
  ret <4 x i32> %r
}

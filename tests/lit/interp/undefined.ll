; Each function has one kind of undefined behavior.
; DEFINE: %{stops} = not lli -force-interpreter -entry-function
; RUN: for name in $(sed -n 's/^define void @\(.*\)().*/\1/p' %s); do %{stops} $name %s || exit; done 2> %t
; RUN: FileCheck %s --implicit-check-not=error: < %t

declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @printf(ptr, ...)
@constant = constant i32 1
@format = constant [3 x i8] c"%d\00"

; CHECK:      lli: error: undefined behavior: use after free: 4-byte read in a 4-byte heap allocation
; CHECK-NEXT:   #0 in @read: %v = load i32, ptr %p, align 4
; CHECK-NEXT:   #1 in @use_after_free: %1 = call i32 @read(ptr %p)
define i32 @read(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}
define void @use_after_free() {
  %p = call ptr @malloc(i64 4)
  call void @free(ptr %p)
  call i32 @read(ptr %p)
  ret void
}

; CHECK: error: undefined behavior: double free
define void @double_free() {
  %p = call ptr @malloc(i64 4)
  call void @free(ptr %p)
  call void @free(ptr %p)
  ret void
}

; CHECK: error: undefined behavior: use after its scope has ended
define ptr @local() {
  %p = alloca i32
  ret ptr %p
}
define void @use_after_return() {
  %p = call ptr @local()
  store i32 0, ptr %p
  ret void
}

; A pointer does not reach another allocation, even with the right address.
; CHECK: error: undefined behavior: out-of-bounds 4-byte write at offset {{[0-9]+}} of a 4-byte stack allocation
define void @wrong_origin() {
  %a = alloca i32
  %b = alloca i32
  %x = ptrtoint ptr %a to i64
  %y = ptrtoint ptr %b to i64
  %distance = sub i64 %y, %x
  %p = getelementptr i8, ptr %a, i64 %distance
  store i32 0, ptr %p
  ret void
}

; CHECK: error: undefined behavior: access through poison
define void @not_inbounds() {
  %a = alloca i32
  %far = getelementptr inbounds i8, ptr %a, i64 5
  %p = getelementptr i8, ptr %far, i64 -5
  store i32 0, ptr %p
  ret void
}

; CHECK: error: undefined behavior: misaligned access: align 8 at an address that has align 4
define void @misaligned() {
  %p = alloca i64, align 4
  store i64 0, ptr %p, align 8
  ret void
}

; CHECK: error: undefined behavior: write to the 4-byte constant @constant
define void @write_to_constant() {
  store i32 2, ptr @constant
  ret void
}

; CHECK: error: undefined behavior: write to a 1-byte stack allocation after its lifetime has ended
define void @after_lifetime() {
  %p = alloca i8
  call void @llvm.lifetime.end.p0(ptr %p)
  store i8 0, ptr %p
  ret void
}

; CHECK: error: undefined behavior: memcpy of 4 bytes between overlapping ranges
define void @overlap() {
  %p = alloca i64
  %q = getelementptr i8, ptr %p, i64 3
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 4, i1 false)
  ret void
}

; The bit that was set is defined, and its neighbour is not.
; CHECK:      error: undefined behavior: branch on an uninitialized value
; CHECK-NEXT: br i1 %second
define void @uninitialized_bit() {
  %p = alloca i8
  %old = load i8, ptr %p
  %new = or i8 %old, 1
  store i8 %new, ptr %p
  %bits = load i8, ptr %p
  %first = icmp ne i8 %bits, 0
  br i1 %first, label %next, label %done
next:
  %shifted = lshr i8 %bits, 1
  %second = trunc i8 %shifted to i1
  br i1 %second, label %done, label %done
done:
  ret void
}

; Poison stays in its lane, through memory too.
; CHECK:      error: undefined behavior: switch on poison
; CHECK-NEXT: switch i4 %bad
define void @poison_lane() {
  %p = alloca i8
  %sum = add nuw <2 x i4> <i4 1, i4 15>, splat (i4 1)
  store <2 x i4> %sum, ptr %p
  %lanes = load <2 x i4>, ptr %p
  %good = extractelement <2 x i4> %lanes, i32 0
  switch i4 %good, label %next []
next:
  %bad = extractelement <2 x i4> %lanes, i32 1
  switch i4 %bad, label %done []
done:
  ret void
}

; CHECK: error: undefined behavior: signed division overflows
define void @division() {
  %q = srem i65 -18446744073709551616, -1
  ret void
}

; CHECK: error: undefined behavior: a noundef argument is poison
define void @out_of_range() {
  call i32 @read(ptr nonnull noundef null)
  ret void
}

; CHECK: error: undefined behavior: call of @read as i32 (i32), but it is i32 (ptr)
define void @wrong_type() {
  call i32 @read(i32 0)
  ret void
}

; CHECK: error: undefined behavior: too few arguments for the format
define void @missing_argument() {
  call i32 (ptr, ...) @printf(ptr @format)
  ret void
}

; CHECK: error: undefined behavior: 'unreachable' was reached
define void @reached() {
  unreachable
}

; A compare with zero goes only where the instruction before it leaves the same answer in the flags.

; RUN: llc -O2 -mtriple=thumbv7-linux-gnueabihf -verify-machineinstrs %s -o - | FileCheck %s --check-prefixes=CHECK,THUMB
; RUN: llc -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o - | FileCheck %s --check-prefixes=CHECK,X86
; RUN: llc -O0 -mtriple=thumbv7-linux-gnueabihf %s -o - | FileCheck %s --check-prefix=FAST
; RUN: llc -O2 -mtriple=thumbv7-linux-gnueabihf -filetype=obj %s -o %t.o
; RUN: %{cc-arm} %t.o -o %t && %{qemu-arm} %t
; RUN: llc -O2 -relocation-model=pic -filetype=obj %s -o %t.host.o
; RUN: %{cc} %t.host.o -o %t.host && %t.host

@sink = global i32 0

; CHECK-LABEL: masked:
; THUMB: ands
; THUMB-NOT: cmp
; X86: andl
; X86-NOT: test
; FAST-LABEL: masked:
; FAST: cmp
define i32 @masked(i32 %x) noinline {
  %low = and i32 %x, 7
  %none = icmp eq i32 %low, 0
  %result = select i1 %none, i32 100, i32 %low
  ret i32 %result
}

; CHECK-LABEL: sign_of_difference:
; THUMB: subs
; THUMB-NEXT: it mi
define i32 @sign_of_difference(i32 %x, i32 %y) noinline {
  %difference = sub i32 %x, %y
  %negative = icmp slt i32 %difference, 0
  %result = select i1 %negative, i32 100, i32 %difference
  ret i32 %result
}

; "Greater" reads the overflow flag, which the subtraction may set.
; CHECK-LABEL: reads_overflow:
; THUMB: cmp r{{[0-9]+}}, #0
; X86: test
define i32 @reads_overflow(i32 %x, i32 %y) noinline {
  %difference = sub i32 %x, %y
  %positive = icmp sgt i32 %difference, 0
  %result = select i1 %positive, i32 100, i32 %difference
  ret i32 %result
}

; Thumb's `ands` keeps the overflow flag of the addition before it.
; CHECK-LABEL: stale_overflow:
; THUMB: cmp r{{[0-9]+}}, #0
define i32 @stale_overflow(i32 %x, i32 %y) noinline {
  %sum = add i32 %x, %y
  %low = and i32 %sum, %y
  %positive = icmp sgt i32 %low, 0
  %result = select i1 %positive, i32 100, i32 %low
  ret i32 %result
}

; The compare is the first instruction of its block, and the `and` is the last of another.
; CHECK-LABEL: first_in_block:
; THUMB: cmp r{{[0-9]+}}, #0
; X86: test
define i32 @first_in_block(i32 %x, i32 %y) noinline {
  %low = and i32 %x, 7
  %skips = icmp eq i32 %y, 5
  br i1 %skips, label %done, label %decide
decide:
  %none = icmp eq i32 %low, 0
  %chosen = select i1 %none, i32 100, i32 %x
  br label %done
done:
  %result = phi i32 [ %low, %0 ], [ %chosen, %decide ]
  ret i32 %result
}

; The `and` comes after the compare, and feeds it in the next round.
; CHECK-LABEL: and_afterwards:
define i32 @and_afterwards(i32 %x) noinline {
  br label %loop
loop:
  %bits = phi i32 [ %x, %0 ], [ %fewer, %loop ]
  %count = phi i32 [ 0, %0 ], [ %more, %loop ]
  %any = icmp ne i32 %bits, 0
  %step = zext i1 %any to i32
  %more = add i32 %count, %step
  %below = add i32 %bits, -1
  %fewer = and i32 %bits, %below
  br i1 %any, label %loop, label %done
done:
  ret i32 %more
}

; CHECK-LABEL: clobbered:
; THUMB: cmp r{{[0-9]+}}, #9
; THUMB: cmp r{{[0-9]+}}, #0
; X86: cmpl
; X86: test
define i32 @clobbered(i32 %x, i32 %y) noinline {
  %low = and i32 %x, 7
  %nine = icmp eq i32 %y, 9
  %other = select i1 %nine, i32 50, i32 60
  store volatile i32 %other, ptr @sink
  %none = icmp eq i32 %low, 0
  %result = select i1 %none, i32 100, i32 %low
  ret i32 %result
}

; CHECK-LABEL: call_between:
define i32 @call_between(i32 %x, i32 %y) noinline {
  %low = and i32 %x, 7
  call i32 @masked(i32 %y)
  %none = icmp eq i32 %low, 0
  %result = select i1 %none, i32 100, i32 %low
  ret i32 %result
}

define void @expect(ptr %function, i32 %x, i32 %y, i32 %wanted) noinline {
  %result = call i32 %function(i32 %x, i32 %y)
  %is_right = icmp eq i32 %result, %wanted
  br i1 %is_right, label %right, label %wrong
right:
  ret void
wrong:
  call void @llvm.trap()
  unreachable
}

define i32 @main() {
  call void @expect(ptr @masked, i32 8, i32 0, i32 100)
  call void @expect(ptr @masked, i32 11, i32 0, i32 3)
  call void @expect(ptr @sign_of_difference, i32 -2147483648, i32 1, i32 2147483647)
  call void @expect(ptr @sign_of_difference, i32 2147483647, i32 -1, i32 100)
  call void @expect(ptr @reads_overflow, i32 -2147483648, i32 1, i32 100)
  call void @expect(ptr @reads_overflow, i32 2147483647, i32 -1, i32 -2147483648)
  call void @expect(ptr @stale_overflow, i32 2147483647, i32 3, i32 100)
  call void @expect(ptr @first_in_block, i32 8, i32 1, i32 100)
  call void @expect(ptr @first_in_block, i32 9, i32 1, i32 9)
  call void @expect(ptr @and_afterwards, i32 0, i32 0, i32 0)
  call void @expect(ptr @and_afterwards, i32 1361, i32 0, i32 5)
  call void @expect(ptr @clobbered, i32 3, i32 9, i32 3)
  call void @expect(ptr @clobbered, i32 8, i32 1, i32 100)
  call void @expect(ptr @call_between, i32 3, i32 8, i32 3)
  call void @expect(ptr @call_between, i32 8, i32 3, i32 100)
  ret i32 0
}

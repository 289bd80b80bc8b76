; A module that is written as LLVM prints it comes back unchanged, through text and through bitcode.
; RUN: grep -v '^;\|^$' %s > %t.expected
; RUN: opt -S %s | grep -v '^;\|^$' | sed 's/ *; preds.*//' | diff %t.expected -
; RUN: opt %s | llvm-dis | grep -v '^;\|^$' | sed 's/ *; preds.*//' | diff %t.expected -
; Reading body by body accepts it too.
; RUN: opt -strip-debug -disable-output %s
; RUN: opt %s | opt -strip-debug -disable-output

source_filename = "syntax.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl marker"

%pair = type { i32, ptr }
%packed = type <{ i8, i64 }>

$group = comdat any

@number = dso_local global i32 -7, align 4
@text = private unnamed_addr constant [4 x i8] c"a\0A\22\00", section ".rodata.x"
@record = weak_odr hidden global %pair { i32 1, ptr getelementptr inbounds (i8, ptr @text, i64 2) }, comdat($group)
@tight = internal thread_local(initialexec) global %packed zeroinitializer
@wide = global i200 -12345678901234567890123456789012345678901234567890
@floats = global { half, float, double, x86_fp80, fp128 } { half 0xH3C00, float 1.500000e+00, double 0x3FB999999999999B, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000 }
@lanes = global <4 x i16> splat (i16 3)
@target = global ptr blockaddress(@flow, %second)
@far = external addrspace(3) global i8

@other = alias i32, ptr @number

define i32 @arithmetic(i32 noundef %a, float %x, <4 x i32> %v) {
  %sum = add nuw nsw i32 %a, 1
  %half = ashr exact i32 %sum, 1
  %bits = or disjoint i32 %half, 8
  %long = zext nneg i32 %bits to i64
  %product = fmul nnan arcp float %x, 2.000000e+00
  %negated = fneg fast float %product
  %less = fcmp olt float %negated, %x
  %same = icmp samesign ult i32 %a, 9
  %chosen = select i1 %less, i32 %a, i32 poison
  %frozen = freeze i32 %chosen
  %lane = extractelement <4 x i32> %v, i64 %long
  %with = insertelement <4 x i32> %v, i32 %lane, i32 0
  %mixed = shufflevector <4 x i32> %with, <4 x i32> undef, <2 x i32> <i32 3, i32 poison>
  %1 = insertvalue %pair undef, i32 %frozen, 0
  %2 = extractvalue %pair %1, 0
  ret i32 %2
}

define void @memory(ptr byval(%pair) align 8 %p, i64 %n, ...) {
  %slots = alloca i32, i64 %n, align 16
  %field = getelementptr inbounds nuw %pair, ptr %p, i64 0, i32 1
  %old = load atomic volatile i32, ptr %slots syncscope("singlethread") acquire, align 4, !range !0
  store atomic i32 %old, ptr %slots release, align 4
  %both = cmpxchg weak ptr %slots, i32 0, i32 1 acq_rel monotonic, align 4
  %was = atomicrmw umax ptr %slots, i32 5 seq_cst, align 4
  fence syncscope("agent") seq_cst
  %next = va_arg ptr %field, double
  %flag = call i32 asm sideeffect "movl $1, $0", "=r,*m,~{memory}"(ptr elementtype(i32) %slots)
  ret void
}

define i32 @flow(i32 %x, ptr %where) personality ptr @personality {
entry:
  switch i32 %x, label %first [
    i32 0, label %second
    i32 -1, label %loop
  ]

first:
  indirectbr ptr %where, [label %second]

second:
  %result = invoke fastcc i32 %where(i32 signext %x) [ "deopt"(i32 1) ]
          to label %done unwind label %pad

loop:
  %i = phi i32 [ 0, %entry ], [ %later, %loop ]
  %later = add i32 %i, 1
  %again = icmp ne i32 %later, 10
  br i1 %again, label %loop, label %done, !llvm.loop !1

pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [1 x ptr] [ptr @number]
  resume { ptr, i32 } %caught

done:
  %last = tail call i32 (...) @personality(i32 %x) #0
  ret i32 %last
}

declare i32 @personality(...)

attributes #0 = { nounwind memory(argmem: read) "key"="value" }

!0 = !{i32 0, i32 10}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.mustprogress"}

; RUN: opt -passes=sroa,instcombine,simplifycfg -verify-each -S %s | FileCheck %s
; RUN: opt -objc-arc-aa -gvn -S %s | FileCheck %s --check-prefix=ARC

; CHECK-LABEL: @covers_poison(
; CHECK-NEXT: store i32 undef, ptr %p
define void @covers_poison(ptr %p) {
  store i32 undef, ptr %p
  ret void
}

; A word that was only copied has poison in one half.
; CHECK-LABEL: @half_poison(
; CHECK-NEXT: ret i32 %x
define i32 @half_poison(i32 %x) {
  %pair = alloca [8 x i8]
  %high = getelementptr i8, ptr %pair, i64 4
  store i32 poison, ptr %pair
  store i32 %x, ptr %high
  %word = load i64, ptr %pair
  %shifted = lshr i64 %word, 32
  %r = trunc i64 %shifted to i32
  ret i32 %r
}

; CHECK-LABEL: @unpacks(
; CHECK-NEXT: %r = sub i32 %y, %x
define i32 @unpacks(i32 %x, i32 %y) {
  %pair = alloca [8 x i8]
  %high = getelementptr i8, ptr %pair, i64 4
  store i32 %x, ptr %pair
  store i32 %y, ptr %high
  %word = load i64, ptr %pair
  %shifted = lshr i64 %word, 32
  %second = trunc i64 %shifted to i32
  %first = trunc i64 %word to i32
  %r = sub i32 %second, %first
  ret i32 %r
}

; CHECK-LABEL: @chooses_slot(
; CHECK-NEXT: select i1 %c, i32 %x, i32 %y
define i32 @chooses_slot(i32 %x, i32 %y, i1 %c) {
  %a = alloca i32
  %b = alloca i32
  store i32 %x, ptr %a
  store i32 %y, ptr %b
  %p = select i1 %c, ptr %a, ptr %b
  %r = load i32, ptr %p
  ret i32 %r
}

; Where the load was not going to run, the memory may have another type.
; CHECK-LABEL: @speculates(
; CHECK: load i32, ptr %p, align 4{{$}}
; CHECK-NEXT: select
define i32 @speculates(ptr align 4 dereferenceable(4) %p, i1 %c) {
entry:
  br i1 %c, label %read, label %end
read:
  %v = load i32, ptr %p, !tbaa !0
  br label %end
end:
  %r = phi i32 [ 0, %entry ], [ %v, %read ]
  ret i32 %r
}

; ARC-LABEL: @retains(
; ARC: ret i32 7
define i32 @retains(ptr %object) {
  store i32 7, ptr %object
  %same = call ptr @llvm.objc.retain(ptr %object)
  %r = load i32, ptr %same
  ret i32 %r
}

; CHECK-LABEL: @described(
; CHECK-NEXT: #dbg_value(i32 %x, ![[PAIR:[0-9]+]], !DIExpression(DW_OP_LLVM_fragment, 0, 32),
; CHECK-NEXT: #dbg_value(i32 %y, ![[PAIR]], !DIExpression(DW_OP_LLVM_fragment, 32, 32),
define void @described(i32 %x, i32 %y) !dbg !6 {
  %pair = alloca { i32, i32 }
    #dbg_declare(ptr %pair, !8, !DIExpression(), !10)
  %second = getelementptr i8, ptr %pair, i64 4
  store i32 %x, ptr %pair
  store i32 %y, ptr %second
  ret void
}

!llvm.module.flags = !{!3}
!llvm.dbg.cu = !{!4}
!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2, i64 0}
!2 = !{!"root"}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DICompileUnit(language: DW_LANG_C11, file: !5, emissionKind: FullDebug)
!5 = !DIFile(filename: "pair.c", directory: "")
!6 = distinct !DISubprogram(name: "described", file: !5, type: !7, spFlags: DISPFlagDefinition, unit: !4)
!7 = !DISubroutineType(types: !{null})
!8 = !DILocalVariable(name: "pair", scope: !6, type: !9)
!9 = !DICompositeType(tag: DW_TAG_structure_type, name: "pair", size: 64)
!10 = !DILocation(line: 1, scope: !6)

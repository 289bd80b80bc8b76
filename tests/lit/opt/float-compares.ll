; Comparisons whose outcome is certain, beside those that a NaN can still decide.
; RUN: opt -passes=instcombine,simplifycfg,instcombine -S %s | FileCheck %s

declare void @never()

; CHECK-LABEL: @magnitude(
; CHECK: fcmp oge
; CHECK-NOT: fcmp
define i1 @magnitude(double %x) {
  %size = call double @llvm.fabs.f64(double %x)
  %not_below = fcmp oge double %size, 0.0
  %below = fcmp olt double %size, 0.0
  %beyond = fcmp ogt double %x, 0x7FF0000000000000
  %is_nan = fcmp oeq double %x, 0x7FF8000000000000
  %one = or i1 %not_below, %below
  %two = or i1 %one, %beyond
  %any = or i1 %two, %is_nan
  ret i1 %any
}

; CHECK-LABEL: @both_ways(
; CHECK-NEXT: fcmp one float %x, %y
define i1 @both_ways(float %x, float %y) {
  %less = fcmp olt float %x, %y
  %greater = fcmp olt float %y, %x
  %differ = select i1 %less, i1 true, i1 %greater
  ret i1 %differ
}

; CHECK-LABEL: @tested_before(
; CHECK-NOT: call void @never
define void @tested_before(float %x, float %y) {
  %less = fcmp olt float %x, %y
  br i1 %less, label %again, label %done
again:
  %opposite = fcmp ule float %y, %x
  br i1 %opposite, label %wrong, label %done
wrong:
  call void @never()
  br label %done
done:
  ret void
}

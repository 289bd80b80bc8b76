; A caller that takes in a callee keeps only the assumptions about floating point that both make.
; RUN: opt -passes=inline -S %s | FileCheck %s
; CHECK: define i1 @caller(float %x) [[ATTRIBUTES:#[0-9]+]]
; CHECK-NEXT: fcmp uno
; CHECK: attributes [[ATTRIBUTES]] = { "no-infs-fp-math"="true" "no-nans-fp-math"="false" }
define i1 @is_nan(float %x) "no-infs-fp-math"="true" {
  %r = fcmp uno float %x, %x
  ret i1 %r
}

define i1 @caller(float %x) "no-infs-fp-math"="true" "no-nans-fp-math"="true" {
  %r = call i1 @is_nan(float %x)
  ret i1 %r
}

; RUN: irkit upgrade %s | FileCheck %s
; RUN: %if llvm-as %{ irkit upgrade %s | %{llvm-as} -disable-output %}

%pair = type { i32, i32 }

; CHECK: @folded = global i64 255
@folded = global i64 zext (i8 -1 to i64)

; CHECK-LABEL: define void @f(ptr sret(%pair) %out, ptr %p)
; CHECK-NEXT:    [[PAIR:%.*]] = cmpxchg ptr %p, i32 0, i32 1 acq_rel acquire
; CHECK-NEXT:    %old = extractvalue { i32, i1 } [[PAIR]], 0
; CHECK-NEXT:    %zeros = call i32 @llvm.ctlz.i32(i32 %old, i1 false)
; CHECK-NEXT:    store i32 %zeros, ptr %p, align 4, !tbaa [[TAG:![0-9]+]]
define void @f(%pair* sret %out, i32* %p) {
  %old = cmpxchg i32* %p, i32 0, i32 1 acq_rel
  %zeros = call i32 @llvm.ctlz.i32(i32 %old)
  store i32 %zeros, i32* %p, !tbaa !0
  ret void
}

; CHECK-LABEL: define void @g() personality ptr @personality
define void @g() {
  invoke void @g() to label %done unwind label %pad
pad:
  %caught = landingpad { i8*, i32 } personality i32 (...)* @personality cleanup
  br label %done
done:
  ret void
}

declare i32 @llvm.ctlz.i32(i32)
declare i32 @personality(...)

; CHECK: [[TAG]] = !{[[INT:![0-9]+]], [[INT]], i64 0}
; CHECK: !{!"root"}
!0 = metadata !{metadata !"int", metadata !1}
!1 = metadata !{metadata !"root", null}

; RUN: irkit upgrade %s | FileCheck %s
; RUN: %if llvm-as %{ irkit upgrade %s | %{llvm-as} -disable-output %}

; CHECK: @hidden = private global i32 0
; CHECK: @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @thrower, ptr null }]
; CHECK: @second = weak alias i32, ptr @hidden
@hidden = linker_private global i32 0
@llvm.global_ctors = appending global [1 x { i32, void ()* }] [{ i32, void ()* } { i32 1, void ()* @thrower }]
@second = alias weak i32* @hidden

; CHECK-LABEL: define i32 @memory(ptr %p, ptr %bytes)
; CHECK-NEXT:    %v = load volatile i32, ptr %p, align 4
; CHECK-NEXT:    call void @llvm.memset.p0.i32(ptr align 8 %bytes, i8 0, i32 16, i1 false)
; CHECK-NEXT:    %old = atomicrmw {{.*}}add ptr %p, i32 %v
define i32 @memory(i32* %p, i8* %bytes) {
  %v = volatile load i32* %p
  call void @llvm.memset.i32(i8* %bytes, i8 0, i32 16, i32 8)
  %old = call i32 @llvm.atomic.load.add.i32.p0i32(i32* %p, i32 %v)
  ret i32 %old
}

; CHECK-LABEL: define void @catcher() personality ptr @__gxx_personality_v0
; CHECK:         unwind label %[[PAD:.*]]
; CHECK:       [[PAD]]:
; CHECK-NEXT:    landingpad { ptr, i32 }
; CHECK:         catch ptr null
; CHECK:         br label %pad
define void @catcher() {
  invoke void @thrower() to label %done unwind label %pad
pad:
  %thrown = call i8* @llvm.eh.exception()
  %kind = call i32 (i8*, i8*, ...)* @llvm.eh.selector(i8* %thrown, i8* bitcast (i32 (...)* @__gxx_personality_v0 to i8*), i8* null)
  br label %done
done:
  ret void
}

define void @thrower() {
  ret void
}

declare void @llvm.memset.i32(i8*, i8, i32, i32)
declare i32 @llvm.atomic.load.add.i32.p0i32(i32*, i32)
declare i8* @llvm.eh.exception()
declare i32 @llvm.eh.selector(i8*, i8*, ...)
declare i32 @__gxx_personality_v0(...)

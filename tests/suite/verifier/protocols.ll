; a naked function cannot use its arguments
define i32 @h(i32 %a) naked { ret i32 %a }
; a swifterror value can only be loaded, stored to or passed as swifterror
  %a = alloca swifterror ptr
  call void @g(ptr %a)
; an inalloca argument needs an inalloca alloca
  %a = alloca i32
  call void @g(ptr inalloca(i32) %a)
; a swifterror argument must be a swifterror alloca or parameter
  call void @g(ptr swifterror %p)
; a preallocated argument needs either its bundle or musttail
  call void @g(ptr preallocated(i32) %p)
; two calls use one preallocated token
  %t = call token @llvm.call.preallocated.setup(i32 1)
  call void @g(ptr preallocated(i32) %p) ["preallocated"(token %t)]
  call void @g(ptr preallocated(i32) %p) ["preallocated"(token %t)]
; 1 arguments were preallocated for 0
  %t = call token @llvm.call.preallocated.setup(i32 1)
  call void @g() ["preallocated"(token %t)]
; the token must come from llvm.call.preallocated.setup with a constant count
  call void @llvm.call.preallocated.teardown(token none)
; no such argument was preallocated
  %t = call token @llvm.call.preallocated.setup(i32 1)
  call ptr @llvm.call.preallocated.arg(token %t, i32 1) preallocated(i32)
; llvm.localescape must be in the entry block
  br label %next
  next: call void (...) @llvm.localescape()
; llvm.localescape is called twice
  call void (...) @llvm.localescape()
  call void (...) @llvm.localescape()
; llvm.localescape takes only static allocas
  call void (...) @llvm.localescape(ptr %p)
; the token must come from a statepoint
  %t = call token @llvm.call.preallocated.setup(i32 1)
  call i32 @llvm.experimental.gc.result.i32(token %t)
; only gc.result and gc.relocate may use a statepoint
define void @h(ptr %p) gc "statepoint-example" {
%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 0, i32 0, i32 0, i32 0)
call void @g() ["other"(token %t)]
ret void }
; gc.result must give what the wrapped call does
define void @h(ptr %p) gc "statepoint-example" {
%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 0, i32 0, i32 0, i32 0)
call i32 @llvm.experimental.gc.result.i32(token %t)
ret void }
; the callee of a statepoint needs its function type as 'elementtype'
define void @h(ptr %p) gc "statepoint-example" {
%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr @g, i32 0, i32 0, i32 0, i32 0)
ret void }
; a statepoint passes 1 arguments for 0
define void @h(ptr %p) gc "statepoint-example" {
%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 1, i32 0, i32 0, i32 0, i32 0)
ret void }
; a statepoint has a negative size or unknown flags
define void @h(ptr %p) gc "statepoint-example" {
%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 0, i32 4, i32 0, i32 0)
ret void }
; a statepoint must end in two zeros after the call's arguments
define void @h(ptr %p) gc "statepoint-example" {
%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 0, i32 0)
ret void }
; the arguments of a statepoint do not fit the function that it wraps
define void @h(ptr %p) gc "statepoint-example" {
%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void (i8)) @g, i32 1, i32 0, i32 0, i32 0, i32 0)
ret void }
; gc.relocate names a value that its statepoint does not have
define void @h(ptr %p) gc "statepoint-example" {
%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr %p)]
call ptr @llvm.experimental.gc.relocate.p0(token %t, i32 0, i32 1)
ret void }
; gc.relocate cannot turn ptr into ptr addrspace(1)
define void @h(ptr %p) gc "statepoint-example" {
%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @g, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr %p)]
call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %t, i32 0, i32 0)
ret void }

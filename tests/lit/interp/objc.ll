; The runtime of Objective-C frees objects when it should, and reports each misuse.

; RUN: lli -force-interpreter --entry-function=counts %s | FileCheck %s --check-prefix=COUNTS --match-full-lines
; RUN: lli -force-interpreter --entry-function=pools %s | FileCheck %s --check-prefix=POOLS --match-full-lines
; RUN: lli -force-interpreter --entry-function=results %s | FileCheck %s --check-prefix=RESULTS --match-full-lines
; RUN: lli -force-interpreter --entry-function=weak %s
; RUN: lli -force-interpreter --entry-function=kept_by_global %s
; RUN: not lli -force-interpreter --entry-function=read_freed %s 2>&1 | FileCheck %s --check-prefix=READ
; RUN: not lli -force-interpreter --entry-function=retain_freed %s 2>&1 | FileCheck %s --check-prefix=RETAIN
; RUN: not lli -force-interpreter --entry-function=over_release %s 2>&1 | FileCheck %s --check-prefix=OVER
; RUN: not lli -force-interpreter --entry-function=over_autorelease %s 2>&1 | FileCheck %s --check-prefix=OVER
; RUN: not lli -force-interpreter --entry-function=cycle %s 2>&1 | FileCheck %s --check-prefix=CYCLE
; RUN: not lli -force-interpreter --entry-function=only_weak %s 2>&1 | FileCheck %s --check-prefix=LEAK
; RUN: not lli -force-interpreter --entry-function=closed_pool %s 2>&1 | FileCheck %s --check-prefix=CLOSED
; RUN: not lli -force-interpreter --entry-function=resurrect %s 2>&1 | FileCheck %s --check-prefix=RESURRECT

@freed = constant [6 x i8] c"freed\00"
@step = constant [5 x i8] c"step\00"
@global = global ptr null

declare i32 @puts(ptr)
declare ptr @irkit_objc_create(i64, ptr)
declare ptr @objc_retain(ptr)
declare ptr @llvm.objc.retainAutoreleasedReturnValue(ptr)

define void @announce(ptr %object) {
  call i32 @puts(ptr @freed)
  ret void
}

define ptr @new() {
  %object = call ptr @irkit_objc_create(i64 8, ptr @announce)
  ret ptr %object
}

; COUNTS: step
; COUNTS-NEXT: freed
; COUNTS-NEXT: step
define void @counts() {
  %object = call ptr @new()
  call ptr @objc_retain(ptr %object)
  call void @llvm.objc.storeStrong(ptr @global, ptr %object)
  call void @llvm.objc.release(ptr %object)
  call void @llvm.objc.release(ptr %object)
  call void @llvm.objc.release(ptr null)
  call void @llvm.objc.release(ptr @step)
  call i32 @puts(ptr @step)
  call void @llvm.objc.storeStrong(ptr @global, ptr null)
  call i32 @puts(ptr @step)
  ret void
}

; POOLS: step
; POOLS-NEXT: freed
; POOLS-NEXT: freed
define void @pools() {
  %outer = call ptr @llvm.objc.autoreleasePoolPush()
  %first = call ptr @new()
  call ptr @llvm.objc.autorelease(ptr %first)
  %empty = call ptr @llvm.objc.autoreleasePoolPush()
  call void @llvm.objc.autoreleasePoolPop(ptr %empty)
  %left_open = call ptr @llvm.objc.autoreleasePoolPush()
  %second = call ptr @new()
  call ptr @llvm.objc.autorelease(ptr %second)
  call i32 @puts(ptr @step)
  call void @llvm.objc.autoreleasePoolPop(ptr %outer)
  ret void
}

define ptr @get() {
  %object = call ptr @new()
  %result = tail call ptr @llvm.objc.autoreleaseReturnValue(ptr %object)
  ret ptr %result
}

; A result that its caller takes over needs no pool.
; RESULTS: step
; RESULTS-NEXT: freed
; RESULTS-NEXT: freed
; RESULTS-NEXT: step
define void @results() {
  %kept = call ptr @get() [ "clang.arc.attachedcall"(ptr @llvm.objc.retainAutoreleasedReturnValue) ]
  call i32 @puts(ptr @step)
  call void @llvm.objc.release(ptr %kept)
  %dropped = call ptr @get()
  call ptr @llvm.objc.unsafeClaimAutoreleasedReturnValue(ptr %dropped)
  call i32 @puts(ptr @step)
  ret void
}

define i32 @weak() {
  %copy = alloca ptr
  %moved = alloca ptr
  %object = call ptr @new()
  call ptr @llvm.objc.storeWeak(ptr @global, ptr %object)
  call void @llvm.objc.copyWeak(ptr %copy, ptr @global)
  call void @llvm.objc.moveWeak(ptr %moved, ptr %copy)
  %before = call ptr @llvm.objc.loadWeakRetained(ptr %moved)
  call void @llvm.objc.release(ptr %before)
  call void @llvm.objc.release(ptr %object)
  %after = call ptr @llvm.objc.loadWeak(ptr %moved)
  call void @llvm.objc.destroyWeak(ptr %moved)
  %was_lost = icmp ne ptr %before, %object
  %is_dangling = icmp ne ptr %after, null
  %is_wrong = or i1 %was_lost, %is_dangling
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}

define void @kept_by_global() {
  %parent = call ptr @new()
  %child = call ptr @new()
  store ptr %child, ptr %parent
  store ptr %parent, ptr @global
  ret void
}

; READ: use after free: 8-byte read
define void @read_freed() {
  %object = call ptr @new()
  call void @llvm.objc.release(ptr %object)
  load ptr, ptr %object
  ret void
}

; RETAIN: use after free: retain of a freed object
define void @retain_freed() {
  %object = call ptr @new()
  call void @llvm.objc.release(ptr %object)
  call ptr @llvm.objc.retain(ptr %object)
  ret void
}

; OVER: over-release: release of a freed object
define void @over_release() {
  %object = call ptr @new()
  call void @llvm.objc.release(ptr %object)
  call void @llvm.objc.release(ptr %object)
  ret void
}

define void @over_autorelease() {
  %pool = call ptr @llvm.objc.autoreleasePoolPush()
  %object = call ptr @get()
  call void @llvm.objc.release(ptr %object)
  call void @llvm.objc.autoreleasePoolPop(ptr %pool)
  ret void
}

; CYCLE: leak: 2 objects were never released
define void @cycle() {
  %first = call ptr @new()
  %second = call ptr @new()
  store ptr %first, ptr %second
  store ptr %second, ptr %first
  ret void
}

; LEAK: leak: 1 object was never released
define void @only_weak() {
  %object = call ptr @new()
  call ptr @llvm.objc.storeWeak(ptr @global, ptr %object)
  ret void
}

; CLOSED: pop of an autorelease pool that is not open
define void @closed_pool() {
  %pool = call ptr @llvm.objc.autoreleasePoolPush()
  call void @llvm.objc.autoreleasePoolPop(ptr %pool)
  call void @llvm.objc.autoreleasePoolPop(ptr %pool)
  ret void
}

; RESURRECT: an object still has references after its deallocation
define void @resurrect() {
  %object = call ptr @irkit_objc_create(i64 8, ptr @objc_retain)
  call void @llvm.objc.release(ptr %object)
  ret void
}

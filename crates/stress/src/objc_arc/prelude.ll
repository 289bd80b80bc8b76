; An object is { i32 id, ptr child }. A child is older than its parent, so there are no cycles.

@objects = internal global [3 x ptr] zeroinitializer
@weak = internal global ptr null
@checksum = internal global i32 0
@last_id = internal global i32 0
@state = internal global i32 1
@format = internal constant [15 x i8] c"checksum = %x\0A\00"
@descriptor = internal constant { i64, i64, ptr, ptr } { i64 0, i64 40, ptr @copy_block, ptr @dealloc_block }

declare ptr @irkit_objc_create(i64, ptr)
declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

declare ptr @$retain(ptr)
declare void @$release(ptr)
declare ptr @$autorelease(ptr)
declare ptr @$autoreleaseReturnValue(ptr)
declare ptr @$retainAutoreleasedReturnValue(ptr)
declare ptr @$unsafeClaimAutoreleasedReturnValue(ptr)
declare ptr @$retainBlock(ptr)
declare ptr @$autoreleasePoolPush()
declare void @$autoreleasePoolPop(ptr)
declare void @$storeStrong(ptr, ptr)
declare ptr @$initWeak(ptr, ptr)
declare ptr @$storeWeak(ptr, ptr)
declare ptr @$loadWeakRetained(ptr)
declare void @$destroyWeak(ptr)

define i32 @random(i32 %bound) {
  %old = load i32, ptr @state
  %product = mul i32 %old, 1664525
  %new = add i32 %product, 1013904223
  store i32 %new, ptr @state
  %high = lshr i32 %new, 16
  %result = urem i32 %high, %bound
  ret i32 %result
}

; Consumes the child.
define ptr @new(ptr %child) {
  %object = call ptr @irkit_objc_create(i64 16, ptr @dealloc)
  %last = load i32, ptr @last_id
  %id = add i32 %last, 1
  store i32 %id, ptr @last_id
  store i32 %id, ptr %object
  %field = getelementptr i8, ptr %object, i64 8
  store ptr %child, ptr %field
  ret ptr %object
}

define void @dealloc(ptr %object) {
  %field = getelementptr i8, ptr %object, i64 8
  call void @$storeStrong(ptr %field, ptr null)
  ret void
}

define i32 @id(ptr %object) memory(argmem: read) {
  %is_null = icmp eq ptr %object, null
  br i1 %is_null, label %none, label %some
none:
  ret i32 0
some:
  %id = load i32, ptr %object
  ret i32 %id
}

define void @look(ptr %object) {
  %id = call i32 @id(ptr %object)
  %old = load i32, ptr @checksum
  %product = mul i32 %old, 31
  %new = add i32 %product, %id
  store i32 %new, ptr @checksum
  ret void
}

define void @consume(ptr %object) {
  call void @look(ptr %object)
  call void @$release(ptr %object)
  ret void
}

; Replaces every global object, and with them whatever only they kept alive.
define void @disturb() {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %variable = getelementptr ptr, ptr @objects, i32 %index
  %child = call ptr @new(ptr null)
  %new = call ptr @new(ptr %child)
  %old = load ptr, ptr %variable
  store ptr %new, ptr %variable
  call void @$release(ptr %old)
  %next = add i32 %index, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @may_throw() {
  %choice = call i32 @random(i32 6)
  %throws = icmp eq i32 %choice, 0
  br i1 %throws, label %throw, label %exit
throw:
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr null, ptr null)
  unreachable
exit:
  ret void
}

; A block has one object, at offset 32.
define void @copy_block(ptr %copy, ptr %block) {
  %field = getelementptr i8, ptr %block, i64 32
  %object = load ptr, ptr %field
  call ptr @$retain(ptr %object)
  ret void
}

define void @dealloc_block(ptr %block) {
  %field = getelementptr i8, ptr %block, i64 32
  call void @$storeStrong(ptr %field, ptr null)
  ret void
}

define void @run_block(ptr %block) {
  call void @disturb()
  %field = getelementptr i8, ptr %block, i64 32
  %object = load ptr, ptr %field
  call void @look(ptr %object)
  ret void
}

define i32 @main() personality ptr @__gxx_personality_v0 {
entry:
  br label %loop
loop:
  %round = phi i32 [ 0, %entry ], [ %next, %latch ]
  %pool = call ptr @$autoreleasePoolPush()
  call void @disturb()
  %first = load ptr, ptr @objects
  invoke ptr @f0(ptr %first, ptr null) to label %latch unwind label %catch
catch:
  %pad = landingpad { ptr, i32 } catch ptr null
  %exception = extractvalue { ptr, i32 } %pad, 0
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  br label %latch
latch:
  call void @$autoreleasePoolPop(ptr %pool)
  %next = add i32 %round, 1
  %more = icmp ult i32 %next, 6
  br i1 %more, label %loop, label %exit
exit:
  call void @disturb()
  %checksum = load i32, ptr @checksum
  call i32 (ptr, ...) @printf(ptr @format, i32 %checksum)
  ret i32 0
}

!0 = !{}

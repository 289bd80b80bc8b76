; What a front end other than clang may do: write a slot and take its address before there is a frame, keep values
; across suspensions in a loop, and suspend without llvm.coro.save.
; RUN: for level in -O0 -O2; do opt $level -verify-each %s | lli -force-interpreter || exit 1; done
; RUN: sed 's/alloca \[2 x i32\]/alloca i32, i32 %%start/' %s | not opt -O0 2>&1 | FileCheck %s
; CHECK: in function 'count': not supported: a coroutine that keeps an array of variable length

define ptr @count(i32 %start, ptr byval(i32) %step) presplitcoroutine {
entry:
  %promise = alloca i32
  %early = alloca [2 x i32]
  %second = getelementptr i32, ptr %early, i64 1
  store i32 100, ptr %second
  %id = call token @llvm.coro.id(i32 0, ptr %promise, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  br label %loop
loop:
  %number = phi i32 [ %start, %entry ], [ %next, %again ]
  %base = load i32, ptr %second
  %sum = add i32 %base, %number
  store i32 %sum, ptr %promise
  %outcome = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %outcome, label %stop [ i8 0, label %again
                                    i8 1, label %destroy ]
again:
  %amount = load i32, ptr %step
  %next = add i32 %number, %amount
  br label %loop
destroy:
  %freed = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %freed)
  br label %stop
stop:
  call void @llvm.coro.end(ptr %handle, i1 false, token none)
  ret ptr %handle
}

define i32 @main() {
  %step = alloca i32
  store i32 3, ptr %step
  %handle = call ptr @count(i32 10, ptr byval(i32) %step)
  call void @llvm.coro.resume(ptr %handle)
  call void @llvm.coro.resume(ptr %handle)
  %promise = call ptr @llvm.coro.promise(ptr %handle, i32 4, i1 false)
  %found = load i32, ptr %promise
  call void @llvm.coro.destroy(ptr %handle)
  %difference = sub i32 %found, 116
  ret i32 %difference
}

declare ptr @malloc(i64)
declare void @free(ptr)

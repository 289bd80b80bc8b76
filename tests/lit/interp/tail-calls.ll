; Tail calls need no frames, and the program can read its input and the clocks.
; RUN: echo hello | lli -force-interpreter %s | FileCheck %s
; CHECK: hello
define i32 @down(i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %more
more:
  %less = sub i32 %n, 1
  %result = musttail call i32 @down(i32 %less)
  ret i32 %result
end:
  ret i32 0
}

define i32 @main() {
  %buffer = alloca [2 x i64]
  %count = call i64 @read(i32 0, ptr %buffer, i64 16)
  call i64 @write(i32 1, ptr %buffer, i64 %count)
  %zero = call i32 @down(i32 210000)
  call i32 @clock_gettime(i32 1, ptr %buffer)
  %field = getelementptr i64, ptr %buffer, i64 1
  %nanoseconds = load i64, ptr %field
  %is_early = icmp ult i64 %nanoseconds, 210000
  %status = select i1 %is_early, i32 1, i32 %zero
  ret i32 %status
}

declare i64 @read(i32, ptr, i64)
declare i64 @write(i32, ptr, i64)
declare i32 @clock_gettime(i32, ptr)

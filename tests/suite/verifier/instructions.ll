; nothing may jump to the entry block
  br label %entry
  next:
; the entry block has no address
@a = global ptr blockaddress(@f, %entry)
; a phi has 2 entries for 1 incoming edges
  br label %next
  next: phi i32 [0, %entry], [0, %entry]
; the blocks of a phi are not the predecessors of its own
  br label %next
  next: phi i32 [0, %next]
; a phi has different values for one predecessor
  br i1 %c, label %next, label %next
  next: phi i32 [0, %entry], [1, %entry]
; an operand's add does not dominate this use
  %0 = add i32 %1, 1
  %1 = add i32 %i, 1
; %a does not dominate this use
  br i1 %c, label %side, label %next
  side: %a = add i32 %i, 1 br label %next
  next: add i32 %a, 1
; a load cannot be release
  load atomic i32, ptr %p release, align 4
; a store cannot be acquire
  store atomic i32 0, ptr %p acquire, align 4
; alloca cannot hold %T, which has no size
  alloca %T, align 1
%T = type opaque
; the stack cannot hold target("amdgcn.named.barrier", 0)
  alloca target("amdgcn.named.barrier", 0)
; the count of alloca is float, not an integer
  alloca i8, float %x
; a swifterror alloca holds exactly one pointer
  alloca swifterror i32
; the condition of br is i32, not i1
  br i32 %i, label %next, label %next
  next:
; ret gives i32 in a function that returns void
  ret i32 0
  next:
; indirectbr needs a pointer and blocks
  indirectbr i32 %i, []
  next:
; switch needs an integer, not float
  switch float %x, label %next []
  next:
; the cases of this switch must be i32 numbers
  switch i32 %i, label %next [i64 1, label %next]
  next:
; a switch has the same case twice
  switch i32 %i, label %next [i32 1, label %next i32 1, label %next]
  next:
; the address of load is i32, not a pointer
  load i32, i32 %i
; load cannot move %T, which has no size
  load %T, ptr %p, align 1
%T = type opaque
; an atomic load cannot move { i32 }
  load atomic { i32 }, ptr %p acquire, align 4
; an atomic load of i24 is not a power of two of bytes
  load atomic i24, ptr %p acquire, align 4
; a phi must come before the other instructions of its block
  br label %next
  next: add i32 %i, 1 phi i32 [0, %entry]
; a phi cannot have type token
  br label %next
  next: phi token [none, %entry]
; a fence cannot be monotonic
  fence monotonic
; the values of cmpxchg have different types, i32 and i64
  cmpxchg ptr %p, i32 %i, i64 %l monotonic monotonic
; cmpxchg does not work on float
  cmpxchg ptr %p, float %x, float %x monotonic monotonic
; cmpxchg cannot be unordered
  cmpxchg ptr %p, i32 %i, i32 %i unordered monotonic
; a cmpxchg that fails cannot be release
  cmpxchg ptr %p, i32 %i, i32 %i monotonic release
; atomicrmw fadd does not work on i32
  atomicrmw fadd ptr %p, i32 %i monotonic
; atomicrmw cannot be unordered
  atomicrmw add ptr %p, i32 %i unordered
; this select of type i32 cannot have these flags
  select nnan i1 %c, i32 1, i32 2
; fadd does not work on i32
  fadd i32 %i, %i
; trunc cannot turn i32 into i64
  trunc i32 %i to i64
; ptrtoaddr must give the address's width, i64
  ptrtoaddr ptr %p to i32
; icmp does not work on float
  icmp eq float %x, %x
; the base of getelementptr is i32, not a pointer
  getelementptr i8, i32 %i
; an index of getelementptr is float, not an integer
  getelementptr i8, ptr %p, float %x
; the vectors of getelementptr differ in length
  getelementptr i8, <4 x ptr> poison, <2 x i32> %v
; getelementptr cannot step over %T, which has no size
  getelementptr %T, ptr %p, i32 1
%T = type opaque
; getelementptr cannot step into a scalable struct
  getelementptr { <vscale x 1 x i8> }, ptr %p, i32 1
; the indices of getelementptr do not fit { i8 }
  getelementptr { i8 }, ptr %p, i32 0, i32 1
; fneg does not work on i32
  fneg i32 %i
; the values of select have different types, i32 and i64
  select i1 %c, i32 %i, i64 %l
; select does not work on token
  select i1 %c, token none, token none
; the condition of a select on i32 cannot be i32
  select i32 %i, i32 %i, i32 %i
; extractelement needs a vector and an integer
  extractelement <2 x i32> %v, float %x
; insertelement needs a vector and an integer index
  insertelement <2 x i32> %v, i32 %i, float %x
; insertelement cannot put i64 into <2 x i32>
  insertelement <2 x i32> %v, i64 %l, i32 0
; shufflevector needs two vectors of one type
  shufflevector <2 x i32> %v, <4 x i32> poison, <2 x i32> poison
; the mask of shufflevector cannot be <2 x i8>
  shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i8> poison
; the mask of shufflevector must be a plain constant
  shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> %v
; the mask of shufflevector selects a lane that does not exist
  shufflevector <2 x i32> %v, <2 x i32> %v, <2 x i32> <i32 0, i32 4>

; a variable cannot hold <vscale x 2 x i32>
@a = external global <vscale x 2 x i32>
; a variable with an initializer cannot have type %T, which has no size
%T = type opaque
@a = global %T undef
; a common variable must start as zero
@a = common global i32 1
; a common variable is neither constant nor in a comdat
@a = common constant i32 0
; @llvm.used must have appending linkage
@llvm.used = global [1 x ptr] [ptr @g]
; the elements of @llvm.global_ctors must be { i32, ptr, ptr }
@llvm.global_ctors = appending global [1 x i32] [i32 1]
; the elements of @llvm.used must be pointers
@llvm.used = appending global [1 x i32] [i32 1]
; @llvm.used must list globals
@llvm.used = appending global [1 x ptr] zeroinitializer
; @llvm.used can only list globals with names
@llvm.used = appending global [2 x ptr] [ptr @g, ptr null]
; an intrinsic cannot be defined
define void @llvm.h() { ret void }
; only intrinsics take or return token
declare void @h(token)
; a parameter cannot have type label
declare void @h(label)
; a declaration cannot have a personality
declare void @h() personality ptr @g
; only a call can be 'builtin'
declare void @h() builtin
; 'jumptable' needs unnamed_addr
declare void @h() jumptable
; only a call has 'elementtype'
declare void @llvm.h(ptr elementtype(i32))
; a function with 'sret' must return void
declare i32 @h(ptr sret(i32))
; an alias cannot be common
@a = common alias i8, ptr @f
; an alias must name a global or an expression
@a = alias i8, ptr null
; an available_externally alias must name such a global
@a = available_externally alias i8, ptr @f
; aliases form a cycle
@a = alias i8, ptr @b
@b = alias i8, ptr @a
; an alias must name a definition, which @g is not
@a = alias i8, ptr @g
; an alias cannot name an alias that may be replaced
@a = alias i8, ptr @b
@b = weak alias i8, ptr @f
; an ifunc cannot be common
@a = common ifunc void (), ptr @f
; the resolver of an ifunc must be a function with a body
@a = ifunc void (), ptr @g
; the resolver of an ifunc must return a pointer
@a = ifunc void (), ptr @f
; this global cannot have this !associated
@a = global i32 0, !associated !{i32 1}
; only variables of array type can be appending
@a = appending global i32 0
; only a definition can be in a comdat
$a = comdat any
@a = external global i32, comdat
; a hidden symbol cannot be dllexport
@a = hidden dllexport global i32 0
; a dllimport symbol cannot be local to its object
@a = external hidden dllimport global i32
; a dllimport symbol cannot be defined
@a = dllimport global i32 0
; the first parameter of an interrupt handler must be 'byval'
declare x86_intrcc void @h(ptr)
; a kernel must return void
declare amdgpu_kernel i32 @h()
; this calling convention has no 'sret'
declare amdgpu_kernel void @h(ptr sret(i32))
; this calling convention passes nothing in memory
declare amdgpu_kernel void @h(ptr byval(i32))
; this calling convention cannot be variadic
declare fastcc void @h(...)
; the intrinsic @llvm.trap can only be called
declare void @llvm.trap()
@a = global ptr @llvm.trap
; @llvm.used is for the linker and cannot be used
@llvm.used = appending global [1 x ptr] [ptr @g]
@a = global ptr @llvm.used
; udiv is no longer a constant expression
@a = global i64 udiv (i64 ptrtoint (ptr @g to i64), i64 3)
; a deactivation symbol must be a global or null
@a = global ptr ptrauth (ptr @g, i32 0, i64 1, ptr null, ptr undef)

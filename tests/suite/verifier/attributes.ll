; only intrinsics have 'immarg' parameters
declare void @h(i32 immarg)
; 'elementtype' is for intrinsics and inline assembly
declare void @h(ptr elementtype(i32))
; 'sret' must be on one of the first two parameters
declare void @h(i32, i32, ptr sret(i32))
; 'inalloca' must be on the last parameter
declare void @h(ptr inalloca(i32), i32)
; a 'returned' parameter of type i32 is no i64
declare i64 @h(i32 returned)
; 'writable' needs a function that may write to its arguments
declare void @h(ptr writable) memory(read)
; only one parameter can be 'nest'
declare void @h(ptr nest, ptr nest)
; 'noinline' does not apply to a parameter
declare void @h(ptr noinline)
; 'zeroext' and 'signext' exclude each other
declare void @h(i8 zeroext signext)
; "frame-pointer" cannot have the value "some"
declare void @h() "frame-pointer"="some"
; 'nonnull' does not apply to i32
declare void @h(i32 nonnull)
; 'immarg' goes with no attribute but 'range'
declare void @llvm.h(i32 immarg noundef)
; 'byval' cannot pass %T, which has no size
%T = type opaque
declare void @h(ptr byval(%T))
; 'byval' cannot pass target("amdgcn.named.barrier", 0)
declare void @h(ptr byval(target("amdgcn.named.barrier", 0)))
; 'byref' cannot pass 4 GiB or more
declare void @h(ptr byref([4294967296 x i8]))
; 'nest', 'byref' and 'sret' exclude each other
declare void @h(ptr byval(i32) inreg)
; 'optnone' needs 'noinline'
declare void @h() optnone
; 'allockind' needs exactly one of alloc, realloc and free
declare void @h() allockind("alloc,free")
; 'allockind' of free describes no new memory
declare void @h() allockind("free,zeroed")
; 'allockind' cannot be both uninitialized and zeroed
declare void @h() allockind("alloc,zeroed,uninitialized")
; 'vscale_range' needs powers of two in ascending order
declare void @h() vscale_range(4, 2)
; a signing key needs "sign-return-address"
declare void @h() "sign-return-address-key"="a_key"
; two streaming modes are set
declare void @h() "aarch64_pstate_sm_enabled" "aarch64_pstate_sm_compatible"
; the attributes for the za state exclude each other
declare void @h() "aarch64_in_za" "aarch64_out_za"
; 'allocsize' names parameter 0, which is no integer parameter
declare ptr @h(ptr) allocsize(0)

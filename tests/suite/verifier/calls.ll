; callbr cannot unwind
  callbr void asm unwind "", ""() to label %next []
  next:
; callbr calls only inline assembly
  callbr void @g() to label %next []
  next:
; inline assembly cannot be a musttail call
  musttail call void asm "", ""()
; only a function is 'speculatable'
  call void @g() speculatable
; exactly llvm.call.preallocated.arg is called 'preallocated'
  call void @g() preallocated(i32)
; a function of this convention cannot be called
  call amdgpu_kernel void @g()
; argument 0 is 'immarg' only at the call
  call i32 @llvm.ctpop.i32(i32 immarg 1)
; an intrinsic declared as void () is called as i32 ()
  call i32 @llvm.trap()
declare void @llvm.trap()
; needs more alignment than a call can give
  call void @g(<2147483648 x i64> poison)
; only intrinsics take token
  call void @g(token none)
; an indirect call cannot give token
  call token %p()
; a call has two "deopt" bundles
  call void @g() ["deopt"(), "deopt"()]
; the operands of the "kcfi" bundle do not fit it
  call void %p() ["kcfi"(i64 1)]
; an attached call needs a pointer result to work on
  call void @g() ["clang.arc.attachedcall"(ptr @g)]
; an attached call must name one function that retains or claims the result
  call ptr @g() ["clang.arc.attachedcall"(ptr @g)]
; invoke cannot pass a block
  invoke void @g(label %next) to label %next unwind label %next
  next:
; a musttail call and its caller must both be variadic or both not
  musttail call void (...) @g()
; a musttail call must have its caller's result type
  musttail call i32 @g()
; a musttail call must have its caller's calling convention
  musttail call fastcc void @g()
; a bitcast after a musttail call must cast its result
  musttail call void @g()
  bitcast i32 %i to float
; a musttail call must be followed by a ret of its result
  musttail call void @g()
  add i32 %i, 1
; a musttail call of this convention cannot have 'inreg' parameters
define tailcc void @h(i32 inreg) { musttail call tailcc void @g() ret void }
; a musttail call of this convention cannot be variadic
define tailcc void @h(...) { musttail call tailcc void (...) @g(...) ret void }
; a musttail call must have its caller's parameters
  musttail call void @g()
; a musttail call and its caller differ in 'inreg' on parameter 0
define void @h(i32 inreg) { musttail call void @g(i32 0) ret void }
; the constraint '{ax' is malformed
  call void asm "", "{ax"(i32 0)
; inline assembly cannot be variadic
  call void (...) asm "", ""()
; constraints must list outputs, then inputs and labels, then clobbers
  call i32 asm "", "r,=r"(i32 0)
; a constraint has no argument
  call void asm "", "r"()
; an indirect constraint needs a pointer
  call void asm "", "*m"(i32 0)
; exactly the arguments of indirect constraints have 'elementtype'
  call void asm "", "*m"(ptr %p)
; an argument of inline assembly has no constraint
  call void asm "", ""(i32 0)
; 1 label constraints stand for 0 indirect targets
  call void asm "", "!i"()
; inline assembly with 2 outputs cannot give i32
  call i32 asm "", "=r,=r"()
; the intrinsic llvm.ctpop cannot have the type float (float)
  call float @llvm.ctpop.f32(float %x)
declare float @llvm.ctpop.f32(float)
; with this type, @llvm.ctpop.i64 must be named @llvm.ctpop.i32
  call i32 @llvm.ctpop.i64(i32 %i)
declare i32 @llvm.ctpop.i64(i32)
; argument 1 of @llvm.ctlz.i32 must be a constant number
  call i32 @llvm.ctlz.i32(i32 %i, i1 %c)
; there are no x86_amx constants
  call void @llvm.x86.tile(x86_amx poison)
declare void @llvm.x86.tile(x86_amx)
; llvm.trap cannot be invoked
  invoke void @llvm.trap() to label %next unwind label %next
  next:
; llvm.bswap needs an even number of bytes
  call i24 @llvm.bswap.i24(i24 0)
; llvm.stepvector needs integers of at least 8 bits
  call <2 x i1> @llvm.stepvector.v2i1()
; needs a fixed rounding mode
  call half @llvm.fptrunc.round.f16.f32(float %x, metadata !"round.dynamic")
; exactly one scope must be declared
  call void @llvm.experimental.noalias.scope.decl(metadata !{})
; a list of scopes must be declared
  call void @llvm.experimental.noalias.scope.decl(metadata !"scope")
; the address of @llvm.arm.ldrex.p0 needs 'elementtype'
  call i32 @llvm.arm.ldrex.p0(ptr %p)
declare i32 @llvm.arm.ldrex.p0(ptr)
; an llvm.assume with bundles must assume true
  call void @llvm.assume(i1 %c) ["nonnull"(ptr %p)]
; llvm.assume cannot assume "align" of these operands
  call void @llvm.assume(i1 true) ["align"(ptr %p)]

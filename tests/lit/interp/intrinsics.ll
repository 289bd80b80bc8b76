; The operations that random programs do not reach give what LLVM's code gives.
; RUN: lli -force-interpreter %s > %t && %{llvm-lli} %s | diff - %t
; RUN: count 49 < %t

@format = constant [4 x i8] c"%x\0A\00"
@lanes = global <4 x i8> <i8 1, i8 2, i8 3, i8 4>
@cell = global i32 5
@number = global float 1.5
declare i32 @printf(ptr, ...)

define void @show(i32 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret void
}

define void @show_float(float %value) {
  %bits = bitcast float %value to i32
  call void @show(i32 %bits)
  ret void
}

define void @show_lanes(<4 x i8> %value) {
  %bits = bitcast <4 x i8> %value to i32
  call void @show(i32 %bits)
  ret void
}

define i32 @main() {
  %v0 = call <4 x i8> @llvm.sshl.sat(<4 x i8> <i8 1, i8 -2, i8 100, i8 -128>, <4 x i8> <i8 7, i8 3, i8 2, i8 1>)
  call void @show_lanes(<4 x i8> %v0)
  %v1 = call <4 x i8> @llvm.ushl.sat(<4 x i8> <i8 1, i8 -2, i8 100, i8 -128>, <4 x i8> <i8 7, i8 3, i8 2, i8 1>)
  call void @show_lanes(<4 x i8> %v1)
  %v2 = call <4 x i8> @llvm.scmp(<4 x i8> <i8 1, i8 -2, i8 100, i8 -128>, <4 x i8> <i8 7, i8 3, i8 2, i8 1>)
  call void @show_lanes(<4 x i8> %v2)
  %v3 = call <4 x i8> @llvm.ucmp(<4 x i8> <i8 1, i8 -2, i8 100, i8 -128>, <4 x i8> <i8 7, i8 3, i8 2, i8 1>)
  call void @show_lanes(<4 x i8> %v3)
  %v4 = call i32 @llvm.smul.fix(i32 -24, i32 40, i32 4)
  call void @show(i32 %v4)
  %v5 = call i32 @llvm.umul.fix.sat(i32 -1, i32 40, i32 4)
  call void @show(i32 %v5)
  %v6 = call i32 @llvm.clmul(i32 13, i32 -7)
  call void @show(i32 %v6)
  %v7 = call i32 @llvm.lround(double -2.5)
  call void @show(i32 %v7)
  %v8 = call i32 @llvm.lrint(double 2.5)
  call void @show(i32 %v8)
  %v9 = fptoui x86_fp80 0xK4005C800000000000001 to i32
  call void @show(i32 %v9)
  %v10 = call float @llvm.ldexp(float 3.0, i32 -150)
  call void @show_float(float %v10)
  %v11 = call float @llvm.powi(float 2.0, i32 -3)
  call void @show_float(float %v11)
  %v12 = call float @llvm.fma(float 4097.0, float 4097.0, float -16785408.0)
  call void @show_float(float %v12)
  %v13 = call float @llvm.roundeven(float -0.5)
  call void @show_float(float %v13)
  %v14 = call float @llvm.minnum(float 0x7FF8000000000000, float 2.0)
  call void @show_float(float %v14)
  %v15 = call float @llvm.maximumnum(float -0.0, float 0.0)
  call void @show_float(float %v15)
  %v16 = call float @llvm.vector.reduce.fadd(float 1.0, <2 x float> <float 16777216.0, float 2.0>)
  call void @show_float(float %v16)
  %v17 = call float @llvm.vector.reduce.fmax(<2 x float> <float -1.0, float 2.0>)
  call void @show_float(float %v17)
  %v18 = fpext half 0xH0001 to float
  call void @show_float(float %v18)
  %v19 = fpext bfloat 0xR3FC1 to float
  call void @show_float(float %v19)
  %v20 = call float @llvm.exp2(float 0.5)
  call void @show_float(float %v20)
  %v21 = call <4 x i8> @llvm.vector.reverse(<4 x i8> <i8 1, i8 -2, i8 100, i8 -128>)
  call void @show_lanes(<4 x i8> %v21)
  %v22 = call <4 x i8> @llvm.stepvector()
  call void @show_lanes(<4 x i8> %v22)
  %v23 = call <4 x i8> @llvm.vector.splice.left(<4 x i8> <i8 1, i8 -2, i8 100, i8 -128>, <4 x i8> <i8 7, i8 3, i8 2, i8 1>, i32 1)
  call void @show_lanes(<4 x i8> %v23)
  %v24 = call <4 x i8> @llvm.vector.splice.right(<4 x i8> <i8 1, i8 -2, i8 100, i8 -128>, <4 x i8> <i8 7, i8 3, i8 2, i8 1>, i32 1)
  call void @show_lanes(<4 x i8> %v24)
  %v25 = call <4 x i8> @llvm.vector.insert(<4 x i8> <i8 1, i8 -2, i8 100, i8 -128>, <2 x i8> <i8 8, i8 9>, i64 2)
  call void @show_lanes(<4 x i8> %v25)
  %v26 = call <4 x i8> @llvm.vector.interleave2(<2 x i8> <i8 1, i8 2>, <2 x i8> <i8 8, i8 9>)
  call void @show_lanes(<4 x i8> %v26)
  %v27 = call <4 x i8> @llvm.masked.load(ptr @lanes, <4 x i1> <i1 0, i1 1, i1 0, i1 1>, <4 x i8> <i8 7, i8 3, i8 2, i8 1>)
  call void @show_lanes(<4 x i8> %v27)
  %v28 = call <4 x i8> @llvm.masked.expandload(ptr @lanes, <4 x i1> <i1 0, i1 1, i1 0, i1 1>, <4 x i8> <i8 7, i8 3, i8 2, i8 1>)
  call void @show_lanes(<4 x i8> %v28)
  %v29 = atomicrmw nand ptr @cell, i32 6 seq_cst
  call void @show(i32 %v29)
  %v30 = atomicrmw max ptr @cell, i32 3 seq_cst
  call void @show(i32 %v30)
  %v31 = atomicrmw uinc_wrap ptr @cell, i32 3 seq_cst
  call void @show(i32 %v31)
  %v32 = atomicrmw udec_wrap ptr @cell, i32 9 seq_cst
  call void @show(i32 %v32)
  %v33 = atomicrmw udec_wrap ptr @cell, i32 20 seq_cst
  call void @show(i32 %v33)
  %v34 = atomicrmw usub_cond ptr @cell, i32 9 seq_cst
  call void @show(i32 %v34)
  %v35 = atomicrmw usub_sat ptr @cell, i32 9 seq_cst
  call void @show(i32 %v35)
  %v36 = atomicrmw umin ptr @cell, i32 4 seq_cst
  call void @show(i32 %v36)
  %v37 = atomicrmw xchg ptr @cell, i32 1 seq_cst
  call void @show(i32 %v37)
  %v38 = atomicrmw fsub ptr @number, float 0.25 seq_cst
  call void @show_float(float %v38)
  %v39 = atomicrmw fmax ptr @number, float 2.0 seq_cst
  call void @show_float(float %v39)
  %v40 = atomicrmw xchg ptr @number, float 0.0 seq_cst
  call void @show_float(float %v40)

  call void @llvm.masked.compressstore(<4 x i8> <i8 1, i8 -2, i8 100, i8 -128>, ptr @lanes, <4 x i1> <i1 0, i1 1, i1 0, i1 1>)
  %stored = load <4 x i8>, ptr @lanes
  call void @show_lanes(<4 x i8> %stored)
  %pair = cmpxchg ptr @cell, i32 1, i32 2 seq_cst seq_cst
  %again = cmpxchg ptr @cell, i32 1, i32 3 seq_cst seq_cst
  %old = extractvalue { i32, i1 } %again, 0
  call void @show(i32 %old)
  %split = call { float, i32 } @llvm.frexp(float 0x36A0000000000000)
  %fraction = extractvalue { float, i32 } %split, 0
  %exponent = extractvalue { float, i32 } %split, 1
  call void @show_float(float %fraction)
  call void @show(i32 %exponent)
  %classes = call <4 x i1> @llvm.is.fpclass(<4 x half> <half 0xH8001, half 0xH7C01, half 0xH7C00, half 0.0>, i32 529)
  %wide = zext <4 x i1> %classes to <4 x i8>
  call void @show_lanes(<4 x i8> %wide)
  %root = call x86_fp80 @llvm.sqrt(x86_fp80 0xK40008000000000000000)
  %bits = bitcast x86_fp80 %root to i80
  %low = trunc i80 %bits to i32
  call void @show(i32 %low)
  %third = fdiv fp128 0xL00000000000000003FFF000000000000, 0xL00000000000000004000800000000000
  %narrow = fptrunc fp128 %third to float
  call void @show_float(float %narrow)
  %mask = call <4 x i1> @llvm.get.active.lane.mask(i32 6, i32 9)
  %active = sext <4 x i1> %mask to <4 x i8>
  call void @show_lanes(<4 x i8> %active)
  ret i32 0
}

; Each 128 bits of a wide carry-less product are those of the short instruction: 3 * 3 = 5, 5 * 3 = 15, and so on.
; REQUIRES: target={{x86_64.*linux.*}}
; RUN: lli -O0 %s && lli -O2 %s
define i32 @main() {
  %product = call <8 x i64> @llvm.x86.pclmulqdq.512(<8 x i64> <i64 0, i64 3, i64 0, i64 5, i64 0, i64 6, i64 0, i64 -1>, <8 x i64> splat (i64 3), i8 1)
  %differs = icmp ne <8 x i64> %product, <i64 5, i64 0, i64 15, i64 0, i64 10, i64 0, i64 1, i64 1>
  %any = call i1 @llvm.vector.reduce.or.v8i1(<8 x i1> %differs)
  %status = zext i1 %any to i32
  ret i32 %status
}
declare <8 x i64> @llvm.x86.pclmulqdq.512(<8 x i64>, <8 x i64>, i8)

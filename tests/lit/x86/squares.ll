; A square reads one value twice in one instruction. With no register free there, the allocator must still end.
; RUN: llc -O2 -mtriple=x86_64-linux-gnu -verify-machineinstrs %s -o /dev/null
; RUN: lli -O2 %s

@lanes = global <8 x i65> <i65 8589934592, i65 17179869184, i65 25769803776, i65 34359738368, i65 42949672960, i65 51539607552, i65 60129542144, i65 68719476736>

define void @square(ptr %p) {
  %loaded = load volatile <8 x i65>, ptr %p
  %shifted = ashr <8 x i65> %loaded, splat (i65 33)
  %squares = mul <8 x i65> %shifted, %shifted
  store <8 x i65> %squares, ptr %p
  ret void
}

; The squares of 1 to 8 add up to 204.
define i32 @main() {
  call void @square(ptr @lanes)
  %squares = load <8 x i65>, ptr @lanes
  %sum = call i65 @llvm.vector.reduce.add.v8i65(<8 x i65> %squares)
  %is_wrong = icmp ne i65 %sum, 204
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}

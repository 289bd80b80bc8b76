; An intrinsic is declared with the attributes that the input's release gave it.
; RUN: opt --llvm-version=3.7 -objc-arc -S %s | grep -F '= { nounwind }'
; RUN: opt --llvm-version=4 -objc-arc -S %s | grep -F '= { argmemonly nounwind }'
; RUN: opt --llvm-version=9 -objc-arc -S %s | grep -F '= { argmemonly nounwind willreturn }'
declare void @llvm.lifetime.end(i64, i8*)

; In the medium code model, variables may be more than 2 GiB from the code.
; RUN: llc -mtriple=x86_64-linux-gnu -code-model=medium -relocation-model=pic -filetype=obj %s -o %t.o && %{cc} %t.o -o %t && %t
; RUN: llc -mtriple=x86_64-linux-gnu -code-model=medium -relocation-model=pic %s -o %t.s && %{cc} %t.s -o %t && %t

@huge = internal global [2200000000 x i8] zeroinitializer
@beyond = private global [100000 x i8] zeroinitializer
@near = global i8 3

define i32 @main() {
  %three = load volatile i8, ptr @near
  store volatile i8 %three, ptr getelementptr (i8, ptr @huge, i64 2199999999)
  store volatile i8 %three, ptr @beyond
  %first = load volatile i8, ptr getelementptr (i8, ptr @huge, i64 2199999999)
  %second = load volatile i8, ptr @beyond
  %product = mul i8 %first, %second
  %is_wrong = icmp ne i8 %product, 9
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}

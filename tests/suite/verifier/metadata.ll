; !nonnull does not apply to this load
  load i32, ptr %p, !nonnull !{}
; this !align is malformed
  load ptr, ptr %p, !align !{i64 3}
; !prof must start with a name
  call void @g(), !prof !{i32 1}
; this !prof "branch_weights" does not fit its select
  select i1 %c, i32 1, i32 2, !prof !{!"branch_weights", i32 1}
; a list of alias scopes must hold nodes
  load i32, ptr %p, !noalias !{!"scope"}
; an alias scope must have an identity, a domain and at most a name
  load i32, ptr %p, !noalias !{!{!"scope"}}
; an alias domain must have an identity and at most a name
  load i32, ptr %p, !noalias !{!{!"scope", !{i32 1}}}
; the bounds of a range must be i32 numbers
  load i32, ptr %p, !range !{i8 0, i8 1}
; ranges need pairs of bounds
  load i32, ptr %p, !range !{i32 0}
; a range is empty or full
  load i32, ptr %p, !range !{i32 1, i32 1}
; ranges must be in ascending order
  load i32, ptr %p, !range !{i32 4, i32 5, i32 1, i32 2}
; ranges overlap or touch
  load i32, ptr %p, !range !{i32 1, i32 2, i32 2, i32 3}
; a !tbaa tag must have a base type, an access type and an offset
  load i32, ptr %p, !tbaa !{!{}, !{}}
; the numbers of a !tbaa tag are malformed
  load i32, ptr %p, !tbaa !{!0, !0, i64 0, i64 2}
!0 = !{!"int", !{!"root"}}
; the access type of a !tbaa tag must be a scalar type
  load i32, ptr %p, !tbaa !{!0, !0, i64 0}
!0 = !{!"root"}
; a !tbaa base type does not hold the access type
  load i32, ptr %p, !tbaa !{!{!"float", !0}, !{!"int", !0}, i64 0}
!0 = !{!"root"}
; a !tbaa offset is inside a scalar
  load i32, ptr %p, !tbaa !{!0, !0, i64 2}
!0 = !{!"int", !{!"root"}}
; !tbaa types form a cycle
  load i32, ptr %p, !tbaa !{!1, !{!"int", !0}, i64 0}
!0 = !{!"root"}
!1 = !{!"struct", !1, i64 0, !1, i64 4}
; a !tbaa type is malformed
  load i32, ptr %p, !tbaa !{!{i32 1, i32 2}, !0, i64 0}
!0 = !{!"int", !{!"root"}}
; a member of a !tbaa type is malformed
  load i32, ptr %p, !tbaa !{!{!"struct", !0, i64 0, !0}, !0, i64 0}
!0 = !{!"int", !{!"root"}}
; the members of a !tbaa type must be in the order of their offsets
  load i32, ptr %p, !tbaa !{!{!"struct", !0, i64 4, !0, i64 0}, !0, i64 0}
!0 = !{!"int", !{!"root"}}
; a !tbaa type has no member at offset 0
  load i32, ptr %p, !tbaa !{!{!"struct", !0, i64 4}, !0, i64 0}
!0 = !{!"int", !{!"root"}}
; an entry of !llvm.ident must hold exactly one string
!llvm.ident = !{!0}
!0 = !{i32 1}
; a module flag has 2 operands where it needs 3
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"a"}
; a module flag must start with a number from 1 to 8
!llvm.module.flags = !{!0}
!0 = !{i32 9, !"a", i32 1}
; the key of a module flag must be a string
!llvm.module.flags = !{!0}
!0 = !{i32 1, i32 1, i32 1}
; the value of the module flag "a" does not suit the way in which it is merged
!llvm.module.flags = !{!0}
!0 = !{i32 7, !"a", !"many"}
; the module flag "a" is set twice
!llvm.module.flags = !{!0, !0}
!0 = !{i32 1, !"a", i32 1}
; the module flag "wchar_size" needs a number
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"wchar_size", !"four"}
; each edge of a call graph profile must have two functions and a count
!llvm.module.flags = !{!0}
!0 = !{i32 5, !"CG Profile", !{!{ptr @f, ptr @g}}}
; the module flag "a" does not have the value that another flag requires
!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"a", i32 1}
!1 = !{i32 3, !"b", !{!"a", i32 2}}
; the platform and the version of the pointer authentication ABI go together
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"aarch64-elf-pauthabi-platform", i32 1}

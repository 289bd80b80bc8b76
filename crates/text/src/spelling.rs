//! What an old text said beyond its meaning, kept so that it can be answered in its own dialect.
//!
//! Most of that is the types behind pointers. A *written* type is a [`Type`] in which a typed pointer stands as a
//! target type of a reserved name. A named struct stands for itself, and its written fields are kept here, so no
//! written type has a cycle. Written types never enter a module.

use irkit_ir::{GlobalId, Inst, StructType, Symbol, TargetType, Type, TypeKind, Value};
use rustc_hash::FxHashMap;

use crate::Dialect;

const POINTER: &str = "\0pointer";
const MMX: &str = "\0x86_mmx";

/// A written type at the outermost level of an instruction or expression, and the constant after it, if any.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mention {
    pub ty: Type,
    pub constant: Option<Value>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct InstSpelling {
    pub mentions: Box<[Mention]>,
    /// The alignment was not written.
    pub unaligned: bool,
}

/// How a module was written. The default stands for today's dialect.
///
/// It stays good while passes change the module, since ids are never reused: the printer checks each entry against
/// the instruction as it is now, and infers the types of what is new.
#[derive(Clone, Debug, Default)]
pub struct Spelling {
    pub dialect: Dialect,
    pub(crate) struct_fields: FxHashMap<Type, Box<[Type]>>,
    /// The written type of what is at each global's address.
    pub(crate) globals: FxHashMap<GlobalId, Type>,
    pub(crate) insts: FxHashMap<(GlobalId, Inst), InstSpelling>,
    pub(crate) expressions: FxHashMap<Value, Box<[Mention]>>,
    /// The type that each constant in metadata or in a function's header was first written with.
    pub(crate) loose_constants: FxHashMap<Value, Type>,
}

pub(crate) fn typed_pointer(pointee: Type, address_space: u32) -> Type {
    Type::target(TargetType { name: Symbol::new(POINTER), types: [pointee].into(), integers: [address_space].into() })
}

/// The pointee and the address space of a written pointer.
pub(crate) fn as_typed_pointer(written: Type) -> Option<(Type, u32)> {
    match written.kind() {
        TypeKind::Target(target) if target.name.is(POINTER) => {
            Some((*target.types.first()?, *target.integers.first()?))
        }
        _ => None,
    }
}

pub(crate) fn pointee(written: Type) -> Option<Type> {
    as_typed_pointer(written).map(|pointer| pointer.0)
}

pub(crate) fn written_mmx() -> Type {
    Type::target(TargetType { name: Symbol::new(MMX), types: [].into(), integers: [].into() })
}

pub(crate) fn is_written_mmx(target: &TargetType) -> bool {
    target.name.is(MMX)
}

/// The type that a written type means.
pub(crate) fn erase(written: Type) -> Type {
    map_leaves(written, &|leaf| match (as_typed_pointer(leaf), leaf.kind()) {
        (Some((_, address_space)), _) => Type::pointer(address_space),
        (_, TypeKind::Target(target)) if is_written_mmx(target) => Type::vector(Type::I64, 1),
        _ => leaf,
    })
}

/// How a type is written when nothing is known of its pointers: as `i8*`.
pub(crate) fn with_byte_pointers(ty: Type) -> Type {
    map_leaves(ty, &|leaf| leaf.address_space().map_or(leaf, |address_space| typed_pointer(Type::I8, address_space)))
}

fn map_leaves(ty: Type, map: &impl Fn(Type) -> Type) -> Type {
    let all = |types: &[Type]| types.iter().map(|&part| map_leaves(part, map)).collect::<Box<[Type]>>();
    match ty.kind() {
        TypeKind::Vector { element, .. } => ty.with_scalar(map(element)),
        TypeKind::Array { element, len } => Type::array(map_leaves(element, map), len),
        TypeKind::Struct(body) if body.name.is_none() => {
            Type::structure(StructType { fields: all(&body.fields), ..*body })
        }
        TypeKind::Function(function) => {
            Type::function(map_leaves(function.result, map), &all(&function.params), function.variadic)
        }
        _ => map(ty),
    }
}

//! Types. Integers, pointers and primitives are encoded in the id itself; the rest are interned.
//!
//! With opaque pointers no type contains itself, so a named struct is a plain value too: its name and its body. Two
//! structs of one name and different bodies are two types, and whoever prints both must tell them apart.

use std::fmt;

use crate::data_layout::LayoutCache;
use crate::intern::{Shared, Symbol};
use crate::keywords::keywords;

keywords! {
    pub enum FloatKind {
        Half = "half",
        BFloat = "bfloat",
        Single = "float",
        Double = "double",
        X86Fp80 = "x86_fp80",
        Quad = "fp128",
        PpcDoubleDouble = "ppc_fp128",
    }
}

impl FloatKind {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Quad | Self::PpcDoubleDouble => 128,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructType {
    /// `None` for a literal struct. A name tells an identified struct from others of the same body.
    pub name: Option<Symbol>,
    /// The name is a number (`%0`) that only gives identity, and printing assigns a new one.
    pub numbered: bool,
    pub packed: bool,
    /// Has no body, and so no fields.
    pub opaque: bool,
    pub fields: Box<[Type]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    pub result: Type,
    pub params: Box<[Type]>,
    pub variadic: bool,
}

/// `target("name", types..., integers...)`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TargetType {
    pub name: Symbol,
    pub types: Box<[Type]>,
    pub integers: Box<[u32]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    Int(u32),
    Float(FloatKind),
    /// With its address space.
    Pointer(u32),
    Vector {
        element: Type,
        lanes: u32,
        scalable: bool,
    },
    Array {
        element: Type,
        len: u64,
    },
    Struct(&'static StructType),
    Function(&'static FunctionType),
    Target(&'static TargetType),
}

#[derive(PartialEq, Eq, Hash)]
enum Shape {
    Vector { element: Type, lanes: u32, scalable: bool },
    Array { element: Type, len: u64 },
    Struct(StructType),
    Function(FunctionType),
    Target(TargetType),
}

pub(crate) struct Compound {
    shape: Shape,
    depth: u32,
    sized: bool,
    scalable: bool,
    pub(crate) layouts: LayoutCache,
}

pub(crate) static COMPOUNDS: Shared<Compound> = Shared::new();

const TAG_SHIFT: u32 = 28;
const INT: u32 = 0;
const POINTER: u32 = 1;
const FLOAT: u32 = 2;
const PRIMITIVE: u32 = 3;
const VECTOR: u32 = 4;
const ARRAY: u32 = 5;
const STRUCT: u32 = 6;
const FUNCTION: u32 = 7;
const TARGET: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

impl Type {
    pub const VOID: Type = Type::tagged(PRIMITIVE, 0);
    pub const LABEL: Type = Type::tagged(PRIMITIVE, 1);
    pub const METADATA: Type = Type::tagged(PRIMITIVE, 2);
    pub const TOKEN: Type = Type::tagged(PRIMITIVE, 3);
    pub const X86_AMX: Type = Type::tagged(PRIMITIVE, 4);
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);
    pub const PTR: Type = Type::pointer(0);
    pub const HALF: Type = Type::float(FloatKind::Half);
    pub const BFLOAT: Type = Type::float(FloatKind::BFloat);
    pub const FLOAT: Type = Type::float(FloatKind::Single);
    pub const DOUBLE: Type = Type::float(FloatKind::Double);
    pub const X86_FP80: Type = Type::float(FloatKind::X86Fp80);
    pub const FP128: Type = Type::float(FloatKind::Quad);

    /// The widest integer that LLVM has.
    pub const MAX_INT_BITS: u32 = 1 << 23;
    pub const MAX_ADDRESS_SPACE: u32 = (1 << 24) - 1;
    /// Readers refuse types nested deeper than this, so code may recurse on a type.
    pub const MAX_DEPTH: u32 = 256;

    const fn tagged(tag: u32, payload: u32) -> Type {
        debug_assert!(payload >> TAG_SHIFT == 0);
        Type(tag << TAG_SHIFT | payload)
    }

    #[inline]
    const fn tag(self) -> u32 {
        self.0 >> TAG_SHIFT
    }

    #[inline]
    const fn payload(self) -> u32 {
        self.0 & ((1 << TAG_SHIFT) - 1)
    }

    #[inline]
    fn compound(self) -> Option<&'static Compound> {
        (self.tag() >= VECTOR).then(|| COMPOUNDS.get(self.payload()))
    }

    fn intern(tag: u32, shape: Shape) -> Type {
        let make = |shape: Shape| {
            let (first, rest, sized, scalable): (_, &[Type], _, _) = match &shape {
                Shape::Vector { element, scalable, .. } => (Some(*element), &[], true, *scalable),
                Shape::Array { element, .. } => (Some(*element), &[], true, false),
                Shape::Struct(body) => (None, &body.fields, !body.opaque, false),
                Shape::Function(function) => (Some(function.result), &function.params, false, false),
                Shape::Target(target) => (None, &target.types, true, false),
            };
            let parts = || first.iter().chain(rest);
            let holds_parts = !matches!(shape, Shape::Function(_) | Shape::Target(_));
            let depth = 1 + parts().map(|part| part.depth()).max().unwrap_or(0);
            let sized = sized && (!holds_parts || parts().all(|part| part.is_sized()));
            // A struct that holds a scalable vector has a size only if it holds nothing else.
            let is_mixed = rest.iter().any(|part| part.is_scalable())
                && rest.iter().any(|part| *part != rest[0] || !part.is_vector());
            let sized = sized && !(holds_parts && is_mixed);
            let scalable = scalable || holds_parts && parts().any(|part| part.is_scalable());
            Compound { shape, depth, sized, scalable, layouts: LayoutCache::default() }
        };
        Type::tagged(tag, COMPOUNDS.intern_with(shape, |shape, known| *shape == known.shape, make))
    }

    #[inline]
    pub const fn int(bits: u32) -> Type {
        Type::tagged(INT, bits)
    }

    #[inline]
    pub const fn pointer(address_space: u32) -> Type {
        Type::tagged(POINTER, address_space)
    }

    pub const fn float(kind: FloatKind) -> Type {
        Type::tagged(FLOAT, kind as u32)
    }

    pub fn vector(element: Type, lanes: u32) -> Type {
        Type::intern(VECTOR, Shape::Vector { element, lanes, scalable: false })
    }

    pub fn scalable_vector(element: Type, lanes: u32) -> Type {
        Type::intern(VECTOR, Shape::Vector { element, lanes, scalable: true })
    }

    pub fn array(element: Type, len: u64) -> Type {
        Type::intern(ARRAY, Shape::Array { element, len })
    }

    /// A literal struct that is not packed.
    pub fn tuple(fields: &[Type]) -> Type {
        Type::structure(StructType { name: None, numbered: false, packed: false, opaque: false, fields: fields.into() })
    }

    pub fn structure(body: StructType) -> Type {
        Type::intern(STRUCT, Shape::Struct(body))
    }

    pub fn function(result: Type, params: &[Type], variadic: bool) -> Type {
        Type::intern(FUNCTION, Shape::Function(FunctionType { result, params: params.into(), variadic }))
    }

    pub fn target(target: TargetType) -> Type {
        Type::intern(TARGET, Shape::Target(target))
    }

    #[inline]
    pub fn kind(self) -> TypeKind {
        use TypeKind::*;
        match self.tag() {
            INT => Int(self.payload()),
            POINTER => Pointer(self.payload()),
            FLOAT => Float(FloatKind::ALL[self.payload() as usize]),
            PRIMITIVE => [Void, Label, Metadata, Token, X86Amx][self.payload() as usize],
            _ => match &COMPOUNDS.get(self.payload()).shape {
                &Shape::Vector { element, lanes, scalable } => Vector { element, lanes, scalable },
                &Shape::Array { element, len } => Array { element, len },
                Shape::Struct(body) => Struct(body),
                Shape::Function(function) => Function(function),
                Shape::Target(target) => Target(target),
            },
        }
    }

    #[inline]
    pub const fn is_int(self) -> bool {
        self.tag() == INT
    }

    #[inline]
    pub const fn is_pointer(self) -> bool {
        self.tag() == POINTER
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        self.tag() == FLOAT
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.tag() == VECTOR
    }

    #[inline]
    pub const fn is_array(self) -> bool {
        self.tag() == ARRAY
    }

    #[inline]
    pub const fn is_struct(self) -> bool {
        self.tag() == STRUCT
    }

    #[inline]
    pub const fn is_aggregate(self) -> bool {
        self.is_array() || self.is_struct()
    }

    #[inline]
    pub const fn is_function(self) -> bool {
        self.tag() == FUNCTION
    }

    /// Whether a value of this type has a size in memory, if only a scalable one.
    #[inline]
    pub fn is_sized(self) -> bool {
        self.tag() <= FLOAT || self == Type::X86_AMX || self.compound().is_some_and(|compound| compound.sized)
    }

    /// Whether this is, or holds, a scalable vector.
    #[inline]
    pub fn is_scalable(self) -> bool {
        self.compound().is_some_and(|compound| compound.scalable)
    }

    /// How many fields a struct of a fixed size has; 0 for any other type.
    #[inline]
    pub(crate) fn fixed_field_count(self) -> usize {
        match self.compound() {
            Some(Compound { shape: Shape::Struct(body), sized: true, scalable: false, .. }) => body.fields.len(),
            _ => 0,
        }
    }

    /// How deeply types nest in this one: 0 for a scalar.
    #[inline]
    pub fn depth(self) -> u32 {
        self.compound().map_or(0, |compound| compound.depth)
    }

    #[inline]
    pub const fn int_bits(self) -> Option<u32> {
        if self.is_int() { Some(self.payload()) } else { None }
    }

    #[inline]
    pub fn float_kind(self) -> Option<FloatKind> {
        self.is_float().then(|| FloatKind::ALL[self.payload() as usize])
    }

    #[inline]
    pub const fn address_space(self) -> Option<u32> {
        if self.is_pointer() { Some(self.payload()) } else { None }
    }

    #[inline]
    pub fn as_struct(self) -> Option<&'static StructType> {
        if let TypeKind::Struct(body) = self.kind() { Some(body) } else { None }
    }

    #[inline]
    pub fn as_function(self) -> Option<&'static FunctionType> {
        if let TypeKind::Function(function) = self.kind() { Some(function) } else { None }
    }

    /// A vector's number of lanes; the least number for a scalable one.
    #[inline]
    pub fn lanes(self) -> Option<u32> {
        if let TypeKind::Vector { lanes, .. } = self.kind() { Some(lanes) } else { None }
    }

    /// A vector's element type, and any other type itself.
    #[inline]
    pub fn scalar(self) -> Type {
        if self.is_vector()
            && let TypeKind::Vector { element, .. } = self.kind()
        {
            element
        } else {
            self
        }
    }

    /// The type of this one's shape, vector or scalar, whose scalar type is `element`.
    #[inline]
    pub fn with_scalar(self, element: Type) -> Type {
        match self.is_vector().then(|| self.kind()) {
            Some(TypeKind::Vector { lanes, scalable, .. }) => {
                Type::intern(VECTOR, Shape::Vector { element, lanes, scalable })
            }
            _ => element,
        }
    }

    /// The width of an integer, a float or a vector of them. That of a pointer is the data layout's to tell.
    pub fn primitive_bits(self) -> Option<u64> {
        match self.kind() {
            TypeKind::Int(bits) => Some(bits.into()),
            TypeKind::Float(kind) => Some(kind.bits().into()),
            TypeKind::X86Amx => Some(8192),
            TypeKind::Vector { element, lanes, .. } => Some(element.primitive_bits()? * u64::from(lanes)),
            _ => None,
        }
    }

    /// The number of members of a struct, array or vector.
    pub fn member_count(self) -> Option<u64> {
        match self.kind() {
            TypeKind::Vector { lanes, .. } => Some(lanes.into()),
            TypeKind::Array { len, .. } => Some(len),
            TypeKind::Struct(body) => Some(body.fields.len() as u64),
            _ => None,
        }
    }

    /// The type of a member. Only a struct's index is checked against its bounds.
    #[inline]
    pub fn member(self, index: u64) -> Option<Type> {
        match self.kind() {
            TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => Some(element),
            TypeKind::Struct(body) => body.fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    pub(crate) fn layout_cache(self) -> &'static LayoutCache {
        &COMPOUNDS.get(self.payload()).layouts
    }
}

fn write_list(out: &mut fmt::Formatter<'_>, types: &[Type]) -> fmt::Result {
    types.iter().enumerate().try_for_each(|(index, ty)| write!(out, "{}{ty}", if index == 0 { "" } else { ", " }))
}

/// For messages. The printer has its own, which quotes and numbers names.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            TypeKind::Void => out.write_str("void"),
            TypeKind::Label => out.write_str("label"),
            TypeKind::Metadata => out.write_str("metadata"),
            TypeKind::Token => out.write_str("token"),
            TypeKind::X86Amx => out.write_str("x86_amx"),
            TypeKind::Int(bits) => write!(out, "i{bits}"),
            TypeKind::Float(kind) => out.write_str(kind.name()),
            TypeKind::Pointer(0) => out.write_str("ptr"),
            TypeKind::Pointer(space) => write!(out, "ptr addrspace({space})"),
            TypeKind::Vector { element, lanes, scalable: false } => write!(out, "<{lanes} x {element}>"),
            TypeKind::Vector { element, lanes, scalable: true } => write!(out, "<vscale x {lanes} x {element}>"),
            TypeKind::Array { element, len } => write!(out, "[{len} x {element}]"),
            TypeKind::Struct(StructType { name: Some(name), .. }) => write!(out, "%{name}"),
            TypeKind::Struct(body) => {
                let space = if body.fields.is_empty() { "" } else { " " };
                write!(out, "{}{{{space}", if body.packed { "<" } else { "" })?;
                write_list(out, &body.fields)?;
                write!(out, "{space}}}{}", if body.packed { ">" } else { "" })
            }
            TypeKind::Function(function) => {
                write!(out, "{} (", function.result)?;
                write_list(out, &function.params)?;
                let separator = if function.params.is_empty() { "" } else { ", " };
                if function.variadic { write!(out, "{separator}...)") } else { out.write_str(")") }
            }
            TypeKind::Target(target) => {
                write!(out, "target(\"{}\"", target.name)?;
                target.types.iter().try_for_each(|ty| write!(out, ", {ty}"))?;
                target.integers.iter().try_for_each(|integer| write!(out, ", {integer}"))?;
                out.write_str(")")
            }
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

//! Types. Each exists once in its context, so comparing two is comparing their addresses. An identified struct is
//! itself and no other, and may get its body after it has been used.

use std::cell::{self, Cell, RefCell};
use std::hash::BuildHasher;

use irkit_ir::FloatKind;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::layout::Measured;
use super::{Context, Name};
use crate::abi::Ref;

pub type Type = Ref<TypeData>;

pub struct TypeData {
    pub context: Context,
    pub shape: Shape,
    /// The element of an array or vector, the fields of a struct, the result and then the parameters of a function, or
    /// the type parameters of a target's type.
    parts: RefCell<Vec<Type>>,
    /// Of a struct. `None` while an identified one has no body.
    packed: Cell<Option<bool>>,
    is_known_sized: Cell<bool>,
    pub(super) measured: RefCell<Option<Measured>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    Int(u32),
    Float(FloatKind),
    Pointer(u32),
    Vector {
        lanes: u32,
        scalable: bool,
    },
    Array(u64),
    Tuple {
        packed: bool,
    },
    /// An identified struct. Its name may be empty.
    Struct(Name),
    Function {
        variadic: bool,
    },
    Target(Name, Box<[u32]>),
}

impl Shape {
    /// Where the context keeps a type that needs no search.
    #[inline]
    fn common_index(&self) -> Option<usize> {
        Some(match self {
            Shape::Void => 0,
            Shape::Label => 1,
            Shape::Pointer(0) => 2,
            Shape::Int(1) => 3,
            Shape::Int(8) => 4,
            Shape::Int(16) => 5,
            Shape::Int(32) => 6,
            Shape::Int(64) => 7,
            Shape::Float(FloatKind::Single) => 8,
            Shape::Float(FloatKind::Double) => 9,
            _ => return None,
        })
    }
}

impl Context {
    fn allocate_type(self, shape: Shape, parts: &[Type]) -> Type {
        let packed = Cell::new(if let Shape::Tuple { packed } = shape { Some(packed) } else { None });
        let (is_known_sized, measured) = Default::default();
        Ref::allocate(TypeData { context: self, shape, parts: parts.to_vec().into(), packed, is_known_sized, measured })
    }

    /// Any type but an identified struct.
    pub fn compound(self, shape: Shape, parts: &[Type]) -> Type {
        let hash = |shape: &Shape, parts: &[Type]| FxBuildHasher.hash_one((shape, parts));
        let is_same = |ty: &Type| ty.shape == shape && *ty.parts() == *parts;
        let mut types = self.types.borrow_mut();
        let entry = types.entry(hash(&shape, parts), is_same, |ty| hash(&ty.shape, &ty.parts()));
        *entry.or_insert_with(|| self.allocate_type(shape, parts)).get()
    }

    /// A type without parts.
    #[inline]
    pub fn simple(self, shape: Shape) -> Type {
        let place = shape.common_index().map(|index| &self.data().common_types[index]);
        place.and_then(Cell::get).unwrap_or_else(|| {
            let ty = self.compound(shape, &[]);
            place.inspect(|place| place.set(Some(ty)));
            ty
        })
    }

    #[inline]
    pub fn void(self) -> Type {
        self.simple(Shape::Void)
    }

    #[inline]
    pub fn int_type(self, bits: u32) -> Type {
        self.simple(Shape::Int(bits))
    }

    #[inline]
    pub fn pointer(self, address_space: u32) -> Type {
        self.simple(Shape::Pointer(address_space))
    }

    pub fn tuple(self, fields: &[Type], packed: bool) -> Type {
        self.compound(Shape::Tuple { packed }, fields)
    }

    /// A new struct without a body. A name that is taken gets a number.
    pub fn new_struct(self, wanted: &[u8]) -> Type {
        let mut name = Name::new(wanted);
        while self.struct_named(&name).is_some() {
            let suffix = self.last_struct_suffix.replace(self.last_struct_suffix.get() + 1);
            name = Name::new([wanted, format!(".{suffix}").as_bytes()].concat());
        }
        let ty = self.allocate_type(Shape::Struct(name.clone()), &[]);
        self.structs.borrow_mut().push(ty);
        if !name.is_empty() {
            self.struct_names.borrow_mut().insert(name, ty);
        }
        ty
    }

    pub fn struct_named(self, name: &[u8]) -> Option<Type> {
        self.struct_names.borrow().get(name).copied()
    }
}

impl Type {
    pub fn array(self, length: u64) -> Type {
        self.context.compound(Shape::Array(length), &[self])
    }

    pub fn vector(self, lanes: u32, scalable: bool) -> Type {
        self.context.compound(Shape::Vector { lanes, scalable }, &[self])
    }

    /// The type of a function that returns this one.
    pub fn function(self, parameters: &[Type], variadic: bool) -> Type {
        self.context.compound(Shape::Function { variadic }, &[&[self], parameters].concat())
    }

    pub fn set_body(self, fields: &[Type], packed: bool) {
        let Shape::Struct(name) = &self.shape else { panic!("only an identified struct can be given a body") };
        // A type with a size has no opaque part, and so cannot hold a struct that is only now getting its body.
        let (mut pending, mut seen) = (fields.to_vec(), FxHashSet::default());
        while let Some(ty) = pending.pop() {
            assert!(ty != self, "the struct '{}' would contain itself", name.to_text());
            if (!self.is_opaque() || !ty.is_sized()) && seen.insert(ty) {
                pending.extend(ty.parts().iter());
            }
        }
        if !self.is_opaque() {
            let (types, structs) = (self.context.types.borrow(), self.context.structs.borrow());
            for ty in types.iter().chain(structs.iter()) {
                ty.is_known_sized.set(false);
                ty.measured.take();
            }
        }
        self.parts.replace(fields.to_vec());
        self.packed.set(Some(packed));
    }

    #[inline]
    pub fn parts(self) -> cell::Ref<'static, [Type]> {
        cell::Ref::map(self.data().parts.borrow(), Vec::as_slice)
    }

    /// The element of an array or vector, or the result of a function.
    #[inline]
    pub fn first_part(self) -> Option<Type> {
        self.parts().first().copied()
    }

    pub fn parameters(self) -> cell::Ref<'static, [Type]> {
        cell::Ref::map(self.parts(), |parts| parts.get(1..).unwrap_or_default())
    }

    #[inline]
    pub fn is_void(self) -> bool {
        matches!(self.shape, Shape::Void)
    }

    pub fn is_function(self) -> bool {
        matches!(self.shape, Shape::Function { .. })
    }

    pub fn is_struct(self) -> bool {
        matches!(self.shape, Shape::Tuple { .. } | Shape::Struct(_))
    }

    pub fn is_opaque(self) -> bool {
        matches!(self.shape, Shape::Struct(_)) && self.packed.get().is_none()
    }

    pub fn is_packed(self) -> bool {
        self.packed.get() == Some(true)
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self.shape, Shape::Vector { .. })
    }

    /// Whether this is, or holds, a scalable vector.
    pub fn is_scalable(self) -> bool {
        match self.shape {
            Shape::Vector { scalable, .. } => scalable,
            Shape::Array(_) => self.first_part().is_some_and(Type::is_scalable),
            // A struct with a scalable vector has a size only if its first field is one.
            _ => self.is_struct() && self.first_part().is_some_and(|first| first.is_vector() && first.is_scalable()),
        }
    }

    pub fn is_sized(self) -> bool {
        let is_sized = self.is_known_sized.get()
            || match self.shape {
                Shape::Void | Shape::Label | Shape::Metadata | Shape::Token | Shape::Function { .. } => false,
                Shape::Target(..) => true,
                _ => !self.is_opaque() && self.parts().iter().all(|part| part.is_sized()),
            };
        self.is_known_sized.set(is_sized);
        is_sized
    }

    pub fn int_bits(self) -> Option<u32> {
        if let Shape::Int(bits) = self.shape { Some(bits) } else { None }
    }

    pub fn float_kind(self) -> Option<FloatKind> {
        if let Shape::Float(kind) = self.shape { Some(kind) } else { None }
    }

    pub fn address_space(self) -> Option<u32> {
        if let Shape::Pointer(space) = self.shape { Some(space) } else { None }
    }

    /// A vector's element type, and any other type itself.
    #[inline]
    pub fn scalar(self) -> Type {
        if self.is_vector() { self.parts()[0] } else { self }
    }

    /// The type of this one's shape, vector or scalar, whose scalar type is `element`.
    pub fn with_scalar(self, element: Type) -> Type {
        if let Shape::Vector { lanes, scalable } = self.shape { element.vector(lanes, scalable) } else { element }
    }

    /// The width of an integer or a float, or of each lane of a vector of them; 0 for any other type.
    pub fn scalar_bits(self) -> u32 {
        self.scalar().int_bits().or(self.scalar().float_kind().map(FloatKind::bits)).unwrap_or(0)
    }

    /// The number of members of a struct, array or vector; the least number for a scalable one.
    pub fn member_count(self) -> Option<u64> {
        match self.shape {
            Shape::Vector { lanes, .. } => Some(lanes.into()),
            Shape::Array(length) => Some(length),
            _ => self.is_struct().then(|| self.parts().len() as u64),
        }
    }

    /// The type of a member. Only a struct's index is checked against its bounds.
    pub fn member(self, index: u64) -> Option<Type> {
        match self.shape {
            Shape::Vector { .. } | Shape::Array(_) => self.first_part(),
            _ => self.parts().get(usize::try_from(index).ok()?).copied().filter(|_| self.is_struct()),
        }
    }

    /// Whether fast-math flags apply to a call, phi or select of this type.
    pub fn is_float_math(self) -> bool {
        let is_float = |ty: Type| ty.scalar().float_kind().is_some();
        match (&self.shape, self.first_part()) {
            (Shape::Array(_), Some(element)) => !element.is_struct() && element.is_float_math(),
            (Shape::Tuple { .. }, Some(first)) => is_float(first) && self.parts().iter().all(|&ty| ty == first),
            _ => is_float(self),
        }
    }
}

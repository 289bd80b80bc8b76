//! The constants of one module. Each has exactly one form, so comparing two is comparing their [`Value`]s.

use std::borrow::Cow;

use crate::intern::Interner;
use crate::{ApInt, ConstantId, Flags, GlobalId, Numbers, Op, Symbol, Type, TypeKind, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Int(ApInt),
    /// The IEEE bits. For `ppc_fp128` the first double is the low half.
    Float {
        ty: Type,
        bits: u128,
    },
    /// `null`, `none` or `zeroinitializer`; never an integer or a float.
    Zero(Type),
    Undef(Type),
    Poison(Type),
    /// An array of `i8` that is not all zero.
    Bytes(Box<[u8]>),
    /// An array that [`Numbers`] can hold and that is not all zero.
    Numbers(Box<Numbers>),
    /// A vector whose lanes are all one value, other than zero, undef or poison.
    Splat {
        ty: Type,
        element: Value,
    },
    /// Any other struct, array or vector.
    Aggregate {
        ty: Type,
        elements: Box<[Value]>,
    },
    /// The address of a global, of the pointer type `ty`.
    Global {
        id: GlobalId,
        ty: Type,
    },
    /// The address of a function known by its name and function type alone. It lets code that holds only `&Module`
    /// call something new. [`Module::declare_externals`](crate::Module::declare_externals) makes it a `Global`.
    External {
        name: Symbol,
        function_type: Type,
    },
    /// `label` stands for the block that the function's body has registered under it, so that the constant can
    /// exist before the body is read.
    BlockAddress {
        function: GlobalId,
        label: Symbol,
        ty: Type,
    },
    DsoLocalEquivalent {
        global: GlobalId,
        ty: Type,
    },
    NoCfi {
        global: GlobalId,
        ty: Type,
    },
    /// Pointer, key, discriminator, address discriminator and deactivation symbol.
    PtrAuth {
        ty: Type,
        operands: Box<[Value; 5]>,
    },
    Expr(Box<ConstantExpr>),
    InlineAsm(Box<InlineAsm>),
}

/// An operation on constants, with the operands of the instruction of that [`Op`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstantExpr {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    pub operands: Box<[Value]>,
    /// `inrange(start, end)` of a `getelementptr`.
    pub in_range: Option<(i64, i64)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    pub text: Box<[u8]>,
    pub constraints: Box<[u8]>,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub can_unwind: bool,
}

impl Constant {
    pub fn ty(&self) -> Type {
        match self {
            Constant::Int(value) => Type::int(value.bits()),
            Constant::Bytes(bytes) => Type::array(Type::I8, bytes.len() as u64),
            Constant::Numbers(numbers) => Type::array(numbers.element_type(), numbers.count()),
            Constant::Expr(expr) => expr.ty,
            Constant::External { .. } | Constant::InlineAsm(_) => Type::PTR,
            Constant::Zero(ty) | Constant::Undef(ty) | Constant::Poison(ty) => *ty,
            Constant::Float { ty, .. }
            | Constant::Splat { ty, .. }
            | Constant::Aggregate { ty, .. }
            | Constant::Global { ty, .. }
            | Constant::BlockAddress { ty, .. }
            | Constant::DsoLocalEquivalent { ty, .. }
            | Constant::NoCfi { ty, .. }
            | Constant::PtrAuth { ty, .. } => *ty,
        }
    }

    /// The constants that this one is made of.
    pub fn operands(&self) -> &[Value] {
        match self {
            Constant::Splat { element, .. } => std::slice::from_ref(element),
            Constant::Aggregate { elements, .. } => elements,
            Constant::PtrAuth { operands, .. } => &operands[..],
            Constant::Expr(expr) => &expr.operands,
            _ => &[],
        }
    }

    pub fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Constant::Splat { element, .. } => std::slice::from_mut(element),
            Constant::Aggregate { elements, .. } => elements,
            Constant::PtrAuth { operands, .. } => &mut operands[..],
            Constant::Expr(expr) => &mut expr.operands,
            _ => &mut [],
        }
    }

    /// The global that this constant itself names, leaving its operands aside.
    pub fn named_global(&self) -> Option<GlobalId> {
        match *self {
            Constant::Global { id, .. }
            | Constant::BlockAddress { function: id, .. }
            | Constant::DsoLocalEquivalent { global: id, .. }
            | Constant::NoCfi { global: id, .. } => Some(id),
            _ => None,
        }
    }
}

struct Entry {
    constant: Constant,
    ty: Type,
    depth: u32,
    has_external: bool,
}

pub struct Constants(Interner<Entry>);

impl Default for Constants {
    fn default() -> Self {
        Constants(Interner::new())
    }
}

impl Constants {
    /// Readers refuse constants nested deeper than this, so code may recurse on a constant.
    pub const MAX_DEPTH: u32 = 256;

    #[inline]
    fn entry(&self, value: Value) -> Option<&Entry> {
        value.as_pooled().map(|id| self.0.get(id.index() as u32))
    }

    fn pool(&self, constant: Constant) -> Value {
        let make = |constant: Constant| {
            let parts = || constant.operands().iter().filter_map(|&operand| self.entry(operand));
            let depth = 1 + parts().map(|part| part.depth).max().unwrap_or(0);
            let has_external = matches!(constant, Constant::External { .. }) || parts().any(|part| part.has_external);
            Entry { ty: constant.ty(), depth, has_external, constant }
        };
        ConstantId::new(self.0.intern_with(constant, |key, entry| *key == entry.constant, make) as usize).into()
    }

    /// The value of any constant, in its one form. Expressions are kept as they are, not folded.
    pub fn add(&self, constant: Constant) -> Value {
        match constant {
            Constant::Int(value) => self.apint(value),
            Constant::Zero(ty) => self.zero(ty),
            Constant::Bytes(bytes) => self.bytes(bytes),
            Constant::Numbers(numbers) => self.numbers(*numbers),
            Constant::Splat { ty, element } => self.splat(ty, element),
            Constant::Aggregate { ty, elements } => self.aggregate(ty, &elements),
            Constant::Global { id, ty } => self.global(id, ty),
            other => self.pool(other),
        }
    }

    /// `value`, wrapped or sign-extended to an integer type or to each lane of a vector of integers.
    #[inline]
    pub fn int(&self, ty: Type, value: i64) -> Value {
        Value::small_int(ty, value).unwrap_or_else(|| {
            let bits = ty.scalar().int_bits().expect("an integer constant needs an integer type");
            self.splat(ty, self.apint(ApInt::from_i64(bits, value)))
        })
    }

    pub fn apint(&self, value: ApInt) -> Value {
        let small = value.to_i64().and_then(|number| Value::small_int(Type::int(value.bits()), number));
        small.unwrap_or_else(|| self.pool(Constant::Int(value)))
    }

    /// A float, or a vector of them, from the IEEE bits of one.
    pub fn float(&self, ty: Type, bits: u128) -> Value {
        self.splat(ty, self.pool(Constant::Float { ty: ty.scalar(), bits }))
    }

    pub fn zero(&self, ty: Type) -> Value {
        match ty {
            Type::PTR => Value::NULL,
            _ if ty.is_int() => self.int(ty, 0),
            _ if ty.is_float() => self.float(ty, 0),
            _ => self.pool(Constant::Zero(ty)),
        }
    }

    pub fn undef(&self, ty: Type) -> Value {
        self.pool(Constant::Undef(ty))
    }

    pub fn poison(&self, ty: Type) -> Value {
        self.pool(Constant::Poison(ty))
    }

    pub fn bytes(&self, bytes: impl Into<Box<[u8]>>) -> Value {
        let bytes = bytes.into();
        if bytes.iter().all(|&byte| byte == 0) {
            return self.zero(Type::array(Type::I8, bytes.len() as u64));
        }
        self.pool(Constant::Bytes(bytes))
    }

    pub fn numbers(&self, numbers: Numbers) -> Value {
        if numbers.bits().all(|bits| bits == 0) {
            return self.zero(Type::array(numbers.element_type(), numbers.count()));
        }
        self.pool(Constant::Numbers(Box::new(numbers)))
    }

    /// The integer or float of at most 64 bits that has these.
    pub fn with_bits(&self, ty: Type, bits: u64) -> Value {
        if ty.is_int() { self.int(ty, bits as i64) } else { self.float(ty, bits.into()) }
    }

    /// The bits of an integer or a float, if they fit.
    pub fn as_bits(&self, value: Value) -> Option<u64> {
        match self.pooled(value) {
            Some(&Constant::Float { bits, .. }) => bits.try_into().ok(),
            _ => self.as_u64(value),
        }
    }

    /// `element` in every lane of `ty`, or `element` itself if `ty` is no vector.
    pub fn splat(&self, ty: Type, element: Value) -> Value {
        if !ty.is_vector() {
            return element;
        }
        self.uniform(ty, &[element]).unwrap_or_else(|| self.pool(Constant::Splat { ty, element }))
    }

    /// The zero, poison or undef of `ty`, if all the elements are such.
    fn uniform(&self, ty: Type, elements: &[Value]) -> Option<Value> {
        if elements.iter().all(|&element| self.is_zero(element)) {
            Some(self.zero(ty))
        } else if elements.iter().all(|&element| self.is_poison(element)) {
            Some(self.poison(ty))
        } else {
            elements.iter().all(|&element| self.is_undef(element)).then(|| self.undef(ty))
        }
    }

    pub fn aggregate(&self, ty: Type, elements: &[Value]) -> Value {
        if let Some(uniform) = self.uniform(ty, elements) {
            return uniform;
        }
        if let Some(mut numbers) = Numbers::for_array(ty)
            && elements.iter().all(|&element| self.type_of(element) == numbers.element_type())
        {
            numbers.extend(elements.iter().map_while(|&element| self.as_bits(element)));
            if numbers.count() == elements.len() as u64 {
                return self.numbers(numbers);
            }
        }
        match ty.kind() {
            TypeKind::Vector { .. } if elements.iter().all(|&element| element == elements[0]) => {
                self.pool(Constant::Splat { ty, element: elements[0] })
            }
            TypeKind::Array { element: Type::I8, .. } if elements.iter().all(|byte| byte.as_small_int().is_some()) => {
                self.pool(Constant::Bytes(
                    elements.iter().filter_map(|byte| Some(byte.as_small_int()? as u8)).collect(),
                ))
            }
            _ => self.pool(Constant::Aggregate { ty, elements: elements.into() }),
        }
    }

    /// The address of a global whose pointer type is `ty`. [`Module::address_of`](crate::Module::address_of) knows it.
    #[inline]
    pub fn global(&self, id: GlobalId, ty: Type) -> Value {
        if ty == Type::PTR { Value::plain_global(id) } else { self.pool(Constant::Global { id, ty }) }
    }

    pub fn external(&self, name: impl AsRef<[u8]>, function_type: Type) -> Value {
        self.pool(Constant::External { name: Symbol::new(name), function_type })
    }

    pub fn expr(&self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        self.pool(Constant::Expr(Box::new(ConstantExpr { op, flags, ty, operands: operands.into(), in_range: None })))
    }

    /// What a value is, or `None` if it is no constant.
    #[inline]
    pub fn get(&self, value: Value) -> Option<Cow<'_, Constant>> {
        if let Some(entry) = self.entry(value) {
            return Some(Cow::Borrowed(&entry.constant));
        }
        let inline = match (value.as_small_int(), value.as_plain_global()) {
            (Some(number), _) => Constant::Int(ApInt::from_i64(value.inline_type().int_bits()?, number)),
            (_, Some(id)) => Constant::Global { id, ty: Type::PTR },
            _ if value == Value::NULL => Constant::Zero(Type::PTR),
            _ => return None,
        };
        Some(Cow::Owned(inline))
    }

    /// Like [`get`](Self::get), but `None` also for small integers, `ptr null` and the globals of address space 0.
    #[inline]
    pub fn pooled(&self, value: Value) -> Option<&Constant> {
        self.entry(value).map(|entry| &entry.constant)
    }

    /// A bound on the indices of [`ConstantId`]s so far.
    pub fn pool_len(&self) -> usize {
        self.0.len()
    }

    /// The type of a value that must be a constant.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.entry(value).map_or_else(|| value.inline_type(), |entry| entry.ty)
    }

    /// How deeply pooled constants nest in this one.
    pub fn depth(&self, value: Value) -> u32 {
        self.entry(value).map_or(0, |entry| entry.depth)
    }

    /// Whether this is, or holds, a [`Constant::External`].
    #[inline]
    pub fn has_external(&self, value: Value) -> bool {
        self.entry(value).is_some_and(|entry| entry.has_external)
    }

    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        match self.pooled(value) {
            Some(Constant::Global { id, .. }) => Some(*id),
            _ => value.as_plain_global(),
        }
    }

    pub fn as_apint(&self, value: Value) -> Option<ApInt> {
        if let Constant::Int(number) = &*self.get(value)? { Some(number.clone()) } else { None }
    }

    /// The signed value of an integer constant, if it fits. `true` is -1.
    #[inline]
    pub fn as_i64(&self, value: Value) -> Option<i64> {
        match self.pooled(value) {
            Some(Constant::Int(number)) => number.to_i64(),
            _ => value.as_small_int(),
        }
    }

    /// The unsigned value of an integer constant, if it fits.
    #[inline]
    pub fn as_u64(&self, value: Value) -> Option<u64> {
        match self.pooled(value) {
            Some(Constant::Int(number)) => number.to_u64(),
            _ => Some(value.as_small_int()? as u64 & u64::MAX >> (64 - value.inline_type().int_bits()?)),
        }
    }

    /// Whether all of a constant's bits are zero, which -0.0's are not.
    #[inline]
    pub fn is_zero(&self, value: Value) -> bool {
        match self.pooled(value) {
            Some(Constant::Zero(_) | Constant::Float { bits: 0, .. }) => true,
            Some(Constant::Int(number)) => number.is_zero(),
            _ => value == Value::NULL || value.as_small_int() == Some(0),
        }
    }

    #[inline]
    pub fn is_undef(&self, value: Value) -> bool {
        matches!(self.pooled(value), Some(Constant::Undef(_)))
    }

    #[inline]
    pub fn is_poison(&self, value: Value) -> bool {
        matches!(self.pooled(value), Some(Constant::Poison(_)))
    }

    #[inline]
    pub fn is_undef_or_poison(&self, value: Value) -> bool {
        matches!(self.pooled(value), Some(Constant::Undef(_) | Constant::Poison(_)))
    }

    /// A member of a constant struct, array or vector. `None` out of bounds, and for an expression.
    pub fn element(&self, value: Value, index: u64) -> Option<Value> {
        let entry = self.entry(value)?;
        let member = entry.ty.member(index).filter(|_| Some(index) < entry.ty.member_count())?;
        match &entry.constant {
            Constant::Zero(_) => Some(self.zero(member)),
            Constant::Undef(_) => Some(self.undef(member)),
            Constant::Poison(_) => Some(self.poison(member)),
            Constant::Bytes(bytes) => Some(self.int(Type::I8, bytes[index as usize].into())),
            Constant::Numbers(numbers) => Some(self.with_bits(member, numbers.bits_at(index as usize))),
            Constant::Splat { element, .. } => Some(*element),
            Constant::Aggregate { elements, .. } => Some(elements[index as usize]),
            _ => None,
        }
    }

    /// The value in every lane of a constant vector, or a scalar constant itself.
    pub fn splat_element(&self, value: Value) -> Option<Value> {
        match self.entry(value) {
            Some(Entry { constant: Constant::Aggregate { .. }, .. }) => None,
            Some(entry) if entry.ty.is_vector() => self.element(value, 0),
            _ => value.is_constant().then_some(value),
        }
    }

    /// Rebuilds a constant from the leaves up. `replace` sees each part first, and may give what stands for it.
    pub fn rewrite(&self, value: Value, replace: &mut impl FnMut(Value) -> Option<Value>) -> Value {
        if let Some(replacement) = replace(value) {
            return replacement;
        }
        let Some(constant) = self.pooled(value) else { return value };
        let mut changed: Option<Constant> = None;
        for (index, &operand) in constant.operands().iter().enumerate() {
            let rewritten = self.rewrite(operand, replace);
            if rewritten != operand {
                changed.get_or_insert_with(|| constant.clone()).operands_mut()[index] = rewritten;
            }
        }
        changed.map_or(value, |constant| self.add(constant))
    }

    /// Visits each global that a constant mentions, as often as it does.
    pub fn visit_globals(&self, value: Value, visit: &mut impl FnMut(GlobalId)) {
        let pooled = self.pooled(value);
        if let Some(id) = pooled.map_or(value.as_plain_global(), Constant::named_global) {
            visit(id);
        }
        for &operand in pooled.map_or(&[][..], Constant::operands) {
            self.visit_globals(operand, visit);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_constant_has_one_form() {
        let constants = Constants::default();
        let (vector, array) = (Type::vector(Type::I32, 2), Type::array(Type::I8, 2));
        let int = |ty, value| constants.int(ty, value);
        assert_eq!(int(Type::I8, 255), int(Type::I8, -1));
        assert_eq!(constants.apint(ApInt::from_u64(32, u32::MAX.into())), int(Type::I32, -1));
        assert_eq!(constants.aggregate(vector, &[int(Type::I32, 0); 2]), constants.zero(vector));
        assert_eq!(constants.aggregate(vector, &[int(Type::I32, 5); 2]), int(vector, 5));
        assert_eq!(constants.aggregate(array, &[int(Type::I8, 104), int(Type::I8, 105)]), constants.bytes(*b"hi"));
        let words = Type::array(Type::I32, 2);
        let mut numbers = Numbers::for_array(words).unwrap();
        numbers.extend([u64::MAX, 1 << 30]);
        let table = constants.numbers(numbers);
        assert_eq!(constants.aggregate(words, &[int(Type::I32, -1), int(Type::I32, 1 << 30)]), table);
        assert_eq!(constants.element(table, 0), Some(int(Type::I32, -1)));
        assert_eq!(constants.as_u64(int(Type::I32, -1)), Some(0xffff_ffff));
        assert_eq!(constants.as_i64(int(Type::I64, i64::MIN)), Some(i64::MIN));
    }
}

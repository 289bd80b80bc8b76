//! Operands. A [`Value`] is four bytes: a tag, and an index or a small integer.

use std::fmt;

use crate::{Type, entity};

entity! {
    /// An instruction or an argument of one [`Body`](crate::Body).
    pub struct Inst: PartialOrd, Ord;
}
entity! {
    pub struct Block: PartialOrd, Ord;
}
entity! {
    /// A function, variable, alias or ifunc of one [`Module`](crate::Module).
    pub struct GlobalId: PartialOrd, Ord;
}
entity! {
    pub struct ConstantId;
}
entity! {
    pub struct MetadataOperandId;
}

/// Equal constants are equal values, since each has one encoding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    Inst(Inst),
    Block(Block),
    Metadata(MetadataOperandId),
    /// Anything that [`Constants::get`](crate::Constants::get) describes, the addresses of globals included.
    Constant,
}

const TAG_SHIFT: u32 = 28;
const INST: u32 = 0;
const BLOCK: u32 = 1;
const METADATA: u32 = 2;
const POOLED: u32 = 3;
const GLOBAL: u32 = 4;
const NULL: u32 = 5;
const FIRST_INT: u32 = 6;
/// The types of the tags from `GLOBAL` on.
const INLINE_TYPES: [Type; 7] = [Type::PTR, Type::PTR, Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];

impl Value {
    /// `ptr null`
    pub const NULL: Value = Value::tagged(NULL, 0);
    pub const FALSE: Value = Value::tagged(FIRST_INT, 0);
    pub const TRUE: Value = Value::tagged(FIRST_INT, (1 << TAG_SHIFT) - 1);
    /// The most instructions, blocks, globals or constants that can be told apart.
    pub const MAX_INDEX: usize = (1 << TAG_SHIFT) - 1;

    #[inline]
    const fn tagged(tag: u32, index: usize) -> Value {
        assert!(index <= Value::MAX_INDEX, "more values than an operand can number");
        Value(tag << TAG_SHIFT | index as u32)
    }

    #[inline]
    const fn tag(self) -> u32 {
        self.0 >> TAG_SHIFT
    }

    #[inline]
    const fn index(self) -> usize {
        self.0 as usize & Value::MAX_INDEX
    }

    pub const fn bool(value: bool) -> Value {
        if value { Value::TRUE } else { Value::FALSE }
    }

    /// `value` wrapped to `ty`, if that is a common type and the number is small enough to need no pool.
    #[inline(always)]
    pub fn small_int(ty: Type, value: i64) -> Option<Value> {
        let (tag, value) = match ty {
            Type::I32 => (FIRST_INT + 3, i64::from(value as i32)),
            Type::I64 => (FIRST_INT + 4, value),
            Type::I8 => (FIRST_INT + 1, i64::from(value as i8)),
            Type::I16 => (FIRST_INT + 2, i64::from(value as i16)),
            Type::I1 => (FIRST_INT, -(value & 1)),
            _ => return None,
        };
        let limit = 1 << (TAG_SHIFT - 1);
        (-limit..limit).contains(&value).then(|| Value::tagged(tag, value as usize & Value::MAX_INDEX))
    }

    /// The signed number of an integer that needs no pool. `true` is -1.
    #[inline]
    pub fn as_small_int(self) -> Option<i64> {
        (self.tag() >= FIRST_INT).then_some(i64::from((self.0 as i32) << (32 - TAG_SHIFT) >> (32 - TAG_SHIFT)))
    }

    #[inline]
    pub fn kind(self) -> ValueKind {
        match self.tag() {
            INST => ValueKind::Inst(Inst::new(self.index())),
            BLOCK => ValueKind::Block(Block::new(self.index())),
            METADATA => ValueKind::Metadata(MetadataOperandId::new(self.index())),
            _ => ValueKind::Constant,
        }
    }

    #[inline]
    pub fn as_inst(self) -> Option<Inst> {
        (self.tag() == INST).then(|| Inst::new(self.index()))
    }

    /// The index of an instruction and true, or else 0 and false.
    #[inline]
    pub fn inst_index_or_zero(self) -> (usize, bool) {
        let is_inst = self.tag() == INST;
        (std::hint::select_unpredictable(is_inst, self.index(), 0), is_inst)
    }

    #[inline]
    pub fn as_block(self) -> Option<Block> {
        (self.tag() == BLOCK).then(|| Block::new(self.index()))
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.tag() >= POOLED
    }

    /// The pool entry of a constant that has one. Tables about constants can be indexed by it.
    #[inline]
    pub fn as_pooled(self) -> Option<ConstantId> {
        (self.tag() == POOLED).then(|| ConstantId::new(self.index()))
    }

    #[inline]
    pub(crate) fn plain_global(id: GlobalId) -> Value {
        Value::tagged(GLOBAL, id.index())
    }

    #[inline]
    pub(crate) fn as_plain_global(self) -> Option<GlobalId> {
        (self.tag() == GLOBAL).then(|| GlobalId::new(self.index()))
    }

    /// The type of a constant that needs no pool.
    #[inline]
    pub(crate) fn inline_type(self) -> Type {
        INLINE_TYPES[(self.tag() - GLOBAL) as usize]
    }
}

macro_rules! value_from {
    ($($id:ty => $tag:expr,)*) => {$(
        impl From<$id> for Value {
            #[inline]
            fn from(id: $id) -> Value {
                Value::tagged($tag, id.index())
            }
        }
    )*};
}

value_from! {
    Inst => INST,
    Block => BLOCK,
    MetadataOperandId => METADATA,
    ConstantId => POOLED,
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.tag(), self.as_small_int()) {
            (_, Some(number)) => write!(out, "{} {number}", self.inline_type()),
            (NULL, _) => out.write_str("null"),
            (tag, _) => write!(out, "{}{}", ["%", "block", "metadata", "constant", "@"][tag as usize], self.index()),
        }
    }
}

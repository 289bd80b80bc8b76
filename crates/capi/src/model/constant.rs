//! Constants. Each has one form and exists once in its context, so comparing two is comparing their addresses.

use std::hash::{BuildHasher, Hash, Hasher};

use irkit_interp::Float;
use irkit_ir::{ApInt, Flags};
use rustc_hash::FxBuildHasher;

use super::{Context, Kind, Name, Shape, Type, Value};
use crate::abi::LLVMOpcode;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Constant {
    Int(ApInt),
    /// The IEEE bits. For `ppc_fp128` the first double is the low half.
    Float(ApInt),
    /// `null`, `none` or `zeroinitializer`; never an integer or a float.
    Zero,
    Undef,
    Poison,
    /// An array or vector of [plain numbers](Type::plain_width) that are not all zero, as they are in this host's
    /// memory.
    Data(Name),
    /// Any other struct, array or vector of a fixed length. The operands are the members.
    Aggregate,
    /// A scalable vector. The operand is in every lane.
    Splat,
    Expression(Box<Expression>),
    /// The operand is the block.
    BlockAddress,
    DsoLocalEquivalent,
    NoCfi,
    PtrAuth,
    /// To clients it is no constant.
    InlineAsm(Box<Assembly>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Assembly {
    /// A function type.
    pub ty: Type,
    pub text: Name,
    pub constraints: Name,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub can_unwind: bool,
}

impl Assembly {
    pub fn into_value(self) -> Value {
        self.ty.context.pointer(0).constant(Constant::InlineAsm(Box::new(self)), &[])
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Expression {
    pub opcode: LLVMOpcode,
    pub flags: Flags,
    /// The type that a `getelementptr` indexes into.
    pub source: Option<Type>,
    pub in_range: Option<(i64, i64)>,
}

impl Constant {
    /// Whether it can have no operands, and so can never be replaced or deleted.
    #[inline]
    pub(super) fn is_plain_data(&self) -> bool {
        use Constant::*;
        matches!(self, Int(_) | Float(_) | Zero | Undef | Poison | Data(_))
    }

    pub fn expression(opcode: LLVMOpcode, flags: Flags, source: Option<Type>) -> Constant {
        Constant::Expression(Box::new(Expression { opcode, flags, source, in_range: None }))
    }
}

#[inline]
fn hash(ty: Type, constant: &Constant, operands: impl Iterator<Item = Value>) -> u64 {
    let mut hasher = FxBuildHasher.build_hasher();
    (ty, constant).hash(&mut hasher);
    operands.for_each(|operand| operand.hash(&mut hasher));
    hasher.finish()
}

fn hash_of(value: &Value) -> u64 {
    hash(value.ty, value.as_constant().expect("the table holds constants"), value.operands().flatten())
}

impl Context {
    pub fn int(self, value: ApInt) -> Value {
        self.int_type(value.bits()).constant(Constant::Int(value), &[])
    }

    pub fn bool(self, value: bool) -> Value {
        self.int_type(1).int(value.into())
    }
}

impl Type {
    #[inline]
    fn find_constant(self, constant: &Constant, operands: &[Value]) -> Option<Value> {
        let is_same = |known: &Value| {
            known.ty == self
                && known.as_constant() == Some(constant)
                && known.operands().flatten().eq(operands.iter().copied())
        };
        self.context.constants.borrow().find(hash(self, constant, operands.iter().copied()), is_same).copied()
    }

    /// The constant of this type with exactly this form.
    #[inline]
    pub fn constant(self, constant: Constant, operands: &[Value]) -> Value {
        self.find_constant(&constant, operands).unwrap_or_else(|| {
            let value = Value::new(self, Kind::Constant(constant), operands);
            value.enter_constant_table();
            value
        })
    }

    /// The integer or float with these bits, or a vector of it.
    #[inline]
    pub fn with_bits(self, bits: ApInt) -> Value {
        match self.shape {
            Shape::Int(_) => self.constant(Constant::Int(bits), &[]),
            Shape::Float(_) => self.constant(Constant::Float(bits), &[]),
            Shape::Vector { .. } => self.splat(self.scalar().with_bits(bits)),
            _ => panic!("the type is neither an integer nor a float"),
        }
    }

    /// `value`, wrapped or sign-extended to an integer type or to each lane of a vector of integers.
    pub fn int(self, value: i64) -> Value {
        self.with_bits(ApInt::from_i64(self.scalar_bits(), value))
    }

    pub fn float(self, value: Float) -> Value {
        self.with_bits(ApInt::from_u128(value.kind.bits(), value.bits))
    }

    pub fn zero(self) -> Value {
        match self.shape {
            Shape::Int(_) | Shape::Float(_) => self.int(0),
            _ => self.constant(Constant::Zero, &[]),
        }
    }

    pub fn undef(self) -> Value {
        self.constant(Constant::Undef, &[])
    }

    pub fn poison(self) -> Value {
        self.constant(Constant::Poison, &[])
    }

    /// How many bytes a number of this type takes, if arrays and vectors of it are [`Constant::Data`].
    pub fn plain_width(self) -> Option<usize> {
        (!self.is_vector() && [8, 16, 32, 64].contains(&self.scalar_bits())).then(|| self.scalar_bits() as usize / 8)
    }

    /// An array or vector of plain numbers from its bytes.
    pub fn of_bytes(self, bytes: &[u8]) -> Value {
        if bytes.iter().all(|&byte| byte == 0) {
            self.zero()
        } else {
            self.constant(Constant::Data(Name::new(bytes)), &[])
        }
    }

    /// `element` in every lane of this type, or `element` itself if this is no vector.
    pub fn splat(self, element: Value) -> Value {
        match self.shape {
            Shape::Vector { scalable: true, .. } => self
                .simpler_form(&Constant::Splat, &[element])
                .unwrap_or_else(|| self.constant(Constant::Splat, &[element])),
            Shape::Vector { lanes, .. } => self.aggregate(&vec![element; lanes as usize]),
            _ => element,
        }
    }

    pub fn aggregate(self, members: &[Value]) -> Value {
        self.simpler_form(&Constant::Aggregate, members).unwrap_or_else(|| self.constant(Constant::Aggregate, members))
    }

    /// The form without operands that an aggregate or a splat of these members must have, if there is one.
    fn simpler_form(self, constant: &Constant, members: &[Value]) -> Option<Value> {
        let all = |wanted: Constant| members.iter().all(|member| member.as_constant() == Some(&wanted));
        match constant {
            Constant::Aggregate | Constant::Splat if members.iter().all(|member| member.is_zero()) => Some(self.zero()),
            Constant::Aggregate | Constant::Splat if all(Constant::Poison) => Some(self.poison()),
            Constant::Aggregate | Constant::Splat if all(Constant::Undef) => Some(self.undef()),
            Constant::Aggregate if !self.is_struct() && self.member_count() == Some(members.len() as u64) => {
                let element = self.first_part()?;
                let (width, mut bytes) = (element.plain_width()?, Vec::new());
                for member in members {
                    bytes.extend(to_host_bytes(member.as_bits().filter(|_| member.ty == element)?.low_u64(), width));
                }
                Some(self.of_bytes(&bytes))
            }
            _ => None,
        }
    }
}

pub fn to_host_bytes(bits: u64, width: usize) -> impl Iterator<Item = u8> {
    bits.to_ne_bytes().into_iter().skip(if cfg!(target_endian = "big") { 8 - width } else { 0 }).take(width)
}

pub fn from_host_bytes(bytes: &[u8]) -> u64 {
    let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
    if cfg!(target_endian = "big") { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
}

impl Value {
    #[inline]
    pub fn as_int(self) -> Option<&'static ApInt> {
        if let Constant::Int(value) = self.as_constant()? { Some(value) } else { None }
    }

    /// The bits of an integer or a float.
    pub fn as_bits(self) -> Option<&'static ApInt> {
        if let Constant::Int(bits) | Constant::Float(bits) = self.as_constant()? { Some(bits) } else { None }
    }

    /// `None` also for a `ppc_fp128`, which nothing computes with.
    pub fn as_float(self) -> Option<Float> {
        let kind = self.ty.float_kind().filter(|&kind| Float::supports(kind))?;
        Some(Float { kind, bits: self.as_bits()?.low_u128() })
    }

    pub fn as_expression(self) -> Option<&'static Expression> {
        if let Constant::Expression(expression) = self.as_constant()? { Some(expression) } else { None }
    }

    /// Whether all of a constant's bits are zero, which -0.0's are not.
    pub fn is_zero(self) -> bool {
        self.as_constant() == Some(&Constant::Zero) || self.as_bits().is_some_and(ApInt::is_zero)
    }

    pub fn is_poison(self) -> bool {
        matches!(self.as_constant(), Some(Constant::Poison))
    }

    pub fn is_undef_or_poison(self) -> bool {
        matches!(self.as_constant(), Some(Constant::Undef | Constant::Poison))
    }

    /// A member of a constant struct, array or vector. `None` out of bounds, and for an expression.
    pub fn element(self, index: u64) -> Option<Value> {
        let member = self.ty.member(index).filter(|_| Some(index) < self.ty.member_count())?;
        match self.as_constant()? {
            Constant::Zero => Some(member.zero()),
            Constant::Undef => Some(member.undef()),
            Constant::Poison => Some(member.poison()),
            Constant::Data(bytes) => {
                let bits = from_host_bytes(bytes.chunks(member.plain_width()?).nth(index as usize)?);
                Some(member.with_bits(ApInt::from_u64(member.scalar_bits(), bits)))
            }
            Constant::Aggregate => self.operand(index as usize),
            Constant::Splat => self.operand(0),
            _ => None,
        }
    }

    fn enter_constant_table(self) {
        self.context().constants.borrow_mut().insert_unique(hash_of(&self), self, hash_of);
    }

    fn leave_constant_table(self) {
        let context = self.context();
        if let Ok(entry) = context.constants.borrow_mut().find_entry(hash_of(&self), |&known| known == self) {
            entry.remove();
        }
    }

    /// Frees a constant that holds something which goes.
    pub(super) fn delete_constant(self) {
        self.leave_constant_table();
        self.clear_operands();
        self.release();
    }

    /// Puts `new` wherever this constant has the operand `old`. It keeps its address, unless the result exists already
    /// or has another form: then its uses go there, and it is deleted.
    pub fn replace_in_constant(self, old: Value, new: Value) {
        let constant = self.as_constant().expect("the user is a constant");
        let operands: Vec<Value> = self.operands().flatten().map(|each| if each == old { new } else { each }).collect();
        match self.ty.simpler_form(constant, &operands).or_else(|| self.ty.find_constant(constant, &operands)) {
            Some(existing) => {
                self.replace_uses(existing);
                self.delete_constant();
            }
            None => {
                self.leave_constant_table();
                let changed = (0..operands.len()).filter(|&index| self.operand(index) == Some(old));
                changed.for_each(|index| self.set_operand(index, Some(new)));
                self.enter_constant_table();
            }
        }
    }
}

//! How rules make instructions. Operations on constants and with neutral operands are folded away, so that a rule can
//! be written for the general case.

use irkit_ir::{
    Access, Align, ApInt, BinaryOp, Block, Builder, CallSiteData, CallingConv, CastOp, FloatPredicate, Inst,
    IntPredicate, Intrinsic, Op, Position, Type, Value,
};

use super::{Legalizer, Values};

macro_rules! binary_methods {
    ($($name:ident => $op:ident,)*) => {$(
        pub(super) fn $name(&self, left: Value, right: Value) -> Value {
            self.binary(BinaryOp::$op, left, right)
        }
    )*};
}

/// The width of an integer type, or of the lanes of a vector of integers.
pub(super) fn width(ty: Type) -> u32 {
    ty.scalar().int_bits().expect("the type is an integer")
}

impl Legalizer<'_> {
    pub(super) fn build<T>(&self, make: impl FnOnce(&mut Builder) -> T) -> T {
        make(&mut Builder {
            body: &mut self.body.borrow_mut(),
            position: self.position.get(),
            location: self.location.get(),
        })
    }

    pub(super) fn emit(&self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.build(|builder| builder.value(op, ty, operands))
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.body.borrow().type_of(value)
    }

    pub(super) fn width_of(&self, value: Value) -> u32 {
        width(self.type_of(value))
    }

    pub(super) fn int(&self, ty: Type, number: i64) -> Value {
        self.constants.int(ty, number)
    }

    /// A number of the same type as `model`.
    pub(super) fn int_like(&self, model: Value, number: i64) -> Value {
        self.int(self.type_of(model), number)
    }

    /// A number of the same type as `model`, made for its width.
    pub(super) fn apint_like(&self, model: Value, make: impl FnOnce(u32) -> ApInt) -> Value {
        let ty = self.type_of(model);
        self.constants.splat(ty, self.constants.apint(make(width(ty))))
    }

    pub(super) fn binary(&self, op: BinaryOp, left: Value, right: Value) -> Value {
        use BinaryOp::*;
        if let (Some(left), Some(right)) = (self.constants.as_apint(left), self.constants.as_apint(right))
            && let Some(result) = op.apply(&left, &right)
        {
            return self.constants.apint(result);
        }
        let is_zero = |value| self.constants.is_zero(value);
        match op {
            Add | Or | Xor if is_zero(left) => right,
            Add | Sub | Or | Xor | Shl | LShr | AShr if is_zero(right) => left,
            Mul | And | Shl | LShr | AShr if is_zero(left) => left,
            Mul | And if is_zero(right) => right,
            And if self.constants.as_i64(right) == Some(-1) => left,
            Mul if self.constants.as_u64(right) == Some(1) => left,
            _ => self.build(|builder| builder.binary(op, left, right)),
        }
    }

    binary_methods! {
        add => Add, sub => Sub, mul => Mul, and => And, or => Or, xor => Xor, shl => Shl, lshr => LShr, ashr => AShr,
    }

    pub(super) fn binary_int(&self, op: BinaryOp, left: Value, right: i64) -> Value {
        self.binary(op, left, self.int_like(left, right))
    }

    pub(super) fn shl_by(&self, value: Value, amount: u32) -> Value {
        self.binary_int(BinaryOp::Shl, value, amount.into())
    }

    pub(super) fn lshr_by(&self, value: Value, amount: u32) -> Value {
        self.binary_int(BinaryOp::LShr, value, amount.into())
    }

    pub(super) fn ashr_by(&self, value: Value, amount: u32) -> Value {
        self.binary_int(BinaryOp::AShr, value, amount.into())
    }

    /// The sign bit in every bit.
    pub(super) fn sign_fill(&self, value: Value) -> Value {
        self.ashr_by(value, self.width_of(value) - 1)
    }

    pub(super) fn low_bits(&self, value: Value, count: u32) -> Value {
        self.and(value, self.apint_like(value, |bits| ApInt::low_mask(bits, count)))
    }

    pub(super) fn not(&self, value: Value) -> Value {
        self.binary_int(BinaryOp::Xor, value, -1)
    }

    pub(super) fn neg(&self, value: Value) -> Value {
        self.sub(self.int_like(value, 0), value)
    }

    /// `-value` where `sign` is all ones, and `value` where it is zero.
    pub(super) fn negate_by(&self, value: Value, sign: Value) -> Value {
        self.sub(self.xor(value, sign), sign)
    }

    pub(super) fn cast(&self, op: CastOp, value: Value, ty: Type) -> Value {
        self.build(|builder| builder.cast(op, value, ty))
    }

    pub(super) fn resize(&self, value: Value, ty: Type, signed: bool) -> Value {
        match self.constants.as_apint(value) {
            Some(number) if width(ty) <= number.bits() => self.constants.apint(number.extract(0, width(ty))),
            Some(number) => self.constants.apint(if signed { number.sext(width(ty)) } else { number.zext(width(ty)) }),
            None => self
                .resize_constant(value, ty, signed)
                .unwrap_or_else(|| self.build(|builder| builder.resize(value, ty, signed))),
        }
    }

    /// `None` unless the value is a vector of numbers.
    pub(super) fn resize_constant(&self, value: Value, ty: Type, signed: bool) -> Option<Value> {
        let lane = |index: u32| {
            let lane = self.constants.element(value, index.into())?;
            self.constants.as_apint(lane).map(|_| self.resize(lane, ty.scalar(), signed))
        };
        let lanes = (0..ty.lanes().filter(|_| value.is_constant())?).map(lane).collect::<Option<Values>>()?;
        Some(self.constants.aggregate(ty, &lanes))
    }

    /// The same bits in another type, where either may be a pointer.
    pub(super) fn reinterpret(&self, value: Value, ty: Type) -> Value {
        let from = self.type_of(value);
        match (from.scalar().is_pointer(), ty.scalar().is_pointer()) {
            _ if from == ty => value,
            (true, _) => self.reinterpret(self.cast(CastOp::PtrToInt, value, from.with_scalar(self.word)), ty),
            (_, true) => self.cast(CastOp::IntToPtr, self.reinterpret(value, ty.with_scalar(self.word)), ty),
            _ => self.cast(CastOp::BitCast, value, ty),
        }
    }

    /// The integer type with as many bits as `ty`.
    pub(super) fn bits_type(&self, ty: Type) -> Type {
        Type::int(self.layout.bits(ty) as u32)
    }

    pub(super) fn bits_of(&self, value: Value) -> Value {
        self.reinterpret(value, self.bits_type(self.type_of(value)))
    }

    pub(super) fn icmp(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        match (self.constants.as_apint(left), self.constants.as_apint(right)) {
            (Some(left), Some(right)) => Value::bool(predicate.holds(&left, &right)),
            _ if left == right && self.type_of(left).is_int() => {
                Value::bool(predicate.holds(&ApInt::zero(1), &ApInt::zero(1)))
            }
            _ => self.build(|builder| builder.icmp(predicate, left, right)),
        }
    }

    pub(super) fn icmp_int(&self, predicate: IntPredicate, left: Value, right: i64) -> Value {
        self.icmp(predicate, left, self.int_like(left, right))
    }

    pub(super) fn is_negative(&self, value: Value) -> Value {
        self.icmp_int(IntPredicate::Slt, value, 0)
    }

    pub(super) fn fcmp(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.build(|builder| builder.fcmp(predicate, left, right))
    }

    pub(super) fn select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        match condition {
            Value::FALSE => if_false,
            _ if condition == Value::TRUE || if_true == if_false => if_true,
            _ => self.build(|builder| builder.select(condition, if_true, if_false)),
        }
    }

    pub(super) fn offset(&self, base: Value, bytes: u64) -> Value {
        self.build(|builder| builder.offset(base, bytes as i64))
    }

    pub(super) fn index_by(&self, element: Type, base: Value, index: Value) -> Value {
        self.build(|builder| builder.gep(element, base, &[index]))
    }

    pub(super) fn load(&self, ty: Type, address: Value, align: Align) -> Value {
        self.emit(Op::Load(Access::plain(align)), ty, &[address])
    }

    pub(super) fn store(&self, value: Value, address: Value, align: Align) {
        self.emit(Op::Store(Access::plain(align)), Type::VOID, &[value, address]);
    }

    pub(super) fn member(&self, aggregate: Value, index: u32) -> Value {
        self.build(|builder| builder.extract_value(aggregate, index))
    }

    /// Calls an intrinsic under its name without a suffix, which is enough for the back end.
    pub(super) fn intrinsic(&self, intrinsic: Intrinsic, result: Type, arguments: &[Value]) -> Value {
        self.build(|builder| builder.call_named(intrinsic.name(), result, arguments))
    }

    /// An intrinsic whose result has the type of its first argument.
    pub(super) fn apply(&self, intrinsic: Intrinsic, arguments: &[Value]) -> Value {
        self.intrinsic(intrinsic, self.type_of(arguments[0]), arguments)
    }

    /// Calls a routine of libgcc or the C library. Integers that are narrower than a word are C's `int`, unless the
    /// routine's name says that they are unsigned.
    pub(super) fn runtime(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        use irkit_ir::{AttrKind, AttrList, AttrSet};
        match arguments {
            _ if !self.symbols.options.triple.converts_half_as_bits() => {}
            _ if result == Type::HALF => return self.reinterpret(self.runtime(name, Type::I16, arguments), result),
            &[half] if self.type_of(half) == Type::HALF => {
                return self.runtime(name, result, &[self.resize(self.bits_of(half), Type::I32, false)]);
            }
            _ => {}
        }
        let extension =
            AttrSet::of(&[if self.takes_zero_extended(name) { AttrKind::ZeroExt } else { AttrKind::SignExt }]);
        let (name, convention) = self.isa.runtime_routine(name).unwrap_or((name, CallingConv::C));
        let params: smallvec::SmallVec<[Type; 8]> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let sets: smallvec::SmallVec<[AttrSet; 8]> =
            params.iter().map(|&ty| if ty == Type::I32 { extension } else { AttrSet::EMPTY }).collect();
        let (function_type, attrs) =
            (Type::function(result, &params, false), AttrList::new(AttrSet::EMPTY, AttrSet::EMPTY, &sets));
        let site = CallSiteData { convention, attrs, ..CallSiteData::new(function_type) }.intern();
        let callee = self.constants.external(name, function_type);
        self.build(|builder| builder.call(site, callee, arguments))
    }

    fn takes_zero_extended(&self, routine: &str) -> bool {
        routine.starts_with("__floatun") && !self.isa.keeps_words_signed()
    }

    pub(super) fn block(&self) -> Block {
        self.build(|builder| builder.block())
    }

    pub(super) fn switch_to(&self, block: Block) {
        self.position.set(Position::End(block));
    }

    pub(super) fn block_after(&self, previous: Block) -> Block {
        self.body.borrow_mut().add_block_after(previous)
    }

    pub(super) fn br(&self, target: Block) {
        self.build(|builder| builder.br(target));
    }

    pub(super) fn cond_br(&self, condition: Value, if_true: Block, if_false: Block) {
        self.build(|builder| builder.cond_br(condition, if_true, if_false));
    }

    pub(super) fn phi(&self, incoming: &[(Value, Block)]) -> Inst {
        let ty = self.type_of(incoming[0].0);
        self.build(|builder| builder.phi(ty, incoming))
    }

    /// Ends the current block here. Returns it, a new empty block after it, and the block with the rest.
    fn split(&self) -> (Block, Block, Block, Position) {
        let (head, position) = (self.block(), self.position.get());
        let Position::Before(next) = position else { unreachable!("a rule builds before its instruction") };
        let tail = self.body.borrow_mut().split_block(next);
        self.switch_to(head);
        (head, self.block_after(head), tail, position)
    }

    /// Builds a loop of one block. `step` gets the variables and returns their next values and whether to go on.
    /// The result is their last values.
    pub(super) fn repeat(&self, initial: &[Value], step: impl FnOnce(&[Value]) -> (Values, Value)) -> Values {
        let (head, block, tail, position) = self.split();
        self.br(block);
        self.switch_to(block);
        let phis: Vec<Inst> = initial.iter().map(|&value| self.phi(&[(value, head)])).collect();
        let (next, goes_on) = step(&phis.iter().map(|&phi| phi.into()).collect::<Values>());
        phis.iter().zip(&next).for_each(|(&phi, &value)| self.body.borrow_mut().add_incoming(phi, value, block));
        self.cond_br(goes_on, block, tail);
        self.position.set(position);
        next
    }

    /// Runs what `make` builds only if the condition holds. The result is its value then, and `otherwise` if not.
    pub(super) fn only_if(&self, condition: Value, otherwise: Option<Value>, make: impl FnOnce() -> Value) -> Value {
        let (head, block, tail, position) = self.split();
        self.cond_br(condition, block, tail);
        self.switch_to(block);
        let value = make();
        self.br(tail);
        self.position.set(position);
        otherwise.map_or(value, |otherwise| self.phi(&[(otherwise, head), (value, block)]).into())
    }

    pub(super) fn branching_select(&self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.only_if(condition, Some(if_false), || if_true)
    }
}

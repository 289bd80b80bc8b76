//! Matching the shapes of values. Operands come back resolved, so this works in the middle of a pass.

use irkit_ir::{BinaryOp, Block, Body, CastOp, Flags, Inst, IntPredicate, Intrinsic, Module, Op, Type, Value};

/// All ones, in the low `bits` bits.
pub fn mask(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits).unwrap_or(0)
}

/// The signed number that the low `bits` bits make.
pub fn wrap(number: i64, bits: u32) -> i64 {
    number << (64 - bits) >> (64 - bits)
}

pub fn signed_min(bits: u32) -> i64 {
    i64::MIN >> (64 - bits)
}

pub fn signed_max(bits: u32) -> i64 {
    i64::MAX >> (64 - bits)
}

/// The width of an integer type, or of the lanes of a vector, if it is at most 64 bits.
pub fn narrow_width(ty: Type) -> Option<u32> {
    ty.scalar().int_bits().filter(|&bits| bits <= 64)
}

pub trait Shapes {
    /// An operand, resolved.
    fn input(&self, inst: Inst, index: usize) -> Value;
    fn op_of(&self, value: Value) -> Option<(Inst, Op)>;
    fn flags_of(&self, value: Value) -> Flags;
    /// The signed number of a constant of at most 64 bits, or of a vector with one in every lane.
    fn number(&self, value: Value) -> Option<i64>;
    /// The block that defines a value; `None` for constants and arguments.
    fn home(&self, value: Value) -> Option<Block>;
    /// The terminator of a block that is complete.
    fn end(&self, block: Block) -> Inst;

    fn target(&self, inst: Inst, index: usize) -> Block {
        self.input(inst, index).as_block().expect("the operand is a block")
    }

    fn as_binary(&self, value: Value, op: BinaryOp) -> Option<(Value, Value)> {
        let (inst, found) = self.op_of(value)?;
        matches!(found, Op::Binary(found) if found == op).then(|| (self.input(inst, 0), self.input(inst, 1)))
    }

    fn as_binary_number(&self, value: Value, op: BinaryOp) -> Option<(Value, i64)> {
        let (left, right) = self.as_binary(value, op)?;
        Some((left, self.number(right)?))
    }

    /// A value plus a constant, with the wrap flags that hold. A disjoint `or` is such a sum.
    fn as_offset(&self, value: Value) -> Option<(Value, i64, Flags)> {
        let (inst, op) = self.op_of(value)?;
        let flags = match op {
            Op::Binary(BinaryOp::Add) => self.flags_of(value),
            Op::Binary(BinaryOp::Or) if self.flags_of(value).contains(Flags::DISJOINT) => Flags::NUW | Flags::NSW,
            _ => return None,
        };
        Some((self.input(inst, 0), self.number(self.input(inst, 1))?, flags))
    }

    fn as_not(&self, value: Value) -> Option<Value> {
        self.as_binary_number(value, BinaryOp::Xor).filter(|pair| pair.1 == -1).map(|pair| pair.0)
    }

    fn as_negation(&self, value: Value) -> Option<Value> {
        self.as_binary(value, BinaryOp::Sub).filter(|pair| self.number(pair.0) == Some(0)).map(|pair| pair.1)
    }

    fn as_cast(&self, value: Value, op: CastOp) -> Option<Value> {
        let (inst, found) = self.op_of(value)?;
        matches!(found, Op::Cast(found) if found == op).then(|| self.input(inst, 0))
    }

    /// The source of a `zext` or `sext`, and which it is.
    fn as_extension(&self, value: Value) -> Option<(Value, CastOp)> {
        match self.op_of(value)? {
            (inst, Op::Cast(op @ (CastOp::ZExt | CastOp::SExt))) => Some((self.input(inst, 0), op)),
            _ => None,
        }
    }

    fn as_icmp(&self, value: Value) -> Option<(IntPredicate, Value, Value)> {
        let (inst, Op::ICmp(predicate)) = self.op_of(value)? else { return None };
        Some((predicate, self.input(inst, 0), self.input(inst, 1)))
    }

    fn as_select(&self, value: Value) -> Option<[Value; 3]> {
        let (inst, Op::Select) = self.op_of(value)? else { return None };
        Some([0, 1, 2].map(|index| self.input(inst, index)))
    }

    /// The two conditions that both have the value `outcome` if this one has: an `and` for true, an `or` for false.
    fn as_junction(&self, value: Value, outcome: bool) -> Option<(Value, Value)> {
        match self.as_select(value) {
            Some([first, second, Value::FALSE]) if outcome => Some((first, second)),
            Some([first, Value::TRUE, second]) if !outcome => Some((first, second)),
            _ => self.as_binary(value, if outcome { BinaryOp::And } else { BinaryOp::Or }),
        }
    }

    fn intrinsic(&self, module: &Module, inst: Inst) -> Option<Intrinsic>;
}

impl Shapes for Body {
    #[inline]
    fn input(&self, inst: Inst, index: usize) -> Value {
        self.resolve(self.operand(inst, index))
    }

    #[inline]
    fn op_of(&self, value: Value) -> Option<(Inst, Op)> {
        value.as_inst().map(|inst| (inst, self[inst].op))
    }

    #[inline]
    fn flags_of(&self, value: Value) -> Flags {
        value.as_inst().map_or(Flags::empty(), |inst| self[inst].flags)
    }

    #[inline]
    fn number(&self, value: Value) -> Option<i64> {
        if value.as_pooled().is_none() {
            return value.as_small_int();
        }
        let constants = self.constants();
        narrow_width(constants.type_of(value))?;
        constants.as_i64(constants.splat_element(value)?)
    }

    #[inline]
    fn home(&self, value: Value) -> Option<Block> {
        self.block_of(value.as_inst()?)
    }

    #[inline]
    fn end(&self, block: Block) -> Inst {
        self.last(block).expect("a block has a terminator")
    }

    #[inline]
    fn intrinsic(&self, module: &Module, inst: Inst) -> Option<Intrinsic> {
        if matches!(self[inst].op, Op::Call(_)) { module.intrinsic(self.operand(inst, 0)) } else { None }
    }
}

/// Where a `br` or `switch` goes if its condition is this value.
pub fn taken_target(body: &Body, branch: Inst, condition: Value) -> Option<Block> {
    match body[branch].op {
        Op::CondBr => Some(body.target(branch, if condition.as_small_int()? != 0 { 1 } else { 2 })),
        Op::Switch => {
            body.constants().as_apint(condition)?;
            Some(body.cases(branch).find(|case| case.0 == condition).map_or(body.target(branch, 1), |case| case.1))
        }
        _ => None,
    }
}

/// Whether `known`, which holds between two values, decides `asked` between the same two.
pub fn implied(known: IntPredicate, asked: IntPredicate) -> Option<bool> {
    // The outcomes, one bit each: equal, and the four pairings of a signed and an unsigned order.
    const OUTCOMES: [u8; 10] =
        [0b00001, 0b11110, 0b10100, 0b10101, 0b01010, 0b01011, 0b11000, 0b11001, 0b00110, 0b00111];
    let (known, asked) = (OUTCOMES[known as usize], OUTCOMES[asked as usize]);
    if known & !asked == 0 { Some(true) } else { (known & asked == 0).then_some(false) }
}

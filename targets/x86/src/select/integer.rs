//! Integer constants, extensions and arithmetic.

use irkit_codegen::machine::{Address, Operand, VReg};
use irkit_ir::{BinaryOp, CastOp, Op, Type, Value};

use super::build::{Input, Lower, inst, size_of};
use crate::features::Features;
use crate::registers::{GENERAL, RAX, RCX, RDX};
use crate::rows::Code;

/// The rows of an operation, by where its operands are.
pub struct Forms {
    pub to_register: Code,
    pub to_memory: Code,
    pub with_number: Code,
}

impl Forms {
    pub fn of(op: BinaryOp) -> Option<Forms> {
        let (to_register, to_memory, with_number) = match op {
            BinaryOp::Add => (Code::Add, Code::AddTo, Code::AddNumber),
            BinaryOp::Sub => (Code::Sub, Code::SubFrom, Code::SubNumber),
            BinaryOp::And => (Code::And, Code::AndTo, Code::AndNumber),
            BinaryOp::Or => (Code::Or, Code::OrTo, Code::OrNumber),
            BinaryOp::Xor => (Code::Xor, Code::XorTo, Code::XorNumber),
            _ => return None,
        };
        Some(Forms { to_register, to_memory, with_number })
    }
}

impl Lower<'_, '_> {
    /// It leaves the flags alone.
    pub fn number(&mut self, ty: Type, value: i64) -> VReg {
        match value {
            _ if ty == Type::I1 => self.op(Code::Number, 4, &[Input::Number(value & 1)]),
            _ if size_of(ty) < 8 || u32::try_from(value).is_ok() => {
                self.op(Code::Number, 4, &[Input::Number((value as i32).into())])
            }
            _ if i32::try_from(value).is_ok() => self.op(Code::StoreNumber, 8, &[Input::Number(value)]),
            _ => self.op(Code::Number, 8, &[Input::Number(value)]),
        }
    }

    /// How many low bits of a value's register can be set, as its instruction is selected here.
    pub fn active_bits(&self, value: Value) -> u32 {
        let Some(inst) = self.same_bits(value).as_inst() else { return 64 };
        let (operands, bits) = (self.body.operands(inst), self.body[inst].ty.int_bits().unwrap_or(64));
        match self.body[inst].op {
            Op::Load(_) => bits,
            Op::Cast(CastOp::ZExt) => self.type_of(operands[0]).int_bits().unwrap_or(64),
            Op::Binary(BinaryOp::And) if let Some(mask @ 0..) = self.integer(operands[1]) => 64 - mask.leading_zeros(),
            Op::Binary(_) | Op::Select => bits.max(32),
            _ => 64,
        }
    }

    /// An integer, extended to `size` bytes. With zeros it fills the whole register.
    pub fn extend(&mut self, value: Value, signed: bool, size: u8) -> VReg {
        let bits = self.type_of(value).int_bits().expect("the value is an integer");
        if let Some(number) = self.integer(value) {
            return self.number(
                if size == 8 { Type::I64 } else { Type::I32 },
                if signed { number } else { (number as u64 & u64::MAX >> (64 - bits)) as i64 },
            );
        }
        if bits == 64 || self.foldable_load(value).is_none() && self.active_bits(value) <= bits - u32::from(signed) {
            return self.reg(value);
        }
        let (code, size) = match (bits, signed) {
            (1, _) => {
                let is_whole_byte = self.body.definition(value).is_some_and(|(op, _)| op.is_compare());
                let bit = self.reg(value);
                let bit = if is_whole_byte {
                    self.op(Code::ZeroExtendByte, 4, &[bit.into()])
                } else {
                    self.with_number(Code::AndNumber, 4, bit, 1)
                };
                return if signed { self.op(Code::Negate, size, &[bit.into()]) } else { bit };
            }
            (8, false) => (Code::ZeroExtendByte, 4),
            (16, false) => (Code::ZeroExtendWord, 4),
            (_, false) => (Code::Load, 4),
            (8, true) => (Code::SignExtendByte, size),
            (16, true) => (Code::SignExtendWord, size),
            (_, true) => (Code::SignExtendLong, 8),
        };
        let source = self.source(value, 1);
        self.op(code, size, &[source])
    }

    /// `(x << n) >> n`, where that extends the sign of a whole part of the register.
    fn extend_by_shifts(&mut self, ty: Type, shifted: Value, amount: i64) -> Option<VReg> {
        let Some((Op::Binary(BinaryOp::Shl), &[value, by])) = self.sole_use(shifted) else { return None };
        let code = match (ty, self.integer(by).filter(|&by| by == amount)?) {
            (Type::I32, 24) | (Type::I64, 56) => Code::SignExtendByte,
            (Type::I32, 16) | (Type::I64, 48) => Code::SignExtendWord,
            (Type::I64, 32) => Code::SignExtendLong,
            _ => return None,
        };
        let value = self.reg(value);
        Some(self.op(code, size_of(ty), &[value.into()]))
    }

    /// It leaves the flags alone.
    pub fn sum(&mut self, size: u8, left: VReg, right: VReg) -> VReg {
        self.op(Code::Lea, size, &[Input::at(Address { index: Some(right), ..Address::at(left) })])
    }

    pub fn multiply(&mut self, size: u8, value: VReg, factor: i64) -> VReg {
        let shift = factor.trailing_zeros();
        match factor {
            2 | 3 | 5 | 9 => self.op(
                Code::Lea,
                size,
                &[Input::at(Address { index: Some(value), shift: (factor - 1).ilog2() as u8, ..Address::at(value) })],
            ),
            1.. if factor == 1 << shift => self.with_number(Code::ShiftLeftBy, size, value, shift.into()),
            1.. if matches!(factor >> shift, 3 | 5 | 9) => {
                let odd = self.multiply(size, value, factor >> shift);
                self.multiply(size, odd, 1 << shift)
            }
            _ if i32::try_from(factor).is_ok() => self.with_number(Code::MultiplyNumber, size, value, factor),
            _ => {
                let factor = self.number(Type::I64, factor);
                self.op(Code::Multiply, size, &[factor.into(), value.into()])
            }
        }
    }

    /// Each result is written in 32 bits or more, which [`active_bits`](Self::active_bits) relies on.
    pub fn integer_arithmetic(&mut self, op: BinaryOp, ty: Type, left: Value, right: Value) -> VReg {
        let size = size_of(ty).max(4);
        let (left, right) = if op.is_commutative() { self.commuted(left, right) } else { (left, right) };
        let is_loaded = self.foldable_load(right).is_some() && size == size_of(ty);
        match (op, self.integer(right)) {
            // As a sum, it leaves its operand as it is.
            (BinaryOp::Shl, Some(1)) => {
                let value = self.reg(left);
                self.multiply(size, value, 2)
            }
            (BinaryOp::Shl, _) => self.shift([Code::ShiftLeft, Code::ShiftLeftBy], size, &[left], right),
            (BinaryOp::LShr, _) => self.shift([Code::ShiftRight, Code::ShiftRightBy], size, &[left], right),
            (BinaryOp::AShr, Some(amount)) if let Some(extended) = self.extend_by_shifts(ty, left, amount) => extended,
            (BinaryOp::AShr, _) => self.shift([Code::ShiftSigned, Code::ShiftSignedBy], size, &[left], right),
            _ if op.is_division() => self.divide(op, size, left, right),
            (BinaryOp::Add | BinaryOp::Sub, _) if let Some(sum) = self.add_carry(op, size, left, right) => sum,
            (BinaryOp::Add, _) if !is_loaded => self.add(size, left, right),
            (BinaryOp::Sub, Some(number)) if i32::try_from(number.wrapping_neg()).is_ok() => {
                let base = self.reg(left);
                self.op(Code::Lea, size, &[Input::at(Address::at(base).plus(-number))])
            }
            (BinaryOp::Sub, _) if self.integer(left) == Some(0) => {
                let value = self.reg(right);
                self.op(Code::Negate, size, &[value.into()])
            }
            (BinaryOp::Xor, Some(-1)) => {
                let value = self.reg(left);
                self.op(Code::Not, size, &[value.into()])
            }
            (BinaryOp::And, Some(mask @ (0xff | 0xffff | 0xffff_ffff))) => {
                let source = self.source(left, 1);
                self.op(
                    if mask == 0xff {
                        Code::ZeroExtendByte
                    } else if mask == 0xffff {
                        Code::ZeroExtendWord
                    } else {
                        Code::Load
                    },
                    4,
                    &[source],
                )
            }
            (BinaryOp::And, Some(mask @ 0..0xffff_ffff)) => {
                let value = self.reg(left);
                self.with_number(Code::AndNumber, 4, value, (mask as i32).into())
            }
            (BinaryOp::And, None) if let Some(result) = self.manipulate_bits(size, left, right) => result,
            (BinaryOp::Mul, Some(factor)) => {
                let value = self.reg(left);
                self.multiply(size, value, factor)
            }
            _ => {
                let (left, forms) = (self.reg(left), Forms::of(op));
                if let (Some(forms), Some(number)) = (&forms, self.immediate(right)) {
                    return self.with_number(forms.with_number, size, left, number);
                }
                let right = self.source(right, size);
                self.op(forms.map_or(Code::Multiply, |forms| forms.to_register), size, &[left.into(), right])
            }
        }
    }

    /// `~a & b` and `a & (a - 1)` with BMI.
    fn manipulate_bits(&mut self, size: u8, left: Value, right: Value) -> Option<VReg> {
        self.features.contains(Features::BMI).then_some(())?;
        [(left, right), (right, left)].into_iter().find_map(|(changed, other)| match self.sole_use(changed)? {
            (Op::Binary(BinaryOp::Xor), &[inner, ones]) if self.integer(ones) == Some(-1) => {
                let inputs = [self.reg(inner).into(), self.source(other, size)];
                Some(self.op(Code::AndNot, size, &inputs))
            }
            (Op::Binary(BinaryOp::Add), &[inner, ones]) if self.integer(ones) == Some(-1) && inner == other => {
                let value = self.reg(inner);
                Some(self.op(Code::ClearLowest, size, &[value.into()]))
            }
            _ => None,
        })
    }

    /// A sum is an address, which can have a constant and a scaled term too. It becomes `add` later where it can.
    fn add(&mut self, size: u8, mut left: Value, mut right: Value) -> VReg {
        let mut address = Address::default();
        if let Some(number) = self.immediate(right) {
            address.offset = number;
            match self.sole_use(left) {
                Some((Op::Binary(BinaryOp::Add), &[first, second]))
                    if [first, second]
                        .iter()
                        .all(|&term| !term.is_constant() && self.foldable_load(term).is_none()) =>
                {
                    (left, right) = (first, second)
                }
                _ => {
                    address.base = Some(self.reg(left));
                    return self.op(Code::Lea, size, &[Input::at(address)]);
                }
            }
        }
        let scaled = |value| match self.sole_use(value) {
            Some((Op::Binary(BinaryOp::Shl), &[inner, amount])) => {
                self.integer(amount).filter(|amount| (1..=3).contains(amount)).map(|amount| (inner, amount as u8))
            }
            _ => None,
        };
        let (base, (index, shift)) = match (scaled(left), scaled(right)) {
            (Some(term), None) => (right, term),
            (_, term) => (left, term.unwrap_or((right, 0))),
        };
        let address = Address { base: Some(self.reg(base)), index: Some(self.reg(index)), shift, ..address };
        self.op(Code::Lea, size, &[Input::at(address)])
    }

    /// `codes` are the rows for an amount in `cl` and for a constant one.
    pub fn shift(&mut self, codes: [Code; 2], size: u8, values: &[Value], mut amount: Value) -> VReg {
        let (mut inputs, mask) = (
            values.iter().map(|&value| self.reg(value).into()).collect::<smallvec::SmallVec<[Input; 3]>>(),
            8 * i64::from(size) - 1,
        );
        if let Some(number) = self.integer(amount) {
            inputs.push(Input::Number(number & mask));
            return self.op(codes[1], size, &inputs);
        }
        // The instruction looks only at the amount's low bits.
        while let Some(inner) = match self.body.definition(amount) {
            Some((Op::Binary(BinaryOp::And), &[inner, kept]))
                if self.integer(kept).is_some_and(|kept| kept & mask == mask) =>
            {
                Some(inner)
            }
            Some((Op::Cast(CastOp::ZExt), &[inner]))
                if self.type_of(inner) != Type::I1 && self.sole_use(amount).is_some() =>
            {
                Some(inner)
            }
            _ => None,
        } {
            amount = inner;
        }
        let amount = match self.type_of(amount) {
            Type::I1 => self.extend(amount, false, 4),
            _ => self.reg(amount),
        };
        let any = [
            (Code::ShiftLeft, Code::ShiftLeftAny),
            (Code::ShiftRight, Code::ShiftRightAny),
            (Code::ShiftSigned, Code::ShiftSignedAny),
        ];
        if let Some(&(_, code)) = any.iter().find(|pair| pair.0 == codes[0] && self.features.contains(Features::BMI2)) {
            return self.op(code, size, &[inputs[0], amount.into()]);
        }
        self.build(inst(codes[0], size), &inputs, &[Operand::read(amount).fixed(RCX)]).expect("a shift has a result")
    }

    /// An instruction that takes `low`, and perhaps `high`, in `rax` and `rdx`, and leaves two results there.
    pub fn in_accumulator(&mut self, code: Code, size: u8, other: Input, low: VReg, high: Option<VReg>) -> [VReg; 2] {
        let results = [self.new_vreg(GENERAL), self.new_vreg(GENERAL)];
        let operands = [
            Operand::write(results[0]).fixed(RAX),
            Operand::write(results[1]).fixed(RDX),
            Operand::read(low).fixed(RAX),
            Operand::read(high.unwrap_or(low)).fixed(RDX),
        ];
        self.build(inst(code, size), &[other], &operands[..3 + usize::from(high.is_some())]);
        results
    }

    fn divide(&mut self, op: BinaryOp, size: u8, left: Value, right: Value) -> VReg {
        let (signed, low, divisor) =
            (matches!(op, BinaryOp::SDiv | BinaryOp::SRem), self.reg(left), self.source(right, size));
        let high = if signed { self.new_vreg(GENERAL) } else { self.number(Type::I32, 0) };
        if signed {
            let spread = if size == 8 { inst(Code::SpreadSign64, 8) } else { inst(Code::SpreadSign32, 0) };
            self.emit(spread, &[Operand::write(high).fixed(RDX), Operand::read(low).fixed(RAX)]);
        }
        let results = self.in_accumulator(
            if signed { Code::DivideSigned } else { Code::DivideUnsigned },
            size,
            divisor,
            low,
            Some(high),
        );
        results[usize::from(matches!(op, BinaryOp::SRem | BinaryOp::URem))]
    }
}

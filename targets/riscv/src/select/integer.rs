//! Integer arithmetic. What it leaves in the bits past a type is promised in [`extension`](super::extension).

use irkit_codegen::machine::VReg;
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::BinaryOp::{self, *};
use irkit_ir::{CastOp, Flags, Op, Value};

use super::build::{Lower, by_width};
use crate::numbers::is_small;
use crate::rows::Code::{self, *};

const SHIFTED_ADDS: [Code; 3] = [SH1ADD, SH2ADD, SH3ADD];

/// The number of ones in a mask of the low bits.
pub fn low_mask(number: i64) -> Option<u32> {
    (number > 0 && number & number.wrapping_add(1) == 0).then(|| number.count_ones())
}

impl Lower<'_, '_> {
    pub fn integer_arithmetic(&mut self, op: BinaryOp, mut left: Value, mut right: Value) -> VReg {
        if op.is_commutative() && left.is_constant() {
            (left, right) = (right, left);
        }
        let is_word = self.width_of(left) == 32;
        let codes = match (op, self.constant(right)) {
            (Shl | LShr | AShr, _) => return self.shift(op, left, right),
            (And | Or | Xor, Some(number)) => return self.logic_with(op, left, number),
            (And | Or | Xor, None) => return self.logic(op, left, right),
            (Add | Sub, Some(number)) => {
                let value = self.reg(left);
                return self.add_number(is_word, value, if op == Add { number } else { number.wrapping_neg() });
            }
            (Mul, Some(factor)) => {
                let value = self.reg(left);
                return self.multiply_by(is_word, value, factor);
            }
            (Mul, None) => {
                let (left, right) = (self.reg(left), self.reg(right));
                return self.multiply(is_word, left, right);
            }
            (Sub, _) if self.constant(left) == Some(0) => {
                let value = self.reg(right);
                return self.op(by_width(is_word, [NEGW, NEG]), &[value]);
            }
            (Add, _) if let Some(sum) = self.shifted_sum(left, right).or_else(|| self.shifted_sum(right, left)) => {
                return sum;
            }
            (Add, _) => [ADDW, ADD],
            (Sub, _) => [SUBW, SUB],
            (SDiv, _) => [DIVW, DIV],
            (UDiv, _) => [DIVUW, DIVU],
            (SRem, _) => [REMW, REM],
            _ => [REMUW, REMU],
        };
        self.on_values(by_width(is_word, codes), left, right)
    }

    pub fn add_number(&mut self, is_word: bool, value: VReg, number: i64) -> VReg {
        let add = by_width(is_word, [ADDIW, ADDI]);
        match number {
            0 if !is_word => value,
            _ if is_small(number) => self.with_number(add, value, number),
            -4095..4095 => {
                let first = number.clamp(-2048, 2047);
                let near = self.with_number(ADDI, value, first);
                self.with_number(add, near, number - first)
            }
            _ => {
                let number = self.number(number);
                self.op(by_width(is_word, [ADDW, ADD]), &[value, number])
            }
        }
    }

    /// `base + (index << shift)`
    pub fn add_shifted(&mut self, base: VReg, index: VReg, shift: u8) -> VReg {
        match shift {
            0 => self.op(ADD, &[base, index]),
            1..=3 if self.has(Features::ADDRESS_GENERATION) => {
                self.op(SHIFTED_ADDS[usize::from(shift) - 1], &[index, base])
            }
            _ => {
                let scaled = self.with_number(SLLI, index, shift);
                self.op(ADD, &[scaled, base])
            }
        }
    }

    fn shifted_sum(&mut self, shifted: Value, other: Value) -> Option<VReg> {
        if !self.has(Features::ADDRESS_GENERATION) || self.width_of(other) != 64 {
            return None;
        }
        match self.sole_use(shifted)? {
            (Op::Binary(Shl), &[value, amount]) if let Some(amount @ 1..=3) = self.amount(amount) => {
                Some(self.on_values(SHIFTED_ADDS[amount as usize - 1], value, other))
            }
            _ => self
                .unextended(shifted)
                .filter(|found| found.1 == 32)
                .map(|(word, _)| self.on_values(ADD_UW, word, other)),
        }
    }

    pub fn multiply(&mut self, is_word: bool, left: VReg, right: VReg) -> VReg {
        if self.has(Features::MULTIPLY) {
            return self.op(by_width(is_word, [MULW, MUL]), &[left, right]);
        }
        let product = self.call_runtime("__muldi3", &[left, right]);
        self.add_number(is_word, product, 0)
    }

    pub fn multiply_by(&mut self, is_word: bool, value: VReg, factor: i64) -> VReg {
        let log2 = |number: i64| (number > 1 && number.count_ones() == 1).then(|| number.ilog2());
        let (zeros, has_zba) = (factor.trailing_zeros() % 64, self.has(Features::ADDRESS_GENERATION));
        match factor {
            1 => self.add_number(is_word, value, 0),
            _ if let Some(amount) = log2(factor) => self.with_number(by_width(is_word, [SLLIW, SLLI]), value, amount),
            _ if has_zba && !is_word && matches!(factor >> zeros, 3 | 5 | 9) => {
                let odd = self.add_shifted(value, value, (factor >> zeros).ilog2() as u8);
                if zeros == 0 { odd } else { self.with_number(SLLI, odd, zeros) }
            }
            _ if let Some(amount) = log2(factor.wrapping_sub(1)) => {
                let shifted = self.with_number(SLLI, value, amount);
                self.op(by_width(is_word, [ADDW, ADD]), &[shifted, value])
            }
            _ if let Some(amount) = log2(factor.wrapping_add(1)) => {
                let shifted = self.with_number(SLLI, value, amount);
                self.op(by_width(is_word, [SUBW, SUB]), &[shifted, value])
            }
            _ => {
                let factor = self.number(factor);
                self.multiply(is_word, value, factor)
            }
        }
    }

    /// The upper word of a product.
    pub fn high_product(&mut self, signed: bool, left: Value, right: Value) -> VReg {
        if self.has(Features::MULTIPLY) {
            return self.on_values(if signed { MULH } else { MULHU }, left, right);
        }
        // By halves. No partial sum can overflow, and only the upper halves have signs.
        let [[a, b], [c, d]] = [left, right].map(|value| {
            let value = self.reg(value);
            [self.field(value, 32, 32, signed), self.field(value, 0, 32, false)]
        });
        let add_product = |this: &mut Self, left, right, addend| {
            let product = this.multiply(false, left, right);
            this.op(ADD, &[product, addend])
        };
        let lowest = self.multiply(false, b, d);
        let carry = self.field(lowest, 32, 32, false);
        let first = add_product(self, a, d, carry);
        let carry = self.field(first, 0, 32, false);
        let second = add_product(self, b, c, carry);
        let carries = [first, second].map(|sum| self.field(sum, 32, 32, signed));
        let carry = self.op(ADD, &carries);
        add_product(self, a, c, carry)
    }

    fn logic(&mut self, op: BinaryOp, left: Value, right: Value) -> VReg {
        let (plain, inverting) = match op {
            And => (AND, ANDN),
            Or => (OR, ORN),
            _ => (XOR, XNOR),
        };
        let inverted = |value| match self.sole_use(value)? {
            (Op::Binary(Xor), &[inner, ones]) if self.constant(ones) == Some(-1) => Some(inner),
            _ => None,
        };
        match self.has(Features::BIT_MANIPULATION).then(|| (inverted(left), inverted(right))) {
            Some((_, Some(right))) => self.on_values(inverting, left, right),
            Some((Some(left), _)) => self.on_values(inverting, right, left),
            _ => self.on_values(plain, left, right),
        }
    }

    fn logic_with(&mut self, op: BinaryOp, value: Value, number: i64) -> VReg {
        if let Some(bits) = low_mask(number).filter(|_| op == And) {
            if self.fits(value, false, bits) {
                return self.reg(value);
            }
            let (value, low) = self.shifted_down(value, bits).unwrap_or((value, 0));
            let value = self.reg(value);
            return self.field(value, low, bits, false);
        }
        let (value, (with_register, with_number)) = (
            self.reg(value),
            match op {
                And => (AND, ANDI),
                Or => (OR, ORI),
                _ => (XOR, XORI),
            },
        );
        match low_mask(!number) {
            _ if is_small(number) => self.with_number(with_number, value, number),
            Some(bits @ 32..) if op == And => {
                let high = self.with_number(SRLI, value, bits);
                self.with_number(SLLI, high, bits)
            }
            _ => {
                let number = self.number(number);
                self.op(with_register, &[value, number])
            }
        }
    }

    /// The value and the position from which a shift brings so many bits down.
    pub fn shifted_down(&self, value: Value, bits: u32) -> Option<(Value, u32)> {
        let (Op::Binary(LShr | AShr), &[source, amount]) = self.sole_use(value)? else { return None };
        self.amount(amount).filter(|amount| amount + bits <= self.width_of(source)).map(|amount| (source, amount))
    }

    /// For a value that takes instructions only to clear the upper bits of another: that one, and the bits that stay.
    fn unextended(&self, value: Value) -> Option<(Value, u32)> {
        let (source, bits) = match self.body.definition(value).filter(|_| self.is_optimizing)? {
            (Op::Cast(CastOp::ZExt), &[source]) => {
                let bits = self.width_of(source);
                let is_signed = bits == 32 && self.body[value.as_inst()?].flags.contains(Flags::NNEG);
                (!is_signed && self.whole_load(source).is_none()).then_some((source, bits))?
            }
            (Op::Binary(And), &[source, mask]) => (source, low_mask(self.constant(mask)?)?),
            _ => return None,
        };
        (bits > 11 && self.sole_use(value).is_some() && !self.fits(source, false, bits)).then_some((source, bits))
    }

    /// A shift to the left that also clears what its operand would.
    pub fn shifted_field(&mut self, value: Value, amount: u32) -> Option<VReg> {
        let (source, bits) = self.unextended(value).filter(|found| amount > 0 && found.1 + amount < 64)?;
        let source = self.reg(source);
        if bits == 32 && self.has(Features::ADDRESS_GENERATION) {
            return Some(self.with_number(SLLI_UW, source, amount));
        }
        let top = self.with_number(SLLI, source, 64 - bits);
        Some(self.with_number(SRLI, top, 64 - bits - amount))
    }

    /// The register for an amount, of which instructions read only the bits that count.
    pub fn shift_amount(&mut self, mut amount: Value) -> VReg {
        let counted = if self.width_of(amount) == 32 { 31 } else { 63 };
        if let Some((Op::Cast(CastOp::ZExt), &[narrow])) = self.body.definition(amount).filter(|_| self.is_optimizing)
            && self.width_of(narrow) >= 8
        {
            amount = narrow;
        }
        match self.body.definition(amount).filter(|_| self.is_optimizing) {
            Some((Op::Binary(And), &[inner, mask])) if self.constant(mask).is_some_and(|mask| !mask & counted == 0) => {
                self.reg(inner)
            }
            _ => self.reg(amount),
        }
    }

    fn shift(&mut self, op: BinaryOp, value: Value, amount: Value) -> VReg {
        let (bits, signed) = (self.width_of(value), op == AShr);
        let Some(amount) = self.amount(amount) else {
            let value = if bits < 32 && op != Shl { self.extend(value, signed) } else { self.reg(value) };
            let amount = self.shift_amount(amount);
            let codes = match op {
                Shl => [SLLW, SLL],
                LShr => [SRLW, SRL],
                _ => [SRAW, SRA],
            };
            return self.op(by_width(bits == 32, codes), &[value, amount]);
        };
        if op == Shl {
            // Only the wide shift has a compressed form.
            let is_word = bits == 32 && !self.fits(value, false, 31 - amount);
            if !is_word && let Some(shifted) = self.shifted_field(value, amount) {
                return shifted;
            }
            let value = self.reg(value);
            return self.with_number(by_width(is_word, [SLLIW, SLLI]), value, amount);
        }
        let (value, low, bits) = match self.sole_use(value) {
            Some((Op::Binary(Shl), &[inner, up])) if let Some(up) = self.amount(up).filter(|&up| up <= amount) => {
                (inner, amount - up, bits - amount)
            }
            _ if !signed && let Some((inner, kept)) = self.unextended(value).filter(|found| found.1 > amount) => {
                (inner, amount, kept - amount)
            }
            _ => (value, amount, bits - amount),
        };
        let bits = if self.fits(value, signed, low + bits) { 64 - low } else { bits };
        let value = self.reg(value);
        self.field(value, low, bits, signed)
    }

    /// `fshl` or `fshr` of 32 or 64 bits.
    pub fn funnel_shift(&mut self, is_left: bool, high: Value, low: Value, amount: Value) -> VReg {
        let (bits, rotates) = (self.width_of(high), high == low);
        let (is_word, has_rotation) = (bits == 32, rotates && self.has(Features::BIT_MANIPULATION));
        let [up, down] = [[SLLIW, SLLI], [SRLIW, SRLI]].map(|codes| by_width(is_word, codes));
        let known = self.amount(amount).map(|known| if is_left { (bits - known) % bits } else { known });
        if known == Some(0) {
            return self.extend(if is_left { high } else { low }, true);
        }
        let (mut high, mut low) = (self.reg(high), self.reg(low));
        let halves = match known {
            Some(known) if has_rotation => return self.with_number(by_width(is_word, [RORIW, RORI]), low, known),
            Some(known) => [self.with_number(up, high, bits - known), self.with_number(down, low, known)],
            None => {
                let amount = self.shift_amount(amount);
                if has_rotation {
                    return self.op(by_width(is_word, if is_left { [ROLW, ROL] } else { [RORW, ROR] }), &[low, amount]);
                }
                // The other side goes one step first, so that it is all gone when the amount is zero.
                let rest = if rotates { self.op(NEG, &[amount]) } else { self.with_number(XORI, amount, -1) };
                match (rotates, is_left) {
                    (true, _) => {}
                    (false, true) => low = self.with_number(down, low, 1),
                    (false, false) => high = self.with_number(up, high, 1),
                }
                let [leftward, rightward] = if is_left { [amount, rest] } else { [rest, amount] };
                let high = self.op(by_width(is_word, [SLLW, SLL]), &[high, leftward]);
                [high, self.op(by_width(is_word, [SRLW, SRL]), &[low, rightward])]
            }
        };
        self.op(OR, &halves)
    }
}

//! Arithmetic on integers.

use irkit_codegen::machine::{Address, Operand, VReg};
use irkit_ir::{BinaryOp, CastOp, Inst, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::build::{Input, Lower, amount, bits_of, by_width, inst};
use crate::registers::{GENERAL, R0, R1};
use crate::rows::Code::{self, *};
use crate::table::{LONG_DISPLACEMENT, SHORT_DISPLACEMENT};

impl Lower<'_, '_> {
    pub fn integer_arithmetic(&mut self, op: BinaryOp, at: Inst) -> VReg {
        let (ty, operands) = (self.body[at].ty, self.body.operands(at));
        let (left, right) = match op.is_commutative() {
            true => self.commuted(operands[0], operands[1]),
            false => (operands[0], operands[1]),
        };
        if matches!(op, BinaryOp::And | BinaryOp::Shl | BinaryOp::LShr) && right.is_constant() {
            let known = self.bit_field(at.into(), Some((Op::Binary(op), &[left, right])));
            if known.steps > u32::from(op != BinaryOp::LShr || bits_of(ty) >= 32) {
                return self.field_value(known);
            }
        }
        if op.is_shift() {
            return self.shift(op, left, right);
        }
        if op.is_division() {
            return self.divide(op, left, right);
        }
        let special = match self.integer(right) {
            Some(number) => self.with_constant(op, left, number),
            None => self
                .with_folded_operand(op, left, right)
                .or_else(|| op.is_commutative().then(|| self.with_folded_operand(op, right, left)).flatten()),
        };
        special.unwrap_or_else(|| self.on_two_values(op, ty, left, right))
    }

    /// `add` or `sub` of two words each, the low ones first.
    pub fn with_carry(&mut self, is_sum: bool, at: Inst) {
        let (operands, results) = (self.body.operands(at), self.tuple_results(at));
        let words: SmallVec<[VReg; 4]> = operands.iter().map(|&word| self.reg(word)).collect();
        let codes = if is_sum { [ALGR, ALCGR] } else { [SLGR, SLBGR] };
        for (half, code) in codes.into_iter().enumerate() {
            let word = self.op(code, &[words[half].into(), words[half + 2].into()]);
            self.copy(results[half], word);
        }
    }

    fn on_two_values(&mut self, op: BinaryOp, ty: Type, left: Value, right: Value) -> VReg {
        let (in_registers, in_memory) = match op {
            BinaryOp::Add => ([ARK, AGRK], [A, AG]),
            BinaryOp::Sub => ([SRK, SGRK], [S, SG]),
            BinaryOp::Mul => ([MSR, MSGR], [MS, MSG]),
            BinaryOp::And => ([NRK, NGRK], [N, NG]),
            BinaryOp::Or => ([ORK, OGRK], [O, OG]),
            _ => ([XRK, XGRK], [X, XG]),
        };
        let (is_wide, left) = (ty == Type::I64, self.reg(left));
        if bits_of(ty) >= 32
            && let Some(address) = self.folded_load(right)
        {
            return self.op(by_width(is_wide, in_memory), &[left.into(), address.into()]);
        }
        let right = self.reg(right);
        self.distinct(by_width(is_wide, in_registers), left, right.into())
    }

    fn with_constant(&mut self, op: BinaryOp, value: Value, number: i64) -> Option<VReg> {
        if matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) {
            return self.logic_with_number(op, value, number);
        }
        let (is_wide, value) = (self.type_of(value) == Type::I64, self.reg(value));
        Some(match op {
            BinaryOp::Add => self.add_number(is_wide, value, number),
            BinaryOp::Sub => self.add_number(is_wide, value, number.wrapping_neg()),
            _ => self.multiply(is_wide, value, number),
        })
    }

    /// One instruction that also does the work of `right`'s definition, or needs no `left`.
    fn with_folded_operand(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<VReg> {
        let ty = self.type_of(left);
        if op == BinaryOp::Sub && self.integer(left) == Some(0) {
            let right = self.reg(right);
            return Some(self.op(by_width(ty == Type::I64, [LCR, LCGR]), &[right.into()]));
        }
        match (op, self.sole_use(right)?) {
            (BinaryOp::And, (Op::ICmp(_) | Op::FCmp(_), _)) => Some(self.select(right, left, Value::FALSE)),
            (BinaryOp::Or, (Op::ICmp(_) | Op::FCmp(_), _)) => Some(self.select(right, Value::TRUE, left)),
            (BinaryOp::Or | BinaryOp::Xor, _) => {
                let known = self.bit_field(right, None);
                (known.steps > 0).then(|| self.merge_field(op, left, known))
            }
            (BinaryOp::Add | BinaryOp::Sub, (Op::Cast(CastOp::SExt), &[narrow]))
                if self.type_of(narrow) == Type::I32 && !self.is_extended(narrow, true) =>
            {
                let inputs = [self.reg(left).into(), self.reg(narrow).into()];
                Some(self.op(if op == BinaryOp::Add { AGFR } else { SGFR }, &inputs))
            }
            _ => None,
        }
    }

    pub fn add_number(&mut self, is_wide: bool, value: VReg, number: i64) -> VReg {
        let number = if is_wide { number } else { (number as i32).into() };
        match number {
            0 => value,
            _ if AHIK.row().takes(number) && !SHORT_DISPLACEMENT.contains(&number) => {
                self.distinct(by_width(is_wide, [AHIK, AGHIK]), value, Input::Number(number))
            }
            _ if LONG_DISPLACEMENT.contains(&number) && LONG_DISPLACEMENT.contains(&(number + 8)) => {
                self.op(LA, &[Address::at(value).plus(number).into()])
            }
            _ if AFI.row().takes(number) => self.with_number(by_width(is_wide, [AFI, AGFI]), value, number),
            _ => {
                let number = self.number(number);
                self.distinct(AGRK, number, value.into())
            }
        }
    }

    pub fn multiply(&mut self, is_wide: bool, value: VReg, factor: i64) -> VReg {
        match factor {
            2 => self.distinct(by_width(is_wide, [ARK, AGRK]), value, value.into()),
            1.. if factor.count_ones() == 1 => {
                self.distinct(by_width(is_wide, [SLLK, SLLG]), value, amount(factor.ilog2().into()).into())
            }
            _ if MHI.row().takes(factor) => self.with_number(by_width(is_wide, [MHI, MGHI]), value, factor),
            _ if MSFI.row().takes(factor) => self.with_number(by_width(is_wide, [MSFI, MSGFI]), value, factor),
            _ => {
                let factor = self.number(factor);
                self.op(MSGR, &[factor.into(), value.into()])
            }
        }
    }

    /// Shifts and rotations read the low six bits of an address.
    pub fn shift_amount(&mut self, mut value: Value) -> Address {
        if let Some(number) = self.integer(value) {
            return amount(number & 63);
        }
        while let Some((op, operands)) = self.sole_use(value) {
            value = match (op, operands) {
                (Op::Binary(BinaryOp::And), &[inner, mask])
                    if self.integer(mask).is_some_and(|mask| mask & 63 == 63) =>
                {
                    inner
                }
                (Op::Cast(CastOp::ZExt | CastOp::SExt), &[inner]) if self.type_of(inner) != Type::I1 => inner,
                _ => break,
            };
        }
        Address::at(self.reg(value))
    }

    fn shift(&mut self, op: BinaryOp, value: Value, distance: Value) -> VReg {
        let bits = bits_of(self.type_of(value));
        let (codes, value) = match op {
            BinaryOp::Shl => ([SLLK, SLLG], self.reg(value)),
            BinaryOp::LShr => ([SRLK, SRLG], self.in_long_type(value, false)),
            _ => ([SRAK, SRAG], self.in_long_type(value, true)),
        };
        let distance = self.shift_amount(distance);
        self.distinct(by_width(bits == 64, codes), value, distance.into())
    }

    /// An integer of which at least 32 bits are defined.
    pub fn in_long_type(&mut self, value: Value, signed: bool) -> VReg {
        if bits_of(self.type_of(value)) < 32 { self.extend(value, signed) } else { self.reg(value) }
    }

    /// A row on the pair `r0` and `r1`. Each half is a value of its own, so neither is ever partly defined.
    pub fn on_pair(&mut self, code: Code, halves: [Option<VReg>; 2], operand: VReg) -> [VReg; 2] {
        let results = [self.new_vreg(GENERAL), self.new_vreg(GENERAL)];
        let mut implied: SmallVec<[Operand; 4]> =
            smallvec![Operand::write(results[0]).fixed(R0), Operand::write(results[1]).fixed(R1)];
        implied.extend(halves.into_iter().zip([R0, R1]).filter_map(|(half, at)| Some(Operand::read(half?).fixed(at))));
        self.build(inst(code), &[operand.into()], &implied);
        results
    }

    fn divide(&mut self, op: BinaryOp, left: Value, right: Value) -> VReg {
        let is_wide = self.type_of(left) == Type::I64;
        let (codes, halves) = match op {
            BinaryOp::SDiv | BinaryOp::SRem => ([DSGFR, DSGR], [None, Some(self.extend(left, true))]),
            _ => ([DLR, DLGR], [Some(self.number(0)), Some(self.reg(left))]),
        };
        let divisor = self.reg(right);
        let [remainder, quotient] = self.on_pair(by_width(is_wide, codes), halves, divisor);
        if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) { quotient } else { remainder }
    }
}

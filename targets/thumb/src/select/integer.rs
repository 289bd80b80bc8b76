//! Integer arithmetic, with modified immediates and shifted operands, and extensions.

use irkit_codegen::machine::VReg;
use irkit_ir::BinaryOp::{self, *};
use irkit_ir::{AttrKind, CastOp, Op, Type, Value};

use super::build::Lower;
use crate::emit::addition;
use crate::immediate::{Shift, is_modified};
use crate::rows::Code;

/// How many definitions deep a value is followed to see that it is zero-extended.
const MAX_CLEAN_DEPTH: u32 = 3;

/// The bits of a register that hold a value of this type.
#[inline]
pub fn mask_of(ty: Type) -> i32 {
    match ty {
        Type::I1 => 1,
        Type::I8 => 0xff,
        Type::I16 => 0xffff,
        _ => -1,
    }
}

/// The width of a mask of the lowest bits.
fn low_mask_width(mask: i32) -> Option<i32> {
    (mask > 0 && mask & mask.wrapping_add(1) == 0).then_some(mask.count_ones() as i32)
}

impl Lower<'_, '_> {
    /// The bits that a constant has in a register.
    #[inline]
    pub fn immediate(&self, value: Value) -> Option<i32> {
        self.integer(value).map(|number| number as i32 & mask_of(self.type_of(value)))
    }

    /// The value that another is a shift of, and that shift as an immediate.
    #[inline]
    pub fn foldable_shift(&self, value: Value) -> Option<(Value, i32)> {
        let (Op::Binary(op), &[inner, right]) = self.sole_use(value)? else { return None };
        let (shift, amount) = match (op, self.integer(right)?) {
            (Shl, amount) => (Shift::Left, amount),
            (LShr, amount) => (Shift::Right, amount),
            (AShr, amount) => (Shift::Signed, amount),
            (Mul, factor) if factor.count_ones() == 1 => (Shift::Left, factor.ilog2().min(32).into()),
            _ => return None,
        };
        (1..32).contains(&amount).then(|| (inner, shift.by(amount as u32)))
    }

    /// Emits an instruction whose last register can be shifted.
    #[inline]
    fn with_shifted(&mut self, code: Code, left: Value, right: Value) -> VReg {
        let (right, shift) = self.foldable_shift(right).unwrap_or((right, 0));
        let inputs = [self.reg(left), self.reg(right)];
        self.op(code, &inputs, shift)
    }

    fn inverted(&self, value: Value) -> Option<Value> {
        let (Op::Binary(Xor), &[inner, ones]) = self.sole_use(value)? else { return None };
        (self.immediate(ones) == Some(-1)).then_some(inner)
    }

    fn product(&self, value: Value) -> Option<[Value; 2]> {
        let (Op::Binary(Mul), &[left, right]) = self.sole_use(value)? else { return None };
        self.foldable_shift(value).is_none().then_some([left, right])
    }

    /// The operands of a commutative operation, with the one that can be folded on the right.
    #[inline]
    pub fn commuted(&self, left: Value, right: Value) -> (Value, Value) {
        let folds = |value| {
            self.foldable_shift(value).or(self.inverted(value).map(|inner| (inner, 0))).is_some()
                || self.product(value).is_some()
        };
        if !right.is_constant() && (left.is_constant() || folds(left) && !folds(right)) {
            (right, left)
        } else {
            (left, right)
        }
    }

    pub fn add_number(&mut self, value: VReg, number: i32) -> VReg {
        match addition(number) {
            _ if number == 0 => value,
            Some((code, immediate)) => self.op(code, &[value], immediate),
            None => {
                let (code, size) =
                    if (-0xffff..0).contains(&number) { (Code::Sub, -number) } else { (Code::Add, number) };
                let size = self.number(size);
                self.op(code, &[value, size], 0)
            }
        }
    }

    pub fn integer_arithmetic(&mut self, op: BinaryOp, ty: Type, left: Value, right: Value) -> VReg {
        let (left, right) =
            if matches!(op, Add | Mul | And | Or | Xor) { self.commuted(left, right) } else { (left, right) };
        match (op, self.integer(right).map(|number| number as i32)) {
            (Add | Sub, Some(number)) => {
                let value = self.reg(left);
                self.add_number(value, if op == Add { number } else { number.wrapping_neg() })
            }
            (Add | Sub, None) => self.add_or_subtract(op, left, right),
            (Mul, Some(factor)) => {
                let value = self.reg(left);
                self.multiply(value, factor)
            }
            (And, Some(mask)) => self.and_number(left, mask & mask_of(ty)),
            (Or | Xor, Some(number)) => self.or_number(op, left, number & mask_of(ty)),
            (And | Or, None) if let Some(inner) = self.inverted(right) => {
                self.with_shifted(if op == And { Code::Clear } else { Code::OrNot }, left, inner)
            }
            (And, None) => self.with_shifted(Code::And, left, right),
            (Or, None) => self.with_shifted(Code::Or, left, right),
            (Xor, None) => self.with_shifted(Code::Xor, left, right),
            (Shl | LShr | AShr, Some(amount)) => self.shift_by(op, left, amount & 31),
            _ => {
                let code = match op {
                    Mul => Code::Multiply,
                    Shl => Code::ShiftLeft,
                    LShr => Code::ShiftRight,
                    AShr => Code::ShiftSigned,
                    SDiv => Code::DivideSigned,
                    UDiv => Code::DivideUnsigned,
                    _ => unreachable!("legalizing leaves no {}", op.name()),
                };
                let inputs = [self.reg(left), self.reg(right)];
                self.op(code, &inputs, 0)
            }
        }
    }

    fn add_or_subtract(&mut self, op: BinaryOp, left: Value, right: Value) -> VReg {
        if let Some(number) = self.immediate(left).filter(|&number| op == Sub && is_modified(number)) {
            let value = self.reg(right);
            self.op(Code::SubFromNumber, &[value], number)
        } else if let Some([first, second]) = self.product(right) {
            let inputs = [first, second, left].map(|value| self.reg(value));
            self.op(if op == Add { Code::MultiplyAdd } else { Code::MultiplySub }, &inputs, 0)
        } else if op == Sub && self.foldable_shift(left).is_some() {
            self.with_shifted(Code::SubFrom, right, left)
        } else {
            self.with_shifted(if op == Add { Code::Add } else { Code::Sub }, left, right)
        }
    }

    fn and_number(&mut self, value: Value, mask: i32) -> VReg {
        let width = low_mask_width(mask);
        if let (Some(width), Some((Op::Binary(LShr | AShr), &[whole, amount]))) = (width, self.sole_use(value))
            && let Some(lowest) = self.immediate(amount).filter(|lowest| (0..=32 - width).contains(lowest))
        {
            let whole = self.reg(whole);
            return self.op(Code::ZeroExtendField, &[whole], lowest + 32 * width);
        }
        let value = self.reg(value);
        match width {
            Some(8) => self.op(Code::ZeroExtendByte, &[value], 0),
            Some(16) => self.op(Code::ZeroExtendHalf, &[value], 0),
            _ if is_modified(mask) => self.op(Code::AndNumber, &[value], mask),
            _ if is_modified(!mask) => self.op(Code::ClearNumber, &[value], !mask),
            Some(width) => self.op(Code::ZeroExtendField, &[value], 32 * width),
            None => {
                let (code, bits) =
                    if (0..0x1_0000).contains(&!mask) { (Code::Clear, !mask) } else { (Code::And, mask) };
                let bits = self.number(bits);
                self.op(code, &[value, bits], 0)
            }
        }
    }

    /// `or` or `xor` with a constant.
    fn or_number(&mut self, op: BinaryOp, value: Value, number: i32) -> VReg {
        if (op, number) == (Xor, -1) {
            let (inner, shift) = self.foldable_shift(value).unwrap_or((value, 0));
            let inner = self.reg(inner);
            return self.op(Code::Not, &[inner], shift);
        }
        let value = self.reg(value);
        if is_modified(number) {
            self.op(if op == Or { Code::OrNumber } else { Code::XorNumber }, &[value], number)
        } else if op == Or && is_modified(!number) {
            self.op(Code::OrNotNumber, &[value], !number)
        } else {
            let number = self.number(number);
            self.op(if op == Or { Code::Or } else { Code::Xor }, &[value, number], 0)
        }
    }

    fn shift_by(&mut self, op: BinaryOp, value: Value, amount: i32) -> VReg {
        if let Some((whole, up)) = self.foldable_shift(value).filter(|&(_, shift)| op != Shl && shift <= amount) {
            let whole = self.reg(whole);
            let code = if op == LShr { Code::ZeroExtendField } else { Code::SignExtendField };
            return self.op(code, &[whole], amount - up + 32 * (32 - amount));
        }
        let value = self.reg(value);
        match op {
            _ if amount == 0 => value,
            Shl => self.op(Code::ShiftLeftBy, &[value], amount),
            LShr => self.op(Code::ShiftRightBy, &[value], amount),
            _ => self.op(Code::ShiftSignedBy, &[value], amount),
        }
    }

    pub fn multiply(&mut self, value: VReg, factor: i32) -> VReg {
        let log2 = |number: i32| (number.count_ones() == 1).then_some(number.trailing_zeros() as i32);
        let zeros = factor.trailing_zeros() as i32;
        let odd = factor.checked_shr(zeros as u32).unwrap_or(0);
        let product = match (log2(odd.wrapping_sub(1)), log2(odd.wrapping_add(1))) {
            _ if odd == 1 || factor == i32::MIN => value,
            _ if odd == -1 => self.op(Code::SubFromNumber, &[value], 0),
            (Some(amount @ 1..), _) => self.op(Code::Add, &[value, value], amount),
            (_, Some(amount @ 1..)) => self.op(Code::SubFrom, &[value, value], amount),
            _ => {
                let factor = self.number(factor);
                return self.op(Code::Multiply, &[value, factor], 0);
            }
        };
        if zeros == 0 { product } else { self.op(Code::ShiftLeftBy, &[product], zeros) }
    }

    /// Whether the register of a narrow value has zeros above it. This mirrors how each operation is selected.
    pub fn is_zero_extended(&self, value: Value, depth: u32) -> bool {
        let Some(inst) = value.as_inst() else { return self.integer(value).is_some() };
        let operands = self.body.operands(inst);
        let holds = |operand: &Value| depth < MAX_CLEAN_DEPTH && self.is_zero_extended(*operand, depth + 1);
        match self.body[inst].op {
            Op::Load(_) | Op::Cast(CastOp::ZExt) => true,
            op if op.is_compare() => true,
            Op::Call(site) => {
                site.attrs.result().has(AttrKind::ZeroExt)
                    && site.signature().result == self.type_of(value)
                    && self.module.intrinsic(operands[0]).is_none()
            }
            Op::Binary(And) => operands.iter().any(holds),
            Op::Binary(Or | Xor) => operands.iter().all(holds),
            Op::Select => operands[1..].iter().all(holds),
            Op::Phi => depth < 2 && self.holds_for_sources(inst, |source| self.is_zero_extended(source, 2)),
            _ => false,
        }
    }

    pub fn extend(&mut self, value: Value, signed: bool) -> VReg {
        let ty = self.type_of(value);
        if let Some(number) = self.integer(value) {
            return self.number(number as i32 & if signed { -1 } else { mask_of(ty) });
        }
        if mask_of(ty) == -1 {
            return self.reg(value);
        }
        if let Some(loaded) = self.extending_load(value, signed) {
            return loaded;
        }
        let (is_clean, value) = (self.is_zero_extended(value, 0), self.reg(value));
        let (code, immediate) = match (ty, signed) {
            (_, false) if is_clean => return value,
            (Type::I1, true) if is_clean => (Code::SubFromNumber, 0),
            (Type::I1, true) => (Code::SignExtendField, 32),
            (Type::I1, false) => (Code::AndNumber, 1),
            (Type::I8, true) => (Code::SignExtendByte, 0),
            (Type::I8, false) => (Code::ZeroExtendByte, 0),
            (_, true) => (Code::SignExtendHalf, 0),
            (_, false) => (Code::ZeroExtendHalf, 0),
        };
        self.op(code, &[value], immediate)
    }
}

//! Integer arithmetic that the target lacks: on odd and wide types word by word, on narrow ones in 32 bits, and
//! otherwise in libgcc.

use irkit_ir::BinaryOp::{self, *};
use irkit_ir::{CastOp, IntPredicate, Intrinsic, Op, PairOp, Type, Value};
use smallvec::smallvec;

use super::build::width;
use super::{Legalizer, Values};

/// A product of more words than this is computed in a loop.
const MAX_INLINE_PRODUCT_WORDS: usize = 8;

/// How libgcc's names spell an integer of this many bits.
pub(super) fn integer_mode(bits: u32) -> &'static str {
    match bits {
        32 => "si",
        64 => "di",
        _ => "ti",
    }
}

impl Legalizer<'_> {
    /// The integer with these words, whose spare bits may be anything.
    pub(super) fn assemble_words(&self, ty: Type, mut words: Values) -> Value {
        let top = words.last_mut().expect("an integer has a word");
        *top = self.low_bits(*top, (width(ty) - 1) % self.width_of(*top) + 1);
        self.assemble(ty, &words)
    }

    /// The words of an integer, with its sign or with zeros in the spare bits.
    pub(super) fn words(&self, value: Value, signed: bool) -> Values {
        let mut words = self.parts(value);
        if let Some(top) = words.last_mut().filter(|_| signed) {
            let spare = self.width_of(value).wrapping_neg() % self.width_of(*top);
            *top = self.ashr_by(self.shl_by(*top, spare), spare);
        }
        words
    }

    pub(super) fn integer_arithmetic(&self, op: BinaryOp, left: Value, right: Value) -> Value {
        let (ty, signed) = (self.type_of(left), matches!(op, SDiv | SRem | AShr));
        let in_type = |wide| {
            self.resize(
                self.binary(op, self.resize(left, wide, signed), self.resize(right, wide, signed && op != AShr)),
                ty,
                false,
            )
        };
        if self.is_legal(ty) {
            return match op {
                _ if width(ty) < 32 => in_type(Type::I32),
                SRem | URem if self.isa.selects(Op::Binary(SDiv), ty, ty) => {
                    self.sub(left, self.mul(self.binary(if signed { SDiv } else { UDiv }, left, right), right))
                }
                _ => self.call_division(op, left, right),
            };
        }
        let count = self.part_count(ty);
        if op.is_division() && count > 1 {
            let double = Type::int(2 * self.word_bits);
            return match self.constants.as_apint(right).and_then(|divisor| divisor.exact_log2()) {
                Some(log2) if op == UDiv => self.lshr_by(left, log2),
                Some(log2) if op == URem => self.low_bits(left, log2),
                _ if ty == double => self.call_division(op, left, right),
                _ if count == 2 => in_type(double),
                _ => self.divide_bit_by_bit(op, left, right),
            };
        }
        let (first, second) = (self.words(left, signed), self.words(right, signed && op != AShr));
        let words = match op {
            And | Or | Xor => return self.map_parts(left, |word, index| self.binary(op, word, second[index])),
            _ if count == 1 => smallvec![self.binary(op, first[0], second[0])],
            Add | Sub | Mul if count == 2 && self.isa.selects_pair(PairOp::Binary(op)) => {
                self.pair_from(PairOp::Binary(op), &[first, second].concat())
            }
            Add | Sub => self.add_words(op, &first, &second),
            Mul if count > MAX_INLINE_PRODUCT_WORDS
                && !second[1..].iter().all(|&word| self.constants.is_zero(word)) =>
            {
                return self.multiply_word_by_word(left, right);
            }
            Mul => self.multiply_words(&first, &second),
            _ => self.shift_words(op, first, second[0]),
        };
        self.assemble_words(ty, words)
    }

    /// The two words of the result of an operation that the target handles on pairs.
    pub(super) fn pair_from(&self, op: PairOp, operands: &[Value]) -> Values {
        self.keep_tuple(self.build(|builder| builder.inst(Op::Pair(op), Type::tuple(&[self.word; 2]), operands)))
    }

    fn call_division(&self, op: BinaryOp, left: Value, right: Value) -> Value {
        let stem = match op {
            SDiv => "div",
            UDiv => "udiv",
            SRem => "mod",
            URem => "umod",
            _ => unreachable!("every target has {} of words", op.name()),
        };
        self.runtime(&format!("__{stem}{}3", integer_mode(self.width_of(left))), self.type_of(left), &[left, right])
    }

    /// The sum or difference of two words, and its carry as a word.
    fn with_carry(&self, op: BinaryOp, left: Value, right: Value) -> (Value, Value) {
        let result = self.binary(op, left, right);
        let carries = match op {
            _ if self.constants.is_zero(right) => Value::FALSE,
            Add => self.icmp(IntPredicate::Ult, result, right),
            _ => self.icmp(IntPredicate::Ult, left, right),
        };
        (result, self.resize(carries, self.word, false))
    }

    fn add_words(&self, op: BinaryOp, left: &[Value], right: &[Value]) -> Values {
        let mut carry = self.int(self.word, 0);
        let add = |index: usize| {
            if index + 1 == left.len() {
                return self.binary(op, self.binary(op, left[index], right[index]), carry);
            }
            let (partial, first_carry) = self.with_carry(op, left[index], right[index]);
            let (result, second_carry) = self.with_carry(op, partial, carry);
            carry = self.or(first_carry, second_carry);
            result
        };
        (0..left.len()).map(add).collect()
    }

    pub(super) fn high_product(&self, left: Value, right: Value, signed: bool) -> Value {
        if self.constants.is_zero(left) || self.constants.is_zero(right) {
            return self.int(self.word, 0);
        }
        self.apply(
            if signed { Intrinsic::SmulFix } else { Intrinsic::UmulFix },
            &[left, right, self.int(Type::I32, self.word_bits.into())],
        )
    }

    fn multiply_words(&self, left: &[Value], right: &[Value]) -> Values {
        let zero = self.int(self.word, 0);
        let mut product: Values = smallvec![zero; left.len()];
        for (row, &factor) in right.iter().enumerate().filter(|row| *row.1 != zero) {
            let mut carry = zero;
            for (column, &word) in left[..left.len() - row].iter().enumerate() {
                let (at, low) = (row + column, self.mul(word, factor));
                if at + 1 == left.len() {
                    product[at] = self.add(self.add(product[at], low), carry);
                    break;
                }
                let (partial, first_carry) = self.with_carry(Add, low, product[at]);
                let (sum, second_carry) = self.with_carry(Add, partial, carry);
                (product[at], carry) =
                    (sum, self.add(self.add(self.high_product(word, factor, false), first_carry), second_carry));
            }
        }
        product
    }

    fn multiply_word_by_word(&self, left: Value, right: Value) -> Value {
        self.repeat(&[self.int_like(left, 0), left, right], |state| {
            let sum = self.add(state[0], self.mul(state[1], self.low_bits(state[2], self.word_bits)));
            let rest = self.lshr_by(state[2], self.word_bits);
            (smallvec![sum, self.shl_by(state[1], self.word_bits), rest], self.icmp_int(IntPredicate::Ne, rest, 0))
        })[0]
    }

    /// Long division. The dividend leaves its variable at the top while the quotient enters at the bottom.
    fn divide_bit_by_bit(&self, op: BinaryOp, left: Value, right: Value) -> Value {
        let (ty, bits) = (self.type_of(left), self.width_of(left));
        if matches!(op, SDiv | SRem) {
            let (left_sign, right_sign) = (self.sign_fill(left), self.sign_fill(right));
            let result = self.binary(
                if op == SDiv { UDiv } else { URem },
                self.negate_by(left, left_sign),
                self.negate_by(right, right_sign),
            );
            return self.negate_by(result, if op == SDiv { self.xor(left_sign, right_sign) } else { left_sign });
        }
        let results = self.repeat(&[left, self.int(ty, 0), self.int(Type::I32, bits.into())], |state| {
            let remainder = self.or(self.shl_by(state[1], 1), self.lshr_by(state[0], bits - 1));
            let fits = self.or(self.is_negative(state[1]), self.icmp(IntPredicate::Uge, remainder, right));
            let quotient = self.or(self.shl_by(state[0], 1), self.resize(fits, ty, false));
            let rounds = self.binary_int(Sub, state[2], 1);
            (
                smallvec![quotient, self.select(fits, self.sub(remainder, right), remainder), rounds],
                self.icmp_int(IntPredicate::Ne, rounds, 0),
            )
        });
        results[usize::from(op == URem)]
    }

    /// Shifts within words by the amount's low bits, and then by whole words for each of its other bits.
    fn shift_words(&self, op: BinaryOp, mut words: Values, amount: Value) -> Values {
        let (count, bits) = (words.len(), self.word_bits);
        let fill = if op == AShr { self.sign_fill(words[count - 1]) } else { self.int(self.word, 0) };
        // With the words reversed, a left shift moves them the way that a right shift does.
        let (along, against) = if op == Shl { (Shl, LShr) } else { (LShr, Shl) };
        if op == Shl {
            words.reverse();
        }
        let within = self.binary_int(And, amount, (bits - 1).into());
        let entering = |neighbor| match self.constants.as_u64(within) {
            Some(0) => self.int(self.word, 0),
            Some(known) => self.binary_int(against, neighbor, i64::from(bits) - known as i64),
            None => self.binary(
                against,
                self.binary_int(against, neighbor, 1),
                self.binary_int(Xor, within, (bits - 1).into()),
            ),
        };
        let has_funnel = self.isa.selects_pair(PairOp::Binary(op)) && !self.constants.is_zero(within);
        let shifted = |index: usize| match words.get(index + 1) {
            Some(&neighbor) if has_funnel && !neighbor.is_constant() && !words[index].is_constant() => match op {
                Shl => self.apply(Intrinsic::Fshl, &[words[index], neighbor, within]),
                _ => self.apply(Intrinsic::Fshr, &[neighbor, words[index], within]),
            },
            Some(&neighbor) => self.or(self.binary(along, words[index], within), entering(neighbor)),
            None => self.binary(op, words[index], within),
        };
        words = (0..count).map(shifted).collect();
        for step in (0..).map(|log2| 1 << log2).take_while(|&step| step < count) {
            let moves = self.icmp_int(IntPredicate::Ne, self.binary_int(And, amount, step as i64 * i64::from(bits)), 0);
            words = (0..count)
                .map(|index| self.select(moves, words.get(index + step).copied().unwrap_or(fill), words[index]))
                .collect();
        }
        if op == Shl {
            words.reverse();
        }
        words
    }

    pub(super) fn integer_compare(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        let signed = predicate.is_signed();
        if self.is_legal(self.type_of(left)) {
            return self.icmp(predicate, self.resize(left, Type::I32, signed), self.resize(right, Type::I32, signed));
        }
        let (first, second) = (self.words(left, signed), self.words(right, signed));
        let top = first.len() - 1;
        if top == 0 || matches!(predicate, IntPredicate::Slt | IntPredicate::Sge) && self.constants.is_zero(right) {
            return self.icmp(predicate, first[top], second[top]);
        }
        if top == 1 && self.isa.selects_pair(PairOp::Compare(predicate)) {
            return self.emit(Op::Pair(PairOp::Compare(predicate)), Type::I1, &[first, second].concat());
        }
        if predicate.is_equality() {
            let difference = first
                .iter()
                .zip(&second)
                .fold(self.int(self.word, 0), |all, (&left, &right)| self.or(all, self.xor(left, right)));
            return self.icmp_int(predicate, difference, 0);
        }
        (1..=top).fold(self.icmp(predicate.unsigned(), first[0], second[0]), |lower, index| {
            let here =
                self.icmp(if index == top { predicate } else { predicate.unsigned() }, first[index], second[index]);
            self.select(self.icmp(IntPredicate::Eq, first[index], second[index]), lower, here)
        })
    }

    /// `trunc`, `zext` or `sext` where either type is illegal.
    pub(super) fn resize_words(&self, op: CastOp, value: Value, ty: Type) -> Value {
        let (signed, part) = (op == CastOp::SExt, self.part_type(ty, 0));
        let mut words = self.words(value, signed);
        words.truncate(self.part_count(ty));
        words[0] = self.resize(words[0], part, signed);
        if words.len() < self.part_count(ty) {
            let fill = if signed { self.sign_fill(words[words.len() - 1]) } else { self.int(part, 0) };
            words.resize(self.part_count(ty), fill);
        }
        if op == CastOp::ZExt { self.assemble(ty, &words) } else { self.assemble_words(ty, words) }
    }
}

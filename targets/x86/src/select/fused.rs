//! Products and sums with one rounding, and the conversions of F16C.

use irkit_codegen::machine::VReg;
use irkit_ir::{BinaryOp, Flags, Inst, Op, Type, Value};

use super::build::{Input, Lower, size_of};
use super::lengths::vector_length;
use crate::features::Features;
use crate::rows::Code::{self, *};

/// By whether it is a vector, whether the product is negated, and whether the addend is. Each has the orders 132, 213
/// and 231.
const ROWS: [[[[Code; 3]; 2]; 2]; 2] = [
    [
        [[FusedOneAdd132, FusedOneAdd213, FusedOneAdd231], [FusedOneSub132, FusedOneSub213, FusedOneSub231]],
        [
            [FusedOneNegatedAdd132, FusedOneNegatedAdd213, FusedOneNegatedAdd231],
            [FusedOneNegatedSub132, FusedOneNegatedSub213, FusedOneNegatedSub231],
        ],
    ],
    [
        [[FusedAdd132, FusedAdd213, FusedAdd231], [FusedSub132, FusedSub213, FusedSub231]],
        [
            [FusedNegatedAdd132, FusedNegatedAdd213, FusedNegatedAdd231],
            [FusedNegatedSub132, FusedNegatedSub213, FusedNegatedSub231],
        ],
    ],
];

/// Rounds as MXCSR says.
const CURRENT_DIRECTION: Input = Input::Number(4);

impl Lower<'_, '_> {
    /// A sum or difference with a product that has no other use, where the flags of both allow it.
    pub fn contracted(&mut self, at: Inst, op: BinaryOp, left: Value, right: Value) -> Option<VReg> {
        let may_contract = |inst: Inst| self.body[inst].flags.contains(Flags::CONTRACT);
        let is_possible =
            self.features.contains(Features::FMA) && self.is_optimizing && self.body[at].ty != Type::X86_FP80;
        (is_possible && matches!(op, BinaryOp::FAdd | BinaryOp::FSub) && may_contract(at)).then_some(())?;
        let factors = |product: Value| {
            let (Op::Binary(BinaryOp::FMul), &[first, second]) = self.sole_use(product)? else { return None };
            may_contract(product.as_inst()?).then_some([first, second])
        };
        let subtracts = op == BinaryOp::FSub;
        let (factors, addend, signs) = match factors(left) {
            Some(factors) => (factors, right, [false, subtracts]),
            None => (factors(right)?, left, [subtracts, false]),
        };
        Some(self.fuse([factors[0], factors[1], addend], signs))
    }

    /// `are_negated` is for the product and for the addend.
    pub fn fuse(&mut self, mut operands: [Value; 3], mut are_negated: [bool; 2]) -> VReg {
        for (index, operand) in operands.iter_mut().enumerate() {
            if let Some((Op::FNeg, &[inner])) = self.body.definition(*operand) {
                *operand = inner;
                are_negated[index / 2] ^= true;
            }
        }
        let ((first, second), addend, ty) =
            (self.commuted(operands[0], operands[1]), operands[2], self.type_of(operands[2]));
        let rows = |are_negated: [bool; 2]| {
            ROWS[usize::from(ty.is_vector())][usize::from(are_negated[0])][usize::from(are_negated[1])]
        };
        if let Some([left, right]) = self.negated_product(addend) {
            let inputs = [self.float_arithmetic(BinaryOp::FMul, ty, left, right), self.reg(first), self.reg(second)];
            return self.op(rows([are_negated[0], !are_negated[1]])[2], size_of(ty.scalar()), &inputs.map(Input::from));
        }
        let is_in_memory = |value: Value| value.is_constant() || self.foldable_load(value).is_some();
        let is_spent = |value: Value| {
            value.as_inst().is_some_and(|inst| self.body[inst].op == Op::Phi && self.is_in_this_block(inst))
                || self.sole_use(value).is_some()
        };
        // The first is overwritten, and the last may be in memory.
        let (order, operands) = match () {
            _ if !is_in_memory(addend) && (is_spent(addend) || !is_spent(first)) => (2, [addend, first, second]),
            _ if is_in_memory(second) && !is_in_memory(addend) => (0, [first, addend, second]),
            _ if is_spent(addend) && !is_spent(first) => (2, [addend, first, second]),
            _ => (1, [first, second, addend]),
        };
        let [old, middle] = [operands[0], operands[1]].map(|operand| self.reg(operand).into());
        let last = if ty.is_vector() { self.vector_source(operands[2]) } else { self.float_source(operands[2]) };
        self.op(rows(are_negated)[order], size_of(ty.scalar()), &[old, middle, last])
    }

    /// `a` and `b` of `-a * b`, which has no other use.
    fn negated_product(&self, product: Value) -> Option<[Value; 2]> {
        let (Op::Binary(BinaryOp::FMul), &[left, right]) = self.sole_use(product)? else { return None };
        [(left, right), (right, left)].into_iter().find_map(|(negated, other)| match self.sole_use(negated)? {
            (Op::FNeg, &[inner]) => Some([inner, other]),
            _ => None,
        })
    }

    /// From the bits of one `half`, or of a vector's first ones.
    pub fn extend_halves(&mut self, bits: Value) -> VReg {
        let source = if self.type_of(bits).is_vector() {
            self.narrow_source(bits, self.length / 2)
        } else {
            let clean = self.extend(bits, false, 4);
            self.op(FloatFromBits, 4, &[clean.into()]).into()
        };
        self.op(HalvesToFloats, 0, &[source])
    }

    pub fn round_to_halves(&mut self, floats: Value) -> VReg {
        let (ty, source) = (self.type_of(floats), self.reg(floats));
        let halves =
            self.at_length(vector_length(ty), |lower| lower.op(FloatsToHalves, 0, &[source.into(), CURRENT_DIRECTION]));
        if ty.is_vector() { halves } else { self.op(FloatToBits, 4, &[halves.into()]) }
    }
}

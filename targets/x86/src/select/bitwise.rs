//! The bitwise operations on vectors, of which each has three rows. A processor takes a cycle to pass a value between its
//! units for integers and for floats, so the row should suit its neighbours. Patterns ask for the one for integers.

use irkit_ir::{BinaryOp, CastOp, Op, Value};

use super::build::Lower;
use crate::features::Features;
use crate::rows::Code::{self, *};

/// How many casts and bitwise operations are looked through.
const MAX_DEPTH: u32 = 3;

/// For a row on integers: the one on floats, and the one with an EVEX prefix.
#[inline]
fn others(code: Code) -> Option<(Code, Code)> {
    Some(match code {
        IntegersAnd => (VectorAnd, LanesAnd),
        IntegersAndNot => (VectorAndNot, LanesAndNot),
        IntegersOr => (VectorOr, LanesOr),
        IntegersXor => (VectorXor, LanesXor),
        _ => return None,
    })
}

impl Lower<'_, '_> {
    fn comes_from_floats(&self, value: Value, depth: u32) -> bool {
        match self.body.definition(value) {
            _ if self.type_of(value).scalar().is_float() => true,
            Some((Op::FCmp(_), _)) => true,
            Some((
                Op::Cast(CastOp::BitCast | CastOp::SExt) | Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor),
                operands,
            )) => depth > 0 && operands.iter().any(|&operand| self.comes_from_floats(operand, depth - 1)),
            _ => false,
        }
    }

    /// For a bitwise row, the one for floats if that is where an operand comes from. Any other row is left alone.
    pub fn in_unit_of(&self, code: Code, operands: [Value; 2]) -> Code {
        let has_floats = || operands.iter().any(|&operand| self.comes_from_floats(operand, MAX_DEPTH));
        others(code).filter(|_| has_floats()).map_or(code, |others| others.0)
    }

    /// What stands for a bitwise row on integers where that lacks the current length or the high registers, with its size.
    #[inline]
    pub fn bitwise_stand_in(&self, code: Code) -> Option<(Code, u8)> {
        let (on_floats, with_evex) = others(code)?;
        match self.length == 64 || self.features.contains(Features::AVX512) {
            true => Some((with_evex, 8)),
            false => (!self.has(code)).then_some((on_floats, 0)),
        }
    }
}

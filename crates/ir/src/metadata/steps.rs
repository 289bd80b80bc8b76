//! What an instruction computes, as operations of a `DIExpression`, so that a variable outlives the instruction.
//!
//! A debugger computes with whole words. The bits above those of a value's type are undefined, before the steps and
//! after them, so a step that looks at them clears or fills them first.

use smallvec::SmallVec;

use super::dwarf::*;
use crate::{BinaryOp, Body, CastOp, DataLayout, GepStep, IntPredicate, Op, Type, Value};

const OP_DIV: u64 = 0x1b;
const OP_MUL: u64 = 0x1e;
const OP_OR: u64 = 0x21;
const OP_SHL: u64 = 0x24;
const OP_SHR: u64 = 0x25;
const OP_SHRA: u64 = 0x26;
const OP_EQ: u64 = 0x29;
const OP_GE: u64 = 0x2a;
const OP_GT: u64 = 0x2b;
const OP_LE: u64 = 0x2c;
const OP_LT: u64 = 0x2d;
const OP_NE: u64 = 0x2e;

pub type Elements = SmallVec<[u64; 8]>;

/// Turns the first operand, which is on the stack, into the result.
#[derive(Default)]
pub struct Steps {
    pub elements: Elements,
    /// `DW_OP_LLVM_arg` in the elements counts among these.
    pub others: SmallVec<[Value; 1]>,
}

/// Makes the value on the stack, which has this many bits, fill the word.
pub fn extend(elements: &mut Elements, bits: u64, is_signed: bool) {
    if (1..64).contains(&bits) {
        elements.extend([OP_CONSTU, (1 << bits) - 1, OP_AND]);
        let sign = 1 << (bits - 1);
        elements.extend([OP_CONSTU, sign, OP_XOR, OP_CONSTU, sign, OP_MINUS].into_iter().filter(|_| is_signed));
    }
}

impl Steps {
    /// `None` for what is no arithmetic on words.
    pub fn of(layout: &DataLayout, body: &Body, op: Op, ty: Type, operands: &[Value]) -> Option<Steps> {
        let word = layout.bits(Type::PTR);
        let bits = |ty: Type| (ty.is_int() || ty.is_pointer()).then(|| layout.bits(ty)).filter(|&bits| bits <= word);
        let (source, mut steps) = (bits(body.type_of(*operands.first()?))?, Steps::default());
        bits(ty)?;
        let extension = match op {
            Op::Freeze | Op::Cast(CastOp::BitCast | CastOp::Trunc | CastOp::PtrToInt) => return Some(steps),
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt | CastOp::IntToPtr)) => Some(op == CastOp::SExt),
            Op::Binary(BinaryOp::LShr) => Some(false),
            Op::Binary(BinaryOp::AShr | BinaryOp::SDiv) => Some(true),
            // The debugger's division and its orderings are signed.
            Op::Binary(BinaryOp::UDiv) if source < word => Some(false),
            Op::ICmp(predicate) if predicate.is_signed() || predicate.is_equality() || source < word => {
                Some(predicate.is_signed())
            }
            Op::Binary(BinaryOp::UDiv) | Op::ICmp(_) => return None,
            _ => None,
        };
        extension.inspect(|&is_signed| extend(&mut steps.elements, source, is_signed));
        let code = match op {
            Op::Cast(_) if extension.is_some() => return Some(steps),
            Op::GetElementPtr(element) if !element.is_scalable() => {
                for step in layout.gep_steps(body.constants(), element, &operands[1..]) {
                    match step {
                        GepStep::Offset(bytes) => steps.add(bytes),
                        GepStep::Scaled { index, stride } => {
                            steps.push(body, index, bits(body.type_of(index))?, Some(true));
                            steps.elements.extend([OP_CONSTU, stride, OP_MUL, OP_PLUS]);
                        }
                    }
                }
                return Some(steps);
            }
            Op::Binary(BinaryOp::Add) if let Some(number) = body.constants().as_i64(operands[1]) => {
                steps.add(number);
                return Some(steps);
            }
            Op::Binary(BinaryOp::Add) => OP_PLUS,
            Op::Binary(BinaryOp::Sub) => OP_MINUS,
            Op::Binary(BinaryOp::Mul) => OP_MUL,
            Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv) => OP_DIV,
            Op::Binary(BinaryOp::And) => OP_AND,
            Op::Binary(BinaryOp::Or) => OP_OR,
            Op::Binary(BinaryOp::Xor) => OP_XOR,
            Op::Binary(BinaryOp::Shl) => OP_SHL,
            Op::Binary(BinaryOp::LShr) => OP_SHR,
            Op::Binary(BinaryOp::AShr) => OP_SHRA,
            Op::ICmp(IntPredicate::Eq) => OP_EQ,
            Op::ICmp(IntPredicate::Ne) => OP_NE,
            Op::ICmp(IntPredicate::Sge | IntPredicate::Uge) => OP_GE,
            Op::ICmp(IntPredicate::Sgt | IntPredicate::Ugt) => OP_GT,
            Op::ICmp(IntPredicate::Sle | IntPredicate::Ule) => OP_LE,
            Op::ICmp(IntPredicate::Slt | IntPredicate::Ult) => OP_LT,
            _ => return None,
        };
        let is_shift = matches!(code, OP_SHL | OP_SHR | OP_SHRA);
        steps.push(body, operands[1], source, if is_shift { Some(false) } else { extension });
        steps.elements.push(code);
        Some(steps)
    }

    fn add(&mut self, number: i64) {
        match number {
            0 => {}
            1.. => self.elements.extend([OP_PLUS_UCONST, number as u64]),
            _ => self.elements.extend([OP_CONSTU, number.unsigned_abs(), OP_MINUS]),
        }
    }

    fn push(&mut self, body: &Body, value: Value, bits: u64, extension: Option<bool>) {
        match (body.constants().as_i64(value).zip(body.constants().as_u64(value)), extension) {
            (Some((signed, _)), Some(true)) => self.elements.extend([OP_CONSTS, signed as u64]),
            (Some((_, unsigned)), _) => self.elements.extend([OP_CONSTU, unsigned]),
            (None, _) => {
                self.elements.extend([OP_ARG, self.others.len() as u64]);
                self.others.push(value);
                extension.inspect(|&is_signed| extend(&mut self.elements, bits, is_signed));
            }
        }
    }
}

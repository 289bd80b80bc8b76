//! The intrinsics that have instructions of their own.

use irkit_codegen::machine::{Effects, Reference, VReg};
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Inst, Type, Value};

use super::build::{Lower, conditional, inst, sized, with_effects};
use crate::immediate::is_modified;
use crate::registers::GENERAL;
use crate::rows::Code;
use crate::table::Condition;

impl Lower<'_, '_> {
    pub fn intrinsic(&mut self, at: Inst) -> Option<VReg> {
        let call = self.body.call(at).expect("the instruction is a call");
        let (intrinsic, arguments, ty) =
            (self.module.intrinsic(call.callee).expect("the callee is an intrinsic"), call.arguments, self.body[at].ty);
        match intrinsic {
            Trap => self.act(Code::Trap, &[], 0),
            Debugtrap => self.act(Code::Breakpoint, &[], 0),
            VaStart => self.va_start(arguments[0]),
            Stackrestore | Prefetch => {
                self.function.frame.is_dynamic |= intrinsic == Stackrestore;
                let pointer = self.reg(arguments[0]);
                self.act(if intrinsic == Prefetch { Code::Prefetch } else { Code::SetStack }, &[pointer], 0);
            }
            _ if ty.is_struct() => self.with_overflow(intrinsic, at, arguments[0], arguments[1]),
            _ => return Some(self.intrinsic_value(intrinsic, ty, arguments)),
        }
        None
    }

    fn intrinsic_value(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> VReg {
        let mut unary = |code| {
            let value = self.reg(arguments[0]);
            self.op(code, &[value], 0)
        };
        match (intrinsic, arguments) {
            (Bswap, _) => unary(if ty == Type::I16 { Code::SwapInHalves } else { Code::SwapBytes }),
            (Bitreverse, _) => unary(Code::ReverseBits),
            (Ctlz, _) => unary(Code::CountLeading),
            (Cttz, _) => {
                let reversed = unary(Code::ReverseBits);
                self.op(Code::CountLeading, &[reversed], 0)
            }
            (Sqrt, _) => self.float_operation(Code::FloatRoot, arguments),
            (Fabs, _) => self.float_operation(Code::FloatAbsolute, arguments),
            (Fma, &[left, right, addend]) => {
                let [left, right, addend] = [left, right, addend].map(|value| self.reg(value));
                self.build_over(sized(Code::FloatFused, ty), &[left, right], addend)
            }
            (Abs, &[value, _]) => {
                let value = self.reg(value);
                self.act(Code::CompareNumber, &[value], 0);
                self.build_over(conditional(inst(Code::SubFromNumber, 0), Condition::MINUS), &[value], value)
            }
            (Fshl | Fshr, &[high, low, amount]) => self.funnel_shift(intrinsic == Fshl, high, low, amount),
            (SmulFix | UmulFix, &[left, right, _]) => {
                let (inputs, results) =
                    ([self.reg(left), self.reg(right)], [self.new_vreg(GENERAL), self.new_vreg(GENERAL)]);
                self.emit_all(
                    inst(if intrinsic == SmulFix { Code::MultiplySigned } else { Code::MultiplyUnsigned }, 0),
                    &results,
                    &inputs,
                );
                results[1]
            }
            (Stacksave, _) => self.locate(Reference::Outgoing, 0, Effects::PINNED),
            (Sponentry, _) => self.locate(Reference::Incoming, 0, Effects::empty()),
            (Frameaddress, &[depth]) => self.frame_address(depth),
            (Returnaddress, &[depth]) => self.return_address(depth),
            (ThreadPointer, _) => self.thread_pointer(),
            _ => unreachable!("legalizing leaves no {}", intrinsic.name()),
        }
    }

    fn funnel_shift(&mut self, is_left: bool, high: Value, low: Value, amount: Value) -> VReg {
        let (is_rotation, upper) = (high == low, self.reg(high));
        let lower = if is_rotation { upper } else { self.reg(low) };
        if let Some(known) = self.immediate(amount) {
            return match if is_left { known.wrapping_neg() } else { known } & 31 {
                0 => [lower, upper][usize::from(is_left)],
                down if is_rotation => self.op(Code::RotateBy, &[upper], down),
                down => {
                    let bottom = self.op(Code::ShiftRightBy, &[lower], down);
                    self.op(Code::Or, &[bottom, upper], 32 - down)
                }
            };
        }
        let amount = self.reg(amount);
        if is_rotation {
            let down = if is_left { self.op(Code::SubFromNumber, &[amount], 0) } else { amount };
            return self.op(Code::Rotate, &[upper, down], 0);
        }
        // A shift by 32 gives zero.
        let within = self.op(Code::AndNumber, &[amount], 31);
        let rest = self.op(Code::SubFromNumber, &[within], 32);
        let (up, down) = if is_left { (within, rest) } else { (rest, within) };
        let parts = [self.op(Code::ShiftLeft, &[upper, up], 0), self.op(Code::ShiftRight, &[lower, down], 0)];
        self.op(Code::Or, &parts, 0)
    }

    fn with_overflow(&mut self, intrinsic: Intrinsic, at: Inst, left: Value, right: Value) {
        let (codes, condition) = match intrinsic {
            UaddWithOverflow => ([Code::Add, Code::AddNumber], Condition::HIGHER_SAME),
            SaddWithOverflow => ([Code::Add, Code::AddNumber], Condition::OVERFLOW),
            UsubWithOverflow => ([Code::Sub, Code::SubNumber], Condition::LOWER),
            _ => ([Code::Sub, Code::SubNumber], Condition::OVERFLOW),
        };
        let (results, left) = (self.tuple_results(at), self.reg(left));
        let setting = |code, immediate| with_effects(inst(code, immediate), Effects::SETS_FLAGS);
        if let Some(number) = self.immediate(right).filter(|&number| is_modified(number)) {
            self.emit_all(setting(codes[1], number), &results[..1], &[left]);
        } else {
            let right = self.reg(right);
            self.emit_all(setting(codes[0], 0), &results[..1], &[left, right]);
        }
        self.emit_all(conditional(inst(Code::SetIf, 0), condition), &results[1..], &[]);
    }
}

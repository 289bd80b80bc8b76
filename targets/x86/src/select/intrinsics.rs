//! The intrinsics that have instructions of their own.

use irkit_codegen::machine::{Operand, Reference, VReg};
use irkit_codegen::settings::Guard;
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Inst, Type, Value};

use super::build::{Input, Lower, inst, size_of};

use super::lengths::vector_length;
use crate::features::Features;
use crate::registers::{GENERAL, RAX, RDX};
use crate::rows::Code;
use crate::table::Condition;

impl Lower<'_, '_> {
    pub fn intrinsic(&mut self, at: Inst) -> Option<VReg> {
        let call = self.body.call(at).expect("the instruction is a call");
        let Some(intrinsic) = self.module.intrinsic(call.callee) else { return self.own_intrinsic(at) };
        let (arguments, ty) = (call.arguments, self.body[at].ty);
        self.length = vector_length(ty);
        match intrinsic {
            Trap => self.act(Code::Trap, 0, &[]),
            Debugtrap => self.act(Code::Breakpoint, 0, &[]),
            VaStart => self.va_start(arguments[0]),
            Stackrestore => {
                self.make_frame_dynamic();
                let top = self.reg(arguments[0]);
                self.act(Code::SetStack, 8, &[top.into()]);
            }
            Prefetch => {
                let codes = [Code::PrefetchOnce, Code::Prefetch2, Code::Prefetch1, Code::Prefetch0];
                let (locality, place) = (self.integer(arguments[2]).unwrap_or(3), self.memory_at(arguments[0]));
                self.act(codes[locality as usize & 3], 0, &[place]);
            }
            MaskedLoad | MaskedStore | MaskedGather | MaskedScatter | MaskedExpandload | MaskedCompressstore => {
                return self.partial_access(intrinsic, [arguments[0], arguments[1], arguments[2]]);
            }
            _ if ty.is_struct() => self.with_overflow(intrinsic, at, arguments[0], arguments[1]),
            _ => return Some(self.intrinsic_value(intrinsic, ty, arguments)),
        }
        None
    }

    fn intrinsic_value(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> VReg {
        let size = size_of(ty);
        match (intrinsic, arguments) {
            (Sqrt, &[value]) => self.square_root(value),
            (Fabs, &[value]) => self.absolute_float(value),
            (Copysign, &[magnitude, sign]) => self.copy_sign(magnitude, sign),
            (Fma | Fmuladd, &[left, right, addend]) => self.fuse([left, right, addend], [false; 2]),
            (ConvertFromFp16, &[bits]) => self.extend_halves(bits),
            (ConvertToFp16, &[floats]) => self.round_to_halves(floats),
            (Floor | Ceil | Trunc | Rint | Nearbyint | Roundeven, &[value]) => {
                // The low bits choose the direction, 4 the current one, and 8 raises no exception.
                let modes = [(Roundeven, 8), (Floor, 9), (Ceil, 10), (Trunc, 11), (Nearbyint, 12)];
                let (mode, value) =
                    (modes.into_iter().find(|mode| mode.0 == intrinsic).map_or(4, |mode| mode.1), self.reg(value));
                let codes = match ty.is_vector() {
                    false => [Code::RoundFloat, Code::RoundDouble],
                    true if self.has(Code::RoundScaledFloats) => [Code::RoundScaledFloats, Code::RoundScaledDoubles],
                    true => [Code::RoundFloats, Code::RoundDoubles],
                };
                self.with_number(codes[usize::from(ty.scalar() == Type::DOUBLE)], 0, value, mode)
            }
            _ if ty.is_vector() => self.lanewise_intrinsic(intrinsic, ty, arguments),
            (Ctpop, &[value]) => {
                let source = self.source(value, size);
                self.op(Code::CountOnes, size, &[source])
            }
            (Ctlz | Cttz, &[value, may_ignore_zero]) => {
                self.count_zeros(intrinsic == Ctlz, value, may_ignore_zero == Value::TRUE)
            }
            (Bswap, &[value]) => {
                let value = self.reg(value);
                if size == 2 {
                    self.with_number(Code::RotateLeftBy, 2, value, 8)
                } else {
                    self.op(Code::SwapBytes, size, &[value.into()])
                }
            }
            (Abs, &[value, _]) => {
                let value = self.reg(value);
                let negated = self.op(Code::Negate, size, &[value.into()]);
                self.move_if(Condition::LESS, size, value, negated)
            }
            (Fshl, &[high, low, amount]) if high == low => {
                self.shift([Code::RotateLeft, Code::RotateLeftBy], size, &[high], amount)
            }
            (Fshr, &[high, low, amount]) if high == low => {
                self.shift([Code::RotateRight, Code::RotateRightBy], size, &[high], amount)
            }
            (Fshl, &[high, low, amount]) => {
                self.shift([Code::FunnelLeft, Code::FunnelLeftBy], size, &[high, low], amount)
            }
            (Fshr, &[high, low, amount]) => {
                self.shift([Code::FunnelRight, Code::FunnelRightBy], size, &[low, high], amount)
            }
            (SmulFix | UmulFix, &[left, right, _]) => {
                let (right, left) = self.commuted(left, right);
                let (left, right) = (self.reg(left), self.source(right, 8));
                self.in_accumulator(
                    if intrinsic == SmulFix { Code::MultiplySignedWide } else { Code::MultiplyUnsignedWide },
                    8,
                    right,
                    left,
                    None,
                )[1]
            }
            (Readcyclecounter, _) => self.joined_halves(Code::ReadTimeStamp, &[]),
            (Stacksave, _) => self.stack_address(Reference::Outgoing),
            (Frameaddress, &[depth]) => {
                let frame = self.frame_address(depth);
                self.address_value(frame)
            }
            (Returnaddress, &[depth]) => {
                let frame = self.frame_address(depth);
                self.load(Type::PTR, frame.plus(8))
            }
            (Addressofreturnaddress, _) => {
                let frame = self.frame_address(Value::FALSE);
                self.address_value(frame.plus(8))
            }
            (Stackguard, _) if let Guard::Thread(offset) = self.symbols.settings.guard => {
                self.thread_pointer(offset.into())
            }
            (ThreadPointer, _) => self.thread_pointer(0),
            _ => unreachable!("legalizing leaves no {}", intrinsic.name()),
        }
    }

    /// An instruction whose result is in `edx` and `eax`.
    pub fn joined_halves(&mut self, code: Code, implied: &[Operand]) -> VReg {
        let [low, high] = [self.new_vreg(GENERAL), self.new_vreg(GENERAL)];
        self.emit(
            inst(code, 0),
            &[&[Operand::write(low).fixed(RAX), Operand::write(high).fixed(RDX)], implied].concat(),
        );
        let high = self.with_number(Code::ShiftLeftBy, 8, high, 32);
        self.sum(8, high, low)
    }

    fn count_zeros(&mut self, is_leading: bool, value: Value, may_ignore_zero: bool) -> VReg {
        let (size, value) = (size_of(self.type_of(value)), self.reg(value));
        let bits = 8 * i64::from(size);
        match is_leading {
            true if self.features.contains(Features::LZCNT) => {
                return self.op(Code::CountLeading, size, &[value.into()]);
            }
            // A processor without this instruction runs it as `bsf`, which agrees on all but zero.
            false if self.features.contains(Features::BMI) || may_ignore_zero => {
                return self.op(Code::CountTrailing, size, &[value.into()]);
            }
            _ => {}
        }
        let mut position =
            self.op(if is_leading { Code::ScanReverse } else { Code::ScanForward }, size, &[value.into()]);
        if !may_ignore_zero {
            let for_zero = self.number(Type::I32, if is_leading { 2 * bits - 1 } else { bits });
            position = self.move_if(Condition::EQUAL, size, for_zero, position);
        }
        if is_leading { self.with_number(Code::XorNumber, size, position, bits - 1) } else { position }
    }

    fn with_overflow(&mut self, intrinsic: Intrinsic, at: Inst, left: Value, right: Value) {
        let (size, results) = (size_of(self.type_of(left)), self.tuple_results(at));
        let (codes, condition) = match intrinsic {
            UaddWithOverflow => ([Code::Add, Code::AddNumber], Condition::BELOW),
            SaddWithOverflow => ([Code::Add, Code::AddNumber], Condition::OVERFLOW),
            UsubWithOverflow => ([Code::Sub, Code::SubNumber], Condition::BELOW),
            SsubWithOverflow => ([Code::Sub, Code::SubNumber], Condition::OVERFLOW),
            _ => ([Code::Multiply, Code::MultiplyNumber], Condition::OVERFLOW),
        };
        let (left, number) = (self.reg(left), self.immediate(right).filter(|_| intrinsic != UmulWithOverflow));
        let right = number.map_or_else(|| self.source(right, size), Input::Number);
        let value = match intrinsic {
            UmulWithOverflow => self.in_accumulator(Code::MultiplyUnsignedWide, size, right, left, None)[0],
            _ => self.op(codes[usize::from(number.is_some())], size, &[left.into(), right]),
        };
        let overflows = self.set(condition);
        self.copy(results[0], value);
        self.copy(results[1], overflows);
    }
}

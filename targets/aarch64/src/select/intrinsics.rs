//! The general intrinsics that have instructions of their own.

use irkit_codegen::machine::{Address, Reference, VReg};
use irkit_codegen::settings::Guard;
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Inst, Type, Value};

use super::build::{Lower, bits_of, bytes_of, conditional, inst, size_of, with_number};
use super::integer::Second;
use crate::fields::SHORT;
use crate::names::{Condition, VIRTUAL_COUNTER};
use crate::numbers::arithmetic;
use crate::rows::Code;

/// The rows for a scalar and for a vector.
pub fn float_rows(intrinsic: Intrinsic) -> Option<[Code; 2]> {
    use Code::*;
    Some(match intrinsic {
        Sqrt => [FloatRoot, Vfsqrt],
        Fabs => [FloatAbsolute, Vfabs],
        Floor => [FloatFloor, Vfrintm],
        Ceil => [FloatCeiling, Vfrintp],
        Trunc => [FloatTruncate, Vfrintz],
        Rint => [FloatExact, Vfrintx],
        Nearbyint => [FloatNearby, Vfrinti],
        Round => [FloatRound, Vfrinta],
        Roundeven => [FloatEven, Vfrintn],
        Minnum => [FloatMinNumber, Vfminnm],
        Maxnum => [FloatMaxNumber, Vfmaxnm],
        Minimum => [FloatMinimum, Vfmin],
        Maximum => [FloatMaximum, Vfmax],
        _ => return None,
    })
}

impl Lower<'_, '_> {
    pub fn intrinsic(&mut self, at: Inst) -> Option<VReg> {
        let (call, ty) = (self.body.call(at).expect("the instruction is a call"), self.body[at].ty);
        let Some(intrinsic) = self.module.intrinsic(call.callee) else { return self.own_intrinsic(at) };
        let number = |index: usize| self.body.constants().as_u64(call.arguments[index]).unwrap_or(0) as i64;
        match (intrinsic, call.arguments) {
            (Trap, _) => self.emit(with_number(Code::Break, 0, 1), &[]),
            (Debugtrap, _) => self.emit(with_number(Code::Break, 0, 0xf000), &[]),
            (Ubsantrap, _) => self.selector.emit(with_number(Code::Break, 0, 0x5500 | number(0)), &[]),
            (VaStart, &[list]) => self.va_start(list),
            (Stackrestore, &[top]) => {
                let top = self.reg(top);
                self.move_stack(Code::SetStack, top);
            }
            (Prefetch, &[pointer, ..]) => {
                let purpose = if number(3) == 0 { 8 } else { 16 * number(1) }
                    + if number(2) == 0 { 1 } else { 2 * (3 - number(2)) };
                let pointer = self.reg(pointer);
                self.build(with_number(Code::Prefetch, 8, purpose), &[pointer]);
            }
            (_, &[left, right]) if ty.is_struct() => self.with_overflow(intrinsic, at, left, right),
            (_, &[first, ..]) if self.type_of(first).is_vector() => {
                return Some(self.vector_intrinsic(intrinsic, call.arguments));
            }
            (_, arguments) => return Some(self.intrinsic_value(intrinsic, ty, arguments)),
        }
        None
    }

    fn intrinsic_value(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> VReg {
        let size = size_of(ty);
        match (intrinsic, arguments) {
            (_, &[value]) if let Some([code, _]) = float_rows(intrinsic) => self.on(code, bytes_of(ty), [value]),
            (_, &[left, right]) if let Some([code, _]) = float_rows(intrinsic) => {
                self.on(code, bytes_of(ty), [left, right])
            }
            (Fma | Fmuladd, &[left, right, addend]) => self.fused([left, right, addend]),
            (FptosiSat | FptouiSat | Lround | Llround, &[value]) => {
                let code = match intrinsic {
                    FptosiSat => Code::ToSigned,
                    FptouiSat => Code::ToUnsigned,
                    _ => Code::ToNearest,
                };
                self.on(code.next_if(size == 8), bytes_of(self.type_of(value)), [value])
            }
            (Bswap, &[value]) => self.on(Code::SwapBytes, size, [value]),
            (Bitreverse, &[value]) => self.on(Code::ReverseBits, size, [value]),
            (Ctlz, &[value, _]) => self.on(Code::LeadingZeros, size, [value]),
            (Cttz, &[value, _]) => {
                let reversed = self.on(Code::ReverseBits, size, [value]);
                self.op(Code::LeadingZeros, size, &[reversed])
            }
            (Ctpop, &[value]) => {
                let bytes = self.on(Code::VectorFromBits, size, [value]);
                let counts = self.op(Code::Vcnt, 1 | SHORT, &[bytes]);
                let total = self.op(Code::Vaddv, 1 | SHORT, &[counts]);
                self.op(Code::TakeNumber, 1, &[total])
            }
            (Abs, &[value, _]) => {
                let value = self.reg(value);
                self.build(inst(Code::CompareNumber, size), &[value]);
                self.value_of(conditional(Code::NegateIf, size, Condition::MINUS), &[value])
            }
            (Fshl | Fshr, &[high, low, distance]) => self.funnel_shift(intrinsic == Fshl, high, low, distance),
            (SmulFix | UmulFix, &[left, right, _]) => {
                self.on(Code::SignedHigh.next_if(intrinsic == UmulFix), 8, [left, right])
            }
            (Stacksave, _) => self.stack_pointer(),
            (Returnaddress, &[depth]) => self.return_address(self.integer(depth).unwrap_or(0)),
            (Frameaddress | Addressofreturnaddress, _) => {
                let record = self.frame_record(arguments.first().and_then(|&depth| self.integer(depth)).unwrap_or(0));
                self.address_value(record.plus(if intrinsic == Frameaddress { 0 } else { 8 }))
            }
            (Sponentry, _) => self.address_value(Address::of(Reference::Incoming)),
            (ThreadPointer, _) => self.thread_pointer(),
            (Readcyclecounter | Readsteadycounter, _) => {
                let count = self.op_with(Code::ReadSystem, 8, &[], VIRTUAL_COUNTER);
                self.pin();
                count
            }
            (Stackguard, _) if let Guard::Thread(offset) = self.symbols.settings.guard => {
                let thread = self.thread_pointer();
                self.load(Type::PTR, Address::at(thread).plus(offset.into()))
            }
            _ => unreachable!("legalizing leaves no {}", intrinsic.name()),
        }
    }

    fn funnel_shift(&mut self, is_left: bool, high: Value, low: Value, distance: Value) -> VReg {
        let (bits, size, is_rotation) = (bits_of(self.type_of(high)), size_of(self.type_of(high)), high == low);
        let (mut high, mut low) = (self.reg(high), self.reg(low));
        match self.integer(distance).map(|distance| distance & (bits - 1)) {
            Some(0) => return if is_left { high } else { low },
            Some(known) => {
                return self.op_with(Code::Extract, size, &[high, low], if is_left { bits - known } else { known });
            }
            None => {}
        }
        let distance = self.shift_amount(distance, size);
        if is_rotation {
            let rightward = if is_left { self.op(Code::Negate, 4, &[distance]) } else { distance };
            return self.op(Code::Rotate, size, &[high, rightward]);
        }
        // The other side goes one step first, so that it is all gone when the distance is zero.
        let rest = self.op(Code::Not, 4, &[distance]);
        match is_left {
            true => low = self.op_with(Code::ShiftRightBy, size, &[low], 1),
            false => high = self.op_with(Code::ShiftLeftBy, size, &[high], 1),
        }
        let [up, down] = if is_left { [distance, rest] } else { [rest, distance] };
        let parts = [self.op(Code::ShiftLeft, size, &[high, up]), self.op(Code::ShiftRight, size, &[low, down])];
        self.op(Code::Or, size, &parts)
    }

    fn with_overflow(&mut self, intrinsic: Intrinsic, at: Inst, left: Value, right: Value) {
        let (code, condition) = match intrinsic {
            UaddWithOverflow => (Code::Adds, Condition::HIGHER_SAME),
            UsubWithOverflow => (Code::Subs, Condition::LOWER),
            SaddWithOverflow => (Code::Adds, Condition::OVERFLOW),
            _ => (Code::Subs, Condition::OVERFLOW),
        };
        let (size, results, first) = (size_of(self.type_of(left)), self.tuple_results(at), self.reg(left));
        let second = self
            .integer(right)
            .filter(|&number| arithmetic(number).is_some())
            .map_or_else(|| self.second(right, true), Second::Number);
        let value = self.combine(code, size, first, second);
        let overflows = self.set(condition);
        self.copy(results[0], value);
        self.copy(results[1], overflows);
    }
}

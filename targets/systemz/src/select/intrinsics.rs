//! The intrinsics that have instructions of their own.

use irkit_codegen::machine::{Address, VReg};
use irkit_codegen::settings::Guard;
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Inst, Type, Value};

use super::build::{Input, Lower, amount, bits_of, by_width};
use super::float::TOWARD_ZERO;
use crate::rows::Code::*;
use crate::table::Condition;

impl Lower<'_, '_> {
    pub fn intrinsic(&mut self, at: Inst) -> Option<VReg> {
        let (call, ty) = (self.body.call(at).expect("the instruction is a call"), self.body[at].ty);
        let intrinsic = self.module.intrinsic(call.callee).expect("the callee is an intrinsic");
        match (intrinsic, call.arguments) {
            (Trap, _) => self.act(J_TRAP, &[]),
            (VaStart, &[list]) => self.va_start(list),
            (Memcpy, &[to, from, size, _]) => self.copy_bytes(to, from, size),
            (Memset, &[to, byte, size, _]) => self.fill_bytes(to, byte, size),
            (Stackrestore, &[top]) => {
                let top = self.reg(top);
                self.move_stack(SET_STACK, top);
            }
            (Prefetch, &[pointer, writes, _, is_data]) => {
                if self.integer(is_data) == Some(1) {
                    let (address, purpose) = (self.selector.address(pointer), 1 + self.integer(writes).unwrap_or(0));
                    self.act(PFD, &[Input::Number(purpose), address.into()]);
                }
            }
            (_, &[left, right]) if ty.is_struct() => self.with_overflow(intrinsic, at, left, right),
            (_, arguments) if ty.is_vector() => return Some(self.vector_intrinsic(intrinsic, ty, arguments)),
            (_, arguments) => return Some(self.intrinsic_value(intrinsic, ty, arguments)),
        }
        None
    }

    fn intrinsic_value(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> VReg {
        let is_wide = matches!(ty, Type::I64 | Type::DOUBLE);
        let mut round = |direction| self.on_float([FIEBRA, FIDBRA, FIXBRA], arguments[0], direction);
        match (intrinsic, arguments) {
            (Nearbyint, _) => round(0),
            (Round, _) => round(1),
            (Roundeven, _) => round(4),
            (Trunc, _) => round(TOWARD_ZERO),
            (Ceil, _) => round(6),
            (Floor, _) => round(7),
            (Rint, &[value]) => self.on_float([FIEBR, FIDBR, FIXBR], value, 0),
            (Sqrt, &[value]) => self.on_float([SQEBR, SQDBR, SQXBR], value, 0),
            (Fabs, &[value]) => self.on_float([LPDFR, LPDFR, LPXBR], value, 0),
            (Copysign, &[magnitude, sign]) => {
                let inputs = [sign, magnitude].map(|value| self.reg(value).into());
                self.op(CPSDR, &inputs)
            }
            (Fma, &[left, right, addend]) => {
                let inputs = [addend, left, right].map(|value| self.reg(value).into());
                self.op(by_width(is_wide, [MAEBR, MADBR]), &inputs)
            }
            (Ctpop, &[value]) => self.count_ones(value),
            (Ctlz, &[value, _]) => {
                let value = self.reg(value);
                self.on_pair(FLOGR, [None; 2], value)[0]
            }
            (Bswap, &[value]) if let Some(address) = self.folded_load(value) => {
                self.op(by_width(is_wide, [LRV, LRVG]), &[address.into()])
            }
            (Bswap | Abs, &[value, ..]) => {
                let value = self.reg(value);
                self.op(by_width(is_wide, if intrinsic == Abs { [LPR, LPGR] } else { [LRVR, LRVGR] }), &[value.into()])
            }
            (Fshl | Fshr, &[high, low, distance]) => self.funnel_shift(intrinsic == Fshl, high, low, distance),
            (SmulFix | UmulFix, &[left, right, _]) => self.high_product(intrinsic == SmulFix, left, right),
            (Stacksave, _) => self.stack_pointer(),
            (Frameaddress | Returnaddress, &[depth]) => self.frame_address(depth, intrinsic == Returnaddress),
            (ThreadPointer, _) => self.thread_pointer(),
            (Stackguard, _) if let Guard::Thread(offset) = self.symbols.settings.guard => {
                let thread = self.thread_pointer();
                self.load(Type::PTR, Address::at(thread).plus(offset.into()))
            }
            _ => unreachable!("legalizing leaves no {}", intrinsic.name()),
        }
    }

    /// The instruction counts in each byte. The low byte gathers the sum.
    fn count_ones(&mut self, value: Value) -> VReg {
        let (bits, value) = (bits_of(self.type_of(value)), self.reg(value));
        let mut counts = self.op(POPCNT, &[value.into()]);
        for log2 in (3..bits.ilog2()).rev() {
            let upper = self.op(SRLG, &[counts.into(), amount(1 << log2).into()]);
            counts = self.distinct(AGRK, counts, upper.into());
        }
        self.op(LLGCR, &[counts.into()])
    }

    fn funnel_shift(&mut self, is_left: bool, high: Value, low: Value, distance: Value) -> VReg {
        let bits = i64::from(bits_of(self.type_of(high)));
        let (is_wide, known) = (bits == 64, self.integer(distance).map(|distance| distance & (bits - 1)));
        let (up, down) = (by_width(is_wide, [SLLK, SLLG]), by_width(is_wide, [SRLK, SRLG]));
        if known == Some(0) {
            return self.reg(if is_left { high } else { low });
        }
        let leftward = known.map(|known| if is_left { known } else { bits - known });
        if high == low {
            let distance = match leftward {
                Some(known) => amount(known),
                None if is_left => self.shift_amount(distance),
                None => {
                    let distance = self.reg(distance);
                    Address::at(self.op(LCR, &[distance.into()]))
                }
            };
            let value = self.reg(high);
            return self.op(by_width(is_wide, [RLL, RLLG]), &[value.into(), distance.into()]);
        }
        let (mut high, mut low) = (self.reg(high), self.reg(low));
        let distances = leftward.map(|known| [amount(known), amount(bits - known)]).unwrap_or_else(|| {
            // The other side goes one step first, so that it is all gone when the distance is zero.
            let distance = self.reg(distance);
            let distance = self.mask_rotated(distance, 0, bits as u64 - 1);
            let rest = self.with_number(XILF, distance, bits - 1);
            match is_left {
                true => low = self.distinct(down, low, amount(1).into()),
                false => high = self.distinct(up, high, amount(1).into()),
            }
            if is_left { [distance, rest] } else { [rest, distance] }.map(Address::at)
        });
        let (high, low) = (self.distinct(up, high, distances[0].into()), self.distinct(down, low, distances[1].into()));
        self.distinct(by_width(is_wide, [ORK, OGRK]), high, low.into())
    }

    /// z13 has only the unsigned product, which is too large by the other factor for each negative one.
    fn high_product(&mut self, signed: bool, left: Value, right: Value) -> VReg {
        let (values, factors) = ([left, right], [self.reg(left), self.reg(right)]);
        let mut high = self.on_pair(MLGR, [None, Some(factors[0])], factors[1])[0];
        for (this, other) in [(0, 1), (1, 0)] {
            let excess = match self.integer(values[this]) {
                _ if !signed => continue,
                Some(0..) => continue,
                Some(_) => factors[other],
                None => {
                    let sign = self.op(SRAG, &[factors[this].into(), amount(63).into()]);
                    self.distinct(NGRK, sign, factors[other].into())
                }
            };
            high = self.distinct(SGRK, high, excess.into());
        }
        high
    }

    fn with_overflow(&mut self, intrinsic: Intrinsic, at: Inst, left: Value, right: Value) {
        let (codes, condition) = match intrinsic {
            UaddWithOverflow => ([ALR, ALGR], Condition::CARRY),
            UsubWithOverflow => ([SLR, SLGR], Condition::CARRY.inverse()),
            SaddWithOverflow => ([ARK, AGRK], Condition::OVERFLOW),
            _ => ([SRK, SGRK], Condition::OVERFLOW),
        };
        let (code, results) = (by_width(self.type_of(left) == Type::I64, codes), self.tuple_results(at));
        let (left, right) = (self.reg(left), self.reg(right));
        let value = self.distinct(code, left, right.into());
        let overflows = self.set(condition);
        self.copy(results[0], value);
        self.copy(results[1], overflows);
    }
}

//! Rules for calls to intrinsics.

use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{ApInt, BinaryOp, Flags, Inst, Op, TailKind, Type, Value};

use super::Walk;
use crate::analysis::address::{Address, constant_content};
use crate::analysis::alias::Transfer;
use crate::analysis::fold::{as_float, float};
use crate::analysis::known::extremum_predicate;
use crate::analysis::shapes::Shapes;
use crate::edit::intrinsic_call;

impl Walk<'_> {
    pub(super) fn call_rules(&mut self, inst: Inst) -> Option<Value> {
        let site =
            self.body[inst].op.call_site().filter(|site| site.tail != TailKind::MustTail && site.bundles.is_empty())?;
        let callee = self.module.callee(self.operand(0))?;
        let Some(intrinsic) = callee.intrinsic else { return self.library_rules(inst, callee.id?, site) };
        let first = *self.body.operands(inst).get(1)?;
        match intrinsic {
            Assume if first == Value::TRUE => self.erase(inst),
            Assume => {
                self.learn(first, true, 0);
                None
            }
            IsConstant => (self.body.number(first).is_some()).then_some(Value::TRUE),
            Expect | ExpectWithProbability => first.is_constant().then_some(first),
            Memcpy | Memmove | Memset => self.transfer_rules(inst),
            Smin | Smax | Umin | Umax => {
                let second = self.operand(2);
                if self.should_swap(first, second) {
                    return self.edit(
                        Op::Call(site.edited(|site| site.attrs = Default::default())),
                        &[self.operand(0), second, first],
                    );
                }
                let predicate = extremum_predicate(intrinsic)?;
                let keeps_first = self.decide(predicate.swapped().inverse(), first, second);
                let keeps_first = keeps_first.or_else(|| self.decide(predicate, first, second))?;
                Some(if keeps_first { first } else { second })
            }
            Pow => self.power_rules(first, self.operand(2)),
            Abs if self.is_nonnegative(first) => Some(first),
            _ if !first.is_constant() => None,
            _ if self.body[inst].ty.is_float() => self.fold_float_call(intrinsic, self.body[inst].ty, first),
            _ => self.fold_integer_call(intrinsic, self.module.constants.as_apint(first)?),
        }
    }

    fn fold_float_call(&self, intrinsic: Intrinsic, ty: Type, first: Value) -> Option<Value> {
        let constants = &*self.module.constants;
        let number = as_float(constants, first)?;
        let result = match intrinsic {
            Fabs => number.abs(),
            Sqrt => number.sqrt(),
            Floor => number.floor(),
            Ceil => number.ceil(),
            Trunc => number.trunc(),
            Round => number.round(),
            Roundeven => number.round_ties_even(),
            Copysign => number.copysign(as_float(constants, self.operand(2))?),
            _ => return None,
        };
        float(constants, ty, result)
    }

    fn fold_integer_call(&self, intrinsic: Intrinsic, number: ApInt) -> Option<Value> {
        let (constants, bits) = (&*self.module.constants, number.bits());
        let count = |count: u32| ApInt::from_u64(bits, count.into());
        Some(constants.apint(match intrinsic {
            Abs => number.abs(),
            Bswap => number.swap_bytes(),
            Bitreverse => number.reverse_bits(),
            Ctpop => count(number.count_ones()),
            Ctlz => count(number.leading_zeros()),
            Cttz => count(number.trailing_zeros().min(bits)),
            Fshl | Fshr => {
                let (low, amount) = (constants.as_apint(self.operand(2))?, constants.as_u64(self.operand(3))?);
                let amount = (amount % u64::from(bits)) as u32;
                let up = if intrinsic == Fshl { amount } else { bits - amount };
                number.shl(up).or(&low.lshr(bits - up))
            }
            _ => return None,
        }))
    }

    fn transfer_rules(&mut self, inst: Inst) -> Option<Value> {
        let transfer = Transfer::of(self.module, self.body, inst)?;
        if transfer.size == Some(0) || transfer.source == transfer.target {
            return self.erase(inst);
        }
        let source = Address::of(self.module, self.body, transfer.source);
        if transfer.kind != Memmove || constant_content(self.module, source.base).is_none() {
            return None;
        }
        let types = [transfer.target, transfer.source, transfer.length].map(|value| self.body.type_of(value));
        let (op, callee) = intrinsic_call(self.module, Memcpy, &types, self.body[inst].op.call_site()?.attrs);
        self.edit(op, &[callee, transfer.target, transfer.source, transfer.length, Value::FALSE])
    }

    /// One half of the result of `sadd.with.overflow` or its kin, where the overflow is decided.
    pub(super) fn checked_arithmetic_rules(&mut self, pair: Value, wants_flag: bool) -> Option<Value> {
        let call = pair.as_inst()?;
        let (op, promise) = match self.body.intrinsic(self.module, call)? {
            SaddWithOverflow => (BinaryOp::Add, Flags::NSW),
            UaddWithOverflow => (BinaryOp::Add, Flags::NUW),
            SsubWithOverflow => (BinaryOp::Sub, Flags::NSW),
            UsubWithOverflow => (BinaryOp::Sub, Flags::NUW),
            SmulWithOverflow => (BinaryOp::Mul, Flags::NSW),
            UmulWithOverflow => (BinaryOp::Mul, Flags::NUW),
            _ => return None,
        };
        let (left, right) = (self.body.input(call, 1), self.body.input(call, 2));
        let (first, second) = (self.known(left)?, self.known(right)?);
        let fits = first.wrap_flags(op, second).contains(promise);
        if !fits && (first.constant().is_none() || second.constant().is_none()) {
            return None;
        }
        Some(if wants_flag { self.int(self.body[self.at].ty, (!fits).into()) } else { self.binary(op, left, right) })
    }
}

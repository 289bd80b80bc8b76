//! Rules for calls to intrinsics.

use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Access, Align, ApInt, BinaryOp, Flags, Inst, IntPredicate, Op, TailKind, Type, Value};

use super::Walk;
use crate::analysis::address::constant_content;
use crate::analysis::alias::{Location, Transfer};
use crate::analysis::fold::{as_float, float};
use crate::analysis::known::extremum_predicate;
use crate::analysis::shapes::{Shapes, mask, signed_max, signed_min};
use crate::edit::intrinsic_call;

impl Walk<'_> {
    pub(super) fn call_rules(&mut self, inst: Inst) -> Option<Value> {
        let (site, callee) = (self.body[inst].op.call_site()?, self.module.callee(self.operand(0))?);
        if callee.intrinsic == Some(Assume) {
            let is_news = self.learn_from_bundles(inst) | (self.operand(1) != Value::TRUE);
            self.learn(self.operand(1), true, 0);
            return if is_news { None } else { self.erase(inst) };
        }
        (site.tail != TailKind::MustTail && site.bundles.is_empty()).then_some(())?;
        if let Some(name) = callee.name.as_bytes().strip_prefix(b"llvm.x86.") {
            return self.x86_rules(inst, str::from_utf8(name).ok()?);
        }
        let Some(intrinsic) = callee.intrinsic else { return self.library_rules(inst, callee.id?, site) };
        let first = *self.body.operands(inst).get(1)?;
        match intrinsic {
            Scmp | Ucmp => {
                let order = |predicate: IntPredicate| if intrinsic == Scmp { predicate } else { predicate.unsigned() };
                let outcomes = [(IntPredicate::Slt, -1), (IntPredicate::Eq, 0), (IntPredicate::Sgt, 1)];
                let found =
                    outcomes.into_iter().find(|it| self.decide(order(it.0), first, self.operand(2)) == Some(true))?;
                Some(self.int(self.body[inst].ty, found.1))
            }
            UaddSat | SaddSat | UsubSat | SsubSat => self.saturating_rules(intrinsic, first, self.operand(2)),
            Ctlz | Cttz if !first.is_constant() && self.operand(2) == Value::FALSE && self.known(first)?.low > 0 => {
                self.edit(Op::Call(site), &[self.operand(0), first, Value::TRUE])
            }
            Fshl | Fshr if self.body.number(self.operand(3)) == Some(0) => {
                Some(if intrinsic == Fshl { first } else { self.operand(2) })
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

    fn saturating_rules(&mut self, intrinsic: Intrinsic, left: Value, right: Value) -> Option<Value> {
        let op = if matches!(intrinsic, UaddSat | SaddSat) { BinaryOp::Add } else { BinaryOp::Sub };
        let promise = if matches!(intrinsic, UaddSat | UsubSat) { Flags::NUW } else { Flags::NSW };
        let (first, second, ty) = (self.known(left)?, self.known(right)?, self.body.type_of(left));
        match intrinsic {
            _ if first.wrap_flags(op, second).contains(promise) => Some(self.flagged(op, promise, left, right)),
            UsubSat => Some(match self.decide(IntPredicate::Uge, left, right)? {
                true => self.flagged(op, promise, left, right),
                false => self.int(ty, 0),
            }),
            UaddSat => {
                (u128::from(first.low) + u128::from(second.low) > mask(first.bits).into()).then(|| self.int(ty, -1))
            }
            _ => None,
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
        if let Some(size @ (1 | 2 | 4 | 8)) = transfer.size {
            return self.transfer_as_number(transfer, Type::int(8 * size as u32));
        }
        let [source, target] = [transfer.source, transfer.target].map(|pointer| {
            (transfer.kind == Memmove).then(|| Location::new(self.module, self.body, pointer, transfer.size))
        });
        let (source, target) = source.zip(target)?;
        if constant_content(self.module, source.address.base).is_none()
            && self.tables.aliases.may_overlap(self.module, self.body, &source, &target)
        {
            return None;
        }
        let types = [transfer.target, transfer.source, transfer.length].map(|value| self.body.type_of(value));
        let (op, callee) = intrinsic_call(self.module, Memcpy, &types, self.body[inst].op.call_site()?.attrs);
        self.edit(op, &[callee, transfer.target, transfer.source, transfer.length, Value::FALSE])
    }

    /// A short copy or fill is a load and a store, which values can be forwarded through.
    fn transfer_as_number(&mut self, transfer: Transfer, ty: Type) -> Option<Value> {
        let attrs = self.body[self.at].op.call_site()?.attrs;
        let access = |index: usize| Access::plain(attrs.param(index).align().unwrap_or(Align::ONE));
        let value = match transfer.kind {
            Memset => self.int(ty, i64::from_ne_bytes([self.body.number(transfer.source)? as u8; 8])),
            _ => self.emit(Op::Load(access(1)), Flags::empty(), ty, &[transfer.source]),
        };
        self.body.set_attachments(self.at, &[]);
        self.edit(Op::Store(access(0)), &[value, transfer.target])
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
        // Rust's library asks for the flag even where overflow checks are off.
        if !wants_flag && self.has_one_use(pair) {
            return Some(self.binary(op, left, right));
        }
        let (first, second) = (self.known(left)?, self.known(right)?);
        let fits = first.wrap_flags(op, second).contains(promise);
        if !fits && (first.constant().is_none() || second.constant().is_none()) {
            // With a constant, the overflow is a comparison, from which branches learn.
            let (number, least, most) = (second.constant()?, signed_min(first.bits), signed_max(first.bits));
            let (predicate, bound) = match (op, promise) {
                (BinaryOp::Add, Flags::NUW) => (IntPredicate::Ugt, (mask(first.bits) - second.low) as i64),
                (BinaryOp::Mul, Flags::NUW) => (IntPredicate::Ugt, (mask(first.bits) / second.low) as i64),
                (BinaryOp::Sub, Flags::NUW) => (IntPredicate::Ult, number),
                (BinaryOp::Add, _) if number < 0 => (IntPredicate::Slt, least - number),
                (BinaryOp::Add, _) => (IntPredicate::Sgt, most - number),
                (BinaryOp::Sub, _) if number < 0 => (IntPredicate::Sgt, most + number),
                (BinaryOp::Sub, _) => (IntPredicate::Slt, least + number),
                _ => return None,
            };
            return Some(if wants_flag {
                self.compare_number(predicate, left, bound)
            } else {
                self.binary(op, left, right)
            });
        }
        Some(if wants_flag { self.int(self.body[self.at].ty, (!fits).into()) } else { self.binary(op, left, right) })
    }
}

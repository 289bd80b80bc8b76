//! Atomic operations that the target lacks: on integers instead of other types, as a loop around `cmpxchg`, or in
//! libatomic.

use irkit_ir::{Access, BinaryOp, IntPredicate, Intrinsic, Op, Ordering, PairOp, RmwOp, Type, Value};
use smallvec::smallvec;

use super::{Legalizer, Outcome, Site, Values};
use crate::Result;

impl Legalizer<'_> {
    pub(super) fn atomic(&self, site: &Site) -> Result<Outcome> {
        let (operands, access) = (&site.operands[..], site.op.access().expect("the operation is atomic"));
        let (address, ty) = match site.op {
            Op::Load(_) => (operands[0], site.ty),
            Op::Store(_) => (operands[1], self.type_of(operands[0])),
            _ => (operands[0], self.type_of(operands[1])),
        };
        let (bits_type, size) = (self.bits_type(ty), self.layout.store_size(ty));
        if !size.is_power_of_two() || self.layout.bits(ty) != 8 * size {
            crate::unsupported!("an atomic operation on {ty}");
        }
        let is_aligned = access.align.bytes() >= size;
        let has = |op| is_aligned && self.isa.selects(op, bits_type, Type::PTR);
        let failure =
            if access.ordering == Ordering::SequentiallyConsistent { access.ordering } else { Ordering::Monotonic };
        let exchange = Op::CmpXchg {
            access: Access { ordering: access.ordering.max(Ordering::Monotonic), ..access },
            failure,
            weak: false,
        };
        let has_vector_load = || self.isa.selects(site.op, Type::vector(self.word, 2), Type::PTR);
        let pair = Type::tuple(&[bits_type, Type::I1]);
        Ok(Outcome::Replaced(match site.op {
            Op::CmpXchg { .. } if self.is_general(ty) && has(site.op) => {
                self.keep_tuple(site.inst);
                return Ok(Outcome::Kept);
            }
            _ if self.is_general(ty) && has(site.op) => return Ok(Outcome::Kept),
            Op::Load(_) if ty != bits_type => self.reinterpret(self.emit(site.op, bits_type, &[address]), ty),
            Op::Store(_) if ty != bits_type => self.emit(site.op, Type::VOID, &[self.bits_of(operands[0]), address]),
            Op::AtomicRmw(RmwOp::Xchg, _) if ty != bits_type => {
                self.reinterpret(self.emit(site.op, bits_type, &[address, self.bits_of(operands[1])]), ty)
            }
            Op::AtomicRmw(op, _) => {
                let first = self.load(bits_type, address, access.align);
                let seen = self.repeat(&[first], |seen| {
                    let wanted = self.bits_of(self.modify(op, self.reinterpret(seen[0], ty), operands[1]));
                    let result = self.emit(exchange, pair, &[address, seen[0], wanted]);
                    (smallvec![self.member(result, 0)], self.not(self.member(result, 1)))
                });
                self.reinterpret(seen[0], ty)
            }
            Op::CmpXchg { .. } if size < 4 && is_aligned && self.isa.selects(exchange, Type::I32, Type::PTR) => {
                self.exchange_within_word(site, ty)
            }
            _ if !has(exchange) => {
                self.call_libatomic(site, address, ty, is_aligned && size <= u64::from(self.word_bits) / 4)
            }
            // A `cmpxchg` would write, which read-only memory does not allow.
            Op::Load(_) if has_vector_load() => {
                let vector = self.emit(site.op, Type::vector(self.word, 2), &[address]);
                self.settle(vector.as_inst().expect("a load is an instruction"));
                self.reinterpret(vector, ty)
            }
            Op::Load(_) if self.isa.selects_pair(PairOp::Load(access)) => {
                self.assemble(ty, &self.pair_from(PairOp::Load(access), &[address]))
            }
            Op::Store(_) if self.isa.selects_pair(PairOp::Store(access)) => {
                self.store_pair(operands[0], address, access)
            }
            Op::Load(_) => self.member(self.emit(exchange, pair, &[address, self.int(ty, 0), self.int(ty, 0)]), 0),
            Op::Store(_) => self.emit(Op::AtomicRmw(RmwOp::Xchg, access), ty, &[address, operands[0]]),
            Op::CmpXchg { access, failure, .. } => self.exchange_words(site, PairOp::CmpXchg { access, failure }, ty),
            op => unreachable!("{} is not atomic", op.name()),
        }))
    }

    /// A narrow `cmpxchg` works on the 32 bits around it, and tries again while only its neighbours differ.
    fn exchange_within_word(&self, site: &Site, ty: Type) -> Value {
        let Op::CmpXchg { access, failure, .. } = site.op else { unreachable!("the operation is a cmpxchg") };
        let (align, address) = (irkit_ir::Align::covering(4), self.bits_of(site.operands[0]));
        let exchange = Op::CmpXchg { access: Access { align, ..access }, failure, weak: false };
        let start = self.reinterpret(self.binary_int(BinaryOp::And, address, -4), self.type_of(site.operands[0]));
        let mut shift = self.shl_by(self.low_bits(self.resize(address, Type::I32, false), 2), 3);
        if self.layout.big_endian {
            shift = self.binary_int(BinaryOp::Xor, shift, 32 - self.layout.bits(ty) as i64);
        }
        let place = |value| self.shl(self.resize(value, Type::I32, false), shift);
        let (expected, wanted) = (place(site.operands[1]), place(site.operands[2]));
        let outside = self.not(place(self.int(ty, -1)));
        let (mut seen, mut succeeded) = (Value::FALSE, Value::FALSE);
        self.repeat(&[self.and(self.load(Type::I32, start, align), outside)], |neighbours| {
            let operands = [start, self.or(neighbours[0], expected), self.or(neighbours[0], wanted)];
            let result = self.emit(exchange, Type::tuple(&[Type::I32, Type::I1]), &operands);
            (seen, succeeded) = (self.member(result, 0), self.member(result, 1));
            let now = self.and(seen, outside);
            (smallvec![now], self.icmp(IntPredicate::Ne, now, neighbours[0]))
        });
        self.assemble(site.ty, &[self.resize(self.lshr(seen, shift), ty, false), succeeded])
    }

    fn exchange_words(&self, site: &Site, op: PairOp, ty: Type) -> Value {
        let operands: Values = site.operands.iter().flat_map(|&operand| self.parts(operand)).collect();
        let inst =
            self.build(|builder| builder.inst(Op::Pair(op), Type::tuple(&[self.word, self.word, Type::I1]), &operands));
        let results = self.keep_tuple(inst);
        self.assemble(site.ty, &[self.assemble(ty, &results[..2]), results[2]])
    }

    fn modify(&self, op: RmwOp, old: Value, operand: Value) -> Value {
        let apply = |intrinsic| self.apply(intrinsic, &[old, operand]);
        let (zero, one) = (|| self.int_like(old, 0), || self.int_like(old, 1));
        match op {
            RmwOp::Xchg => operand,
            RmwOp::Add => self.add(old, operand),
            RmwOp::Sub => self.sub(old, operand),
            RmwOp::And => self.and(old, operand),
            RmwOp::Nand => self.not(self.and(old, operand)),
            RmwOp::Or => self.or(old, operand),
            RmwOp::Xor => self.xor(old, operand),
            RmwOp::Max => apply(Intrinsic::Smax),
            RmwOp::Min => apply(Intrinsic::Smin),
            RmwOp::UMax => apply(Intrinsic::Umax),
            RmwOp::UMin => apply(Intrinsic::Umin),
            RmwOp::FAdd => self.binary(BinaryOp::FAdd, old, operand),
            RmwOp::FSub => self.binary(BinaryOp::FSub, old, operand),
            RmwOp::FMax => apply(Intrinsic::Maxnum),
            RmwOp::FMin => apply(Intrinsic::Minnum),
            RmwOp::FMaximum => apply(Intrinsic::Maximum),
            RmwOp::FMinimum => apply(Intrinsic::Minimum),
            RmwOp::UIncWrap => self.select(self.icmp(IntPredicate::Uge, old, operand), zero(), self.add(old, one())),
            RmwOp::UDecWrap => {
                self.select(self.icmp(IntPredicate::Uge, self.sub(old, one()), operand), operand, self.sub(old, one()))
            }
            RmwOp::USubCond => self.select(self.icmp(IntPredicate::Uge, old, operand), self.sub(old, operand), old),
            RmwOp::USubSat => apply(Intrinsic::UsubSat),
        }
    }

    /// The routines for one size take values. The general ones take the size, and addresses of values.
    fn call_libatomic(&self, site: &Site, address: Value, ty: Type, is_sized: bool) -> Value {
        let (size, align) = (self.layout.store_size(ty), irkit_ir::Align::ONE);
        let order = |ordering: Ordering| self.int(Type::I32, [0, 0, 0, 2, 3, 4, 5][ordering as usize]);
        let pass = |value| if is_sized { value } else { self.spill(value) };
        let call = |name: &str, result, rest: &[Value]| match is_sized {
            true => self.runtime(&format!("__atomic_{name}_{size}"), result, &[&[address], rest].concat()),
            false => self.runtime(
                &format!("__atomic_{name}"),
                result,
                &[&[self.int(self.word, size as i64), address], rest].concat(),
            ),
        };
        match site.op {
            Op::Load(access) if is_sized => call("load", ty, &[order(access.ordering)]),
            Op::Load(access) => {
                let (slot, _) = self.temporary(ty);
                call("load", Type::VOID, &[slot, order(access.ordering)]);
                self.load(ty, slot, align)
            }
            Op::Store(access) => call("store", Type::VOID, &[pass(site.operands[0]), order(access.ordering)]),
            Op::CmpXchg { access, failure, .. } => {
                let expected = self.spill(site.operands[1]);
                let succeeded = call(
                    "compare_exchange",
                    Type::I1,
                    &[expected, pass(site.operands[2]), order(access.ordering), order(failure)],
                );
                self.assemble(site.ty, &[self.load(ty, expected, align), succeeded])
            }
            op => unreachable!("{} is a loop", op.name()),
        }
    }
}

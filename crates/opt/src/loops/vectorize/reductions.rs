//! The vector form of what a loop carries, and how the lanes are joined after it.

use irkit_ir::{AttrList, BinaryOp, CastOp, Flags, FloatPredicate, Inst, IntPredicate, Intrinsic, Op, Type, Value};

use super::carried::{Carried, Choice, Reduction};
use super::groups::{joined, shuffle};
use super::writer::Writer;
use crate::analysis::fold::float;
use crate::analysis::shapes::Shapes;
use crate::edit::edges::value_from;
use crate::edit::{intrinsic_call, pure_call};

/// The vector phi of something that is carried, if it has one, and the vector that ends a round.
#[derive(Clone, Copy, Default)]
pub(super) struct State {
    phi: Option<Inst>,
    end: Option<Value>,
}

/// A sum of terms that are narrower than it. Neighboring lanes are added before they are widened, so that the sum takes
/// fewer registers.
#[derive(Clone, Copy)]
enum Widening {
    Term {
        value: Value,
        bits: u32,
        is_signed: bool,
    },
    /// Of two signed values of 16 bits.
    Product(Value, Value),
}

impl Writer<'_, '_> {
    fn widening(&mut self, phi: Inst, reduction: &Reduction) -> Option<Widening> {
        let (body, &[_, step]) = (&*self.builder.body, &reduction.chain[..]) else { return None };
        let ((left, right), own) = (body.as_binary(step.into(), BinaryOp::Add)?, body[phi].ty.int_bits()?);
        let value = if left == phi.into() { right } else { left };
        let (factors, (bits, is_signed)) = (body.as_binary(value, BinaryOp::Mul), self.fit(value)?);
        match factors {
            _ if self.lanes < 8 => None,
            Some((left, right)) if own == 32 && self.known(left)?.either(self.known(right)?).fits_signed(16) => {
                Some(Widening::Product(left, right))
            }
            // A count is as wide as the comparison that it counts.
            _ if matches!(self.builder.body.as_extension(value), Some((inner, _)) if self.builder.type_of(inner) == Type::I1) =>
            {
                let flag = self.builder.body.as_extension(value)?.0;
                let compared =
                    self.builder.body.definition(flag).filter(|it| matches!(it.0, Op::ICmp(_) | Op::FCmp(_)));
                let compared = compared.map(|it| it.1[0]).and_then(|it| {
                    self.fit(it).map(|fit| fit.0).or(self.builder.type_of(it).primitive_bits().map(|it| it as u32))
                });
                Some(compared.unwrap_or(bits)).filter(|&bits| bits < own).map(|bits| Widening::Term {
                    value,
                    bits,
                    is_signed,
                })
            }
            _ => (bits < own).then_some(Widening::Term { value, bits, is_signed }),
        }
    }

    /// The even and the odd lanes of a vector, in lanes twice as wide.
    fn halves(&mut self, vector: Value, is_signed: bool) -> [Value; 2] {
        let ty = self.builder.type_of(vector);
        let (bits, lanes) = (ty.scalar().int_bits().unwrap_or(0), ty.lanes().unwrap_or(0));
        // Poison in one lane spoils the whole sum anyway.
        let pairs = self.builder.cast(CastOp::BitCast, vector, Type::vector(Type::int(2 * bits), lanes / 2));
        let low = match is_signed {
            true => {
                let raised = self.builder.binary_int(BinaryOp::Shl, pairs, bits.into());
                self.builder.binary_int(BinaryOp::AShr, raised, bits.into())
            }
            false => self.builder.binary_int(BinaryOp::And, pairs, (1 << bits) - 1),
        };
        [low, self.builder.binary_int(if is_signed { BinaryOp::AShr } else { BinaryOp::LShr }, pairs, bits.into())]
    }

    /// The two bytes of which a value is the distance.
    fn as_distance(&mut self, value: Value) -> Option<[Value; 2]> {
        let (body, module) = (&*self.builder.body, self.plan.simple.module);
        let call = body.as_extension(value).map_or(value, |it| it.0).as_inst()?;
        (body.intrinsic(module, call) == Some(Intrinsic::Abs) && body[call].ty != Type::I8).then_some(())?;
        let (left, right) = body.as_binary(body.input(call, 1), BinaryOp::Sub)?;
        (self.fit(left)? == (8, false) && self.fit(right)? == (8, false)).then_some([left, right])
    }

    /// Sums of eight terms each, in lanes of `own` bits among zeros, if the machine sums the distances of bytes. A byte
    /// is its own distance from zero.
    fn byte_sums(&mut self, value: Value, own: u32) -> Option<Value> {
        let (module, lanes) = (self.plan.simple.module, self.lanes.min(self.pricer.register_bits / 8));
        let name = self.pricer.costs.byte_distances(8 * lanes)?;
        let ends = self.as_distance(value).unwrap_or([value, self.builder.int(Type::I8, 0)]);
        let ends = [self.vector(ends[0], Type::I8)?, self.vector(ends[1], Type::I8)?];
        let (bytes, result) = (Type::vector(Type::I8, lanes), Type::vector(Type::I64, lanes / 8));
        let (op, callee) = pure_call(module, name, Type::function(result, &[bytes; 2], false));
        let sum = |part: u32| {
            let [left, right] = ends.map(|it| shuffle(&mut self.builder, it, it, part * lanes..(part + 1) * lanes));
            self.builder.value(op, result, &[callee, left, right])
        };
        let parts: Vec<Value> = (0..self.lanes / lanes).map(sum).collect();
        let sums = joined(&mut self.builder, &parts);
        Some(self.builder.bitcast(sums, Type::vector(Type::int(own), self.lanes * 8 / own)))
    }

    fn widened(&mut self, widening: Widening, own: u32) -> Option<Value> {
        match widening {
            Widening::Product(left, right) => {
                let factors =
                    [self.vector(left, Type::I16)?, self.vector(right, Type::I16)?].map(|it| self.halves(it, true));
                let [even, odd] = [0, 1].map(|at| self.builder.mul(factors[0][at], factors[1][at]));
                Some(self.builder.add(even, odd))
            }
            Widening::Term { value, bits: 8, is_signed: false } if let Some(sums) = self.byte_sums(value, own) => {
                Some(sums)
            }
            Widening::Term { value, bits, is_signed } => {
                let narrow = self.vector(value, Type::int(bits))?;
                Some((bits.ilog2()..own.ilog2()).fold(narrow, |sum, _| {
                    let [even, odd] = self.halves(sum, is_signed);
                    self.builder.add(even, odd)
                }))
            }
        }
    }

    pub fn start_carried(&mut self, phi: Inst, kind: &Carried) -> State {
        use Intrinsic::*;
        let (module, ty) = (self.plan.simple.module, self.builder.body[phi].ty);
        let start = value_from(self.builder.body, phi, self.plan.simple.preheader);
        let reduction = match kind {
            Carried::Reduction(reduction) => reduction,
            Carried::Choice(_) => {
                let never = self.uniform(self.builder.int(Type::I32, -1), Type::I32);
                self.vectors.insert(phi.into(), None);
                return State { phi: Some(self.new_phi(never)), end: None };
            }
            _ => return State::default(),
        };
        // The first lane starts from the original value, and the others from one that changes nothing.
        let neutral = match reduction.finish {
            VectorReduceAdd | VectorReduceXor => Some(self.builder.int(ty, 0)),
            VectorReduceMul => Some(self.builder.int(ty, 1)),
            VectorReduceFadd => float(&module.constants, ty, -0.0),
            VectorReduceFmul => float(&module.constants, ty, 1.0),
            _ => None,
        };
        let lanes = match self.widening(phi, reduction) {
            Some(Widening::Term { bits, .. }) => self.lanes * bits / ty.int_bits().unwrap_or(bits),
            Some(Widening::Product(..)) => self.lanes / 2,
            None => self.lanes,
        };
        let first = self.in_front(|builder| {
            let others = crate::edit::splat(builder, neutral.unwrap_or(start), lanes);
            builder.insert_element(others, start, 0)
        });
        let made = self.new_phi(first);
        self.vectors.insert(phi.into(), Some(made.into()));
        State { phi: Some(made), end: None }
    }

    pub fn advance_carried(&mut self, phi: Inst, kind: &Carried, state: &mut State) -> Option<()> {
        let next = value_from(self.builder.body, phi, self.plan.simple.latch);
        let end = match kind {
            Carried::Induction(_) => return Some(()),
            Carried::Reduction(reduction) if let Some(widening) = self.widening(phi, reduction) => {
                let terms = self.widened(widening, self.builder.body[phi].ty.int_bits()?)?;
                self.builder.add(state.phi?.into(), terms)
            }
            // Each lane keeps the last round in which its condition held.
            Carried::Choice(choice) => {
                let condition = self.whole(self.builder.body.input(choice.select, 0))?;
                let (round, kept) = (self.counting(self.builder.int(Type::I32, 0), 1, Type::I32), state.phi?.into());
                if choice.side == 1 {
                    self.builder.select(condition, round, kept)
                } else {
                    self.builder.select(condition, kept, round)
                }
            }
            _ => self.whole(next)?,
        };
        state.phi.into_iter().for_each(|made| self.builder.body.add_incoming(made, end, self.faster));
        state.end = Some(end);
        Some(())
    }

    /// What the phi of this number is after the vector loop.
    pub fn finish_carried(&mut self, at: usize, states: &[State], rounds: Value) -> Value {
        let (phi, kind) = &self.plan.carried[at];
        let end = || states[at].end.expect("all but an induction variable ends a round with a vector");
        match kind {
            Carried::Induction(induction) => induction.after(self.plan.simple.module, &mut self.builder, rounds),
            Carried::Reduction(reduction) => self.reduce(reduction.finish, end()),
            Carried::Previous => self.builder.extract_element(end(), self.lanes - 1),
            Carried::Choice(choice) => self.finish_choice(*phi, *choice, end(), states),
        }
    }

    fn reduce(&mut self, finish: Intrinsic, vector: Value) -> Value {
        use Intrinsic::*;
        let (module, ty) = (self.plan.simple.module, self.builder.type_of(vector));
        let (op, callee) = intrinsic_call(module, finish, &[ty], AttrList::EMPTY);
        let (flags, start) = match finish {
            VectorReduceFadd => (Flags::REASSOC, float(&module.constants, ty.scalar(), -0.0)),
            VectorReduceFmul => (Flags::REASSOC, float(&module.constants, ty.scalar(), 1.0)),
            VectorReduceFmin | VectorReduceFmax => (Flags::NNAN | Flags::NSZ, None),
            _ => (Flags::empty(), None),
        };
        self.builder.flagged(op, flags, ty.scalar(), &[&[callee], start.as_slice(), &[vector]].concat())
    }

    /// Of the lanes that have the best value, the one that found it first decides, or last if equal values win.
    fn finish_choice(&mut self, phi: Inst, choice: Choice, mut found: Value, states: &[State]) -> Value {
        let (simple, mut finish) = (self.plan.simple, Intrinsic::VectorReduceSmax);
        for ((other, kind), state) in self.plan.carried.iter().zip(states) {
            let (Some((_, takes_equal)), Carried::Reduction(reduction), Some(values)) =
                (choice.rival.filter(|it| it.0 == *other), kind, state.end)
            else {
                continue;
            };
            let best = self.reduce(reduction.finish, values);
            let best = crate::edit::splat(&mut self.builder, best, self.lanes);
            let has_best = match self.builder.body[*other].ty.is_float() {
                true => self.builder.fcmp(FloatPredicate::Oeq, values, best),
                false => self.builder.icmp(IntPredicate::Eq, values, best),
            };
            let loser = self.builder.int(self.builder.type_of(found), if takes_equal { -1 } else { i32::MAX.into() });
            found = self.builder.select(has_best, found, loser);
            finish = if takes_equal { finish } else { Intrinsic::VectorReduceSmin };
        }
        let (round, value) = (self.reduce(finish, found), self.builder.body.input(choice.select, choice.side));
        let (chosen, is_never) = (
            simple.at_round(&mut self.builder, value, Some(round)),
            self.builder.icmp_int(IntPredicate::Slt, round, 0),
        );
        self.builder.select(is_never, value_from(self.builder.body, phi, simple.preheader), chosen)
    }
}

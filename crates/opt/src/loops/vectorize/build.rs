//! Writing the vector loop.
//!
//! ```text
//! preheader -> vector loop -> middle -> rest -> original loop
//!         \--------------------------/    (too short, or the arrays overlap)
//! ```

use irkit_ir::{
    AttrList, BinaryOp, Body, Builder, CastOp, Flags, Inst, IntPredicate, Intrinsic, Module, Op, Type, Value,
};
use rustc_hash::FxHashMap;

use super::{Plan, Reduction};
use crate::analysis::KINDS;
use crate::analysis::alias::accessed;
use crate::analysis::shapes::Shapes;
use crate::edit::edges::value_from;
use crate::edit::{index_type, intrinsic_call};
use crate::loops::hints::add_hint;
use crate::loops::induction::Simple;

fn splat(builder: &mut Builder, value: Value, lanes: u32) -> Value {
    let ty = Type::vector(builder.type_of(value), lanes);
    if value.is_constant() {
        return builder.body.constants().splat(ty, value);
    }
    let poison = builder.body.constants().poison(ty);
    let first = builder.insert_element(poison, value, 0);
    builder.shuffle(first, poison, &vec![Some(0); lanes as usize])
}

pub(super) fn build(body: &mut Body, simple: Simple, plan: &Plan) {
    let (module, index) = (simple.module, index_type(simple.module, Type::PTR));
    let starts: Vec<Value> = plan.accesses.iter().map(|it| simple.at_start(body, accessed(body, it.inst).0)).collect();
    let builder = &mut simple.in_front(body);
    let repeats = plan.counter.repeats(module, builder);
    let repeats = builder.resize(repeats, index, false);
    let rounds = builder.binary_int(BinaryOp::And, repeats, -i64::from(plan.lanes));
    let is_long = builder.icmp_int(IntPredicate::Ne, rounds, 0);
    let is_safe = plan.checks.iter().fold(is_long, |so_far, &pair| {
        let apart = are_apart(builder, plan, &starts, pair, rounds);
        builder.and(so_far, apart)
    });
    let [rest, middle, vector] = [(); 3].map(|()| body.add_block_after(simple.preheader));
    body.redefine(body.end(simple.preheader), Op::CondBr, &[is_safe, vector.into(), rest.into()]);
    let location = body[body.end(simple.latch)].location;
    let mut builder = Builder { location, ..Builder::at_end(body, vector) };
    let done = builder.phi(index, &[(builder.int(index, 0), simple.preheader)]);
    let mut writer = Writer { simple, plan, builder, done: done.into(), vectors: FxHashMap::default() };
    let sums: Vec<Inst> = plan.reductions.iter().map(|reduction| writer.start_reduction(reduction)).collect();
    plan.work.iter().for_each(|&inst| writer.write(inst, &starts));
    let ends: Vec<Value> =
        plan.reductions.iter().map(|it| writer.vector(value_from(writer.builder.body, it.phi, simple.latch))).collect();
    let mut builder = writer.builder;
    let next = builder.binary_int(BinaryOp::Add, done.into(), plan.lanes.into());
    let goes_on = builder.icmp(IntPredicate::Ne, next, rounds);
    builder.cond_br(goes_on, vector, middle);
    builder.body.add_incoming(done, next, vector);
    builder.switch_to(middle);
    let mut resumed: Vec<(Inst, Value)> =
        plan.inductions.iter().map(|it| (it.phi, it.after(module, &mut builder, rounds))).collect();
    for ((reduction, sum), end) in plan.reductions.iter().zip(sums).zip(ends) {
        builder.body.add_incoming(sum, end, vector);
        resumed.push((reduction.phi, finish(module, &mut builder, reduction, end)));
    }
    builder.br(rest);
    builder.switch_to(rest);
    for (phi, value) in resumed {
        let start = value_from(builder.body, phi, simple.preheader);
        let merged = builder.phi(builder.type_of(value), &[(start, simple.preheader), (value, middle)]);
        builder.body.retain_incoming(phi, |_, from| from != simple.preheader);
        builder.body.add_incoming(phi, merged.into(), rest);
    }
    builder.br(simple.header);
    [vector, simple.latch].into_iter().for_each(|latch| add_hint(module, body, latch, "isvectorized"));
}

/// Tests that two accesses do not get in each other's way.
fn are_apart(
    builder: &mut Builder,
    plan: &Plan,
    starts: &[Value],
    (earlier, later): (usize, usize),
    rounds: Value,
) -> Value {
    let ty = builder.type_of(rounds);
    let [first, second] = [earlier, later].map(|at| builder.cast(CastOp::PtrToInt, starts[at], ty));
    let [earlier, later] = [earlier, later].map(|at| plan.accesses[at]);
    if earlier.stride == later.stride {
        // The later access must not be just ahead of the earlier one, which would then overtake it.
        let distance = if later.stride < 0 { builder.sub(first, second) } else { builder.sub(second, first) };
        let gap = builder.binary_int(BinaryOp::Sub, distance, 1);
        return builder.icmp_int(IntPredicate::Uge, gap, later.stride.abs() * i64::from(plan.lanes) - 1);
    }
    let [first, second] = [(first, earlier), (second, later)].map(|(start, access)| {
        let walked = builder.binary_int(BinaryOp::Mul, rounds, access.stride);
        let last = builder.add(start, walked);
        let (low, high) = if access.stride < 0 { (last, start) } else { (start, last) };
        (low, builder.binary_int(BinaryOp::Add, high, access.size as i64))
    });
    let [one, other] =
        [(first, second), (second, first)].map(|(below, above)| builder.icmp(IntPredicate::Ule, below.1, above.0));
    builder.or(one, other)
}

fn finish(module: &Module, builder: &mut Builder, reduction: &Reduction, vector: Value) -> Value {
    let ty = builder.type_of(vector);
    let (op, callee) = intrinsic_call(module, reduction.finish, &[ty], AttrList::EMPTY);
    match reduction.finish {
        Intrinsic::VectorReduceFadd => {
            builder.flagged(op, Flags::REASSOC, ty.scalar(), &[callee, negative_zero(module, ty.scalar()), vector])
        }
        _ => builder.value(op, ty.scalar(), &[callee, vector]),
    }
}

fn negative_zero(module: &Module, ty: Type) -> Value {
    module.constants.float(ty, 1 << (module.data_layout.bits(ty) - 1))
}

struct Writer<'a> {
    simple: Simple<'a>,
    plan: &'a Plan,
    builder: Builder<'a>,
    /// The number of rounds that are done.
    done: Value,
    vectors: FxHashMap<Value, Value>,
}

impl Writer<'_> {
    fn lane_type(&self, ty: Type) -> Type {
        if ty == Type::I32 && self.plan.is_halved { Type::I16 } else { ty }
    }

    fn vector(&mut self, value: Value) -> Value {
        let (ty, lane) = (self.builder.type_of(value), self.lane_type(self.builder.type_of(value)));
        *self.vectors.entry(value).or_insert_with(|| {
            let builder = &mut self.simple.in_front(self.builder.body);
            let value = match builder.body.number(value) {
                _ if lane == ty => value,
                Some(number) => builder.int(lane, number),
                None => builder.resize(value, lane, false),
            };
            splat(builder, value, self.plan.lanes)
        })
    }

    /// The first lane starts from the original value, and the others from one that changes nothing.
    fn start_reduction(&mut self, reduction: &Reduction) -> Inst {
        let (start, ty) =
            (value_from(self.builder.body, reduction.phi, self.simple.preheader), self.builder.body[reduction.phi].ty);
        let neutral = match reduction.finish {
            Intrinsic::VectorReduceAdd | Intrinsic::VectorReduceXor => self.builder.int(ty, 0),
            Intrinsic::VectorReduceMul => self.builder.int(ty, 1),
            Intrinsic::VectorReduceFadd => negative_zero(self.simple.module, ty),
            _ => start,
        };
        let others = self.vector(neutral);
        let first = self.simple.in_front(self.builder.body).insert_element(others, start, 0);
        let phi = self.builder.phi(Type::vector(ty, self.plan.lanes), &[(first, self.simple.preheader)]);
        self.vectors.insert(reduction.phi.into(), phi.into());
        phi
    }

    fn write(&mut self, inst: Inst, starts: &[Value]) {
        let (module, lanes, original) = (self.simple.module, self.plan.lanes, self.builder.body[inst].clone());
        let inputs: Vec<Value> =
            (0..self.builder.body.operands(inst).len()).map(|at| self.builder.body.input(inst, at)).collect();
        self.builder.location = original.location.or(self.builder.location);
        // In another order, a sum may overflow where it did not.
        let is_reordered = self.plan.reductions.iter().any(|reduction| reduction.chain.contains(&inst));
        let flags = if is_reordered || self.plan.is_halved { original.flags & Flags::FAST } else { original.flags };
        let lane = self.lane_type(original.ty);
        let ty = || Type::vector(lane, lanes);
        let value = match original.op {
            Op::Phi => {
                let Some(induction) = self.plan.inductions.iter().find(|it| it.phi == inst) else { return };
                let first = induction.after(module, &mut self.builder, self.done);
                let mut steps: Vec<Value> =
                    (0..lanes).map(|lane| self.builder.int(original.ty, induction.step * i64::from(lane))).collect();
                if self.plan.descends {
                    steps.reverse();
                }
                let firsts = splat(&mut self.builder, first, lanes);
                self.builder.add(firsts, module.constants.aggregate(Type::vector(original.ty, lanes), &steps))
            }
            Op::Load(_) | Op::Store(_) => self.access(inst, starts),
            Op::Call(_) => {
                let (Some(intrinsic), ty) = (module.intrinsic(inputs[0]), ty()) else { return };
                // The one immediate is that of `abs`, whose least number a half may well be.
                let immediate = |it| if lane == original.ty { it } else { Value::FALSE };
                let (op, callee) = intrinsic_call(module, intrinsic, &[ty], AttrList::EMPTY);
                let arguments = inputs[1..]
                    .iter()
                    .enumerate()
                    .map(|(at, &it)| if intrinsic.is_immediate(at) { immediate(it) } else { self.vector(it) });
                let operands: Vec<Value> = [callee].into_iter().chain(arguments).collect();
                self.builder.flagged(op, flags, ty, &operands)
            }
            Op::Cast(op @ (CastOp::ZExt | CastOp::SExt | CastOp::Trunc)) if self.plan.is_halved => {
                let source = self.vector(inputs[0]);
                self.builder.resize(source, ty(), op == CastOp::SExt)
            }
            op => {
                let operands: Vec<Value> = inputs.into_iter().map(|input| self.vector(input)).collect();
                self.builder.flagged(op, flags, ty(), &operands)
            }
        };
        self.vectors.insert(inst.into(), value);
    }

    fn access(&mut self, inst: Inst, starts: &[Value]) -> Value {
        let at = self.plan.accesses.iter().position(|access| access.inst == inst).expect("each access is in the plan");
        let (op, element) = (self.builder.body[inst].op, accessed(self.builder.body, inst).1);
        if self.plan.accesses[at].stride == 0 {
            let value = self.builder.value(op, element, &[starts[at]]);
            return splat(&mut self.builder, value, self.plan.lanes);
        }
        let last_lane = self.builder.int(self.builder.type_of(self.done), 1 - i64::from(self.plan.lanes));
        let descends = self.plan.accesses[at].stride < 0;
        let index = if descends { self.builder.sub(last_lane, self.done) } else { self.done };
        let address = self.builder.gep(element, starts[at], &[index]);
        let made = if let Op::Store(_) = op {
            let value = self.vector(self.builder.body.input(inst, 0));
            let value = self.turned(value, descends);
            self.builder.inst(op, Type::VOID, &[value, address])
        } else {
            self.builder.inst(op, Type::vector(element, self.plan.lanes), &[address])
        };
        let tag = self.builder.body.attachment(inst, KINDS.tbaa);
        self.builder.body.set_attachment(made, KINDS.tbaa, tag);
        if matches!(op, Op::Store(_)) { made.into() } else { self.turned(made.into(), descends) }
    }

    /// An array that is walked against the direction of the lanes has them in reverse.
    fn turned(&mut self, vector: Value, descends: bool) -> Value {
        if descends == self.plan.descends {
            return vector;
        }
        let poison = self.simple.module.constants.poison(self.builder.type_of(vector));
        self.builder.shuffle(vector, poison, &(0..self.plan.lanes).rev().map(Some).collect::<Vec<_>>())
    }
}

//! A tree of bundles, each of which has one scalar for each lane.

use irkit_ir::{BinaryOp, Body, Builder, CastOp, Flags, Inst, Op, Type, Value};
use irkit_platform::Work;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Packer;
use crate::analysis::address::Address;
use crate::analysis::prices::{is_element, is_lanewise};
use crate::analysis::shapes::Shapes;
use crate::edit::{call_overloaded, splat};

const MAX_DEPTH: u32 = 12;
const MAX_NODES: usize = 64;

pub(super) type Bundle = SmallVec<[Value; 4]>;

enum Kind {
    /// An earlier tree has made it.
    Made(Value),
    /// Put together lane by lane, or from one value or constants.
    Gathered,
    /// Lanes of a vector.
    Picked(Value, Vec<Option<u32>>),
    /// One load, made where the last scalar one is, from the address of `first`; and the lanes in the order wanted.
    Loaded { first: Inst, last: Inst, order: Vec<Option<u32>> },
    /// With the nodes of its operands. Some lanes may have a second operation, such as a difference beside a sum.
    Computed { operands: SmallVec<[usize; 3]>, other: Option<Op> },
}

struct Node {
    values: Bundle,
    kind: Kind,
}

/// Each node comes after those of its operands.
pub(super) struct Tree {
    nodes: Vec<Node>,
    /// The place before which it is written.
    place: u32,
}

fn are_opposites(one: Op, other: Op) -> bool {
    use BinaryOp::*;
    matches!(
        (one, other),
        (Op::Binary(Add | Sub), Op::Binary(Add | Sub)) | (Op::Binary(FAdd | FSub), Op::Binary(FAdd | FSub))
    )
}

fn is_in_order(lanes: &[Option<u32>]) -> bool {
    lanes.iter().copied().eq((0..lanes.len() as u32).map(Some))
}

fn members(values: &Bundle) -> impl Iterator<Item = Inst> {
    values.iter().filter_map(|value| value.as_inst())
}

impl Tree {
    /// A quick test: the values are all zero, or are computed alike in this block.
    pub fn is_promising(packer: &Packer, values: &Bundle) -> bool {
        let body = &*packer.body;
        let op =
            |value: &Value| body.op_of(*value).filter(|it| body.block_of(it.0) == Some(packer.block)).map(|it| it.1);
        let is_like = |one: Op, other: Op| std::mem::discriminant(&one) == std::mem::discriminant(&other);
        match op(&values[0]) {
            Some(first) if first != Op::Phi => {
                values.iter().all(|value| op(value).is_some_and(|it| is_like(first, it)))
            }
            _ => {
                values.iter().all(|&value| value == values[0])
                    && (values.len() > 2 || body.constants().is_zero(values[0]))
            }
        }
    }

    pub fn grow(packer: &mut Packer, values: Bundle, at: Inst) -> Tree {
        let mut tree = Tree { nodes: Vec::new(), place: packer.place(at) };
        tree.add(packer, values, MAX_DEPTH);
        tree
    }

    pub fn lanes(&self) -> u32 {
        self.nodes[0].values.len() as u32
    }

    fn add(&mut self, packer: &mut Packer, values: Bundle, depth: u32) -> usize {
        if let Some(known) = self.nodes.iter().position(|node| node.values == values) {
            return known;
        }
        let made = packer.made.get(&values).filter(|made| made.1 <= self.place).map(|made| Kind::Made(made.0));
        let may_grow = depth > 0 && self.nodes.len() < MAX_NODES;
        let kind =
            made.or_else(|| may_grow.then(|| self.classify(packer, &values, depth - 1))?).unwrap_or(Kind::Gathered);
        self.nodes.push(Node { values, kind });
        self.nodes.len() - 1
    }

    fn classify(&mut self, packer: &mut Packer, values: &Bundle, depth: u32) -> Option<Kind> {
        let (module, body) = (packer.context.module, &*packer.body);
        let insts: SmallVec<[Inst; 8]> =
            members(values).filter(|&inst| body.block_of(inst) == Some(packer.block)).collect();
        (insts.len() == values.len() && values.iter().any(|&value| value != values[0])).then_some(())?;
        let (first, op) = (insts[0], body[insts[0]].op);
        let all = |holds: &dyn Fn(Inst) -> bool| insts.iter().all(|&inst| holds(inst)).then_some(());
        let start = match op {
            Op::Load(_) => return loads(packer, &insts),
            Op::ExtractElement => {
                let source = Some(body.input(first, 0)).filter(|&it| !body.type_of(it).is_scalable())?;
                all(&|inst| body[inst].op == op && body.input(inst, 0) == source)?;
                let lane = |&inst: &Inst| {
                    module
                        .constants
                        .as_u64(body.input(inst, 1))
                        .filter(|&it| Some(it) < body.type_of(source).member_count())
                };
                return Some(Kind::Picked(
                    source,
                    insts.iter().map(|inst| Some(Some(lane(inst)? as u32))).collect::<Option<_>>()?,
                ));
            }
            Op::Call(_) if body.intrinsic(module, first).is_some_and(is_lanewise) => {
                all(&|inst| matches!(body[inst].op, Op::Call(_)) && body.operand(inst, 0) == body.operand(first, 0))?;
                1
            }
            Op::Cast(CastOp::PtrToInt | CastOp::IntToPtr) => return None,
            Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::FNeg => {
                all(&|inst| body[inst].op == op || are_opposites(op, body[inst].op))?;
                0
            }
            _ => return None,
        };
        let is_lane = |ty: Type| is_element(ty) || ty == Type::I1;
        let types = |inst: Inst| body.operands(inst)[start..].iter().map(|&it| body.type_of(it));
        all(&|inst| is_lane(body[inst].ty) && types(inst).all(is_lane) && types(inst).eq(types(first)))?;
        let other = insts.iter().map(|&inst| body[inst].op).find(|&it| start == 0 && it != op);
        let mut columns: SmallVec<[Bundle; 3]> = (start..body.operands(first).len())
            .map(|at| insts.iter().map(|&inst| body.input(inst, at)).collect())
            .collect();
        for (lane, &inst) in insts.iter().enumerate().skip(1) {
            let likeness =
                |before: usize, now: usize| likeness(packer, columns[before][lane - 1], columns[now][lane], 2);
            if matches!(body[inst].op, Op::Binary(op) if op.is_commutative())
                && likeness(0, 1) + likeness(1, 0) > likeness(0, 0) + likeness(1, 1)
            {
                (columns[0][lane], columns[1][lane]) = (columns[1][lane], columns[0][lane]);
            }
        }
        Some(Kind::Computed {
            operands: columns.into_iter().map(|column| self.add(packer, column, depth)).collect(),
            other,
        })
    }

    /// What the vectors cost, less the scalars that then die.
    pub fn price(&self, packer: &mut Packer) -> i64 {
        let spent: u32 = self.nodes.iter().map(|node| self.node_price(packer, node)).sum();
        i64::from(spent)
            - self.dying(packer).0.iter().map(|&inst| i64::from(packer.pricer.scalar(packer.body, inst))).sum::<i64>()
    }

    fn node_price(&self, packer: &mut Packer, Node { values, kind }: &Node) -> u32 {
        let (body, pricer) = (&*packer.body, &mut packer.pricer);
        let vector = |value: Value| Type::vector(body.type_of(value), values.len() as u32);
        let (ty, is_uniform) = (vector(values[0]), |values: &Bundle| values.iter().all(|&it| it == values[0]));
        let shuffling = |lanes: &[Option<u32>]| if is_in_order(lanes) { 0 } else { pricer.work(Work::Shuffle, ty) };
        match kind {
            Kind::Made(_) => 0,
            Kind::Gathered if values.iter().all(|it| it.is_constant()) => {
                u32::from(!values.iter().all(|&it| body.constants().is_zero(it)))
            }
            Kind::Gathered if is_uniform(values) => 1 + u32::from(!ty.scalar().is_float()),
            Kind::Gathered => {
                values.iter().filter(|it| !it.is_constant()).count() as u32
                    * if ty.scalar().is_float() { 1 } else { pricer.lane_move(ty).max(2) }
            }
            Kind::Picked(_, lanes) => shuffling(lanes),
            Kind::Loaded { order, .. } => shuffling(order) + pricer.work(Work::Simple, ty),
            Kind::Computed { operands, other } => {
                let (first, inputs) = (members(values).next().expect("they are instructions"), |at: usize| {
                    &self.nodes[operands[at]].values
                });
                let (op, source) = (body[first].op, vector(inputs(0)[0]));
                let are_halves =
                    op == Op::Binary(BinaryOp::Mul) && (0..2).flat_map(inputs).all(|&it| pricer.is_half(body, it));
                let is_even = operands.len() > 1
                    && is_uniform(inputs(1))
                    && (inputs(1)[0].is_constant() || !matches!(op, Op::Binary(op) if op.is_division()));
                let one = match op {
                    Op::Cast(op) => pricer.cast(op, source, ty),
                    _ => pricer.operation(
                        op,
                        body.intrinsic(pricer.module, first),
                        if ty.scalar() == Type::I1 { source } else { ty },
                        is_even,
                        are_halves,
                    ),
                };
                if other.is_some() { 2 * one + 2 * pricer.work(Work::Shuffle, ty) } else { one }
            }
        }
    }

    /// The scalars that nothing would need any more, and how the numbers of uses would change.
    fn dying(&self, packer: &Packer) -> (Vec<Inst>, FxHashMap<Inst, i64>) {
        let (body, mut changes, mut dead) = (&*packer.body, FxHashMap::<Inst, i64>::default(), Vec::new());
        for node in self.nodes.iter().filter(|node| matches!(node.kind, Kind::Gathered)) {
            members(&node.values).for_each(|inst| *changes.entry(inst).or_default() += 1);
        }
        let mut released: Vec<Inst> = self.nodes.last().into_iter().flat_map(|root| members(&root.values)).collect();
        while let Some(inst) = released.pop() {
            let change = changes.entry(inst).or_default();
            *change -= 1;
            let is_last_use = packer.tables.uses.get(inst).is_some_and(|&uses| i64::from(uses) + *change == 0);
            if is_last_use && body.block_of(inst) == Some(packer.block) && body[inst].op != Op::Phi {
                dead.push(inst);
                let is_arithmetic = !matches!(body[inst].op, Op::Load(_) | Op::ExtractElement);
                released.extend(
                    body.operands(inst).iter().filter(|_| is_arithmetic).filter_map(|&it| body.resolve(it).as_inst()),
                );
            }
        }
        (dead, changes)
    }

    pub fn write(self, packer: &mut Packer, at: Inst) -> Value {
        for (inst, change) in self.dying(packer).1 {
            let uses = packer.tables.uses.entry(inst);
            *uses = uses.saturating_add_signed(change as i32);
        }
        let mut vectors: Vec<Value> = Vec::new();
        for node in &self.nodes {
            let vector = write_node(packer, node, &vectors, at);
            packer.made.entry(node.values.clone()).or_insert((vector, self.place));
            vectors.push(vector);
        }
        vectors[vectors.len() - 1]
    }
}

/// How well two values go together in neighboring lanes.
fn likeness(packer: &Packer, one: Value, next: Value, depth: u32) -> u32 {
    let (module, body) = (packer.context.module, &*packer.body);
    match (body.op_of(one), body.op_of(next)) {
        _ if one == next || one.is_constant() && next.is_constant() => 3,
        (Some((first, Op::Load(_))), Some((second, Op::Load(_)))) => {
            let [first, second] = [first, second].map(|load| Address::of(module, body, body.input(load, 0)));
            first.distance_to(&second).map_or(1, |distance| {
                if distance == module.data_layout.store_size(body.type_of(one)) as i64 { 6 } else { 2 }
            })
        }
        (Some((first, op)), Some((second, other))) if op.is_pure() && (op == other || are_opposites(op, other)) => {
            let pairs = body.operands(first).iter().zip(body.operands(second)).take(if depth > 0 { 2 } else { 0 });
            1 + pairs
                .map(|(&one, &next)| likeness(packer, body.resolve(one), body.resolve(next), depth - 1))
                .sum::<u32>()
        }
        _ => 0,
    }
}

/// Loads of consecutive elements, in any order.
fn loads(packer: &mut Packer, insts: &[Inst]) -> Option<Kind> {
    let (module, body) = (packer.context.module, &*packer.body);
    let size = module.data_layout.store_size(body[insts[0]].ty) as i64;
    let address = |inst: Inst| {
        matches!(body[inst].op, Op::Load(access) if access.is_plain())
            .then(|| Address::of(module, body, body.input(inst, 0)))
    };
    let start = address(insts[0]).filter(|_| body[insts[0]].ty != Type::I1)?;
    let offsets: SmallVec<[i64; 8]> =
        insts.iter().map(|&inst| start.distance_to(&address(inst)?)).collect::<Option<_>>()?;
    let (least, &first) = offsets.iter().zip(insts).min()?;
    let lane = |at: usize| least.checked_add(at as i64 * size).filter(|offset| offsets.contains(offset));
    (0..insts.len()).all(|at| lane(at).is_some()).then_some(())?;
    let (order, last) =
        (offsets.iter().map(|offset| Some(((offset - least) / size) as u32)).collect(), packer.last(insts));
    insts.iter().all(|&load| packer.can_delay(load, last, insts)).then_some(Kind::Loaded { first, last, order })
}

fn write_node(packer: &mut Packer, Node { values, kind }: &Node, vectors: &[Value], at: Inst) -> Value {
    let (module, lanes, body): (_, _, &mut Body) = (packer.context.module, values.len() as u32, packer.body);
    let (lane, mut builder) = (body.type_of(values[0]), Builder::before(body, at));
    let ty = Type::vector(lane, lanes);
    match kind {
        Kind::Made(vector) => *vector,
        Kind::Gathered if values.iter().all(|&it| it == values[0]) => splat(&mut builder, values[0], lanes),
        Kind::Gathered => {
            let fixed: Bundle =
                values.iter().map(|&it| if it.is_constant() { it } else { module.constants.poison(lane) }).collect();
            let rest = values.iter().zip(0..).filter(|pair| !pair.0.is_constant());
            rest.fold(module.constants.aggregate(ty, &fixed), |vector, (&value, at)| {
                builder.insert_element(vector, value, at)
            })
        }
        Kind::Picked(source, order) => builder.shuffle(*source, *source, order),
        Kind::Loaded { first, last, order } => {
            let (op, address) = (builder.body[*first].op, builder.body.input(*first, 0));
            let loaded = Builder::before(builder.body, *last).value(op, ty, &[address]);
            if is_in_order(order) { loaded } else { builder.shuffle(loaded, loaded, order) }
        }
        Kind::Computed { operands, other } => {
            let (first, mut inputs) = (
                members(values).next().expect("they are instructions"),
                Bundle::from_iter(operands.iter().map(|&at| vectors[at])),
            );
            let (op, flags) =
                (builder.body[first].op, members(values).fold(Flags::FAST, |all, inst| all & builder.body[inst].flags));
            let made = match builder.body.intrinsic(module, first) {
                Some(intrinsic) => {
                    (0..inputs.len()).filter(|&at| intrinsic.is_immediate(at)).for_each(|at| inputs[at] = Value::FALSE);
                    call_overloaded(module, &mut builder, intrinsic, &inputs)
                }
                None => builder.value(op, ty, &inputs),
            };
            made.as_inst().into_iter().for_each(|inst| builder.body[inst].flags = flags);
            let Some(other) = *other else { return made };
            let second = builder.flagged(other, flags, ty, &inputs);
            let order: Vec<_> = members(values)
                .zip(0..)
                .map(|(inst, at)| Some(if builder.body[inst].op == op { at } else { at + lanes }))
                .collect();
            builder.shuffle(made, second, &order)
        }
    }
}

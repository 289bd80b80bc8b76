//! `slp-vectorizer`: like statements in one block become one statement on vectors.
//!
//! It starts from values that are wanted side by side: those stored to consecutive places, the terms of a long sum, or
//! the lanes of a vector that is built. A [`tree`] of bundles grows from them toward their operands. Scalars that
//! something else needs stay, so no lane is ever extracted, and only what dies counts as saved.

mod tree;

use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, AttrList, BinaryOp, Block, Body, Builder, Flags, Inst, Intrinsic, ModRef, Op, Type, Value};
use irkit_platform::Work;
use rustc_hash::FxHashMap;

use crate::analysis::address::Address;
use crate::analysis::alias::{Aliases, Location, accessed};
use crate::analysis::prices::{Pricer, is_element};
use crate::analysis::shapes::Shapes;
use crate::analysis::{effects, fold};
use crate::edit::intrinsic_call;
use crate::{Context, FunctionPass, Remark};
use tree::{Bundle, Tree};

/// How many instructions an access may be moved past.
const MAX_DISTANCE: usize = 160;
const MAX_TERMS: usize = 32;
const MIN_TERMS: usize = 4;
/// The narrowest vector that is stored.
const MIN_BITS: u64 = 64;

#[derive(Clone, Default)]
pub struct Slp {
    aliases: Aliases,
    uses: Table<Inst, u32>,
    /// The place of each instruction in the block at hand.
    places: Table<Inst, u32>,
}

/// The state while one function is worked on.
struct Packer<'a, 'c> {
    context: &'a Context<'c>,
    body: &'a mut Body,
    pricer: Pricer<'c>,
    tables: &'a mut Slp,
    block: Block,
    /// The bundles of this block that have a vector, each with its place.
    made: FxHashMap<Bundle, (Value, u32)>,
    count: usize,
}

enum Seed {
    Stores(Vec<Inst>),
    Sum(Inst),
    Built(Inst),
}

impl FunctionPass for Slp {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (module, attrs) = (context.module, context.attrs().function());
        let costs = context.shared.borrow_mut().machines.costs(module, attrs);
        let Some(pricer) = Pricer::new(context, costs).filter(|_| !attrs.has(AttrKind::MinSize)) else { return false };
        self.aliases.reset(context);
        body.count_uses(&mut self.uses);
        let (blocks, block) = (Vec::from_iter(body.blocks()), body.entry());
        let mut packer = Packer { context, body, pricer, tables: self, block, made: FxHashMap::default(), count: 0 };
        blocks.into_iter().for_each(|block| packer.pack_block(block));
        let count = packer.count;
        context.count("changes", count);
        count > 0
    }
}

fn finish_of(body: &Body, inst: Inst) -> Option<Intrinsic> {
    match body[inst].op {
        Op::Binary(BinaryOp::Add) => Some(Intrinsic::VectorReduceAdd),
        Op::Binary(BinaryOp::Xor) => Some(Intrinsic::VectorReduceXor),
        Op::Binary(BinaryOp::FAdd) if body[inst].flags.contains(Flags::REASSOC) => Some(Intrinsic::VectorReduceFadd),
        _ => None,
    }
    .filter(|_| is_element(body[inst].ty))
}

impl Packer<'_, '_> {
    fn pack_block(&mut self, block: Block) {
        self.block = block;
        let mut seeds = self.find_seeds();
        if seeds.is_empty() {
            return;
        }
        self.made.clear();
        self.body.insts(block).zip(0..).for_each(|(inst, place)| *self.tables.places.entry(inst) = place);
        seeds.sort_by_key(|seed| match seed {
            Seed::Stores(stores) => self.place(self.last(stores)),
            Seed::Sum(inst) | Seed::Built(inst) => self.place(*inst),
        });
        for seed in seeds {
            match seed {
                Seed::Stores(stores) => self.pack_run(&stores),
                Seed::Sum(root) => _ = self.pack_sum(root),
                Seed::Built(last) => _ = self.pack_built(last),
            }
        }
    }

    fn place(&self, inst: Inst) -> u32 {
        self.tables.places.get(inst).copied().unwrap_or(0)
    }

    fn last(&self, insts: &[Inst]) -> Inst {
        insts.iter().copied().max_by_key(|&inst| self.place(inst)).expect("a bundle has members")
    }

    fn find_seeds(&self) -> Vec<Seed> {
        let (module, body) = (self.context.module, &*self.body);
        let (mut stores, mut seeds) = (smallvec::SmallVec::<[Inst; 16]>::new(), Vec::new());
        for inst in body.insts(self.block) {
            match body[inst].op {
                Op::Store(access) if access.is_plain() => stores.push(inst),
                Op::InsertElement => seeds.push(Seed::Built(inst)),
                Op::Binary(_)
                    if finish_of(body, inst).is_some()
                        && (0..2).any(|at| self.as_part_of_sum(inst, body.input(inst, at)).is_some()) =>
                {
                    // Only the outermost of a sum is a seed.
                    seeds.pop_if(
                        |seed| matches!(seed, Seed::Sum(inner) if body.operands(inst).contains(&(*inner).into())),
                    );
                    seeds.push(Seed::Sum(inst));
                }
                _ => {}
            }
        }
        let mut arrays: FxHashMap<(Address, Type), usize> = FxHashMap::default();
        let mut placed: Vec<(usize, i64, u64, Inst)> = Vec::new();
        for &store in stores.iter().filter(|_| stores.len() > 1) {
            let ((pointer, ty), count) = (accessed(body, store), arrays.len());
            let address = Address::of(module, body, pointer);
            if !address.is_vague && (is_element(ty) || ty == Type::PTR) {
                let ty = if self.is_copied_pointer(store) { Type::int(module.data_layout.pointer_bits(0)) } else { ty };
                let array = *arrays.entry((Address { offset: 0, ..address }, ty)).or_insert(count);
                placed.push((array, address.offset, module.data_layout.store_size(ty), store));
            }
        }
        placed.sort_by_key(|it| (it.0, it.1));
        let runs = placed.chunk_by(|one, next| one.0 == next.0 && one.1.checked_add_unsigned(one.2) == Some(next.1));
        seeds.extend(runs.filter(|run| run.len() > 1).map(|run| Seed::Stores(run.iter().map(|it| it.3).collect())));
        seeds
    }

    /// Whether a store is of null, or of a pointer that was loaded for nothing else. Its bytes may as well be an integer.
    fn is_copied_pointer(&self, store: Inst) -> bool {
        let value = self.body.input(store, 0);
        let is_copy = |(load, op): (Inst, Op)| {
            matches!(op, Op::Load(access) if access.is_plain()) && self.tables.uses.get(load) == Some(&1)
        };
        self.body.type_of(value) == Type::PTR
            && !self.body.has_debug_records()
            && (value == Value::NULL || self.body.op_of(value).is_some_and(is_copy))
    }

    /// Tries the longest vector at each place of a run of stores, and then shorter ones.
    fn pack_run(&mut self, mut stores: &[Inst]) {
        let number = Type::int(self.context.module.data_layout.pointer_bits(0));
        for &store in stores.iter().filter(|&&store| self.is_copied_pointer(store)).collect::<Vec<_>>() {
            self.count += 1;
            match self.body.input(store, 0).as_inst() {
                Some(load) => {
                    self.body[load].ty = number;
                    crate::edit::retain_attachments(self.body, load, |it| it.kind == crate::analysis::KINDS.tbaa);
                }
                None => self.body.operands_mut(store)[0] = self.context.module.constants.zero(number),
            }
        }
        let bits = self.context.module.data_layout.bits(accessed(self.body, stores[0]).1);
        while stores.len() > 1 {
            let most = (u64::from(self.pricer.register_bits) / bits).min(1 << stores.len().ilog2()) as usize;
            let mut lengths = std::iter::successors(Some(most), |lanes| Some(lanes / 2))
                .take_while(|&it| it > 1 && it as u64 * bits >= MIN_BITS);
            stores = &stores[lengths.find(|&lanes| self.pack_stores(&stores[..lanes]).is_some()).unwrap_or(1)..];
        }
    }

    /// Whether an access can be done at a later instruction instead.
    fn can_delay(&mut self, access: Inst, until: Inst, fellows: &[Inst]) -> bool {
        let (module, body) = (self.context.module, &*self.body);
        let (is_store, location) = (matches!(body[access].op, Op::Store(_)), Location::of(module, body, access));
        // Stores of different types may still be to one place.
        let (asked, location) =
            if is_store { (ModRef::all(), Location { tag: None, ..location }) } else { (ModRef::WRITE, location) };
        let mut between = std::iter::successors(Some(access), |&inst| body.next(inst)).take(MAX_DISTANCE);
        let stops = |&inst: &Inst| {
            inst == until
                || !fellows.contains(&inst)
                    && (is_store && !effects::continues(module, body, inst)
                        || self.tables.aliases.may(module, body, inst, asked, &location))
        };
        between.find(stops) == Some(until)
    }

    /// The vector of some values before an instruction, if making it pays. `gain` is what the user saves by it.
    fn pack(&mut self, values: Bundle, at: Inst, gain: i64) -> Option<Value> {
        let tree = Tree::grow(self, values, at);
        let price = tree.price(self) - gain;
        let (location, lanes) = (self.body[at].location, tree.lanes());
        if price >= 0 {
            let text = format_args!("{lanes} like statements would cost {price} more as a vector");
            self.context.remark(Remark::Missed, "slp-vectorizer", location, text);
            return None;
        }
        self.context.remark(
            Remark::Done,
            "slp-vectorizer",
            location,
            format_args!("vectorized {lanes} like statements with cost {price}"),
        );
        self.count += 1;
        Some(tree.write(self, at))
    }

    fn pack_stores(&mut self, stores: &[Inst]) -> Option<()> {
        let (last, values): (Inst, Bundle) =
            (self.last(stores), stores.iter().map(|&store| self.body.input(store, 0)).collect());
        Tree::is_promising(self, &values).then_some(())?;
        stores.iter().all(|&store| self.can_delay(store, last, stores)).then_some(())?;
        let vector = self.pack(values, last, stores.len() as i64 - 1)?;
        let (op, address) = (self.body[stores[0]].op, self.body.input(stores[0], 1));
        Builder::before(self.body, last).inst(op, Type::VOID, &[vector, address]);
        stores.iter().for_each(|&store| self.body.remove(store));
        Some(())
    }

    fn as_part_of_sum(&self, root: Inst, value: Value) -> Option<Inst> {
        let is_inner =
            |&inst: &Inst| self.body.block_of(inst) == Some(self.block) && self.tables.uses.get(inst) == Some(&1);
        value
            .as_inst()
            .filter(|&inst| self.body[inst].op == self.body[root].op && finish_of(self.body, inst).is_some())
            .filter(is_inner)
    }

    fn pack_sum(&mut self, root: Inst) -> Option<()> {
        let (module, finish, op, ty) =
            (self.context.module, finish_of(self.body, root)?, self.body[root].op, self.body[root].ty);
        let (mut work, mut terms) = (vec![self.body.input(root, 0), self.body.input(root, 1)], Vec::new());
        while let Some(value) = work.pop() {
            match self.as_part_of_sum(root, value).filter(|_| terms.len() + work.len() < MAX_TERMS) {
                Some(inner) => work.extend([0, 1].map(|at| self.body.input(inner, at))),
                None => terms.push(value),
            }
        }
        let kind = |value: Value| {
            self.body
                .op_of(value)
                .filter(|it| self.body.block_of(it.0) == Some(self.block))
                .map(|it| std::mem::discriminant(&it.1))
        };
        let usual = kind(terms[terms.len() / 2]).filter(|_| terms.len() >= MIN_TERMS)?;
        let (mut alike, mut others): (Vec<Value>, Vec<Value>) =
            terms.into_iter().partition(|&term| kind(term) == Some(usual));
        alike.sort_by_key(|term| term.as_inst().map(|inst| self.place(inst)));
        others.extend(alike.split_off(1 << alike.len().ilog2()));
        let (lanes, values) = (alike.len() as u32, Bundle::from_vec(alike));
        (lanes as usize >= MIN_TERMS && Tree::is_promising(self, &values)).then_some(())?;
        let whole = Type::vector(ty, lanes);
        let joining = self.pricer.work(Work::Simple, whole)
            + 2 * lanes.min(self.pricer.register_bits / module.data_layout.bits(ty) as u32).ilog2();
        let vector = self.pack(values, root, i64::from(lanes) - 1 - i64::from(joining))?;
        let (flags, (call, callee)) =
            (self.body[root].flags & Flags::FAST, intrinsic_call(module, finish, &[whole], AttrList::EMPTY));
        let start = fold::float(&module.constants, ty, -0.0);
        let mut builder = Builder::before(self.body, root);
        let sum = builder.flagged(call, flags, ty, &[&[callee], start.as_slice(), &[vector]].concat());
        let sum = others.into_iter().fold(sum, |sum, term| builder.flagged(op, flags, ty, &[sum, term]));
        self.body.replace(root, sum);
        Some(())
    }

    fn pack_built(&mut self, last: Inst) -> Option<()> {
        let (ty, constants) = (self.body[last].ty, &self.context.module.constants);
        let lanes = ty.lanes().filter(|lanes| {
            lanes.is_power_of_two() && (2..=16).contains(lanes) && is_element(ty.scalar()) && !ty.is_scalable()
        })?;
        let (mut values, mut link) = (Bundle::new(), Value::from(last));
        for lane in (0..lanes).rev() {
            let (inst, Op::InsertElement) = self.body.op_of(link)? else { return None };
            (constants.as_u64(self.body.input(inst, 2)) == Some(lane.into())).then_some(())?;
            values.insert(0, self.body.input(inst, 1));
            link = self.body.input(inst, 0);
        }
        Tree::is_promising(self, &values).then_some(())?;
        let vector = self.pack(values, last, lanes.into())?;
        self.body.replace(last, vector);
        Some(())
    }
}

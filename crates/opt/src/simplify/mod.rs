//! `instcombine`, `gvn` and their kin: one walk in dominator order that folds constants, applies peepholes, numbers
//! values, forwards loads and uses what branches have established.
//!
//! An instruction's operands are finished when it is visited, and whatever a rule makes is visited at once, so there is
//! no work list. A branch on a constant loses its dead edges during the walk. That only adds to what dominates what, so
//! the dominators from before stay safe to use. Dead code goes at the end.
//!
//! # Why it is right
//!
//! Each step replaces one value by a refinement of it: the same value wherever the old one was neither poison nor
//! `undef`, and no new undefined behavior. Refinements compose, so it is enough that each rule is one. The rules on
//! integers are tried on every input at small widths (`tests/suite/peepholes.rs`). The walk keeps these true for them:
//!
//! - **What replaces a value dominates it.** It is a constant, a part of the instruction's own computation, something
//!   just made in front of it, or a table entry whose block was tested for dominance.
//! - **A fact is used only below where it was learned.** [`facts`] holds those of branches and assumptions. What is
//!   concluded from them about an instruction, such as a flag or a range, holds wherever that instruction has run, and so
//!   at all its uses. It may be poison if the instruction is later moved up, which is harmless: its uses stay below.
//! - **A survivor promises no more than what it replaces.** Of two equal instructions the first keeps only the flags
//!   and attachments that both have, and all that was concluded from a lost promise is forgotten.
//! - **Memory is never assumed.** A value is forwarded only over writes that alias analysis has ruled out ([`memory`]).
//!   The states are made before the walk, and no rule adds a write or moves one.
//! - **Limits only lose answers.** A search that runs out says "unknown", and counts of uses only say what is worthwhile.
//!
//! # Why it ends
//!
//! The walk ends, whatever the rules do. It visits only the instructions that were there before it began, each once;
//! what a rule puts elsewhere waits for the next walk. A visit applies rules at most `MAX_EDITS` times, each of which
//! makes a bounded number of instructions, and visits of those nest at most `MAX_DEPTH` deep. The limits alone would
//! hide rules that undo each other, so a build with assertions, as the tests use, panics when a visit comes back to an
//! operation that it is still working on.

mod arithmetic;
mod calls;
mod casts;
mod compare;
mod control;
mod facts;
mod floats;
mod library;
mod logic;
mod memory;
mod order;
mod output;
mod phis;
mod pointers;
mod select;
mod shifts;
mod vectors;
mod x86;

use std::hash::BuildHasher;

use hashbrown::HashTable;
use irkit_ir::entity::Table;
use irkit_ir::{
    AttrList, BinaryOp, Block, Body, CastOp, Flags, Inst, IntPredicate, Intrinsic, ModRef, Module, Op, Position, Type,
    Value,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::analysis::alias::Aliases;
use crate::analysis::known::Knowledge;
use crate::analysis::shapes::Shapes;
use crate::analysis::{Flow, KINDS, effects, fold};
use crate::dead_code::DeadCode;
use crate::edit::edges::remove_unreachable;
use crate::edit::{intrinsic_call, retain_attachments};
use crate::pass::Shared;
use crate::{Context, FunctionPass};

pub use library::{declared_attributes, is_builtin};

/// How deeply rules may apply to what other rules made.
const MAX_DEPTH: u32 = 8;
/// How often one instruction may be changed in place.
const MAX_EDITS: usize = 4;

#[derive(Clone, Copy)]
struct Numbered {
    inst: Inst,
    hash: u32,
    /// The state of memory, for a call that reads it.
    state: u32,
}

/// Which of the rules a walk applies.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Those that fold constants and reuse values. What stays keeps its form, so an old dialect can still spell it.
    Reusing,
    /// Also the peepholes, but no load becomes a phi of what the predecessors have.
    Combining,
    All,
}

#[derive(Clone)]
pub struct Simplify {
    pub scope: Scope,
    /// It passes over the blocks that have got nothing new since the last walk. All that is lost is what they would have
    /// offered to later blocks, except for their branches.
    pub is_for_new_code: bool,
}

#[derive(Default)]
pub struct Tables {
    flow: Flow,
    /// Close to the numbers of uses. They only decide what is worth doing, never what is right.
    uses: Table<Inst, u32>,
    /// The exact numbers, before the walk.
    first_uses: Table<Inst, u32>,
    /// How many edges into each block are left that do not come from blocks that it dominates.
    live_edges: Table<Block, u32>,
    numbered: HashTable<Numbered>,
    /// The phi that was made for each member of a phi of aggregates, if that was worth it.
    members: FxHashMap<(Inst, Value), Option<Inst>>,
    knowledge: Knowledge,
    facts: facts::Facts,
    arrivals: phis::Arrivals,
    memory: memory::Memory,
    aliases: Aliases,
    dead_code: DeadCode,
    trail: Trail,
    has_new_targets: bool,
    has_cut_edges: bool,
    /// A block is visited only if it has or uses an instruction from this number on, or one that was replaced.
    first_new: usize,
}

impl FunctionPass for Simplify {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let Shared {
            flow,
            simplify: tables,
            is_rough,
            is_reshaped,
            has_new_targets,
            simplified_bound,
            shaped_bound,
            is_folded,
            ..
        } = &mut *context.shared.borrow_mut();
        (*is_rough, *is_reshaped) = (false, false);
        std::mem::swap(flow, &mut tables.flow);
        tables.first_new = if self.is_for_new_code { *simplified_bound } else { 0 };
        let changed = tables.run(context, body, self.scope);
        (*simplified_bound, *is_folded) = (body.inst_bound(), true);
        *is_reshaped = std::mem::take(&mut tables.has_cut_edges);
        if std::mem::take(&mut tables.has_new_targets) {
            // A new target may be one that does not return.
            (*has_new_targets, *shaped_bound) = (true, 0);
        }
        std::mem::swap(flow, &mut tables.flow);
        changed
    }
}

impl Tables {
    fn run(&mut self, context: &mut Context, body: &mut Body, scope: Scope) -> bool {
        let (module, attrs) = (context.module, context.attrs());
        let pruned = remove_unreachable(body, &mut self.flow);
        self.flow.update_dominators();
        body.count_uses(&mut self.uses);
        self.first_uses.reset(body.inst_bound(), 0);
        self.first_uses.values_mut().copy_from_slice(self.uses.values());
        self.live_edges.reset(body.block_bound(), 0);
        for &block in self.flow.dominators.preorder() {
            let sources = self.flow.cfg.predecessors(block).iter();
            self.live_edges[block] =
                sources.filter(|&&from| !self.flow.dominators.dominates(block, from)).count() as u32;
        }
        self.numbered.clear();
        self.members.clear();
        self.numbered.shrink_to(body.inst_bound(), |entry| spread(entry.hash));
        self.knowledge.reset(attrs);
        self.facts.reset(body);
        self.arrivals.clear();
        self.aliases.reset(context);
        self.memory.build(module, body, &self.flow);
        let (block, at) = (body.entry(), body.end(body.entry()));
        let mut walk =
            Walk { module, attrs, body, tables: self, scope, block, at, depth: 0, changes: 0, cut_edges: false };
        for index in 0..walk.tables.flow.dominators.preorder().len() {
            walk.visit_block(walk.tables.flow.dominators.preorder()[index]);
        }
        let Walk { changes, cut_edges, .. } = walk;
        self.has_cut_edges = cut_edges;
        if cut_edges {
            remove_unreachable(body, &mut self.flow);
        }
        context.count("instructions simplified", changes);
        self.dead_code.sweep(module, body) + changes > 0 || pruned
    }
}

/// The operations that the visits under way have been through.
#[derive(Default)]
struct Trail(Vec<(Op, Type, Flags, Vec<Value>)>);

impl Trail {
    fn enter(&mut self, body: &Body, inst: Inst) {
        let step = (body[inst].op, body[inst].ty, body[inst].flags, body.operands(inst).to_vec());
        assert!(!self.0.contains(&step), "the rules go round in a cycle: {:?}", self.0);
        self.0.push(step);
    }
}

fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

/// A rule returns what stands for its instruction, the instruction itself if it changed it in place, or `None`.
struct Walk<'a> {
    module: &'a Module,
    attrs: AttrList,
    body: &'a mut Body,
    tables: &'a mut Tables,
    scope: Scope,
    block: Block,
    /// The instruction at hand, before which new ones go.
    at: Inst,
    depth: u32,
    changes: usize,
    cut_edges: bool,
}

impl Walk<'_> {
    fn visit_block(&mut self, block: Block) {
        self.block = block;
        // Every first arrival at a block is over an edge from one that it does not dominate. With none left it is dead,
        // and cutting its own edges passes that on.
        if self.tables.live_edges[block] == 0 && block != self.body.entry() {
            return self.end_with(None);
        }
        self.learn_from_edge();
        self.tables.memory.enter(block);
        let mut cursor = self.body.first(block).filter(|_| self.has_news(block));
        while let Some(inst) = cursor {
            cursor = self.body.next(inst);
            if inst.index() < self.tables.first_uses.len() && !matches!(self.body[inst].op, Op::Br) {
                self.visit(inst);
                self.tables.memory.pass(inst);
            }
        }
        self.tables.facts.leave(self.body, block);
        self.note_arrivals();
    }

    fn has_news(&self, block: Block) -> bool {
        let (body, first_new) = (&*self.body, self.tables.first_new);
        let is_new = |inst: Inst| inst.index() >= first_new || matches!(body[inst].op, Op::Forward);
        let uses_news = |inst: Inst| body.operands(inst).iter().filter_map(|it| it.as_inst()).any(is_new);
        first_new == 0 || body.insts(block).any(|inst| is_new(inst) || uses_news(inst))
    }

    fn visit(&mut self, inst: Inst) -> Value {
        let outer = std::mem::replace(&mut self.at, inst);
        if let (Op::Call(_) | Op::Invoke(_), Some(&callee)) = (self.body[inst].op, self.body.operands(inst).first()) {
            self.tables.has_new_targets |= !callee.is_constant() && self.body.resolve(callee).is_constant();
        }
        self.body.resolve_operands(inst);
        self.substitute_constants(inst);
        let (first_new, mut result, trail) = (self.body.inst_bound(), None, self.tables.trail.0.len());
        for _ in 0..if self.depth < MAX_DEPTH { MAX_EDITS } else { 0 } {
            if cfg!(debug_assertions) {
                self.tables.trail.enter(self.body, inst);
            }
            result = self.apply_rules(inst);
            if result.take_if(|value| *value == inst.into()).is_none() {
                break;
            }
            self.changes += 1;
            if self.body.block_of(inst).is_none() {
                break;
            }
        }
        self.tables.trail.0.truncate(trail);
        self.at = outer;
        let Some(value) = result.or_else(|| self.find_equal(inst)) else { return inst.into() };
        if value.as_inst().is_some_and(|new| new.index() >= first_new) && !self.body.name(inst).is_empty() {
            let name = self.body.name(inst).to_vec();
            self.body.set_name(value, &name);
        }
        if let Some(heir) = value.as_inst() {
            *self.tables.uses.entry(heir) += *self.tables.uses.entry(inst);
        }
        self.release_operands(inst);
        self.body.replace(inst, value);
        self.changes += 1;
        value
    }

    fn apply_rules(&mut self, inst: Inst) -> Option<Value> {
        let (op, ty) = (self.body[inst].op, self.body[inst].ty);
        if op.is_pure()
            && self.body.operands(inst).iter().all(|operand| operand.is_constant())
            && let Some(folded) = fold::operation(&self.module.constants, op, ty, self.body.operands(inst))
        {
            return Some(folded);
        }
        match op {
            Op::Load(access) if access.is_plain() => self.load_rules(inst, access),
            Op::Store(access) if access.is_plain() => self.store_rules(inst),
            _ if self.scope == Scope::Reusing => None,
            Op::Binary(op) => self.binary_rules(inst, op),
            Op::Cast(op) => self.cast_rules(inst, op),
            Op::ICmp(predicate) => self.compare_rules(inst, predicate),
            Op::FCmp(predicate) => self.float_compare_rules(inst, predicate),
            Op::FNeg => {
                self.body.definition(self.operand(0)).filter(|it| it.0 == op).map(|it| self.body.resolve(it.1[0]))
            }
            Op::Select => self.select_rules(inst),
            Op::Freeze => self.freeze_rules(ty),
            Op::Phi => self.phi_rules(inst),
            Op::GetElementPtr(source) => self.address_rules(inst, source),
            Op::Call(_) => self.call_rules(inst),
            Op::CondBr | Op::Switch => self.branch_rules(inst),
            Op::ExtractValue => self.extract_value_rules(inst),
            Op::InsertValue => self.insert_value_rules(inst),
            Op::ExtractElement => self.extract_element_rules(),
            Op::InsertElement => self.insert_element_rules(inst),
            Op::ShuffleVector => self.shuffle_rules(ty),
            _ => None,
        }
    }

    /// An earlier instruction with the same value. If there is none, this one is kept for those that follow.
    fn find_equal(&mut self, inst: Inst) -> Option<Value> {
        let (module, body, op, ty) = (self.module, &*self.body, self.body[inst].op, self.body[inst].ty);
        let state = match op {
            Op::Phi => 0,
            Op::Call(_) if ty == Type::VOID => return None,
            Op::Call(_) if effects::is_pure_call(module, body, inst) => 0,
            Op::Call(_)
                if effects::touches(module, body, inst) == ModRef::READ && effects::is_copyable(module, body, inst) =>
            {
                self.tables.memory.state + 1
            }
            _ if op.is_pure() => 0,
            _ => return None,
        };
        let operands = body.operands(inst);
        // The same operation with its operands exchanged.
        let mirror = match op {
            Op::Binary(binary) if binary.is_commutative() => Some((op, [operands[1], operands[0]])),
            Op::ICmp(predicate) => Some((Op::ICmp(predicate.swapped()), [operands[1], operands[0]])),
            _ => None,
        };
        let hash = match &mirror {
            Some((op, mirrored)) if operands[0].as_inst() < operands[1].as_inst() => {
                FxBuildHasher.hash_one((op, ty, &mirrored[..]))
            }
            _ => FxBuildHasher.hash_one((op, ty, operands)),
        } as u32;
        let is_same = |entry: &Numbered| {
            let other = &body[entry.inst];
            let matches = |op: Op, operands: &[Value]| other.op == op && body.operands(entry.inst) == operands;
            entry.hash == hash
                && other.ty == ty
                && (matches(op, operands) || mirror.is_some_and(|it| matches(it.0, &it.1)))
        };
        let new = Numbered { inst, hash, state };
        let Some(entry) = self.tables.numbered.find_mut(spread(hash), is_same) else {
            self.tables.numbered.insert_unique(spread(hash), new, |entry| spread(entry.hash));
            return None;
        };
        // In preorder, an entry that does not dominate this block dominates no later one, so it can be overwritten. Equal
        // phis are equal only in one block, and a call that reads only in one state of memory.
        let (earlier, dominators) = (entry.inst, &self.tables.flow.dominators);
        let reaches =
            |home| if matches!(op, Op::Phi) { home == self.block } else { dominators.dominates(home, self.block) };
        if entry.state != state || !body.block_of(earlier).is_some_and(reaches) {
            *entry = new;
            return None;
        }
        self.merge_promises(earlier, inst);
        Some(earlier.into())
    }

    /// Keeps only those promises of `kept` that `gone` makes too.
    fn merge_promises(&mut self, kept: Inst, gone: Inst) {
        let flags = self.body[kept].flags & self.body[gone].flags;
        let mut lost = std::mem::replace(&mut self.body[kept].flags, flags) != flags;
        if !self.body.attachments(kept).is_empty() {
            // With `!noundef`, a broken promise would have been undefined behavior already.
            let may_poison = self.body.attachment(kept, KINDS.noundef).is_none();
            let must_agree = |kind| {
                kind == KINDS.accuracy
                    || kind == KINDS.reinterpreted
                    || may_poison && [KINDS.range, KINDS.nonnull, KINDS.align].contains(&kind)
            };
            let others: SmallVec<[_; 4]> = self.body.attachments(gone).into();
            lost |= retain_attachments(self.body, kept, |it| !must_agree(it.kind) || others.contains(it));
        }
        if lost {
            self.tables.knowledge.forget();
            self.tables.arrivals.clear();
        }
    }

    fn release_operands(&mut self, inst: Inst) {
        for used in self.body.operands(inst).iter().filter_map(|operand| operand.as_inst()) {
            let count = self.tables.uses.entry(used);
            *count = count.saturating_sub(1);
        }
    }

    /// Removes an instruction without a value.
    fn erase(&mut self, inst: Inst) -> Option<Value> {
        self.release_operands(inst);
        self.body.remove(inst);
        Some(inst.into())
    }

    /// Changes the instruction at hand in place, keeping its flags.
    fn edit(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        self.release_operands(self.at);
        operands.iter().filter_map(|operand| operand.as_inst()).for_each(|used| *self.tables.uses.entry(used) += 1);
        self.body[self.at].op = op;
        self.body.set_operands(self.at, operands);
        Some(self.at.into())
    }

    /// Gives the instruction at hand flags that are known to hold.
    fn add_flags(&mut self, flags: Flags) {
        self.changes += usize::from(!self.body[self.at].flags.contains(flags));
        self.body[self.at].flags |= flags;
    }

    fn operand(&self, index: usize) -> Value {
        self.body.operand(self.at, index)
    }

    fn has_one_use(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| self.tables.uses.get(inst).is_none_or(|&count| count <= 1))
    }

    fn is_well_defined(&self, value: Value) -> bool {
        effects::is_well_defined(self.module, self.attrs, self.body, value, 3)
    }

    /// Makes an instruction and simplifies it.
    fn emit(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let inst = self.body.create(op, ty, operands);
        (self.body[inst].flags, self.body[inst].location) = (flags, self.body[self.at].location);
        self.body.insert(Position::Before(self.at), inst);
        operands.iter().filter_map(|operand| operand.as_inst()).for_each(|used| *self.tables.uses.entry(used) += 1);
        self.depth += 1;
        let value = self.visit(inst);
        self.depth -= 1;
        value
    }

    fn int(&self, ty: Type, number: i64) -> Value {
        self.module.constants.int(ty, number)
    }

    fn flagged(&mut self, op: BinaryOp, flags: Flags, left: Value, right: Value) -> Value {
        self.emit(Op::Binary(op), flags, self.body.type_of(left), &[left, right])
    }

    fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.flagged(op, Flags::empty(), left, right)
    }

    fn flagged_number(&mut self, op: BinaryOp, flags: Flags, left: Value, right: i64) -> Value {
        self.flagged(op, flags, left, self.int(self.body.type_of(left), right))
    }

    fn binary_number(&mut self, op: BinaryOp, left: Value, right: i64) -> Value {
        self.flagged_number(op, Flags::empty(), left, right)
    }

    fn subtract_from(&mut self, number: i64, value: Value) -> Value {
        self.binary(BinaryOp::Sub, self.int(self.body.type_of(value), number), value)
    }

    fn not(&mut self, value: Value) -> Value {
        self.binary_number(BinaryOp::Xor, value, -1)
    }

    fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.body.type_of(value) == ty { value } else { self.emit(Op::Cast(op), Flags::empty(), ty, &[value]) }
    }

    /// Truncates, or extends with `extension`.
    fn resize(&mut self, extension: CastOp, value: Value, ty: Type) -> Value {
        let narrows = ty.scalar().int_bits() < self.body.type_of(value).scalar().int_bits();
        self.cast(if narrows { CastOp::Trunc } else { extension }, value, ty)
    }

    fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.emit(Op::ICmp(predicate), Flags::empty(), self.body.type_of(left).with_scalar(Type::I1), &[left, right])
    }

    fn compare_number(&mut self, predicate: IntPredicate, left: Value, right: i64) -> Value {
        self.compare(predicate, left, self.int(self.body.type_of(left), right))
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, Flags::empty(), self.body.type_of(if_true), &[condition, if_true, if_false])
    }

    /// Calls an intrinsic whose one overloaded type is that of its first argument and of its result.
    fn call(&mut self, intrinsic: Intrinsic, arguments: &[Value]) -> Value {
        let ty = self.body.type_of(arguments[0]);
        let (op, callee) = intrinsic_call(self.module, intrinsic, &[ty], AttrList::EMPTY);
        let operands: SmallVec<[Value; 4]> = [callee].iter().chain(arguments).copied().collect();
        self.emit(op, Flags::empty(), ty, &operands)
    }

    /// The arms of a select between constants that has no other use, after an operation on each.
    fn through_select(&mut self, op: Op, ty: Type, operands: &[Value]) -> Option<Value> {
        let [condition, if_true, if_false] = self.body.as_select(operands[0])?;
        let is_worthwhile = ty == Type::I1 || self.has_one_use(operands[0]);
        if !is_worthwhile
            || !operands[1..].iter().all(|operand| operand.is_constant())
            || ty.is_vector()
            || self.body.type_of(condition) != Type::I1
        {
            return None;
        }
        let arm = |value: Value| {
            let all: SmallVec<[Value; 2]> = [value].iter().chain(&operands[1..]).copied().collect();
            value.is_constant().then(|| fold::operation(&self.module.constants, op, ty, &all))?
        };
        let (if_true, if_false) = (arm(if_true)?, arm(if_false)?);
        Some(self.select(condition, if_true, if_false))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "cycle")]
    fn rules_that_undo_each_other_are_noticed() {
        let (mut body, mut trail) = (Body::new(Default::default()), Trail::default());
        for operands in [[Value::TRUE, Value::FALSE], [Value::FALSE, Value::TRUE], [Value::TRUE, Value::FALSE]] {
            let inst = body.create(Op::Binary(BinaryOp::Add), Type::I1, &operands);
            trail.enter(&body, inst);
        }
    }
}

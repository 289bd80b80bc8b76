//! Rules for conditional branches: selects, joined conditions, and code that both sides share.

use irkit_ir::{Block, Builder, Inst, IntPredicate, Op, Position, Value};
use smallvec::SmallVec;

use super::Shaper;
use crate::analysis::address::Address;
use crate::analysis::shapes::Shapes;
use crate::analysis::warmth::unlikely_target;
use crate::analysis::{KINDS, effects, is_cycle_entry};
use crate::edit::edges::{MAX_EDGES, phis, value_from};
use crate::edit::{retain_attachments, speculate};

/// What the instructions that run needlessly, and the selects, may cost together.
const SELECT_BUDGET: u32 = 5;
/// What a condition may cost that is computed although the one before it decides.
const CONDITION_BUDGET: u32 = 2;
const TOO_COSTLY: u32 = 100;

impl Shaper<'_> {
    pub(super) fn improve_branch(&mut self, block: Block, branch: Inst) -> Option<()> {
        let sides = [self.body.target(branch, 1), self.body.target(branch, 2)];
        self.hoist_shared(block, sides)
            .or_else(|| self.make_selects(block, branch, sides))
            .or_else(|| self.extend_switch(block, branch, sides))
            .or_else(|| (0..2).find_map(|side| self.join_conditions(block, branch, sides, side)))
    }

    fn cost(&self, inst: Inst) -> u32 {
        use irkit_ir::BinaryOp::{FDiv, FRem};
        match self.body[inst].op {
            Op::Phi => 0,
            Op::Call(_) if effects::is_assumption(self.module, self.body, inst) => 0,
            Op::ICmp(_)
                if self.body.next(inst).is_some_and(|it| effects::is_assumption(self.module, self.body, it)) =>
            {
                0
            }
            Op::ExtractValue | Op::InsertValue => 0,
            Op::Load(access) if access.is_plain() => {
                let (address, size) =
                    (self.body.operand(inst, 0), self.module.data_layout.store_size(self.body[inst].ty));
                let address = Address::of(self.module, self.body, address);
                let is_safe = !self.body[inst].ty.is_scalable()
                    && address.is_readable(self.module, self.attrs, self.body, size, access.align);
                if is_safe { 2 } else { TOO_COSTLY }
            }
            Op::Binary(op) if op.is_division() || matches!(op, FDiv | FRem) => TOO_COSTLY,
            Op::Call(_) if !self.body[inst].ty.is_int() => TOO_COSTLY,
            _ if effects::is_speculatable(self.module, self.body, inst) => 1,
            _ => TOO_COSTLY,
        }
    }

    /// What it costs to run a block that may not be needed, if that is within a budget.
    fn block_cost(&self, block: Block, budget: u32) -> Option<u32> {
        let mut insts = self.body.insts_reversed(block).skip(1);
        insts.try_fold(0, |sum, inst| Some(sum + self.cost(inst)).filter(|&sum| sum <= budget))
    }

    /// Moves all that a block computes into its only predecessor.
    fn speculate_block(&mut self, side: Block, into: Block) {
        self.drop_phis(side);
        while let Some(inst) = self.body.first(side).filter(|&inst| !self.body[inst].op.is_terminator()) {
            match effects::is_assumption(self.module, self.body, inst) {
                true => self.body.remove(inst),
                false => speculate(self.body, self.before_end(into), inst),
            }
        }
    }

    fn make_selects(&mut self, block: Block, branch: Inst, sides: [Block; 2]) -> Option<()> {
        // For each side, the block from which it arrives and the block at which it does.
        let path = |side: Block| match self.body.end(side) {
            jump if self.belongs_to(side, block) && matches!(self.body[jump].op, Op::Br) => {
                (side, self.body.target(jump, 0))
            }
            _ => (block, side),
        };
        let [(first, join), (second, _)] = [
            [path(sides[0]), path(sides[1])],
            [path(sides[0]), (block, sides[1])],
            [(block, sides[0]), path(sides[1])],
        ]
        .into_iter()
        .find(|[one, other]| one.1 == other.1)?;
        let arms = || [first, second].into_iter().filter(|&arm| arm != block);
        let cost = arms().map(|arm| self.block_cost(arm, SELECT_BUDGET)).sum::<Option<u32>>()?;
        let differs = |&phi: &Inst| value_from(self.body, phi, first) != value_from(self.body, phi, second);
        let differing: SmallVec<[Inst; 4]> = self.body.phis(join).filter(differs).collect();
        let is_selectable =
            |&phi: &Inst| !self.body[phi].ty.is_aggregate() && self.body[phi].ty != irkit_ir::Type::X86_AMX;
        // Selects of selects make a long chain of what the processor could have predicted.
        let has = |is: fn(Op) -> bool| arms().flat_map(|arm| self.body.insts(arm)).any(|inst| is(self.body[inst].op));
        let is_nested = differing.len() > 1 && has(|op| matches!(op, Op::Select));
        // A test of an address is predictable, and often guards a union, whose other member may just have been stored.
        let tested = self.body.as_icmp(self.body.input(branch, 0));
        let guards_load =
            tested.is_some_and(|it| self.body.type_of(it.1).is_pointer()) && has(|op| matches!(op, Op::Load(_)));
        if cost + differing.len() as u32 + u32::from(is_nested) > SELECT_BUDGET
            || guards_load
            || !differing.iter().all(is_selectable)
            || cost > 0 && unlikely_target(self.module, self.body, branch).is_some()
        {
            return None;
        }
        arms().for_each(|arm| self.speculate_block(arm, block));
        let condition = self.body.operand(branch, 0);
        for phi in differing {
            let [if_true, if_false] = [first, second].map(|from| value_from(self.body, phi, from));
            let (flags, ty) = (self.body[phi].flags, self.body[phi].ty);
            let chosen =
                Builder::before(self.body, branch).flagged(Op::Select, flags, ty, &[condition, if_true, if_false]);
            [first, second].into_iter().for_each(|from| self.body.set_incoming(phi, from, chosen));
        }
        self.edges.end_with(self.body, block, Some(sides[0]));
        if second != block {
            self.edges.remove(self.body, second);
        }
        Some(())
    }

    /// Makes one branch of two in a row that share a target.
    fn join_conditions(&mut self, block: Block, branch: Inst, sides: [Block; 2], side: usize) -> Option<()> {
        let (inner, shared) = (sides[side], sides[1 - side]);
        let second = Some(self.body.end(inner))
            .filter(|&end| matches!(self.body[end].op, Op::CondBr) && self.belongs_to(inner, block))?;
        let shared_at = (1..3).find(|&at| self.body.target(second, at) == shared)?;
        let other = self.body.target(second, 3 - shared_at);
        self.block_cost(inner, CONDITION_BUDGET)?;
        let agrees = |phi| value_from(self.body, phi, block) == value_from(self.body, phi, inner);
        let is_marked = |end| !self.body.attachments(end).is_empty();
        if other == shared
            || other == inner
            || is_marked(branch)
            || is_marked(second)
            || !self.body.phis(shared).all(agrees)
        {
            return None;
        }
        self.speculate_block(inner, block);
        let (first_condition, second_condition) = (self.body.input(branch, 0), self.body.input(second, 0));
        let mut builder = Builder::before(self.body, branch);
        // The joined condition is true for the way that the first takes when it is true.
        let is_aligned = (shared_at == 2) == (side == 0);
        let second_condition = if is_aligned { second_condition } else { builder.not(second_condition) };
        let joined = match side {
            0 => builder.select(first_condition, second_condition, Value::FALSE),
            _ => builder.select(first_condition, Value::TRUE, second_condition),
        };
        self.body.operands_mut(branch)[0] = joined;
        self.edges.redirect(self.body, block, inner, other, |body, phi| value_from(body, phi, inner));
        self.edges.remove(self.body, inner);
        Some(())
    }

    /// Makes one instruction of two equal ones with which both sides start.
    fn hoist_shared(&mut self, block: Block, sides: [Block; 2]) -> Option<()> {
        let (kept, gone) = (self.body.first(sides[0])?, self.body.first(sides[1])?);
        let op = self.body[kept].op;
        let is_movable = op.is_pure() || op.access().is_some_and(|access| access.is_plain());
        if !is_movable
            || op != self.body[gone].op
            || self.body[kept].ty != self.body[gone].ty
            || !sides.iter().all(|&side| self.belongs_to(side, block))
        {
            return None;
        }
        [kept, gone].into_iter().for_each(|inst| self.body.resolve_operands(inst));
        (self.body.operands(kept) == self.body.operands(gone)).then(|| {
            let (flags, others) = (self.body[gone].flags, self.body.attachments(gone).to_vec());
            self.body[kept].flags &= flags;
            retain_attachments(self.body, kept, |attachment| others.contains(attachment));
            self.body.move_to(self.before_end(block), kept);
            self.body.replace(gone, kept.into());
        })
    }

    /// Makes one store of two to the same place, with which the two ways into a block end.
    pub(super) fn sink_stores(&mut self, block: Block) -> Option<()> {
        let join = self.body.target(self.body.end(block), 0);
        let (&[one, other], body) = (self.edges.sources(join), &*self.body) else { return None };
        let is_known = join.index() < self.cfg.block_bound();
        let last_store = |from: Block| {
            body.previous(Some(body.end(from)).filter(|&end| matches!(body[end].op, Op::Br))?)
                .filter(|&it| matches!(body[it].op, Op::Store(access) if access.is_plain()))
        };
        let (kept, gone) = (
            last_store(one)?,
            last_store(other)
                .filter(|_| one != other && !self.labelled.has(join) && is_known && !is_cycle_entry(self.cfg, join))?,
        );
        let ([first, second], [address, other_address]) =
            ([kept, gone].map(|it| body.input(it, 0)), [kept, gone].map(|it| body.input(it, 1)));
        let is_simple =
            |ty: irkit_ir::Type| ty == body.type_of(second) && (ty.is_int() || ty.is_float() || ty.is_pointer());
        // Each way may have computed the address itself.
        let parts = |value: Value| body.definition(value).filter(|it| matches!(it.0, Op::GetElementPtr(_)));
        let is_repeated =
            address != other_address && parts(address).is_some() && parts(address) == parts(other_address);
        let is_outside = |&value: &Value| body.home(body.resolve(value)) != Some(join);
        (body[kept].op == body[gone].op && is_simple(body.type_of(first)) && (address == other_address || is_repeated))
            .then_some(())?;
        (is_outside(&address) && parts(address).is_none_or(|it| it.1.iter().all(is_outside))).then_some(())?;
        let (ty, position, others) =
            (body.type_of(first), Position::Before(body.first_non_phi(join)?), body.attachments(gone).to_vec());
        let start = self.body.start_of(join);
        let merged =
            Builder { body: self.body, position: start, location: None }.phi(ty, &[(first, one), (second, other)]);
        let address = address.as_inst().filter(|_| is_repeated).map_or(address, |original| {
            let copy = self.body.duplicate(original);
            self.body[copy].flags = Default::default();
            self.body.insert(position, copy);
            copy.into()
        });
        retain_attachments(self.body, kept, |attachment| others.contains(attachment));
        self.body.set_operands(kept, &[merged.into(), address]);
        self.body.move_to(position, kept);
        self.body.remove(gone);
        self.has_reshaped = true;
        Some(())
    }

    /// The value that a branch compares with a number, that number, and the side for when they are equal.
    fn equality_test(&self, branch: Inst) -> Option<(Value, Value, usize)> {
        let (predicate, subject, number) = self.body.as_icmp(self.body.input(branch, 0))?;
        (predicate.is_equality()
            && self.body.number(number).is_some()
            && self.body.type_of(number) != irkit_ir::Type::I1)
            .then_some((subject, number, usize::from(predicate == IntPredicate::Ne)))
    }

    /// Makes a test for one more number a case of the switch on the same value that follows it.
    fn extend_switch(&mut self, block: Block, branch: Inst, sides: [Block; 2]) -> Option<()> {
        let (subject, number, side) = self.equality_test(branch)?;
        let (matched, rest) = (sides[side], sides[1 - side]);
        let switch = self
            .body
            .first(rest)
            .filter(|&it| matches!(self.body[it].op, Op::Switch) && self.body.input(it, 0) == subject)?;
        if !self.belongs_to(rest, block) || self.body.operands(switch).len() > 2 * MAX_EDGES {
            return None;
        }
        let is_taken = self.body.cases(switch).any(|case| case.0 == number);
        let clashes = self.body.phis(matched).next().is_some() && self.edges.has(rest, matched);
        if is_taken || clashes || !self.body.attachments(branch).is_empty() {
            return None;
        }
        self.body.add_incoming(switch, number, matched);
        self.body.set_attachment(switch, KINDS.profile, None);
        for phi in phis(self.body, matched) {
            self.body.add_incoming(phi, value_from(self.body, phi, block), rest);
        }
        self.edges.add(rest, matched);
        self.edges.end_with(self.body, block, Some(rest));
        Some(())
    }
}

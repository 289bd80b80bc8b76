//! Rules for phis and branches.

use irkit_ir::{BinaryOp, Block, Body, CastOp, Field, Inst, IntPredicate, Node, Op, Type, Value};
use smallvec::SmallVec;

use super::Walk;
use crate::analysis::shapes::{Shapes, narrow_width, taken_target};
use crate::analysis::{KINDS, known::Known};
use crate::edit::edges;
use crate::edit::ssa::only_value;

/// The most phis that are followed to see whether together they carry one value.
const MAX_WEB: usize = 8;

impl Walk<'_> {
    pub(super) fn phi_rules(&mut self, phi: Inst) -> Option<Value> {
        self.merge_arrivals(phi);
        only_value(self.body, phi).or_else(|| self.value_of_web(phi)).or_else(|| self.condition_of_phi(phi))
    }

    /// The one value that comes into a group of phis, leaving aside undefined ones that it may stand for.
    fn value_of_web(&mut self, phi: Inst) -> Option<Value> {
        let (constants, flow) = (&self.module.constants, &self.tables.flow);
        let (mut web, mut next, mut found, mut has_undef) =
            (SmallVec::<[Inst; MAX_WEB]>::from_slice(&[phi]), 0, None, false);
        while let Some(&member) = web.get(next) {
            next += 1;
            for value in self.body.incoming(member).map(|pair| self.body.resolve(pair.0)) {
                match self.body.op_of(value) {
                    _ if constants.is_undef_or_poison(value) => has_undef |= constants.is_undef(value),
                    Some((inner, _)) if web.contains(&inner) => {}
                    _ if flow.is_defined_above(self.body, value, self.block) => {
                        if *found.get_or_insert(value) != value {
                            return None;
                        }
                    }
                    Some((inner, Op::Phi)) if web.len() < MAX_WEB => web.push(inner),
                    _ => return None,
                }
            }
        }
        match found {
            Some(value) => (!has_undef || self.is_well_defined(value)).then_some(value),
            None => Some(constants.undef(self.body[phi].ty)),
        }
    }

    /// Cuts all the edges of the block at hand but one.
    pub(super) fn end_with(&mut self, target: Option<Block>) {
        let gone = edges::end_with(self.body, self.block, target);
        self.note_cut_edges(&gone);
    }

    fn note_cut_edges(&mut self, targets: &[Block]) {
        for &gone in targets {
            if !self.tables.flow.dominators.dominates(gone, self.block) {
                self.tables.live_edges[gone] -= 1;
            }
        }
        self.cut_edges = true;
        self.changes += 1;
    }

    pub(super) fn branch_rules(&mut self, inst: Inst) -> Option<Value> {
        let condition = self.operand(0);
        let is_undefined = self.module.constants.is_undef_or_poison(condition);
        if let Some(target) =
            taken_target(self.body, inst, condition).or(is_undefined.then(|| self.body.target(inst, 1)))
        {
            self.end_with(Some(target));
            return None;
        }
        if self.body[inst].op == Op::Switch {
            return self.switch_rules(inst, condition);
        }
        let inverse = self.body.as_not(condition)?;
        if let Some(weights) = self.body.attachment(inst, KINDS.profile)
            && let [name @ .., first, second] = self.module.metadata.fields(weights)
        {
            let swapped: Vec<Field> = name.iter().chain([second, first]).copied().collect();
            self.body.set_attachment(inst, KINDS.profile, Some(self.module.metadata.add(Node::tuple(swapped))));
        }
        self.edit(Op::CondBr, &[inverse, self.operand(2), self.operand(1)])
    }

    fn switch_rules(&mut self, inst: Inst, condition: Value) -> Option<Value> {
        let ty = self.body.type_of(condition);
        let bits = narrow_width(ty)?;
        if let Some(known) = self.known(condition) {
            self.drop_impossible_cases(inst, known)?;
        }
        let (subject, addend) = match self.body.as_extension(condition) {
            Some((inner, extension)) => (self.narrower_subject(inst, inner, extension, bits)?, 0),
            None => self.body.as_binary_number(condition, BinaryOp::Add).filter(|_| self.has_one_use(condition))?,
        };
        let mut operands: SmallVec<[Value; 16]> = self.body.operands(inst).into();
        for case in operands.iter_mut().step_by(2).skip(1) {
            *case = self.int(self.body.type_of(subject), self.body.number(*case)?.wrapping_sub(addend));
        }
        operands[0] = subject;
        self.edit(Op::Switch, &operands)
    }

    /// Cuts the cases that cannot be, and makes the last one the default if they cover all that can. `None` if no switch is left.
    fn drop_impossible_cases(&mut self, switch: Inst, known: Known) -> Option<()> {
        let is_possible = |body: &Body, case: Value| {
            body.number(case)
                .is_none_or(|number| known.compare(IntPredicate::Eq, Known::exactly(known.bits, number)) != Some(false))
        };
        let (mut kept, gone): (Vec<_>, Vec<_>) =
            self.body.cases(switch).partition(|case| is_possible(self.body, case.0));
        let (mut default, mut gone) =
            (self.body.target(switch, 1), Vec::from_iter(gone.into_iter().map(|case| case.1)));
        let spread = (known.high - known.low).min(known.max.abs_diff(known.min));
        if let Some((_, last)) = kept.last().copied().filter(|_| kept.len() as u64 > spread) {
            kept.pop();
            gone.push(std::mem::replace(&mut default, last));
        }
        if gone.is_empty() {
            return Some(());
        }
        let cases = kept.iter().flat_map(|case| [case.0, case.1.into()]);
        self.body.set_operands(switch, &Vec::from_iter([self.operand(0), default.into()].into_iter().chain(cases)));
        self.body.set_attachment(switch, KINDS.profile, None);
        gone.iter().for_each(|&target| self.body.remove_phi_edge(target, self.block));
        self.note_cut_edges(&gone);
        if kept.is_empty() {
            self.end_with(Some(default));
        }
        (!kept.is_empty()).then_some(())
    }

    /// The source of an extension, if every case is within its range.
    fn narrower_subject(&self, switch: Inst, inner: Value, extension: CastOp, bits: u32) -> Option<Value> {
        let ty = Some(self.body.type_of(inner)).filter(|ty| [Type::I8, Type::I16, Type::I32].contains(ty))?;
        let range = Known::nothing(ty.int_bits()?).cast(extension, bits);
        let fits = |case: Value| self.body.number(case).is_some_and(|number| (range.min..=range.max).contains(&number));
        self.body.cases(switch).all(|case| fits(case.0)).then_some(inner)
    }
}

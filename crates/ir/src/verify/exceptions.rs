//! Exception handling: where pads stand, which edges lead to them, and how funclets nest.

use rustc_hash::FxHashMap;

use super::body::Subject;
use super::{Check, VerifyError};
use crate::analysis::Cfg;
use crate::{Block, Body, Inst, Op, Type, Value};

pub(super) fn check(subject: &Subject, cfg: &Cfg) -> Result<(), VerifyError> {
    let body = subject.body;
    let mut checker = Checker { subject, body, cfg, exception_type: None, exits: FxHashMap::default() };
    for inst in body.all_insts() {
        checker.check_operands(inst).map_err(subject.locate(inst))?;
    }
    for block in body.blocks() {
        if let Some(pad) = pad_of(body, block) {
            checker.check_edges(block, pad).map_err(subject.locate(pad))?;
        }
    }
    for last in body.blocks().filter_map(|block| body.last(block)) {
        checker.check_exit(last).map_err(subject.locate(last))?;
    }
    Ok(())
}

struct Checker<'a> {
    subject: &'a Subject<'a>,
    body: &'a Body,
    cfg: &'a Cfg,
    /// What all landing pads give and all `resume`s take.
    exception_type: Option<Type>,
    /// Where exceptions that leave each funclet go; `None` is the caller.
    exits: FxHashMap<Inst, Option<Inst>>,
}

fn pad_of(body: &Body, block: Block) -> Option<Inst> {
    body.first_non_phi(block).filter(|&first| body[first].op.is_pad())
}

/// The pad that a pad is nested in.
fn parent(body: &Body, pad: Inst) -> Option<Inst> {
    body.operands(pad).first().and_then(|parent| parent.as_inst())
}

impl Checker<'_> {
    fn op_of(&self, value: Option<&Value>) -> Option<Op> {
        Some(self.body[value?.as_inst()?].op)
    }

    fn pad_at(&self, target: Option<&Value>) -> Option<Op> {
        Some(self.body[pad_of(self.body, target?.as_block()?)?].op)
    }

    fn is_funclet_or_none(&self, parent: Option<&Value>) -> bool {
        let none = self.body.constants().zero(Type::TOKEN);
        parent == Some(&none) || matches!(self.op_of(parent), Some(Op::CatchPad | Op::CleanupPad))
    }

    fn check_exception_type(&mut self, ty: Type) -> Check {
        let common = *self.exception_type.get_or_insert(ty);
        ensure!(ty == common && ty.is_value(), "one function has exceptions of the types {common} and {ty}");
        Ok(())
    }

    fn check_operands(&mut self, inst: Inst) -> Check {
        let body = self.body;
        let (op, ty, operands) = (body[inst].op, body[inst].ty, body.operands(inst));
        let name = op.name();
        if op.is_pad() || op == Op::Resume {
            ensure!(self.subject.function.personality.is_some(), "{name} needs a function with a personality");
        }
        if op.is_pad() {
            let is_first = body.previous(inst).is_none_or(|previous| body[previous].op == Op::Phi);
            ensure!(is_first, "{name} must be the first instruction after the phis of its block");
            ensure!(matches!(op, Op::LandingPad { .. }) || ty == Type::TOKEN, "{name} gives a token");
        }
        let unwinds_to_funclet = |target| matches!(self.pad_at(target), Some(Op::CleanupPad | Op::CatchSwitch { .. }));
        match op {
            Op::Invoke(_) => {
                ensure!(self.pad_at(operands.last()).is_some(), "invoke unwinds to a block that starts with no pad")
            }
            Op::Resume => {
                let [exception] = super::exactly(operands, name)?;
                self.check_exception_type(body.type_of(exception))?;
            }
            Op::LandingPad { cleanup } => {
                ensure!(cleanup || !operands.is_empty(), "landingpad needs a clause or 'cleanup'");
                for &clause in operands {
                    let fits = body.type_of(clause).is_pointer() || body.type_of(clause).is_array();
                    ensure!(clause.is_constant() && fits, "a clause must be a constant pointer or array");
                }
                self.check_exception_type(ty)?;
            }
            Op::CatchPad => {
                let is_nested = matches!(self.op_of(operands.first()), Some(Op::CatchSwitch { .. }));
                ensure!(is_nested, "catchpad must be within a catchswitch");
            }
            Op::CleanupPad => {
                ensure!(self.is_funclet_or_none(operands.first()), "cleanuppad must be within a funclet or none")
            }
            Op::CatchSwitch { unwinds_to_caller } => {
                ensure!(self.is_funclet_or_none(operands.first()), "catchswitch must be within a funclet or none");
                ensure!(
                    unwinds_to_caller || unwinds_to_funclet(operands.last()),
                    "catchswitch must unwind to a funclet"
                );
                let handlers = &operands[1..operands.len() - usize::from(!unwinds_to_caller)];
                let catch = handlers.iter().all(|handler| self.pad_at(Some(handler)) == Some(Op::CatchPad));
                ensure!(!handlers.is_empty() && catch, "catchswitch needs handlers that start with catchpad");
            }
            Op::CatchRet => {
                let fits = matches!(operands, [_, target] if target.as_block().is_some());
                ensure!(fits && self.op_of(operands.first()) == Some(Op::CatchPad), "catchret must leave a catchpad");
            }
            Op::CleanupRet => {
                ensure!(self.op_of(operands.first()) == Some(Op::CleanupPad), "cleanupret must leave a cleanuppad");
                let fits = operands.len() == 1 || operands.len() == 2 && unwinds_to_funclet(operands.last());
                ensure!(fits, "cleanupret must unwind to a funclet or the caller");
            }
            _ => {}
        }
        Ok(())
    }

    /// The innermost pad that a terminator unwinds from, and the block that it unwinds to.
    fn unwind_edge(&self, last: Inst) -> Option<(Option<Inst>, Option<Block>)> {
        let body = self.body;
        let target = body.operands(last).last().and_then(|target| target.as_block());
        match body[last].op {
            Op::Invoke(_) => {
                let funclet = body.call(last)?.bundles().find(|bundle| bundle.0.is("funclet"));
                Some((funclet.and_then(|bundle| bundle.1.first()?.as_inst()), target))
            }
            Op::CleanupRet => Some((parent(body, last), target)),
            Op::CatchSwitch { unwinds_to_caller } => Some((Some(last), target.filter(|_| !unwinds_to_caller))),
            _ => None,
        }
    }

    /// A pad and those around it, innermost first. A cycle of pads ends when it is longer than the body.
    fn ancestors(&self, pad: Option<Inst>) -> impl Iterator<Item = Inst> {
        std::iter::successors(pad, |&pad| parent(self.body, pad)).take(self.body.block_bound() + 1)
    }

    fn check_edges(&self, block: Block, pad: Inst) -> Check {
        let (body, op) = (self.body, self.body[pad].op);
        ensure!(block != body.entry(), "the entry block cannot start with {}", op.name());
        for &from in self.cfg.predecessors(block) {
            let last = body.last(from).expect("a predecessor has a terminator");
            let edge = self.unwind_edge(last).filter(|edge| edge.1 == Some(block));
            if op == Op::CatchPad {
                ensure!(
                    parent(body, pad) == Some(last) && edge.is_none(),
                    "only its catchswitch may jump to a catchpad"
                );
                continue;
            }
            let is_only_edge = body.successors(from).filter(|&target| target == block).count() == 1;
            let Some((source, _)) = edge.filter(|_| is_only_edge) else {
                bail!("only unwinding may lead to a {}", op.name())
            };
            // The edge is that of an invoke, as `check_operands` lets all else unwind only to funclets.
            if let Op::LandingPad { .. } = op {
                continue;
            }
            let is_invoke = matches!(body[last].op, Op::Invoke(_));
            // Markers such as llvm.seh.scope.begin are invoked without a bundle from within any funclet.
            if is_invoke && self.subject.module.intrinsic(body.operand(last, 0)).is_some() {
                continue;
            }
            let outer = parent(body, pad);
            ensure!(body[last].op != Op::CleanupRet || source != outer, "cleanupret must leave its cleanuppad");
            ensure!(
                self.ancestors(source).all(|left| left != pad),
                "a pad cannot handle exceptions from within itself"
            );
            let enters_one = outer.is_none_or(|outer| self.ancestors(source).any(|around| around == outer));
            ensure!(enters_one, "unwinding may enter only one pad");
        }
        Ok(())
    }

    /// All exceptions that leave one funclet must go to one place, and following them must come to an end.
    fn check_exit(&mut self, last: Inst) -> Check {
        let body = self.body;
        let Some((source @ Some(_), target)) = self.unwind_edge(last) else { return Ok(()) };
        let target = target.and_then(|target| pad_of(body, target));
        let is_switch = matches!(body[last].op, Op::CatchSwitch { .. });
        let left: Vec<Inst> =
            self.ancestors(source).take_while(|&pad| Some(pad) != target.and_then(|to| parent(body, to))).collect();
        ensure!(left.len() <= body.block_bound(), "a pad is nested within itself");
        // A catchswitch cannot say that it never unwinds, so one that names the caller binds no funclet around it.
        for &pad in &left[..if is_switch && target.is_none() { 1 } else { left.len() }] {
            ensure!(
                *self.exits.entry(pad).or_insert(target) == target,
                "exceptions leave one funclet for different places"
            );
        }
        let mut chain = std::iter::successors(target, |pad| *self.exits.get(pad)?).take(self.exits.len() + 1);
        ensure!(!chain.any(|pad| left.last() == Some(&pad)), "pads handle each other's exceptions");
        Ok(())
    }
}

//! `dse`: removes stores that are overwritten, or whose slot ends, later in their block before anything reads them, and
//! stores to slots that nothing ever reads.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Inst, Intrinsic, ModRef, Module, Op};

use crate::analysis::alias::{Aliases, Location, Transfer, root};
use crate::analysis::effects;
use crate::analysis::shapes::Shapes;
use crate::{Context, FunctionPass};

/// The most locations that are known to be dead at one time.
const MAX_DEAD: usize = 16;

#[derive(Clone, Default)]
pub struct DeadStores {
    aliases: Aliases,
    /// What is overwritten before it is read. One without a size is a whole slot.
    dead: Vec<Location>,
    is_read: Table<Inst, bool>,
    found: Vec<Inst>,
}

/// What an instruction writes, if that is all that it does.
fn written(module: &Module, body: &Body, inst: Inst) -> Option<Location> {
    match body[inst].op {
        Op::Store(access) if access.is_plain() => Some(Location { tag: None, ..Location::of(module, body, inst) }),
        _ => Some(Transfer::of(module, body, inst)?.written(module, body)),
    }
}

impl FunctionPass for DeadStores {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        self.aliases.reset(context);
        let slots: Vec<Inst> =
            body.insts(body.entry()).filter(|&inst| matches!(body[inst].op, Op::Alloca(_))).collect();
        self.is_read.reset(body.inst_bound(), true);
        if !slots.is_empty() {
            self.find_reads(context.module, body, &slots);
        }
        body.blocks().for_each(|block| self.scan(context.module, body, block, &slots));
        let count = self.found.len();
        self.found.drain(..).for_each(|inst| body.remove(inst));
        context.count("stores removed", count);
        count > 0
    }
}

impl DeadStores {
    fn find_reads(&mut self, module: &Module, body: &Body, slots: &[Inst]) {
        slots.iter().for_each(|&slot| self.is_read[slot] = false);
        for inst in body.all_insts() {
            let harmless = match body[inst].op {
                Op::GetElementPtr(_) => Some(0),
                Op::Store(access) if access.is_plain() => Some(1),
                Op::Call(_)
                    if effects::is_lifetime_marker(module, body, inst)
                        || Transfer::of(module, body, inst).is_some() =>
                {
                    Some(1)
                }
                _ => None,
            };
            let used = body.operands(inst).iter().enumerate().filter(|operand| Some(operand.0) != harmless);
            used.filter_map(|operand| root(body, *operand.1).as_inst()).for_each(|base| self.is_read[base] = true);
        }
    }

    fn note_dead(&mut self, location: Location) {
        if self.dead.len() == MAX_DEAD {
            self.dead.remove(0);
        }
        self.dead.push(location);
    }

    fn scan(&mut self, module: &Module, body: &Body, block: Block, slots: &[Inst]) {
        self.dead.clear();
        if body[body.end(block)].op == Op::Ret {
            slots.iter().for_each(|&slot| self.note_dead(Location::new(module, body, slot.into(), None)));
        }
        for inst in body.insts_reversed(block) {
            if let Some(location) = written(module, body, inst) {
                let base = location.address.base;
                let covers =
                    |dead: &Location| dead.covers(&location) || dead.size.is_none() && dead.address.base == base;
                if base.as_inst().is_some_and(|base| !self.is_read[base]) || self.dead.iter().any(covers) {
                    self.found.push(inst);
                    continue;
                }
                location.size.into_iter().for_each(|_| self.note_dead(location));
            } else if body.intrinsic(module, inst) == Some(Intrinsic::LifetimeEnd) {
                self.note_dead(Location::new(module, body, body.operand(inst, 1), None));
                continue;
            }
            if !effects::continues(module, body, inst) {
                self.dead.retain(|dead| matches!(body.op_of(dead.address.base), Some((_, Op::Alloca(_)))));
            }
            if effects::touches(module, body, inst).contains(ModRef::READ) {
                self.dead.retain(|dead| !self.aliases.may(module, body, inst, ModRef::READ, dead));
            }
        }
    }
}

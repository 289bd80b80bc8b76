//! What a ramp does before it has a frame. Until `llvm.coro.begin` it uses the stack; there it copies what it has
//! written into the frame, and computes its addresses again.

use irkit_ir::analysis::{Cfg, Dominators};
use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Builder, Inst, Intrinsic, Module, Op, Position, Type, Value};
use rustc_hash::FxHashMap;

use super::frame::{Frame, extent};
use super::shape::Refusal;
use crate::edit::{index_type, transfer};

pub struct Early {
    begin: Inst,
    /// Whether the frame exists whenever an instruction runs.
    is_late: Table<Inst, bool>,
    /// The instructions that always run before `begin`, in their order.
    leading: Vec<Inst>,
    all: Vec<Inst>,
}

impl Early {
    pub fn new(body: &Body, begin: Inst) -> Early {
        let (dominators, home) = (Dominators::new(&Cfg::new(body)), body.block_of(begin).expect("it is in a block"));
        let mut is_late = Table::filled(body.inst_bound(), false);
        let below = dominators.subtree(home).iter().filter(|&&block| block != home);
        let followers = std::iter::successors(body.next(begin), |&inst| body.next(inst));
        followers.chain(below.flat_map(|&block| body.insts(block))).for_each(|inst| is_late[inst] = true);
        let above: Vec<Block> = std::iter::successors(Some(home), |&block| dominators.parent(block)).collect();
        let leading =
            above.into_iter().rev().flat_map(|block| body.insts(block)).take_while(|&it| it != begin).collect();
        Early { begin, is_late, leading, all: body.all_insts().collect() }
    }

    pub fn is_late(&self, inst: Inst) -> bool {
        self.is_late[inst]
    }

    /// Returns the new address for each old one.
    pub fn move_slots(
        &self,
        module: &Module,
        body: &mut Body,
        frame: &Frame,
        handle: Value,
    ) -> Result<FxHashMap<Value, Value>, Refusal> {
        // For each address, the one in the frame and the slot that it is in.
        let mut moved = FxHashMap::<Value, (Value, Inst)>::default();
        for &slot in &frame.slots {
            moved.insert(slot.into(), (frame.address(&mut Builder::before(body, self.begin), handle, slot), slot));
        }
        for &inst in &self.leading {
            if matches!(body[inst].op, Op::GetElementPtr(_))
                && let Some(&(base, slot)) = moved.get(&body.operand(inst, 0))
            {
                let copy = body.duplicate(inst);
                body.operands_mut(copy)[0] = base;
                body.insert(Position::Before(self.begin), copy);
                moved.insert(inst.into(), (copy.into(), slot));
            }
        }
        let mut written = Vec::new();
        for &inst in &self.all {
            let may_write =
                !matches!(body[inst].op, Op::Load(_) | Op::GetElementPtr(_)) && body[inst].ty != Type::TOKEN;
            if self.is_late[inst] && !body.debug_records(inst).is_empty() {
                let operands = body.debug_records_mut(inst).iter_mut().flat_map(|record| &mut record.operands);
                for value in operands.flat_map(|operand| operand.values_mut()) {
                    *value = moved.get(value).map_or(*value, |new| new.0);
                }
            }
            for operand in body.operands_mut(inst) {
                match moved.get(operand) {
                    Some(&(address, _)) if self.is_late[inst] => *operand = address,
                    Some(&(_, slot)) if may_write => written.push(slot),
                    _ => {}
                }
            }
        }
        written.sort_unstable();
        written.dedup();
        for slot in written {
            let (size, align) = extent(module, body, slot)?;
            let length = module.constants.int(index_type(module, Type::PTR), size as i64);
            let (target, source) = ((moved[&slot.into()].0, align), (slot.into(), align));
            transfer(module, &mut Builder::before(body, self.begin), Intrinsic::Memcpy, target, source, length);
        }
        Ok(moved.into_iter().map(|(old, new)| (old, new.0)).collect())
    }
}

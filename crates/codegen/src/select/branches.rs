//! Terminators, phis, and the blocks on edges that pass values to phis.

use irkit_ir::{Block, Constant, Inst, Op, Value};
use smallvec::SmallVec;

use super::{PhiInput, Selector};
use crate::Result;
use crate::machine::*;

impl Selector<'_> {
    /// Gives each edge of a terminator with several a block of its own, where one is needed.
    pub(super) fn make_edges(&mut self, terminator: Inst) {
        let (body, block) = (self.body, self.block);
        let op = body[terminator].op;
        if op == Op::Br {
            return;
        }
        for target in body.successors(block).rev() {
            if self.scratch.edges[target].is_some_and(|edge| edge.0 == block) {
                continue;
            }
            let pad =
                body.first_non_phi(target).filter(|&first| matches!(op, Op::Invoke(_)) && body[first].op.is_pad());
            let is_critical = || self.cfg.predecessors(target).iter().any(|&other| other != block);
            let mut edge = target;
            if pad.is_some() || !self.phi_inputs(target).is_empty() || self.is_optimizing && is_critical() {
                edge = self.function.blocks.push(MachineBlock::default());
                let start = self.function.insts.len();
                let mut caught = SmallVec::<[VReg; 2]>::new();
                if let Some(pad) = pad {
                    caught = self.catch_exception(pad);
                    self.function.blocks[block].handler = Some(Handler { block: edge, pad });
                }
                self.jump_with_values(target, &caught);
                self.close_block(edge, start);
            }
            self.scratch.edges[target] = Some((block, edge));
            if op == Op::IndirectBr && edge != target {
                *self.scratch.indirect_edges.entry(target) = Some(edge);
            }
        }
    }

    fn catch_exception(&mut self, pad: Inst) -> SmallVec<[VReg; 2]> {
        let registers = &self.facts.exception_registers[..self.tuple_results(pad).len()];
        let define = |&register: &PReg| Operand::write(self.function.new_vreg(RegisterFile::GENERAL)).fixed(register);
        let operands: SmallVec<[Operand; 2]> = registers.iter().map(define).collect();
        self.emit(MachineInst::pseudo(Opcode::Entry), &operands);
        operands.iter().map(|operand| operand.vreg).collect()
    }

    /// The block to branch to in order to reach a successor.
    fn edge_to(&self, target: Value) -> Block {
        let target = target.as_block().expect("a branch's target is a block");
        self.scratch.edges[target].expect("the edges are made").1
    }

    /// What this block passes to the phis of a successor. A phi comes once for each edge.
    fn phi_inputs(&self, target: Block) -> &[PhiInput] {
        let all = &self.scratch.phi_inputs[self.block];
        let rest = &all[all.partition_point(|input| input.target < target)..];
        &rest[..rest.partition_point(|input| input.target == target)]
    }

    fn jump_with_values(&mut self, target: Block, extra: &[VReg]) {
        if extra.is_empty() && self.scratch.phi_inputs[self.block].is_empty() {
            return self.jump(target);
        }
        let inputs = self.phi_inputs(target).chunk_by(|first, second| first.phi == second.phi);
        let values: SmallVec<[Value; 8]> = inputs.map(|edges| edges[0].value).collect();
        let registers = values.into_iter().map(|value| self.reg(value)).chain(extra.iter().copied());
        let operands: SmallVec<[Operand; 8]> = registers.map(|vreg| Operand::read(vreg).anywhere()).collect();
        self.emit(MachineInst::pseudo(Opcode::Jump).referring_to(Reference::Block(target)), &operands);
    }

    fn jump(&mut self, target: Block) {
        self.emit(MachineInst::pseudo(Opcode::Jump).referring_to(Reference::Block(target)), &[]);
    }

    /// A landing pad's values count as two more phis.
    pub(super) fn define_phis(&mut self, block: Block) {
        let mut operands = SmallVec::<[Operand; 8]>::new();
        for inst in self.body.insts(block) {
            match self.body[inst].op {
                Op::Phi if self.uses(inst) == 0 => {}
                Op::Phi => operands.push(Operand::write(self.own_vreg(inst)).anywhere()),
                Op::LandingPad { .. } => {
                    operands.extend(self.tuple_results(inst).iter().map(|&vreg| Operand::write(vreg).anywhere()))
                }
                _ => break,
            }
        }
        if !operands.is_empty() {
            self.emit(MachineInst::pseudo(Opcode::Phis), &operands);
        }
    }

    fn add_table(&mut self, targets: impl Iterator<Item = Value>, in_memory: bool) -> u32 {
        let targets = targets.map(|target| self.edge_to(target)).collect();
        self.function.tables.push(JumpTable { targets, in_memory });
        self.function.tables.len() as u32 - 1
    }

    pub(super) fn terminator(&mut self, inst: Inst) -> Result<Option<VReg>> {
        let (isa, operands) = (self.isa, self.body.operands(inst));
        match self.body[inst].op {
            Op::Br => self.jump_with_values(operands[0].as_block().expect("a branch's target is a block"), &[]),
            Op::CondBr => {
                let otherwise = isa.branch(self, operands[0], self.edge_to(operands[1]), self.edge_to(operands[2]));
                self.jump(otherwise);
            }
            // Legalizing leaves only switches over 0, 1, 2, ... whose value is in range.
            Op::Switch => {
                let table = self.add_table(operands[3..].iter().copied().step_by(2), true);
                let index = self.reg(operands[0]);
                isa.jump_through_table(self, index, table);
            }
            Op::IndirectBr => {
                let table = self.add_table(operands[1..].iter().copied(), false);
                isa.jump_indirectly(self, operands[0], table);
            }
            Op::Invoke(_) => {
                let result = self.call(inst, false)?;
                self.jump(self.edge_to(operands[operands.len() - 2]));
                return Ok(result);
            }
            Op::CallBr(_) => {
                let call = self.body.call(inst).expect("the instruction is a call");
                let Some(Constant::InlineAsm(assembly)) = self.module.constants.pooled(call.callee) else {
                    crate::unsupported!("a callbr of something other than inline assembly");
                };
                let table = self.add_table(call.targets[1..].iter().copied(), false);
                self.assembly(inst, assembly, Some(table))?;
                self.jump(self.edge_to(call.targets[0]));
            }
            Op::Ret => self.ret(operands),
            Op::Unreachable => self.emit(MachineInst::pseudo(Opcode::Unreachable), &[]),
            op => unreachable!("legalizing leaves no {}", op.name()),
        }
        Ok(None)
    }

    /// Says which machine block each `blockaddress` means. One that nothing can jump to only needs to exist.
    pub(super) fn place_labels(&mut self) {
        for &(label, block) in self.body.labels() {
            let (function, ty) = (self.id, self.module[self.id].pointer_type());
            let constant = self.body.constants().add(Constant::BlockAddress { function, label, ty });
            let edge = self.scratch.indirect_edges.get(block).copied().flatten();
            let is_live = self.body.is_placed(block) && self.cfg.is_reachable(block);
            self.function.labels.push((constant, edge.unwrap_or(if is_live { block } else { self.body.entry() })));
        }
    }
}

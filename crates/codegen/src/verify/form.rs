//! The form of machine IR before allocation.

use irkit_ir::Block;
use irkit_ir::analysis::{Cfg, Dominators};
use irkit_ir::entity::Table;

use super::{Rules, require};
use crate::machine::*;

pub(crate) fn check_form(function: &MachineFunction, rules: Rules) -> Result<(), String> {
    let mut cfg = Cfg::default();
    function.compute_cfg(&mut cfg);
    let mut checker = Checker {
        function,
        dominators: Dominators::new(&cfg),
        defined_in: Table::filled(function.classes.len(), None),
        has_flags: false,
    };
    for &block in cfg.reverse_postorder() {
        let insts = function.block_insts(block);
        require!(insts.last().is_some_and(|last| last.effects.contains(Effects::ENDS_BLOCK)), "{block:?} has no end");
        checker.has_flags = false;
        for (index, inst) in insts.iter().enumerate() {
            let row = || {
                if let Opcode::Target(_) = inst.opcode {
                    (rules.check_row)(function, inst)
                } else {
                    checker.pseudo(block, inst, index)
                }
            };
            let checked = operands(function, inst)
                .and_then(|()| row())
                .and_then(|()| checker.flow(block, inst, insts.get(index + 1)));
            checked.map_err(|finding| rules.locate(function, block, inst, finding))?;
        }
        let is_shared =
            |target: &Block| function.successors(block).nth(1).is_some() && !function.phis(*target).is_empty();
        require!(
            !function.successors(block).any(|target| is_shared(&target)),
            "{block:?} has several successors, and one has phis"
        );
    }
    Ok(())
}

fn operands(function: &MachineFunction, inst: &MachineInst) -> Result<(), String> {
    let operands = function.operands(inst);
    for operand in operands {
        require!(function.classes.get(operand.vreg).is_some_and(Option::is_some), "{:?} has no class", operand.vreg);
    }
    for operand in operands {
        if let Constraint::Tied(source) = operand.constraint {
            let source = operands
                .get(source as usize)
                .filter(|source| source.is_read() && source.constraint == Constraint::Register);
            require!(!operand.is_read() && source.is_some(), "{:?} is tied to nothing that is read", operand.vreg);
        }
    }
    let address_registers =
        &operands[operands.len().saturating_sub(inst.address.map_or(0, AddressShape::register_count))..];
    // The index of a gather is a vector, which its row checks.
    let is_general = |operand: &Operand| function.class(operand.vreg) == RegisterFile::GENERAL;
    let is_base = |number: usize| number == 0 && inst.address.is_some_and(|shape| shape.has_base);
    let valid = address_registers
        .iter()
        .enumerate()
        .filter(|&(number, operand)| operand.is_read() && (is_general(operand) || !is_base(number)));
    require!(
        valid.count() == inst.address.map_or(0, AddressShape::register_count),
        "an address needs general registers"
    );
    if let Reference::Slot(slot) = inst.reference {
        require!(slot.index() < function.frame.slot_count(), "there is no {slot:?}");
    }
    Ok(())
}

struct Checker<'a> {
    function: &'a MachineFunction,
    dominators: Dominators,
    defined_in: Table<VReg, Option<Block>>,
    has_flags: bool,
}

impl Checker<'_> {
    fn pseudo(&self, block: Block, inst: &MachineInst, index: usize) -> Result<(), String> {
        let function = self.function;
        let operands = function.operands(inst);
        let classes =
            |operands: &[Operand]| operands.iter().map(|operand| function.classes[operand.vreg]).collect::<Vec<_>>();
        match (inst.opcode, inst.reference, operands) {
            (Opcode::Entry | Opcode::Phis, _, _) => require!(
                index == 0 && !operands.iter().any(Operand::is_read),
                "it must start {block:?} and only define"
            ),
            (Opcode::Jump, Reference::Block(target), _) => {
                require!(
                    classes(operands) == classes(function.phis(target)),
                    "the values do not match the phis of {target:?}"
                );
            }
            (Opcode::Copy, _, [to, from]) => {
                require!(!to.is_read() && from.is_read() && classes(&[*to]) == classes(&[*from]), "the classes differ")
            }
            (Opcode::Undef, _, [result]) if !result.is_read() => {}
            (Opcode::Unreachable, _, []) | (Opcode::Assembly, ..) => {}
            _ => return Err("it is malformed".into()),
        }
        Ok(())
    }

    fn flow(&mut self, block: Block, inst: &MachineInst, next: Option<&MachineInst>) -> Result<(), String> {
        let operands = self.function.operands(inst);
        for read in operands.iter().filter(|operand| operand.is_read()) {
            let is_defined =
                self.defined_in[read.vreg].is_some_and(|definition| self.dominators.dominates(definition, block));
            require!(is_defined, "{:?} is read but not defined on every path", read.vreg);
        }
        for write in operands.iter().filter(|operand| !operand.is_read()) {
            require!(self.defined_in[write.vreg].replace(block).is_none(), "{:?} is defined twice", write.vreg);
        }
        require!(self.has_flags || !inst.effects.contains(Effects::READS_FLAGS), "the flags are read but not set");
        if inst.effects.intersects(Effects::SETS_FLAGS | Effects::CLOBBERS_FLAGS | Effects::CALL) {
            self.has_flags = inst.effects.contains(Effects::SETS_FLAGS);
        }
        if let Some(next) = next {
            require!(!inst.effects.contains(Effects::ENDS_BLOCK), "instructions follow the end of the block");
            require!(
                !inst.effects.contains(Effects::BRANCH) || next.effects.contains(Effects::BRANCH),
                "only branches may follow a branch"
            );
        }
        Ok(())
    }
}

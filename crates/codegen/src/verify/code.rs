//! Machine code for no real machine, for the tests of the verifier and of the allocators.

use irkit_ir::{Align, Block};

use super::Rules;
use crate::machine::*;

pub const fn class(name: &'static str, allocatable: u64, width: u8) -> ClassInfo {
    ClassInfo { width, spill_align: Align::ONE, ..ClassInfo::new(name, Units::from_list(allocatable), 8 * width) }
}

pub fn rules(registers: &RegisterFile) -> Rules<'_> {
    Rules { registers, mnemonic: &|_| "row", check_row: &|_, _| Ok(()) }
}

/// A function that is written block by block.
pub struct Code(pub MachineFunction);

impl Code {
    pub fn new<const N: usize>(classes: [RegClass; N]) -> (Code, [VReg; N]) {
        let mut code = Code(MachineFunction::default());
        code.0.clear();
        let values = classes.map(|class| code.0.new_vreg(class));
        code.0.spill_slots.reset(N, None);
        code.block();
        (code, values)
    }

    pub fn block(&mut self) -> &mut Code {
        let block = self.0.blocks.push(MachineBlock::default());
        self.start(block)
    }

    /// Goes on in a block that has its number already.
    pub fn start(&mut self, block: Block) -> &mut Code {
        let start = self.0.insts.len() as u32;
        self.0.blocks[block].insts = start..start;
        self.0.order.push(block);
        self
    }

    pub fn push(&mut self, inst: MachineInst, operands: &[Operand]) -> &mut Code {
        let (inst, block) = (self.0.with_operands(inst, operands), self.0.order[self.0.order.len() - 1]);
        self.0.insts.push(inst);
        self.0.blocks[block].insts.end += 1;
        self
    }

    pub fn row(&mut self, effects: Effects, operands: &[Operand]) -> &mut Code {
        self.push(MachineInst::new(Opcode::Target(0), effects), operands)
    }

    pub fn compute(&mut self, operands: &[Operand]) -> &mut Code {
        self.row(Effects::empty(), operands)
    }

    pub fn with_slot(&mut self, opcode: Opcode, slot: Slot, operand: Operand) -> &mut Code {
        self.push(MachineInst::pseudo(opcode).referring_to(Reference::Slot(slot)), &[operand])
    }

    pub fn branch(&mut self, target: usize) -> &mut Code {
        let branch = MachineInst::new(Opcode::Target(0), Effects::BRANCH);
        self.push(branch.referring_to(Reference::Block(Block::new(target))), &[])
    }

    pub fn jump(&mut self, target: usize, operands: &[Operand]) -> &mut Code {
        self.push(MachineInst::pseudo(Opcode::Jump).referring_to(Reference::Block(Block::new(target))), operands)
    }
}

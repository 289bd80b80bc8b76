//! The walk over allocated code, for a target that writes one machine instruction at a time.

use irkit_ir::Block;

use super::assembler::Assembler;
use super::inline_asm::{self, Syntax};
use super::relax::Run;
use crate::Result;
use crate::machine::{Effects, MachineBlock, MachineFunction, MachineInst, Opcode, PReg, Reference, RegClass};

pub trait Emitter<'a> {
    fn assembler(&mut self) -> &mut Assembler<'a>;

    /// The number of the next label that is no block.
    fn next_label(&mut self) -> &mut usize;

    fn new_label(&mut self) -> Block {
        *self.next_label() += 1;
        Block::new(*self.next_label() - 1)
    }

    /// Follows the label of each block.
    fn start_block(&mut self, _block: Block) {}

    /// Starts a block to which an exception leads.
    fn start_handler(&mut self) {}

    /// Precedes each instruction.
    fn before(&mut self, _inst: &MachineInst) {}

    /// Precedes a statement of inline assembly, and follows it.
    fn around_assembly(&mut self, _is_start: bool) {}

    fn prologue(&mut self);

    /// Writes the epilogue, and then a row that leaves the function. Unless `is_last`, the code after it has its frame.
    fn leave(&mut self, inst: &MachineInst, is_last: bool);

    /// The registers differ.
    fn copy(&mut self, class: RegClass, to: PReg, from: PReg);

    /// Stores a register in a slot, or loads it from there.
    fn transfer(&mut self, class: RegClass, register: PReg, slot: Reference, is_load: bool);

    fn jump(&mut self, target: Block);

    fn trap(&mut self);

    /// Whether a block that control never leaves ends with a trap. Even a function that does nothing else has an address
    /// of its own.
    fn needs_trap(&self, insts: &[MachineInst]) -> bool {
        !insts.iter().any(|inst| matches!(inst.opcode, Opcode::Target(_)))
    }

    /// A row of the target's table, which `rest` follows in its block.
    fn row(&mut self, inst: &MachineInst, rest: &[MachineInst]);

    /// For debuggers: a place in the frame, as DWARF's number of a register and an offset from that.
    fn described_place(&self, reference: Reference) -> (u16, i32);

    /// Writes the first two instructions as one, if that is possible.
    fn fuse(&mut self, _first: &MachineInst, _second: &MachineInst) -> bool {
        false
    }
}

pub fn write_blocks<'a>(function: &MachineFunction, syntax: &dyn Syntax, emitter: &mut impl Emitter<'a>) -> Result<()> {
    for (number, &block) in function.order.iter().enumerate() {
        let (insts, assembler) = (function.block_insts(block), emitter.assembler());
        if function.blocks[block].align_log2 > 1 {
            let MachineBlock { align_log2, line_log2, .. } = function.blocks[block];
            let is_past = |&next: &Block| function.blocks[next].line_log2 == 0 || function.blocks[next].align_log2 > 0;
            let end = (line_log2 > 0).then(|| function.order[number + 1..].iter().copied().find(is_past)).flatten();
            assembler.align_run(align_log2, end.map(|end| Run { line_log2, end }), syntax.padding());
        }
        assembler.bind(block);
        assembler.locate(function.first_source(block));
        emitter.start_block(block);
        if block == function.frame.setup.unwrap_or(function.order[0]) {
            emitter.prologue();
        }
        let mut rest = insts;
        while let Some(inst) = rest.split_off_first() {
            emitter.assembler().locate(inst.source);
            emitter.before(inst);
            let operand = |index: usize| function.operands(inst)[index];
            let class = || function.class(operand(0).vreg);
            match (inst.opcode, inst.reference) {
                _ if inst.effects.contains(Effects::RETURNS) && !function.frame.is_outside(block) => {
                    emitter.leave(inst, function.order.last() == Some(&block))
                }
                _ if rest.first().is_some_and(|next| emitter.fuse(inst, next)) => rest = &rest[1..],
                (Opcode::Target(_), _) => emitter.row(inst, rest),
                (Opcode::Copy | Opcode::Move, _) if operand(0).register() != operand(1).register() => {
                    emitter.copy(class(), operand(0).register(), operand(1).register())
                }
                (Opcode::Spill | Opcode::Reload, slot) => {
                    emitter.transfer(class(), operand(0).register(), slot, inst.opcode == Opcode::Reload)
                }
                (Opcode::Jump, Reference::Block(target)) => emitter.jump(target),
                (Opcode::Entry, _) if block != function.order[0] => emitter.start_handler(),
                (Opcode::Unreachable, _) if emitter.needs_trap(insts) => emitter.trap(),
                (Opcode::Assembly, _) => {
                    emitter.around_assembly(true);
                    let mut next_label = *emitter.next_label();
                    inline_asm::emit(function, inst, syntax, emitter.assembler(), &mut next_label)?;
                    *emitter.next_label() = next_label;
                    emitter.around_assembly(false);
                }
                _ => {}
            }
        }
    }
    let references = emitter.assembler().frame_references(function);
    let places: Vec<_> = references.map(|reference| emitter.described_place(reference)).collect();
    emitter.assembler().place_frame(places);
    Ok(())
}

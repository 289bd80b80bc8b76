//! Writes a function whose registers are allocated, and expands the rows that are several instructions.

use irkit_codegen::Result;
use irkit_codegen::emit::object::elf;
use irkit_codegen::encode::assembler::{Assembler, Verbatim};
use irkit_codegen::encode::{self, Emitter as _};
use irkit_codegen::machine::{MachineFunction, MachineInst, PReg, Reference, RegClass};
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::Block;

use crate::assembly::RiscVSyntax;
use crate::branches::Branch;
use crate::fields::{ACQUIRE, Field, Instruction, RELEASE};
use crate::frame::Layout;
use crate::numbers::{is_small, split};
use crate::registers::*;
use crate::rows::Code::{self, *};
use crate::rows::{CODES, ROWS};
use crate::writer::{Way, Writer, at, plain, unit};

/// In text an assembler would compress a plain `nop`.
pub const NOP: Verbatim = Verbatim { text: "\t.4byte\t0x13\n", bytes: &[0x13, 0, 0, 0] };
const SHORT_NOP: Verbatim = Verbatim { text: "\tc.nop\n", bytes: &[1, 0] };

pub struct Emitter<'a, 'b> {
    pub function: &'a MachineFunction,
    pub assembler: &'a mut Assembler<'b>,
    pub layout: Layout,
    /// Where a plain return's epilogue starts, once it is written.
    pub epilogue: Option<Block>,
    features: Features,
    next_label: usize,
}

pub fn function(function: &mut MachineFunction, assembler: &mut Assembler, syntax: &RiscVSyntax) -> Result<()> {
    let (layout, features) = (Layout::new(function, assembler.attrs())?, syntax.features);
    let is_compressed = features.contains(Features::COMPRESSED);
    // The module's other functions may have the extension.
    let forbids_compressing = assembler.is_text() && !is_compressed;
    if forbids_compressing {
        assembler.out().extend_from_slice(b"\t.option\tpush\n\t.option\tnorvc\n");
    }
    assembler.patchable_entry(if is_compressed { SHORT_NOP } else { NOP }, 0)?;
    let mut emitter =
        Emitter { function, assembler, layout, epilogue: None, features, next_label: function.blocks.len() };
    encode::write_blocks(function, syntax, &mut emitter)?;
    if forbids_compressing {
        assembler.out().extend_from_slice(b"\t.option\tpop\n");
    }
    Ok(())
}

impl<'b> Writer<'b> for Emitter<'_, 'b> {
    #[inline]
    fn output(&mut self) -> &mut Assembler<'b> {
        self.assembler
    }

    #[inline]
    fn features(&self) -> Features {
        self.features
    }

    fn fresh_label(&mut self) -> Block {
        self.new_label()
    }
}

impl<'b> encode::Emitter<'b> for Emitter<'_, 'b> {
    fn assembler(&mut self) -> &mut Assembler<'b> {
        self.assembler
    }

    fn next_label(&mut self) -> &mut usize {
        &mut self.next_label
    }

    fn prologue(&mut self) {
        self.set_frame_up();
    }

    fn leave(&mut self, inst: &MachineInst, is_last: bool) {
        self.leave_frame(inst, is_last);
    }

    fn copy(&mut self, class: RegClass, to: PReg, from: PReg) {
        self.put(match class {
            GENERAL => plain(MV, &[unit(to), unit(from)]),
            _ => Instruction::new(FSGNJ.row(), 8, &[unit(to), unit(from), unit(from)]),
        });
    }

    fn transfer(&mut self, _: RegClass, register: PReg, slot: Reference, is_load: bool) {
        let (base, offset) = self.in_frame(slot);
        self.transfer_at(register, base, offset, is_load);
    }

    fn jump(&mut self, target: Block) {
        self.branch(Branch::JUMP, target);
    }

    fn trap(&mut self) {
        self.put(plain(UNIMP, &[]));
    }

    fn described_place(&self, reference: Reference) -> (u16, i32) {
        let (base, offset) = self.in_frame(reference);
        (dwarf_number(base), offset as i32)
    }

    #[inline]
    fn row(&mut self, machine: &MachineInst, _: &[MachineInst]) {
        let code = Code::of(machine).expect("the instruction is a row");
        let inst = Instruction::of(&ROWS, self.function, machine);
        match machine.reference {
            _ if machine.address.is_some() => self.with_address(code, inst, machine),
            Reference::Block(target) => self.branch(Branch::new(code, inst.values[0], inst.values[1]), target),
            _ if inst.row.bits == 0 => self.expand(code, inst.values, machine),
            _ => self.put(inst),
        }
    }
}

impl Emitter<'_, '_> {
    #[inline]
    fn branch(&mut self, branch: Branch, target: Block) {
        branch.write(self.assembler, target, self.features, true);
    }

    /// A branch within what one machine instruction becomes, where `t1` may be in use.
    pub fn inner_branch(&mut self, branch: Branch, target: Block) {
        branch.write(self.assembler, target, self.features, false);
    }

    /// Loads or stores all of a register.
    pub fn transfer_at(&mut self, register: PReg, base: PReg, offset: i64, is_load: bool) {
        let codes = if FLOAT_UNITS.contains(register) { [FSD, FLD] } else { [SD, LD] };
        self.access(plain(codes[usize::from(is_load)], &[unit(register)]), base, offset);
    }

    /// A load, a store or an `addi` with any offset.
    #[inline]
    pub fn access(&mut self, inst: Instruction, base: PReg, offset: i64) {
        if is_small(offset) {
            return self.put(at(inst, unit(base), offset));
        }
        let ((high, low), spare) = (split(offset), spare_for(&inst).filter(|&own| own != unit(base)));
        let spare = spare.unwrap_or(unit(SCRATCH));
        self.put_number(spare, high);
        self.put(plain(ADD, &[spare, spare, unit(base)]));
        self.put(at(inst, spare, low));
    }

    #[inline]
    fn with_address(&mut self, code: Code, inst: Instruction, machine: &MachineInst) {
        let (first, offset) = (inst.values[0], i64::from(machine.offset));
        let (base, start) = match machine.reference {
            Reference::Symbol(symbol) if code == ADDRESS => {
                return self.put_address(first, Way::ALL[usize::from(machine.modifier)], symbol, offset);
            }
            Reference::Symbol(symbol) => {
                let base = spare_for(&inst).unwrap_or(unit(SCRATCH));
                return self.put_pair(inst, base, elf::R_RISCV_PCREL_HI20, symbol, offset);
            }
            Reference::None => (self.function.operands(machine).last().expect("there is a base").register(), 0),
            reference => self.in_frame(reference),
        };
        self.access(if code == ADDRESS { plain(ADDI, &[first]) } else { inst }, base, start + offset);
    }

    fn expand(&mut self, code: Code, [first, second, third, fourth, ..]: [i64; 6], machine: &MachineInst) {
        let register = |unit: i64| PReg(unit as u8);
        match (code, machine.reference) {
            (NUMBER, _) => self.put_number(first, machine.immediate),
            (FLOAT_NUMBER, _) => {
                let bits = if machine.immediate == 0 { ZERO } else { SCRATCH };
                if bits == SCRATCH {
                    self.put_number(unit(bits), machine.immediate);
                }
                self.put(Instruction::new(FMV_TO_FLOAT.row(), machine.size, &[first, unit(bits)]));
            }
            (READ_REGISTER, _) => self.put(plain(MV, &[first, machine.immediate])),
            (CALL_SYMBOL | TAIL_SYMBOL, Reference::Symbol(symbol)) => self.put_call(symbol, 0, code == TAIL_SYMBOL),
            (SET_STACK, _) => self.put(plain(MV, &[unit(STACK_POINTER), first])),
            (PROBE_DOWN_TO, _) => self.probe_down_to(register(first)),
            (COMPARE_AND_SWAP, _) => self.compare_and_swap([first, second, third, fourth], machine),
            (SELECT_NUMBER_BY_ONE | SELECT_NUMBER_BY_TWO, _) => {
                self.unless(machine.condition, [second, third], |this| this.put_number(first, machine.immediate))
            }
            _ if first == second => {}
            _ => {
                let class = if matches!(code, SELECT_BY_ONE | SELECT_BY_TWO) { GENERAL } else { FLOAT };
                self.unless(machine.condition, [third, fourth], |this| {
                    this.copy(class, register(first), register(second))
                })
            }
        }
    }

    /// `branch` is the number of the row that skips what is written.
    fn unless(&mut self, branch: u8, [left, right]: [i64; 2], write: impl FnOnce(&mut Self)) {
        let end = self.new_label();
        self.inner_branch(Branch::new(CODES[usize::from(branch)], left, right), end);
        write(self);
        self.assembler.bind(end);
    }

    /// It is one machine instruction so that no spill comes between the reservation and the store.
    fn compare_and_swap(&mut self, [seen, address, expected, new]: [i64; 4], machine: &MachineInst) {
        let (again, end, failed) = (self.new_label(), self.new_label(), unit(SCRATCH));
        let (ordering, size) = (machine.condition, machine.size);
        // A release bit on the load has a meaning only beside its acquire bit.
        let on_load = if ordering & ACQUIRE != 0 { ordering } else { 0 };
        self.assembler.bind(again);
        self.put(Instruction::new(LR.row(), size, &[seen, address, on_load.into()]));
        self.inner_branch(Branch::new(BNE, seen, expected), end);
        self.put(Instruction::new(SC.row(), size, &[failed, new, address, (ordering & RELEASE).into()]));
        self.inner_branch(Branch::new(BNEZ, failed, 0), again);
        self.assembler.bind(end);
    }
}

/// The general register that an instruction writes, in which its address can be made first. A signal handler may run at
/// any time, so the stack pointer is no such place.
pub fn spare_for(inst: &Instruction) -> Option<i64> {
    let writes = matches!(inst.row.fields[0], Field::General(irkit_codegen::isa::rows::Access::Write, _));
    Some(inst.values[0]).filter(|&own| writes && own != unit(STACK_POINTER))
}

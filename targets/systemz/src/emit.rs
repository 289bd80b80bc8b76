//! Writes a function whose registers are allocated. Here each instruction gets its shortest form, now that its registers
//! and its displacement are known.

use irkit_codegen::Result;

use irkit_codegen::emit::object::elf;
use irkit_codegen::encode;
use irkit_codegen::encode::assembler::Assembler;

use irkit_codegen::machine::{MachineFunction, MachineInst, PReg, Reference, RegClass, SymbolRef};

use irkit_ir::{Block, Symbol};

use crate::assembly::SystemZSyntax;
use crate::features::Features;
use crate::frame::{BORROWED_REGISTER, Layout};
use crate::instruction::{Instruction, Memory, Modifier};
use crate::print::Text;
use crate::registers::*;
use crate::rows::Code;
use crate::table::{Access, Arg, Condition, LONG_DISPLACEMENT};

pub struct Emitter<'a, 'b> {
    pub function: &'a MachineFunction,
    pub assembler: &'a mut Assembler<'b>,
    pub layout: Layout,
    pub features: Features,
    next_label: usize,
}

pub fn function(function: &mut MachineFunction, assembler: &mut Assembler, features: Features) -> Result<()> {
    let (layout, next_label) = (Layout::new(function, assembler.attrs())?, function.blocks.len());
    let mut emitter = Emitter { function, assembler, layout, features, next_label };
    emitter.entry()?;
    encode::write_blocks(function, &SystemZSyntax, &mut emitter)
}

/// The rows that copy, load and store a register of a class.
fn transfers(class: RegClass) -> [Code; 3] {
    match class {
        GENERAL => [Code::LGR, Code::LG, Code::STG],
        FLOAT => [Code::LDR, Code::LD, Code::STD],
        PAIR => [Code::LXR, Code::LOAD_PAIR, Code::STORE_PAIR],
        _ => [Code::VLR, Code::VL, Code::VST],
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
        self.put(Instruction::new(transfers(class)[0], &[to, from]));
    }

    fn transfer(&mut self, class: RegClass, register: PReg, slot: Reference, is_load: bool) {
        self.access(
            Instruction::new(transfers(class)[if is_load { 1 } else { 2 }], &[register]).at(self.in_frame(slot)),
        );
    }

    fn jump(&mut self, target: Block) {
        self.branch(Instruction::new(Code::J, &[]), target);
    }

    fn trap(&mut self) {
        self.put(Instruction::new(Code::J_TRAP, &[]));
    }

    fn described_place(&self, reference: Reference) -> (u16, i32) {
        let place = self.in_frame(reference);
        (place.base.0.into(), place.offset)
    }

    #[inline]
    fn row(&mut self, inst: &MachineInst, _: &[MachineInst]) {
        self.expand(Code::of(inst).expect("the instruction is a row"), inst);
    }
}

impl Emitter<'_, '_> {
    /// What patchers and profilers ask for before the prologue. No branch leads back here, so its bytes need no counting.
    fn entry(&mut self) -> Result<()> {
        let attrs = self.assembler.attrs();
        self.assembler.patchable_entry(crate::NOP, 0)?;
        if attrs.string("fentry-call") == Some(b"true") {
            self.call_hook(R0, "__fentry__");
        }
        // The routine finds the function's caller in the save area.
        if ["instrument-function-entry", "instrument-function-entry-inlined"]
            .iter()
            .any(|key| attrs.string(key) == Some(b"mcount"))
        {
            let place = Memory::at(STACK_POINTER, BORROWED_REGISTER);
            self.put(Instruction::new(Code::STG, &[RETURN_ADDRESS]).at(place));
            self.call_hook(RETURN_ADDRESS, "mcount");
            self.put(Instruction::new(Code::LG, &[RETURN_ADDRESS]).at(place));
        }

        Ok(())
    }

    /// A `brasl` that leaves its return address in `link`.
    fn call_hook(&mut self, link: PReg, routine: &str) {
        let symbol = self.assembler.symbols.external(Symbol::new(routine));
        if self.assembler.is_text() {
            self.assembler.out().extend(format!("\tbrasl\t%r{}, ", number(link)).bytes());
            self.assembler.write_symbol(symbol);
            return self.assembler.out().extend(b"@PLT\n");
        }
        self.assembler.out().extend([0xc0, number(link) << 4 | 5, 0, 0, 0, 0]);
        self.assembler.relocate(4, Modifier::Procedure.relocation(), symbol, 2);
    }

    /// An instruction that can be encoded as it is.
    #[inline]
    pub fn put(&mut self, inst: Instruction) {
        if !self.assembler.is_text() {
            inst.encode(self.assembler.out());
            if let Some((symbol, modifier)) = inst.symbol {
                // The distance counts from the instruction's start, two bytes before the field.
                self.assembler.relocate(4, modifier.relocation(), symbol, inst.distance + 2);
            }
            return;
        }
        self.assembler.count(inst.code.row().size().into());
        self.assembler.instruction(inst.code.row(), &inst);
        self.assembler.put("\n");
    }

    /// An instruction with any displacement.
    #[inline]
    pub fn access(&mut self, inst: Instruction) {
        let reaches = |code: Code| code.row().displacements().contains(&inst.memory.offset.into());
        match inst.code {
            Code::LOAD_PAIR | Code::STORE_PAIR => self.access_pair(inst),
            code if reaches(code) => self.put(inst),
            code if reaches(code.long_form()) => self.put(Instruction { code: code.long_form(), ..inst }),
            _ => self.access_far(inst),
        }
    }

    fn access_pair(&mut self, inst: Instruction) {
        let code = if inst.code == Code::LOAD_PAIR { Code::LD } else { Code::STD };
        for half in 0..2 {
            let register = PReg(inst.registers[0].0 + half);
            self.access(Instruction::new(code, &[register]).at(inst.memory.plus(8 * i32::from(half))));
        }
    }

    /// Computes the base in the instruction's own result, or else in a register that is set aside meanwhile. So no
    /// register is reserved for large frames, and the flags stay as they are.
    #[cold]
    fn access_far(&mut self, inst: Instruction) {
        let Memory { base, index, offset } = inst.memory;
        let is_addressing = |register| register == base || register == index;
        let result = Some(inst.registers[0]).filter(|&first| {
            matches!(inst.code.row().args[0], Arg::Register { class: GENERAL, access: Access::Write, .. })
                && first != R0
                && !is_addressing(first)
                && !inst.registers[1..].contains(&first)
        });
        let is_unused = |register: &PReg| !is_addressing(*register) && !inst.registers.contains(register);
        let spare = result.or([R1, R2, R3, R4, R5].into_iter().find(is_unused)).expect("a row has few registers");
        let aside = |code| Instruction::new(code, &[spare]).at(Memory::at(STACK_POINTER, BORROWED_REGISTER));
        if result.is_none() {
            self.put(aside(Code::STG));
        }
        if LONG_DISPLACEMENT.contains(&offset.into()) {
            self.put(Instruction::new(Code::LAY, &[spare]).at(Memory::at(base, offset)));
        } else {
            self.put(Instruction::new(Code::LGFI, &[spare]).with(offset.into()));
            self.put(Instruction::new(Code::LA, &[spare]).at(Memory { base, index: spare, offset: 0 }));
        }
        self.put(inst.at(Memory { base: spare, index, offset: 0 }));
        if result.is_none() {
            self.put(aside(Code::LG));
        }
    }

    #[inline]
    fn expand(&mut self, code: Code, machine: &MachineInst) {
        let inst = self.resolve(code, machine);
        let [first, second, third, _] = inst.registers;
        match (code, machine.reference) {
            (_, Reference::Block(target)) => self.branch(inst, target),
            (Code::THREAD_OFFSET, Reference::Symbol(variable)) => self.thread_offset(variable),
            (Code::SET_STACK, _) => self.put(Instruction::new(Code::LGR, &[STACK_POINTER, first])),
            (Code::PROBE_DOWN_TO, _) => self.probe_down_to(first),
            (Code::MOVE_GENERAL_IF | Code::MOVE_FLOAT_IF | Code::MOVE_PAIR_IF | Code::MOVE_VECTOR_IF, _) => {
                let copy = transfers(self.function.class(self.function.operands(machine)[0].vreg))[0];
                let distance = (Code::J.row().size() + copy.row().size()).into();
                self.put(Instruction { code: Code::J, condition: inst.condition.inverse(), distance, ..inst });
                self.put(Instruction { code: copy, ..inst });
            }
            (Code::LDR_HIGH, _) if first == second => {}
            _ => match code.overwriting_form() {
                Some(code) if first == second => {
                    self.put(Instruction { code, registers: [first, third, R0, R0], ..inst })
                }
                Some(code) if first == third && matches!(code, Code::AR | Code::NR | Code::OR | Code::XR) => {
                    self.put(Instruction { code, ..inst })
                }
                _ if machine.address.is_some() => self.access(inst),
                _ => self.put(inst),
            },
        }
    }

    #[inline]
    fn resolve(&self, code: Code, machine: &MachineInst) -> Instruction {
        let (operands, mut inst) = (self.function.operands(machine), Instruction::new(code, &[]));
        (inst.immediate, inst.condition, inst.lane_size) =
            (machine.immediate, Condition(machine.condition), machine.size);
        let (mut next_operand, mut next_register) = (0, 0);
        for arg in code.row().args {
            if let Arg::Register { .. } | Arg::OtherMemory { .. } = arg {
                inst.registers[next_register] = operands[next_operand].register();
                next_operand += 1 + usize::from(matches!(arg, Arg::Register { access: Access::Modify, .. }));
                next_register += 1;
            }
        }
        if let Some(shape) = machine.address {
            let registers = &operands[operands.len() - shape.register_count()..];
            if shape.has_base {
                inst.memory.base = registers[0].register();
            } else if machine.reference.is_in_frame() {
                inst.memory = self.in_frame(machine.reference);
            }
            if shape.has_index {
                inst.memory.index = registers[registers.len() - 1].register();
            }
            inst.memory.offset += machine.offset;
        } else if let Reference::Symbol(symbol) = machine.reference {
            inst.symbol = Some((symbol, Modifier::ALL[machine.modifier as usize]));
            inst.distance = machine.offset.into();
        }
        inst
    }

    /// The call is marked with its variable, since the linker may replace it.
    fn thread_offset(&mut self, variable: SymbolRef) {
        let routine = self.assembler.symbols.external(Symbol::new("__tls_get_offset"));
        let call = Instruction { symbol: Some((routine, Modifier::Procedure)), ..Instruction::new(Code::BRASL, &[]) };
        self.put(call);
        if !self.assembler.is_text() {
            self.assembler.relocate(6, elf::R_390_TLS_GDCALL, variable, 0);
        } else {
            self.assembler.out().pop();
            self.assembler.put(":tls_gdcall:");
            self.assembler.write_symbol(variable);
            self.assembler.put("\n");
        }
    }
}

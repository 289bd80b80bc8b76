//! Writes a function whose registers are allocated: machine instructions become [lines](stream), which are
//! then [written](write).

mod assembly;
mod constant_islands;
mod forms;
mod frame;

mod sequences;
mod sjlj;
mod stream;
mod write;

pub use constant_islands::Access;
use constant_islands::Constant;
pub use forms::PC_AHEAD;
use frame::Layout;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::machine::{Effects, MachineFunction, MachineInst, Opcode, Operand, PReg, Reference};
use irkit_codegen::{Result, unsupported};
use irkit_ir::{Block, GlobalId, Symbol};

pub use sequences::addition;
use stream::Stream;
pub use write::relocation_of;

use crate::ThumbIsa;
use crate::features::Features;
use crate::flags::is_compare_with_zero;
use crate::instruction::Instruction;
use crate::registers::{DOUBLE, GENERAL, IP, LR, R7, SP, is_low};
use crate::rows::{CODES, Code};
use crate::table::{Condition, Setting};

/// The `modifier` of a load or store of a word that is aligned and not volatile.
pub const PAIRABLE: u8 = 1;

/// The routine of `-pg` that finds its caller's return address on the stack, and pops it.
pub const PROFILER: &[u8] = b"llvm.arm.gnu.eabi.mcount";

/// Memory that is reused from function to function.
#[derive(Default)]
pub struct Scratch {
    stream: Stream,
    /// For each instruction of a block, whether the flags are dead after it.
    dead_flags: Vec<bool>,
}

struct Emitter<'a> {
    isa: &'a ThumbIsa,
    function: &'a MachineFunction,
    stream: &'a mut Stream,
    layout: Layout,
    is_pic: bool,
    /// The current block runs after the prologue.
    has_frame: bool,
    statements: &'a [Option<assembly::Statement>],
    id: GlobalId,
    /// How many calls have got a number for exceptions by `longjmp`.
    call_sites: i32,
}

pub fn function(isa: &ThumbIsa, function: &mut MachineFunction, assembler: &mut Assembler) -> Result<()> {
    let (module, is_darwin) = (assembler.symbols.module, isa.system.is_darwin);
    let declared = module.function(assembler.function);
    let size_of = |data| module.data_layout.alloc_size(module.constants.type_of(data));
    if declared.prefix.into_iter().chain(declared.prologue).any(|data| size_of(data) % 4 != 0) {
        unsupported!("prefix or prologue data whose size is no multiple of four");
    }
    function.tables.iter_mut().for_each(|table| table.in_memory = false);
    let layout = Layout::new(isa, function, assembler.attrs())?;
    if !is_darwin {
        layout.describe(assembler);
    }
    let Scratch { stream, dead_flags } = &mut *isa.scratch.borrow_mut();
    let statements = &assembly::prepare(isa, function, assembler)?;
    stream.start(function.blocks.len());
    stream.is_estimated = assembler.is_text() && statements.iter().any(Option::is_some);
    let (id, is_pic) = (assembler.function, assembler.symbols.is_pic());
    let mut emitter = Emitter { isa, function, stream, layout, is_pic, has_frame: true, statements, id, call_sites: 0 };
    if ["instrument-function-entry", "instrument-function-entry-inlined"]
        .iter()
        .any(|key| assembler.attrs().string(key) == Some(PROFILER))
    {
        emitter.put(Code::Push, &[], LR.bit().as_list() as i32);
        emitter.stream.put_linked(
            Instruction::new(Code::Call, &[], 0),
            assembler.symbols.external(Symbol::new("__gnu_mcount_nc")),
        );
    }
    function.order.iter().for_each(|&block| emitter.block(block, dead_flags));
    // Even a function that does nothing has an address of its own.
    if emitter.stream.most_bytes == 0 {
        emitter.put(Code::Trap, &[], 0);
    }
    let references = assembler.frame_references(function);
    assembler.place_frame(
        references.map(|reference| emitter.in_frame(reference)).map(|(base, offset)| (base.0.into(), offset)),
    );
    stream.place_island();
    if stream.most_bytes > i32::MAX as u32 / 2 {
        unsupported!("a function of more than a gigabyte");
    }
    let has_own_features = assembler.is_text() && !is_darwin && !isa.module_features.contains(isa.features);
    let announce = |assembler: &mut Assembler, features: Features| {
        if has_own_features {
            assembler.out().extend_from_slice(crate::features::directives(features, isa.system).as_bytes());
        }
    };
    announce(assembler, isa.features);
    write::write(isa, stream, statements, assembler)?;
    announce(assembler, isa.module_features);
    Ok(())
}

impl Emitter<'_> {
    #[inline]
    fn put(&mut self, code: Code, registers: &[PReg], immediate: i32) {
        self.stream.put(Instruction::new(code, registers, immediate));
    }

    fn block(&mut self, block: Block, dead_flags: &mut Vec<bool>) {
        self.stream.bind(block);
        let first = self.function.first_source(block);
        self.stream.sources.extend(first.is_known().then_some((self.stream.lines.len(), first)));
        if block == self.function.frame.setup.unwrap_or(self.function.order[0]) {
            self.prologue();
            self.fill_context();
        }
        self.has_frame = !self.function.frame.is_outside(block);
        let (insts, mut is_dead) = (self.function.block_insts(block), true);
        dead_flags.clear();
        for inst in insts.iter().rev() {
            dead_flags.push(is_dead);
            is_dead |= inst.effects.intersects(Effects::SETS_FLAGS | Effects::CLOBBERS_FLAGS | Effects::CALL);
            is_dead &= !inst.effects.contains(Effects::READS_FLAGS);
        }
        let mut rest = insts;
        while let [inst, after @ ..] = rest {
            self.stream.are_flags_dead = dead_flags[after.len()];
            rest = after;
            if inst.source.is_known() {
                self.stream.sources.push((self.stream.lines.len(), inst.source));
            }
            if let [branch, after @ ..] = after
                && is_compare_with_zero(inst)
                && dead_flags[after.len()]
                && self.branch_on_zero(self.function.operands(inst)[0].register(), branch)
            {
                rest = after;
            } else if self.is_numbered_call(inst) {
                self.numbered_call(inst);
            } else {
                self.machine_inst(inst);
            }
        }
        if insts.last().is_some_and(|last| last.effects.contains(Effects::ENDS_BLOCK)) {
            self.stream.offer_place();
        }
    }

    /// Makes a compare with zero part of the branch after it, if the two might be one `cbz` or `cbnz`.
    fn branch_on_zero(&mut self, register: PReg, branch: &MachineInst) -> bool {
        let (Reference::Block(target), condition) = (branch.reference, Condition(branch.condition)) else {
            return false;
        };
        let may_skip = branch.opcode == Opcode::Target(Code::BranchIf as u16)
            && matches!(condition, Condition::EQUAL | Condition::NOT_EQUAL)
            && is_low(register)
            // It cannot skip nothing, as it might if the assembly is only directives.
            && !self.stream.is_estimated;
        if may_skip {
            self.stream.branch(condition, Some(register), target);
        }
        may_skip
    }

    #[inline]
    fn machine_inst(&mut self, inst: &MachineInst) {
        let operands = self.function.operands(inst);
        let class = || self.function.class(operands[0].vreg);
        let sized = |general, float, registers: &[PReg], immediate| Instruction {
            is_double: class() == DOUBLE,
            ..Instruction::new(if class() == GENERAL { general } else { float }, registers, immediate)
        };
        match (inst.opcode, inst.reference) {
            (Opcode::Target(number), _) => self.row(CODES[number as usize], inst, operands),
            (Opcode::Copy | Opcode::Move, _) if operands[0].register() != operands[1].register() => self
                .stream
                .put(sized(Code::Move, Code::FloatMove, &[operands[0].register(), operands[1].register()], 0)),
            (Opcode::Spill | Opcode::Reload, slot) => {
                let (general, float) = if inst.opcode == Opcode::Spill {
                    (Code::Store, Code::FloatStore)
                } else {
                    (Code::Load, Code::FloatLoad)
                };
                let (base, offset) = self.in_frame(slot);
                self.access(sized(general, float, &[operands[0].register(), base], offset), true);
            }
            (Opcode::Assembly, _) if let Some(statement) = &self.statements[inst.immediate as usize] => {
                self.stream.put_assembly(inst.immediate as usize, statement)
            }
            (Opcode::Jump, Reference::Block(target)) => self.stream.branch(Condition::ALWAYS, None, target),
            _ => {}
        }
    }

    #[inline]
    fn row(&mut self, code: Code, inst: &MachineInst, operands: &[Operand]) {
        let mut plain = Instruction {
            condition: Condition(inst.condition),
            sets_flags: inst.effects.contains(Effects::SETS_FLAGS) && code.row().setting == Setting::Optional,
            is_double: inst.size == 8,
            ..Instruction::new(code, &[], inst.immediate as i32)
        };
        plain.registers.iter_mut().zip(operands).for_each(|(register, operand)| *register = operand.register());
        let first = plain.registers[0];
        match (code, inst.reference) {
            _ if let Some(shape) = inst.address => {
                plain.immediate = if shape.has_index { shape.shift.into() } else { inst.offset };
                if !shape.has_base {
                    let (base, offset) = self.in_frame(inst.reference);
                    (plain.registers[1], plain.immediate) = (base, offset.wrapping_add(inst.offset));
                }
                match code {
                    Code::Locate => self.add_number(first, plain.registers[1], plain.immediate),
                    _ => self.access(plain, inst.modifier == PAIRABLE && !inst.effects.contains(Effects::PINNED)),
                }
            }
            (Code::Number, _) => self.number(first, plain.immediate, plain.condition),
            (Code::SymbolAddress, Reference::Symbol(symbol)) => {
                self.symbol_address(first, symbol, inst.offset, Access::ALL[inst.modifier as usize])
            }
            (Code::FloatConstant, _) => self.stream.load_constant(
                Instruction { code: Code::FloatLoadConstant, ..plain },
                if plain.is_double {
                    Constant::Double(inst.immediate as u64)
                } else {
                    Constant::Word(inst.immediate as u32)
                },
            ),
            (Code::SetIf, _) => {
                self.number(first, 1, plain.condition);
                self.number(first, 0, plain.condition.inverse());
            }
            (Code::FloatCompare | Code::FloatCompareZero, _) => {
                self.stream.put(plain);
                self.put(Code::FloatFlags, &[], 0);
            }
            (Code::Move | Code::FloatMove, _) if first == plain.registers[1] => {}
            (Code::FramePointer, _) => self.put(Code::Move, &[first, R7], 0),
            (Code::SetStack, _) => self.put(Code::Move, &[SP, first], 0),
            (Code::GrowStack, _) => {
                self.put(Code::Sub, &[IP, SP, first], 0);
                self.put(Code::Move, &[SP, IP], 0);
            }
            (Code::BranchIf, Reference::Block(target)) => self.stream.branch(plain.condition, None, target),
            (Code::JumpThroughTable, _) => self.stream.jump_through_table(first, self.function.targets(inst)),
            (Code::AtomicUpdate | Code::ExchangeIf | Code::ExchangePairIf, _) => self.atomic(code, inst, operands),
            (Code::Call, Reference::Symbol(symbol)) => self.stream.put_linked(plain, symbol),
            (Code::Return, _) => self.epilogue(true),
            (Code::TailCall, Reference::Symbol(symbol)) => {
                self.epilogue(false);
                self.stream.put_linked(Instruction::new(Code::Branch, &[], 0), symbol);
            }
            (Code::TailCallIndirect, _) => {
                // The epilogue leaves the argument registers and `ip` alone.
                let target = if first.0 < 4 { first } else { IP };
                self.add_number(target, first, 0);
                self.epilogue(false);
                self.put(Code::JumpExchanging, &[target], 0);
            }
            _ => self.stream.put(plain),
        }
    }
}

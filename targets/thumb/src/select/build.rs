//! Makes machine instructions from rows of the table.

use irkit_codegen::isa::rows::{Access, RowRegister};
use irkit_codegen::machine::{Effects, MachineInst, Opcode, Operand, RegClass, VReg};
use irkit_ir::Type;
use smallvec::SmallVec;

use crate::features::Features;
use crate::registers::{DOUBLE, GENERAL, SINGLE};
use crate::rows::Code;
use crate::system::System;
use crate::table::{Arg, Condition, Field, Setting, Width};

irkit_codegen::define_lower!(crate::ThumbIsa { features: Features, system: System });

/// The bytes that a value of a legal type has in memory.
#[inline]
pub fn size_of(ty: Type) -> u8 {
    match ty {
        Type::I1 | Type::I8 => 1,
        Type::I16 => 2,
        Type::DOUBLE => 8,
        _ => 4,
    }
}

#[inline]
pub fn registers_of(args: &[Arg], size: u8) -> impl Iterator<Item = RowRegister> {
    let access = |arg: &Arg| if arg.is_written { Access::Write } else { Access::Read };
    args.iter().map(move |arg| RowRegister::new(class_of_arg(arg, size), access(arg)))
}

#[inline]
fn class_of_arg(arg: &Arg, size: u8) -> RegClass {
    match arg.field {
        Field::Float { width, .. } if width == Width::Double || width == Width::Sized && size == 8 => DOUBLE,
        Field::Float { .. } => SINGLE,
        _ => GENERAL,
    }
}

#[inline]
pub fn inst(code: Code, immediate: i32) -> MachineInst {
    let row = code.row();
    let effects = if row.setting == Setting::Always { row.effects | Effects::SETS_FLAGS } else { row.effects };
    MachineInst {
        condition: Condition::ALWAYS.0,
        immediate: immediate.into(),
        ..MachineInst::new(Opcode::Target(code as u16), effects)
    }
}

/// An instruction on floats of a type.
pub fn sized(code: Code, ty: Type) -> MachineInst {
    MachineInst { size: size_of(ty), ..inst(code, 0) }
}

pub fn with_effects(inst: MachineInst, effects: Effects) -> MachineInst {
    MachineInst { effects: inst.effects | effects, ..inst }
}

pub fn conditional(inst: MachineInst, condition: Condition) -> MachineInst {
    MachineInst { condition: condition.0, ..with_effects(inst, Effects::READS_FLAGS) }
}

impl Lower<'_, '_> {
    #[inline]
    fn new_result(&mut self, inst: &MachineInst) -> VReg {
        let row = Code::of(inst).expect("the instruction is a row").row();
        self.new_vreg(class_of_arg(&row.args[0], inst.size))
    }

    #[inline]
    pub fn emit_all(&mut self, inst: MachineInst, results: &[VReg], inputs: &[VReg]) {
        let first_operand = self.function.operands.len() as u32;
        let operands = &mut self.function.operands;
        operands.extend(results.iter().map(|&result| Operand::write(result)));
        operands.extend(inputs.iter().map(|&input| Operand::read(input)));
        self.function.insts.push(MachineInst {
            first_operand,
            operand_count: (results.len() + inputs.len()) as u32,
            ..inst
        });
    }

    /// Emits an instruction that has one result.
    #[inline]
    pub fn build(&mut self, inst: MachineInst, inputs: &[VReg]) -> VReg {
        let row = Code::of(&inst).expect("the instruction is a row").row();
        self.emit_row(inst, registers_of(row.args, inst.size), inputs.iter().copied(), &[], None)
            .expect("the row has a result")
    }

    /// The same for one that starts from an old value, or leaves that if its condition fails.
    pub fn build_over(&mut self, inst: MachineInst, inputs: &[VReg], old: VReg) -> VReg {
        let result = self.new_result(&inst);
        let mut operands = SmallVec::<[Operand; 4]>::from_slice(&[Operand::write_over(result, inputs.len() as u8 + 1)]);
        operands.extend(inputs.iter().chain([&old]).map(|&input| Operand::read(input)));
        self.emit(inst, &operands);
        result
    }

    #[inline]
    pub fn op(&mut self, code: Code, inputs: &[VReg], immediate: i32) -> VReg {
        self.build(inst(code, immediate), inputs)
    }

    /// Emits an instruction that has no result.
    #[inline]
    pub fn act(&mut self, code: Code, inputs: &[VReg], immediate: i32) {
        self.emit_all(inst(code, immediate), &[], inputs);
    }

    #[inline]
    pub fn number(&mut self, number: i32) -> VReg {
        self.op(Code::Number, &[], number)
    }
}

//! Makes machine instructions from rows of the table.

use irkit_codegen::machine::{MachineInst, Opcode, VReg};
use irkit_codegen::platform::features::aarch64::Features;
use irkit_ir::Type;

use crate::frame::Protection;
use crate::names::Condition;
use crate::rows::Code;

irkit_codegen::define_lower!(crate::AArch64Isa { features: Features, is_darwin: bool, protection: Protection });

#[inline]
pub fn inst(code: Code, size: u8) -> MachineInst {
    MachineInst { size, ..MachineInst::new(Opcode::Target(code as u16), code.row().effects) }
}

#[inline]
pub fn with_number(code: Code, size: u8, immediate: i64) -> MachineInst {
    MachineInst { immediate, ..inst(code, size) }
}

#[inline]
pub fn conditional(code: Code, size: u8, condition: Condition) -> MachineInst {
    MachineInst { condition: condition.0, ..inst(code, size) }
}

/// The width of an integer or a pointer.
#[inline]
pub fn bits_of(ty: Type) -> i64 {
    ty.int_bits().unwrap_or(64).into()
}

/// The bytes of the register in which an integer or a pointer is computed.
#[inline]
pub fn size_of(ty: Type) -> u8 {
    if bits_of(ty) == 64 { 8 } else { 4 }
}

/// The bytes of a legal type in memory.
#[inline]
pub fn bytes_of(ty: Type) -> u8 {
    match ty {
        Type::I1 | Type::I8 => 1,
        Type::I16 | Type::HALF | Type::BFLOAT => 2,
        Type::I32 | Type::FLOAT => 4,
        _ if ty == Type::FP128 || ty.lanes() > Some(1) => 16,
        _ => 8,
    }
}

impl Lower<'_, '_> {
    /// Emits a row and returns its result, if it has one.
    #[inline]
    pub fn build(&mut self, machine: MachineInst, inputs: &[VReg]) -> Option<VReg> {
        let row = Code::of(&machine).expect("the instruction is a row").row();
        self.emit_row(machine, row.registers(machine.size), inputs.iter().copied(), &[], None)
    }

    #[inline]
    pub fn value_of(&mut self, machine: MachineInst, inputs: &[VReg]) -> VReg {
        self.build(machine, inputs).expect("the row has a result")
    }

    #[inline]
    pub fn op(&mut self, code: Code, size: u8, inputs: &[VReg]) -> VReg {
        self.value_of(inst(code, size), inputs)
    }

    #[inline]
    pub fn op_with(&mut self, code: Code, size: u8, inputs: &[VReg], immediate: i64) -> VReg {
        self.value_of(with_number(code, size, immediate), inputs)
    }

    #[inline]
    pub fn number(&mut self, size: u8, number: i64) -> VReg {
        self.op_with(Code::Number, size, &[], number)
    }

    /// A row on the registers of some values.
    #[inline]
    pub fn on<const N: usize>(&mut self, code: Code, size: u8, values: [irkit_ir::Value; N]) -> VReg {
        let inputs = values.map(|value| self.reg(value));
        self.op(code, size, &inputs)
    }
}

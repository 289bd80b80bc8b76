//! Makes machine instructions from rows.

use irkit_codegen::define_lower;
use irkit_codegen::machine::{Address, MachineInst, Opcode, Reference, SymbolRef, VReg};
use irkit_codegen::platform::features::riscv::Features;
use irkit_ir::{Type, Value};

use crate::rows::Code;
use crate::{RiscVIsa, numbers};

define_lower!(RiscVIsa { features: Features });

/// A number that takes more instructions is loaded.
const MAX_NUMBER_STEPS: usize = 4;

#[inline]
pub fn inst(code: Code) -> MachineInst {
    MachineInst::new(Opcode::Target(code as u16), code.row().effects)
}

/// For a row that has a size for 32 bits and one for 64.
#[inline]
pub fn sized(code: Code, ty: Type) -> MachineInst {
    MachineInst { size: if bits_of(ty) == 64 { 8 } else { 4 }, ..inst(code) }
}

#[inline]
pub fn bits_of(ty: Type) -> u32 {
    ty.primitive_bits().unwrap_or(64) as u32
}

/// The first for an `i32`.
#[inline]
pub fn by_width(is_word: bool, [word, other]: [Code; 2]) -> Code {
    if is_word { word } else { other }
}

impl Lower<'_, '_> {
    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    #[inline]
    pub fn build(&mut self, machine: MachineInst, inputs: &[VReg], address: Option<Address>) -> Option<VReg> {
        let row = Code::of(&machine).expect("the instruction is a row").row();
        self.emit_row(machine, row.registers(machine.size), inputs.iter().copied(), &[], address)
    }

    #[inline]
    pub fn value_of(&mut self, machine: MachineInst, inputs: &[VReg]) -> VReg {
        self.build(machine, inputs, None).expect("the row has a result")
    }

    #[inline]
    pub fn op(&mut self, code: Code, inputs: &[VReg]) -> VReg {
        self.value_of(inst(code), inputs)
    }

    pub fn on_values(&mut self, code: Code, left: Value, right: Value) -> VReg {
        let inputs = [self.reg(left), self.reg(right)];
        self.op(code, &inputs)
    }

    #[inline]
    pub fn with_number(&mut self, code: Code, input: VReg, immediate: impl Into<i64>) -> VReg {
        self.value_of(MachineInst { immediate: immediate.into(), ..inst(code) }, &[input])
    }

    #[inline]
    pub fn number(&mut self, immediate: i64) -> VReg {
        if i32::try_from(immediate).is_err() && numbers::steps(immediate).len() > MAX_NUMBER_STEPS {
            let literal = SymbolRef::Literal(self.body.constants().int(Type::I64, immediate));
            return self.load(Type::I64, Address::of(Reference::Symbol(literal)));
        }
        self.value_of(MachineInst { immediate, ..inst(Code::NUMBER) }, &[])
    }

    /// What the register of a constant holds: its value with its sign, but 1 for `true`.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<i64> {
        self.integer(value).map(|number| if number == -1 && self.type_of(value) == Type::I1 { 1 } else { number })
    }

    #[inline]
    pub fn width_of(&self, value: Value) -> u32 {
        bits_of(self.type_of(value))
    }

    /// A constant amount of a shift, brought into its range.
    pub fn amount(&self, amount: Value) -> Option<u32> {
        self.integer(amount).map(|number| number as u32 & (self.width_of(amount) - 1))
    }
}

//! Makes machine instructions from rows of the table.

use irkit_codegen::machine::{Address, MachineInst, Opcode, Operand, VReg};
use irkit_ir::Type;

use crate::features::Features;
use crate::rows::Code;
use crate::table::Condition;

irkit_codegen::define_lower!(crate::SystemZIsa { features: Features });

/// What a row reads. Registers come in the order of its arguments, and the others anywhere.
#[derive(Clone, Copy)]
pub enum Input {
    Register(VReg),
    /// Any address. It is made to fit the row.
    Memory(Address),
    Number(i64),
}

impl From<VReg> for Input {
    #[inline]
    fn from(vreg: VReg) -> Input {
        Input::Register(vreg)
    }
}

impl From<Address> for Input {
    #[inline]
    fn from(address: Address) -> Input {
        Input::Memory(address)
    }
}

#[inline]
pub fn inst(code: Code) -> MachineInst {
    MachineInst::new(Opcode::Target(code as u16), code.row().effects)
}

#[inline]
pub fn conditional(code: Code, condition: Condition) -> MachineInst {
    MachineInst { condition: condition.0, ..inst(code) }
}

/// The width of an integer or a pointer.
#[inline]
pub fn bits_of(ty: Type) -> u8 {
    ty.int_bits().unwrap_or(64) as u8
}

/// Chooses between rows for 32 and for 64 bits.
#[inline]
pub fn by_width(is_wide: bool, codes: [Code; 2]) -> Code {
    codes[usize::from(is_wide)]
}

/// An address that only stands for a number: the amount of a shift, or a lane.
pub fn amount(number: i64) -> Address {
    Address::default().plus(number)
}

impl Lower<'_, '_> {
    #[inline]
    pub fn has(&self, feature: Features) -> bool {
        self.features.contains(feature)
    }

    /// Emits a row and returns its result, if it has one. `implied` are the fixed operands that its text does not show.
    pub fn build(&mut self, mut machine: MachineInst, inputs: &[Input], implied: &[Operand]) -> Option<VReg> {
        let (code, mut address) = (Code::of(&machine).expect("the instruction is a row"), None);
        for input in inputs {
            match *input {
                Input::Memory(wanted) => address = Some(self.fit(code, wanted)),
                Input::Number(number) => machine.immediate = number,
                Input::Register(_) => {}
            }
        }
        let registers =
            inputs.iter().filter_map(|input| if let Input::Register(vreg) = input { Some(*vreg) } else { None });
        self.emit_row(machine, code.row().registers(), registers, implied, address)
    }

    /// A row with a result.
    #[inline]
    pub fn op(&mut self, code: Code, inputs: &[Input]) -> VReg {
        self.value_of(inst(code), inputs)
    }

    #[inline]
    pub fn value_of(&mut self, machine: MachineInst, inputs: &[Input]) -> VReg {
        self.build(machine, inputs, &[]).expect("the row has a result")
    }

    #[inline]
    pub fn act(&mut self, code: Code, inputs: &[Input]) {
        self.build(inst(code), inputs, &[]);
    }

    #[inline]
    pub fn with_number(&mut self, code: Code, value: VReg, number: i64) -> VReg {
        self.op(code, &[value.into(), Input::Number(number)])
    }

    /// A row with distinct operands, or the one that overwrites its first if the processor lacks those.
    #[inline]
    pub fn distinct(&mut self, code: Code, left: VReg, right: Input) -> VReg {
        let fallback = code.overwriting_form().filter(|_| !self.has(Features::DISTINCT_OPERANDS));
        self.op(fallback.unwrap_or(code), &[left.into(), right])
    }
}

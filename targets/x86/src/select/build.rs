//! Makes machine instructions from rows of the table. A row for vectors gets the `length` that [`Lower`] has just then, so
//! one pattern serves 16, 32 and 64 bytes.

use irkit_codegen::isa::rows;
use irkit_codegen::machine::{Address, MachineInst, Opcode, Operand, RegClass, VReg};
use irkit_ir::{Type, Value};
use smallvec::SmallVec;

use crate::features::Features;
use crate::forms::{Encoding, Variant};
use crate::instruction::Modifier;
use crate::registers::{HIGH_XMM_UNITS, length_of};
use crate::rows::Code;
use crate::table::{Condition, Row};

irkit_codegen::define_lower!(crate::X86Isa { features: Features, probes_stack: bool, length: u8 });

/// What stands for one argument of a row. A register that is only written needs none.
#[derive(Clone, Copy)]
pub enum Input {
    Register(VReg),
    /// An address that can be encoded.
    Memory(Address, Modifier),
    Number(i64),
}

impl Input {
    #[inline]
    pub fn at(address: Address) -> Input {
        Input::Memory(address, Modifier::Direct)
    }
}

impl From<VReg> for Input {
    #[inline]
    fn from(vreg: VReg) -> Input {
        Input::Register(vreg)
    }
}

/// The bytes of a legal scalar.
#[inline]
pub fn size_of(ty: Type) -> u8 {
    match ty {
        Type::I32 | Type::FLOAT => 4,
        Type::I1 | Type::I8 => 1,
        Type::I16 => 2,
        _ => 8,
    }
}

#[inline]
pub fn inst(code: Code, size: u8) -> MachineInst {
    MachineInst { size, ..MachineInst::new(Opcode::Target(code as u16), code.row().effects) }
}

#[inline]
pub fn conditional(code: Code, size: u8, condition: Condition) -> MachineInst {
    MachineInst { condition: condition.0, ..inst(code, size) }
}

/// Puts the number and the use of memory among the inputs into an instruction, and returns the address.
#[inline(always)]
fn take_in(inst: &mut MachineInst, row: &Row, inputs: &[Input]) -> Option<Address> {
    let mut memory = None;
    for input in inputs {
        match *input {
            Input::Register(_) => {}
            Input::Number(number) => inst.immediate = number,
            Input::Memory(address, modifier) => {
                (memory, inst.modifier) = (Some(address), modifier as u8);
                inst.effects |= row.digest.memory_effects;
            }
        }
    }
    memory
}

#[inline(always)]
fn registers_among(inputs: &[Input]) -> impl Iterator<Item = VReg> {
    inputs.iter().filter_map(|input| if let Input::Register(vreg) = input { Some(*vreg) } else { None })
}

impl Lower<'_, '_> {
    /// Emits an instruction, with `implied` operands in fixed registers. Returns the first register that it writes.
    /// A masked one takes the mask as its last input.
    pub fn build(&mut self, mut inst: MachineInst, inputs: &[Input], implied: &[Operand]) -> Option<VReg> {
        let code = Code::of(&inst).expect("the instruction is a row");
        let row = code.row();
        let address = take_in(&mut inst, row, inputs);
        if row.has_variants {
            return self.build_variant(code, inst, inputs, implied, address);
        }
        let registers = row.digest.operands(address.is_some()).registers();
        self.emit_row(inst, registers, registers_among(inputs), implied, address)
    }

    #[inline(never)]
    fn build_variant(
        &mut self,
        code: Code,
        mut inst: MachineInst,
        inputs: &[Input],
        implied: &[Operand],
        address: Option<Address>,
    ) -> Option<VReg> {
        let (row, has_avx) = (code.row(), self.has_avx());
        let length = row.length.unwrap_or(self.length);
        inst.condition |= Variant::of(length).0;
        self.mind_high_registers(code, length);
        let registers = || row.registers(has_avx, Variant(inst.condition), address.is_some());
        let mut values: SmallVec<[VReg; 6]> = registers_among(inputs).collect();
        if length > 16 {
            // A result has the class of what it overwrites, which must therefore be as long.
            for (register, value) in registers().filter(|it| it.access != rows::Access::Write).zip(&mut values) {
                if register.access == rows::Access::Modify {
                    *value = self.in_class(*value, register.class);
                }
            }
        }
        self.emit_row(inst, registers(), values, implied, address)
    }

    /// One instruction without an EVEX encoding keeps the whole function to the first 16 vector registers.
    #[inline]
    pub fn mind_high_registers(&mut self, code: Code, length: u8) {
        let row = code.row();
        if self.features.contains(Features::AVX512)
            && !row.forms.has(Encoding::Evex, length, self.features)
            && row.args(true).iter().any(|arg| arg.is_xmm())
        {
            self.function.frame.reserved |= HIGH_XMM_UNITS;
        }
    }

    /// An instruction with a result.
    #[inline]
    pub fn op(&mut self, code: Code, size: u8, inputs: &[Input]) -> VReg {
        let (code, size) = self.bitwise_stand_in(code).unwrap_or((code, size));
        if self.length > 16 {
            return self.wide_op(code, size, inputs);
        }
        self.build(inst(code, size), inputs, &[]).expect("the row has a result")
    }

    /// An instruction without one.
    #[inline]
    pub fn act(&mut self, code: Code, size: u8, inputs: &[Input]) {
        self.build(inst(code, size), inputs, &[]);
    }

    /// An instruction without a size, on two registers.
    pub fn combine(&mut self, code: Code, left: VReg, right: VReg) -> VReg {
        self.op(code, 0, &[left.into(), right.into()])
    }

    /// An instruction on a register and a number.
    #[inline]
    pub fn with_number(&mut self, code: Code, size: u8, value: VReg, number: i64) -> VReg {
        self.op(code, size, &[value.into(), Input::Number(number)])
    }

    /// Says which of the classes of `xmm` registers a new result has.
    pub fn as_class(&mut self, result: VReg, class: RegClass) -> VReg {
        self.function.classes[result] = Some(class);
        result
    }

    /// The same bits in a class of `xmm` registers.
    pub fn in_class(&mut self, value: VReg, class: RegClass) -> VReg {
        if self.function.class(value) == class {
            return value;
        }
        // A slot need not be aligned for more than 16 bytes.
        let length = length_of(class).min(length_of(self.function.class(value)));
        let code = if length > 16 { Code::VectorLoad } else { Code::VectorMove };
        let copy = self.at_length(length, |lower| lower.op(code, 0, &[value.into()]));
        self.as_class(copy, class)
    }

    /// A constant that an instruction can hold.
    #[inline]
    pub fn immediate(&self, value: Value) -> Option<i64> {
        self.integer(value).filter(|&number| i32::try_from(number).is_ok())
    }

    /// An integer of at least `size` bytes, in the memory that it is loaded from if that saves the load.
    #[inline]
    pub fn source(&mut self, value: Value, size: u8) -> Input {
        match self.foldable_load(value).filter(|_| size_of(self.type_of(value)) >= size) {
            Some(pointer) => self.memory_at(pointer),
            None => self.reg(value).into(),
        }
    }
}

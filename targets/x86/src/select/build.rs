//! Makes machine instructions from rows of the table.

use irkit_codegen::machine::{Address, Effects, MachineInst, Opcode, Operand, RegClass, VReg};
use irkit_ir::{Type, Value};
use smallvec::SmallVec;

use crate::features::Features;
use crate::instruction::Modifier;
use crate::registers::{FLOAT, GENERAL, VECTOR};
use crate::rows::{CODES, Code};
use crate::table::{Access, Condition, Field, Kind};

irkit_codegen::define_lower!(crate::X86Isa { features: Features, probes_stack: bool });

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

impl Lower<'_, '_> {
    /// Emits an instruction, with `implied` operands in fixed registers. Returns the register that it writes, if any.
    pub fn build(&mut self, mut inst: MachineInst, inputs: &[Input], implied: &[Operand]) -> Option<VReg> {
        let Opcode::Target(number) = inst.opcode else { unreachable!("the instruction is a row") };
        let (mut operands, mut inputs) = (SmallVec::<[Operand; 16]>::new(), inputs.iter().peekable());
        let (mut result, mut memory) = (None, None);
        for arg in CODES[number as usize].row().args {
            match (arg.field, arg.access, inputs.peek()) {
                (Field::Named(_), ..) => continue,
                (Field::Rm | Field::RmMemory, access, Some(&&Input::Memory(address, modifier))) => {
                    (memory, inst.modifier) = (Some(address), modifier as u8);
                    inst.effects |=
                        [Effects::LOADS, Effects::STORES, Effects::LOADS | Effects::STORES, Effects::empty()]
                            [access as usize];
                }
                (_, Access::Write, _) => {
                    let class = if arg.kind == Kind::Vector {
                        VECTOR
                    } else if arg.kind == Kind::Float {
                        FLOAT
                    } else {
                        GENERAL
                    };
                    operands.push(Operand::write(*result.insert(self.new_vreg(class))));
                    continue;
                }
                (_, Access::Modify, Some(&&Input::Register(old))) => {
                    let class = self.function.class(old);
                    operands.push(Operand::write_over(*result.insert(self.new_vreg(class)), operands.len() as u8 + 1));
                    operands.push(Operand::read(old));
                }
                (field, _, Some(&&Input::Register(vreg))) => {
                    let may_be_spilled =
                        field == Field::Rm && (arg.kind != Kind::Vector || self.function.class(vreg) == VECTOR);
                    operands.push(if may_be_spilled { Operand::read(vreg).anywhere() } else { Operand::read(vreg) });
                }
                (Field::Immediate(_), _, Some(&&Input::Number(number))) => inst.immediate = number,
                _ => unreachable!("the inputs match the row of {:?}", CODES[number as usize]),
            }
            inputs.next();
        }
        if !implied.is_empty() {
            operands.extend_from_slice(implied);
        }
        if let Some(address) = memory {
            inst.set_address(address).for_each(|operand| operands.push(operand));
        }
        self.emit(inst, &operands);
        result
    }

    /// An instruction with a result.
    #[inline]
    pub fn op(&mut self, code: Code, size: u8, inputs: &[Input]) -> VReg {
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

    /// Says which of the two classes of `xmm` registers a new result has.
    pub fn as_class(&mut self, result: VReg, class: RegClass) -> VReg {
        self.function.classes[result] = Some(class);
        result
    }

    /// The same bits in a class of `xmm` registers.
    pub fn in_class(&mut self, value: VReg, class: RegClass) -> VReg {
        if self.function.class(value) == class {
            return value;
        }
        let copy = self.op(Code::VectorMove, 0, &[value.into()]);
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

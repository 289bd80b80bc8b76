//! Makes machine instructions from rows of the table. A row for vectors gets the `length` that [`Lower`] has just then, so
//! one pattern serves 16, 32 and 64 bytes.

use irkit_codegen::machine::{Address, Effects, MachineInst, Opcode, Operand, RegClass, VReg};
use irkit_ir::{Type, Value};
use smallvec::SmallVec;

use crate::features::Features;
use crate::forms::{Encoding, Masking, Variant};
use crate::instruction::Modifier;
use crate::registers::{FLOAT, GENERAL, HIGH_XMM_UNITS, MASK, length_of, vector_class};
use crate::rows::{CODES, Code};
use crate::table::{Access, Arg, Condition, Field, Kind};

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

#[inline]
pub fn class_for(arg: &Arg, length: u8) -> RegClass {
    match arg.kind {
        Kind::Sized | Kind::General(_) | Kind::Target => GENERAL,
        Kind::Float => FLOAT,
        Kind::Mask => MASK,
        _ => vector_class(arg.width(0, length)),
    }
}

/// Whether an argument can be read from the spill slot of a class, which must have all its bytes. A rounding takes the
/// bits of the prefix that an address needs.
#[inline]
pub fn reads_slot(arg: &Arg, class: RegClass, variant: Variant) -> bool {
    let is_vector = matches!(arg.kind, Kind::Vector | Kind::Part(_) | Kind::Fixed(_));
    arg.field == Field::Rm
        && arg.access == Access::Read
        && (!is_vector || class != FLOAT && length_of(class) >= arg.width(0, variant.length()))
        && !variant.has_extra()
}

/// How an instruction uses an argument, given that a mask may keep lanes of its result.
#[inline]
pub fn access_of(arg: &Arg, masking: Masking) -> Access {
    if masking == Masking::Keep && arg.access == Access::Write && arg.kind != Kind::Mask {
        Access::Modify
    } else {
        arg.access
    }
}

impl Lower<'_, '_> {
    /// Emits an instruction, with `implied` operands in fixed registers. Returns the first register that it writes.
    /// A masked one takes the mask as its last input.
    pub fn build(&mut self, mut inst: MachineInst, inputs: &[Input], implied: &[Operand]) -> Option<VReg> {
        let Opcode::Target(number) = inst.opcode else { unreachable!("the instruction is a row") };
        let (mut operands, mut inputs) = (SmallVec::<[Operand; 16]>::new(), inputs.iter().peekable());
        let (mut result, mut memory) = (None, None);
        let (row, mut length, mut masking) = (CODES[number as usize].row(), 16, Masking::None);
        if row.has_variants {
            (length, masking) = (row.length.unwrap_or(self.length), Variant(inst.condition).masking());
            inst.condition |= Variant::of(length).0;
            self.mind_high_registers(CODES[number as usize], length);
        }
        let variant = Variant(if row.has_variants { inst.condition } else { 0 });
        let args = row.args(self.features.contains(Features::AVX));
        for arg in args {
            match (arg.field, access_of(arg, masking), inputs.peek()) {
                (Field::Named(_), ..) | (_, Access::Ignore, _) => continue,
                (Field::Rm | Field::RmMemory | Field::RmLanes, _, Some(&&Input::Memory(address, modifier))) => {
                    (memory, inst.modifier) = (Some(address), modifier as u8);
                    inst.effects |=
                        [Effects::LOADS, Effects::STORES, Effects::LOADS | Effects::STORES, Effects::empty()]
                            [arg.access as usize];
                }
                (_, Access::Write, _) => {
                    let new = self.new_vreg(class_for(arg, length));
                    operands.push(Operand::write(*result.get_or_insert(new)));
                    continue;
                }
                (_, Access::Modify, Some(&&Input::Register(old))) => {
                    let old = if length > 16 { self.in_class(old, class_for(arg, length)) } else { old };
                    let class = self.function.class(old);
                    let new = self.new_vreg(class);
                    result.get_or_insert(new);
                    operands.push(Operand::write_over(new, operands.len() as u8 + 1));
                    operands.push(Operand::read(old));
                }
                (_, _, Some(&&Input::Register(vreg))) => {
                    let may_be_spilled = reads_slot(arg, self.function.class(vreg), variant);
                    operands.push(if may_be_spilled { Operand::read(vreg).anywhere() } else { Operand::read(vreg) });
                }
                (Field::Immediate(_), _, Some(&&Input::Number(number))) => inst.immediate = number,
                _ => unreachable!("the inputs match the row of {:?}", CODES[number as usize]),
            }
            inputs.next();
        }
        if masking != Masking::None
            && let Some(&Input::Register(mask)) = inputs.next()
        {
            // A gather or a scatter clears its mask.
            if args.iter().any(|arg| arg.field == Field::RmLanes) {
                operands.push(Operand::write_over(self.new_vreg(MASK), operands.len() as u8 + 1));
            }
            operands.push(Operand::read(mask));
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

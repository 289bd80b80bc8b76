//! An instruction with all its registers and offsets known, ready to be encoded or printed.

use irkit_codegen::machine::{PReg, SymbolRef};

use crate::rows::Code;
use crate::table::{Condition, Row};

/// How an address reaches its symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Modifier {
    /// By its distance from the instruction.
    #[default]
    Direct,
    /// The address is that of the symbol's entry in the global offset table.
    Got,
    /// The same for an entry with a variable's offset from the thread pointer.
    GotThreadOffset,
    /// That offset itself.
    ThreadOffset,
    /// The argument of `__tls_get_addr`.
    ThreadDescriptor,
    /// There is no symbol, and the address is relative to the thread pointer.
    ThreadSegment,
}

impl Modifier {
    pub const ALL: [Modifier; 6] = [
        Self::Direct,
        Self::Got,
        Self::GotThreadOffset,
        Self::ThreadOffset,
        Self::ThreadDescriptor,
        Self::ThreadSegment,
    ];
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    pub base: Option<PReg>,
    pub index: Option<PReg>,
    pub shift: u8,
    pub offset: i32,
    /// Without a base, it makes the address relative to the next instruction.
    pub symbol: Option<SymbolRef>,
    pub modifier: Modifier,
}

impl Memory {
    #[inline]
    pub fn at(base: PReg, offset: i32) -> Memory {
        Memory { base: Some(base), offset, ..Memory::default() }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Rm {
    Register(PReg),
    Memory(Memory),
}

impl From<PReg> for Rm {
    #[inline]
    fn from(register: PReg) -> Rm {
        Rm::Register(register)
    }
}

impl From<Memory> for Rm {
    #[inline]
    fn from(memory: Memory) -> Rm {
        Rm::Memory(memory)
    }
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub row: &'static Row,
    pub size: u8,
    pub condition: Condition,
    /// The register of the argument that is neither `vex` nor `rm`.
    pub reg: PReg,
    pub vex: PReg,
    pub rm: Rm,
    pub immediate: i64,
}

impl Instruction {
    #[inline]
    pub fn new(code: Code, size: u8) -> Instruction {
        Instruction::of(code.row(), size)
    }

    #[inline]
    pub fn of(row: &'static Row, size: u8) -> Instruction {
        Instruction {
            row,
            size,
            condition: Condition(0),
            reg: PReg(0),
            vex: PReg(0),
            rm: Rm::Register(PReg(0)),
            immediate: 0,
        }
    }

    #[inline]
    pub fn reg(self, reg: PReg) -> Instruction {
        Instruction { reg, ..self }
    }

    #[inline]
    pub fn rm(self, rm: impl Into<Rm>) -> Instruction {
        Instruction { rm: rm.into(), ..self }
    }

    #[inline]
    pub fn immediate(self, immediate: i64) -> Instruction {
        Instruction { immediate, ..self }
    }
}

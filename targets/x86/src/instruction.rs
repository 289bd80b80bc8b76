//! An instruction with all its registers and offsets known, ready to be encoded or printed.

use irkit_codegen::machine::{PReg, SymbolRef};

use crate::features::Features;
use crate::forms::{Encoding, Variant};
use crate::registers::HIGH_XMM_UNITS;
use crate::rows::Code;
use crate::table::{Arg, Condition, Row};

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
    /// The entry with the address of the descriptor by which Apple's systems find a thread-local variable.
    ThreadVariable,
}

impl Modifier {
    pub const ALL: [Modifier; 7] = [
        Self::Direct,
        Self::Got,
        Self::GotThreadOffset,
        Self::ThreadOffset,
        Self::ThreadDescriptor,
        Self::ThreadSegment,
        Self::ThreadVariable,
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
    pub encoding: Encoding,
    pub variant: Variant,
    /// It counts if the variant is masked.
    pub mask: PReg,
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
            encoding: row.encoding,
            variant: Variant::of(row.length.unwrap_or(16)),
            mask: PReg(0),
            reg: PReg(0),
            vex: PReg(0),
            rm: Rm::Register(PReg(0)),
            immediate: 0,
        }
    }

    #[inline]
    pub fn args(&self) -> &'static [Arg] {
        self.row.args(self.encoding != Encoding::Legacy)
    }

    #[inline]
    pub fn length(self, length: u8) -> Instruction {
        Instruction { variant: Variant::of(length), ..self }
    }

    /// The bytes of an argument's register.
    #[inline]
    pub fn width(&self, arg: &Arg) -> u8 {
        arg.width(self.size, self.variant.length())
    }

    /// The register of an argument whose field is a selector.
    pub fn selector(&self) -> PReg {
        crate::registers::xmm(self.immediate as u8 >> 4)
    }

    pub fn needs_evex(&self) -> bool {
        let in_rm = match self.rm {
            Rm::Register(register) => register,
            Rm::Memory(memory) => memory.index.unwrap_or(PReg(0)),
        };
        self.variant.needs_evex()
            || [self.reg, self.vex, in_rm].into_iter().any(|register| HIGH_XMM_UNITS.contains(register))
    }

    /// In the encoding that a function with AVX gives it: VEX where that will do.
    pub fn with_avx(self, features: Features) -> Instruction {
        let (forms, length) = (&self.row.forms, self.variant.length());
        let has_vex = forms.needs(Encoding::Vex, length).is_some();
        let encoding = match () {
            _ if self.needs_evex() => Encoding::Evex,
            _ if forms.has(Encoding::Vex, length, features) => Encoding::Vex,
            _ if forms.has(Encoding::Evex, length, features) => Encoding::Evex,
            _ if has_vex => Encoding::Vex,
            _ => self.row.encoding,
        };
        Instruction { encoding, ..self }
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

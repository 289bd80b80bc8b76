//! An instruction whose registers and displacement are known, and its bytes.

use irkit_codegen::emit::object::elf;
use irkit_codegen::machine::{PReg, SymbolRef};

use crate::registers::{R0, number};
use crate::rows::Code;
use crate::table::{Arg, Condition, Row, field};

/// Two of these are a branch that is never taken.
const PADDING: u8 = 0x07;

pub fn pad(out: &mut Vec<u8>, count: usize) {
    out.resize(out.len() + count, PADDING);
}

/// What the distance to a symbol leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Modifier {
    Direct,
    /// Its entry in the procedure linkage table.
    Procedure,
    /// Its entry in the global offset table.
    Global,
    /// The entry there that holds its offset from the thread pointer.
    ThreadOffset,
}

impl Modifier {
    pub const ALL: [Modifier; 4] = [Modifier::Direct, Modifier::Procedure, Modifier::Global, Modifier::ThreadOffset];

    pub fn relocation(self) -> u32 {
        [elf::R_390_PC32DBL, elf::R_390_PLT32DBL, elf::R_390_GOTENT, elf::R_390_TLS_IEENT][self as usize]
    }

    pub fn suffix(self) -> &'static str {
        ["", "@PLT", "@GOT", "@INDNTPOFF"][self as usize]
    }
}

/// `r0` stands for no register.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub base: PReg,
    pub index: PReg,
    pub offset: i32,
}

impl Memory {
    #[inline]
    pub const fn at(base: PReg, offset: i32) -> Memory {
        Memory { base, index: R0, offset }
    }

    pub fn plus(self, offset: i32) -> Memory {
        Memory { offset: self.offset + offset, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub code: Code,
    /// One for each argument that has a register of its own.
    pub registers: [PReg; 4],
    pub immediate: i64,
    pub condition: Condition,
    pub lane_size: u8,
    pub memory: Memory,
    pub symbol: Option<(SymbolRef, Modifier)>,
    /// From the symbol, or without one from the instruction itself.
    pub distance: i64,
}

impl Instruction {
    #[inline]
    pub fn new(code: Code, given: &[PReg]) -> Instruction {
        let mut registers = [R0; 4];
        registers[..given.len()].copy_from_slice(given);
        Instruction {
            code,
            registers,
            immediate: 0,
            condition: Condition::ALWAYS,
            lane_size: 1,
            memory: Memory::at(R0, 0),
            symbol: None,
            distance: 0,
        }
    }

    #[inline]
    pub fn at(self, memory: Memory) -> Instruction {
        Instruction { memory, ..self }
    }

    #[inline]
    pub fn with(self, immediate: i64) -> Instruction {
        Instruction { immediate, ..self }
    }

    /// What the mnemonic has for the size of the lanes.
    pub fn lane_suffix(&self) -> &'static str {
        match (self.code, self.lane_size) {
            // `vmlh` is another instruction.
            (Code::VML, 2) => "hw",
            (_, size) => ["b", "h", "f", "g"][size.trailing_zeros() as usize],
        }
    }

    /// Appends the bytes. The distance to a symbol is left to a relocation of the last four.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        self.encode_as(self.code.row(), out);
    }

    /// The same by any row, since those for inline assembly have no code.
    #[inline]
    pub fn encode_as(&self, row: &Row, out: &mut Vec<u8>) {
        let size = row.size();
        let (mut bits, mut next) = (row.bits << (64 - 8 * size), 0);
        let mut put = |at: u8, width: u8, value: i64| bits |= (field(value, width, false) as u64) << (64 - at - width);
        let mut next_register = || {
            next += 1;
            i64::from(number(self.registers[next - 1]))
        };
        for arg in row.args {
            match *arg {
                Arg::Register { at, .. } => {
                    let number = next_register();
                    put(at, 4, number);
                    if number >= 16 {
                        // The fifth bits of the registers at 8, 12, 16 and 32 have a field of their own.
                        put(34 + at.min(20) / 4, 1, 1);
                    }
                }
                Arg::Number { at, bits, from, .. } => put(at, bits, self.immediate >> from),
                Arg::Memory { at, is_indexed, is_long } => {
                    let Memory { base, index, offset } = self.memory;
                    put(at, 4, number(base).into());
                    put(at + 4, 12, offset.into());
                    if is_indexed {
                        put(at - 4, 4, number(index).into());
                    }
                    if is_long {
                        put(at + 16, 8, (offset >> 12).into());
                    }
                }
                Arg::OtherMemory { at } => {
                    put(at, 4, next_register());
                    put(at + 4, 12, self.immediate >> 8);
                }
                Arg::Length => put(8, 8, self.immediate),
                Arg::Relative { bits } if self.symbol.is_none() => put(16, bits, self.distance >> 1),
                Arg::Condition { at } => put(at, 4, self.condition.0.into()),
                Arg::Lanes { at, .. } => put(at, 4, self.lane_size.trailing_zeros().into()),
                Arg::Relative { .. } | Arg::Fixed(_) => {}
            }
        }
        out.extend_from_slice(&bits.to_be_bytes());
        out.truncate(out.len() - 8 + usize::from(size));
    }
}

//! Inline assembly as one line of the stream, which no island may part.
//!
//! For an object it is assembled once beforehand, to learn its size. For text only a bound on the size is known, so all
//! offsets become estimates. They are too large, which is safe for whatever must be near enough.

use irkit_codegen::Result;
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::encode::inline_asm::Expanded;
use irkit_codegen::machine::{MachineFunction, Opcode};

use super::stream::{Line, Stream};
use crate::ThumbIsa;
use crate::assembly::add_it_blocks;

pub struct Statement {
    pub expanded: Expanded,
    align_log2: u8,
    size: u32,
}

/// By their numbers in the function. There are none if all are empty.
pub fn prepare(isa: &ThumbIsa, function: &MachineFunction, assembler: &Assembler) -> Result<Vec<Option<Statement>>> {
    let mut all: Vec<_> = function.statements.iter().map(|_| None).collect();
    if function.statements.iter().all(|statement| statement.template.is_empty()) {
        return Ok(all);
    }
    let insts = function.order.iter().flat_map(|&block| function.block_insts(block));
    for inst in insts.filter(|inst| inst.opcode == Opcode::Assembly) {
        let mut expanded = Expanded::new(function, inst, isa, assembler)?;
        let (size, align_log2) = if assembler.is_text() {
            expanded.text = add_it_blocks(&expanded.text).unwrap_or(expanded.text);
            (expanded.most_bytes(isa), 0)
        } else {
            expanded.measure(isa, assembler, function.blocks.len())?
        };
        if size % 2 == 1 {
            irkit_codegen::unsupported!("inline assembly of an odd number of bytes");
        }
        all[inst.immediate as usize] = Some(Statement { expanded, align_log2, size });
    }
    Ok(all)
}

impl Stream {
    /// It starts at its own strictest alignment, so that its size does not depend on its place.
    pub(super) fn put_assembly(&mut self, number: usize, statement: &Statement) {
        let Statement { align_log2, size, .. } = *statement;
        let most_bytes = size + ((1 << align_log2) - 1) / 2 * 2;
        self.make_room(most_bytes);
        self.push(Line::Assembly { number, align_log2 }, most_bytes);
    }
}

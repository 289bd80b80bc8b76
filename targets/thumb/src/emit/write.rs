//! Writes lines as machine code or as text.

use irkit_codegen::Result;
use irkit_codegen::emit::assembly::{put, write_name, write_offset};
use irkit_codegen::emit::macho::{THROUGH_POINTER, pointer_name};
use irkit_codegen::emit::object::{elf, macho};
use irkit_codegen::encode::assembler::Assembler;
use irkit_codegen::machine::SymbolRef;
use irkit_ir::Block;

use super::assembly::Statement;
use super::constant_islands::{Access, Constant};
use super::forms::{MARKS_REGION, PC_AHEAD, TABLES, constant_load};
use super::stream::{Line, Stream};
use crate::ThumbIsa;
use crate::assembly::pad;
use crate::instruction::Instruction;

use crate::rows::Code;

struct Writer<'a, 'b> {
    assembler: &'a mut Assembler<'b>,
    is_darwin: bool,
    /// A label at the start of the function.
    start: Block,
}

pub fn write(
    isa: &ThumbIsa,
    stream: &Stream,
    statements: &[Option<Statement>],
    assembler: &mut Assembler,
) -> Result<()> {
    let (start, mut next_label) = (Block::new(stream.labels.len()), stream.labels.len() + 1);
    if !assembler.is_text() {
        assembler.bind(start);
    }
    let mut writer = Writer { assembler, is_darwin: isa.system.is_darwin, start };
    let mut sources = stream.sources.iter().peekable();
    for (index, line) in stream.lines.iter().enumerate() {
        while let Some(&(_, source)) = sources.next_if(|source| source.0 <= index) {
            writer.assembler.locate(source);
        }
        match *line {
            Line::Plain(inst) => writer.put(inst),
            Line::Label(label) => writer.assembler.bind(label),
            Line::Linked(inst, symbol) => writer.linked(inst, symbol),
            Line::Branch(branch) => writer.assembler.branch(branch.forms(), branch.detail(), branch.target),
            Line::LoadConstant(load, label) => {
                let (forms, detail) = constant_load(load);
                writer.assembler.branch(forms, detail, label)
            }
            Line::Table { index, label, ref targets } => {
                let detail = u32::from(index.0) | if writer.is_darwin { MARKS_REGION } else { 0 };
                writer.assembler.table(
                    &TABLES,
                    detail,
                    label,
                    &stream.table_targets[targets.start as usize..targets.end as usize],
                )
            }
            Line::Island { ref constants, size } => {
                writer.island(&stream.islands.constants[constants.start as usize..constants.end as usize], size)
            }
            Line::Assembly { number, align_log2 } => {
                if align_log2 > 1 {
                    writer.assembler.align(align_log2, pad);
                }
                let statement = statements[number].as_ref().expect("the statement is prepared");
                statement.expanded.write(isa, writer.assembler, &mut next_label)?;
            }
        }
    }
    Ok(())
}

/// The relocation by which an instruction names a symbol.
pub fn relocation_of(code: Code, is_darwin: bool) -> u32 {
    match code {
        Code::MoveLow => elf::R_ARM_THM_MOVW_ABS_NC,
        Code::MoveHigh => elf::R_ARM_THM_MOVT_ABS,
        _ if is_darwin => macho::ARM_THUMB_RELOC_BR22.into(),
        // The ABI's name for this one is `R_ARM_THM_CALL`.
        Code::Call => elf::R_ARM_THM_PC22,
        _ => elf::R_ARM_THM_JUMP24,
    }
}

impl Writer<'_, '_> {
    fn text(&mut self, text: &str) {
        self.assembler.out().extend_from_slice(text.as_bytes());
    }

    fn label(&mut self, label: Block) {
        self.assembler.write_symbol(SymbolRef::Block(label));
    }

    #[inline]
    fn put(&mut self, inst: Instruction) {
        self.assembler.count(inst.code.row().size());
        if self.assembler.is_text() { inst.print(self.assembler.out(), &[]) } else { inst.encode(self.assembler.out()) }
    }

    /// Prints an instruction with what `write` writes in the place of its immediate.
    fn print_with(&mut self, inst: Instruction, write: impl FnOnce(&mut Self)) {
        let start = self.assembler.out().len();
        write(self);
        let symbolic = self.assembler.out().split_off(start);
        inst.print(self.assembler.out(), &symbolic);
        self.assembler.count(inst.code.row().size());
    }

    fn linked(&mut self, inst: Instruction, symbol: SymbolRef) {
        let half = match inst.code {
            Code::MoveLow => Some("#:lower16:("),
            Code::MoveHigh => Some("#:upper16:("),
            _ => None,
        };
        if self.assembler.is_text() {
            return self.print_with(inst, |writer| {
                writer.text(half.unwrap_or_default());
                writer.assembler.write_symbol(symbol);
                write_offset(writer.assembler.out(), inst.immediate.into());
                writer.text(half.map_or("", |_| ")"));
            });
        }
        let immediate = if half.is_some() { inst.immediate & 0xffff } else { -(PC_AHEAD as i32) };
        self.put(Instruction { immediate, ..inst });
        self.assembler.relocate(4, relocation_of(inst.code, self.is_darwin), symbol, 0);
    }

    fn darwin_text(&mut self, text: &str) {
        self.text(if self.is_darwin { text } else { "" });
    }

    fn island(&mut self, constants: &[(Block, Constant)], size: u32) {
        self.assembler.align(2, pad);
        if !self.assembler.is_text() {
            constants.iter().for_each(|&(label, constant)| self.encode_constant(label, constant));
            return self.assembler.mark_data(size);
        }
        self.darwin_text("\t.data_region\n");
        constants.iter().for_each(|&(label, constant)| self.print_constant(label, constant));
        self.darwin_text("\t.end_data_region\n");
    }

    fn encode_constant(&mut self, label: Block, constant: Constant) {
        self.assembler.bind(label);
        let (symbol, offset, access, anchor) = match constant {
            Constant::Word(bits) => return self.assembler.out().extend(bits.to_le_bytes()),
            Constant::Double(bits) => return self.assembler.out().extend(bits.to_le_bytes()),
            Constant::Symbol { symbol, offset, access, anchor } => (symbol, offset, access, anchor),
        };
        self.assembler.out().extend(if self.is_darwin { 0 } else { offset }.to_le_bytes());
        let ahead = anchor.map_or(0, |_| i64::from(PC_AHEAD));
        if self.is_darwin {
            let kind = if anchor.is_some() { macho::ARM_RELOC_SECTDIFF } else { macho::ARM_RELOC_VANILLA };
            let pointer = if access == Access::Indirect { THROUGH_POINTER } else { 0 };
            anchor.inspect(|&anchor| self.assembler.hold_distance(4, [self.start, anchor], 0));
            self.assembler.relocate(4, u32::from(kind) | pointer, symbol, i64::from(offset) - ahead);
        } else {
            anchor.inspect(|&anchor| self.assembler.hold_distance(4, [anchor, label], i64::from(offset) - ahead));
            self.assembler.relocate(4, elf_relocation(access, anchor.is_some()).0, symbol, 0);
        }
    }

    fn print_constant(&mut self, label: Block, constant: Constant) {
        self.assembler.bind(label);
        self.assembler.count(constant.size());
        let out = self.assembler.out();
        let (symbol, offset, access, anchor) = match constant {
            Constant::Word(bits) => return put(out, format_args!("\t.long\t{bits:#x}\n")),
            Constant::Double(bits) => {
                return put(out, format_args!("\t.long\t{:#x}, {:#x}\n", bits as u32, bits >> 32));
            }
            Constant::Symbol { symbol, offset, access, anchor } => (symbol, offset, access, anchor),
        };
        let (_, suffix, relocation) =
            if self.is_darwin { (0, "", "") } else { elf_relocation(access, anchor.is_some()) };
        let name = self.assembler.symbols.name(symbol, self.assembler.function);
        // The GNU assembler misreads a suffix after a name with escapes.
        let is_apart = !suffix.is_empty() && name.iter().any(|byte| b"\"\\\n".contains(byte));
        if is_apart {
            put(self.assembler.out(), format_args!("\t.reloc\t., {relocation}, "));
            self.assembler.write_symbol(symbol);
            self.text("\n");
        }
        self.text("\t.long\t");
        if is_apart {
            self.text("0");
        } else if self.is_darwin && access == Access::Indirect {
            write_name(self.assembler.out(), &pointer_name(&name));
            self.assembler.relocate(0, THROUGH_POINTER, symbol, 0);
        } else {
            self.assembler.write_symbol(symbol);
            self.text(suffix);
        }
        write_offset(self.assembler.out(), offset.into());
        if let Some(anchor) = anchor {
            self.text("-(");
            self.label(anchor);
            self.text("+4");
            // What a suffix stands for is relative to the word itself.
            if !suffix.is_empty() {
                self.text("-");
                self.label(label);
            }
            self.text(")");
        }
        self.text("\n");
    }
}

/// The relocation of a word, the suffix that asks an assembler for it, and then its name.
fn elf_relocation(access: Access, is_relative: bool) -> (u32, &'static str, &'static str) {
    match access {
        Access::Direct => (if is_relative { elf::R_ARM_REL32 } else { elf::R_ARM_ABS32 }, "", ""),
        Access::Indirect => (elf::R_ARM_GOT_PREL, "(GOT_PREL)", "R_ARM_GOT_PREL"),
        Access::ThreadOffset => (elf::R_ARM_TLS_LE32, "(TPOFF)", "R_ARM_TLS_LE32"),
        Access::IndirectThreadOffset => (elf::R_ARM_TLS_IE32, "(GOTTPOFF)", "R_ARM_TLS_IE32"),
        Access::ThreadDescriptor => (elf::R_ARM_TLS_GD32, "(TLSGD)", "R_ARM_TLS_GD32"),
    }
}

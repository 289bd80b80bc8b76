//! Inline assembly. Selection reads the constraints; after allocation the operands are put into the template, and the
//! text is passed on or, for an object file, assembled from the target's own table.

mod data;
mod expression;
mod frames;
mod macros;
mod sections;
mod size;
mod source;
mod stack_sizes;

pub use expression::Sum;
use irkit_ir::Symbol;
pub(crate) use macros::{Extent, expand};
pub(crate) use sections::{SectionText, sections};
pub use source::{Declaration, Source, split_operands, split_word, statements};
pub use stack_sizes::STACK_SIZE_ATTRIBUTE;

use crate::Result;
use crate::encode::assembler::{Assembler, Buffers};
use crate::isa::template;
use crate::machine::{Argument, MachineFunction, MachineInst, SymbolRef};

/// With the value `intel`, a function's own instructions are written in Intel's syntax.
pub const SYNTAX_ATTRIBUTE: &str = "irkit-asm-syntax";

/// A target's assembly language.
pub trait Syntax {
    /// A symbol is written by `name`. `None` if the modifier does not apply.
    fn spell(&self, argument: Argument, modifier: Option<char>, is_intel: bool, name: &str) -> Option<String>;

    /// Whether a directive says that the next label is that of a function.
    fn marks_function(&self, _directive: &str) -> bool {
        false
    }

    /// The character that starts a comment, as `//` always does. Zero if there is none.
    fn comment(&self) -> char;

    /// The directive of all targets that one of this target means. `.ident` has no effect.
    fn synonym<'a>(&self, directive: &'a str) -> &'a str {
        directive
    }

    /// Appends the machine code of one instruction, or follows a directive of the target's own. `None` if it is unknown.
    fn assemble(&self, instruction: &str, source: &mut Source) -> Option<()>;

    /// Follows the last statement. `None` if more were needed.
    fn finish(&self, _source: &mut Source) -> Option<()> {
        Some(())
    }

    /// For a target that picks its branches in text too: the most bytes that an assembler makes of one instruction.
    fn longest_instruction(&self) -> Option<u32> {
        None
    }

    /// Appends no-ops.
    fn padding(&self) -> fn(&mut Vec<u8>, usize);

    /// The relocation for an address in a word of this many bytes.
    fn word_relocation(&self, size: u8) -> Option<u32>;

    /// Whether such a word holds what is added to the address.
    fn holds_addends(&self) -> bool {
        false
    }

    /// The relocation for the distance from a word of this many bytes to an address.
    fn distance_relocation(&self, _size: u8) -> Option<u32> {
        None
    }

    /// For `.cfi_` directives: the number of a register.
    fn dwarf_register(&self, _name: &str) -> Option<u16> {
        None
    }

    /// For `.cfi_` directives: the offset of the CFA at a function's entry. Without it they are refused.
    fn entry_frame_offset(&self) -> Option<i32> {
        None
    }
}

/// The text of an [`Opcode::Assembly`](crate::machine::Opcode::Assembly), with its operands filled in.
pub struct Expanded {
    pub text: String,
    /// The symbols that were written into it.
    named: Vec<(String, SymbolRef)>,
    is_intel: bool,
    /// The start of the names of the labels that are made for it.
    stem: String,
}

impl Expanded {
    pub fn new(
        function: &MachineFunction,
        inst: &MachineInst,
        syntax: &dyn Syntax,
        assembler: &Assembler,
    ) -> Result<Expanded> {
        let (statement, operands) = (&function.statements[inst.immediate as usize], function.operands(inst));
        let (symbols, within, mut named) = (assembler.symbols, assembler.function, Vec::new());
        let unique = format!("{}_{}", within.index(), inst.immediate);
        let private = symbols.temporary_prefix();
        let text = template::expand(statement, &unique, private, syntax.comment(), |number, modifier| {
            let argument = match *statement.arguments.get(number)? {
                Argument::Register(index, ty) => Argument::Register(operands[index].register(), ty),
                Argument::Memory(index) => Argument::Memory(operands[index].register()),
                Argument::Number(number) => Argument::Number(number),
                Argument::Symbol(symbol, offset) => Argument::Symbol(symbol, offset),
                Argument::Label(index) => Argument::Symbol(SymbolRef::Block(function.targets(inst)[index]), 0),
            };
            let mut name = Vec::new();
            if let Argument::Symbol(symbol, _) = argument {
                irkit_emit::assembly::write_name(&mut name, &symbols.name(symbol, within));
                named.push((String::from_utf8_lossy(&name).into_owned(), symbol));
            }
            syntax.spell(argument, modifier, statement.is_intel, &String::from_utf8_lossy(&name))
        })?;
        Ok(Expanded { text, named, is_intel: statement.is_intel, stem: format!("{}asm{unique}", symbols.label_prefix) })
    }

    /// Its labels are numbered from `next_label`.
    pub fn write(&self, syntax: &dyn Syntax, assembler: &mut Assembler, next_label: &mut usize) -> Result<()> {
        let Expanded { text, named, is_intel, stem } = self;
        if !assembler.is_text() {
            let mut parts = sections(expand(text, syntax.comment(), Extent::Statement)?, *is_intel, stem);
            let own = parts.remove(0).statements;
            set_aside(parts, named, stem, assembler);
            return Source::new(assembler, syntax, next_label, named.clone(), *is_intel).assemble(&own);
        }
        named.iter().for_each(|&(_, symbol)| assembler.mention(symbol));
        let (before, after) = if *is_intel { ("\t.intel_syntax noprefix\n", "\t.att_syntax\n") } else { ("", "") };
        assembler.out().extend_from_slice(format!("{before}\t{text}\n{after}").as_bytes());
        if syntax.longest_instruction().is_some() && !text.is_empty() {
            assembler.estimate(self.most_bytes(syntax));
        }
        Ok(())
    }

    /// A bound on what an assembler makes of the text.
    pub fn most_bytes(&self, syntax: &dyn Syntax) -> u32 {
        let longest = syntax.longest_instruction().expect("the target counts the bytes of its text");
        let expanded = expand(&self.text, syntax.comment(), Extent::Statement);
        size::most_bytes(&expanded.unwrap_or_else(|_| statements(&self.text, syntax.comment())), longest)
    }

    /// The size of its machine code and the logarithm of its strictest alignment, from which that size counts.
    pub fn measure(&self, syntax: &dyn Syntax, like: &Assembler, mut block_count: usize) -> Result<(u32, u8)> {
        let mut buffers = Buffers::default();
        let mut assembler = Assembler::new(like.symbols, like.function, false, &mut buffers);
        for named in &self.named {
            if let SymbolRef::Block(block) = named.1 {
                assembler.bind(block);
            }
        }
        self.write(syntax, &mut assembler, &mut block_count)?;
        let code = assembler.finish(&MachineFunction::default())?;
        Ok((code.bytes.len() as u32, code.align_log2))
    }
}

/// Writes an [`Opcode::Assembly`](crate::machine::Opcode::Assembly). Its labels are numbered from `next_label`.
pub fn emit(
    function: &MachineFunction,
    inst: &MachineInst,
    syntax: &dyn Syntax,
    assembler: &mut Assembler,
    next_label: &mut usize,
) -> Result<()> {
    Expanded::new(function, inst, syntax, assembler)?.write(syntax, assembler, next_label)
}

/// Keeps what a statement puts in other sections until the functions are joined. There a block needs a name.
fn set_aside(parts: Vec<SectionText>, named: &[(String, SymbolRef)], stem: &str, assembler: &mut Assembler) {
    if parts.is_empty() {
        return;
    }
    let mut outer: Vec<(String, SymbolRef)> = Vec::new();
    for (name, mut symbol) in named.iter().cloned() {
        if outer.iter().any(|known| known.0 == name) {
            continue;
        }
        if let SymbolRef::Block(block) = symbol {
            symbol = SymbolRef::External(Symbol::new(format!("{stem}_block{}", block.index())));
            assembler.export(block, symbol);
            assembler.declare(symbol, Declaration::Defined);
        }
        outer.push((name, symbol));
    }
    parts.into_iter().for_each(|part| assembler.set_aside(SectionText { named: outer.clone(), ..part }));
}

//! Inline assembly. Selection reads the constraints; after allocation the operands are put into the template, and the
//! text is passed on or, for an object file, assembled from the target's own table.

mod constraints;
mod data;
mod expression;
mod frames;
mod macros;
mod sections;
mod size;
mod source;
mod stack_sizes;
mod template;

pub(crate) use constraints::allowed;
pub use constraints::{codes, tie};
pub use expression::Sum;
use irkit_ir::{InlineAsm, Symbol, Type};
pub(crate) use macros::{Extent, expand};
pub(crate) use sections::{SectionText, sections};
pub use source::{Declaration, Source, split_operands, split_word, statements};
pub use stack_sizes::STACK_SIZE_ATTRIBUTE;
pub(crate) use template::replace_operands;

use crate::Result;
use crate::assembler::{Assembler, Buffers};
use crate::machine::{MachineFunction, MachineInst, PReg, RegClass, SymbolRef, Units};

/// With the value `intel`, a function's own instructions are written in Intel's syntax.
pub const SYNTAX_ATTRIBUTE: &str = "irkit-asm-syntax";

/// What stands for `$0`, `$1` and so on. `R` is the number of a machine operand until its register is known.
#[derive(Clone, Copy)]
pub enum Argument<R = PReg> {
    Register(R, Type),
    /// The memory that a register points to.
    Memory(R),
    Number(i64),
    Symbol(SymbolRef, i64),
    /// The indirect target of a `callbr` with this number.
    Label(usize),
}

impl Argument {
    /// A number or a symbol, with no mark before it. The symbol is written by `name`.
    pub fn as_constant(self, modifier: Option<char>, name: &str) -> Option<String> {
        match (self, modifier) {
            (Argument::Number(number), Some('n')) => Some(number.wrapping_neg().to_string()),
            (_, Some(letter)) if !"acl".contains(letter) => None,
            (Argument::Number(number), _) => Some(number.to_string()),
            (Argument::Symbol(_, 0), _) => Some(name.into()),
            (Argument::Symbol(_, offset), _) => Some(format!("{name}{offset:+}")),
            _ => None,
        }
    }
}

/// One use of inline assembly. The instruction's immediate is its number in the function.
pub struct Statement {
    pub template: Vec<u8>,
    pub is_intel: bool,
    pub arguments: Vec<Argument<usize>>,
}

/// Where a constraint lets an operand be.
#[derive(Clone)]
pub enum Allowed {
    Class(RegClass),
    Register(PReg),
    /// A general register that is never allocated, and holds nothing from one instruction to the next.
    Spare(PReg),
    Memory,
    Numbers(std::ops::RangeInclusive<i64>),
    NumbersThat(fn(i64) -> bool),
    /// A number or the address of a symbol.
    Constant,
}

/// A target's assembly language.
pub trait Syntax {
    /// The meaning of a letter, or of a register's name in braces, for a value of a legal type.
    fn constraint(&self, code: &str, ty: Type) -> Option<Allowed>;

    /// All that a register in braces covers.
    fn units(&self, code: &str) -> Units {
        match self.constraint(code, Type::I64) {
            Some(Allowed::Register(register) | Allowed::Spare(register)) => register.bit(),
            _ => 0,
        }
    }

    /// For a constraint that no class of registers stands for: the names in braces of the registers that would do, or of
    /// the pairs for a value of two words.
    fn choices(&self, _code: &str, _is_pair: bool) -> &'static [&'static [&'static str]] {
        &[]
    }

    /// The text that puts a condition of the flags in the operand with this number, for an output such as `{@ccz}`.
    fn flag_output(&self, _code: &str, _number: usize, _is_intel: bool) -> Option<String> {
        None
    }

    /// A symbol is written by `name`. `None` if the modifier does not apply.
    fn spell(&self, argument: Argument, modifier: Option<char>, is_intel: bool, name: &str) -> Option<String>;

    /// The character that starts a comment.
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

    /// Appends no-ops.
    fn padding(&self) -> fn(&mut Vec<u8>, usize);

    /// The relocation for an address in a word of this many bytes.
    fn word_relocation(&self, size: u8) -> Option<u32>;

    /// Whether such a word holds what is added to the address.
    fn holds_addends(&self) -> bool {
        false
    }

    /// One instruction that does what an intrinsic of the target does.
    fn intrinsic(&self, _name: &str) -> Option<TargetIntrinsic> {
        None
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

    /// For a `callbr` with outputs: text that puts a small number in an `i32` operand and jumps, and keeps the flags.
    fn set_and_jump(&self, _operand: usize, _number: usize, _label: &str, _is_intel: bool) -> Option<String> {
        None
    }

    /// Plans for the operands that are in registers which no allocator hands out, if there are any. Each constraint
    /// comes with its type, if it is that of a direct input or output.
    fn stage(&self, _operands: &[(&str, Option<Type>)], _is_intel: bool) -> Option<Staging> {
        None
    }
}

/// Text around a statement that moves some of its operands between memory and their registers.
#[derive(Default)]
pub struct Staging {
    /// In these, such an operand is its memory.
    pub before: String,
    pub after: String,
    /// In the statement itself it is a register: for each operand's number and modifier, the name.
    pub names: Vec<(usize, Option<char>, String)>,
    pub clobbers: Vec<String>,
}

pub struct TargetIntrinsic {
    pub assembly: InlineAsm,
    /// Its vectors are two or four times as long as the instruction's, and each 128 bits are done alone.
    pub is_doubled: bool,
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
        let private = symbols.private_prefix();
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
        Ok(())
    }

    /// A bound on what an assembler makes of the text, if no instruction is longer than `longest`.
    pub fn most_bytes(&self, syntax: &dyn Syntax, longest: u32) -> u32 {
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

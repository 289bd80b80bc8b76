//! Inline assembly. Selection reads the constraints; after allocation the operands are put into the template, and the
//! text is passed on or, for an object file, assembled from the target's own table.

mod expression;
mod source;
mod template;

pub use expression::Sum;
use irkit_ir::{InlineAsm, Type};
pub use source::{Declaration, Source};
pub(crate) use source::{SectionChoice, sections, statements};

use crate::Result;
use crate::assembler::Assembler;
use crate::machine::{MachineFunction, MachineInst, PReg, RegClass, SymbolRef};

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

/// One use of inline assembly. The instruction's immediate is its number in the function.
pub struct Statement {
    pub template: Vec<u8>,
    pub is_intel: bool,
    pub arguments: Vec<Argument<usize>>,
}

/// Where a constraint lets an operand be.
#[derive(Clone, PartialEq, Eq)]
pub enum Allowed {
    Class(RegClass),
    Register(PReg),
    Memory,
    Numbers(std::ops::RangeInclusive<i64>),
    /// A number or the address of a symbol.
    Constant,
}

/// A target's assembly language.
pub trait Syntax {
    /// The meaning of a letter, or of a register's name in braces, for a value of a legal type.
    fn constraint(&self, code: &str, ty: Type) -> Option<Allowed>;

    /// The text that puts a condition of the flags in the operand with this number, for an output such as `{@ccz}`.
    fn flag_output(&self, code: &str, number: usize, is_intel: bool) -> Option<String>;

    /// A symbol is written by `name`. `None` if the modifier does not apply.
    fn spell(&self, argument: Argument, modifier: Option<char>, is_intel: bool, name: &str) -> Option<String>;

    /// The character that starts a comment.
    fn comment(&self) -> char;

    /// Appends the machine code of one instruction. `None` if it is unknown.
    fn assemble(&self, instruction: &str, source: &mut Source) -> Option<()>;

    /// Appends no-ops.
    fn padding(&self) -> fn(&mut Vec<u8>, usize);

    /// The relocation for an address in a word of this many bytes.
    fn word_relocation(&self, size: u8) -> Option<u32>;

    /// One instruction that does what an intrinsic of the target does.
    fn intrinsic(&self, name: &str) -> Option<TargetIntrinsic>;
}

pub struct TargetIntrinsic {
    pub assembly: InlineAsm,
    /// Its vectors are twice as long as the instruction's, and each half is done alone.
    pub is_doubled: bool,
}

/// Writes an [`Opcode::Assembly`](crate::machine::Opcode::Assembly). Its labels are numbered from `next_label`.
pub fn emit(
    function: &MachineFunction,
    inst: &MachineInst,
    syntax: &dyn Syntax,
    assembler: &mut Assembler,
    next_label: &mut usize,
) -> Result<()> {
    let (statement, operands) = (&function.statements[inst.immediate as usize], function.operands(inst));
    let (symbols, within, mut named) = (assembler.symbols, assembler.function, Vec::new());
    let unique = format!("{}_{}", within.index(), inst.immediate);
    let text = template::expand(statement, &unique, syntax.comment(), |number, modifier| {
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
    if !assembler.is_text() {
        return Source::new(assembler, syntax, next_label, named, statement.is_intel)
            .assemble(&statements(&text, syntax.comment()));
    }
    named.into_iter().for_each(|(_, symbol)| assembler.mention(symbol));
    let (before, after) = if statement.is_intel { ("\t.intel_syntax noprefix\n", "\t.att_syntax\n") } else { ("", "") };
    assembler.out().extend_from_slice(format!("{before}\t{text}\n{after}").as_bytes());
    Ok(())
}

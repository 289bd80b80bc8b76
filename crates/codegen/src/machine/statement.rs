//! Inline assembly as part of machine code.

use irkit_ir::Type;

use super::{PReg, SymbolRef};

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

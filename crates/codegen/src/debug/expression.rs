//! Where a variable is, from an address and a `DIExpression`.

use gimli::DwOp;
use gimli::write::Expression;
use irkit_ir::metadata::dwarf::{self, operand_count};

use super::nodes::View;

const OP_DEREF_SIZE: u64 = 0x94;

/// A variable, or a part of one.
pub struct Piece {
    /// The offset and size of the part in bits.
    fragment: Option<(u64, u64)>,
    start: Start,
    operations: Vec<u64>,
}

/// What is on the stack before the operations.
#[derive(Clone, Copy)]
pub enum Start {
    Nothing,
    Frame { register: u16, offset: i64 },
    Symbol(gimli::write::Address),
    ThreadLocal(gimli::write::Address),
}

/// Each operation with its operands; the last may lack some.
fn split(mut elements: &[u64]) -> impl Iterator<Item = &[u64]> {
    std::iter::from_fn(move || elements.split_off(..(1 + operand_count(*elements.first()?)).min(elements.len())))
}

impl Piece {
    /// `operations` come before those of the expression. `None` if it uses one that only LLVM has.
    pub fn new(start: Start, mut operations: Vec<u64>, expression: Option<View>) -> Option<Piece> {
        let fields = expression.map_or(&[][..], View::fields);
        let elements: Vec<u64> = fields.iter().map(|field| field.as_int()).collect::<Option<_>>()?;
        let mut fragment = None;
        for operation in split(&elements) {
            match *operation {
                [dwarf::OP_FRAGMENT, offset, size] => fragment = Some((offset, size)),
                [dwarf::OP_CONSTU | dwarf::OP_CONSTS | dwarf::OP_PLUS_UCONST | OP_DEREF_SIZE, _] => {
                    operations.extend(operation)
                }
                [code @ ..0x100] if operand_count(code) == 0 => operations.push(code),
                _ => return None,
            }
        }
        let is_nowhere = matches!(start, Start::Nothing) && operations.is_empty();
        (!is_nowhere).then_some(Piece { fragment, start, operations })
    }

    /// Whether the operations give the variable's value, and not its address.
    pub fn is_value(&self) -> bool {
        self.operations.last() == Some(&dwarf::OP_STACK_VALUE) && self.operations.len() > 1
    }

    /// The value of a whole variable that is only a number.
    pub fn as_constant(&self) -> Option<u64> {
        match (self.fragment, self.start, &self.operations[..]) {
            (None, Start::Nothing, &[dwarf::OP_CONSTU | dwarf::OP_CONSTS, number, dwarf::OP_STACK_VALUE]) => {
                Some(number)
            }
            _ => None,
        }
    }

    fn write(&self, out: &mut Expression) {
        match self.start {
            Start::Nothing => {}
            Start::Frame { register, offset } => out.op_breg(gimli::Register(register), offset),
            Start::Symbol(address) => out.op_addr(address),
            Start::ThreadLocal(address) => {
                out.op_addr(address);
                out.op(gimli::DW_OP_form_tls_address);
            }
        }
        for operation in split(&self.operations) {
            match *operation {
                [dwarf::OP_CONSTU, number] => out.op_constu(number),
                [dwarf::OP_CONSTS, number] => out.op_consts(number as i64),
                [dwarf::OP_PLUS_UCONST, number] => out.op_plus_uconst(number),
                [OP_DEREF_SIZE, size] => out.op_deref_size(size as u8),
                _ => out.op(DwOp(operation[0] as u8)),
            }
        }
    }
}

/// The location of a variable from those of its parts. Of parts that overlap, the first counts.
pub fn location(pieces: &mut [Piece]) -> Option<Expression> {
    pieces.sort_by_key(|piece| piece.fragment);
    let (mut out, mut end) = (Expression::new(), 0);
    let close = |out: &mut Expression, bits: u64| {
        if bits.is_multiple_of(8) { out.op_piece(bits / 8) } else { out.op_bit_piece(bits, 0) }
    };
    for piece in &*pieces {
        let Some((offset, size)) = piece.fragment else {
            piece.write(&mut out);
            break;
        };
        let Some(gap) = offset.checked_sub(end) else { continue };
        if gap > 0 {
            close(&mut out, gap);
        }
        piece.write(&mut out);
        close(&mut out, size);
        end = offset.saturating_add(size);
    }
    (!pieces.is_empty()).then_some(out)
}

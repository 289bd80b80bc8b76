//! Where a variable is, from an address and a `DIExpression`.

use gimli::constants::*;
use gimli::write::{Address, Writer};
use irkit_emit::dwarf::Recorder;
use irkit_emit::leb128;
use irkit_ir::metadata::dwarf::{self, operand_count};
use smallvec::SmallVec;

use super::nodes::View;

const OP_DEREF_SIZE: u64 = 0x94;

/// Encoded operations.
#[derive(Clone, Default)]
pub struct Expression {
    bytes: SmallVec<[u8; 16]>,
    /// Each with the number of bytes that come before it.
    addresses: Vec<(usize, Address)>,
}

impl Expression {
    pub fn raw(bytes: &[u8]) -> Expression {
        Expression { bytes: bytes.into(), addresses: Vec::new() }
    }

    pub fn with(mut self, operation: DwOp) -> Expression {
        self.bytes.push(operation.0);
        self
    }

    pub fn with_number(self, operation: DwOp, number: u64) -> Expression {
        self.with(operation).encoded(|out| leb128::unsigned(out, number))
    }

    fn with_signed(self, number: i64) -> Expression {
        self.encoded(|out| leb128::signed(out, number))
    }

    fn encoded(mut self, encode: impl FnOnce(&mut &mut [u8]) -> std::io::Result<usize>) -> Expression {
        let mut buffer = [0; 10];
        let length = encode(&mut &mut buffer[..]).expect("any number fits");
        self.bytes.extend_from_slice(&buffer[..length]);
        self
    }

    fn with_address(mut self, address: Address) -> Expression {
        self.addresses.push((self.bytes.len() + 1, address));
        self.with(DW_OP_addr)
    }

    /// Writes its length and its bytes.
    pub fn write(&self, address_size: u8, out: &mut Recorder) -> gimli::write::Result<()> {
        out.write_uleb128((self.bytes.len() + self.addresses.len() * usize::from(address_size)) as u64)?;
        let mut written = 0;
        for &(at, address) in &self.addresses {
            out.write(&self.bytes[std::mem::replace(&mut written, at)..at])?;
            out.write_address(address, address_size)?;
        }
        out.write(&self.bytes[written..])
    }
}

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
    Symbol(Address),
    ThreadLocal(Address),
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

    fn append_to(&self, out: Expression) -> Expression {
        let start = match self.start {
            Start::Nothing => out,
            Start::Frame { register: register @ ..32, offset } => {
                out.with(DwOp(DW_OP_breg0.0 + register as u8)).with_signed(offset)
            }
            Start::Frame { register, offset } => out.with_number(DW_OP_bregx, register.into()).with_signed(offset),
            Start::Symbol(address) => out.with_address(address),
            Start::ThreadLocal(address) => out.with_address(address).with(DW_OP_form_tls_address),
        };
        split(&self.operations).fold(start, |out, operation| match *operation {
            [dwarf::OP_CONSTS, number] => out.with(DW_OP_consts).with_signed(number as i64),
            [OP_DEREF_SIZE, size] => out.with(DW_OP_deref_size).with(DwOp(size as u8)),
            [code, number] => out.with_number(DwOp(code as u8), number),
            _ => out.with(DwOp(operation[0] as u8)),
        })
    }
}

/// The location of a variable from those of its parts. Of parts that overlap, the first counts.
pub fn location(pieces: &mut [Piece]) -> Option<Expression> {
    pieces.sort_by_key(|piece| piece.fragment);
    let (mut out, mut end) = (Expression::default(), 0);
    let close = |out: Expression, bits: u64| match bits % 8 {
        0 => out.with_number(DW_OP_piece, bits / 8),
        _ => out.with_number(DW_OP_bit_piece, bits).with_signed(0),
    };
    for piece in &*pieces {
        let Some((offset, size)) = piece.fragment else { return Some(piece.append_to(out)) };
        let Some(gap) = offset.checked_sub(end) else { continue };
        out = close(piece.append_to(if gap > 0 { close(out, gap) } else { out }), size);
        end = offset.saturating_add(size);
    }
    (!pieces.is_empty()).then_some(out)
}

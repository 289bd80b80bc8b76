//! DWARF expressions, and the pieces of a variable's location.

use gimli::constants::*;
use gimli::write::{Address, Writer};
use irkit_emit::dwarf::Recorder;
use irkit_emit::leb128;
use irkit_ir::Field;
use irkit_ir::metadata::dwarf;
use irkit_ir::metadata::steps::Elements;
use smallvec::SmallVec;

use super::addresses::AddressTable;

const OP_DEREF_SIZE: u64 = 0x94;
const OP_TAG_OFFSET: u64 = 0x1002;

/// The offset and the size in bits.
pub type Fragment = Option<(u64, u64)>;

/// Encoded operations.
#[derive(Default, PartialEq)]
pub struct Expression {
    bytes: SmallVec<[u8; 16]>,
    /// Each with the number of bytes that come before it, the last of which is `DW_OP_addr`.
    addresses: Vec<(usize, Address)>,
}

impl Clone for Expression {
    /// The derived one copies byte by byte.
    #[inline]
    fn clone(&self) -> Expression {
        let addresses = if self.addresses.is_empty() { Vec::new() } else { self.addresses.clone() };
        Expression { bytes: SmallVec::from_slice(&self.bytes), addresses }
    }
}

impl Expression {
    pub fn raw(bytes: &[u8]) -> Expression {
        Expression { bytes: bytes.into(), addresses: Vec::new() }
    }

    #[inline]
    pub fn with(mut self, operation: DwOp) -> Expression {
        self.bytes.push(operation.0);
        self
    }

    pub fn with_number(self, operation: DwOp, number: u64) -> Expression {
        match number {
            ..0x80 => self.with(operation).with(DwOp(number as u8)),
            _ => self.with(operation).encoded(|out| leb128::unsigned(out, number)),
        }
    }

    #[inline]
    pub fn with_register(self, register: u16) -> Expression {
        if register < 32 {
            self.with(DwOp(DW_OP_reg0.0 + register as u8))
        } else {
            self.with_number(DW_OP_regx, register.into())
        }
    }

    fn with_signed(self, number: i64) -> Expression {
        match number {
            -0x40..0x40 => self.with(DwOp(number as u8 & 0x7f)),
            _ => self.encoded(|out| leb128::signed(out, number)),
        }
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

    fn with_all(mut self, more: &Expression) -> Expression {
        self.addresses.extend(more.addresses.iter().map(|&(at, address)| (self.bytes.len() + at, address)));
        self.bytes.extend_from_slice(&more.bytes);
        self
    }

    /// `None` if it has addresses.
    #[inline]
    pub fn plain_bytes(&self) -> Option<&[u8]> {
        self.addresses.is_empty().then_some(&self.bytes)
    }

    pub fn addresses_mut(&mut self) -> impl Iterator<Item = &mut Address> {
        self.addresses.iter_mut().map(|placed| &mut placed.1)
    }

    /// The same with the indices of its addresses, for a unit that can have no relocations.
    pub fn indexed(&self, table: &mut AddressTable) -> Expression {
        let (mut out, mut copied) = (Expression::default(), 0);
        for &(at, address) in &self.addresses {
            out.bytes.extend_from_slice(&self.bytes[std::mem::replace(&mut copied, at)..at - 1]);
            let is_offset = self.bytes.get(at) == Some(&DW_OP_form_tls_address.0);
            out = out.with_number(if is_offset { DW_OP_constx } else { DW_OP_addrx }, table.index(address));
        }
        out.with_all(&Expression::raw(&self.bytes[copied..]))
    }

    pub fn size(&self, address_size: u8) -> usize {
        self.bytes.len() + self.addresses.len() * usize::from(address_size)
    }

    /// Writes its length and its bytes.
    pub fn write(&self, address_size: u8, out: &mut Recorder) -> gimli::write::Result<()> {
        out.write_uleb128(self.size(address_size) as u64)?;
        self.write_bytes(address_size, out)
    }

    pub fn write_bytes(&self, address_size: u8, out: &mut Recorder) -> gimli::write::Result<()> {
        let mut written = 0;
        for &(at, address) in &self.addresses {
            out.write(&self.bytes[std::mem::replace(&mut written, at)..at])?;
            out.write_address(address, address_size)?;
        }
        out.write(&self.bytes[written..])
    }
}

/// A variable, or a part of one.
#[derive(Clone, PartialEq)]
pub struct Piece {
    fragment: Fragment,
    pub expression: Expression,
}

/// What is pushed before some operations.
#[derive(Clone, Copy)]
pub enum Start {
    Nothing,
    Number(u64),
    Frame {
        register: u16,
        offset: i64,
    },
    /// What a register held when the function was entered.
    Entry(u16),
    Symbol(Address),
    ThreadLocal(Address),
}

fn is_standard(operation: &[u64]) -> bool {
    match *operation {
        [dwarf::OP_CONSTU | dwarf::OP_CONSTS | dwarf::OP_PLUS_UCONST | OP_DEREF_SIZE | OP_TAG_OFFSET, _] => true,
        [code @ ..0x100] => dwarf::operand_count(code) == 0,
        _ => false,
    }
}

/// The elements of a `DIExpression` with these fields, and its fragment.
pub fn elements_of(fields: &[Field]) -> Option<(Elements, Fragment)> {
    let mut elements: Elements = fields.iter().map(|field| field.as_int()).collect::<Option<_>>()?;
    let Some(&[dwarf::OP_FRAGMENT, offset, size]) = dwarf::operations(&elements).last() else {
        return Some((elements, None));
    };
    elements.truncate(elements.len() - 3);
    Some((elements, Some((offset, size))))
}

impl Piece {
    pub fn empty(fragment: Fragment) -> Piece {
        Piece { fragment, expression: Expression::default() }
    }

    pub fn in_register(self, register: u16) -> Piece {
        Piece { expression: self.expression.with_register(register), ..self }
    }

    pub fn of_bytes(self, bytes: &[u8]) -> Piece {
        Piece {
            expression: self
                .expression
                .with_number(DW_OP_implicit_value, bytes.len() as u64)
                .with_all(&Expression::raw(bytes)),
            ..self
        }
    }

    /// `None` if an operation is one that only LLVM has.
    pub fn checked_then(self, start: Start, elements: &[u64]) -> Option<Piece> {
        dwarf::operations(elements).all(is_standard).then(|| self.then(start, elements))
    }

    pub fn then(self, start: Start, elements: &[u64]) -> Piece {
        let number = |out: Expression, number: u64| match number {
            ..32 => out.with(DwOp(DW_OP_lit0.0 + number as u8)),
            _ => out.with_number(DW_OP_constu, number),
        };
        let out = self.expression;
        let start = match start {
            Start::Nothing => out,
            Start::Number(value) => number(out, value),
            Start::Frame { register: register @ ..32, offset } => {
                out.with(DwOp(DW_OP_breg0.0 + register as u8)).with_signed(offset)
            }
            Start::Frame { register, offset } => out.with_number(DW_OP_bregx, register.into()).with_signed(offset),
            Start::Entry(register) => {
                let inner = Expression::default().with_register(register);
                out.with_number(DW_OP_entry_value, inner.bytes.len() as u64).with_all(&inner)
            }
            Start::Symbol(address) => out.with_address(address),
            Start::ThreadLocal(address) => out.with_address(address).with(DW_OP_form_tls_address),
        };
        let expression = dwarf::operations(elements).fold(start, |out, operation| match *operation {
            [OP_TAG_OFFSET, _] => out,
            [dwarf::OP_CONSTU, value] => number(out, value),
            [dwarf::OP_CONSTS, value] => out.with(DW_OP_consts).with_signed(value as i64),
            [OP_DEREF_SIZE, size] => out.with(DW_OP_deref_size).with(DwOp(size as u8)),
            [code, value] => out.with_number(DwOp(code as u8), value),
            _ => out.with(DwOp(operation[0] as u8)),
        });
        Piece { expression, ..self }
    }
}

/// The location of a variable from those of its parts. Of parts that overlap, the first counts.
pub fn location<'a>(pieces: impl IntoIterator<Item = &'a Piece>) -> Option<Expression> {
    let mut pieces: SmallVec<[&Piece; 4]> = pieces.into_iter().collect();
    pieces.sort_by_key(|piece| piece.fragment);
    let (mut out, mut end) = (Expression::default(), 0);
    let close = |out: Expression, bits: u64| match bits % 8 {
        0 => out.with_number(DW_OP_piece, bits / 8),
        _ => out.with_number(DW_OP_bit_piece, bits).with_signed(0),
    };
    for piece in &pieces {
        let Some((offset, size)) = piece.fragment else { return Some(piece.expression.clone()) };
        let Some(gap) = offset.checked_sub(end).filter(|_| size > 0) else { continue };
        out = close(if gap > 0 { close(out, gap) } else { out }.with_all(&piece.expression), size);
        end = offset.saturating_add(size);
    }
    (end > 0).then_some(out)
}

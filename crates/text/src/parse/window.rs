//! A view of one line that is laid out as LLVM prints it. It has a fixed size, so that no read needs a bounds check.

use irkit_ir::{Align, Type};

use crate::chunk::{leading_digits, name_length, places_of};

/// A line must be shorter than this. Positions wrap at it, and a line that got so far is refused at its end.
const REACH: usize = 256;
/// The most bytes that are looked at in one place.
const WIDEST: usize = 32;

/// A type's text with the comma after it, padded with zeros.
pub type TypeText = [u64; WIDEST / 8];

/// A scalar type, and how to know it from the eight bytes that it starts.
#[derive(Clone, Copy)]
struct Scalar {
    text: u64,
    mask: u64,
    ty: Type,
    length: u32,
}

/// The second and third bytes tell the common scalars apart, so one comparison confirms any of them.
const fn scalar_slot(second: u8, third: u8) -> usize {
    second.wrapping_add(third) as usize
}

static SCALARS: [Scalar; 256] = {
    // A name of two bytes is listed with each byte that may follow it.
    #[rustfmt::skip]
    let rows: [(&[u8], u32, Type); 12] = [
        (b"ptr", 3, Type::PTR), (b"i16", 3, Type::I16), (b"i32", 3, Type::I32), (b"i64", 3, Type::I64),
        (b"i8 ", 2, Type::I8), (b"i8,", 2, Type::I8), (b"i8\n", 2, Type::I8),
        (b"i1 ", 2, Type::I1), (b"i1,", 2, Type::I1), (b"i1\n", 2, Type::I1),
        (b"float", 5, Type::FLOAT), (b"double", 6, Type::DOUBLE),
    ];
    let (mut table, mut row) = ([Scalar { text: 1, mask: 0, ty: Type::VOID, length: 0 }; 256], 0);
    while row < rows.len() {
        let ((name, length, ty), mut padded) = (rows[row], [0; 8]);
        padded.split_at_mut(name.len()).0.copy_from_slice(name);
        let slot = &mut table[scalar_slot(name[1], name[2])];
        assert!(slot.mask == 0, "each scalar has a slot of its own");
        *slot = Scalar { text: u64::from_le_bytes(padded), mask: (1 << (8 * name.len())) - 1, ty, length };
        row += 1;
    }
    table
};

/// No method knows where a word ends. The caller makes sure of that by asking for what must follow.
#[derive(Clone, Copy)]
pub struct Window<'a> {
    bytes: &'a [u8; REACH + WIDEST],
    pub at: usize,
}

impl<'a> Window<'a> {
    /// `None` near the end of the text.
    #[inline(always)]
    pub fn new(text: &'a [u8], start: usize) -> Option<Self> {
        Some(Window { bytes: text.get(start..)?.first_chunk()?, at: 0 })
    }

    #[inline(always)]
    pub fn is_in_reach(&self) -> bool {
        self.at < REACH
    }

    #[inline(always)]
    pub fn ahead<const N: usize>(&self) -> &'a [u8; N] {
        const { assert!(N <= WIDEST) };
        self.bytes[self.at % REACH..].first_chunk().expect("the window has room after its reach")
    }

    #[inline(always)]
    pub fn eat<const N: usize>(&mut self, text: &[u8; N]) -> bool {
        let found = self.ahead() == text;
        if found {
            self.at += N;
        }
        found
    }

    #[inline(always)]
    pub fn literal<const N: usize>(&mut self, text: &[u8; N]) -> Option<()> {
        self.eat(text).then_some(())
    }

    #[inline(always)]
    pub fn number(&mut self) -> Option<u32> {
        let (number, length) = leading_digits(*self.ahead())?;
        self.at += length;
        Some(number)
    }

    /// A short word and the space after it.
    #[inline(always)]
    pub fn word(&mut self) -> Option<&'a [u8]> {
        let chunk = self.ahead();
        let word = chunk.get(..name_length(chunk))?;
        self.at += word.len();
        self.literal(b" ").map(|()| word)
    }

    #[inline(always)]
    pub fn scalar(&mut self) -> Option<Type> {
        let chunk: &[u8; 8] = self.ahead();
        let scalar = &SCALARS[scalar_slot(chunk[1], chunk[2])];
        (u64::from_le_bytes(*chunk) & scalar.mask == scalar.text).then(|| {
            self.at += scalar.length as usize;
            scalar.ty
        })
    }

    /// What stands up to the next comma, if that is near, and how far it is.
    #[inline(always)]
    pub fn type_text(&self) -> Option<(TypeText, usize)> {
        static KEPT: [[u8; WIDEST]; 2] = [[u8::MAX; WIDEST], [0; WIDEST]];
        let chunk: &[u8; WIDEST] = self.ahead();
        let commas = places_of(chunk.first_chunk()?, b',') | places_of(chunk.last_chunk()?, b',') << 16;
        let length = (commas != 0).then(|| commas.trailing_zeros() as usize)?;
        let kept: &[u8; WIDEST] = KEPT.as_flattened()[WIDEST - 1 - length..].first_chunk()?;
        let word = |bytes: &[u8; WIDEST], index: usize| u64::from_le_bytes(bytes.as_chunks().0[index]);
        Some((
            [
                word(chunk, 0) & word(kept, 0),
                word(chunk, 1) & word(kept, 1),
                word(chunk, 2) & word(kept, 2),
                word(chunk, 3) & word(kept, 3),
            ],
            length,
        ))
    }

    /// `, align N`
    #[inline(always)]
    pub fn alignment(&mut self) -> Option<Align> {
        self.literal(b", align ")?;
        let bytes = match *self.ahead() {
            [digit @ b'1'..=b'8', ..b'0'] => {
                self.at += 1;
                u32::from(digit - b'0')
            }
            _ => self.number()?,
        };
        Align::new(bytes.into())
    }

    /// Makes sure that the instruction ends here, and moves on to the next one or stays before the attachments.
    #[inline(always)]
    pub fn end(&mut self) -> Option<()> {
        let (is_in_reach, chunk) = (self.is_in_reach(), *self.ahead::<4>());
        // After a type, a word with an `a` could be its address space.
        if u32::from_le_bytes(chunk) << 8 == u32::from_le_bytes(*b"\0\n  ")
            && matches!(chunk[3], b'%' | b'#' | b'b'..=b'z')
        {
            self.at += 3;
        } else if !matches!(chunk, [b',', b' ', b'!', _]) {
            return None;
        }
        is_in_reach.then_some(())
    }
}

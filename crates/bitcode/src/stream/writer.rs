//! Writing blocks and records.

use super::format::*;

/// An abbreviation that has been defined in the stream.
#[derive(Clone)]
pub struct Abbreviated {
    id: u64,
    encodings: Box<[Encoding]>,
}

struct OpenBlock {
    /// Where the block's length goes.
    length_at: usize,
    outer_id_width: u32,
    outer_next_id: u64,
}

pub struct Writer {
    bytes: Vec<u8>,
    /// Fewer than 32 bits that are not in `bytes` yet.
    pending: u64,
    pending_count: u32,
    id_width: u32,
    next_id: u64,
    open: Vec<OpenBlock>,
}

impl Writer {
    pub fn new() -> Self {
        Self::for_content(TOP_LEVEL_WIDTH)
    }

    /// A writer for what is inside one block, so that blocks can be written apart and joined by [`Writer::splice`].
    pub fn for_content(id_width: u32) -> Self {
        Self {
            bytes: Vec::new(),
            pending: 0,
            pending_count: 0,
            id_width,
            next_id: FIRST_ABBREVIATION,
            open: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }

    /// Ends the block of [`Writer::for_content`].
    pub fn finish_content(mut self) -> Vec<u8> {
        self.fixed(END_BLOCK, self.id_width);
        self.finish()
    }

    #[inline]
    pub fn fixed(&mut self, value: u64, width: u32) {
        debug_assert!(width <= 32 && value >> width == 0, "{value} does not fit in {width} bits");
        self.pending |= value << self.pending_count;
        self.pending_count += width;
        if self.pending_count >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            self.pending >>= 32;
            self.pending_count -= 32;
        }
    }

    #[inline]
    pub fn variable(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    /// In bits.
    pub fn position(&self) -> u64 {
        self.bytes.len() as u64 * 8 + u64::from(self.pending_count)
    }

    /// Fills 64 zero bits that end at a position, and at least 32 bits before the present one.
    pub fn patch(&mut self, end: u64, value: u64) {
        let (start, shifted) = (end as usize / 8 - 8, (u128::from(value) << (end % 8)).to_le_bytes());
        self.bytes[start..].iter_mut().zip(shifted).for_each(|(byte, bits)| *byte |= bits);
    }

    fn align(&mut self) {
        self.fixed(0, self.pending_count.wrapping_neg() % 32);
    }

    fn header(&mut self, kind: u32, id_width: u32, words: usize) {
        self.fixed(ENTER_BLOCK, self.id_width);
        self.variable(kind.into(), 8);
        self.variable(id_width.into(), 4);
        self.align();
        self.fixed(words as u64, 32);
    }

    pub fn enter(&mut self, kind: u32, id_width: u32) {
        self.header(kind, id_width, 0);
        let length_at = self.bytes.len() - 4;
        self.open.push(OpenBlock { length_at, outer_id_width: self.id_width, outer_next_id: self.next_id });
        (self.id_width, self.next_id) = (id_width, FIRST_ABBREVIATION);
    }

    pub fn exit(&mut self) {
        self.fixed(END_BLOCK, self.id_width);
        self.align();
        let block = self.open.pop().expect("a block is open");
        let words = ((self.bytes.len() - block.length_at) / 4 - 1) as u32;
        self.bytes[block.length_at..][..4].copy_from_slice(&words.to_le_bytes());
        (self.id_width, self.next_id) = (block.outer_id_width, block.outer_next_id);
    }

    pub fn splice(&mut self, kind: u32, id_width: u32, content: &[u8]) {
        self.header(kind, id_width, content.len() / 4);
        self.bytes.extend_from_slice(content);
    }

    /// Inside [`BLOCK_INFO`], says which kind of block the next abbreviations are for. Blocks of that kind must not
    /// define their own.
    pub fn describe(&mut self, kind: u32) {
        self.record(SET_BLOCK, &[kind.into()]);
        self.next_id = FIRST_ABBREVIATION;
    }

    pub fn define(&mut self, encodings: &[Encoding]) -> Abbreviated {
        self.fixed(DEFINE_ABBREVIATION, self.id_width);
        self.variable(encodings.len() as u64, 5);
        for &encoding in encodings {
            let (kind, width) = match encoding {
                Encoding::Literal(value) => {
                    self.fixed(1, 1);
                    self.variable(value, 8);
                    continue;
                }
                Encoding::Fixed(width) => (1, Some(width)),
                Encoding::Variable(width) => (2, Some(width)),
                Encoding::Array => (3, None),
                Encoding::Char6 => (4, None),
                Encoding::Blob => (5, None),
            };
            self.fixed(kind << 1, 4);
            if let Some(width) = width {
                self.variable(width.into(), 5);
            }
        }
        self.next_id += 1;
        Abbreviated { id: self.next_id - 1, encodings: encodings.into() }
    }

    pub fn record(&mut self, code: u32, fields: &[u64]) {
        self.fixed(UNABBREVIATED, self.id_width);
        self.variable(code.into(), 6);
        self.variable(fields.len() as u64, 6);
        for &field in fields {
            self.variable(field, 6);
        }
    }

    /// A record of some numbers and then a string.
    pub fn string_record(&mut self, code: u32, fields: &[u64], string: &[u8]) {
        let fields: Vec<u64> = fields.iter().copied().chain(string.iter().map(|&byte| byte.into())).collect();
        self.record(code, &fields);
    }

    /// Uses the abbreviation if the record fits it.
    pub fn abbreviated(&mut self, abbreviation: &Abbreviated, code: u32, fields: &[u64]) {
        let (scalars, element) = match abbreviation.encodings[1..] {
            [ref scalars @ .., Encoding::Array, element] => (scalars, Some(element)),
            ref scalars => (scalars, None),
        };
        let fitting = fields.split_at_checked(scalars.len()).filter(|(head, tail)| {
            fits(abbreviation.encodings[0], code.into())
                && scalars.iter().zip(*head).all(|(&encoding, &field)| fits(encoding, field))
                && tail.iter().all(|&field| element.is_some_and(|element| fits(element, field)))
        });
        let Some((head, tail)) = fitting else { return self.record(code, fields) };
        self.scalars(abbreviation, code, head);
        if let Some(element) = element {
            self.variable(tail.len() as u64, 6);
            for &field in tail {
                self.scalar(element, field);
            }
        }
    }

    pub fn blob(&mut self, abbreviation: &Abbreviated, code: u32, fields: &[u64], blob: &[u8]) {
        self.scalars(abbreviation, code, fields);
        self.variable(blob.len() as u64, 6);
        self.align();
        self.bytes.extend_from_slice(blob);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    fn scalars(&mut self, abbreviation: &Abbreviated, code: u32, fields: &[u64]) {
        self.fixed(abbreviation.id, self.id_width);
        self.scalar(abbreviation.encodings[0], code.into());
        for (&encoding, &field) in abbreviation.encodings[1..].iter().zip(fields) {
            self.scalar(encoding, field);
        }
    }

    fn scalar(&mut self, encoding: Encoding, field: u64) {
        match encoding {
            Encoding::Fixed(width) => self.fixed(field, width.into()),
            Encoding::Variable(width) => self.variable(field, width.into()),
            Encoding::Char6 => self.fixed(char6(field as u8).into(), 6),
            Encoding::Literal(_) | Encoding::Array | Encoding::Blob => {}
        }
    }
}

fn fits(encoding: Encoding, field: u64) -> bool {
    match encoding {
        Encoding::Literal(value) => field == value,
        Encoding::Fixed(width) => field >> width == 0,
        Encoding::Variable(_) => true,
        Encoding::Char6 => u8::try_from(field).is_ok_and(is_char6),
        Encoding::Array | Encoding::Blob => false,
    }
}

fn char6(byte: u8) -> u8 {
    match byte {
        b'a'..=b'z' => byte - b'a',
        b'A'..=b'Z' => byte - b'A' + 26,
        b'0'..=b'9' => byte - b'0' + 52,
        b'.' => 62,
        _ => 63,
    }
}

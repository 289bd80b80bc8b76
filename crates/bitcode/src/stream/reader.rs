//! Reading blocks and records. No length in the input is trusted further than the bits that remain.

use std::sync::Arc;

use smallvec::SmallVec;

use super::bits::Bits;
use super::format::*;
use super::record::{Record, Records};
use crate::error::{OrInvalid, Result, invalid, require};

/// Literal fields take no room in a record, so without a limit a small file could stand for a huge number of fields.
const LONGEST_ABBREVIATION: u64 = 256;

/// An encoding of one number, as arithmetic that is the same for all kinds: take the bits of `mask`, add `literal`, and that
/// is the number unless it has the bit `more`. So a record is decoded without a jump on the kind of each field.
#[derive(Clone, Copy)]
struct Step {
    literal: u64,
    more: u64,
    mask: u32,
    width: u8,
    is_letter: bool,
}

impl Step {
    fn new(encoding: Encoding) -> Step {
        let (width, literal, more) = match encoding {
            Encoding::Literal(value) => (0, value, 0),
            Encoding::Fixed(width) => (width, 0, 0),
            Encoding::Variable(width) => (width, 0, 1 << (width - 1)),
            _ => (6, 1 << 6, 1 << 6),
        };
        Step { literal, more, mask: ((1u64 << width) - 1) as u32, width, is_letter: encoding == Encoding::Char6 }
    }

    /// `word` has the next bits, at least as many as the step is wide. It then has as many less, or is fresh.
    #[inline(always)]
    fn read(&self, bits: &mut Bits<'_>, word: &mut u64) -> u64 {
        let first = *word & u64::from(self.mask) | self.literal;
        bits.skip(self.width.into());
        *word >>= self.width;
        if first & self.more == 0 {
            return first;
        }
        let value = if self.is_letter {
            CHAR6[first as usize % CHAR6.len()].into()
        } else {
            bits.after_chunk(first, self.width.into())
        };
        *word = bits.peek();
        value
    }

    #[inline(always)]
    fn read_alone(&self, bits: &mut Bits<'_>) -> u64 {
        let mut word = bits.peek();
        self.read(bits, &mut word)
    }
}

#[derive(Clone)]
struct Abbreviation {
    code: Step,
    scalars: Box<[Step]>,
    /// The record's code, if that is a literal, the first chunks of all fields fit one word, and nothing follows them. So it is
    /// for most instructions and locations.
    plain_code: Option<u32>,
    tail: Tail,
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Step),
    Blob,
    /// It is an error only if a record uses it. Zig's writer defines one such.
    Malformed,
}

type Abbreviations = Arc<Vec<Abbreviation>>;

/// The abbreviations that blocks of each kind start with.
#[derive(Clone, Default)]
pub struct BlockInfo {
    by_block: Vec<Abbreviations>,
    none: Abbreviations,
    /// Its own address in the file. It says nothing of the blocks before it, which Zig's writer has.
    start: usize,
}

impl BlockInfo {
    /// Kinds of blocks from here on are never opened.
    const KINDS: usize = 32;

    pub fn read(block: Unopened<'_>) -> Result<Self> {
        let (mut by_block, start) = (vec![Vec::new(); Self::KINDS], block.bytes.as_ptr().addr());
        let (mut block, mut record, mut kind) = (block.open(&Self::default()), Record::default(), None);
        loop {
            let is_end = !block.next_record(&mut record)?;
            let defined = std::mem::take(Arc::make_mut(&mut block.abbreviations));
            require(kind.is_some() || defined.is_empty(), "an abbreviation belongs to no block")?;
            if let Some(list) = kind.and_then(|kind: usize| by_block.get_mut(kind)) {
                list.extend(defined);
            }
            if is_end {
                return Ok(Self {
                    by_block: by_block.into_iter().map(Arc::new).collect(),
                    none: Arc::default(),
                    start,
                });
            }
            if record.code == SET_BLOCK {
                kind = Some(record.fields().index()?);
            }
        }
    }
}

/// A block that has been passed over, and can be opened at any time and on any thread.
#[derive(Clone, Copy)]
pub struct Unopened<'a> {
    pub kind: u32,
    id_width: u32,
    bytes: &'a [u8],
}

impl<'a> Unopened<'a> {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// All its records, without those of inner blocks.
    pub fn records(&self, info: &BlockInfo) -> Result<Records> {
        let (mut block, mut record, mut records) = (self.open(info), Record::default(), Records::default());
        while block.next_record(&mut record)? {
            records.push(&record);
        }
        Ok(records)
    }

    pub fn open(&self, info: &BlockInfo) -> Block<'a> {
        let given = info.by_block.get(self.kind as usize).filter(|_| self.bytes.as_ptr().addr() > info.start);
        let abbreviations = given.unwrap_or(&info.none).clone();
        Block { bits: Bits::new(self.bytes), id_width: self.id_width, abbreviations }
    }
}

pub enum Entry<'a> {
    /// The record has been filled.
    Record,
    Block(Unopened<'a>),
    End,
}

#[derive(Clone)]
pub struct Block<'a> {
    bits: Bits<'a>,
    id_width: u32,
    abbreviations: Abbreviations,
}

impl<'a> Block<'a> {
    /// What follows the magic number.
    pub fn top_level(bytes: &'a [u8]) -> Self {
        Self { bits: Bits::new(bytes), id_width: TOP_LEVEL_WIDTH, abbreviations: Arc::default() }
    }

    pub fn remaining_bytes(&self) -> usize {
        self.bits.remaining() / 8
    }

    /// In bits from the start of the block.
    pub fn position(&self) -> u64 {
        self.bits.position() as u64
    }

    /// The code of the record at a position, and 0 if something else starts there.
    #[inline]
    pub fn code_at(&self, position: u64) -> u32 {
        let mut bits = self.bits;
        bits.seek(position);
        let code = match bits.fixed(self.id_width) {
            UNABBREVIATED => bits.variable6(),
            id => {
                let abbreviation = self.abbreviations.get(id.wrapping_sub(FIRST_ABBREVIATION) as usize);
                abbreviation.map_or(0, |abbreviation| abbreviation.code.read_alone(&mut bits))
            }
        };
        code.try_into().unwrap_or(u32::MAX)
    }

    /// Reads the record at a position, by the abbreviations that are known so far. The next one follows it.
    #[inline]
    pub fn record_at(&mut self, position: u64, record: &mut Record<'a>) -> Result<()> {
        self.bits.seek(position);
        let id = self.bits.fixed(self.id_width);
        require(id >= UNABBREVIATED, "an index leads to no record")?;
        self.read_record(id, record)?;
        require(!self.bits.has_overrun(), "a block ends too early")
    }

    #[inline(always)]
    pub fn next(&mut self, record: &mut Record<'a>) -> Result<Entry<'a>> {
        let mut bits = self.bits;
        let id = bits.fixed(self.id_width).wrapping_sub(FIRST_ABBREVIATION);
        let Some(Abbreviation { plain_code: Some(code), scalars, .. }) = self.abbreviations.get(id as usize) else {
            return self.next_of_any_kind(record);
        };
        let mut word = bits.peek();
        for (field, step) in record.room(0, scalars.len()).iter_mut().zip(scalars) {
            *field = step.read(&mut bits, &mut word);
        }
        (record.code, record.blob, self.bits) = (*code, &[], bits);
        require(!bits.has_overrun(), "a block ends too early").map(|()| Entry::Record)
    }

    #[inline(never)]
    fn next_of_any_kind(&mut self, record: &mut Record<'a>) -> Result<Entry<'a>> {
        let entry = loop {
            match self.bits.fixed(self.id_width) {
                END_BLOCK => break Entry::End,
                ENTER_BLOCK => break Entry::Block(self.pass_block()?),
                DEFINE_ABBREVIATION => self.define()?,
                id => {
                    self.read_record(id, record)?;
                    break Entry::Record;
                }
            }
        };
        require(!self.bits.has_overrun(), "a block ends too early")?;
        Ok(entry)
    }

    /// Passes over inner blocks, and gives `false` at the end.
    #[inline(never)]
    pub fn next_record(&mut self, record: &mut Record<'a>) -> Result<bool> {
        loop {
            match self.next(record)? {
                Entry::Record => return Ok(true),
                Entry::Block(_) => {}
                Entry::End => return Ok(false),
            }
        }
    }

    fn pass_block(&mut self) -> Result<Unopened<'a>> {
        let kind = u32::try_from(self.bits.variable(8)).unwrap_or(u32::MAX);
        let id_width = self.bits.variable(4);
        require((2..=32).contains(&id_width), "a block's abbreviation width is out of range")?;
        self.bits.align();
        let words = self.bits.fixed(32);
        let bytes =
            self.bits.aligned_bytes(words * 4).or_invalid("a block reaches past the end; is the file cut off?")?;
        Ok(Unopened { kind, id_width: id_width as u32, bytes })
    }

    fn define(&mut self) -> Result<()> {
        let count = self.bits.variable(5);
        require(count <= LONGEST_ABBREVIATION, "an abbreviation is too long")?;
        let encodings = (0..count).map(|_| self.encoding()).collect::<Result<SmallVec<[_; 12]>>>()?;
        let (head, tail) = match *encodings {
            [
                ref head @ ..,
                Encoding::Array,
                element @ (Encoding::Fixed(_) | Encoding::Variable(_) | Encoding::Char6),
            ] => (head, Tail::Array(Step::new(element))),
            [ref head @ .., Encoding::Blob] => (head, Tail::Blob),
            ref head => (head, Tail::None),
        };
        let is_scalar = |encoding: &Encoding| !matches!(encoding, Encoding::Array | Encoding::Blob);
        Arc::make_mut(&mut self.abbreviations).push(match head {
            [code, scalars @ ..] if head.iter().all(is_scalar) => {
                let is_short =
                    head.iter().map(|&encoding| u32::from(Step::new(encoding).width)).sum::<u32>() <= Bits::WORD;
                let plain_code = match (*code, tail) {
                    (Encoding::Literal(code), Tail::None) if is_short => code.try_into().ok(),
                    _ => None,
                };
                Abbreviation {
                    code: Step::new(*code),
                    scalars: scalars.iter().copied().map(Step::new).collect(),
                    plain_code,
                    tail,
                }
            }
            _ => Abbreviation {
                code: Step::new(Encoding::Literal(0)),
                scalars: Box::default(),
                plain_code: None,
                tail: Tail::Malformed,
            },
        });
        Ok(())
    }

    fn encoding(&mut self) -> Result<Encoding> {
        if self.bits.fixed(1) == 1 {
            return Ok(Encoding::Literal(self.bits.variable(8)));
        }
        Ok(match self.bits.fixed(3) {
            kind @ (1 | 2) => match self.bits.variable(5) {
                0 => Encoding::Literal(0),
                width @ 1..=32 if kind == 1 => Encoding::Fixed(width as u8),
                width @ 1..=32 => Encoding::Variable(width as u8),
                _ => return Err(invalid("a field is wider than 32 bits")),
            },
            3 => Encoding::Array,
            4 => Encoding::Char6,
            5 => Encoding::Blob,
            _ => return Err(invalid("an abbreviation has an unknown encoding")),
        })
    }

    #[inline(always)]
    fn read_record(&mut self, id: u64, record: &mut Record<'a>) -> Result<()> {
        // A copy stays in registers while the fields are stored.
        let mut bits = self.bits;
        record.blob = &[];
        let code;
        if id == UNABBREVIATED {
            code = bits.variable6();
            for field in record.room(0, array_length(&mut bits)?) {
                *field = bits.variable6();
            }
        } else {
            let abbreviation = self.abbreviations.get((id - FIRST_ABBREVIATION) as usize);
            let Abbreviation { code: first, scalars, tail, .. } =
                abbreviation.or_invalid("a record uses an unknown abbreviation")?;
            code = first.read_alone(&mut bits);
            for (field, step) in record.room(0, scalars.len()).iter_mut().zip(scalars) {
                *field = step.read_alone(&mut bits);
            }
            match tail {
                Tail::None => {}
                Tail::Malformed => return Err(invalid("a record uses a malformed abbreviation")),
                Tail::Array(step) => {
                    for field in record.room(scalars.len(), array_length(&mut bits)?) {
                        *field = step.read_alone(&mut bits);
                    }
                }
                Tail::Blob => {
                    let length = bits.variable(6);
                    record.blob = bits.aligned_bytes(length).or_invalid("a blob reaches past its block")?;
                }
            }
        }
        record.code = u32::try_from(code).unwrap_or(u32::MAX);
        self.bits = bits;
        Ok(())
    }
}

#[inline(always)]
fn array_length(bits: &mut Bits<'_>) -> Result<usize> {
    let length = bits.variable(6);
    require(length <= bits.remaining() as u64, "a record is longer than its block")?;
    Ok(length as usize)
}

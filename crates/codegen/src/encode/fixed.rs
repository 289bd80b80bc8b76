//! An encoder, a printer and an assembler for instruction sets whose instructions are one word: a row is its text, its
//! bits and its fields, and the target says only what each kind of [`Field`] means.
//!
//! ```text
//! "add %0, %1, #%2"   0x1100_0000   [write at 0, read at 5, twelve bits at 10]   for 4 and for 8 bytes
//! ```

use irkit_emit::assembly::put;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::isa::rows::{Access, Finding, RowRegister, check_implied, check_operands, require};
use crate::machine::{Effects, MachineFunction, MachineInst, Opcode, PReg};

pub const MAX_FIELDS: usize = 6;

/// A part of an instruction that varies. Its value is one number: for a register, its unit.
pub trait Field: Copy + 'static {
    /// Where selection leaves its value.
    fn origin(self, size: u8) -> Origin;

    /// `None` if the value does not fit. It may depend on the instruction's other values.
    fn encode(self, value: i64, inst: &Instruction<Self>) -> Option<u32>;

    fn print(self, value: i64, inst: &Instruction<Self>, out: &mut Vec<u8>);

    /// Reads what [`print`](Self::print) writes, and other spellings of it. The text has no white space around it.
    fn parse(self, text: &str, inst: &Instruction<Self>) -> Option<i64>;

    /// Whether a symbol may stand in its place.
    fn may_be_symbolic(self) -> bool;

    /// Values that together set and clear each of its bits, for the comparison with another assembler.
    fn samples(self, size: u8) -> Vec<i64>;
}

#[derive(Clone, Copy)]
pub enum Origin {
    Register(RowRegister),
    /// The [immediate](MachineInst::immediate), shifted right. All but the last part of one are eight bits.
    Immediate {
        shift: u8,
        is_last: bool,
    },
    Condition,
    /// The target fills it in while it writes the instruction: a part of an address, or a distance.
    Emitter,
}

pub struct Row<F: Field> {
    /// The mnemonic and the operands. A `%` comes before the number of a field.
    pub syntax: &'static str,
    /// Zero for a row that the target writes as several instructions.
    pub bits: u32,
    pub fields: &'static [F],
    /// The values that [`MachineInst::size`] may have, each with the bits that say it.
    pub sizes: &'static [(u8, u32)],
    pub effects: Effects,
}

impl<F: Field> Row<F> {
    pub const fn doing(self, effects: Effects) -> Row<F> {
        Row { effects, ..self }
    }

    pub const fn sized(self, sizes: &'static [(u8, u32)]) -> Row<F> {
        Row { sizes, ..self }
    }

    /// Up to a field, if one is part of it.
    pub fn mnemonic(&self) -> &'static str {
        self.syntax.split([' ', '%']).next().unwrap_or_default()
    }

    #[inline]
    pub fn registers(&self, size: u8) -> impl Iterator<Item = RowRegister> {
        self.fields.iter().filter_map(move |field| match field.origin(size) {
            Origin::Register(register) => Some(register),
            _ => None,
        })
    }

    /// The machine verifier's check of an instruction.
    pub fn check(&'static self, function: &MachineFunction, inst: &MachineInst) -> Finding {
        require(self.sizes.iter().any(|size| size.0 == inst.size), "the size is wrong")?;
        check_implied(check_operands(function, inst, self.effects, self.registers(inst.size))?)?;
        let filled = Instruction::filled(self, inst, std::iter::repeat(PReg(0)));
        let fits = |(field, value): (&F, i64)| match field.origin(inst.size) {
            Origin::Register(_) | Origin::Emitter => true,
            _ => field.encode(value, &filled).is_some(),
        };
        require(self.fields.iter().zip(filled.values).all(fits), "a number is out of range")
    }

    /// Instructions that together try each sample of each field, in each size.
    pub fn samples(&'static self) -> Vec<Instruction<F>> {
        let mut all = Vec::new();
        for &(size, _) in self.sizes {
            let values: Vec<_> = self.fields.iter().map(|field| field.samples(size)).collect();
            for round in 0..values.iter().map(Vec::len).max().unwrap_or(1) {
                let pick = |(at, values): (usize, &Vec<i64>)| values[(round + at) % values.len()];
                all.push(Instruction::new(self, size, &values.iter().enumerate().map(pick).collect::<Vec<_>>()));
            }
        }
        all.retain(|inst| inst.bits().is_some());
        all
    }
}

/// A row with the value of each field.
#[derive(Clone, Copy)]
pub struct Instruction<F: Field> {
    pub row: &'static Row<F>,
    pub size: u8,
    pub values: [i64; MAX_FIELDS],
}

impl<F: Field> Instruction<F> {
    /// The fields after those that are given are zero.
    #[inline]
    pub fn new(row: &'static Row<F>, size: u8, given: &[i64]) -> Instruction<F> {
        Instruction { row, size, values: std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)) }
    }

    /// That of allocated code.
    #[inline]
    pub fn of(rows: &'static [Row<F>], function: &MachineFunction, inst: &MachineInst) -> Instruction<F> {
        let Opcode::Target(number) = inst.opcode else { unreachable!("the instruction is a row") };
        Instruction::filled(
            &rows[number as usize],
            inst,
            function.operands(inst).iter().map(|operand| operand.register()),
        )
    }

    #[inline]
    fn filled(row: &'static Row<F>, inst: &MachineInst, mut registers: impl Iterator<Item = PReg>) -> Instruction<F> {
        let mut values = [0; MAX_FIELDS];
        for (field, value) in row.fields.iter().zip(&mut values) {
            *value = match field.origin(inst.size) {
                Origin::Register(RowRegister { access, .. }) => {
                    registers.nth(usize::from(access == Access::Modify)).map_or(0, |register| register.0.into())
                }
                Origin::Immediate { shift, is_last: true } => inst.immediate >> shift,
                Origin::Immediate { shift, .. } => inst.immediate >> shift & 0xff,
                Origin::Condition => inst.condition.into(),
                Origin::Emitter => 0,
            };
        }
        Instruction { row, size: inst.size, values }
    }

    #[inline]
    pub fn with(mut self, field: usize, value: i64) -> Instruction<F> {
        self.values[field] = value;
        self
    }

    /// `None` if a value does not fit.
    #[inline]
    pub fn bits(&self) -> Option<u32> {
        let mut bits = self.row.bits | self.row.sizes.iter().find(|size| size.0 == self.size)?.1;
        for (field, &value) in self.row.fields.iter().zip(&self.values) {
            bits |= field.encode(value, self)?;
        }
        Some(bits)
    }

    /// The same for an instruction that was made to fit.
    #[inline]
    pub fn word(&self) -> u32 {
        self.bits()
            .unwrap_or_else(|| panic!("{:?} do not fit '{}' of size {}", self.values, self.row.syntax, self.size))
    }

    /// Writes a line. `symbolic` stands for the field that may be a symbol, unless it is empty.
    pub fn print(&self, out: &mut Vec<u8>, symbolic: &[u8]) {
        let (mut syntax, mut is_mnemonic) = (self.row.syntax.bytes(), true);
        out.push(b'\t');
        while let Some(byte) = syntax.next() {
            match (byte == b'%').then(|| syntax.next()).flatten().map(|digit| usize::from(digit - b'0')) {
                Some(at) if !symbolic.is_empty() && self.row.fields[at].may_be_symbolic() => {
                    out.extend_from_slice(symbolic)
                }
                Some(at) => self.row.fields[at].print(self.values[at], self, out),
                None if byte == b' ' && std::mem::take(&mut is_mnemonic) => out.push(b'\t'),
                None => out.push(byte),
            }
        }
        out.push(b'\n');
    }

    /// Reads text as this row in this size. Also returns what stands for a symbol.
    fn parse<'t>(row: &'static Row<F>, size: u8, text: &'t str) -> Option<(Instruction<F>, Option<&'t str>)> {
        let (mut inst, mut symbolic) = (Instruction::new(row, size, &[]), None);
        let (mut syntax, mut rest) = (row.syntax, text);
        while let Some(letter) = syntax.chars().next() {
            syntax = &syntax[1..];
            match letter {
                '%' => {
                    let (at, field);
                    (at, syntax) = (usize::from(syntax.as_bytes()[0] - b'0'), &syntax[1..]);
                    (field, rest) = rest.split_at(field_end(rest, syntax.chars().next())?);
                    match row.fields[at].parse(field.trim(), &inst) {
                        Some(value) => inst.values[at] = value,
                        None if row.fields[at].may_be_symbolic() && !field.trim().is_empty() => {
                            symbolic = Some(field.trim())
                        }
                        None => return None,
                    }
                }
                ' ' if row.syntax[..row.syntax.len() - syntax.len() - 1].contains(' ') => rest = rest.trim_start(),
                ' ' => rest = rest.strip_prefix(char::is_whitespace)?.trim_start(),
                '#' => rest = rest.strip_prefix('#').unwrap_or(rest),
                _ if letter.is_ascii_punctuation() => rest = rest.trim_start().strip_prefix(letter)?,
                _ => rest = rest.strip_prefix([letter, letter.to_ascii_uppercase()])?,
            }
        }
        (rest.trim().is_empty() && inst.bits().is_some()).then_some((inst, symbolic))
    }
}

/// Where the text of a field ends, if this follows it in the syntax. Parentheses within it are its own.
fn field_end(text: &str, next: Option<char>) -> Option<usize> {
    let mut depth = 0;
    let mut ends = text.char_indices().filter(|&(_, letter)| {
        let is_end =
            depth == 0 && (Some(letter) == next || next == Some(' ') && letter.is_whitespace() || letter == ',');
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        is_end
    });
    let end = if next == Some('(') { ends.last() } else { ends.next() };
    end.map(|end| end.0).or(next.is_none().then_some(text.len()))
}

/// The rows by the first letters of their mnemonics, for an assembler.
pub struct Mnemonics<F: Field>(FxHashMap<&'static str, SmallVec<[&'static Row<F>; 4]>>);

fn stem(mnemonic: &str) -> &str {
    mnemonic.split(['.', ' ', '\t']).next().unwrap_or_default()
}

impl<F: Field> Mnemonics<F> {
    pub fn new(rows: impl IntoIterator<Item = &'static Row<F>>) -> Mnemonics<F> {
        let mut all = FxHashMap::<_, SmallVec<_>>::default();
        for row in rows.into_iter().filter(|row| row.bits != 0) {
            all.entry(stem(row.mnemonic())).or_default().push(row);
        }
        Mnemonics(all)
    }

    /// The rows that a statement may be, each with the text that stands for a symbol in it. Those without come first.
    pub fn parse<'t>(&self, statement: &'t str) -> Vec<(Instruction<F>, Option<&'t str>)> {
        // A field may be the last letters of a mnemonic.
        let stem = stem(statement).to_ascii_lowercase();
        let rows = (1..=stem.len()).rev().filter_map(|length| self.0.get(stem.get(..length)?)).flatten();
        let in_sizes = |&row: &&'static Row<F>| {
            row.sizes.iter().filter_map(move |size| Instruction::parse(row, size.0, statement))
        };
        let mut all: Vec<_> = rows.flat_map(in_sizes).collect();
        all.sort_by_key(|parsed| parsed.1.is_some());
        all
    }
}

/// Writes a number after some text, as fields do.
pub fn print_number(out: &mut Vec<u8>, prefix: &str, number: i64) {
    put(out, format_args!("{prefix}{number}"));
}

/// The low bits of a number that fits them, as a multiple of `1 << scale`.
#[inline]
pub fn fit(number: i64, bits: u8, scale: u8, is_signed: bool) -> Option<u32> {
    let scaled = number >> scale;
    let fits = if is_signed { matches!(scaled >> (bits - 1), 0 | -1) } else { scaled >> bits == 0 };
    (fits && scaled << scale == number).then_some((scaled & ((1 << bits) - 1)) as u32)
}

//! Parses the operands of one instruction, in AT&T or Intel syntax.

use irkit_codegen::encode::inline_asm::{Source, Sum, split_operands};
use irkit_codegen::machine::{PReg, SymbolRef};

use super::register_named;
use crate::forms::{Encoding, Extra, Masking};
use crate::instruction::{Memory, Modifier};
use crate::registers::{MASK_UNITS, RSP};

#[derive(Clone, Copy)]
pub enum Parsed<'a> {
    /// With its bytes.
    Register(PReg, u8),
    Number(i64),
    /// With its bytes, if the text gives them.
    Memory(Memory, Option<u8>),
    /// A place to jump to.
    Target(Sum<'a>),
}

/// What operands add to an instruction's encoding beside themselves.
#[derive(Default)]
pub struct Extras {
    pub segment: Option<u8>,
    pub has_short_address: bool,
    pub absolute: Option<Absolute>,
    /// The address is this far from the next instruction.
    pub distance: Option<i32>,
    /// The one that the text demands.
    pub encoding: Option<Encoding>,
    pub mask: Option<PReg>,
    pub masking: Masking,
    pub extra: Extra,
    /// How many lanes a broadcast fills.
    pub broadcast_count: u8,
    /// The bytes of an index that is a vector, or 0.
    pub index_width: u8,
}

/// An address that is a whole immediate or displacement, for the linker to fill in.
#[derive(Clone, Copy)]
pub struct Absolute {
    pub symbol: SymbolRef,
    pub addend: i64,
    pub is_immediate: bool,
    pub is_thread_offset: bool,
}

pub const SEGMENTS: [(&str, u8); 6] =
    [("es", 0x26), ("cs", 0x2e), ("ss", 0x36), ("ds", 0x3e), ("fs", 0x64), ("gs", 0x65)];

struct Reader<'s, 'a, 'b> {
    source: &'s mut Source<'a, 'b>,
    is_jump: bool,
    extras: Extras,
}

/// The operands, with the destination first.
pub fn parse<'a>(text: &'a str, is_jump: bool, source: &mut Source) -> Option<(Vec<Parsed<'a>>, Extras)> {
    let (is_intel, mut reader) = (source.is_intel, Reader { source, is_jump, extras: Extras::default() });
    let mut operands = Vec::new();
    for field in split_operands(text) {
        match reader.without_decorations(field)? {
            "" if !field.is_empty() => {}
            bare => operands.push(if is_intel { reader.intel(bare) } else { reader.att(bare) }?),
        }
    }
    if !is_intel {
        operands.reverse();
    }
    Some((operands, reader.extras))
}

#[derive(Default)]
struct Address<'a> {
    is_relative: bool,
    /// Each register with its bytes.
    base: Option<(PReg, u8)>,
    index: Option<((PReg, u8), i64)>,
    sum: Sum<'a>,
}

fn address_register(name: &str) -> Option<(PReg, u8)> {
    register_named(&name.trim().trim_start_matches('%').to_ascii_lowercase())
        .filter(|named| matches!(named.1, 4 | 8 | 16 | 32 | 64) && named.0.0 < crate::registers::mask(0).0)
}

impl Reader<'_, '_, '_> {
    /// Notes what stands in braces at the end of an operand.
    fn without_decorations<'t>(&mut self, mut text: &'t str) -> Option<&'t str> {
        while let Some(start) = text.rfind('{').filter(|_| text.ends_with('}')) {
            let (whole, extras) = (text[start..].to_ascii_lowercase(), &mut self.extras);
            match whole[1..whole.len() - 1].trim().trim_start_matches('%') {
                "z" => extras.masking = Masking::Zero,
                word if let Some(count) = word.strip_prefix("1to") => {
                    (extras.extra, extras.broadcast_count) = (Extra::Broadcast, count.parse().ok()?)
                }
                word if let Some((register, _)) = register_named(word) => {
                    extras.mask =
                        Some(Some(register).filter(|&register| register.0 < 64 && MASK_UNITS.contains(register))?);
                    extras.masking = if extras.masking == Masking::Zero { Masking::Zero } else { Masking::Keep };
                }
                _ => extras.extra = Extra::ALL.into_iter().find(|extra| extra.text() == Some(&whole))?,
            }
            text = text[..start].trim_end();
        }
        Some(text)
    }
    fn segment(&mut self, name: &str) -> Option<()> {
        let prefix = SEGMENTS.iter().find(|known| known.0.eq_ignore_ascii_case(name.trim()))?.1;
        // The other operand of a string instruction is always in `es`, which has the lowest prefix.
        self.extras.segment = self.extras.segment.max(Some(prefix));
        Some(())
    }

    fn absolute(&mut self, sum: Sum, is_immediate: bool) -> Option<()> {
        let is_thread_offset = sum.variant.is_some_and(|variant| variant.eq_ignore_ascii_case("tpoff"));
        let symbol = self.source.symbol(sum.symbol.filter(|_| sum.variant.is_none() || is_thread_offset)?)?;
        let absolute = Absolute { symbol, addend: sum.offset, is_immediate, is_thread_offset };
        self.extras.absolute.replace(absolute).is_none().then_some(())
    }

    fn immediate<'t>(&mut self, text: &str) -> Option<Parsed<'t>> {
        let sum = Sum::parse(text)?;
        sum.number().or_else(|| self.absolute(sum, true).map(|()| 0)).map(Parsed::Number)
    }

    fn memory(&mut self, Address { is_relative, base, index, sum }: Address) -> Option<Memory> {
        let shift = [1, 2, 4, 8].iter().position(|&scale| scale == index.map_or(1, |index| index.1))? as u8;
        let widths = [base, index.map(|index| index.0)].map(|register| register.map(|register| register.1));
        let is_short = widths.contains(&Some(4));
        self.extras.index_width = widths[1].filter(|&width| width > 8).unwrap_or(0);
        if widths[0] > Some(8) {
            return None;
        }
        let (base, index) = (base.map(|base| base.0), index.map(|index| index.0.0));
        if index == Some(RSP) || is_short && widths.contains(&Some(8)) || is_relative && base.or(index).is_some() {
            return None;
        }
        self.extras.has_short_address = is_short;
        let memory = Memory { base, index, shift, ..Memory::default() };
        let wrapped = u32::try_from(sum.offset).ok().filter(|_| is_short).map(|offset| offset as i32);
        let offset = wrapped.or(sum.offset.try_into().ok())?;
        let modifier = match sum.variant.map(str::to_ascii_uppercase).as_deref() {
            _ if !is_relative && sum.symbol.is_none() => return Some(Memory { offset, ..memory }),
            _ if !is_relative => return self.absolute(sum, false).map(|()| memory),
            None if sum.symbol.is_none() => {
                // Any symbol gives the encoding, and its hole then takes the number.
                self.extras.distance = Some(offset);
                return Some(Memory { symbol: Some(SymbolRef::Block(self.source.new_label())), ..memory });
            }
            None => Modifier::Direct,
            Some("GOTPCREL") => Modifier::Got,
            Some("GOTTPOFF") => Modifier::GotThreadOffset,
            Some("TLSGD") => Modifier::ThreadDescriptor,
            _ => return None,
        };
        Some(Memory { offset, symbol: Some(self.source.symbol(sum.symbol?)?), modifier, ..memory })
    }

    fn att<'t>(&mut self, text: &'t str) -> Option<Parsed<'t>> {
        if self.is_jump && !text.starts_with('*') {
            return Sum::parse(text).map(Parsed::Target);
        }
        let mut text = text.strip_prefix('*').filter(|_| self.is_jump).unwrap_or(text).trim_start();
        if let Some(number) = text.strip_prefix('$') {
            return self.immediate(number);
        }
        if let Some(name) = text.strip_prefix('%') {
            let Some((segment, rest)) = name.split_once(':') else {
                let (register, bytes) = register_named(&name.to_ascii_lowercase())?;
                return Some(Parsed::Register(register, bytes));
            };
            text = self.segment(segment).map(|()| rest)?;
        }
        let in_parentheses = text.strip_suffix(')').and_then(|text| text.rsplit_once('('));
        let (offset, registers) = in_parentheses.filter(|parts| parts.1.contains('%')).unwrap_or((text, ""));
        // `8+%0` is meant for an operand that has an offset of its own.
        let (offset, mut address) = (offset.trim().trim_end_matches('+'), Address::default());
        if !offset.is_empty() {
            address.sum = Sum::parse(offset)?;
        }
        let mut registers = registers.split(',').map(str::trim);
        match registers.next()? {
            "" => {}
            "%rip" => address.is_relative = true,
            base => address.base = Some(address_register(base)?),
        }
        if let Some(index) = registers.next() {
            let scale = registers.next().map_or(Some(1), |scale| Sum::parse(scale)?.number())?;
            address.index = Some((address_register(index)?, scale));
        }
        Some(Parsed::Memory(self.memory(address)?, None))
    }

    fn intel<'t>(&mut self, text: &'t str) -> Option<Parsed<'t>> {
        if let Some((register, bytes)) = register_named(&text.to_ascii_lowercase()) {
            return Some(Parsed::Register(register, bytes));
        }
        let Some((head, inner)) = text.strip_suffix(']').and_then(|text| text.split_once('[')) else {
            return match text.strip_prefix("offset ") {
                _ if self.is_jump => Sum::parse(text).map(Parsed::Target),
                Some(address) => self.immediate(address),
                None => Sum::parse(text)?.number().map(Parsed::Number),
            };
        };
        let (mut address, mut bytes) = (Address::default(), None);
        for word in head.to_ascii_lowercase().split_whitespace().filter(|&word| word != "ptr") {
            match ["byte", "word", "dword", "qword", "xmmword", "ymmword", "zmmword"]
                .iter()
                .position(|&known| known == word)
            {
                Some(log2) => bytes = Some(1 << log2),
                None => self.segment(word.strip_suffix(':')?)?,
            }
        }
        // A sign within parentheses starts no term.
        let mut depth = 0;
        let signs = inner.match_indices(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0 && matches!(letter, '+' | '-')
        });
        let ends: Vec<usize> = [0].into_iter().chain(signs.map(|sign| sign.0)).chain([inner.len()]).collect();
        let terms = ends.windows(2).map(|ends| inner[ends[0]..ends[1]].trim_start_matches(['+', ' ']).trim());
        for term in terms.filter(|term| !term.is_empty()) {
            let scaled = term.split_once('*').and_then(|(left, right)| {
                address_register(left).zip(Some(right)).or(address_register(right).zip(Some(left)))
            });
            match (address_register(term), scaled) {
                _ if term == "rip" => address.is_relative = true,
                (Some(base), _) if address.base.is_none() && base.1 <= 8 => address.base = Some(base),
                (Some(index), _) if address.index.is_none() => address.index = Some((index, 1)),
                (None, Some((index, scale))) if address.index.is_none() => {
                    address.index = Some((index, Sum::parse(scale)?.number()?))
                }
                (None, None) => address.sum = address.sum.plus(Sum::parse(term)?)?,
                _ => return None,
            }
        }
        Some(Parsed::Memory(self.memory(address)?, bytes))
    }
}

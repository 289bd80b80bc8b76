//! Parses the operands of one instruction, in AT&T or Intel syntax.

use irkit_codegen::inline_asm::{Source, Sum};
use irkit_codegen::machine::PReg;

use super::register_named;
use crate::instruction::{Memory, Modifier};
use crate::registers::RSP;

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

/// The operands, with the destination first.
pub fn parse<'a>(text: &'a str, is_jump: bool, source: &mut Source) -> Option<Vec<Parsed<'a>>> {
    let mut depth = 0;
    let fields = text.split(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    let parse = |field: &'a str| {
        if source.is_intel { intel(field.trim(), is_jump, source) } else { att(field.trim(), is_jump, source) }
    };
    let mut operands = fields.filter(|_| !text.is_empty()).map(parse).collect::<Option<Vec<_>>>()?;
    if !source.is_intel {
        operands.reverse();
    }
    Some(operands)
}

#[derive(Default)]
struct Address<'a> {
    in_thread_segment: bool,
    is_relative: bool,
    base: Option<PReg>,
    index: Option<(PReg, i64)>,
    sum: Sum<'a>,
}

fn address_register(name: &str) -> Option<PReg> {
    register_named(&name.trim().trim_start_matches('%').to_ascii_lowercase())
        .filter(|named| named.1 == 8)
        .map(|named| named.0)
}

impl Address<'_> {
    fn finish(self, source: &mut Source) -> Option<Memory> {
        let modifier = match (
            self.sum.variant.map(str::to_ascii_uppercase).as_deref(),
            self.in_thread_segment,
            self.is_relative,
        ) {
            (None, true, false) if self.sum.symbol.is_none() => Modifier::ThreadSegment,
            (None, false, _) => Modifier::Direct,
            (Some("GOTPCREL"), false, true) => Modifier::Got,
            (Some("GOTTPOFF"), false, true) => Modifier::GotThreadOffset,
            (Some("TPOFF"), false, false) => Modifier::ThreadOffset,
            _ => return None,
        };
        let is_encodable = match self.sum.symbol {
            Some(_) if self.base.is_none() => self.is_relative && self.index.is_none(),
            _ => !self.is_relative,
        };
        let shift = [1, 2, 4, 8].iter().position(|&scale| scale == self.index.map_or(1, |index| index.1))? as u8;
        let (index, offset) = (self.index.map(|index| index.0), self.sum.offset.try_into().ok()?);
        let symbol = if let Some(name) = self.sum.symbol { Some(source.symbol(name)?) } else { None };
        (is_encodable && index != Some(RSP)).then_some(Memory {
            base: self.base,
            index,
            shift,
            offset,
            symbol,
            modifier,
        })
    }
}

fn att<'a>(text: &'a str, is_jump: bool, source: &mut Source) -> Option<Parsed<'a>> {
    if is_jump && !text.starts_with('*') {
        return Sum::parse(text).map(Parsed::Target);
    }
    let text = text.strip_prefix('*').filter(|_| is_jump).unwrap_or(text).trim_start();
    if let Some(number) = text.strip_prefix('$') {
        return Sum::parse(number)?.number().map(Parsed::Number);
    }
    let mut address = Address { in_thread_segment: text.starts_with("%fs:"), ..Address::default() };
    let text = text.trim_start_matches("%fs:");
    if let Some(name) = text.strip_prefix('%') {
        return register_named(&name.to_ascii_lowercase()).map(|(register, bytes)| Parsed::Register(register, bytes));
    }
    let (offset, registers) = text
        .strip_suffix(')')
        .and_then(|text| text.rsplit_once('('))
        .filter(|parts| parts.1.contains('%'))
        .unwrap_or((text, ""));
    if !offset.trim().is_empty() {
        address.sum = Sum::parse(offset)?;
    }
    let mut registers = registers.split(',').map(str::trim);
    match registers.next()? {
        "" => {}
        "%rip" => address.is_relative = true,
        base => address.base = Some(address_register(base)?),
    }
    if let Some(index) = registers.next() {
        address.index =
            Some((address_register(index)?, registers.next().map_or(Some(1), |scale| Sum::parse(scale)?.number())?));
    }
    Some(Parsed::Memory(address.finish(source)?, None))
}

fn intel<'a>(text: &'a str, is_jump: bool, source: &mut Source) -> Option<Parsed<'a>> {
    if let Some((register, bytes)) = register_named(&text.to_ascii_lowercase()) {
        return Some(Parsed::Register(register, bytes));
    }
    let Some((head, inner)) = text.strip_suffix(']').and_then(|text| text.split_once('[')) else {
        return if is_jump {
            Sum::parse(text).map(Parsed::Target)
        } else {
            Sum::parse(text)?.number().map(Parsed::Number)
        };
    };
    let head = head.to_ascii_lowercase();
    let (mut address, mut bytes) = (Address::default(), None);
    for word in head.split_whitespace().filter(|&word| word != "ptr") {
        match ["byte", "word", "dword", "qword", "xmmword"].iter().position(|&known| known == word) {
            Some(log2) => bytes = Some(1 << log2),
            None => address.in_thread_segment = (word == "fs:").then_some(true)?,
        }
    }
    let signs = inner.match_indices(['+', '-']).map(|sign| sign.0);
    let ends: Vec<usize> = [0].into_iter().chain(signs).chain([inner.len()]).collect();
    for term in ends
        .windows(2)
        .map(|ends| inner[ends[0]..ends[1]].trim_start_matches(['+', ' ']).trim())
        .filter(|term| !term.is_empty())
    {
        let scaled = term.split_once('*').and_then(|(left, right)| {
            address_register(left).zip(Some(right)).or(address_register(right).zip(Some(left)))
        });
        match (address_register(term), scaled) {
            _ if term == "rip" => address.is_relative = true,
            (Some(base), _) if address.base.is_none() => address.base = Some(base),
            (Some(index), _) if address.index.is_none() => address.index = Some((index, 1)),
            (None, Some((index, scale))) if address.index.is_none() => {
                address.index = Some((index, Sum::parse(scale)?.number()?))
            }
            (None, None) => address.sum = address.sum.plus(Sum::parse(term)?)?,
            _ => return None,
        }
    }
    Some(Parsed::Memory(address.finish(source)?, bytes))
}

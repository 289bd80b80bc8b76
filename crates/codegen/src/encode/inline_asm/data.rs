//! The directives that append data: words, strings, fills and files.

use super::expression::Sum;
use super::source::{Source, split_operands};

/// The most bytes that one directive may add.
const MAX_BYTES: u64 = 1 << 28;

/// The bytes of the quoted string that a text starts with, and what follows it.
pub(super) fn split_string(text: &str) -> Option<(Vec<u8>, &str)> {
    let (mut bytes, mut rest) = (Vec::new(), text.strip_prefix('"')?.as_bytes());
    let number = |digits: &[u8], radix: u8| {
        let values = digits.iter().filter_map(|&digit| char::from(digit).to_digit(radix.into()));
        values.fold(0u8, |all, digit| all.wrapping_mul(radix).wrapping_add(digit as u8))
    };
    loop {
        let byte = *rest.split_off_first()?;
        let octal = rest.iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        bytes.push(match byte {
            b'"' => return Some((bytes, text[text.len() - rest.len()..].trim_start())),
            b'\\' if octal > 0 => number(rest.split_off(..octal)?, 8),
            b'\\' => match *rest.split_off_first()? {
                b'x' => number(rest.split_off(..rest.iter().take_while(|it| it.is_ascii_hexdigit()).count())?, 16),
                letter => b"\x08\x0c\n\t\r\\\""[b"bfntr\\\"".iter().position(|&known| known == letter)?],
            },
            _ => byte,
        });
    }
}

/// A file that a directive names by these bytes, from the working folder.
pub(super) fn read_file(name: Vec<u8>) -> Option<Vec<u8>> {
    let path = std::path::PathBuf::from(String::from_utf8(name).ok()?);
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_BYTES)?;
    std::fs::read(path).ok()
}

fn number(text: &str) -> Option<i64> {
    Sum::parse(text)?.number()
}

fn count(text: &str) -> Option<usize> {
    u64::try_from(number(text)?).ok().filter(|&count| count <= MAX_BYTES).map(|count| count as usize)
}

fn leb128(out: &mut Vec<u8>, value: i64, is_signed: bool) {
    let mut rest = if is_signed { i128::from(value) } else { i128::from(value as u64) };
    loop {
        let low = rest as u8 & 0x7f;
        rest >>= 7;
        let is_last = rest == if is_signed && low & 0x40 != 0 { -1 } else { 0 };
        out.push(if is_last { low } else { low | 0x80 });
        if is_last {
            return;
        }
    }
}

impl Source<'_, '_> {
    pub(super) fn data(&mut self, directive: &str, text: &str) -> Option<()> {
        match (directive, &split_operands(text)[..]) {
            (".byte", _) => self.words(text, 1)?,
            (".short" | ".hword" | ".value" | ".2byte", _) => self.words(text, 2)?,
            (".long" | ".int" | ".4byte", _) => self.words(text, 4)?,
            (".quad" | ".8byte", _) => self.words(text, 8)?,
            (".ascii" | ".asciz" | ".string", _) => {
                let mut rest = text;
                while !rest.is_empty() {
                    let (bytes, after) = split_string(rest)?;
                    self.assembler.out().extend(bytes.into_iter().chain((directive != ".ascii").then_some(0)));
                    rest = after.strip_prefix(',').map_or(after, str::trim_start);
                }
            }
            (".zero" | ".skip" | ".space" | ".fill", [times]) => self.fill(count(times)?, 1, 0)?,
            (".zero" | ".skip" | ".space", [times, value]) => self.fill(count(times)?, 1, number(value)?)?,
            (".fill", [times, size]) => self.fill(count(times)?, count(size)?, 0)?,
            // Only four bytes of the value count.
            (".fill", [times, size, value]) => self.fill(count(times)?, count(size)?, number(value)? & 0xffff_ffff)?,
            (".nops", [bytes]) => self.syntax.padding()(self.assembler.out(), count(bytes)?),
            (".float" | ".single", values) => {
                values.iter().try_for_each(|value| self.fill(1, 4, value.parse::<f32>().ok()?.to_bits().into()))?
            }
            (".double", values) => {
                values.iter().try_for_each(|value| self.fill(1, 8, value.parse::<f64>().ok()?.to_bits() as i64))?
            }
            (".uleb128" | ".sleb128", values) => {
                for value in values {
                    leb128(self.assembler.out(), number(value)?, directive == ".sleb128");
                }
            }
            (".incbin", _) => {
                let (name, after) = split_string(text)?;
                let bytes = read_file(name)?;
                let part = match split_operands(after)[..] {
                    [] => &bytes[..],
                    ["", skipped] => bytes.get(count(skipped)?..)?,
                    ["", skipped, length] => bytes.get(count(skipped)?..)?.get(..count(length)?)?,
                    _ => return None,
                };
                self.assembler.out().extend_from_slice(part);
            }
            _ => return None,
        }
        Some(())
    }

    fn fill(&mut self, times: usize, size: usize, value: i64) -> Option<()> {
        let mut bytes = value.to_le_bytes().get(..size).filter(|_| (times * size) as u64 <= MAX_BYTES)?.to_vec();
        if self.assembler.symbols.module.data_layout.big_endian {
            bytes.reverse();
        }
        self.assembler.out().extend(bytes.repeat(times));
        Some(())
    }

    /// Appends words of data, with commas between their values.
    pub fn words(&mut self, values: &str, size: u8) -> Option<()> {
        for value in values.split(',') {
            let (sum, minus) = Sum::parse_difference(value).filter(|parsed| parsed.0.variant.is_none())?;
            let (origin, kind) = match minus {
                Some(name) => (Some(self.label(name)?), self.syntax.distance_relocation(size)),
                None => (None, self.syntax.word_relocation(size)),
            };
            let span = origin.and_then(|start| Some([start, self.fixed_label(sum.symbol?)?]));
            let target = match sum.symbol.filter(|_| span.is_none()) {
                Some(name) => Some((kind?, self.symbol(name)?)),
                None => None,
            };
            self.fill(1, size.into(), if target.is_none() || self.syntax.holds_addends() { sum.offset } else { 0 })?;
            self.assembler.mark_data(size.into());
            span.inspect(|&ends| self.assembler.hold_distance(size, ends, sum.offset));
            if let Some((kind, symbol)) = target {
                self.assembler.relocate(size.into(), kind, symbol, sum.offset);
                origin.inspect(|&origin| self.assembler.count_from(origin));
            }
        }
        Some(())
    }
}

//! A shortcut for the two lines that make up half of unoptimized code, when they are laid out as LLVM prints them:
//!
//! ```text
//! %5 = load i32, ptr %2, align 4
//! store i32 %5, ptr %3, align 4
//! ```
//!
//! It looks at a window of fixed size, in which no read needs a bounds check, and changes nothing until the whole line
//! has fitted. Any other line, a wrong one included, is left to the general parser.

use irkit_ir::{Access, Align, Inst, Op, Type, Value};

use super::Parser;
use crate::Feature;
use crate::scan::leading_digits;

/// Longer than the longest line that fits, and the eight bytes that are read at its end.
const WINDOW: usize = 72;

struct Window<'a> {
    bytes: &'a [u8; WINDOW],
    at: usize,
}

impl Window<'_> {
    #[inline(always)]
    fn literal(&mut self, text: &str) -> Option<()> {
        (self.bytes[self.at..self.at + text.len()] == *text.as_bytes()).then(|| self.at += text.len())
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u32> {
        let (number, length) = leading_digits(*self.bytes[self.at..].first_chunk()?)?;
        self.at += length & 7;
        Some(number)
    }

    #[inline(always)]
    fn ty(&mut self) -> Option<Type> {
        let ty = match self.bytes[self.at..self.at + 3] {
            [b'p', b't', b'r'] => Type::PTR,
            [b'i', b'3', b'2'] => Type::I32,
            [b'i', b'6', b'4'] => Type::I64,
            [b'i', b'1', b'6'] => Type::I16,
            _ => return self.literal("i8").map(|()| Type::I8),
        };
        self.at += 3;
        Some(ty)
    }
}

impl Parser<'_, '_> {
    /// The instruction, in no block yet, with the cursor on what follows its alignment.
    #[inline(always)]
    pub(super) fn plain_access(&mut self) -> Option<Inst> {
        let mut line = Window { bytes: self.cursor.text.get(self.cursor.at..)?.first_chunk()?, at: 0 };
        let inst = if line.literal("%").is_some() {
            let number = line.number()?;
            line.literal(" = load ")?;
            let ty = line.ty()?;
            let (address, access) = self.plain_address(&mut line)?;
            self.is_next_number(number).then_some(())?;
            let inst = self.body.create(Op::Load(access), ty, &[address]);
            self.give_next_number(number, inst);
            inst
        } else {
            line.literal("store ")?;
            let ty = line.ty()?;
            line.literal(" ")?;
            let value = match line.literal("%") {
                Some(()) => self.numbered_value(line.number()?, ty)?,
                None => Value::small_int(ty, line.number()?.into())?,
            };
            let (address, access) = self.plain_address(&mut line)?;
            self.body.create(Op::Store(access), Type::VOID, &[value, address])
        };
        self.note(Feature::TypedPointers, false);
        self.cursor.advance(line.at);
        Some(inst)
    }

    #[inline(always)]
    fn plain_address(&self, line: &mut Window) -> Option<(Value, Access)> {
        line.literal(", ptr %")?;
        let address = self.numbered_value(line.number()?, Type::PTR)?;
        line.literal(", align ")?;
        let bytes = line.bytes[line.at].wrapping_sub(b'0');
        line.at += 1;
        let align = Align::new(bytes.into()).filter(|_| bytes <= 8 && matches!(line.bytes[line.at], b'\n' | b','))?;
        Some((address, Access::plain(align)))
    }
}

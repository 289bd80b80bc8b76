//! A shortcut for the instructions that make up most of what compilers emit, when they are laid out as LLVM prints them
//! and their values are numbered:
//!
//! ```text
//! %5 = getelementptr inbounds nuw %struct.Node, ptr %4, i32 0, i32 1
//! %6 = load i32, ptr %5, align 4
//! %7 = icmp slt i32 %6, 0
//! br i1 %7, label %8, label %9
//! ```
//!
//! No instruction is made until its whole line has fitted. Any other line, a wrong one included, is left to the general
//! parser. So is all text with typed pointers, since the shortcut notes no dialect.

use irkit_ir::{Access, Alloca, BinaryOp, Block, CastOp, Flags, Inst, IntPredicate, Op, Type, Value};

use super::Parser;
use super::window::{TypeText, Window};
use crate::error::Result;
use crate::scan::Name;
use crate::words;

const REMEMBERED_TYPES: usize = 256;

/// The types that were seen last, each in the slot that its text hashes to.
#[derive(Default)]
pub struct RecentTypes(Vec<(TypeText, Type)>);

impl Parser<'_, '_> {
    /// Reads instructions for as long as they fit. Tells whether the last one ends the block.
    #[inline(never)]
    pub(super) fn plain_lines(&mut self, block: Block) -> Result<bool> {
        while let Some(mut line) = Window::new(self.cursor.text, self.cursor.at) {
            let inst = match line.ahead() {
                b"%" => self.plain_definition(&mut line, block),
                b"s" => self.plain_store(&mut line, block),
                b"c" | b"t" => self.call_aside(&mut line, block, false).map(|call| call.0),
                b"b" => {
                    let Some(inst) = self.plain_branch(&mut line, block) else { break };
                    self.cursor.advance(line.at);
                    return self.finish_instruction(inst).map(|()| true);
                }
                _ => None,
            };
            let Some(inst) = inst else { break };
            self.cursor.at += line.at;
            if line.ahead() == b"," {
                self.finish_instruction(inst)?;
            }
        }
        Ok(false)
    }

    #[inline(always)]
    fn plain_definition(&mut self, line: &mut Window, block: Block) -> Option<Inst> {
        line.literal(b"%")?;
        let number = line.number().filter(|&number| self.is_next_number(number))?;
        let (inst, ty) = if line.eat(b" = load ") {
            let ty = self.leading_type(line)?;
            let address = self.plain_address(line)?;
            let access = Access::plain(line.alignment()?);
            line.end()?;
            (self.body.push_checked(block, Op::Load(access), ty, Flags::empty(), &[address]), ty)
        } else if line.eat(b" = getelementptr ") {
            (self.plain_element_pointer(line, block)?, Type::PTR)
        } else if line.eat(b" = alloca ") {
            let (ty, align) = (self.leading_type(line)?, line.alignment()?);
            line.end()?;
            let op = Op::Alloca(Alloca { ty, align, inalloca: false, swifterror: false });
            (
                self.body.push_checked(block, op, Type::PTR, Flags::empty(), &[Value::small_int(Type::I32, 1)?]),
                Type::PTR,
            )
        } else {
            line.literal(b" = ")?;
            match line.ahead() {
                b"call" | b"tail" => self.call_aside(line, block, true)?,
                _ => self.plain_computation(line, block)?,
            }
        };
        self.give_next_number(number, inst.into(), ty);
        Some(inst)
    }

    /// A call, read through a copy of the window so that the window itself can stay in registers.
    #[inline(always)]
    fn call_aside(&mut self, line: &mut Window, block: Block, has_result: bool) -> Option<(Inst, Type)> {
        let mut copy = *line;
        let call = self.plain_call(&mut copy, block, has_result);
        line.at = copy.at;
        call
    }

    #[inline(always)]
    fn plain_element_pointer(&mut self, line: &mut Window, block: Block) -> Option<Inst> {
        let mut flags = if line.eat(b"inbounds ") { Flags::INBOUNDS | Flags::NUSW } else { Flags::empty() };
        flags.set(Flags::NUW, line.eat(b"nuw "));
        let op = Op::GetElementPtr(self.leading_type(line)?);
        let address = self.plain_address(line)?;
        line.literal(b", ")?;
        let first = self.plain_operand(line)?;
        if line.end().is_some() {
            return Some(self.body.push_checked(block, op, Type::PTR, flags, &[address, first]));
        }
        line.literal(b", ")?;
        let second = self.plain_operand(line)?;
        line.end()?;
        Some(self.body.push_checked(block, op, Type::PTR, flags, &[address, first, second]))
    }

    /// An integer comparison, a binary operation or a cast, and the type of its result.
    #[inline(always)]
    fn plain_computation(&mut self, line: &mut Window, block: Block) -> Option<(Inst, Type)> {
        let op = if line.eat(b"icmp ") {
            Op::ICmp(IntPredicate::from_name(line.word()?)?)
        } else {
            let word = line.word()?;
            CastOp::from_name(word).map(Op::Cast).or_else(|| BinaryOp::from_name(word).map(Op::Binary))?
        };
        let mut flags = Flags::empty();
        let operand_type = loop {
            if let Some(ty) = line.scalar() {
                break ty;
            }
            let word = line.word()?;
            let flag = if word == b"nsw" { Flags::NSW } else { words::meaning(words::FLAGS, word)? };
            if matches!(op, Op::ICmp(_)) || flags.contains(flag) || !op.allowed_flags(Type::VOID).contains(flag) {
                return None;
            }
            flags |= flag;
        };
        line.literal(b" ")?;
        let first = self.plain_value(line, operand_type)?;
        Some(if let Op::Cast(_) = op {
            line.literal(b" to ")?;
            let ty = line.scalar()?;
            line.end()?;
            (self.body.push_checked(block, op, ty, flags, &[first]), ty)
        } else {
            line.literal(b", ")?;
            let second = self.plain_value(line, operand_type)?;
            line.end()?;
            let ty = if let Op::ICmp(_) = op { Type::I1 } else { operand_type };
            (self.body.push_checked(block, op, ty, flags, &[first, second]), ty)
        })
    }

    #[inline(always)]
    fn plain_store(&mut self, line: &mut Window, block: Block) -> Option<Inst> {
        line.literal(b"store ")?;
        let (value, address) = (self.plain_operand(line)?, self.plain_address(line)?);
        let access = Access::plain(line.alignment()?);
        line.end()?;
        Some(self.body.push_checked(block, Op::Store(access), Type::VOID, Flags::empty(), &[value, address]))
    }

    /// Leaves the window just after the last label. No branch is long enough to leave its reach.
    #[inline(always)]
    fn plain_branch(&mut self, line: &mut Window, block: Block) -> Option<Inst> {
        if line.eat(b"br label %") {
            let target = self.plain_label(line)?;
            return Some(self.body.push_checked(block, Op::Br, Type::VOID, Flags::empty(), &[target]));
        }
        line.literal(b"br i1 %")?;
        let condition = self.numbered_value(line.number()?, Type::I1)?;
        line.literal(b", label %")?;
        let first = self.plain_label(line)?;
        line.literal(b", label %")?;
        let second = self.plain_label(line)?;
        Some(self.body.push_checked(block, Op::CondBr, Type::VOID, Flags::empty(), &[condition, first, second]))
    }

    /// The number after `label %`. A new block is made here just as the general parser would, should it get the line.
    #[inline(always)]
    fn plain_label(&mut self, line: &mut Window) -> Option<Value> {
        let (sigil_at, number) = (self.cursor.at + line.at - 1, line.number()?);
        match self.scratch.locals.numbered.get(number) {
            Some(known) => (known.ty == Type::LABEL).then_some(known.value),
            None => Some(self.forward_reference(Name::Number(number), Type::LABEL, sigil_at)),
        }
    }

    #[inline(always)]
    fn plain_address(&self, line: &mut Window) -> Option<Value> {
        line.literal(b", ptr %")?;
        self.numbered_value(line.number()?, Type::PTR)
    }

    /// `type value`
    #[inline(always)]
    fn plain_operand(&self, line: &mut Window) -> Option<Value> {
        let ty = line.scalar()?;
        line.literal(b" ")?;
        self.plain_value(line, ty)
    }

    #[inline(always)]
    pub(super) fn plain_value(&self, line: &mut Window, ty: Type) -> Option<Value> {
        if line.eat(b"%") {
            self.numbered_value(line.number()?, ty)
        } else if ty == Type::PTR {
            line.literal(b"null").map(|()| Value::NULL)
        } else {
            let sign = if line.eat(b"-") { -1 } else { 1 };
            Value::small_int(ty, sign * i64::from(line.number()?))
        }
    }

    /// Any type of a value, with the window left on the comma that must follow it.
    #[inline(always)]
    fn leading_type(&mut self, line: &mut Window) -> Option<Type> {
        if let Some(ty) = line.scalar() {
            return Some(ty);
        }
        let (text, length) = line.type_text()?;
        let mixed =
            (text[0] ^ text[1].rotate_left(17) ^ text[2].rotate_left(37) ^ text[3]).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let slot = (mixed >> (64 - REMEMBERED_TYPES.ilog2())) as usize;
        let ty = match self.scratch.recent_types.0.get(slot) {
            Some(known) if known.0 == text => known.1,
            _ => {
                let ty = self.type_between(self.cursor.at + line.at, length)?;
                let recent = &mut self.scratch.recent_types.0;
                recent.resize(REMEMBERED_TYPES, (TypeText::default(), Type::VOID));
                recent[slot] = (text, ty);
                ty
            }
        };
        line.at += length;
        Some(ty)
    }

    /// The type that these bytes are, no more and no less.
    #[inline(never)]
    fn type_between(&mut self, start: usize, length: usize) -> Option<Type> {
        // Only these start a type for sure. A word may be `volatile`, and an error is costly to describe.
        if !matches!(self.cursor.byte(start), b'%' | b'[' | b'<' | b'{') {
            return None;
        }
        let line_start = std::mem::replace(&mut self.cursor.at, start);
        let ty = self.result_type().ok().filter(|_| self.cursor.at == start + length);
        self.cursor.at = line_start;
        ty
    }
}

#[cfg(test)]
mod tests {
    use crate::{Options, print_module, read};

    const LINES: &[&str] = &[
        "%5 = load i32, ptr %0, align 4",
        "%5 = load i1, ptr %0, align 16, !note !0",
        "%5 = load <2 x i8>, ptr %0, align 2",
        "%5 = load { i8, i8 }, ptr %0, align 2",
        "%5 = load double, ptr %0, align 8",
        "store i32 -7, ptr %0, align 4",
        "store ptr null, ptr %0, align 8",
        "store i8 200, ptr %0, align 1",
        "%5 = alloca %pair, align 8",
        "%5 = getelementptr inbounds nuw %pair, ptr %0, i32 0, i32 1",
        "%5 = getelementptr [4 x %pair], ptr %0, i64 1234567, i32 %1, i32 1",
        "%5 = getelementptr i8, ptr %0, i32 %1",
        "%5 = icmp ult i32 %1, 12345",
        "%5 = add nuw nsw i32 %1, %1",
        "%5 = fmul fast float %3, %3",
        "%5 = zext nneg i32 %1 to i64",
        "%5 = inttoptr i32 %1 to ptr",
        "%5 = tail call i8 @g(ptr noundef @f, i32 -1, float %3) #0",
        "call void @g(), !note !0",
        "call void @g(i1 %2)",
        "br i1 %2, label %6, label %7, !note !0\n6:\n  br label %7\n7:",
    ];

    /// The module with this line in it, or the error, and where it is.
    fn outcome(line: &str, room: usize) -> Result<String, (String, usize)> {
        let text = format!(
            "%pair = type {{ i8, i32 }}\n!0 = !{{}}\ndeclare void @g()\nattributes #0 = {{ cold }}\n\
             define void @f(ptr %0, i32 %1, i1 %2, float %3) {{\n  {line}\n  ret void\n}}{}",
            " ".repeat(room)
        );
        match read(text.as_bytes(), &Options::default()) {
            Ok((module, _)) => Ok(String::from_utf8_lossy(&print_module(&module)).into()),
            Err(error) => Err((error.to_string(), error.offset().min(text.len() - room))),
        }
    }

    /// Without room for a window after it, a line goes to the general parser.
    #[test]
    fn the_shortcut_agrees_with_the_general_parser_on_damaged_lines() {
        let insertions =
            ["", " ", "0", "9", "x", ".", "*", ",", "-", "%", ":", "\n  ", "\n  addrspace(1)", "\n  nounwind", "; ,\n"];
        for line in LINES {
            assert!(outcome(line, 400).is_ok(), "{line}");
            for (at, inserted) in (0..=line.len()).flat_map(|at| insertions.map(|inserted| (at, inserted))) {
                for removed in 0..2.min(line.len() - at + 1) {
                    let damaged = format!("{}{inserted}{}", &line[..at], &line[at + removed..]);
                    assert_eq!(outcome(&damaged, 400), outcome(&damaged, 0), "{damaged}");
                }
            }
        }
    }
}

//! The [shortcut](super::plain_lines) for direct calls that pass scalars:
//!
//! ```text
//! %7 = call i32 @compare(ptr noundef %5, ptr noundef @name) #2
//! ```

use irkit_ir::recycling::Lasting;
use irkit_ir::{AttrKind, AttrSet, Block, CallingConv, Inst, Op, TailKind, Type, Value};

use super::Parser;
use super::window::Window;
use crate::Feature;
use crate::scan::name_end;

static NO_UNDEF: Lasting<AttrSet> = Lasting::new(|| AttrSet::of(&[AttrKind::NoUndef]));

impl Parser<'_, '_> {
    /// The call and the type of its result, which must be `void` exactly if the line names none.
    #[inline(never)]
    pub(super) fn plain_call(&mut self, line: &mut Window, block: Block, has_result: bool) -> Option<(Inst, Type)> {
        let tail = if line.eat(b"tail ") { TailKind::Tail } else { TailKind::None };
        line.literal(b"call ")?;
        let ty = if has_result { line.scalar()? } else { line.literal(b"void").map(|()| Type::VOID)? };
        line.literal(b" @")?;
        let callee = self.plain_global(line).filter(|_| self.module.data_layout.program_address_space == 0)?;
        self.scratch.operands.clear();
        self.scratch.operands.push(callee);
        self.plain_arguments(line)?;
        let mut attributes = AttrSet::EMPTY;
        if line.eat(b" #") {
            attributes = self.tables.attribute_groups.get(line.number()?)?;
            self.note(Feature::InlineAttributes, false);
        }
        line.end()?;
        // Any other word on the next line could be one more attribute.
        let starts_next =
            matches!(line.ahead::<5>(), [b'%' | b',', ..] | [b'b', b'r', b' ', ..] | [b'r', b'e', b't', b' ', _])
                || matches!(line.ahead(), b"store" | b"call " | b"tail " | b"#dbg_");
        starts_next.then_some(())?;
        let (site, _) = self.scratch.calls.site(ty, CallingConv::C, tail, attributes, AttrSet::EMPTY)?;
        let inst = self.body.push(block, Op::Call(site), ty, &self.scratch.operands);
        self.mark_upgradable(inst);
        Some((inst, ty))
    }

    #[inline(always)]
    fn plain_arguments(&mut self, line: &mut Window) -> Option<()> {
        line.literal(b"(")?;
        self.scratch.calls.clear_lists();
        if line.eat(b")") {
            return Some(());
        }
        loop {
            let ty = line.scalar().filter(|_| line.is_in_reach())?;
            line.literal(b" ")?;
            let attributes = if line.eat(b"noundef ") { *NO_UNDEF } else { AttrSet::EMPTY };
            let value =
                if ty == Type::PTR && line.eat(b"@") { self.plain_global(line) } else { self.plain_value(line, ty) }?;
            self.scratch.operands.push(value);
            self.scratch.calls.add_argument(ty, attributes);
            if !line.eat(b", ") {
                return line.literal(b")");
            }
        }
    }

    /// The name after `@`.
    #[inline(always)]
    fn plain_global(&self, line: &mut Window) -> Option<Value> {
        let (text, start) = (self.cursor.text, self.cursor.at + line.at);
        let name =
            text.get(start..name_end(text, start)).filter(|name| !name.first().is_none_or(u8::is_ascii_digit))?;
        let id = self.module.find(name).filter(|&id| self.module[id].pointer_type() == Type::PTR)?;
        line.at += name.len();
        Some(self.module.constants.global(id, Type::PTR))
    }
}

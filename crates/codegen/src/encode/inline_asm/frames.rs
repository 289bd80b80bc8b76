//! The `.cfi_` directives, as unwind events.
//!
//! The assembly of one section has one entry in the unwind table. A procedure in it remembers the state at its start,
//! which is that of any function's entry, and brings it back at its end.

use irkit_emit::UnwindEvent;

use super::Syntax;
use super::expression::Sum;

#[derive(Default)]
pub(super) struct FrameState {
    /// That of the CFA. Within a function it is unknown until the text gives it.
    offset: Option<i32>,
    remembered: Vec<Option<i32>>,
}

impl FrameState {
    /// `directive` is what follows `.cfi_`.
    pub fn event(&mut self, directive: &str, operands: &str, syntax: &dyn Syntax) -> Option<UnwindEvent> {
        let at_entry = syntax.entry_frame_offset()?;
        let field = |index: usize| operands.split(',').nth(index).map(str::trim);
        let number = |index| i32::try_from(Sum::parse(field(index)?)?.number()?).ok();
        let register = || field(0)?.parse().ok().or_else(|| syntax.dwarf_register(field(0)?));
        let saved = |offset: i32| Some(UnwindEvent::Saved { register: register()?, offset });
        let event = match directive {
            "startproc" | "remember_state" if operands.is_empty() => {
                self.remembered.push(self.offset);
                self.offset = if directive == "startproc" { Some(at_entry) } else { self.offset };
                UnwindEvent::RememberState
            }
            "endproc" | "restore_state" => {
                self.offset = self.remembered.pop()?;
                UnwindEvent::RestoreState
            }
            "def_cfa" => UnwindEvent::Cfa { register: register()?, offset: number(1)? },
            "def_cfa_register" => UnwindEvent::CfaRegister(register()?),
            "def_cfa_offset" => UnwindEvent::CfaOffset(number(0)?),
            "adjust_cfa_offset" => UnwindEvent::CfaOffset(self.offset?.checked_add(number(0)?)?),
            "offset" => saved(number(1)?)?,
            "rel_offset" => saved(number(1)?.checked_sub(self.offset?)?)?,
            "restore" => UnwindEvent::Restored(register()?),
            _ => return None,
        };
        if let UnwindEvent::Cfa { offset, .. } | UnwindEvent::CfaOffset(offset) = event {
            self.offset = Some(offset);
        }
        // The table counts in words.
        (!matches!(event, UnwindEvent::Saved { offset, .. } if offset % 8 != 0)).then_some(event)
    }

    /// Whether every procedure has ended with the states that it remembered.
    pub fn is_balanced(&self) -> bool {
        self.remembered.is_empty()
    }
}

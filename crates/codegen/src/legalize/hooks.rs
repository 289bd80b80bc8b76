//! The calls that `-pg` and `-finstrument-functions` ask for at a function's entry and exits.

use irkit_ir::analysis::Cfg;
use irkit_ir::{Intrinsic, Position, Type};

use super::Legalizer;
use crate::{Result, unsupported};

impl Legalizer<'_> {
    pub(super) fn call_hooks(&self, cfg: &Cfg) -> Result<()> {
        let (blocks, mut start) = (cfg.reverse_postorder(), None);
        for (key, routine) in self.attrs.strings() {
            let (routine, Some(place)) = (routine.as_bytes(), key.as_bytes().strip_prefix(b"instrument-function-"))
            else {
                continue;
            };
            if place.starts_with(b"entry") && !self.isa.calls_before_prologue(routine) {
                self.position.set(*start.get_or_insert_with(|| self.body.borrow().start_of(blocks[0])));
                self.call_hook(routine)?;
            }
            for exit in blocks.iter().filter(|_| place.starts_with(b"exit")).filter_map(|&block| self.exit_of(block)) {
                self.position.set(Position::Before(exit));
                self.call_hook(routine)?;
            }
        }
        Ok(())
    }

    /// What a routine takes is known only by its name.
    fn call_hook(&self, routine: &[u8]) -> Result<()> {
        let name = String::from_utf8_lossy(routine);
        let caller = || self.intrinsic(Intrinsic::Returnaddress, Type::PTR, &[self.int(Type::I32, 0)]);
        match name.trim_start_matches(['\x01', '.', '_']) {
            "" => {}
            "mcount" if self.symbols.options.triple.profiler_takes_caller() => {
                _ = self.runtime(&name, Type::VOID, &[caller()])
            }
            "mcount" | "cyg_profile_func_enter_bare" => _ = self.runtime(&name, Type::VOID, &[]),
            "cyg_profile_func_enter" | "cyg_profile_func_exit" => {
                self.runtime(&name, Type::VOID, &[self.module.address_of(self.id), caller()]);
            }
            _ => unsupported!("the instrumentation routine '{}'", routine.escape_ascii()),
        }
        Ok(())
    }
}

//! Exceptions by `setjmp` and `longjmp`: a function with handlers puts a context on the runtime's list while it runs.
//!
//! The unwinder reads from the context which call threw, and jumps back with only the stack and frame pointers restored.
//! So the target must treat an `invoke` as a call that destroys every register, which leaves in slots all that a landing
//! pad needs. It also fills in the fields that name code, and writes the dispatch to the landing pads.

use irkit_ir::analysis::Cfg;
use irkit_ir::{Op, Position, Type};

use super::Legalizer;
use crate::machine::ContextField;

impl Legalizer<'_> {
    pub(super) fn register_context(&self, cfg: &Cfg) {
        let personality = self.module.function(self.id).personality;
        let Some(personality) = personality.filter(|_| self.symbols.options.uses_sjlj()) else { return };
        let (blocks, body) = (cfg.reverse_postorder(), self.body.borrow());
        // An `invoke` of an intrinsic becomes a call.
        let is_guarded =
            |last| matches!(body[last].op, Op::Invoke(_)) && self.module.intrinsic(body.operand(last, 0)).is_none();
        if !blocks.iter().filter_map(|&block| body.last(block)).any(is_guarded) {
            return;
        }
        self.position.set(body.start_of(blocks[0]));
        drop(body);
        let (context, align) = self.temporary(Type::array(self.word, ContextField::WORDS));
        let field = |field: ContextField| self.offset(context, field as u64 * u64::from(self.word_bits / 8));
        self.store(self.int(Type::I32, ContextField::NO_CALL_SITE.into()), field(ContextField::CallSite), align);
        self.store(personality, field(ContextField::Personality), align);
        self.runtime("_Unwind_SjLj_Register", Type::VOID, &[context]);
        for exit in blocks.iter().filter_map(|&block| self.exit_of(block)) {
            self.position.set(Position::Before(exit));
            self.runtime("_Unwind_SjLj_Unregister", Type::VOID, &[context]);
        }
        let mut out = self.out.borrow_mut();
        (out.exception_context, out.needs_frame_pointer) = (context.as_inst(), true);
    }
}

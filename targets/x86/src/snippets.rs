//! The rare operations that are written as inline assembly.

use irkit_codegen::Snippet;
use irkit_codegen::machine::PReg;
use irkit_codegen::settings::Guard;

use crate::X86Isa;
use crate::features::Features;
use crate::registers::{GENERAL_UNITS, NAMES, RAX, RBP, RDI};

impl X86Isa {
    /// The buffer of `__builtin_setjmp` has the frame pointer, the address to go on at, and the stack pointer.
    pub fn snippet_text(&self, snippet: Snippet) -> Option<(String, String)> {
        Some(match (snippet, self.guard) {
            // The second stack would have to be unwound too.
            (Snippet::SetJump | Snippet::LongJump, _) if self.suits_shadow_stack => return None,
            (Snippet::SetJump, _) => {
                let mark = if self.marks_branch_targets { "endbr64; " } else { "" };
                let text = format!(
                    "leaq 1f(%rip), %rax; movq %rax, 8(%rdi); xorl %eax, %eax; jmp 2f; 1: {mark}movl $$1, %eax; 2:"
                );
                let general = PReg::each(GENERAL_UNITS & !PReg::set_of(&[RAX, RBP, RDI]))
                    .map(|register| NAMES[3][register.0 as usize].to_owned());
                let vectors =
                    (0..16).filter(|_| self.features.contains(Features::SSE2)).map(|number| format!("xmm{number}"));
                let clobbers: String = general.chain(vectors).map(|name| format!(",~{{{name}}}")).collect();
                (text, format!("={{eax}},{{rdi}},~{{rdi}}{clobbers},~{{memory}},~{{flags}}"))
            }
            (Snippet::LongJump, _) => {
                ("movq (%rdi), %rbp; movq 16(%rdi), %rsp; jmpq *8(%rdi)".into(), "{rdi},~{memory}".into())
            }
            (Snippet::Guard, Guard::Segment { register, offset, symbol }) => {
                let segment =
                    if register.is_empty() { "fs" } else { ["fs", "gs"].into_iter().find(|name| register.is(name))? };
                let mut place = Vec::new();
                match symbol {
                    Some(symbol) => irkit_codegen::emit::assembly::write_name(&mut place, symbol.as_bytes()),
                    None => place.extend(offset.to_string().bytes()),
                }
                let (place, base) =
                    (String::from_utf8(place).ok()?.replace('$', "$$"), if symbol.is_some() { "(%rip)" } else { "" });
                (format!("movq %{segment}:{place}{base}, $0"), "=r".into())
            }
            (Snippet::Guard, _) => return None,
        })
    }
}

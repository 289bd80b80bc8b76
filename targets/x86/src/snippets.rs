//! The rare operations that are written as inline assembly.

use irkit_codegen::isa::Snippet;

use irkit_codegen::settings::Guard;
use irkit_ir::{Intrinsic, Op, Ordering, RmwOp, Type};

use crate::X86Isa;
use crate::features::Features;
use crate::registers::{GENERAL_UNITS, MASK_UNITS, NAMES, RAX, RBP, RDI, number_of};
use irkit_codegen::machine::Units;

/// The register that the addresses of a space count from.
pub fn segment(space: u32) -> Option<&'static str> {
    [(256, "gs"), (257, "fs")].into_iter().find(|known| known.0 == space).map(|known| known.1)
}

fn segment_access(op: Op, ty: Type, segment: &str) -> Option<(String, String)> {
    let (mov, class) = match ty {
        Type::FLOAT => ("movss", 'x'),
        Type::DOUBLE => ("movsd", 'x'),
        _ if ty.is_vector() => ("movups", 'x'),
        _ if ty.is_int() || ty.is_pointer() => ("mov", 'r'),
        _ => return None,
    };
    let exchange = |text: &str| (format!("{text} $0, %{segment}:($1)"), "=&r,r,0".into());
    let (text, constraints): (String, String) = match op {
        Op::Load(_) => (format!("{mov} %{segment}:($1), $0"), format!("={class},r")),
        Op::Store(access) => {
            let fence = if access.ordering == Ordering::SequentiallyConsistent { "; mfence" } else { "" };
            (format!("{mov} $1, %{segment}:($0){fence}"), format!("r,{class}"))
        }
        _ if class != 'r' => return None,
        Op::AtomicRmw(RmwOp::Xchg, _) => exchange("xchg"),
        Op::AtomicRmw(RmwOp::Add, _) => exchange("lock xadd"),
        Op::AtomicRmw(RmwOp::Sub, _) => exchange("neg $0; lock xadd"),
        Op::CmpXchg { .. } => (format!("lock cmpxchg $3, %{segment}:($1)"), "={ax},r,0,r".into()),
        _ => return None,
    };
    Some((text, constraints + ",~{memory},~{flags}"))
}

/// The x87 and SSE each have a rounding mode. They number the four as 0 to nearest, 1 down, 2 up and 3 to zero, where C
/// has 1, 3, 2 and 0; the constants are that table and its inverse, in fields of two bits.
fn environment(intrinsic: Intrinsic) -> Option<(&'static str, &'static str)> {
    Some(match intrinsic {
        Intrinsic::GetRounding => (
            "fnstcw ($1); movzwl ($1), %ecx; shrl $$9, %ecx; andl $$6, %ecx; movl $$0x2d, $0; shrl %cl, $0; andl $$3, $0",
            "={eax},{rdx},~{rcx}",
        ),
        Intrinsic::SetRounding => (
            "leal (%rsi,%rsi), %ecx; movl $$0x63, %eax; shrl %cl, %eax; andl $$3, %eax; shll $$10, %eax; \
             fnstcw ($0); andw $$0xf3ff, ($0); orw %ax, ($0); fldcw ($0); \
             shll $$3, %eax; stmxcsr ($0); andl $$0xffff9fff, ($0); orl %eax, ($0); ldmxcsr ($0)",
            "{rdx},{esi},~{rax},~{rcx}",
        ),
        // Storing the x87's environment masks its exceptions, so it is loaded again.
        Intrinsic::GetFpenv => ("fnstenv ($0); fldenv ($0); stmxcsr 28($0)", "r"),
        Intrinsic::SetFpenv => ("fldenv ($0); ldmxcsr 28($0)", "r"),
        Intrinsic::ResetFpenv => ("fninit; movl $$0x1f80, ($0); ldmxcsr ($0)", "r"),
        _ => return None,
    })
}

impl X86Isa {
    /// Writes `movabs $FUNCTION, %r11; movabs $NEST, %r10; jmp *%r11`, which takes 23 bytes.
    fn trampoline(&self) -> (String, String) {
        let (mark, at) = if self.marks_branch_targets { ("movl $$0xfa1e0ff3, ($0); ", 4) } else { ("", 0) };
        let text = format!(
            "{mark}movw $$0xbb49, {at}($0); movq $1, {at}+2($0); movw $$0xba49, {at}+10($0); movq $2, {at}+12($0); \
             movw $$0xff49, {at}+20($0); movb $$0xe3, {at}+22($0)"
        );
        (text, "r,r,r,~{memory}".into())
    }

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
                let general = (GENERAL_UNITS & !Units::of(&[RAX, RBP, RDI]))
                    .iter()
                    .map(|register| NAMES[3][register.0 as usize].to_owned());
                let others = self.facts.registers.allocatable() & !GENERAL_UNITS;
                let name = |register| {
                    format!("{}{}", if MASK_UNITS.contains(register) { "k" } else { "xmm" }, number_of(register))
                };
                let vectors = others.iter().filter(|_| self.features.contains(Features::SSE2)).map(name);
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
            (Snippet::Intrinsic(Intrinsic::InitTrampoline), _) => self.trampoline(),
            (Snippet::Intrinsic(intrinsic), _) => {
                let has_units = self.features.contains(Features::X87) && self.features.contains(Features::SSE2);
                let (text, constraints) = environment(intrinsic).filter(|_| has_units)?;
                (text.into(), format!("{constraints},~{{memory}},~{{flags}}"))
            }
            (Snippet::ResultMarker, _) => return None,
            (Snippet::SegmentAccess { op, ty, space }, _) => segment_access(op, ty, segment(space)?)?,
        })
    }
}

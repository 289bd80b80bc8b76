//! An intrinsic of AVX in a function that lacks the feature. The function may have checked the processor first, so its
//! other code must stay as it is. The intrinsic's row becomes inline assembly, which takes long vectors through memory.
//!
//! ```text
//! call i32 @llvm.x86.avx2.pmovmskb(<32 x i8> %x)    call i32 asm "vpmovmskb $1, $0", "=r,x"(<32 x i8> %x)
//! ```

use irkit_ir::Type;

use super::Plan;
use super::plan::inputs_of;
use super::table::{Outcome, OwnIntrinsic, Role};
use crate::forms::Encoding;
use crate::instruction::Instruction;
use crate::print::put_mnemonic;
use crate::table::{Access, Arg, Condition, Field};

impl Plan {
    /// The text and the constraints for a function of this type, if it is one row with a VEX prefix.
    pub fn template(&self, ty: Type) -> Option<(String, String)> {
        let (OwnIntrinsic::Row(code, _, outcome), signature) = (self.intrinsic, ty.as_function()?) else { return None };
        code.row().forms.needs(Encoding::Vex, self.length)?;
        let (args, has_result) = (code.row().args(true), signature.result != Type::VOID);
        let letter = |arg: &Arg| if arg.is_xmm() { "x" } else { "r" };
        let mut constraints = match outcome {
            Outcome::Written => Vec::from_iter(has_result.then(|| format!("={}", letter(&args[0])))),
            Outcome::Flag(condition) => vec![format!("={{@cc{}}}", Condition::NAMES[condition.0 as usize])],
            _ => return None,
        };
        // An argument that takes no input is the result.
        let mut operands = vec![String::from("$0"); args.len()];
        for (&role, &param) in self.roles.iter().zip(&signature.params) {
            let Role::Input(input) = role else { return None };
            let (arg, number) = (inputs_of(code, true, !has_result).nth(input.into())?, constraints.len());
            let (constraint, operand) = match (arg.field, arg.access) {
                _ if param.is_pointer() => ("r", format!("(${number})")),
                (Field::Immediate(_), _) => ("n", format!("${number}")),
                (_, Access::Modify) => ("0", String::from("$0")),
                _ => (letter(arg), format!("${number}")),
            };
            constraints.push(constraint.into());
            operands[args.iter().position(|known| std::ptr::eq(known, arg))?] = operand;
        }
        let mut mnemonic = Vec::new();
        let inst = Instruction::new(code, self.size).length(self.length);
        put_mnemonic(&mut mnemonic, &Instruction { encoding: Encoding::Vex, ..inst });
        operands.reverse();
        let memory = if signature.params.iter().any(|param| param.is_pointer()) { ",~{memory}" } else { "" };
        Some((format!("{} {}", mnemonic.escape_ascii(), operands.join(", ")), constraints.join(",") + memory))
    }
}

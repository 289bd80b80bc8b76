//! The options of `llc` that say for a whole module what its functions or its triple could say themselves.

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use irkit_codegen::encode::inline_asm::{STACK_SIZE_ATTRIBUTE, SYNTAX_ATTRIBUTE};
use irkit_codegen::platform::{Architecture, Triple, support};
use irkit_ir::{Module, Symbol};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FloatAbi {
    Default,
    Soft,
    Hard,
}

#[derive(clap::Args)]
pub struct ModuleOptions {
    /// Make no call a jump, unless it must be one
    #[arg(long)]
    disable_tail_calls: bool,
    /// The syntax of the instructions in x86-64's assembly text
    #[arg(long, value_name = "SYNTAX", value_parser = ["att", "intel"])]
    x86_asm_syntax: Option<String>,
    /// List the size of each fixed frame in the section .stack_sizes, on x86-64
    #[arg(long)]
    stack_size_section: bool,
    /// On ARM, whether floats are passed in their own registers [default: as the triple says]
    #[arg(long, value_name = "ABI")]
    float_abi: Option<FloatAbi>,
    /// Accepted; a product and a sum are fused only where the IR has llvm.fma
    #[arg(long, value_name = "WHEN", value_parser = ["fast", "on", "off"], hide = true)]
    fp_contract: Option<String>,
    /// Accepted; without the table a linker takes every address to matter
    #[arg(long, hide = true)]
    addrsig: bool,
}

impl ModuleOptions {
    /// What every function gets.
    fn attributes(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let all = [
            (self.disable_tail_calls, "disable-tail-calls", "true"),
            (self.x86_asm_syntax.as_deref() == Some("intel"), SYNTAX_ATTRIBUTE, "intel"),
            (self.stack_size_section, STACK_SIZE_ATTRIBUTE, "true"),
        ];
        all.into_iter().filter(|it| it.0).map(|it| (it.1, it.2))
    }

    pub fn changes_module(&self) -> bool {
        self.attributes().next().is_some() || self.float_abi.is_some()
    }

    /// `triple` is the one that the module is compiled for.
    pub fn apply(&self, module: &mut Module, triple: &mut Triple) -> Result<()> {
        let is_x86 = triple.architecture == Architecture::X86_64;
        ensure!(is_x86 || !self.stack_size_section, "not supported: -stack-size-section for '{triple}'");
        *triple = self.with_float_abi(triple).with_context(|| format!("not supported: -float-abi for '{triple}'"))?;
        for (key, value) in self.attributes() {
            for function in module.globals_mut().filter_map(|global| global.as_function_mut()) {
                let attrs = function.attrs.function().with_string(Symbol::new(key), Symbol::new(value));
                function.attrs = function.attrs.with_function(attrs);
            }
        }
        Ok(())
    }

    /// A triple of ARM's with the ABI that was asked for, or `None` if it has no such form.
    fn with_float_abi(&self, triple: &Triple) -> Option<Triple> {
        let suffix = match self.float_abi.filter(|_| triple.architecture == Architecture::Arm) {
            None | Some(FloatAbi::Default) => return Some(triple.clone()),
            Some(FloatAbi::Soft) if triple.is_darwin() => return Some(triple.clone()),
            Some(FloatAbi::Soft) => "",
            Some(FloatAbi::Hard) => "hf",
        };
        let stem = Some(triple.as_str().trim_end_matches("hf")).filter(|stem| stem.ends_with("eabi"))?;
        Some(Triple::new(format!("{stem}{suffix}")))
    }
}

/// The answer to `-mcpu=help`.
pub fn machines(architecture: Architecture) -> String {
    let list = |(title, names): (&str, Vec<(&str, support::Support)>)| {
        let taken = names.into_iter().filter(|name| name.1 != support::Support::Refused);
        format!(
            "{title} of {}:\n{}",
            architecture.title(),
            taken.map(|name| format!("  {}\n", name.0)).collect::<String>()
        )
    };
    ["Processors", "Features"].into_iter().zip(support::machine_names(architecture)).map(list).collect()
}

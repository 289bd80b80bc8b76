//! The options that change a pipeline or its module without naming a pass.

use anyhow::{Result, ensure};
use clap::builder::BoolishValueParser;
use irkit_ir::{AttrSet, GlobalId, Module, Symbol};
use irkit_opt::Pipeline;

const NO_BUILTINS: &str = "no-builtins";

#[derive(clap::Args)]
pub struct Tuning {
    /// Whether to vectorize loops
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new())]
    vectorize_loops: Option<bool>,
    /// Whether to vectorize straight code
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new())]
    vectorize_slp: Option<bool>,
    /// Take no function for the C library's
    #[arg(long)]
    disable_simplify_libcalls: bool,
    /// The names that internalize leaves as they are, between commas
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    internalize_public_api_list: Vec<String>,
}

impl Tuning {
    pub fn adjust(&self, pipeline: Pipeline) -> Result<Pipeline> {
        let switches = [
            ("loop-vectorize", self.vectorize_loops == Some(false)),
            ("slp-vectorizer", self.vectorize_slp == Some(false)),
        ];
        let public = &self.internalize_public_api_list;
        if public.is_empty() && switches.iter().all(|switch| !switch.1) {
            return Ok(pipeline);
        }
        let is_plain = |name: &String| !name.contains(['*', '?', '[', ';', '<', '>', '(', ')']);
        ensure!(public.iter().all(is_plain), "-internalize-public-api-list takes names, and no patterns");
        let kept: String = public.iter().map(|name| format!("preserve-gv={name};")).collect();
        let adjusted = |pass: &str| match pass.strip_prefix("internalize") {
            Some(rest) => format!("internalize<{kept}{}>", rest.trim_matches(['<', '>'])),
            None => pass.into(),
        };
        // The flat text has one pass between commas, perhaps within a condition.
        let is_off = |pass: &str| switches.iter().any(|&(name, is_off)| is_off && pass.contains(name));
        let passes: Vec<String> = pipeline.text().split(',').filter(|pass| !is_off(pass)).map(adjusted).collect();
        Ok(Pipeline::parse(&passes.join(","))?)
    }

    /// Runs `passes` on the module as these options want them to see it.
    pub fn around<T>(&self, module: &mut Module, passes: impl FnOnce(&mut Module) -> T) -> T {
        let is_marked = |&id: &GlobalId| module.function(id).attrs.function().string(NO_BUILTINS).is_some();
        let functions = module.defined_functions().take_while(|_| self.disable_simplify_libcalls);
        let marked: Vec<GlobalId> = functions.filter(|id| !is_marked(id)).collect();
        let edit = |module: &mut Module, change: fn(AttrSet) -> AttrSet| {
            for &id in &marked {
                if module.global(id).is_some_and(|global| global.as_function().is_some()) {
                    let attrs = &mut module.function_mut(id).attrs;
                    *attrs = attrs.with_function(change(attrs.function()));
                }
            }
        };
        edit(module, |set| set.with_string(Symbol::new(NO_BUILTINS), Symbol::EMPTY));
        let result = passes(module);
        edit(module, |set| set.without_string(NO_BUILTINS));
        result
    }
}

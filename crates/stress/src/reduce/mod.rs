//! Shrinking a module for as long as a test finds it interesting.
//!
//! A pass numbers the things that it could remove. Ranges of those numbers are tried from the last to the first, and
//! then ranges of half the length. Several are tried at once, and the first that succeeds counts, so the result does
//! not depend on the number of threads. Each attempt starts from the text of the best module so far.

mod bodies;
mod globals;

use std::ops::Range;

use anyhow::{Result, anyhow};
use irkit_ir::verify::verify_module;
use irkit_ir::{Body, GlobalId, Module};
use irkit_text::{Dialect, Options, Spelling};
use rayon::prelude::*;

pub struct Pass {
    pub name: &'static str,
    run: fn(&mut Module, &mut Chooser),
}

/// The larger steps come first.
pub const PASSES: &[Pass] = &[
    Pass { name: "debug-info", run: globals::debug_info },
    Pass { name: "function-bodies", run: globals::function_bodies },
    Pass { name: "global-initializers", run: globals::initializers },
    Pass { name: "globals", run: globals::globals },
    Pass { name: "branches-to-first", run: bodies::branches_to_first },
    Pass { name: "branches-to-last", run: bodies::branches_to_last },
    Pass { name: "basic-blocks", run: bodies::branches_to_return },
    Pass { name: "instructions", run: bodies::instructions },
    Pass { name: "simplify-cfg", run: bodies::merge_blocks },
    Pass { name: "operands-zero", run: bodies::operands_to_zero },
    Pass { name: "operands-one", run: bodies::operands_to_one },
    Pass { name: "operands-skip", run: bodies::skip_instructions },
    Pass { name: "switch-cases", run: bodies::switch_cases },
    Pass { name: "arguments", run: globals::arguments },
    Pass { name: "results", run: globals::results },
    Pass { name: "global-values", run: globals::properties },
    Pass { name: "instruction-flags", run: bodies::flags },
    Pass { name: "attributes", run: globals::attributes },
    Pass { name: "metadata", run: globals::metadata },
    Pass { name: "named-metadata", run: globals::named_metadata },
    Pass { name: "module-data", run: globals::module_data },
];

/// Tells a pass which of the things that it offers, one after another, it is to remove.
struct Chooser {
    chosen: Range<usize>,
    offered: usize,
}

impl Chooser {
    fn takes(&mut self) -> bool {
        self.offered += 1;
        self.chosen.contains(&(self.offered - 1))
    }
}

fn edit_bodies(module: &mut Module, mut edit: impl FnMut(&Module, GlobalId, &mut Body)) {
    for id in module.defined_functions().collect::<Vec<_>>() {
        let Some(mut body) = module.take_body(id) else { continue };
        edit(module, id, &mut body);
        body.resolve_all();
        module.set_body(id, body);
    }
}

/// What has just happened in a reduction.
pub struct Progress<'a> {
    pub pass: &'static str,
    pub attempts: usize,
    pub best: &'a [u8],
    pub is_improved: bool,
}

pub struct Reducer<'a> {
    pub passes: Vec<&'static Pass>,
    /// How often the passes may all run.
    pub max_rounds: usize,
    /// The dialect of an old text, which the candidates then have too.
    pub dialect: Option<Dialect>,
    /// Gets a valid module's text. It is called from several threads, as many as the current thread pool has.
    pub is_interesting: &'a (dyn Fn(&[u8]) -> Result<bool> + Sync),
}

impl Reducer<'_> {
    /// Reduces a text that must be valid and interesting, and returns the best one.
    pub fn reduce(&self, mut best: Vec<u8>, mut report: impl FnMut(Progress) -> Result<()>) -> Result<Vec<u8>> {
        let mut attempts = 0;
        for _ in 0..self.max_rounds {
            let before = best.clone();
            for pass in &self.passes {
                self.exhaust(pass, &mut best, &mut attempts, &mut report)?;
            }
            if best == before {
                break;
            }
        }
        Ok(best)
    }

    fn exhaust(
        &self,
        pass: &Pass,
        best: &mut Vec<u8>,
        attempts: &mut usize,
        report: &mut dyn FnMut(Progress) -> Result<()>,
    ) -> Result<()> {
        let mut length = usize::MAX;
        while length > 1 {
            let mut end = self.apply(pass, best, 0..0)?.2;
            length = length.div_ceil(2).min(end);
            while end > 0 {
                let ends = (1..=end).rev().step_by(length).take(rayon::current_num_threads());
                let ranges: Vec<Range<usize>> = ends.map(|end| end.saturating_sub(length)..end).collect();
                let results: Vec<_> =
                    ranges.par_iter().map(|range| self.attempt(pass, best, range.clone())).collect::<Result<_>>()?;
                let success = results.into_iter().zip(&ranges).find_map(|(text, range)| Some((text?, range)));
                end = success.as_ref().map_or(&ranges[ranges.len() - 1], |success| success.1).start;
                let is_improved = success.map(|(text, _)| *best = text).is_some();
                *attempts += ranges.len();
                report(Progress { pass: pass.name, attempts: *attempts, best, is_improved })?;
            }
        }
        Ok(())
    }

    fn attempt(&self, pass: &Pass, best: &[u8], chosen: Range<usize>) -> Result<Option<Vec<u8>>> {
        let (module, spelling, _) = self.apply(pass, best, chosen)?;
        // A module in an old dialect is only valid once it has been read again with the upgrades.
        if self.dialect.is_none() && verify_module(&module).is_err() {
            return Ok(None);
        }
        let text = irkit_text::print_module_as(&module, &spelling);
        let is_valid = || irkit_text::read(&text, &self.options()).is_ok_and(|read| verify_module(&read.0).is_ok());
        Ok((text != best && (self.dialect.is_none() || is_valid()) && (self.is_interesting)(&text)?).then_some(text))
    }

    fn options(&self) -> Options {
        Options { release: self.dialect.map(Dialect::release), ..Options::default() }
    }

    /// The module without the chosen things, and how many things there were.
    fn apply(&self, pass: &Pass, text: &[u8], chosen: Range<usize>) -> Result<(Module, Spelling, usize)> {
        let (mut module, mut spelling) = match self.dialect {
            Some(_) => irkit_text::read_preserving(text, &self.options())
                .map_err(|error| anyhow!(error.render("module", text)))?,
            None => (crate::text::read(text)?, Spelling::default()),
        };
        // What is left of a text may no longer show its age.
        spelling.dialect = self.dialect.unwrap_or_default();
        let mut chooser = Chooser { chosen, offered: 0 };
        (pass.run)(&mut module, &mut chooser);
        Ok((module, spelling, chooser.offered))
    }
}

//! The operations that make or change a module: reading, cloning, linking and passes.

use anyhow::{Result, anyhow, bail, ensure};
use irkit_ir::{self as ir, GlobalId, Linkage, Symbol};
use irkit_link::{Keep, Source};
use irkit_opt::{AliasAnalyses, Instrumentation, Observer, Pipeline, Settings, Unit};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lower::Known;
use super::raise::Extent;
use super::{Lowering, Raising, infallible, layout_of_triple, parse_layout, session};
use crate::abi::failure::print_line;
use crate::model::{Context, Module, Value};

/// A new module with all that the raising knows no object for.
fn new_module(mut raising: Raising) -> Module {
    let module = Module::new(raising.context, b"");
    raising.header(module);
    raising.globals(module, &FxHashMap::default(), |_| Extent::All);
    raising.named_metadata(module);
    raising.finish();
    module
}

/// Reads bitcode, or if `takes_text` also the text of any release. As in LLVM, the module is upgraded and not verified.
pub fn read(context: Context, name: &[u8], bytes: &[u8], takes_text: bool) -> Result<Module, String> {
    let (module, warning) = session(|| {
        let (name, keep_missing_layout) = (Symbol::new(name), true);
        let mut flat = if irkit_bitcode::is_bitcode(bytes) {
            let [source] = irkit_bitcode::modules(bytes)?[..] else {
                bail!("the bitcode does not hold exactly one module")
            };
            source.read(irkit_bitcode::Options { name, keep_missing_layout, ..Default::default() })?
        } else {
            ensure!(takes_text, "the file does not start like bitcode");
            // Bindings pass strings with the zero at their end.
            let bytes = bytes.strip_suffix(b"\0").filter(|text| !text.contains(&0)).unwrap_or(bytes);
            let (text, options) =
                (irkit_text::decode(bytes), irkit_text::Options { name, keep_missing_layout, ..Default::default() });
            irkit_text::read(&text, &options).map_err(|error| anyhow!(error.render(&name.to_string(), &text)))?.0
        };
        flat.declare_externals();
        let is_valid = |flat: &ir::Module| ir::verify::verify_globals(flat).is_ok();
        let has_debug_info = !flat.metadata.named("llvm.dbg.cu").is_empty();
        let warning = (has_debug_info && is_valid(&flat)).then(|| irkit_upgrade::drop_unusable_debug_info(&mut flat));
        let warning = warning.transpose().map_err(|error| anyhow!(error.describe(&flat)))?.flatten();
        Ok((new_module(Raising::after(&flat, &Known::nothing(context))), warning))
    })?;
    warning.into_iter().for_each(|warning| context.warn(warning));
    Ok(module)
}

pub fn clone_module(module: Module) -> Module {
    infallible(|| {
        let lowering = Lowering::whole(module);
        new_module(Raising::after(&lowering.flat, &lowering.known))
    })
}

/// Puts the changes of a flat module back into the module that it was lowered from.
fn raise_all(lowering: &Lowering, module: Module) {
    let mut raising = Raising::after(&lowering.flat, &lowering.known);
    raising.keep(&lowering.known);
    raising.globals(module, &lowering.known.bodies, |_| Extent::All);
    raising.named_metadata(module);
    raising.finish();
}

/// Returns whether there was any.
pub fn strip_debug_info(module: Module) -> bool {
    infallible(|| {
        let mut lowering = Lowering::whole(module);
        let had_any = irkit_upgrade::strip_debug_info(&mut lowering.flat);
        if had_any {
            raise_all(&lowering, module);
        }
        had_any
    })
}

/// Adds `source` to `target`. The bodies that the target keeps are not touched, so their handles stay valid.
pub fn link(target: Module, source: Module) -> Result<(), String> {
    let mut warnings = Vec::new();
    let result = session(|| {
        let [(own, mut own_known), (other, other_known)] = [target, source].map(|module| {
            let Lowering { flat, known, fault, .. } = Lowering::whole(module);
            (fault.map_or(Ok(flat), |fault| Err(anyhow!("the module is invalid: {fault}"))), known)
        });
        let sources = [Source::whole(own?), Source { keep: Keep::Exported, ..Source::whole(other?) }];
        let linked = irkit_link::link_traced(&sources, &mut |warning| warnings.push(warning));
        let (mut linked, trace) = linked.map_err(|error| link_error(error.to_string()))?;
        (linked.identifier, linked.source_filename) = (sources[0].module.identifier, sources[0].module.source_filename);

        let mut raising = Raising::after(&linked, &own_known);
        raising.know_types(&other_known);
        for (&node, &id) in &own_known.nodes {
            trace.nodes.get(&(0, id)).inspect(|&&new| raising.nodes[new] = Some(node));
        }
        let mut untouched = FxHashMap::default();
        for global in target.all_globals().collect::<Vec<_>>() {
            let old = own_known.globals[&global];
            let Some(&(id, is_own)) = trace.globals.get(&(0, old)) else {
                // The client may be about to use a declaration that nothing uses yet.
                if !global.is_declaration() {
                    raising.discard(global);
                }
                continue;
            };
            raising.globals[id] = Some(global);
            if is_own && linked.body(id).is_some() {
                untouched.extend(own_known.bodies.remove(&old).map(|locals| (id, locals)));
            }
        }
        raising.header(target);
        raising.globals(
            target,
            &untouched,
            |id| if untouched.contains_key(&id) { Extent::Header } else { Extent::All },
        );
        raising.named_metadata(target);
        raising.finish();
        Ok(())
    });
    warnings.into_iter().for_each(|warning| target.context.warn(warning));
    result
}

/// What a client asks of the optimizer.
#[derive(Clone, Default)]
pub struct PassRun {
    pub verifies_each: bool,
    pub logs_passes: bool,
    pub alias_analyses: Option<String>,
    pub inline_threshold: Option<u64>,
    pub forbids_unrolling: bool,
    pub forbids_vectorizing: bool,
    pub forbids_packing: bool,
}

struct Log;

impl Observer for Log {
    fn before(&mut self, pass: &'static str, unit: Unit) {
        print_line(format!("Running pass: {pass} on {}", unit.name()));
    }

    fn after(&mut self, _: &'static str, _: Unit, _: bool) {}
}

impl PassRun {
    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        if let Some(list) = &self.alias_analyses {
            settings.alias_analyses = AliasAnalyses::parse(list).map_err(|reason| anyhow!(reason))?;
        }
        settings.knobs.extend(self.inline_threshold.map(|threshold| ("inline-threshold", threshold)));
        Ok(settings)
    }

    /// Forbidding a pass leaves it out of the levels. One that is named by itself still runs.
    fn pipeline(&self, text: &str) -> Result<Pipeline, irkit_opt::Error> {
        let pipeline = Pipeline::parse(text)?;
        let passes = [
            (self.forbids_unrolling, "loop-unroll"),
            (self.forbids_vectorizing, "loop-vectorize"),
            (self.forbids_packing, "slp-vectorizer"),
        ];
        let forbidden: Vec<&str> =
            passes.iter().filter(|pass| pass.0 && !text.contains(pass.1)).map(|pass| pass.1).collect();
        if forbidden.is_empty() {
            return Ok(pipeline);
        }
        let flat = pipeline.text();
        Pipeline::parse(
            &flat
                .split(',')
                .filter(|pass| !forbidden.iter().any(|name| pass.contains(name)))
                .collect::<Vec<_>>()
                .join(","),
        )
    }
}

/// The name that follows `before` in a message up to a closing quote, and the rest.
fn quoted_after<'m>(message: &'m str, before: &str) -> Option<(&'m str, &'m str)> {
    message.strip_prefix(before)?.split_once('\'')
}

/// Clients match the wording for a pass that does not exist.
fn pipeline_error(message: String, function_pipeline: Option<&str>) -> anyhow::Error {
    match (quoted_after(&message, "there is no pass '"), function_pipeline) {
        (Some((name, _)), Some(passes)) => anyhow!("unknown function pass '{name}' in pipeline '{passes}'"),
        (Some((name, _)), None) => anyhow!("unknown pass name '{name}'"),
        (None, _) => anyhow!(message),
    }
}

/// Clients match the wording for two definitions of a name.
fn link_error(message: String) -> anyhow::Error {
    match quoted_after(&message, "'@").filter(|(_, rest)| rest.starts_with(" is defined twice")) {
        Some((name, _)) => anyhow!("Linking globals named '{name}': symbol multiply defined!"),
        None => anyhow!(message),
    }
}

/// Runs passes on a module, or on one function of it. After an error, nothing has changed.
///
/// Passes turn types into sizes and offsets. So a module that names no triple or no data layout is optimized for that
/// of the client's machine, or else the host's, which are what it will be compiled for.
pub fn run_passes(
    module: Module,
    function: Option<Value>,
    passes: &str,
    triple: Option<&[u8]>,
    run: &PassRun,
) -> Result<(), String> {
    let warnings = session(|| {
        let pipeline = run.pipeline(&if function.is_some() { format!("function({passes})") } else { passes.into() });
        let pipeline = pipeline.map_err(|error| pipeline_error(error.to_string(), function.map(|_| passes)))?;
        let mut lowering = Lowering::within(module);
        let only: Option<GlobalId> = function.map(|function| {
            lowering.follows_constants = true;
            let id = lowering.define(function);
            // Its callers are not here, so no pass may take it to have none.
            lowering.flat[id].linkage = Linkage::External;
            lowering.finish();
            id
        });
        if only.is_none() {
            lowering = lowering.everything();
        }
        let flat = &mut lowering.flat;
        flat.keeps_ids = true;
        if flat.triple.is_empty() {
            flat.triple = triple.map_or_else(|| Symbol::new(irkit::internal::host_triple()), Symbol::new);
        }
        if flat.data_layout.text().is_empty() {
            flat.data_layout = parse_layout(layout_of_triple(flat.triple.as_bytes()).as_bytes())?;
        }
        // The debug information of one function cannot be judged without its module's.
        let warnings =
            if only.is_some() { lowering.require_valid_code().map(|()| Vec::new()) } else { lowering.make_reliable() }?;

        let (mut log, first_new) = (Log, lowering.known.globals.len());
        let observer = run.logs_passes.then_some(&mut log as &mut dyn Observer);
        let instrumentation =
            Instrumentation { observer, verify_each: run.verifies_each, ..Instrumentation::default() };
        let report = irkit_opt::run(&pipeline, &mut lowering.flat, &run.settings()?, instrumentation)?;
        if !report.printed.is_empty() {
            print_line(report.printed.trim_end());
        }
        match only {
            Some(id) => raise_function(&lowering, module, id, first_new),
            None => raise_all(&lowering, module),
        }
        Ok(warnings)
    })?;
    warnings.into_iter().for_each(|warning| module.context.warn(warning));
    Ok(())
}

/// Puts back one body, and the globals from `first_new` on, which passes have added for it.
fn raise_function(lowering: &Lowering, module: Module, function: GlobalId, first_new: usize) {
    let (flat, mut raising) = (&lowering.flat, Raising::after(&lowering.flat, &lowering.known));
    raising.keep(&lowering.known);
    // A function that a pass has declared may be in the module already, unmentioned until now.
    let mut is_found = FxHashSet::default();
    for (id, global) in flat.globals().filter(|(id, global)| id.index() >= first_new && global.is_declaration()) {
        raising.globals[id] = module.find(global.name().as_bytes());
        is_found.extend(raising.globals[id].map(|_| id));
    }
    raising.globals(module, &lowering.known.bodies, |id| match id.index() < first_new || is_found.contains(&id) {
        _ if id == function => Extent::Body,
        true => Extent::Nothing,
        false => Extent::All,
    });
    raising.finish();
}

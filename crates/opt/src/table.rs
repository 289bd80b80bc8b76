//! The one table of passes, and the tables of the options that go with them.

use crate::bool_ret_to_int::{BoolRetToInt, Width};
use crate::{FunctionPass, Knob, ModulePass, Parameters, objc_arc};

/// What a name in a pipeline stands for.
pub enum Made {
    Function(Box<dyn FunctionPass>),
    Module(Box<dyn ModulePass>),
    /// The text of another pipeline.
    Pipeline(String),
    Verify,
}

fn function(pass: impl FunctionPass + 'static) -> Result<Made, String> {
    Ok(Made::Function(Box::new(pass)))
}

fn module(pass: impl ModulePass + 'static) -> Result<Made, String> {
    Ok(Made::Module(Box::new(pass)))
}

pub struct Row {
    /// LLVM's name for the job, and then any others that it has or had.
    pub names: &'static [&'static str],
    pub summary: &'static str,
    pub(crate) make: fn(&mut Parameters) -> Result<Made, String>,
    /// It works on a module as an old release wrote it, so that `opt -S` can answer in that dialect.
    pub(crate) keeps_dialect: bool,
    /// It runs on `optnone` functions too, and beyond the bisection limit.
    pub(crate) required: bool,
}

impl Row {
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    const fn keeping_dialect(self) -> Row {
        Row { keeps_dialect: true, ..self }
    }

    const fn required(self) -> Row {
        Row { required: true, ..self }
    }
}

const fn pass(
    names: &'static [&'static str],
    summary: &'static str,
    make: fn(&mut Parameters) -> Result<Made, String>,
) -> Row {
    Row { names, summary, make, keeps_dialect: false, required: false }
}

#[rustfmt::skip]
pub static PASSES: &[Row] = &[
    pass(&["default"], "The pipeline of an optimization level, such as default<O0>", default_pipeline),
    pass(&["verify"], "Check that the module is valid", |_| Ok(Made::Verify)).keeping_dialect().required(),
    pass(&["bool-ret-to-int"], "Carry i1 values to returns and calls as i32",
        |_| function(BoolRetToInt(Width::ByEra))).keeping_dialect(),
    pass(&["ppc-bool-ret-to-int"], "Carry i1 values to returns and calls at the width of a register",
        |_| function(BoolRetToInt(Width::Native))).keeping_dialect(),
    pass(&["objc-arc"], "Remove and move Objective-C's retains and releases; takes <aggressive>",
        |given| function(objc_arc::Optimize { aggressive: given.switch("aggressive") == Some(true) })).keeping_dialect(),
    pass(&["objc-arc-contract"], "Fuse Objective-C's runtime calls before code generation",
        |_| function(objc_arc::Contract)).keeping_dialect(),
    pass(&["objc-arc-expand"], "Use the arguments of Objective-C's runtime calls instead of their results",
        |_| function(objc_arc::Expand)).keeping_dialect(),
    pass(&["objc-arc-apelim"], "Remove empty autorelease pools from global constructors",
        |_| module(objc_arc::EmptyPools)).keeping_dialect(),
    pass(&["pa-eval"], "Print which pointers the ARC passes take to be related",
        |_| function(objc_arc::ProvenanceReport)).keeping_dialect(),
    pass(&["objc-arc-aa-eval"], "Print what the ARC alias analysis finds",
        |_| function(objc_arc::AliasReport)).keeping_dialect(),
];

pub static KNOBS: &[&Knob] = &[&objc_arc::MAX_OBJECTS, &objc_arc::MAX_BLOCK_SIZE];

/// The levels of `-O2` and `default<O2>`.
pub const LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];

/// Flags with which old command lines asked for an analysis. Passes compute what they need, so these do nothing.
#[rustfmt::skip]
pub static ANALYSIS_FLAGS: &[&str] = &[
    "aa", "assumption-cache-tracker", "basic-aa", "basicaa", "basiccg", "block-freq", "branch-prob", "domfrontier",
    "domtree", "globals-aa", "globalsmodref-aa", "lazy-value-info", "loops", "memdep", "memoryssa", "no-aa",
    "postdomtree", "scalar-evolution", "scev-aa", "scoped-noalias", "scoped-noalias-aa", "targetlibinfo", "tbaa", "tti",
];

pub fn find(name: &str) -> Option<&'static Row> {
    PASSES.iter().find(|row| row.names.contains(&name))
}

/// The pass of this name, or an error that suggests the nearest name.
pub fn lookup(name: &str) -> Result<&'static Row, String> {
    find(name).ok_or_else(|| {
        let distances = PASSES.iter().flat_map(|row| row.names).map(|known| (strsim::osa_distance(name, known), known));
        match distances.min().filter(|nearest| nearest.0 <= name.len().div_ceil(3)) {
            Some((_, nearest)) => format!("there is no pass '{name}'; did you mean '{nearest}'?"),
            None => format!("there is no pass '{name}'; -print-passes lists them"),
        }
    })
}

fn default_pipeline(parameters: &mut Parameters) -> Result<Made, String> {
    match LEVELS.into_iter().find(|level| parameters.switch(level) == Some(true)) {
        Some("O0") => Ok(Made::Pipeline(String::new())),
        Some(level) => Err(format!("the level {level} is not supported")),
        None => Err("it needs a level, as in default<O2>".into()),
    }
}

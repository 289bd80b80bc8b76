//! The one table of passes, and the tables of the options that go with them.

use crate::bool_ret_to_int::{BoolRetToInt, Width};
use crate::cfg::{SimplifyCfg, SwitchTables};
use crate::copies::OptimizeCopies;
use crate::dead_allocations::DeadAllocations;
use crate::dead_code::DeadCode;
use crate::dead_stores::DeadStores;
use crate::forms::{self, Form};
use crate::inline::{self, Appetite, Inline, InlineCalls};
use crate::instrument::{Crashing, Showing};
use crate::loops::{self, LoopPass};
use crate::reassociate::Reassociate;
use crate::sccp::Sccp;
use crate::simplify::Simplify;
use crate::slp::Slp;
use crate::sroa::Sroa;
use crate::tail_calls::TailCalls;
use crate::threading::JumpThreading;
use crate::{FunctionPass, Knob, ModulePass, Parameters, Pipeline, globals, hints, levels, objc_arc};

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
    pass(&["default", "lto", "thinlto", "lto-pre-link", "thinlto-pre-link"],
        "The pipeline of an optimization level, such as default<O0>", default_pipeline),
    pass(&["verify"], "Check that the module is valid", verify).keeping_dialect().required(),
    pass(&["dot-cfg"], "Write the graph of each function to .NAME.dot", |_| function(Showing)).keeping_dialect().required(),
    pass(&["dot-cfg-only"], "The same, without the instructions", |_| function(Showing)).keeping_dialect().required(),
    pass(&["trigger-crash-function"], "Panic, to try how a bug is reported", |_| function(Crashing)),
    pass(&["mem2reg"], "Turn stack slots that are used whole into SSA values", |_| function(Sroa::new(false))),
    pass(&["sroa", "scalarrepl", "scalarrepl-ssa"], "Cut stack slots into pieces, and turn those into SSA values",
        |given| accepting(given, &["modify-cfg", "preserve-cfg"], Sroa::new(true))),
    pass(&["instcombine", "instsimplify", "aggressive-instcombine", "early-cse", "early-cse-memssa", "constprop",
        "correlated-propagation", "simplify-libcalls", "loop-instsimplify", "constraint-elimination"],
        "Fold, combine and number values, forward loads, and use what branches establish",
        |given| accepting(given, &["max-iterations", "verify-fixpoint", "use-loop-info", "memssa"], Simplify { merges_loads: false })),
    pass(&["gvn", "newgvn"], "As instcombine, and also reuse loads across merges",
        |given| accepting(given, GVN_TUNING, Simplify { merges_loads: true })),
    pass(&["dce", "adce", "bdce", "die"], "Remove instructions that nothing needs", |_| function(DeadCode::default())),
    pass(&["drop-unnecessary-assumes"], "As dce, and also remove every llvm.assume", |_| function(DeadCode::dropping_assumptions())),
    pass(&["simplifycfg", "simplify-cfg", "loop-simplifycfg"], "Merge and remove blocks, and form selects",
        |given| accepting(given, CFG_TUNING, SimplifyCfg::default())),
    pass(&["switch-to-lookup"], "Turn switches that choose constants into tables", |_| module(SwitchTables)),
    pass(&["jump-threading"], "Lead an edge that decides a branch straight to its target",
        |_| function(JumpThreading::default())),
    pass(&["reassociate"], "Put the operands of integer sums and products in one order",
        |_| function(Reassociate::default())),
    pass(&["sccp"], "Propagate constants, through loops too", |_| function(Sccp::default())),
    pass(&["ipsccp"], "Propagate constants into and out of local functions, and within all",
        |_| Ok(Made::Pipeline("sccp,constant-arguments,sccp,constant-arguments,sccp".into()))),
    pass(&["dse"], "Remove stores that nothing reads", |_| function(DeadStores::default())),
    pass(&["dead-allocations"], "Remove blocks on the heap that nothing reads", |_| function(DeadAllocations::default())),
    pass(&["memcpyopt"], "Copy from the original instead of from a copy, and merge the slots at the ends of a copy", |_| function(OptimizeCopies::default())),
    pass(&["tailcallelim"], "Mark tail calls, and turn tail recursion into loops", |_| function(TailCalls::default())),
    pass(&["loop-simplify"], "Give loops preheaders and exits of their own", |_| function(LoopPass::new(|_, _, _| 0, 1))),
    pass(&["loop-rotate"], "Move the test of a loop to its bottom",
        |given| accepting(given, &["header-duplication", "prepare-for-lto"], LoopPass::new(loops::rotate, 1))),
    pass(&["licm"], "Hoist what a loop does not change, and keep memory in registers",
        |given| accepting(given, &["allowspeculation"], LoopPass::new(loops::hoist, 1))),
    pass(&["simple-loop-unswitch", "loop-unswitch"], "Hoist branches out of small loops by copying them",
        |given| accepting(given, &["nontrivial", "trivial"], LoopPass::new(loops::unswitch, 1))),
    pass(&["indvars"], "Widen induction variables", |_| function(LoopPass::new(loops::widen, 1))),
    pass(&["loop-idiom"], "Turn loops that fill or copy into memset and memcpy",
        |_| function(LoopPass::new(loops::replace_idioms, 1))),
    pass(&["loop-deletion"], "Remove loops without effects", |_| function(LoopPass::new(loops::delete, 3))),
    pass(&["loop-unroll-full"], "Write out short loops of constant length", 
        |_| function(LoopPass::new(loops::unroll, 3).only_if(loops::has_constant_test))),
    pass(&["loop-unroll-runtime"], "Let short loops do several rounds for each test",
        |_| function(LoopPass::new(loops::unroll_partly, 1))),
    pass(&["loop-unroll"], "Both of these, unless <no-runtime> says otherwise", unroller),
    pass(&["loop-load-elim"], "Carry what a round stores or loads to the round that loads it next",
        |_| function(LoopPass::new(loops::forward, 1))),
    pass(&["loop-vectorize"], "Vectorize counted loops and reductions",
        |given| accepting(given, &["interleave-forced-only"], LoopPass::new(loops::vectorize, 1))),
    pass(&["slp-vectorizer"], "Do like statements of one block as one on vectors", |_| function(Slp::default())),
    pass(&["lcssa"], "Lead the values that leave a loop through phis at its exits", |_| function(Form(forms::close_loops))),
    pass(&["reg2mem"], "Lead all values between blocks through stack slots", |_| function(Form(forms::demote_all))),
    pass(&["mergereturn"], "Give each function one block that returns", |_| function(Form(forms::merge_returns))),
    pass(&["break-crit-edges"], "Split the critical edges", |_| function(Form(forms::split_critical_edges))),
    pass(&["lower-switch", "lowerswitch"], "Turn switches into trees of branches", |_| function(Form(forms::lower_switches))),
    pass(&["lower-invoke", "lowerinvoke"], "Turn invokes into calls", |_| function(Form(forms::lower_invokes))),
    pass(&["unreachableblockelim"], "Remove the blocks that cannot be reached", |_| function(Form(forms::prune))),
    pass(&["instnamer"], "Name the values and blocks that have no name", |_| function(Form(forms::name_values))),
    pass(&["coro-split", "coro-early", "coro-elide", "coro-cleanup"], "Turn C++'s coroutines into plain functions",
        |_| module(crate::coroutines::SplitCoroutines)).required(),
    pass(&["lowertypetests"], "Answer the type tests that are only hints", |_| module(crate::type_tests::LowerTypeTests)).required(),
    pass(&["lower-expect"], "Turn llvm.expect into branch weights", |_| function(hints::LowerExpect)),
    pass(&["lower-constant-intrinsics"], "Answer llvm.is.constant and llvm.objectsize",
        |_| function(hints::LowerConstantIntrinsics)).required(),
    pass(&["inline"], "Inline calls, callees first; with a level, as in inline<O2>, also simplify each function", inliner),
    pass(&["always-inline"], "Inline the functions that are marked alwaysinline",
        |_| inline_with("inline-calls<O0>", false)).required(),
    pass(&["inline-calls"], "The step of inline that works on one function; alone, it has nothing to inline",
        |given| function(InlineCalls::new(appetite(level(given))))).required(),
    pass(&["function-attrs", "functionattrs", "prune-eh", "rpo-function-attrs"], "Infer the attributes of functions from their bodies",
        |_| module(inline::InferAttributes)),
    pass(&["inferattrs"], "Give the C library's functions their attributes", |_| module(globals::LibraryAttributes)),
    pass(&["globalopt"], "Simplify local variables, and remove globals that nothing needs",
        |_| Ok(Made::Pipeline("globaldce,global-variables".into()))),
    pass(&["global-variables"], "Find local variables that are never written or never read",
        |_| module(globals::OptimizeVariables)),
    pass(&["globaldce"], "Remove globals that nothing needs", |_| module(globals::DeadGlobals)),
    pass(&["strip-dead-prototypes"], "Remove the declarations that nothing names", |_| module(globals::DeadDeclarations)),
    pass(&["name-anon-globals"], "Name the globals that have no name", |_| module(globals::NameGlobals)),
    pass(&["constmerge"], "Merge equal constants whose addresses mean nothing", |_| module(globals::MergeConstants)),
    pass(&["constant-arguments", "ipconstprop"], "Use the constant that every call of a local function passes or gets",
        |_| module(globals::ConstantArguments)),
    pass(&["deadargelim"], "Remove the unused arguments of local functions", |_| module(globals::DeadArguments)),
    pass(&["argpromotion"], "Pass local functions the fields that they load, not a pointer", |_| module(globals::PromoteArguments)),
    pass(&["elim-avail-extern"], "Drop available_externally bodies", |_| module(globals::DropAvailable)),
    pass(&["internalize"], "Make definitions local, other than those of <preserve-gv=NAME;...>", internalize),
    pass(&["strip-debug"], "Drop debug information", |_| module(globals::Strip { names: false })),
    pass(&["strip"], "Drop debug information and local names", |_| module(globals::Strip { names: true })),
    pass(&["bool-ret-to-int"], "Carry i1 values to returns and calls as i32",
        |_| function(BoolRetToInt(Width::ByEra))).keeping_dialect(),
    pass(&["ppc-bool-ret-to-int"], "Carry i1 values to returns and calls at the width of a register",
        |_| function(BoolRetToInt(Width::Native))).keeping_dialect(),
    pass(&["objc-arc"], "Remove and move Objective-C's retains and releases; takes <aggressive> and <careful>",
        |given| function(objc_arc::Optimize { aggressive: given.switch("aggressive") == Some(true),
            careful: given.switch("careful") == Some(true) })).keeping_dialect(),
    pass(&["objc-arc-contract"], "Fuse Objective-C's runtime calls before code generation",
        |_| function(objc_arc::Contract)).keeping_dialect(),
    pass(&["objc-arc-expand"], "Use the arguments of Objective-C's runtime calls instead of their results",
        |_| function(objc_arc::Expand)).keeping_dialect(),
    pass(&["objc-arc-apelim"], "Remove empty autorelease pools from global constructors",
        |_| module(objc_arc::EmptyPools)).keeping_dialect(),
    pass(&["objc-arc-if-used"], "In a module that uses ARC, run objc-arc<careful>, or with <expand> objc-arc-expand", arc_if_used),
    pass(&["pa-eval"], "Print which pointers the ARC passes take to be related",
        |_| function(objc_arc::ProvenanceReport)).keeping_dialect(),
    pass(&["objc-arc-aa-eval"], "Print what the ARC alias analysis finds",
        |_| function(objc_arc::AliasReport)).keeping_dialect(),
];

pub static KNOBS: &[&Knob] =
    &[&inline::THRESHOLD, &loops::UNROLL_THRESHOLD, &objc_arc::MAX_OBJECTS, &objc_arc::MAX_BLOCK_SIZE];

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

fn level(parameters: &mut Parameters) -> Option<&'static str> {
    LEVELS.into_iter().find(|level| parameters.switch(level) == Some(true))
}

fn default_pipeline(parameters: &mut Parameters) -> Result<Made, String> {
    Ok(Made::Pipeline(levels::pipeline(level(parameters).ok_or("it needs a level, as in default<O2>")?)))
}

#[rustfmt::skip]
const CFG_TUNING: &[&str] = &[
    "bonus-inst-threshold", "forward-switch-cond", "hoist-common-insts", "keep-loops", "simplify-cond-branch",
    "sink-common-insts", "speculate-blocks", "speculate-unpredictables", "switch-range-to-icmp",
    "hoist-loads-stores-with-cond-faulting", "switch-to-arithmetic", "switch-to-lookup",
];
const GVN_TUNING: &[&str] = &["load-pre", "memdep", "memoryssa", "pre", "split-backedge-load-pre"];
const UNROLL_TUNING: &[&str] = &["partial", "peeling", "profile-peeling", "upperbound"];

fn accepting(given: &mut Parameters, tuning: &[&str], pass: impl FunctionPass + 'static) -> Result<Made, String> {
    given.accept(tuning);
    function(pass)
}

/// LLVM can also check its analyses, which irkit computes anew whenever it needs them.
fn verify(given: &mut Parameters) -> Result<Made, String> {
    given.accept(&["domtree", "loops", "memoryssa", "regions", "scalar-evolution", "safepoint-ir", "cycles"]);
    Ok(Made::Verify)
}

fn appetite(level: Option<&str>) -> Appetite {
    match level {
        Some("O0") => Appetite::OnlyRequired,
        Some("O3") => Appetite::UpTo(250),
        Some("Os") => Appetite::UpTo(50),
        Some("Oz") => Appetite::UpTo(5),
        _ => Appetite::UpTo(225),
    }
}

fn inline_with(pipeline: &str, infers: bool) -> Result<Made, String> {
    module(Inline { pipeline: Pipeline::parse(pipeline).map_err(|error| error.0)?, infers })
}

fn inliner(parameters: &mut Parameters) -> Result<Made, String> {
    match level(parameters) {
        Some(level) => inline_with(&levels::for_each_function(level), true),
        None => inline_with("inline-calls,simplifycfg", false),
    }
}

fn unroller(parameters: &mut Parameters) -> Result<Made, String> {
    let partly = parameters.switch("runtime") != Some(false);
    parameters.accept(&[&LEVELS, UNROLL_TUNING].concat());
    Ok(Made::Pipeline(if partly { "loop-unroll-full,loop-unroll-runtime" } else { "loop-unroll-full" }.into()))
}

fn arc_if_used(parameters: &mut Parameters) -> Result<Made, String> {
    let pass = if parameters.switch("expand") == Some(true) { "objc-arc-expand" } else { "objc-arc<careful>" };
    module(levels::IfArcIsUsed(Pipeline::parse(pass).map_err(|error| error.0)?))
}

fn internalize(parameters: &mut Parameters) -> Result<Made, String> {
    let kept = parameters.0.extract_if(.., |word| word.starts_with("preserve-gv="));
    module(globals::Internalize(kept.filter_map(|word| Some(word.split_once('=')?.1.into())).collect()))
}

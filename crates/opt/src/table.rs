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
use crate::levels::Level;
use crate::loops::{self, LoopPass};
use crate::pipeline::Entry;
use crate::reassociate::Reassociate;
use crate::sccp::Sccp;
use crate::simplify::{Scope, Simplify};
use crate::slp::Slp;
use crate::sroa::Sroa;
use crate::tail_calls::TailCalls;
use crate::threading::JumpThreading;
use crate::{FunctionPass, Knob, ModulePass, Parameters, Pipeline, globals, hints, levels, objc_arc};

/// What a name in a pipeline stands for.
pub(crate) enum Made {
    Function(Box<dyn FunctionPass>),
    Module(Box<dyn ModulePass>),
    /// Other passes.
    Pipeline(Vec<Entry>),
    Verify,
}

fn function(pass: impl FunctionPass + 'static) -> Result<Made, String> {
    Ok(Made::Function(Box::new(pass)))
}

fn module(pass: impl ModulePass + 'static) -> Result<Made, String> {
    Ok(Made::Module(Box::new(pass)))
}

fn list(passes: &[Pass]) -> Result<Made, String> {
    Ok(Made::Pipeline(passes.iter().copied().map(Entry::of).collect()))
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

/// Declares [`Pass`] and [`PASSES`] together, so that they agree.
macro_rules! passes {
    ($($pass:ident: $row:expr,)*) => {
        /// A pass, as the pipelines in the code name it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass { $($pass,)* }

        pub static PASSES: &[Row] = &[$($row,)*];
    };
}

passes! {
    Default: pass(&["default", "lto", "thinlto", "lto-pre-link", "thinlto-pre-link"],
        "The pipeline of an optimization level, such as default<O0>", default_pipeline),
    Verify: pass(&["verify"], "Check that the module is valid", verify).keeping_dialect().required(),
    DotCfg: pass(&["dot-cfg"], "Write the graph of each function to .NAME.dot", |_| function(Showing)).keeping_dialect().required(),
    DotCfgOnly: pass(&["dot-cfg-only"], "The same, without the instructions", |_| function(Showing)).keeping_dialect().required(),
    TriggerCrashFunction: pass(&["trigger-crash-function"], "Panic, to try how a bug is reported", |_| function(Crashing)),
    Mem2reg: pass(&["mem2reg"], "Turn stack slots that are used whole into SSA values", |_| function(Sroa::new(false))),
    Sroa: pass(&["sroa", "scalarrepl", "scalarrepl-ssa"], "Cut stack slots into pieces, and turn those into SSA values",
        |given| accepting(given, &["modify-cfg", "preserve-cfg"], Sroa::new(true))),
    Instcombine: pass(&["instcombine", "instsimplify", "aggressive-instcombine", "early-cse", "early-cse-memssa", "constprop",
        "correlated-propagation", "simplify-libcalls", "loop-instsimplify", "constraint-elimination"],
        "Fold, combine and number values, forward loads, and use what branches establish",
        |given| accepting(given, &["max-iterations", "verify-fixpoint", "use-loop-info", "memssa"], Simplify { scope: Scope::Combining, is_for_new_code: false })),
    Gvn: pass(&["gvn", "newgvn"], "As instcombine, and also reuse loads across merges; <new-code> skips what it has seen", gvn),
    ReuseValues: pass(&["reuse-values"], "As gvn, but without the peepholes, so that the answer can be in an old dialect",
        |given| accepting(given, GVN_TUNING, Simplify { scope: Scope::Reusing, is_for_new_code: false })).keeping_dialect(),
    Dce: pass(&["dce", "adce", "bdce", "die"], "Remove instructions that nothing needs", |_| function(DeadCode::default())),
    DropUnnecessaryAssumes: pass(&["drop-unnecessary-assumes"], "As dce, and also remove every llvm.assume", |_| function(DeadCode::dropping_assumptions())),
    Simplifycfg: pass(&["simplifycfg", "simplify-cfg", "loop-simplifycfg"], "Merge and remove blocks, and form selects",
        |given| accepting(given, CFG_TUNING, SimplifyCfg::default())),
    SwitchToLookup: pass(&["switch-to-lookup"], "Turn switches that choose constants into tables", |_| module(SwitchTables)),
    JumpThreading: pass(&["jump-threading"], "Lead an edge that decides a branch straight to its target",
        |_| function(JumpThreading::default())),
    Reassociate: pass(&["reassociate"], "Put the operands of integer sums and products in one order",
        |_| function(Reassociate::default())),
    Sccp: pass(&["sccp"], "Propagate constants, through loops too", |_| function(Sccp::default())),
    Ipsccp: pass(&["ipsccp"], "Propagate constants into and out of local functions, and within all",
        |_| list(&[Pass::Sccp, Pass::ConstantArguments, Pass::Sccp, Pass::ConstantArguments, Pass::Sccp])),
    Dse: pass(&["dse"], "Remove stores that nothing reads", |_| function(DeadStores::default())),
    DeadAllocations: pass(&["dead-allocations"], "Remove blocks on the heap that nothing reads", |_| function(DeadAllocations::default())),
    Memcpyopt: pass(&["memcpyopt"], "Copy from the original instead of from a copy, and merge the slots at the ends of a copy", |_| function(OptimizeCopies::default())),
    Tailcallelim: pass(&["tailcallelim"], "Mark tail calls, and turn tail recursion into loops", |_| function(TailCalls::default())),
    LoopSimplify: pass(&["loop-simplify"], "Give loops preheaders and exits of their own", |_| function(LoopPass::new(|_, _, _| 0, 1).with_exits(loops::all_loops))),
    LoopRotate: pass(&["loop-rotate"], "Move the test of a loop to its bottom",
        |given| accepting(given, &["header-duplication", "prepare-for-lto"], LoopPass::new(loops::rotate, 1))),
    Licm: pass(&["licm"], "Hoist what a loop does not change, and keep memory in registers",
        |given| accepting(given, &["allowspeculation"], LoopPass::new(loops::hoist, 1).with_exits(loops::sinking_loops).keeping_graph())),
    SimpleLoopUnswitch: pass(&["simple-loop-unswitch", "loop-unswitch"], "Hoist branches out of small loops by copying them",
        |given| accepting(given, &["nontrivial", "trivial"], LoopPass::new(loops::unswitch, 1))),
    Indvars: pass(&["indvars"], "Widen induction variables", |_| function(LoopPass::new(loops::widen, 1).keeping_graph())),
    LoopIdiom: pass(&["loop-idiom"], "Turn loops that fill or copy into memset and memcpy",
        |_| function(LoopPass::new(loops::replace_idioms, 1).keeping_graph())),
    LoopDeletion: pass(&["loop-deletion"], "Remove loops without effects", |_| function(LoopPass::new(loops::delete, 3))),
    LoopUnrollFull: pass(&["loop-unroll-full"], "Write out short loops of constant length",
        |_| function(LoopPass::new(loops::unroll, 3).only_if(loops::has_constant_test))),
    LoopUnrollRuntime: pass(&["loop-unroll-runtime"], "Let short loops do several rounds for each test",
        |_| function(LoopPass::new(loops::unroll_partly, 1).with_exits(loops::counted_loops))),
    LoopUnroll: pass(&["loop-unroll"], "Both of these, unless <no-runtime> says otherwise", unroller),
    LoopLoadElim: pass(&["loop-load-elim"], "Carry what a round stores or loads to the round that loads it next",
        |_| function(LoopPass::new(loops::forward, 1))),
    LoopVectorize: pass(&["loop-vectorize"], "Vectorize counted loops and reductions",
        |given| accepting(given, &["interleave-forced-only"], LoopPass::new(loops::vectorize, 1).with_exits(loops::counted_loops))),
    SlpVectorizer: pass(&["slp-vectorizer"], "Do like statements of one block as one on vectors", |_| function(Slp::default())),
    Lcssa: pass(&["lcssa"], "Lead the values that leave a loop through phis at its exits", |_| function(Form(forms::close_loops))),
    Reg2mem: pass(&["reg2mem"], "Lead all values between blocks through stack slots", |_| function(Form(forms::demote_all))),
    Mergereturn: pass(&["mergereturn"], "Give each function one block that returns", |_| function(Form(forms::merge_returns))),
    BreakCritEdges: pass(&["break-crit-edges"], "Split the critical edges", |_| function(Form(forms::split_critical_edges))),
    LowerSwitch: pass(&["lower-switch", "lowerswitch"], "Turn switches into trees of branches", |_| function(Form(forms::lower_switches))),
    LowerInvoke: pass(&["lower-invoke", "lowerinvoke"], "Turn invokes into calls", |_| function(Form(forms::lower_invokes))),
    Unreachableblockelim: pass(&["unreachableblockelim"], "Remove the blocks that cannot be reached", |_| function(Form(forms::prune))),
    Instnamer: pass(&["instnamer"], "Name the values and blocks that have no name", |_| function(Form(forms::name_values))),
    CoroSplit: pass(&["coro-split", "coro-early", "coro-elide", "coro-cleanup"], "Turn C++'s coroutines into plain functions",
        |_| module(crate::coroutines::SplitCoroutines)).required(),
    Lowertypetests: pass(&["lowertypetests"], "Answer the type tests that are only hints", |_| module(crate::type_tests::LowerTypeTests)).required(),
    LowerExpect: pass(&["lower-expect"], "Turn llvm.expect into branch weights", |_| function(hints::LowerExpect)),
    LowerConstantIntrinsics: pass(&["lower-constant-intrinsics"], "Answer llvm.is.constant and llvm.objectsize",
        |_| function(hints::LowerConstantIntrinsics)).required(),
    Inline: pass(&["inline"], "Inline calls, callees first; with a level, as in inline<O2>, also simplify each function", inliner),
    AlwaysInline: pass(&["always-inline"], "Inline the functions that are marked alwaysinline",
        |_| inline_with(&[Entry::of(Pass::InlineCalls).with(Level::O0.name())], false)).required(),
    InlineCalls: pass(&["inline-calls"], "The step of inline that works on one function; alone, it has nothing to inline",
        |given| function(InlineCalls::new(appetite(level(given))))).required(),
    FunctionAttrs: pass(&["function-attrs", "functionattrs", "prune-eh", "rpo-function-attrs"], "Infer the attributes of functions from their bodies",
        |_| module(inline::InferAttributes)),
    Inferattrs: pass(&["inferattrs"], "Give the C library's functions their attributes", |_| module(globals::LibraryAttributes)),
    Globalopt: pass(&["globalopt"], "Simplify local variables, and remove globals that nothing needs",
        |_| list(&[Pass::Globaldce, Pass::GlobalVariables])),
    GlobalVariables: pass(&["global-variables"], "Find local variables that are never written or never read",
        |_| module(globals::OptimizeVariables)),
    Globaldce: pass(&["globaldce"], "Remove globals that nothing needs", |_| module(globals::DeadGlobals)),
    StripDeadPrototypes: pass(&["strip-dead-prototypes"], "Remove the declarations that nothing names", |_| module(globals::DeadDeclarations)),
    NameAnonGlobals: pass(&["name-anon-globals"], "Name the globals that have no name", |_| module(globals::NameGlobals)),
    Constmerge: pass(&["constmerge"], "Merge equal constants whose addresses mean nothing", |_| module(globals::MergeConstants)),
    ConstantArguments: pass(&["constant-arguments", "ipconstprop"], "Use the constant that every call of a local function passes or gets",
        |_| module(globals::ConstantArguments)),
    Deadargelim: pass(&["deadargelim"], "Remove the unused arguments of local functions", |_| module(globals::DeadArguments)),
    Argpromotion: pass(&["argpromotion"], "Pass local functions the fields that they load, not a pointer", |_| module(globals::PromoteArguments)),
    ElimAvailExtern: pass(&["elim-avail-extern"], "Drop available_externally bodies", |_| module(globals::DropAvailable)),
    Internalize: pass(&["internalize"], "Make definitions local, other than those of <preserve-gv=NAME;...>", internalize),
    StripDebug: pass(&["strip-debug"], "Drop debug information", |_| module(globals::Strip { names: false })),
    Strip: pass(&["strip"], "Drop debug information and local names", |_| module(globals::Strip { names: true })),
    BoolRetToInt: pass(&["bool-ret-to-int"], "Carry i1 values to returns and calls as i32",
        |_| function(BoolRetToInt(Width::ByEra))).keeping_dialect(),
    PpcBoolRetToInt: pass(&["ppc-bool-ret-to-int"], "Carry i1 values to returns and calls at the width of a register",
        |_| function(BoolRetToInt(Width::Native))).keeping_dialect(),
    ObjcArc: pass(&["objc-arc"], "Remove and move Objective-C's retains and releases; takes <aggressive> and <careful>",
        |given| function(objc_arc::Optimize { aggressive: given.switch("aggressive") == Some(true),
            careful: given.switch("careful") == Some(true) })).keeping_dialect(),
    ObjcArcContract: pass(&["objc-arc-contract"], "Fuse Objective-C's runtime calls before code generation",
        |_| function(objc_arc::Contract)).keeping_dialect(),
    ObjcArcExpand: pass(&["objc-arc-expand"], "Use the arguments of Objective-C's runtime calls instead of their results",
        |_| function(objc_arc::Expand)).keeping_dialect(),
    ObjcArcApelim: pass(&["objc-arc-apelim"], "Remove empty autorelease pools from global constructors",
        |_| module(objc_arc::EmptyPools)).keeping_dialect(),
    ObjcArcIfUsed: pass(&["objc-arc-if-used"], "In a module that uses ARC, run objc-arc<careful>, or with <expand> objc-arc-expand", arc_if_used),
    PaEval: pass(&["pa-eval"], "Print which pointers the ARC passes take to be related",
        |_| function(objc_arc::ProvenanceReport)).keeping_dialect(),
    ObjcArcAaEval: pass(&["objc-arc-aa-eval"], "Print what the ARC alias analysis finds",
        |_| function(objc_arc::AliasReport)).keeping_dialect(),
}

impl Pass {
    pub fn row(self) -> &'static Row {
        &PASSES[self as usize]
    }
}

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

fn level(parameters: &mut Parameters) -> Option<Level> {
    Level::ALL.into_iter().find(|level| parameters.switch(level.name()) == Some(true))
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

fn gvn(given: &mut Parameters) -> Result<Made, String> {
    let is_for_new_code = given.switch("new-code") == Some(true);
    accepting(given, GVN_TUNING, Simplify { scope: Scope::All, is_for_new_code })
}

/// LLVM can also check its analyses, which irkit computes anew whenever it needs them.
fn verify(given: &mut Parameters) -> Result<Made, String> {
    given.accept(&["domtree", "loops", "memoryssa", "regions", "scalar-evolution", "safepoint-ir", "cycles"]);
    Ok(Made::Verify)
}

fn appetite(level: Option<Level>) -> Appetite {
    match level.unwrap_or(Level::O2) {
        Level::O0 => Appetite::OnlyRequired,
        Level::O1 | Level::O2 => Appetite::UpTo(225),
        Level::O3 => Appetite::UpTo(250),
        Level::Os => Appetite::UpTo(50),
        Level::Oz => Appetite::UpTo(5),
    }
}

fn inline_with(entries: &[Entry], infers: bool) -> Result<Made, String> {
    module(Inline { pipeline: Pipeline::of(entries)?, infers })
}

fn inliner(parameters: &mut Parameters) -> Result<Made, String> {
    match level(parameters) {
        Some(level) => inline_with(&levels::for_each_function(level), true),
        None => inline_with(&[Pass::InlineCalls, Pass::Simplifycfg].map(Entry::of), false),
    }
}

fn unroller(parameters: &mut Parameters) -> Result<Made, String> {
    let partly = parameters.switch("runtime") != Some(false);
    parameters.accept(&[&LEVELS, UNROLL_TUNING].concat());
    list(if partly { &[Pass::LoopUnrollFull, Pass::LoopUnrollRuntime] } else { &[Pass::LoopUnrollFull] })
}

fn arc_if_used(parameters: &mut Parameters) -> Result<Made, String> {
    let entry = match parameters.switch("expand") {
        Some(true) => Entry::of(Pass::ObjcArcExpand),
        _ => Entry::of(Pass::ObjcArc).with("careful"),
    };
    module(objc_arc::IfUsed(Pipeline::of(&[entry])?))
}

fn internalize(parameters: &mut Parameters) -> Result<Made, String> {
    let kept = parameters.0.extract_if(.., |word| word.starts_with("preserve-gv="));
    module(globals::Internalize(kept.filter_map(|word| Some(word.split_once('=')?.1.into())).collect()))
}

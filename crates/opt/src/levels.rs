//! The pipelines of the optimization levels. What a level does for size is in the attributes of each function, which
//! the passes read, and in how much the inliner takes.

use irkit_ir::Module;

use crate::{Error, Manager, ModulePass, Pipeline, objc_arc};

/// Runs passes only on a module that calls Objective-C's runtime.
pub struct IfArcIsUsed(pub Pipeline);

impl ModulePass for IfArcIsUsed {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        Ok(objc_arc::is_used_by(module) && manager.run(&self.0, module)?)
    }
}

/// What `inline<LEVEL>` does to each function, callees first.
pub fn for_each_function(level: &str) -> String {
    format!("inline-calls<{level}>,sroa,instcombine,simplifycfg,jump-threading,gvn,simplifycfg")
}

pub fn pipeline(level: &str) -> String {
    let only_if = |wanted: bool, passes: &'static str| if wanted { passes } else { "" };
    let (is_full, is_for_speed) = (level != "O1", matches!(level, "O2" | "O3"));
    let inline = format!("inline<{level}>");
    let loops = [
        "loop-rotate,sccp,simplifycfg,licm",
        only_if(is_for_speed, "simple-loop-unswitch"),
        "indvars,instcombine,simplifycfg,loop-idiom,loop-deletion",
        only_if(is_full && level != "Oz", "loop-unroll"),
        only_if(is_for_speed, "loop-vectorize"),
    ];
    let loops = format!("if-loops({})", loops.join(","));
    // Most of the time goes into walking bodies, so each clean-up serves several passes.
    let stages = [
        "inferattrs,lower-expect,objc-arc-if-used<expand>,sroa,globalopt",
        &inline,
        "elim-avail-extern,globalopt,constant-arguments,deadargelim,switch-to-lookup,objc-arc-if-used",
        "lower-constant-intrinsics,memcpyopt,tailcallelim",
        &loops,
        "gvn,sroa,simplifycfg,dse,dce,globaldce,constmerge",
    ];
    if level == "O0" { "always-inline".into() } else { stages.join(",") }
}

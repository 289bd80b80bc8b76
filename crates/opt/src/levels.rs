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

/// What `inline<LEVEL>` does to each function, callees first. A small one is polished, since its cost decides.
pub fn for_each_function(level: &str) -> String {
    let again = format!("if-new-targets(inline-calls<{level}>),if-rough(sroa,gvn)");
    // Short loops are written out here, so that their arrays become values before callers weigh them.
    let unroll = if matches!(level, "O1" | "Oz") { "" } else { "if-loops(loop-unroll-full)," };
    let first = format!("inline-calls<{level}>,if-rough(sroa),if-kept(gvn,simplifycfg,jump-threading),if-small(gvn)");
    format!(
        "{first},if-kept(dead-allocations),{unroll}if-rough(gvn),{again},if-kept(memcpyopt),if-changed(simplifycfg)"
    )
}

pub fn pipeline(level: &str) -> String {
    let only_if = |wanted: bool, passes: &'static str| if wanted { passes } else { "" };
    let (is_full, is_for_speed) = (level != "O1", matches!(level, "O2" | "O3"));
    let inline = format!("inline<{level}>");
    let unswitch = only_if(is_for_speed, "simple-loop-unswitch,");
    let unroll = only_if(is_full && level != "Oz", ",loop-unroll-full");
    let widen = only_if(is_for_speed, "if-loops(loop-vectorize,loop-load-elim,loop-unroll-runtime),if-rough(licm),");
    let pack = only_if(is_full && level != "Oz", "slp-vectorizer,");
    // Most of the time goes into walking bodies, so each clean-up serves several passes.
    let stages = [
        "inferattrs,lower-expect,objc-arc-if-used<expand>,sroa,globalopt",
        &inline,
        "elim-avail-extern,globalopt,constant-arguments,deadargelim,argpromotion,switch-to-lookup,objc-arc-if-used",
        "lower-constant-intrinsics,memcpyopt,tailcallelim",
        &format!("if-loops(loop-rotate,sccp,simplifycfg,licm,{unswitch}indvars),gvn,simplifycfg"),
        &format!("dead-allocations,if-loops(loop-idiom,loop-deletion{unroll}),if-rough(gvn),sroa"),
        &format!(
            "if-rough(gvn),if-changed(simplifycfg),drop-unnecessary-assumes,{widen}if-rough(gvn),if-changed(simplifycfg),dse,{pack}dce,globaldce,constmerge"
        ),
    ];
    format!("coro-split,lowertypetests,{}", if level == "O0" { "always-inline".into() } else { stages.join(",") })
}

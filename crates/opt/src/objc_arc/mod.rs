//! The passes for Objective-C's automatic reference counting. `docs/arc.md` states their rules and assumptions.
//!
//! [`runtime`] names the calls, [`code`] is a body with what every step knows of it, and [`provenance`],
//! [`alias`] and [`effects`] say what an instruction can do to an object. The other files are the steps.

mod alias;
mod code;
mod contract;
mod dependence;
mod edit;
mod effects;
mod pairs;
mod peephole;
mod pools;
mod provenance;
mod reports;
mod results;
mod returns;
mod rules;
mod runtime;
mod store_strong;
mod weak;

pub use alias::{forwarded_argument, leaves_memory_alone};
pub use contract::{Contract, MAX_BLOCK_SIZE};
use irkit_ir::Body;
pub use pools::EmptyPools;
pub use reports::{AliasReport, ProvenanceReport};
pub use results::Expand;
pub use runtime::is_used_by;

use self::code::Code;
use crate::{Context, FunctionPass, Knob};

pub static MAX_OBJECTS: Knob = Knob {
    name: "arc-opt-max-ptr-states",
    summary: "Pair no retains in a function that counts more objects than this",
};

/// `objc-arc`: removes and moves retains and releases. Every search has a limit, so its time is linear.
#[derive(Clone)]
pub struct Optimize {
    /// Also removes each pair that an owned reference encloses.
    pub aggressive: bool,
    /// Leaves out the two of LLVM's rules that can free an object too early.
    pub careful: bool,
}

impl FunctionPass for Optimize {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let Some(mut code) = Code::new(context, body) else { return false };
        code.rules.trusts_ownership = self.aggressive;
        code.rules.trusts_callees = !self.careful && !self.aggressive;
        peephole::simplify_calls(&mut code);
        weak::forward_loads(&mut code);
        weak::remove_unread_variables(&mut code);
        pairs::optimize(&mut code);
        returns::pass_results_through(&mut code);
        pools::remove_empty(&mut code);
        code.changed
    }
}

/// Runs passes only on a module that calls Objective-C's runtime.
pub(crate) struct IfUsed(pub crate::Pipeline);

impl crate::ModulePass for IfUsed {
    fn run(&self, manager: &mut crate::Manager, module: &mut irkit_ir::Module) -> Result<bool, crate::Error> {
        Ok(is_used_by(module) && manager.run(&self.0, module)?)
    }
}

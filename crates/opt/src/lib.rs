//! The passes, the table that names them, and the manager that runs them. Internal to irkit, with no stable API.
//!
//! [`Pipeline::parse`] turns the text of `-passes=` into steps, and [`run`] applies them to a module. A new pass
//! implements [`FunctionPass`] or [`ModulePass`] and gets a row in [`table::PASSES`]; the command line follows from
//! that row.

mod analysis;
mod bool_ret_to_int;
mod cfg;
mod copies;
mod coroutines;
mod dead_allocations;
mod dead_code;
mod dead_stores;
mod edit;
mod forms;
mod globals;
mod hints;
mod inline;
mod instrument;
mod levels;
mod loops;
mod manager;
pub mod objc_arc;
mod object_size;
mod pass;
mod pipeline;
mod reassociate;
mod remarks;
mod sccp;
mod settings;
mod simplify;
mod slp;
mod sroa;
pub mod table;
mod tail_calls;
mod threading;
mod type_tests;
pub mod uses;
mod worker;

pub use instrument::{Instrumentation, Observer, Report, Unit, current_activity};
pub use manager::{Manager, run};
pub use pass::{Context, Error, FunctionPass, ModulePass, Parameters};
pub use pipeline::Pipeline;
pub use remarks::{REMARKING, Remark};
pub use settings::{AliasAnalyses, Era, Knob, Settings};

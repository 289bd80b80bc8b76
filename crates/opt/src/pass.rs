//! What a pass is, and what it gets.

use std::cell::RefCell;
use std::fmt;

use irkit_ir::{AttrList, Body, GlobalId, Module, Symbol, Type, Value};

use crate::analysis::{Flow, has_funclets};
use crate::edit::copy::Importer;
use crate::edit::edges::Edges;
use crate::edit::ssa::Promoter;
use crate::inline::Summaries;
use crate::{Manager, Report, Settings};

/// A pipeline that cannot be read, or a module that a pass left invalid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// A pass that changes one body at a time.
///
/// Each thread works with its own clone, so the value can hold buffers to reuse. Its result must not depend on what
/// they held, since which functions share a clone depends on scheduling. The bodies being worked on are out of the
/// module, where no pass can look at them.
pub trait FunctionPass: Fork + Send + Sync {
    /// Returns whether the body changed. The manager calls [`Body::resolve_all`] afterwards.
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool;
}

/// Cloning behind `dyn`, which every pass that is [`Clone`] has.
pub trait Fork {
    fn fork(&self) -> Box<dyn FunctionPass>;
}

impl<Pass: FunctionPass + Clone + 'static> Fork for Pass {
    fn fork(&self) -> Box<dyn FunctionPass> {
        Box::new(self.clone())
    }
}

/// A pass that needs the whole module. One that walks the call graph hands each layer of it to
/// [`Manager::run_on_functions`].
pub trait ModulePass: Send + Sync {
    /// Returns whether the module changed. It leaves every body resolved.
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error>;
}

/// The large tables that several passes of one thread need, so that they exist once.
#[derive(Default)]
pub(crate) struct Shared {
    /// Slots or loops of the body at hand were rewritten since it was last simplified.
    pub is_rough: bool,
    /// A call through a pointer got a known target since the calls were last looked at.
    pub has_new_targets: bool,
    /// Its branches were changed, by more than joining blocks, since it was last simplified.
    pub is_reshaped: bool,
    /// It was simplified since its branches last were.
    pub is_folded: bool,
    /// It is about to be inlined at its only call.
    pub is_deferred: bool,
    /// The instructions below this number were there when it was last simplified.
    pub simplified_bound: usize,
    /// The same for when its branches were.
    pub shaped_bound: usize,
    pub has_funclets: Option<bool>,
    /// No pass has changed it since `flow` was brought up to date for a condition.
    pub is_flow_current: bool,
    pub machines: crate::analysis::machines::Machines,
    pub flow: Flow,
    pub edges: Edges,
    pub promoter: Promoter,
    pub importer: Importer,
    pub simplify: crate::simplify::Tables,
    pub nest: crate::loops::Nest,
}

/// The surroundings of a function pass.
pub struct Context<'a> {
    pub module: &'a Module,
    /// The function whose body the pass has.
    pub function: GlobalId,
    pub settings: &'a Settings,
    pub(crate) summaries: &'a Summaries,
    pub(crate) shared: &'a RefCell<Shared>,
    pub(crate) pass: &'static str,
    pub(crate) report: &'a mut Report,
    pub(crate) remarks: RefCell<String>,
}

impl Context<'_> {
    /// The attributes of the function.
    pub fn attrs(&self) -> AttrList {
        self.module.function(self.function).attrs
    }

    /// As [`has_funclets`] says when a group of passes first asks. No pass adds any.
    pub(crate) fn has_funclets(&self, body: &Body) -> bool {
        let has_personality = || self.module.function(self.function).personality.is_some();
        *self.shared.borrow_mut().has_funclets.get_or_insert_with(|| has_personality() && has_funclets(body))
    }

    /// Adds to a figure of `-stats`.
    pub fn count(&mut self, what: &'static str, amount: usize) {
        self.report.count(self.pass, what, amount);
    }

    /// Adds to what is shown on standard error, in the order of the functions.
    pub fn print(&mut self, text: &str) {
        self.report.printed.push_str(text);
    }

    /// The address of a function, which gets declared with these attributes if the module lacks it. An intrinsic gets
    /// its own attributes if these are empty.
    pub fn declare(&mut self, name: &str, function_type: Type, attrs: AttrList) -> Value {
        if let Some(id) = self.module.find(name.as_bytes()) {
            return self.module.address_of(id);
        }
        self.report.declarations.insert(Symbol::new(name), attrs);
        self.module.constants.external(name, function_type)
    }
}

/// What stands between the angle brackets of `name<first;no-second;third=3>`. Making a pass takes the parameters that
/// it knows, and any that are left are an error.
pub struct Parameters<'a>(pub(crate) Vec<&'a str>);

impl<'a> Parameters<'a> {
    /// `name` gives true, and `no-name` false.
    pub fn switch(&mut self, name: &str) -> Option<bool> {
        let given = self.0.extract_if(.., |word| word.strip_prefix("no-").unwrap_or(word) == name);
        given.last().map(|word| word == name)
    }

    /// Accepts switches and values of LLVM's pass that only tune how it goes about its job.
    pub fn accept(&mut self, names: &[&str]) {
        for name in names {
            self.switch(name);
            self.value(name);
        }
    }

    /// The text after `name=`.
    pub fn value(&mut self, name: &str) -> Option<&'a str> {
        let given = self.0.extract_if(.., |word| word.split_once('=').is_some_and(|pair| pair.0 == name));
        given.last().map(|word| &word[name.len() + 1..])
    }
}

//! The ways in which execution stops.

use std::fmt;

use irkit_ir::{Field, GlobalId, Inst, Module, NodeId};

pub type Result<T> = std::result::Result<T, Stop>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    UndefinedBehavior(String),
    /// The program needs something that the interpreter lacks, or more than its limits.
    Unsupported(String),
    /// The program has given up, by `abort`, a trap or an uncaught exception.
    Abort(String),
    /// The program has called `exit`.
    Exit(i32),
    OutOfSteps,
    /// The entry function has returned, and nothing refers to these counted objects.
    Leak {
        objects: usize,
    },
    /// An exception, whose object has this address, is on its way up. Only external functions ever see this.
    Throw(u64),
    /// A `longjmp` is on its way up, to the `setjmp` with this number. Only external functions ever see this.
    LongJump {
        target: usize,
        value: u64,
    },
}

impl fmt::Display for Stop {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Stop::UndefinedBehavior(what) => write!(out, "undefined behavior: {what}"),
            Stop::Unsupported(what) => write!(out, "the interpreter does not support {what}"),
            Stop::Abort(why) => write!(out, "the program aborted: {why}"),
            Stop::Exit(status) => write!(out, "the program exited with status {status}"),
            Stop::OutOfSteps => out.write_str("the program reached the limit of steps"),
            Stop::Leak { objects: 1 } => out.write_str("leak: 1 object was never released"),
            Stop::Leak { objects } => write!(out, "leak: {objects} objects were never released"),
            Stop::Throw(_) => out.write_str("an exception was not caught"),
            Stop::LongJump { .. } => out.write_str("a longjmp did not arrive"),
        }
    }
}

/// An instruction that is being executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub function: GlobalId,
    pub inst: Inst,
}

impl Site {
    /// `file:line:column` by the module's debug information, and then the same for each call that it was inlined at.
    pub fn source_positions(self, module: &Module) -> Vec<String> {
        let field = |id: NodeId, name: &str| {
            let node = module.metadata.get(id)?;
            node.fields.get(node.kind.field_index(name)?).copied()
        };
        let position = |location: NodeId| {
            let file = field(field(location, "scope")?.as_node()?, "file")?.as_node()?;
            let [line, column] =
                ["line", "column"].map(|name| field(location, name).and_then(Field::as_int).unwrap_or(0));
            Some(format!("{}:{line}:{column}", field(file, "filename")?.as_string()?))
        };
        let innermost = module.body(self.function).and_then(|body| body[self.inst].location);
        let chain = std::iter::successors(innermost, |&location| field(location, "inlinedAt")?.as_node());
        chain.take(module.metadata.node_bound()).filter_map(position).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub stop: Stop,
    /// The instruction that stopped, then the calls that led to it.
    pub backtrace: Vec<Site>,
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.stop.fmt(out)
    }
}

impl std::error::Error for Error {}

macro_rules! undefined {
    ($($format:tt)*) => { Err($crate::Stop::UndefinedBehavior(format!($($format)*))) };
}

macro_rules! unsupported {
    ($($format:tt)*) => { Err($crate::Stop::Unsupported(format!($($format)*))) };
}

pub(crate) use {undefined, unsupported};

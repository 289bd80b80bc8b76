//! The verifier. What it accepts, all later code may rely on; what it is given may be anything that a reader or a
//! faulty pass can build.
//!
//! It has three parts, so that a tool which streams bodies and drops debug information runs only what it needs:
//! [`verify_globals`], a [`BodyVerifier`] for each thread, and [`verify_debug_info`]. A metadata node that is only
//! reserved has not been read, and passes every check.
//!
//! Each rule needs a case that it refuses, in `tests/suite/verifier`.

/// Returns a [`Fault`] with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            bail!($($message)+);
        }
    }};
}

macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::verify::Fault::new(format_args!($($message)+)))
    };
}

mod attachments;
mod attributes;
mod body;
mod calls;
mod constants;
mod debug_info;
mod debug_nodes;
mod exceptions;
mod globals;
mod inline_asm;
mod instructions;
mod intrinsics;
mod named_metadata;
mod operations;
mod plain;
mod protocols;
mod tbaa;

use std::fmt;
use std::panic::Location;

pub use body::BodyVerifier;
pub use debug_info::verify_debug_info;
pub use debug_nodes::is_valid_expression;
pub use globals::verify_globals;

use crate::{Block, GlobalId, Inst, Module, NodeId, Symbol};

/// Where a rule is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Global(GlobalId),
    Block(GlobalId, Block),
    Inst(GlobalId, Inst),
    Node(NodeId),
    NamedMetadata(Symbol),
}

impl Place {
    /// The global that is the place, or the function that holds it.
    pub fn global(self) -> Option<GlobalId> {
        match self {
            Place::Global(id) | Place::Block(id, _) | Place::Inst(id, _) => Some(id),
            Place::Node(_) | Place::NamedMetadata(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub place: Place,
    /// The reason, which does not name the place.
    pub message: String,
    /// Where the rule stands in this source, by which the tests tell that each rule has a case.
    pub rule: &'static Location<'static>,
}

impl VerifyError {
    /// The reason and the name of its place, for where there is no source position to show.
    pub fn describe(&self, module: &Module) -> String {
        match (self.place, self.place.global()) {
            (_, Some(id)) => format!("{self}, in @{}", module[id].name()),
            (Place::NamedMetadata(name), _) => format!("{self}, in !{name}"),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for VerifyError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for VerifyError {}

/// Verifies everything, with the bodies that the module holds.
pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    verify_globals(module)?;
    let mut verifier = BodyVerifier::new(module);
    for id in module.defined_functions() {
        module.body(id).map_or(Ok(()), |body| verifier.verify(id, body))?;
    }
    verify_debug_info(module)
}

/// A reason without a place yet. It is one word, so that the many checks return in a register.
struct Fault(Box<Reason>);

struct Reason {
    message: String,
    rule: &'static Location<'static>,
}

type Check<T = ()> = Result<T, Fault>;

impl Fault {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn new(message: fmt::Arguments<'_>) -> Fault {
        Fault(Box::new(Reason { message: message.to_string(), rule: Location::caller() }))
    }

    #[cold]
    fn at(self, place: Place) -> VerifyError {
        VerifyError { place, message: self.0.message, rule: self.0.rule }
    }
}

/// The operands of something that must have exactly `N`.
#[inline]
fn exactly<T: Copy, const N: usize>(operands: &[T], what: &str) -> Check<[T; N]> {
    let Ok(operands) = <[T; N]>::try_from(operands) else {
        bail!("{what} has {} operands where it needs {N}", operands.len())
    };
    Ok(operands)
}

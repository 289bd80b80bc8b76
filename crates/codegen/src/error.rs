//! Why a module could not be compiled.

use std::fmt;

/// Valid IR that the back end does not handle. The text names it, as in "inline assembly".
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsupported(pub String);

pub type Result<T> = std::result::Result<T, Unsupported>;

/// Returns an [`Unsupported`] with a formatted text.
#[macro_export]
macro_rules! unsupported {
    ($($text:tt)*) => {
        return Err($crate::Unsupported(format!($($text)*)).into())
    };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Unsupported(String),
    /// What the module itself asks to be an error.
    Forbidden(String),
    /// The machine verifier's finding, which means a bug in irkit.
    BadMachineCode(String),
}

impl From<Unsupported> for Fault {
    fn from(unsupported: Unsupported) -> Fault {
        Fault::Unsupported(unsupported.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub fault: Fault,
    /// Such as "function 'main'"; `None` for the module as a whole.
    pub within: Option<String>,
}

impl Error {
    pub(crate) fn in_global(global: &irkit_ir::Global, fault: impl Into<Fault>) -> Error {
        let kind = if global.as_function().is_some() { "function" } else { "global" };
        Error { fault: fault.into(), within: Some(format!("{kind} '{}'", global.name())) }
    }
}

impl From<Unsupported> for Error {
    fn from(unsupported: Unsupported) -> Error {
        Error { fault: unsupported.into(), within: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.within {
            write!(out, "in {place}: ")?;
        }
        match &self.fault {
            Fault::Unsupported(what) => write!(out, "not supported: {what}"),
            Fault::Forbidden(why) => out.write_str(why),
            Fault::BadMachineCode(finding) => write!(out, "bad machine code, which is a bug in irkit: {finding}"),
        }
    }
}

impl std::error::Error for Error {}

//! What holds for all the functions of a module: the options, its flags, its symbols and the bytes of its constants.

pub(crate) mod data;
mod inspection;
mod options;
pub mod settings;
pub(crate) mod support;
mod symbols;

pub use inspection::{Inspection, Step};
pub use options::*;
pub use symbols::{Marks, Reach, Symbols};

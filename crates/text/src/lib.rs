//! LLVM IR as text: the lexer, the parser, the printer, and the dialects of releases 2.8 to 22. Internal to irkit, with
//! no stable API.
//!
//! There are three ways to read a text, after [`decode`] has taken it from a file's bytes:
//!
//! - [`open`] reads all but the bodies, which a [`Reader`] then parses one by one, from any number of threads.
//! - [`read`] gives the whole module.
//! - [`read_preserving`] makes no upgrades and keeps a [`Spelling`], with which [`print_module_as`] answers in the
//!   dialect that it was given.

mod chunk;
mod comments;
mod dialect;
mod error;
pub mod lexer;
mod parse;
mod print;
mod read;
mod scan;
mod source;
mod spelling;
mod words;

pub use comments::with_comments_of;
pub use dialect::{Dialect, Feature, Release};
pub use error::{Error, Result};
pub use parse::Scratch;
pub use print::{
    LocalPart, Part, print_function, print_function_as, print_instruction, print_local_part, print_module,
    print_module_as, print_part, write_module,
};
pub use read::{Findings, Options, Reader, locate, open, read, read_preserving, result_type};
pub use source::decode;
pub use spelling::Spelling;
pub use words::ATTACHMENT_KINDS;

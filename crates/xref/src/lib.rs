//! Cross-references for LLVM IR as text: search, a persistent index, a static site and a language server. Internal to
//! irkit, with no stable API.
//!
//! Everything here stands on the outline, which finds symbols with the lexer alone, so that it reads every dialect and
//! any broken file. Where the language server needs the real parser, it asks its caller through [`lsp::Compiler`].

mod files;
mod flow;
mod highlight;
mod index;
mod lines;
pub mod lsp;
mod outline;
mod query;
mod report;
mod search;
mod site;
mod source;
mod words;

pub use files::{File, find_files};
pub use index::Index;
pub use query::Query;
pub use report::{Format, Style};
pub use search::search;
pub use site::write_site;

/// Told how many files are done, and how many there are.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

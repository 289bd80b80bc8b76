//! Finding faults in a compiler: [`generate`] and [`objc_arc`] make random modules, [`fuzz`] compares what becomes of
//! them with the interpreter, and [`reduce`] shrinks a module that shows a fault.
//!
//! This crate is internal to irkit and has no stable API.

pub mod fuzz;
pub mod generate;
pub mod objc_arc;
pub mod reduce;
mod text;

//! The exported functions. What each must do is in LLVM's manual, so a comment here says only what is irkit's own, and
//! it is carried into the header.

mod arithmetic;
mod attributes;
mod blocks;
pub mod buffers;
mod builders;
mod calls;
mod classes;
mod constants;
mod contexts;
mod control;
mod debug_queries;
mod debug_scopes;
mod debug_types;
pub mod engines;
pub mod errors;
mod functions;
pub mod generic_values;
mod globals;
mod instructions;
mod layouts;
pub mod lljit;
pub mod machines;
mod memory;
mod metadata;
mod modules;
pub mod objects;
pub mod orc;
pub mod passes;
mod reading;
mod support;
pub mod targets;
mod types;
mod values;

//! Register allocation. An allocator gives each operand its place and adds moves, spills and reloads.

pub(crate) mod fast;
mod moves;
pub(crate) mod optimizing;
pub(crate) mod redundant;
#[cfg(test)]
mod tests;

//! Control flow: the graph, dominators and loops. They know only block ids and edges, so machine code uses them too.
//! Each is recomputed in place, reusing its memory, and none recurses.

mod cfg;
mod dominators;
mod loops;

pub use cfg::Cfg;
pub use dominators::Dominators;
pub use loops::{Loop, Loops};

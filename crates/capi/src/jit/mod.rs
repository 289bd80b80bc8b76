//! The JIT behind both LLJIT and the execution engines.
//!
//! A [`Session`] has libraries, a [`Library`] maps names to the units that define them, and a unit is a module, an
//! object or some fixed addresses. Nothing is compiled until a name is looked up. Then its unit and all that this needs
//! are compiled, placed and linked as one group, so units may call each other in circles. A [`Tracker`] owns units, and
//! removing it frees their memory.
//!
//! One lock for each session guards all of this. A thread may take it again, since the client's callbacks call back in.

mod library;
mod loading;
mod names;
mod shared;

pub use library::{Clash, Generator, GeneratorData, Library, Tracker};
pub use loading::{ClientMemory, Hooks, Session, Source, Unit, symbol_of};
pub use names::{EXPLICIT_SYMBOLS, Pool, PooledName, find_outside};
pub use shared::{SharedContext, SharedModule};

//! Register allocation. An allocator gives each operand its place and adds moves, spills and reloads.

pub(crate) mod fast;
mod moves;
pub(crate) mod optimizing;
pub(crate) mod redundant;

use crate::machine::{MachineFunction, RegisterFile, Units};

/// The units that this function's allocator must leave alone.
fn reserved_units(function: &MachineFunction, registers: &RegisterFile) -> Units {
    if function.frame.has_frame_pointer { registers.frame_pointer.bit() } else { 0 }
}

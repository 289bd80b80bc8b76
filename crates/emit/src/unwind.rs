//! How a function's frame changes as it runs, apart from any format of unwind table.

use crate::symbol::SymbolId;

/// Registers have their DWARF numbers. The canonical frame address, CFA, is fixed for the whole call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnwindEvent {
    /// The CFA is now this register plus `offset`.
    Cfa {
        register: u16,
        offset: i32,
    },
    CfaOffset(i32),
    CfaRegister(u16),
    /// The caller's value of a register is now at the CFA plus `offset`.
    Saved {
        register: u16,
        offset: i32,
    },
    /// The caller's value of a register is the CFA plus `offset`.
    Derived {
        register: u16,
        offset: i32,
    },
    /// A register holds the caller's value again.
    Restored(u16),
    /// Notes the state before an epilogue, for `RestoreState` to bring back after it.
    RememberState,
    RestoreState,
    /// The return address is now signed if it was not, and the reverse.
    ToggleSigning,
}

/// The state at every function's entry.
#[derive(Clone, Copy)]
pub struct FrameConventions {
    pub code_alignment: u8,
    pub data_alignment: i8,
    pub return_address: u16,
    pub initial: &'static [UnwindEvent],
}

/// What a function's unwind table has beside its events.
#[derive(Clone, Copy, Default)]
pub struct Unwind {
    /// A word that holds the address of the personality routine, or else the routine itself, as the format wants it.
    pub personality: Option<SymbolId>,
    /// The table that the personality routine reads.
    pub handlers: Option<SymbolId>,
}

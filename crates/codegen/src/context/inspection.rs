//! Looking at a function between the steps of the back end.

use std::sync::{Arc, Mutex};

use irkit_ir::{Body, GlobalId, Module};

/// In their order. The first two give IR, and the others machine IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Prepare,
    Legalize,
    Select,
    Improve,
    Allocate,
    Layout,
}

impl Step {
    pub const ALL: [Step; 6] =
        [Step::Prepare, Step::Legalize, Step::Select, Step::Improve, Step::Allocate, Step::Layout];

    pub fn name(self) -> &'static str {
        ["prepare", "legalize", "select", "improve", "allocate", "layout"][self as usize]
    }
}

/// Functions come in their order only on one thread.
#[derive(Clone, Debug)]
pub struct Inspection {
    /// A function goes to standard error as soon as one of these is done, so that it is there if a later step crashes.
    pub printed: Vec<Step>,
    /// No step follows this one, and each function is added to `listing`. The unit then has no code.
    pub last: Option<Step>,
    pub listing: Arc<Mutex<Vec<u8>>>,
    pub print_ir: fn(&Module, GlobalId, &Body) -> Vec<u8>,
}

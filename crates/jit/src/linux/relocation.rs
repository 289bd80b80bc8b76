//! What the loader asks of a processor about a relocation and a stub.

/// What a relocation starts from. Not every processor has each.
#[derive(Clone, Copy)]
#[allow(dead_code)]
pub enum Target {
    Address,
    /// For a library's function, its stub.
    Callee,
    /// The stub of a library's function, and the address of anything else.
    Near,
    /// The symbol's entry in the table, or for a thread-local variable that which `__tls_get_addr` takes.
    Entry,
    ThreadEntry,
    Table,
}

/// The addresses that the value of a relocation may count from.
#[derive(Clone, Copy)]
pub struct Origins {
    pub here: usize,
    pub table: usize,
}

/// So many bytes, in which the bits of `value` are set. The object leaves those clear.
pub struct Patch {
    pub size: usize,
    pub value: u64,
}

impl Patch {
    /// A word that holds a number with its sign, if it can.
    pub fn signed(value: i64, size: usize) -> Option<Patch> {
        let unused = 64 - 8 * size as u32;
        (value << unused >> unused == value).then_some(Patch { size, value: value as u64 })
    }
}

/// A function that glibc links statically, since it passes the caller's `__dso_handle` on to another.
pub struct Wrapper {
    pub name: &'static str,
    pub inner: &'static std::ffi::CStr,
    /// The number of the argument that gets the handle.
    pub handle: u8,
    /// The second argument is null.
    pub clears_second: bool,
}

pub const WRAPPERS: [Wrapper; 3] = [
    Wrapper { name: "atexit", inner: c"__cxa_atexit", handle: 2, clears_second: true },
    Wrapper { name: "at_quick_exit", inner: c"__cxa_at_quick_exit", handle: 1, clears_second: false },
    Wrapper { name: "pthread_atfork", inner: c"__register_atfork", handle: 3, clears_second: false },
];

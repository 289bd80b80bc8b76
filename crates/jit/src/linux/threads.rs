//! Thread-local variables. The system's loader cannot be told of new ones, so the image gets a `__tls_get_addr` of its
//! own, and each thread a copy of the variables at its first use of one.

use std::alloc::{self, Layout};
use std::ffi::{CString, c_void};

use super::process;
use crate::{Error, Result};

/// Marks an offset as the number of a variable that a library defines.
pub const IMPORTED: usize = 1 << 63;
/// How often glibc runs the destructors of keys that are set again.
const DESTRUCTOR_ROUNDS: usize = 4;

/// What the threads share. It is never freed, since any of them may end later.
pub struct Storage {
    key: libc::pthread_key_t,
    /// The address and size of the first values.
    template: (usize, usize),
    layout: Layout,
    imports: Vec<CString>,
}

/// One thread's variables.
struct Block {
    storage: &'static Storage,
    variables: *mut u8,
    imports: Vec<usize>,
    rounds_left: usize,
}

/// What the code passes, from the image's table of addresses.
#[repr(C)]
pub struct Request {
    storage: &'static Storage,
    offset: usize,
}

impl Storage {
    pub fn new(template: (usize, usize), size: usize, align: usize, imports: Vec<CString>) -> Result<&'static Storage> {
        let (layout, mut key) = (Layout::from_size_align(size.max(1), align), 0);
        // SAFETY: `release` gets only what `first_use` sets.
        match (layout, unsafe { libc::pthread_key_create(&mut key, Some(release)) }) {
            (Ok(layout), 0) => Ok(Box::leak(Box::new(Storage { key, template, layout, imports }))),
            _ => Err(Error("there is no room for more thread-local variables".into())),
        }
    }

    #[cold]
    fn first_use(&'static self) -> *mut Block {
        // SAFETY: the layout is not empty and is at least as large as the template, which stays mapped.
        unsafe {
            let errno = *libc::__errno_location();
            let variables = alloc::alloc_zeroed(self.layout);
            if variables.is_null() {
                alloc::handle_alloc_error(self.layout);
            }
            variables.copy_from_nonoverlapping(self.template.0 as *const u8, self.template.1);
            let imports = self.imports.iter().map(|name| process::find(name).unwrap_or(0)).collect();
            let block = Block { storage: self, variables, imports, rounds_left: DESTRUCTOR_ROUNDS - 1 };
            let block = Box::into_raw(Box::new(block));
            libc::pthread_setspecific(self.key, block.cast());
            *libc::__errno_location() = errno;
            block
        }
    }
}

/// The image's `__tls_get_addr`.
pub extern "C" fn address(request: &Request) -> usize {
    // SAFETY: the key holds null or this thread's block.
    let block = unsafe {
        let known = libc::pthread_getspecific(request.storage.key).cast::<Block>();
        &*if known.is_null() { request.storage.first_use() } else { known }
    };
    match request.offset & IMPORTED {
        0 => block.variables as usize + request.offset,
        _ => block.imports[request.offset & !IMPORTED],
    }
}

/// Frees a thread's block in the last round, since the destructors of the program's own keys may use its variables.
unsafe extern "C" fn release(block: *mut c_void) {
    // SAFETY: the block came from `first_use` on this thread, and the key no longer holds it.
    unsafe {
        let mut block = Box::from_raw(block.cast::<Block>());
        if block.rounds_left == 0 {
            return alloc::dealloc(block.variables, block.storage.layout);
        }
        block.rounds_left -= 1;
        libc::pthread_setspecific(block.storage.key, Box::into_raw(block).cast());
    }
}

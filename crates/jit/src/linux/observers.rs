//! Tells debuggers and profilers about code in memory: gdb by its JIT interface, and perf by a map of names.

use std::io::Write;
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use object::elf::{FileHeader64, SectionHeader64};
use object::{LittleEndian, Object, ObjectSymbol, SymbolKind};

use super::File;
use crate::{Error, Result};

/// The variable of the environment that asks for `/tmp/perf-PID.map`.
const PERF_MAP: &str = "IRKIT_PERF_MAP";
const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    size: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

// A debugger finds the list, and the function on which it breaks, by these names. They are weak, since a program may have
// another compiler that defines them.
std::arch::global_asm!(
    ".weak __jit_debug_descriptor, __jit_debug_register_code",
    ".type __jit_debug_descriptor, @object; .type __jit_debug_register_code, @function",
    ".pushsection .data; .balign 8; __jit_debug_descriptor: .quad 1, 0, 0; .size __jit_debug_descriptor, 24; .popsection",
    ".pushsection .text; .balign 4; __jit_debug_register_code: ret; .size __jit_debug_register_code, . - __jit_debug_register_code; .popsection",
);

unsafe extern "C" {
    static mut __jit_debug_descriptor: Descriptor;
    fn __jit_debug_register_code();
}

static LIST: Mutex<()> = Mutex::new(());

/// An object in the debugger's list, until this is dropped.
pub struct Registration {
    entry: usize,
    _object: Vec<u8>,
}

/// Changes the list, and lets a debugger read the entry.
fn announce(action: u32, entry: *mut Entry) {
    let _lock = LIST.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the lock guards the descriptor and the links, and an entry is freed only after it has left the list.
    unsafe {
        let list = &raw mut __jit_debug_descriptor;
        let (previous, next) =
            if action == REGISTER { (null_mut(), (*list).first) } else { ((*entry).previous, (*entry).next) };
        let (forward, backward) = if action == REGISTER { (entry, entry) } else { (next, previous) };
        (*entry).next = next;
        *if previous.is_null() { &raw mut (*list).first } else { &raw mut (*previous).next } = forward;
        if !next.is_null() {
            (*next).previous = backward;
        }
        ((*list).action, (*list).relevant) = (action, entry);
        __jit_debug_register_code();
    }
}

impl Registration {
    /// `starts` has the address of each loaded section. A debugger applies the relocations itself.
    pub fn new(mut object: Vec<u8>, starts: &[Option<usize>]) -> Registration {
        let table = object::from_bytes::<FileHeader64<LittleEndian>>(&object)
            .expect("it was loaded")
            .0
            .e_shoff
            .get(LittleEndian);
        let (headers, _) =
            object::slice_from_bytes_mut::<SectionHeader64<LittleEndian>>(&mut object[table as usize..], starts.len())
                .expect("it was loaded");
        for (header, start) in headers.iter_mut().zip(starts) {
            header.sh_addr.set(LittleEndian, start.unwrap_or(0) as u64);
        }
        let entry =
            Entry { next: null_mut(), previous: null_mut(), object: object.as_ptr(), size: object.len() as u64 };
        let entry = Box::into_raw(Box::new(entry));
        announce(REGISTER, entry);
        Registration { entry: entry as usize, _object: object }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        announce(UNREGISTER, self.entry as *mut Entry);
        // SAFETY: it came from a box, and has left the list.
        drop(unsafe { Box::from_raw(self.entry as *mut Entry) });
    }
}

/// Adds the object's functions to perf's map, if the environment asks for one.
pub fn extend_perf_map(file: &File, starts: &[Option<usize>]) -> Result<()> {
    if std::env::var_os(PERF_MAP).is_none_or(|value| value.is_empty() || value == "0") {
        return Ok(());
    }
    let mut lines = String::new();
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        if let Some(start) = symbol.section_index().and_then(|section| starts[section.0]) {
            lines += &format!(
                "{:x} {:x} {}\n",
                start as u64 + symbol.address(),
                symbol.size(),
                symbol.name_bytes()?.escape_ascii()
            );
        }
    }
    // perf looks here, whatever the folder for temporary files is. Anyone can leave a link in it.
    let (path, mut options) = (format!("/tmp/perf-{}.map", std::process::id()), std::fs::File::options());
    std::os::unix::fs::OpenOptionsExt::custom_flags(options.create(true).append(true), libc::O_NOFOLLOW);
    options
        .open(&path)
        .and_then(|mut map| map.write_all(lines.as_bytes()))
        .map_err(|error| Error(format!("cannot write {path}: {error}")))
}

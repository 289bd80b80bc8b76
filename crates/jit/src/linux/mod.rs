//! A loaded object: its life from constructors to destructors, and calls into it.

mod layout;
mod link;
mod memory;
mod observers;
mod process;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod processor;
mod relocation;
mod threads;

use std::ffi::{CString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use link::Unlinked;
pub use link::interface;
use memory::Memory;
pub use process::{find_in_process, load_library};
use processor::enter;
use rustc_hash::FxHashMap;

use crate::{Allocator, Error, Home, Imports, Result};

pub const IS_SUPPORTED: bool = true;

type File<'a> = object::read::elf::ElfFile64<'a, object::LittleEndian>;

unsafe extern "C" {
    static environ: *const *const c_char;
    fn __cxa_atexit(function: usize, argument: *mut c_void, owner: usize) -> c_int;
    fn __cxa_finalize(owner: usize);
    fn __register_frame(table: usize);
    fn __deregister_frame(table: usize);
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Error {
        Error(format!("the object file is malformed: {error}"))
    }
}

pub struct Image {
    memory: ManuallyDrop<Memory>,
    symbols: FxHashMap<Box<[u8]>, usize>,
    /// The object's `__dso_handle`, under which the C library keeps what is to run at exit.
    handle: usize,
    unwind_table: Option<usize>,
    /// The address of each loaded section.
    starts: Vec<Option<usize>>,
    registration: ManuallyDrop<Option<observers::Registration>>,
    constructors: Vec<usize>,
    destructors: Vec<usize>,
    /// A thread may still call into the code when it ends, so the memory must stay.
    is_permanent: bool,
}

/// Maps and links objects that may refer to each other, into memory of their own or into that of an allocator, which its
/// owner must then protect. On success the images take the objects, which a debugger reads, and leave them empty.
///
/// # Safety
/// The resolvers of their `ifunc`s run. An allocator's memory must be as it is asked for, and outlast the images.
pub unsafe fn load_together(
    objects: &mut [Vec<u8>],
    mut allocator: Option<Allocator>,
    imports: Imports,
) -> Result<Vec<Image>> {
    let (mut placed, mut symbols) = (Vec::new(), Vec::new());
    for object in &*objects {
        // SAFETY: the caller vouches for the allocator.
        let mut unlinked = unsafe { Unlinked::place(object, allocator.as_mut().map(|it| &mut **it as Allocator)) }?;
        symbols.push(std::mem::take(&mut unlinked.named));
        placed.push(unlinked);
    }
    let link = |(index, unlinked): (usize, Unlinked)| {
        let address = |name: &[u8]| match imports(index, name)? {
            Home::Address(address) => Some(address),
            Home::Object(home) => symbols[home].get(name).copied(),
        };
        // SAFETY: the caller vouches for the resolvers.
        unsafe { unlinked.link(&address) }
    };
    let mut images = placed.into_iter().enumerate().map(link).collect::<Result<Vec<_>>>()?;
    for ((image, symbols), object) in images.iter_mut().zip(symbols).zip(objects) {
        image.symbols = symbols;
        *image.registration =
            Some(observers::Registration::new(std::mem::take(object), &std::mem::take(&mut image.starts)));
    }
    Ok(images)
}

impl Image {
    /// The address of a function or variable that the object defines, unless that is thread-local.
    pub fn address(&self, name: &[u8]) -> Option<usize> {
        self.symbols.get(name).copied()
    }

    /// Runs the constructors. The destructors will run when the image is dropped or the process exits.
    ///
    /// # Safety
    /// Both must be sound to run, and this is called once.
    pub unsafe fn construct(&self) {
        let no_arguments = [std::ptr::null::<c_char>()];
        // SAFETY: the caller vouches for the code, and the list ends with null.
        unsafe { self.construct_with(0, no_arguments.as_ptr()) }
    }

    /// Runs the constructors, and leaves the destructors to [`run_destructors`](Self::run_destructors).
    ///
    /// # Safety
    /// They must be sound to run now.
    pub unsafe fn run_constructors(&self) {
        // SAFETY: the caller vouches for the code.
        self.constructors.iter().for_each(|&function| _ = unsafe { enter(0, 0, 0, function) });
    }

    /// Runs what the code has registered to run at exit, and then the destructors.
    ///
    /// # Safety
    /// They must be sound to run now.
    pub unsafe fn run_destructors(&self) {
        // SAFETY: the caller vouches for the code. The C library runs each registered function once.
        unsafe {
            __cxa_finalize(self.handle);
            self.destructors.iter().rev().for_each(|&function| _ = enter(0, 0, 0, function));
        }
    }

    /// As in glibc, constructors get the arguments of `main`.
    unsafe fn construct_with(&self, count: usize, arguments: *const *const c_char) {
        // SAFETY: the caller vouches for the code, which stays mapped until `__cxa_finalize` has run the destructors.
        unsafe {
            // Registered first, so they run after all that the program itself registers.
            self.destructors.iter().for_each(|&function| _ = __cxa_atexit(function, null_mut(), self.handle));
            for &function in &self.constructors {
                enter(count, arguments as usize, environ as usize, function);
            }
        }
    }

    /// Gives the process over to the image: runs its constructors and then `entry` like a C `main`, and returns the
    /// whole result register. The image stays, for other threads and for what runs at exit.
    ///
    /// # Safety
    /// The code must be sound to run, and `entry` a function that takes at most the three arguments of `main`.
    pub unsafe fn run_as_program(self, entry: usize, arguments: Vec<CString>) -> u64 {
        let count = arguments.len();
        let list = arguments.into_iter().map(|word| word.into_raw().cast_const()).chain([std::ptr::null()]);
        let (list, image) = (list.collect::<Vec<_>>().leak().as_ptr(), ManuallyDrop::new(self));
        // SAFETY: the default action is valid for any signal, and the caller vouches for the code.
        unsafe {
            // Rust's runtime has changed these, and a C program expects them as the system sets them.
            for signal in [libc::SIGPIPE, libc::SIGSEGV, libc::SIGBUS] {
                libc::signal(signal, libc::SIG_DFL);
            }
            *libc::__errno_location() = 0;
            image.construct_with(count, list);
            enter(count, list as usize, environ as usize, entry)
        }
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: whoever ran the constructors vouched for the destructors. The table was registered by `link`, and the
        // memory is not used again.
        unsafe {
            __cxa_finalize(self.handle);
            if !self.is_permanent {
                self.unwind_table.inspect(|&table| __deregister_frame(table));
                ManuallyDrop::drop(&mut self.registration);
                ManuallyDrop::drop(&mut self.memory);
            }
        }
    }
}

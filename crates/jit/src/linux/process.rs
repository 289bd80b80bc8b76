//! The symbols of the running process and of its libraries.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;

use crate::{Error, Result};

/// What a C or C++ compiler would link without being asked. Each is loaded once a name is missing without it.
const IMPLIED_LIBRARIES: [&CStr; 4] = [c"libm.so.6", c"libgcc_s.so.1", c"libstdc++.so.6", c"libatomic.so.1"];
const FLAGS: c_int = libc::RTLD_LAZY | libc::RTLD_GLOBAL;

/// Adds a shared library, by its path or by a name that the system's loader finds, to the process for good.
///
/// # Safety
/// Its constructors run.
pub unsafe fn load_library(name: &OsStr) -> Result<()> {
    let refuse = |reason: &str| Error(format!("cannot load '{}': {reason}", name.display()));
    let path = CString::new(name.as_bytes()).map_err(|_| refuse("the name has a zero byte"))?;
    // SAFETY: the caller vouches for the library. After a failure, `dlerror` gives this thread a string.
    unsafe {
        match libc::dlopen(path.as_ptr(), FLAGS).is_null() {
            true => Err(refuse(&CStr::from_ptr(libc::dlerror()).to_string_lossy())),
            false => Ok(()),
        }
    }
}

/// Looks in what is loaded. For a thread-local variable, the address is that of the calling thread's.
pub fn find(name: &CStr) -> Option<usize> {
    // SAFETY: the name is a C string.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as usize).filter(|&address| address != 0)
}

/// The address that a name has for an image that is given no other.
pub fn find_in_process(name: &[u8]) -> Option<usize> {
    find_or_load(&CString::new(name).ok()?)
}

pub fn find_or_load(name: &CStr) -> Option<usize> {
    find(name).or_else(|| {
        IMPLIED_LIBRARIES.iter().find_map(|library| {
            // SAFETY: these are the system's own runtime libraries. One that is missing just defines nothing.
            unsafe { libc::dlopen(library.as_ptr(), FLAGS) };
            find(name)
        })
    })
}

/// Whether an address is in the code of a library.
pub fn is_function(address: usize) -> bool {
    unsafe extern "C" fn search(library: *mut libc::dl_phdr_info, _: usize, address: *mut c_void) -> c_int {
        // SAFETY: the system's loader passes a library with that many program headers.
        let (base, headers) = unsafe {
            ((*library).dlpi_addr, std::slice::from_raw_parts((*library).dlpi_phdr, (*library).dlpi_phnum.into()))
        };
        let mut code =
            headers.iter().filter(|header| header.p_type == libc::PT_LOAD && header.p_flags & libc::PF_X != 0);
        code.any(|header| (address as u64).wrapping_sub(base + header.p_vaddr) < header.p_memsz).into()
    }
    // SAFETY: `search` only compares the address.
    unsafe { libc::dl_iterate_phdr(Some(search), address as *mut c_void) != 0 }
}

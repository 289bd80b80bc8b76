//! A module that is compiled into this process.

use irkit_jit::{Home, Image};

use super::{Error, Result};

/// Compiled code in memory, from [`Module::load`](crate::Module::load).
///
/// Dropping it runs its destructors and frees it. The memory of one with thread-local variables stays, since a thread
/// may still need it.
pub struct Program {
    image: Image,
}

impl Program {
    /// # Safety
    /// As for [`Module::load`](crate::Module::load).
    pub(super) unsafe fn load(object: Vec<u8>, imports: &[(&str, *const ())]) -> Result<Program> {
        let import = |_, name: &[u8]| {
            imports.iter().find(|import| import.0.as_bytes() == name).map(|import| Home::Address(import.1 as usize))
        };
        // SAFETY: the caller vouches for the code.
        unsafe {
            let image = irkit_jit::load_together(&mut [object], None, &import).map_err(Error::of)?.remove(0);
            image.construct();
            Ok(Program { image })
        }
    }

    /// The address of a function or variable that the module defines, unless it is private or thread-local.
    pub fn address(&self, name: &str) -> Option<*mut ()> {
        self.image.address(name.as_bytes()).map(|address| address as *mut ())
    }

    /// A function of the module, as an `extern "C" fn` of type `F`.
    ///
    /// # Safety
    /// `F` must be a function pointer that matches the function, and must not be called after the program is dropped.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        const { assert!(size_of::<F>() == size_of::<usize>(), "the type must be a function pointer") };
        let address = self.address(name).ok_or_else(|| Error(format!("the module does not define @{name}")))?;
        // SAFETY: the caller vouches for the type.
        Ok(unsafe { std::mem::transmute_copy(&address) })
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Program").finish_non_exhaustive()
    }
}

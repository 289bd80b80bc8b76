//! `coro-split`: coroutines of the kind that C++20 has, which LLVM calls switched-resume, become plain functions.
//!
//! A coroutine turns into three. The *ramp* keeps its name and runs to the first suspension. `NAME.resume` and
//! `NAME.destroy` take the frame, and go on from the suspension whose number it holds. The frame starts as it does for
//! clang and GCC, so handles pass between all three compilers:
//!
//! ```text
//! resume function (null once it is done) | destroy function | promise | what outlives a suspension
//! ```
//!
//! It runs before every other pass, so none of them needs to know what a suspension is. The price is that a frame
//! always stays on the heap. The other kinds of coroutine are left as they are, and the back end refuses them.

mod early;
mod frame;
mod handles;
mod scopes;
mod shape;
mod split;
mod survivors;

use irkit_ir::{Align, Body, GlobalId, Inst, Intrinsic, Module, Type};

use crate::{Error, Manager, ModulePass};

pub struct SplitCoroutines;

impl ModulePass for SplitCoroutines {
    fn run(&self, manager: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        if !module.globals().any(|(_, global)| global.name().as_bytes().starts_with(b"llvm.coro.")) {
            return Ok(false);
        }
        let mut changed = false;
        for id in module.defined_functions().collect::<Vec<GlobalId>>() {
            changed |= handles::lower(module, id);
            let name = module[id].name();
            let refuse = |what| Error(format!("in function '{name}': not supported: a coroutine {what}"));
            if split::split(module, id).map_err(refuse)? {
                manager.count("coroutines split", 1);
                changed = true;
            }
        }
        // It may have added calls of `memcpy`.
        module.declare_externals();
        Ok(changed)
    }
}

/// The intrinsic that a `call` or an `invoke` names.
fn called(module: &Module, body: &Body, inst: Inst) -> Option<Intrinsic> {
    module.intrinsic(body.call(inst)?.callee)
}

/// What every frame starts with: two addresses of functions.
#[derive(Clone, Copy)]
struct Header {
    destroy: u64,
    align: Align,
}

impl Header {
    const RESUME: u64 = 0;

    fn of(module: &Module) -> Header {
        Header { destroy: module.data_layout.alloc_size(Type::PTR), align: module.data_layout.abi_align(Type::PTR) }
    }

    /// Where a promise of some alignment is.
    fn promise(self, align: Align) -> u64 {
        align.round_up(2 * self.destroy)
    }

    fn function_type() -> Type {
        Type::function(Type::VOID, &[Type::PTR], false)
    }
}

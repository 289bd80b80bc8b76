//! The bridge to the rest of irkit. An operation *lowers* objects to a module of the flat IR, runs the verifier, a
//! printer, passes or a code generator on it, and *raises* the result back into the objects if it changes them.
//!
//! The flat IR interns names and types for the whole process. Here they are in use only during a [`session`], so
//! between sessions they can be freed, and a host that compiles all day does not grow.

mod compile;
mod lower;
mod lower_body;
mod print;
mod raise;
mod raise_body;
mod stack_maps;
mod transform;

use anyhow::anyhow;
pub use compile::{Request, compile, layout_of_triple, verify_function, verify_module};
use irkit_ir::{DataLayout, Intrinsic, recycling};
use lower::Lowering;
use parking_lot::RwLock;
pub use print::{print_module, print_record, print_type, print_value, write_bitcode};
use raise::Raising;
pub use transform::{PassRun, clone_module, link, read, run_passes, strip_debug_info};

use crate::abi::failure::catch;
use crate::model::{Attributes, Context, Name, Type};

/// Sessions share it, and recycling needs it alone.
static GATE: RwLock<()> = RwLock::new(());

/// From this many bytes on, the end of a session waits for the others to end, and new ones wait for that.
const MUST_RECYCLE: usize = 16 << 20;

/// Runs work on the flat IR, and gives an error or a panic as a message.
///
/// The result must hold no interned id. The work must neither start another session nor call the client, which could.
fn session<T>(work: impl FnOnce() -> anyhow::Result<T>) -> Result<T, String> {
    let shared = GATE.read();
    let result = catch(|| work().map_err(|error| format!("{error:#}")));
    let garbage = recycling::recyclable_bytes();
    drop(shared);
    let alone = match garbage {
        MUST_RECYCLE.. => Some(GATE.write()),
        recycling::WORTH_RECYCLING.. => GATE.try_write(),
        _ => None,
    };
    if alone.is_some() {
        // SAFETY: no session is running, ids are used only in sessions, and the statics that hold any are `Lasting`.
        unsafe { recycling::recycle() }
    }
    result.unwrap_or_else(|panic| Err(format!("internal error: {panic}")))
}

/// A session for a function that has no way to report an error.
fn infallible<T>(work: impl FnOnce() -> T) -> T {
    session(|| Ok(work())).unwrap_or_else(|reason| panic!("{reason}"))
}

fn parse_layout(text: &[u8]) -> anyhow::Result<DataLayout> {
    DataLayout::parse(text).map_err(|reason| anyhow!(reason))
}

pub fn with_layout<T>(text: &[u8], read: impl FnOnce(&DataLayout) -> T) -> Result<T, String> {
    session(|| Ok(read(&parse_layout(text)?)))
}

/// Asks a well-formed data layout about a type.
pub fn measure<T>(layout: &[u8], ty: Type, ask: impl FnOnce(&DataLayout, irkit_ir::Type) -> T) -> T {
    infallible(|| ask(&parse_layout(layout).expect("the layout was parsed"), Lowering::new(ty.context).ty(ty)))
}

/// The name of an intrinsic with these overloaded types, and its function type unless they do not suit it.
pub fn intrinsic_signature(context: Context, intrinsic: Intrinsic, overloads: &[Type]) -> (Name, Option<Type>) {
    infallible(|| {
        let mut lowering = Lowering::new(context);
        let overloads: Vec<_> = overloads.iter().map(|&ty| lowering.ty(ty)).collect();
        let ty = intrinsic.function_type(&overloads);
        let ty = ty.map(|ty| Raising::after(&lowering.flat, &lowering.known).ty(ty));
        (Name::new(intrinsic.mangled_name(&overloads).as_bytes()), ty)
    })
}

/// The attributes that a declaration of an intrinsic has, or none if the intrinsic cannot have this type.
pub fn intrinsic_attributes(intrinsic: Intrinsic, ty: Type) -> Attributes {
    infallible(|| {
        let mut lowering = Lowering::new(ty.context);
        let signature = lowering.ty(ty).as_function().filter(|signature| intrinsic.overloads(signature).is_some());
        let attributes = signature.map(|signature| intrinsic.attributes(signature.result)).unwrap_or_default();
        Raising::after(&lowering.flat, &lowering.known).attributes(attributes)
    })
}

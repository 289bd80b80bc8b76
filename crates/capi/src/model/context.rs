//! A context: the tables that make types, constants, attributes and metadata unique, and the owner of all of them.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::sync::OnceLock;

use hashbrown::HashTable;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Attribute, Chain, Metadata, Module, Name, Type, Value};
use crate::abi::failure::print_line;
use crate::abi::{LLVMDiagnosticHandler, LLVMDiagnosticSeverity, Ref};

pub type Context = Ref<ContextData>;

#[derive(Default)]
pub struct ContextData {
    /// All but identified structs.
    pub(super) types: RefCell<HashTable<Type>>,
    /// The types that are asked for most often, by a number of `types.rs`.
    pub(super) common_types: [Cell<Option<Type>>; 10],
    pub(super) structs: RefCell<Vec<Type>>,
    pub(super) struct_names: RefCell<FxHashMap<Name, Type>>,
    pub(super) last_struct_suffix: Cell<u32>,
    pub(super) constants: RefCell<HashTable<Value>>,
    pub(super) attributes: RefCell<HashTable<Attribute>>,
    pub(super) metadata: RefCell<Vec<Metadata>>,
    /// Strings, and the nodes that are neither distinct nor temporary, each with the hash that it was entered under.
    pub(super) unique_metadata: RefCell<HashTable<(u64, Metadata)>>,
    pub(super) modules: RefCell<FxHashSet<Module>>,
    /// The instructions, blocks and globals that are in no other list.
    pub(super) orphans: Chain,
    pub metadata_kinds: Numbering<MetadataKinds>,
    pub sync_scopes: Numbering<SyncScopes>,
    pub discards_names: Cell<bool>,
    pub diagnostic_handler: Cell<(LLVMDiagnosticHandler, *mut c_void)>,
}

/// Names that have their numbers in every context.
pub trait Predefined {
    const NAMES: &[&str];
}

#[derive(Default)]
pub struct MetadataKinds;

impl Predefined for MetadataKinds {
    const NAMES: &[&str] = irkit_text::ATTACHMENT_KINDS;
}

#[derive(Default)]
pub struct SyncScopes;

impl Predefined for SyncScopes {
    const NAMES: &[&str] = &["singlethread", ""];
}

/// Numbers names in the order in which they are first asked for.
#[derive(Default)]
pub struct Numbering<P> {
    added: RefCell<IndexSet<Name, FxBuildHasher>>,
    _predefined: P,
}

impl<P: Predefined> Numbering<P> {
    pub fn number(&self, name: &[u8]) -> u32 {
        let added = || {
            let known = self.added.borrow().get_index_of(name);
            P::NAMES.len() + known.unwrap_or_else(|| self.added.borrow_mut().insert_full(Name::new(name)).0)
        };
        P::NAMES.iter().position(|known| known.as_bytes() == name).unwrap_or_else(added) as u32
    }

    /// `None` for a number that was never given.
    pub fn name(&self, number: u32) -> Option<Name> {
        match (number as usize).checked_sub(P::NAMES.len()) {
            None => Some(Name::new(P::NAMES[number as usize])),
            Some(index) => self.added.borrow().get_index(index).cloned(),
        }
    }
}

pub type Diagnostic = Ref<DiagnosticData>;

pub struct DiagnosticData {
    pub severity: LLVMDiagnosticSeverity,
    pub text: String,
}

impl Context {
    pub fn new() -> Context {
        Ref::allocate(ContextData::default())
    }

    /// That of the functions that take no context.
    pub fn global() -> Context {
        static GLOBAL: OnceLock<Context> = OnceLock::new();
        *GLOBAL.get_or_init(Context::new)
    }

    pub fn dispose(self) {
        self.modules.take().into_iter().for_each(Module::dispose);
        Value::delete_all(self.orphans.iter());
        // All that could still point to these goes with them, so no list needs mending.
        let context = self.free();
        context.constants.take().into_iter().for_each(|constant| _ = constant.free());
        context.metadata.take().into_iter().for_each(Metadata::free_with_value);
        context.attributes.take().into_iter().for_each(|attribute| _ = attribute.free());
        context.types.take().into_iter().chain(context.structs.take()).for_each(|ty| _ = ty.free());
    }

    /// Tells the client's handler. As in LLVM, an error without a handler is printed and ends the process.
    pub fn diagnose(self, severity: LLVMDiagnosticSeverity, text: String) {
        match (self.diagnostic_handler.get(), severity) {
            ((Some(handler), data), _) => handler(Ref::to(&DiagnosticData { severity, text }), data),
            (_, LLVMDiagnosticSeverity::LLVMDSError) => {
                print_line(format!("error: {text}"));
                std::process::exit(1)
            }
            _ => print_line(format!("warning: {text}")),
        }
    }

    pub fn warn(self, text: impl Into<String>) {
        self.diagnose(LLVMDiagnosticSeverity::LLVMDSWarning, text.into());
    }

    /// Diagnoses an error, and returns whether there is one.
    pub fn report(self, result: Result<(), String>) -> bool {
        result.map_err(|text| self.diagnose(LLVMDiagnosticSeverity::LLVMDSError, text)).is_err()
    }
}

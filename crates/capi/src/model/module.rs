//! Modules, with their comdats and named metadata.

use std::cell::{Cell, RefCell};

use irkit_ir::ComdatKind;
use rustc_hash::FxHashMap;

use super::name::SymbolTable;
use super::{Chain, Context, GlobalKind, Metadata, Name, TargetDataText, Value};
use crate::abi::Ref;

pub type Module = Ref<ModuleData>;

pub struct ModuleData {
    pub context: Context,
    pub identifier: RefCell<Name>,
    pub source_filename: RefCell<Name>,
    pub triple: RefCell<Name>,
    pub inline_asm: RefCell<Name>,
    pub layout: TargetDataText,
    pub named_metadata: RefCell<Vec<NamedMetadata>>,
    globals: [Chain; 4],
    pub(super) names: RefCell<SymbolTable>,
    comdats: RefCell<FxHashMap<Name, Comdat>>,
}

pub type Comdat = Ref<ComdatData>;

pub struct ComdatData {
    pub name: Name,
    pub kind: Cell<ComdatKind>,
}

pub type NamedMetadata = Ref<NamedMetadataData>;

pub struct NamedMetadataData {
    pub module: Module,
    pub name: Name,
    pub nodes: RefCell<Vec<Metadata>>,
}

impl Module {
    pub const FLAGS: &[u8] = b"llvm.module.flags";

    pub fn new(context: Context, name: &[u8]) -> Module {
        let (triple, inline_asm, layout, named_metadata, globals, names, comdats) = Default::default();
        let (identifier, source_filename) = (Name::new(name).into(), Name::new(name).into());
        let module = Ref::allocate(ModuleData {
            context,
            identifier,
            source_filename,
            triple,
            inline_asm,
            layout,
            named_metadata,
            globals,
            names,
            comdats,
        });
        context.modules.borrow_mut().insert(module);
        module
    }

    pub fn dispose(self) {
        self.context.modules.borrow_mut().remove(&self);
        Value::delete_all(self.all_globals());
        let module = self.free();
        module.comdats.take().into_values().for_each(|comdat| _ = comdat.free());
        module.named_metadata.take().into_iter().for_each(|named| _ = named.free());
    }

    #[inline]
    pub fn globals(self, kind: GlobalKind) -> &'static Chain {
        &self.data().globals[kind as usize]
    }

    pub fn all_globals(self) -> impl Iterator<Item = Value> {
        self.data().globals.iter().flat_map(Chain::iter)
    }

    pub fn find(self, name: &[u8]) -> Option<Value> {
        self.names.borrow().find(name)
    }

    pub fn find_of_kind(self, kind: GlobalKind, name: &[u8]) -> Option<Value> {
        self.find(name).filter(|global| global.is_global(kind))
    }

    /// The comdat of this name, which is added if there is none.
    pub fn comdat(self, name: &[u8]) -> Comdat {
        let new = || Ref::allocate(ComdatData { name: Name::new(name), kind: Cell::new(ComdatKind::Any) });
        *self.comdats.borrow_mut().entry(Name::new(name)).or_insert_with(new)
    }

    pub fn find_named_metadata(self, name: &[u8]) -> Option<NamedMetadata> {
        self.named_metadata.borrow().iter().copied().find(|named| *named.name == *name)
    }

    /// The named metadata of this name, which is added if there is none.
    pub fn named_metadata(self, name: &[u8]) -> NamedMetadata {
        self.find_named_metadata(name).unwrap_or_else(|| {
            let named =
                Ref::allocate(NamedMetadataData { module: self, name: Name::new(name), nodes: Default::default() });
            self.named_metadata.borrow_mut().push(named);
            named
        })
    }

    pub fn named_nodes(self, name: &[u8]) -> Vec<Metadata> {
        let named = self.find_named_metadata(name);
        named.map_or(Vec::new(), |named| named.nodes.borrow().iter().map(|node| node.resolved()).collect())
    }

    /// The behavior, key and value of each well-formed module flag.
    pub fn flags(self) -> impl Iterator<Item = (u64, Metadata, Option<Metadata>)> {
        self.named_nodes(Module::FLAGS).into_iter().filter_map(|flag| {
            let behavior = flag.element(0)?.as_value()?.as_int()?.low_u64();
            Some((behavior, flag.element(1).filter(|key| key.as_string().is_some())?, flag.element(2)))
        })
    }

    pub fn flag(self, key: &[u8]) -> Option<Metadata> {
        self.flags().find(|flag| flag.1.as_string().is_some_and(|name| **name == *key))?.2
    }
}

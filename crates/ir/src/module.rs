//! A module: its globals, their bodies, and the pools that they share.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::entity::Table;
use crate::intrinsics::Intrinsic;
use crate::{
    AttrKind, AttrList, Body, Call, Comdat, ComdatId, Constant, Constants, DataLayout, Function, Global, GlobalId,
    GlobalKind, MemoryEffects, Metadata, Symbol, Type, Value,
};

#[derive(Default)]
pub struct Module {
    /// What the module was read from, for the `ModuleID` comment.
    pub identifier: Symbol,
    pub source_filename: Symbol,
    /// Empty if the module names none.
    pub triple: Symbol,
    pub data_layout: DataLayout,
    /// Each line ends in a newline.
    pub inline_asm: Vec<u8>,
    pub comdats: Table<ComdatId, Comdat>,
    /// Shared with every body.
    pub constants: Arc<Constants>,
    pub metadata: Metadata,
    /// Somebody knows instructions and blocks by their ids, so no pass may number a body anew.
    pub keeps_ids: bool,
    /// `None` where a global was removed, so that ids stay valid.
    globals: Table<GlobalId, Option<Global>>,
    bodies: Table<GlobalId, Option<Box<Body>>>,
    by_name: HashTable<(&'static [u8], GlobalId)>,
}

/// What is known about a function that is called directly.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    pub name: Symbol,
    /// `None` for a [`Constant::External`] that the module does not declare.
    pub id: Option<GlobalId>,
    pub intrinsic: Option<Intrinsic>,
    pub attrs: AttrList,
}

fn name_hash(name: &[u8]) -> u64 {
    FxBuildHasher.hash_one(name)
}

impl Module {
    /// Adds a global. If its name is taken, it gets a numeric suffix.
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        let name = global.name;
        let id = self.globals.push(Some(global.named(Symbol::EMPTY)));
        self.bodies.push(None);
        self.rename(id, name);
        id
    }

    /// The global of this name, which is declared as a function if there is none.
    pub fn declare_function(&mut self, name: Symbol, function_type: Type) -> GlobalId {
        self.find(name.as_bytes()).unwrap_or_else(|| {
            self.add_global(Global::new(name, function_type, GlobalKind::Function(Function::default())))
        })
    }

    /// Gives a global a new name, or none. If the name is taken, it gets a numeric suffix.
    pub fn rename(&mut self, id: GlobalId, wanted: Symbol) {
        if let Ok(entry) = self.by_name.find_entry(name_hash(self[id].name.as_bytes()), |entry| entry.1 == id) {
            entry.remove();
        }
        let (mut name, mut suffix) = (wanted, 0);
        while self.find(name.as_bytes()).is_some() {
            // After a few tries, start from a number that many globals of one name do not all count up to.
            suffix = if suffix == 8 { self.globals.len().max(9) } else { suffix + 1 };
            name = Symbol::new([wanted.as_bytes(), format!(".{suffix}").as_bytes()].concat());
        }
        let bytes = name.as_bytes();
        if !name.is_empty() {
            self.by_name.insert_unique(name_hash(bytes), (bytes, id), |entry| name_hash(entry.0));
        }
        self[id].name = name;
        if let Some(function) = self[id].as_function_mut() {
            function.intrinsic = Intrinsic::from_name(bytes);
        }
    }

    /// Puts another global in the place of `id`, under the same name.
    pub fn replace_global(&mut self, id: GlobalId, global: Global) {
        let name = self[id].name;
        self[id] = global.named(name);
        self.rename(id, name);
    }

    /// Removes a global that no code mentions any more. Metadata that still mentions it reads as null.
    pub fn remove_global(&mut self, id: GlobalId) {
        self.rename(id, Symbol::EMPTY);
        self.globals[id] = None;
        self.bodies[id] = None;
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<GlobalId> {
        self.by_name.find(name_hash(name), |entry| entry.0 == name).map(|entry| entry.1)
    }

    /// `None` if the global was removed.
    #[inline]
    pub fn global(&self, id: GlobalId) -> Option<&Global> {
        self.globals.get(id)?.as_ref()
    }

    /// A bound on the indices of [`GlobalId`]s, for side tables.
    pub fn global_bound(&self) -> usize {
        self.globals.len()
    }

    /// All globals, in the order in which they were added.
    pub fn globals(&self) -> impl DoubleEndedIterator<Item = (GlobalId, &Global)> {
        self.globals.iter().filter_map(|(id, global)| Some((id, global.as_ref()?)))
    }

    pub fn globals_mut(&mut self) -> impl Iterator<Item = &mut Global> {
        self.globals.values_mut().iter_mut().flatten()
    }

    pub fn defined_functions(&self) -> impl Iterator<Item = GlobalId> {
        let is_defined = |global: &Global| global.as_function().is_some_and(|function| function.defined);
        self.globals().filter(move |(_, global)| is_defined(global)).map(|(id, _)| id)
    }

    /// A global that must be a function.
    #[inline]
    pub fn function(&self, id: GlobalId) -> &Function {
        self[id].as_function().expect("the global is a function")
    }

    pub fn function_mut(&mut self, id: GlobalId) -> &mut Function {
        self[id].as_function_mut().expect("the global is a function")
    }

    #[inline]
    pub fn address_of(&self, id: GlobalId) -> Value {
        self.constants.global(id, self[id].pointer_type())
    }

    /// A body with the arguments of the function `id` and no blocks.
    pub fn new_body(&self, id: GlobalId) -> Body {
        let mut body = Body::new(self.constants.clone());
        body.reset(&self[id].signature().params);
        body
    }

    /// `None` for a declaration, and for a body that is not read yet or is taken out.
    #[inline]
    pub fn body(&self, id: GlobalId) -> Option<&Body> {
        self.bodies[id].as_deref()
    }

    pub fn body_mut(&mut self, id: GlobalId) -> Option<&mut Body> {
        self.bodies[id].as_deref_mut()
    }

    /// Takes a body out, to be changed beside `&Module`. The function stays defined.
    pub fn take_body(&mut self, id: GlobalId) -> Option<Body> {
        self.bodies[id].take().map(|body| *body)
    }

    pub fn make_declaration(&mut self, id: GlobalId) {
        self.bodies[id] = None;
        self.replace_global(id, self[id].declaration());
    }

    pub fn set_body(&mut self, id: GlobalId, body: Body) {
        self.function_mut(id).defined = true;
        self.bodies[id] = Some(Box::new(body));
    }

    /// The function that a callee operand names directly.
    #[inline]
    pub fn callee(&self, value: Value) -> Option<Callee> {
        let id = match self.constants.pooled(value) {
            Some(&Constant::External { name, .. }) => match self.find(name.as_bytes()) {
                Some(id) => id,
                None => {
                    let intrinsic = Intrinsic::from_name(name.as_bytes());
                    return Some(Callee { name, id: None, intrinsic, attrs: AttrList::EMPTY });
                }
            },
            _ => self.constants.as_global(value)?,
        };
        let global = &self[id];
        let function = global.as_function()?;
        Some(Callee { name: global.name, id: Some(id), intrinsic: function.intrinsic, attrs: function.attrs })
    }

    #[inline]
    pub fn intrinsic(&self, callee: Value) -> Option<Intrinsic> {
        self.callee(callee)?.intrinsic
    }

    /// Whether the call, or the function that it names, has a function attribute.
    pub fn call_has(&self, call: &Call, kind: AttrKind) -> bool {
        call.site.attrs.function().has(kind)
            || self.callee(call.callee).is_some_and(|callee| callee.attrs.function().has(kind))
    }

    /// What the attributes of a call and of its callee allow it to do to memory. Bundles may do more.
    pub fn call_memory(&self, call: &Call) -> MemoryEffects {
        let declared = self.callee(call.callee).map_or(MemoryEffects::ANY, |callee| callee.attrs.function().memory());
        call.site.attrs.function().memory().intersection(declared)
    }

    /// Replaces constants everywhere: in initializers, bodies and metadata. `replace` works as in
    /// [`Constants::rewrite`].
    pub fn rewrite_constants(&mut self, mut replace: impl FnMut(Value) -> Option<Value>) {
        let constants = self.constants.clone();
        let mut rewrite = |value: &mut Value| {
            if value.is_constant() {
                *value = constants.rewrite(*value, &mut replace);
            }
        };
        self.globals_mut().flat_map(Global::operands_mut).for_each(&mut rewrite);
        self.bodies.values_mut().iter_mut().flatten().for_each(|body| body.for_each_value_mut(&mut rewrite));
        self.metadata.for_each_constant_mut(&mut rewrite);
    }

    /// Declares the functions that bodies call as [`Constant::External`], in the order of their first use, and makes
    /// the bodies name the declarations. Returns those that are new.
    pub fn declare_externals(&mut self) -> Vec<GlobalId> {
        let (constants, first_new) = (self.constants.clone(), self.globals.len());
        for id in self.globals.keys() {
            let Some(mut body) = self.bodies[id].take() else { continue };
            body.for_each_value_mut(|value| {
                if constants.has_external(*value) {
                    *value = constants.rewrite(*value, &mut |part| match constants.pooled(part) {
                        Some(&Constant::External { name, function_type }) => {
                            let declared = self.declare_function(name, function_type);
                            Some(self.address_of(declared))
                        }
                        _ => None,
                    });
                }
            });
            self.bodies[id] = Some(body);
        }
        self.globals.keys().skip(first_new).collect()
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;

    #[inline]
    fn index(&self, id: GlobalId) -> &Global {
        self.globals[id].as_ref().expect("the global was removed")
    }
}

impl IndexMut<GlobalId> for Module {
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        self.globals[id].as_mut().expect("the global was removed")
    }
}

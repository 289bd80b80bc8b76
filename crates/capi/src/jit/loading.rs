//! Sessions, and how their units become running code.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::rc::Rc;

use irkit::internal::{Machine, Product};
use irkit_jit::{Home, Image, Region};
use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use rustc_hash::FxHashMap;

use super::names::Pool;
use super::shared::OwnedModule;
use super::{EXPLICIT_SYMBOLS, Library};
use crate::abi::{Buffer, LLVMOrcIRTransformLayerTransformFunction, LLVMOrcObjectTransformLayerTransformFunction, Ref};
use crate::flat::{self, Request};
use crate::model::{Module, Name};

pub type Session = Ref<SessionData>;

pub struct SessionData {
    pub machine: Machine,
    pub triple: Name,
    pub layout: Name,
    pub pool: Pool,
    pub hooks: Hooks,
    libraries: RefCell<Vec<Library>>,
    lock: ReentrantMutex<()>,
}

/// Where a client takes part in loading.
#[derive(Default)]
pub struct Hooks {
    pub transform_module: Cell<(LLVMOrcIRTransformLayerTransformFunction, *mut c_void)>,
    pub transform_object: Cell<(LLVMOrcObjectTransformLayerTransformFunction, *mut c_void)>,
    pub memory: Option<Box<dyn ClientMemory>>,
    pub keeps_frame_pointers: bool,
}

/// Memory that the client allocates, protects and frees.
pub trait ClientMemory {
    fn allocate(&self, region: &Region) -> *mut u8;

    /// All that was allocated is written, and is about to run.
    fn finalize(&self) -> Result<(), String>;
}

pub enum Source {
    /// It is disposed of once it is compiled.
    Shared(OwnedModule),
    /// An engine's module, in which the client may also look up what is private.
    Borrowed(Module),
    Object(Vec<u8>),
    /// Each with whether it is weak.
    Addresses(FxHashMap<Name, (usize, bool)>),
}

enum State {
    Waiting(Source),
    /// Compiled, but its group could not be linked. The client may define what was missing and try again.
    Compiled(Vec<u8>),
    Loading,
    Loaded(Image),
    Failed(String),
}

pub struct Unit {
    library: Library,
    state: RefCell<State>,
    /// The names under which it was entered into the library.
    pub(super) names: RefCell<Vec<Name>>,
    /// Its weak definitions that give way to those of other units.
    superseded: RefCell<Vec<Name>>,
}

/// The symbol of a global. A first byte of 1 only says that the name is not to be changed.
pub fn symbol_of(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"\x01").unwrap_or(name)
}

impl Unit {
    pub(super) fn new(library: Library, source: Source) -> Rc<Unit> {
        let (names, superseded) = Default::default();
        Rc::new(Unit { library, state: RefCell::new(State::Waiting(source)), names, superseded })
    }

    pub(super) fn is_untouched(&self) -> bool {
        matches!(*self.state.borrow(), State::Waiting(_))
    }

    pub(super) fn supersede(&self, name: Name) {
        self.superseded.borrow_mut().push(name);
    }

    /// Lets go of a module that is not compiled yet, and that its owner takes back.
    pub fn abandon(&self) {
        if self.is_untouched() {
            self.state.replace(State::Failed("the module was removed from the engine".into()));
        }
    }

    fn is_ready(&self) -> bool {
        matches!(*self.state.borrow(), State::Loaded(_) | State::Waiting(Source::Addresses(_)))
    }

    /// `None` until it is loaded.
    pub fn address(&self, name: &[u8]) -> Option<usize> {
        match &*self.state.borrow() {
            State::Loaded(image) => image.address(symbol_of(name)),
            State::Waiting(Source::Addresses(addresses)) => Some(addresses.get(name)?.0),
            _ => None,
        }
    }

    pub fn with_image(&self, work: impl FnOnce(&Image)) {
        if let State::Loaded(image) = &*self.state.borrow() {
            work(image);
        }
    }

    /// The object of a unit that is not ready, which is then marked as loading.
    fn take_object(&self) -> Result<Vec<u8>, String> {
        let session = self.library.session;
        let object = match self.state.replace(State::Loading) {
            State::Loading => return Err("a callback has looked up a symbol of what is being loaded".into()),
            State::Compiled(object) => Ok(object),
            State::Failed(reason) => Err(reason),
            State::Waiting(Source::Object(object)) => session.transform_object(object),
            State::Waiting(Source::Borrowed(module)) => self.compile(module, true),
            State::Waiting(Source::Shared(module)) => {
                session.transform_module(module).and_then(|module| module.with(|module| self.compile(module, false)))
            }
            State::Waiting(Source::Addresses(_)) | State::Loaded(_) => unreachable!("the unit is not ready"),
        };
        object.inspect_err(|reason| _ = self.state.replace(State::Failed(reason.clone())))
    }

    fn compile(&self, module: Module, names_everything: bool) -> Result<Vec<u8>, String> {
        let (session, superseded) = (self.library.session, self.superseded.take());
        let own_triple = module.triple.borrow().clone();
        let triple = if own_triple.is_empty() { &session.triple } else { &own_triple };
        let keeps_frame_pointers = session.hooks.keeps_frame_pointers;
        let request = Request::new(&session.machine, triple, Product::Loadable);
        let request = Request { superseded: &superseded, names_everything, keeps_frame_pointers, ..request };
        session.transform_object(flat::compile(module, &request)?)
    }
}

/// The units that are loaded together.
#[derive(Default)]
struct Group {
    units: Vec<Rc<Unit>>,
    /// One for each unit.
    objects: Vec<Vec<u8>>,
    indices: FxHashMap<*const Unit, usize>,
}

impl Session {
    pub fn new(machine: Machine, triple: &[u8], hooks: Hooks) -> Session {
        let (pool, libraries, lock) = Default::default();
        let (triple, layout) = (Name::new(triple), Name::new(flat::layout_of_triple(triple)));
        let session = Ref::allocate(SessionData { machine, triple, layout, pool, hooks, libraries, lock });
        session.new_library(b"main");
        session
    }

    pub fn dispose(self) {
        let libraries = self.libraries.borrow().clone();
        libraries.iter().rev().for_each(|library| library.clear());
        libraries.into_iter().for_each(Library::dispose);
        self.free();
    }

    pub fn lock(self) -> ReentrantMutexGuard<'static, ()> {
        self.data().lock.lock()
    }

    pub fn new_library(self, name: &[u8]) -> Library {
        let (_alone, library) = (self.lock(), Library::new(self, name));
        self.libraries.borrow_mut().push(library);
        library
    }

    pub fn library(self, name: &[u8]) -> Option<Library> {
        let _alone = self.lock();
        self.libraries.borrow().iter().copied().find(|library| *library.name == *name)
    }

    pub fn main_library(self) -> Library {
        let _alone = self.lock();
        self.libraries.borrow()[0]
    }

    fn transform_module(self, module: OwnedModule) -> Result<OwnedModule, String> {
        let (Some(transform), data) = self.hooks.transform_module.get() else { return Ok(module) };
        let mut handle = Some(Ref::allocate(module));
        let error = transform(data, &mut handle, None);
        let module = handle.map(Ref::free).ok_or_else(|| "the transform left no module".to_owned());
        error.map_or(module, |error| Err(error.free()))
    }

    fn transform_object(self, object: Vec<u8>) -> Result<Vec<u8>, String> {
        let (Some(transform), data) = self.hooks.transform_object.get() else { return Ok(object) };
        let mut handle = Some(Buffer::owning(&object, b"object"));
        let error = transform(data, &mut handle);
        let object = handle.map(Buffer::into_bytes).ok_or_else(|| "the transform left no object".to_owned());
        error.map_or(object, |error| Err(error.free()))
    }

    /// The address of a name in a library, after loading whatever that takes. `None` if the library does not have it.
    pub fn look_up(self, library: Library, name: &[u8], sees_hidden: bool) -> Result<Option<usize>, String> {
        let _alone = self.lock();
        if library.definition(name).is_none() {
            library.generate(vec![Name::new(name)])?;
        }
        let Some(definition) = library.definition(name).filter(|found| sees_hidden || !found.is_hidden) else {
            return Ok(None);
        };
        self.load(&definition.unit)?;
        let address = definition.unit.address(name);
        address
            .map(Some)
            .ok_or_else(|| format!("'{}' is thread-local, or was removed by a transform", name.escape_ascii()))
    }

    /// Loads a unit, and all the units that it needs. If one of them fails, none is loaded.
    pub fn load(self, unit: &Rc<Unit>) -> Result<(), String> {
        let (_alone, mut group) = (self.lock(), Group::default());
        if unit.is_ready() {
            return Ok(());
        }
        let linked = gather(unit, &mut group).and_then(|()| self.link(&mut group).map_err(|error| error.to_string()));
        let images = linked.inspect_err(|_| {
            let objects = std::mem::take(&mut group.objects);
            group.units.iter().zip(objects).for_each(|(unit, object)| _ = unit.state.replace(State::Compiled(object)));
        })?;
        let finalized = self.hooks.memory.as_ref().map_or(Ok(()), |memory| memory.finalize());
        for (unit, image) in group.units.iter().zip(images) {
            unit.state.replace(finalized.clone().map_or_else(State::Failed, |()| State::Loaded(image)));
        }
        finalized
    }

    fn link(self, Group { units, objects, indices }: &mut Group) -> irkit_jit::Result<Vec<Image>> {
        let mut allocate = self.hooks.memory.as_ref().map(|memory| |region: &Region| memory.allocate(region));
        let import = |importer: usize, name: &[u8]| match units[importer].library.definition(name) {
            Some(found) => match indices.get(&Rc::as_ptr(&found.unit)) {
                Some(&index) => Some(Home::Object(index)),
                None => found.unit.address(name).map(Home::Address),
            },
            None => EXPLICIT_SYMBOLS.lock().get(name).copied().map(Home::Address),
        };
        // SAFETY: the client has asked for this code to run, and vouches for its memory manager.
        unsafe { irkit_jit::load_together(objects, allocate.as_mut().map(|it| it as irkit_jit::Allocator), &import) }
    }
}

/// Compiles a unit and those that it needs, unless they are ready.
fn gather(root: &Rc<Unit>, group: &mut Group) -> Result<(), String> {
    let mut pending = vec![root.clone()];
    while let Some(unit) = pending.pop() {
        if unit.is_ready() || group.indices.contains_key(&Rc::as_ptr(&unit)) {
            continue;
        }
        let (library, object) = (unit.library, unit.take_object()?);
        let needs = irkit_jit::interface(&object)
            .map(|interface| interface.needs.iter().map(|need| Name::new(need.name)).collect());
        group.indices.insert(Rc::as_ptr(&unit), group.units.len());
        group.units.push(unit);
        group.objects.push(object);
        let needs: Vec<Name> = needs.map_err(|error| error.to_string())?;
        library.generate(needs.clone())?;
        pending.extend(needs.iter().filter_map(|name| Some(library.definition(name)?.unit)));
    }
    Ok(())
}

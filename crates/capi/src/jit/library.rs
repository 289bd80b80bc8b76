//! Libraries, which tell the unit that defines each name, and the trackers that own the units.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use irkit_ir::{Linkage, Visibility};
use rustc_hash::FxHashMap;

use super::{Session, Source, Unit};
use crate::abi::Ref;
use crate::model::{Module, Name};

pub type Library = Ref<LibraryData>;

pub struct LibraryData {
    pub session: Session,
    pub name: Name,
    definitions: RefCell<FxHashMap<Name, Definition>>,
    generators: RefCell<Vec<Generator>>,
    /// The first is the default one.
    trackers: RefCell<Vec<Tracker>>,
}

#[derive(Clone)]
pub struct Definition {
    pub unit: Rc<Unit>,
    pub is_hidden: bool,
    is_weak: bool,
}

/// What happens when a name gets a second definition, and neither is weak.
#[derive(Clone, Copy, PartialEq)]
pub enum Clash {
    Refuse,
    Replace,
}

pub type Generator = Ref<GeneratorData>;

/// It is asked to define names that its library lacks. It is given itself, the library and those names.
pub struct GeneratorData(pub Box<Generate>);

type Generate = dyn Fn(Generator, Library, &[Name]) -> Result<(), String>;

pub type Tracker = Ref<TrackerData>;

pub struct TrackerData {
    pub library: Library,
    units: RefCell<Vec<Rc<Unit>>>,
    is_removed: Cell<bool>,
}

/// A name that a source defines.
struct Offer {
    name: Name,
    is_weak: bool,
    is_hidden: bool,
}

fn offers_of_module(module: Module) -> Vec<Offer> {
    let definitions = module.all_globals().filter(|global| !global.is_declaration() && !global.name().is_empty());
    let offers = definitions.filter_map(|global| {
        let (linkage, visibility) =
            (global.global().properties.borrow().linkage, global.global().properties.borrow().visibility);
        let is_shared = !linkage.is_local() && !matches!(linkage, Linkage::AvailableExternally | Linkage::Appending);
        let name = Name::new(super::loading::symbol_of(&global.name()));
        is_shared.then(|| Offer { name, is_weak: linkage.is_weak(), is_hidden: visibility == Visibility::Hidden })
    });
    offers.collect()
}

impl Source {
    fn offers(&self) -> Result<Vec<Offer>, String> {
        let offer = |name: &[u8], is_weak, is_hidden| Offer { name: Name::new(name), is_weak, is_hidden };
        Ok(match self {
            Source::Shared(module) => module.with(offers_of_module),
            Source::Borrowed(module) => offers_of_module(*module),
            Source::Object(object) => {
                let interface = irkit_jit::interface(object).map_err(|error| error.to_string())?;
                interface.offers.iter().map(|each| offer(each.name, each.is_weak, each.is_hidden)).collect()
            }
            Source::Addresses(addresses) => {
                addresses.iter().map(|(name, &(_, is_weak))| offer(name, is_weak, false)).collect()
            }
        })
    }
}

impl Library {
    pub(super) fn new(session: Session, name: &[u8]) -> Library {
        let (definitions, generators, trackers) = Default::default();
        let library = Ref::allocate(LibraryData { session, name: Name::new(name), definitions, generators, trackers });
        library.new_tracker();
        library
    }

    pub(super) fn dispose(self) {
        let library = self.free();
        library.trackers.take().into_iter().for_each(|tracker| _ = tracker.free());
        library.generators.take().into_iter().for_each(|generator| _ = generator.free());
    }

    pub fn new_tracker(self) -> Tracker {
        let _alone = self.session.lock();
        let tracker =
            Ref::allocate(TrackerData { library: self, units: RefCell::default(), is_removed: Cell::new(false) });
        self.trackers.borrow_mut().push(tracker);
        tracker
    }

    pub fn default_tracker(self) -> Tracker {
        let _alone = self.session.lock();
        self.trackers.borrow()[0]
    }

    /// Removes every unit, the latest tracker's first.
    pub fn clear(self) {
        let _alone = self.session.lock();
        let trackers = self.trackers.borrow().clone();
        trackers.into_iter().rev().for_each(Tracker::remove);
    }

    pub fn add_generator(self, generator: Generator) {
        let _alone = self.session.lock();
        self.generators.borrow_mut().push(generator);
    }

    pub(super) fn definition(self, name: &[u8]) -> Option<Definition> {
        self.definitions.borrow().get(name).cloned()
    }

    /// Asks each generator for those of the names that are still missing.
    pub(super) fn generate(self, mut names: Vec<Name>) -> Result<(), String> {
        let generators = self.generators.borrow().clone();
        for generator in generators {
            names.retain(|name| self.definition(name).is_none());
            if !names.is_empty() {
                generator.data().0(generator, self, &names)?;
            }
        }
        Ok(())
    }
}

impl Tracker {
    /// Enters the names of a source into the library. After an error it has none of them, and the source is gone.
    pub fn add(self, source: Source, clash: Clash) -> Result<Rc<Unit>, String> {
        let _alone = self.library.session.lock();
        if self.is_removed.get() {
            return Err("the resource tracker was removed".into());
        }
        let (offers, mut definitions) = (source.offers()?, self.library.data().definitions.borrow_mut());
        let gives_way = |old: &Definition| clash == Clash::Replace || old.is_weak && old.unit.is_untouched();
        let clashes =
            |offer: &&Offer| !offer.is_weak && definitions.get(&offer.name).is_some_and(|old| !gives_way(old));
        if let Some(offer) = offers.iter().find(clashes) {
            return Err(format!("duplicate definition of symbol '{}'", offer.name.to_text()));
        }
        let unit = Unit::new(self.library, source);
        for Offer { name, is_weak, is_hidden } in offers {
            match definitions.get(&name) {
                Some(_) if is_weak => {
                    unit.supersede(name);
                    continue;
                }
                Some(old) if old.is_weak => old.unit.supersede(name.clone()),
                _ => {}
            }
            unit.names.borrow_mut().push(name.clone());
            definitions.insert(name, Definition { unit: unit.clone(), is_weak, is_hidden });
        }
        self.units.borrow_mut().push(unit.clone());
        Ok(unit)
    }

    /// Takes the names of its units out of the library, and frees their code and data. Only the default tracker can be
    /// used afterwards.
    pub fn remove(self) {
        let _alone = self.library.session.lock();
        self.is_removed.set(self != self.library.default_tracker());
        for unit in self.units.take().into_iter().rev() {
            let mut definitions = self.library.definitions.borrow_mut();
            for name in unit.names.take() {
                if definitions.get(&name).is_some_and(|definition| Rc::ptr_eq(&definition.unit, &unit)) {
                    definitions.remove(&name);
                }
            }
            // Freeing a unit runs what its code has registered for the exit, which may come back here.
            drop(definitions);
            drop(unit);
        }
    }

    pub fn transfer_to(self, other: Tracker) {
        let _alone = self.library.session.lock();
        let units = self.units.take();
        other.units.borrow_mut().extend(units);
    }

    /// Ends the client's hold. What the tracker still has goes to the default one.
    pub fn release(self) {
        let (library, _alone) = (self.library, self.library.session.lock());
        if self != library.default_tracker() {
            self.transfer_to(library.default_tracker());
            library.trackers.borrow_mut().retain(|&tracker| tracker != self);
            self.free();
        }
    }
}

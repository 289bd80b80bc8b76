//! Choosing what a link keeps: one comdat and one global for each name, and of those only what is needed.

use std::collections::hash_map::Entry;

use irkit_ir::{Align, ComdatKind, Global, GlobalId, GlobalKind, Linkage, Module, Symbol, UnnamedAddr, Visibility};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::references::References;
use crate::{Error, Keep, Result, Source};

/// A global of one of the sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub source: usize,
    pub id: GlobalId,
}

/// All that the sources say about one name.
pub struct Shared {
    pub chosen: Origin,
    /// Every global of the name, in order.
    pub all: Vec<Origin>,
}

pub struct Resolution<'s> {
    sources: &'s [Source],
    /// The kind of each comdat, and the source whose members are kept.
    pub comdats: FxHashMap<Symbol, (ComdatKind, usize)>,
    names: FxHashMap<Symbol, Shared>,
    needed: FxHashSet<Origin>,
    /// The definitions that have lost their name to another, but whose bytes are still needed. An alias stands for the
    /// bytes that it was written for, and a `nodeduplicate` comdat stays whole.
    shadowed: FxHashSet<Origin>,
}

fn is_shared(global: &Global) -> bool {
    !global.linkage.is_local() && !global.name().is_empty()
}

fn size(module: &Module, global: &Global) -> u64 {
    if global.value_type.is_sized() { module.data_layout.alloc_size(global.value_type) } else { 0 }
}

impl<'s> Resolution<'s> {
    pub fn new(sources: &'s [Source]) -> Result<Self> {
        let (comdats, names, needed, shadowed) = Default::default();
        let mut this = Self { sources, comdats, names, needed, shadowed };
        (0..sources.len()).try_for_each(|source| this.choose_comdats(source))?;
        this.origins().try_for_each(|origin| this.choose_global(origin))?;
        this.find_needed();
        Ok(this)
    }

    fn origins(&self) -> impl Iterator<Item = Origin> + use<'s> {
        let of =
            |(source, entry): (usize, &'s Source)| entry.module.globals().map(move |(id, _)| Origin { source, id });
        self.sources.iter().enumerate().flat_map(of)
    }

    /// The globals of the result, in the order of the sources.
    pub fn kept(&self) -> impl Iterator<Item = Origin> {
        self.origins().filter(|origin| self.needed.contains(origin))
    }

    pub fn global(&self, origin: Origin) -> &'s Global {
        &self.sources[origin.source].module[origin.id]
    }

    pub fn shared(&self, origin: Origin) -> Option<&Shared> {
        let global = self.global(origin);
        self.names.get(&global.name()).filter(|_| is_shared(global))
    }

    /// The global that stands for this one.
    pub fn chosen(&self, origin: Origin) -> Origin {
        self.shared(origin).map_or(origin, |shared| shared.chosen)
    }

    pub fn is_shadowed(&self, origin: Origin) -> bool {
        self.shadowed.contains(&origin)
    }

    /// Keeps a global's own definition, whichever has its name. Gives what is needed for that.
    fn pin(&mut self, origin: Origin) -> Origin {
        let chosen = self.chosen(origin);
        if chosen == origin || !self.is_definition(origin) {
            return chosen;
        }
        self.shadowed.insert(origin);
        origin
    }

    /// Whether a global is in a comdat for which another source's was chosen. An alias goes with its target.
    pub fn is_superseded(&self, origin: Origin) -> bool {
        let (module, global) = (&self.sources[origin.source].module, self.global(origin));
        let mut comdat = global.comdat;
        if let GlobalKind::Alias { aliasee } = global.kind {
            module.constants.visit_globals(aliasee, &mut |target| comdat = comdat.or(module[target].comdat));
        }
        let chosen = comdat.and_then(|comdat| self.comdats.get(&module.comdats[comdat].name));
        chosen.is_some_and(|&(kind, source)| source != origin.source && kind != ComdatKind::NoDeduplicate)
    }

    pub fn is_definition(&self, origin: Origin) -> bool {
        let global = self.global(origin);
        !global.is_declaration() && (global.linkage.is_local() || !self.is_superseded(origin))
    }

    fn choose_comdats(&mut self, source: usize) -> Result<()> {
        use ComdatKind::*;
        let module = &self.sources[source].module;
        for comdat in module.globals().filter_map(|(_, global)| Some(module.comdats[global.comdat?])) {
            let (kind, earlier) = *self.comdats.entry(comdat.name).or_insert((comdat.kind, source));
            if earlier == source {
                continue;
            }
            let refuse =
                |reason: &str| Error(format!("the comdat '{}' of '{}' {reason}", comdat.name, module.identifier));
            let kind = match (kind, comdat.kind) {
                (Any, Largest) | (Largest, Any) => Largest,
                (first, second) if first == second => first,
                _ => return Err(refuse("is of another kind than an earlier one")),
            };
            let mut is_better = self.sources[source].overrides;
            if !matches!(kind, Any | NoDeduplicate) {
                let leader = |source: usize| {
                    let module = &self.sources[source].module;
                    let leader = module.find(comdat.name.as_bytes()).and_then(|id| variable_behind(module, id));
                    leader.map(|global| (module, global)).ok_or_else(|| refuse("needs a variable of its name"))
                };
                let (old, new) = (leader(earlier)?, leader(source)?);
                match kind {
                    Largest => is_better = size(new.0, new.1) > size(old.0, old.1),
                    SameSize if size(new.0, new.1) != size(old.0, old.1) => {
                        return Err(refuse("has another size than an earlier one"));
                    }
                    ExactMatch if !have_equal_content(old, new) => return Err(refuse("differs from an earlier one")),
                    _ => {}
                }
            }
            self.comdats.insert(comdat.name, (kind, if is_better { source } else { earlier }));
        }
        Ok(())
    }

    fn choose_global(&mut self, origin: Origin) -> Result<()> {
        let global = self.global(origin);
        if !is_shared(global) {
            return Ok(());
        }
        let wins = self.names.get(&global.name()).map_or(Ok(true), |shared| self.wins(origin, shared.chosen))?;
        match self.names.entry(global.name()) {
            Entry::Vacant(entry) => _ = entry.insert(Shared { chosen: origin, all: vec![origin] }),
            Entry::Occupied(mut entry) => {
                entry.get_mut().all.push(origin);
                if wins {
                    entry.get_mut().chosen = origin;
                }
            }
        }
        Ok(())
    }

    /// Whether a global replaces an earlier one of its name.
    fn wins(&self, later: Origin, earlier: Origin) -> Result<bool> {
        use Linkage::*;
        let (new, old) = (self.global(later), self.global(earlier));
        let [new_module, old_module] = [later, earlier].map(|origin| &self.sources[origin.source].module);
        let refuse = |reason: &str| {
            Error(format!("'@{}' {reason} in '{}' and '{}'", new.name(), old_module.identifier, new_module.identifier))
        };
        let strength = |origin: Origin| match self.global(origin).linkage {
            ExternWeak => 0,
            _ if !self.is_definition(origin) => 1,
            AvailableExternally => 2,
            LinkOnceAny | LinkOnceOdr => 3,
            WeakAny | WeakOdr => 4,
            Common => 5,
            _ => 6,
        };
        let (new_strength, old_strength) = (strength(later), strength(earlier));
        if new_strength > 1 && old_strength > 1 && (new.linkage == Appending || old.linkage == Appending) {
            let traits = |global: &Global| {
                let constant = global.as_variable().map(|variable| variable.constant);
                (global.linkage, constant, global.align, global.visibility, global.section, global.address_space)
            };
            return if traits(new) == traits(old) {
                Ok(false)
            } else {
                Err(refuse("is appended to, but is not declared alike"))
            };
        }
        Ok(match (new_strength, old_strength) {
            (2.., _) if self.sources[later.source].overrides => true,
            (_, 2..) if self.sources[later.source].keep == Keep::None => false,
            (6, 6) => return Err(refuse("is defined twice,")),
            (5, 5) => size(new_module, new) > size(old_module, old),
            _ => new_strength > old_strength,
        })
    }

    fn is_root(&self, origin: Origin) -> bool {
        let global = self.global(origin);
        match self.sources[origin.source].keep {
            _ if self.is_superseded(origin) => false,
            _ if global.linkage == Linkage::Appending => true,
            Keep::All => true,
            Keep::Exported => !global.is_declaration() && !global.linkage.is_discardable(),
            Keep::None => false,
        }
    }

    fn find_needed(&mut self) {
        let mut members: FxHashMap<_, Vec<Origin>> = FxHashMap::default();
        for origin in self.origins().filter(|&origin| !self.is_superseded(origin)) {
            if let Some(comdat) = self.global(origin).comdat {
                members.entry((origin.source, comdat)).or_default().push(origin);
            }
        }
        let mut references: Vec<_> = self.sources.iter().map(|source| References::new(&source.module)).collect();
        let roots = self.origins().filter(|&origin| self.is_root(origin));
        let mut pending: Vec<Origin> = roots.map(|root| self.chosen(root)).collect();
        while let Some(origin) = pending.pop() {
            if !self.needed.insert(origin) || !self.is_definition(origin) {
                continue;
            }
            let (module, global) = (&self.sources[origin.source].module, self.global(origin));
            if let Some(comdat) = global.comdat {
                let stays_whole = module.comdats[comdat].kind == ComdatKind::NoDeduplicate;
                for member in members.remove(&(origin.source, comdat)).into_iter().flatten() {
                    pending.push(if stays_whole { self.pin(member) } else { self.chosen(member) });
                }
            }
            match global.kind {
                GlobalKind::Alias { aliasee } => {
                    module.constants.visit_globals(aliasee, &mut |id| pending.push(self.pin(Origin { id, ..origin })));
                }
                _ if global.linkage == Linkage::Appending => {
                    for (source, element) in self.appended(origin) {
                        let constants = &self.sources[source].module.constants;
                        constants.visit_globals(element, &mut |id| pending.push(self.chosen(Origin { source, id })));
                    }
                }
                _ => {
                    references[origin.source].visit(origin.id, |id| pending.push(self.chosen(Origin { id, ..origin })))
                }
            }
        }
    }

    /// The elements of all appending arrays of a name, each with its source.
    pub fn appended(&self, origin: Origin) -> Vec<(usize, irkit_ir::Value)> {
        let name = self.global(origin).name();
        let has_keys = name.is("llvm.global_ctors") || name.is("llvm.global_dtors");
        let mut elements = Vec::new();
        for &part in self.shared(origin).map_or(&[origin][..], |shared| &shared.all) {
            let constants = &self.sources[part.source].module.constants;
            let Some(array) = self.global(part).operands().next() else { continue };
            // A constructor with a key runs only if its key is the definition that is kept.
            let is_wanted = |&element: &irkit_ir::Value| {
                let key = constants.element(element, 2).and_then(|key| constants.as_global(key)).filter(|_| has_keys);
                key.map(|id| Origin { id, ..part })
                    .is_none_or(|key| self.chosen(key) == key && !self.is_superseded(key))
            };
            let all = (0..).map_while(|index| constants.element(array, index));
            elements.extend(all.filter(is_wanted).map(|element| (part.source, element)));
        }
        elements
    }

    /// Gives the chosen global what the other globals of its name demand.
    pub fn reconcile(&self, origin: Origin, global: &mut Global) {
        if self.is_shadowed(origin) {
            (global.linkage, global.visibility, global.dll_storage) = (Linkage::Internal, Visibility::Default, None);
            return;
        }
        let rank = |visibility| {
            [Visibility::Default, Visibility::Protected, Visibility::Hidden]
                .iter()
                .position(|&known| known == visibility)
        };
        for other in self.shared(origin).into_iter().flat_map(|shared| &shared.all).map(|&other| self.global(other)) {
            global.visibility =
                std::cmp::max_by_key(global.visibility, other.visibility, |&visibility| rank(visibility));
            if other.unnamed_addr.is_none() || global.unnamed_addr == Some(UnnamedAddr::Global) {
                global.unnamed_addr = other.unnamed_addr;
            }
            if global.linkage == Linkage::Common && other.linkage == Linkage::Common {
                global.align =
                    [global.align, other.align].into_iter().flatten().max_by_key(|align: &Align| align.bytes());
            }
            if let (Some(variable), Some(other)) = (global.as_variable_mut(), other.as_variable()) {
                variable.constant &= other.constant || variable.initializer.is_some();
            }
        }
    }
}

/// A variable, or the one that a chain of aliases ends in. The verifier has refused cycles.
fn variable_behind(module: &Module, mut id: GlobalId) -> Option<&Global> {
    while let GlobalKind::Alias { aliasee } = module[id].kind {
        let mut target = None;
        module.constants.visit_globals(aliasee, &mut |id| target = target.or(Some(id)));
        id = target?;
    }
    module[id].as_variable().map(|_| &module[id])
}

/// Whether variables of two modules start with the same value. Globals in them are compared by name.
fn have_equal_content(first: (&Module, &Global), second: (&Module, &Global)) -> bool {
    let mut pending: Vec<_> = first.1.operands().zip(second.1.operands()).collect();
    while let Some((left, right)) = pending.pop() {
        let (Some(left), Some(right)) = (first.0.constants.get(left), second.0.constants.get(right)) else {
            return false;
        };
        if let (Some(left), Some(right)) = (left.named_global(), right.named_global()) {
            if first.0[left].name() != second.0[right].name() {
                return false;
            }
            continue;
        }
        pending.extend(left.operands().iter().copied().zip(right.operands().iter().copied()));
        let [mut left, mut right] = [left.into_owned(), right.into_owned()];
        [&mut left, &mut right].into_iter().for_each(|constant| constant.operands_mut().fill(irkit_ir::Value::NULL));
        if left != right {
            return false;
        }
    }
    true
}

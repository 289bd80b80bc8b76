//! What LLJIT's clients use of Orc: names, libraries, definitions, generators, trackers and thread-safe modules.

use std::cell::Cell;

use super::errors::{from_error, to_error};
use crate::abi::LLVMOrcJITDylibLookupFlags::LLVMOrcJITDylibLookupFlagsMatchAllSymbols as ALL_SYMBOLS;
use crate::abi::LLVMOrcSymbolLookupFlags::LLVMOrcSymbolLookupFlagsRequiredSymbol as REQUIRED;
use crate::abi::*;
use crate::jit::{Clash, GeneratorData, Pool, Source, find_outside};
use crate::model::Name;

pub type SymbolPool = Ref<Pool>;

/// What is not yet in a library. It is empty once it is.
pub type Definitions = Ref<Cell<Option<Source>>>;

/// No function makes one of these two.
pub type LookupState = Ref<()>;
pub type Responsibility = Ref<()>;

pub fn not_found(name: &[u8]) -> String {
    // Clients match this wording.
    format!("Symbols not found: [ {} ]", String::from_utf8_lossy(name))
}

/// Frees a client's data together with its generator.
struct Disposal(LLVMOrcDisposeCAPIDefinitionGeneratorFunction, *mut c_void);

impl Drop for Disposal {
    fn drop(&mut self) {
        self.0.inspect(|dispose| dispose(self.1));
    }
}

/// A generator that defines those of the process's symbols which `filter` accepts.
fn process_generator(prefix: c_char, filter: LLVMOrcSymbolPredicate, data: *mut c_void) -> Generator {
    let generate = move |_, library: Library, names: &[Name]| {
        let is_accepted = |name: &&Name| {
            let pooled = library.session.pool.intern(name);
            let verdict = filter.is_none_or(|filter| filter(data, pooled) != 0);
            pooled.release();
            verdict
        };
        let find = |name: &[u8]| find_outside(if prefix == 0 { name } else { name.strip_prefix(&[prefix as u8])? });
        let found = names.iter().filter(is_accepted).filter_map(|name| Some((name.clone(), (find(name)?, false))));
        library.default_tracker().add(Source::Addresses(found.collect()), Clash::Refuse).map(drop)
    };
    Ref::allocate(GeneratorData(Box::new(generate)))
}

fn look_up_all(
    session: Session,
    order: &[LLVMOrcCJITDylibSearchOrderElement],
    wanted: &[LLVMOrcCLookupSetElement],
) -> Result<Vec<LLVMOrcCSymbolMapPair>, String> {
    let mut pairs = Vec::new();
    for element in wanted {
        let name = &element.Name.name;
        let mut answers = order.iter().map(|place| session.look_up(place.JD, name, place.JDLookupFlags == ALL_SYMBOLS));
        match answers.find_map(Result::transpose).transpose()? {
            Some(address) => {
                let flags = LLVMJITSymbolFlags {
                    GenericFlags: LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8,
                    TargetFlags: 0,
                };
                pairs.push(LLVMOrcCSymbolMapPair {
                    Name: element.Name,
                    Sym: LLVMJITEvaluatedSymbol { Address: address as u64, Flags: flags },
                });
            }
            None if element.LookupFlags == REQUIRED => return Err(not_found(name)),
            None => {}
        }
    }
    Ok(pairs)
}

api! { in "Orc";
    /// Every error is returned by the function that causes it, so none is left to report.
    fn LLVMOrcExecutionSessionSetErrorReporter(
        _session: Session, _reporter: LLVMOrcErrorReporterFunction, _data: *mut c_void,
    ) {}
    fn LLVMOrcExecutionSessionGetSymbolStringPool(session: Session) -> SymbolPool { Ref::to(&session.pool) }
    fn LLVMOrcSymbolStringPoolClearDeadEntries(pool: SymbolPool) { pool.clear_dead_names() }
    fn LLVMOrcExecutionSessionIntern(session: Session, name: Str) -> PooledName { session.pool.intern(name) }
    fn LLVMOrcRetainSymbolStringPoolEntry(name: PooledName) { name.retain() }
    fn LLVMOrcReleaseSymbolStringPoolEntry(name: PooledName) { name.release() }
    fn LLVMOrcSymbolStringPoolEntryStr(name: PooledName) -> Text { name.name.text() }
    /// The handler is called before this returns.
    fn LLVMOrcExecutionSessionLookup(
        session: Session, _kind: LLVMOrcLookupKind, order: LLVMOrcCJITDylibSearchOrder, order_length: usize,
        wanted: LLVMOrcCLookupSet, count: usize, handler: LLVMOrcExecutionSessionLookupHandleResultFunction,
        data: *mut c_void,
    ) {
        let handler = handler.expect("the handler is null");
        match look_up_all(session, order.slice(order_length), wanted.slice(count)) {
            Ok(mut pairs) => handler(None, Array(pairs.as_mut_ptr()), pairs.len(), data),
            Err(reason) => handler(Some(Ref::allocate(reason)), Array(std::ptr::null_mut()), 0, data),
        }
    }

    fn LLVMOrcExecutionSessionCreateBareJITDylib(session: Session, name: Str) -> Library { session.new_library(name) }
    fn LLVMOrcExecutionSessionCreateJITDylib(session: Session, library: Out<Library>, name: Str) -> Option<Error> {
        library.set(session.new_library(name));
        None
    }
    fn LLVMOrcExecutionSessionGetJITDylibByName(session: Session, name: Str) -> Option<Library> {
        session.library(name)
    }
    fn LLVMOrcJITDylibClear(library: Library) -> Option<Error> {
        library.clear();
        None
    }

    fn LLVMOrcAbsoluteSymbols(symbols: LLVMOrcCSymbolMapPairs, count: usize) -> Definitions {
        let define = |pair: &LLVMOrcCSymbolMapPair| {
            let is_weak =
                pair.Sym.Flags.GenericFlags & LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsWeak as u8 != 0;
            let name = pair.Name.name.clone();
            pair.Name.release();
            (name, (pair.Sym.Address as usize, is_weak))
        };
        Ref::allocate(Cell::new(Some(Source::Addresses(symbols.slice(count).iter().map(define).collect()))))
    }
    fn LLVMOrcDisposeMaterializationUnit(definitions: Option<Definitions>) { definitions.map(Ref::free); }
    fn LLVMOrcJITDylibDefine(library: Library, definitions: Definitions) -> Option<Error> {
        let source = definitions.take().expect("the definitions were refused before");
        // After an error, the client still has to dispose of them.
        to_error(library.default_tracker().add(source, Clash::Refuse).map(|_| drop(definitions.free())))
    }

    fn LLVMOrcJITDylibAddGenerator(library: Library, generator: Generator) { library.add_generator(generator) }
    fn LLVMOrcDisposeDefinitionGenerator(generator: Option<Generator>) { generator.map(Ref::free); }
    /// The callback gets a null state, so it cannot put a lookup off.
    fn LLVMOrcCreateCustomCAPIDefinitionGenerator(
        callback: LLVMOrcCAPIDefinitionGeneratorTryToGenerateFunction, data: *mut c_void,
        dispose: LLVMOrcDisposeCAPIDefinitionGeneratorFunction,
    ) -> Generator {
        let (callback, disposal) = (callback.expect("the callback is null"), Disposal(dispose, data));
        let generate = move |generator, library: Library, names: &[Name]| {
            let (Disposal(_, data), kind) = (&disposal, LLVMOrcLookupKind::LLVMOrcLookupKindStatic);
            let element = |name: &Name| LLVMOrcCLookupSetElement {
                Name: library.session.pool.intern(name),
                LookupFlags: REQUIRED,
            };
            let mut wanted: Vec<_> = names.iter().map(element).collect();
            let error = callback(
                generator,
                *data,
                &mut None,
                kind,
                library,
                ALL_SYMBOLS,
                Array(wanted.as_mut_ptr()),
                wanted.len(),
            );
            wanted.iter().for_each(|element| element.Name.release());
            from_error(error)
        };
        Ref::allocate(GeneratorData(Box::new(generate)))
    }
    fn LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(
        generator: Out<Generator>, prefix: c_char, filter: LLVMOrcSymbolPredicate, data: *mut c_void,
    ) -> Option<Error> {
        generator.set(process_generator(prefix, filter, data));
        None
    }
    /// The library is added to the process, and the generator finds all of the process's symbols.
    fn LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(
        generator: Out<Option<Generator>>, path: Str, prefix: c_char, filter: LLVMOrcSymbolPredicate, data: *mut c_void,
    ) -> Option<Error> {
        let loaded = super::support::load_library(path);
        generator.set(loaded.is_ok().then(|| process_generator(prefix, filter, data)));
        to_error(loaded)
    }

    fn LLVMOrcJITDylibCreateResourceTracker(library: Library) -> Tracker { library.new_tracker() }
    fn LLVMOrcJITDylibGetDefaultResourceTracker(library: Library) -> Tracker { library.default_tracker() }
    fn LLVMOrcReleaseResourceTracker(tracker: Tracker) { tracker.release() }
    fn LLVMOrcResourceTrackerTransferTo(source: Tracker, target: Tracker) { source.transfer_to(target) }
    fn LLVMOrcResourceTrackerRemove(tracker: Tracker) -> Option<Error> {
        tracker.remove();
        None
    }

    fn LLVMOrcCreateNewThreadSafeContext() -> SharedContext { SharedContext::new(Context::new()) }
    fn LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context: Context) -> SharedContext {
        SharedContext::new(context)
    }
    fn LLVMOrcDisposeThreadSafeContext(context: Option<SharedContext>) { context.map(Ref::free); }
    fn LLVMOrcCreateNewThreadSafeModule(module: Module, context: SharedContext) -> SharedModule {
        SharedModule::new(module, context)
    }
    fn LLVMOrcDisposeThreadSafeModule(module: Option<SharedModule>) { module.map(Ref::free); }
    fn LLVMOrcThreadSafeModuleWithModuleDo(
        module: SharedModule, work: LLVMOrcGenericIRModuleOperationFunction, data: *mut c_void,
    ) -> Option<Error> {
        module.with(|module| work.expect("the callback is null")(data, module))
    }
}

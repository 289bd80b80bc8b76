//! LLJIT: a session with a main library, and the builders and layers through which a client sets it up.

use std::cell::{Cell, RefCell};

use super::errors::to_error;
use super::machines::{Options, TargetMachineData};
use super::targets::{LLVMTargetHasJIT, host_feature_switches, host_processor, target_for};
use crate::abi::*;
use crate::jit::{Clash, Hooks, Source};
use crate::model::Name;

/// The JIT and its layers are all the one session.
pub type Jit = Session;
pub type IrLayer = Session;
pub type ObjectLayer = Session;
pub type ObjectTransformLayer = Session;

pub type MachineBuilder = Ref<RefCell<TargetMachineData>>;

pub type JitBuilder = Ref<JitBuilderData>;

#[derive(Default)]
pub struct JitBuilderData {
    machine: Cell<Option<TargetMachineData>>,
    layer_creator: Cell<(LLVMOrcLLJITBuilderObjectLinkingLayerCreatorFunction, *mut c_void)>,
}

/// A machine for this processor, with a triple or else the host's.
pub fn host_machine(triple: &[u8]) -> Result<TargetMachineData, String> {
    let triple = if triple.is_empty() { Name::new(irkit::internal::host_triple()) } else { Name::new(triple) };
    let options = Options {
        cpu: Name::new(host_processor()),
        features: Name::new(host_feature_switches()),
        ..Options::default()
    };
    runnable(TargetMachineData { target: target_for(&triple)?, triple, options })
}

fn runnable(machine: TargetMachineData) -> Result<TargetMachineData, String> {
    match LLVMTargetHasJIT(target_for(&machine.triple)?) {
        true => Ok(machine),
        false => Err(format!("code for '{}' cannot be run in memory on this host", machine.triple.to_text())),
    }
}

fn create(builder: JitBuilderData) -> Result<Jit, String> {
    let machine = builder.machine.take().map_or_else(|| host_machine(b""), runnable)?;
    let session = Session::new(machine.processor(), &machine.triple, Hooks::default());
    if let (Some(create_layer), data) = builder.layer_creator.get() {
        create_layer(data, session, session.triple.text());
    }
    Ok(session)
}

pub fn add_object(tracker: Tracker, object: Buffer) -> Option<Error> {
    to_error(tracker.add(Source::Object(object.into_bytes()), Clash::Refuse).map(drop))
}

api! { in "LLJIT";
    fn LLVMOrcCreateLLJITBuilder() -> JitBuilder { Ref::allocate(JitBuilderData::default()) }
    fn LLVMOrcDisposeLLJITBuilder(builder: Option<JitBuilder>) { builder.map(Ref::free); }
    fn LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder: JitBuilder, machine: MachineBuilder) {
        builder.machine.set(Some(machine.free().into_inner()));
    }
    /// The creator is called, but every layer that it can make is irkit's one linker.
    fn LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(
        builder: JitBuilder, creator: LLVMOrcLLJITBuilderObjectLinkingLayerCreatorFunction, data: *mut c_void,
    ) {
        builder.layer_creator.set((creator, data));
    }
    fn LLVMOrcCreateLLJIT(jit: Out<Option<Jit>>, builder: Option<JitBuilder>) -> Option<Error> {
        let created = create(builder.map(Ref::free).unwrap_or_default());
        jit.set(created.as_ref().ok().copied());
        to_error(created.map(drop))
    }
    fn LLVMOrcDisposeLLJIT(jit: Option<Jit>) -> Option<Error> {
        jit?.dispose();
        None
    }

    fn LLVMOrcLLJITGetExecutionSession(jit: Jit) -> Session { jit }
    fn LLVMOrcLLJITGetMainJITDylib(jit: Jit) -> Library { jit.main_library() }
    fn LLVMOrcLLJITGetObjLinkingLayer(jit: Jit) -> ObjectLayer { jit }
    fn LLVMOrcLLJITGetObjTransformLayer(jit: Jit) -> ObjectTransformLayer { jit }
    fn LLVMOrcLLJITGetIRTransformLayer(jit: Jit) -> IrLayer { jit }
    fn LLVMOrcLLJITGetTripleString(jit: Jit) -> Text { jit.triple.text() }
    fn LLVMOrcLLJITGetDataLayoutStr(jit: Jit) -> Text { jit.layout.text() }
    fn LLVMOrcLLJITGetGlobalPrefix(_jit: Jit) -> c_char { 0 }
    fn LLVMOrcLLJITMangleAndIntern(jit: Jit, name: Str) -> PooledName { jit.pool.intern(crate::jit::symbol_of(name)) }

    fn LLVMOrcLLJITAddObjectFileWithRT(_jit: Jit, tracker: Tracker, object: Buffer) -> Option<Error> {
        add_object(tracker, object)
    }
    fn LLVMOrcLLJITAddObjectFile(_jit: Jit, library: Library, object: Buffer) -> Option<Error> {
        add_object(library.default_tracker(), object)
    }
    fn LLVMOrcLLJITAddLLVMIRModuleWithRT(jit: Jit, tracker: Tracker, module: SharedModule) -> Option<Error> {
        let (module, expected) = (module.free(), jit.layout.to_text());
        let layout = module.with(|module| module.layout.text().to_text());
        if !layout.is_empty() && layout != expected {
            return to_error(Err(format!("the module has the data layout '{layout}', and the JIT has '{expected}'")));
        }
        to_error(tracker.add(Source::Shared(module), Clash::Refuse).map(drop))
    }
    fn LLVMOrcLLJITAddLLVMIRModule(jit: Jit, library: Library, module: SharedModule) -> Option<Error> {
        LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, library.default_tracker(), module)
    }
    fn LLVMOrcLLJITLookup(jit: Jit, address: Out<LLVMOrcExecutorAddress>, name: Str) -> Option<Error> {
        let found = jit.look_up(jit.main_library(), crate::jit::symbol_of(name), true);
        let found = found.and_then(|found| found.ok_or_else(|| super::orc::not_found(name)));
        address.set(*found.as_ref().unwrap_or(&0) as u64);
        to_error(found.map(drop))
    }
}

api! { in "LLJITUtils";
    /// It always fails.
    /// It is always on.
    fn LLVMOrcLLJITEnableDebugSupport(_jit: Jit) -> Option<Error> { None }
}

api! { in "OrcEE";
    fn LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager(session: Session) -> ObjectLayer { session }
    fn LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManagerReserveAlloc(
        session: Session, _reserves: bool,
    ) -> ObjectLayer {
        session
    }
    fn LLVMOrcCreateObjectLinkingLayerWithInProcessMemoryManager(
        layer: Out<ObjectLayer>, session: Session,
    ) -> Option<Error> {
        layer.set(session);
        None
    }
    /// irkit makes no listeners, so there is none to register.
    fn LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(_layer: ObjectLayer, _listener: Option<EventListener>) {}
}

api! { in "Orc";
    fn LLVMOrcJITTargetMachineBuilderDetectHost(builder: Out<Option<MachineBuilder>>) -> Option<Error> {
        builder.set(None);
        to_error(host_machine(b"").map(|machine| builder.set(Some(Ref::allocate(machine.into())))))
    }
    fn LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine: TargetMachine) -> MachineBuilder {
        Ref::allocate(machine.free().into())
    }
    fn LLVMOrcDisposeJITTargetMachineBuilder(builder: Option<MachineBuilder>) { builder.map(Ref::free); }
    fn LLVMOrcJITTargetMachineBuilderGetTargetTriple(builder: MachineBuilder) -> Message {
        Message::new(&builder.borrow().triple)
    }
    fn LLVMOrcJITTargetMachineBuilderSetTargetTriple(builder: MachineBuilder, triple: Str) {
        builder.borrow_mut().triple = Name::new(triple);
    }

    fn LLVMOrcObjectLayerAddObjectFileWithRT(_layer: ObjectLayer, tracker: Tracker, object: Buffer) -> Option<Error> {
        add_object(tracker, object)
    }
    fn LLVMOrcObjectLayerAddObjectFile(_layer: ObjectLayer, library: Library, object: Buffer) -> Option<Error> {
        add_object(library.default_tracker(), object)
    }
    /// The layer is part of its session, and is freed with that.
    fn LLVMOrcDisposeObjectLayer(_layer: ObjectLayer) {}
    /// The transform gets null for its responsibility.
    fn LLVMOrcIRTransformLayerSetTransform(
        layer: IrLayer, transform: LLVMOrcIRTransformLayerTransformFunction, data: *mut c_void,
    ) {
        let _alone = layer.lock();
        layer.hooks.transform_module.set((transform, data));
    }
    fn LLVMOrcObjectTransformLayerSetTransform(
        layer: ObjectTransformLayer, transform: LLVMOrcObjectTransformLayerTransformFunction, data: *mut c_void,
    ) {
        let _alone = layer.lock();
        layer.hooks.transform_object.set((transform, data));
    }
}

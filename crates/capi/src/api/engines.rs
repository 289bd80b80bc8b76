//! Execution engines. MCJIT and the interpreter are both the JIT, since LLVM's interpreter too works on the host's
//! memory and calls its functions.
//!
//! An engine owns its modules, and the client may go on changing each until something in it is asked for.

use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::rc::Rc;

use irkit_ir::ApInt;
use irkit_jit::{Access, Region};

use super::generic_values::{CALLER, GenericValueData, Slot, caller, slot_bits};
use super::lljit::host_machine;
use super::machines::TargetMachineData;
use crate::abi::failure::fatal;
use crate::abi::*;
use crate::jit::{Clash, ClientMemory, GeneratorData, Hooks, Source, Unit, symbol_of};
use crate::model::{GlobalKind, Name, TargetDataText};

pub type Engine = Ref<EngineData>;

pub struct EngineData {
    session: Session,
    machine: TargetMachineData,
    layout: TargetDataText,
    members: RefCell<Vec<Member>>,
    /// The latest error that no function could return.
    error: Cell<Option<String>>,
}

struct Member {
    module: Module,
    /// `None` until something in the module is needed.
    unit: Option<Rc<Unit>>,
}

pub type MemoryManager = Ref<Callbacks>;

pub struct Callbacks {
    data: *mut c_void,
    code: extern "C" fn(*mut c_void, usize, c_uint, c_uint, Text) -> *mut u8,
    other: extern "C" fn(*mut c_void, usize, c_uint, c_uint, Text, c_int) -> *mut u8,
    finalize: extern "C" fn(*mut c_void, *mut Message) -> c_int,
    destroy: extern "C" fn(*mut c_void),
    sections: Cell<c_uint>,
}

impl ClientMemory for Callbacks {
    fn allocate(&self, region: &Region) -> *mut u8 {
        let (name, id, align) =
            (Name::new(region.name), self.sections.replace(self.sections.get() + 1), region.align as c_uint);
        match region.access {
            Access::Execute => (self.code)(self.data, region.size, align, id, name.text()),
            access => (self.other)(self.data, region.size, align, id, name.text(), (access == Access::Read).into()),
        }
    }

    fn finalize(&self) -> Result<(), String> {
        let mut message = Message::NULL;
        let has_failed = (self.finalize)(self.data, &mut message) != 0;
        let reason = format!("the memory manager has failed: {}", String::from_utf8_lossy(message.text().up_to_zero()));
        message.free();
        if has_failed { Err(reason) } else { Ok(()) }
    }
}

impl Drop for Callbacks {
    fn drop(&mut self) {
        (self.destroy)(self.data);
    }
}

/// No function makes one.
pub type EventListener = Ref<()>;

/// The global of this symbol that a module defines.
fn definition(module: Module, symbol: &[u8]) -> Option<Value> {
    module.find(symbol).or_else(|| module.find(&[b"\x01", symbol].concat())).filter(|global| !global.is_declaration())
}

impl Engine {
    /// The engine owns the module, also if it cannot be made.
    fn create(module: Module, level: c_uint, hooks: Hooks) -> Result<Engine, String> {
        let mut machine = host_machine(&module.triple.borrow().clone()).inspect_err(|_| module.dispose())?;
        machine.options.level = in_c(level.min(3));
        let (session, layout) = (Session::new(machine.processor(), &machine.triple, hooks), machine.layout());
        let engine =
            Ref::allocate(EngineData { session, machine, layout, members: RefCell::default(), error: Cell::default() });
        let generate = move |_, _, names: &[Name]| {
            let is_shared = |global: Value| !global.properties().linkage.is_local();
            let holder = |name: &Name| {
                engine.modules().into_iter().find(|&module| definition(module, name).is_some_and(is_shared))
            };
            names.iter().filter_map(holder).try_for_each(|module| engine.unit(module).map(drop))
        };
        session.main_library().add_generator(Ref::allocate(GeneratorData(Box::new(generate))));
        LLVMAddModule(engine, module);
        Ok(engine)
    }

    fn modules(self) -> Vec<Module> {
        self.members.borrow().iter().map(|member| member.module).collect()
    }

    /// Enters a module of this engine into the JIT, as it is now, unless it is there.
    fn unit(self, module: Module) -> Result<Rc<Unit>, String> {
        let mut members = self.members.borrow_mut();
        let member = members.iter_mut().find(|member| member.module == module);
        let member = member.ok_or("the module is not in the engine")?;
        let add = || self.session.main_library().default_tracker().add(Source::Borrowed(module), Clash::Replace);
        Ok(member.unit.insert(member.unit.clone().map_or_else(add, Ok)?).clone())
    }

    fn load(self, module: Module) -> Result<Rc<Unit>, String> {
        self.unit(module).and_then(|unit| self.session.load(&unit).map(|()| unit))
    }

    /// Looks for what modules share or the client has mapped, and then for what they keep to themselves.
    fn address_of_name(self, name: &[u8]) -> Result<Option<usize>, String> {
        let _alone = self.session.lock();
        if let Some(address) = self.session.look_up(self.session.main_library(), name, true)? {
            return Ok(Some(address));
        }
        let holder = self.modules().into_iter().find(|&module| definition(module, name).is_some());
        holder.map_or(Ok(None), |module| Ok(self.load(module)?.address(name)))
    }

    fn address_of(self, global: Value) -> Result<usize, String> {
        let (_alone, name) = (self.session.lock(), global.name().clone());
        let address =
            match global.module().filter(|_| !global.is_declaration() && global.properties().linkage.is_local()) {
                Some(module) => self.load(module)?.address(&name),
                None => self.address_of_name(symbol_of(&name))?.or_else(|| crate::jit::find_outside(symbol_of(&name))),
            };
        address.ok_or_else(|| {
            format!("@{} has no address: it has no name, or is newer than its module's code", name.to_text())
        })
    }

    /// Keeps an error for the client to ask about.
    fn or_zero(self, address: Result<usize, String>) -> usize {
        address.map_err(|reason| self.error.set(Some(reason))).unwrap_or(0)
    }

    fn call(self, function: Value, arguments: &[ApInt]) -> Result<ApInt, String> {
        let signature = function.global().value_type.get();
        let (result, parameters) = (signature.parts()[0], signature.parameters().to_vec());
        let result_bits = if result.is_void() { 1 } else { slot_bits(result)? };
        parameters.iter().try_for_each(|&ty| slot_bits(ty).map(drop))?;
        let arguments = arguments.get(..parameters.len()).ok_or("there are too few arguments")?;
        let mut slots: Vec<Slot> = arguments.iter().map(ApInt::low_u128).chain([0]).collect();

        let (callee, module, tracker) =
            (self.address_of(function)?, caller(function), self.session.main_library().new_tracker());
        let unit = tracker.add(Source::Borrowed(module), Clash::Replace);
        let entry = unit.and_then(|unit| self.session.load(&unit).map(|()| unit.address(CALLER)));
        module.dispose();
        if let Ok(Some(entry)) = entry {
            // SAFETY: that is the type of the function that `caller` makes, and the client vouches for the callee.
            unsafe { std::mem::transmute::<usize, extern "C" fn(usize, *mut Slot)>(entry)(callee, slots.as_mut_ptr()) }
        }
        tracker.remove();
        tracker.release();
        entry.map(|_| ApInt::from_u128(result_bits, if result.is_void() { 0 } else { slots[0] }))
    }
}

api! { in "ExecutionEngine";
    /// Both engines are always there.
    fn LLVMLinkInMCJIT() {}
    fn LLVMLinkInInterpreter() {}

    fn LLVMCreateJITCompilerForModule(
        engine: Out<Engine>, module: Module, level: c_uint, message: Out<Message>,
    ) -> bool {
        engine.set_or_explain(Engine::create(module, level, Hooks::default()), message)
    }
    fn LLVMCreateExecutionEngineForModule(engine: Out<Engine>, module: Module, message: Out<Message>) -> bool {
        LLVMCreateJITCompilerForModule(engine, module, 2, message)
    }
    /// It compiles without optimizing.
    fn LLVMCreateInterpreterForModule(engine: Out<Engine>, module: Module, message: Out<Message>) -> bool {
        LLVMCreateJITCompilerForModule(engine, module, 0, message)
    }
    fn LLVMInitializeMCJITCompilerOptions(options: Out<LLVMMCJITCompilerOptions>, size: usize) {
        assert!(size >= size_of::<LLVMMCJITCompilerOptions>(), "the options are those of an older release");
        let code_model = LLVMCodeModel::LLVMCodeModelJITDefault;
        options.set(LLVMMCJITCompilerOptions {
            OptLevel: 0,
            CodeModel: code_model,
            NoFramePointerElim: 0,
            EnableFastISel: 0,
            MCJMM: None,
        });
    }
    fn LLVMCreateMCJITCompilerForModule(
        engine: Out<Engine>, module: Module, options: Array<LLVMMCJITCompilerOptions>, size: usize,
        message: Out<Message>,
    ) -> bool {
        if size != 0 && size != size_of::<LLVMMCJITCompilerOptions>() {
            return message.explain(Err("the options are those of another release".into()));
        }
        let options = options.slice(usize::from(size != 0)).first();
        let memory =
            options.and_then(|options| options.MCJMM).map(|manager| Box::new(manager.free()) as Box<dyn ClientMemory>);
        let keeps_frame_pointers = options.is_some_and(|options| options.NoFramePointerElim != 0);
        let hooks = Hooks { memory, keeps_frame_pointers, ..Hooks::default() };
        engine.set_or_explain(Engine::create(module, options.map_or(0, |options| options.OptLevel), hooks), message)
    }
    fn LLVMDisposeExecutionEngine(engine: Option<Engine>) {
        let Some(engine) = engine else { return };
        let modules = engine.modules();
        engine.members.take();
        engine.free().session.dispose();
        modules.into_iter().for_each(Module::dispose);
    }
    fn LLVMGetExecutionEngineTargetData(engine: Engine) -> TargetData { Ref::to(&engine.layout) }
    fn LLVMGetExecutionEngineTargetMachine(engine: Engine) -> TargetMachine { Ref::to(&engine.machine) }
    fn LLVMExecutionEngineGetErrMsg(engine: Engine, message: Out<Message>) -> bool {
        message.explain(engine.error.take().map_or(Ok(()), Err))
    }

    fn LLVMAddModule(engine: Engine, module: Module) {
        if module.layout.text().is_empty() {
            module.layout.assign(&engine.layout);
        }
        let _alone = engine.session.lock();
        engine.members.borrow_mut().push(Member { module, unit: None });
    }
    /// As in LLVM, the code of the module stays if it is compiled.
    fn LLVMRemoveModule(engine: Engine, module: Module, removed: Out<Module>, _message: Out<Message>) -> bool {
        let _alone = engine.session.lock();
        let mut members = engine.members.borrow_mut();
        let units = members.extract_if(.., |member| member.module == module).filter_map(|member| member.unit);
        units.for_each(|unit| unit.abandon());
        removed.set(module);
        false
    }
    fn LLVMFindFunction(engine: Engine, name: Str, function: Out<Value>) -> bool {
        let defined = engine.modules().into_iter().filter_map(|module| definition(module, name));
        defined
            .filter(|global| global.is_global(GlobalKind::Function))
            .map(|found| function.set(found))
            .next()
            .is_none()
    }
    fn LLVMAddGlobalMapping(engine: Engine, global: Value, address: *mut c_void) {
        let addresses = [(Name::new(symbol_of(&global.name())), (address as usize, false))].into_iter().collect();
        let added = engine.session.main_library().default_tracker().add(Source::Addresses(addresses), Clash::Replace);
        engine.or_zero(added.map(|_| 0));
    }

    /// If the module cannot be compiled or linked, it gives 0 and `LLVMExecutionEngineGetErrMsg` says why.
    fn LLVMGetGlobalValueAddress(engine: Engine, name: Str) -> u64 {
        engine.or_zero(engine.address_of_name(name).map(Option::unwrap_or_default)) as u64
    }
    fn LLVMGetFunctionAddress(engine: Engine, name: Str) -> u64 { LLVMGetGlobalValueAddress(engine, name) }
    fn LLVMGetPointerToGlobal(engine: Engine, global: Value) -> *mut c_void {
        engine.or_zero(engine.address_of(global)) as *mut c_void
    }
    /// As in LLVM, code is never compiled again, and this gives null.
    fn LLVMRecompileAndRelinkFunction(_engine: Engine, _function: Value) -> *mut c_void { std::ptr::null_mut() }
    /// As in LLVM, code is freed with its engine.
    fn LLVMFreeMachineCodeForFunction(_engine: Engine, _function: Value) {}

    fn LLVMRunStaticConstructors(engine: Engine) {
        for module in engine.modules() {
            // SAFETY: the client has asked for them to run.
            engine
                .load(module)
                .unwrap_or_else(|reason| fatal(&reason))
                .with_image(|image| unsafe { image.run_constructors() });
        }
    }
    fn LLVMRunStaticDestructors(engine: Engine) {
        for module in engine.modules() {
            // SAFETY: the client has asked for them to run.
            engine
                .load(module)
                .unwrap_or_else(|reason| fatal(&reason))
                .with_image(|image| unsafe { image.run_destructors() });
        }
    }
    fn LLVMRunFunction(engine: Engine, function: Value, count: c_uint, arguments: Array<GenericValue>) -> GenericValue {
        let arguments: Vec<ApInt> = arguments.slice(count).iter().map(|argument| argument.data().0.clone()).collect();
        Ref::allocate(GenericValueData(engine.call(function, &arguments).unwrap_or_else(|reason| fatal(&reason))))
    }
    fn LLVMRunFunctionAsMain(
        engine: Engine, function: Value, count: c_uint, words: ConstArray<Text>, environment: ConstArray<Text>,
    ) -> c_int {
        let copy = |text: &Text| CString::new(text.up_to_zero()).expect("the text ends at its first zero");
        // The program may write to its arguments.
        let words: Vec<CString> = words.slice(count).iter().map(copy).collect();
        let list: Vec<*const c_char> = words.iter().map(|word| word.as_ptr()).chain([std::ptr::null()]).collect();
        let arguments =
            [count.into(), list.as_ptr() as u64, environment.0 as u64].map(|bits| ApInt::from_u64(64, bits));
        engine.call(function, &arguments).unwrap_or_else(|reason| fatal(&reason)).low_u64() as c_int
    }

    /// The code and data of one module must lie within 2 GiB of each other.
    fn LLVMCreateSimpleMCJITMemoryManager(
        data: *mut c_void, code: LLVMMemoryManagerAllocateCodeSectionCallback,
        other: LLVMMemoryManagerAllocateDataSectionCallback, finalize: LLVMMemoryManagerFinalizeMemoryCallback,
        destroy: LLVMMemoryManagerDestroyCallback,
    ) -> Option<MemoryManager> {
        Some(Ref::allocate(Callbacks {
            data,
            code: code?,
            other: other?,
            finalize: finalize?,
            destroy: destroy?,
            sections: Cell::new(0),
        }))
    }
    fn LLVMDisposeMCJITMemoryManager(manager: Option<MemoryManager>) { manager.map(Ref::free); }

    /// This and the next three give null, as they do in an LLVM that is built without the listener.
    /// gdb is told of all code, with or without it.
    fn LLVMCreateGDBRegistrationListener() -> EventListener { Ref::allocate(()) }
    fn LLVMCreateIntelJITEventListener() -> Option<EventListener> { None }
    fn LLVMCreateOProfileJITEventListener() -> Option<EventListener> { None }
    fn LLVMCreatePerfJITEventListener() -> Option<EventListener> { None }
}

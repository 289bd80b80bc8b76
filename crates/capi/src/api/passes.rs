//! Running passes, and what is left of the old pass manager.

use std::cell::RefCell;

use super::errors::to_error;
use crate::abi::*;
use crate::flat::{self, PassRun};

pub type PassOptions = Ref<RefCell<PassRun>>;

/// LLVM 22 has no function that adds a transformation to one, so it is always empty.
pub type PassManager = Ref<EmptyManager>;
pub struct EmptyManager(#[expect(dead_code, reason = "it gives each manager an address of its own")] u64);

/// The module under an older name.
pub type ModuleProvider = Module;

/// No function makes one.
pub type LibraryInfo = Ref<()>;

fn run(
    module: Module,
    function: Option<Value>,
    passes: &[u8],
    machine: Option<TargetMachine>,
    options: Option<PassOptions>,
) -> Option<Error> {
    let (triple, run) =
        (machine.map(|machine| &machine.data().triple[..]), options.map(|options| options.borrow().clone()));
    to_error(flat::run_passes(module, function, &String::from_utf8_lossy(passes), triple, &run.unwrap_or_default()))
}

api! { in "Transforms/PassBuilder";
    /// It verifies the module first, and refuses one that is invalid. `opt -print-passes` lists the passes.
    fn LLVMRunPasses(
        module: Module, passes: Str, machine: Option<TargetMachine>, options: Option<PassOptions>,
    ) -> Option<Error> {
        run(module, None, passes, machine, options)
    }
    fn LLVMRunPassesOnFunction(
        function: Value, passes: Str, machine: Option<TargetMachine>, options: Option<PassOptions>,
    ) -> Option<Error> {
        run(function.module().expect("the function is in no module"), Some(function), passes, machine, options)
    }

    fn LLVMCreatePassBuilderOptions() -> PassOptions { Ref::allocate(RefCell::default()) }
    fn LLVMDisposePassBuilderOptions(options: Option<PassOptions>) { options.map(Ref::free); }
    fn LLVMPassBuilderOptionsSetVerifyEach(options: PassOptions, is_on: bool) {
        options.borrow_mut().verifies_each = is_on;
    }
    fn LLVMPassBuilderOptionsSetDebugLogging(options: PassOptions, is_on: bool) {
        options.borrow_mut().logs_passes = is_on;
    }
    fn LLVMPassBuilderOptionsSetAAPipeline(options: PassOptions, analyses: Str) {
        options.borrow_mut().alias_analyses = Some(String::from_utf8_lossy(analyses).into_owned());
    }
    fn LLVMPassBuilderOptionsSetInlinerThreshold(options: PassOptions, threshold: c_int) {
        options.borrow_mut().inline_threshold = threshold.try_into().ok();
    }
    fn LLVMPassBuilderOptionsSetLoopVectorization(options: PassOptions, is_on: bool) {
        options.borrow_mut().forbids_vectorizing = !is_on;
    }
    fn LLVMPassBuilderOptionsSetLoopUnrolling(options: PassOptions, is_on: bool) {
        options.borrow_mut().forbids_unrolling = !is_on;
    }
    fn LLVMPassBuilderOptionsSetSLPVectorization(options: PassOptions, is_on: bool) {
        options.borrow_mut().forbids_packing = !is_on;
    }

    /// This and the next five tune passes and analyses that irkit does not have. They never change what code means.
    fn LLVMPassBuilderOptionsSetLoopInterleaving(_options: PassOptions, _is_on: bool) {}
    fn LLVMPassBuilderOptionsSetForgetAllSCEVInLoopUnroll(_options: PassOptions, _is_on: bool) {}
    fn LLVMPassBuilderOptionsSetLicmMssaOptCap(_options: PassOptions, _cap: c_uint) {}
    fn LLVMPassBuilderOptionsSetLicmMssaNoAccForPromotionCap(_options: PassOptions, _cap: c_uint) {}
    fn LLVMPassBuilderOptionsSetCallGraphProfile(_options: PassOptions, _is_on: bool) {}
    fn LLVMPassBuilderOptionsSetMergeFunctions(_options: PassOptions, _is_on: bool) {}
}

api! { in "Core";
    fn LLVMCreateModuleProviderForExistingModule(module: Module) -> ModuleProvider { module }
    fn LLVMDisposeModuleProvider(provider: ModuleProvider) { provider.dispose() }

    /// As in LLVM 22, no transformation can be added to it, so running it changes nothing.
    fn LLVMCreatePassManager() -> PassManager { Ref::allocate(EmptyManager(0)) }
    fn LLVMCreateFunctionPassManagerForModule(_module: Module) -> PassManager { LLVMCreatePassManager() }
    fn LLVMCreateFunctionPassManager(_provider: ModuleProvider) -> PassManager { LLVMCreatePassManager() }
    fn LLVMRunPassManager(_manager: PassManager, _module: Module) -> bool { false }
    fn LLVMInitializeFunctionPassManager(_manager: PassManager) -> bool { false }
    fn LLVMRunFunctionPassManager(_manager: PassManager, _function: Value) -> bool { false }
    fn LLVMFinalizeFunctionPassManager(_manager: PassManager) -> bool { false }
    fn LLVMDisposePassManager(manager: Option<PassManager>) { manager.map(Ref::free); }
}

api! { in "Target";
    /// Analyses are for transformations, of which such a manager has none.
    fn LLVMAddTargetLibraryInfo(_info: Option<LibraryInfo>, _manager: PassManager) {}
}

api! { in "TargetMachine";
    /// Analyses are for transformations, of which such a manager has none.
    fn LLVMAddAnalysisPasses(_machine: TargetMachine, _manager: PassManager) {}
}

//! Contexts, their diagnostics, and the library as a whole.

use crate::abi::*;

api! { in "Core";
    /// There is nothing to shut down: the global context lives until the process ends.
    fn LLVMShutdown() {}
    fn LLVMGetVersion(major: Out<c_uint>, minor: Out<c_uint>, patch: Out<c_uint>) {
        major.set(22);
        minor.set(1);
        patch.set(0);
    }
    fn LLVMStartMultithreaded() -> bool { true }
    /// Contexts can always be used from different threads.
    fn LLVMStopMultithreaded() {}
    fn LLVMIsMultithreaded() -> bool { true }

    fn LLVMCreateMessage(text: Str) -> Message { Message::new(text) }
    fn LLVMDisposeMessage(message: Message) { message.free() }

    fn LLVMContextCreate() -> Context { Context::new() }
    fn LLVMGetGlobalContext() -> Context { Context::global() }
    fn LLVMContextDispose(context: Option<Context>) { context.into_iter().for_each(Context::dispose) }
    fn LLVMContextShouldDiscardValueNames(context: Context) -> bool { context.discards_names.get() }
    fn LLVMContextSetDiscardValueNames(context: Context, discard: bool) { context.discards_names.set(discard) }
    /// LLVM does not promise to call the callback, and irkit never does.
    fn LLVMContextSetYieldCallback(_context: Context, _callback: LLVMYieldCallback, _data: *mut c_void) {}

    fn LLVMContextSetDiagnosticHandler(context: Context, handler: LLVMDiagnosticHandler, data: *mut c_void) {
        context.diagnostic_handler.set((handler, data));
    }
    fn LLVMContextGetDiagnosticHandler(context: Context) -> LLVMDiagnosticHandler { context.diagnostic_handler.get().0 }
    fn LLVMContextGetDiagnosticContext(context: Context) -> *mut c_void { context.diagnostic_handler.get().1 }
    fn LLVMGetDiagInfoDescription(diagnostic: Diagnostic) -> Message { Message::new(&diagnostic.text) }
    fn LLVMGetDiagInfoSeverity(diagnostic: Diagnostic) -> LLVMDiagnosticSeverity { diagnostic.severity }

    fn LLVMGetMDKindIDInContext(context: Context, name: Text, length: c_uint) -> c_uint {
        context.metadata_kinds.number(name.bytes(length))
    }
    fn LLVMGetMDKindID(name: Text, length: c_uint) -> c_uint {
        LLVMGetMDKindIDInContext(Context::global(), name, length)
    }
    fn LLVMGetSyncScopeID(context: Context, name: Text, length: usize) -> c_uint {
        let number = context.sync_scopes.number(name.bytes(length));
        assert!(number <= u8::MAX.into(), "a context can have only 256 synchronization scopes");
        number
    }
}

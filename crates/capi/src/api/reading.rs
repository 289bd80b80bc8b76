//! Whole modules: reading, writing, linking and verifying them.

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

use super::buffers::write_file;
use crate::abi::failure::{fatal, print_line};
use crate::abi::*;
use crate::flat;

fn read(context: Context, buffer: Buffer, takes_text: bool, module: Out<Option<Module>>) -> Result<(), String> {
    let result = flat::read(context, &buffer.name, buffer.bytes(), takes_text);
    module.set(result.as_ref().ok().copied());
    result.map(drop)
}

/// The functions that read lazily in LLVM take over the buffer if they succeed.
fn consuming(buffer: Buffer, has_failed: bool) -> bool {
    if !has_failed {
        buffer.free();
    }
    has_failed
}

api! { in "IRReader";
    /// It also reads the text of older releases.
    fn LLVMParseIRInContext2(
        context: Context, buffer: Buffer, module: Out<Option<Module>>, message: Out<Message>,
    ) -> bool {
        message.explain(read(context, buffer, true, module).map_err(|reason| reason + "\n"))
    }
    fn LLVMParseIRInContext(
        context: Context, buffer: Buffer, module: Out<Option<Module>>, message: Out<Message>,
    ) -> bool {
        let has_failed = LLVMParseIRInContext2(context, buffer, module, message);
        buffer.free();
        has_failed
    }
}

api! { in "BitReader";
    fn LLVMParseBitcodeInContext(
        context: Context, buffer: Buffer, module: Out<Option<Module>>, message: Out<Message>,
    ) -> bool {
        message.explain(read(context, buffer, false, module))
    }
    fn LLVMParseBitcodeInContext2(context: Context, buffer: Buffer, module: Out<Option<Module>>) -> bool {
        context.report(read(context, buffer, false, module))
    }
    fn LLVMParseBitcode(buffer: Buffer, module: Out<Option<Module>>, message: Out<Message>) -> bool {
        LLVMParseBitcodeInContext(Context::global(), buffer, module, message)
    }
    fn LLVMParseBitcode2(buffer: Buffer, module: Out<Option<Module>>) -> bool {
        LLVMParseBitcodeInContext2(Context::global(), buffer, module)
    }
    /// It reads the bodies at once.
    fn LLVMGetBitcodeModuleInContext(
        context: Context, buffer: Buffer, module: Out<Option<Module>>, message: Out<Message>,
    ) -> bool {
        consuming(buffer, LLVMParseBitcodeInContext(context, buffer, module, message))
    }
    fn LLVMGetBitcodeModuleInContext2(context: Context, buffer: Buffer, module: Out<Option<Module>>) -> bool {
        consuming(buffer, LLVMParseBitcodeInContext2(context, buffer, module))
    }
    fn LLVMGetBitcodeModule(buffer: Buffer, module: Out<Option<Module>>, message: Out<Message>) -> bool {
        LLVMGetBitcodeModuleInContext(Context::global(), buffer, module, message)
    }
    fn LLVMGetBitcodeModule2(buffer: Buffer, module: Out<Option<Module>>) -> bool {
        LLVMGetBitcodeModuleInContext2(Context::global(), buffer, module)
    }
}

/// The status of a function that writes bitcode. It has no room for a reason, so that becomes a warning.
fn write_bitcode(module: Module, write: impl FnOnce(&[u8]) -> bool) -> c_int {
    let bitcode = flat::write_bitcode(module).map_err(|reason| module.context.warn(reason));
    if bitcode.is_ok_and(|bitcode| write(&bitcode)) { 0 } else { -1 }
}

api! { in "BitWriter";
    fn LLVMWriteBitcodeToFile(module: Module, path: Str) -> c_int {
        write_bitcode(module, |bitcode| write_file(path, bitcode).is_ok())
    }
    fn LLVMWriteBitcodeToFD(module: Module, descriptor: c_int, should_close: c_int, _unbuffered: c_int) -> c_int {
        if descriptor < 0 {
            return -1;
        }
        // SAFETY: the client passes an open descriptor, which is closed only if it says so.
        let mut file = ManuallyDrop::new(unsafe { File::from_raw_fd(descriptor) });
        let status = write_bitcode(module, |bitcode| file.write_all(bitcode).is_ok());
        if should_close != 0 && descriptor > libc::STDERR_FILENO {
            drop(ManuallyDrop::into_inner(file));
        }
        status
    }
    fn LLVMWriteBitcodeToFileHandle(module: Module, descriptor: c_int) -> c_int {
        LLVMWriteBitcodeToFD(module, descriptor, 1, 0)
    }
    fn LLVMWriteBitcodeToMemoryBuffer(module: Module) -> Buffer {
        Buffer::owning(&flat::write_bitcode(module).unwrap_or_else(|reason| fatal(&reason)), b"")
    }
}

api! { in "Linker";
    fn LLVMLinkModules2(target: Module, source: Module) -> bool {
        assert!(target != source, "a module cannot be linked into itself");
        let result = flat::link(target, source);
        source.dispose();
        target.context.report(result)
    }
}

/// Does with a verdict what the client has asked, and returns whether it is bad.
fn act(verdict: &Result<(), String>, action: LLVMVerifierFailureAction, what: &str) -> bool {
    let Err(reason) = verdict else { return false };
    if action != LLVMVerifierFailureAction::LLVMReturnStatusAction {
        print_line(reason);
    }
    if action == LLVMVerifierFailureAction::LLVMAbortProcessAction {
        fatal(&format!("the {what} is invalid"));
    }
    true
}

api! { in "Analysis";
    /// The message has the first fault, in irkit's words.
    fn LLVMVerifyModule(module: Module, action: LLVMVerifierFailureAction, message: Out<Message>) -> bool {
        let verdict = flat::verify_module(module);
        if message.is_wanted() {
            message.set(Message::new(verdict.as_ref().err().map_or(String::new(), |reason| format!("{reason}\n"))));
        }
        act(&verdict, action, "module")
    }
    fn LLVMVerifyFunction(function: Value, action: LLVMVerifierFailureAction) -> bool {
        act(&flat::verify_function(function), action, "function")
    }
    /// irkit opens no viewer. The context's diagnostic handler gets a warning.
    fn LLVMViewFunctionCFG(function: Value) {
        function.context().warn("irkit opens no viewer; `opt -passes=dot-cfg` writes a function's graph");
    }
    fn LLVMViewFunctionCFGOnly(function: Value) { LLVMViewFunctionCFG(function) }
}

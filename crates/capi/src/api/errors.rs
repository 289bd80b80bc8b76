//! Errors as objects, and the handler of fatal ones.

use crate::abi::failure::{FATAL_ERROR_HANDLER, fatal};
use crate::abi::*;

/// Every error is a string.
pub type Error = Ref<String>;

pub fn to_error(result: Result<(), String>) -> Option<Error> {
    result.err().map(Ref::allocate)
}

/// Takes over what a client's callback has returned.
pub fn from_error(error: Option<Error>) -> Result<(), String> {
    error.map_or(Ok(()), |error| Err(error.free()))
}

static STRING_ERROR: u8 = 0;

api! { in "Error";
    fn LLVMGetStringErrorTypeId() -> LLVMErrorTypeId { (&raw const STRING_ERROR).cast() }
    /// Every error is a string error.
    fn LLVMGetErrorTypeId(_error: Error) -> LLVMErrorTypeId { LLVMGetStringErrorTypeId() }
    fn LLVMCreateStringError(text: Str) -> Error { Ref::allocate(String::from_utf8_lossy(text).into_owned()) }
    fn LLVMConsumeError(error: Option<Error>) { error.map(Ref::free); }
    fn LLVMCantFail(error: Option<Error>) { error.inspect(|error| fatal(error)); }
    fn LLVMGetErrorMessage(error: Option<Error>) -> Message {
        Message::new(from_error(error).err().unwrap_or_default())
    }
    fn LLVMDisposeErrorMessage(message: Message) { message.free() }
}

api! { in "ErrorHandling";
    fn LLVMInstallFatalErrorHandler(handler: LLVMFatalErrorHandler) { *FATAL_ERROR_HANDLER.lock() = handler }
    fn LLVMResetFatalErrorHandler() { LLVMInstallFatalErrorHandler(None) }
    /// A fatal error always names its function and its place in irkit. No signal handler is installed.
    fn LLVMEnablePrettyStackTrace() {}
}

//! The symbols of the process, LLVM's command line, and the disassembler that irkit does not have.

use std::os::unix::ffi::OsStrExt;

use crate::abi::failure::print_line;
use crate::abi::*;
use crate::jit::{EXPLICIT_SYMBOLS, find_outside};

/// Adds a shared library to the process. The empty name stands for the process itself.
pub fn load_library(path: &[u8]) -> Result<(), String> {
    // SAFETY: the client has asked for the library's constructors to run.
    let load = || unsafe { irkit_jit::load_library(std::ffi::OsStr::from_bytes(path)) };
    if path.is_empty() { Ok(()) } else { load().map_err(|error| error.to_string()) }
}

api! { in "Support";
    fn LLVMLoadLibraryPermanently(path: Str) -> bool { load_library(path).is_err() }
    fn LLVMSearchForAddressOfSymbol(name: Str) -> *mut c_void { find_outside(name).unwrap_or(0) as *mut c_void }
    fn LLVMAddSymbol(name: Str, address: *mut c_void) {
        EXPLICIT_SYMBOLS.lock().insert(name.to_vec(), address as usize);
    }
    /// irkit has none of LLVM's inner options. Each is reported on standard error.
    fn LLVMParseCommandLineOptions(count: c_int, arguments: ConstArray<Text>, _overview: Text) {
        for argument in arguments.slice(count).iter().skip(1) {
            print_line(format!("warning: irkit has no option '{}'", argument.up_to_zero().escape_ascii()));
        }
    }
}

api! { in "Disassembler";
    /// irkit has no disassembler, so this gives null, as LLVM does for a target without one.
    fn LLVMCreateDisasm(
        _triple: Text, _data: *mut c_void, _tag: c_int, _operands: LLVMOpInfoCallback,
        _symbols: LLVMSymbolLookupCallback,
    ) -> LLVMDisasmContextRef {
        std::ptr::null_mut()
    }
    fn LLVMCreateDisasmCPU(
        triple: Text, _cpu: Text, data: *mut c_void, tag: c_int, operands: LLVMOpInfoCallback,
        symbols: LLVMSymbolLookupCallback,
    ) -> LLVMDisasmContextRef {
        LLVMCreateDisasm(triple, data, tag, operands, symbols)
    }
    fn LLVMCreateDisasmCPUFeatures(
        triple: Text, _cpu: Text, _features: Text, data: *mut c_void, tag: c_int, operands: LLVMOpInfoCallback,
        symbols: LLVMSymbolLookupCallback,
    ) -> LLVMDisasmContextRef {
        LLVMCreateDisasm(triple, data, tag, operands, symbols)
    }
    /// It gives 0, which means failure.
    fn LLVMSetDisasmOptions(_context: LLVMDisasmContextRef, _options: u64) -> c_int { 0 }
    /// It gives 0, which means that there is no valid instruction.
    fn LLVMDisasmInstruction(
        _context: LLVMDisasmContextRef, _bytes: *mut u8, _size: u64, _pc: u64, _text: *mut c_char, _room: usize,
    ) -> usize {
        0
    }
    /// No context is ever made, so there is none to free.
    fn LLVMDisasmDispose(_context: LLVMDisasmContextRef) {}
}

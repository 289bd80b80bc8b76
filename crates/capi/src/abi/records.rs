//! The numbers, structs and callbacks that clients see.

#![allow(non_snake_case, non_upper_case_globals, dead_code, reason = "C has them under these names")]

use super::*;

pub type LLVMAttributeIndex = c_uint;
pub const LLVMAttributeReturnIndex: c_int = 0;
pub const LLVMAttributeFunctionIndex: c_int = -1;

/// A set of `LLVMFastMathFlag`.
pub type LLVMFastMathFlags = c_uint;
/// A set of `LLVMGEPNoWrapFlag`.
pub type LLVMGEPNoWrapFlags = c_uint;
/// A set of `LLVMDIFlag`.
pub type LLVMDIFlags = c_uint;
pub const LLVMDIFlagFixedEnum: c_int = 0x1000000;
pub const LLVMDIFlagAccessibility: c_int = 0x3;
pub const LLVMDIFlagPtrToMemberRep: c_int = 0x30000;
/// A member of `LLVMMetadataKinds`.
pub type LLVMMetadataKind = c_uint;
pub type LLVMDWARFTypeEncoding = c_uint;
pub type LLVMErrorTypeId = *const c_void;
pub type LLVMDisasmContextRef = *mut c_void;
pub type LLVMOrcJITTargetAddress = u64;
pub type LLVMOrcExecutorAddress = u64;
pub type LLVMJITSymbolTargetFlags = u8;

pub const LLVMErrorSuccess: c_int = 0;
pub const LLVMDisassembler_Option_UseMarkup: c_int = 1;
pub const LLVMDisassembler_Option_PrintImmHex: c_int = 2;
pub const LLVMDisassembler_Option_AsmPrinterVariant: c_int = 4;
pub const LLVMDisassembler_Option_SetInstrComments: c_int = 8;
pub const LLVMDisassembler_Option_PrintLatency: c_int = 16;
pub const LLVMDisassembler_Option_Color: c_int = 32;

#[derive(Clone, Copy)]
pub struct LLVMValueMetadataEntry {
    pub kind: c_uint,
    pub node: Metadata,
}

#[derive(Clone, Copy)]
pub struct LLVMModuleFlagEntry {
    pub behavior: LLVMModuleFlagBehavior,
    pub key: Metadata,
    pub value: Option<Metadata>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct LLVMMCJITCompilerOptions {
    pub OptLevel: c_uint,
    pub CodeModel: LLVMCodeModel,
    pub NoFramePointerElim: c_int,
    pub EnableFastISel: c_int,
    pub MCJMM: Option<MemoryManager>,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct LLVMJITSymbolFlags {
    pub GenericFlags: u8,
    pub TargetFlags: u8,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct LLVMJITEvaluatedSymbol {
    pub Address: LLVMOrcExecutorAddress,
    pub Flags: LLVMJITSymbolFlags,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct LLVMOrcCSymbolMapPair {
    pub Name: PooledName,
    pub Sym: LLVMJITEvaluatedSymbol,
}

#[repr(C)]
pub struct LLVMOrcCJITDylibSearchOrderElement {
    pub JD: Library,
    pub JDLookupFlags: LLVMOrcJITDylibLookupFlags,
}

#[repr(C)]
pub struct LLVMOrcCLookupSetElement {
    pub Name: PooledName,
    pub LookupFlags: LLVMOrcSymbolLookupFlags,
}

pub type LLVMOrcCSymbolMapPairs = Array<LLVMOrcCSymbolMapPair>;
pub type LLVMOrcCJITDylibSearchOrder = Array<LLVMOrcCJITDylibSearchOrderElement>;
pub type LLVMOrcCLookupSet = Array<LLVMOrcCLookupSetElement>;

pub type LLVMFatalErrorHandler = Option<extern "C" fn(reason: Text)>;
pub type LLVMDiagnosticHandler = Option<extern "C" fn(diagnostic: Diagnostic, data: *mut c_void)>;
pub type LLVMYieldCallback = Option<extern "C" fn(context: Context, data: *mut c_void)>;

pub type LLVMOpInfoCallback = Option<
    extern "C" fn(
        data: *mut c_void,
        pc: u64,
        offset: u64,
        size: u64,
        total: u64,
        tag: c_int,
        info: *mut c_void,
    ) -> c_int,
>;
pub type LLVMSymbolLookupCallback =
    Option<extern "C" fn(data: *mut c_void, value: u64, kind: *mut u64, pc: u64, name: *mut Text) -> Text>;

pub type LLVMMemoryManagerAllocateCodeSectionCallback =
    Option<extern "C" fn(data: *mut c_void, size: usize, align: c_uint, id: c_uint, name: Text) -> *mut u8>;
pub type LLVMMemoryManagerAllocateDataSectionCallback = Option<
    extern "C" fn(data: *mut c_void, size: usize, align: c_uint, id: c_uint, name: Text, read_only: c_int) -> *mut u8,
>;
pub type LLVMMemoryManagerFinalizeMemoryCallback =
    Option<extern "C" fn(data: *mut c_void, message: *mut Message) -> c_int>;
pub type LLVMMemoryManagerDestroyCallback = Option<extern "C" fn(data: *mut c_void)>;

pub type LLVMOrcErrorReporterFunction = Option<extern "C" fn(data: *mut c_void, error: Error)>;
pub type LLVMOrcSymbolPredicate = Option<extern "C" fn(data: *mut c_void, name: PooledName) -> c_int>;
pub type LLVMOrcDisposeCAPIDefinitionGeneratorFunction = Option<extern "C" fn(data: *mut c_void)>;
pub type LLVMOrcCAPIDefinitionGeneratorTryToGenerateFunction = Option<
    extern "C" fn(
        generator: Generator,
        data: *mut c_void,
        state: *mut Option<LookupState>,
        kind: LLVMOrcLookupKind,
        library: Library,
        flags: LLVMOrcJITDylibLookupFlags,
        wanted: LLVMOrcCLookupSet,
        count: usize,
    ) -> Option<Error>,
>;
pub type LLVMOrcExecutionSessionLookupHandleResultFunction =
    Option<extern "C" fn(error: Option<Error>, found: LLVMOrcCSymbolMapPairs, count: usize, data: *mut c_void)>;
pub type LLVMOrcGenericIRModuleOperationFunction =
    Option<extern "C" fn(data: *mut c_void, module: Module) -> Option<Error>>;
pub type LLVMOrcIRTransformLayerTransformFunction = Option<
    extern "C" fn(data: *mut c_void, module: *mut Option<SharedModule>, duty: Option<Responsibility>) -> Option<Error>,
>;
pub type LLVMOrcObjectTransformLayerTransformFunction =
    Option<extern "C" fn(data: *mut c_void, object: *mut Option<Buffer>) -> Option<Error>>;
pub type LLVMOrcLLJITBuilderObjectLinkingLayerCreatorFunction =
    Option<extern "C" fn(data: *mut c_void, session: Session, triple: Text) -> Option<ObjectLayer>>;

//! The enumerations, with the names and numbers that clients are compiled against.

#![allow(non_camel_case_types, dead_code, reason = "they are for C")]
#![allow(clippy::enum_variant_names, clippy::upper_case_acronyms, reason = "C has them under these names")]

use std::ffi::c_uint;

macro_rules! enums {
    ($(enum $name:ident { $($member:ident $(= $value:literal)?,)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::FromRepr)]
        #[repr(u32)]
        pub enum $name { $($member $(= $value)?,)* }

        impl super::Parameter for $name {
            type InC = c_uint;

            #[inline]
            fn from_c(number: c_uint) -> Self {
                Self::from_repr(number).unwrap_or_else(|| panic!("{number} is no {}", stringify!($name)))
            }
        }

        impl super::Returned for $name {
            type InC = c_uint;

            #[inline]
            fn into_c(self) -> c_uint {
                self as c_uint
            }
        }
    )*};
}

enums! {
    enum LLVMOpcode {
        LLVMRet = 1, LLVMBr, LLVMSwitch, LLVMIndirectBr, LLVMInvoke, LLVMUnreachable = 7, LLVMAdd, LLVMFAdd, LLVMSub,
        LLVMFSub, LLVMMul, LLVMFMul, LLVMUDiv, LLVMSDiv, LLVMFDiv, LLVMURem, LLVMSRem, LLVMFRem, LLVMShl, LLVMLShr,
        LLVMAShr, LLVMAnd, LLVMOr, LLVMXor, LLVMAlloca, LLVMLoad, LLVMStore, LLVMGetElementPtr, LLVMTrunc, LLVMZExt,
        LLVMSExt, LLVMFPToUI, LLVMFPToSI, LLVMUIToFP, LLVMSIToFP, LLVMFPTrunc, LLVMFPExt, LLVMPtrToInt, LLVMIntToPtr,
        LLVMBitCast, LLVMICmp, LLVMFCmp, LLVMPHI, LLVMCall, LLVMSelect, LLVMUserOp1, LLVMUserOp2, LLVMVAArg,
        LLVMExtractElement, LLVMInsertElement, LLVMShuffleVector, LLVMExtractValue, LLVMInsertValue, LLVMFence,
        LLVMAtomicCmpXchg, LLVMAtomicRMW, LLVMResume, LLVMLandingPad, LLVMAddrSpaceCast, LLVMCleanupRet, LLVMCatchRet,
        LLVMCatchPad, LLVMCleanupPad, LLVMCatchSwitch, LLVMFNeg, LLVMCallBr, LLVMFreeze, LLVMPtrToAddr,
    }
    enum LLVMTypeKind {
        LLVMVoidTypeKind, LLVMHalfTypeKind, LLVMFloatTypeKind, LLVMDoubleTypeKind, LLVMX86_FP80TypeKind,
        LLVMFP128TypeKind, LLVMPPC_FP128TypeKind, LLVMLabelTypeKind, LLVMIntegerTypeKind, LLVMFunctionTypeKind,
        LLVMStructTypeKind, LLVMArrayTypeKind, LLVMPointerTypeKind, LLVMVectorTypeKind, LLVMMetadataTypeKind,
        LLVMTokenTypeKind = 16, LLVMScalableVectorTypeKind, LLVMBFloatTypeKind, LLVMX86_AMXTypeKind,
        LLVMTargetExtTypeKind,
    }
    enum LLVMLinkage {
        LLVMExternalLinkage, LLVMAvailableExternallyLinkage, LLVMLinkOnceAnyLinkage, LLVMLinkOnceODRLinkage,
        LLVMLinkOnceODRAutoHideLinkage, LLVMWeakAnyLinkage, LLVMWeakODRLinkage, LLVMAppendingLinkage,
        LLVMInternalLinkage, LLVMPrivateLinkage, LLVMDLLImportLinkage, LLVMDLLExportLinkage, LLVMExternalWeakLinkage,
        LLVMGhostLinkage, LLVMCommonLinkage, LLVMLinkerPrivateLinkage, LLVMLinkerPrivateWeakLinkage,
    }
    enum LLVMVisibility { LLVMDefaultVisibility, LLVMHiddenVisibility, LLVMProtectedVisibility, }
    enum LLVMUnnamedAddr { LLVMNoUnnamedAddr, LLVMLocalUnnamedAddr, LLVMGlobalUnnamedAddr, }
    enum LLVMDLLStorageClass { LLVMDefaultStorageClass, LLVMDLLImportStorageClass, LLVMDLLExportStorageClass, }
    enum LLVMCallConv {
        LLVMCCallConv, LLVMFastCallConv = 8, LLVMColdCallConv, LLVMGHCCallConv, LLVMHiPECallConv,
        LLVMAnyRegCallConv = 13, LLVMPreserveMostCallConv, LLVMPreserveAllCallConv, LLVMSwiftCallConv,
        LLVMCXXFASTTLSCallConv, LLVMX86StdcallCallConv = 64, LLVMX86FastcallCallConv, LLVMARMAPCSCallConv,
        LLVMARMAAPCSCallConv, LLVMARMAAPCSVFPCallConv, LLVMMSP430INTRCallConv, LLVMX86ThisCallCallConv,
        LLVMPTXKernelCallConv, LLVMPTXDeviceCallConv, LLVMSPIRFUNCCallConv = 75, LLVMSPIRKERNELCallConv,
        LLVMIntelOCLBICallConv, LLVMX8664SysVCallConv, LLVMWin64CallConv, LLVMX86VectorCallCallConv, LLVMHHVMCallConv,
        LLVMHHVMCCallConv, LLVMX86INTRCallConv, LLVMAVRINTRCallConv, LLVMAVRSIGNALCallConv, LLVMAVRBUILTINCallConv,
        LLVMAMDGPUVSCallConv, LLVMAMDGPUGSCallConv, LLVMAMDGPUPSCallConv, LLVMAMDGPUCSCallConv,
        LLVMAMDGPUKERNELCallConv, LLVMX86RegCallCallConv, LLVMAMDGPUHSCallConv, LLVMMSP430BUILTINCallConv,
        LLVMAMDGPULSCallConv, LLVMAMDGPUESCallConv,
    }
    enum LLVMValueKind {
        LLVMArgumentValueKind, LLVMBasicBlockValueKind, LLVMMemoryUseValueKind, LLVMMemoryDefValueKind,
        LLVMMemoryPhiValueKind, LLVMFunctionValueKind, LLVMGlobalAliasValueKind, LLVMGlobalIFuncValueKind,
        LLVMGlobalVariableValueKind, LLVMBlockAddressValueKind, LLVMConstantExprValueKind, LLVMConstantArrayValueKind,
        LLVMConstantStructValueKind, LLVMConstantVectorValueKind, LLVMUndefValueValueKind,
        LLVMConstantAggregateZeroValueKind, LLVMConstantDataArrayValueKind, LLVMConstantDataVectorValueKind,
        LLVMConstantIntValueKind, LLVMConstantFPValueKind, LLVMConstantPointerNullValueKind,
        LLVMConstantTokenNoneValueKind, LLVMMetadataAsValueValueKind, LLVMInlineAsmValueKind, LLVMInstructionValueKind,
        LLVMPoisonValueValueKind, LLVMConstantTargetNoneValueKind, LLVMConstantPtrAuthValueKind,
    }
    enum LLVMIntPredicate {
        LLVMIntEQ = 32, LLVMIntNE, LLVMIntUGT, LLVMIntUGE, LLVMIntULT, LLVMIntULE, LLVMIntSGT, LLVMIntSGE, LLVMIntSLT,
        LLVMIntSLE,
    }
    enum LLVMRealPredicate {
        LLVMRealPredicateFalse, LLVMRealOEQ, LLVMRealOGT, LLVMRealOGE, LLVMRealOLT, LLVMRealOLE, LLVMRealONE,
        LLVMRealORD, LLVMRealUNO, LLVMRealUEQ, LLVMRealUGT, LLVMRealUGE, LLVMRealULT, LLVMRealULE, LLVMRealUNE,
        LLVMRealPredicateTrue,
    }
    enum LLVMThreadLocalMode {
        LLVMNotThreadLocal, LLVMGeneralDynamicTLSModel, LLVMLocalDynamicTLSModel, LLVMInitialExecTLSModel,
        LLVMLocalExecTLSModel,
    }
    enum LLVMAtomicOrdering {
        LLVMAtomicOrderingNotAtomic, LLVMAtomicOrderingUnordered, LLVMAtomicOrderingMonotonic,
        LLVMAtomicOrderingAcquire = 4, LLVMAtomicOrderingRelease, LLVMAtomicOrderingAcquireRelease,
        LLVMAtomicOrderingSequentiallyConsistent,
    }
    enum LLVMAtomicRMWBinOp {
        LLVMAtomicRMWBinOpXchg, LLVMAtomicRMWBinOpAdd, LLVMAtomicRMWBinOpSub, LLVMAtomicRMWBinOpAnd,
        LLVMAtomicRMWBinOpNand, LLVMAtomicRMWBinOpOr, LLVMAtomicRMWBinOpXor, LLVMAtomicRMWBinOpMax,
        LLVMAtomicRMWBinOpMin, LLVMAtomicRMWBinOpUMax, LLVMAtomicRMWBinOpUMin, LLVMAtomicRMWBinOpFAdd,
        LLVMAtomicRMWBinOpFSub, LLVMAtomicRMWBinOpFMax, LLVMAtomicRMWBinOpFMin, LLVMAtomicRMWBinOpUIncWrap,
        LLVMAtomicRMWBinOpUDecWrap, LLVMAtomicRMWBinOpUSubCond, LLVMAtomicRMWBinOpUSubSat, LLVMAtomicRMWBinOpFMaximum,
        LLVMAtomicRMWBinOpFMinimum,
    }
    enum LLVMDiagnosticSeverity { LLVMDSError, LLVMDSWarning, LLVMDSRemark, LLVMDSNote, }
    enum LLVMInlineAsmDialect { LLVMInlineAsmDialectATT, LLVMInlineAsmDialectIntel, }
    enum LLVMModuleFlagBehavior {
        LLVMModuleFlagBehaviorError, LLVMModuleFlagBehaviorWarning, LLVMModuleFlagBehaviorRequire,
        LLVMModuleFlagBehaviorOverride, LLVMModuleFlagBehaviorAppend, LLVMModuleFlagBehaviorAppendUnique,
    }
    enum LLVMTailCallKind {
        LLVMTailCallKindNone, LLVMTailCallKindTail, LLVMTailCallKindMustTail, LLVMTailCallKindNoTail,
    }
    enum LLVMFastMathFlag {
        LLVMFastMathNone = 0x0, LLVMFastMathAllowReassoc = 0x1, LLVMFastMathNoNaNs = 0x2, LLVMFastMathNoInfs = 0x4,
        LLVMFastMathNoSignedZeros = 0x8, LLVMFastMathAllowReciprocal = 0x10, LLVMFastMathAllowContract = 0x20,
        LLVMFastMathApproxFunc = 0x40, LLVMFastMathAll = 0x7f,
    }
    enum LLVMGEPNoWrapFlag { LLVMGEPFlagInBounds = 0x1, LLVMGEPFlagNUSW = 0x2, LLVMGEPFlagNUW = 0x4, }
    enum LLVMDbgRecordKind { LLVMDbgRecordLabel, LLVMDbgRecordDeclare, LLVMDbgRecordValue, LLVMDbgRecordAssign, }
    enum LLVMVerifierFailureAction { LLVMAbortProcessAction, LLVMPrintMessageAction, LLVMReturnStatusAction, }
    enum LLVMLinkerMode { LLVMLinkerDestroySource, LLVMLinkerPreserveSource_Removed, }
    enum LLVMByteOrdering { LLVMBigEndian, LLVMLittleEndian, }
    enum LLVMCodeGenOptLevel {
        LLVMCodeGenLevelNone, LLVMCodeGenLevelLess, LLVMCodeGenLevelDefault, LLVMCodeGenLevelAggressive,
    }
    enum LLVMRelocMode {
        LLVMRelocDefault, LLVMRelocStatic, LLVMRelocPIC, LLVMRelocDynamicNoPic, LLVMRelocROPI, LLVMRelocRWPI,
        LLVMRelocROPI_RWPI,
    }
    enum LLVMCodeModel {
        LLVMCodeModelDefault, LLVMCodeModelJITDefault, LLVMCodeModelTiny, LLVMCodeModelSmall, LLVMCodeModelKernel,
        LLVMCodeModelMedium, LLVMCodeModelLarge,
    }
    enum LLVMCodeGenFileType { LLVMAssemblyFile, LLVMObjectFile, }
    enum LLVMGlobalISelAbortMode {
        LLVMGlobalISelAbortEnable, LLVMGlobalISelAbortDisable, LLVMGlobalISelAbortDisableWithDiag,
    }
    enum LLVMDIFlag {
        LLVMDIFlagZero = 0x0, LLVMDIFlagPrivate = 0x1, LLVMDIFlagProtected = 0x2, LLVMDIFlagPublic = 0x3,
        LLVMDIFlagFwdDecl = 0x4, LLVMDIFlagAppleBlock = 0x8, LLVMDIFlagReservedBit4 = 0x10, LLVMDIFlagVirtual = 0x20,
        LLVMDIFlagIndirectVirtualBase = 0x24, LLVMDIFlagArtificial = 0x40, LLVMDIFlagExplicit = 0x80,
        LLVMDIFlagPrototyped = 0x100, LLVMDIFlagObjcClassComplete = 0x200, LLVMDIFlagObjectPointer = 0x400,
        LLVMDIFlagVector = 0x800, LLVMDIFlagStaticMember = 0x1000, LLVMDIFlagLValueReference = 0x2000,
        LLVMDIFlagRValueReference = 0x4000, LLVMDIFlagReserved = 0x8000, LLVMDIFlagSingleInheritance = 0x10000,
        LLVMDIFlagMultipleInheritance = 0x20000, LLVMDIFlagVirtualInheritance = 0x30000,
        LLVMDIFlagIntroducedVirtual = 0x40000, LLVMDIFlagBitField = 0x80000, LLVMDIFlagNoReturn = 0x100000,
        LLVMDIFlagTypePassByValue = 0x400000, LLVMDIFlagTypePassByReference = 0x800000, LLVMDIFlagEnumClass = 0x1000000,
        LLVMDIFlagThunk = 0x2000000, LLVMDIFlagNonTrivial = 0x4000000, LLVMDIFlagBigEndian = 0x8000000,
        LLVMDIFlagLittleEndian = 0x10000000,
    }
    enum LLVMDWARFSourceLanguage {
        LLVMDWARFSourceLanguageC89, LLVMDWARFSourceLanguageC, LLVMDWARFSourceLanguageAda83,
        LLVMDWARFSourceLanguageC_plus_plus, LLVMDWARFSourceLanguageCobol74, LLVMDWARFSourceLanguageCobol85,
        LLVMDWARFSourceLanguageFortran77, LLVMDWARFSourceLanguageFortran90, LLVMDWARFSourceLanguagePascal83,
        LLVMDWARFSourceLanguageModula2, LLVMDWARFSourceLanguageJava, LLVMDWARFSourceLanguageC99,
        LLVMDWARFSourceLanguageAda95, LLVMDWARFSourceLanguageFortran95, LLVMDWARFSourceLanguagePLI,
        LLVMDWARFSourceLanguageObjC, LLVMDWARFSourceLanguageObjC_plus_plus, LLVMDWARFSourceLanguageUPC,
        LLVMDWARFSourceLanguageD, LLVMDWARFSourceLanguagePython, LLVMDWARFSourceLanguageOpenCL,
        LLVMDWARFSourceLanguageGo, LLVMDWARFSourceLanguageModula3, LLVMDWARFSourceLanguageHaskell,
        LLVMDWARFSourceLanguageC_plus_plus_03, LLVMDWARFSourceLanguageC_plus_plus_11, LLVMDWARFSourceLanguageOCaml,
        LLVMDWARFSourceLanguageRust, LLVMDWARFSourceLanguageC11, LLVMDWARFSourceLanguageSwift,
        LLVMDWARFSourceLanguageJulia, LLVMDWARFSourceLanguageDylan, LLVMDWARFSourceLanguageC_plus_plus_14,
        LLVMDWARFSourceLanguageFortran03, LLVMDWARFSourceLanguageFortran08, LLVMDWARFSourceLanguageRenderScript,
        LLVMDWARFSourceLanguageBLISS, LLVMDWARFSourceLanguageKotlin, LLVMDWARFSourceLanguageZig,
        LLVMDWARFSourceLanguageCrystal, LLVMDWARFSourceLanguageC_plus_plus_17, LLVMDWARFSourceLanguageC_plus_plus_20,
        LLVMDWARFSourceLanguageC17, LLVMDWARFSourceLanguageFortran18, LLVMDWARFSourceLanguageAda2005,
        LLVMDWARFSourceLanguageAda2012, LLVMDWARFSourceLanguageHIP, LLVMDWARFSourceLanguageAssembly,
        LLVMDWARFSourceLanguageC_sharp, LLVMDWARFSourceLanguageMojo, LLVMDWARFSourceLanguageGLSL,
        LLVMDWARFSourceLanguageGLSL_ES, LLVMDWARFSourceLanguageHLSL, LLVMDWARFSourceLanguageOpenCL_CPP,
        LLVMDWARFSourceLanguageCPP_for_OpenCL, LLVMDWARFSourceLanguageSYCL, LLVMDWARFSourceLanguageRuby,
        LLVMDWARFSourceLanguageMove, LLVMDWARFSourceLanguageHylo, LLVMDWARFSourceLanguageMetal,
        LLVMDWARFSourceLanguageMips_Assembler, LLVMDWARFSourceLanguageGOOGLE_RenderScript,
        LLVMDWARFSourceLanguageBORLAND_Delphi,
    }
    enum LLVMDWARFEmissionKind { LLVMDWARFEmissionNone, LLVMDWARFEmissionFull, LLVMDWARFEmissionLineTablesOnly, }
    enum LLVMMetadataKinds {
        LLVMMDStringMetadataKind, LLVMConstantAsMetadataMetadataKind, LLVMLocalAsMetadataMetadataKind,
        LLVMDistinctMDOperandPlaceholderMetadataKind, LLVMMDTupleMetadataKind, LLVMDILocationMetadataKind,
        LLVMDIExpressionMetadataKind, LLVMDIGlobalVariableExpressionMetadataKind, LLVMGenericDINodeMetadataKind,
        LLVMDISubrangeMetadataKind, LLVMDIEnumeratorMetadataKind, LLVMDIBasicTypeMetadataKind,
        LLVMDIDerivedTypeMetadataKind, LLVMDICompositeTypeMetadataKind, LLVMDISubroutineTypeMetadataKind,
        LLVMDIFileMetadataKind, LLVMDICompileUnitMetadataKind, LLVMDISubprogramMetadataKind,
        LLVMDILexicalBlockMetadataKind, LLVMDILexicalBlockFileMetadataKind, LLVMDINamespaceMetadataKind,
        LLVMDIModuleMetadataKind, LLVMDITemplateTypeParameterMetadataKind, LLVMDITemplateValueParameterMetadataKind,
        LLVMDIGlobalVariableMetadataKind, LLVMDILocalVariableMetadataKind, LLVMDILabelMetadataKind,
        LLVMDIObjCPropertyMetadataKind, LLVMDIImportedEntityMetadataKind, LLVMDIMacroMetadataKind,
        LLVMDIMacroFileMetadataKind, LLVMDICommonBlockMetadataKind, LLVMDIStringTypeMetadataKind,
        LLVMDIGenericSubrangeMetadataKind, LLVMDIArgListMetadataKind, LLVMDIAssignIDMetadataKind,
        LLVMDISubrangeTypeMetadataKind, LLVMDIFixedPointTypeMetadataKind,
    }
    enum LLVMChecksumKind { CSK_MD5, CSK_SHA1, CSK_SHA256, }
    enum LLVMDWARFMacinfoRecordType {
        LLVMDWARFMacinfoRecordTypeDefine = 1, LLVMDWARFMacinfoRecordTypeMacro, LLVMDWARFMacinfoRecordTypeStartFile,
        LLVMDWARFMacinfoRecordTypeEndFile, LLVMDWARFMacinfoRecordTypeVendorExt = 255,
    }
    enum LLVMComdatSelectionKind {
        LLVMAnyComdatSelectionKind, LLVMExactMatchComdatSelectionKind, LLVMLargestComdatSelectionKind,
        LLVMNoDeduplicateComdatSelectionKind, LLVMSameSizeComdatSelectionKind,
    }
    enum LLVMJITSymbolGenericFlags {
        LLVMJITSymbolGenericFlagsNone = 0x0, LLVMJITSymbolGenericFlagsExported = 0x1,
        LLVMJITSymbolGenericFlagsWeak = 0x2, LLVMJITSymbolGenericFlagsCallable = 0x4,
        LLVMJITSymbolGenericFlagsMaterializationSideEffectsOnly = 0x8,
    }
    enum LLVMOrcLookupKind { LLVMOrcLookupKindStatic, LLVMOrcLookupKindDLSym, }
    enum LLVMOrcJITDylibLookupFlags {
        LLVMOrcJITDylibLookupFlagsMatchExportedSymbolsOnly, LLVMOrcJITDylibLookupFlagsMatchAllSymbols,
    }
    enum LLVMOrcSymbolLookupFlags {
        LLVMOrcSymbolLookupFlagsRequiredSymbol, LLVMOrcSymbolLookupFlagsWeaklyReferencedSymbol,
    }
    enum LLVMBinaryType {
        LLVMBinaryTypeArchive, LLVMBinaryTypeMachOUniversalBinary, LLVMBinaryTypeCOFFImportFile, LLVMBinaryTypeIR,
        LLVMBinaryTypeWinRes, LLVMBinaryTypeCOFF, LLVMBinaryTypeELF32L, LLVMBinaryTypeELF32B, LLVMBinaryTypeELF64L,
        LLVMBinaryTypeELF64B, LLVMBinaryTypeMachO32L, LLVMBinaryTypeMachO32B, LLVMBinaryTypeMachO64L,
        LLVMBinaryTypeMachO64B, LLVMBinaryTypeWasm, LLVMBinaryTypeOffload, LLVMBinaryTypeDXcontainer,
    }
}

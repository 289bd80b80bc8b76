//! The one table of handles: the type in Rust, its name in C, and the tag of the struct that it points to there.

macro_rules! handles {
    ($($($path:ident)::+ => $name:ident($tag:ident);)*) => {$(
        #[allow(unused_imports, reason = "some are used only beside their definition")]
        pub use crate::$($path)::+;
        const _: () = assert!(size_of::<Option<crate::$($path)::+>>() == size_of::<usize>());
    )*};
}

handles! {
    model::Attribute => LLVMAttributeRef(LLVMOpaqueAttributeRef);
    model::Block => LLVMBasicBlockRef(LLVMOpaqueBasicBlock);
    model::Builder => LLVMBuilderRef(LLVMOpaqueBuilder);
    model::Bundle => LLVMOperandBundleRef(LLVMOpaqueOperandBundle);
    model::Comdat => LLVMComdatRef(LLVMComdat);
    model::Context => LLVMContextRef(LLVMOpaqueContext);
    model::DebugBuilder => LLVMDIBuilderRef(LLVMOpaqueDIBuilder);
    model::Diagnostic => LLVMDiagnosticInfoRef(LLVMOpaqueDiagnosticInfo);
    model::Metadata => LLVMMetadataRef(LLVMOpaqueMetadata);
    model::Module => LLVMModuleRef(LLVMOpaqueModule);
    model::NamedMetadata => LLVMNamedMDNodeRef(LLVMOpaqueNamedMDNode);
    model::Record => LLVMDbgRecordRef(LLVMOpaqueDbgRecord);
    model::TargetData => LLVMTargetDataRef(LLVMOpaqueTargetData);
    model::Type => LLVMTypeRef(LLVMOpaqueType);
    model::Use => LLVMUseRef(LLVMOpaqueUse);
    model::Value => LLVMValueRef(LLVMOpaqueValue);

    api::buffers::Buffer => LLVMMemoryBufferRef(LLVMOpaqueMemoryBuffer);
    api::errors::Error => LLVMErrorRef(LLVMOpaqueError);
    api::objects::Binary => LLVMBinaryRef(LLVMOpaqueBinary);
    api::objects::ObjectFile => LLVMObjectFileRef(LLVMOpaqueObjectFile);
    api::objects::Relocations => LLVMRelocationIteratorRef(LLVMOpaqueRelocationIterator);
    api::objects::Sections => LLVMSectionIteratorRef(LLVMOpaqueSectionIterator);
    api::objects::Symbols => LLVMSymbolIteratorRef(LLVMOpaqueSymbolIterator);
    api::passes::LibraryInfo => LLVMTargetLibraryInfoRef(LLVMOpaqueTargetLibraryInfotData);
    api::passes::ModuleProvider => LLVMModuleProviderRef(LLVMOpaqueModuleProvider);
    api::passes::PassManager => LLVMPassManagerRef(LLVMOpaquePassManager);
    api::passes::PassOptions => LLVMPassBuilderOptionsRef(LLVMOpaquePassBuilderOptions);
    api::machines::MachineOptions => LLVMTargetMachineOptionsRef(LLVMOpaqueTargetMachineOptions);
    api::machines::TargetMachine => LLVMTargetMachineRef(LLVMOpaqueTargetMachine);
    api::targets::Target => LLVMTargetRef(LLVMTarget);

    api::engines::Engine => LLVMExecutionEngineRef(LLVMOpaqueExecutionEngine);
    api::engines::EventListener => LLVMJITEventListenerRef(LLVMOpaqueJITEventListener);
    api::engines::MemoryManager => LLVMMCJITMemoryManagerRef(LLVMOpaqueMCJITMemoryManager);
    api::generic_values::GenericValue => LLVMGenericValueRef(LLVMOpaqueGenericValue);
    api::lljit::IrLayer => LLVMOrcIRTransformLayerRef(LLVMOrcOpaqueIRTransformLayer);
    api::lljit::Jit => LLVMOrcLLJITRef(LLVMOrcOpaqueLLJIT);
    api::lljit::JitBuilder => LLVMOrcLLJITBuilderRef(LLVMOrcOpaqueLLJITBuilder);
    api::lljit::MachineBuilder => LLVMOrcJITTargetMachineBuilderRef(LLVMOrcOpaqueJITTargetMachineBuilder);
    api::lljit::ObjectLayer => LLVMOrcObjectLayerRef(LLVMOrcOpaqueObjectLayer);
    api::lljit::ObjectTransformLayer => LLVMOrcObjectTransformLayerRef(LLVMOrcOpaqueObjectTransformLayer);
    api::orc::Definitions => LLVMOrcMaterializationUnitRef(LLVMOrcOpaqueMaterializationUnit);
    api::orc::LookupState => LLVMOrcLookupStateRef(LLVMOrcOpaqueLookupState);
    api::orc::Responsibility => LLVMOrcMaterializationResponsibilityRef(LLVMOrcOpaqueMaterializationResponsibility);
    api::orc::SymbolPool => LLVMOrcSymbolStringPoolRef(LLVMOrcOpaqueSymbolStringPool);
    jit::Generator => LLVMOrcDefinitionGeneratorRef(LLVMOrcOpaqueDefinitionGenerator);
    jit::Library => LLVMOrcJITDylibRef(LLVMOrcOpaqueJITDylib);
    jit::PooledName => LLVMOrcSymbolStringPoolEntryRef(LLVMOrcOpaqueSymbolStringPoolEntry);
    jit::Session => LLVMOrcExecutionSessionRef(LLVMOrcOpaqueExecutionSession);
    jit::SharedContext => LLVMOrcThreadSafeContextRef(LLVMOrcOpaqueThreadSafeContext);
    jit::SharedModule => LLVMOrcThreadSafeModuleRef(LLVMOrcOpaqueThreadSafeModule);
    jit::Tracker => LLVMOrcResourceTrackerRef(LLVMOrcOpaqueResourceTracker);
}

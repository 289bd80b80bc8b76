// Debug information for a list that points to itself, from the builder to the sections of an object file.
#include <llvm-c/DebugInfo.h>
#include <llvm-c/Object.h>

#include "support.h"

enum { STRUCTURE = 0x13, SIGNED = 5 };

static void show_object(LLVMModuleRef module) {
    LLVMTargetMachineRef machine = machine_for("x86_64-pc-linux-gnu");
    LLVMMemoryBufferRef object;
    char *why;
    SHOW(LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &why, &object));
    LLVMBinaryRef binary = LLVMCreateBinary(object, context, &why);
    LLVMSectionIteratorRef sections = LLVMObjectFileCopySectionIterator(binary);
    int described = 0;
    for (; !LLVMObjectFileIsSectionIteratorAtEnd(binary, sections); LLVMMoveToNextSection(sections)) {
        const char *name = LLVMGetSectionName(sections) ? LLVMGetSectionName(sections) : "";
        described += !strcmp(name, ".debug_info") || !strcmp(name, ".debug_line");
        if (strcmp(name, ".rela.text")) continue;
        LLVMRelocationIteratorRef relocations = LLVMGetRelocations(sections);
        LLVMSymbolIteratorRef symbol = LLVMGetRelocationSymbol(relocations);
        printf("relocation %d to %s\n", (int)LLVMGetRelocationType(relocations), LLVMGetSymbolName(symbol));
        LLVMDisposeSymbolIterator(symbol), LLVMDisposeRelocationIterator(relocations);
    }
    SHOW(described), SHOW(LLVMBinaryGetType(binary));
    LLVMDisposeSectionIterator(sections), LLVMDisposeBinary(binary), LLVMDisposeMemoryBuffer(object),
        LLVMDisposeTargetMachine(machine);
}

int main(void) {
    start();
    LLVMModuleRef module = parse("declare void @use(ptr)\n @count = global i32 0");
    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, TEXT("Debug Info Version"),
                      LLVMValueAsMetadata(number(i32, 3)));
    LLVMDIBuilderRef d = LLVMCreateDIBuilder(module);
    Node file = LLVMDIBuilderCreateFile(d, TEXT("list.zig"), TEXT("/source"));
    Node unit = LLVMDIBuilderCreateCompileUnit(d, LLVMDWARFSourceLanguageZig, file, TEXT("test"), 0, TEXT(""), 0,
                                               TEXT(""), LLVMDWARFEmissionFull, 0, 0, 0, TEXT(""), TEXT(""));
    Node integer = LLVMDIBuilderCreateBasicType(d, TEXT("int"), 32, SIGNED, LLVMDIFlagZero);
    SHOW(integer == LLVMDIBuilderCreateBasicType(d, TEXT("int"), 32, SIGNED, LLVMDIFlagZero));
    Node early = LLVMDIBuilderCreateReplaceableCompositeType(d, STRUCTURE, TEXT("list"), unit, file, 1, 0, 64, 0,
                                                             LLVMDIFlagZero, TEXT(""));
    Node pointer = LLVMDIBuilderCreatePointerType(d, early, 64, 0, 0, TEXT(""));
    Node next = LLVMDIBuilderCreateMemberType(d, early, TEXT("next"), file, 2, 64, 0, 0, LLVMDIFlagPublic, pointer);
    LLVMMetadataReplaceAllUsesWith(early,
                                   LLVMDIBuilderCreateStructType(d, unit, TEXT("list"), file, 1, 64, 0, LLVMDIFlagZero,
                                                                 NULL, &next, 1, 0, NULL, TEXT("")));
    Node count = LLVMDIBuilderCreateGlobalVariableExpression(d, unit, TEXT("count"), TEXT(""), file, 3, integer, 0,
                                                             NULL, NULL, 0);
    LLVMGlobalAddDebugInfo(LLVMGetNamedGlobal(module, "count"), count);

    Value function = LLVMAddFunction(module, "walk", LLVMFunctionType(none, &ptr, 1, 0)),
          use = LLVMGetNamedFunction(module, "use");
    Node type = LLVMDIBuilderCreateSubroutineType(d, file, (Node[]){NULL, pointer}, 2, LLVMDIFlagZero);
    Node walk =
        LLVMDIBuilderCreateFunction(d, file, TEXT("walk"), TEXT(""), file, 4, type, 0, 1, 4, LLVMDIFlagPrototyped, 0);
    LLVMSetSubprogram(function, walk);
    Node place =
        LLVMDIBuilderCreateDebugLocation(context, 5, 7, LLVMDIBuilderCreateLexicalBlock(d, walk, file, 5, 1), NULL);
    Node list = LLVMDIBuilderCreateParameterVariable(d, walk, TEXT("list"), 1, file, 4, pointer, 1, LLVMDIFlagZero);
    Block entry = block(function, "entry");
    LLVMPositionBuilderAtEnd(b, entry);
    LLVMSetCurrentDebugLocation2(b, place);
    Value slot = LLVMBuildAlloca(b, ptr, "slot");
    LLVMDbgRecordRef record =
        LLVMDIBuilderInsertDeclareRecordAtEnd(d, slot, list, LLVMDIBuilderCreateExpression(d, NULL, 0), place, entry);
    Value doomed = LLVMBuildFreeze(b, slot, ""),
          call = LLVMBuildCall2(b, LLVMGlobalGetValueType(use), use, &slot, 1, "");
    LLVMBuildRetVoid(b);
    LLVMInstructionEraseFromParent(doomed);
    SHOW(LLVMGetFirstDbgRecord(call) == record && LLVMDbgVariableRecordGetValue(record, 0) == slot);
    LLVMDIBuilderFinalize(d);
    LLVMDisposeDIBuilder(d);
    verify(module);

    must(run_passes(module, "mem2reg"));
    SHOW(LLVMInstructionGetDebugLoc(call) == place && LLVMGetSubprogram(function) == walk &&
         LLVMGetFirstDbgRecord(call) == record);
    printf("%s:%u:%u\n", LLVMGetDebugLocFilename(call, &(unsigned){0}), LLVMGetDebugLocLine(call),
           LLVMGetDebugLocColumn(call));
    SHOW(LLVMGetDINodeTag(walk)), SHOW(LLVMGetMetadataKind(list)), SHOW(LLVMDITypeGetSizeInBits(pointer));
    print(LLVMPrintModuleToString(module));
    show_object(module);
    SHOW(LLVMStripModuleDebugInfo(module)), SHOW(LLVMInstructionGetDebugLoc(call) == NULL);
    return finish();
}

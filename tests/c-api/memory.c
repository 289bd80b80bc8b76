// Compiles many modules in which every name, type, attribute and debug string is new, and prints how many kilobytes of
// the heap and of mappings are in use at the end that were not in use early on.
#include <llvm-c/DebugInfo.h>
#include <llvm-c/LLJIT.h>
#include <malloc.h>

#include "support.h"

enum { EARLY = 100, ROUNDS = 500, LENGTH = 4000 };

static long bytes_in_use(void) {
    long bytes = mallinfo2().uordblks;
    unsigned long start, end;
    char line[512], access[5];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%lx-%lx %4s", &start, &end, access) == 3 && access[2] == 'x') bytes += end - start;
    fclose(maps);
    return bytes;
}

static void one_round(LLVMOrcLLJITRef jit, int round) {
    char name[LENGTH + 1];
    sprintf(name, "n%0*d", LENGTH - 1, round);
    start();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext(name, context);
    Type type = LLVMStructCreateNamed(context, name);
    LLVMStructSetBody(type, (Type[]){i32, LLVMArrayType2(i8, round)}, 2, 0);
    Value function = LLVMAddFunction(module, name, LLVMFunctionType(i32, NULL, 0, 0));
    LLVMAddTargetDependentFunctionAttr(function, "note", name);
    LLVMPositionBuilderAtEnd(b, block(function, name));
    Value slot = LLVMBuildAlloca(b, type, name);
    LLVMBuildStore(b, number(i32, round), slot);
    LLVMBuildRet(b, LLVMBuildLoad2(b, i32, slot, name));
    LLVMDIBuilderRef d = LLVMCreateDIBuilder(module);
    Node file = LLVMDIBuilderCreateFile(d, name + 1, LENGTH - 1, name + 2, LENGTH - 2);
    LLVMDIBuilderCreateCompileUnit(d, LLVMDWARFSourceLanguageC, file, TEXT(""), 0, TEXT(""), 0, TEXT(""),
                                   LLVMDWARFEmissionFull, 0, 0, 0, TEXT(""), TEXT(""));
    LLVMDisposeDIBuilder(d), LLVMDisposeBuilder(b);
    must(run_passes(module, "default<O2>"));

    LLVMOrcThreadSafeContextRef shared = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
    LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
    must(LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, tracker, LLVMOrcCreateNewThreadSafeModule(module, shared)));
    LLVMOrcDisposeThreadSafeContext(shared);
    LLVMOrcExecutorAddress address;
    must(LLVMOrcLLJITLookup(jit, &address, name));
    if (((int (*)(void))address)() != round) exit(1);
    must(LLVMOrcResourceTrackerRemove(tracker));
    LLVMOrcReleaseResourceTracker(tracker);
}

int main(void) {
    LLVMOrcLLJITRef jit;
    must(LLVMOrcCreateLLJIT(&jit, NULL));
    long early = 0;
    for (int round = 0; round < ROUNDS; round++) {
        if (round == EARLY) early = bytes_in_use();
        one_round(jit, round);
    }
    printf("%ld\n", (bytes_in_use() - early) / 1024);
    must(LLVMOrcDisposeLLJIT(jit));
}

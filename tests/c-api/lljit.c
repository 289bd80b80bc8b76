// LLJIT: modules that call each other, weak definitions, trackers, generators, transforms and threads.
#include <llvm-c/LLJIT.h>
#include <pthread.h>

#include "support.h"

static LLVMOrcLLJITRef jit;
static LLVMOrcJITDylibRef library;

static LLVMErrorRef add(LLVMOrcResourceTrackerRef tracker, const char *text) {
    LLVMContextRef own = LLVMContextCreate();
    LLVMModuleRef module = parse_in(own, text);
    LLVMOrcThreadSafeContextRef shared = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(own);
    LLVMOrcThreadSafeModuleRef safe = LLVMOrcCreateNewThreadSafeModule(module, shared);
    LLVMOrcDisposeThreadSafeContext(shared);
    return tracker ? LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, tracker, safe)
                   : LLVMOrcLLJITAddLLVMIRModule(jit, library, safe);
}

static int call(const char *name, int argument) {
    LLVMOrcExecutorAddress address;
    must(LLVMOrcLLJITLookup(jit, &address, name));
    return ((int (*)(int))address)(argument);
}

static int is_missing(const char *name) {
    return refused(LLVMOrcLLJITLookup(jit, &(LLVMOrcExecutorAddress){0}, name), name);
}

static int negate(int x) { return -x; }

static LLVMErrorRef generate(LLVMOrcDefinitionGeneratorRef generator, void *data, LLVMOrcLookupStateRef *state,
                             LLVMOrcLookupKind kind, LLVMOrcJITDylibRef target, LLVMOrcJITDylibLookupFlags flags,
                             LLVMOrcCLookupSet wanted, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(LLVMOrcSymbolStringPoolEntryStr(wanted[i].Name), "negate")) {
            LLVMOrcRetainSymbolStringPoolEntry(wanted[i].Name);
            LLVMOrcCSymbolMapPair pair = {wanted[i].Name, {(uintptr_t)negate, {LLVMJITSymbolGenericFlagsExported, 0}}};
            return LLVMOrcJITDylibDefine(target, LLVMOrcAbsoluteSymbols(&pair, 1));
        }
    return NULL;
}

static LLVMErrorRef optimize(void *count, LLVMModuleRef module) {
    __atomic_fetch_add((int *)count, 1, __ATOMIC_RELAXED);
    return run_passes(module, "default<O2>");
}

static LLVMErrorRef transform(void *count, LLVMOrcThreadSafeModuleRef *module,
                              LLVMOrcMaterializationResponsibilityRef duty) {
    return LLVMOrcThreadSafeModuleWithModuleDo(*module, optimize, count);
}

static void *one_thread(void *id) {
    char name[32], text[256];
    sprintf(name, "thread%d", (int)(intptr_t)id);
    sprintf(text, "declare i32 @even(i32)\n define i32 @%s(i32 %%x) { %%e = call i32 @even(i32 %%x)\n ret i32 %%e }",
            name);
    must(add(NULL, text));
#ifdef ON_LLVM
    // LLVM's default LLJIT has one target machine, and writes damaged objects if two threads compile at once.
    static pthread_mutex_t compiler = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&compiler);
    must(LLVMOrcLLJITLookup(jit, &(LLVMOrcExecutorAddress){0}, name));
    pthread_mutex_unlock(&compiler);
#endif
    return (void *)(intptr_t)call(name, (intptr_t)id);
}

int main(void) {
    start();
    must(LLVMOrcCreateLLJIT(&jit, NULL));
    library = LLVMOrcLLJITGetMainJITDylib(jit);
    int transformed = 0;
    LLVMOrcIRTransformLayerSetTransform(LLVMOrcLLJITGetIRTransformLayer(jit), transform, &transformed);
    LLVMOrcJITDylibAddGenerator(library, LLVMOrcCreateCustomCAPIDefinitionGenerator(generate, NULL, NULL));

#define PARITY(own, other, at_zero)                                                                                    \
    "@steps = weak global i32 0\n declare i32 @" other "(i32)\n define i32 @" own                                      \
    "(i32 %n) { %z = icmp eq i32 %n, 0\n"                                                                              \
    "atomicrmw add ptr @steps, i32 1 monotonic\n br i1 %z, label %done, label %more\n done: ret i32 " at_zero "\n"     \
    "more: %m = sub i32 %n, 1\n %r = call i32 @" other "(i32 %m)\n ret i32 %r }"
    must(add(NULL, PARITY("even", "odd", "1")));
    must(add(NULL, PARITY("odd", "even", "0")));
    must(add(NULL, "@steps = external global i32\n define i32 @count(i32) { %s = load i32, ptr @steps\n ret i32 %s }"));
    SHOW(transformed), SHOW(call("odd", 7)), SHOW(transformed), SHOW(call("count", 0));
    SHOW(refused(add(NULL, "define i32 @odd(i32) { ret i32 0 }"), "odd"));

    const char *versions[] = {
        "declare i32 @negate(i32)\n define i32 @step(i32 %x) { %r = call i32 @negate(i32 %x)\n ret i32 %r }",
        "declare i32 @toupper(i32)\n define i32 @step(i32 %x) { %r = call i32 @toupper(i32 %x)\n ret i32 %r }"};
    for (size_t i = 0; i < COUNT(versions); i++) {
        LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(library);
        must(add(tracker, versions[i]));
        SHOW(call("step", 'a'));
        must(LLVMOrcResourceTrackerRemove(tracker));
        LLVMOrcReleaseResourceTracker(tracker);
        SHOW(is_missing("step"));
    }

    LLVMTargetMachineRef machine = machine_for(LLVMOrcLLJITGetTripleString(jit));
    LLVMMemoryBufferRef object;
    LLVMModuleRef module =
        parse("declare i32 @odd(i32)\n define i32 @stored(i32 %x) { %r = call i32 @odd(i32 %x)\n ret i32 %r }");
    SHOW(LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &(char *){0}, &object));
    LLVMDisposeTargetMachine(machine);
    must(LLVMOrcLLJITAddObjectFile(jit, library, object));
    SHOW(call("stored", 3));

    pthread_t threads[4];
    for (intptr_t id = 0; id < 4; id++) pthread_create(&threads[id], NULL, one_thread, (void *)id);
    for (int id = 0; id < 4; id++) {
        void *is_even;
        pthread_join(threads[id], &is_even);
        SHOW((intptr_t)is_even);
    }
    must(LLVMOrcDisposeLLJIT(jit));
    return finish();
}

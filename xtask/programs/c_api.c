// Prints the CPU seconds of one job on LLVM's C API: "jit" takes a small function from a new context through -O2 to its
// result, and "build" makes 200,000 instructions.

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS = 13, WARM_ROUNDS = 10, ROUNDS = 200, FUNCTIONS = 4000 };

static void check(LLVMErrorRef error) {
    if (error) fprintf(stderr, "error: %s\n", LLVMGetErrorMessage(error)), exit(1);
}

// A loop that hashes its argument until the result is odd, in 50 instructions.
static void add_function(LLVMModuleRef module, const char *name) {
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMBuilderRef b = LLVMCreateBuilderInContext(context);
    LLVMTypeRef word = LLVMInt64TypeInContext(context);
    LLVMValueRef function = LLVMAddFunction(module, name, LLVMFunctionType(word, &word, 1, 0));
    LLVMBasicBlockRef entry = LLVMAppendBasicBlockInContext(context, function, "entry");
    LLVMBasicBlockRef loop = LLVMAppendBasicBlockInContext(context, function, "loop");
    LLVMBasicBlockRef done = LLVMAppendBasicBlockInContext(context, function, "done");
    LLVMPositionBuilderAtEnd(b, entry);
    LLVMValueRef slot = LLVMBuildAlloca(b, word, "hash");
    LLVMBuildStore(b, LLVMGetParam(function, 0), slot);
    LLVMBuildBr(b, loop);
    LLVMPositionBuilderAtEnd(b, loop);
    LLVMValueRef hash = LLVMBuildLoad2(b, word, slot, "hash");
    for (int step = 0; step < STEPS; step++) {
        LLVMValueRef high = LLVMBuildLShr(b, hash, LLVMConstInt(word, 17 + step, 0), "high");
        hash = LLVMBuildMul(b, LLVMBuildXor(b, hash, high, ""), LLVMConstInt(word, 2654435761u + 2 * step, 0), "hash");
    }
    LLVMBuildStore(b, LLVMBuildAdd(b, hash, LLVMConstInt(word, 2, 0), ""), slot);
    LLVMBuildCondBr(b, LLVMBuildTrunc(b, hash, LLVMInt1TypeInContext(context), "odd"), done, loop);
    LLVMPositionBuilderAtEnd(b, done);
    LLVMBuildRet(b, LLVMBuildNot(b, LLVMBuildLoad2(b, word, slot, ""), ""));
    LLVMDisposeBuilder(b);
}

static double seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static double jit(void) {
    LLVMOrcLLJITRef jit;
    check(LLVMOrcCreateLLJIT(&jit, NULL));
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    double start = 0;
    for (int round = -WARM_ROUNDS; round < ROUNDS; round++) {
        if (round == 0) start = seconds();
        char name[32];
        sprintf(name, "hash%d", round);
        LLVMContextRef context = LLVMContextCreate();
        LLVMModuleRef module = LLVMModuleCreateWithNameInContext(name, context);
        add_function(module, name);
        check(LLVMRunPasses(module, "default<O2>", NULL, options));
        LLVMOrcThreadSafeContextRef shared = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
        check(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                          LLVMOrcCreateNewThreadSafeModule(module, shared)));
        LLVMOrcDisposeThreadSafeContext(shared);
        LLVMOrcExecutorAddress address;
        check(LLVMOrcLLJITLookup(jit, &address, name));
        if (((uint64_t (*)(uint64_t))address)(round) % 2 != 0) exit(1);
    }
    return (seconds() - start) / ROUNDS;
}

static double build(void) {
    double start = seconds();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("many", LLVMContextCreate());
    for (int i = 0; i < FUNCTIONS; i++) add_function(module, "hash");
    return seconds() - start;
}

int main(int count, char **words) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    printf("%g\n", count > 1 && !strcmp(words[1], "jit") ? jit() : build());
}

// A calculator that compiles each formula in x, written in postfix, and runs it for x = 1, 2 and 3:
//
//     cargo xtask dist
//     cc examples/jit.c $(target/dist/bin/llvm-config --cflags --ldflags --libs) -o jit
//     ./jit 'x x * 1 +' '1 x /'

#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH = 64 };

static void fail(const char *reason) {
    fprintf(stderr, "error: %s\n", reason);
    exit(1);
}

static void check(LLVMErrorRef error) {
    if (error) fail(LLVMGetErrorMessage(error));
}

// A module with `double formula(double x)`.
static LLVMModuleRef translate(LLVMContextRef context, char *formula) {
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("calculator", context);
    LLVMTypeRef real = LLVMDoubleTypeInContext(context);
    LLVMValueRef function = LLVMAddFunction(module, "formula", LLVMFunctionType(real, &real, 1, 0));
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
    LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, "entry"));

    const char *operators = "+-*/";
    const LLVMOpcode opcodes[] = {LLVMFAdd, LLVMFSub, LLVMFMul, LLVMFDiv};
    LLVMValueRef stack[DEPTH];
    int depth = 0;
    for (char *word = strtok(formula, " "); word; word = strtok(NULL, " ")) {
        const char *sign = word[1] ? NULL : strchr(operators, word[0]);
        if (sign) {
            if (--depth < 1) fail("an operator lacks an operand");
            stack[depth - 1] = LLVMBuildBinOp(builder, opcodes[sign - operators], stack[depth - 1], stack[depth], "");
        } else {
            if (depth == DEPTH) fail("the formula is too deep");
            stack[depth++] = strcmp(word, "x") ? LLVMConstReal(real, atof(word)) : LLVMGetParam(function, 0);
        }
    }
    if (depth != 1) fail("the formula does not have one result");
    LLVMBuildRet(builder, stack[0]);
    LLVMDisposeBuilder(builder);
    return module;
}

int main(int count, char **formulas) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMOrcLLJITRef jit;
    check(LLVMOrcCreateLLJIT(&jit, NULL));
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();

    for (int i = 1; i < count; i++) {
        LLVMContextRef context = LLVMContextCreate();
        LLVMModuleRef module = translate(context, formulas[i]);
        check(LLVMRunPasses(module, "default<O2>", NULL, options));

        // The JIT takes the module and its context. The tracker lets us free the code, and so use its name again.
        LLVMOrcThreadSafeContextRef shared = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
        LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
        check(LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, tracker, LLVMOrcCreateNewThreadSafeModule(module, shared)));
        LLVMOrcDisposeThreadSafeContext(shared);

        LLVMOrcExecutorAddress address;
        check(LLVMOrcLLJITLookup(jit, &address, "formula"));
        double (*formula)(double) = (double (*)(double))address;
        printf("%g %g %g\n", formula(1), formula(2), formula(3));

        check(LLVMOrcResourceTrackerRemove(tracker));
        LLVMOrcReleaseResourceTracker(tracker);
    }
    LLVMDisposePassBuilderOptions(options);
    check(LLVMOrcDisposeLLJIT(jit));
}

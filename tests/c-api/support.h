// What the clients share. Each prints what it sees, and the file NAME.expected holds what LLVM 22 has it print.

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SHOW(expression) printf("%s = %lld\n", #expression, (long long)(expression))
#define TEXT(literal) literal, sizeof literal - 1
#define COUNT(array) (sizeof array / sizeof *array)

typedef LLVMValueRef Value;
typedef LLVMTypeRef Type;
typedef LLVMBasicBlockRef Block;
typedef LLVMMetadataRef Node;

static _Thread_local LLVMContextRef context;
static _Thread_local LLVMBuilderRef b;
static _Thread_local Type i1, i8, i32, i64, f64, ptr, none;

static inline void start(void) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMInitializeNativeAsmParser();
    context = LLVMContextCreate();
    b = LLVMCreateBuilderInContext(context);
    i1 = LLVMInt1TypeInContext(context), i8 = LLVMInt8TypeInContext(context);
    i32 = LLVMInt32TypeInContext(context), i64 = LLVMInt64TypeInContext(context);
    f64 = LLVMDoubleTypeInContext(context), ptr = LLVMPointerTypeInContext(context, 0);
    none = LLVMVoidTypeInContext(context);
}

static inline int finish(void) {
    LLVMDisposeBuilder(b);
    LLVMContextDispose(context);
    return 0;
}

static inline void print(char *message) {
    puts(message);
    LLVMDisposeMessage(message);
}

static inline void show(Value value) { print(LLVMPrintValueToString(value)); }
static inline Value number(Type type, long long value) { return LLVMConstInt(type, value, 1); }
static inline Block block(Value function, const char *name) {
    return LLVMAppendBasicBlockInContext(context, function, name);
}
static inline void verify(LLVMModuleRef module) { LLVMVerifyModule(module, LLVMAbortProcessAction, NULL); }

static inline void must(LLVMErrorRef error) {
    if (error) fprintf(stderr, "error: %s\n", LLVMGetErrorMessage(error)), exit(1);
}

// Whether there is an error that mentions `word`.
static inline int refused(LLVMErrorRef error, const char *word) {
    if (!error) return 0;
    char *message = LLVMGetErrorMessage(error);
    int found = strstr(message, word) != NULL;
    LLVMDisposeErrorMessage(message);
    return found;
}

static inline LLVMModuleRef parse_in(LLVMContextRef owner, const char *text) {
    LLVMModuleRef module;
    char *why;
    if (LLVMParseIRInContext(owner, LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "text"), &module,
                             &why))
        fputs(why, stderr), exit(1);
    return module;
}

static inline LLVMModuleRef parse(const char *text) { return parse_in(context, text); }

static inline LLVMTargetMachineRef machine_for(const char *triple) {
    LLVMTargetRef target;
    char *why;
    if (LLVMGetTargetFromTriple(triple, &target, &why)) fputs(why, stderr), exit(1);
    return LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
}

static inline LLVMErrorRef run_passes(LLVMModuleRef module, const char *passes) {
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef error = LLVMRunPasses(module, passes, NULL, options);
    LLVMDisposePassBuilderOptions(options);
    return error;
}

// The instruction of this name.
static inline Value find(Value function, const char *name) {
    for (Block each = LLVMGetFirstBasicBlock(function); each; each = LLVMGetNextBasicBlock(each))
        for (Value value = LLVMGetFirstInstruction(each); value; value = LLVMGetNextInstruction(value))
            if (!strcmp(LLVMGetValueName2(value, &(size_t){0}), name)) return value;
    return NULL;
}

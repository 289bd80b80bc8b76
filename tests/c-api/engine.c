// MCJIT and the interpreter: late modules, mappings, constructors, generic values, and a client's own memory.
#include <llvm-c/ExecutionEngine.h>
#include <sys/mman.h>

#include "support.h"

enum { PAGE = 4096, PAGES = 16 };
static uint8_t *pages, *stack_maps;
static int used;

static uint8_t *allocate_code(void *data, uintptr_t size, unsigned align, unsigned id, const char *name) {
    return size <= PAGE && used < PAGES ? pages + PAGE * used++ : NULL;
}

static uint8_t *allocate_data(void *data, uintptr_t size, unsigned align, unsigned id, const char *name,
                              LLVMBool read_only) {
    uint8_t *memory = allocate_code(data, size, align, id, name);
    return strcmp(name, ".llvm_stackmaps") ? memory : (stack_maps = memory);
}

static LLVMBool finalize(void *data, char **why) {
    return mprotect(pages, PAGE * PAGES, PROT_READ | PROT_WRITE | PROT_EXEC);
}
static void destroy(void *data) { puts("destroyed"); }

static void own_memory(void) {
    pages = mmap(NULL, PAGE * PAGES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct LLVMMCJITCompilerOptions options;
    LLVMInitializeMCJITCompilerOptions(&options, sizeof options);
    options.MCJMM = LLVMCreateSimpleMCJITMemoryManager(NULL, allocate_code, allocate_data, finalize, destroy);
    LLVMModuleRef module =
        parse("@g = global i32 5\n declare void @llvm.experimental.stackmap(i64, i32, ...)\n define i32 @f() {\n"
              "call void (i64, i32, ...) @llvm.experimental.stackmap(i64 77, i32 5, i32 9)\n %v = load i32, ptr @g\n "
              "ret i32 %v }");
    LLVMExecutionEngineRef engine;
    SHOW(LLVMCreateMCJITCompilerForModule(&engine, module, &options, sizeof options, &(char *){0}));
    uint8_t *f = (uint8_t *)LLVMGetFunctionAddress(engine, "f");
    SHOW(f >= pages && f < pages + PAGE * PAGES), SHOW(((int (*)(void))f)());
    // The version, the function, and the record's id, offset and constant.
    SHOW(stack_maps[0]), SHOW(*(uint8_t **)(stack_maps + 16) == f), SHOW(*(uint64_t *)(stack_maps + 40));
    SHOW(*(uint32_t *)(stack_maps + 48) < 64), SHOW(*(int32_t *)(stack_maps + 64));
    LLVMDisposeExecutionEngine(engine);
}

static void note(int number) { printf("note %d\n", number); }

static void compile(void) {
    LLVMExecutionEngineRef engine;
    LLVMModuleRef first = parse(
        "declare void @note(i32)\n declare i32 @late()\n"
        "@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @up, ptr null}]\n"
        "@llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 1, ptr @down, ptr null}]\n"
        "define internal void @up() { call void @note(i32 1)\n ret void }\n define void @down() { call void @note(i32 "
        "2)\n ret void }\n"
        "define i32 @main(i32 %n, ptr %words) { %l = call i32 @late()\n %r = add i32 %n, %l\n ret i32 %r }");
    SHOW(LLVMCreateJITCompilerForModule(&engine, first, 2, &(char *){0}));
    LLVMAddGlobalMapping(engine, LLVMGetNamedFunction(first, "note"), (void *)note);
    LLVMModuleRef second = LLVMModuleCreateWithNameInContext("second", context);
    LLVMAddModule(engine, second);
    LLVMPositionBuilderAtEnd(b, block(LLVMAddFunction(second, "late", LLVMFunctionType(i32, NULL, 0, 0)), ""));
    LLVMBuildRet(b, number(i32, 40));

    Value main;
    SHOW(LLVMFindFunction(engine, "main", &main)), SHOW(LLVMGetFunctionAddress(engine, "absent"));
    LLVMRunStaticConstructors(engine);
    SHOW(LLVMRunFunctionAsMain(engine, main, 2, (const char *[]){"a", "b"}, NULL));
    LLVMRunStaticDestructors(engine);
    SHOW(LLVMRemoveModule(engine, second, &second, &(char *){0}));
    LLVMDisposeExecutionEngine(engine);
    show(LLVMGetFirstFunction(second));
}

static void interpret(void) {
    LLVMExecutionEngineRef engine;
    LLVMModuleRef module =
        parse("define double @f(i8 %n, double %x, ptr %p) { %r = sitofp i8 %n to double\n store i8 %n, ptr %p\n"
              "%s = fmul double %r, %x\n ret double %s }");
    SHOW(LLVMCreateInterpreterForModule(&engine, module, &(char *){0}));
    signed char stored = 0;
    LLVMGenericValueRef values[4] = {LLVMCreateGenericValueOfInt(i8, -3, 1), LLVMCreateGenericValueOfFloat(f64, 1.5),
                                     LLVMCreateGenericValueOfPointer(&stored)};
    values[3] = LLVMRunFunction(engine, LLVMGetFirstFunction(module), 3, values);
    printf("%g %d\n", LLVMGenericValueToFloat(f64, values[3]), stored);
    for (size_t i = 0; i < COUNT(values); i++) LLVMDisposeGenericValue(values[i]);
    LLVMDisposeExecutionEngine(engine);
}

int main(void) {
    start();
    LLVMLinkInMCJIT(), LLVMLinkInInterpreter();
    own_memory();
    compile();
    interpret();
    return finish();
}

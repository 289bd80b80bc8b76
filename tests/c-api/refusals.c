// What irkit refuses, where LLVM has more or would crash. It ends in a fatal error.
#include <llvm-c/Disassembler.h>
#include <llvm-c/LLJIT.h>

#include "support.h"

static void fatal(const char *reason) { printf("fatal: %.*s\n", (int)strcspn(reason, "("), reason); }

static void emit(LLVMModuleRef module) {
    LLVMTargetMachineRef machine = machine_for("x86_64-linux-gnu");
    char *why = NULL;
    SHOW(LLVMTargetMachineEmitToFile(machine, module, "/no/such/folder/a.o", LLVMObjectFile, &why)), print(why);
    LLVMDisposeTargetMachine(machine);
}

// Whether a loop ends with vectors if they are allowed or forbidden.
static int has_vectors(LLVMBool is_allowed) {
    LLVMModuleRef module = parse(
        "define void @f(ptr %p, i64 %n) { entry: br label %loop\n loop: %i = phi i64 [0, %entry], [%next, %loop]\n"
        "%q = getelementptr inbounds i32, ptr %p, i64 %i\n %v = load i32, ptr %q\n %w = add i32 %v, 3\n store i32 %w, "
        "ptr %q\n"
        "%next = add nuw i64 %i, 1\n %more = icmp ult i64 %next, %n\n br i1 %more, label %loop, label %done\n done: "
        "ret void }");
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetLoopVectorization(options, is_allowed);
    LLVMPassBuilderOptionsSetSLPVectorization(options, is_allowed);
    must(LLVMRunPasses(module, "default<O2>", NULL, options));
    return strstr(LLVMPrintModuleToString(module), " x i32>") != NULL;
}

int main(void) {
    start();
    char *why;
    SHOW(LLVMGetTargetFromTriple("wasm32-unknown-unknown", &(LLVMTargetRef){0}, &why)), print(why);
    SHOW(LLVMCreateDisasm("x86_64-linux-gnu", NULL, 0, NULL, NULL) == NULL);
    print(LLVMNormalizeTargetTriple("x86_64-linux-gnu")), print(LLVMNormalizeTargetTriple("thumbv7m-none-eabi"));

    LLVMModuleRef module =
        parse("define i32 @f(i32 %x) { entry: %y = add i32 %x, 1\n br label %next\n next: ret i32 %y }");
    Value f = LLVMGetFirstFunction(module);
    emit(module);
    LLVMInstructionEraseFromParent(find(f, "y"));
    show(LLVMGetFirstInstruction(LLVMGetLastBasicBlock(f)));
    LLVMDeleteBasicBlock(LLVMGetLastBasicBlock(f));
    emit(module);
    SHOW(refused(run_passes(module, "default<O2>"), "invalid"));

    SHOW(has_vectors(1)), SHOW(has_vectors(0));

    LLVMInstallFatalErrorHandler(fatal);
    LLVMGetLinkage(LLVMGetParam(f, 0));
    return 0;
}

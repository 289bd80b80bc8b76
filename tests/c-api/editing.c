// Handles and use lists across edits, links, copies and passes.
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Linker.h>

#include "support.h"

static void show_users(Value value) {
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) show(LLVMGetUser(use));
}

static void edit(void) {
    LLVMModuleRef module = parse("@old = global i32 1\n @new = global i32 2\n @table = constant [2 x ptr] [ptr @old, "
                                 "ptr getelementptr (i8, ptr @old, i64 1)]\n"
                                 "define i32 @f(i32 %x) {\n entry: %a = add i32 %x, 1\n %b = mul i32 %a, %x\n br label "
                                 "%from\n from: br label %last\n"
                                 "last: %p = phi i32 [%b, %from]\n %l = load i32, ptr @old, !note !0\n ret i32 %p }\n"
                                 "define void @g(i32 %a) { from: ret void }\n !0 = !{ptr @old}");
    Value f = LLVMGetNamedFunction(module, "f"), g = LLVMGetNamedFunction(module, "g"), a = find(f, "a");
    Value old = LLVMGetNamedGlobal(module, "old"), table = LLVMGetInitializer(LLVMGetNamedGlobal(module, "table"));
    show_users(LLVMGetParam(f, 0));
    LLVMReplaceAllUsesWith(old, LLVMGetNamedGlobal(module, "new"));
    LLVMDeleteGlobal(old);
    show(table);

    Value copy = LLVMInstructionClone(a);
    LLVMSetValueName2(copy, TEXT("copy"));
    SHOW(LLVMGetInstructionParent(copy) == NULL), show(copy);
    LLVMSetOperand(copy, 0, LLVMGetParam(g, 0));
    LLVMPositionBuilderBefore(b, LLVMGetBasicBlockTerminator(LLVMGetEntryBasicBlock(g)));
    LLVMInsertIntoBuilderWithName(b, copy, "a");

    Block from = LLVMGetNextBasicBlock(LLVMGetEntryBasicBlock(f)),
          other = LLVMInsertBasicBlockInContext(context, from, "other");
    LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(from), LLVMBasicBlockAsValue(other));
    Value jump = LLVMGetFirstInstruction(from);
    LLVMInstructionRemoveFromParent(jump);
    SHOW(LLVMVerifyModule(module, LLVMReturnStatusAction, NULL));
    LLVMPositionBuilderAtEnd(b, other);
    LLVMInsertIntoBuilder(b, jump);
    LLVMRemoveBasicBlockFromParent(from);
    LLVMAppendExistingBasicBlock(g, from);
    LLVMPositionBuilderAtEnd(b, from);
    LLVMBuildUnreachable(b);
    verify(module);

    LLVMModuleRef clone = LLVMCloneModule(module), reread;
    LLVMDisposeModule(module);
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(clone);
    SHOW(LLVMParseBitcodeInContext2(context, bitcode, &reread));
    LLVMDisposeMemoryBuffer(bitcode);
    print(LLVMPrintModuleToString(reread));
}

static void count_errors(LLVMDiagnosticInfoRef diagnostic, void *count) {
    *(int *)count += LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError;
}

static void link(void) {
    LLVMModuleRef module =
        parse("declare void @spare()\n declare i32 @far()\n define internal i32 @near() { ret i32 1 }\n"
              "define i32 @main() { %r = call i32 @far()\n %n = call i32 @near()\n ret i32 %r }");
    Value main = LLVMGetNamedFunction(module, "main"), call = find(main, "r");
    SHOW(LLVMLinkModules2(module,
                          parse("define linkonce void @unused() { ret void }\n define i32 @far() { ret i32 2 }")));
    SHOW(LLVMGetNamedFunction(module, "main") == main && find(main, "r") == call &&
         !LLVMGetNamedFunction(module, "unused"));
    show(LLVMGetCalledValue(call)), show(LLVMGetNamedFunction(module, "spare"));
    int errors = 0;
    LLVMContextSetDiagnosticHandler(context, count_errors, &errors);
    SHOW(LLVMLinkModules2(module, parse("define i32 @main() { ret i32 3 }"))), SHOW(errors);
    LLVMContextSetDiagnosticHandler(context, NULL, NULL);
}

static void optimize(void) {
    LLVMModuleRef module =
        parse("@sink = global i32 0\n define internal i32 @twice(i32 %x) { %y = add i32 %x, %x\n ret i32 %y }\n"
              "declare i32 @opaque(i32)\n define i32 @f(i32 %x) { entry: ret i32 %x }");
    Value f = LLVMGetNamedFunction(module, "f"), twice = LLVMGetNamedFunction(module, "twice"), x = LLVMGetParam(f, 0);
    Block entry = LLVMGetEntryBasicBlock(f);
    LLVMPositionBuilderBefore(b, LLVMGetFirstInstruction(entry));
    // Enough of the function goes for the optimizer to want to number the rest anew.
    Value slot = LLVMBuildAlloca(b, i32, "slot"), value = x;
    for (int i = 0; i < 500; i++) LLVMBuildStore(b, value, slot), value = LLVMBuildLoad2(b, i32, slot, "");
    Value kept =
        LLVMBuildCall2(b, LLVMGlobalGetValueType(f), LLVMGetNamedFunction(module, "opaque"), &value, 1, "kept");
    Value doubled = LLVMBuildCall2(b, LLVMGlobalGetValueType(f), twice, &kept, 1, "doubled");
    Value store = LLVMBuildStore(b, doubled, LLVMGetNamedGlobal(module, "sink"));

    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    must(LLVMRunPassesOnFunction(f, "mem2reg", NULL, options));
    LLVMDisposePassBuilderOptions(options);
    SHOW(LLVMGetFirstInstruction(entry) == kept && LLVMGetNextInstruction(doubled) == store), show_users(kept);
    must(run_passes(module, "cgscc(inline),globaldce"));
    SHOW(!LLVMGetNamedFunction(module, "twice") && LLVMGetOperand(kept, 0) == x &&
         LLVMGetInstructionParent(store) == entry);
    SHOW(refused(run_passes(module, "no-such-pass"), "no-such-pass"));
    verify(module);
}

int main(void) {
    start();
    edit();
    link();
    optimize();
    return finish();
}

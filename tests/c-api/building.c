// What the builder makes, folds and calls things.
#include "support.h"

static void fold_integers(Value address) {
    Value operands[] = {number(i8, 0), number(i8, 1),    number(i8, -1),    number(i8, -128),
                        number(i8, 7), LLVMGetUndef(i8), LLVMGetPoison(i8), LLVMConstPtrToInt(address, i8)};
    LLVMOpcode opcodes[] = {LLVMAdd, LLVMSub,  LLVMMul,  LLVMUDiv, LLVMSDiv, LLVMURem, LLVMSRem,
                            LLVMShl, LLVMLShr, LLVMAShr, LLVMAnd,  LLVMOr,   LLVMXor};
    for (size_t op = 0; op < COUNT(opcodes); op++, puts(""))
        for (size_t pair = 0; pair < COUNT(operands) * COUNT(operands); pair++) {
            Value result =
                LLVMBuildBinOp(b, opcodes[op], operands[pair / COUNT(operands)], operands[pair % COUNT(operands)], "");
            if (LLVMIsAConstantInt(result)) printf("%lld ", LLVMConstIntGetSExtValue(result));
            else
                printf("%c ", LLVMIsPoison(result)     ? 'p'
                              : LLVMIsUndef(result)    ? 'u'
                              : LLVMIsConstant(result) ? 'e'
                                                       : 'i');
            if (!LLVMIsConstant(result)) LLVMInstructionEraseFromParent(result);
        }
}

static void fold_others(Value address) {
    Type f32 = LLVMFloatTypeInContext(context), pair = LLVMStructTypeInContext(context, (Type[]){i32, ptr}, 2, 0);
    Value third = LLVMBuildFDiv(b, LLVMConstReal(f64, 1), LLVMConstRealOfString(f64, "3"), "");
    Value lanes = LLVMConstVector((Value[]){number(i32, 1), number(i32, -2)}, 2);
    Value values[] = {
        third,
        LLVMBuildFPTrunc(b, third, f32, ""),
        LLVMBuildFNeg(b, third, ""),
        LLVMBuildBitCast(b, third, i64, ""),
        LLVMBuildFPToUI(b, LLVMConstReal(f64, -3), i8, ""),
        LLVMBuildSIToFP(b, lanes, LLVMVectorType(f64, 2), ""),
        LLVMBuildFCmp(b, LLVMRealUGT, third, LLVMBuildFDiv(b, LLVMConstNull(f64), LLVMConstNull(f64), ""), ""),
        LLVMBuildICmp(b, LLVMIntSLT, lanes, LLVMConstNull(LLVMTypeOf(lanes)), ""),
        LLVMBuildIsNull(b, address, ""),
        LLVMBuildMul(b, lanes, lanes, ""),
        LLVMBuildExtractElement(b, lanes, number(i32, 2), ""),
        LLVMBuildShuffleVector(b, lanes, lanes, LLVMConstVector((Value[]){number(i32, 3), LLVMGetUndef(i32)}, 2), ""),
        LLVMBuildInsertValue(b, LLVMGetUndef(pair), address, 1, ""),
        LLVMBuildExtractValue(b, LLVMConstNull(pair), 1, ""),
        LLVMBuildStructGEP2(b, pair, address, 0, ""),
        LLVMBuildStructGEP2(b, pair, address, 1, ""),
        LLVMBuildSelect(b, number(i1, 0), third, LLVMGetUndef(f64), ""),
        LLVMSizeOf(pair),
        LLVMAlignOf(pair),
        LLVMConstIntOfString(LLVMInt128TypeInContext(context), "-ffffffffffffffffff", 16),
        LLVMConstArray2(i8, (Value[]){number(i8, 'h'), number(i8, 0)}, 2),
        LLVMConstStringInContext2(context, "", 0, 0),
    };
    for (size_t i = 0; i < COUNT(values); i++) printf("%d ", LLVMGetValueKind(values[i])), show(values[i]);
}

static void build_instructions(LLVMModuleRef module, Value function) {
    Value x = LLVMGetParam(function, 0), p = LLVMGetParam(function, 1);
    Type node = LLVMStructCreateNamed(context, "node"), twin = LLVMStructCreateNamed(context, "node");
    Value heap = LLVMBuildArrayMalloc(b, i64, x, "x"), field = LLVMBuildGEP2(b, node, heap, &x, 1, "x");
    LLVMStructSetBody(node, (Type[]){i8, i64}, 2, 0);
    LLVMStructSetBody(twin, &node, 1, 1);
    Value slot = LLVMBuildAlloca(b, twin, "x"), wide = LLVMBuildIntCast2(b, x, i64, 1, "wide");
    LLVMSetVolatile(LLVMBuildStore(b, wide, field), 1);
    LLVMBuildMemCpy(b, slot, 1, heap, 8, LLVMBuildPtrDiff2(b, i8, p, heap, "size"));
    LLVMBuildAtomicCmpXchg(b, p, x, x, LLVMAtomicOrderingAcquire, LLVMAtomicOrderingMonotonic, 1);
    LLVMBuildAtomicRMWSyncScope(b, LLVMAtomicRMWBinOpUMax, p, wide, LLVMAtomicOrderingRelease,
                                LLVMGetSyncScopeID(context, TEXT("agent")));
    Value real = LLVMBuildSIToFP(b, x, f64, "");
    LLVMSetFastMathFlags(LLVMBuildFAdd(b, real, real, ""), LLVMFastMathNoNaNs | LLVMFastMathAllowContract);

    Value thrower = LLVMAddFunction(module, "work", LLVMFunctionType(none, &ptr, 1, 1)),
          text = LLVMBuildGlobalString(b, "hi", "work");
    Block after = block(function, "x"), caught = block(function, ""), done = block(function, "done");
    LLVMOperandBundleRef bundle = LLVMCreateOperandBundle(TEXT("deopt"), &x, 1);
    Value call = LLVMBuildInvokeWithOperandBundles(b, LLVMGlobalGetValueType(thrower), thrower, &text, 1, after, caught,
                                                   &bundle, 1, "");
    LLVMDisposeOperandBundle(bundle);
    LLVMAddCallSiteAttribute(
        call, 1, LLVMCreateEnumAttribute(context, LLVMGetEnumAttributeKindForName(TEXT("dereferenceable")), 3));
    LLVMPositionBuilderAtEnd(b, caught);
    LLVMSetCleanup(LLVMBuildLandingPad(b, ptr, thrower, 0, "pad"), 1);
    LLVMBuildFree(b, heap);
    LLVMBuildBr(b, done);
    LLVMPositionBuilderAtEnd(b, after);
    Value choice = LLVMBuildSwitch(b, x, done, 1);
    LLVMAddCase(choice, number(i32, 4), done);
    LLVMPositionBuilderAtEnd(b, done);
    Value phi = LLVMBuildPhi(b, i32, "phi");
    LLVMAddIncoming(phi, (Value[]){x, x, number(i32, 0)}, (Block[]){after, after, caught}, 3);
    LLVMBuildRet(b, phi);
    SHOW(LLVMGetNumOperands(call)), SHOW(LLVMGetNumArgOperands(call)), SHOW(LLVMGetNumOperands(choice)),
        SHOW(LLVMGetNumOperands(phi));
    SHOW(LLVMGetSuccessor(call, 1) == caught && LLVMGetOperand(call, 4) == thrower &&
         LLVMGetIncomingBlock(phi, 2) == caught);
    show(x), show(phi), print(LLVMPrintTypeToString(twin));
}

int main(void) {
    start();
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("built", context);
    Value address = LLVMAddGlobal(module, i8, "address");
    Value function = LLVMAddFunction(module, "work", LLVMFunctionType(i32, (Type[]){i32, ptr}, 2, 0));
    LLVMSetValueName2(LLVMGetParam(function, 0), TEXT("x"));
    LLVMPositionBuilderAtEnd(b, block(function, "entry"));
    fold_integers(address);
    fold_others(address);
    SHOW(LLVMVerifyFunction(function, LLVMReturnStatusAction));
    build_instructions(module, function);
    verify(module);
    print(LLVMPrintModuleToString(module));
    return finish();
}

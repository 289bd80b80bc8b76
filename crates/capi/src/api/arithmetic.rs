//! The instructions that only compute: arithmetic, comparisons, casts, and parts of vectors and aggregates.

use irkit_ir::{Flags, FloatPredicate, IntPredicate};

use crate::abi::LLVMOpcode::*;
use crate::abi::*;
use crate::model::fold::{self, Predicate};

const NONE: Flags = Flags::empty();

/// The cast of a pointer to an integer or to another pointer.
pub fn pointer_cast(from: Type, to: Type) -> LLVMOpcode {
    match to.scalar().address_space() {
        None => LLVMPtrToInt,
        space if space != from.scalar().address_space() => LLVMAddrSpaceCast,
        _ => LLVMBitCast,
    }
}

/// The cast between two integers or two floats that their widths call for.
fn by_width(from: Type, to: Type, narrowing: LLVMOpcode, widening: LLVMOpcode) -> LLVMOpcode {
    match from.scalar_bits().cmp(&to.scalar_bits()) {
        std::cmp::Ordering::Greater => narrowing,
        std::cmp::Ordering::Equal => LLVMBitCast,
        std::cmp::Ordering::Less => widening,
    }
}

fn extension(is_signed: bool) -> LLVMOpcode {
    if is_signed { LLVMSExt } else { LLVMZExt }
}

fn with_index(instruction: Value, index: c_uint) -> Value {
    instruction.instruction().extras_mut().indices.push(index);
    instruction
}

/// A mask has lanes of `i32`, whatever the client gives, and poison in those that do not matter.
pub fn shuffle_mask(mask: Value) -> Value {
    let word = mask.context().int_type(32);
    let lane = |index| {
        let given = mask.element(index).expect("the mask of a shuffle must be a constant vector");
        given.as_int().map_or_else(|| word.poison(), |number| word.int(number.low_u64() as i64))
    };
    let (ty, lanes) = (mask.ty.with_scalar(word), mask.ty.member_count().unwrap_or(0));
    if ty.is_scalable() { ty.splat(lane(0)) } else { ty.aggregate(&(0..lanes).map(lane).collect::<Vec<_>>()) }
}

fn mask_of(shuffle: Value) -> Value {
    shuffle.instruction().extra(|extras| extras.labels.first().copied()).expect("the instruction is no shuffle")
}

api! { in "Core";
    fn LLVMBuildAdd(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMAdd, NONE, left, right, name)
    }
    fn LLVMBuildNSWAdd(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMAdd, Flags::NSW, left, right, name)
    }
    fn LLVMBuildNUWAdd(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMAdd, Flags::NUW, left, right, name)
    }
    fn LLVMBuildFAdd(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMFAdd, NONE, left, right, name)
    }
    fn LLVMBuildSub(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMSub, NONE, left, right, name)
    }
    fn LLVMBuildNSWSub(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMSub, Flags::NSW, left, right, name)
    }
    fn LLVMBuildNUWSub(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMSub, Flags::NUW, left, right, name)
    }
    fn LLVMBuildFSub(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMFSub, NONE, left, right, name)
    }
    fn LLVMBuildMul(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMMul, NONE, left, right, name)
    }
    fn LLVMBuildNSWMul(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMMul, Flags::NSW, left, right, name)
    }
    fn LLVMBuildNUWMul(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMMul, Flags::NUW, left, right, name)
    }
    fn LLVMBuildFMul(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMFMul, NONE, left, right, name)
    }
    fn LLVMBuildUDiv(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMUDiv, NONE, left, right, name)
    }
    fn LLVMBuildExactUDiv(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMUDiv, Flags::EXACT, left, right, name)
    }
    fn LLVMBuildSDiv(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMSDiv, NONE, left, right, name)
    }
    fn LLVMBuildExactSDiv(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMSDiv, Flags::EXACT, left, right, name)
    }
    fn LLVMBuildFDiv(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMFDiv, NONE, left, right, name)
    }
    fn LLVMBuildURem(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMURem, NONE, left, right, name)
    }
    fn LLVMBuildSRem(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMSRem, NONE, left, right, name)
    }
    fn LLVMBuildFRem(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMFRem, NONE, left, right, name)
    }
    fn LLVMBuildShl(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMShl, NONE, left, right, name)
    }
    fn LLVMBuildLShr(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMLShr, NONE, left, right, name)
    }
    fn LLVMBuildAShr(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMAShr, NONE, left, right, name)
    }
    fn LLVMBuildAnd(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMAnd, NONE, left, right, name)
    }
    fn LLVMBuildOr(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMOr, NONE, left, right, name)
    }
    fn LLVMBuildXor(builder: Builder, left: Value, right: Value, name: Str) -> Value {
        builder.binary(LLVMXor, NONE, left, right, name)
    }
    fn LLVMBuildBinOp(builder: Builder, opcode: LLVMOpcode, left: Value, right: Value, name: Str) -> Value {
        assert!(opcode.as_binary().is_some(), "{opcode:?} is no binary operation");
        builder.binary(opcode, NONE, left, right, name)
    }
    fn LLVMBuildNeg(builder: Builder, value: Value, name: Str) -> Value {
        LLVMBuildSub(builder, value.ty.zero(), value, name)
    }
    fn LLVMBuildNSWNeg(builder: Builder, value: Value, name: Str) -> Value {
        LLVMBuildNSWSub(builder, value.ty.zero(), value, name)
    }
    fn LLVMBuildNUWNeg(builder: Builder, value: Value, name: Str) -> Value {
        LLVMBuildNUWSub(builder, value.ty.zero(), value, name)
    }
    fn LLVMBuildNot(builder: Builder, value: Value, name: Str) -> Value {
        LLVMBuildXor(builder, value, value.ty.int(-1), name)
    }
    fn LLVMBuildFNeg(builder: Builder, value: Value, name: Str) -> Value {
        fold::negate(value).unwrap_or_else(|| builder.plain(LLVMFNeg, value.ty, &[value], name))
    }
    fn LLVMBuildFreeze(builder: Builder, value: Value, name: Str) -> Value {
        builder.plain(LLVMFreeze, value.ty, &[value], name)
    }
    fn LLVMBuildIsNull(builder: Builder, value: Value, name: Str) -> Value {
        builder.compare(Predicate::Int(IntPredicate::Eq), value, value.ty.zero(), name)
    }
    fn LLVMBuildIsNotNull(builder: Builder, value: Value, name: Str) -> Value {
        builder.compare(Predicate::Int(IntPredicate::Ne), value, value.ty.zero(), name)
    }
    fn LLVMBuildICmp(builder: Builder, predicate: LLVMIntPredicate, left: Value, right: Value, name: Str) -> Value {
        let predicate = IntPredicate::ALL[predicate as usize - LLVMIntPredicate::LLVMIntEQ as usize];
        builder.compare(Predicate::Int(predicate), left, right, name)
    }
    fn LLVMBuildFCmp(builder: Builder, predicate: LLVMRealPredicate, left: Value, right: Value, name: Str) -> Value {
        builder.compare(Predicate::Float(FloatPredicate::ALL[predicate as usize]), left, right, name)
    }
    fn LLVMBuildSelect(builder: Builder, condition: Value, if_true: Value, if_false: Value, name: Str) -> Value {
        fold::select(condition, if_true, if_false)
            .unwrap_or_else(|| builder.plain(LLVMSelect, if_true.ty, &[condition, if_true, if_false], name))
    }

    fn LLVMBuildTrunc(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMTrunc, value, ty, name)
    }
    fn LLVMBuildZExt(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMZExt, value, ty, name)
    }
    fn LLVMBuildSExt(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMSExt, value, ty, name)
    }
    fn LLVMBuildFPToUI(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMFPToUI, value, ty, name)
    }
    fn LLVMBuildFPToSI(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMFPToSI, value, ty, name)
    }
    fn LLVMBuildUIToFP(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMUIToFP, value, ty, name)
    }
    fn LLVMBuildSIToFP(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMSIToFP, value, ty, name)
    }
    fn LLVMBuildFPTrunc(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMFPTrunc, value, ty, name)
    }
    fn LLVMBuildFPExt(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMFPExt, value, ty, name)
    }
    fn LLVMBuildPtrToInt(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMPtrToInt, value, ty, name)
    }
    fn LLVMBuildIntToPtr(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMIntToPtr, value, ty, name)
    }
    fn LLVMBuildBitCast(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMBitCast, value, ty, name)
    }
    fn LLVMBuildAddrSpaceCast(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(LLVMAddrSpaceCast, value, ty, name)
    }
    fn LLVMBuildZExtOrBitCast(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(by_width(value.ty, ty, LLVMZExt, LLVMZExt), value, ty, name)
    }
    fn LLVMBuildSExtOrBitCast(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(by_width(value.ty, ty, LLVMSExt, LLVMSExt), value, ty, name)
    }
    fn LLVMBuildTruncOrBitCast(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(by_width(value.ty, ty, LLVMTrunc, LLVMTrunc), value, ty, name)
    }
    fn LLVMBuildPointerCast(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(pointer_cast(value.ty, ty), value, ty, name)
    }
    fn LLVMBuildFPCast(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        builder.cast(by_width(value.ty, ty, LLVMFPTrunc, LLVMFPExt), value, ty, name)
    }
    fn LLVMBuildIntCast(builder: Builder, value: Value, ty: Type, name: Str) -> Value {
        LLVMBuildIntCast2(builder, value, ty, true, name)
    }
    fn LLVMBuildIntCast2(builder: Builder, value: Value, ty: Type, is_signed: bool, name: Str) -> Value {
        builder.cast(by_width(value.ty, ty, LLVMTrunc, extension(is_signed)), value, ty, name)
    }
    fn LLVMBuildCast(builder: Builder, opcode: LLVMOpcode, value: Value, ty: Type, name: Str) -> Value {
        assert!(opcode.is_cast(), "{opcode:?} is no cast");
        builder.cast(opcode, value, ty, name)
    }
    fn LLVMGetCastOpcode(value: Value, is_signed: bool, ty: Type, becomes_signed: bool) -> LLVMOpcode {
        use crate::model::Shape::{Float, Int, Pointer};
        let is_lanewise = ty.is_vector() && ty.shape == value.ty.shape;
        let (from, to) = if is_lanewise { (value.ty.scalar(), ty.scalar()) } else { (value.ty, ty) };
        match (&from.shape, &to.shape) {
            (Int(_), Int(_)) => by_width(from, to, LLVMTrunc, extension(is_signed)),
            (Float(_), Float(_)) => by_width(from, to, LLVMFPTrunc, LLVMFPExt),
            (Float(_), Int(_)) => if becomes_signed { LLVMFPToSI } else { LLVMFPToUI },
            (Int(_), Float(_)) => if is_signed { LLVMSIToFP } else { LLVMUIToFP },
            (Int(_), Pointer(_)) => LLVMIntToPtr,
            (Pointer(_), Int(_) | Pointer(_)) => pointer_cast(from, to),
            _ => LLVMBitCast,
        }
    }

    fn LLVMBuildExtractElement(builder: Builder, vector: Value, index: Value, name: Str) -> Value {
        fold::extract_element(vector, index)
            .unwrap_or_else(|| builder.plain(LLVMExtractElement, vector.ty.scalar(), &[vector, index], name))
    }
    fn LLVMBuildInsertElement(builder: Builder, vector: Value, element: Value, index: Value, name: Str) -> Value {
        fold::insert_element(vector, element, index)
            .unwrap_or_else(|| builder.plain(LLVMInsertElement, vector.ty, &[vector, element, index], name))
    }
    fn LLVMBuildShuffleVector(builder: Builder, first: Value, second: Value, mask: Value, name: Str) -> Value {
        let mask = shuffle_mask(mask);
        fold::shuffle(first, second, mask).unwrap_or_else(|| {
            let ty = mask.ty.with_scalar(first.ty.scalar());
            let shuffle = builder.plain(LLVMShuffleVector, ty, &[first, second], name);
            shuffle.instruction().extras_mut().labels.push(mask);
            shuffle
        })
    }
    fn LLVMGetNumMaskElements(shuffle: Value) -> c_uint { mask_of(shuffle).ty.member_count().unwrap_or(0) as c_uint }
    fn LLVMGetUndefMaskElem() -> c_int { -1 }
    fn LLVMGetMaskValue(shuffle: Value, lane: c_uint) -> c_int {
        let index = mask_of(shuffle).element(lane.into()).and_then(Value::as_int);
        index.map_or(LLVMGetUndefMaskElem(), |index| index.low_u64() as c_int)
    }
    fn LLVMBuildExtractValue(builder: Builder, aggregate: Value, index: c_uint, name: Str) -> Value {
        let ty = aggregate.ty.member(index.into()).expect("the aggregate has no member of that number");
        let folded = aggregate.element(index.into());
        folded.unwrap_or_else(|| with_index(builder.plain(LLVMExtractValue, ty, &[aggregate], name), index))
    }
    fn LLVMBuildInsertValue(builder: Builder, aggregate: Value, member: Value, index: c_uint, name: Str) -> Value {
        let build = || with_index(builder.plain(LLVMInsertValue, aggregate.ty, &[aggregate, member], name), index);
        fold::insert_value(aggregate, member, index.into()).unwrap_or_else(build)
    }
    fn LLVMGetNumIndices(value: Value) -> c_uint {
        match value.opcode() {
            Some(LLVMExtractValue | LLVMInsertValue) => {
                value.instruction().extra(|extras| extras.indices.len()) as c_uint
            }
            _ => value.operand_count().saturating_sub(1) as c_uint,
        }
    }
    fn LLVMGetIndices(value: Value) -> *const c_uint { value.instruction().extras_mut().indices.as_ptr() }
}

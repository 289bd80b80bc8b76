//! The System V calling convention as LLVM applies it to IR, and its variants.

pub mod windows;

use irkit_codegen::isa::abi::{Convention, Location, Passing, Piece, Signature};
use irkit_codegen::isa::{Abi, Isa};
use irkit_codegen::machine::{PReg, Units};
use irkit_codegen::{Result, unsupported};
use irkit_ir::{Align, AttrKind, BinaryOp, Builder, CallingConv, CastOp, DataLayout, IntPredicate, Type, Value};

use crate::X86Isa;
use crate::features::Features;
use crate::registers::*;
use crate::select::vector_length;

/// Windows' convention.
pub const WIN64: CallingConv = CallingConv(79);
pub const STACK_ALIGN: Align = Align::covering(16);
const WORD_ALIGN: Align = Align::covering(8);

pub const GENERAL_ARGUMENTS: &[PReg] = &[RDI, RSI, RDX, RCX, R8, R9];
pub const XMM_ARGUMENTS: &[PReg] = &[xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5), xmm(6), xmm(7)];
const GHC_GENERAL_ARGUMENTS: &[PReg] = &[R13, RBP, R12, RBX, R14, RSI, RDI, R8, R9, R15];
const PRESERVE_NONE: CallingConv = CallingConv(21);
/// Those that a call of the usual convention keeps come first. LLVM goes on with `r11` and `rax`, which prologues and
/// tail calls need here.
const PRESERVE_NONE_ARGUMENTS: &[PReg] = &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9];
/// What a call of the usual convention may change.
pub const CLOBBERS: Units = GENERAL_UNITS.without(CALLEE_SAVED).union(XMM_UNITS).union(NEVER_KEPT);
/// No convention keeps what came with AVX.
pub const NEVER_KEPT: Units = HIGH_XMM_UNITS.union(MASK_UNITS).union(UPPER_PARTS);

/// The members of a `va_list`: the offsets of the next general and `xmm` register in the save area, the next stack
/// argument, and the save area.
pub const VA_LIST_MEMBERS: [i64; 4] = [0, 4, 8, 16];
/// Where the general registers end in the save area, and where the `xmm` registers do.
pub const SAVE_AREA_ENDS: [i32; 2] = [48, 176];

pub fn save_area_offset(register: PReg) -> i32 {
    match GENERAL_ARGUMENTS.iter().position(|&argument| argument == register) {
        Some(number) => 8 * number as i32,
        None => SAVE_AREA_ENDS[0] + 16 * i32::from(register.0 - xmm(0).0),
    }
}

fn is_general(ty: Type) -> bool {
    ty.is_int() || ty.is_pointer()
}

fn is_swift(convention: Convention) -> bool {
    matches!(convention.id, CallingConv::SWIFT | CallingConv::SWIFT_TAIL)
}

/// The register that an attribute gives a parameter.
fn dedicated_register(piece: &Piece, convention: Convention) -> Option<PReg> {
    let has = |kind| piece.attrs.has(kind);
    let choices = [
        (has(AttrKind::Nest), R10),
        (has(AttrKind::SwiftSelf), R13),
        (has(AttrKind::SwiftAsync), R14),
        (has(AttrKind::SRet) && is_swift(convention), RAX),
    ];
    choices.into_iter().find(|choice| choice.0 && is_general(piece.ty)).map(|choice| choice.1)
}

fn clobbers(signature: &Signature) -> Result<Units> {
    let results = signature.result_registers();
    Ok(match signature.convention.id {
        CallingConv::C | CallingConv::FAST | CallingConv::SWIFT | CallingConv::X86_64_SYSV | CallingConv::TAIL => {
            CLOBBERS
        }
        CallingConv::SWIFT_TAIL => CLOBBERS | R13.bit() | R14.bit(),
        CallingConv::GHC => GENERAL_UNITS | XMM_UNITS,
        PRESERVE_NONE => GENERAL_UNITS & !RBP.bit() | XMM_UNITS,
        CallingConv::COLD => RAX.bit() | results,
        CallingConv::PRESERVE_MOST => R11.bit() | XMM_UNITS | results,
        CallingConv::PRESERVE_ALL => R11.bit() | results,
        CallingConv::CXX_FAST_TLS => RAX.bit() | RDI.bit() | XMM_UNITS | results,
        CallingConv(number) => unsupported!("the calling convention {number}"),
    })
}

impl Abi for X86Isa {
    fn passing(&self, ty: Type, convention: Convention, is_result: bool, layout: &DataLayout) -> Result<Passing> {
        let bits = layout.bits(ty);
        Ok(match ty {
            _ if ty.is_pointer() => Passing::Direct,
            _ if ty.is_int() => Passing::in_words(bits, Type::I64),
            _ if self.features.contains(Features::SOFT_FLOAT) && ty.is_vector() => Passing::Lanes,
            _ if self.features.contains(Features::SOFT_FLOAT) => Passing::in_words(bits, Type::I64),
            _ if !self.features.contains(Features::SSE2) => unsupported!("passing {ty} without SSE2"),
            _ if let Some(passing) = windows::passing(ty).filter(|_| convention.id == WIN64 && !is_result) => passing,
            Type::HALF | Type::BFLOAT => Passing::Bits { ty: Type::FLOAT, count: 1 },
            Type::FP128 => Passing::Bits { ty: Type::vector(Type::I64, 2), count: 1 },
            _ if ty.is_float() && self.class_of(ty).is_some() => Passing::Direct,
            _ if ty.is_float() => unsupported!("passing {ty}"),
            _ => {
                let (lanes, is_short) = (ty.lanes().unwrap_or(1), matches!(ty.scalar(), Type::HALF | Type::BFLOAT));
                let element = if is_short { Type::I16 } else { ty.scalar() };
                let longest = 8 * u32::from(self.longest_passed);
                match Passing::in_vector_registers(ty.with_scalar(element), longest, layout) {
                    _ if (element, lanes) == (Type::I1, 64) => match self.features.contains(Features::AVX512BW) {
                        true => Passing::Vectors { ty: Type::vector(Type::I8, longest / 8), count: 512 / longest },
                        false => Passing::Lanes,
                    },
                    _ if is_short && lanes < 8 => Passing::Vectors { ty: Type::vector(element, 8), count: 1 },
                    Passing::Direct if element != ty.scalar() => {
                        Passing::Vectors { ty: ty.with_scalar(element), count: 1 }
                    }
                    passing => passing,
                }
            }
        })
    }

    fn assign_results(&self, convention: Convention, results: &mut [Piece]) -> bool {
        let mut general = [RAX, RDX, RCX, R8].into_iter().take(if is_swift(convention) { 4 } else { 3 });
        let (mut next_xmm, mut x87) = (0, 0..2);
        for piece in results {
            let is_scalar = matches!(piece.leaf.scalar(), Type::FLOAT | Type::DOUBLE) && !piece.ty.is_vector();
            let xmm_count = match piece.leaf {
                _ if is_swift(convention) => 4,
                Type::HALF | Type::BFLOAT => 3,
                _ => {
                    if piece.ty.is_vector() && piece.leaf != Type::FP128 {
                        4
                    } else {
                        2
                    }
                }
            };
            let location = if is_general(piece.ty) {
                general.next().map(Location::Register)
            } else if piece.ty != Type::X86_FP80 && next_xmm < xmm_count {
                next_xmm += 1;
                Some(Location::Register(xmm(next_xmm - 1)))
            } else {
                x87.next().filter(|_| is_scalar || piece.ty == Type::X86_FP80).map(Location::Special)
            };
            let Some(location) = location else { return false };
            piece.location = location;
        }
        true
    }

    fn assign_params(&self, signature: &mut Signature, layout: &DataLayout) -> Result<()> {
        let convention = signature.convention;
        let is_ghc = convention.id == CallingConv::GHC;
        let general_count = || signature.params.iter().filter(|piece| is_general(piece.ty)).count();
        let (mut general, mut vector) = match convention.id {
            WIN64 => {
                windows::assign_params(signature);
                return Ok(());
            }
            CallingConv::GHC => (GHC_GENERAL_ARGUMENTS, &XMM_ARGUMENTS[1..7]),
            PRESERVE_NONE if convention.variadic || general_count() > PRESERVE_NONE_ARGUMENTS.len() => {
                unsupported!("more than ten integers, or unnamed arguments, in the convention preserve_none")
            }
            PRESERVE_NONE => (PRESERVE_NONE_ARGUMENTS, XMM_ARGUMENTS),
            _ => (GENERAL_ARGUMENTS, XMM_ARGUMENTS),
        };
        let mut is_pair_on_stack = false;
        for index in 0..signature.params.len() {
            let piece = signature.params[index];
            let mut on_stack = |size, align: Align| {
                Location::Stack(signature.reserve_stack(WORD_ALIGN.round_up(size), align.max(WORD_ALIGN)))
            };
            let (is_pair, dedicated) = (
                piece.whole == Type::I128,
                if piece.attrs.is_empty() { None } else { dedicated_register(&piece, convention) },
            );
            is_pair_on_stack = is_pair && if piece.index == 0 { general.len() < 2 } else { is_pair_on_stack };
            let free = if is_general(piece.ty) { &mut general } else { &mut vector };
            let location = if let Some((size, align)) = piece.by_value(layout) {
                on_stack(size.max(8), align)
            } else if let Some(register) = dedicated {
                Location::Register(register)
            } else if let Some(&register) = (piece.ty != Type::X86_FP80
                && !is_pair_on_stack
                && !(convention.variadic && vector_length(piece.ty) > 16))
                .then(|| free.split_off_first())
                .flatten()
            {
                Location::Register(register)
            } else if piece.ty.is_vector() || piece.ty == Type::X86_FP80 {
                on_stack(vector_length(piece.ty).into(), Align::covering(vector_length(piece.ty).into()))
            } else {
                on_stack(8, if is_pair && piece.index == 0 { STACK_ALIGN } else { WORD_ALIGN })
            };
            signature.params[index].location = location;
            if piece.attrs.has(AttrKind::SRet) && !is_swift(convention) {
                signature.returned_pointer = Some(RAX);
            }
        }
        if is_ghc && signature.stack_size > 0 {
            unsupported!("stack arguments in the calling convention {}", convention.id.0);
        }
        if signature.callee_pops {
            if signature.stack_align > STACK_ALIGN {
                unsupported!("an over-aligned argument in the calling convention {}", convention.id.0);
            }
            // As in LLVM, the arguments and the return address together keep the stack aligned.
            signature.stack_size = STACK_ALIGN.round_up(signature.stack_size + 8) - 8;
        }
        if convention.variadic {
            let vector =
                if self.features.contains(Features::SSE2) && !self.features.contains(Features::NO_IMPLICIT_FLOAT) {
                    vector
                } else {
                    &[]
                };
            // `al` tells the callee how many vector registers there are.
            signature.spare_registers = Units::of(general) | Units::of(vector) | RAX.bit();
        }
        signature.clobbers = clobbers(signature)? | NEVER_KEPT;
        Ok(())
    }

    fn has_word_list(&self, convention: CallingConv) -> bool {
        convention == WIN64
    }

    fn callee_pops(&self, convention: Convention) -> bool {
        let is_promised = convention.id == CallingConv::FAST && self.guarantees_tail_calls;
        (is_promised || matches!(convention.id, CallingConv::TAIL | CallingConv::SWIFT_TAIL)) && !convention.variadic
    }

    fn va_arg(&self, builder: &mut Builder, list: Value, ty: Type, layout: &DataLayout) -> Result<Value> {
        let size = layout.alloc_size(ty);
        if ty.is_aggregate()
            || size > 16
            || ty.is_vector() && size < 16 && ty.lanes() > Some(1) && layout.bits(ty.scalar()) < 8
        {
            unsupported!("va_arg of the type {ty}");
        }
        let [general_next, vector_next, stack_next, save_area] = VA_LIST_MEMBERS;
        let in_general = is_general(ty)
            || ty.lanes() == Some(1) && is_general(ty.scalar())
            || self.features.contains(Features::SOFT_FLOAT);
        let stack_size = if ty.is_vector() && ty.lanes() > Some(1) { 16 } else { WORD_ALIGN.round_up(size) } as i64;
        let stack_field = builder.offset(list, stack_next);
        let old_stack = builder.load(Type::PTR, stack_field, WORD_ALIGN);
        let mut address = old_stack;
        if stack_size == 16 {
            let number = builder.cast(CastOp::PtrToInt, address, Type::I64);
            let number = builder.binary_int(BinaryOp::Add, number, 15);
            let number = builder.binary_int(BinaryOp::And, number, -16);
            address = builder.cast(CastOp::IntToPtr, number, Type::PTR);
        }
        let mut new_stack = builder.offset(address, stack_size);
        if ty != Type::X86_FP80 {
            let (member, end, step) = if in_general {
                (general_next, SAVE_AREA_ENDS[0], stack_size)
            } else {
                (vector_next, SAVE_AREA_ENDS[1], 16)
            };
            let (field, area_field) = (builder.offset(list, member), builder.offset(list, save_area));
            let (used, area) =
                (builder.load(Type::I32, field, Align::covering(4)), builder.load(Type::PTR, area_field, WORD_ALIGN));
            let fits = builder.icmp_int(IntPredicate::Ule, used, i64::from(end) - step);
            let (in_area, more) = (builder.gep(Type::I8, area, &[used]), builder.binary_int(BinaryOp::Add, used, step));
            let used = builder.select(fits, more, used);
            builder.store(used, field, Align::covering(4));
            (address, new_stack) = (builder.select(fits, in_area, address), builder.select(fits, old_stack, new_stack));
        }
        builder.store(new_stack, stack_field, WORD_ALIGN);
        Ok(builder.load(ty, address, WORD_ALIGN))
    }
}

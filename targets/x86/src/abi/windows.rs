//! Windows' convention, which `ms_abi` gives a function of an ELF program.
//!
//! Each parameter is one word. The first four are in registers by their position, whatever their kind, and the caller
//! keeps a word of the stack for each of them all the same. What is larger than a word is passed by its address.

use irkit_codegen::isa::abi::{Location, Passing, Signature};
use irkit_codegen::machine::{PReg, Units};
use irkit_ir::{AttrKind, Type};

use crate::registers::*;

const GENERAL_ARGUMENTS: [PReg; 4] = [RCX, RDX, R8, R9];
pub const CLOBBERS: Units =
    Units::of(&[RAX, RCX, RDX, R8, R9, R10, R11, xmm(0), xmm(1), xmm(2), xmm(3), xmm(4), xmm(5)]);

/// For the types of parameters that System V passes in another way.
pub fn passing(ty: Type) -> Option<Passing> {
    let is_large = matches!(ty, Type::X86_FP80 | Type::FP128) || ty.lanes() > Some(1);
    is_large.then_some(Passing::Indirect(ty))
}

pub fn assign_params(signature: &mut Signature) {
    let mut position = 0;
    for piece in &mut signature.params {
        let is_general = piece.ty.is_int() || piece.ty.is_pointer();
        if is_general && piece.attrs.has(AttrKind::Nest) {
            piece.location = Location::Register(R10);
            continue;
        }
        piece.location = match GENERAL_ARGUMENTS.get(position) {
            Some(&register) if is_general => Location::Register(register),
            Some(_) => Location::Register(xmm(position as u8)),
            None => Location::Stack(8 * position as u64),
        };
        position += 1;
    }
    signature.returned_pointer = signature.params.iter().any(|piece| piece.attrs.has(AttrKind::SRet)).then_some(RAX);
    signature.stack_size = 8 * position.max(GENERAL_ARGUMENTS.len()) as u64;
    signature.copies_by_address = true;
    if signature.convention.variadic {
        signature.spare_registers = Units::of(GENERAL_ARGUMENTS.get(position..).unwrap_or_default());
    }
    signature.clobbers = CLOBBERS | super::NEVER_KEPT;
}

/// Where among the stack arguments the word of a general register is.
pub fn home(register: PReg) -> i32 {
    8 * GENERAL_ARGUMENTS.iter().position(|&known| known == register).expect("it passes an argument") as i32
}

/// Where among the stack arguments the unnamed ones start, once the prologue has stored those in registers.
pub fn first_unnamed(signature: &Signature) -> i64 {
    signature.spare_registers.iter().map(home).min().map_or(signature.stack_size as i64, i64::from)
}

/// A variadic callee does not know the kinds of its arguments, so a float is also in the general register of its position.
pub fn general_twin(register: PReg) -> Option<PReg> {
    GENERAL_ARGUMENTS.get(usize::from(register.0.checked_sub(xmm(0).0)?)).copied()
}

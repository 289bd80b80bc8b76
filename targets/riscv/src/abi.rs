//! The conventions LP64 and LP64D, as LLVM applies them to IR, and LLVM's own `fastcc`.

use irkit_codegen::isa::abi::{Convention, Location, Passing, Piece, Signature};
use irkit_codegen::isa::{Abi, Isa};
use irkit_codegen::machine::{PReg, Units};
use irkit_codegen::{Result, unsupported};
use irkit_ir::{Align, AttrKind, BinaryOp, Builder, CallingConv, CastOp, DataLayout, Type, Value};

use crate::RiscVIsa;
use crate::registers::*;

pub const STACK_ALIGN: Align = Align::covering(16);
const WORD_ALIGN: Align = Align::covering(8);

/// The argument registers of a kind that are not taken yet. Their units are in the order in which they are taken.
struct Free(std::ops::Range<u8>);

impl Free {
    fn of(first: PReg, count: u8) -> Free {
        Free(first.0..first.0 + count)
    }

    fn take(&mut self) -> Option<PReg> {
        self.0.next().map(PReg)
    }
}

/// Whether a piece starts two words that are aligned as one.
fn starts_aligned_pair(piece: &Piece, layout: &DataLayout) -> bool {
    let (ty, is_first) =
        if piece.whole.is_vector() { (piece.whole, piece.starts_whole) } else { (piece.leaf, piece.index == 0) };
    is_first && layout.alloc_size(ty) == 16 && layout.abi_align(ty) == STACK_ALIGN
}

impl Abi for RiscVIsa {
    /// A value that LLVM would cut into more than two words of integers is passed by the address of those words.
    fn passing(&self, ty: Type, convention: Convention, is_result: bool, layout: &DataLayout) -> Result<Passing> {
        let (element, is_fast) = (ty.scalar(), convention.id == CallingConv::FAST && !is_result);
        let (bits, is_float) = (layout.bits(element), element.is_float() && self.class_of(element).is_some());
        let Some(lanes) = ty.lanes() else {
            return Ok(match ty {
                _ if ty.is_pointer() || is_float && (self.passes_floats || is_fast) => Passing::Direct,
                _ if bits > 128 && !is_fast => Passing::Indirect(Type::int(bits.next_multiple_of(64) as u32)),
                _ => Passing::in_words(bits, Type::I64),
            });
        };
        let in_words = if bits > 64 && !element.is_int() || element.is_pointer() {
            ty
        } else {
            ty.with_scalar(Type::int(bits.next_power_of_two().max(64) as u32))
        };
        Ok(match u64::from(lanes) * layout.bits(in_words.scalar()) {
            _ if is_float && bits > 16 => Passing::Lanes,
            _ if element.is_float() && bits <= 64 => Passing::Widened(ty.with_scalar(Type::int(bits as u32))),
            _ if is_fast && bits > 128 && ty != in_words => Passing::Widened(in_words),
            _ if is_fast => Passing::Lanes,
            129.. => Passing::Indirect(in_words),
            _ if lanes == 1 || bits <= 32 => Passing::Lanes,
            _ if ty != in_words => Passing::Widened(in_words),
            _ => Passing::Bits { ty: Type::I64, count: 2 },
        })
    }

    fn assign_results(&self, _: Convention, results: &mut [Piece]) -> bool {
        let mut free = [Free::of(A0, 2), Free::of(FA0, 2)];
        results.len() <= 2
            && results.iter_mut().all(|piece| {
                let register = free[usize::from(piece.ty.is_float())].take();
                register.map(|register| piece.location = Location::Register(register)).is_some()
            })
    }

    fn assign_params(&self, signature: &mut Signature, layout: &DataLayout) -> Result<()> {
        let is_fast = match signature.convention.id {
            CallingConv::C | CallingConv::COLD => false,
            CallingConv::FAST if !signature.convention.variadic => true,
            CallingConv::FAST => unsupported!("a variadic function in fastcc"),
            other => unsupported!("the calling convention {}", other.0),
        };
        let (mut general, mut floats) =
            (Free::of(A0, if is_fast { 12 } else { 8 }), Free::of(FA0, if is_fast { 20 } else { 8 }));
        for index in 0..signature.params.len() {
            let piece = signature.params[index];
            if let Some((_, align)) = piece.by_value(layout).filter(|copy| copy.1 > STACK_ALIGN) {
                unsupported!("a byval argument aligned to {} bytes", align.bytes());
            }
            if piece.is_extra && general.0.start % 2 == 1 && starts_aligned_pair(&piece, layout) {
                general.take();
            }
            let register = match piece.ty.is_float() {
                _ if piece.attrs.has(AttrKind::Nest) => Some(T2),
                true if is_fast => floats.take(),
                true if !piece.is_extra => floats.take().or_else(|| general.take()),
                _ => general.take(),
            };
            let location = register.map(Location::Register).unwrap_or_else(|| {
                let size = if is_fast && piece.ty.is_float() && piece.ty != Type::DOUBLE { 4 } else { 8 };
                let is_pair = !is_fast && (piece.index, piece.count) == (0, 2);
                let align = if is_pair { layout.abi_align(piece.leaf).max(WORD_ALIGN) } else { Align::covering(size) };
                Location::Stack(signature.reserve_stack(size, align))
            });
            signature.params[index].location = location;
        }
        if signature.convention.variadic {
            signature.spare_registers = general.0.map(PReg).collect();
        }
        let file = &self.facts().registers;
        signature.clobbers = file.allocatable().without(file.callee_saved) | Units::of(&[RETURN_ADDRESS]);
        signature.copies_by_address = true;
        Ok(())
    }

    fn va_arg(&self, builder: &mut Builder, list: Value, ty: Type, layout: &DataLayout) -> Result<Value> {
        if ty.is_aggregate() || ty.is_vector() {
            unsupported!("va_arg of the type {ty}");
        }
        let (mut next, size) = (builder.load(Type::PTR, list, WORD_ALIGN), layout.alloc_size(ty));
        if size == 16 {
            let address = builder.cast(CastOp::PtrToInt, next, Type::I64);
            let padding = builder.binary_int(BinaryOp::And, address, 8);
            next = builder.gep(Type::I8, next, &[padding]);
        }
        let after = builder.offset(next, if size == 16 { 16 } else { 8 });
        builder.store(after, list, WORD_ALIGN);
        let place = if size > 16 { builder.load(Type::PTR, next, WORD_ALIGN) } else { next };
        Ok(builder.load(ty, place, WORD_ALIGN))
    }
}

//! The AAPCS64 and Apple's variant of it, as LLVM applies them to IR.

use irkit_codegen::isa::abi::{Convention, Location, Passing, Piece, Signature};
use irkit_codegen::isa::{Abi, Isa};
use irkit_codegen::machine::{PReg, Units};
use irkit_codegen::platform::features::aarch64::Features;
use irkit_codegen::{Result, unsupported};
use irkit_ir::{
    Align, AttrKind, BinaryOp, Builder, CallingConv, CastOp, DataLayout, IntPredicate, Type, TypeKind, Value,
};

use crate::AArch64Isa;
use crate::registers::*;

pub const STACK_ALIGN: Align = Align::covering(16);
const WORD_ALIGN: Align = Align::covering(8);

const PRESERVE_MOST: CallingConv = CallingConv(14);
const CXX_FAST_TLS: CallingConv = CallingConv(17);

/// The members of the AAPCS64's `va_list`: the next stack argument, and for general and for vector registers the end of
/// their copies and the negative offset of the next one.
pub const NEXT_ON_STACK: i64 = 0;
pub const AREA_ENDS: [i64; 2] = [8, 16];
pub const AREA_OFFSETS: [i64; 2] = [24, 28];

/// How many general and how many vector registers are taken.
#[derive(Default)]
struct Taken([u8; 2]);

/// 0 for general registers, and 1 for vector registers.
fn kind_of(ty: Type) -> usize {
    usize::from(ty.is_vector() || ty.is_float())
}

impl Taken {
    fn take(&mut self, ty: Type) -> Option<Location> {
        let taken = &mut self.0[kind_of(ty)];
        let register = (*taken < 8).then(|| PReg([X0, V0][kind_of(ty)].0 + *taken))?;
        *taken += 1;
        Some(Location::Register(register))
    }
}

/// A vector whose lanes fill at most half of the register in which it travels.
fn is_short_vector(piece: &Piece) -> bool {
    piece.ty.is_vector()
        && piece.leaf.primitive_bits().is_some_and(|bits| bits <= 64)
        && piece.leaf.scalar().primitive_bits() == piece.ty.scalar().primitive_bits()
}

fn size_of(piece: &Piece, layout: &DataLayout) -> u64 {
    if is_short_vector(piece) { 8 } else { layout.store_size(piece.ty) }
}

/// Whether the pieces of a parameter are all in registers or all on the stack, as those of a homogeneous aggregate are.
fn is_block(pieces: &[Piece]) -> bool {
    let leaf = |piece: &Piece| if piece.leaf.is_pointer() { Type::I64 } else { piece.leaf };
    matches!(pieces[0].whole.kind(), TypeKind::Array { .. })
        && pieces.iter().all(|piece| leaf(piece) == leaf(&pieces[0]))
}

impl AArch64Isa {
    fn vector_passing(&self, ty: Type, lanes: u32, layout: &DataLayout) -> Passing {
        let (element, bits) = (ty.scalar(), layout.bits(ty.scalar()) as u32);
        let lane = if element.is_float() && bits == 16 { Type::I16 } else { element };
        let vectors = || Passing::Vectors { ty: Type::vector(lane, 128 / bits), count: lanes.div_ceil(128 / bits) };
        let (is_plain, padded) = (matches!(bits, 8 | 16 | 32 | 64), lanes.next_power_of_two().saturating_mul(bits));
        let promoted =
            [8, 16, 32, 64].into_iter().find(|&wide| wide >= bits && matches!(wide.saturating_mul(lanes), 64 | 128));
        match lanes {
            _ if self.class_of(ty).is_some() && element != Type::I1 => Passing::Direct,
            _ if bits == 64 && (lanes == 1 || !lanes.is_power_of_two()) => {
                Passing::Bits { ty: Type::DOUBLE, count: lanes }
            }
            1 if is_plain && lane == element => vectors(),
            1 => Passing::Lanes,
            _ if is_plain
                && (matches!(padded, 64 | 128) || lanes.is_power_of_two() && (padded > 128 || element.is_float())) =>
            {
                vectors()
            }
            _ if let Some(wide) = promoted => Passing::Widened(Type::vector(Type::int(wide), lanes)),
            _ => Passing::Lanes,
        }
    }

    fn clobbers(&self, convention: CallingConv) -> Result<Units> {
        Ok(match convention {
            PRESERVE_MOST => CLOBBERS.without(Units::run(PReg(9), 7)),
            CXX_FAST_TLS if self.is_darwin => Units::of(&[X0, PReg(9), X15, X16, X17, LINK, UPPER_HALVES]),
            CallingConv::C | CallingConv::FAST | CallingConv::COLD | CallingConv::SWIFT | CXX_FAST_TLS => CLOBBERS,
            _ => unsupported!("the calling convention {}", convention.0),
        })
    }

    /// Places the pieces of one parameter.
    fn assign_whole(
        &self,
        signature: &mut Signature,
        range: std::ops::Range<usize>,
        taken: &mut Taken,
        layout: &DataLayout,
    ) -> Result<()> {
        let first = signature.params[range.start];
        let skips_registers = self.is_darwin && first.is_extra;
        let is_narrow = first.ty.int_bits().is_some_and(|bits| bits < 64);
        if is_block(&signature.params[range.clone()]) && !is_narrow {
            let (kind, wanted) = (kind_of(first.ty), first.attrs.int(AttrKind::AlignStack).and_then(Align::new));
            let least = if self.is_darwin && !first.is_extra { Align::ONE } else { WORD_ALIGN };
            let mut align = wanted.unwrap_or_else(|| layout.abi_align(first.whole)).clamp(least, STACK_ALIGN);
            if skips_registers || usize::from(taken.0[kind]) + range.len() > 8 {
                taken.0[kind] = 8;
            }
            for index in range {
                let (piece, align) = (signature.params[index], std::mem::replace(&mut align, Align::ONE));
                let location = taken
                    .take(piece.ty)
                    .unwrap_or_else(|| Location::Stack(signature.reserve_stack(size_of(&piece, layout), align)));
                signature.params[index].location = location;
            }
            return Ok(());
        }
        for index in range {
            let piece = signature.params[index];
            let starts_pair = piece.ty == Type::I64 && piece.index == 0 && piece.count > 1;
            if starts_pair && (!self.is_darwin || taken.0[0] == 7) {
                taken.0[0] = taken.0[0].next_multiple_of(2);
            }
            let has = |kind| piece.attrs.has(kind);
            signature.params[index].location = match piece.by_value(layout) {
                Some((_, align)) if align > STACK_ALIGN => {
                    unsupported!("a byval argument aligned to {} bytes", align.bytes())
                }
                Some((size, align)) => {
                    Location::Stack(signature.reserve_stack(size.max(8).next_multiple_of(8), align.max(WORD_ALIGN)))
                }
                None if has(AttrKind::SRet) => Location::Register(X8),
                None if has(AttrKind::Nest) => Location::Register(X15),
                None if has(AttrKind::SwiftSelf) => Location::Register(X20),
                None if !skips_registers && let Some(register) = taken.take(piece.ty) => register,
                None if skips_registers && piece.ty.is_float() && size_of(&piece, layout) < 8 => {
                    unsupported!("a variadic argument of the type {} on Apple's systems", piece.ty)
                }
                None => {
                    let own = if piece.ty.is_int() {
                        layout.store_size(self.integer_on_stack(&piece).unwrap_or(Type::I64))
                    } else {
                        size_of(&piece, layout)
                    };
                    let size = if self.is_darwin && !skips_registers { own } else { own.max(8) };
                    Location::Stack(
                        signature.reserve_stack(size, if starts_pair { STACK_ALIGN } else { Align::covering(size) }),
                    )
                }
            };
        }
        Ok(())
    }
}

impl Abi for AArch64Isa {
    fn passing(&self, ty: Type, _: Convention, _: bool, layout: &DataLayout) -> Result<Passing> {
        Ok(match ty.lanes() {
            Some(lanes) if self.features.contains(Features::NEON) => self.vector_passing(ty, lanes, layout),
            Some(_) => Passing::Lanes,
            None if self.class_of(ty).is_some() => Passing::Direct,
            None => Passing::in_words(layout.bits(ty), Type::I64),
        })
    }

    fn assign_results(&self, _: Convention, results: &mut [Piece]) -> bool {
        let mut taken = Taken::default();
        results.iter_mut().all(|piece| taken.take(piece.ty).map(|location| piece.location = location).is_some())
    }

    fn assign_params(&self, signature: &mut Signature, layout: &DataLayout) -> Result<()> {
        let (mut taken, mut start) = (Taken::default(), 0);
        while start < signature.params.len() {
            let end = start + 1 + signature.params[start + 1..].iter().take_while(|piece| !piece.starts_whole).count();
            self.assign_whole(signature, start..end, &mut taken, layout)?;
            start = end;
        }
        if signature.convention.variadic && !self.is_darwin {
            let vectors =
                VECTOR_ARGUMENTS.iter().skip(taken.0[1].into()).filter(|_| self.features.contains(Features::FLOAT));
            signature.spare_registers = GENERAL_ARGUMENTS.iter().skip(taken.0[0].into()).chain(vectors).collect();
        }
        signature.clobbers = self.clobbers(signature.convention.id)? | signature.result_registers();
        Ok(())
    }

    fn type_on_stack(&self, piece: &Piece) -> Type {
        if is_short_vector(piece) { Type::vector(Type::I64, 1) } else { piece.ty }
    }

    /// Apple packs the named arguments. The narrow members of an aggregate take four bytes each.
    fn integer_on_stack(&self, piece: &Piece) -> Option<Type> {
        (self.is_darwin && !piece.is_extra && piece.ty != Type::I64).then_some(match piece.whole {
            Type::I1 | Type::I8 => Type::I8,
            Type::I16 => Type::I16,
            _ => Type::I32,
        })
    }

    fn va_arg(&self, builder: &mut Builder, list: Value, ty: Type, layout: &DataLayout) -> Result<Value> {
        let size = if ty.is_aggregate() { 0 } else { layout.store_size(ty) };
        let is_whole = matches!(size, 8 | 16) && layout.bits(ty.scalar()) >= 8 && layout.bits(ty) == 8 * size;
        if !(1..=16).contains(&size) || ty.is_vector() && !(is_whole && self.features.contains(Features::NEON)) {
            unsupported!("va_arg of the type {ty}");
        }
        // There a caller passes a `double`.
        if self.is_darwin && ty.is_float() && size < 8 {
            let wide = self.va_arg(builder, list, Type::DOUBLE, layout)?;
            return Ok(builder.cast(CastOp::FPTrunc, wide, ty));
        }
        let step = size.next_multiple_of(8) as i64;
        let align_up = |builder: &mut Builder, number| {
            let raised = builder.binary_int(BinaryOp::Add, number, step - 1);
            builder.binary_int(BinaryOp::And, raised, -step)
        };
        let old_stack = builder.load(Type::I64, list, WORD_ALIGN);
        let mut address = if step > 8 { align_up(builder, old_stack) } else { old_stack };
        let mut new_stack = builder.binary_int(BinaryOp::Add, address, step);
        if !self.is_darwin {
            let kind = if self.features.contains(Features::FLOAT) { kind_of(ty) } else { 0 };
            let (end_field, offset_field) =
                (builder.offset(list, AREA_ENDS[kind]), builder.offset(list, AREA_OFFSETS[kind]));
            let (end, old) = (
                builder.load(Type::I64, end_field, WORD_ALIGN),
                builder.load(Type::I32, offset_field, Align::covering(4)),
            );
            let offset = align_up(builder, old);
            let (fits, next) = (
                builder.icmp_int(IntPredicate::Slt, offset, 0),
                builder.binary_int(BinaryOp::Add, offset, [step, 16][kind]),
            );
            let (next, offset) = (builder.select(fits, next, offset), builder.resize(offset, Type::I64, true));
            builder.store(next, offset_field, Align::covering(4));
            let in_area = builder.binary(BinaryOp::Add, end, offset);
            (address, new_stack) = (builder.select(fits, in_area, address), builder.select(fits, old_stack, new_stack));
        }
        builder.store(new_stack, list, WORD_ALIGN);
        let pointer = builder.cast(CastOp::IntToPtr, address, Type::PTR);
        Ok(builder.load(ty, pointer, Align::ONE))
    }
}

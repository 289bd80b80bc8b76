//! The ELF calling convention for s390x, as LLVM applies it to IR.

use irkit_codegen::isa::abi::{Convention, Location, Passing, Piece, Signature};
use irkit_codegen::isa::{Abi, Isa};
use irkit_codegen::machine::PReg;
use irkit_codegen::{Result, unsupported};
use irkit_ir::{Align, AttrKind, BinaryOp, Builder, CallingConv, DataLayout, IntPredicate, Type, Value};

use crate::SystemZIsa;
use crate::features::Features;
use crate::registers::*;
use irkit_codegen::machine::Units;

pub const STACK_ALIGN: Align = Align::covering(8);
/// The bytes at its stack pointer that a caller leaves to its callee. The stack arguments follow.
pub const SAVE_AREA_SIZE: i32 = 160;

pub const GENERAL_ARGUMENTS: [PReg; 5] = [R2, R3, R4, R5, R6];
pub const FLOAT_ARGUMENTS: [PReg; 4] = [vector(0), vector(2), vector(4), vector(6)];
const VECTOR_ARGUMENTS: [PReg; 8] =
    [vector(24), vector(26), vector(28), vector(30), vector(25), vector(27), vector(29), vector(31)];

/// The members of a `va_list`: how many general and floating-point registers are used up, the next stack argument, and
/// the save area.
pub const VA_LIST_MEMBERS: [i64; 4] = [0, 8, 16, 24];

/// The place of a general register, or of a floating-point one that passes arguments.
pub fn save_area_offset(register: PReg) -> i32 {
    8 * i32::from(dwarf_number(register))
}

/// The registers of each kind that are not taken yet.
struct Free<'a>([&'a [PReg]; 3]);

impl Free<'_> {
    fn take(&mut self, ty: Type) -> Option<PReg> {
        self.0[if ty.is_vector() { 2 } else { usize::from(ty.is_float()) }].split_off_first().copied()
    }
}

/// A vector of at most eight bytes takes one word on the stack.
fn is_short_vector(piece: &Piece) -> bool {
    let bits = |ty: Type| if ty.is_pointer() { Some(64) } else { ty.primitive_bits() };
    let lane_bits = bits(piece.leaf.scalar()).zip(piece.leaf.lanes());
    // Lanes that were widened fill the register.
    piece.ty.is_vector()
        && lane_bits.is_some_and(|(own, lanes)| own * u64::from(lanes) <= 64 && Some(own) == bits(piece.ty.scalar()))
}

impl Abi for SystemZIsa {
    fn passing(&self, ty: Type, _: Convention, is_result: bool, layout: &DataLayout) -> Result<Passing> {
        let (element, has_vectors) = (ty.scalar(), self.features.contains(Features::VECTOR));
        let (bits, lane_bits) = (layout.bits(ty), layout.bits(element));
        // The copy has as many bits as the registers that LLVM would compute with.
        let part_bits = if has_vectors && lane_bits > 64 { 128 } else { 64 };
        let indirect = || {
            Passing::Indirect(if element.is_int() {
                ty.with_scalar(Type::int(lane_bits.next_multiple_of(part_bits) as u32))
            } else {
                ty
            })
        };
        let Some(lanes) = ty.lanes() else {
            return Ok(match ty {
                _ if bits > 64 => indirect(),
                _ if ty.is_pointer() || self.class_of(ty).is_some() => Passing::Direct,
                _ => Passing::in_words(bits, Type::I64),
            });
        };
        let passing = match (element, lanes, bits) {
            _ if !has_vectors || element == Type::BFLOAT => Passing::Lanes,
            (Type::HALF, _, ..=128) => Passing::Vectors { ty: Type::vector(Type::I16, 8), count: 1 },
            (Type::HALF, ..) => Passing::in_vector_registers(ty.with_scalar(Type::I16), 128, layout),
            (_, 1, 128) => Passing::Bits { ty: Type::vector(Type::I64, 2), count: 1 },
            (_, 1, 8 | 16 | 32 | 64) => Passing::Vectors { ty: Type::vector(element, 128 / bits as u32), count: 1 },
            _ => Passing::in_vector_registers(ty, 128, layout),
        };
        // An argument that would be cut into several whole words is passed by its address, as an `i128` is.
        let is_in_words = lane_bits > 32 && (element != Type::DOUBLE || self.class_of(element).is_none());
        Ok(match passing {
            Passing::Lanes if is_in_words && lanes > 1 && !is_result => indirect(),
            Passing::Lanes if is_result && !has_vectors && element == Type::I128 => {
                Passing::Bits { ty: Type::I64, count: 2 * lanes }
            }
            _ => passing,
        })
    }

    fn assign_results(&self, _: Convention, results: &mut [Piece]) -> bool {
        // `r6` is saved by the callee, so it returns nothing.
        let mut free = Free([&GENERAL_ARGUMENTS[..4], &FLOAT_ARGUMENTS, &VECTOR_ARGUMENTS]);
        results
            .iter_mut()
            .all(|piece| free.take(piece.ty).map(|register| piece.location = Location::Register(register)).is_some())
    }

    fn assign_params(&self, signature: &mut Signature, layout: &DataLayout) -> Result<()> {
        let convention = signature.convention;
        if !matches!(convention.id, CallingConv::C | CallingConv::FAST | CallingConv::COLD | CallingConv::SWIFT) {
            unsupported!("the calling convention {}", convention.id.0);
        }
        let mut free = Free([&GENERAL_ARGUMENTS, &FLOAT_ARGUMENTS, &VECTOR_ARGUMENTS]);
        for index in 0..signature.params.len() {
            let piece = signature.params[index];
            if let Some((_, align)) = piece.by_value(layout).filter(|copy| copy.1 > STACK_ALIGN) {
                unsupported!("a byval argument aligned to {} bytes", align.bytes());
            }
            let register = match piece.ty {
                ty if ty.is_pointer() && piece.attrs.has(AttrKind::SwiftSelf) => Some(R10),
                ty if ty.is_vector() && piece.is_extra => None,
                ty => free.take(ty),
            };
            let mut on_stack = |size, padding| Location::Stack(signature.reserve_stack(size, STACK_ALIGN) + padding);
            let location = match (register, piece.ty) {
                (Some(register), _) => Location::Register(register),
                (None, Type::HALF) => on_stack(8, 6),
                (None, Type::FLOAT) => on_stack(8, 4),
                (None, ty) => on_stack(if ty.is_vector() && !is_short_vector(&piece) { 16 } else { 8 }, 0),
            };
            signature.params[index].location = location;
        }
        if convention.variadic {
            let floats = if self.features.contains(Features::SOFT_FLOAT) { &[] } else { free.0[1] };
            signature.spare_registers = Units::of(free.0[0]) | Units::of(floats);
        }
        (signature.clobbers, signature.copies_by_address) = (CLOBBERS, true);
        Ok(())
    }

    fn type_on_stack(&self, piece: &Piece) -> Type {
        if is_short_vector(piece) { Type::vector(Type::I64, 1) } else { piece.ty }
    }

    fn va_arg(&self, builder: &mut Builder, list: Value, ty: Type, layout: &DataLayout) -> Result<Value> {
        let passing = match ty.is_aggregate() {
            true => Passing::Lanes,
            false => self.passing(ty, Convention::default(), false, layout)?,
        };
        let has_own_layout =
            matches!(layout.bits(ty.scalar()), 8 | 16 | 32 | 64 | 128) && !matches!(passing, Passing::Indirect(_));
        if passing == Passing::Lanes || ty.is_vector() && !has_own_layout {
            unsupported!("va_arg of the type {ty}");
        }
        let stored = match passing {
            Passing::Indirect(_) => Type::PTR,
            Passing::Bits { .. } if ty.is_int() => Type::I64,
            _ => ty,
        };
        let ([general_count, float_count, stack_next, save_area], size) = (VA_LIST_MEMBERS, layout.store_size(stored));
        // A scalar is at the right of its word, except for a float in a register.
        let padding = if ty.is_vector() { 0 } else { 8 - size as i64 };
        let stack_field = builder.offset(list, stack_next);
        let old_stack = builder.load(Type::PTR, stack_field, STACK_ALIGN);
        let mut address = builder.offset(old_stack, padding);
        let mut new_stack = builder.offset(old_stack, size.next_multiple_of(if size > 8 { 16 } else { 8 }) as i64);
        if !ty.is_vector() {
            let (member, registers, padding) = match self.class_of(stored) {
                Some(FLOAT) => (float_count, &FLOAT_ARGUMENTS[..], 0),
                _ => (general_count, &GENERAL_ARGUMENTS[..], padding),
            };
            let (count_field, area_field) = (builder.offset(list, member), builder.offset(list, save_area));
            let used = builder.load(Type::I64, count_field, STACK_ALIGN);
            let area = builder.load(Type::PTR, area_field, STACK_ALIGN);
            let first = builder.offset(area, i64::from(save_area_offset(registers[0])) + padding);
            let (in_area, more) = (builder.gep(Type::I64, first, &[used]), builder.binary_int(BinaryOp::Add, used, 1));
            let fits = builder.icmp_int(IntPredicate::Ult, used, registers.len() as i64);
            let used = builder.select(fits, more, used);
            builder.store(used, count_field, STACK_ALIGN);
            (address, new_stack) = (builder.select(fits, in_area, address), builder.select(fits, old_stack, new_stack));
        }
        builder.store(new_stack, stack_field, STACK_ALIGN);
        let value = builder.load(stored, address, Align::ONE);
        Ok(match passing {
            Passing::Indirect(copy) => {
                let copy = builder.load(copy, value, Align::ONE);
                if ty.is_int() { builder.resize(copy, ty, false) } else { copy }
            }
            _ if stored != ty => builder.resize(value, ty, false),
            _ => value,
        })
    }
}

//! The calling conventions: AAPCS with and without VFP arguments, and Darwin's older one, which aligns nothing to more
//! than four bytes.

use irkit_codegen::isa::Abi;
use irkit_codegen::isa::abi::{Convention, Location, Passing, Piece, Signature};
use irkit_codegen::machine::{PReg, Units};
use irkit_codegen::{Result, unsupported};
use irkit_ir::{Align, BinaryOp, Builder, CallingConv, CastOp, DataLayout, Type, TypeKind, Value};
use smallvec::SmallVec;

use crate::ThumbIsa;
use crate::features::Features;
use crate::registers::{ARGUMENTS, FLOAT_ARGUMENTS, IP, LR, R9, S0};

const WORD: Align = Align::covering(4);
const PAIR: Align = Align::covering(8);
const CORE_COUNT: u8 = 4;

#[derive(Clone, Copy)]
struct Rules {
    /// What is aligned to eight bytes starts at an even register or word.
    aligns_pairs: bool,
    uses_vfp: bool,
}

/// What is left for the next parameter.
struct Assigner<'a> {
    rules: Rules,
    signature: &'a mut Signature,
    next_core: u8,
    free_floats: Units,
}

fn size_of(piece: &Piece) -> u64 {
    if piece.ty == Type::DOUBLE { 8 } else { 4 }
}

/// The `s` registers that a piece's leaf needs to start at a multiple of.
fn float_align(piece: &Piece) -> u32 {
    (size_of(piece) as u32 / 4 * piece.count).min(4)
}

/// The first free `count` registers in a row, which need not follow those that are taken.
fn take_floats(free: &mut Units, count: u32, align: u32) -> Option<u8> {
    let run = |first: u8| Units::run(PReg(first), count.clamp(1, 32) as u8);
    let first = (S0.0..S0.0 + 16).step_by(align as usize).find(|&first| *free & run(first) == run(first))?;
    *free &= !run(first);
    Some(first)
}

/// Whether a type is made of one to four floats, doubles, or vectors of one size.
fn is_homogeneous(ty: Type, layout: &DataLayout) -> bool {
    fn count(ty: Type, layout: &DataLayout, base: &mut Option<(bool, u64)>) -> Option<u64> {
        let members = match ty.kind() {
            TypeKind::Struct(body) => {
                body.fields.iter().map(|&field| count(field, layout, base)).sum::<Option<u64>>()?
            }
            TypeKind::Array { element, len } => count(element, layout, base)?.saturating_mul(len),
            _ => {
                let kind = (ty.is_vector(), layout.bits(ty));
                let is_allowed = matches!(ty, Type::FLOAT | Type::DOUBLE) || matches!(kind, (true, 64 | 128));
                u64::from(is_allowed && *base.get_or_insert(kind) == kind)
            }
        };
        (1..=4).contains(&members).then_some(members)
    }
    count(ty, layout, &mut None).is_some()
}

/// The scalars and vectors in a type, the last one first.
fn list_backwards(ty: Type, members: &mut SmallVec<[Type; 4]>) {
    if !ty.is_aggregate() {
        return members.push(ty);
    }
    let inner = (0..ty.member_count().unwrap_or(0)).rev().filter_map(|index| ty.member(index));
    inner.for_each(|member| list_backwards(member, members));
}

impl Assigner<'_> {
    fn on_stack(&mut self, size: u64, align: Align) -> Location {
        Location::Stack(self.signature.reserve_stack(size, if self.rules.aligns_pairs { align } else { WORD }))
    }

    fn core(&mut self, align: Align) -> Location {
        if align == PAIR && self.rules.aligns_pairs {
            self.next_core = self.next_core.next_multiple_of(2);
        }
        if self.next_core == CORE_COUNT {
            return self.on_stack(4, align);
        }
        self.next_core += 1;
        Location::Register(PReg(self.next_core - 1))
    }

    /// Pieces that are all in VFP registers, one after the other, or all on the stack.
    fn floats(&mut self, pieces: &mut [Piece], stack_align: Align) {
        let words = pieces.iter().map(size_of).sum::<u64>() as u32 / 4;
        let mut next = take_floats(&mut self.free_floats, words, float_align(&pieces[0]));
        if next.is_none() && self.rules.aligns_pairs {
            self.free_floats = Units::NONE;
        }
        for (index, piece) in pieces.iter_mut().enumerate() {
            let size = size_of(piece);
            piece.location = next.map_or_else(
                || self.on_stack(size, if index == 0 { stack_align } else { WORD }),
                |unit| Location::Register(PReg(unit)),
            );
            next = next.map(|unit| unit + size as u8 / 4);
        }
    }

    /// A copy is split between registers and the stack only if nothing is on the stack yet.
    fn by_value(&mut self, size: u64, align: Align) -> Location {
        let (size, align) = (WORD.round_up(size), align.max(WORD));
        let first = u64::from(self.next_core).next_multiple_of(align.bytes() / 4).min(CORE_COUNT.into()) as u8;
        let room = 4 * u64::from(CORE_COUNT - first);
        if room == 0 || size > room && self.signature.stack_size > 0 {
            self.next_core = CORE_COUNT;
            return Location::Stack(self.signature.reserve_stack(size.max(4), align));
        }
        let count = (size.min(room) / 4) as u8;
        self.next_core = first + count;
        self.signature.reserve_stack(size.saturating_sub(room), Align::ONE);
        Location::Split { first: PReg(first), count, below: room as u8 }
    }

    /// The pieces of one parameter.
    fn whole(&mut self, pieces: &mut [Piece], layout: &DataLayout) {
        let (whole, is_float) = (pieces[0].whole, pieces[0].ty.is_float());
        let is_strict_vfp = self.rules.uses_vfp && self.rules.aligns_pairs;
        if let Some((size, align)) = pieces[0].by_value(layout) {
            pieces[0].location = self.by_value(size, align);
            return;
        }
        if let [only @ Piece { ty: Type::I32 | Type::PTR, .. }] = pieces
            && only.ty == whole
        {
            only.location = self.core(WORD);
            return;
        }
        // The rule for homogeneous aggregates also holds for an array of integers, which a small C struct becomes.
        let is_integers = matches!(whole.kind(), TypeKind::Array { element, .. } if element.is_int());
        if is_strict_vfp && (is_integers || is_homogeneous(whole, layout)) {
            let align = layout.abi_align(whole).clamp(WORD, PAIR);
            if is_float {
                return self.floats(pieces, align);
            }
            let first = usize::from(self.next_core).next_multiple_of(align.bytes() as usize / 4);
            if self.signature.stack_size > 0 && first + pieces.len() > CORE_COUNT.into() {
                self.next_core = CORE_COUNT;
            }
        }
        let (mut members, mut lanes_left) = (SmallVec::new(), 0);
        list_backwards(whole, &mut members);
        for leaf in pieces.chunk_by_mut(|_, next| next.index > 0) {
            // The first lane of a vector that travels lane by lane is aligned as the vector is.
            let ty = if lanes_left == 0 { members.pop().expect("a piece is part of a member") } else { leaf[0].leaf };
            if !leaf[0].leaf.is_vector() {
                lanes_left = ty.lanes().unwrap_or(lanes_left.max(1)) - 1;
            }
            let align = layout.abi_align(ty);
            let align = if align == PAIR || align > PAIR && ty.is_vector() { PAIR } else { WORD };
            if leaf[0].ty.is_float() {
                let own_align = if size_of(&leaf[0]) * leaf.len() as u64 > 4 { PAIR } else { WORD };
                leaf.chunks_mut(2).for_each(|register| self.floats(register, own_align));
                continue;
            }
            for piece in leaf {
                piece.location = self.core(if piece.index == 0 { align } else { WORD });
            }
        }
    }
}

impl crate::system::System {
    /// What a call may change.
    pub fn clobbers(self) -> Units {
        ARGUMENTS | FLOAT_ARGUMENTS | IP.bit() | LR.bit() | if self.is_darwin { R9.bit() } else { Units::NONE }
    }
}

impl ThumbIsa {
    fn rules(&self, convention: Convention) -> Rules {
        let (aligns_pairs, uses_vfp) = match convention.id {
            CallingConv::ARM_APCS => (false, false),
            CallingConv::ARM_AAPCS => (true, false),
            CallingConv::ARM_AAPCS_VFP | CallingConv::SWIFT => (true, true),
            CallingConv::FAST => (!self.system.is_darwin, true),
            _ => (!self.system.is_darwin, self.system.is_hard_float),
        };
        Rules { aligns_pairs, uses_vfp: uses_vfp && !convention.variadic && self.features.contains(Features::FLOAT) }
    }

    /// With NEON, a vector travels as those of 64 or 128 bits that LLVM makes of it.
    fn neon_passing(&self, ty: Type, rules: Rules, layout: &DataLayout) -> Passing {
        let (element, lanes) = (ty.scalar(), ty.lanes().unwrap_or(1));
        let lane_bits = layout.bits(element) as u32;
        let bits = lane_bits * lanes.next_power_of_two();
        let is_natural = matches!(lane_bits, 8 | 16 | 32 | 64) && !matches!(element, Type::HALF | Type::BFLOAT);
        if element.is_int()
            && lanes > 1
            && lanes.is_power_of_two()
            && lanes * lane_bits.next_power_of_two().max(8) <= 128
            && (!is_natural || bits < 64)
        {
            return Passing::Widened(ty.with_scalar(Type::int(lane_bits.next_power_of_two().max(8).max(64 / lanes))));
        }
        if !is_natural || bits < 64 || !lanes.is_power_of_two() && bits > 128 || lanes == 1 && element == Type::DOUBLE {
            return Passing::Lanes;
        }
        let (ty, size) = if rules.uses_vfp { (Type::DOUBLE, 64) } else { (Type::I32, 32) };
        Passing::Bits { ty, count: bits / size }
    }
}

impl Abi for ThumbIsa {
    fn passing(&self, ty: Type, convention: Convention, _: bool, layout: &DataLayout) -> Result<Passing> {
        let rules = self.rules(convention);
        Ok(match ty {
            Type::FLOAT if rules.uses_vfp => Passing::Direct,
            Type::DOUBLE if rules.uses_vfp && self.features.contains(Features::DOUBLE) => Passing::Direct,
            // A unit for single precision still has the registers.
            Type::DOUBLE if rules.uses_vfp => Passing::Bits { ty: Type::FLOAT, count: 2 },
            Type::HALF | Type::BFLOAT => {
                Passing::Bits { ty: if rules.uses_vfp { Type::FLOAT } else { Type::I32 }, count: 1 }
            }
            _ if ty.lanes() == Some(1) && ty.scalar() == Type::HALF => Passing::Widened(ty.with_scalar(Type::FLOAT)),
            _ if ty.is_pointer() => Passing::Direct,
            _ if ty.is_vector() && self.features.contains(Features::MVE) && convention.id != CallingConv::FAST => {
                unsupported!("passing {ty} with MVE")
            }
            _ if self.features.contains(Features::NEON)
                && ty.scalar() == Type::I64
                && ty.lanes().is_some_and(|lanes| !lanes.is_power_of_two()) =>
            {
                unsupported!("passing {ty} with NEON")
            }
            _ if ty.is_vector() && self.features.contains(Features::NEON) => self.neon_passing(ty, rules, layout),
            _ if ty.is_vector() => Passing::Lanes,
            _ => Passing::in_words(layout.bits(ty), Type::I32),
        })
    }

    fn assign_results(&self, _: Convention, results: &mut [Piece]) -> bool {
        let (mut next_core, mut free_floats) = (0u8, FLOAT_ARGUMENTS);
        for leaf in results.chunk_by_mut(|_, next| next.index > 0) {
            let (first, words) = (leaf[0], size_of(&leaf[0]) as u8 / 4);
            let start = if first.ty.is_float() {
                take_floats(&mut free_floats, u32::from(words) * first.count, float_align(&first))
            } else {
                let is_in_doubles = first.leaf == Type::DOUBLE || first.leaf.is_vector();
                let start =
                    next_core.next_multiple_of(1 + u8::from(is_in_doubles && self.features.contains(Features::DOUBLE)));
                next_core = start.saturating_add(first.count.min(8) as u8);
                (next_core <= CORE_COUNT).then_some(start)
            };
            let Some(start) = start else { return false };
            leaf.iter_mut()
                .for_each(|piece| piece.location = Location::Register(PReg(start + words * piece.index as u8)));
        }
        true
    }

    fn assign_params(&self, signature: &mut Signature, layout: &DataLayout) -> Result<()> {
        use CallingConv as C;
        let id = signature.convention.id;
        if !matches!(id, C::C | C::FAST | C::COLD | C::SWIFT | C::ARM_APCS | C::ARM_AAPCS | C::ARM_AAPCS_VFP) {
            unsupported!("the calling convention {}", id.0);
        }
        let mut params = std::mem::take(&mut signature.params);
        let mut assigner =
            Assigner { rules: self.rules(signature.convention), signature, next_core: 0, free_floats: FLOAT_ARGUMENTS };
        for pieces in params.chunk_by_mut(|_, next| !next.starts_whole) {
            assigner.whole(pieces, layout);
        }
        let used = (1 << assigner.next_core) - 1;
        signature.params = params;
        signature.spare_registers =
            if signature.convention.variadic { ARGUMENTS & !Units::from_list(used) } else { Units::NONE };
        signature.clobbers = self.system.clobbers();
        Ok(())
    }

    /// The list is one pointer, since the prologue stores the spare registers right below the stack arguments.
    fn va_arg(&self, builder: &mut Builder, list: Value, ty: Type, layout: &DataLayout) -> Result<Value> {
        let has_own_layout = !ty.is_vector() || layout.bits(ty.scalar()) >= 32 && layout.bits(ty).is_power_of_two();
        let is_in_neon = self.features.contains(Features::NEON) && matches!(layout.bits(ty), 64 | 128);
        if ty.is_aggregate() || !has_own_layout && !is_in_neon {
            unsupported!("va_arg of the type {ty}");
        }
        let (mut address, align) = (builder.load(Type::PTR, list, WORD), layout.abi_align(ty));
        if !self.system.is_darwin && (align == PAIR || align > PAIR && ty.is_vector()) {
            let number = builder.cast(CastOp::PtrToInt, address, Type::I32);
            let number = builder.binary_int(BinaryOp::Add, number, 7);
            let number = builder.binary_int(BinaryOp::And, number, -8);
            address = builder.cast(CastOp::IntToPtr, number, Type::PTR);
        }
        let next = builder.offset(address, WORD.round_up(layout.store_size(ty)) as i64);
        builder.store(next, list, WORD);
        Ok(builder.load(ty, address, WORD))
    }
}

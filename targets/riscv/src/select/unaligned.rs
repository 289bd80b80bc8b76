//! Accesses that are less aligned than their size, and short copies and fills.
//!
//! A processor may leave such an access to a trap handler, which takes hundreds of cycles, or which a program without a
//! system does not have. So it is made of aligned pieces, unless the features say that there is no need.

use irkit_codegen::machine::{Address, Reference, VReg};
use irkit_ir::{Align, AttrKind, Call, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::build::{Lower, bits_of};
use crate::rows::Code::*;

/// A copy or a fill of more pieces calls the C library.
const MAX_PIECES: usize = 8;
const MAX_PIECES_FOR_SIZE: usize = 3;

/// The offset and the type of each piece of so many bytes.
fn pieces(size: u64, unit: u64) -> impl Iterator<Item = (i64, Type)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (start, length) = (done, 1 << (size - done).min(unit).checked_ilog2()?);
        done += length;
        Some((start as i64, Type::int(8 * length as u32)))
    })
}

impl Lower<'_, '_> {
    /// The most bytes that one instruction may access at an address which is said to be so aligned.
    #[inline]
    pub fn widest(&self, address: Address, align: Align) -> u64 {
        match (address.reference, address.index) {
            _ if !self.facts.needs_alignment || align.bytes() >= 8 => 8,
            (Reference::Slot(slot), None) => {
                align.max(self.function.frame.align_of(slot).at_offset(address.offset as u64)).bytes().min(8)
            }
            _ => align.bytes(),
        }
    }

    /// The pointer of a load that can be folded, if that is one instruction.
    pub fn whole_load(&self, value: Value) -> Option<Value> {
        let pointer = self.foldable_load(value)?;
        let is_whole = |widest| 8 * widest >= u64::from(self.width_of(value));
        matches!(self.body.definition(value)?.0, Op::Load(access) if is_whole(self.widest(Address::default(), access.align)))
            .then_some(pointer)
    }

    /// The result is extended as that of [`load`](Self::load) is.
    #[inline]
    pub fn aligned_load(&mut self, ty: Type, address: Address, align: Align) -> VReg {
        let (bits, unit) = (bits_of(ty), self.widest(address, align));
        if 8 * unit >= bits.into() {
            return self.load(ty, address);
        }
        let (address, size) = (self.shared_base(address), u64::from(bits / 8));
        let mut whole = self.load_extended(8 * unit as u32, false, address);
        for (offset, piece) in pieces(size, unit).skip(1) {
            let has_sign = bits >= 32 && offset as u64 + unit == size;
            let value = self.load_extended(bits_of(piece), has_sign, address.plus(offset));
            let placed = self.with_number(SLLI, value, 8 * offset);
            whole = self.op(OR, &[whole, placed]);
        }
        if ty.is_float() { self.move_bits(ty, whole) } else { whole }
    }

    pub fn store_in_pieces(&mut self, value: Value, address: Address, unit: u64) {
        let (ty, address) = (self.type_of(value), self.shared_base(address));
        let all = pieces((bits_of(ty) / 8).into(), unit);
        if let Some(bits) = self.constant_bits(value) {
            return all
                .for_each(|(offset, piece)| self.store_number(piece, bits >> (8 * offset), address.plus(offset)));
        }
        let value = self.reg(value);
        let bits = if ty.is_float() { self.move_bits(ty, value) } else { value };
        for (offset, piece) in all {
            let part = if offset == 0 { bits } else { self.with_number(SRLI, bits, 8 * offset) };
            self.store(piece, part, address.plus(offset));
        }
    }

    /// An address from which several accesses can start without repeating any work.
    fn shared_base(&mut self, address: Address) -> Address {
        match address {
            Address { reference: Reference::Symbol(_), .. } | Address { index: Some(_), .. } => {
                Address::at(self.address_value(address))
            }
            _ => address,
        }
    }

    /// `memcpy`, `memmove` or `memset`.
    pub fn bulk_memory(&mut self, intrinsic: Intrinsic, call: &Call) {
        let &[to, source, size, volatile] = call.arguments else { unreachable!("the intrinsic has four arguments") };
        let (fills, mark) = (intrinsic == Intrinsic::Memset, self.function.insts.len());
        let align = |index: usize| call.site.attrs.param(index).align().unwrap_or(Align::ONE);
        let unit = self.widest(Address::default(), if fills { align(0) } else { align(0).min(align(1)) });
        let saves_space = [AttrKind::OptSize, AttrKind::MinSize].iter().any(|&kind| self.attrs().has(kind));
        let most = if saves_space { MAX_PIECES_FOR_SIZE } else { MAX_PIECES };
        let known = self.body.constants().as_u64(size).filter(|&size| pieces(size, unit).nth(most).is_none());
        let Some(size) = known else {
            let source = if fills { self.extend(source, false) } else { self.reg(source) };
            let arguments = [self.reg(to), source, self.extend(size, false)];
            self.call_runtime(intrinsic.name().trim_start_matches("llvm."), &arguments);
            return;
        };
        let to = self.selector.address(to);
        let to = self.shared_base(to);
        if fills {
            self.fill(to, source, size, unit);
        } else {
            let from = self.selector.address(source);
            let from = self.shared_base(from);
            let (mut loaded, may_overlap) = (SmallVec::<[_; MAX_PIECES]>::new(), intrinsic == Intrinsic::Memmove);
            for (offset, ty) in pieces(size, unit) {
                let value = self.load(ty, from.plus(offset));
                if may_overlap { loaded.push((ty, value, offset)) } else { self.store(ty, value, to.plus(offset)) }
            }
            loaded.into_iter().for_each(|(ty, value, offset)| self.store(ty, value, to.plus(offset)));
        }
        if volatile == Value::TRUE {
            self.pin_since(mark);
        }
    }

    fn fill(&mut self, to: Address, byte: Value, size: u64, unit: u64) {
        let Some((_, widest)) = pieces(size, unit).next() else { return };
        let ones = 0x0101_0101_0101_0101 >> (64 - bits_of(widest));
        let pattern = match self.integer(byte) {
            Some(0) => return pieces(size, unit).for_each(|(offset, ty)| self.store_number(ty, 0, to.plus(offset))),
            Some(byte) => {
                self.number(super::extension::extended((byte & 0xff).wrapping_mul(ones), true, bits_of(widest)))
            }
            None => {
                let byte = self.extend(byte, false);
                self.multiply_by(false, byte, ones)
            }
        };
        pieces(size, unit).for_each(|(offset, ty)| self.store(ty, pattern, to.plus(offset)));
    }
}

//! Loads and stores of illegal types, and copying and filling memory.

use irkit_ir::{Access, Align, BinaryOp, IntPredicate, Intrinsic, Op, PairOp, Type, Value};
use smallvec::smallvec;

use super::build::width;
use super::forms::{Form, lane_count};
use super::{Legalizer, Outcome, Site, Values};
use crate::isa::copy_pieces;

/// A copy or fill of more units than this calls the C library.
const MAX_INLINE_UNITS: u64 = 8;
const MAX_INLINE_UNITS_FOR_SIZE: u64 = 4;

/// Some bytes of an integer in memory.
struct Field {
    ty: Type,
    offset: u64,
    word: usize,
    shift: u32,
}

impl Legalizer<'_> {
    /// A vector whose lanes are no whole bytes is stored as one integer.
    fn is_packed(&self, ty: Type) -> bool {
        ty.is_vector() && !self.layout.bits(ty.scalar()).is_multiple_of(8)
    }

    fn part_offset(&self, ty: Type, index: usize) -> u64 {
        match self.form(ty) {
            Form::Members => self.layout.member_offset(ty, index as u64),
            _ => index as u64 * self.layout.store_size(self.part_type(ty, 0)),
        }
    }

    fn fields(&self, ty: Type, word: Type) -> impl Iterator<Item = Field> {
        let (size, word_size, mut done) = (self.layout.store_size(ty), self.layout.store_size(word), 0);
        std::iter::from_fn(move || {
            let (start, length) = (done, 1 << (size - done).min(word_size).checked_ilog2()?);
            done += length;
            let offset = if self.layout.big_endian { size - done } else { start };
            Some(Field {
                ty: Type::int(length as u32 * 8),
                offset,
                word: (start / word_size) as usize,
                shift: (start % word_size) as u32 * 8,
            })
        })
    }

    /// Whether a volatile access of two words is one instruction, as a device's register may need.
    fn is_one_access(&self, access: Access, ty: Type) -> bool {
        let is_aligned = access.align.bytes() >= u64::from(self.word_bits / 8);
        access.volatile && is_aligned && width(ty) == 2 * self.word_bits && self.isa.selects_pair(PairOp::Load(access))
    }

    pub(super) fn load_rule(&self, site: &Site, access: Access) -> Outcome {
        let ty = site.ty;
        let load = |ty, offset| {
            self.emit(
                Op::Load(Access { align: access.align.at_offset(offset), ..access }),
                ty,
                &[self.offset(site.operands[0], offset)],
            )
        };
        Outcome::Replaced(match self.form(ty) {
            _ if ty == Type::I1 => self.resize(load(Type::I8, 0), ty, false),
            _ if self.is_packed(ty) => self.reinterpret(load(self.bits_type(ty), 0), ty),
            Form::Legal => return Outcome::Kept,
            Form::Widened(_) => self.load_short(ty, site.operands[0], access),
            Form::Words(_) if self.is_one_access(access, ty) => {
                self.assemble(ty, &self.pair_from(PairOp::Load(access), &site.operands))
            }
            Form::Words(word) => {
                let mut words: Values = smallvec![self.int(word, 0); self.part_count(ty)];
                for field in self.fields(ty, word) {
                    words[field.word] = self.or(
                        words[field.word],
                        self.shl_by(self.resize(load(field.ty, field.offset), word, false), field.shift),
                    );
                }
                if width(ty).is_multiple_of(8) { self.assemble(ty, &words) } else { self.assemble_words(ty, words) }
            }
            _ => self.assemble(
                ty,
                &(0..self.part_count(ty))
                    .map(|index| load(self.part_type(ty, index), self.part_offset(ty, index)))
                    .collect::<Values>(),
            ),
        })
    }

    pub(super) fn store_rule(&self, site: &Site, access: Access) -> Outcome {
        let (value, ty) = (site.operands[0], self.type_of(site.operands[0]));
        let store = |value, offset| {
            self.emit(
                Op::Store(Access { align: access.align.at_offset(offset), ..access }),
                Type::VOID,
                &[value, self.offset(site.operands[1], offset)],
            );
        };
        match self.form(ty) {
            _ if ty == Type::I1 => store(self.resize(value, Type::I8, false), 0),
            _ if self.is_packed(ty) => store(self.bits_of(value), 0),
            Form::Legal => return Outcome::Kept,
            Form::Widened(_) => store(self.bits_of_short(value), 0),
            Form::Words(_) if self.is_one_access(access, ty) => {
                self.store_pair(value, site.operands[1], access);
            }
            Form::Words(word) => self.fields(ty, word).for_each(|field| {
                store(
                    self.resize(self.lshr_by(self.part(value, field.word), field.shift), field.ty, false),
                    field.offset,
                )
            }),
            _ => self
                .parts(value)
                .into_iter()
                .enumerate()
                .for_each(|(index, part)| store(part, self.part_offset(ty, index))),
        }
        Outcome::Removed
    }

    pub(super) fn store_pair(&self, value: Value, address: Value, access: Access) -> Value {
        self.emit(Op::Pair(PairOp::Store(access)), Type::VOID, &[self.part(value, 0), self.part(value, 1), address])
    }

    /// Stores a constant aggregate that is all zeros or undefined without taking it apart, however large it is.
    pub(super) fn store_uniform(&self, site: &Site) -> Option<Outcome> {
        let (Op::Store(access), &[value, address]) = (site.op, &site.operands[..]) else { return None };
        let ty = Some(self.type_of(value)).filter(|ty| ty.is_aggregate() && !ty.is_scalable() && access.is_plain())?;
        if self.constants.is_zero(value) {
            let size = self.int(self.word, self.layout.store_size(ty) as i64);
            self.intrinsic(Intrinsic::Memset, Type::VOID, &[address, self.int(Type::I8, 0), size, Value::FALSE]);
        }
        (self.constants.is_zero(value) || self.constants.is_undef_or_poison(value)).then_some(Outcome::Removed)
    }

    /// `memcpy`, `memmove`, `memset` and their `inline` forms.
    pub(super) fn bulk_memory(&self, intrinsic: Intrinsic, arguments: &[Value]) {
        let &[to, source, size, volatile] = arguments else { unreachable!("the intrinsic has four arguments") };
        let fills = matches!(intrinsic, Intrinsic::Memset | Intrinsic::MemsetInline);
        let access = Access { volatile: volatile == Value::TRUE, ..Access::plain(Align::ONE) };
        let store = |value, address| _ = self.emit(Op::Store(access), Type::VOID, &[value, address]);
        let units = if self.is_optimizing_size() { MAX_INLINE_UNITS_FOR_SIZE } else { MAX_INLINE_UNITS };
        if let Some(size) =
            self.constants.as_u64(size).filter(|&size| size <= units * self.layout.store_size(self.facts.copy_unit))
        {
            let mut last_fill = None;
            let mut read = |(ty, offset)| match last_fill {
                _ if !fills => self.emit(Op::Load(access), ty, &[self.offset(source, offset)]),
                Some((known, fill)) if known == ty => fill,
                _ => last_fill.insert((ty, self.repeat_byte(source, ty))).1,
            };
            if intrinsic == Intrinsic::Memmove {
                let values: Values = copy_pieces(self.facts, size).map(read).collect();
                copy_pieces(self.facts, size)
                    .zip(values)
                    .for_each(|(piece, value)| store(value, self.offset(to, piece.1)));
            } else {
                copy_pieces(self.facts, size).for_each(|piece| store(read(piece), self.offset(to, piece.1)));
            }
            return;
        }
        let size = self.resize(size, self.word, false);
        match intrinsic {
            Intrinsic::Memcpy => _ = self.runtime("memcpy", Type::PTR, &[to, source, size]),
            Intrinsic::Memmove => _ = self.runtime("memmove", Type::PTR, &[to, source, size]),
            Intrinsic::Memset => {
                _ = self.runtime("memset", Type::PTR, &[to, self.resize(source, Type::I32, false), size])
            }
            // The loop runs at least once, so for a size of zero it works on a temporary.
            _ => {
                let (is_empty, (spare, _)) = (self.icmp_int(IntPredicate::Eq, size, 0), self.temporary(Type::I8));
                let (to, from) =
                    (self.select(is_empty, spare, to), (!fills).then(|| self.select(is_empty, spare, source)));
                self.repeat(&[self.int(self.word, 0)], |index| {
                    let byte = from.map_or(source, |from| {
                        self.emit(Op::Load(access), Type::I8, &[self.index_by(Type::I8, from, index[0])])
                    });
                    store(byte, self.index_by(Type::I8, to, index[0]));
                    let next = self.binary_int(BinaryOp::Add, index[0], 1);
                    (smallvec![next], self.icmp(IntPredicate::Ult, next, size))
                });
            }
        }
    }

    /// `memset.pattern`. The loop runs at least once, so for a count of zero it writes a temporary.
    pub(super) fn fill_with_pattern(&self, arguments: &[Value]) -> Value {
        let &[to, pattern, count, volatile] = arguments else { unreachable!("the intrinsic has four arguments") };
        let (ty, count) = (self.type_of(pattern), self.resize(count, self.word, false));
        let to = self.select(self.icmp_int(IntPredicate::Eq, count, 0), self.temporary(ty).0, to);
        let store = Op::Store(Access { volatile: volatile == Value::TRUE, ..Access::plain(Align::ONE) });
        self.repeat(&[self.int(self.word, 0)], |index| {
            self.emit(store, Type::VOID, &[pattern, self.index_by(ty, to, index[0])]);
            let next = self.binary_int(BinaryOp::Add, index[0], 1);
            (smallvec![next], self.icmp(IntPredicate::Ult, next, count))
        })[0]
    }

    /// A value with this byte in all of its own.
    fn repeat_byte(&self, byte: Value, ty: Type) -> Value {
        if ty.is_vector() {
            let count = lane_count(ty) * width(ty) / 8;
            let bytes = Type::vector(Type::I8, count);
            if self.constants.as_u64(byte).is_some() {
                return self.constants.splat(bytes, byte);
            }
            let first = self.build(|builder| builder.insert_element(self.constants.poison(bytes), byte, 0));
            return self.shuffle(first, first, (0..count).map(|_| Some(0)));
        }
        self.mul(self.resize(byte, ty, false), self.int(ty, 0x0101_0101_0101_0101))
    }
}

//! Gives loads the width at which their value is wanted. The same walk narrows [lanes].

use irkit_ir::entity::Table;
use irkit_ir::{
    Align, BinaryOp, Body, Builder, CastOp, Inst, IntPredicate, Intrinsic, Module, Op, Position, Type, Value,
};
use smallvec::SmallVec;

use super::lanes;
use super::places::{base_and_offset, is_plain_load, leaves_memory_alone};
use crate::isa::MachineFacts;

/// The loads of one number are looked for among this many instructions.
const MAX_DISTANCE: usize = 48;
/// The most words that are compared in place of a call of `memcmp`.
const MAX_COMPARED_WORDS: u64 = 4;

struct Reshaper<'a> {
    module: &'a Module,
    facts: &'a MachineFacts,
    body: &'a mut Body,
    uses: &'a Table<Inst, u32>,
}

/// A load whose value goes into a number, this many bits up.
struct Piece {
    load: Inst,
    shift: u64,
}

pub(super) fn reshape(module: &Module, facts: &MachineFacts, body: &mut Body, uses: &Table<Inst, u32>) {
    let mut this = Reshaper { module, facts, body, uses };
    let mut blocks = Some(this.body.entry());
    while let Some(block) = blocks {
        // Backwards, the whole of an expression comes before its parts.
        let mut cursor = this.body.last(block);
        while let Some(inst) = cursor {
            let replacement = match this.body[inst].op {
                _ if uses.get(inst).is_none() => None,
                Op::Binary(BinaryOp::Or) | Op::ICmp(_) if facts.needs_alignment => None,
                Op::Binary(BinaryOp::Or) => this.join_bytes(inst),
                Op::Binary(BinaryOp::And) => this.narrow(inst),
                Op::Cast(op @ (CastOp::SExt | CastOp::ZExt)) => this.extend_at_load(inst, op),
                Op::ICmp(predicate) if predicate.is_equality() => this.compare_memory(inst, predicate),
                Op::Cast(CastOp::Trunc) if this.body[inst].ty.is_vector() => lanes::average(this.body, inst),
                Op::Call(_) | Op::Select if this.body[inst].ty.scalar().is_float() => {
                    super::extremes::simplify(module, this.body, inst)
                }
                Op::Call(_) if this.body[inst].ty.is_vector() => lanes::distance(module, this.body, inst),
                _ => None,
            };
            cursor = this.body.previous(inst);
            if let Some(replacement) = replacement {
                this.body.replace(inst, replacement);
            }
        }
        blocks = this.body.next_block(block);
    }
}

impl Reshaper<'_> {
    fn sole_use(&self, value: Value) -> Option<Inst> {
        value.as_inst().filter(|&inst| self.uses.get(inst) == Some(&1) && self.body.block_of(inst).is_some())
    }

    fn is_at_most_a_word(&self, ty: Type) -> bool {
        matches!(ty, Type::I8 | Type::I16 | Type::I32) || ty == self.facts.word
    }

    /// An extension is free beside its load, and the load's other users can do with the extended value.
    fn extend_at_load(&mut self, extension: Inst, op: CastOp) -> Option<Value> {
        let (load, ty) = (self.body.resolve(self.body.operand(extension, 0)).as_inst()?, self.body[extension].ty);
        if let Some((Op::Cast(CastOp::Trunc), &[wide])) = self.body.definition(load.into()) {
            let (found, &[inner]) = self.body.definition(wide)? else { return None };
            let is_same = found == Op::Cast(op) && self.body.type_of(inner) == self.body[load].ty;
            // One that is not new may have a flag that makes it poison.
            let is_new = wide.as_inst().is_some_and(|wide| self.uses.get(wide).is_none());
            return (is_same && is_new && self.body.type_of(wide) == ty).then_some(wide);
        }
        let is_folded =
            self.sole_use(load.into()).is_some() && self.body.block_of(load) == self.body.block_of(extension);
        let fits = ty == self.facts.word && self.is_at_most_a_word(self.body[load].ty);
        if !is_plain_load(self.body[load].op) || is_folded || !fits {
            return None;
        }
        let copy = self.body.duplicate(load);
        self.body.insert(Position::Before(load), copy);
        let wide = Builder::before(self.body, load).cast(op, copy.into(), ty);
        self.body.redefine(load, Op::Cast(CastOp::Trunc), &[wide]);
        Some(wide)
    }

    /// Bit-fields come in integers of odd widths, which take several loads. A mask often needs only one.
    fn narrow(&mut self, masking: Inst) -> Option<Value> {
        let (ty, &[value, mask]) = (self.body[masking].ty, self.body.operands(masking)) else { return None };
        let bits = ty.int_bits().filter(|bits| !bits.is_power_of_two() && bits.is_multiple_of(8))?;
        let load = self.sole_use(value).filter(|&load| is_plain_load(self.body[load].op))?;
        let (number, size) = (self.body.constants().as_apint(mask)?, bits / 8);
        let (first, end) = (number.trailing_zeros() / 8, number.active_bits().div_ceil(8));
        let length = end.checked_sub(first)?.next_power_of_two();
        let first = first.min(size.checked_sub(length).filter(|_| length <= 4)?);
        let offset = if self.module.data_layout.big_endian { size - first - length } else { first };
        let (pointer, access) = (self.body.operand(load, 0), self.body[load].op.access()?);
        let (narrow, mut builder) = (Type::int(8 * length), Builder::before(self.body, load));
        let address = builder.offset(pointer, offset.into());
        let part = builder.load(narrow, address, access.align.at_offset(offset.into()));
        let mut builder = Builder::before(self.body, masking);
        let mask = builder.body.constants().apint(number.extract(8 * first, 8 * length));
        let masked = builder.binary(BinaryOp::And, part, mask);
        let wide = builder.resize(masked, ty, false);
        Some(if first == 0 { wide } else { builder.binary_int(BinaryOp::Shl, wide, (8 * first).into()) })
    }

    fn find_pieces(&self, inst: Inst, shift: u64, pieces: &mut SmallVec<[Piece; 8]>, depth: u32) -> Option<()> {
        let (operands, depth) = (self.body.operands(inst), depth.checked_sub(1)?);
        match self.body[inst].op {
            Op::Binary(BinaryOp::Or) if pieces.len() < 8 => {
                operands.iter().try_for_each(|&side| self.find_pieces(self.sole_use(side)?, shift, pieces, depth))
            }
            Op::Binary(BinaryOp::Shl) => {
                let amount = self.body.constants().as_u64(operands[1]).filter(|&amount| amount < 64)?;
                self.find_pieces(self.sole_use(operands[0])?, shift + amount, pieces, depth)
            }
            Op::Cast(CastOp::ZExt) => {
                let load = self.sole_use(operands[0]).filter(|&load| self.body[load].ty == Type::I8)?;
                is_plain_load(self.body[load].op).then(|| pieces.push(Piece { load, shift }))
            }
            _ => None,
        }
    }

    /// `p[0] << 8 | p[1]` is one load, with its bytes swapped if need be.
    fn join_bytes(&mut self, root: Inst) -> Option<Value> {
        let (ty, mut pieces) = (Some(self.body[root].ty).filter(|&ty| self.is_at_most_a_word(ty))?, SmallVec::new());
        self.find_pieces(root, 0, &mut pieces, 18)?;
        pieces.sort_unstable_by_key(|piece| piece.shift);
        let (count, narrow) = (pieces.len(), Type::int(8 * pieces.len() as u32));
        let is_whole = (0..).zip(&pieces).all(|(index, piece)| piece.shift == 8 * index);
        (is_whole && count.is_power_of_two() && narrow.int_bits() <= ty.int_bits()).then_some(())?;
        let place = |piece: &Piece| base_and_offset(self.module, self.body, self.body.operand(piece.load, 0));
        let (base, start) = place(&pieces[0]);
        let goes = |step: i64| (0..).zip(&pieces).all(|(index, piece)| place(piece) == (base, start + step * index));
        let step = [1, -1].into_iter().find(|&step| goes(step))?;
        let is_piece = |inst: &Inst| pieces.iter().any(|piece| piece.load == *inst);
        let before = std::iter::successors(Some(root), |&inst| self.body.previous(inst)).take(MAX_DISTANCE);
        before.take_while(|&inst| leaves_memory_alone(self.body, inst)).filter(is_piece).nth(count - 1)?;
        let pointer = self.body.operand(pieces[if step == 1 { 0 } else { count - 1 }].load, 0);
        let mut builder = Builder::before(self.body, root);
        let mut number = builder.load(narrow, pointer, Align::ONE);
        if (step == 1) == self.module.data_layout.big_endian {
            number = builder.call_named(Intrinsic::Bswap.name(), narrow, &[number]);
        }
        Some(builder.resize(number, ty, false))
    }

    /// `memcmp(a, b, 12) == 0` compares words.
    fn compare_memory(&mut self, compare: Inst, predicate: IntPredicate) -> Option<Value> {
        let &[result, zero] = self.body.operands(compare) else { return None };
        let inst = self.sole_use(result).filter(|&inst| matches!(self.body[inst].op, Op::Call(_)))?;
        let call = self.body.call(inst).filter(|_| self.body.constants().is_zero(zero))?;
        let &[first, second, size] = call.arguments else { return None };
        let callee = &self.module[self.body.constants().as_global(call.callee)?];
        let is_builtin = matches!(callee.name().as_bytes(), b"memcmp" | b"bcmp")
            && callee.as_function().is_some_and(|function| !function.defined)
            && !self.module.call_has(&call, irkit_ir::AttrKind::NoBuiltin)
            && [first, second].iter().all(|&pointer| self.body.type_of(pointer) == Type::PTR);
        let (word, constants) = (self.facts.word, &*self.module.constants);
        let most = MAX_COMPARED_WORDS * self.module.data_layout.store_size(word);
        let size = constants.as_u64(size).filter(|&size| is_builtin && (1..=most).contains(&size))?;
        let pieces = crate::isa::copy_pieces(&MachineFacts { copy_unit: word, ..*self.facts }, size);
        let wide = if size > 4 { word } else { Type::I32 };
        let (mut builder, mut all) = (Builder::before(self.body, inst), None);
        for (ty, offset) in pieces {
            let [left, right] = [first, second].map(|pointer| {
                let address = builder.offset(pointer, offset as i64);
                builder.load(ty, address, Align::ONE)
            });
            let difference = builder.binary(BinaryOp::Xor, left, right);
            let difference = builder.resize(difference, wide, false);
            all = Some(all.map_or(difference, |all| builder.binary(BinaryOp::Or, all, difference)));
        }
        let answer = Builder::before(self.body, compare).icmp_int(predicate, all?, 0);
        self.body.replace(inst, constants.poison(self.body[inst].ty));
        Some(answer)
    }
}

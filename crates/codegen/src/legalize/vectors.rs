//! Vector operations that the target lacks: long vectors go chunk by chunk, and all else lane by lane.

use irkit_ir::{ApInt, BinaryOp, IntPredicate, Intrinsic, Op, Type, Value};
use smallvec::SmallVec;

use super::build::width;
use super::forms::{Form, lane_count};
use super::{Legalizer, Outcome, Site, Values};

impl Legalizer<'_> {
    /// A lane of an operand, or of a vector that a rule has built.
    pub(super) fn lane(&self, vector: Value, index: u32) -> Value {
        self.constants
            .element(vector, index.into())
            .unwrap_or_else(|| self.build(|builder| builder.extract_element(vector, index)))
    }

    pub(super) fn lanes(&self, vector: Value) -> Values {
        (0..lane_count(self.type_of(vector))).map(|index| self.lane(vector, index)).collect()
    }

    pub(super) fn vector_of(&self, ty: Type, lanes: &[Value]) -> Value {
        match self.form(ty) {
            Form::Legal => {
                let known = |&lane: &Value| {
                    if lane.is_constant() && !ty.scalar().is_pointer() {
                        lane
                    } else {
                        self.constants.poison(ty.scalar())
                    }
                };
                let base = self.constants.aggregate(ty, &lanes.iter().map(known).collect::<Values>());
                let unknown = lanes.iter().zip(0..).filter(|(lane, _)| known(lane) != **lane);
                unknown.fold(base, |vector, (&lane, index)| {
                    self.build(|builder| builder.insert_element(vector, lane, index))
                })
            }
            Form::Chunks(chunk) => self.assemble(
                ty,
                &lanes.chunks(lane_count(chunk) as usize).map(|lanes| self.vector_of(chunk, lanes)).collect::<Values>(),
            ),
            Form::Widened(wide) => {
                let padding = std::iter::repeat(self.constants.poison(ty.scalar()));
                let padded: Values = lanes.iter().copied().chain(padding).take(lane_count(wide) as usize).collect();
                self.assemble(ty, &[self.vector_of(wide, &padded)])
            }
            _ => self.assemble(ty, lanes),
        }
    }

    pub(super) fn shuffle(&self, first: Value, second: Value, lanes: impl Iterator<Item = Option<u32>>) -> Value {
        let lanes: SmallVec<[_; 16]> = lanes.collect();
        self.build(|builder| builder.shuffle(first, second, &lanes))
    }

    pub(super) fn slice(&self, vector: Value, start: u32, count: u32) -> Value {
        self.shuffle(vector, self.constants.poison(self.type_of(vector)), (start..start + count).map(Some))
    }

    /// The vector with the lanes of shorter ones.
    pub(super) fn concatenate(&self, ty: Type, pieces: &[Value]) -> Value {
        if self.part_type(ty, 0) == self.type_of(pieces[0]) && self.part_count(ty) == pieces.len() {
            return self.assemble(ty, pieces);
        }
        let has_lengths = self.facts.vectors.longest > self.facts.vectors.shortest;
        let form = self.form(self.type_of(pieces[0]));
        if let (Form::Chunks(chunk), Form::Legal | Form::Widened(_), true) = (self.form(ty), form, has_lengths)
            && let per_chunk @ 2.. = lane_count(chunk) / lane_count(self.type_of(pieces[0]))
        {
            return self.assemble(
                ty,
                &pieces.chunks(per_chunk as usize).map(|pieces| self.concatenate(chunk, pieces)).collect::<Values>(),
            );
        }
        if (matches!(form, Form::Widened(_)) || has_lengths && form != Form::Lanes)
            && pieces.len().is_power_of_two()
            && pieces.len() > 1
        {
            let count = 2 * lane_count(self.type_of(pieces[0]));
            let pairs: Values =
                pieces.chunks(2).map(|pair| self.shuffle(pair[0], pair[1], (0..count).map(Some))).collect();
            return if let [whole] = pairs[..] { whole } else { self.concatenate(ty, &pairs) };
        }
        self.vector_of(ty, &pieces.iter().flat_map(|&piece| self.lanes(piece)).collect::<Values>())
    }

    /// The lanes in which an operation is worth doing at once: those of the chunks of its widest vector.
    pub(super) fn chunk_lanes(&self, ty: Type, operands: &[Value]) -> Option<u32> {
        let types = || operands.iter().map(|&operand| self.type_of(operand)).chain([ty]).filter(|ty| ty.is_vector());
        let chunks =
            || types().filter_map(|ty| if let Form::Chunks(chunk) = self.form(ty) { Some(chunk) } else { None });
        // Masks of different lengths have different lanes, so a long one is only cut into its own chunks.
        if let Some(mask) = chunks().find(|chunk| chunk.scalar() == Type::I1 && !self.facts.vectors.has_mask_registers)
        {
            return mask.lanes();
        }
        let lanes = chunks().map(lane_count).min()?;
        let is_whole = |ty: Type| matches!(self.form(Type::vector(ty.scalar(), lanes)), Form::Legal | Form::Widened(_));
        types().all(is_whole).then_some(lanes)
    }

    /// Does an operation in which each lane of the result `ty` depends on that lane of the operands alone. `make` builds
    /// it for a narrower type and operands.
    pub(super) fn narrow(&self, ty: Type, operands: &[Value], make: impl Fn(Type, &[Value]) -> Value) -> Value {
        let each = |pick: &dyn Fn(Value) -> Value| {
            operands
                .iter()
                .map(|&operand| if self.type_of(operand).is_vector() { pick(operand) } else { operand })
                .collect::<Values>()
        };
        if let Some(count) = self.chunk_lanes(ty, operands) {
            let chunk = |index| {
                make(Type::vector(ty.scalar(), count), &each(&|vector| self.slice(vector, index * count, count)))
            };
            return self.concatenate(ty, &(0..lane_count(ty) / count).map(chunk).collect::<Values>());
        }
        self.vector_of(
            ty,
            &(0..lane_count(ty))
                .map(|index| make(ty.scalar(), &each(&|vector| self.lane(vector, index))))
                .collect::<Values>(),
        )
    }

    /// Whether the target has an operation on a legal vector, with this last operand.
    pub(super) fn selects_shift_by(&self, op: Op, ty: Type, amounts: Value) -> bool {
        let is_uniform = || crate::isa::uniform_lane(&self.body.borrow(), amounts).is_some();
        matches!(op, Op::Binary(op) if op.is_shift())
            && self.isa.selects_uniform_shift(op, ty, amounts.is_constant())
            && is_uniform()
    }

    /// A shift by constants in terms of what the target has.
    fn shift_otherwise(&self, op: Op, value: Value, amounts: Value) -> Option<Value> {
        let is_shift = matches!(op, Op::Binary(op) if op.is_shift()) && amounts.is_constant();
        let ty = Some(self.type_of(value)).filter(|&ty| is_shift && ty.scalar() != Type::I1)?;
        let each = |make: &dyn Fn(u32) -> ApInt| {
            let lane = |lane| {
                Some(self.constants.as_u64(self.lane(amounts, lane))?).filter(|&amount| amount < width(ty).into())
            };
            let lanes = (0..lane_count(ty)).map(|index| self.constants.apint(make(lane(index).unwrap_or(0) as u32)));
            self.constants.aggregate(ty, &lanes.collect::<Values>())
        };
        match op {
            Op::Binary(BinaryOp::Shl) if self.isa.selects(Op::Binary(BinaryOp::Mul), ty, ty) => {
                Some(self.mul(value, each(&|amount| ApInt::from_u128(width(ty), 1 << amount))))
            }
            Op::Binary(BinaryOp::AShr) if self.selects_shift_by(Op::Binary(BinaryOp::LShr), ty, amounts) => {
                let signs = each(&|amount| ApInt::from_u128(width(ty), 1 << (width(ty) - 1 - amount)));
                Some(self.negate_by(self.lshr(value, amounts), signs))
            }
            _ => None,
        }
    }

    pub(super) fn lanewise(&self, site: &Site) -> Outcome {
        if self.is_selected(site) {
            return self.combine_noted(site).unwrap_or(Outcome::Kept);
        }
        if let (true, &[value, amounts]) = (self.is_legal(site.ty), &site.operands[..]) {
            if self.selects_shift_by(site.op, site.ty, amounts) {
                return Outcome::Kept;
            }
            if let Some(shifted) = self.shift_otherwise(site.op, value, amounts) {
                return Outcome::Replaced(shifted);
            }
        }
        if let Some(value) = self.in_registers(site).or_else(|| self.lane_addresses(site)) {
            return Outcome::Replaced(value);
        }
        Outcome::Replaced(self.narrow(site.ty, &site.operands, |ty, operands| {
            self.build(|builder| builder.flagged(site.op, site.flags, ty, operands))
        }))
    }

    /// A `getelementptr` with one vector of indices, on a target that gathers, as arithmetic on whole vectors.
    fn lane_addresses(&self, site: &Site) -> Option<Value> {
        let (Op::GetElementPtr(element), &[base, indices]) = (site.op, &site.operands[..]) else { return None };
        let (words, part) = (site.ty.with_scalar(self.word), self.part_type(site.ty, 0));
        let gathers = self.isa.selects_intrinsic(Intrinsic::MaskedGather, part, part);
        (gathers && self.type_of(indices).is_vector() && self.is_in_registers(site.ty)).then_some(())?;
        let bases = if self.type_of(base).is_vector() {
            base
        } else {
            let first = self.build(|builder| builder.insert_element(self.constants.poison(site.ty), base, 0));
            self.shuffle(first, first, (0..lane_count(words)).map(|_| Some(0)))
        };
        let (indices, stride) = (self.resize(indices, words, true), self.layout.alloc_size(element));
        let offsets = if stride.is_power_of_two() {
            self.shl_by(indices, stride.ilog2())
        } else {
            self.binary_int(BinaryOp::Mul, indices, stride as i64)
        };
        Some(self.reinterpret(self.add(self.reinterpret(bases, words), offsets), site.ty))
    }

    /// `extractelement`, `insertelement` or `shufflevector`.
    pub(super) fn lane_operation(&self, site: &Site) -> Outcome {
        let (vector, index) = (site.operands[0], site.operands[site.operands.len() - 1]);
        let (ty, element) = (self.type_of(vector), (site.op == Op::InsertElement).then(|| site.operands[1]));
        if site.op == Op::ShuffleVector {
            return self.shuffle_rule(site);
        }
        if !index.is_constant() {
            return Outcome::Replaced(self.at_variable_lane(vector, index, element));
        }
        let Some(lane) =
            self.constants.as_u64(index).filter(|&lane| lane < lane_count(ty).into()).map(|lane| lane as u32)
        else {
            return Outcome::Replaced(self.constants.poison(site.ty));
        };
        Outcome::Replaced(match (self.form(ty), element) {
            (_, None) if vector.is_constant() => self.lane(vector, lane),
            (Form::Legal, _) if self.is_in_mask_registers(ty) => self.at_bit(vector, lane, element),
            (Form::Legal, _) if self.is_all_legal(site) => return Outcome::Kept,
            (Form::Legal, None) => self.lane(vector, lane),
            (Form::Legal, Some(element)) => self.build(|builder| builder.insert_element(vector, element, lane)),
            (Form::Chunks(chunk) | Form::Widened(chunk), _) => {
                let (which, lane) = ((lane / lane_count(chunk)) as usize, lane % lane_count(chunk));
                let part = self.part(vector, which);
                match element {
                    Some(element) => {
                        self.with_part(vector, which, self.build(|builder| builder.insert_element(part, element, lane)))
                    }
                    None => self.lane(part, lane),
                }
            }
            (_, None) => self.part(vector, lane as usize),
            (_, Some(element)) => self.with_part(vector, lane as usize, element),
        })
    }

    /// Reads or replaces a lane through memory, with the index kept in bounds.
    fn at_variable_lane(&self, vector: Value, index: Value, element: Option<Value>) -> Value {
        let ty = self.type_of(vector);
        let (lanes, bits) = (lane_count(ty), self.layout.bits(ty.scalar()) as u32);
        if ty.scalar().is_int() && !bits.is_multiple_of(8) {
            let wide = Type::int(bits.next_power_of_two().max(self.mask_container(ty).map_or(8, width)));
            let result = self.at_variable_lane(
                self.resize(vector, ty.with_scalar(wide), true),
                index,
                element.map(|element| self.resize(element, wide, true)),
            );
            return self.resize(result, if element.is_some() { ty } else { ty.scalar() }, false);
        }
        let index = self.resize(index, self.word, false);
        let index = match lanes.is_power_of_two() {
            true => self.low_bits(index, lanes.ilog2()),
            false => self.select(self.icmp_int(IntPredicate::Ult, index, lanes.into()), index, self.int(self.word, 0)),
        };
        let (slot, any) = (self.spill(vector), irkit_ir::Align::ONE);
        let address = self.index_by(Type::I8, slot, self.binary_int(BinaryOp::Mul, index, (bits / 8).into()));
        let Some(element) = element else { return self.load(ty.scalar(), address, any) };
        self.store(element, address, any);
        self.load(ty, slot, any)
    }
}

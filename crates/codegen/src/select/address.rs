//! Folding `getelementptr`s, frame slots and symbols into addresses. The target then makes the result encodable.

use irkit_ir::{BinaryOp, GepStep, Inst, Op, Type, Value};

use super::Selector;
use crate::machine::{Address, Reference, Slot, VReg};

/// The most `getelementptr`s that one address folds.
const MAX_FOLDED: usize = 6;

impl Selector<'_> {
    /// Whether an `alloca` is part of the fixed frame.
    #[inline]
    pub(super) fn is_static_alloca(&self, inst: Inst) -> bool {
        crate::legalize::static_count(self.body, inst).is_some()
    }

    #[inline]
    pub(super) fn slot_of(&mut self, inst: Inst) -> Slot {
        if let Some(slot) = self.scratch.facts[inst].slot {
            return slot;
        }
        let (Op::Alloca(alloca), Some(count)) = (self.body[inst].op, crate::legalize::static_count(self.body, inst))
        else {
            unreachable!("only a static alloca has a slot")
        };
        // Even an empty object has an address of its own.
        let size = self.module.data_layout.alloc_size(alloca.ty).saturating_mul(count).max(1);
        let (plan, frame) = (self.legalized.slots.get(&inst).copied().unwrap_or_default(), &mut self.function.frame);
        // After a second return, what seemed dead may be needed again.
        let slot = match plan.group.filter(|_| !self.legalized.returns_twice) {
            Some(group) => {
                *self.scratch.shared_slots.entry(group).or_insert_with(|| frame.add_slot(size, alloca.align))
            }
            None => frame.add_slot(size, alloca.align),
        };
        frame.fit_slot(slot, size, alloca.align, plan.rank);
        *self.scratch.facts[inst].slot.insert(slot)
    }

    /// The address that a pointer stands for.
    #[inline]
    pub fn address(&mut self, pointer: Value) -> Address {
        match pointer.as_inst().and_then(|inst| self.scratch.facts[inst].slot) {
            Some(slot) => Address::of(Reference::Slot(slot)),
            None => self.fold(pointer, true),
        }
    }

    /// An address in a register.
    pub fn address_value(&mut self, address: Address) -> VReg {
        match address {
            Address { reference: Reference::None, base: Some(base), index: None, offset: 0, .. } => base,
            _ => self.isa.address(self, address),
        }
    }

    fn fold(&mut self, mut pointer: Value, may_index: bool) -> Address {
        let (body, mut offset, mut scaled) = (self.body, 0i64, None);
        'folding: for _ in 0..MAX_FOLDED {
            let Some(inst) = pointer.as_inst() else { break };
            let Op::GetElementPtr(source) = body[inst].op else { break };
            let (operands, facts) = (body.operands(inst), self.scratch.facts[inst]);
            let is_only_an_address = facts.uses == facts.address_uses;
            let (mut more_offset, mut more_scaled) = (offset, scaled);
            for step in self.module.data_layout.gep_steps(body.constants(), source, &operands[1..]) {
                match step {
                    GepStep::Offset(bytes) => more_offset = more_offset.wrapping_add(bytes),
                    GepStep::Scaled { index, stride } => {
                        let is_cheap = facts.uses == 1 || is_only_an_address && self.scales_for_free(index, stride);
                        if !may_index
                            || !is_cheap
                            || !self.is_in_this_block(inst)
                            || more_scaled.replace((index, stride)).is_some()
                        {
                            break 'folding;
                        }
                    }
                }
            }
            // A pointer that is computed anyway would only keep its base alive beside it.
            if !is_only_an_address
                && self.is_optimizing
                && !self.is_fixed_address(operands[0])
                && self.is_needed_later(inst)
            {
                break;
            }
            (pointer, offset, scaled) = (operands[0], more_offset, more_scaled);
        }
        let address = self.base(pointer).plus(offset);
        scaled.map_or(address, |(index, stride)| self.add_index(address, index, stride))
    }

    /// Whether a pointer is a constant or a slot, which takes no register.
    fn is_fixed_address(&self, pointer: Value) -> bool {
        pointer.as_inst().is_none_or(|inst| matches!(self.body[inst].op, Op::Alloca(_)) && self.is_static_alloca(inst))
    }

    fn is_needed_later(&self, inst: Inst) -> bool {
        self.function.classes[VReg::new(inst.index())].is_some()
    }

    fn scales_for_free(&self, index: Value, stride: u64) -> bool {
        self.type_of(index) == self.facts.word && stride.is_power_of_two() && stride <= 1 << self.facts.max_index_shift
    }

    #[inline]
    fn base(&mut self, pointer: Value) -> Address {
        if let Some(inst) = pointer.as_inst() {
            if matches!(self.body[inst].op, Op::Alloca(_)) && self.is_static_alloca(inst) {
                return Address::of(Reference::Slot(self.slot_of(inst)));
            }
        } else if let Some((symbol, offset)) = self.symbols.address_of(pointer) {
            return Address::of(Reference::Symbol(symbol)).plus(offset);
        }
        Address::at(self.reg(pointer))
    }

    /// The address that a `getelementptr` computes.
    pub(super) fn element_address(&mut self, source: Type, operands: &[Value]) -> Address {
        let body = self.body;
        let mut address = self.fold(operands[0], operands[1..].iter().all(|index| index.is_constant()));
        for step in self.module.data_layout.gep_steps(body.constants(), source, &operands[1..]) {
            address = match step {
                GepStep::Offset(bytes) => address.plus(bytes),
                GepStep::Scaled { index, stride } => self.add_index(address, index, stride),
            };
        }
        address
    }

    fn add_index(&mut self, mut address: Address, mut index: Value, mut stride: u64) -> Address {
        let word = self.facts.word;
        // (i + 1) * 8 is i * 8 + 8, and (i << 1) * 4 is i * 8.
        while let Some((Op::Binary(op), &[inner, right])) = self.sole_use(index).filter(|_| self.type_of(index) == word)
        {
            match (op, self.integer(right)) {
                (BinaryOp::Add, Some(number)) => address = address.plus(number.wrapping_mul(stride as i64)),
                (BinaryOp::Mul, Some(number)) => stride = stride.wrapping_mul(number as u64),
                (BinaryOp::Shl, Some(amount @ 0..32)) => stride <<= amount,
                _ => break,
            }
            index = inner;
        }
        if stride == 0 {
            return address;
        }
        if address.index.is_some() {
            address = Address::at(self.isa.address(self, address));
        }
        if self.type_of(index) == word
            && let Some(scaled) = self.isa.scaled_index(self, index, stride)
        {
            return Address { index: Some(scaled), shift: 0, ..address };
        }
        let mut register =
            if self.type_of(index) == word { self.reg(index) } else { self.isa.extend(self, index, true, word) };
        address.shift = (stride.trailing_zeros() as u8).min(self.facts.max_index_shift);
        if stride >> address.shift != 1 {
            // Where a multiplication is needed anyway, it does the whole job, unless its factor would stop being 3, 5 or 9.
            if !matches!(stride >> address.shift, 3 | 5 | 9) {
                address.shift = 0;
            }
            register = self.isa.multiply(self, register, stride as i64 >> address.shift);
        }
        Address { index: Some(register), ..address }
    }
}

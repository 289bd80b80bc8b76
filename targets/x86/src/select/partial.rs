//! Loads and stores of some lanes: masked ones, gathers and scatters.

use irkit_codegen::machine::{Address, Effects, VReg};
use irkit_ir::{Intrinsic, Value};

use super::build::{Input, Lower, inst};
use super::lengths::vector_length;
use super::masks::small_or_long;
use super::vector::{by_size, lane_size};
use crate::forms::Masking;
use crate::rows::Code::{self, *};

/// Where each lane is: `base + index * scale`.
#[derive(Clone, Copy)]
pub struct Scattered {
    pub base: Option<Value>,
    pub indices: Value,
    pub scale: u8,
}

impl Lower<'_, '_> {
    /// One of the target-independent intrinsics.
    pub fn partial_access(&mut self, intrinsic: Intrinsic, arguments: [Value; 3]) -> Option<VReg> {
        use Intrinsic::*;
        let is_load = matches!(intrinsic, MaskedLoad | MaskedExpandload | MaskedGather);
        let [pointer, mask, data] = if is_load { arguments } else { [arguments[1], arguments[2], arguments[0]] };
        let size = lane_size(self.type_of(data));
        self.length = vector_length(self.type_of(data));
        if matches!(intrinsic, MaskedGather | MaskedScatter) {
            let (lanes, on_bits) = (
                Scattered { base: None, indices: pointer, scale: 1 },
                self.at_length(vector_length(self.type_of(pointer)), |lower| lower.works_on_bits(4)),
            );
            let mask = if on_bits { self.reg(mask) } else { self.mask_signs(mask, size) };
            return self.access_lanes(is_load, lanes, data, mask, on_bits);
        }
        let place = self.memory_at(pointer);
        if !self.works_on_bits(size) {
            return self.access_by_signs(is_load, place, mask, data);
        }
        let (code, size) = match intrinsic {
            MaskedLoad => (by_size(size, &[Move8, Move16, Move32, Move64]), 0),
            MaskedStore => (by_size(size, &[Store8, Store16, Store32, Store64]), 0),
            MaskedExpandload => (small_or_long(size, [ExpandSmall, Expand]), size),
            _ => (small_or_long(size, [CompressSmall, Compress]), size),
        };
        let bits = self.reg(mask);
        if is_load && self.may_be_zeros(data) {
            return self.masked(code, size, &[place], bits, Masking::Zero);
        }
        let data = self.reg(data).into();
        self.masked(code, size, &if is_load { [data, place] } else { [place, data] }, bits, Masking::Keep)
    }

    pub fn may_be_zeros(&self, value: Value) -> bool {
        self.body.constants().is_zero(value) || self.body.constants().is_undef_or_poison(value)
    }

    fn access_by_signs(&mut self, is_load: bool, place: Input, mask: Value, data: Value) -> Option<VReg> {
        let size = lane_size(self.type_of(data));
        let signs = self.mask_signs(mask, size).into();
        let [load, store, choose] =
            if size == 4 { [LoadSome32, StoreSome32, Choose32] } else { [LoadSome64, StoreSome64, Choose64] };
        if !is_load {
            let data = self.reg(data);
            self.act(store, 0, &[place, signs, data.into()]);
            return None;
        }
        let loaded = self.op(load, 0, &[signs, place]);
        if self.may_be_zeros(data) {
            return Some(loaded);
        }
        let rest = self.reg(data);
        Some(self.op(choose, 0, &[rest.into(), loaded.into(), signs]))
    }

    /// A gather faults if two of its vectors share a register, so those that it changes get copies that nothing merges.
    fn private_copy(&mut self, vector: VReg, length: u8) -> Input {
        let mut copy = inst(VectorLoad, 0);
        copy.effects |= Effects::PINNED;
        self.at_length(length, |lower| lower.build(copy, &[vector.into()], &[])).expect("the row has a result").into()
    }

    /// A gather, in which `data` has the lanes that are not loaded, or a scatter.
    pub fn access_lanes(
        &mut self,
        is_load: bool,
        lanes: Scattered,
        data: Value,
        mask: VReg,
        on_bits: bool,
    ) -> Option<VReg> {
        let (data_type, index_type) = (self.type_of(data), self.type_of(lanes.indices));
        let (data_length, index) = (vector_length(data_type), self.reg(lanes.indices));
        let codes: [Code; 4] = match (is_load, on_bits) {
            (true, false) => [Gather4By4, Gather4By8, Gather8By4, Gather8By8],
            (true, true) => [Collect4By4, Collect4By8, Collect8By4, Collect8By8],
            (false, _) => [Scatter4By4, Scatter4By8, Scatter8By4, Scatter8By8],
        };
        let code = codes[usize::from(lane_size(index_type) / 8 * 2 + lane_size(data_type) / 8)];
        let (base, size) = (lanes.base.map(|base| self.reg(base)), code.row().sizing.sizes()[0]);
        let place =
            Input::at(Address { base, index: Some(index), shift: lanes.scale.ilog2() as u8, ..Address::default() });
        // Zeros end the wait for whatever the register held.
        let data =
            if is_load && self.may_be_zeros(data) { self.at_length(data_length, Self::zeros) } else { self.reg(data) };
        self.at_length(data_length.max(vector_length(index_type)), |lower| {
            if !is_load {
                return lower.masked(code, size, &[place, data.into()], mask, Masking::Keep);
            }
            let rest = lower.private_copy(data, data_length);
            if on_bits {
                return lower.masked(code, size, &[rest, place], mask, Masking::Keep);
            }
            let signs = lower.private_copy(mask, data_length);
            Some(lower.op(code, size, &[rest, place, signs]))
        })
    }
}

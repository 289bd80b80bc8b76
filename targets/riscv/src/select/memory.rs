//! Loads and stores, whose addresses are a register and twelve bits, and the ways to a symbol.

use irkit_codegen::machine::{Address, MachineInst, Reference, SymbolRef, VReg};
use irkit_ir::{Access, Linkage, TlsModel, Type, Value};

use super::build::{Lower, bits_of, inst};
use super::extension::extended;
use crate::numbers::{is_small, split};
use crate::registers::THREAD_POINTER;
use crate::rows::Code::{self, *};
use crate::writer::Way;

/// A larger offset from a symbol could take it out of reach, and one from a slot out of 32 bits.
const MAX_FOLDED_OFFSET: u64 = 1 << 19;

fn by_size(bits: u32, codes: [Code; 4]) -> Code {
    codes[bits.max(8).ilog2() as usize - 3]
}

impl Lower<'_, '_> {
    /// Whether a symbol is at a known distance from the code. One that may be null or any number is not.
    fn is_near(&self, symbol: SymbolRef) -> bool {
        let reach = self.symbols.reach(symbol);
        let is_number = |global: &irkit_ir::Global| {
            global.linkage == Linkage::ExternWeak
                || global.attachments.iter().any(|attached| attached.kind.is("absolute_symbol"))
        };
        reach.is_local
            && reach.thread_local.is_none()
            && !matches!(symbol, SymbolRef::Global(id) if is_number(&self.module[id]))
    }

    /// Whether one row can have the reference and the offset of an address.
    #[inline]
    fn is_reachable(&self, address: Address) -> bool {
        match address.reference {
            Reference::None => is_small(address.offset),
            Reference::Symbol(symbol) if !self.is_near(symbol) => false,
            _ => address.offset.unsigned_abs() < MAX_FOLDED_OFFSET,
        }
    }

    fn make_address(&mut self, way: Way, address: Address) -> VReg {
        let machine = MachineInst { modifier: way as u8, ..inst(ADDRESS) };
        self.build(machine, &[], Some(address)).expect("the row has a result")
    }

    /// The address of a symbol or a place in the frame.
    fn start_of(&mut self, reference: Reference) -> VReg {
        let address = Address::of(reference);
        let Reference::Symbol(symbol) = reference else { return self.make_address(Way::Distance, address) };
        match self.symbols.reach(symbol).thread_local {
            None => self.make_address(if self.is_near(symbol) { Way::Distance } else { Way::Listed }, address),
            Some(TlsModel::LocalExec) => self.make_address(Way::LocalExec, address),
            Some(TlsModel::InitialExec) => {
                let parts = [self.make_address(Way::InitialExec, address), self.read_register(THREAD_POINTER)];
                self.op(ADD, &parts)
            }
            // The ABI has no relocations for the local dynamic model.
            Some(TlsModel::GeneralDynamic | TlsModel::LocalDynamic) => {
                let entry = self.make_address(Way::GeneralDynamic, address);
                self.call_runtime("__tls_get_addr", &[entry])
            }
        }
    }

    /// All of an address but its offset.
    fn without_offset(&mut self, address: Address) -> VReg {
        let base = address.base.unwrap_or_else(|| self.start_of(address.reference));
        address.index.map_or(base, |index| self.add_shifted(base, index, address.shift))
    }

    pub fn address_value(&mut self, address: Address) -> VReg {
        if address.base.is_none() && self.is_reachable(address) {
            let start = self.make_address(Way::Distance, Address { index: None, shift: 0, ..address });
            return address.index.map_or(start, |index| self.add_shifted(start, index, address.shift));
        }
        let base = self.without_offset(address);
        self.add_number(false, base, address.offset)
    }

    /// An address that a row can have. The emitter sees to the offset of a frame's slot.
    #[inline]
    fn fit(&mut self, address: Address) -> Address {
        if address.index.is_none() && self.is_reachable(address) {
            return address;
        }
        let (high, low) = split(address.offset);
        Address::at(self.address_value(Address { offset: high, ..address })).plus(low)
    }

    #[inline]
    fn access(&mut self, code: Code, stored: &[VReg], address: Address) -> Option<VReg> {
        let address = self.fit(address);
        self.build(inst(code), stored, Some(address))
    }

    #[inline]
    pub fn load_extended(&mut self, bits: u32, signed: bool, address: Address) -> VReg {
        let code = by_size(bits, if signed { [LB, LH, LW, LD] } else { [LBU, LHU, LWU, LD] });
        self.access(code, &[], address).expect("a load has a result")
    }

    /// An `i32` is extended by its sign, and narrower integers by zeros.
    #[inline]
    pub fn load(&mut self, ty: Type, address: Address) -> VReg {
        let code = match ty {
            Type::FLOAT => FLW,
            Type::DOUBLE => FLD,
            _ => {
                let bits = self.load_extended(bits_of(ty), bits_of(ty) >= 32, address);
                return if ty.is_float() { self.move_bits(ty, bits) } else { bits };
            }
        };
        self.access(code, &[], address).expect("a load has a result")
    }

    #[inline]
    pub fn store(&mut self, ty: Type, value: VReg, address: Address) {
        let (code, value) = match ty {
            Type::FLOAT => (FSW, value),
            Type::DOUBLE => (FSD, value),
            Type::HALF | Type::BFLOAT => (SH, self.move_bits(ty, value)),
            _ => (by_size(bits_of(ty), [SB, SH, SW, SD]), value),
        };
        self.access(code, &[value], address);
    }

    /// Those of a constant integer or float.
    #[inline]
    pub fn constant_bits(&self, value: Value) -> Option<i64> {
        let is_float = value.is_constant() && self.type_of(value).is_float();
        if is_float { self.body.constants().as_bits(value).map(|bits| bits as i64) } else { self.integer(value) }
    }

    pub fn store_number(&mut self, ty: Type, number: i64, address: Address) {
        let bits = bits_of(ty);
        match extended(number, true, bits) {
            0 => self.access(by_size(bits, [SB_ZERO, SH_ZERO, SW_ZERO, SD_ZERO]), &[], address),
            number => {
                let number = self.number(number);
                self.access(by_size(bits, [SB, SH, SW, SD]), &[number], address)
            }
        };
    }

    pub fn store_value(&mut self, value: Value, pointer: Value, access: Access) {
        let (ty, address) = (self.type_of(value), self.selector.address(pointer));
        let (unit, mark) = (self.widest(address, access.align), self.function.insts.len());
        match self.constant_bits(value) {
            _ if 8 * unit < bits_of(ty).into() => self.store_in_pieces(value, address, unit),
            Some(number) => self.store_number(ty, number, address),
            None => {
                let value = self.reg(value);
                self.store(ty, value, address);
            }
        }
        if !access.is_plain() {
            self.pin_since(mark);
        }
    }
}

//! Loads, stores and addresses. A symbol is found by its page, in the global offset table, or from the thread pointer.

use irkit_codegen::Marks;
use irkit_codegen::machine::{Address, MachineInst, Operand, Reference, SymbolRef, Units, VReg};
use irkit_ir::{Access, GlobalKind, Linkage, TlsModel, Type, Value};

use super::bits::{Placed, field};
use super::build::{Lower, bytes_of, inst};
use super::integer::{Second, extension};
use crate::emit::{DIRECT, THREAD_REQUEST, THROUGH_ENTRY, THROUGH_THREAD_ENTRY};
use crate::names::THREAD_POINTER;
use crate::numbers::arithmetic;
use crate::registers::{FLOAT, GENERAL, LINK, X0, X1, X16, X17};
use crate::rows::Code::{self, *};
use crate::transfers::{SIGNED_INDEX, UNSIGNED_INDEX, WHOLE_INDEX, reaches};

/// A larger offset from a symbol could take it out of reach, and Mach-O has no room for a negative one.
const MAX_SYMBOL_OFFSET: i64 = 1 << 20;
/// The emitter adds that of a slot to an offset up to this.
const MAX_FRAME_OFFSET: u64 = 1 << 20;

pub fn naming(code: Code, size: u8, symbol: SymbolRef, modifier: u8, offset: i64) -> MachineInst {
    MachineInst { modifier, offset: offset as i32, ..inst(code, size) }.referring_to(Reference::Symbol(symbol))
}

/// An index of 32 bits.
#[derive(Clone, Copy)]
struct WordIndex {
    register: VReg,
    is_signed: bool,
    shift: u8,
}

impl Lower<'_, '_> {
    /// Whether the page of a symbol is at a fixed distance. That of a missing weak one is not.
    fn is_near(&self, symbol: SymbolRef) -> bool {
        let (reach, may_be_missing) = (
            self.symbols.reach(symbol),
            matches!(symbol, SymbolRef::Global(id) if self.module[id].linkage == Linkage::ExternWeak),
        );
        reach.is_local && reach.thread_local.is_none() && !may_be_missing
    }

    /// How a call reaches a function.
    pub fn call_modifier(&self, symbol: SymbolRef) -> u8 {
        let reach = self.symbols.reach(symbol);
        if !reach.is_local && reach.marks.contains(Marks::BINDS_EAGERLY) { THROUGH_ENTRY } else { DIRECT }
    }

    /// The size of a variable, and the alignment that it is known to have.
    fn extent_of(&self, symbol: SymbolRef) -> (i64, u64) {
        let layout = &self.module.data_layout;
        match symbol {
            SymbolRef::Global(id)
                if let global = &self.module[id]
                    && matches!(global.kind, GlobalKind::Variable(_))
                    && global.value_type.is_sized() =>
            {
                (
                    layout.alloc_size(global.value_type) as i64,
                    global.align.unwrap_or_else(|| layout.abi_align(global.value_type)).bytes(),
                )
            }
            _ => (0, 1),
        }
    }

    /// Whether an offset can be part of a relocation. A linker may part what lies beyond a variable from it.
    fn is_within(&self, symbol: SymbolRef, offset: i64) -> bool {
        offset == 0 || (0..self.extent_of(symbol).0.min(MAX_SYMBOL_OFFSET)).contains(&offset)
    }

    pub fn thread_pointer(&mut self) -> VReg {
        self.op_with(ReadSystem, 8, &[], THREAD_POINTER)
    }

    fn thread_local(&mut self, symbol: SymbolRef, model: TlsModel) -> VReg {
        let offset = match model {
            _ if self.symbols.options.in_memory => {
                let request = self.value_of(naming(SymbolAddress, 8, symbol, THREAD_REQUEST, 0), &[]);
                return self.call_runtime("__tls_get_addr", &[request]);
            }
            TlsModel::LocalExec if !self.is_darwin => {
                return self.value_of(naming(ThreadAddress, 8, symbol, DIRECT, 0), &[]);
            }
            TlsModel::InitialExec if !self.is_darwin => {
                self.value_of(naming(SymbolAddress, 8, symbol, THROUGH_THREAD_ENTRY, 0), &[])
            }
            _ => {
                let (mut call, result) = (naming(ThreadOffset, 0, symbol, DIRECT, 0), self.new_vreg(GENERAL));
                call.clobbers = self.function.clobber_set(Units::of(&[X0, X1, X16, X17, LINK]));
                self.function.frame.has_calls = true;
                self.emit(call, &[Operand::write(result).fixed(X0)]);
                if self.is_darwin {
                    return result;
                }
                result
            }
        };
        let thread = self.thread_pointer();
        self.op(Add, 8, &[thread, offset])
    }

    /// The same address with a register for its symbol, or for its place in the frame.
    fn with_base(&mut self, address: Address) -> Address {
        let (base, folded) = match address.reference {
            Reference::None => return address,
            Reference::Symbol(symbol) if let Some(model) = self.symbols.reach(symbol).thread_local => {
                (self.thread_local(symbol, model), 0)
            }
            Reference::Symbol(symbol) if self.is_near(symbol) => {
                let folded = if self.is_within(symbol, address.offset) { address.offset } else { 0 };
                (self.value_of(naming(SymbolAddress, 8, symbol, DIRECT, folded), &[]), folded)
            }
            Reference::Symbol(symbol) => (self.value_of(naming(SymbolAddress, 8, symbol, THROUGH_ENTRY, 0), &[]), 0),
            in_frame => {
                let folded = if address.offset.unsigned_abs() < MAX_FRAME_OFFSET { address.offset } else { 0 };
                let located = self.emit_row(
                    inst(Locate, 8),
                    Locate.row().registers(8),
                    [],
                    &[],
                    Some(Address::of(in_frame).plus(folded)),
                );
                (located.expect("the row has a result"), folded)
            }
        };
        Address { reference: Reference::None, base: Some(base), offset: address.offset - folded, ..address }
    }

    /// An index that is an extension, times a power of two.
    pub fn scaled_index(&mut self, index: Value, stride: u64) -> Option<VReg> {
        let low = self
            .low_bits(index)
            .filter(|low| stride.is_power_of_two() && low.width + i64::from(stride.ilog2()) <= 64)?;
        Some(self.place(8, Placed { start: stride.ilog2().into(), ..low }))
    }

    /// Takes back the instruction that has just extended an address's index, if `fits` its shift. Nothing else may use
    /// the address.
    fn take_word_index(&mut self, address: Address, fits: impl Fn(u8) -> bool) -> Option<WordIndex> {
        let (index, last) = (address.index?, *self.function.insts.last()?);
        let (code, &[result, source]) = (Code::of(&last)?, self.function.operands(&last)) else { return None };
        let shift = match code {
            Place | SignedPlace if last.immediate == field(last.immediate & 0xff, 32) => {
                last.immediate as u8 + address.shift
            }
            SignWord => address.shift,
            _ => return None,
        };
        (result.vreg == index && fits(shift)).then(|| {
            self.function.insts.pop();
            WordIndex { register: source.vreg, is_signed: code != Place, shift }
        })
    }

    fn add_index(&mut self, address: Address, word: Option<WordIndex>) -> Address {
        let address = self.with_base(address);
        let second = match (word, address.index) {
            (Some(word), _) => Second::Extended(word.register, extension(32, word.is_signed, word.shift.into())),
            (None, Some(index)) if address.shift == 0 => Second::Register(index),
            (None, Some(index)) => Second::Shifted(index, address.shift.into()),
            (None, None) => return address,
        };
        Address::at(self.combine(Add, 8, address.base.expect("the address has a base"), second)).plus(address.offset)
    }

    /// Nothing else may use the address.
    pub fn address_value(&mut self, address: Address) -> VReg {
        let word = self.take_word_index(address, |shift| shift <= 4);
        let address = self.add_index(address, word);
        let base = address.base.expect("the address has a base");
        if address.offset == 0 { base } else { self.add_number(8, base, address.offset) }
    }

    /// An address that an access of so many bytes can encode, and what its row says about the index.
    fn fit(&mut self, address: Address, size: u8, word: Option<WordIndex>) -> (Address, u8) {
        let scales = |shift: u8| shift == 0 || 1 << shift == u32::from(size);
        if let (Reference::Symbol(symbol), None) = (address.reference, address.index)
            && self.is_near(symbol)
            && self.is_within(symbol, address.offset)
            && (self.extent_of(symbol).1 | address.offset as u64).is_multiple_of(size.into())
        {
            return (
                Address { base: Some(self.value_of(naming(Page, 8, symbol, DIRECT, address.offset), &[])), ..address },
                WHOLE_INDEX,
            );
        }
        let mut address = self.with_base(address);
        match word {
            Some(word) if address.offset == 0 && scales(word.shift) => {
                return (
                    Address { index: Some(word.register), shift: word.shift, ..address },
                    if word.is_signed { SIGNED_INDEX } else { UNSIGNED_INDEX },
                );
            }
            None if address.index.is_some() && address.offset == 0 && scales(address.shift) => {
                return (address, WHOLE_INDEX);
            }
            _ => address = self.add_index(address, word),
        }
        if reaches(address.offset, size) {
            return (address, WHOLE_INDEX);
        }
        // The sum is rounded, so that neighbours share it.
        let (base, unit) = (address.base.expect("the address has a base"), i64::from(size));
        let mut lows = [0xfff, 0x100 - unit, 0].into_iter().map(|mask| address.offset & mask);
        let address =
            match lows.find(|&low| reaches(low, size) && arithmetic((address.offset - low).wrapping_abs()).is_some()) {
                Some(low) => Address::at(self.add_number(8, base, address.offset - low)).plus(low),
                None => Address { index: Some(self.number(8, address.offset)), ..Address::at(base) },
            };
        (address, WHOLE_INDEX)
    }

    #[inline]
    fn access(
        &mut self,
        code: Code,
        size: u8,
        value: Option<VReg>,
        address: Address,
        word: Option<WordIndex>,
    ) -> Option<VReg> {
        let is_plain = address.index.is_none()
            && address.reference.is_in_frame()
            && address.offset.unsigned_abs() < MAX_FRAME_OFFSET;
        let (address, condition) = if is_plain { (address, WHOLE_INDEX) } else { self.fit(address, size, word) };
        self.emit_row(
            MachineInst { condition, ..inst(code, size) },
            code.row().registers(size),
            value,
            &[],
            Some(address),
        )
    }

    /// The only access at an address that has just been made.
    #[inline]
    pub fn access_once(&mut self, code: Code, size: u8, value: Option<VReg>, address: Address) -> Option<VReg> {
        let word = self.take_word_index(address, |shift| shift <= 4);
        self.access(code, size, value, address, word)
    }

    /// The rows that load and store a type. A vector of one lane is a short one among the stack arguments.
    #[inline]
    fn transfers(&self, ty: Type) -> [Code; 2] {
        match if ty.is_vector() { crate::registers::VECTOR } else { self.class_of(ty) } {
            GENERAL => [Load, Store],
            FLOAT => [LoadFloat, StoreFloat],
            _ => [LoadVector, StoreVector],
        }
    }

    /// An integer is extended with zeros.
    #[inline]
    pub fn load(&mut self, ty: Type, address: Address) -> VReg {
        self.access(self.transfers(ty)[0], bytes_of(ty), None, address, None).expect("a load has a result")
    }

    #[inline]
    pub fn load_once(&mut self, ty: Type, address: Address) -> VReg {
        self.access_once(self.transfers(ty)[0], bytes_of(ty), None, address).expect("a load has a result")
    }

    #[inline]
    pub fn store(&mut self, ty: Type, value: VReg, address: Address) {
        self.access(self.transfers(ty)[1], bytes_of(ty), Some(value), address, None);
    }

    pub fn store_value(&mut self, value: Value, pointer: Value, access: Access) {
        let (ty, is_zero) = (self.type_of(value), value.is_constant() && self.body.constants().is_zero(value));
        let (code, size, value) = match self.first_lane(value) {
            _ if is_zero && bytes_of(ty) <= 8 => (StoreZero, bytes_of(ty), None),
            Some(vector) => (StoreVector, bytes_of(ty), Some(self.reg(vector))),
            None => (self.transfers(ty)[1], bytes_of(ty), Some(self.reg(value))),
        };
        let address = self.selector.address(pointer);
        self.access_once(code, size, value, address);
        if access.volatile {
            self.pin();
        }
    }
}

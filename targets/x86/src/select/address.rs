//! Addresses, loads and stores.

use irkit_codegen::isa::rows::{self, RowRegister};
use irkit_codegen::machine::{Address, Effects, MachineInst, Operand, Reference, SymbolRef, VReg};
use irkit_ir::{Access, BinaryOp, Constant, Op, TlsModel, Type, Value};

use super::build::{Input, Lower, inst, size_of};
use super::integer::Forms;
use super::lengths::vector_length;
use crate::abi::CLOBBERS;
use crate::forms::Variant;
use crate::instruction::Modifier;
use crate::registers::{GENERAL, RAX, length_of};
use crate::rows::Code;

/// The offset that may be added to a symbol's distance without leaving the small code model.
const MAX_SYMBOL_OFFSET: u64 = 1 << 24;
/// The same for a place in the frame.
const MAX_FRAME_OFFSET: u64 = 1 << 15;

impl Lower<'_, '_> {
    #[inline]
    pub fn memory_at(&mut self, pointer: Value) -> Input {
        let address = self.selector.address(pointer);
        self.memory(address)
    }

    #[inline]
    pub fn memory(&mut self, address: Address) -> Input {
        Input::at(self.fit(address))
    }

    /// The same address in a form that can be encoded, even with a few bytes added.
    #[inline(always)]
    pub fn fit(&mut self, address: Address) -> Address {
        let size = address.offset.unsigned_abs();
        match address.reference {
            Reference::None if size < i32::MAX as u64 - 16 && (address.base.is_some() || address.shift > 0) => address,
            Reference::Slot(_) if size < MAX_FRAME_OFFSET && address.base.is_none() => address,
            _ => self.rebuild(address),
        }
    }

    #[inline(never)]
    fn rebuild(&mut self, mut address: Address) -> Address {
        let size = address.offset.unsigned_abs();
        let origin = match address.reference {
            Reference::None => None,
            Reference::Symbol(symbol) => {
                let reach = self.symbols.reach(symbol);
                match reach.thread_local {
                    Some(model) => Some(self.thread_local(symbol, model)),
                    None if !reach.is_local => {
                        Some(self.op(Code::Load, 8, &[Input::Memory(Address::of(address.reference), Modifier::Got)]))
                    }
                    None if size < MAX_SYMBOL_OFFSET && address.base.is_none() && address.index.is_none() => {
                        return address;
                    }
                    None => Some(self.op(Code::Lea, 8, &[Input::at(Address::of(address.reference))])),
                }
            }
            _ if size < MAX_FRAME_OFFSET && address.base.is_none() => return address,
            in_frame => Some(self.op(Code::Lea, 8, &[Input::at(Address::of(in_frame))])),
        };
        let far = (size >= i32::MAX as u64 - 16).then(|| self.number(Type::I64, std::mem::take(&mut address.offset)));
        let unscaled = address.index.take_if(|_| address.shift == 0);
        address.reference = Reference::None;
        for term in [origin, far, unscaled].into_iter().flatten() {
            match (address.base, address.index) {
                (None, _) => address.base = Some(term),
                (_, None) => (address.index, address.shift) = (Some(term), 0),
                (Some(base), _) => address.base = Some(self.sum(8, base, term)),
            }
        }
        address
    }

    pub fn thread_pointer(&mut self, offset: i64) -> VReg {
        self.op(Code::Load, 8, &[Input::Memory(Address::default().plus(offset), Modifier::ThreadSegment)])
    }

    fn thread_local(&mut self, symbol: SymbolRef, model: TlsModel) -> VReg {
        let address = Address::of(Reference::Symbol(symbol));
        if model <= TlsModel::LocalDynamic || self.symbols.format.describes_thread_locals {
            let (result, clobbers) = (self.new_vreg(GENERAL), self.function.clobber_set(CLOBBERS));
            self.function.frame.has_calls = true;
            let call = MachineInst { clobbers, ..inst(Code::ThreadLocalAddress, 0) };
            self.emit(call.referring_to(address.reference), &[Operand::write(result).fixed(RAX)]);
            return result;
        }
        let thread = self.thread_pointer(0);
        if model == TlsModel::LocalExec {
            return self.op(
                Code::Lea,
                8,
                &[Input::Memory(Address { base: Some(thread), ..address }, Modifier::ThreadOffset)],
            );
        }
        let offset = self.op(Code::Load, 8, &[Input::Memory(address, Modifier::GotThreadOffset)]);
        self.sum(8, thread, offset)
    }

    pub fn address_value(&mut self, address: Address) -> VReg {
        match self.fit(address) {
            Address { reference: Reference::None, base: Some(base), index: None, offset: 0, .. } => base,
            address => self.op(Code::Lea, 8, &[Input::at(address)]),
        }
    }

    /// An integer is extended with zeros.
    pub fn load(&mut self, ty: Type, address: Address) -> VReg {
        let address = self.fit(address);
        let (code, size) = match ty {
            Type::I1 | Type::I8 => (Code::ZeroExtendByte, 4),
            Type::I16 => (Code::ZeroExtendWord, 4),
            Type::FLOAT | Type::DOUBLE => (Code::FloatLoad, size_of(ty)),
            Type::X86_FP80 => return self.load_extended(address),
            _ if ty.is_vector() => (Code::VectorLoad, 0),
            _ => (Code::Load, size_of(ty)),
        };
        // Loads are the commonest instructions, so their row is not looked at.
        let (mut load, class) = (inst(code, size), self.class_of(ty));
        load.effects |= Effects::LOADS;
        load.condition = Variant::of(length_of(class)).0;
        let result = [RowRegister::new(class, rows::Access::Write)];
        self.emit_row(load, result, [], &[], Some(address)).expect("a load has a result")
    }

    pub fn store(&mut self, ty: Type, value: VReg, address: Address) {
        let address = self.fit(address);
        let (code, size) = match ty {
            Type::FLOAT | Type::DOUBLE => (Code::FloatStore, size_of(ty)),
            Type::X86_FP80 => return self.store_extended(value, address),
            _ if ty.is_vector() => (Code::VectorStore, 0),
            _ => (Code::Store, size_of(ty)),
        };
        let mut store = inst(code, size);
        store.effects |= Effects::STORES;
        if code == Code::VectorStore {
            store.condition = Variant::of(vector_length(ty)).0;
        }
        let source = [RowRegister::new(self.function.class(value), rows::Access::Read)];
        self.emit_row(store, source, [value], &[], Some(address));
    }

    pub fn store_value(&mut self, value: Value, pointer: Value, access: Access) {
        let (ty, first) = (self.type_of(value), self.function.insts.len());
        let as_number = match self.body.constants().pooled(value) {
            Some(&Constant::Float { ty: Type::FLOAT, bits }) => Some(i64::from(bits as i32)),
            Some(&Constant::Float { ty: Type::DOUBLE, bits: 0 }) => Some(0),
            _ => self.immediate(value),
        };
        if let Some(number) = as_number {
            let to = self.memory_at(pointer);
            self.act(Code::StoreNumber, size_of(ty), &[to, Input::Number(number)]);
        } else if let Some((Op::ExtractElement, &[vector, index])) =
            self.sole_use(value).filter(|_| size_of(ty) >= 4 && !ty.is_vector())
            && vector_length(self.type_of(vector)) == 16
            && self.integer(index) == Some(0)
        {
            let inputs = [self.memory_at(pointer), self.reg(vector).into()];
            self.act(Code::FloatStore, size_of(ty), &inputs);
        } else if !access.is_plain() || !ty.is_int() || !self.modify_in_place(value, pointer) {
            let (value, address) = (self.reg(value), self.selector.address(pointer));
            self.store(ty, value, address);
        }
        if access.volatile {
            self.function.insts[first..].iter_mut().for_each(|inst| inst.effects |= Effects::PINNED);
        }
    }

    /// Does `*pointer = *pointer op other` in one instruction, if that is what the value is.
    fn modify_in_place(&mut self, value: Value, pointer: Value) -> bool {
        let Some((Op::Binary(op), &[left, right])) = self.sole_use(value) else { return false };
        let other = match () {
            _ if self.foldable_load(left) == Some(pointer) => right,
            _ if self.foldable_load(right) == Some(pointer) && op != BinaryOp::Sub => left,
            _ => return false,
        };
        let Some(forms) = Forms::of(op) else { return false };
        let (code, operand) = match self.immediate(other) {
            Some(number) => (forms.with_number, Input::Number(number)),
            None => (forms.to_memory, self.reg(other).into()),
        };
        let (size, place) = (size_of(self.type_of(value)), self.memory_at(pointer));
        self.act(code, size, &[place, operand]);
        true
    }
}

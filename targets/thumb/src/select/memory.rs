//! Addresses, loads and stores.

use irkit_codegen::RelocationModel;
use irkit_codegen::machine::{Address, Effects, MachineInst, Operand, Reference, SymbolRef, VReg};
use irkit_codegen::select::{CallParts, CallTarget};
use irkit_ir::{Align, Linkage, Op, TlsModel, Type, Value};
use smallvec::SmallVec;

use super::build::{Lower, inst, size_of, sized};
use crate::emit::{Access, PAIRABLE};
use crate::features::Features;
use crate::registers::{GENERAL, R0};
use crate::rows::Code;

const WORD: Align = Align::covering(4);

impl Lower<'_, '_> {
    fn named(&mut self, symbol: SymbolRef, offset: i32, access: Access) -> VReg {
        let address = MachineInst { modifier: access as u8, offset, ..inst(Code::SymbolAddress, 0) };
        self.build(address.referring_to(Reference::Symbol(symbol)), &[])
    }

    fn access_of(&self, symbol: SymbolRef) -> Access {
        let (is_local, model) = (self.symbols.reach(symbol).is_local, self.symbols.options.relocation_model);
        let is_direct = match symbol {
            _ if !self.system.is_darwin => is_local || model != RelocationModel::Pic,
            _ if model == RelocationModel::Static => true,
            // Mach-O has no difference with a symbol of another object, and replaces only weak definitions.
            SymbolRef::Global(id) => {
                let global = &self.module[id];
                !global.is_declaration()
                    && !matches!(global.linkage, Linkage::AvailableExternally | Linkage::Common)
                    && (is_local || !global.linkage.is_weak())
            }
            _ => is_local,
        };
        if is_direct { Access::Direct } else { Access::Indirect }
    }

    pub fn thread_pointer(&mut self) -> VReg {
        match self.features.contains(Features::THREAD_REGISTER) {
            true => self.op(Code::ThreadPointer, &[], 0),
            false => self.call_runtime("__aeabi_read_tp", &[]),
        }
    }

    /// The first word of the variable's descriptor is a function that takes the descriptor.
    fn darwin_thread_local(&mut self, symbol: SymbolRef) -> VReg {
        let descriptor = self.named(symbol, 0, self.access_of(symbol));
        let (target, result) =
            (CallTarget::Register(self.load(Type::PTR, Address::at(descriptor), WORD)), self.new_vreg(GENERAL));
        let signature = irkit_codegen::isa::abi::Signature { clobbers: self.system.clobbers(), ..Default::default() };
        let operands = &[Operand::read(descriptor).fixed(R0), Operand::write(result).fixed(R0)];
        self.function.frame.has_calls = true;
        self.call(&CallParts {
            target,
            signature: &signature,
            operands,
            results: &[result],
            effects: Effects::empty(),
            is_forwarding: false,
            is_untracked: false,
        });
        result
    }

    /// The address of a symbol plus as much of an offset as is free, and the rest of that offset.
    fn symbol_base(&mut self, symbol: SymbolRef, offset: i32) -> (VReg, i32) {
        let base = match self.symbols.reach(symbol).thread_local {
            None => match self.access_of(symbol) {
                // `movw` and `movt` hold an addend of 16 bits.
                Access::Direct if i16::try_from(offset).is_ok() => {
                    return (self.named(symbol, offset, Access::Direct), 0);
                }
                access => self.named(symbol, 0, access),
            },
            Some(_) if self.system.is_darwin => self.darwin_thread_local(symbol),
            Some(TlsModel::GeneralDynamic | TlsModel::LocalDynamic) => {
                let descriptor = self.named(symbol, 0, Access::ThreadDescriptor);
                self.call_runtime("__tls_get_addr", &[descriptor])
            }
            Some(model) => {
                let access =
                    if model == TlsModel::LocalExec { Access::ThreadOffset } else { Access::IndirectThreadOffset };
                let inputs = [self.thread_pointer(), self.named(symbol, 0, access)];
                self.op(Code::Add, &inputs, 0)
            }
        };
        (base, offset)
    }

    pub fn locate(&mut self, reference: Reference, offset: i32, effects: Effects) -> VReg {
        let mut locate = super::build::with_effects(inst(Code::Locate, 0), effects);
        _ = locate.set_address(Address::of(reference).plus(offset.into()));
        self.build(locate, &[])
    }

    /// The same address with no symbol, and with no place in the frame unless that is all there is.
    #[inline]
    fn with_base(&mut self, address: Address) -> Address {
        let offset = address.offset as i32;
        let (base, offset) = match (address.reference, address.base) {
            (Reference::Symbol(symbol), _) => self.symbol_base(symbol, offset),
            (_, Some(base)) => (base, offset),
            _ if address.index.is_none() => return Address { offset: offset.into(), ..address },
            (in_frame, _) => (self.locate(in_frame, offset, Effects::empty()), 0),
        };
        Address { reference: Reference::None, base: Some(base), offset: offset.into(), ..address }
    }

    fn add_index(&mut self, base: VReg, address: Address) -> VReg {
        address.index.map_or(base, |index| self.op(Code::Add, &[base, index], address.shift.into()))
    }

    pub fn address_value(&mut self, address: Address) -> VReg {
        let address = self.with_base(address);
        let Some(base) = address.base else {
            return self.locate(address.reference, address.offset as i32, Effects::empty());
        };
        let sum = self.add_index(base, address);
        self.add_number(sum, address.offset as i32)
    }

    /// Completes a load or store of `value` with as much of an address as it can hold.
    #[inline]
    fn access(&mut self, code: Code, ty: Type, value: Operand, address: Address, align: Align) {
        let (mut address, mut code) = (self.with_base(address), code);
        if let Some(base) = address.base {
            let offset = address.offset as i32;
            let fits = if ty.is_float() { offset.unsigned_abs() & !0x3fc == 0 } else { (-255..4096).contains(&offset) };
            if address.index.is_some() && offset == 0 && address.shift < 4 && !ty.is_float() {
                code = code.indexed();
            } else {
                let near = if fits { offset } else { offset & if ty.is_float() { 0x3fc } else { 0xfff } };
                let sum = self.add_index(base, address);
                address = Address::at(self.add_number(sum, offset.wrapping_sub(near))).plus(near.into());
            }
        }
        let is_pairable = align >= WORD && matches!(code, Code::Load | Code::Store);
        let mut access = MachineInst { modifier: if is_pairable { PAIRABLE } else { 0 }, ..sized(code, ty) };
        let operands: SmallVec<[Operand; 3]> = [value].into_iter().chain(access.set_address(address)).collect();
        self.emit(access, &operands);
    }

    /// Whether an access of an integer must be made of smaller ones.
    #[inline]
    fn is_too_loose(&self, ty: Type, align: Align) -> bool {
        self.features.contains(Features::STRICT_ALIGN) && align.bytes() < size_of(ty).into()
    }

    /// The type of half of an integer of two or four bytes, and an address that is cheap to use twice.
    fn halves(&mut self, ty: Type, address: Address) -> (Type, Address) {
        let is_simple = address.index.is_none() && !matches!(address.reference, Reference::Symbol(_));
        let address = if is_simple { address } else { Address::at(self.address_value(address)) };
        (if ty == Type::I16 { Type::I8 } else { Type::I16 }, address)
    }

    /// A narrow integer is zero-extended. VFP instructions fault on what is not aligned to a word.
    #[inline]
    pub fn load(&mut self, ty: Type, address: Address, align: Align) -> VReg {
        let code = match ty {
            Type::FLOAT | Type::DOUBLE if align >= WORD => Code::FloatLoad,
            Type::FLOAT | Type::DOUBLE => {
                let (_, address) = self.halves(ty, address);
                let words: SmallVec<[VReg; 2]> = (0..size_of(ty) / 4)
                    .map(|word| self.load(Type::I32, address.plus(4 * i64::from(word)), align))
                    .collect();
                return self.op(if ty == Type::FLOAT { Code::CoreToSingle } else { Code::CoreToDouble }, &words, 0);
            }
            _ if self.is_too_loose(ty, align) => {
                let (half, address) = self.halves(ty, address);
                let parts = [0, size_of(half)].map(|offset| self.load(half, address.plus(offset.into()), align));
                return self.op(Code::Or, &parts, 8 * i32::from(size_of(half)));
            }
            Type::I1 | Type::I8 => Code::LoadByte,
            Type::I16 => Code::LoadHalf,
            _ => Code::Load,
        };
        let result = self.selector.new_vreg(self.selector.class_of(ty));
        self.access(code, ty, Operand::write(result), address, align);
        result
    }

    /// Does a narrow load that nothing else uses as part of its extension.
    pub fn extending_load(&mut self, value: Value, signed: bool) -> Option<VReg> {
        let pointer = self.foldable_load(value)?;
        let (ty, (Op::Load(access), _)) = (self.type_of(value), self.body.definition(value)?) else { return None };
        if self.is_too_loose(ty, access.align) {
            return None;
        }
        let address = self.selector.address(pointer);
        if !signed {
            return Some(self.load(ty, address, access.align));
        }
        let (code, result) =
            (if ty == Type::I8 { Code::LoadSignedByte } else { Code::LoadSignedHalf }, self.new_vreg(GENERAL));
        self.access(code, ty, Operand::write(result), address, access.align);
        Some(result)
    }

    #[inline]
    pub fn store(&mut self, ty: Type, value: VReg, address: Address, align: Align) {
        let code = match ty {
            Type::FLOAT | Type::DOUBLE if align >= WORD => Code::FloatStore,
            Type::FLOAT | Type::DOUBLE => {
                let (_, address) = self.halves(ty, address);
                let words: SmallVec<[VReg; 2]> = (0..size_of(ty) / 4).map(|_| self.new_vreg(GENERAL)).collect();
                self.emit_all(
                    inst(if ty == Type::FLOAT { Code::SingleToCore } else { Code::DoubleToCore }, 0),
                    &words,
                    &[value],
                );
                return words
                    .into_iter()
                    .zip([0, 4])
                    .for_each(|(word, offset)| self.store(Type::I32, word, address.plus(offset), align));
            }
            _ if self.is_too_loose(ty, align) => {
                let (half, address) = self.halves(ty, address);
                let high = self.op(Code::ShiftRightBy, &[value], 8 * i32::from(size_of(half)));
                self.store(half, value, address, align);
                return self.store(half, high, address.plus(size_of(half).into()), align);
            }
            Type::I1 | Type::I8 => Code::StoreByte,
            Type::I16 => Code::StoreHalf,
            _ => Code::Store,
        };
        self.access(code, ty, Operand::read(value), address, align);
    }

    #[inline]
    pub fn store_value(&mut self, value: Value, pointer: Value, access: irkit_ir::Access) {
        let (ty, value, address) = (self.type_of(value), self.reg(value), self.selector.address(pointer));
        let mark = self.function.insts.len();
        self.store(ty, value, address, access.align);
        if !access.is_plain() {
            self.pin_since(mark);
        }
    }

    /// Keeps the accesses among the instructions since a mark where and as they are.
    pub fn pin_since(&mut self, mark: usize) {
        let accesses = self.function.insts[mark..]
            .iter_mut()
            .filter(|inst| inst.effects.intersects(Effects::LOADS | Effects::STORES));
        accesses.for_each(|inst| inst.effects |= Effects::PINNED);
    }
}

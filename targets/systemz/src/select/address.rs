//! Makes addresses encodable, and finds symbols: by their distance, in the global offset table, or from the thread
//! pointer.

use irkit_codegen::emit::object::elf;
use irkit_codegen::machine::{Address, MachineInst, Operand, Reference, SymbolRef, VReg};
use irkit_ir::{GlobalKind, Linkage, Symbol, TlsModel};

use super::build::{Lower, amount, inst};
use crate::features::Features;
use crate::instruction::Modifier;
use crate::registers::{CLOBBERS, GENERAL, R2, R12};
use crate::rows::Code;
use crate::table::{LONG_DISPLACEMENT, SHORT_DISPLACEMENT};

/// A larger offset from a symbol could take it out of a relative instruction's reach.
const MAX_SYMBOL_OFFSET: u64 = 1 << 24;

pub fn relative(code: Code, symbol: SymbolRef, modifier: Modifier, offset: i64) -> MachineInst {
    MachineInst { modifier: modifier as u8, offset: offset as i32, ..inst(code) }
        .referring_to(Reference::Symbol(symbol))
}

/// Whether an address needs no instruction before a row that takes neither an index nor a long displacement.
pub fn is_plain(address: Address) -> bool {
    address.index.is_none()
        && SHORT_DISPLACEMENT.contains(&address.offset)
        && !matches!(address.reference, Reference::Symbol(_))
}

impl Lower<'_, '_> {
    /// The alignment that a symbol is known to have.
    fn symbol_align(&self, symbol: SymbolRef) -> u64 {
        let layout = &self.module.data_layout;
        match symbol {
            SymbolRef::Global(id) => match &self.module[id] {
                global if global.as_function().is_some() => 2,
                global if !matches!(global.kind, GlobalKind::Variable(_)) => 1,
                global if let Some(align) = global.align => align.bytes(),
                global
                    if !global.value_type.is_sized()
                        || global.is_declaration() && self.has(Features::UNALIGNED_SYMBOLS) =>
                {
                    1
                }
                global
                    if global.is_declaration()
                        || global.linkage.is_weak()
                        || global.linkage == Linkage::AvailableExternally =>
                {
                    layout.abi_align(global.value_type).bytes()
                }
                global => layout.preferred_align(global.value_type).bytes(),
            },
            SymbolRef::Word(..) => 8,
            _ => 2,
        }
    }

    /// Whether a relative instruction, which counts halfwords, reaches a symbol that must be so aligned.
    fn is_near(&self, symbol: SymbolRef, align: u64) -> bool {
        let reach = self.symbols.reach(symbol);
        reach.is_local && reach.thread_local.is_none() && self.symbol_align(symbol) >= align
    }

    /// A relative load or store of `size` bytes, if that reaches the address.
    pub fn relative_access(&self, code: Code, address: Address, size: u64) -> Option<MachineInst> {
        let (Reference::Symbol(symbol), None) = (address.reference, address.index) else { return None };
        let distance = address.offset.unsigned_abs();
        (self.is_near(symbol, size) && distance.is_multiple_of(size) && distance < MAX_SYMBOL_OFFSET)
            .then(|| relative(code, symbol, Modifier::Direct, address.offset))
    }

    /// The same address with a register for its symbol.
    fn without_symbol(&mut self, address: Address) -> Address {
        let Reference::Symbol(symbol) = address.reference else { return address };
        let mut folded = 0;
        let base = if let Some(model) = self.symbols.reach(symbol).thread_local {
            self.thread_local(symbol, model)
        } else if self.is_near(symbol, 2) {
            folded = if address.offset.unsigned_abs() < MAX_SYMBOL_OFFSET { address.offset & !1 } else { 0 };
            self.value_of(relative(Code::LARL, symbol, Modifier::Direct, folded), &[])
        } else {
            self.value_of(relative(Code::LGRL, symbol, Modifier::Global, 0), &[])
        };
        Address { index: address.index, ..Address::at(base).plus(address.offset - folded) }
    }

    /// An address that the row, or its long form, can encode. The emitter sees to the offset of a frame's slot.
    #[inline]
    pub fn fit(&mut self, code: Code, address: Address) -> Address {
        if is_plain(address) {
            return address;
        }
        let (row, mut address) = (code.long_form().row(), self.without_symbol(address));
        // The second half of a pair is eight bytes on.
        if !LONG_DISPLACEMENT.contains(&address.offset) || !LONG_DISPLACEMENT.contains(&(address.offset + 8)) {
            let offset = self.number(std::mem::take(&mut address.offset));
            if address.index.is_some() {
                address = Address::at(self.address_value(address));
            }
            address.index = Some(offset);
        }
        let fits = (row.is_indexed || address.index.is_none()) && row.displacements().contains(&address.offset);
        if fits { address } else { Address::at(self.address_value(address)) }
    }

    pub fn address_value(&mut self, address: Address) -> VReg {
        match self.without_symbol(address) {
            Address { base: Some(base), index: None, offset, .. } => self.add_number(true, base, offset),
            address => self.op(Code::LA, &[address.into()]),
        }
    }

    /// It is in two access registers of 32 bits.
    pub fn thread_pointer(&mut self) -> VReg {
        let high = self.op(Code::EAR_HIGH, &[]);
        let shifted = self.op(Code::SLLG, &[high.into(), amount(32).into()]);
        self.op(Code::EAR_LOW, &[shifted.into()])
    }

    fn thread_local(&mut self, symbol: SymbolRef, model: TlsModel) -> VReg {
        let SymbolRef::Global(id) = symbol else { unreachable!("only a global is thread-local") };
        let word = |kind: u32| relative(Code::LGRL, SymbolRef::Word(id, kind as u16), Modifier::Direct, 0);
        let offset = match model {
            TlsModel::LocalExec => self.value_of(word(elf::R_390_TLS_LE64), &[]),
            TlsModel::InitialExec => {
                let entry = self.value_of(relative(Code::LARL, symbol, Modifier::ThreadOffset, 0), &[]);
                self.op(Code::LG, &[Address::at(entry).into()])
            }
            TlsModel::GeneralDynamic | TlsModel::LocalDynamic => {
                let table = self.symbols.external(Symbol::new("_GLOBAL_OFFSET_TABLE_"));
                let entry = self.value_of(word(elf::R_390_TLS_GD64), &[]);
                let table = self.value_of(relative(Code::LARL, table, Modifier::Direct, 0), &[]);
                let (mut call, offset) =
                    (relative(Code::THREAD_OFFSET, symbol, Modifier::Direct, 0), self.new_vreg(GENERAL));
                call.clobbers = self.function.clobber_set(CLOBBERS);
                self.function.frame.has_calls = true;
                let reads = [Operand::read(entry).fixed(R2), Operand::read(table).fixed(R12)];
                self.emit(call, &[reads[0], reads[1], Operand::write(offset).fixed(R2)]);
                offset
            }
        };
        let thread = self.thread_pointer();
        self.op(Code::LA, &[Address { index: Some(offset), ..Address::at(thread) }.into()])
    }
}

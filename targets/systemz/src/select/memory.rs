//! Loads and stores, changes of memory in place, and copying and filling it.

use irkit_codegen::machine::{Address, Effects, MachineInst, VReg};
use irkit_ir::{Access, BinaryOp, Op, Type, Value};

use super::address::is_plain;
use super::build::{Input, Lower, amount, bits_of, by_width, inst};
use crate::rows::Code::{self, *};
use crate::table::{SHORT_DISPLACEMENT, field};

/// The most bytes that one `mvc` or `xc` covers.
const BLOCK: i64 = 256;
/// Copying or filling more than this calls the C library.
const MAX_INLINE_BYTES: i64 = 6 * BLOCK;

/// If the set bits of a mask of `bits` bits are all in one byte: that byte's offset in memory, and the byte.
pub fn single_byte(mask: i64, bits: u8) -> Option<(i64, i64)> {
    let mask = field(mask, bits, false) as u64;
    let shift = mask.checked_ilog2()? & !7;
    (mask.trailing_zeros() >= shift).then(|| ((i64::from(bits) - 8 - i64::from(shift)) / 8, (mask >> shift) as i64))
}

impl Lower<'_, '_> {
    /// The address of a load that the current instruction can do itself.
    #[inline]
    pub fn folded_load(&mut self, value: Value) -> Option<Address> {
        self.foldable_load(value).map(|pointer| self.selector.address(pointer))
    }

    /// An integer narrower than 32 bits is extended with zeros.
    pub fn load(&mut self, ty: Type, address: Address) -> VReg {
        let code = match ty {
            Type::I32 => return self.load_near([L, LRL], address, 4),
            Type::I1 | Type::I8 => LLGC,
            Type::I16 => LLGH,
            Type::HALF => {
                let bits = self.load(Type::I16, address);
                return self.float_from_bits(bits, 16);
            }
            Type::FLOAT => LE,
            Type::DOUBLE => LD,
            Type::FP128 => LOAD_PAIR,
            _ if !ty.is_vector() => return self.load_near([LG, LGRL], address, 8),
            // A short vector among the stack arguments.
            _ if ty.lanes() == Some(1) => {
                return self.value_of(MachineInst { size: 8, ..inst(VLREP) }, &[address.into()]);
            }
            _ => VL,
        };
        self.op(code, &[address.into()])
    }

    /// Loads with the second row if that reaches the address.
    pub fn load_near(&mut self, [code, relative]: [Code; 2], address: Address, size: u64) -> VReg {
        match self.relative_access(relative, address, size) {
            Some(load) => self.value_of(load, &[]),
            None => self.op(code, &[address.into()]),
        }
    }

    pub fn store(&mut self, ty: Type, value: VReg, address: Address) {
        let (code, relative) = match ty {
            Type::I32 => (ST, self.relative_access(STRL, address, 4)),
            Type::I1 | Type::I8 => (STC, None),
            Type::I16 => (STH, None),
            Type::HALF => {
                let bits = self.float_to_bits(value, 16);
                return self.store(Type::I16, bits, address);
            }
            Type::FLOAT => (STE, None),
            Type::DOUBLE => (STD, None),
            Type::FP128 => (STORE_PAIR, None),
            _ if !ty.is_vector() => (STG, self.relative_access(STGRL, address, 8)),
            _ => (if ty.lanes() == Some(1) { VSTEG } else { VST }, None),
        };
        match relative {
            Some(store) => _ = self.build(store, &[value.into()], &[]),
            None => self.act(code, &[value.into(), address.into()]),
        }
    }

    pub fn store_value(&mut self, value: Value, pointer: Value, access: Access) {
        if access.is_plain() && (self.update_in_place(value, pointer) || self.copy_loaded(value, pointer, access)) {
            return;
        }
        let (mark, address) = (self.function.insts.len(), self.selector.address(pointer));
        let (ty, number) = match self.type_of(value) {
            ty @ (Type::FLOAT | Type::DOUBLE) if self.body.constants().is_zero(value) => {
                (if ty == Type::FLOAT { Type::I32 } else { Type::I64 }, Some(0))
            }
            ty => (ty, self.integer(value)),
        };
        match number {
            Some(number) => self.store_number(ty, number, address),
            None => {
                let value = self.reg(value);
                self.store(ty, value, address);
            }
        }
        if access.volatile {
            let stores = self.function.insts[mark..].iter_mut().filter(|inst| inst.effects.contains(Effects::STORES));
            stores.for_each(|inst| inst.effects |= Effects::PINNED);
        }
    }

    pub fn store_number(&mut self, ty: Type, number: i64, address: Address) {
        let (code, immediate) = match bits_of(ty) {
            ..=8 => (MVI, number & 0xff),
            16 => (MVHHI, number),
            bits => (by_width(bits == 64, [MVHI, MVGHI]), number),
        };
        if code.row().takes(immediate) && (code == MVI || is_plain(address)) {
            return self.act(code, &[address.into(), Input::Number(immediate)]);
        }
        let value = self.number(number);
        self.store(ty, value, address);
    }

    /// Stores a value that is only loaded for that. `mvc` goes byte by byte, so the two places must not overlap in part.
    fn copy_loaded(&mut self, value: Value, pointer: Value, access: Access) -> bool {
        let (Some(source), Some((Op::Load(load), _))) = (self.foldable_load(value), self.body.definition(value)) else {
            return false;
        };
        let ty = self.type_of(value);
        let size = self.module.data_layout.store_size(ty);
        // A variable is reached by its distance in one instruction.
        if !self.is_optimizing
            || size > load.align.min(access.align).bytes()
            || source.is_constant()
            || pointer.is_constant()
        {
            return false;
        }
        let (from, to) = (self.selector.address(source), self.selector.address(pointer));
        let (code, own, other) = if from.base.is_some() { (MVC, to, from) } else { (MVC_FROM, from, to) };
        match other.base {
            Some(base) if is_plain(own) && is_plain(other) => {
                self.on_blocks(code, own, (base, other.offset), size as i64)
            }
            _ => {
                let value = self.load(ty, from);
                self.store(ty, value, to);
            }
        }
        true
    }

    /// Does `*pointer = *pointer op constant` in one instruction, if there is one.
    fn update_in_place(&mut self, value: Value, pointer: Value) -> bool {
        let Some((Op::Binary(op), &[old, change])) = self.sole_use(value) else { return false };
        let ty = self.type_of(value);
        let Some(number) = self.integer(change).filter(|_| ty.is_int() && self.foldable_load(old) == Some(pointer))
        else {
            return false;
        };
        let bits = bits_of(ty);
        let update = match op {
            BinaryOp::Add | BinaryOp::Sub if bits >= 32 => {
                let number = if op == BinaryOp::Sub { number.wrapping_neg() } else { number };
                ASI.row().takes(number).then_some((by_width(bits == 64, [ASI, AGSI]), (0, number)))
            }
            BinaryOp::And => single_byte(!number, bits).map(|(offset, byte)| (NI, (offset, byte ^ 0xff))),
            BinaryOp::Or => single_byte(number, bits).map(|place| (OI, place)),
            BinaryOp::Xor => single_byte(number, bits).map(|place| (XI, place)),
            _ => None,
        };
        let Some((code, (offset, immediate))) = update else { return false };
        let address = self.selector.address(pointer).plus(offset);
        self.act(code, &[address.into(), Input::Number(immediate)]);
        true
    }

    /// A register and a displacement from which all of `size` bytes can be reached.
    fn block_base(&mut self, address: Address, size: i64) -> (VReg, i64) {
        match address.base {
            Some(base) if is_plain(address) && SHORT_DISPLACEMENT.contains(&(address.offset + size)) => {
                (base, address.offset)
            }
            _ => (self.address_value(address), 0),
        }
    }

    /// `code` has `address` as its own and `other` as its other address.
    fn on_blocks(&mut self, code: Code, mut address: Address, (other, offset): (VReg, i64), size: i64) {
        if !is_plain(address) {
            address = Address::at(self.address_value(address));
        }
        for done in (0..size).step_by(BLOCK as usize) {
            let immediate = (offset + done) << 8 | ((size - done).min(BLOCK) - 1);
            self.act(code, &[address.plus(done).into(), other.into(), Input::Number(immediate)]);
        }
    }

    fn inline_size(&self, size: Value) -> Option<i64> {
        let size = self.body.constants().as_u64(size)?;
        (size <= MAX_INLINE_BYTES as u64).then_some(size as i64)
    }

    pub fn copy_bytes(&mut self, to: Value, from: Value, size: Value) {
        let Some(size) = self.inline_size(size) else {
            let arguments = [self.reg(to), self.reg(from), self.extend(size, false)];
            self.call_runtime("memcpy", &arguments);
            return;
        };
        let (to, from) = (self.selector.address(to), self.selector.address(from));
        // Only the instruction's own address can be a slot of the frame.
        let (code, own, other) = if from.reference.is_in_frame() { (MVC_FROM, from, to) } else { (MVC, to, from) };
        let other = self.block_base(other, size);
        self.on_blocks(code, own, other, size);
    }

    pub fn fill_bytes(&mut self, to: Value, byte: Value, size: Value) {
        let Some(size) = self.inline_size(size) else {
            let arguments = [self.reg(to), self.extend(byte, false), self.extend(size, false)];
            self.call_runtime("memset", &arguments);
            return;
        };
        let (to, number) = (self.selector.address(to), self.integer(byte));
        match (size, number) {
            (0, _) => return,
            (1 | 2 | 4 | 8, Some(number @ (0 | -1))) => {
                return self.store_number(Type::int(8 * size as u32), number, to);
            }
            _ => {}
        }
        let start = self.block_base(to, size);
        let to = Address::at(start.0).plus(start.1);
        match number {
            Some(0) => return self.on_blocks(XC, to, start, size),
            Some(number) => self.store_number(Type::I8, number, to),
            None => {
                let byte = self.reg(byte);
                self.store(Type::I8, byte, to);
            }
        }
        // `mvc` goes byte by byte, so a copy to the next address spreads the first.
        self.on_blocks(MVC, to.plus(1), start, size - 1);
    }

    pub fn float_from_bits(&mut self, value: VReg, bits: i64) -> VReg {
        let placed = if bits < 64 { self.op(SLLG, &[value.into(), amount(64 - bits).into()]) } else { value };
        self.op(LDGR, &[placed.into()])
    }

    pub fn float_to_bits(&mut self, value: VReg, bits: i64) -> VReg {
        let placed = self.op(LGDR, &[value.into()]);
        if bits < 64 { self.op(SRLG, &[placed.into(), amount(64 - bits).into()]) } else { placed }
    }
}

//! What takes more than one instruction: large numbers and offsets, addresses of symbols, and atomic loops.

use irkit_codegen::machine::{MachineInst, Operand, PReg, SymbolRef};

use super::Emitter;
use super::constant_islands::{Access, Constant};
use crate::immediate::is_modified;
use crate::instruction::Instruction;
use crate::registers::{IP, is_low};
use crate::rows::{CODES, Code};
use crate::table::Condition;

/// The one instruction that adds a number, and its immediate.
#[inline]
pub fn addition(number: i32) -> Option<(Code, i32)> {
    let (modified, plain, size) = match number {
        0.. => (Code::AddNumber, Code::AddWide, number),
        _ => (Code::SubNumber, Code::SubWide, number.wrapping_neg()),
    };
    if is_modified(size) { Some((modified, size)) } else { (0..4096).contains(&size).then_some((plain, size)) }
}

impl Emitter<'_> {
    #[inline]
    pub fn number(&mut self, to: PReg, number: i32, condition: Condition) {
        let mut put = |code, immediate| self.stream.put(Instruction::new(code, &[to], immediate).when(condition));
        if is_modified(number) {
            put(Code::MoveNumber, number);
        } else if is_modified(!number) {
            put(Code::NotNumber, !number);
        } else {
            put(Code::MoveLow, number & 0xffff);
            if number >> 16 != 0 {
                put(Code::MoveHigh, number >> 16 & 0xffff);
            }
        }
    }

    /// Adds a large number eight bits at a time, so that no other register is needed.
    #[inline]
    pub fn add_number(&mut self, to: PReg, mut from: PReg, mut number: i32) {
        if number == 0 && to != from {
            self.put(Code::Move, &[to, from], 0);
        }
        while number != 0 {
            let top = || {
                (number.unsigned_abs() & 0xff00_0000 >> number.unsigned_abs().leading_zeros()) as i32 * number.signum()
            };
            let part = if addition(number).is_some() { number } else { top() };
            let (code, immediate) = addition(part).expect("eight bits in a row fit");
            self.put(code, &[to, from], immediate);
            (from, number) = (to, number - part);
        }
    }

    /// A load or store at any offset.
    #[inline]
    pub fn access(&mut self, mut inst: Instruction, is_pairable: bool) {
        let is_float = matches!(inst.code, Code::FloatLoad | Code::FloatStore);
        if inst.bits().is_none() {
            if !is_float && (-255..0).contains(&inst.immediate) {
                return self.stream.put(Instruction { code: inst.code.below(), ..inst });
            }
            let near = inst.immediate & if is_float { 0x3fc } else { 0xfff };
            self.add_number(IP, inst.registers[1], inst.immediate - near);
            (inst.registers[1], inst.immediate) = (IP, near);
        }
        if is_pairable && !is_float { self.stream.put_pairable(inst) } else { self.stream.put(inst) }
    }

    pub fn symbol_address(&mut self, to: PReg, symbol: SymbolRef, offset: i32, access: Access) {
        let is_relative = match access {
            Access::Direct | Access::Indirect => self.is_pic,
            _ => access != Access::ThreadOffset,
        };
        if access == Access::Direct && !is_relative && !self.isa.system.is_darwin {
            for half in [Code::MoveLow, Code::MoveHigh] {
                self.stream.put_linked(Instruction::new(half, &[to], offset), symbol);
            }
            return;
        }
        let anchor = is_relative.then(|| self.stream.new_label());
        let load = Instruction::new(if is_low(to) { Code::LoadConstant16 } else { Code::LoadConstant }, &[to], 0);
        self.stream.load_constant(load, Constant::Symbol { symbol, offset, access, anchor });
        if let Some(anchor) = anchor {
            self.stream.add_pc(to, anchor);
        }
        if matches!(access, Access::Indirect | Access::IndirectThreadOffset) {
            self.put(Code::Load, &[to, to], 0);
        }
    }

    /// A loop of an exclusive load and store. It is made here since a spill between the two could make it fail forever.
    /// An exchange leaves the flags saying "equal" if it took place.
    pub fn atomic(&mut self, code: Code, inst: &MachineInst, operands: &[Operand]) {
        let register = |index: usize| operands[index].register();
        let (reserve, commit) = match inst.size {
            1 => (Code::ReserveByte, Code::CommitByte),
            2 => (Code::ReserveHalf, Code::CommitHalf),
            4 => (Code::Reserve, Code::Commit),
            _ => (Code::ReservePair, Code::CommitPair),
        };
        let (again, done) = (self.stream.new_label(), self.stream.new_label());
        self.stream.are_flags_dead = true;
        self.stream.bind(again);
        if code == Code::AtomicUpdate {
            let ([old, new, address, operand], update) = ([0, 1, 2, 3].map(register), CODES[inst.immediate as usize]);
            self.put(reserve, &[old, address], 0);
            if update != Code::Move {
                self.put(update, &[new, old, operand], 0);
            }
            self.put(commit, &[IP, if update == Code::Move { operand } else { new }, address], 0);
        } else {
            // The old words, the address, the expected words and the new ones.
            let (words, all) = (operands.len() / 3, operands.iter().map(Operand::register).collect::<Vec<_>>());
            self.put(reserve, &all[..=words], 0);
            for (word, condition) in (0..words).zip([Condition::ALWAYS, Condition::EQUAL]) {
                self.stream
                    .put(Instruction::new(Code::Compare, &[all[word], all[words + 1 + word]], 0).when(condition));
            }
            self.stream.branch(Condition::NOT_EQUAL, None, done);
            self.put(commit, &[&[IP], &all[2 * words + 1..], &[all[words]]].concat(), 0);
        }
        self.put(Code::CompareNumber, &[IP], 0);
        self.stream.branch(Condition::NOT_EQUAL, None, again);
        self.stream.bind(done);
    }
}

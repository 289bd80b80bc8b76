//! Feeds the verifier machine code that is wrong in one way, beside the same code made right.

use irkit_ir::Align;

use super::code::{Code, class, rules};
use super::{check_allocation, check_form};
use crate::machine::*;

const WORD: RegClass = RegClass(0);
const PAIR: RegClass = RegClass(1);
/// Six words, which are also three even and odd pairs. The last pair is saved by the callee.
const REGISTERS: RegisterFile = RegisterFile {
    classes: &[class("word", 0b11_1111, 1), class("pair", 0b01_0101, 2)],
    callee_saved: Units::from_list(0b11_0000),
    frame_pointer: PReg(5),
};

fn read(vreg: VReg, unit: u8) -> Operand {
    Operand::read(vreg).assigned_to(PReg(unit))
}

fn write(vreg: VReg, unit: u8) -> Operand {
    Operand::write(vreg).assigned_to(PReg(unit))
}

impl Code {
    /// Stores the operands, returns, and runs both checks.
    fn store_and_verify(&mut self, operands: &[Operand]) -> Result<(), String> {
        self.row(Effects::STORES, operands).row(Effects::RETURNS | Effects::ENDS_BLOCK, &[]);
        let is_allocators = |inst: &MachineInst| matches!(inst.opcode, Opcode::Move | Opcode::Spill | Opcode::Reload);
        if !self.0.insts.iter().any(is_allocators) {
            check_form(&self.0, rules(&REGISTERS))?;
        }
        check_allocation(&self.0, rules(&REGISTERS))
    }
}

#[track_caller]
fn assert_refused(verdict: Result<(), String>, finding: &str) {
    assert!(verdict.as_ref().is_err_and(|found| found.contains(finding)), "{verdict:?} does not say '{finding}'");
}

#[test]
fn a_pair_of_two_values_is_stored_only_if_both_are_defined() {
    let store = |defined: usize| {
        let (mut code, [high, low]) = Code::new([WORD, WORD]);
        code.compute(&[write(low, 1).fixed(PReg(1)), write(high, 0).fixed(PReg(0))][..defined]);
        code.store_and_verify(&[read(high, 0).fixed(PReg(0)), read(low, 1).fixed(PReg(1))])
    };
    assert_eq!(store(2), Ok(()));
    assert_refused(store(1), "is read but not defined on every path");
}

#[test]
fn a_pair_is_not_stored_after_one_half_is_overwritten() {
    let store = |overwritten| {
        let (mut code, [pair, word]) = Code::new([PAIR, WORD]);
        code.compute(&[write(pair, 0)]).compute(&[write(word, overwritten)]).store_and_verify(&[read(pair, 0)])
    };
    assert_eq!(store(2), Ok(()));
    assert_refused(store(0), "is not in");
    assert_refused(store(1), "is not in");
}

#[test]
fn a_spill_of_a_half_defined_pair_brings_nothing_back() {
    let spill = |overwritten, slot_size| {
        let (mut code, [pair, word]) = Code::new([PAIR, WORD]);
        let slot = code.0.frame.add_slot(slot_size, Align::ONE);
        code.compute(&[write(pair, 0)]).compute(&[write(word, overwritten)]);
        code.with_slot(Opcode::Spill, slot, read(pair, 0)).with_slot(Opcode::Reload, slot, write(pair, 2));
        code.store_and_verify(&[read(pair, 2)])
    };
    assert_eq!(spill(3, 16), Ok(()));
    assert_refused(spill(1, 16), "is not in");
    assert_refused(spill(3, 8), "is not in");
}

#[test]
fn moves_of_single_words_make_a_pair_only_of_both_halves_in_order() {
    let gather = |sources: &[u8]| {
        let (mut code, [pair, word]) = Code::new([PAIR, WORD]);
        code.compute(&[write(pair, 0)]);
        for (&from, to) in sources.iter().zip(2..) {
            code.push(MachineInst::pseudo(Opcode::Move), &[write(word, to), read(word, from)]);
        }
        code.store_and_verify(&[read(pair, 2)])
    };
    assert_eq!(gather(&[0, 1]), Ok(()));
    [&[0][..], &[0, 0], &[1, 0]].into_iter().for_each(|sources| assert_refused(gather(sources), "is not in"));
}

#[test]
fn a_pair_starts_at_an_even_register_and_overlaps_no_other_result() {
    let define = |pair_at, word_at| {
        let (mut code, [pair, word]) = Code::new([PAIR, WORD]);
        code.compute(&[write(pair, pair_at), write(word, word_at)]).store_and_verify(&[])
    };
    assert_eq!(define(2, 0), Ok(()));
    assert_refused(define(1, 0), "against its constraint");
    assert_refused(define(2, 3), "overlaps another result");
}

#[test]
fn a_call_destroys_a_pair_if_it_clobbers_either_half() {
    let call = |clobbered| {
        let (mut code, [pair]) = Code::new([PAIR]);
        let clobbers = code.0.clobber_set(clobbered);
        let call = MachineInst { clobbers, ..MachineInst::new(Opcode::Target(0), Effects::CALL) };
        code.compute(&[write(pair, 2)]).push(call, &[]).store_and_verify(&[read(pair, 2)])
    };
    assert_eq!(call(Units::from_list(0b0011)), Ok(()));
    assert_refused(call(Units::from_list(0b1000)), "is not in");
}

#[test]
fn constraints_hold() {
    let compute = |result: fn(VReg) -> Operand, unit| {
        let (mut code, [source, value]) = Code::new([WORD, WORD]);
        code.compute(&[write(source, 0)]).compute(&[result(value).assigned_to(PReg(unit)), read(source, 0)]);
        code.store_and_verify(&[])
    };
    assert_eq!(compute(|value| Operand::write_over(value, 1), 0), Ok(()));
    assert_refused(compute(|value| Operand::write_over(value, 1), 1), "against its constraint");
    assert_refused(compute(|value| Operand::write_over(value, 0), 0), "is tied to nothing");
    assert_refused(compute(|value| Operand::write(value).fixed(PReg(2)), 1), "against its constraint");
    assert_eq!(compute(Operand::early_write, 1), Ok(()));
    assert_refused(compute(Operand::early_write, 0), "too early");
    assert_refused(compute(Operand::write, 4), "is not saved");
}

#[test]
fn a_value_has_one_definition() {
    let (mut code, [value]) = Code::new([WORD]);
    code.compute(&[write(value, 0)]).compute(&[write(value, 1)]);
    assert_refused(code.store_and_verify(&[]), "is defined twice");
}

#[test]
fn flags_are_set_in_the_block_that_reads_them_and_kept_until_then() {
    let between = |step: fn(&mut Code) -> &mut Code| {
        let (mut code, []) = Code::new([]);
        step(code.row(Effects::SETS_FLAGS, &[])).row(Effects::READS_FLAGS, &[]).store_and_verify(&[])
    };
    assert_eq!(between(|code| code.compute(&[])), Ok(()));
    assert_refused(between(|code| code.row(Effects::CLOBBERS_FLAGS, &[])), "flags are read but not set");
    assert_refused(between(|code| code.jump(1, &[]).block()), "flags are read but not set");
}

#[test]
fn a_value_must_survive_on_every_path() {
    let diamond = |overwritten| {
        let (mut code, [value, other]) = Code::new([WORD, WORD]);
        code.compute(&[write(value, 0)]).branch(2).jump(1, &[]);
        code.block().compute(&[write(other, overwritten)]).jump(2, &[]);
        code.block().store_and_verify(&[read(value, 0)])
    };
    assert_eq!(diamond(1), Ok(()));
    assert_refused(diamond(0), "is not in");
}

#[test]
fn a_jump_leaves_each_value_where_its_phi_is() {
    let pass = |phi_class, phi_at| {
        let (mut code, [value, phi]) = Code::new([WORD, phi_class]);
        code.compute(&[write(value, 0)]).jump(1, &[read(value, 0)]);
        code.block().push(MachineInst::pseudo(Opcode::Phis), &[write(phi, phi_at)]);
        code.store_and_verify(&[read(phi, phi_at)])
    };
    assert_eq!(pass(WORD, 0), Ok(()));
    assert_refused(pass(WORD, 1), "expects it");
    assert_refused(pass(PAIR, 0), "do not match the phis");
}

#[test]
fn only_branches_end_a_block() {
    let (mut code, []) = Code::new([]);
    code.branch(1).compute(&[]).jump(1, &[]).block();
    assert_refused(code.store_and_verify(&[]), "only branches may follow a branch");
    let (mut code, []) = Code::new([]);
    assert_refused(code.compute(&[]).block().store_and_verify(&[]), "has no end");
}

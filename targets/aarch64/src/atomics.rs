//! Writes the loops around exclusive loads and stores. Each is one row until now, so that no spill comes between the two.

use irkit_codegen::encode::Emitter as _;
use irkit_codegen::machine::MachineInst;
use smallvec::SmallVec;

use crate::emit::{Emitter, unit};
use crate::names::Condition;
use crate::registers::{X16, X17};
use crate::rows::CODES;
use crate::rows::Code::{self, *};

/// The bits of an ordering, as fields have it and as a loop's `condition` does.
pub const ACQUIRES: u8 = 2;
pub const RELEASES: u8 = 1;

impl Emitter<'_, '_> {
    /// The immediate of an update is the row that computes the new value, or `Move` for an exchange.
    pub fn exclusive_loop(&mut self, code: Code, machine: &MachineInst) {
        let registers: SmallVec<[i64; 8]> =
            self.function.operands(machine).iter().map(|operand| unit(operand.register())).collect();
        let (size, status, is_pair) = (machine.size, unit(X17), code == ExchangePairLoop);
        let load = if is_pair { ReservePair } else { Reserve }.next_if(machine.condition & ACQUIRES != 0);
        let store = if is_pair { CommitPair } else { Commit }.next_if(machine.condition & RELEASES != 0);
        let (again, differs, done) = (self.new_label(), self.new_label(), self.new_label());
        let commit = |this: &mut Self, values: &[i64]| {
            this.op(store, size, &[&[status], values].concat());
            this.branch(BranchUnlessZero, 4, &[status], again);
        };
        self.assembler.bind(again);
        self.op(load, size, &registers);
        match registers[..] {
            [old, address, operand] => match CODES[machine.immediate as usize] {
                Move => commit(self, &[operand, address]),
                update => {
                    self.op(update, size.max(4), &[unit(X16), old, operand]);
                    commit(self, &[unit(X16), address]);
                }
            },
            [old, address, expected, new] => {
                self.op(Compare, size.max(4), &[old, expected]);
                self.branch(BranchIf, 0, &[Condition::NOT_EQUAL.0.into()], done);
                commit(self, &[new, address]);
            }
            [low, high, address, expected_low, expected_high, new_low, new_high] => {
                self.op(Compare, 8, &[low, expected_low]);
                self.op(CompareIf, 8, &[high, expected_high, 0, Condition::EQUAL.0.into()]);
                self.branch(BranchIf, 0, &[Condition::NOT_EQUAL.0.into()], differs);
                commit(self, &[new_low, new_high, address]);
                self.jump(done);
                // Only a store that succeeds shows that the two words were read at once.
                self.assembler.bind(differs);
                commit(self, &[low, high, address]);
            }
            _ => unreachable!("the row is a loop"),
        }
        self.assembler.bind(done);
    }
}

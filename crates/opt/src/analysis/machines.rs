//! The machine that each function is compiled for.

use irkit_ir::{AttrSet, Module};
use irkit_platform::{Costs, Machine, Triple};

/// The `target-cpu` and `target-features` of a function.
pub type Choice = [&'static [u8]; 2];

pub fn choice(attrs: AttrSet) -> Choice {
    ["target-cpu", "target-features"].map(|key| attrs.string(key).unwrap_or_default())
}

pub fn triple(module: &Module) -> Triple {
    Triple::new(String::from_utf8_lossy(module.triple.as_bytes()))
}

/// The few machines of a module, each made once.
#[derive(Default)]
pub struct Machines(Vec<(Choice, Machine, Costs)>, rustc_hash::FxHashMap<AttrSet, Costs>);

impl Machines {
    /// More machines than this are forgotten again, so that a search stays short.
    const MAX_KEPT: usize = 32;

    pub fn of(&mut self, module: &Module, attrs: AttrSet) -> &Machine {
        &self.find(module, attrs).1
    }

    pub fn costs(&mut self, module: &Module, attrs: AttrSet) -> Costs {
        let costs = self.1.get(&attrs).copied().unwrap_or_else(|| self.find(module, attrs).2);
        *self.1.entry(attrs).or_insert(costs)
    }

    fn find(&mut self, module: &Module, attrs: AttrSet) -> &(Choice, Machine, Costs) {
        let wanted = choice(attrs);
        let place = self.0.iter().position(|known| known.0 == wanted).unwrap_or_else(|| {
            let [processor, features] = wanted.map(String::from_utf8_lossy);
            self.0.truncate(Self::MAX_KEPT);
            let machine = Machine::new(&triple(module), &processor, &[&features]);
            let costs = Costs::of(&machine);
            self.0.push((wanted, machine, costs));
            self.0.len() - 1
        });
        &self.0[place]
    }
}

//! The machine that each function is compiled for.

use irkit_ir::{AttrSet, Module};
use irkit_platform::{Machine, Triple};

/// The `target-cpu` and `target-features` of a function.
pub type Choice = [&'static [u8]; 2];

pub fn choice(attrs: AttrSet) -> Choice {
    ["target-cpu", "target-features"].map(|key| attrs.string(key).unwrap_or_default())
}

/// The few machines of a module, each made once.
#[derive(Default)]
pub struct Machines(Vec<(Choice, Machine)>);

impl Machines {
    /// More machines than this are forgotten again, so that a search stays short.
    const MAX_KEPT: usize = 32;

    pub fn of(&mut self, module: &Module, attrs: AttrSet) -> &Machine {
        let wanted = choice(attrs);
        let place = self.0.iter().position(|known| known.0 == wanted).unwrap_or_else(|| {
            let triple = Triple::new(String::from_utf8_lossy(module.triple.as_bytes()));
            let [processor, features] = wanted.map(String::from_utf8_lossy);
            self.0.truncate(Self::MAX_KEPT);
            self.0.push((wanted, Machine::new(&triple, &processor, &[&features])));
            self.0.len() - 1
        });
        &self.0[place].1
    }
}

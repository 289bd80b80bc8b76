//! The table in which a personality routine looks up what to do when a call throws.
//!
//! It has the format that GCC's and LLVM's routines share: a header, the ranges of code with their landing pads, chains
//! of actions, the types that those name (indexed backwards), and lists of types for filters. With `setjmp` and
//! `longjmp`, the numbers of the calls stand in the place of the ranges.

use irkit_emit::Item;
use irkit_ir::{AttrKind, Block, Body, GlobalId, Inst, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::Unwinding;
use crate::machine::MachineFunction;

/// The routines that are known to do nothing for a frame without handlers. Any other must see each frame that names it.
const IDLE_PERSONALITIES: [&str; 12] = [
    "__gxx_personality_v0",
    "__gxx_personality_sj0",
    "__gxx_personality_seh0",
    "__gcc_personality_v0",
    "__gcc_personality_sj0",
    "__gcc_personality_seh0",
    "__gnat_eh_personality",
    "__objc_personality_v0",
    "__CxxFrameHandler3",
    "__C_specific_handler",
    "ProcessCLRException",
    "rust_eh_personality",
];

pub(super) struct Site {
    pub start: Block,
    pub end: Block,
    pub pad: Block,
    /// One more than the offset of its first action, or 0 if it only cleans up.
    pub action: u64,
}

pub(super) struct Handlers {
    pub sites: Vec<Site>,
    pub actions: Vec<u8>,
    /// Lists of selectors that end with zero. In a target's own tables each is a word that names the type itself.
    pub filters: Vec<u64>,
    pub is_own: bool,
    pub types: Vec<Value>,
}

pub(super) fn unsigned(out: &mut Vec<u8>, number: u64) {
    irkit_emit::leb128::unsigned(out, number).expect("writing to memory cannot fail");
}

fn signed(out: &mut Vec<u8>, number: i64) {
    irkit_emit::leb128::signed(out, number).expect("writing to memory cannot fail");
}

impl Handlers {
    /// `types` are in the order of their selectors.
    pub fn of(
        module: &Module,
        id: GlobalId,
        function: &MachineFunction,
        body: &Body,
        types: &[Value],
        unwinding: Unwinding,
    ) -> Option<Handlers> {
        let personality = module.function(id).personality?;
        let is_idle = || {
            let name = module.constants.as_global(personality).map(|routine| module[routine].name());
            let may_unwind = module.function(id).attrs.function().has(AttrKind::UWTable)
                || !module.function(id).attrs.function().has(AttrKind::NoUnwind);
            unwinding == Unwinding::Sjlj
                || !may_unwind
                || name.is_none_or(|name| IDLE_PERSONALITIES.iter().any(|idle| name.is(idle)))
        };
        if function.guarded_calls.is_empty() && is_idle() {
            return None;
        }
        let is_own = matches!(unwinding, Unwinding::Own { .. });
        let mut handlers =
            Handlers { sites: Vec::new(), actions: Vec::new(), filters: Vec::new(), is_own, types: types.to_vec() };
        let mut known = FxHashMap::default();
        for &(start, end, handler) in &function.guarded_calls {
            let key = (body[handler.pad].op, body.operands(handler.pad));
            let action = *known.entry(key).or_insert_with(|| handlers.add_actions(body, handler.pad));
            handlers.sites.push(Site { start, end, pad: handler.block, action });
        }
        Some(handlers)
    }

    /// For each call, its index and its action; and their size.
    pub fn numbered_sites(&self) -> (Vec<Item>, u64) {
        let mut bytes = Vec::new();
        for (site, index) in self.sites.iter().zip(0..) {
            unsigned(&mut bytes, index);
            unsigned(&mut bytes, site.action);
        }
        let size = bytes.len() as u64;
        (vec![Item::Bytes(bytes)], size)
    }

    fn selector(&self, ty: Value) -> u64 {
        1 + self.types.iter().position(|&known| known == ty).expect("legalizing lists the types") as u64
    }

    pub fn filter_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.filters.iter().for_each(|&selector| unsigned(&mut bytes, selector));
        bytes
    }

    fn add_actions(&mut self, body: &Body, pad: Inst) -> u64 {
        let (clauses, first) = (body.operands(pad), self.actions.len() as u64 + 1);
        let cleans_up = body[pad].op == Op::LandingPad { cleanup: true };
        for (index, &clause) in clauses.iter().enumerate() {
            let mut action = -(if self.is_own { self.filters.len() } else { self.filter_bytes().len() } as i64) - 1;
            if let Some(count) = body.type_of(clause).member_count() {
                for ty in (0..count).filter_map(|index| body.constants().element(clause, index)) {
                    self.filters.push(self.selector(ty));
                }
                self.filters.push(0);
            } else {
                action = self.selector(clause) as i64;
            }
            signed(&mut self.actions, action);
            // The distance from this byte to the next action.
            self.actions.push(u8::from(cleans_up || index + 1 < clauses.len()));
        }
        if clauses.is_empty() {
            return 0;
        }
        if cleans_up {
            self.actions.extend([0, 0]);
        }
        first
    }
}

//! The table in which a personality routine looks up what to do when a call throws.
//!
//! It has the format that GCC's and LLVM's routines share: a header, the ranges of code with their landing pads, chains
//! of actions, the types that those name (indexed backwards), and lists of types for filters.

use irkit_emit::{Expression, Item, SectionKind, SymbolId};
use irkit_ir::{Block, Body, GlobalId, Inst, Op, Value};
use rustc_hash::FxHashMap;

use super::writer::Writer;
use crate::Result;
use crate::machine::{MachineFunction, SymbolRef};

const OMITTED: u8 = 0xff;
const UNSIGNED_32: u8 = 0x03;
const INDIRECT_RELATIVE_32: u8 = 0x9b;

struct Site {
    start: Block,
    end: Block,
    pad: Block,
    /// One more than the offset of its first action, or 0 if it only cleans up.
    action: u64,
}

pub(super) struct Handlers {
    sites: Vec<Site>,
    actions: Vec<u8>,
    filters: Vec<u8>,
    types: Vec<Value>,
}

fn unsigned(out: &mut Vec<u8>, number: u64) {
    irkit_emit::leb128::unsigned(out, number).expect("writing to memory cannot fail");
}

fn signed(out: &mut Vec<u8>, number: i64) {
    irkit_emit::leb128::signed(out, number).expect("writing to memory cannot fail");
}

impl Handlers {
    /// `types` are in the order of their selectors.
    pub fn of(function: &MachineFunction, body: &Body, types: &[Value]) -> Option<Handlers> {
        function.guarded_calls.first()?;
        let mut handlers =
            Handlers { sites: Vec::new(), actions: Vec::new(), filters: Vec::new(), types: types.to_vec() };
        let mut known = FxHashMap::default();
        for &(start, end, handler) in &function.guarded_calls {
            let key = (body[handler.pad].op, body.operands(handler.pad));
            let action = *known.entry(key).or_insert_with(|| handlers.add_actions(body, handler.pad));
            handlers.sites.push(Site { start, end, pad: handler.block, action });
        }
        Some(handlers)
    }

    fn selector(&self, ty: Value) -> u64 {
        1 + self.types.iter().position(|&known| known == ty).expect("legalizing lists the types") as u64
    }

    fn add_actions(&mut self, body: &Body, pad: Inst) -> u64 {
        let (clauses, first) = (body.operands(pad), self.actions.len() as u64 + 1);
        let cleans_up = body[pad].op == Op::LandingPad { cleanup: true };
        for (index, &clause) in clauses.iter().enumerate() {
            let mut action = -(self.filters.len() as i64) - 1;
            if let Some(count) = body.type_of(clause).member_count() {
                for ty in (0..count).filter_map(|index| body.constants().element(clause, index)) {
                    let selector = self.selector(ty);
                    unsigned(&mut self.filters, selector);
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

impl Writer<'_> {
    /// Writes the table of the function whose code lies between two labels, and returns its own label.
    pub(super) fn handler_table(
        &mut self,
        id: GlobalId,
        handlers: &Handlers,
        start: SymbolId,
        end: SymbolId,
    ) -> Result<SymbolId> {
        let label = self.temporary(&format!("exception{}", id.index()));
        let (mut ranges, mut ranges_size) = (Vec::new(), 0);
        let mut add_range = |from, to, pad: Option<SymbolId>, action| {
            let distance =
                |plus, minus| Item::Word { size: 4, value: Expression { plus, minus: Some(minus), offset: 0 } };
            let mut bytes = Vec::new();
            unsigned(&mut bytes, action);
            ranges_size += 12 + bytes.len() as u64;
            ranges.extend([
                distance(from, start),
                distance(to, from),
                pad.map_or(Item::Zeros(4), |pad| distance(pad, start)),
                Item::Bytes(bytes),
            ]);
        };
        // A call outside every range would end the program instead of passing the exception on.
        let mut covered = start;
        for site in &handlers.sites {
            let [from, to, pad] =
                [site.start, site.end, site.pad].map(|block| self.symbol(SymbolRef::Block(block), id));
            add_range(covered, from, None, 0);
            add_range(from, to, Some(pad), site.action);
            covered = to;
        }
        add_range(covered, end, None, 0);

        let mut ranges_header = vec![UNSIGNED_32];
        unsigned(&mut ranges_header, ranges_size);
        let to_types = ranges_header.len() as u64 + ranges_size + handlers.actions.len() as u64;
        let mut header = vec![OMITTED, INDIRECT_RELATIVE_32];
        unsigned(&mut header, to_types + 4 * handlers.types.len() as u64);
        let mut offset = (header.len() as u64 + to_types) as i64;
        let mut items = vec![Item::Align(4), Item::Label(label), Item::Bytes([header, ranges_header].concat())];
        items.extend(ranges);
        items.push(Item::Bytes(handlers.actions.clone()));
        for &ty in handlers.types.iter().rev() {
            items.push(match self.module.constants.is_zero(ty) {
                true => Item::Zeros(4),
                false => Item::Word {
                    size: 4,
                    value: Expression { plus: self.pointer_to(ty, id)?, minus: Some(label), offset: -offset },
                },
            });
            offset += 4;
        }
        items.push(Item::Bytes(handlers.filters.clone()));
        let header = self.sections.beside(id, ".gcc_except_table", SectionKind::ReadOnly)?;
        self.section(header).extend(items);
        Ok(label)
    }
}

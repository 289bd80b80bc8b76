//! The table in which a personality routine looks up what to do when a call throws.
//!
//! It has the format that GCC's and LLVM's routines share: a header, the ranges of code with their landing pads, chains
//! of actions, the types that those name (indexed backwards), and lists of types for filters.

use irkit_emit::{Expression, Item, SymbolId};
use irkit_ir::{Block, Body, GlobalId, Inst, Op, Value};
use rustc_hash::FxHashMap;

use super::writer::Writer;
use crate::Result;
use crate::machine::{MachineFunction, SymbolRef};

const OMITTED: u8 = 0xff;
const ADDRESS: u8 = 0;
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
    /// Lists of selectors that end with zero. On ARM each is a word that names the type itself.
    filters: Vec<u64>,
    has_word_filters: bool,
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
    pub fn of(function: &MachineFunction, body: &Body, types: &[Value], is_arm: bool) -> Option<Handlers> {
        function.guarded_calls.first()?;
        let mut handlers = Handlers {
            sites: Vec::new(),
            actions: Vec::new(),
            filters: Vec::new(),
            has_word_filters: is_arm,
            types: types.to_vec(),
        };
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

    fn filter_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.filters.iter().for_each(|&selector| unsigned(&mut bytes, selector));
        bytes
    }

    fn add_actions(&mut self, body: &Body, pad: Inst) -> u64 {
        let (clauses, first) = (body.operands(pad), self.actions.len() as u64 + 1);
        let cleans_up = body[pad].op == Op::LandingPad { cleanup: true };
        for (index, &clause) in clauses.iter().enumerate() {
            let mut action =
                -(if self.has_word_filters { self.filters.len() } else { self.filter_bytes().len() } as i64) - 1;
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

impl Writer<'_> {
    /// The table of the function whose code lies between two labels, and its own label.
    pub(super) fn handler_table(
        &mut self,
        id: GlobalId,
        handlers: &Handlers,
        start: SymbolId,
        end: SymbolId,
    ) -> Result<(SymbolId, Vec<Item>)> {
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
        let mut header = vec![OMITTED, if self.unit.is_arm() { ADDRESS } else { INDIRECT_RELATIVE_32 }];
        // The types are aligned, since ARM's routines read them as words. This length has one size whatever its value.
        let padding = (header.len() as u64 + 4 + to_types).wrapping_neg() % 4;
        let to_types = to_types + padding;
        let length = to_types + 4 * handlers.types.len() as u64;
        header.extend([0, 7, 14, 21].map(|shift| (length >> shift) as u8 & 0x7f | if shift < 21 { 0x80 } else { 0 }));
        let mut offset = (header.len() as u64 + to_types) as i64;
        let mut items = vec![Item::Align(4), Item::Label(label), Item::Bytes([header, ranges_header].concat())];
        items.extend(ranges);
        items.push(Item::Bytes(handlers.actions.clone()));
        items.push(Item::Zeros(padding));
        for &ty in handlers.types.iter().rev() {
            items.push(self.type_entry(ty, id, label, offset)?);
            offset += 4;
        }
        if handlers.has_word_filters {
            for &selector in &handlers.filters {
                let ty = selector.checked_sub(1).map_or(Value::NULL, |index| handlers.types[index as usize]);
                items.push(self.type_entry(ty, id, label, 0)?);
            }
        } else {
            items.push(Item::Bytes(handlers.filter_bytes()));
        }
        Ok((label, items))
    }

    /// The word that names a type, `offset` bytes into a table.
    fn type_entry(&mut self, ty: Value, id: GlobalId, table: SymbolId, offset: i64) -> Result<Item> {
        Ok(if self.module.constants.is_zero(ty) {
            Item::Zeros(4)
        } else if self.unit.is_arm() {
            Item::TypeReference(self.named_by(ty, id)?)
        } else {
            Item::Word {
                size: 4,
                value: Expression { plus: self.pointer_to(ty, id)?, minus: Some(table), offset: -offset },
            }
        })
    }
}

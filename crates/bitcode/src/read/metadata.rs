//! Blocks of metadata. A node that refers to a later one waits until everything has its number.

use std::sync::OnceLock;

use irkit_ir::{Field, MetadataOperand, Module, Node, NodeId, Symbol, Type, Value};

use super::debug_nodes;
use super::items::{Item, Items, Wanted};
use super::metadata_index::{self, Demand};
use super::old_debug_info::Findings;
use super::tables::Tables;
use crate::codes::metadata as code;
use crate::debug_layout::kind_of;
use crate::error::{OrInvalid, Result, invalid, require};
use crate::stream::{Bits, Block, Fields, Record, Records, Unopened};

/// One block as it is read.
pub(super) struct Loader<'l, 'a> {
    pub tables: &'l Tables<'a>,
    pub module: &'l Module,
    pub outer: &'l [Item<'a>],
    pub own: &'l mut Vec<Item<'a>>,
    pub wanted: &'l Wanted,
    /// The value with a type and a number, which in a body may not be defined yet.
    pub value: &'l mut dyn FnMut(Type, u64) -> Result<Value>,
}

/// What a block has beside the nodes that are defined at once.
#[derive(Default)]
pub(super) struct Rest<'a> {
    /// The nodes that wait for later ones.
    nodes: Records,
    ids: Vec<NodeId>,
    /// The records that are about the module rather than about nodes.
    others: Records,
    /// The block, if its nodes are only indexed.
    indexed: Option<Block<'a>>,
}

fn is_tuple(code: u32) -> bool {
    matches!(code, code::TUPLE | code::DISTINCT_TUPLE | code::OLD_TUPLE)
}

pub(super) fn is_node(code: u32) -> bool {
    is_tuple(code) || kind_of(code).is_some()
}

/// Whether a node is to be defined, and not only reserved.
pub(super) fn is_wanted(tables: &Tables, code: u32) -> bool {
    !tables.options.skip_debug_info || is_tuple(code)
}

/// Any node but a tuple from before release 3.6.
pub(super) fn node(
    module: &Module,
    items: Items,
    id: NodeId,
    code: u32,
    fields: Fields,
    findings: &mut Findings,
) -> Result<Node> {
    if let Some(kind) = kind_of(code) {
        return debug_nodes::read(module, items, id, kind, fields, findings);
    }
    let mut elements = Vec::with_capacity(fields.len());
    fields.0.iter().try_for_each(|&number| items.field(number).map(|field| elements.push(field)))?;
    Ok(Node { distinct: code == code::DISTINCT_TUPLE, ..Node::tuple(elements) })
}

impl<'a> Loader<'_, 'a> {
    /// If it `may_index` and the block has an index, its nodes are left for whoever needs them.
    pub fn read(&mut self, block: &Unopened<'a>, may_index: bool, findings: &mut Findings) -> Result<Rest<'a>> {
        let (mut block, mut record, mut rest) = (block.open(&self.tables.info), Record::default(), Rest::default());
        while block.next_record(&mut record)? {
            if record.code != code::INDEX_OFFSET || !may_index || rest.indexed.is_some() {
                self.take(&record, &mut rest)?;
            } else if let Some((positions, after)) = metadata_index::positions(&block, &mut record)? {
                self.own.reserve(positions.len());
                for position in positions {
                    let code = block.code_at(position);
                    if is_node(code) && code != code::OLD_TUPLE {
                        self.own.push(Item::Indexed {
                            id: self.module.metadata.reserve(),
                            position,
                            is_complete: false.into(),
                        });
                    } else {
                        block.record_at(position, &mut record)?;
                        require(record.code == code::VALUE, "an index leads to no metadata")?;
                        self.take(&record, &mut rest)?;
                    }
                }
                rest.indexed = Some(std::mem::replace(&mut block, after));
            }
        }
        for ((code, fields), &id) in rest.nodes.iter().zip(&rest.ids) {
            let node = self.node(id, code, fields, findings)?;
            self.module.metadata.define(id, node);
        }
        Ok(rest)
    }

    #[inline]
    fn take(&mut self, record: &Record<'a>, rest: &mut Rest) -> Result<()> {
        let operand = match record.code {
            code::STRINGS => return self.strings(record),
            code::OLD_STRING => MetadataOperand::Field(Field::String(Symbol::new(record.fields().bytes()))),
            code::VALUE => {
                MetadataOperand::Value(self.typed_value(record.fields())?.or_invalid("metadata holds no value")?)
            }
            code::OLD_LOCAL => self.old_local(record.fields())?,
            code::ARG_LIST => self.argument_list(record.fields())?,
            code if is_node(code) => {
                let id = self.module.metadata.reserve();
                if is_wanted(self.tables, code) && !self.define_at_once(id, record) {
                    rest.nodes.push(record);
                    rest.ids.push(id);
                }
                MetadataOperand::Field(Field::Node(id))
            }
            code::NAME | code::NAMED | code::KIND | code::GLOBAL_ATTACHMENT => {
                rest.others.push(record);
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.own.push(Item::Operand(operand));
        Ok(())
    }

    /// Fails for a node that must wait, and for an old one, whose findings count once. Distinct nodes are written before
    /// their operands, so they are not even tried.
    fn define_at_once(&mut self, id: NodeId, record: &Record) -> bool {
        let is_distinct = !is_tuple(record.code) && record.fields().0.first().is_some_and(|version| version & 1 == 1);
        if is_distinct || record.code == code::OLD_TUPLE {
            return false;
        }
        let mut findings = Findings::default();
        let node = self.node(id, record.code, record.fields(), &mut findings).ok().filter(|_| findings.is_empty());
        node.is_some_and(|node| self.module.metadata.define(id, node))
    }

    fn items(&self) -> Items<'_, 'a> {
        Items { outer: self.outer, own: self.own, wanted: self.wanted }
    }

    /// The blob has the strings' lengths, and then their bytes.
    fn strings(&mut self, record: &Record<'a>) -> Result<()> {
        let mut fields = record.fields();
        let (count, start) = (fields.next()?, fields.index()?);
        let (lengths, mut bytes) =
            record.blob.split_at_checked(start).or_invalid("strings start outside their record")?;
        let mut lengths = Bits::new(lengths);
        for _ in 0..count {
            let string = bytes.split_off(..lengths.variable(6) as usize).filter(|_| !lengths.has_overrun());
            self.own.push(Item::Text(string.or_invalid("a string reaches past its record")?, OnceLock::new()));
        }
        Ok(())
    }

    /// `None` for the types that are no values.
    fn typed_value(&mut self, mut fields: Fields) -> Result<Option<Value>> {
        let (ty, number) = (self.tables.types.take(&mut fields)?.0, fields.next()?);
        ty.is_value().then(|| (self.value)(ty, number)).transpose()
    }

    /// Until release 3.5 a local value was wrapped in a node, which could hold more than can be said now.
    fn old_local(&mut self, fields: Fields) -> Result<MetadataOperand> {
        let value = if fields.len() == 2 { self.typed_value(fields)? } else { None };
        Ok(value.map_or_else(
            || MetadataOperand::Field(Field::Node(self.module.metadata.add(Node::tuple([])))),
            MetadataOperand::Value,
        ))
    }

    fn argument_list(&self, fields: Fields) -> Result<MetadataOperand> {
        let value = |&number: &u64| match self.items().operand(number)? {
            MetadataOperand::Value(value) => Ok(value),
            _ => Err(invalid("a list of arguments holds what is no value")),
        };
        fields.0.iter().map(value).collect::<Result<_>>().map(MetadataOperand::ArgList)
    }

    fn node(&mut self, id: NodeId, code: u32, fields: Fields, findings: &mut Findings) -> Result<Node> {
        if code != code::OLD_TUPLE {
            return node(self.module, self.items(), id, code, fields, findings);
        }
        fields.0.chunks(2).map(|pair| self.old_element(Fields(pair))).collect::<Result<Box<_>>>().map(Node::tuple)
    }

    fn old_element(&mut self, pair: Fields) -> Result<Field> {
        if let &[ty, number] = pair.0
            && self.tables.types.get(ty)? == Type::METADATA
        {
            return self.items().field(number.wrapping_add(1));
        }
        Ok(self.typed_value(pair)?.filter(|value| value.is_constant()).map_or(Field::Null, Field::Constant))
    }
}

pub(super) fn read_module_level<'a>(
    tables: &mut Tables<'a>,
    module: &mut Module,
    block: &Unopened<'a>,
    may_index: bool,
    findings: &mut Findings,
) -> Result<()> {
    let (mut own, mut demand) = (std::mem::take(&mut tables.metadata), Demand::default());
    let value = &mut |ty, number| {
        let slot = tables.values.get(number as usize).filter(|slot| slot.ty == ty);
        slot.map(|slot| slot.value).or_invalid("metadata holds a constant that does not exist")
    };
    let (may_index, wanted) = (may_index && tables.indexed_block.is_none(), &demand.wanted);
    let rest = Loader { tables, module, outer: &[], own: &mut own, wanted, value }.read(block, may_index, findings)?;
    let (items, mut name) = (Items { outer: &own, own: &[], wanted }, Symbol::EMPTY);
    for (code, mut fields) in rest.others.iter() {
        match code {
            code::KIND => {
                let (number, name) = (fields.next()?, Symbol::new(fields.bytes()));
                require(!name.is_empty(), "a kind of metadata has no name")?;
                tables.metadata_kinds.insert(number, name);
            }
            code::NAME => name = Symbol::new(fields.bytes()),
            code::NAMED => {
                require(!name.is_empty(), "named metadata has no name")?;
                let nodes = fields.0.iter().map(|&number| items.node(number)).collect::<Result<_>>()?;
                module.metadata.named.push((std::mem::take(&mut name), nodes));
            }
            _ => {
                let global = tables.values.get(fields.index()?).and_then(|slot| module.constants.as_global(slot.value));
                let global = global.or_invalid("metadata is attached to no global")?;
                tables.attachments(items, fields, &mut module[global].attachments)?;
            }
        }
    }
    (tables.metadata, tables.indexed_block) = (own, rest.indexed.or(tables.indexed_block.take()));
    demand.meet(tables, module)?;
    findings.upgrade_module(module, tables.release);
    Ok(())
}

//! Blocks of metadata. A node that refers to a later one waits until everything has its number.

use std::sync::OnceLock;

use irkit_ir::{Field, MetadataOperand, Module, Node, NodeId, NodeKind, Symbol, Type, Value};

use super::debug_nodes;
use super::items::{Item, Items};
use super::old_debug_info::Findings;
use super::tables::Tables;
use crate::codes::metadata as code;
use crate::debug_layout::kind_of;
use crate::error::{OrInvalid, Result, invalid, require};
use crate::stream::{Bits, Fields, Record, Records, Unopened};

/// One block as it is read.
pub(super) struct Loader<'l, 'a> {
    pub tables: &'l Tables<'a>,
    pub module: &'l Module,
    pub outer: &'l [Item<'a>],
    pub own: &'l mut Vec<Item<'a>>,
    /// The value with a type and a number, which in a body may not be defined yet.
    pub value: &'l mut dyn FnMut(Type, u64) -> Result<Value>,
}

impl<'a> Loader<'_, 'a> {
    /// Gives the records that are about the module rather than about nodes.
    pub fn read(&mut self, block: &Unopened<'a>, findings: &mut Findings) -> Result<Records> {
        let (mut block, mut record) = (block.open(&self.tables.info), Record::default());
        let (mut nodes, mut ids, mut others) = (Records::default(), Vec::new(), Records::default());
        while block.next_record(&mut record)? {
            let is_tuple = matches!(record.code, code::TUPLE | code::DISTINCT_TUPLE | code::OLD_TUPLE);
            let operand = match record.code {
                code::STRINGS => {
                    self.strings(&record)?;
                    continue;
                }
                code::OLD_STRING => MetadataOperand::Field(Field::String(Symbol::new(record.fields().bytes()))),
                code::VALUE => {
                    MetadataOperand::Value(self.typed_value(record.fields())?.or_invalid("metadata holds no value")?)
                }
                code::OLD_LOCAL => self.old_local(record.fields())?,
                code::ARG_LIST => self.argument_list(record.fields())?,
                code if is_tuple || kind_of(code).is_some() => {
                    let id = self.module.metadata.reserve();
                    let is_wanted = is_tuple || !self.tables.options.skip_debug_info;
                    if is_wanted && !self.define_at_once(id, &record, is_tuple) {
                        nodes.push(&record);
                        ids.push(id);
                    }
                    MetadataOperand::Field(Field::Node(id))
                }
                code::NAME | code::NAMED | code::KIND | code::GLOBAL_ATTACHMENT => {
                    others.push(&record);
                    continue;
                }
                _ => continue,
            };
            self.own.push(Item::Operand(operand));
        }
        for ((code, fields), id) in nodes.iter().zip(ids) {
            let node = self.node(id, code, fields, findings)?;
            self.module.metadata.define(id, node);
        }
        Ok(others)
    }

    /// Fails for a node that must wait, and for an old one, whose findings count once. Distinct nodes are written before
    /// their operands, so they are not even tried.
    fn define_at_once(&mut self, id: NodeId, record: &Record, is_tuple: bool) -> bool {
        let is_distinct = !is_tuple && record.fields().0.first().is_some_and(|version| version & 1 == 1);
        if is_distinct || record.code == code::OLD_TUPLE {
            return false;
        }
        let mut findings = Findings::default();
        let node = self.node(id, record.code, record.fields(), &mut findings).ok().filter(|_| findings.is_empty());
        node.is_some_and(|node| self.module.metadata.define(id, node))
    }

    fn items(&self) -> Items<'_, 'a> {
        Items { outer: self.outer, own: self.own }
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
        if let Some(kind) = kind_of(code) {
            return debug_nodes::read(self.module, self.items(), id, kind, fields, findings);
        }
        let elements: Result<Box<[Field]>> = match code {
            code::OLD_TUPLE => fields.0.chunks(2).map(|pair| self.old_element(Fields(pair))).collect(),
            _ => fields.0.iter().map(|&number| self.items().field(number)).collect(),
        };
        Ok(Node { kind: NodeKind::Tuple, distinct: code == code::DISTINCT_TUPLE, fields: elements? })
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
    findings: &mut Findings,
) -> Result<()> {
    let mut own = std::mem::take(&mut tables.metadata);
    let value = &mut |ty, number| {
        let slot = tables.values.get(number as usize).filter(|slot| slot.ty == ty);
        slot.map(|slot| slot.value).or_invalid("metadata holds a constant that does not exist")
    };
    let others = Loader { tables, module, outer: &[], own: &mut own, value }.read(block, findings)?;
    let (items, mut name) = (Items { outer: &own, own: &[] }, Symbol::EMPTY);
    for (code, mut fields) in others.iter() {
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
    findings.upgrade_module(module, tables.release);
    tables.metadata = own;
    Ok(())
}

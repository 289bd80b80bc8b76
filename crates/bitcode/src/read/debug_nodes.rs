//! Specialized metadata nodes. An old record is first rearranged into today's columns, and then read by the table in
//! [`debug_layout`](crate::debug_layout).

use std::borrow::Cow;

use irkit_ir::NodeKind::{self, *};
use irkit_ir::metadata::dwarf;

use irkit_ir::{ApInt, Field, Node, NodeId};

use super::attributes::read_wide_integer;
use super::items::Items;
use super::old_debug_info::{Findings, expression};
use crate::debug_layout::{NAMED_LANGUAGE, POINTER_AUTHENTICATION, Reading, index_of, layout_of};
use crate::error::{Result, invalid, require};
use crate::stream::Fields;

struct Decoder<'d, 'a> {
    module: &'d irkit_ir::Module,
    items: Items<'d, 'a>,
    findings: &'d mut Findings,
    id: NodeId,
    kind: NodeKind,
    /// The record's first word.
    version: u64,
    columns: Cow<'d, [u64]>,
    fields: Vec<Field>,
}

pub(super) fn read(
    module: &irkit_ir::Module,
    items: Items,
    id: NodeId,
    kind: NodeKind,
    mut record: Fields,
    findings: &mut Findings,
) -> Result<Node> {
    let version = record.next()?;
    let fields = layout_of(kind).defaults.to_vec();
    let mut decoder = Decoder { module, items, findings, id, kind, version, columns: record.0.into(), fields };
    decoder.rearrange()?;
    decoder.read_columns()?;
    decoder.read_irregular()?;
    decoder.check_ranges()?;
    let is_definition = kind == Subprogram && decoder.number("spFlags") & dwarf::SUBPROGRAM_DEFINITION != 0;
    let distinct = version & 1 == 1 && kind != Expression || is_definition || kind == CompileUnit;
    Ok(Node { kind, distinct, fields: decoder.fields.into() })
}

/// An older way to keep a sign in the lowest bit.
fn unrotate(field: u64) -> u64 {
    if field & 1 == 1 { !(field >> 1) } else { field >> 1 }
}

impl Decoder<'_, '_> {
    #[inline(always)]
    fn set(&mut self, name: &str, value: Field) {
        self.fields[index_of(self.kind, name)] = value;
    }

    #[inline(always)]
    fn number(&self, name: &str) -> u64 {
        self.fields[index_of(self.kind, name)].as_int().unwrap_or(0)
    }

    fn column(&self, index: usize) -> u64 {
        self.columns.get(index).copied().unwrap_or(0)
    }

    /// Keeps these columns, in this order.
    fn select(&mut self, indices: impl IntoIterator<Item = usize>) {
        self.columns = indices.into_iter().map(|index| self.column(index)).collect();
    }

    fn rearrange(&mut self) -> Result<()> {
        const ABSENT: usize = usize::MAX;
        let (count, revision) = (self.columns.len(), self.version >> 1);
        match self.kind {
            Subrange if revision < 2 => {
                let count = if revision == 0 { Field::Int(self.column(0)) } else { self.bound(self.column(0))? };
                self.fields[..2]
                    .copy_from_slice(&[count, Field::Int(unrotate(self.columns.get(1).copied().unwrap_or(0)))]);
                self.select([]);
            }
            Subprogram if self.version & 4 == 0 => self.rearrange_subprogram()?,
            Namespace if count == 4 => self.select([0, 2]),
            TemplateValueParameter if count == 4 => self.select([0, 1, 2, ABSENT, 3]),
            StringType if count == 7 => self.select([0, 1, 2, 3, ABSENT, 4, 5, 6]),
            Module if count < 7 => self.select([ABSENT, 0, 1, 2, 3, 4]),
            ImportedEntity if count < 6 => self.select([0, 1, 2, ABSENT, 4]),
            LocalVariable if revision == 0 => self.select((0..7).map(|index| index + usize::from(count > 7))),
            GlobalVariable if revision < 2 => {
                if revision == 0 {
                    self.findings.variables.push((self.id, self.items.field(self.column(8))?));
                }
                self.select((0..8).chain([9, ABSENT, 10]));
            }
            CompileUnit if self.column(10) != 0 => {
                self.findings.subprogram_lists.push((self.id, self.items.field(self.column(10))?))
            }
            CompositeType | SubroutineType if self.version < 2 => self.findings.has_type_names = true,
            _ => {}
        }
        Ok(())
    }

    /// Until release 7 the subprogram's own flags were four columns. The column after them was its function in 3.7,
    /// absent in 3.8, and then its unit.
    fn rearrange_subprogram(&mut self) -> Result<()> {
        let flag = |index, bit| if self.column(index) != 0 { bit } else { 0 };
        let own_flags = flag(6, dwarf::SUBPROGRAM_LOCAL)
            | flag(7, dwarf::SUBPROGRAM_DEFINITION)
            | flag(13, dwarf::SUBPROGRAM_OPTIMIZED);
        let own_flags = own_flags | self.column(10) & dwarf::SUBPROGRAM_VIRTUALITY;
        require(self.columns.len() >= 17, "a subprogram is too short")?;
        if self.columns.len() == 17 {
            self.columns.to_mut().insert(14, 0);
        } else if self.version & 2 == 0 {
            self.findings.functions.push((self.id, self.items.field(std::mem::take(&mut self.columns.to_mut()[14]))?));
        }
        self.columns.to_mut()[10] = own_flags;
        self.select((0..6).chain(8..13).chain(14..20));
        Ok(())
    }

    /// Metadata that is a number if it can be.
    fn bound(&self, column: u64) -> Result<Field> {
        let field = self.items.field(column)?;
        Ok(field
            .as_constant()
            .and_then(|value| self.module.constants.as_i64(value))
            .map_or(field, |number| Field::Int(number as u64)))
    }

    fn read_columns(&mut self) -> Result<()> {
        let layout = layout_of(self.kind);
        let has_computed_sizes = self.version & layout.computed_sizes != 0;
        let columns = &*self.columns;
        for &(column, index, mask) in layout.numbers.iter().take_while(|row| usize::from(row.0) < columns.len()) {
            self.fields[usize::from(index)] = Field::Int(columns[usize::from(column)] & mask);
        }
        for &(column, index) in layout.references.iter().take_while(|row| usize::from(row.0) < columns.len()) {
            self.fields[usize::from(index)] = self.items.field(columns[usize::from(column)])?;
        }
        for &(column, index, reading) in layout.others.iter().take_while(|row| usize::from(row.0) < columns.len()) {
            let column = columns[usize::from(column)];
            self.fields[usize::from(index)] = match reading {
                Reading::Metadata => self.items.field(column)?,
                Reading::Masked(mask) => Field::Int(column & mask),
                Reading::Scope => self.items.field(column.wrapping_add(1))?,
                Reading::String { may_be_empty } => match self.items.field(column)? {
                    Field::String(text) if text.is_empty() && !may_be_empty => Field::Null,
                    field @ (Field::String(_) | Field::Null) => field,
                    _ => return Err(invalid("a name is no string")),
                },
                Reading::Size if !has_computed_sizes || column == 0 => Field::Int(column),
                Reading::Size | Reading::Bound => self.bound(column)?,
                Reading::Bool => Field::Int((column != 0).into()),
                Reading::Signed => Field::Int(column as i32 as u64),
                Reading::Optional { absent, .. } if column == absent => Field::Null,
                Reading::Optional { bias, .. } => Field::Int(column - u64::from(bias)),
            };
        }
        if let Some(index) = layout.in_version {
            self.fields[index] = Field::Int(self.version >> 1 & 1);
        }
        Ok(())
    }

    fn check_ranges(&self) -> Result<()> {
        let fits =
            |&(index, limit): &(usize, u64)| self.fields.get(index).and_then(|field| field.as_int()) <= Some(limit);
        require(layout_of(self.kind).limits.iter().all(fits), "a number in debug information is out of range")
    }

    fn read_irregular(&mut self) -> Result<()> {
        const OLD_MAIN_FLAG: u64 = 1 << 21;
        let (constants, columns) = (&self.module.constants, std::mem::take(&mut self.columns));
        let mut rest = Fields(columns.get(layout_of(self.kind).columns.len()..).unwrap_or_default());
        match (self.kind, &columns[..]) {
            (Generic, _) => {
                self.fields.extend(rest.0.iter().map(|&number| self.items.field(number)).collect::<Result<Vec<_>>>()?)
            }
            (Expression, _) => {
                self.findings.has_old_declares |= self.version >> 1 < 2;
                self.fields = upgrade_expression(self.version >> 1, &columns).into_iter().map(Field::Int).collect();
            }
            (Enumerator, _) => {
                let first = Fields(&columns).next()?;
                let value = match self.version & 4 {
                    0 => ApInt::from_u64(64, unrotate(first)),
                    _ => read_wide_integer(first.try_into().unwrap_or(0), rest)?,
                };
                self.set("value", Field::Constant(constants.apint(value)));
            }
            (FixedPointType, _) => {
                for name in ["numerator", "denominator"] {
                    let header = rest.next()?;
                    let value = read_wide_integer(header as u32, rest.take((header >> 32) as usize)?)?;
                    self.set(name, if value.is_zero() { Field::Null } else { Field::Constant(constants.apint(value)) });
                }
            }
            (DerivedType, &[.., packed]) if columns.len() >= 14 && packed != 0 => {
                for (name, low, bits) in POINTER_AUTHENTICATION {
                    self.set(name, Field::Int(packed >> low & ((1 << bits) - 1)));
                }
            }
            (CompileUnit, &[language, ..]) if language & NAMED_LANGUAGE != 0 => {
                self.set("language", Field::Null);
                self.set("sourceLanguageName", Field::Int(language & !NAMED_LANGUAGE));
            }
            (CompileUnit, _) => self.set("sourceLanguageVersion", Field::Int(0)),
            (File, [_, _, 0, ..] | [_, _, _, 0, ..]) => {
                ["checksumkind", "checksum"].into_iter().for_each(|name| self.set(name, Field::Null))
            }
            (Subprogram, _) if self.number("flags") & OLD_MAIN_FLAG != 0 => {
                self.set("flags", Field::Int(self.number("flags") & !OLD_MAIN_FLAG));
                self.set("spFlags", Field::Int(self.number("spFlags") | dwarf::SUBPROGRAM_MAIN));
            }
            (GlobalVariableExpression, [_, 0]) => self.set("expr", expression(self.module, &[])),
            _ => {}
        }
        Ok(())
    }
}

/// In version 0 a fragment was a `bit_piece`, until 1 a dereference came first, and until 2 `plus` and `minus` had an
/// operand.
fn upgrade_expression(version: u64, elements: &[u64]) -> Vec<u64> {
    let mut elements = elements.to_vec();
    if version > 2 {
        return elements;
    }
    if let (0, [.., piece @ dwarf::OP_BIT_PIECE, _, _]) = (version, &mut elements[..]) {
        *piece = dwarf::OP_FRAGMENT;
    }
    if version < 2 && elements.first() == Some(&dwarf::OP_DEREF) {
        let end = elements.len() - if matches!(elements[..], [.., dwarf::OP_FRAGMENT, _, _]) { 3 } else { 0 };
        elements[..end].rotate_left(1);
    }
    let (mut upgraded, mut rest) = (Vec::new(), &elements[..]);
    while !rest.is_empty() {
        let (replacement, length): (&[u64], _) = match *rest {
            [dwarf::OP_PLUS, operand, ..] => (&[dwarf::OP_PLUS_UCONST, operand], 2),
            [dwarf::OP_MINUS, operand, ..] => (&[dwarf::OP_CONSTU, operand, dwarf::OP_MINUS], 2),
            [dwarf::OP_CONSTU, _, ..] => (&rest[..2], 2),
            [dwarf::OP_FRAGMENT, _, _, ..] => (&rest[..3], 3),
            _ => (&rest[..1], 1),
        };
        upgraded.extend(replacement);
        rest = &rest[length..];
    }
    upgraded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_enumerator_needs_a_value() {
        let module = irkit_ir::Module::default();
        let wanted = &Default::default();
        let (id, items) = (module.metadata.reserve(), Items { outer: &[], own: &[], wanted });
        let read = |record| read(&module, items, id, Enumerator, Fields(record), &mut Findings::default());
        assert_eq!(
            read(&[0, 14, 0]).unwrap().fields[1].as_constant(),
            Some(module.constants.int(irkit_ir::Type::I64, 7))
        );
        assert_eq!(read(&[0]).unwrap_err().to_string(), "invalid bitcode: a record is too short");
    }
}

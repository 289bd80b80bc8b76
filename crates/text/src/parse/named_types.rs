//! `%name = type ...`
//!
//! A named struct is interned with its body, so the types that it holds by value must be resolved before it. Which
//! those are shows only after parsing, since `{ %a* }` does not hold `%a`. So a definition is parsed with placeholders
//! for unresolved names, and parsed again once those that remain in the result are resolved.

use irkit_ir::{StructType, Symbol, TargetType, Type, TypeKind};

use super::module::ModuleReader;
use super::outline::{Entity, EntityKind};
use super::{Parser, too_deep};
use crate::Feature;
use crate::error::{Error, Result};
use crate::scan::Name;

const PLACEHOLDER: &str = "\0unresolved";

#[derive(Clone, Copy)]
pub struct NamedType {
    /// A placeholder until it is resolved.
    ty: Type,
    /// These two differ from nothing and `ty` only for the other name of a type that is no struct.
    pointee: Option<Type>,
    written: Option<Type>,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Waiting,
    Started,
    Resolved,
}

struct Definition<'a> {
    name: Name<'a>,
    entity: Entity,
    /// Just after `type`.
    body: usize,
    progress: Progress,
}

fn placeholder(index: usize) -> Type {
    Type::target(TargetType { name: Symbol::new(PLACEHOLDER), types: [].into(), integers: [index as u32].into() })
}

pub fn placeholder_index(ty: Type) -> Option<usize> {
    match ty.kind() {
        TypeKind::Target(target) if target.name.is(PLACEHOLDER) => Some(target.integers[0] as usize),
        _ => None,
    }
}

/// Collects the placeholders in a type. Named structs inside it are resolved, and have none.
fn find_placeholders(ty: Type, found: &mut Vec<usize>) {
    found.extend(placeholder_index(ty));
    let is_named = |part: &Type| part.as_struct().is_some_and(|body| body.name.is_some());
    ty.parts().filter(|part| !is_named(part)).for_each(|part| find_placeholders(part, found));
}

impl Parser<'_, '_> {
    pub(super) fn named_type(&mut self) -> Result<Type> {
        let at = self.cursor.at;
        let name = self.name(b'%')?;
        let Some(named) = self.tables.types.get(&name) else {
            return Err(Error::new(at, format!("the type '%{name}' is not defined")));
        };
        self.pointee = named.pointee;
        Ok(named.written.filter(|_| self.as_written).unwrap_or(named.ty))
    }

    /// What follows `type`.
    fn type_definition(&mut self, name: &Name) -> Result<Type> {
        let start = self.cursor;
        let body = if self.cursor.eat_word("opaque") {
            Some(StructType { name: None, numbered: false, packed: false, opaque: true, fields: [].into() })
        } else {
            self.struct_body()?.filter(|_| !matches!(self.cursor.peek(), b'*' | b'('))
        };
        match body {
            Some(body) if body.opaque || !self.tables.structural_types => {
                let symbol =
                    if let Name::Text(text) = name { Symbol::new(text) } else { Symbol::new(name.to_string()) };
                Ok(Type::structure(StructType {
                    name: Some(symbol),
                    numbered: matches!(name, Name::Number(_)),
                    ..body
                }))
            }
            _ => {
                self.cursor = start;
                self.unrecorded_type()
            }
        }
    }
}

impl<'a> ModuleReader<'a> {
    pub(super) fn read_types(&mut self, entities: &[Entity]) -> Result<()> {
        let mut definitions = self.name_types(entities)?;
        let (mut order, mut stack) = (Vec::new(), Vec::new());
        for first in 0..definitions.len() {
            stack.push(first);
            while let Some(&index) = stack.last() {
                if definitions[index].progress == Progress::Resolved {
                    stack.pop();
                    continue;
                }
                definitions[index].progress = Progress::Started;
                let named = self.parse_definition(&definitions[index])?;
                let known = stack.len();
                find_placeholders(named.ty, &mut stack);
                if stack[known..].iter().any(|&needed| definitions[needed].progress == Progress::Started) {
                    let Definition { name, entity, .. } = &definitions[index];
                    return Err(Error::new(entity.start, format!("the type '%{name}' contains itself")));
                }
                if stack.len() == known {
                    self.tables.types.insert(definitions[index].name.clone(), named);
                    definitions[index].progress = Progress::Resolved;
                    order.push(index);
                }
            }
        }
        // What pointers point to was left unresolved.
        if self.scratch.findings.dialect.saw(Feature::TypedPointers) || self.scratch.spelling.is_some() {
            for &index in order.iter().chain(&order) {
                self.resolve_pointees(&definitions[index])?;
            }
        }
        Ok(())
    }

    fn name_types(&mut self, entities: &[Entity]) -> Result<Vec<Definition<'a>>> {
        let (mut definitions, mut next_number) = (Vec::new(), 0);
        for &entity in entities.iter().filter(|entity| entity.kind == EntityKind::Type) {
            let mut parser = self.parser(entity.start);
            let name = if parser.cursor.peek() == b'%' {
                let name = parser.name(b'%')?;
                parser.expect(b'=')?;
                name
            } else {
                parser.note(Feature::Ancient, true);
                Name::Number(next_number)
            };
            parser.expect_word("type")?;
            let body = parser.cursor.at;
            if let Name::Number(number) = name {
                next_number = number.saturating_add(1);
            }
            let named = NamedType { ty: placeholder(definitions.len()), pointee: None, written: None };
            if self.tables.types.insert(name.clone(), named).is_some() {
                return Err(Error::new(entity.start, format!("the type '%{name}' is defined twice")));
            }
            definitions.push(Definition { name, entity, body, progress: Progress::Waiting });
        }
        Ok(definitions)
    }

    fn parse_definition(&mut self, definition: &Definition) -> Result<NamedType> {
        let mut parser = self.parser(definition.body);
        let ty = parser.type_definition(&definition.name)?;
        parser.expect_end(definition.entity)?;
        if ty.depth() > Type::MAX_DEPTH {
            return Err(too_deep(definition.entity.start));
        }
        Ok(NamedType { ty, pointee: parser.pointee, written: None })
    }

    fn resolve_pointees(&mut self, definition: &Definition<'a>) -> Result<()> {
        let mut named = self.parse_definition(definition)?;
        if self.scratch.spelling.is_some() && !named.ty.as_struct().is_some_and(|body| body.opaque) {
            let written = self.parser(definition.body).written_type()?;
            let is_named = |ty: Type| ty.as_struct().is_some_and(|body| body.name.is_some());
            match (written.as_struct(), &mut self.scratch.spelling) {
                (Some(body), Some(spelling)) if is_named(named.ty) && !is_named(written) => {
                    spelling.struct_fields.insert(named.ty, body.fields.clone());
                }
                _ => named.written = Some(written),
            }
        }
        self.tables.types.insert(definition.name.clone(), named);
        Ok(())
    }
}

//! The table of types.
//!
//! The IR's pointers are opaque, but old records leave out what a pointer's type told. So each value has a [`Hint`]
//! of its type as the file has it, from which loads, calls and attributes learn what it points to.

use irkit_ir::{StructType, Symbol, TargetType, Type};

use crate::codes::{SIMPLE_TYPES, ty};
use crate::error::{OrInvalid, Result, checked_name, invalid, require};
use crate::stream::Fields;
use crate::stream::Records;

#[derive(Clone, Copy)]
pub enum Hint {
    Unknown,
    /// The type with this number.
    Is(u32),
    /// A pointer to it, or a vector of such pointers.
    PointsTo(u32),
    /// A struct of it and an `i1`.
    PairOf(u32),
}

struct Entry {
    ty: Type,
    /// The numbers of its parts, in the order of [`Type::parts`]; for a typed pointer, what it points to.
    parts: Box<[u32]>,
}

#[derive(Default)]
pub struct Types {
    entries: Vec<Entry>,
    pub has_typed_pointers: bool,
}

/// A type's record, and the name that came before it.
struct Definition<'r> {
    code: u32,
    fields: Fields<'r>,
    name: Symbol,
}

impl Types {
    pub fn read(records: &Records) -> Result<Types> {
        let (mut definitions, mut name) = (Vec::new(), Symbol::EMPTY);
        for (code, fields) in records.iter() {
            match code {
                ty::COUNT => {}
                ty::NAME => name = Symbol::new(checked_name(&fields.bytes())?),
                ty::OPAQUE | ty::NAMED_STRUCT | ty::TARGET => {
                    definitions.push(Definition { code, fields, name: std::mem::take(&mut name) })
                }
                _ => definitions.push(Definition { code, fields, name: Symbol::EMPTY }),
            }
        }
        let has_typed_pointers = definitions.iter().any(|definition| definition.code == ty::TYPED_POINTER);
        let mut resolver = Resolver { entries: definitions.iter().map(|_| None).collect(), definitions, numbered: 0 };
        for id in 0..resolver.definitions.len() {
            resolver.resolve(id as u64, 0)?;
        }
        Ok(Types { entries: resolver.entries.into_iter().flatten().collect(), has_typed_pointers })
    }

    #[inline]
    pub fn get(&self, id: u64) -> Result<Type> {
        self.entries.get(id as usize).map(|entry| entry.ty).or_invalid("a type does not exist")
    }

    /// The type that the next field names.
    #[inline]
    pub fn take(&self, fields: &mut Fields) -> Result<(Type, u32)> {
        let id = fields.next()?;
        Ok((self.get(id)?, id as u32))
    }

    /// A member of an aggregate, or for a function 0 for the result and then its parameters.
    pub fn part(&self, whole: Hint, index: u64) -> Hint {
        match whole {
            Hint::Is(id) if self.has_typed_pointers => {
                let entry = &self.entries[id as usize];
                let index = if entry.ty.is_array() || entry.ty.is_vector() { 0 } else { index as usize };
                entry.parts.get(index).map_or(Hint::Unknown, |&part| Hint::Is(part))
            }
            Hint::PairOf(id) if index == 0 => Hint::Is(id),
            Hint::PointsTo(_) => whole,
            _ => Hint::Unknown,
        }
    }

    /// What a typed pointer, or a vector of them, points to.
    pub fn pointee(&self, pointer: Hint) -> Result<(Type, u32)> {
        let id = match pointer {
            Hint::PointsTo(id) => Some(id),
            Hint::Is(id) => match &self.entries[id as usize] {
                entry if entry.ty.is_vector() => return self.pointee(self.part(pointer, 0)),
                entry => entry.parts.first().copied().filter(|_| entry.ty.is_pointer()),
            },
            _ => None,
        };
        let id = id.or_invalid("a record needs to know what a pointer points to")?;
        Ok((self.get(id.into())?, id))
    }
}

struct Resolver<'r> {
    definitions: Vec<Definition<'r>>,
    entries: Vec<Option<Entry>>,
    /// How many structs without a name there have been.
    numbered: u32,
}

impl Resolver<'_> {
    /// A struct may be used before its record.
    fn resolve(&mut self, id: u64, depth: u32) -> Result<Type> {
        if let Some(entry) = self.entries.get(id as usize).or_invalid("a type does not exist")? {
            return Ok(entry.ty);
        }
        require(depth <= Type::MAX_DEPTH, "a type holds itself, or is nested too deeply")?;
        let entry = self.build(id as usize, depth + 1)?;
        require(entry.ty.depth() <= Type::MAX_DEPTH, "a type is nested too deeply")?;
        Ok(self.entries[id as usize].insert(entry).ty)
    }

    fn build(&mut self, id: usize, depth: u32) -> Result<Entry> {
        let Definition { code, mut fields, name } = self.definitions[id];
        let mut parts = Vec::new();
        let mut resolve = |ids: &[u64], is_valid: fn(Type) -> bool| {
            parts.extend(ids.iter().map(|&id| id as u32));
            let types = ids.iter().map(|&id| self.resolve(id, depth)).collect::<Result<Box<[Type]>>>()?;
            require(types.iter().all(|&ty| is_valid(ty)), "a type has a part that it cannot have").map(|()| types)
        };
        let pointer =
            |space| u32::try_from(space).ok().filter(|&space| space <= Type::MAX_ADDRESS_SPACE).map(Type::pointer);
        let ty = match code {
            ty::INTEGER => {
                let bits = fields.narrow()?;
                require((1..=Type::MAX_INT_BITS).contains(&bits), "an integer's width is out of range")?;
                Type::int(bits)
            }
            ty::POINTER => pointer(fields.next()?).or_invalid("an address space is out of range")?,
            ty::TYPED_POINTER => {
                parts.push(fields.narrow()?);
                require((parts[0] as usize) < self.definitions.len(), "a type does not exist")?;
                pointer(fields.or_zero()).or_invalid("an address space is out of range")?
            }
            ty::ARRAY => {
                let len = fields.next()?;
                Type::array(resolve(&[fields.next()?], Type::is_valid_array_element)?[0], len)
            }
            ty::VECTOR => {
                let (lanes, element) = (fields.narrow()?, resolve(&[fields.next()?], Type::is_valid_lane)?[0]);
                require(lanes > 0, "a vector has no lanes")?;
                if fields.or_zero() == 0 { Type::vector(element, lanes) } else { Type::scalable_vector(element, lanes) }
            }
            ty::MMX => Type::vector(Type::I64, 1),
            ty::FUNCTION | ty::OLD_FUNCTION => {
                let variadic = fields.next()? != 0;
                fields.take(usize::from(code == ty::OLD_FUNCTION))?;
                let result = resolve(&[fields.next()?], |ty| ty == Type::VOID || ty.is_value())?[0];
                Type::function(result, &resolve(fields.0, |ty| ty != Type::VOID && !ty.is_function())?, variadic)
            }
            ty::LITERAL_STRUCT | ty::NAMED_STRUCT | ty::OPAQUE => {
                let (packed, opaque) = (fields.next()? != 0 && code != ty::OPAQUE, code == ty::OPAQUE);
                let fields = resolve(if opaque { &[] } else { fields.0 }, Type::is_valid_field)?;
                let numbered = code != ty::LITERAL_STRUCT && name.is_empty();
                self.numbered += u32::from(numbered);
                let name = if numbered { Symbol::new((self.numbered - 1).to_string()) } else { name };
                Type::structure(StructType {
                    name: (!name.is_empty()).then_some(name),
                    numbered,
                    packed,
                    opaque,
                    fields,
                })
            }
            ty::TARGET => {
                let count = fields.index()?;
                let types = resolve(fields.take(count)?.0, |_| true)?;
                Type::target(TargetType {
                    name,
                    types,
                    integers: fields.0.iter().map(|&number| number as u32).collect(),
                })
            }
            _ => {
                SIMPLE_TYPES
                    .iter()
                    .find(|simple| simple.0 == code)
                    .ok_or_else(|| invalid("a type is of an unknown kind"))?
                    .1
            }
        };
        Ok(Entry { ty, parts: parts.into() })
    }
}

//! The names of a body's values and blocks.
//!
//! A value that is used before its definition is made at once, as a vacant instruction of the type that the use
//! states, and is filled in later. So no operand is ever patched.

use irkit_ir::{Inst, Op, Type, Value};

use super::Parser;
use super::body::Parsed;
use crate::error::{Error, Result};
use crate::scan::{Cursor, Name};

/// What a name stands for. The type is at hand, since every use is compared with it.
#[derive(Clone, Copy)]
pub struct Local {
    pub value: Value,
    pub ty: Type,
}

impl<'a> Parser<'a, '_> {
    /// Whether a definition with this number is the usual kind: the next in order, and not used yet.
    #[inline(always)]
    pub(super) fn is_next_number(&self, number: u32) -> bool {
        u64::from(number) == self.scratch.body.next_number && self.scratch.locals.numbered.get(number).is_none()
    }

    #[inline(always)]
    pub(super) fn give_next_number(&mut self, number: u32, value: Value, ty: Type) {
        self.scratch.locals.numbered.insert(number, Local { value, ty });
        self.scratch.body.next_number += 1;
    }

    /// The value of a number, if it is known and has this type.
    #[inline(always)]
    pub(super) fn numbered_value(&self, number: u32, ty: Type) -> Option<Value> {
        self.scratch.locals.numbered.get(number).filter(|local| local.ty == ty).map(|local| local.value)
    }

    /// The name that a definition has: the written one, or the next number.
    #[inline(always)]
    pub(super) fn defined_name(&mut self, written: Option<Name<'a>>, at: usize) -> Result<Name<'a>> {
        let next = self.scratch.body.next_number;
        let number = match written {
            Some(Name::Text(text)) if !text.is_empty() => return Ok(Name::Text(text)),
            Some(Name::Number(number)) => u64::from(number),
            _ => next,
        };
        if number < next || number > u32::MAX.into() {
            return Err(number_out_of_order(next, at));
        }
        self.scratch.body.next_number = number + 1;
        Ok(Name::Number(number as u32))
    }

    #[inline(always)]
    pub(super) fn set_name(&mut self, value: Value, name: &Name) {
        if let Name::Text(text) = name
            && !self.tables.options.drop_names
        {
            self.body.set_name(value, text);
        }
    }

    pub(super) fn define(&mut self, written: Option<Name<'a>>, parsed: Parsed, at: usize) -> Result<Inst> {
        let name = self.defined_name(written, at)?;
        if let Some(used) = self.scratch.locals.get(&name) {
            return self.define_forward(used.value, &name, parsed, at);
        }
        let inst = self.create(parsed);
        self.set_name(inst.into(), &name);
        self.scratch.locals.insert(name, Local { value: inst.into(), ty: parsed.ty });
        Ok(inst)
    }

    fn define_forward(&mut self, used: Value, name: &Name, parsed: Parsed, at: usize) -> Result<Inst> {
        let is_defined = used.as_block().map_or_else(|| !self.is_vacant(used), |block| self.body.is_placed(block));
        match used.as_inst() {
            _ if is_defined => Err(defined_twice(name, at)),
            Some(inst) if self.body[inst].ty == parsed.ty => {
                self.body.redefine(inst, parsed.op, &self.scratch.operands);
                self.set_name(used, name);
                Ok(inst)
            }
            _ => {
                let (actual, used) = (parsed.ty, self.body.type_of(used));
                Err(Error::new(at, format!("'%{name}' has type '{actual}', but was used as '{used}'"))
                    .marked_type_mismatch(self.may_be_ancient()))
            }
        }
    }

    fn is_vacant(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| matches!(self.body[inst].op, Op::Vacant))
    }

    #[inline(always)]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        match self.cursor.peek() {
            b'%' if ty != Type::METADATA => self.local(ty),
            _ if ty == Type::METADATA => self.metadata_value(),
            _ => self.constant(ty),
        }
    }

    #[inline(always)]
    pub(super) fn local(&mut self, ty: Type) -> Result<Value> {
        if let Some((number, end)) = self.cursor.few_digits(self.cursor.at + 1)
            && let Some(value) = self.numbered_value(number, ty)
        {
            self.cursor.move_to(end);
            return Ok(value);
        }
        self.other_local(ty)
    }

    fn other_local(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.at;
        let name = self.name(b'%')?;
        match self.scratch.locals.get(&name) {
            Some(local) if local.ty == ty => Ok(local.value),
            Some(local) => Err(self.type_mismatch(at, &format!("'%{name}'"), local.ty, ty)),
            None if ty.is_function() => Err(Error::new(at, format!("no value has type '{ty}'"))),
            None => Ok(self.forward_reference(name, ty, at)),
        }
    }

    #[inline(always)]
    pub(super) fn forward_reference(&mut self, name: Name<'a>, ty: Type, at: usize) -> Value {
        let value = match ty {
            Type::LABEL => self.body.create_block().into(),
            _ => self.body.create(Op::Vacant, ty, &[]).into(),
        };
        self.scratch.locals.insert(name, Local { value, ty });
        self.scratch.body.forward.push((value, at));
        value
    }

    pub(super) fn check_forward_references(&self) -> Result<()> {
        let is_undefined =
            |value: Value| value.as_block().map_or_else(|| self.is_vacant(value), |block| !self.body.is_placed(block));
        match self.scratch.body.forward.iter().find(|used| is_undefined(used.0)) {
            Some(&(_, at)) => {
                let name = Cursor::new(self.cursor.text, at).eat_name().map(|name| name.to_string());
                Err(Error::new(at, format!("'%{}' is not defined in this function", name.unwrap_or_default())))
            }
            None => Ok(()),
        }
    }
}

#[cold]
pub fn defined_twice(name: &Name, at: usize) -> Error {
    Error::new(at, format!("'%{name}' is defined twice"))
}

#[cold]
fn number_out_of_order(next: u64, at: usize) -> Error {
    Error::new(at, format!("numbers must rise, so this one must be '%{next}' or more"))
}

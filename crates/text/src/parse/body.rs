//! A function's body: its blocks, and the names of its values.
//!
//! A value that is used before its definition is made at once, as a vacant instruction of the type that the use
//! states, and is filled in later. So no operand is ever patched.

use irkit_ir::{Attachment, Block, DebugRecord, Flags, GlobalId, Inst, Op, Type, Value};

use super::Parser;
use super::constants::block_label;
use crate::Feature;
use crate::error::{Error, Result};
use crate::scan::{Cursor, Name, name_end, string_end};
use crate::spelling::InstSpelling;

/// An instruction whose operands are in the scratch.
#[derive(Clone, Copy)]
pub struct Parsed {
    pub op: Op,
    pub ty: Type,
    pub flags: Flags,
}

impl Parsed {
    #[inline(always)]
    pub fn new(op: Op, ty: Type) -> Self {
        Self { op, ty, flags: Flags::empty() }
    }
}

/// Where the parts of a function's text are.
#[derive(Clone, Copy, Debug)]
pub struct BodyText {
    /// The `(` of the parameters.
    pub parameters: usize,
    /// The `{`.
    pub start: usize,
    /// The next entity.
    pub end: usize,
}

#[derive(Default)]
pub struct BodyState {
    pub function: Option<GlobalId>,
    pub block: Option<Block>,
    next_number: u64,
    /// The values and blocks that were used before their definition, and where.
    forward: Vec<(Value, usize)>,
    pub records: Vec<DebugRecord>,
    pub attachments: Vec<Attachment>,
    /// The current instruction has an alignment that was not written.
    pub unaligned: bool,
    /// What a `landingpad` named, in the dialects where it does.
    pub personality: Option<Value>,
    /// Where each instruction starts, if that is asked for.
    pub positions: Option<Vec<(Inst, usize)>>,
}

impl<'a> Parser<'a, '_> {
    pub fn function_body(&mut self, function: GlobalId, text: BodyText) -> Result<()> {
        self.body.reset(&self.module[function].signature().params);
        self.scratch.locals.clear();
        let state = &mut self.scratch.body;
        (state.function, state.next_number, state.personality) = (Some(function), 0, None);
        state.forward.clear();
        state.records.clear();

        self.cursor.move_to(text.parameters + 1);
        self.name_arguments()?;
        self.cursor.move_to(text.start + 1);
        let mut is_entry = true;
        while is_entry || self.cursor.peek() != b'}' && !self.sees_use_list_order() {
            self.block(is_entry)?;
            is_entry = false;
        }
        while self.sees_use_list_order() {
            self.use_list_order()?;
        }
        self.expect(b'}')?;
        if self.cursor.at != text.end {
            return Err(super::outline::stray_text(self.cursor.at));
        }
        self.check_forward_references()?;
        self.label_addressed_blocks(function)
    }

    fn sees_use_list_order(&self) -> bool {
        self.cursor.peek() == b'u' && self.cursor.sees("uselistorder")
    }

    fn name_arguments(&mut self) -> Result<()> {
        let mut arguments = self.body.arguments();
        self.parameter_list(|parser| {
            parser.ty()?;
            parser.value_attributes()?;
            let at = parser.cursor.at;
            let written = if parser.cursor.peek() == b'%' { Some(parser.name(b'%')?) } else { None };
            if !matches!(written, Some(Name::Text(_))) {
                parser.note(Feature::UnnumberedParameters, written.is_none());
            }
            let name = parser.defined_name(written, at)?;
            if parser.scratch.locals.get(&name).is_some() {
                return Err(defined_twice(&name, at));
            }
            if let Some(argument) = arguments.next() {
                parser.set_name(argument.into(), &name);
                parser.scratch.locals.insert(name, argument.into());
            }
            Ok(())
        })?;
        Ok(())
    }

    /// The name that a definition has: the written one, or the next number.
    #[inline(always)]
    fn defined_name(&mut self, written: Option<Name<'a>>, at: usize) -> Result<Name<'a>> {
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
    fn set_name(&mut self, value: Value, name: &Name) {
        if let Name::Text(text) = name
            && !self.tables.options.drop_names
        {
            self.body.set_name(value, text);
        }
    }

    /// `name:`, if it is next.
    #[inline]
    fn label(&mut self) -> Option<Name<'a>> {
        let Cursor { text, at } = self.cursor;
        let (mut name, mut end) = self.cursor.name_at(at)?;
        // Unlike a value's name, a label may start with a digit.
        if self.cursor.byte(end) != b':' && matches!(name, Name::Number(_)) {
            end = name_end(text, at);
            name = Name::Text(text[at..end].into());
        }
        (self.cursor.byte(end) == b':').then(|| {
            self.cursor.move_to(end + 1);
            name
        })
    }

    fn block(&mut self, is_entry: bool) -> Result<()> {
        let at = self.cursor.at;
        let written = self.label();
        if !is_entry && !matches!(written, Some(Name::Text(_))) {
            self.note(Feature::UnnumberedLabels, written.is_none());
        }
        let name = self.defined_name(written, at)?;
        let block = match self.scratch.locals.get(&name).map(Value::as_block) {
            Some(Some(block)) if !self.body.is_placed(block) => block,
            Some(_) => return Err(defined_twice(&name, at)),
            None => {
                let block = self.body.create_block();
                self.scratch.locals.insert(name.clone(), block.into());
                block
            }
        };
        self.set_name(block.into(), &name);
        self.body.append_block(block);
        self.scratch.body.block = Some(block);
        while !self.statement(block)? {}
        Ok(())
    }

    /// An instruction with its name, records and attachments. Tells whether it ends the block.
    #[inline(always)]
    fn statement(&mut self, block: Block) -> Result<bool> {
        while self.cursor.peek() == b'#' {
            self.debug_record()?;
        }
        let at = self.cursor.at;
        let written = match self.cursor.peek() {
            b'%' => Some(self.local_name()?),
            b'"' => self.quoted_value_name(),
            _ => None,
        };
        if written.is_some() {
            self.expect(b'=')?;
        }
        self.scratch.operands.clear();
        let parsed = self.instruction()?;
        let inst = match (parsed.ty, written) {
            (Type::VOID, None) => self.body.create(parsed.op, Type::VOID, &self.scratch.operands),
            (Type::VOID, Some(_)) => return Err(Error::new(at, "an instruction without a result cannot have a name")),
            (_, written) => self.define(written, parsed, at)?,
        };
        self.body[inst].flags = parsed.flags;
        self.body.append(block, inst);
        if self.cursor.peek() == b',' {
            self.instruction_attachments(inst)?;
        }
        let state = &self.scratch.body;
        if self.preserving || !state.records.is_empty() || state.positions.is_some() {
            self.annotate(inst, at);
        }
        Ok(parsed.op.is_terminator())
    }

    /// Release 2 took `"name" =` for `%"name" =`.
    #[cold]
    fn quoted_value_name(&mut self) -> Option<Name<'a>> {
        string_end(self.cursor.text, self.cursor.at).filter(|&end| self.cursor.byte(end) != b':')?;
        self.note(Feature::Ancient, true);
        self.cursor.eat_string().map(Name::Text)
    }

    #[inline(always)]
    fn define(&mut self, written: Option<Name<'a>>, parsed: Parsed, at: usize) -> Result<Inst> {
        let name = self.defined_name(written, at)?;
        if let Some(used) = self.scratch.locals.get(&name) {
            return self.define_forward(used, &name, parsed, at);
        }
        let inst = self.body.create(parsed.op, parsed.ty, &self.scratch.operands);
        self.set_name(inst.into(), &name);
        self.scratch.locals.insert(name, inst.into());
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

    #[inline(never)]
    fn annotate(&mut self, inst: Inst, at: usize) {
        let state = &mut self.scratch.body;
        if !state.records.is_empty() {
            self.body.debug_records_mut(inst).append(&mut state.records);
        }
        if let Some(positions) = &mut state.positions {
            positions.push((inst, at));
        }
        if let (Some(spelling), Some(function)) = (&mut self.scratch.spelling, state.function) {
            let (mentions, unaligned) =
                (self.scratch.mentions.drain(..).collect(), std::mem::take(&mut state.unaligned));
            spelling.insts.insert((function, inst), InstSpelling { mentions, unaligned });
        }
    }

    /// Adds an instruction that the text only implies, before the one that is being parsed.
    pub(super) fn emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let block = self.scratch.body.block.expect("an instruction is parsed in a block");
        self.body.push(block, op, ty, operands).into()
    }

    #[inline(always)]
    fn local_name(&mut self) -> Result<Name<'a>> {
        match self.cursor.digits(self.cursor.at + 1) {
            Some((number, end)) if number <= u32::MAX.into() => {
                self.cursor.move_to(end);
                Ok(Name::Number(number as u32))
            }
            _ => self.name(b'%'),
        }
    }

    #[inline(always)]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        match self.cursor.peek() {
            b'%' if ty != Type::METADATA => self.local(ty),
            _ if ty == Type::METADATA => self.metadata_value(),
            _ => self.constant(ty),
        }
    }

    #[inline]
    fn local(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.at;
        let name = self.local_name()?;
        match self.scratch.locals.get(&name) {
            Some(value) if value.as_inst().map_or(Type::LABEL, |inst| self.body[inst].ty) == ty => Ok(value),
            Some(value) => Err(self.type_mismatch(at, &format!("'%{name}'"), self.body.type_of(value), ty)),
            None => self.forward_reference(name, ty, at),
        }
    }

    fn forward_reference(&mut self, name: Name<'a>, ty: Type, at: usize) -> Result<Value> {
        let value = match ty {
            Type::LABEL => self.body.create_block().into(),
            _ if ty.is_function() => return Err(Error::new(at, format!("no value has type '{ty}'"))),
            _ => self.body.create(Op::Vacant, ty, &[]).into(),
        };
        self.scratch.locals.insert(name, value);
        self.scratch.body.forward.push((value, at));
        Ok(value)
    }

    /// Pushes a value of a known type as the next operand.
    #[inline(always)]
    pub(super) fn operand(&mut self, ty: Type) -> Result<()> {
        let value = self.value(ty)?;
        self.scratch.operands.push(value);
        Ok(())
    }

    /// Pushes `type value` as the next operand, and gives its type.
    #[inline(always)]
    pub(super) fn typed_operand(&mut self) -> Result<Type> {
        let ty = self.ty()?;
        self.operand(ty)?;
        Ok(ty)
    }

    /// Like [`typed_operand`](Self::typed_operand), after a comma.
    #[inline]
    pub(super) fn next_operand(&mut self) -> Result<Type> {
        self.expect(b',')?;
        self.typed_operand()
    }

    /// Pushes `label %block` as the next operand.
    #[inline]
    pub(super) fn label_operand(&mut self) -> Result<()> {
        self.expect_word("label")?;
        self.operand(Type::LABEL)
    }

    fn check_forward_references(&self) -> Result<()> {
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

    fn label_addressed_blocks(&mut self, function: GlobalId) -> Result<()> {
        for (name, at) in self.tables.addressed_blocks.get(&function).into_iter().flatten() {
            let Some(block) = self.scratch.locals.get(name).and_then(Value::as_block) else {
                return Err(Error::new(*at, format!("'%{name}' is no block of '@{}'", self.module[function].name())));
            };
            self.body.labels_mut().push((block_label(name), block));
        }
        Ok(())
    }

    /// `uselistorder`, which is checked for its form and dropped: the order of uses means nothing here.
    pub(super) fn use_list_order(&mut self) -> Result<()> {
        if self.cursor.eat_word("uselistorder_bb") {
            let at = self.cursor.at;
            let function = self.global()?;
            if !self.module[function].as_function().is_some_and(|function| function.defined) {
                return Err(Error::new(at, "'uselistorder_bb' takes a function that has a body"));
            }
            self.expect(b',')?;
            if let Name::Number(_) = self.name(b'%')? {
                return Err(Error::new(at, "'uselistorder_bb' takes a block that has a name"));
            }
        } else {
            self.expect_word("uselistorder")?;
            let ty = self.ty()?;
            if self.scratch.body.function.is_some() {
                self.value(ty)?
            } else {
                self.constant(ty)?
            };
        }
        self.expect(b',')?;
        let at = self.cursor.at;
        self.expect(b'{')?;
        let mut order = Vec::new();
        self.list(b'}', |parser| parser.number().map(|index| order.push(index)))?;
        let changes_nothing = order.is_sorted();
        order.sort_unstable();
        if changes_nothing || !order.iter().copied().eq(0..order.len() as u64) {
            return Err(Error::new(at, "the indices must be 0, 1 and so on, in another order"));
        }
        Ok(())
    }
}

#[cold]
fn defined_twice(name: &Name, at: usize) -> Error {
    Error::new(at, format!("'%{name}' is defined twice"))
}

#[cold]
fn number_out_of_order(next: u64, at: usize) -> Error {
    Error::new(at, format!("numbers must rise, so this one must be '%{next}' or more"))
}

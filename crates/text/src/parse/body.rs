//! A function's body: its arguments, blocks and statements.

use irkit_ir::{Attachment, Block, DebugRecord, Flags, GlobalId, Inst, Op, Type, Value};

use super::Parser;
use super::constants::block_label;
use super::locals::{Local, defined_twice};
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

/// What stands before an instruction's `=`.
#[derive(Clone, Copy)]
enum Written {
    Nothing,
    Number(u32),
    /// A name that waits in the scratch, being too large to keep in registers.
    Other,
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
    pub(super) next_number: u64,
    /// The values and blocks that were used before their definition, and where.
    pub(super) forward: Vec<(Value, usize)>,
    /// The calls and the instructions with attachments.
    pub upgradable: Vec<Inst>,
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
        state.upgradable.clear();

        self.cursor.move_to(text.parameters + 1);
        self.name_arguments()?;
        self.scratch.mentions.clear();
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
        self.note_bare_invokes(function);
        self.label_addressed_blocks(function)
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
                parser.scratch.locals.insert(name, Local { value: argument.into(), ty: parser.body[argument].ty });
            }
            Ok(())
        })?;
        Ok(())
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
        let block = match self.awaited_block() {
            Some(block) => block,
            None => self.other_block(is_entry)?,
        };
        self.body.append_block(block);
        self.scratch.body.block = Some(block);
        let is_plain = !self.preserving && self.scratch.body.positions.is_none();
        let takes_shortcut = is_plain && self.scratch.findings.dialect.saw_replacement(Feature::TypedPointers);
        while !(takes_shortcut && self.plain_lines(block)? || self.statement(block)?) {}
        Ok(())
    }

    /// The usual label: the next number, which an earlier branch has named.
    #[inline(always)]
    fn awaited_block(&mut self) -> Option<Block> {
        let (number, end) = self.cursor.few_digits(self.cursor.at)?;
        let is_next = u64::from(number) == self.scratch.body.next_number && self.cursor.byte(end) == b':';
        let block = self.numbered_value(number, Type::LABEL).filter(|_| is_next)?.as_block()?;
        self.scratch.body.next_number += 1;
        self.note(Feature::UnnumberedLabels, false);
        self.cursor.move_to(end + 1);
        Some(block)
    }

    #[inline(never)]
    fn other_block(&mut self, is_entry: bool) -> Result<Block> {
        let at = self.cursor.at;
        let written = self.label();
        if !is_entry && !matches!(written, Some(Name::Text(_))) {
            self.note(Feature::UnnumberedLabels, written.is_none());
        }
        let name = self.defined_name(written, at)?;
        let block = match self.scratch.locals.get(&name).map(|local| local.value.as_block()) {
            Some(Some(block)) if !self.body.is_placed(block) => block,
            Some(_) => return Err(defined_twice(&name, at)),
            None => {
                let block = self.body.create_block();
                self.scratch.locals.insert(name.clone(), Local { value: block.into(), ty: Type::LABEL });
                block
            }
        };
        self.set_name(block.into(), &name);
        Ok(block)
    }

    /// An instruction with its name, records and attachments. Tells whether it ends the block.
    #[inline(always)]
    fn statement(&mut self, block: Block) -> Result<bool> {
        while self.cursor.peek() == b'#' {
            self.debug_record()?;
        }
        let at = self.cursor.at;
        let inst = self.named_instruction()?;
        let op = self.body[inst].op;
        self.body.append(block, inst);
        self.finish_instruction(inst)?;
        if op.call_site().is_some() {
            self.mark_upgradable(inst);
        }
        let state = &self.scratch.body;
        if self.preserving || !state.records.is_empty() || state.positions.is_some() {
            self.annotate(inst, at);
        }
        Ok(op.is_terminator())
    }

    /// The attachments, if there are any.
    #[inline(always)]
    pub(super) fn finish_instruction(&mut self, inst: Inst) -> Result<()> {
        if self.cursor.peek() == b',' && self.instruction_attachments(inst)? {
            self.mark_upgradable(inst);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn mark_upgradable(&mut self, inst: Inst) {
        let upgradable = &mut self.scratch.body.upgradable;
        if upgradable.last() != Some(&inst) {
            upgradable.push(inst);
        }
    }

    /// An instruction, in no block yet.
    #[inline(never)]
    fn named_instruction(&mut self) -> Result<Inst> {
        let at = self.cursor.at;
        let written = match self.cursor.peek() {
            b'%' | b'"' => self.result_name()?,
            _ => Written::Nothing,
        };
        self.scratch.operands.clear();
        let parsed = self.instruction()?;
        let inst = match (parsed.ty, written) {
            (Type::VOID, Written::Nothing) => self.create(parsed),
            (Type::VOID, _) => return Err(Error::new(at, "an instruction without a result cannot have a name")),
            (_, Written::Number(number)) if self.is_next_number(number) => {
                let inst = self.create(parsed);
                self.give_next_number(number, inst.into(), parsed.ty);
                inst
            }
            (_, Written::Number(number)) => self.define(Some(Name::Number(number)), parsed, at)?,
            (_, Written::Other) => {
                let name = self.scratch.result_name.take();
                self.define(name, parsed, at)?
            }
            (_, Written::Nothing) => self.define(None, parsed, at)?,
        };
        self.body[inst].flags = parsed.flags;
        Ok(inst)
    }

    /// `%name =`
    #[inline(always)]
    fn result_name(&mut self) -> Result<Written> {
        if self.cursor.peek() == b'%'
            && let Some((number, end)) = self.cursor.few_digits(self.cursor.at + 1)
        {
            self.cursor.at = end;
            if !self.cursor.eat_exact(" = ") {
                self.cursor.move_to(end);
                self.expect(b'=')?;
            }
            return Ok(Written::Number(number));
        }
        self.other_result_name()
    }

    fn other_result_name(&mut self) -> Result<Written> {
        let name = if self.cursor.peek() == b'%' { Some(self.name(b'%')?) } else { self.quoted_value_name() };
        if name.is_none() {
            return Ok(Written::Nothing);
        }
        self.scratch.result_name = name;
        self.expect(b'=').map(|()| Written::Other)
    }

    #[inline(always)]
    pub(super) fn create(&mut self, parsed: Parsed) -> Inst {
        // With a length that is known here, the operands are copied without a call.
        match self.scratch.operands[..] {
            [only] => self.body.create(parsed.op, parsed.ty, &[only]),
            [first, second] => self.body.create(parsed.op, parsed.ty, &[first, second]),
            ref all => self.body.create(parsed.op, parsed.ty, all),
        }
    }

    /// Release 2 took `"name" =` for `%"name" =`.
    #[cold]
    fn quoted_value_name(&mut self) -> Option<Name<'a>> {
        string_end(self.cursor.text, self.cursor.at).filter(|&end| self.cursor.byte(end) != b':')?;
        self.note(Feature::Ancient, true);
        self.cursor.eat_string().map(Name::Text)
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

    fn label_addressed_blocks(&mut self, function: GlobalId) -> Result<()> {
        for (name, at) in self.tables.addressed_blocks.get(&function).into_iter().flatten() {
            let Some(block) = self.scratch.locals.get(name).and_then(|local| local.value.as_block()) else {
                return Err(Error::new(*at, format!("'%{name}' is no block of '@{}'", self.module[function].name())));
            };
            self.body.labels_mut().push((block_label(name), block));
        }
        Ok(())
    }
}

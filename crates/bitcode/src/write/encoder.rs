//! The function's block that is being written, its abbreviations, and the numbers of its operands.

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, Field, Inst, MetadataOperand, Type, Value, ValueKind};
use rustc_hash::FxHashMap;

use super::numbering::{Numbered, Numbering};
use crate::codes::{block, inst as code};
use crate::stream::{Abbreviated, BLOCK_INFO, Encoding, Writer};

pub const ID_WIDTH: u32 = 4;

pub struct Abbreviations {
    /// By the code of the record.
    instructions: Vec<Option<Abbreviated>>,
    pub plain_name: Abbreviated,
    pub any_name: Abbreviated,
}

impl Abbreviations {
    pub fn define(out: &mut Writer, numbering: &Numbering) -> Self {
        use Encoding::*;
        let (ty, value) = (Fixed(numbering.types.count().max(1).ilog2() as u8 + 1), Variable(6));
        let shapes: [(u32, &[Encoding]); 11] = [
            (code::LOAD, &[value, ty, Fixed(3), Literal(0)]),
            (code::STORE, &[value, value, Fixed(3), Literal(0)]),
            (code::GEP, &[Fixed(3), ty, Array, value]),
            (code::BR, &[Array, value]),
            (code::CALL, &[value, Variable(16), ty, Array, value]),
            (code::BINARY, &[value, value, Fixed(4), Array, Variable(4)]),
            (code::CAST, &[value, ty, Fixed(4)]),
            (code::COMPARE, &[value, value, Fixed(6)]),
            (code::ALLOCA, &[ty, ty, Variable(8), Fixed(7)]),
            (code::LOCATION, &[Variable(8), value, Variable(8), value, Literal(0)]),
            (code::SAME_LOCATION, &[]),
        ];
        out.enter(BLOCK_INFO, 2);
        out.describe(block::FUNCTION);
        let mut instructions = vec![None; code::LOCATION.max(code::STORE) as usize + 1];
        for (code, shape) in shapes {
            instructions[code as usize] = Some(out.define(&[&[Literal(code.into())], shape].concat()));
        }
        out.describe(block::NAMES);
        let plain_name = out.define(&[Fixed(2), Variable(8), Array, Char6]);
        let any_name = out.define(&[Fixed(2), Variable(8), Array, Fixed(8)]);
        out.exit();
        Self { instructions, plain_name, any_name }
    }
}

pub struct Encoder<'e> {
    pub numbering: &'e Numbering<'e>,
    pub abbreviations: &'e Abbreviations,
    pub body: &'e Body,
    pub out: Writer,
    pub fields: Vec<u64>,
    pub numbers: Table<Inst, u32>,
    pub blocks: Table<Block, u32>,
    /// The number that the next value gets.
    pub next: u64,
    /// The number of each piece of inline assembly, which has a function type in the file.
    pub assembly: FxHashMap<(Value, Type), u64>,
    /// The body's own metadata: its values, and then lists of values.
    pub locals: Numbered<Value>,
    pub lists: Numbered<&'e [Value]>,
}

impl<'e> Encoder<'e> {
    pub fn emit(&mut self, code: u32) {
        match self.abbreviations.instructions.get(code as usize) {
            Some(Some(abbreviation)) => self.out.abbreviated(abbreviation, code, &self.fields),
            _ => self.out.record(code, &self.fields),
        }
        self.fields.clear();
    }

    pub fn metadata(&self, operand: &'e MetadataOperand) -> u64 {
        match *operand {
            MetadataOperand::Field(field) => self.numbering.field(field).saturating_sub(1),
            MetadataOperand::Value(value) => self.value_as_metadata(value),
            MetadataOperand::ArgList(ref values) => {
                self.numbering.metadata_count() + self.locals.count() + self.lists.of(values)
            }
        }
    }

    pub fn value_as_metadata(&self, value: Value) -> u64 {
        if value.is_constant() {
            self.numbering.field(Field::Constant(value)) - 1
        } else {
            self.numbering.metadata_count() + self.locals.of(value)
        }
    }

    #[inline]
    pub fn number(&self, value: Value) -> u64 {
        match value.kind() {
            ValueKind::Inst(inst) => self.numbers[inst].into(),
            ValueKind::Block(block) => self.blocks[block].into(),
            ValueKind::Constant => self.numbering.values.of(value),
            ValueKind::Metadata(_) => self.metadata(self.body.metadata_operand(value).expect("the value is metadata")),
        }
    }

    pub fn relative(&self, number: u64) -> u64 {
        (self.next.wrapping_sub(number) as u32).into()
    }

    /// An operand whose type the reader knows. Blocks are not relative.
    #[inline]
    pub fn push(&mut self, value: Value) {
        let number = self.number(value);
        self.fields.push(if value.as_block().is_some() { number } else { self.relative(number) });
    }

    /// An operand that needs its type if it is defined later.
    #[inline]
    pub fn push_typed(&mut self, value: Value) {
        let number = self.number(value);
        self.fields.push(self.relative(number));
        if number >= self.next {
            self.push_type(self.body.type_of(value));
        }
    }

    #[inline]
    pub fn push_type(&mut self, ty: Type) {
        self.fields.push(self.numbering.types.of(ty));
    }
}

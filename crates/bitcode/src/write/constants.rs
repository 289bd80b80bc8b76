//! The block of constants.

use irkit_ir::{Constant, ConstantExpr, GlobalId, Op, Symbol, Value};
use rustc_hash::FxHashMap;

use super::attributes::wide_integer;
use super::numbering::Numbering;
use super::parts::{bits_of, is_data};
use crate::codes::{block, constant as code, encode_binary, encode_flags, encode_float};
use crate::stream::{Encoding, Writer, encode_signed};

pub fn write(out: &mut Writer, numbering: &Numbering) {
    use Encoding::*;
    let constants = &*numbering.module.constants;
    out.enter(block::CONSTANTS, 3);
    let bytes = out.define(&[Fixed(5), Array, Fixed(8)]);
    let number = out.define(&[Fixed(3), Variable(8)]);
    let mut encoder = Encoder { numbering, fields: Vec::new(), labels: FxHashMap::default() };
    let mut current = None;
    for &value in &numbering.values.items[numbering.global_count..] {
        let ty = constants.type_of(value);
        if current.replace(ty) != Some(ty) {
            out.abbreviated(&number, code::SET_TYPE, &[numbering.types.of(ty)]);
        }
        encoder.fields.clear();
        let code = encoder.encode(value);
        out.abbreviated(if code == code::STRING { &bytes } else { &number }, code, &encoder.fields);
    }
    out.exit();
}

struct Encoder<'e> {
    numbering: &'e Numbering<'e>,
    fields: Vec<u64>,
    /// The position of each labelled block, for the functions that have been asked for.
    labels: FxHashMap<GlobalId, FxHashMap<Symbol, u64>>,
}

impl Encoder<'_> {
    fn push_values(&mut self, values: impl IntoIterator<Item = Value>) {
        self.fields.extend(values.into_iter().map(|value| self.numbering.values.of(value)));
    }

    fn push_typed(&mut self, value: Value) {
        let numbering = self.numbering;
        self.fields.extend([numbering.types.of(numbering.module.constants.type_of(value)), numbering.values.of(value)]);
    }

    fn encode(&mut self, value: Value) -> u32 {
        let (module, fields) = (self.numbering.module, &mut self.fields);
        let constants = &*module.constants;
        let constant = constants.get(value).expect("only constants are numbered");
        match &*constant {
            Constant::Zero(_) => code::NULL,
            Constant::Undef(_) => code::UNDEF,
            Constant::Poison(_) => code::POISON,
            Constant::Int(number) if number.bits() <= 64 => {
                fields.extend(number.to_i64().map(encode_signed));
                code::INTEGER
            }
            Constant::Int(number) => {
                fields.extend(wide_integer(number).take((number.active_bits().div_ceil(64) as usize).max(1)));
                code::WIDE_INTEGER
            }
            &Constant::Float { ty, bits } => {
                encode_float(ty, bits, fields);
                code::FLOAT
            }
            Constant::Bytes(bytes) => {
                fields.extend(bytes.iter().map(|&byte| u64::from(byte)));
                code::STRING
            }
            Constant::Numbers(numbers) => {
                fields.extend(numbers.bits());
                code::DATA
            }
            // A number of a vector type stands for all lanes.
            &Constant::Splat { element, .. } if is_data(constants, &constant) => self.encode(element),
            &Constant::Splat { ty, element } => {
                self.push_values(std::iter::repeat_n(element, ty.lanes().unwrap_or(0) as usize));
                code::AGGREGATE
            }
            Constant::Aggregate { elements, .. } if is_data(constants, &constant) => {
                fields.extend(elements.iter().filter_map(|&element| bits_of(constants, element)));
                code::DATA
            }
            Constant::Aggregate { .. } | Constant::PtrAuth { .. } => {
                self.push_values(constant.operands().iter().copied());
                if matches!(*constant, Constant::PtrAuth { .. }) { code::PTRAUTH } else { code::AGGREGATE }
            }
            &Constant::BlockAddress { function, label, .. } => self.block_address(function, label),
            &Constant::DsoLocalEquivalent { global, .. } | &Constant::NoCfi { global, .. } => {
                self.push_typed(module.address_of(global));
                if matches!(*constant, Constant::NoCfi { .. }) { code::NO_CFI } else { code::DSO_LOCAL_EQUIVALENT }
            }
            Constant::Expr(expr) => self.expression(expr),
            Constant::InlineAsm(_) => unreachable!("inline assembly is written with its call"),
            Constant::Global { .. } | Constant::External { .. } => unreachable!("globals have their own records"),
        }
    }

    fn block_address(&mut self, function: GlobalId, label: Symbol) -> u32 {
        let module = self.numbering.module;
        let labels = self.labels.entry(function).or_insert_with(|| {
            let Some(body) = module.body(function) else { return FxHashMap::default() };
            let positions: FxHashMap<_, u64> = body.blocks().zip(0..).collect();
            body.labels().iter().filter_map(|(label, block)| Some((*label, *positions.get(block)?))).collect()
        });
        // The address of a block that is gone is never jumped to.
        let Some(&position) = labels.get(&label) else { return code::UNDEF };
        self.push_typed(module.address_of(function));
        self.fields.push(position);
        code::BLOCK_ADDRESS
    }

    fn expression(&mut self, expr: &ConstantExpr) -> u32 {
        let (numbering, flags) = (self.numbering, encode_flags(expr.op, expr.ty, expr.flags));
        // Which operands have their type before them.
        let (code, typed): (_, &[bool]) = match expr.op {
            Op::GetElementPtr(source) => {
                self.fields.extend([numbering.types.of(source), flags]);
                let space = expr.ty.scalar().address_space().unwrap_or(0);
                let bits = numbering.module.data_layout.index_bits(space).min(64).into();
                self.fields.extend(
                    expr.in_range.into_iter().flat_map(|(low, high)| [bits, encode_signed(low), encode_signed(high)]),
                );
                (if expr.in_range.is_some() { code::IN_RANGE_GEP } else { code::GEP }, &[])
            }
            Op::Cast(cast) => {
                self.fields.push(cast as u64);
                (code::CAST, &[])
            }
            Op::Binary(binary) => {
                self.fields.push(encode_binary(binary));
                (code::BINARY, &[false, false])
            }
            Op::ExtractElement => (code::EXTRACT_ELEMENT, &[]),
            Op::InsertElement => (code::INSERT_ELEMENT, &[false, false]),
            Op::ShuffleVector => (code::RESIZING_SHUFFLE, &[true, false, false]),
            other => unreachable!("{} is no constant expression", other.name()),
        };
        for (index, &operand) in expr.operands.iter().enumerate() {
            if typed.get(index) == Some(&false) { self.push_values([operand]) } else { self.push_typed(operand) }
        }
        self.fields.extend(Some(flags).filter(|&flags| flags != 0 && code == code::BINARY));
        code
    }
}

//! Blocks of constants. One may use another that comes later, so those with operands are built after the block is read.

use irkit_ir::{
    CastOp, Constant, ConstantExpr, Constants, Flags, FloatPredicate, GlobalId, InlineAsm, IntPredicate, Module,
    Numbers, Op,
};
use irkit_ir::{Symbol, Type, Value};

use super::attributes::{read_offsets, read_wide_integer};
use super::tables::{AddressedBlocks, Slot, Tables};
use super::types::Hint;
use crate::codes::{
    FIRST_INT_PREDICATE, block, constant as code, decode_binary, decode_cast, decode_flags, decode_float,
};
use crate::error::{OrInvalid, Result, invalid, require};
use crate::stream::{Entry, Fields, Record, Records, Unopened, decode_signed};

/// No name holds a NUL byte.
pub fn block_label(number: u64) -> Symbol {
    Symbol::new(format!("\0{number}"))
}

#[inline]
pub fn decode_comparison(predicate: u64) -> Result<Op> {
    let op = match predicate.checked_sub(FIRST_INT_PREDICATE) {
        Some(index) => IntPredicate::ALL.get(index as usize).map(|&predicate| Op::ICmp(predicate)),
        None => FloatPredicate::ALL.get(predicate as usize).map(|&predicate| Op::FCmp(predicate)),
    };
    op.or_invalid("a comparison has an unknown predicate")
}

#[derive(Default)]
pub struct Scratch {
    deferred: Records,
    /// For each constant of the block that is not built yet, its index in `deferred`.
    waiting: Vec<Option<u32>>,
    pub addressed_blocks: AddressedBlocks,
    pub has_removed_expressions: bool,
}

impl Scratch {
    /// Adds a block's constants to `values`, whose numbers follow those of `outer`.
    pub fn read(
        &mut self,
        tables: &Tables,
        module: &Module,
        block: &Unopened,
        outer: &[Slot],
        values: &mut Vec<Slot>,
    ) -> Result<()> {
        self.deferred.clear();
        self.waiting.clear();
        let (mut block, mut record, first) = (block.open(&tables.info), Record::default(), values.len());
        let (mut ty, mut hint) = (Type::I32, Hint::Unknown);
        while block.next_record(&mut record)? {
            if record.code == code::SET_TYPE {
                let id;
                (ty, id) = tables.types.take(&mut record.fields())?;
                hint = Hint::Is(id);
                require(ty.is_value(), "a constant has a type without values")?;
                continue;
            }
            let value = leaf(&module.constants, ty, record.code, record.fields())?;
            self.waiting.push(value.is_none().then_some(self.deferred.len() as u32));
            if value.is_none() {
                self.deferred.push(&record);
            }
            values.push(Slot { value: value.unwrap_or(Value::NULL), ty, hint });
        }
        let Scratch { deferred, waiting, addressed_blocks, has_removed_expressions } = self;
        let mut resolver = Resolver {
            tables,
            module,
            outer,
            values,
            first,
            deferred,
            waiting,
            addressed_blocks,
            has_removed_expressions,
            depth: 0,
        };
        (first..resolver.values.len()).try_for_each(|index| resolver.resolve(index))
    }
}

/// A constant that has no operands.
#[inline]
fn leaf(constants: &Constants, ty: Type, code: u32, mut fields: Fields) -> Result<Option<Value>> {
    let scalar = ty.scalar();
    let value = match code {
        code::NULL => constants.zero(ty),
        code::UNDEF => constants.undef(ty),
        code::POISON => constants.poison(ty),
        code::INTEGER if scalar.is_int() => constants.int(ty, decode_signed(fields.next()?)),
        code::WIDE_INTEGER => {
            constants.splat(ty, constants.apint(read_wide_integer(scalar.int_bits().unwrap_or(0), fields)?))
        }
        code::FLOAT if scalar.is_float() => constants.float(ty, decode_float(scalar, fields.next()?, fields.or_zero())),
        code::STRING => constants.bytes(fields.bytes()),
        code::C_STRING => constants.bytes(fields.0.iter().map(|&byte| byte as u8).chain([0]).collect::<Box<[u8]>>()),
        code::DATA => {
            let element = ty.member(0).filter(|element| (element.is_int() || element.is_float()) && !ty.is_struct());
            let element = element
                .filter(|_| ty.member_count() == Some(fields.len() as u64))
                .or_invalid("data does not fit its type")?;
            if let Some(mut numbers) = Numbers::for_array(ty) {
                numbers.extend(fields.0.iter().copied());
                constants.numbers(numbers)
            } else {
                let number = |&bits: &u64| match element.is_int() {
                    true => constants.int(element, bits as i64),
                    false => constants.float(element, decode_float(element, bits, 0)),
                };
                constants.aggregate(ty, &fields.0.iter().map(number).collect::<Vec<_>>())
            }
        }
        code::ASM_1 | code::ASM_2 | code::ASM_3 | code::ASM => {
            fields.take(usize::from(code == code::ASM))?;
            let flags = fields.next()?;
            let mut string =
                || fields.index().and_then(|length| fields.take(length)).map(|string| string.bytes().into());
            let (text, constraints) = (string()?, string()?);
            let [side_effects, align_stack, intel_dialect, can_unwind] = [1, 2, 4, 8].map(|bit| flags & bit != 0);
            constants.add(Constant::InlineAsm(Box::new(InlineAsm {
                text,
                constraints,
                side_effects,
                align_stack,
                intel_dialect,
                can_unwind,
            })))
        }
        _ => return Ok(None),
    };
    require(constants.type_of(value) == ty, "a constant does not fit its type")?;
    Ok(Some(value))
}

struct Resolver<'r, 'a> {
    tables: &'r Tables<'a>,
    module: &'r Module,
    outer: &'r [Slot],
    values: &'r mut Vec<Slot>,
    /// Where this block starts in `values`.
    first: usize,
    deferred: &'r Records,
    waiting: &'r mut [Option<u32>],
    addressed_blocks: &'r mut AddressedBlocks,
    has_removed_expressions: &'r mut bool,
    depth: u32,
}

impl Resolver<'_, '_> {
    fn resolve(&mut self, index: usize) -> Result<()> {
        let Some(record) = index.checked_sub(self.first).and_then(|own| *self.waiting.get(own)?) else { return Ok(()) };
        require(self.depth < Constants::MAX_DEPTH, "a constant holds itself, or is nested too deeply")?;
        let (ty, (code, fields)) = (self.values[index].ty, self.deferred.get(record as usize));
        self.depth += 1;
        let constant = self.build(ty, code, fields)?;
        self.depth -= 1;
        let constants = &self.module.constants;
        let value = match constant {
            // Casts between typed pointers are such.
            Constant::Expr(expr)
                if expr.op == Op::Cast(CastOp::BitCast) && constants.type_of(expr.operands[0]) == ty =>
            {
                expr.operands[0]
            }
            other => constants.add(other),
        };
        require(self.module.constants.depth(value) <= Constants::MAX_DEPTH, "a constant is nested too deeply")?;
        (self.values[index].value, self.waiting[index - self.first]) = (value, None);
        Ok(())
    }

    fn slot(&mut self, number: u64) -> Result<Slot> {
        let Some(index) = (number as usize).checked_sub(self.outer.len()) else {
            return Ok(self.outer[number as usize]);
        };
        self.resolve(index)?;
        self.values.get(index).copied().filter(|slot| slot.value.is_constant()).or_invalid("a constant does not exist")
    }

    fn operands(&mut self, numbers: &[u64]) -> Result<Box<[Value]>> {
        numbers.iter().map(|&number| Ok(self.slot(number)?.value)).collect()
    }

    fn global(&mut self, number: u64) -> Result<GlobalId> {
        self.module.constants.as_global(self.slot(number)?.value).or_invalid("a constant needs a global")
    }

    fn build(&mut self, ty: Type, code: u32, fields: Fields) -> Result<Constant> {
        let (op, numbers, flags): (Op, &[u64], u64) = match (code, fields.0) {
            (code::AGGREGATE, numbers) => {
                let elements = self.operands(numbers)?;
                let fits = (0..)
                    .zip(&elements)
                    .all(|(index, &element)| ty.member(index) == Some(self.module.constants.type_of(element)));
                require(fits && ty.member_count() == Some(elements.len() as u64), "a constant does not fit its type")?;
                return Ok(Constant::Aggregate { ty, elements });
            }
            (code::OLD_GEP | code::OLD_INBOUNDS_GEP | code::OLD_IN_RANGE_GEP | code::IN_RANGE_GEP | code::GEP, _) => {
                return self.gep(ty, code, fields);
            }
            (code::BLOCK_ADDRESS, &[_, function, block]) => {
                let function = self.global(function)?;
                self.addressed_blocks.entry(function).or_default().push(block);
                return Ok(Constant::BlockAddress { function, label: block_label(block), ty });
            }
            (code::DSO_LOCAL_EQUIVALENT, &[_, global]) => {
                return Ok(Constant::DsoLocalEquivalent { global: self.global(global)?, ty });
            }
            (code::NO_CFI, &[_, global]) => return Ok(Constant::NoCfi { global: self.global(global)?, ty }),
            (code::OLD_PTRAUTH, numbers @ [_, _, _, _]) | (code::PTRAUTH, numbers @ [_, _, _, _, _]) => {
                let mut operands = Box::new([Value::NULL; 5]);
                operands[..numbers.len()].copy_from_slice(&self.operands(numbers)?);
                return Ok(Constant::PtrAuth { ty, operands });
            }
            (code::BINARY, &[op, left, right, ref flags @ ..]) => (
                Op::Binary(decode_binary(op, ty).or_invalid("an operation is unknown")?),
                &[left, right],
                Fields(flags).or_zero(),
            ),
            (code::CAST, &[op, _, value]) => (Op::Cast(decode_cast(op).or_invalid("a cast is unknown")?), &[value], 0),
            (code::NEGATE, &[_, value]) => (Op::FNeg, &[value], 0),
            (code::COMPARE, &[_, left, right, predicate]) => (decode_comparison(predicate)?, &[left, right], 0),
            (code::SELECT, numbers @ [_, _, _]) => (Op::Select, numbers, 0),
            (code::EXTRACT_ELEMENT, &[_, vector, .., index]) => (Op::ExtractElement, &[vector, index], 0),
            (code::INSERT_ELEMENT, &[vector, element, .., index]) => (Op::InsertElement, &[vector, element, index], 0),
            (code::SHUFFLE | code::RESIZING_SHUFFLE, &[.., first, second, mask]) => {
                (Op::ShuffleVector, &[first, second, mask], 0)
            }
            _ => return Err(invalid("a constant is malformed or of an unknown kind")),
        };
        *self.has_removed_expressions |= !op.is_constant_expression();
        let (operands, flags) = (self.operands(numbers)?, decode_flags(op, ty, flags));
        Ok(Constant::Expr(Box::new(ConstantExpr { op, flags, ty, operands, in_range: None })))
    }

    fn gep(&mut self, ty: Type, code: u32, mut fields: Fields) -> Result<Constant> {
        let is_old = matches!(code, code::OLD_GEP | code::OLD_INBOUNDS_GEP);
        let source =
            if is_old && fields.len().is_multiple_of(2) { None } else { Some(self.tables.types.take(&mut fields)?.0) };
        let flags = match code {
            _ if is_old => u64::from(code == code::OLD_INBOUNDS_GEP),
            // The rest of this field told which index was in range, which has no modern form.
            code::OLD_IN_RANGE_GEP => fields.next()? & 1,
            _ => fields.next()?,
        };
        let in_range =
            if code == code::IN_RANGE_GEP { Some(read_offsets(fields.narrow()?, &mut fields)?) } else { None };
        // It is only a promise, and text has no way to write an empty one.
        let in_range = in_range.filter(|(start, end)| start < end);
        let numbers: Vec<u64> = fields.0.iter().skip(1).step_by(2).copied().collect();
        let base = self.slot(*numbers.first().or_invalid("getelementptr has no base")?)?;
        let op = Op::GetElementPtr(
            source.map_or_else(|| self.tables.types.pointee(base.hint).map(|pointee| pointee.0), Ok)?,
        );
        let flags: Flags = decode_flags(op, ty, flags);
        Ok(Constant::Expr(Box::new(ConstantExpr { op, flags, ty, operands: self.operands(&numbers)?, in_range })))
    }
}

/// Searches the constants of all bodies, which come before their instructions.
pub fn find_addressed_blocks(tables: &Tables, module: &Module) -> Result<AddressedBlocks> {
    let (mut found, mut record) = (AddressedBlocks::default(), Record::default());
    for body in tables.bodies.values().iter().flatten() {
        let mut body = body.open(&tables.info);
        let mut entries = std::iter::repeat_with(|| body.next(&mut record)).take(2);
        let Some(Entry::Block(constants)) = entries.find(|entry| !matches!(entry, Ok(Entry::Record))).transpose()?
        else {
            continue;
        };
        let mut constants =
            Some(constants).filter(|inner| inner.kind == block::CONSTANTS).map(|inner| inner.open(&tables.info));
        while constants.as_mut().map_or(Ok(false), |constants| constants.next_record(&mut record))? {
            if let (code::BLOCK_ADDRESS, &[_, function, block]) = (record.code, record.fields().0)
                && let Some(function) =
                    tables.values.get(function as usize).and_then(|slot| module.constants.as_global(slot.value))
            {
                found.entry(function).or_default().push(block);
            }
        }
    }
    Ok(found)
}

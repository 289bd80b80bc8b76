//! Constants as bytes and words for the linker to fill in.

use irkit_emit::{Expression, Item, SymbolId};
use irkit_ir::{ApInt, BinaryOp, CastOp, Constant, Module, Op, Type, Value};

use crate::machine::SymbolRef;
use crate::{Result, unsupported};

/// Shorter runs of zeros are written as bytes.
const MIN_ZERO_RUN: u64 = 32;

/// `plus - minus + offset`
#[derive(Clone, Copy, Default)]
struct Sum {
    plus: Option<SymbolRef>,
    minus: Option<SymbolRef>,
    offset: i64,
    /// For `plus`, a stub that leads to it will do.
    is_stub: bool,
}

struct Data<'a> {
    module: &'a Module,
    items: Vec<Item>,
    has_stubs: bool,
    /// It is told whether the symbol is reached by its distance.
    resolve: &'a mut dyn FnMut(SymbolRef, bool) -> SymbolId,
}

/// A constant, padded to its allocation size.
pub(crate) fn items(
    module: &Module,
    value: Value,
    has_stubs: bool,
    resolve: &mut dyn FnMut(SymbolRef, bool) -> SymbolId,
) -> Result<Vec<Item>> {
    let mut data = Data { module, items: Vec::new(), has_stubs, resolve };
    data.padded(value, module.data_layout.alloc_size(module.constants.type_of(value)))?;
    Ok(data.items)
}

/// The bytes of a constant that code loads. It has no addresses.
pub(crate) fn literal_bytes(module: &Module, value: Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    for item in
        items(module, value, false, &mut |_, _| unreachable!("a literal has no addresses")).expect("a literal is plain")
    {
        match item {
            Item::Bytes(more) => bytes.extend(more),
            Item::Zeros(count) => bytes.resize(bytes.len() + count as usize, 0),
            _ => unreachable!("a literal has no addresses"),
        }
    }
    bytes
}

impl Data<'_> {
    fn bytes(&mut self) -> &mut Vec<u8> {
        if !matches!(self.items.last(), Some(Item::Bytes(_))) {
            self.items.push(Item::Bytes(Vec::new()));
        }
        let Some(Item::Bytes(bytes)) = self.items.last_mut() else { unreachable!("bytes were just added") };
        bytes
    }

    fn zeros(&mut self, count: u64) {
        match self.items.last_mut() {
            _ if count == 0 => {}
            Some(Item::Zeros(more)) => *more = more.saturating_add(count),
            Some(Item::Bytes(bytes)) if count < MIN_ZERO_RUN => bytes.resize(bytes.len() + count as usize, 0),
            _ => self.items.push(Item::Zeros(count)),
        }
    }

    /// `size` bytes of a number that is given from its lowest byte.
    fn number(&mut self, little_endian: impl IntoIterator<Item = u8>, size: u64) {
        let big_endian = self.module.data_layout.big_endian;
        let bytes = self.bytes();
        let start = bytes.len();
        bytes.extend(little_endian.into_iter().chain(std::iter::repeat(0)).take(size as usize));
        if big_endian {
            bytes[start..].reverse();
        }
    }

    fn padded(&mut self, value: Value, size: u64) -> Result<()> {
        let (constants, layout) = (&*self.module.constants, &self.module.data_layout);
        let ty = constants.type_of(value);
        if ty.is_scalable() {
            unsupported!("scalable vectors");
        }
        if constants.is_zero(value) || constants.is_undef_or_poison(value) {
            self.zeros(size);
            return Ok(());
        }
        let stored = layout.store_size(ty);
        let element = |index| constants.element(value, index).expect("the member exists");
        match &*constants.get(value).expect("the value is a constant") {
            Constant::Int(number) => self.number(number.le_bytes(), stored),
            Constant::Float { bits, .. } => self.number(bits.to_le_bytes(), stored),
            Constant::Bytes(bytes) => self.bytes().extend_from_slice(bytes),
            Constant::Numbers(numbers) => self.bytes().append(&mut numbers.in_memory(layout)),
            Constant::Aggregate { .. } | Constant::Splat { .. }
                if ty.is_vector() && !layout.bits(ty.scalar()).is_multiple_of(8) =>
            {
                self.packed(value, ty)?
            }
            Constant::Aggregate { .. } | Constant::Splat { .. } if ty.is_vector() => {
                (0..ty.member_count().unwrap_or(0))
                    .try_for_each(|lane| self.padded(element(lane), layout.store_size(ty.scalar())))?;
            }
            Constant::Aggregate { elements, .. } => {
                let start =
                    |index: usize| if index < elements.len() { layout.member_offset(ty, index as u64) } else { stored };
                elements
                    .iter()
                    .enumerate()
                    .try_for_each(|(index, &member)| self.padded(member, start(index + 1) - start(index)))?;
            }
            Constant::Expr(expr) if expr.op == Op::Cast(CastOp::BitCast) => self.padded(expr.operands[0], stored)?,
            _ => self.word(value, ty, stored)?,
        }
        self.zeros(size - stored);
        Ok(())
    }

    /// A vector whose lanes are no whole bytes is one integer.
    fn packed(&mut self, vector: Value, ty: Type) -> Result<()> {
        let (constants, layout) = (&self.module.constants, &self.module.data_layout);
        let (lanes, width) = (ty.member_count().unwrap_or(0), layout.bits(ty.scalar()));
        let mut bytes = vec![0u8; layout.store_size(ty) as usize];
        for index in 0..lanes {
            let Some(lane) = constants.element(vector, index).filter(|&lane| !constants.is_undef_or_poison(lane))
            else {
                continue;
            };
            let Some(number) = constants.as_apint(lane) else {
                unsupported!("an address in a constant of the type {ty}")
            };
            let start = width * if layout.big_endian { lanes - 1 - index } else { index };
            (start..start + width)
                .for_each(|at| bytes[at as usize / 8] |= u8::from(number.bit((at - start) as u32)) << (at % 8));
        }
        self.number(bytes, layout.store_size(ty));
        Ok(())
    }

    fn word(&mut self, value: Value, ty: Type, size: u64) -> Result<()> {
        let layout = &self.module.data_layout;
        let sum = self.sum(value).filter(|_| !ty.is_vector());
        if let Some(Sum { plus: None, minus: None, offset, .. }) = sum.filter(|_| size <= 8) {
            self.number(ApInt::from_i64(layout.bits(ty) as u32, offset).le_bytes(), size);
            return Ok(());
        }
        let word_size = size.min(layout.store_size(Type::PTR));
        let fits = word_size.is_power_of_two() && layout.bits(ty) == 8 * size;
        let Some(Sum { plus: Some(plus), minus, offset, is_stub }) =
            sum.filter(|sum| fits && (size == word_size || sum.minus.is_none()))
        else {
            unsupported!("a constant expression that the linker cannot compute");
        };
        let value = Expression {
            plus: (self.resolve)(plus, minus.is_some()),
            minus: minus.map(|minus| (self.resolve)(minus, false)),
            offset,
        };
        let (before, after) = if layout.big_endian { (size - word_size, 0) } else { (0, size - word_size) };
        self.zeros(before);
        self.items.push(match (is_stub && minus.is_some(), word_size) {
            (false, _) => Item::Word { size: word_size as u8, value },
            (true, 4) => Item::StubDistance(value),
            (true, _) => unsupported!("a distance of {word_size} bytes to a function of another library"),
        });
        self.zeros(after);
        Ok(())
    }

    fn sum(&self, value: Value) -> Option<Sum> {
        let (constants, layout) = (&*self.module.constants, &self.module.data_layout);
        let symbol = |symbol| Sum { plus: Some(symbol), ..Sum::default() };
        Some(match &*constants.get(value)? {
            Constant::Int(number) => Sum { offset: number.to_i64()?, ..Sum::default() },
            Constant::Zero(_) | Constant::Undef(_) | Constant::Poison(_) => Sum::default(),
            Constant::BlockAddress { .. } => symbol(SymbolRef::BlockAddress(value)),
            &Constant::DsoLocalEquivalent { global, .. } => Sum {
                is_stub: self.has_stubs && !self.module[global].is_implicitly_dso_local(),
                ..symbol(SymbolRef::Global(global))
            },
            Constant::Expr(expr) => {
                let first = self.sum(expr.operands[0])?;
                let second = match expr.op {
                    Op::Binary(BinaryOp::Add) => self.sum(expr.operands[1])?,
                    Op::Binary(BinaryOp::Sub) => self.sum(expr.operands[1]).map(|sum| Sum {
                        plus: sum.minus,
                        minus: sum.plus,
                        offset: sum.offset.wrapping_neg(),
                        is_stub: false,
                    })?,
                    Op::GetElementPtr(source) => {
                        Sum { offset: layout.gep_offset(constants, source, &expr.operands[1..])?, ..Sum::default() }
                    }
                    Op::Cast(_) => {
                        let bits = layout.bits(constants.type_of(expr.operands[0]));
                        let is_number = first.plus.is_none() && first.minus.is_none();
                        return match layout.bits(expr.ty) > bits && bits < 64 {
                            true if is_number => Some(Sum { offset: first.offset & ((1 << bits) - 1), ..first }),
                            true => (bits >= layout.bits(Type::PTR) && first.minus.is_none()).then_some(first),
                            false => Some(first),
                        };
                    }
                    _ => return None,
                };
                let one_of = |left: Option<SymbolRef>, right: Option<SymbolRef>| {
                    (left.is_none() || right.is_none()).then(|| left.or(right))
                };
                let (plus, minus) = (one_of(first.plus, second.plus)?, one_of(first.minus, second.minus)?);
                let offset = first.offset.wrapping_add(second.offset);
                if plus == minus {
                    Sum { offset, ..Sum::default() }
                } else {
                    Sum { plus, minus, offset, is_stub: first.is_stub || second.is_stub }
                }
            }
            other => symbol(SymbolRef::Global(other.named_global()?)),
        })
    }
}

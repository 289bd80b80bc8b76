//! From a value of the IR to what a debugger can read, after selection has folded it or legalizing has cut it up.

use gimli::write::Address;
use irkit_ir::metadata::dwarf::{self, OP_ARG, OP_CONVERT, OP_DEREF, OP_STACK_VALUE};
use irkit_ir::metadata::steps::{Elements, Steps, extend};
use irkit_ir::{Body, Constant, GlobalId, Inst, Linkage, Type, Value};
use smallvec::SmallVec;

use super::expression::{Fragment, Piece, Start};
use super::points::Assignment;
use crate::context::Symbols;
use crate::machine::{MachineFunction, Reference, Slot, SymbolRef, VReg};

/// How many instructions may lie between a value and one that has a place.
const MAX_STEPS: usize = 8;

/// How a value is found from the frame throughout the function.
#[derive(Clone, Copy)]
pub enum Home {
    /// It is the address of this place, as for an `alloca` or a `byval` argument.
    At(Reference, i64),
    StoredIn(Slot),
}

#[derive(Clone, Copy)]
pub enum Base {
    Constant(Value),
    Global(GlobalId, i64),
    Home(Home),
    Held(VReg),
}

#[derive(Clone)]
pub struct Operand {
    pub base: Base,
    pub ty: Type,
    /// What turns the base into the value.
    pub steps: Elements,
}

/// An assignment, or a fragment of it, in terms of machine values.
#[derive(Clone)]
pub struct Recipe {
    pub fragment: Fragment,
    pub operands: SmallVec<[Operand; 1]>,
    pub elements: Elements,
}

pub struct Resolver<'a> {
    pub symbols: &'a Symbols<'a>,
    pub body: &'a Body,
    pub machine: &'a MachineFunction,
    pub home: &'a dyn Fn(Inst) -> Option<Home>,
    pub parts: &'a dyn Fn(Inst) -> Option<&'a [Value]>,
}

impl Resolver<'_> {
    pub fn operand(&self, value: Value) -> Option<Operand> {
        let (body, layout) = (self.body, &self.symbols.module.data_layout);
        let (mut value, mut steps) = (body.resolve(value), Elements::new());
        let ty = body.type_of(value);
        for _ in 0..MAX_STEPS {
            let Some(inst) = value.as_inst() else { return Some(Operand { base: self.constant(value)?, ty, steps }) };
            let vreg = Some(VReg::new(inst.index()))
                .filter(|&vreg| self.machine.classes.get(vreg).is_some_and(Option::is_some));
            if let Some(base) = (self.home)(inst).map(Base::Home).or(vreg.map(Base::Held)) {
                // A mask has whole lanes in its register.
                return (!ty.is_vector() || ty.scalar() != Type::I1).then_some(Operand { base, ty, steps });
            }
            let operands: SmallVec<[Value; 3]> =
                body.operands(inst).iter().map(|&operand| body.resolve(operand)).collect();
            let more = Steps::of(layout, body, body[inst].op, body[inst].ty, &operands)
                .filter(|more| more.others.is_empty())?;
            steps.insert_from_slice(0, &more.elements);
            value = operands[0];
        }
        None
    }

    /// Naming a symbol of another module could make the link fail.
    fn constant(&self, value: Value) -> Option<Base> {
        let Some((SymbolRef::Global(id), offset)) = self.symbols.address_of(value) else {
            return (!self.body.constants().is_undef_or_poison(value)).then_some(Base::Constant(value));
        };
        let global = &self.symbols.module[id];
        let is_here =
            !global.is_declaration() && global.linkage != Linkage::AvailableExternally && global.comdat.is_none();
        (is_here && global.thread_local.is_none()).then_some(Base::Global(id, offset))
    }

    /// Appends nothing for what is gone.
    pub fn recipes(
        &self,
        Assignment { values, elements }: &Assignment,
        fragment: Fragment,
        out: &mut SmallVec<[Recipe; 1]>,
    ) {
        let is_plain = matches!(elements[..], [] | [OP_STACK_VALUE]);
        let whole = values.first().filter(|_| is_plain).and_then(|&value| self.body.resolve(value).as_inst());
        let Some((ty, parts)) = whole.and_then(|whole| Some((self.body[whole].ty, (self.parts)(whole)?))) else {
            let operands = values.iter().map(|&value| self.operand(value)).collect::<Option<_>>();
            return out.extend(operands.map(|operands| Recipe { fragment, operands, elements: elements.clone() }));
        };
        let layout = &self.symbols.module.data_layout;
        let (start, size) = fragment.unwrap_or((0, 8 * layout.store_size(ty)));
        for (&part, index) in parts.iter().zip(0..).take(MAX_STEPS) {
            let bits = 8 * layout.store_size(self.body.type_of(part));
            let offset = match ty {
                _ if ty.is_aggregate() => 8 * layout.member_offset(ty, index),
                _ if ty.is_int() && layout.big_endian => size.saturating_sub((index + 1) * bits),
                _ if ty.is_vector() && ty.scalar() == Type::I1 => return,
                _ => index * bits,
            };
            let fragment =
                if parts.len() == 1 { fragment } else { Some((start + offset, bits.min(size.saturating_sub(offset)))) };
            self.recipes(&Assignment { values: [part][..].into(), elements: Elements::new() }, fragment, out);
        }
    }
}

/// Where a base is at some position.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    Number(u64),
    /// The index of a global, until the output has its symbols.
    Global(GlobalId, i64),
    /// The address of a place in the frame.
    Address(u16, i64),
    Register(u16),
    /// In this many bytes of the frame.
    Memory(u16, i64, u8),
    /// What the register held when the function was entered.
    Entry(u16),
    Constant(Value),
}

impl Found {
    /// Pushes the value, with any bits above those of its type.
    fn push(self, word: u8) -> Option<(Start, Elements)> {
        let plain = |start| Some((start, Elements::new()));
        match self {
            Found::Number(number) => plain(Start::Number(number)),
            Found::Global(id, addend) => plain(Start::Symbol(Address::Symbol { symbol: id.index(), addend })),
            Found::Address(register, offset) => plain(Start::Frame { register, offset }),
            Found::Register(register) => plain(Start::Frame { register, offset: 0 }),
            Found::Memory(register, offset, size) if size == word => {
                Some((Start::Frame { register, offset }, [OP_DEREF][..].into()))
            }
            Found::Entry(register) => plain(Start::Entry(register)),
            Found::Memory(..) | Found::Constant(_) => None,
        }
    }
}

impl Recipe {
    /// `found` has the place of each operand. With `is_value`, the result is the value on the stack and no location.
    pub fn piece(&self, found: &[Found], symbols: &Symbols, is_value: bool) -> Option<Piece> {
        let (layout, mut piece) = (&symbols.module.data_layout, Piece::empty(self.fragment));
        let (word, bits) = (layout.store_size(Type::PTR) as u8, |ty: Type| layout.bits(ty));
        if let ([only], [] | [OP_STACK_VALUE], false) = (&self.operands[..], &self.elements[..], is_value)
            && only.steps.is_empty()
            && only.ty != Type::I1
        {
            // An integer lies at the end of a big-endian slot.
            let skipped = |size: u8| {
                if layout.big_endian && only.ty.is_int() {
                    i64::from(size) - layout.store_size(only.ty) as i64
                } else {
                    0
                }
            };
            match found[0] {
                Found::Register(register) => return Some(piece.in_register(register)),
                Found::Memory(register, offset, size) => {
                    return Some(piece.then(Start::Frame { register, offset: offset + skipped(size) }, &[]));
                }
                Found::Constant(value) => return Some(piece.of_bytes(&constant_bytes(symbols, value)?)),
                _ => {}
            }
        }
        let has_list = dwarf::operations(&self.elements).any(|operation| operation[0] == OP_ARG);
        let first = (!has_list && !self.operands.is_empty()).then_some(&[OP_ARG, 0][..]);
        let mut operations = first.into_iter().chain(dwarf::operations(&self.elements)).peekable();
        let (mut source, mut is_address) = (None, false);
        while let Some(operation) = operations.next() {
            let (mut elements, mut start) = (Elements::new(), Start::Nothing);
            match *operation {
                [OP_ARG, index] => {
                    let operand = self
                        .operands
                        .get(index as usize)
                        .filter(|operand| operand.ty.is_int() || operand.ty.is_pointer())?;
                    (start, elements) = found[index as usize].push(word)?;
                    elements.extend_from_slice(&operand.steps);
                    // An expression from elsewhere may count on zeros above the value.
                    let is_computed =
                        operations.peek().is_some_and(|next| !matches!(next, [OP_STACK_VALUE | OP_CONVERT, ..]));
                    if (is_computed || operand.ty == Type::I1) && bits(operand.ty) < 8 * u64::from(word) {
                        extend(&mut elements, bits(operand.ty), false);
                    }
                }
                [OP_CONVERT, to, encoding] => match source.take() {
                    Some((from, is_signed)) => extend(&mut elements, u64::min(from, to), is_signed && from < to),
                    None => {
                        source = Some((
                            to,
                            matches!(gimli::DwAte(encoding as u8), gimli::DW_ATE_signed | gimli::DW_ATE_signed_char),
                        ))
                    }
                },
                [OP_DEREF] if operations.peek().is_none() && !is_value => is_address = true,
                [OP_STACK_VALUE] => {}
                _ => elements.extend_from_slice(operation),
            }
            piece = piece.checked_then(start, &elements)?;
        }
        Some(if is_address || is_value { piece } else { piece.then(Start::Nothing, &[OP_STACK_VALUE]) })
    }
}

/// Those of a float, a wide integer or a vector of numbers.
fn constant_bytes(symbols: &Symbols, value: Value) -> Option<Vec<u8>> {
    const MAX_SIZE: u64 = 64;
    let (module, ty) = (symbols.module, symbols.module.constants.type_of(value));
    let is_plain = matches!(
        &*module.constants.get(value)?,
        Constant::Int(_) | Constant::Float { .. } | Constant::Zero(_) | Constant::Numbers(_)
    );
    (is_plain && ty.is_sized() && !ty.is_scalable() && module.data_layout.alloc_size(ty) <= MAX_SIZE)
        .then(|| crate::context::data::literal_bytes(module, value))
}

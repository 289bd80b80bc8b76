//! The values of constants, and the memory of globals.

use irkit_ir::{Align, Block, Constant, Flags, Global, GlobalId, GlobalKind, Linkage, Symbol, Type, Value};

use crate::error::{Result, undefined, unsupported};
use crate::operations::Operation;
use crate::{Byte, Datum, Machine, Pointer, Region, Scalar};

/// Without an alignment of its own, a variable of more than this many bytes is aligned to as many.
const LARGE_VARIABLE: u64 = 16;

impl Machine<'_> {
    pub(crate) fn constant(&mut self, value: Value) -> Result<Datum> {
        let constants = &self.module().constants;
        if let Some(number) = value.as_small_int() {
            return Ok(Scalar::int(constants.type_of(value).int_bits().expect("it is an integer"), number).into());
        }
        if let Some(known) = self.constants.get(&value) {
            return Ok(known.clone());
        }
        let (layout, ty) = (self.layout(), constants.type_of(value));
        let address = |pointer| Datum::from(Scalar::pointer(layout.bits(ty) as u32, pointer));
        let datum = match &*constants.get(value).expect("the value is a constant") {
            Constant::Int(number) => number.clone().into(),
            &Constant::Float { bits, .. } => irkit_ir::ApInt::from_u128(layout.bits(ty) as u32, bits).into(),
            Constant::Zero(_) => Datum::filled(layout, ty, |width| Scalar::int(width, 0))?,
            Constant::Undef(_) => Datum::filled(layout, ty, Scalar::undefined)?,
            Constant::Poison(_) => Datum::filled(layout, ty, Scalar::poison)?,
            Constant::Bytes(bytes) => bytes.iter().map(|&byte| Scalar::int(8, byte.into())).collect(),
            Constant::Numbers(numbers) => {
                let width = layout.bits(numbers.element_type()) as u32;
                numbers.bits().map(|bits| Scalar::int(width, bits as i64)).collect()
            }
            Constant::Splat { element, .. } => Datum::from_members(ty, |_, _| self.constant(*element))?,
            Constant::Aggregate { elements, .. } => {
                elements.iter().map(|&element| self.constant(element)).collect::<Result<_>>()?
            }
            &(Constant::Global { id, .. }
            | Constant::DsoLocalEquivalent { global: id, .. }
            | Constant::NoCfi { global: id, .. }) => address(self.address_of(id)?),
            &Constant::External { name, .. } => match self.module().find(name.as_bytes()) {
                Some(id) => address(self.address_of(id)?),
                None => return unsupported!("the address of the undeclared function @{name}"),
            },
            &Constant::BlockAddress { function, label, .. } => {
                let pointer = self.memory.allocate(0, Align::ONE, Region::Code(function), Byte::UNDEFINED)?;
                let block = self.module().body(function).and_then(|body| body.labelled_block(label));
                self.block_addresses.insert(pointer.address, (function, block));
                address(pointer)
            }
            Constant::PtrAuth { operands, .. } => self.constant(operands[0])?,
            Constant::InlineAsm(_) => return unsupported!("inline assembly"),
            Constant::Expr(expr) => {
                let operands: Vec<Datum> =
                    expr.operands.iter().map(|&operand| self.constant(operand)).collect::<Result<_>>()?;
                // An offset from null is how `sizeof` and `offsetof` are written, whatever its flags say.
                let flags = if expr.operands[0] == Value::NULL { Flags::empty() } else { expr.flags };
                self.compute(
                    Operation { op: expr.op, flags, ty, source: constants.type_of(expr.operands[0]) },
                    &operands,
                )?
            }
        };
        self.constants.insert(value, datum.clone());
        Ok(datum)
    }

    pub fn address_of(&mut self, id: GlobalId) -> Result<Pointer> {
        let resolved = match self.module()[id].kind {
            GlobalKind::Alias { aliasee } => self.nested(|machine| machine.constant(aliasee))?,
            GlobalKind::IFunc { resolver } => {
                let resolver = self.constant(resolver)?.scalar().as_pointer("call of")?;
                self.call_pointer(resolver, Type::PTR, &[])?
            }
            _ => return Ok(self.globals[id]),
        };
        resolved.scalar().as_pointer("an alias of")
    }

    /// The block of the running function that an `indirectbr` goes to.
    pub(crate) fn block_at(&self, pointer: Pointer, function: GlobalId) -> Result<Block> {
        match self.block_addresses.get(&pointer.address) {
            Some(&(owner, Some(block))) if owner == function => Ok(block),
            _ => undefined!("indirectbr to an address that is no block of the function"),
        }
    }

    /// Gives every function and variable its address, and then every variable its first value.
    pub(crate) fn lay_out_globals(&mut self) -> Result<()> {
        let module = self.module();
        for (id, global) in module.globals() {
            self.globals[id] = self.allocate_global(id, global)?;
        }
        for (id, global) in module.globals() {
            let Some(variable) = global.as_variable() else { continue };
            let Some(initializer) = variable.initializer else { continue };
            self.initialize(self.globals[id], initializer)?;
            if variable.constant {
                self.memory.set_region(self.globals[id].address, Region::Constant(global.name()));
            }
        }
        Ok(())
    }

    fn allocate_global(&mut self, id: GlobalId, global: &Global) -> Result<Pointer> {
        let (layout, name) = (self.layout(), global.name());
        let is_weak = global.linkage == Linkage::ExternWeak;
        match &global.kind {
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => Ok(Pointer::NULL),
            GlobalKind::Function(_) if is_weak && !self.externals.contains_key(name.as_bytes()) => Ok(Pointer::NULL),
            GlobalKind::Function(_) => {
                self.memory.allocate(0, global.align.unwrap_or(Align::covering(4)), Region::Code(id), Byte::UNDEFINED)
            }
            GlobalKind::Variable(variable) if variable.initializer.is_none() => self.external_variable(name, is_weak),
            GlobalKind::Variable(_) => {
                let size = layout.alloc_size(global.value_type);
                let least = if size > LARGE_VARIABLE { Align::covering(LARGE_VARIABLE) } else { Align::ONE };
                let align = global.align.unwrap_or(layout.preferred_align(global.value_type).max(least));
                self.memory.allocate(size, align, Region::Variable(name), Byte::defined(0))
            }
        }
    }

    fn external_variable(&mut self, name: Symbol, is_weak: bool) -> Result<Pointer> {
        match self.stream_variable(name.as_bytes())? {
            Some(pointer) => Ok(pointer),
            None if is_weak => Ok(Pointer::NULL),
            None => self.memory.allocate(0, Align::covering(LARGE_VARIABLE), Region::Missing(name), Byte::UNDEFINED),
        }
    }

    /// Writes a constant over zeros, without making one value of a large array. As in an object file, what is
    /// undefined stays zero.
    fn initialize(&mut self, pointer: Pointer, value: Value) -> Result<()> {
        let constants = &self.module().constants;
        match constants.pooled(value) {
            Some(Constant::Zero(_) | Constant::Undef(_)) => Ok(()),
            Some(Constant::Bytes(bytes)) => self.memory.write_bytes(pointer, bytes),
            Some(Constant::Numbers(numbers)) => self.memory.write_bytes(pointer, &numbers.in_memory(self.layout())),
            Some(Constant::Aggregate { ty, elements }) if ty.is_aggregate() => {
                (0..).zip(elements).try_for_each(|(index, &element)| {
                    self.initialize(pointer.plus(self.layout().member_offset(*ty, index)), element)
                })
            }
            _ => self.constant(value).and_then(|datum| self.store(pointer, constants.type_of(value), &datum)),
        }
    }
}

//! The records of instructions that touch memory or compute addresses.

use irkit_ir::{Access, Align, Alloca, Op, Ordering, RmwOp, Symbol, Type};

use super::state::{BodyReader, Decoded, without_result};
use crate::codes::inst as code;
use crate::error::{OrInvalid, Result, require};
use crate::read::globals::alignment;
use crate::read::types::Hint;
use crate::stream::Fields;

fn ordering(fields: &mut Fields) -> Result<Ordering> {
    Ordering::ALL.get(fields.index()?).copied().or_invalid("an ordering is unknown")
}

impl BodyReader<'_, '_> {
    fn ordering_and_scope(&self, fields: &mut Fields) -> Result<(Ordering, Symbol)> {
        Ok((ordering(fields)?, self.tables.sync_scopes.get(fields.index()?).copied().unwrap_or_default()))
    }

    /// The end of a load's or a store's record.
    #[inline]
    fn access(&self, ty: Type, is_atomic: bool, fields: &mut Fields) -> Result<Access> {
        let align = alignment(fields.next()?)?.unwrap_or_else(|| self.module.data_layout.abi_align(ty));
        let volatile = fields.next()? != 0;
        let (ordering, scope) =
            if is_atomic { self.ordering_and_scope(fields)? } else { (Ordering::NotAtomic, Symbol::EMPTY) };
        Ok(Access { align, volatile, ordering, scope })
    }

    fn pointee(&self, pointer: Hint) -> Result<(Type, Hint)> {
        self.tables.types.pointee(pointer).map(|(ty, id)| (ty, Hint::Is(id)))
    }

    #[inline]
    pub fn load(&mut self, code: u32, fields: &mut Fields) -> Result<Decoded> {
        let (address, is_atomic) = (self.operand(fields)?, code == code::ATOMIC_LOAD);
        let has_type = fields.len() > if is_atomic { 4 } else { 2 };
        let (ty, hint) = if has_type { self.ty(fields)? } else { self.pointee(address.hint)? };
        Ok((Op::Load(self.access(ty, is_atomic, fields)?), ty, hint))
    }

    /// The value that is stored at an address; old records leave its type to the pointer.
    #[inline]
    fn stored(&mut self, is_old: bool, fields: &mut Fields) -> Result<(Type, Hint)> {
        let address = self.operand(fields)?;
        if !is_old {
            return self.operand(fields).map(|value| (value.ty, value.hint));
        }
        let (ty, hint) = self.pointee(address.hint)?;
        self.typed_operand(fields, ty).map(|_| (ty, hint))
    }

    #[inline]
    pub fn store(&mut self, code: u32, fields: &mut Fields) -> Result<Decoded> {
        let (ty, _) = self.stored(matches!(code, code::OLD_STORE | code::OLD_ATOMIC_STORE), fields)?;
        self.scratch.operands.swap(0, 1);
        Ok(without_result(Op::Store(self.access(
            ty,
            matches!(code, code::ATOMIC_STORE | code::OLD_ATOMIC_STORE),
            fields,
        )?)))
    }

    #[inline]
    pub fn gep(&mut self, code: u32, fields: &mut Fields, flags: &mut u64) -> Result<Decoded> {
        let types = &self.tables.types;
        *flags = if code == code::GEP { fields.next()? } else { (code == code::OLD_INBOUNDS_GEP).into() };
        let source = if code == code::GEP { Some(types.take(fields)?) } else { None };
        let base = self.operand(fields)?;
        let ((source, id), mut ty) = (source.map_or_else(|| types.pointee(base.hint), Ok)?, base.ty);
        while !fields.is_empty() {
            let index = self.operand(fields)?.ty;
            if index.is_vector() {
                ty = index.with_scalar(ty.scalar());
            }
        }
        let (constants, mut hint) = (&self.module.constants, Hint::Unknown);
        if types.has_typed_pointers {
            let step = |hint, &index| {
                types.part(hint, constants.splat_element(index).and_then(|index| constants.as_u64(index)).unwrap_or(0))
            };
            if let Hint::Is(target) = self.scratch.operands.iter().skip(2).fold(Hint::Is(id), step) {
                hint = Hint::PointsTo(target);
            }
        }
        Ok((Op::GetElementPtr(source), ty, hint))
    }

    pub fn alloca(&mut self, fields: &mut Fields) -> Result<Decoded> {
        let (types, layout) = (&self.tables.types, &self.module.data_layout);
        let (written, count_type) = (types.take(fields)?, fields.next()?);
        // The number of the count is not relative.
        let count = self.numbered(fields.narrow()?, types.get(count_type)?)?.value;
        self.scratch.operands.push(count);
        let packed = fields.next()?;
        let [inalloca, has_type, swifterror] = [5, 6, 7].map(|bit| packed >> bit & 1 == 1);
        let (ty, id) = if has_type { written } else { types.pointee(Hint::Is(written.1))? };
        let align = alignment(packed & 31 | (packed >> 8 & 7) << 5)?.unwrap_or_else(|| layout.preferred_align(ty));
        let space = fields.optional().unwrap_or(layout.alloca_address_space.into());
        require(space <= Type::MAX_ADDRESS_SPACE.into(), "an address space is out of range")?;
        Ok((Op::Alloca(Alloca { ty, align, inalloca, swifterror }), Type::pointer(space as u32), Hint::PointsTo(id)))
    }

    /// Until release 12 an atomic operation had no alignment but its size.
    fn atomic_alignment(&self, ty: Type, fields: &mut Fields) -> Result<Align> {
        Ok(alignment(fields.or_zero())?.unwrap_or_else(|| Align::covering(self.module.data_layout.store_size(ty))))
    }

    pub fn compare_and_exchange(&mut self, code: u32, fields: &mut Fields) -> Result<Decoded> {
        let (ty, hint) = self.stored(code == code::OLD_CMPXCHG, fields)?;
        self.typed_operand(fields, ty)?;
        let (volatile, (success, scope)) = (fields.next()? != 0, self.ordering_and_scope(fields)?);
        let failure = match success {
            _ if !fields.is_empty() => ordering(fields)?,
            Ordering::Release => Ordering::Monotonic,
            Ordering::AcquireRelease => Ordering::Acquire,
            other => other,
        };
        let weak = fields.optional();
        let access = Access { align: self.atomic_alignment(ty, fields)?, volatile, ordering: success, scope };
        require(ty.is_valid_field(), "cmpxchg has a type without values")?;
        let (op, pair) =
            (Op::CmpXchg { access, failure, weak: weak.is_some_and(|weak| weak != 0) }, Type::tuple(&[ty, Type::I1]));
        if weak.is_some() {
            return Ok((op, pair, if let Hint::Is(id) = hint { Hint::PairOf(id) } else { Hint::Unknown }));
        }
        // Until release 3.4 the result was only the old value.
        let whole = self.append_unnumbered(op, pair)?;
        self.scratch.operands.splice(.., [whole.into(), self.module.constants.int(Type::I32, 0)]);
        Ok((Op::ExtractValue, ty, hint))
    }

    pub fn read_modify_write(&mut self, code: u32, fields: &mut Fields) -> Result<Decoded> {
        let (ty, hint) = self.stored(code == code::OLD_RMW, fields)?;
        let operation = *RmwOp::ALL.get(fields.index()?).or_invalid("an atomic operation is unknown")?;
        let (volatile, (ordering, scope)) = (fields.next()? != 0, self.ordering_and_scope(fields)?);
        Ok((
            Op::AtomicRmw(operation, Access { align: self.atomic_alignment(ty, fields)?, volatile, ordering, scope }),
            ty,
            hint,
        ))
    }

    pub fn fence(&mut self, fields: &mut Fields) -> Result<Decoded> {
        self.ordering_and_scope(fields).map(|(ordering, scope)| without_result(Op::Fence { ordering, scope }))
    }
}

//! The arithmetic that a `getelementptr` stands for.

use crate::{Constants, DataLayout, Type, Value};

/// What one index adds to the address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GepStep {
    /// A number of bytes, wrapping.
    Offset(i64),
    /// An index that is no constant scalar, sign-extended or truncated to the index width, times a number of bytes.
    Scaled { index: Value, stride: u64 },
}

impl DataLayout {
    /// The steps of a valid `getelementptr` with this source element type.
    #[inline]
    pub fn gep_steps<'a>(
        &'a self,
        constants: &'a Constants,
        source: Type,
        indices: &'a [Value],
    ) -> impl Iterator<Item = GepStep> + 'a {
        let mut outer: Option<Type> = None;
        let field = self.field_offset(source, indices);
        indices.iter().map(move |&index| {
            if let Some(offset) = field {
                return GepStep::Offset(outer.replace(source).map_or(0, |_| offset));
            }
            if let Some(aggregate) = outer.filter(|ty| ty.is_struct()) {
                let field = constants.splat_element(index).and_then(|field| constants.as_u64(field));
                let field = field.expect("a struct's index is constant");
                outer = aggregate.member(field);
                return GepStep::Offset(self.struct_layout(aggregate).offsets[field as usize] as i64);
            }
            let element = outer.map_or(Some(source), |ty| ty.member(0)).expect("an index steps into an aggregate");
            let in_vector = outer.replace(element).is_some_and(Type::is_vector);
            let stride = || if in_vector { self.store_size(element) } else { self.alloc_size(element) };
            match constants.as_i64(index) {
                Some(0) => GepStep::Offset(0),
                Some(number) => GepStep::Offset(number.wrapping_mul(stride() as i64)),
                None => GepStep::Scaled { index, stride: stride() },
            }
        })
    }

    /// The commonest `getelementptr` names a field of the struct that it points to.
    #[inline]
    fn field_offset(&self, source: Type, indices: &[Value]) -> Option<i64> {
        let &[first, field] = indices else { return None };
        let field = field.as_small_int().filter(|_| first.as_small_int() == Some(0) && source.is_struct())?;
        Some(self.struct_layout(source).offsets[field as usize] as i64)
    }

    /// The offset of a `getelementptr` whose indices are all constant.
    pub fn gep_offset(&self, constants: &Constants, source: Type, indices: &[Value]) -> Option<i64> {
        self.gep_steps(constants, source, indices).try_fold(0i64, |sum, step| match step {
            GepStep::Offset(offset) => Some(sum.wrapping_add(offset)),
            GepStep::Scaled { .. } => None,
        })
    }
}

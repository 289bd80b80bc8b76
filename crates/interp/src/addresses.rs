//! `getelementptr`, with the promises that its flags make.

use irkit_ir::{ApInt, Flags, Type};

use crate::error::Result;
use crate::operations::Operation;
use crate::{Machine, Scalar};

impl Machine<'_> {
    /// One lane's address. `operands` are the base and the indices.
    pub(crate) fn element_pointer(
        &mut self,
        source: Type,
        operation: Operation,
        operands: &[&Scalar],
    ) -> Result<Scalar> {
        let (layout, flags, width) = (self.layout(), operation.flags, operands[0].width());
        if let Some(unknown) = Scalar::tainted(width, operands) {
            return Ok(unknown);
        }
        let index_bits = layout.index_bits(operation.ty.scalar().address_space().unwrap_or(0)).min(64);
        let index_mask = u64::MAX >> (64 - index_bits);
        let fits_signed = |number: i128| (number >> (index_bits - 1)) == (number >> 127);
        let fits_unsigned = |number: i128| (0..=i128::from(index_mask)).contains(&number);

        let mut pointer = operands[0].as_pointer("indexing")?;
        let (mut outer, mut total, mut is_poison) = (None::<Type>, 0i128, false);
        for index in operands[1..].iter().map(|index| index.bits()) {
            let (count, stride) = match outer.filter(|ty| ty.is_struct()) {
                Some(aggregate) => {
                    outer = aggregate.member(index.low_u64());
                    (ApInt::from_u64(index_bits, layout.member_offset(aggregate, index.low_u64())), 1)
                }
                None => {
                    let element =
                        outer.map_or(Some(source), |ty| ty.member(0)).expect("an index steps into an aggregate");
                    let is_lane = outer.replace(element).is_some_and(Type::is_vector);
                    let count = index.sext(index_bits);
                    is_poison |= flags.contains(Flags::NUSW) && count.sext(index.bits()) != *index;
                    (count, if is_lane { layout.store_size(element) } else { layout.alloc_size(element) })
                }
            };
            let offset = i128::from(count.sext(64).low_u64() as i64) * i128::from(stride);
            if offset == 0 {
                continue;
            }
            total = total.wrapping_add(offset);
            let (start, unsigned) =
                (i128::from(pointer.address & index_mask), i128::from(count.low_u64()).saturating_mul(stride.into()));
            is_poison |= flags.contains(Flags::NUSW)
                && !(fits_signed(offset) && fits_signed(total) && fits_unsigned(start + offset));
            is_poison |= flags.contains(Flags::NUW) && !fits_unsigned(start.saturating_add(unsigned));

            let was_null = pointer.is_null();
            let address = pointer.address & !index_mask | pointer.address.wrapping_add(offset as u64) & index_mask;
            let stays_inside;
            (pointer, stays_inside) = self.memory.derive(pointer, address);
            is_poison |= flags.contains(Flags::INBOUNDS) && !stays_inside.unwrap_or(!was_null);
        }
        Ok(if is_poison { Scalar::poison(width) } else { Scalar::pointer(width, pointer) })
    }
}

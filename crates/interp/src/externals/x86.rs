//! The intrinsics of x86 that the optimizer itself brings in.

use super::Table;
use crate::{Datum, Scalar};

pub const TABLE: Table = &[("llvm.x86.sse2.psad.bw llvm.x86.avx2.psad.bw", |_, call| {
    let [left, right] = call.arguments else { return crate::error::unsupported!("this form of @{}", call.name) };
    let sum = |(left, right): (&[Datum], &[Datum])| {
        let bytes: Vec<&Scalar> = left.iter().chain(right).flat_map(Datum::lanes).collect();
        let byte = |datum: &Datum| datum.scalar().bits().to_u64().unwrap_or(0);
        let distances = left.iter().zip(right).map(|(one, other)| byte(one).abs_diff(byte(other)));
        Datum::from(Scalar::tainted(64, &bytes).unwrap_or_else(|| Scalar::int(64, distances.sum::<u64>() as i64)))
    };
    Ok(left.members().chunks(8).zip(right.members().chunks(8)).map(sum).collect())
})];

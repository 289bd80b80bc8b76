//! What is done to machine code above -O0, between selection and allocation.

pub(crate) mod compare_elimination;
pub(crate) mod hoist;
pub(crate) mod shrink_wrap;

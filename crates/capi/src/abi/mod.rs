//! The boundary to C: how functions are exported, and the types in their signatures.
//!
//! `cargo xtask dist` reads the invocations of [`api!`], `handles!` and `enums!` and the items of `records.rs` to make
//! the headers. So a signature may use only the types that are exported from here, and those of `std::ffi`.

mod enums;
pub mod failure;
mod handles;
mod pointers;
mod records;

pub use std::ffi::{c_char, c_int, c_longlong, c_uint, c_ulonglong, c_void};

pub use enums::*;
pub use handles::*;
pub use pointers::{Array, ConstArray, Message, Out, Ref, Str, Text};
pub use records::*;

/// Defines functions for Rust, and exports each under its name to C, for the header that is named first.
///
/// The exported function converts the arguments and the result. It refuses a null handle unless the parameter is an
/// `Option`, and a number that is no member of its enumeration. It turns a panic into a fatal error.
///
/// The pointers that a client passes are trusted to be what LLVM's manual asks for. That is the one assumption under
/// which this crate is sound, and why no Rust code outside it can reach these functions.
macro_rules! api {
    (in $header:literal; $(
        $(#[$meta:meta])* fn $name:ident($($parameter:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block
    )*) => {$(
        $(#[$meta])*
        #[allow(non_snake_case, clippy::too_many_arguments)]
        #[inline]
        pub fn $name($($parameter: $ty),*) $(-> $result)? $body

        const _: () = {
            use $crate::abi::{Returned, failure::guard};

            #[allow(improper_ctypes_definitions)]
            #[unsafe(export_name = stringify!($name))]
            extern "C" fn exported(
                $($parameter: <$ty as $crate::abi::Parameter>::InC),*
            ) $(-> <$result as Returned>::InC)? {
                guard(stringify!($name), || $name($(<$ty as $crate::abi::Parameter>::from_c($parameter)),*).into_c())
            }
        };
    )*};
}
pub(crate) use api;

/// A type that C can pass.
pub trait Parameter {
    type InC;

    fn from_c(value: Self::InC) -> Self;
}

/// A type that C can receive.
pub trait Returned {
    type InC;

    fn into_c(self) -> Self::InC;
}

/// Declares that types are passed as they are.
macro_rules! as_in_c {
    ($($(<$generic:ident>)? for $ty:ty),* $(,)?) => {$(
        impl$(<$generic>)? $crate::abi::Parameter for $ty {
            type InC = Self;

            #[inline]
            fn from_c(value: Self) -> Self {
                value
            }
        }

        impl$(<$generic>)? $crate::abi::Returned for $ty {
            type InC = Self;

            #[inline]
            fn into_c(self) -> Self {
                self
            }
        }
    )*};
}

as_in_c!(for (), for i8, for u8, for u16, for i32, for u32, for i64, for u64, for usize, for f64);
as_in_c!(for Text, for Message);
// Every `Option` in a signature holds a handle or a function, and so is one pointer.
as_in_c!(<T> for Option<T>, <T> for *mut T, <T> for *const T, <T> for Out<T>, <T> for Array<T>, <T> for ConstArray<T>);

/// `LLVMBool`
impl Parameter for bool {
    type InC = c_int;

    #[inline]
    fn from_c(value: c_int) -> bool {
        value != 0
    }
}

impl Returned for bool {
    type InC = c_int;

    #[inline]
    fn into_c(self) -> c_int {
        self.into()
    }
}

impl Parameter for Str {
    type InC = Text;

    #[inline]
    fn from_c(text: Text) -> Str {
        text.up_to_zero()
    }
}

impl<T> Parameter for Ref<T> {
    type InC = Option<Ref<T>>;

    #[inline]
    fn from_c(handle: Option<Ref<T>>) -> Ref<T> {
        handle.expect("a handle is null")
    }
}

impl<T> Returned for Ref<T> {
    type InC = Self;

    #[inline]
    fn into_c(self) -> Self {
        self
    }
}

impl Parameter for Block {
    type InC = Option<Block>;

    #[inline]
    fn from_c(block: Option<Block>) -> Block {
        block.expect("a block is null")
    }
}

impl Returned for Block {
    type InC = Self;

    #[inline]
    fn into_c(self) -> Self {
        self
    }
}

/// The member of an enumeration that has a number. Many have the order of their counterparts in `irkit-ir`.
pub fn in_c<E: Parameter<InC = c_uint>>(number: c_uint) -> E {
    E::from_c(number)
}

/// A result that is a member of an enumeration, or else 0, which is none.
pub struct OrZero<E>(pub Option<E>);

impl<E: Returned<InC = c_uint>> Returned for OrZero<E> {
    type InC = c_uint;

    fn into_c(self) -> c_uint {
        self.0.map_or(0, E::into_c)
    }
}

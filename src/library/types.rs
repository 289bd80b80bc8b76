//! Types, and the names of operations.

use std::fmt;

use irkit_ir::{self as ir, BinaryOp, CastOp, FloatPredicate, IntPredicate, Op};

use super::{Error, Result, lease};

/// The type of a value. Types belong to no module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(super) ir::Type);

impl Type {
    /// The result of a function that returns nothing.
    pub const VOID: Type = Type(ir::Type::VOID);
    /// `i1`, the type of conditions.
    pub const I1: Type = Type(ir::Type::I1);
    /// `i8`
    pub const I8: Type = Type(ir::Type::I8);
    /// `i16`
    pub const I16: Type = Type(ir::Type::I16);
    /// `i32`
    pub const I32: Type = Type(ir::Type::I32);
    /// `i64`
    pub const I64: Type = Type(ir::Type::I64);
    /// `i128`
    pub const I128: Type = Type(ir::Type::I128);
    /// `float`
    pub const F32: Type = Type(ir::Type::FLOAT);
    /// `double`
    pub const F64: Type = Type(ir::Type::DOUBLE);
    /// `ptr`
    pub const PTR: Type = Type(ir::Type::PTR);

    /// `[len x element]`
    pub fn array(element: Type, len: u64) -> Result<Type> {
        Ok(Type(lease().keep(ir::Type::array(element.member()?, len))))
    }

    /// `{ fields }`, laid out as in C.
    pub fn structure(fields: &[Type]) -> Result<Type> {
        Ok(Type(lease().keep(ir::Type::tuple(&fields.iter().map(|field| field.member()).collect::<Result<Vec<_>>>()?))))
    }

    /// The type, if memory or another type can hold it.
    pub(super) fn member(self) -> Result<ir::Type> {
        match self.0 {
            ty if !ty.is_sized() => Err(Error(format!("no value has the type {ty}"))),
            ty if ty.depth() + 1 >= ir::Type::MAX_DEPTH => Err(Error("a type is nested too deeply".into())),
            ty => Ok(ty),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let _lease = lease();
        self.0.fmt(out)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let _lease = lease();
        out.debug_tuple("Type").field(&self.0).finish()
    }
}

/// Declares a public enum whose variants each stand for one inner operation.
macro_rules! operations {
    ($(#[$doc:meta])* $name:ident: $($wrap:path, $inner:ident [$($variant:ident $(= $other:ident)? $text:literal)*])*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[doc = concat!("`", $text, "`")] $variant,)*)*
        }

        impl $name {
            pub(super) fn op(self) -> Op {
                match self {
                    $($(Self::$variant => $wrap(operations!(@ $inner $variant $($other)?)),)*)*
                }
            }
        }
    };
    (@ $inner:ident $variant:ident) => { $inner::$variant };
    (@ $inner:ident $variant:ident $other:ident) => { $inner::$other };
}

operations! {
    /// An operation on two values of one type.
    Binary: Op::Binary, BinaryOp [
        Add "add" Sub "sub" Mul "mul" UDiv "udiv" SDiv "sdiv" URem "urem" SRem "srem" Shl "shl" LShr "lshr" AShr "ashr"
        And "and" Or "or" Xor "xor" FAdd "fadd" FSub "fsub" FMul "fmul" FDiv "fdiv" FRem "frem"
    ]
}

operations! {
    /// A conversion to another type.
    Cast: Op::Cast, CastOp [
        Trunc "trunc" ZExt "zext" SExt "sext" FPToUI "fptoui" FPToSI "fptosi" UIToFP "uitofp" SIToFP "sitofp"
        FPTrunc "fptrunc" FPExt "fpext" PtrToInt "ptrtoint" IntToPtr "inttoptr" BitCast "bitcast"
    ]
}

operations! {
    /// A comparison of integers or pointers, or with an `F` of floats. As in C, only `FNe` holds for a NaN.
    Comparison:
    Op::ICmp, IntPredicate [
        Eq "icmp eq" Ne "icmp ne" Ugt "icmp ugt" Uge "icmp uge" Ult "icmp ult" Ule "icmp ule" Sgt "icmp sgt"
        Sge "icmp sge" Slt "icmp slt" Sle "icmp sle"
    ]
    Op::FCmp, FloatPredicate [
        FEq = Oeq "fcmp oeq" FNe = Une "fcmp une" FGt = Ogt "fcmp ogt" FGe = Oge "fcmp oge" FLt = Olt "fcmp olt"
        FLe = Ole "fcmp ole"
    ]
}

//! The floating-point environment, and trampolines. Both are rare, so a target gives them as assembly text.

use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Align, Type, Value};

use crate::isa::Snippet;
use crate::legalize::Legalizer;

/// No C library's `fenv_t` or `femode_t` is larger.
const SCRATCH: u64 = 32;

impl Legalizer<'_> {
    /// For an intrinsic without a result, the value means nothing.
    pub(super) fn environment_intrinsic(&self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> Option<Value> {
        let scratch = || self.temporary(Type::array(Type::I64, SCRATCH / 8)).0;
        let is_too_large = |ty: Type| ty.is_int() && self.layout.store_size(ty) > SCRATCH;
        if is_too_large(ty) || arguments.iter().any(|&argument| is_too_large(self.type_of(argument))) {
            return None;
        }
        let transfer = |memory: Value| match intrinsic {
            GetFpmode => Some(self.runtime("fegetmode", Type::I32, &[memory])),
            SetFpmode | ResetFpmode => Some(self.runtime("fesetmode", Type::I32, &[memory])),
            _ => self.snippet(Snippet::Intrinsic(intrinsic), Type::VOID, &[memory]),
        };
        match intrinsic {
            GetRounding | SetRounding => {
                self.isa.snippet(Snippet::Intrinsic(intrinsic))?;
                self.snippet(Snippet::Intrinsic(intrinsic), ty, &[&[scratch()], arguments].concat())
            }
            GetFpenv | GetFpmode => {
                let memory = scratch();
                transfer(memory).map(|_| self.load(ty, memory, Align::ONE))
            }
            SetFpenv | SetFpmode => {
                let memory = scratch();
                self.store(arguments[0], memory, Align::ONE);
                transfer(memory)
            }
            ResetFpenv => transfer(scratch()),
            // This address is `FE_DFL_MODE`.
            ResetFpmode => transfer(self.reinterpret(self.int(self.word, -1), Type::PTR)),
            InitTrampoline => self.snippet(Snippet::Intrinsic(intrinsic), ty, arguments),
            AdjustTrampoline => self.isa.snippet(Snippet::Intrinsic(InitTrampoline)).map(|_| arguments[0]),
            _ => None,
        }
    }
}

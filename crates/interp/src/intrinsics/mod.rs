//! Intrinsics. Those that are also functions of the math library are in `externals::math`.

mod integer;
mod memory;
mod vector;

use irkit_ir::{ApInt, Intrinsic};

use crate::error::{Result, undefined};
use crate::{Datum, ExternalCall, Machine, Pointer, Scalar, Stop};

impl Machine<'_> {
    /// `None` if the intrinsic is left to the table of external functions.
    pub(crate) fn intrinsic(&mut self, intrinsic: Intrinsic, call: &ExternalCall) -> Result<Option<Datum>> {
        use Intrinsic::*;
        let arguments = call.arguments;
        if self.memory_intrinsic(intrinsic, call)? {
            return Ok(Some(Datum::Void));
        }
        let done = |result: Result<()>| result.map(|()| Datum::Void);
        let result = match intrinsic {
            Donothing
            | Sideeffect
            | Prefetch
            | Pseudoprobe
            | FakeUse
            | DbgDeclare
            | DbgValue
            | DbgAssign
            | DbgLabel
            | VarAnnotation
            | InvariantEnd
            | ExperimentalNoaliasScopeDecl
            | ClearCache
            | VaEnd
            | ObjcClangArcUse
            | ObjcClangArcNoopUse => Ok(Datum::Void),
            Expect
            | ExpectWithProbability
            | SsaCopy
            | Annotation
            | PtrAnnotation
            | LaunderInvariantGroup
            | StripInvariantGroup
            | ThreadlocalAddress
            | ArithmeticFence => Ok(arguments[0].clone()),
            IsConstant | InvariantStart | Readcyclecounter | Readsteadycounter | Returnaddress => call.int_result(0),
            Vscale | GetRounding | ExperimentalWidenableCondition | AllowRuntimeCheck | AllowUbsanCheck => {
                call.int_result(1)
            }
            // "Unknown" is always a valid answer.
            Objectsize => call.int_result(if call.unsigned(1)? == 0 { -1 } else { 0 }),
            Assume if arguments[0].scalar().defined("llvm.assume of")?.is_zero() => {
                undefined!("an assumption is false")
            }
            Assume => Ok(Datum::Void),
            Trap | Debugtrap | Ubsantrap => Err(Stop::Abort(intrinsic.name().into())),

            // The saved state is the number of the frame's allocations, made non-null.
            Stacksave => call.int_result(self.frame().allocations.len() as i64 + 1),
            Stackrestore => {
                self.restore_stack(call.unsigned(0)?.saturating_sub(1) as usize);
                Ok(Datum::Void)
            }
            LoadRelative => {
                let base = call.pointer(0)?;
                let offset = self.load_int(base.plus(call.signed(1)? as u64), irkit_ir::Type::I32)?;
                call.pointer_result(Pointer::at(base.address.wrapping_add_signed(offset)))
            }
            Ptrmask => Datum::lanewise(arguments, |x| match Scalar::tainted(x[0].width(), x) {
                Some(unknown) => Ok(unknown),
                None => {
                    let (pointer, mask) = (x[0].as_pointer("mask of")?, x[1].bits().not().zext(64).not());
                    Ok(Scalar::pointer(x[0].width(), Pointer { address: pointer.address & mask.low_u64(), ..pointer }))
                }
            }),
            VaStart => done(self.start_variadic(call.pointer(0)?)),
            VaCopy => done(self.copy_variadic(call.pointer(0)?, call.pointer(1)?)),
            EhTypeidFor => call.int_result(self.selector(call.pointer(0)?)),

            IsFpclass => Datum::lanewise(arguments, |x| {
                let is_in_class = x[0].as_float(call.types[0])?.class() & x[1].bits().low_u64() != 0;
                Ok(Scalar::tainted(1, x).unwrap_or(is_in_class.into()))
            }),
            FptosiSat | FptouiSat => Datum::lanewise(arguments, |x| saturate(call, intrinsic == FptosiSat, x[0])),
            _ => match integer::apply(intrinsic, call) {
                Some(result) => result,
                None => return self.vector_intrinsic(intrinsic, call),
            },
        };
        result.map(Some)
    }
}

fn saturate(call: &ExternalCall, signed: bool, value: &Scalar) -> Result<Scalar> {
    let (width, number) = (call.lane_width(), value.as_float(call.types[0])?);
    let limit = || match (signed, number.is_negative()) {
        _ if number.is_nan() => ApInt::zero(width),
        (true, true) => ApInt::signed_min(width),
        (true, false) => ApInt::signed_max(width),
        (false, true) => ApInt::zero(width),
        (false, false) => ApInt::all_ones(width),
    };
    Ok(Scalar::tainted(width, &[value]).unwrap_or_else(|| number.to_int(width, signed).unwrap_or_else(limit).into()))
}

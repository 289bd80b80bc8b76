//! Intrinsics. Those that are also functions of the math library are in `externals::math`.

mod integer;
mod vector;

use irkit_ir::{ApInt, Intrinsic};

use crate::error::{Result, undefined};
use crate::{Byte, Datum, ExternalCall, Machine, Pointer, Region, Scalar, Stop};

impl Machine<'_> {
    /// `None` if the intrinsic is left to the table of external functions.
    pub(crate) fn intrinsic(&mut self, intrinsic: Intrinsic, call: &ExternalCall) -> Result<Option<Datum>> {
        use Intrinsic::*;
        let arguments = call.arguments;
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

            Memcpy
            | MemcpyInline
            | MemcpyElementUnorderedAtomic
            | Memmove
            | MemmoveElementUnorderedAtomic
            | Memset
            | MemsetInline
            | MemsetElementUnorderedAtomic
                if call.unsigned(2)? == 0 =>
            {
                Ok(Datum::Void)
            }
            Memcpy | MemcpyInline | MemcpyElementUnorderedAtomic => {
                done(self.memory.copy_disjoint(call.pointer(0)?, call.pointer(1)?, call.unsigned(2)?))
            }
            Memmove | MemmoveElementUnorderedAtomic => {
                done(self.memory.copy(call.pointer(0)?, call.pointer(1)?, call.unsigned(2)?))
            }
            Memset | MemsetInline | MemsetElementUnorderedAtomic => {
                let cells = self.memory.writable(call.pointer(0)?, call.unsigned(2)?)?;
                crate::encoding::encode(call.layout, call.types[1], &arguments[1], cells);
                cells.fill(cells[0]);
                Ok(Datum::Void)
            }
            ExperimentalMemsetPattern => {
                let stride = call.layout.alloc_size(call.types[1]);
                done((0..call.unsigned(2)?).try_for_each(|index| {
                    self.store(call.pointer(0)?.plus(index * stride), call.types[1], &arguments[1])
                }))
            }
            LifetimeStart => done(self.set_lifetime(arguments.last(), Region::Stack, Byte::UNDEFINED)),
            LifetimeEnd => done(self.set_lifetime(arguments.last(), Region::ExpiredStack, Byte::POISON)),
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

    fn set_lifetime(&mut self, object: Option<&Datum>, region: Region, content: Byte) -> Result<()> {
        let pointer = object.and_then(|object| object.scalar().as_pointer("").ok());
        let Some(extent) = pointer.and_then(|pointer| self.memory.extent(pointer)) else { return Ok(()) };
        if matches!(extent.region, Region::Stack | Region::ExpiredStack) {
            self.memory.set_region(extent.start, Region::Stack);
            self.memory.writable(Pointer::at(extent.start), extent.size)?.fill(content);
            self.memory.set_region(extent.start, region);
        }
        Ok(())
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

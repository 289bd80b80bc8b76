//! Verifying objects, and generating code for them.

use anyhow::{Context as _, Result, anyhow, bail};
use irkit::internal::{Machine, Product};
use irkit_ir::verify::{self, BodyVerifier, VerifyError};
use irkit_ir::{self as ir, CastOp, Linkage, Op, Position, Symbol, Type};

use super::{Lowering, session, stack_maps};
use crate::model::{Module, Name, Value};

impl Lowering {
    fn check(&self, verdict: impl FnOnce(&ir::Module) -> Result<(), VerifyError>) -> Result<()> {
        match &self.fault {
            Some(fault) => bail!("{fault}"),
            None => verdict(&self.flat).map_err(|error| anyhow!(self.describe(&error))),
        }
    }

    /// The reason, and the instruction at fault, since a client has no source text to be pointed to.
    fn describe(&self, error: &VerifyError) -> String {
        let reason = error.describe(&self.flat);
        let verify::Place::Inst(id, inst) = error.place else { return reason };
        let text = self.flat.body(id).map(|body| irkit_text::print_instruction(&self.flat, id, body, inst));
        format!("{reason}\n  {}", String::from_utf8_lossy(&text.unwrap_or_default()))
    }

    pub(super) fn require_valid_code(&self) -> Result<()> {
        self.check(verify_code).context("the module is invalid")
    }

    /// Makes sure that passes and code generators can rely on the module, and returns warnings. LLVM's do not verify,
    /// so clients get away with some faults that have only one reading, and those are mended: the intrinsics of older
    /// releases, a result of the wrong width, and broken debug information, which is dropped.
    pub(super) fn make_reliable(&mut self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        if let Err(error) = self.require_valid_code() {
            warnings.extend(convert_results(&mut self.flat));
            if irkit_upgrade::upgrade(&mut self.flat, irkit_upgrade::Age::Current).is_err() {
                return Err(error);
            }
            self.require_valid_code()?;
        }
        if let Err(error) = self.check(verify::verify_debug_info) {
            irkit_upgrade::strip_debug_info(&mut self.flat);
            self.check(verify::verify_debug_info).context("the module is invalid")?;
            warnings.push(format!("ignoring debug information, since it is invalid: {error}"));
        }
        Ok(warnings)
    }
}

/// Where a function returns a pointer or integer in the place of another, the caller finds it in the same register.
/// This says so with casts, and returns a warning for each.
fn convert_results(module: &mut ir::Module) -> Vec<String> {
    let mut warnings = Vec::new();
    let is_in_register = |ty: Type| ty == Type::PTR || ty.int_bits().is_some_and(|bits| bits <= 64);
    for id in module.defined_functions().collect::<Vec<_>>() {
        let (name, wanted) = (module[id].name(), module[id].signature().result);
        let Some(body) = module.body_mut(id).filter(|_| is_in_register(wanted)) else { continue };
        for ret in body.all_insts().filter(|&inst| body[inst].op == Op::Ret).collect::<Vec<_>>() {
            let &[mut value] = body.operands(ret) else { continue };
            let found = body.type_of(value);
            if found == wanted || !is_in_register(found) {
                continue;
            }
            let widening = if found.is_pointer() { CastOp::PtrToInt } else { CastOp::ZExt };
            let narrowing = if wanted.is_pointer() { CastOp::IntToPtr } else { CastOp::Trunc };
            for (op, ty) in [(widening, Type::I64), (narrowing, wanted)] {
                if body.type_of(value) != ty {
                    let cast = body.create(Op::Cast(op), ty, &[value]);
                    body.insert(Position::Before(ret), cast);
                    value = cast.into();
                }
            }
            body.set_operands(ret, &[value]);
            warnings.push(format!("@{name} is invalid: it returns {found}, which is converted to {wanted}"));
        }
    }
    warnings
}

fn verify_code(module: &ir::Module) -> Result<(), VerifyError> {
    verify::verify_globals(module)?;
    let mut verifier = BodyVerifier::new(module);
    module.defined_functions().try_for_each(|id| module.body(id).map_or(Ok(()), |body| verifier.verify(id, body)))
}

pub fn verify_module(module: Module) -> Result<(), String> {
    session(|| Lowering::whole(module).check(verify::verify_module))
}

pub fn verify_function(function: Value) -> Result<(), String> {
    session(|| {
        let mut lowering = Lowering::around(function);
        lowering.define(function);
        lowering.finish();
        lowering.check(verify_code)
    })
}

/// The data layout of code for a triple.
pub fn layout_of_triple(triple: &[u8]) -> String {
    irkit_platform::implied_layout(triple).unwrap_or_default()
}

pub struct Request<'a> {
    pub machine: &'a Machine,
    pub triple: &'a [u8],
    pub product: Product,
    /// Definitions that are to be left out, since another module has them.
    pub superseded: &'a [Name],
    /// Private globals get symbols too, so that they can be looked up.
    pub names_everything: bool,
    pub keeps_frame_pointers: bool,
}

impl<'a> Request<'a> {
    pub fn new(machine: &'a Machine, triple: &'a [u8], product: Product) -> Request<'a> {
        Request { machine, triple, product, superseded: &[], names_everything: false, keeps_frame_pointers: false }
    }
}

/// An object file or assembly text. The module stays as it is.
pub fn compile(module: Module, request: &Request) -> Result<Vec<u8>, String> {
    let (code, warnings) = session(|| {
        let mut lowering = Lowering::within(module);
        lowering.keeps_local_names = false;
        let mut lowering = lowering.everything();
        lowering.flat.triple = Symbol::new(request.triple);
        let warnings = lowering.make_reliable()?;
        let flat = &mut lowering.flat;
        adjust(flat, request);
        stack_maps::expand(flat)?;
        Ok((request.machine.generate(flat, request.product)?, warnings))
    })?;
    warnings.into_iter().for_each(|warning| module.context.warn(warning));
    Ok(code)
}

fn adjust(module: &mut ir::Module, request: &Request) {
    for name in request.superseded {
        module.find(name).inspect(|&id| module.make_declaration(id));
    }
    for global in module.globals_mut() {
        if request.names_everything && global.linkage == Linkage::Private {
            global.linkage = Linkage::Internal;
        }
        if let Some(function) =
            global.as_function_mut().filter(|function| function.defined && request.keeps_frame_pointers)
        {
            let attributes = function.attrs.function().with_string(Symbol::new("frame-pointer"), Symbol::new("all"));
            function.attrs = function.attrs.with_function(attributes);
        }
    }
}

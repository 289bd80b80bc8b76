//! Inline assembly, and the intrinsics of a target, which become assembly of one instruction.

use irkit_ir::{AttrList, CallSiteData, Constant, InlineAsm, Op, Type, Value};

use super::forms::lane_count;
use super::{Legalizer, Outcome, Site, Values};
use crate::isa::{Snippet, TargetIntrinsic};
use crate::{Result, unsupported};

impl Legalizer<'_> {
    pub(super) fn assembly(&self, site: &Site) -> Result<Outcome> {
        if let Some(outcome) = self.rewrite_assembly_operands(site)? {
            return Ok(outcome);
        }
        if let Some(Constant::InlineAsm(assembly)) = self.constants.pooled(site.operands[0])
            && let Some(outcome) = self.fit_assembly(site, assembly)?
        {
            return Ok(outcome);
        }
        let results = site.ty.as_struct().map_or(std::slice::from_ref(&site.ty), |tuple| &tuple.fields);
        let mut types = results.iter().copied().chain(site.operands.iter().map(|&operand| self.type_of(operand)));
        if let Some(ty) = types.find(|&ty| !self.is_legal(ty)) {
            unsupported!("an operand of the type {ty} in inline assembly");
        }
        if site.ty.is_struct() {
            self.keep_tuple(site.inst);
        }
        Ok(Outcome::Kept)
    }

    pub(super) fn snippet(&self, snippet: Snippet, result: Type, arguments: &[Value]) -> Option<Value> {
        let (text, constraints) = self.isa.snippet(snippet)?;
        let (text, constraints) = (text.into_bytes().into(), constraints.into_bytes().into());
        let assembly = InlineAsm {
            text,
            constraints,
            side_effects: true,
            align_stack: false,
            intel_dialect: false,
            can_unwind: false,
        };
        Some(self.call_assembly(assembly, result, arguments))
    }

    pub(super) fn call_assembly(&self, assembly: InlineAsm, result: Type, arguments: &[Value]) -> Value {
        self.call_assembly_with(assembly, AttrList::EMPTY, result, arguments)
    }

    pub(super) fn call_assembly_with(
        &self,
        assembly: InlineAsm,
        attrs: AttrList,
        result: Type,
        arguments: &[Value],
    ) -> Value {
        let params: Vec<Type> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let site = CallSiteData { attrs, ..CallSiteData::new(Type::function(result, &params, false)) };
        let callee = self.constants.add(Constant::InlineAsm(Box::new(assembly)));
        self.build(|builder| builder.call(site.intern(), callee, arguments))
    }

    pub(super) fn target_intrinsic(&self, site: &Site, name: &str, arguments: &[Value]) -> Option<Outcome> {
        let TargetIntrinsic { assembly, is_doubled } =
            self.isa.constraints().intrinsic(name).filter(|_| matches!(site.op, Op::Call(_)))?;
        let count = |kind: &[u8]| {
            assembly
                .constraints
                .split(|&byte| byte == b',')
                .filter(|constraint| constraint.first().is_some_and(|first| kind.contains(first)))
                .count()
        };
        let inputs =
            assembly.constraints.split(|&byte| byte == b',').filter(|constraint| !constraint.is_empty()).count()
                - count(b"=~");
        let parts = if is_doubled && site.ty.is_vector() { (self.layout.bits(site.ty) / 128).max(2) as u32 } else { 2 };
        // Nothing has checked the declaration.
        if inputs != arguments.len()
            || count(b"=") != site.ty.as_struct().map_or(usize::from(site.ty != Type::VOID), |tuple| tuple.fields.len())
            || site.ty.is_aggregate() && count(b"=") < 2
            || is_doubled && site.ty.lanes().is_none_or(|lanes| lanes % parts != 0)
        {
            return None;
        }
        if !is_doubled {
            let value = self.call_assembly(assembly, site.ty, arguments);
            return Some(if site.ty == Type::VOID { Outcome::Removed } else { Outcome::Replaced(value) });
        }
        let piece = |index: u32| {
            let part = |&argument: &Value| match self.type_of(argument) {
                ty if ty.is_vector() && self.layout.bits(ty) == self.layout.bits(site.ty) => {
                    self.slice(argument, index * lane_count(ty) / parts, lane_count(ty) / parts)
                }
                _ => argument,
            };
            self.call_assembly(
                assembly.clone(),
                Type::vector(site.ty.scalar(), lane_count(site.ty) / parts),
                &arguments.iter().map(part).collect::<Values>(),
            )
        };
        Some(Outcome::Replaced(self.concatenate(site.ty, &(0..parts).map(piece).collect::<Values>())))
    }
}

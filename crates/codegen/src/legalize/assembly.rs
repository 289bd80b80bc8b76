//! Inline assembly, and the snippets of a target.

use irkit_ir::{AttrList, CallSiteData, Constant, InlineAsm, Type, Value};

use super::{Legalizer, Outcome, Site};
use crate::isa::Snippet;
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
        Some(self.call_template(self.isa.snippet(snippet)?, result, arguments))
    }

    pub(super) fn call_template(
        &self,
        (text, constraints): (String, String),
        result: Type,
        arguments: &[Value],
    ) -> Value {
        let (text, constraints) = (text.into_bytes().into(), constraints.into_bytes().into());
        let assembly = InlineAsm {
            text,
            constraints,
            side_effects: true,
            align_stack: false,
            intel_dialect: false,
            can_unwind: false,
        };
        self.call_assembly(assembly, result, arguments)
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
}

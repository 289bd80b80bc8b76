//! Passes that print what the analyses find, for tests and for people who wonder why a pair has stayed.

use std::fmt::Write;

use irkit_ir::{Body, Op, Value};
use rustc_hash::FxHashSet;

use super::alias::Alias;
use super::code::Code;
use super::runtime::Naming;
use crate::{Context, FunctionPass};

/// The values that a function mentions and that have names, in the order in which it first does.
fn named_values(code: &Code) -> Vec<(String, Value)> {
    let body = &*code.body;
    let mentioned = body.all_insts().flat_map(|inst| [inst.into()].into_iter().chain(body.operands(inst).to_vec()));
    let (values, mut seen) = (body.arguments().map(Value::from).chain(mentioned), FxHashSet::default());
    values
        .filter(|&value| value.as_block().is_none() && seen.insert(value))
        .map(|value| (code.global_at(value).map_or(body.name(value), |global| global.name().as_bytes()), value))
        .filter(|(name, _)| !name.is_empty())
        .map(|(name, value)| (String::from_utf8_lossy(name).replace('\x01', ""), value))
        .collect()
}

/// Each two values, with the one first whose name sorts first.
fn pairs(named: &[(String, Value)]) -> impl Iterator<Item = [&(String, Value); 2]> {
    named.iter().flat_map(|first| named.iter().filter(|second| first.0 < second.0).map(move |second| [first, second]))
}

/// `pa-eval`: prints for each two named values of a function whether they are related.
#[derive(Clone)]
pub struct ProvenanceReport;

impl FunctionPass for ProvenanceReport {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (code, mut text) = (Code::with_naming(context, body, Naming::Intrinsic), String::new());
        for [first, second] in pairs(&named_values(&code)) {
            let negation = if code.are_related(&code.origins(first.1), &code.origins(second.1)) { "" } else { "not " };
            _ = writeln!(text, "{} and {} are {negation}related.", first.0, second.0);
        }
        context.print(&text);
        false
    }
}

/// `objc-arc-aa-eval`: prints for each two named addresses that a function reads or writes whether they are the same,
/// and for each direct call whether it may write memory.
#[derive(Clone)]
pub struct AliasReport;

impl FunctionPass for AliasReport {
    fn run(&mut self, context: &mut Context, body: &mut Body) -> bool {
        let (code, mut text) = (Code::with_naming(context, body, Naming::Intrinsic), String::new());
        let accesses = code.body.all_insts().filter(|&inst| matches!(code.body[inst].op, Op::Load(_) | Op::Store(_)));
        let addresses: FxHashSet<Value> = accesses.flat_map(|inst| code.body.operands(inst).last().copied()).collect();
        let mut named = named_values(&code);
        named.retain(|(_, value)| addresses.contains(value));
        for [first, second] in pairs(&named) {
            let verdict = match code.alias(first.1, second.1) {
                Alias::No => "are apart",
                Alias::May => "may overlap",
                Alias::Must => "are the same",
            };
            _ = writeln!(text, "{} and {} {verdict}.", first.0, second.0);
        }
        for call in code.body.all_insts().filter(|&inst| !code.callee_name(inst).is_empty()) {
            let verdict = if code.may_write_memory(call) { "may write memory" } else { "writes no memory" };
            _ = writeln!(text, "{} {verdict}.", String::from_utf8_lossy(code.callee_name(call)));
        }
        context.print(&text);
        false
    }
}

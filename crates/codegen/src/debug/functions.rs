//! The entries of functions: their declarations, their code, and the blocks, inlined calls and variables in that.

use gimli::constants::*;
use gimli::write::{Address, AttributeValue, Expression, Range, RangeList, UnitEntryId};
use irkit_ir::NodeKind;
use irkit_ir::metadata::dwarf::{SUBPROGRAM_DEFINITION, SUBPROGRAM_LOCAL, SUBPROGRAM_MAIN, SUBPROGRAM_VIRTUALITY};
use rustc_hash::FxHashSet;

use super::entries::Entries;
use super::lines::Addresses;
use super::nodes::{View, flag};
use super::trace::{Scope, Trace, Variable};

pub struct Placed {
    pub trace: Trace,
    pub addresses: Addresses,
}

fn range(addresses: &Addresses, rows: &std::ops::Range<usize>) -> Range {
    let begin = addresses.of(rows.start);
    match addresses.distance(rows.start, rows.end) {
        Some(length) => Range::StartLength { begin, length },
        None => Range::StartEnd { begin, end: addresses.of(rows.end) },
    }
}

impl<'a> Entries<'a> {
    pub fn fill_subprogram(&mut self, entry: UnitEntryId, view: View<'a>) {
        let (flags, declaration) = (view.number("spFlags"), view.node("declaration"));
        let is_definition = flags & SUBPROGRAM_DEFINITION != 0;
        if let Some(signature) = view.node("type") {
            self.fill_signature(entry, signature, !is_definition);
        }
        view.list("retainedNodes")
            .filter(|node| node.kind() != NodeKind::LocalVariable)
            .for_each(|node| self.add_retained(node));
        if let Some(declaration) = declaration {
            self.refer(entry, DW_AT_specification, Some(declaration));
            self.set_position(entry, view);
            if declaration.text("linkageName") != view.text("linkageName") {
                self.set_text(entry, DW_AT_linkage_name, view.text("linkageName"));
            }
            return self.add_template_parameters(entry, view.list("templateParams"));
        }
        self.fill_common(entry, view);
        self.set_flag(entry, DW_AT_declaration, !is_definition);
        self.set_flag(entry, DW_AT_external, flags & SUBPROGRAM_LOCAL == 0);
        self.set_flag(entry, DW_AT_main_subprogram, flags & SUBPROGRAM_MAIN != 0);
        if flags & SUBPROGRAM_VIRTUALITY != 0 {
            let virtuality = DwVirtuality((flags & SUBPROGRAM_VIRTUALITY) as u8);
            // Debuggers look for exactly this operation, and not for a shorter one.
            let mut index = vec![DW_OP_constu.0];
            irkit_emit::leb128::unsigned(&mut index, view.number("virtualIndex"))
                .expect("writing to memory cannot fail");
            self.set(entry, DW_AT_virtuality, AttributeValue::Virtuality(virtuality));
            self.set(entry, DW_AT_vtable_elem_location, AttributeValue::Exprloc(Expression::raw(index)));
            self.refer(entry, DW_AT_containing_type, view.node("containingType"));
        }
    }

    fn set_ranges(&mut self, entry: UnitEntryId, ranges: Vec<Range>) {
        let (begin, end) = match ranges[..] {
            [Range::StartLength { begin, length }] => (begin, AttributeValue::Udata(length)),
            [Range::StartEnd { begin, end }] => (begin, AttributeValue::Address(end)),
            _ => {
                let list = self.unit.ranges.add(RangeList(ranges));
                return self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(list));
            }
        };
        self.set(entry, DW_AT_low_pc, AttributeValue::Address(begin));
        self.set(entry, DW_AT_high_pc, end);
    }

    pub fn add_functions(&mut self, functions: &[Placed]) {
        let calls = functions.iter().flat_map(|function| &function.trace.scopes[1..]);
        let mut shared: FxHashSet<_> = calls.map(|scope| scope.node).collect();
        let (root, mut ranges) = (self.unit.root(), Vec::new());
        for function in functions {
            let subprogram = View::of(self.module, function.trace.scopes[0].node);
            let Some(mut entry) = subprogram.and_then(|view| self.entry(view)) else { continue };
            // The entry of a function that is also inlined is abstract, and its code gets another.
            if !shared.insert(function.trace.scopes[0].node) {
                let origin = std::mem::replace(&mut entry, self.unit.add(root, DW_TAG_subprogram));
                self.set(entry, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
            }
            let whole = range(&function.addresses, &(0..function.trace.rows.len()));
            ranges.push(whole.clone());
            self.set_ranges(entry, vec![whole]);
            self.add_scopes(entry, function);
        }
        if !ranges.is_empty() {
            // All ranges are absolute, so the unit's base address is zero.
            let list = self.unit.ranges.add(RangeList(ranges));
            self.set(root, DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            self.set(root, DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
    }

    fn add_scopes(&mut self, function: UnitEntryId, Placed { trace, addresses }: &Placed) {
        let mut variables: Vec<Vec<&Variable>> = vec![Vec::new(); trace.scopes.len()];
        trace.variables.iter().for_each(|variable| variables[variable.scope].push(variable));
        let mut entries = Vec::with_capacity(trace.scopes.len());
        for (scope, variables) in trace.scopes.iter().zip(variables) {
            let parent = entries.get(scope.parent).copied();
            let entry =
                parent.map_or(function, |parent| self.add_scope(parent, scope, addresses, !variables.is_empty()));
            variables.into_iter().for_each(|variable| self.add_variable(entry, variable));
            entries.push(entry);
        }
    }

    /// Returns the entry that the scope's contents go to, which for a block without variables is its parent.
    fn add_scope(
        &mut self,
        parent: UnitEntryId,
        scope: &Scope,
        addresses: &Addresses,
        has_variables: bool,
    ) -> UnitEntryId {
        let Some(view) = View::of(self.module, scope.node) else { return parent };
        let entry = match scope.inlined_at.and_then(|call| View::of(self.module, call)) {
            Some(call) if view.kind() == NodeKind::Subprogram => {
                let Some(origin) = self.entry(view) else { return parent };
                let entry = self.unit.add(parent, DW_TAG_inlined_subroutine);
                self.set(origin, DW_AT_inline, AttributeValue::Inline(DW_INL_inlined));
                self.set(entry, DW_AT_abstract_origin, AttributeValue::UnitRef(origin));
                self.set_file(entry, DW_AT_call_file, call.node("scope").unwrap_or(call));
                self.set_number(entry, DW_AT_call_line, call.number("line"));
                self.set_number(entry, DW_AT_call_column, call.number("column"));
                entry
            }
            _ if has_variables => self.unit.add(parent, DW_TAG_lexical_block),
            _ => return parent,
        };
        self.set_ranges(entry, scope.rows.iter().map(|rows| range(addresses, rows)).collect());
        entry
    }

    fn add_variable(&mut self, scope: UnitEntryId, variable: &Variable) {
        let Some(view) = View::of(self.module, variable.node) else { return };
        let entry =
            self.unit.add(scope, if variable.argument == 0 { DW_TAG_variable } else { DW_TAG_formal_parameter });
        // The bound of an array may refer to it.
        self.known.insert(variable.node, entry);
        self.fill_common(entry, view);
        self.refer(entry, DW_AT_type, view.node("type"));
        if let Some(location) = &variable.location {
            self.set(entry, DW_AT_location, AttributeValue::Exprloc(location.clone()));
        }
        if view.number("flags") & flag::OBJECT_POINTER != 0 {
            self.set(scope, DW_AT_object_pointer, AttributeValue::UnitRef(entry));
        }
    }
}

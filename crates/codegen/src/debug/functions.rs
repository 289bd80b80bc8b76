//! The entries of functions: their declarations, their code, and the blocks, inlined calls and variables in that.

use gimli::constants::*;
use gimli::write::Address;
use irkit_ir::NodeKind;
use irkit_ir::metadata::dwarf::{SUBPROGRAM_DEFINITION, SUBPROGRAM_LOCAL, SUBPROGRAM_MAIN, SUBPROGRAM_VIRTUALITY};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::entries::Entries;
use super::expression::Expression;
use super::lines::Addresses;
use super::nodes::{View, flag};
use super::sections::Range;
use super::trace::{Scope, Trace, Variable};
use super::tree::{Attribute, Entry};

pub struct Placed {
    pub trace: Trace,
    pub addresses: Addresses,
}

fn range(addresses: &Addresses, rows: &std::ops::Range<usize>) -> Range {
    Range { begin: addresses.of(rows.start), end: addresses.of(rows.end) }
}

impl<'a> Entries<'a> {
    pub fn fill_subprogram(&mut self, entry: Entry, view: View<'a>) {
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
            if declaration.field("linkageName") != view.field("linkageName") {
                self.set_text(entry, DW_AT_linkage_name, view.field("linkageName"));
            }
            return self.add_template_parameters(entry, view.list("templateParams"));
        }
        self.fill_common(entry, view);
        self.set_flag(entry, DW_AT_declaration, !is_definition);
        self.set_flag(entry, DW_AT_external, flags & SUBPROGRAM_LOCAL == 0);
        self.set_flag(entry, DW_AT_main_subprogram, flags & SUBPROGRAM_MAIN != 0);
        if flags & SUBPROGRAM_VIRTUALITY != 0 {
            let index = Expression::default().with_number(DW_OP_constu, view.number("virtualIndex"));
            self.set_number(entry, DW_AT_virtuality, flags & SUBPROGRAM_VIRTUALITY);
            self.set(entry, DW_AT_vtable_elem_location, Attribute::Expression(index));
            self.refer(entry, DW_AT_containing_type, view.node("containingType"));
        }
    }

    fn set_ranges(&mut self, entry: Entry, ranges: &[Range]) {
        let &[only] = ranges else { return self.tree.set(entry, DW_AT_ranges, self.sections.ranges(ranges)) };
        self.set(entry, DW_AT_low_pc, Attribute::Address(only.begin));
        self.set(entry, DW_AT_high_pc, only.length().map_or(Attribute::Address(only.end), Attribute::Unsigned));
    }

    pub fn add_functions(&mut self, functions: &[Placed]) {
        let calls = functions.iter().flat_map(|function| &function.trace.scopes[1..]);
        let mut shared: FxHashSet<_> = calls.map(|scope| scope.node).collect();
        let (root, mut ranges) = (self.tree.root, Vec::new());
        for function in functions {
            let subprogram = View::of(self.module, function.trace.scopes[0].node);
            let Some(mut entry) = subprogram.and_then(|view| self.entry(view)) else { continue };
            // The entry of a function that is also inlined is abstract, and its code gets another.
            if !shared.insert(function.trace.scopes[0].node) {
                let origin = std::mem::replace(&mut entry, self.tree.add(root, DW_TAG_subprogram));
                self.set(entry, DW_AT_abstract_origin, Attribute::Entry(origin));
            }
            let whole = range(&function.addresses, &(0..function.trace.rows.len()));
            ranges.push(whole);
            self.set_ranges(entry, &[whole]);
            self.add_scopes(entry, function);
        }
        if !ranges.is_empty() {
            // All ranges are absolute, so the unit's base address is zero.
            self.set(root, DW_AT_low_pc, Attribute::Address(Address::Constant(0)));
            self.tree.set(root, DW_AT_ranges, self.sections.ranges(&ranges));
        }
    }

    fn add_scopes(&mut self, function: Entry, Placed { trace, addresses }: &Placed) {
        let mut rest = &trace.variables[..];
        let mut entries = Vec::with_capacity(trace.scopes.len());
        for (number, scope) in trace.scopes.iter().enumerate() {
            let variables;
            (variables, rest) = rest.split_at(rest.iter().take_while(|variable| variable.scope == number).count());
            let parent = entries.get(scope.parent).copied();
            let entry =
                parent.map_or(function, |parent| self.add_scope(parent, scope, addresses, !variables.is_empty()));
            variables.iter().for_each(|variable| self.add_variable(entry, variable));
            entries.push(entry);
        }
    }

    /// Returns the entry that the scope's contents go to, which for a block without variables is its parent.
    fn add_scope(&mut self, parent: Entry, scope: &Scope, addresses: &Addresses, has_variables: bool) -> Entry {
        let Some(view) = View::of(self.module, scope.node) else { return parent };
        let entry = match scope.inlined_at.and_then(|call| View::of(self.module, call)) {
            Some(call) if view.kind() == NodeKind::Subprogram => {
                let Some(origin) = self.entry(view) else { return parent };
                let entry = self.tree.add(parent, DW_TAG_inlined_subroutine);
                self.set_number(origin, DW_AT_inline, DW_INL_inlined.0.into());
                self.set(entry, DW_AT_abstract_origin, Attribute::Entry(origin));
                self.set_file(entry, DW_AT_call_file, call.node("scope").unwrap_or(call));
                self.set_number(entry, DW_AT_call_line, call.number("line"));
                self.set_number(entry, DW_AT_call_column, call.number("column"));
                entry
            }
            _ if has_variables => self.tree.add(parent, DW_TAG_lexical_block),
            _ => return parent,
        };
        self.set_ranges(entry, &scope.rows.iter().map(|rows| range(addresses, rows)).collect::<SmallVec<[_; 8]>>());
        entry
    }

    fn add_variable(&mut self, scope: Entry, variable: &Variable) {
        let Some(view) = View::of(self.module, variable.node) else { return };
        let entry =
            self.tree.add(scope, if variable.argument == 0 { DW_TAG_variable } else { DW_TAG_formal_parameter });
        // The bound of an array may refer to it.
        self.remember(variable.node, entry);
        self.fill_common(entry, view);
        self.refer(entry, DW_AT_type, view.node("type"));
        if let Some(location) = &variable.location {
            self.set(entry, DW_AT_location, Attribute::Expression(location.clone()));
        }
        if view.number("flags") & flag::OBJECT_POINTER != 0 {
            self.set(scope, DW_AT_object_pointer, Attribute::Entry(entry));
        }
    }
}

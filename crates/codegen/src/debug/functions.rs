//! The entries of functions: their declarations, their code, and the blocks, inlined calls and variables in that.

use gimli::constants::*;

use irkit_ir::metadata::dwarf::{SUBPROGRAM_DEFINITION, SUBPROGRAM_LOCAL, SUBPROGRAM_MAIN, SUBPROGRAM_VIRTUALITY};
use irkit_ir::{GlobalId, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::entries::Entries;
use super::expression::Expression;
use super::lines::Addresses;
use super::lists::Range;
use super::nodes::{View, attached, flag};
use super::trace::{CallSite, Location, Scope, Trace, Variable};
use super::tree::{Attribute, Entry};

pub struct Placed {
    pub trace: Trace,
    pub addresses: Addresses,
}

impl Placed {
    fn range(&self, rows: &std::ops::Range<usize>) -> Range {
        let [begin, end] = [rows.start, rows.end].map(|row| self.addresses.of(self.trace.edge_of(row)));
        Range { begin, end }
    }
}

impl<'a> Entries<'a> {
    pub fn fill_subprogram(&mut self, entry: Entry, view: View<'a>) {
        let (flags, declaration) = (view.number("spFlags"), view.node("declaration"));
        let is_definition = flags & SUBPROGRAM_DEFINITION != 0;
        if let Some(signature) = view.node("type") {
            self.fill_signature(entry, signature, !is_definition);
        }
        view.list("retainedNodes")
            .filter(|node| !matches!(node.kind(), NodeKind::LocalVariable | NodeKind::Label))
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

    /// Returns the code of each.
    pub fn add_functions(&mut self, functions: &[Placed]) -> Vec<Range> {
        let calls = functions.iter().flat_map(|function| &function.trace.scopes[1..]);
        let mut shared: FxHashSet<_> = calls.map(|scope| scope.node).collect();
        let (root, mut ranges, mut entries) = (self.tree.root, Vec::new(), FxHashMap::default());
        for function in functions {
            let subprogram = View::of(self.module, function.trace.scopes[0].node);
            let Some(mut entry) = subprogram.and_then(|view| self.entry(view)) else { continue };
            // The entry of a function that is also inlined is abstract, and its code gets another.
            if !shared.insert(function.trace.scopes[0].node) {
                let origin = std::mem::replace(&mut entry, self.tree.add(root, DW_TAG_subprogram));
                self.set(entry, DW_AT_abstract_origin, Attribute::Entry(origin));
            }
            let whole = function.range(&(0..function.trace.rows.len()));
            ranges.push(whole);
            self.set_ranges(entry, &[whole]);
            entries.insert(function.trace.function, entry);
        }
        for function in functions {
            entries.get(&function.trace.function).inspect(|&&entry| self.add_scopes(entry, function, &entries));
        }
        ranges
    }

    /// `functions` has the entry of the code of each function of the unit.
    fn add_scopes(&mut self, function: Entry, placed: &Placed, functions: &FxHashMap<GlobalId, Entry>) {
        let Placed { trace, addresses } = placed;
        let mut rest = &trace.variables[..];
        let mut entries = Vec::with_capacity(trace.scopes.len());
        for (number, scope) in trace.scopes.iter().enumerate() {
            let variables;
            (variables, rest) = rest.split_at(rest.iter().take_while(|variable| variable.scope == number).count());
            let parent = entries.get(scope.parent).copied();
            let entry = parent.map_or(function, |parent| self.add_scope(parent, scope, placed, !variables.is_empty()));
            variables.iter().for_each(|variable| self.add_variable(entry, variable, addresses));
            entries.push(entry);
        }
        for &(scope, node, edge) in &trace.labels {
            let entry = self.tree.add(entries[scope], DW_TAG_label);
            View::of(self.module, node).inspect(|&view| self.fill_common(entry, view));
            self.set(entry, DW_AT_low_pc, Attribute::Address(addresses.of(edge)));
        }
        let is_old = self.sections.encoding.version < 5;
        self.set_flag(
            function,
            if is_old { DW_AT_GNU_all_call_sites } else { DW_AT_call_all_calls },
            trace.calls.is_some(),
        );
        trace.calls.iter().flatten().for_each(|call| self.add_call(function, call, addresses, functions));
    }

    /// DWARF 4 has GNU's names for these. LLVM's verifier wants them right in the function, and in no inlined call.
    fn add_call(
        &mut self,
        caller: Entry,
        call: &CallSite,
        addresses: &Addresses,
        functions: &FxHashMap<GlobalId, Entry>,
    ) {
        let ([site_tag, argument_tag], [end, origin, is_tail, value]) = match self.sections.encoding.version {
            ..5 => (
                [DW_TAG_GNU_call_site, DW_TAG_GNU_call_site_parameter],
                [DW_AT_low_pc, DW_AT_abstract_origin, DW_AT_GNU_tail_call, DW_AT_GNU_call_site_value],
            ),
            _ => (
                [DW_TAG_call_site, DW_TAG_call_site_parameter],
                [DW_AT_call_return_pc, DW_AT_call_origin, DW_AT_call_tail_call, DW_AT_call_value],
            ),
        };
        let site = self.tree.add(caller, site_tag);
        self.set(site, end, Attribute::Address(addresses.of(call.end)));
        self.set_flag(site, is_tail, call.is_tail);
        let Some(callee) = call.callee else { return };
        let declared = attached(&self.module[callee]).next().filter(|_| self.module[callee].is_declaration());
        match functions.get(&callee) {
            Some(&entry) => self.set(site, origin, Attribute::Entry(entry)),
            None if declared.is_some() => {
                self.refer(site, origin, declared.and_then(|node| View::of(self.module, node)))
            }
            // A debugger believes no argument of a call whose target it does not know.
            None => return,
        }
        for (register, expression) in &call.arguments {
            let argument = self.tree.add(site, argument_tag);
            self.set(argument, DW_AT_location, Attribute::Expression(Expression::default().with_register(*register)));
            self.set(argument, value, Attribute::Expression(expression.clone()));
        }
    }

    /// Returns the entry that the scope's contents go to, which for a block without variables is its parent.
    fn add_scope(&mut self, parent: Entry, scope: &Scope, placed: &Placed, has_variables: bool) -> Entry {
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
        self.set_ranges(entry, &scope.rows.iter().map(|rows| placed.range(rows)).collect::<SmallVec<[_; 8]>>());
        entry
    }

    fn add_variable(&mut self, scope: Entry, variable: &Variable, addresses: &Addresses) {
        let Some(view) = View::of(self.module, variable.node) else { return };
        let entry =
            self.tree.add(scope, if variable.argument == 0 { DW_TAG_variable } else { DW_TAG_formal_parameter });
        // The bound of an array may refer to it.
        self.remember(variable.node, entry);
        self.fill_common(entry, view);
        self.refer(entry, DW_AT_type, view.node("type"));
        match &variable.location {
            Location::Fixed(expression) => self.set(entry, DW_AT_location, Attribute::Expression(expression.clone())),
            Location::Listed(list) if list.is_empty() => {}
            Location::Listed(list) => {
                let entries = list.iter().map(|(begin, end, expression)| {
                    (Range { begin: addresses.of(*begin), end: addresses.of(*end) }, expression)
                });
                self.tree.set(entry, DW_AT_location, self.sections.locations(entries));
            }
        }
        if view.number("flags") & flag::OBJECT_POINTER != 0 {
            self.set(scope, DW_AT_object_pointer, Attribute::Entry(entry));
        }
    }
}

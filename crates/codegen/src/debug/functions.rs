//! The entries of functions: their declarations and their code, into which goes what their threads have drafted.

use gimli::constants::*;
use gimli::write::{Result, Writer};
use irkit_ir::metadata::dwarf::{SUBPROGRAM_DEFINITION, SUBPROGRAM_LOCAL, SUBPROGRAM_MAIN, SUBPROGRAM_VIRTUALITY};
use irkit_ir::{FieldName, GlobalId, NodeId, NodeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::draft::{Hole, Key, write_number};
use super::entries::Entries;
use super::expression::Expression;
use super::findings::Trace;
use super::lines::Addresses;
use super::lists::Range;
use super::nodes::{View, attached, flag};
use super::tree::{Attribute, Entry};

pub struct Placed {
    pub trace: Trace,
    pub addresses: Addresses,
}

impl<'a> Entries<'a> {
    pub fn fill_subprogram(&mut self, entry: Entry, view: View<'a>) {
        let (flags, declaration) = (view.number(FieldName::SpFlags), view.node(FieldName::Declaration));
        let is_definition = flags & SUBPROGRAM_DEFINITION != 0;
        if let Some(signature) = view.node(FieldName::Type) {
            self.fill_signature(entry, signature, !is_definition);
        }
        view.list(FieldName::RetainedNodes)
            .filter(|node| !matches!(node.kind(), NodeKind::LocalVariable | NodeKind::Label))
            .for_each(|node| self.add_retained(node));
        if let Some(declaration) = declaration {
            self.refer(entry, DW_AT_specification, Some(declaration));
            self.set_position(entry, view);
            if declaration.field(FieldName::LinkageName) != view.field(FieldName::LinkageName) {
                self.set_text(entry, DW_AT_linkage_name, view.field(FieldName::LinkageName));
            }
            return self.add_template_parameters(entry, view.list(FieldName::TemplateParams));
        }
        self.fill_common(entry, view);
        self.set_flag(entry, DW_AT_declaration, !is_definition);
        self.set_flag(entry, DW_AT_external, flags & SUBPROGRAM_LOCAL == 0);
        self.set_flag(entry, DW_AT_main_subprogram, flags & SUBPROGRAM_MAIN != 0);
        if flags & SUBPROGRAM_VIRTUALITY != 0 {
            let index = Expression::default().with_number(DW_OP_constu, view.number(FieldName::VirtualIndex));
            self.set_number(entry, DW_AT_virtuality, flags & SUBPROGRAM_VIRTUALITY);
            self.set(entry, DW_AT_vtable_elem_location, Attribute::Expression(index));
            self.refer(entry, DW_AT_containing_type, view.node(FieldName::ContainingType));
        }
    }

    /// Returns the code of each.
    pub fn add_functions(&mut self, functions: Vec<Placed>) -> Result<Vec<Range>> {
        let inlined: FxHashSet<NodeId> =
            functions.iter().flat_map(|function| &function.trace.inlined).copied().collect();
        let (root, mut ranges, mut entries, mut seen) =
            (self.tree.root, Vec::new(), FxHashMap::default(), FxHashSet::default());
        for Placed { trace, addresses } in &functions {
            let Some(mut entry) = self.entry_of(trace.subprogram) else { continue };
            // The entry of a function that is also inlined is abstract, and its code gets another.
            if inlined.contains(&trace.subprogram) || !seen.insert(trace.subprogram) {
                let origin = std::mem::replace(&mut entry, self.tree.add(root, DW_TAG_subprogram));
                self.set(entry, DW_AT_abstract_origin, Attribute::Entry(origin));
            }
            let whole = Range { begin: addresses.at(0), end: addresses.at(trace.len) };
            ranges.push(whole);
            self.set(entry, DW_AT_low_pc, Attribute::Address(whole.begin));
            self.set(entry, DW_AT_high_pc, whole.length().map_or(Attribute::Address(whole.end), Attribute::Unsigned));
            let is_old = self.sections.format.encoding.version < 5;
            self.set_flag(
                entry,
                if is_old { DW_AT_GNU_all_call_sites } else { DW_AT_call_all_calls },
                trace.describes_calls,
            );
            entries.insert(trace.function, entry);
        }
        for function in functions {
            for &subprogram in &function.trace.inlined {
                self.entry_of(subprogram)
                    .inspect(|&origin| self.set_number(origin, DW_AT_inline, DW_INL_inlined.0.into()));
            }
            if let Some(&entry) = entries.get(&function.trace.function) {
                self.add_draft(entry, &function, inlined.contains(&function.trace.subprogram), &entries)?;
            }
        }
        Ok(ranges)
    }

    #[inline]
    fn entry_of(&mut self, node: NodeId) -> Option<Entry> {
        self.known_entry(node).or_else(|| self.entry(View::of(self.module, node)?))
    }

    /// Copies a function's draft and fills its holes. `functions` has the entry of the code of each function of the unit.
    fn add_draft(
        &mut self,
        function: Entry,
        Placed { trace, addresses }: &Placed,
        is_also_inlined: bool,
        functions: &FxHashMap<GlobalId, Entry>,
    ) -> Result<()> {
        const DRAFTED: &str = "a draft names only nodes that can have entries";
        let (start, mut pieces, mut callee) = (self.tree.encoded.bytes.len(), trace.entries.pieces(), None);
        let address = |symbol, addend| addresses.of(symbol, addend);
        while let Some(mut hole) = pieces.copy_to_hole(&mut self.tree.encoded.bytes) {
            let mut target = None;
            match hole {
                Hole::Variable { node, shape, may_share: true } if is_also_inlined => {
                    (hole, target) = (Hole::Shape(shape.with_origin()), Some(self.entry_of(node).expect(DRAFTED)));
                    pieces.skip();
                }
                Hole::Variable { node, shape, may_share } => {
                    // The bound of an array may refer to it.
                    let entry = self.tree.mark();
                    self.remember(node, entry);
                    let is_this = |view: View| view.number(FieldName::Flags) & flag::OBJECT_POINTER != 0;
                    if may_share && shape.has(Key::Artificial) && View::of(self.module, node).is_some_and(is_this) {
                        self.set(function, DW_AT_object_pointer, Attribute::Entry(entry));
                    }
                    hole = Hole::Shape(shape);
                }
                Hole::Call(id, shape) => {
                    let declared = Some(&self.module[id])
                        .filter(|global| global.is_declaration())
                        .and_then(|global| attached(global).next());
                    callee = functions.get(&id).copied().or_else(|| self.entry_of(declared?));
                    hole = Hole::Shape(if callee.is_some() { shape } else { shape.without_callee() });
                }
                Hole::Callee if callee.is_none() => pieces.skip(),
                Hole::Callee => target = callee,
                Hole::Entry(node) => target = Some(self.entry_of(node).expect(DRAFTED)),
                _ => {}
            }
            let encoded = &mut self.tree.encoded;
            match hole {
                Hole::Callee | Hole::Entry(_) | Hole::End => {}
                Hole::File(node) => write_number(&mut encoded.bytes, self.lines.file(node) as u64)?,
                _ => self.sections.fill(hole, &mut pieces, address, &mut encoded.bytes)?,
            }
            target.map_or(Ok(()), |target| encoded.refer(target))?;
        }
        self.tree.adopt(function, start);
        Ok(())
    }
}

//! Debug information, as DWARF 4 or 5.
//!
//! Each machine instruction carries the [point](points) of the IR that it came from, and no decision ever looks at that, so
//! debug information changes no code. While a function is compiled, [`trace`] finds its lines, scopes and [`variables`], and
//! the same thread encodes them as a [`draft`]. When the functions are joined, [`DebugInfo`] collects the drafts, and at the
//! end builds one DWARF unit for each compile unit around them, with the types that they name.
//!
//! A target calls [`Assembler::locate`](crate::encode::assembler::Assembler::locate) before each instruction and
//! [`Assembler::place_frame`](crate::encode::assembler::Assembler::place_frame) once. Without the first, a function has only its
//! opening line; without the second, its variables have no place.
//!
//! Bodies that are read one at a time have not had their metadata verified, so nothing here may trust its shape.

mod addresses;
mod code_map;
mod draft;
mod entries;
mod expression;
mod findings;
mod functions;
mod lines;
mod lists;
mod nodes;
mod operands;
mod places;
mod points;
mod scopes;
mod sections;
mod trace;
mod tree;
mod types;
mod variables;

use draft::Format;
use entries::Entries;
pub(crate) use findings::Trace;
use functions::Placed;
use irkit_emit::{Code, SymbolId, Unit};
use irkit_ir::entity::Table;
use irkit_ir::{FieldName, GlobalId, Linkage, Module, NodeId, NodeKind, Symbol};
use lines::Lines;
use nodes::{View, attached};
pub(crate) use operands::{Home, Resolver};
use rustc_hash::FxHashMap;
use sections::Sections;
pub(crate) use trace::Tracer;

use crate::context::Options;
use crate::{Result, Unsupported};

/// The compile units that ask for debug information.
fn compile_units(module: &Module) -> impl Iterator<Item = View<'_>> {
    let units = module.metadata.named("llvm.dbg.cu").iter().filter_map(|&id| View::of(module, id));
    units.filter(|unit| unit.kind() == NodeKind::CompileUnit && unit.number(FieldName::EmissionKind) != 0)
}

pub(crate) struct DebugInfo<'a> {
    module: &'a Module,
    options: &'a Options,
    format: Format,
    units: Vec<Lines<'a>>,
    /// The place in `units` of each compile unit.
    numbers: FxHashMap<NodeId, usize>,
    /// The functions of each of `units`.
    functions: Vec<Vec<Placed>>,
}

impl<'a> DebugInfo<'a> {
    /// `None` if there is nothing to describe.
    pub fn new(module: &'a Module, options: &'a Options, pointer_size: u8) -> Option<DebugInfo<'a>> {
        let format = Format::new(module, options, pointer_size);
        let (mut units, mut numbers) = (Vec::new(), FxHashMap::default());
        for unit in compile_units(module).filter(|_| options.debug_info) {
            // An assembler makes only one line table, and a split file has one unit, so there all units become one.
            if !format.is_text && !format.is_split || units.is_empty() {
                units.push(Lines::new(unit, format));
            }
            numbers.insert(unit.id, units.len() - 1);
        }
        let functions = units.iter().map(|_| Vec::new()).collect();
        (!units.is_empty()).then(|| DebugInfo { module, options, format, units, numbers, functions })
    }

    /// Adds to a function's code the labels, and in text the directives, that its description needs.
    pub fn add_function(&mut self, trace: Trace, code: &mut Code, output: &mut Unit) {
        let Some(&number) = self.numbers.get(&trace.unit) else { return };
        let addresses = self.units[number].add_function(&trace, code, output);
        self.functions[number].push(Placed { trace, addresses });
    }

    /// The variables that have a description, and each description.
    pub fn described_variables(&self) -> Vec<(GlobalId, NodeId)> {
        let defined = self.module.globals().filter(|entry| {
            entry.1.as_variable().is_some()
                && !entry.1.is_declaration()
                && entry.1.linkage != Linkage::AvailableExternally
        });
        defined.flat_map(|(id, global)| attached(global).map(move |node| (id, node))).collect()
    }

    /// `symbols` has the symbol of each `DIGlobalVariableExpression` whose variable is in the output.
    pub fn finish(self, symbols: &FxHashMap<NodeId, SymbolId>, output: &mut Unit) -> Result<()> {
        let mut sources: Vec<Vec<View>> = self.units.iter().map(|_| Vec::new()).collect();
        compile_units(self.module).for_each(|unit| sources[self.numbers[&unit.id]].push(unit));
        let mut sections = Sections::new(
            self.format,
            self.options.split_dwarf_file.as_ref().map(Symbol::new),
            self.options.address_ranges,
        );
        let mut known = Table::filled(self.module.metadata.node_bound(), None);
        let refuse = |error| Unsupported(format!("this debug information: {error}"));
        // A compile unit that is listed twice has all its contents in the second place.
        let units = self.units.into_iter().zip(self.functions).zip(sources).filter(|unit| !unit.1.is_empty());
        for ((lines, functions), sources) in units {
            let folder = sources[0]
                .node(FieldName::File)
                .and_then(|file| file.field(FieldName::Directory).as_string())
                .unwrap_or_default();
            let mut entries = Entries::new(sources[0], lines, &mut sections, &mut known);
            sources.into_iter().for_each(|source| entries.add_contents(source, symbols, output));
            let code = entries.add_functions(functions).map_err(refuse)?;
            entries.fill_pending();
            output.preamble += &entries.lines.directives;
            entries.sections.add_unit(entries.tree, &entries.lines, &code, folder).map_err(refuse)?;
        }
        let [main, split] = sections.finish().map_err(refuse)?;
        irkit_emit::dwarf::add_sections(output, main, self.format.is_text);
        irkit_emit::dwarf::add_split_sections(output, split);
        Ok(())
    }
}

//! Follows one function while it is compiled, and finds its rows of the line table, its scopes and its variables.

use std::ops::Range;

use irkit_ir::{Body, FieldName, GlobalId, NodeId, NodeKind, SourceLocation, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code_map::{CodeMap, Edge};
use super::draft::{Draft, Format};
use super::expression::Expression;
use super::findings::{CallSite, Findings, Location, Row, Scope, Trace, Variable};
use super::nodes::{MAX_DEPTH, View, flag};
use super::operands::Resolver;
use super::places::Position;
use super::points::Points;
use super::variables::{Declared, Locator, Numbered, Variables, number};
use super::{lines, scopes};
use crate::context::Symbols;
use crate::encode::assembler::Marks;
use crate::isa::Isa;
use crate::machine::{MachineFunction, Reference, RegisterFile, Source, SymbolRef};

pub struct Tracer<'a> {
    function: GlobalId,
    subprogram: View<'a>,
    points: Points,
    variables: Variables,
    describes_calls: bool,
    scopes: Vec<Scope>,
    numbers: FxHashMap<(NodeId, Option<NodeId>), usize>,
}

impl<'a> Tracer<'a> {
    /// Takes the debug records out of a body, and turns its locations into points. `None` if the function is not to be
    /// described.
    pub fn new(
        symbols: &Symbols<'a>,
        function: GlobalId,
        subprogram: Option<NodeId>,
        body: &mut Body,
    ) -> Option<Tracer<'a>> {
        let subprogram = View::of(symbols.module, subprogram.filter(|_| symbols.options.debug_info)?)?;
        let kind = subprogram.node(FieldName::Unit)?.number(FieldName::EmissionKind);
        let root = Some(Scope { node: subprogram.id, inlined_at: None, parent: 0, rows: SmallVec::new() })
            .filter(|_| kind != 0)?;
        Some(Tracer {
            function,
            subprogram,
            points: Points::new(symbols.module, body),
            variables: Variables::default(),
            describes_calls: subprogram.number(FieldName::Flags) & flag::ALL_CALLS_DESCRIBED != 0 && kind == 1,
            scopes: vec![root],
            numbers: FxHashMap::default(),
        })
    }

    /// After allocation: notes where the variables are. `resolve` lends what tells the values of some machine code.
    pub fn follow_variables(
        &mut self,
        machine: &mut MachineFunction,
        registers: &RegisterFile,
        resolve: impl Fn(&MachineFunction, &mut dyn FnMut(&Resolver)),
    ) {
        self.spread_sources(machine);
        let (points, mut declared) = (&self.points, None);
        resolve(machine, &mut |resolver| declared = Some(Declared::new(points, resolver)));
        let is_fixed =
            declared.as_ref().is_some_and(Declared::is_fixed) && points.events.is_empty() && !self.describes_calls;
        let mut numbered = (!is_fixed).then(|| number(machine));
        resolve(machine, &mut |resolver| {
            let declared = declared.take().expect("the resolver is lent once");
            self.variables = match numbered.take() {
                Some(numbered) => {
                    Variables::moving(points, declared, numbered, resolver, registers, self.describes_calls)
                }
                None => Variables::fixed(points, declared),
            }
        });
    }

    /// Gives the moves that start a block the source of what follows them, since that of the block before in the layout
    /// has nothing to do with them. Those of the entry block are part of the prologue.
    fn spread_sources(&self, function: &mut MachineFunction) {
        let is_located =
            |source: Source| source.0.is_some_and(|point| self.points.points[point.index()].location.is_some());
        for &block in &function.order[1..] {
            let range = &function.blocks[block].insts;
            let insts = &mut function.insts[range.start as usize..range.end as usize];
            if let Some(first) = insts.iter().position(|inst| is_located(inst.source)) {
                let source = insts[first].source;
                insts[..first]
                    .iter_mut()
                    .filter(|inst| !inst.effects.contains(crate::machine::Effects::CALL))
                    .for_each(|inst| inst.source = source);
            }
        }
    }

    /// The point of a mark's source, if its instruction was selected for one.
    fn point_of(&self, source: NodeId) -> Option<usize> {
        let (number, _) = Source::split(source);
        self.variables.numbered.get(number).map_or(Some(number), |&Numbered { point, is_own }| is_own.then_some(point))
    }

    /// The number of a scope, which is added with those around it if it is new.
    fn scope(&mut self, node: NodeId, inlined_at: Option<NodeId>, depth: usize) -> usize {
        if let Some(&known) = self.numbers.get(&(node, inlined_at)) {
            return known;
        }
        let module = self.subprogram.module;
        let Some(view) = View::of(module, node).filter(|_| depth < MAX_DEPTH) else { return 0 };
        let outer = match view.kind() {
            NodeKind::Subprogram => inlined_at
                .and_then(|call| SourceLocation::of(&module.metadata, call))
                .map(|call| (call.scope, call.inlined_at)),
            NodeKind::LexicalBlock | NodeKind::LexicalBlockFile => {
                view.node(FieldName::Scope).map(|outer| (outer.id, inlined_at))
            }
            _ => None,
        };
        let mut number = outer.map_or(0, |(outer, inlined_at)| self.scope(outer, inlined_at, depth + 1));
        if outer.is_some() && view.kind() != NodeKind::LexicalBlockFile {
            self.scopes.push(Scope { node, inlined_at, parent: number, rows: SmallVec::new() });
            number = self.scopes.len() - 1;
        }
        self.numbers.insert((node, inlined_at), number);
        number
    }

    /// Adds rows to a scope and to all around it.
    fn cover(&mut self, mut scope: usize, more: Range<usize>) {
        while scope != 0 {
            let Scope { rows, parent, .. } = &mut self.scopes[scope];
            match rows.last_mut().filter(|run| run.end == more.start) {
                Some(run) => run.end = more.end,
                None => rows.push(more.clone()),
            }
            scope = *parent;
        }
    }

    fn rows(&mut self, marks: &[(u32, NodeId)], len: u32) -> Vec<Row> {
        let (module, subprogram) = (self.subprogram.module, self.subprogram);
        let line = Some(subprogram.number(FieldName::ScopeLine))
            .filter(|&line| line != 0)
            .unwrap_or(subprogram.number(FieldName::Line));
        let file = subprogram.field(FieldName::File).as_node();
        let opening = Row {
            offset: 0,
            file,
            line: line as u32,
            column: 0,
            discriminator: 0,
            is_statement: true,
            ends_prologue: false,
        };
        let (mut rows, mut is_in_prologue) = (Vec::with_capacity(1 + marks.len()), true);
        rows.push(opening);
        // The last row's scope as it is written, and its number.
        let mut current = (subprogram.id, None, 0);
        // The scope of the latest rows, and the first of them.
        let mut covering: Option<(usize, usize)> = None;
        // A row is made once the next mark shows that it has code.
        let mut waiting: Option<(u32, SourceLocation)> = None;
        for index in 0..=marks.len() {
            let next = marks
                .get(index)
                .map(|&(offset, source)| Some((offset, self.points.points[self.point_of(source)?].location?)));
            if next == Some(None) {
                continue;
            }
            let (end, this) =
                (next.flatten().map_or(len, |next| next.0), std::mem::replace(&mut waiting, next.flatten()));
            let Some((offset, SourceLocation { line, column, scope, inlined_at })) = this.filter(|this| this.0 != end)
            else {
                continue;
            };
            let last = rows[rows.len() - 1];
            let mut row = Row { offset, line, column, ends_prologue: is_in_prologue && line != 0, ..last };
            if (scope, inlined_at) != (current.0, current.1) {
                let view = View::of(module, scope);
                row.file = view.and_then(|view| view.field(FieldName::File).as_node());
                row.discriminator = view.map_or(0, |view| view.number(FieldName::Discriminator) as u32);
                current = (scope, inlined_at, self.scope(scope, inlined_at, 0));
            } else if (line, column) == (last.line, last.column) && !row.ends_prologue {
                continue;
            }
            row.is_statement = line != 0 && (row.ends_prologue || (line, row.file) != (last.line, last.file));
            is_in_prologue &= !row.ends_prologue;
            if let Some(ended) = covering.take_if(|covering| covering.0 != current.2) {
                self.cover(ended.0, ended.1..rows.len());
            }
            covering.get_or_insert((current.2, rows.len()));
            rows.push(row);
        }
        covering.inspect(|&(scope, first)| self.cover(scope, first..rows.len()));
        rows
    }

    /// The number of the scope that a variable or a label is in, unless that has no code.
    fn scope_of(&self, view: View, inlined_at: Option<NodeId>) -> Option<usize> {
        let key = (view.node(FieldName::Scope)?.proper_scope().id, inlined_at);
        if key == (self.subprogram.id, None) { Some(0) } else { self.numbers.get(&key).copied() }
    }

    /// `len` is that of the code.
    pub fn finish(
        mut self,
        symbols: &Symbols,
        isa: &dyn Isa,
        machine: &MachineFunction,
        marks: &Marks,
        len: u32,
    ) -> Trace {
        let (module, rows) = (self.subprogram.module, self.rows(&marks.locations, len));
        // Even a variable of which nothing is left is known to the debugger, and hides an outer one of its name.
        for scope in &self.scopes {
            let retained =
                View::of(module, scope.node).into_iter().flat_map(|view| view.list(FieldName::RetainedNodes));
            retained.for_each(|node| _ = self.points.variable(node.id, scope.inlined_at));
        }
        let unit = self.subprogram.field(FieldName::Unit).as_node().expect("the function has a compile unit");
        let variables = Vec::with_capacity(self.points.variables.len());
        let mut findings =
            Findings { len, rows, scopes: Vec::new(), variables, labels: self.labels(marks), calls: Vec::new() };
        let locator = Locator { symbols, isa, machine, frame: &marks.frame, variables: &self.variables };
        let map = CodeMap::new(if self.variables.numbered.is_empty() { &[] } else { &marks.locations }, len);
        for (id, instance) in self.points.variables.iter() {
            let Some(view) = View::of(module, instance.node).filter(|view| view.kind() == NodeKind::LocalVariable)
            else {
                continue;
            };
            let Some(scope) = self.scope_of(view, instance.inlined_at) else { continue };
            let rows = &self.scopes[scope].rows;
            let within = rows
                .first()
                .zip(rows.last())
                .map_or(0..2 * len, |(first, last)| findings.edge_of(first.start)..findings.edge_of(last.end));
            let location =
                locator.fixed(id).map_or_else(|| Location::of(locator.spans(id), &map, within), Location::Fixed);
            findings.variables.push(Variable {
                node: instance.node,
                scope,
                argument: view.number(FieldName::Arg),
                location,
            });
        }
        findings.variables.sort_by_key(|variable| (variable.scope, variable.argument.wrapping_sub(1)));
        findings.labels.sort_by_key(|label| label.0);
        findings.calls = if self.describes_calls { self.calls(&locator, &map, marks) } else { Vec::new() };
        findings.scopes = self.scopes;
        let format = Format::new(module, symbols.options, module.data_layout.store_size(Type::PTR) as u8);
        let (entries, inlined) = scopes::draft(module, &findings, format);
        let (rows, sequence) = match format.is_text {
            true => (findings.rows, Draft::new(format, 0, 0)),
            false => (Vec::new(), lines::draft_sequence(&findings.rows, len, format)),
        };
        let (function, subprogram, describes_calls) = (self.function, self.subprogram.id, self.describes_calls);
        Trace { function, subprogram, unit, len, rows, sequence, entries, inlined, describes_calls }
    }

    /// A label is at the first code of its block that follows it.
    fn labels(&self, marks: &Marks) -> Vec<(usize, NodeId, Edge)> {
        let own = marks
            .locations
            .iter()
            .filter(|_| !self.points.labels.is_empty())
            .filter_map(|mark| Some((self.point_of(mark.1)?, mark.0)));
        let mut own: Vec<(usize, u32)> = own.collect();
        own.sort_unstable();
        let placed = |&(node, inlined_at, point): &(NodeId, Option<NodeId>, usize)| {
            let &(next, offset) = own.get(own.partition_point(|mark| mark.0 < point))?;
            let view = View::of(self.subprogram.module, node).filter(|view| view.kind() == NodeKind::Label)?;
            (self.points.points[next].block == self.points.points[point].block).then_some((
                self.scope_of(view, inlined_at)?,
                node,
                2 * offset,
            ))
        };
        self.points.labels.iter().filter_map(placed).collect()
    }

    fn calls(&self, locator: &Locator, map: &CodeMap, marks: &Marks) -> Vec<CallSite> {
        let marks = &marks.locations;
        let site = |index: usize| {
            let (number, is_shared) = Source::split(marks[index].1);
            let call =
                self.variables.calls.get(&number).filter(|_| index == 0 || marks[index - 1].1 != marks[index].1)?;
            Some(CallSite {
                end: 2 * map.offset(index + 1),
                callee: if let Reference::Symbol(SymbolRef::Global(id)) = call.callee { Some(id) } else { None },
                is_tail: call.is_tail,
                arguments: if is_shared { Vec::new() } else { locator.arguments(number, call) },
            })
        };
        (0..marks.len()).filter_map(site).collect()
    }
}

impl Location {
    /// `within` is from the first code of the variable's scope to its last.
    fn of(mut spans: Vec<(Position, Position, Expression)>, map: &CodeMap, within: Range<Edge>) -> Location {
        if let [(0, Position::MAX, _)] = spans[..] {
            return Location::Fixed(spans.remove(0).2);
        }
        let mut ranges = Vec::new();
        for (start, end, expression) in &spans {
            let clipped =
                map.ranges(*start, *end).map(|(start, end)| (start.max(within.start), end.min(within.end), expression));
            ranges.extend(clipped.filter(|range| range.0 < range.1));
        }
        ranges.sort_unstable_by_key(|range| range.0);
        ranges.dedup_by(|next, last| {
            let goes_on = last.1 == next.0 && last.2 == next.2;
            last.1 = if goes_on { next.1 } else { last.1 };
            goes_on
        });
        match ranges[..] {
            [(start, end, only)] if (start..end) == within => Location::Fixed(only.clone()),
            _ => Location::Listed(
                ranges.into_iter().map(|(start, end, expression)| (start, end, expression.clone())).collect(),
            ),
        }
    }
}

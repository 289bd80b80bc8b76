//! The locations of a function's variables, and the values of its calls' arguments.
//!
//! After allocation the instructions are numbered. [`points`](super::points) says what each variable holds at each, and
//! [`places`](super::places) where that is. Layout then moves and copies instructions with their numbers, and the ranges
//! are carried over to the code that was written.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::{Lists, Table};
use irkit_ir::metadata::dwarf::OP_DEREF;
use irkit_ir::{NodeId, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::expression::{Expression, Piece, Start, location};
use super::operands::{Base, Found, Home, Operand, Recipe, Resolver};
use super::places::{Place, Places, Position, origins};
use super::points::{AssignmentId, PartId, Points, State, VariableId, apply};
use crate::context::Symbols;
use crate::isa::Isa;
use crate::machine::{
    Constraint, Effects, MachineFunction, Opcode, PReg, Reference, RegClass, RegisterFile, Source, Units, VReg,
};

#[derive(Clone, Copy)]
pub struct Numbered {
    pub point: usize,
    /// It was selected for that point, and does not only stand near it.
    pub is_own: bool,
}

/// A part holds one assignment from one position up to another.
#[derive(Clone, Copy)]
struct Run {
    start: Position,
    end: Position,
    /// An index into the recipes.
    recipes: u32,
}

pub struct Call {
    pub callee: Reference,
    pub is_tail: bool,
    arguments: SmallVec<[(PReg, Operand); 2]>,
}

#[derive(Default)]
pub struct Variables {
    /// For each instruction's number. Empty if sources are still points.
    pub numbered: Vec<Numbered>,
    pub calls: FxHashMap<usize, Call>,
    runs: Lists<VariableId, Run>,
    recipes: Vec<SmallVec<[Recipe; 1]>>,
    places: Option<Places>,
    /// The general register in which each argument came.
    arrivals: FxHashMap<VReg, PReg>,
}

/// Gives each instruction its number as its source. One that had none has the variables of its neighbour.
pub fn number(function: &mut MachineFunction) -> Vec<Numbered> {
    let (mut cfg, mut all) = (Cfg::default(), Vec::with_capacity(function.insts.len()));
    function.compute_cfg(&mut cfg);
    let mut last_points: Table<irkit_ir::Block, Option<usize>> = Table::filled(function.blocks.len(), None);
    for &block in &function.order {
        let range = &function.blocks[block].insts;
        let insts = &mut function.insts[range.start as usize..range.end as usize];
        let first =
            insts.iter().find_map(|inst| inst.source.0).map(NodeId::index).filter(|_| block != function.order[0]);
        let mut point =
            first.or_else(|| cfg.predecessors(block).iter().find_map(|&from| last_points[from])).unwrap_or(0);
        for inst in insts {
            point = inst.source.0.map_or(point, NodeId::index);
            all.push(Numbered { point, is_own: inst.source.is_known() });
            inst.source = Source(Some(NodeId::new(all.len() - 1)));
        }
        last_points[block] = Some(point);
    }
    all
}

/// The runs of each part, from the states of the instructions in turn.
fn find_runs(points: &Points, numbered: &[Numbered], mut close: impl FnMut(PartId, AssignmentId, Position, Position)) {
    let mut open: Table<PartId, Option<(AssignmentId, Position)>> = Table::filled(points.parts.len(), None);
    let mut change = |part: PartId, assignment: Option<AssignmentId>, at: Position| {
        if open[part].map(|open| open.0) != assignment {
            let ended = std::mem::replace(&mut open[part], assignment.map(|assignment| (assignment, at)));
            ended.filter(|ended| ended.1 < at).inspect(|&(old, start)| close(part, old, start, at));
        }
    };
    let (mut state, mut next, mut current) = (State::new(), State::new(), None);
    for (inst, position) in numbered.iter().zip((0..).step_by(2)) {
        let point = points.points[inst.point];
        match current.replace((point.block, point.events)) {
            Some((block, done)) if block == point.block && done <= point.events => {
                for &event in &points.events[done as usize..point.events as usize] {
                    apply(&mut state, event);
                    change(event.0, event.1, position);
                }
            }
            _ => {
                let ([first, _], entry) = &points.blocks[point.block];
                next.clone_from(entry);
                points.events[*first as usize..point.events as usize].iter().for_each(|&event| apply(&mut next, event));
                if next != state {
                    let is_dropped = |part: &PartId| next.binary_search_by_key(part, |entry| entry.0).is_err();
                    state.iter().map(|entry| entry.0).filter(is_dropped).for_each(|part| change(part, None, position));
                    next.iter().for_each(|&(part, assignment)| change(part, Some(assignment), position));
                    std::mem::swap(&mut state, &mut next);
                }
            }
        }
    }
    state.iter().for_each(|entry| change(entry.0, None, 2 * numbered.len() as Position));
}

/// What is known before the instructions are numbered.
pub struct Declared {
    runs: Vec<(VariableId, Run)>,
    recipes: Vec<SmallVec<[Recipe; 1]>>,
}

impl Declared {
    pub fn new(points: &Points, resolver: &Resolver) -> Declared {
        let mut declared =
            Declared { runs: Vec::with_capacity(points.parts.len()), recipes: Vec::with_capacity(points.parts.len()) };
        for part in points.parts.values() {
            let (Some(assignment), mut recipes) = (part.declared, SmallVec::new()) else { continue };
            resolver.recipes(&points.assignments[assignment], part.fragment, &mut recipes);
            declared
                .runs
                .push((part.variable, Run { start: 0, end: Position::MAX, recipes: declared.recipes.len() as u32 }));
            declared.recipes.push(recipes);
        }
        declared
    }

    /// Whether each variable is in one place throughout.
    pub fn is_fixed(&self) -> bool {
        self.recipes
            .iter()
            .flatten()
            .flat_map(|recipe| &recipe.operands)
            .all(|operand| !matches!(operand.base, Base::Held(_)))
    }
}

impl Variables {
    pub fn fixed(points: &Points, declared: Declared) -> Variables {
        let mut variables = Variables { recipes: declared.recipes, ..Variables::default() };
        variables.runs.rebuild(points.variables.len(), declared.runs.iter().copied());
        variables
    }

    pub fn moving(
        points: &Points,
        mut declared: Declared,
        numbered: Vec<Numbered>,
        resolver: &Resolver,
        registers: &RegisterFile,
        has_calls: bool,
    ) -> Variables {
        let (function, mut known) = (resolver.machine, FxHashMap::default());
        if !points.events.is_empty() {
            find_runs(points, &numbered, |part, assignment, start, end| {
                let (part_id, part) = (part, &points.parts[part]);
                let recipes = *known.entry((part_id, assignment)).or_insert_with(|| {
                    let mut recipes = SmallVec::new();
                    resolver.recipes(&points.assignments[assignment], part.fragment, &mut recipes);
                    declared.recipes.push(recipes);
                    declared.recipes.len() as u32 - 1
                });
                let is_wanted = part.declared.is_none() && !declared.recipes[recipes as usize].is_empty();
                declared.runs.extend(is_wanted.then_some((part.variable, Run { start, end, recipes })));
            });
        }
        let (origin, mut horizon) = (origins(function), Table::filled(function.classes.len(), 0));
        let mut ask = |operand: &Operand, until: Position| {
            if let Base::Held(vreg) = operand.base {
                horizon[origin[vreg]] = until.max(horizon[origin[vreg]]);
            }
        };
        for (_, run) in &declared.runs {
            declared.recipes[run.recipes as usize]
                .iter()
                .flat_map(|recipe| &recipe.operands)
                .for_each(|operand| ask(operand, run.end));
        }
        let calls = if has_calls { find_calls(&numbered, resolver) } else { FxHashMap::default() };
        for (number, call) in &calls {
            call.arguments.iter().for_each(|argument| ask(&argument.1, 2 * *number as Position + 2));
        }
        let entry =
            function.block_insts(function.order[0]).iter().filter(|inst| has_calls && inst.opcode == Opcode::Entry);
        let arrival = |operand: &crate::machine::Operand| match operand.constraint {
            Constraint::Fixed(register) if function.class(operand.vreg) == RegisterFile::GENERAL => {
                Some((operand.vreg, register))
            }
            _ => None,
        };
        let arrivals = entry.flat_map(|inst| function.operands(inst)).filter_map(arrival).collect();
        let places = Some(Places::new(function, registers, origin, &horizon));
        Variables { numbered, calls, places, arrivals, ..Variables::fixed(points, declared) }
    }
}

fn find_calls(numbered: &[Numbered], resolver: &Resolver) -> FxHashMap<usize, Call> {
    let (function, mut calls) = (resolver.machine, FxHashMap::default());
    let mut passed = function.passed.clone();
    passed.sort_by_key(|passed| passed.call.index());
    let insts = function.order.iter().flat_map(|&block| function.block_insts(block));
    for (number, inst) in insts.enumerate().filter(|pair| pair.1.effects.contains(Effects::CALL)) {
        let (point, callee) = (numbered[number].point, inst.reference);
        let own = passed[passed.partition_point(|passed| passed.call.index() < point)..]
            .iter()
            .take_while(|passed| passed.call.index() == point);
        let own: SmallVec<[_; 6]> = own.filter(|passed| passed.callee == callee).collect();
        // One instruction of the IR may have become several calls of one routine.
        let is_unique =
            own.iter().fold(Units::NONE, |all, passed| all | passed.register.bit()).count() as usize == own.len();
        let arguments = own
            .iter()
            .filter(|_| is_unique)
            .filter_map(|passed| Some((passed.register, resolver.operand(passed.value)?)))
            .collect();
        calls.insert(number, Call { callee, is_tail: inst.effects.contains(Effects::RETURNS), arguments });
    }
    calls
}

/// What turns places into expressions, once the frame is laid out.
pub struct Locator<'a> {
    pub symbols: &'a Symbols<'a>,
    pub isa: &'a dyn Isa,
    pub machine: &'a MachineFunction,
    /// The DWARF register and the offset of the incoming arguments, and then of each slot.
    pub frame: &'a [(u16, i32)],
    pub variables: &'a Variables,
}

pub type Span<T> = (Position, Position, T);

impl Locator<'_> {
    fn in_frame(&self, reference: Reference) -> Option<(u16, i64)> {
        let &(register, offset) =
            self.frame.get(if let Reference::Slot(slot) = reference { 1 + slot.index() } else { 0 })?;
        Some((register, offset.into()))
    }

    fn held(&self, vreg: VReg, position: Position) -> (Option<Found>, Position) {
        let (Some(places), class) = (&self.variables.places, self.machine.class(vreg)) else {
            return (None, Position::MAX);
        };
        let (register, size) = (
            |class: RegClass, register| self.isa.dwarf_register(class, register),
            self.isa.facts().registers.class(class).spill_size,
        );
        let (place, end) = places.find(vreg, position);
        let found = match place {
            Some(Place::Register(unit)) => register(class, PReg(unit)).map(Found::Register),
            Some(Place::Slot(slot)) => {
                self.in_frame(Reference::Slot(slot)).map(|(base, offset)| Found::Memory(base, offset, size))
            }
            None => self
                .variables
                .arrivals
                .get(&places.origin[vreg])
                .and_then(|&arrival| register(class, arrival))
                .map(Found::Entry),
        };
        (found, end)
    }

    /// Where an operand's base is at a position, and until when.
    fn find(&self, operand: &Operand, position: Position) -> (Option<Found>, Position) {
        let (constants, layout) = (&self.symbols.module.constants, &self.symbols.module.data_layout);
        let fits_word = |ty: Type| (ty.is_int() || ty.is_pointer()) && layout.bits(ty) <= layout.bits(Type::PTR);
        let found = match operand.base {
            Base::Held(vreg) => return self.held(vreg, position),
            Base::Constant(value) if !fits_word(constants.type_of(value)) => Some(Found::Constant(value)),
            Base::Constant(value) if constants.is_zero(value) => Some(Found::Number(0)),
            Base::Constant(value) => constants.as_u64(value).map(Found::Number),
            Base::Global(id, offset) => Some(Found::Global(id, offset)),
            Base::Home(Home::At(reference, extra)) => {
                self.in_frame(reference).map(|(base, offset)| Found::Address(base, offset + extra))
            }
            Base::Home(Home::StoredIn(slot)) => {
                let size = self.machine.frame.slot_size(slot) as u8;
                self.in_frame(Reference::Slot(slot)).map(|(base, offset)| Found::Memory(base, offset, size))
            }
        };
        (found, Position::MAX)
    }

    /// The place of a variable that is whole and in one place of the frame throughout, as nearly all are at -O0.
    #[inline]
    pub fn fixed(&self, variable: VariableId) -> Option<Expression> {
        let runs = &self.variables.runs;
        let &[Run { start: 0, end: Position::MAX, recipes }] =
            (variable.index() < runs.key_count()).then(|| &runs[variable])?
        else {
            return None;
        };
        let [Recipe { fragment: None, operands, elements }] = &self.variables.recipes[recipes as usize][..] else {
            return None;
        };
        let ([Operand { base: Base::Home(Home::At(reference, extra)), steps, .. }], [OP_DEREF]) =
            (&operands[..], &elements[..])
        else {
            return None;
        };
        let (register, offset) = self.in_frame(*reference).filter(|_| steps.is_empty())?;
        Some(Piece::empty(None).then(Start::Frame { register, offset: offset + extra }, &[]).expression)
    }

    /// In order, and without overlaps. One that ends at the last position holds throughout.
    pub fn spans(&self, variable: VariableId) -> Vec<Span<Expression>> {
        let (mut pieces, runs) = (Vec::<Span<Piece>>::new(), &self.variables.runs);
        let own = if variable.index() < runs.key_count() { &runs[variable] } else { &[] };
        for (run, recipe) in own
            .iter()
            .flat_map(|run| self.variables.recipes[run.recipes as usize].iter().map(move |recipe| (run, recipe)))
        {
            let mut position = run.start;
            while position < run.end {
                let all: SmallVec<[_; 2]> =
                    recipe.operands.iter().map(|operand| self.find(operand, position)).collect();
                let end = all.iter().fold(run.end, |end, found| end.min(found.1));
                let found: Option<SmallVec<[Found; 2]>> = all.iter().map(|found| found.0).collect();
                pieces.extend(
                    found
                        .and_then(|found| recipe.piece(&found, self.symbols, false))
                        .map(|piece| (position, end, piece)),
                );
                position = end;
            }
        }
        pieces.sort_by_key(|piece| piece.0);
        let (mut spans, mut active, mut rest, mut position) =
            (Vec::new(), SmallVec::<[&Span<Piece>; 4]>::new(), &pieces[..], 0);
        while let Some(start) = if active.is_empty() { rest.first().map(|next| next.0) } else { Some(position) } {
            active.extend(rest.split_off(..rest.partition_point(|piece| piece.0 <= start)).into_iter().flatten());
            position = active
                .iter()
                .map(|piece| piece.1)
                .chain(rest.first().map(|next| next.0))
                .min()
                .expect("a piece is active");
            spans.extend(location(active.iter().map(|piece| &piece.2)).map(|expression| (start, position, expression)));
            active.retain(|piece| piece.1 > position);
        }
        spans
    }

    /// The register of each argument of a call that can be told while the callee runs, with its value.
    pub fn arguments(&self, number: usize, call: &Call) -> Vec<(u16, Expression)> {
        let described = |(register, operand): &(PReg, Operand)| {
            let found = self
                .find(operand, 2 * number as Position + 1)
                .0
                .filter(|found| !call.is_tail || !matches!(found, Found::Address(..)))?;
            let recipe = Recipe { fragment: None, operands: [operand.clone()].into(), elements: Default::default() };
            Some((
                self.isa.dwarf_register(RegisterFile::GENERAL, *register)?,
                recipe.piece(&[found], self.symbols, true)?.expression,
            ))
        };
        call.arguments.iter().filter_map(described).collect()
    }
}

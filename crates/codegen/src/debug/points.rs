//! What each variable holds at each instruction of the IR.
//!
//! Before the IR is reshaped, every instruction's location is replaced by the number of a *point*, which has that location
//! and the place among the debug records. Whatever is made from the instruction inherits the number. So a machine
//! instruction, wherever it ends up, shows the variables as they were at the line that it shows.
//!
//! A variable keeps its value across an edge only if all predecessors agree on it, or a phi joins what they have. That
//! also rules out a value from a loop's last round: the path from the entry to its definition does not assign it.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::metadata::dwarf::OP_DEREF;
use irkit_ir::metadata::steps::Elements;
use irkit_ir::{
    Block, Body, DebugRecord, DebugRecordKind, MetadataOperand, Module, NodeId, Op, SourceLocation, Value, entity,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::expression::{Fragment, elements_of};
use super::nodes::MAX_DEPTH;

/// The most parts that have a value at the start of a block, which keeps the time linear.
const MAX_KNOWN: usize = 256;
/// After so many rounds no more phis are looked for, so that states only shrink.
const MAX_HOPEFUL_ROUNDS: usize = 8;

entity! {
    pub struct VariableId: PartialOrd, Ord;
}

entity! {
    pub struct PartId: PartialOrd, Ord;
}

entity! {
    pub struct AssignmentId;
}

/// A variable in one inlined copy of its function.
pub struct Instance {
    pub node: NodeId,
    pub inlined_at: Option<NodeId>,
    pub parts: SmallVec<[PartId; 1]>,
}

pub struct Part {
    pub variable: VariableId,
    pub fragment: Fragment,
    /// Where it is throughout the function, by a `#dbg_declare`.
    pub declared: Option<AssignmentId>,
}

/// The value of a part. If the elements end in `DW_OP_deref`, it is in memory.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Assignment {
    pub values: SmallVec<[Value; 2]>,
    pub elements: Elements,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub location: Option<SourceLocation>,
    pub block: Block,
    /// How many of the function's events come before it.
    pub events: u32,
}

/// `None` ends the part's value.
pub type Event = (PartId, Option<AssignmentId>);
/// Sorted by part.
pub type State = Vec<(PartId, AssignmentId)>;

#[derive(Default)]
pub struct Points {
    pub variables: Table<VariableId, Instance>,
    pub parts: Table<PartId, Part>,
    pub assignments: Table<AssignmentId, Assignment>,
    pub points: Vec<Point>,
    pub events: Vec<Event>,
    /// The first of each block's events and the one after its last, and the state before them.
    pub blocks: Table<Block, ([u32; 2], State)>,
    /// Each label of the source with its inlined call, and the point that follows it.
    pub labels: Vec<(NodeId, Option<NodeId>, usize)>,
    variable_ids: FxHashMap<(NodeId, Option<NodeId>), VariableId>,
    assignment_ids: FxHashMap<Assignment, AssignmentId>,
}

fn node_of(operand: Option<&MetadataOperand>) -> Option<NodeId> {
    if let MetadataOperand::Field(field) = operand? { field.as_node() } else { None }
}

fn expression(module: &Module, operand: Option<&MetadataOperand>) -> Option<(Elements, Fragment)> {
    elements_of(node_of(operand).map_or(&[], |node| module.metadata.fields(node)))
}

fn overlap(first: Fragment, second: Fragment) -> bool {
    first.zip(second).is_none_or(|(first, second)| {
        first.0 < second.0.saturating_add(second.1) && second.0 < first.0.saturating_add(first.1)
    })
}

impl Points {
    /// Takes the records out of a body, and gives its instructions their points.
    pub fn new(module: &Module, body: &mut Body) -> Points {
        let (mut all, mut spans) = (Points::default(), Table::filled(body.block_bound(), [0; 2]));
        let (stored, mut has_records, mut count) =
            (stored_assignments(body), Table::filled(body.inst_bound(), false), 0);
        for inst in body.insts_with_debug_records() {
            (has_records[inst], count) = (true, count + 1);
        }
        all.reserve(body.inst_bound(), count);
        let mut next_block = Some(body.entry());
        while let Some(block) = next_block {
            // The location of the last point, while that can stand for more instructions.
            let (first, mut cursor, mut last) = (all.events.len() as u32, body.first(block), None);
            while let Some(inst) = cursor {
                cursor = body.next(inst);
                if has_records[inst] {
                    let before = (all.labels.len(), all.events.len());
                    body.debug_records(inst)
                        .iter()
                        .for_each(|record| _ = all.add_record(module, body, record, &stored));
                    last = last.filter(|_| before == (all.labels.len(), all.events.len()));
                }
                let written = body[inst].location;
                // A call's point also stands for its arguments.
                if last.replace(written) != Some(written) || body[inst].op.call_site().is_some() {
                    let location = written.and_then(|id| body.location(&module.metadata, id));
                    all.points.push(Point { location, block, events: all.events.len() as u32 });
                }
                body[inst].location = Some(NodeId::new(all.points.len() - 1));
            }
            (spans[block], next_block) = ([first, all.events.len() as u32], body.next_block(block));
        }
        body.clear_debug_records();
        if !all.events.is_empty() {
            all.blocks = spans.values().iter().map(|&span| (span, State::new())).collect();
            all.propagate(module, body);
        }
        all
    }

    fn reserve(&mut self, points: usize, variables: usize) {
        self.points.reserve(points);
        self.variable_ids.reserve(variables);
        (self.variables, self.parts, self.assignments) =
            (Table::with_capacity(variables), Table::with_capacity(variables), Table::with_capacity(variables));
    }

    pub fn variable(&mut self, node: NodeId, inlined_at: Option<NodeId>) -> VariableId {
        *self
            .variable_ids
            .entry((node, inlined_at))
            .or_insert_with(|| self.variables.push(Instance { node, inlined_at, parts: SmallVec::new() }))
    }

    fn part(&mut self, variable: VariableId, fragment: Fragment) -> PartId {
        let known = self.variables[variable].parts.iter().copied().find(|&part| self.parts[part].fragment == fragment);
        known.unwrap_or_else(|| {
            let part = self.parts.push(Part { variable, fragment, declared: None });
            self.variables[variable].parts.push(part);
            part
        })
    }

    fn assignment(&mut self, assignment: Assignment) -> AssignmentId {
        *self
            .assignment_ids
            .entry(assignment)
            .or_insert_with_key(|assignment| self.assignments.push(assignment.clone()))
    }

    fn add_record(
        &mut self,
        module: &Module,
        body: &Body,
        record: &DebugRecord,
        stored: &FxHashSet<NodeId>,
    ) -> Option<()> {
        let (operands, inlined_at) = (&record.operands, body.location(&module.metadata, record.location)?.inlined_at);
        if record.kind == DebugRecordKind::Label {
            self.labels.push((node_of(operands.first())?, inlined_at, self.points.len()));
            return Some(());
        }
        let (variable, (mut elements, fragment)) =
            (self.variable(node_of(operands.get(1))?, inlined_at), expression(module, operands.get(2))?);
        if self.variables[variable].parts.len() >= MAX_KNOWN {
            return None;
        }
        let (part, mut values) = (self.part(variable, fragment), operands[0].values());
        let is_known = |values: &[Value]| values.iter().all(|&value| !body.constants().is_undef_or_poison(value));
        // While the store that it belongs to is there, the variable is in memory.
        let address =
            operands.get(4).map(MetadataOperand::values).filter(|address| address.len() == 1 && is_known(address));
        if let Some(address) = address.filter(|_| node_of(operands.get(3)).is_some_and(|id| stored.contains(&id))) {
            (values, elements) = (address, expression(module, operands.get(5))?.0);
            elements.push(OP_DEREF);
        }
        elements.extend((record.kind == DebugRecordKind::Declare).then_some(OP_DEREF));
        let has_value = is_known(values)
            && !matches!(operands[0], MetadataOperand::Field(_))
            && !(values.is_empty() && elements.is_empty());
        let assignment = Assignment { values: values.into(), elements };
        if matches!(record.kind, DebugRecordKind::Declare | DebugRecordKind::DeclareValue) {
            self.parts[part].declared =
                self.parts[part].declared.or(has_value.then(|| self.assignments.push(assignment)));
            return Some(());
        }
        if address.is_some() && self.is_in_whole(variable, fragment, &assignment) {
            return Some(());
        }
        let assignment = has_value.then(|| self.assignment(assignment));
        let others = self.variables[variable]
            .parts
            .iter()
            .filter(|&&other| other != part && overlap(self.parts[other].fragment, fragment));
        self.events.extend(others.map(|&other| (other, None)));
        self.events.push((part, assignment));
        Some(())
    }

    /// Whether a store to a member leaves the variable where it was: all its records so far have it in memory.
    fn is_in_whole(&self, variable: VariableId, fragment: Fragment, assignment: &Assignment) -> bool {
        let is_in_memory = |assignment: &Assignment| assignment.elements.last() == Some(&OP_DEREF);
        let mut own = self.events.iter().rev().take(MAX_KNOWN).filter(|event| self.parts[event.0].variable == variable);
        let is_whole = |&(part, last): &Event| {
            self.parts[part].fragment.is_none() && last.is_some_and(|last| is_in_memory(&self.assignments[last]))
        };
        fragment.is_some() && is_in_memory(assignment) && own.next().is_some_and(is_whole)
    }

    /// For each inlined call: the last block, by its rank, with code of that copy.
    fn last_blocks(&self, module: &Module, cfg: &Cfg) -> FxHashMap<NodeId, u32> {
        let (mut last, call_of) =
            (FxHashMap::default(), |location: NodeId| SourceLocation::of(&module.metadata, location)?.inlined_at);
        for point in self.points.iter().filter(|point| cfg.is_reachable(point.block)) {
            let rank = cfg.rank(point.block);
            for call in std::iter::successors(point.location.and_then(|own| own.inlined_at), |&call| call_of(call))
                .take(MAX_DEPTH)
            {
                if last.get(&call).is_some_and(|&known| known >= rank) {
                    break;
                }
                last.insert(call, rank);
            }
        }
        last
    }

    fn propagate(&mut self, module: &Module, body: &Body) {
        let cfg = Cfg::new(body);
        let last_blocks = self.last_blocks(module, &cfg);
        let last_block = |part: &Part| {
            self.variables[part.variable]
                .inlined_at
                .map_or(u32::MAX, |call| last_blocks.get(&call).map_or(0, |&last| last))
        };
        let last_needed: Table<PartId, u32> = self.parts.values().iter().map(last_block).collect();
        let mut exits: Table<Block, Option<State>> = Table::filled(body.block_bound(), None);
        let mut is_stale = Table::filled(body.block_bound(), true);
        for round in 0.. {
            let mut has_changed = false;
            for &block in cfg.reverse_postorder().iter() {
                if !std::mem::take(&mut is_stale[block]) {
                    continue;
                }
                let mut state = self.meet(body, &cfg, block, &exits, round < MAX_HOPEFUL_ROUNDS);
                state.retain(|entry| last_needed[entry.0] >= cfg.rank(block));
                state.truncate(MAX_KNOWN);
                if exits[block].is_some() && state == self.blocks[block].1 {
                    continue;
                }
                self.blocks[block].1.clone_from(&state);
                let [first, end] = self.blocks[block].0;
                self.events[first as usize..end as usize].iter().for_each(|&event| apply(&mut state, event));
                exits[block] = Some(state);
                cfg.successors(block).iter().for_each(|&next| is_stale[next] = true);
                has_changed = true;
            }
            if !has_changed {
                break;
            }
        }
    }

    /// The state at the start of a block. A predecessor that was not visited yet agrees with anything.
    fn meet(
        &mut self,
        body: &Body,
        cfg: &Cfg,
        block: Block,
        exits: &Table<Block, Option<State>>,
        is_hopeful: bool,
    ) -> State {
        let known: SmallVec<[(Block, &State); 4]> =
            cfg.predecessors(block).iter().filter_map(|&from| Some((from, exits[from].as_ref()?))).collect();
        let Some(&(_, first)) = known.iter().min_by_key(|pair| cfg.rank(pair.0)) else { return State::new() };
        if known.len() == 1 && is_hopeful {
            return first.clone();
        }
        let (mut state, previous) = (State::new(), std::mem::take(&mut self.blocks[block].1));
        for &(part, assignment) in first {
            // What went round a loop unchanged will have the new value next time.
            let before = value_in(&previous, part);
            let agrees = |&(from, exit): &(Block, &State)| {
                value_in(exit, part).is_some_and(|theirs| {
                    theirs == assignment
                        || is_hopeful
                            && cfg.rank(from) >= cfg.rank(block)
                            && Some(theirs) == before
                            && self.is_no_phi_of(body, block, theirs)
                })
            };
            let joined = if known.iter().all(agrees) {
                Some(assignment)
            } else {
                self.join(body, block, part, assignment, &known)
            };
            state.extend(joined.filter(|_| is_hopeful || joined == before).map(|joined| (part, joined)));
        }
        self.blocks[block].1 = previous;
        state
    }

    fn is_no_phi_of(&self, body: &Body, block: Block, assignment: AssignmentId) -> bool {
        let is_own_phi = |value: &Value| {
            value.as_inst().is_some_and(|inst| body[inst].op == Op::Phi && body.block_of(inst) == Some(block))
        };
        !self.assignments[assignment].values.iter().any(is_own_phi)
    }

    /// The assignment of a phi that takes the part's value from each predecessor.
    fn join(
        &mut self,
        body: &Body,
        block: Block,
        part: PartId,
        model: AssignmentId,
        known: &[(Block, &State)],
    ) -> Option<AssignmentId> {
        const MAX_PHIS: usize = 64;
        let model =
            Some(&self.assignments[model]).filter(|model| model.values.len() == 1 && known.len() <= MAX_PHIS)?;
        let value = |&(from, exit): &(Block, &State)| {
            let theirs = &self.assignments[value_in(exit, part)?];
            (theirs.values.len() == 1 && theirs.elements == model.elements).then(|| (from, theirs.values[0]))
        };
        let values: SmallVec<[(Block, Value); 4]> = known.iter().map(value).collect::<Option<_>>()?;
        let phi = body
            .phis(block)
            .take(MAX_PHIS)
            .find(|&phi| values.iter().all(|&(from, value)| body.incoming_from(phi, from) == Some(value)))?;
        let elements = model.elements.clone();
        Some(self.assignment(Assignment { values: [phi.into()][..].into(), elements }))
    }
}

fn value_in(state: &State, part: PartId) -> Option<AssignmentId> {
    state.binary_search_by_key(&part, |entry| entry.0).ok().map(|index| state[index].1)
}

pub fn apply(state: &mut State, (part, assignment): Event) {
    match (state.binary_search_by_key(&part, |entry| entry.0), assignment) {
        (Ok(index), Some(assignment)) => state[index].1 = assignment,
        (Ok(index), None) => _ = state.remove(index),
        (Err(index), Some(assignment)) => state.insert(index, (part, assignment)),
        (Err(_), None) => {}
    }
}

/// The `DIAssignID`s whose instruction is still there.
fn stored_assignments(body: &Body) -> FxHashSet<NodeId> {
    if !body.has_debug_records() || body.all_attachments().is_empty() {
        return FxHashSet::default();
    }
    let kind = irkit_ir::Symbol::new("DIAssignID");
    body.all_insts().filter_map(|inst| body.attachment(inst, kind)).collect()
}

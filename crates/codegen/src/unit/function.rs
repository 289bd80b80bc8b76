//! The way of one function through the back end.

use std::collections::hash_map::Entry;

use irkit_emit::object::Architecture;
use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, AttrSet, Block, Body, GlobalId, Inst, Op};
use rustc_hash::FxHashMap;

use super::exceptions::Handlers;
use super::{Phase, PhaseTimes};
use crate::assembler::{Assembled, Assembler, Buffers};
use crate::debug::{Home, Trace, Tracer};
use crate::flow::Flow;
use crate::legalize::{self, Legalized};
use crate::machine::{Frame, MachineFunction, VReg};
use crate::verify::{self, Rules};
use crate::{
    Fault, FramePointers, Isa, Symbols, Target, allocate, compare_elimination, hoist, layout, prepare, select,
    shrink_wrap, unsupported,
};

pub(super) struct CompiledFunction {
    pub id: GlobalId,
    pub code: Assembled,
    /// The jump tables that are data, each with its number.
    pub tables: Vec<(u32, Vec<Block>)>,
    pub handlers: Option<Handlers>,
    pub has_unwind_table: bool,
    pub trace: Option<Box<Trace>>,
}

/// The memory that one thread reuses from function to function.
#[derive(Default)]
struct Scratch {
    cfg: Cfg,
    order: Vec<Block>,
    is_ordered: Table<Block, bool>,
    legalize: legalize::Scratch,
    legalized: Legalized,
    select: select::Scratch,
    prepare: prepare::Scratch,
    flow: Flow,
    fast: allocate::fast::Scratch,
    optimizing: allocate::optimizing::Scratch,
    machine: MachineFunction,
    buffers: Buffers,
}

pub(super) struct Worker<'a> {
    symbols: &'a Symbols<'a>,
    target: &'a dyn Target,
    isas: FxHashMap<AttrSet, Box<dyn Isa>>,
    scratch: Scratch,
    pub times: PhaseTimes,
}

impl<'a> Worker<'a> {
    pub fn new(symbols: &'a Symbols<'a>, target: &'a dyn Target) -> Worker<'a> {
        let times = PhaseTimes::new(symbols.options.time_phases);
        Worker { symbols, target, isas: FxHashMap::default(), scratch: Scratch::default(), times }
    }

    pub fn compile(&mut self, id: GlobalId, body: &mut Body) -> Result<CompiledFunction, Fault> {
        let Worker { symbols, target, isas, scratch, times } = self;
        let (function, options) = (symbols.module.function(id), symbols.options);
        let attrs = function.attrs.function();
        if !function.gc.is_empty() {
            unsupported!("the garbage collector '{}'", function.gc);
        }
        let isa: &dyn Isa = match isas.entry(attrs) {
            Entry::Occupied(known) => &**known.into_mut(),
            Entry::Vacant(vacant) => &**vacant.insert(target.isa(attrs)?),
        };
        let (facts, machine) = (isa.facts(), &mut scratch.machine);
        let rules = Rules {
            registers: &facts.registers,
            mnemonic: &|row| isa.mnemonic(row),
            check_row: &|function, inst| isa.check(function, inst),
        };

        let tracer = Tracer::new(symbols, id, body);
        let is_optimized = options.level > 0 && !attrs.has(AttrKind::OptNone);
        let saves_space = attrs.has(AttrKind::OptSize) || attrs.has(AttrKind::MinSize);
        if is_optimized {
            prepare::prepare(symbols.module, facts, body, &mut scratch.cfg, &mut scratch.prepare, saves_space);
            times.finish(Phase::Prepare);
        }
        legalize::legalize(symbols, id, isa, body, &mut scratch.cfg, &mut scratch.legalize, &mut scratch.legalized)?;
        order_blocks(body, &scratch.cfg, &mut scratch.order, &mut scratch.is_ordered);
        times.finish(Phase::Legalize);

        let legalized = &scratch.legalized;
        // The optimizing allocator needs a block on each edge, which a block's one address cannot give two indirect
        // branches. Nor does it know that slots must outlive their values after a call that returns twice.
        let mut indirect =
            scratch.order.iter().filter_map(|&block| body.last(block)).filter(|&last| body[last].op == Op::IndirectBr);
        let is_optimizing = is_optimized && !legalized.returns_twice && indirect.nth(1).is_none();
        let input = select::Input { symbols, id, body, cfg: &scratch.cfg, legalized, isa, is_optimizing };
        select::select(input, &scratch.order, &mut scratch.select, machine)?;
        let frame = &mut machine.frame;
        frame.returns_twice = legalized.returns_twice;
        frame.has_frame_pointer |= legalized.needs_frame_pointer
            || frame.outgoing_align > facts.stack_align
            || wants_frame_pointer(attrs, options.frame_pointers, frame);
        frame.has_frame_pointer &= !attrs.has(AttrKind::Naked);
        frame.has_calls &= !attrs.has(AttrKind::Naked);
        if let Some(flags) = isa.flag_facts().filter(|_| options.level > 0) {
            compare_elimination::run(machine, flags);
        }
        times.finish(Phase::Select);
        if options.verify {
            verify::check_form(machine, rules).map_err(Fault::BadMachineCode)?;
            times.finish(Phase::Verify);
        }

        let flow = &mut scratch.flow;
        if is_optimizing {
            flow.compute(machine, symbols.module, body);
            hoist::hoist(machine, symbols, flow);
            if isa.can_shrink_wrap() {
                shrink_wrap::choose(machine, &facts.registers, flow);
            }
            times.finish(Phase::Improve);
        }
        let is_fast = !(is_optimizing
            && allocate::optimizing::allocate(machine, &facts.registers, flow, &mut scratch.optimizing));
        if is_fast {
            allocate::fast::allocate(machine, &facts.registers, &mut scratch.fast);
        }
        shrink_wrap::confirm(machine, &facts.registers);
        times.finish(Phase::Allocate);
        if options.verify {
            verify::check_allocation(machine, rules).map_err(Fault::BadMachineCode)?;
            times.finish(Phase::Verify);
        }

        if is_optimizing {
            layout::place_blocks(machine, flow, isa, saves_space);
        }
        layout::fall_through(machine, isa);
        let handlers =
            Handlers::of(machine, body, &legalized.type_infos, target.platform().architecture == Architecture::Arm);
        let has_unwind_table = attrs.has(AttrKind::UWTable) || !attrs.has(AttrKind::NoUnwind) || handlers.is_some();
        // A debugger needs the table for backtraces. ARM's would bring the unwinder in, and debuggers do without it.
        let has_unwind_table =
            has_unwind_table || tracer.is_some() && target.platform().architecture != Architecture::Arm;
        tracer.iter().for_each(|tracer| tracer.spread_locations(machine));
        let mut assembler = Assembler::new(symbols, id, has_unwind_table, &mut scratch.buffers);
        assembler.is_described = tracer.is_some();
        isa.emit(machine, &mut assembler)?;
        let mut code = assembler.finish(machine)?;
        let marks = std::mem::take(&mut code.marks);
        let home = |inst: Inst| match scratch.select.home(legalized, inst) {
            Some((reference, offset)) => Some(Home::At(reference, offset)),
            None if is_fast => scratch.fast.lasting_slot(machine, VReg::new(inst.index())).map(Home::StoredIn),
            None => None,
        };
        let trace = tracer.map(|tracer| Box::new(tracer.finish(&marks, code.bytes.len() as u32, body, &home)));
        let tables = (0..)
            .zip(machine.tables.drain(..))
            .filter(|table| table.1.in_memory)
            .map(|(number, table)| (number, table.targets))
            .collect();
        times.finish(Phase::Encode);
        Ok(CompiledFunction { id, code, tables, handlers, has_unwind_table, trace })
    }
}

/// Keeps the order of the source if each block follows a predecessor, since it then follows its dominators too.
fn order_blocks(body: &Body, cfg: &Cfg, order: &mut Vec<Block>, is_ordered: &mut Table<Block, bool>) {
    order.clear();
    is_ordered.reset(body.block_bound(), false);
    for block in body.blocks().filter(|&block| cfg.is_reachable(block)) {
        if !order.is_empty() && !cfg.predecessors(block).iter().any(|&predecessor| is_ordered[predecessor]) {
            order.clear();
            return order.extend_from_slice(cfg.reverse_postorder());
        }
        order.push(block);
        is_ordered[block] = true;
    }
}

fn wants_frame_pointer(attrs: AttrSet, default: FramePointers, frame: &Frame) -> bool {
    let wish = match attrs.string("frame-pointer") {
        Some(b"all") => FramePointers::All,
        Some(b"non-leaf" | b"non-leaf-no-reserve") => FramePointers::NonLeaf,
        Some(_) => FramePointers::None,
        None => default,
    };
    wish == FramePointers::All || wish == FramePointers::NonLeaf && frame.has_calls
}

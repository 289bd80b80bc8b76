//! The way of one function through the back end.

use std::collections::hash_map::Entry;

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Attachment, AttrKind, AttrSet, Block, Body, GlobalId, Inst, Op};
use rustc_hash::FxHashMap;

use super::exceptions::Handlers;
use super::{Backend, Phase, PhaseTimes, Target, Unwinding};
use crate::context::settings::number_attribute;
use crate::context::{FramePointers, Inspection, Step, Symbols, support};
use crate::debug::{Home, Resolver, Trace, Tracer};
use crate::encode::assembler::{Assembled, Assembler, Buffers};
use crate::improve::{compare_elimination, hoist, shrink_wrap};
use crate::isa::MachineFacts;
use crate::legalize::{self, Legalized};
use crate::machine::flow::Flow;
use crate::machine::{ClassInfo, Frame, MachineFunction, Units, VReg};
use crate::verify::{self, Rules};
use crate::{Fault, allocate, layout, prepare, select, unsupported};

pub(super) struct CompiledFunction {
    pub id: GlobalId,
    pub code: Assembled,
    /// The jump tables that are data, each with its number.
    pub tables: Vec<(u32, Vec<Block>)>,
    pub handlers: Option<Handlers>,
    pub has_unwind_table: bool,
    pub trace: Option<Box<Trace>>,
    pub attachments: Vec<Attachment>,
    pub warnings: Vec<String>,
}

impl CompiledFunction {
    fn empty(id: GlobalId) -> CompiledFunction {
        let (code, tables, attachments, warnings) = Default::default();
        CompiledFunction {
            id,
            code,
            tables,
            handlers: None,
            has_unwind_table: false,
            trace: None,
            attachments,
            warnings,
        }
    }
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
    redundant: allocate::redundant::Scratch,
    machine: MachineFunction,
    buffers: Buffers,
}

pub(super) struct Worker<'a> {
    symbols: &'a Symbols<'a>,
    target: &'a dyn Target,
    /// Each with the warnings about its processor and features.
    isas: FxHashMap<AttrSet, (Box<dyn Backend>, Vec<String>)>,
    scratch: Scratch,
    pub times: PhaseTimes,
}

impl<'a> Worker<'a> {
    pub fn new(symbols: &'a Symbols<'a>, target: &'a dyn Target) -> Worker<'a> {
        let times = PhaseTimes::new(symbols.options.time_phases);
        Worker { symbols, target, isas: FxHashMap::default(), scratch: Scratch::default(), times }
    }

    pub fn compile(
        &mut self,
        id: GlobalId,
        mut attachments: Vec<Attachment>,
        body: &mut Body,
    ) -> Result<CompiledFunction, Fault> {
        let Worker { symbols, target, isas, scratch, times } = self;
        let (function, options) = (symbols.module.function(id), symbols.options);
        let attrs = function.attrs.function();
        if !function.gc.is_empty() {
            unsupported!("the garbage collector '{}'", function.gc);
        }
        if options.crash_in.as_ref().is_some_and(|name| symbols.module[id].name().is(name)) {
            panic!("-trigger-crash asks for this");
        }
        let architecture = options.triple.architecture;
        let (isa, warnings) = match isas.entry(attrs) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(vacant) => {
                support::check_attributes(architecture, attrs)?;
                let machine = options.machine(attrs);
                let warnings = support::check_machine(&machine)?;
                vacant.insert((target.isa(&machine, attrs, &symbols.settings)?, warnings))
            }
        };
        attachments.extend(&symbols.module[id].attachments);
        support::check_attachments(architecture, &attachments)?;
        support::check_attachments(architecture, body.all_attachments())?;
        let subprogram = attachments.iter().find(|attached| attached.kind.is("dbg")).map(|attached| attached.node);
        let mut tracer = Tracer::new(symbols, id, subprogram, body);
        let is_optimized = options.level > 0 && !attrs.has(AttrKind::OptNone);
        let mut job =
            Job { symbols, isa: &**isa, id, attrs, body, is_optimized, allocator: Allocator::Fast, scratch, times };
        for step in Step::ALL {
            match step {
                Step::Prepare => job.prepare(),
                Step::Legalize => job.legalize()?,
                Step::Select => job.select()?,
                Step::Improve => job.improve(),
                Step::Allocate => job.allocate(tracer.as_mut())?,
                Step::Layout => job.lay_out(),
            }
            if options.inspection.as_ref().is_some_and(|inspection| job.inspect(inspection, step)) {
                return Ok(CompiledFunction::empty(id));
            }
        }
        let compiled = job.encode(target.unwinding(), tracer)?;
        let warnings = [warnings.clone(), diagnose(symbols, id, &scratch.machine)?].concat();
        Ok(CompiledFunction { attachments, warnings, ..compiled })
    }
}

/// The warnings and errors that attributes ask for.
fn diagnose(symbols: &Symbols, id: GlobalId, machine: &MachineFunction) -> Result<Vec<String>, Fault> {
    let (module, mut warnings) = (symbols.module, Vec::new());
    for &callee in machine.unwanted_callees.iter().rev() {
        let complaint = |key| {
            let why = String::from_utf8_lossy(module.function(callee).attrs.function().string(key)?);
            Some(format!(
                "call to {} marked \"{key}\"{}{why}",
                module[callee].name(),
                if why.is_empty() { "" } else { ": " }
            ))
        };
        complaint("dontcall-error").map_or(Ok(()), |why| Err(Fault::Forbidden(why)))?;
        warnings.extend(complaint("dontcall-warn"));
    }
    let size = machine.frame.slots_size + machine.frame.outgoing_size;
    let limit = number_attribute(module.function(id).attrs.function(), "warn-stack-size").filter(|&limit| size > limit);
    warnings.extend(
        limit.map(|limit| {
            format!("stack frame size ({size}) exceeds limit ({limit}) in function '{}'", module[id].name())
        }),
    );
    Ok(warnings)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Allocator {
    Fast,
    Optimizing,
}

/// One function on its way. The steps are in their order.
struct Job<'j, 'a> {
    symbols: &'a Symbols<'a>,
    isa: &'j dyn Backend,
    id: GlobalId,
    attrs: AttrSet,
    body: &'j mut Body,
    is_optimized: bool,
    /// From selection on: the one that the code is made for. The other may still have to do the work.
    allocator: Allocator,
    scratch: &'j mut Scratch,
    times: &'j mut PhaseTimes,
}

impl Job<'_, '_> {
    fn prepare(&mut self) {
        let saves_space = self.saves_space();
        let Job { symbols, isa, body, scratch, .. } = self;
        if self.is_optimized {
            prepare::prepare(symbols.module, isa.facts(), body, &mut scratch.cfg, &mut scratch.prepare, saves_space);
            self.times.finish(Phase::Prepare);
        }
    }

    fn legalize(&mut self) -> Result<(), Fault> {
        let Job { symbols, isa, id, body, scratch, .. } = self;
        legalize::legalize(symbols, *id, *isa, body, &mut scratch.cfg, &mut scratch.legalize, &mut scratch.legalized)?;
        order_blocks(body, &scratch.cfg, &mut scratch.order, &mut scratch.is_ordered);
        self.times.finish(Phase::Legalize);
        if symbols.options.verify {
            legalize::verify(symbols.module, body, &scratch.order, &scratch.legalized, *isa)
                .map_err(Fault::BadMachineCode)?;
            self.times.finish(Phase::Verify);
        }
        Ok(())
    }

    /// That allocator needs a block on each edge, which a block's one address cannot give two indirect branches. Nor
    /// does it know that slots must outlive their values after a call that returns twice.
    fn suits_optimizing_allocator(&self) -> bool {
        let terminators = self.scratch.order.iter().filter_map(|&block| self.body.last(block));
        let mut indirect = terminators.filter(|&last| self.body[last].op == Op::IndirectBr);
        self.is_optimized && !self.scratch.legalized.returns_twice && indirect.nth(1).is_none()
    }

    fn select(&mut self) -> Result<(), Fault> {
        let is_optimizing = self.suits_optimizing_allocator();
        self.allocator = if is_optimizing { Allocator::Optimizing } else { Allocator::Fast };
        let Job { symbols, isa, id, attrs, .. } = *self;
        let Scratch { cfg, order, legalized, select, machine, .. } = self.scratch;
        let input = select::Input { symbols, id, body: self.body, cfg, legalized, isa, is_optimizing };
        select::select(input, order, select, machine)?;
        let frame = &mut machine.frame;
        frame.returns_twice = legalized.returns_twice;
        frame.has_frame_pointer |= legalized.needs_frame_pointer
            || frame.outgoing_align > isa.facts().stack_align
            || legalized.realigns_frame
            || isa.facts().forced_align.is_some();
        follow_frame_wishes(attrs, symbols.options.frame_pointers, frame);
        if is_optimizing {
            spare_for_aligned_spills(isa.facts(), machine);
        }
        if let Some(flags) = isa.flag_facts().filter(|_| self.is_optimized) {
            compare_elimination::run(machine, flags);
        }
        self.times.finish(Phase::Select);
        self.verify(verify::check_form)
    }

    fn improve(&mut self) {
        let (Scratch { flow, machine, .. }, registers) = (&mut *self.scratch, &self.isa.facts().registers);
        if self.allocator == Allocator::Optimizing {
            flow.compute(machine, self.symbols.module, self.body);
            hoist::hoist(machine, self.symbols, flow);
            if self.isa.can_shrink_wrap() {
                shrink_wrap::choose(machine, registers, flow);
            }
            self.times.finish(Phase::Improve);
        }
    }

    fn allocate(&mut self, tracer: Option<&mut Tracer>) -> Result<(), Fault> {
        let Scratch { flow, machine, fast, optimizing, redundant, .. } = self.scratch;
        let registers = &self.isa.facts().registers;
        let allocator = if self.allocator == Allocator::Optimizing
            && allocate::optimizing::allocate(machine, registers, flow, optimizing)
        {
            allocate::redundant::remove(machine, registers, &flow.cfg, redundant);
            Allocator::Optimizing
        } else {
            allocate::fast::allocate(machine, registers, fast);
            Allocator::Fast
        };
        shrink_wrap::confirm(machine, registers);
        self.times.finish(Phase::Allocate);
        self.verify(verify::check_allocation)?;
        let frame = &mut self.scratch.machine.frame;
        if frame.is_naked {
            if frame.slot_count() > 0 || frame.outgoing_size > 0 || frame.is_dynamic {
                unsupported!("a naked function that needs a frame");
            }
            frame.written = Units::NONE;
        }
        tracer.into_iter().for_each(|tracer| self.follow_variables(tracer, allocator));
        Ok(())
    }

    fn follow_variables(&mut self, tracer: &mut Tracer, allocator: Allocator) {
        let (Scratch { legalize, legalized, select, fast, machine, .. }, symbols, body) =
            (&mut *self.scratch, self.symbols, &*self.body);
        tracer.follow_variables(machine, &self.isa.facts().registers, |machine, lend| {
            let home = |inst: Inst| match (select.home(legalized, inst), allocator) {
                (Some((reference, offset)), _) => Some(Home::At(reference, offset)),
                (None, Allocator::Fast) => fast.lasting_slot(machine, VReg::new(inst.index())).map(Home::StoredIn),
                (None, Allocator::Optimizing) => None,
            };
            lend(&Resolver { symbols, body, machine, home: &home, parts: &|inst| legalize.parts_of(inst) })
        });
        self.times.finish(Phase::Variables);
    }

    fn lay_out(&mut self) {
        let saves_space = self.saves_space();
        let Scratch { flow, machine, .. } = self.scratch;
        if self.allocator == Allocator::Optimizing {
            layout::optimize(machine, flow, self.isa, saves_space);
        }
        layout::fall_through(machine, self.isa);
    }

    fn encode(self, unwinding: Unwinding, tracer: Option<Tracer>) -> Result<CompiledFunction, Fault> {
        let Job { symbols, isa, id, attrs, body, times, .. } = self;
        let Scratch { legalized, machine, buffers, .. } = self.scratch;
        let handlers = Handlers::of(symbols.module, id, machine, body, &legalized.type_infos, unwinding);
        // A debugger needs the table for backtraces. A target's own would bring the unwinder in, and debuggers do without it.
        let has_unwind_table = attrs.has(AttrKind::UWTable)
            || !attrs.has(AttrKind::NoUnwind)
            || handlers.is_some()
            || tracer.is_some() && unwinding == Unwinding::Dwarf;

        let mut assembler = Assembler::new(symbols, id, has_unwind_table, buffers);
        assembler.is_described = tracer.is_some();
        isa.emit(machine, &mut assembler)?;
        let mut code = assembler.finish(machine)?;
        let marks = std::mem::take(&mut code.marks);
        let trace =
            tracer.map(|tracer| Box::new(tracer.finish(symbols, isa, machine, &marks, code.bytes.len() as u32)));
        let tables = (0..)
            .zip(machine.tables.drain(..))
            .filter(|table| table.1.in_memory)
            .map(|(number, table)| (number, table.targets))
            .collect();
        times.finish(Phase::Encode);
        Ok(CompiledFunction {
            id,
            code,
            tables,
            handlers,
            has_unwind_table,
            trace,
            attachments: Vec::new(),
            warnings: Vec::new(),
        })
    }

    /// Returns whether the step is the last.
    #[cold]
    fn inspect(&self, inspection: &Inspection, step: Step) -> bool {
        let (&Job { symbols, id, isa, .. }, name) = (self, step.name());
        let listing = || {
            let symbol = |symbol| String::from_utf8_lossy(&symbols.name(symbol, id)).into_owned();
            let code = match step {
                Step::Prepare | Step::Legalize => (inspection.print_ir)(symbols.module, id, self.body),
                _ => self.scratch.machine.listing(&|row| isa.mnemonic(row), &symbol).into_bytes(),
            };
            [format!("; *** '{}' after {name} ***\n", symbols.module[id].name()).into_bytes(), code].concat()
        };
        if inspection.printed.contains(&step) {
            _ = std::io::Write::write_all(&mut std::io::stderr(), &listing());
        }
        let is_last = inspection.last == Some(step);
        if is_last {
            inspection.listing.lock().expect("no thread panics with the lock").extend(listing());
        }
        is_last
    }

    fn saves_space(&self) -> bool {
        self.attrs.has(AttrKind::OptSize) || self.attrs.has(AttrKind::MinSize)
    }

    fn verify(&mut self, check: fn(&MachineFunction, Rules) -> Result<(), String>) -> Result<(), Fault> {
        let isa = self.isa;
        if self.symbols.options.verify {
            let rules = Rules {
                registers: &isa.facts().registers,
                mnemonic: &|row| isa.mnemonic(row),
                check_row: &|function, inst| isa.check(function, inst),
            };
            check(&self.scratch.machine, rules).map_err(Fault::BadMachineCode)?;
            self.times.finish(Phase::Verify);
        }
        Ok(())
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

fn follow_frame_wishes(attrs: AttrSet, default: FramePointers, frame: &mut Frame) {
    let (wish, is_spared) = match attrs.string("frame-pointer") {
        Some(b"all") => (FramePointers::All, true),
        Some(b"non-leaf") => (FramePointers::NonLeaf, true),
        Some(b"non-leaf-no-reserve") => (FramePointers::NonLeaf, false),
        Some(other) => (FramePointers::None, other == b"reserved"),
        None => (default, default != FramePointers::None),
    };
    frame.spares_frame_pointer = is_spared;
    frame.has_frame_pointer |= wish == FramePointers::All || wish == FramePointers::NonLeaf && frame.has_calls;
    if attrs.has(AttrKind::Naked) {
        (frame.is_naked, frame.has_frame_pointer, frame.has_calls, frame.preserved) = (true, false, false, Units::NONE);
    }
}

/// Leaves the frame pointer free, so that the frame can be realigned if long vectors are spilled. A function with few of
/// them hardly spills any, and keeps the register.
fn spare_for_aligned_spills(facts: &MachineFacts, function: &mut MachineFunction) {
    const FEW: usize = 24;
    let wishes = |class: &ClassInfo| class.spill_align > facts.stack_align && class.spill_align <= facts.realigns_up_to;
    if facts.registers.classes.iter().any(wishes) {
        let mut long =
            function.classes.values().iter().flatten().filter(|&&class| wishes(facts.registers.class(class)));
        function.frame.spares_frame_pointer |= long.nth(FEW).is_some();
    }
}

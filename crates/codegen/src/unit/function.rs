//! The way of one function through the back end.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{Attachment, AttrKind, AttrSet, Block, Body, GlobalId, Inst, Op};

use super::exceptions::Handlers;
use super::{Backend, Phase, PhaseTimes, Unwinding};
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

/// What a function keeps from one step to the next, in memory that later functions reuse.
#[derive(Default)]
pub(super) struct Progress {
    cfg: Cfg,
    order: Vec<Block>,
    legalize: legalize::Scratch,
    legalized: Legalized,
    select: select::Scratch,
    flow: Flow,
    machine: MachineFunction,
}

/// What one thread lends to each step.
#[derive(Default)]
pub(super) struct Scratch {
    is_ordered: Table<Block, bool>,
    prepare: prepare::Scratch,
    signatures: select::Signatures,
    fast: allocate::fast::Scratch,
    optimizing: allocate::optimizing::Scratch,
    redundant: allocate::redundant::Scratch,
    buffers: Buffers,
    pub times: PhaseTimes,
}

/// The target's back end for the functions that have some attributes.
pub(super) struct Setup {
    pub isa: Box<dyn Backend>,
    /// About the processor and its features.
    pub warnings: Vec<String>,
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
pub(super) struct Job<'j, 'a> {
    symbols: &'a Symbols<'a>,
    isa: &'j dyn Backend,
    pub id: GlobalId,
    attrs: AttrSet,
    body: &'j mut Body,
    is_optimized: bool,
    /// From selection on: the one that the code is made for. The other may still have to do the work.
    allocator: Allocator,
    progress: &'j mut Progress,
    tracer: Option<Tracer<'a>>,
    pub compiled: CompiledFunction,
}

impl<'j, 'a> Job<'j, 'a> {
    /// `attachments` are those that came with the body.
    pub fn new(
        symbols: &'a Symbols<'a>,
        setup: &'j Setup,
        id: GlobalId,
        mut attachments: Vec<Attachment>,
        body: &'j mut Body,
        progress: &'j mut Progress,
    ) -> Result<Self, Fault> {
        let (function, options) = (symbols.module.function(id), symbols.options);
        if !function.gc.is_empty() {
            unsupported!("the garbage collector '{}'", function.gc);
        }
        if options.crash_in.as_ref().is_some_and(|name| symbols.module[id].name().is(name)) {
            panic!("-trigger-crash asks for this");
        }
        attachments.extend(&symbols.module[id].attachments);
        support::check_attachments(options.triple.architecture, &attachments)?;
        support::check_attachments(options.triple.architecture, body.all_attachments())?;
        let subprogram = attachments.iter().find(|attached| attached.kind.is("dbg")).map(|attached| attached.node);
        let (tracer, attrs) = (Tracer::new(symbols, id, subprogram, body), function.attrs.function());
        Ok(Job {
            symbols,
            isa: &*setup.isa,
            id,
            attrs,
            body,
            is_optimized: options.level > 0 && !attrs.has(AttrKind::OptNone),
            allocator: Allocator::Fast,
            progress,
            tracer,
            compiled: CompiledFunction { attachments, warnings: setup.warnings.clone(), ..CompiledFunction::empty(id) },
        })
    }

    pub fn take(&mut self, step: Step, scratch: &mut Scratch) -> Result<(), Fault> {
        match step {
            Step::Prepare => self.prepare(scratch),
            Step::Legalize => self.legalize(scratch)?,
            Step::Select => self.select(scratch)?,
            Step::Improve => self.improve(scratch),
            Step::Allocate => self.allocate(scratch)?,
            Step::Layout => self.lay_out(),
        }
        Ok(())
    }

    fn prepare(&mut self, scratch: &mut Scratch) {
        let saves_space = self.saves_space();
        let Job { symbols, isa, body, progress, .. } = self;
        if self.is_optimized {
            prepare::prepare(symbols.module, isa.facts(), body, &mut progress.cfg, &mut scratch.prepare, saves_space);
            scratch.times.finish(Phase::Prepare);
        }
    }

    fn legalize(&mut self, scratch: &mut Scratch) -> Result<(), Fault> {
        let Job { symbols, isa, id, body, progress: Progress { cfg, order, legalize, legalized, .. }, .. } = self;
        legalize::legalize(symbols, *id, *isa, body, cfg, legalize, legalized)?;
        order_blocks(body, cfg, order, &mut scratch.is_ordered);
        scratch.times.finish(Phase::Legalize);
        if symbols.options.verify {
            legalize::verify(symbols.module, body, order, legalized, *isa).map_err(Fault::BadMachineCode)?;
            scratch.times.finish(Phase::Verify);
        }
        Ok(())
    }

    /// That allocator needs a block on each edge, which a block's one address cannot give two indirect branches. Nor
    /// does it know that slots must outlive their values after a call that returns twice.
    fn suits_optimizing_allocator(&self) -> bool {
        let terminators = self.progress.order.iter().filter_map(|&block| self.body.last(block));
        let mut indirect = terminators.filter(|&last| self.body[last].op == Op::IndirectBr);
        self.is_optimized && !self.progress.legalized.returns_twice && indirect.nth(1).is_none()
    }

    fn select(&mut self, scratch: &mut Scratch) -> Result<(), Fault> {
        let is_optimizing = self.suits_optimizing_allocator();
        self.allocator = if is_optimizing { Allocator::Optimizing } else { Allocator::Fast };
        let Job { symbols, isa, id, attrs, .. } = *self;
        let Progress { cfg, order, legalized, select, machine, .. } = self.progress;
        let input = select::Input { symbols, id, body: self.body, cfg, legalized, isa, is_optimizing };
        select::select(input, order, select, &mut scratch.signatures, machine)?;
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
        scratch.times.finish(Phase::Select);
        self.verify(verify::check_form, scratch)
    }

    fn improve(&mut self, scratch: &mut Scratch) {
        let (Progress { flow, machine, .. }, registers) = (&mut *self.progress, &self.isa.facts().registers);
        if self.allocator == Allocator::Optimizing {
            flow.compute(machine, self.symbols.module, self.body);
            hoist::hoist(machine, self.symbols, flow);
            if self.isa.can_shrink_wrap() {
                shrink_wrap::choose(machine, registers, flow);
            }
            scratch.times.finish(Phase::Improve);
        }
    }

    fn allocate(&mut self, scratch: &mut Scratch) -> Result<(), Fault> {
        let (Progress { flow, machine, .. }, Scratch { fast, optimizing, redundant, .. }) =
            (&mut *self.progress, &mut *scratch);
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
        scratch.times.finish(Phase::Allocate);
        self.verify(verify::check_allocation, scratch)?;
        let frame = &mut self.progress.machine.frame;
        if frame.is_naked {
            if frame.slot_count() > 0 || frame.outgoing_size > 0 || frame.is_dynamic {
                unsupported!("a naked function that needs a frame");
            }
            frame.written = Units::NONE;
        }
        self.follow_variables(allocator, scratch);
        Ok(())
    }

    fn follow_variables(&mut self, allocator: Allocator, scratch: &mut Scratch) {
        let Some(tracer) = &mut self.tracer else { return };
        let (Progress { legalize, legalized, select, machine, .. }, symbols, body, fast) =
            (&mut *self.progress, self.symbols, &*self.body, &scratch.fast);
        tracer.follow_variables(machine, &self.isa.facts().registers, |machine, lend| {
            let home = |inst: Inst| match (select.home(legalized, inst), allocator) {
                (Some((reference, offset)), _) => Some(Home::At(reference, offset)),
                (None, Allocator::Fast) => fast.lasting_slot(machine, VReg::new(inst.index())).map(Home::StoredIn),
                (None, Allocator::Optimizing) => None,
            };
            lend(&Resolver { symbols, body, machine, home: &home, parts: &|inst| legalize.parts_of(inst) })
        });
        scratch.times.finish(Phase::Variables);
    }

    fn lay_out(&mut self) {
        let saves_space = self.saves_space();
        let Progress { flow, machine, .. } = self.progress;
        if self.allocator == Allocator::Optimizing {
            layout::optimize(machine, flow, self.isa, saves_space);
        }
        layout::fall_through(machine, self.isa);
    }

    pub fn encode(&mut self, unwinding: Unwinding, scratch: &mut Scratch) -> Result<(), Fault> {
        let Job { symbols, isa, id, attrs, .. } = *self;
        let (Progress { legalized, machine, .. }, compiled) = (&mut *self.progress, &mut self.compiled);
        compiled.handlers = Handlers::of(symbols.module, id, machine, self.body, &legalized.type_infos, unwinding);
        // A debugger needs the table for backtraces. A target's own would bring the unwinder in, and debuggers do without it.
        compiled.has_unwind_table = attrs.has(AttrKind::UWTable)
            || !attrs.has(AttrKind::NoUnwind)
            || compiled.handlers.is_some()
            || self.tracer.is_some() && unwinding == Unwinding::Dwarf;

        let mut assembler = Assembler::new(symbols, id, compiled.has_unwind_table, &mut scratch.buffers);
        assembler.is_described = self.tracer.is_some();
        isa.emit(machine, &mut assembler)?;
        compiled.code = assembler.finish(machine)?;
        let in_memory = (0..).zip(&machine.tables).filter(|table| table.1.in_memory);
        compiled.tables = in_memory.map(|(number, table)| (number, table.targets.clone())).collect();
        compiled.warnings.extend(diagnose(symbols, id, machine)?);
        scratch.times.finish(Phase::Encode);
        Ok(())
    }

    /// After encoding: drafts the debug information.
    pub fn describe(&mut self, scratch: &mut Scratch) {
        let Some(tracer) = self.tracer.take() else { return };
        let (marks, len) = (std::mem::take(&mut self.compiled.code.marks), self.compiled.code.bytes.len() as u32);
        self.compiled.trace =
            Some(Box::new(tracer.finish(self.symbols, self.isa, &self.progress.machine, &marks, len)));
        scratch.times.finish(Phase::Describe);
    }

    #[cold]
    pub fn inspect(&self, inspection: &Inspection, step: Step) {
        let (&Job { symbols, id, isa, .. }, name) = (self, step.name());
        let listing = || {
            let symbol = |symbol| String::from_utf8_lossy(&symbols.name(symbol, id)).into_owned();
            let code = match step {
                Step::Prepare | Step::Legalize => (inspection.print_ir)(symbols.module, id, self.body),
                _ => self.progress.machine.listing(&|row| isa.mnemonic(row), &symbol).into_bytes(),
            };
            [format!("; *** '{}' after {name} ***\n", symbols.module[id].name()).into_bytes(), code].concat()
        };
        if inspection.printed.contains(&step) {
            _ = std::io::Write::write_all(&mut std::io::stderr(), &listing());
        }
        if inspection.last == Some(step) {
            inspection.listing.lock().expect("no thread panics with the lock").extend(listing());
        }
    }

    fn saves_space(&self) -> bool {
        self.attrs.has(AttrKind::OptSize) || self.attrs.has(AttrKind::MinSize)
    }

    fn verify(
        &self,
        check: fn(&MachineFunction, Rules) -> Result<(), String>,
        scratch: &mut Scratch,
    ) -> Result<(), Fault> {
        let isa = self.isa;
        if self.symbols.options.verify {
            let rules = Rules {
                registers: &isa.facts().registers,
                mnemonic: &|row| isa.mnemonic(row),
                check_row: &|function, inst| isa.check(function, inst),
            };
            check(&self.progress.machine, rules).map_err(Fault::BadMachineCode)?;
            scratch.times.finish(Phase::Verify);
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

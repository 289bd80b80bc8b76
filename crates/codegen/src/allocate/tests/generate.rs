//! Random machine functions in the form that selection gives: any graph of blocks, irreducible loops too, with phis,
//! calls, handlers, and operands under every constraint. No instruction asks for more registers than there are.

use fastrand::Rng;
use irkit_ir::analysis::{Cfg, Dominators};
use irkit_ir::{Block, Inst};

use crate::machine::*;
use crate::verify::code::{Code, class};

const WORD: RegClass = RegClass(0);
const PAIR: RegClass = RegClass(1);
const FLOAT: RegClass = RegClass(2);
/// A word that no allocator may choose, but an operand may name.
const SPECIAL: PReg = PReg(7);
const FLOATS: u64 = 0b111 << 8;
/// Every call clobbers it.
const UPPER_PARTS: Units = PReg(12).bit();

macro_rules! machine {
    ($words:literal, saved: $saved:literal, upper_parts: $upper_parts:expr) => {
        RegisterFile {
            classes: &[
                class("word", $words, 1),
                class("pair", $words & $words >> 1 & 0x55, 2),
                ClassInfo { upper_parts: $upper_parts, ..class("float", FLOATS, 1) },
            ],
            callee_saved: Units::from_list($saved),
            frame_pointer: PReg(($words as u64).ilog2() as u8),
        }
    };
}

/// Each class has a register that no callee saves, which a move between two slots may borrow.
pub const MACHINES: [RegisterFile; 4] = [
    machine!(0b111, saved: 0, upper_parts: Units::NONE),
    machine!(0b1111, saved: 0b1100, upper_parts: Units::NONE),
    machine!(0b1_1111, saved: 0b100_0001_1100, upper_parts: UPPER_PARTS),
    machine!(0b11_1111, saved: 0b110_0011_0000, upper_parts: Units::NONE),
];

#[derive(Clone, Copy, PartialEq)]
enum End {
    Return,
    Jump,
    Branch,
    Table,
    Invoke,
}

/// A block as the IR would have it, without those on its edges.
struct Plan {
    end: End,
    successors: Vec<usize>,
    phis: Vec<VReg>,
    /// What the blocks that it dominates may use.
    values: Vec<VReg>,
}

struct Generator<'a> {
    random: &'a mut Rng,
    registers: &'a RegisterFile,
    splits_edges: bool,
    code: Code,
    plans: Vec<Plan>,
    cfg: Cfg,
    /// The values that dominate the next instruction.
    visible: Vec<VReg>,
}

/// With `splits_edges`, each critical edge has a block.
pub fn generate(registers: &RegisterFile, splits_edges: bool, random: &mut Rng) -> MachineFunction {
    let (plans, mut cfg) = (plan_blocks(random), Cfg::default());
    let edges = plans.iter().enumerate().flat_map(|(from, plan)| plan.successors.iter().map(move |&to| (from, to)));
    cfg.compute_from_edges(plans.len(), Block::new(0), edges.map(|(from, to)| (Block::new(from), Block::new(to))));
    let (dominators, (mut code, [])) = (Dominators::new(&cfg), Code::new([]));
    code.0.frame.has_frame_pointer = registers.frame_pointer.0 > 3 && random.bool();
    let mut generator = Generator { random, registers, splits_edges, code, plans, cfg, visible: Vec::new() };
    for number in 1..generator.plans.len() {
        generator.code.0.blocks.push(MachineBlock::default());
        let count = generator.random.usize(..7).saturating_sub(2);
        generator.plans[number].phis = (0..count).map(|_| generator.new_value()).collect();
    }
    for number in 0..generator.plans.len() {
        let above = (0..=number).filter(|&other| dominators.dominates(Block::new(other), Block::new(number)));
        generator.visible = above.flat_map(|other| generator.plans[other].values.clone()).collect();
        generator.block(number);
    }
    generator.code.0
}

/// Each block follows one of its predecessors, and so all its dominators.
fn plan_blocks(random: &mut Rng) -> Vec<Plan> {
    let count = random.usize(1..10);
    let mut successors = vec![Vec::new(); count];
    for block in 1..count {
        successors[random.usize(block.saturating_sub(2)..block)].push(block);
        successors[random.usize(..count)].extend((random.u8(..3) > 0).then_some(block));
    }
    let plan = |mut successors: Vec<usize>| {
        successors.sort_unstable();
        successors.dedup();
        random.shuffle(&mut successors);
        let end = match successors.len() {
            0 => End::Return,
            1 => End::Jump,
            2 if random.u8(..3) == 0 => End::Invoke,
            2 => End::Branch,
            _ => End::Table,
        };
        Plan { end, successors, phis: Vec::new(), values: Vec::new() }
    };
    successors.into_iter().map(plan).collect()
}

impl Generator<'_> {
    fn any_class(&mut self) -> RegClass {
        self.random.choice([WORD, WORD, WORD, PAIR, FLOAT]).unwrap()
    }

    fn new_value(&mut self) -> VReg {
        let class = self.any_class();
        self.code.0.new_vreg(class)
    }

    /// Recent values are likelier. The entry defines one of each class.
    fn old_value(&mut self, class: RegClass) -> VReg {
        let fitting = self.visible.iter().rev().copied().filter(|&value| self.code.0.class(value) == class);
        let fitting: Vec<VReg> = fitting.take(if self.random.bool() { 3 } else { usize::MAX }).collect();
        self.random.choice(fitting).unwrap()
    }

    fn emit(&mut self, inst: MachineInst, operands: &[Operand]) {
        // A recipe writes only the registers of its class.
        let special = operands.iter().filter(|operand| operand.constraint == Constraint::Fixed(SPECIAL));
        special.for_each(|operand| _ = self.code.0.recipes.remove(&operand.vreg));
        self.code.push(inst, operands);
        self.visible.extend(operands.iter().filter(|operand| !operand.is_read()).map(|operand| operand.vreg));
    }

    fn block(&mut self, number: usize) {
        let inherited = self.visible.len();
        if number == 0 {
            let arguments = self.fixed_operands(Role::Write, 4);
            self.emit(MachineInst::pseudo(Opcode::Entry), &arguments);
            for class in [WORD, PAIR, FLOAT] {
                let value = self.code.0.new_vreg(class);
                self.emit(row(Effects::LOADS), &[Operand::write(value)]);
            }
        } else {
            self.code.start(Block::new(number));
            let phis: Vec<_> = self.plans[number].phis.iter().map(|&phi| Operand::write(phi)).collect();
            if !phis.is_empty() {
                self.emit(MachineInst::pseudo(Opcode::Phis), &phis);
            }
        }
        (0..self.random.usize(..9)).for_each(|_| self.instruction());
        self.plans[number].values.extend(&self.visible[inherited..]);
        self.end(number);
    }

    fn instruction(&mut self) {
        match self.random.u8(..16) {
            0 | 1 => self.call(Effects::CALL),
            2 | 3 => {
                let (value, constant) = (self.new_value(), row(Effects::empty()));
                self.code.0.recipes.insert(value, constant);
                self.emit(constant, &[Operand::write(value)]);
            }
            4 => {
                let value = self.new_value();
                self.emit(MachineInst::pseudo(Opcode::Undef), &[Operand::write(value)]);
            }
            5 => {
                let value = self.new_value();
                let source = self.old_value(self.code.0.class(value));
                self.emit(MachineInst::pseudo(Opcode::Copy), &[Operand::write(value), Operand::read(source)]);
            }
            _ => {
                let operands = std::iter::repeat_with(|| self.any_operands()).find_map(|operands| operands).unwrap();
                let clobbered = if self.random.u8(..8) == 0 { self.unusable_by(&operands) } else { Units::NONE };
                let clobbers = self.code.0.clobber_set(clobbered);
                self.emit(MachineInst { clobbers, ..row(Effects::STORES) }, &operands);
            }
        }
    }

    /// Units to clobber. They are not those of any result that an allocator must place.
    fn unusable_by(&mut self, operands: &[Operand]) -> Units {
        let is_placed = |operand: &Operand| !operand.is_read() && !matches!(operand.constraint, Constraint::Fixed(_));
        if operands.iter().any(is_placed) {
            Units::NONE
        } else {
            Units::from_list(self.random.u64(..16)) & self.allocatable(WORD)
        }
    }

    fn allocatable(&self, class: RegClass) -> Units {
        self.registers.class(class).avoiding(self.code.0.frame.unallocatable(self.registers))
    }

    /// A register of a class outside `taken`, to which it is added.
    fn take_register(&mut self, class: RegClass, taken: &mut Units) -> Option<PReg> {
        let info = self.registers.class(class);
        let special = if class == WORD && self.random.u8(..8) == 0 { SPECIAL.bit() & !*taken } else { Units::NONE };
        let free: Vec<PReg> = (self.allocatable(class) & info.avoiding(*taken) | special).iter().collect();
        self.random.choice(free).inspect(|&register| *taken |= info.units(register))
    }

    fn operand(&mut self, class: RegClass, role: Role) -> Operand {
        let value = if role == Role::Read { self.old_value(class) } else { self.code.0.new_vreg(class) };
        Operand::new(value, role, Constraint::Register)
    }

    fn fixed_operands(&mut self, role: Role, most: usize) -> Vec<Operand> {
        let mut taken = Units::NONE;
        let count = self.random.usize(..=most);
        let operand = |_| {
            let class = self.any_class();
            let register = self.take_register(class, &mut taken)?;
            Some(self.operand(class, role).fixed(register))
        };
        (0..count).filter_map(operand).collect()
    }

    /// `None` if they might not fit the registers.
    fn any_operands(&mut self) -> Option<Vec<Operand>> {
        let (writes, reads) = (self.random.choice([0, 1, 1, 1, 2]).unwrap(), self.random.usize(..4));
        let (mut operands, mut fixed_reads, mut fixed_writes) = (Vec::new(), Units::NONE, Units::NONE);
        for _ in 0..reads {
            let class = self.any_class();
            let operand = self.operand(class, Role::Read);
            operands.push(match self.random.u8(..8) {
                0 | 1 => operand.fixed(self.take_register(class, &mut fixed_reads)?),
                2 => operand.anywhere(),
                _ => operand,
            });
        }
        let mut untied: Vec<usize> = (0..reads).filter(|&at| operands[at].constraint == Constraint::Register).collect();
        for _ in 0..writes {
            let (class, role) =
                (self.any_class(), if self.random.u8(..4) == 0 { Role::EarlyWrite } else { Role::Write });
            let result = match (self.random.u8(..4), untied.last()) {
                (0, _) => {
                    let mut taken = fixed_writes | if role == Role::EarlyWrite { fixed_reads } else { Units::NONE };
                    let register = self.take_register(class, &mut taken)?;
                    fixed_writes |= self.registers.class(class).units(register);
                    self.operand(class, role).fixed(register)
                }
                (1 | 2, Some(&source)) => {
                    untied.pop();
                    let constraint = Constraint::Tied((writes + source) as u8);
                    Operand::new(self.code.0.new_vreg(self.code.0.class(operands[source].vreg)), role, constraint)
                }
                _ => self.operand(class, role),
            };
            operands.push(result);
        }
        operands.rotate_left(reads);
        self.fits(&operands).then_some(operands)
    }

    /// Beside a pair, each word may spoil a pair. If no result has a constraint, they may take the registers of the reads.
    fn fits(&self, operands: &[Operand]) -> bool {
        let class_of = |operand: &Operand| self.code.0.class(operand.vreg);
        let general = if operands.iter().any(|operand| class_of(operand) == PAIR) { PAIR } else { WORD };
        [general, FLOAT].into_iter().all(|class| {
            let members = operands.iter().filter(|operand| (class_of(operand) == FLOAT) == (class == FLOAT));
            let (reads, results): (Vec<&Operand>, Vec<_>) = members.partition(|operand| operand.is_read());
            let share = results.iter().all(|result| **result == Operand::write(result.vreg));
            let needed = if share { reads.len().max(results.len()) } else { reads.len() + results.len() };
            needed <= self.allocatable(class).count() as usize
        })
    }

    fn call(&mut self, effects: Effects) {
        let (mut operands, results) = (self.fixed_operands(Role::Read, 4), self.fixed_operands(Role::Write, 2));
        let callee = self.operand(WORD, Role::Read);
        let passed = operands.iter().fold(Units::NONE, |all, operand| match operand.constraint {
            Constraint::Fixed(register) => all | self.registers.class(self.code.0.class(operand.vreg)).units(register),
            _ => all,
        });
        operands.extend((self.allocatable(WORD) & !passed != Units::NONE && self.random.bool()).then_some(callee));
        // The unwinder writes the registers of the exception, whether or not a callee saves them.
        let unwinder = Units::from_list(if effects.contains(Effects::INVOKE) { 0b11 } else { 0 });
        let clobbers = self
            .code
            .0
            .clobber_set(self.registers.allocatable() & !self.registers.callee_saved | unwinder | UPPER_PARTS);
        self.emit(MachineInst { clobbers, ..row(effects) }, &[results, operands].concat());
    }

    fn jump(&mut self, target: usize) {
        let phis = self.plans[target].phis.clone();
        let passed: Vec<_> = phis.iter().map(|&phi| self.operand(self.code.0.class(phi), Role::Read)).collect();
        // What a phi receives has no recipe.
        passed.iter().for_each(|operand| _ = self.code.0.recipes.remove(&operand.vreg));
        self.code.jump(target, &passed);
    }

    fn end(&mut self, number: usize) {
        let (end, successors) = (self.plans[number].end, self.plans[number].successors.clone());
        let is_only_edge = |generator: &Self, target| generator.cfg.predecessors(Block::new(target)).len() == 1;
        let mut edge_to = |(index, &target): (usize, &usize)| {
            let is_direct = self.plans[target].phis.is_empty() && (!self.splits_edges || is_only_edge(self, target));
            match end == End::Jump || is_direct && (end, index) != (End::Invoke, 1) {
                true => Block::new(target),
                false => self.code.0.blocks.push(MachineBlock::default()),
            }
        };
        let edges: Vec<Block> = successors.iter().enumerate().map(&mut edge_to).collect();
        let before = self.visible.len();
        match end {
            End::Return => {
                let results = self.fixed_operands(Role::Read, 3);
                return self.emit(row(Effects::RETURNS | Effects::ENDS_BLOCK), &results);
            }
            End::Jump => return self.jump(successors[0]),
            End::Branch => {
                let tested: Vec<_> = (0..self.random.usize(..3)).map(|_| self.operand(WORD, Role::Read)).collect();
                self.emit(row(Effects::BRANCH).referring_to(Reference::Block(edges[1])), &tested);
                self.code.jump(edges[0].index(), &[]);
            }
            End::Table => {
                let (table, index) = (self.code.0.tables.len() as u32, self.operand(WORD, Role::Read));
                self.code.0.tables.push(JumpTable { targets: edges.clone(), in_memory: true });
                self.emit(row(Effects::BRANCH | Effects::ENDS_BLOCK).referring_to(Reference::Targets(table)), &[index]);
            }
            End::Invoke => {
                self.call(Effects::CALL | Effects::INVOKE);
                self.code.jump(edges[0].index(), &[]);
                self.code.0.blocks[Block::new(number)].handler = Some(Handler { block: edges[1], pad: Inst::new(0) });
            }
        }
        for (index, (&edge, &target)) in edges.iter().zip(&successors).enumerate() {
            if edge.index() != target {
                self.code.start(edge);
            }
            // A call's results exist only if it returns, and the exception only if it does not.
            if (end, index) == (End::Invoke, 1) {
                self.visible.truncate(before);
                let caught = [0, 1].map(|unit| self.operand(WORD, Role::Write).fixed(PReg(unit)));
                self.emit(MachineInst::pseudo(Opcode::Entry), &caught);
            }
            if is_only_edge(self, target) {
                self.plans[target].values.extend(&self.visible[before..]);
            }
            if edge.index() != target {
                self.jump(target);
            }
        }
    }
}

fn row(effects: Effects) -> MachineInst {
    MachineInst::new(Opcode::Target(0), effects)
}

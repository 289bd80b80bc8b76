//! Turns moves that happen all at once into a sequence, in linear time.
//!
//! A move is made when nothing that is still pending reads its destination. What is left then is cycles, and each is
//! opened by setting one source aside.

use rustc_hash::FxHashMap;

use crate::machine::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Register(PReg),
    Slot(Slot),
}

/// The instruction for a move with a register on at least one side.
pub(super) fn move_inst(function: &mut MachineFunction, vreg: VReg, from: Place, to: Place) -> MachineInst {
    let (read, write) = (|from| Operand::read(vreg).assigned_to(from), |to| Operand::write(vreg).assigned_to(to));
    let with_slot = |opcode, slot| MachineInst::pseudo(opcode).referring_to(Reference::Slot(slot));
    match (from, to) {
        (Place::Register(from), Place::Register(to)) => {
            function.with_operands(MachineInst::pseudo(Opcode::Move), &[write(to), read(from)])
        }
        (Place::Register(from), Place::Slot(to)) => function.with_operands(with_slot(Opcode::Spill, to), &[read(from)]),
        (Place::Slot(from), Place::Register(to)) => {
            function.with_operands(with_slot(Opcode::Reload, from), &[write(to)])
        }
        (Place::Slot(_), Place::Slot(_)) => unreachable!("a move between slots goes through a register"),
    }
}

#[derive(Clone, Copy)]
struct Move {
    vreg: VReg,
    from: Place,
    to: Place,
    is_done: bool,
}

/// What is pending for one unit or slot.
#[derive(Clone, Copy, Default)]
struct Traffic {
    readers: u32,
    writer: Option<usize>,
}

#[derive(Default)]
pub(super) struct ParallelMoves {
    moves: Vec<Move>,
    traffic: FxHashMap<Place, Traffic>,
    ready: Vec<usize>,
    /// Slots for setting values aside, by purpose, kept for the whole function.
    temporaries: FxHashMap<(u8, usize), Slot>,
}

/// Where the sequence goes, and what it may use.
pub(super) struct Sink<'a> {
    pub function: &'a mut MachineFunction,
    pub registers: &'a RegisterFile,
    pub out: &'a mut Vec<MachineInst>,
    /// The units that hold values which the moves neither read nor write, and those that are reserved.
    pub taken: Units,
}

impl Sink<'_> {
    fn class(&self, vreg: VReg) -> &'static ClassInfo {
        self.registers.class(self.function.class(vreg))
    }

    /// The units or the slot that a place is made of.
    fn parts(&self, vreg: VReg, place: Place) -> impl Iterator<Item = Place> + use<> {
        let width = if let Place::Register(_) = place { self.class(vreg).width } else { 1 };
        (0..width).map(
            move |unit| if let Place::Register(first) = place { Place::Register(PReg(first.0 + unit)) } else { place },
        )
    }

    fn units(&self, vreg: VReg, place: Place) -> Units {
        if let Place::Register(register) = place { self.class(vreg).units(register) } else { Units::NONE }
    }

    /// A register that costs nothing to use.
    fn spare(&self, vreg: VReg) -> Option<PReg> {
        self.class(vreg).avoiding(self.taken | self.registers.callee_saved & !self.function.frame.written).first()
    }

    fn push(&mut self, vreg: VReg, from: Place, to: Place) {
        self.function.frame.written |= self.units(vreg, to);
        let inst = move_inst(self.function, vreg, from, to);
        self.out.push(inst);
    }
}

impl ParallelMoves {
    pub fn start_function(&mut self) {
        self.temporaries.clear();
    }

    /// No two moves may have overlapping destinations.
    pub fn add(&mut self, vreg: VReg, from: Place, to: Place) {
        self.moves.push(Move { vreg, from, to, is_done: from == to });
    }

    pub fn resolve(&mut self, mut sink: Sink) {
        for pending in &self.moves {
            sink.taken |= sink.units(pending.vreg, pending.from) | sink.units(pending.vreg, pending.to);
        }
        self.moves.retain(|pending| !pending.is_done);
        if let [Move { vreg, from, to, .. }] = self.moves[..] {
            self.transfer(&mut sink, vreg, from, to);
        } else if !self.moves.is_empty() {
            self.sequence(&mut sink);
        }
        self.moves.clear();
    }

    fn sequence(&mut self, sink: &mut Sink) {
        self.traffic.clear();
        for (index, pending) in self.moves.iter().enumerate() {
            sink.parts(pending.vreg, pending.from).for_each(|part| self.traffic.entry(part).or_default().readers += 1);
            sink.parts(pending.vreg, pending.to)
                .for_each(|part| self.traffic.entry(part).or_default().writer = Some(index));
        }
        self.ready.extend((0..self.moves.len()).rev());
        let (mut first_pending, mut set_aside) = (0, 0);
        loop {
            while let Some(index) = self.ready.pop() {
                let Move { vreg, from, to, is_done } = self.moves[index];
                if !is_done && sink.parts(vreg, to).all(|part| self.traffic[&part].readers == 0) {
                    self.transfer(sink, vreg, from, to);
                    self.moves[index].is_done = true;
                    self.release(sink, vreg, from);
                }
            }
            while self.moves.get(first_pending).is_some_and(|pending| pending.is_done) {
                first_pending += 1;
            }
            let blocks_another = |pending: &Move| {
                let is_wanted = |part| self.traffic.get(&part).is_some_and(|traffic| traffic.writer.is_some());
                !pending.is_done && sink.parts(pending.vreg, pending.from).any(is_wanted)
            };
            let Some(index) = (first_pending..self.moves.len()).find(|&index| blocks_another(&self.moves[index]))
            else {
                return;
            };
            let Move { vreg, from, .. } = self.moves[index];
            let aside = match sink.spare(vreg) {
                Some(register) => Place::Register(register),
                None => {
                    set_aside += 1;
                    Place::Slot(self.temporary(sink, sink.function.class(vreg), 1 + set_aside))
                }
            };
            sink.taken |= sink.units(vreg, aside);
            self.transfer(sink, vreg, from, aside);
            self.moves[index].from = aside;
            self.release(sink, vreg, from);
        }
    }

    /// One reader of a place is done with it.
    fn release(&mut self, sink: &Sink, vreg: VReg, place: Place) {
        for part in sink.parts(vreg, place) {
            if let Some(traffic) = self.traffic.get_mut(&part) {
                traffic.readers -= 1;
                self.ready.extend(traffic.writer.filter(|_| traffic.readers == 0));
            }
        }
    }

    fn temporary(&mut self, sink: &mut Sink, class: RegClass, number: usize) -> Slot {
        *self
            .temporaries
            .entry((class.0, number))
            .or_insert_with(|| sink.function.frame.add_spill_slot(sink.registers.class(class)))
    }

    fn transfer(&mut self, sink: &mut Sink, vreg: VReg, from: Place, to: Place) {
        let (Place::Slot(_), Place::Slot(_)) = (from, to) else { return sink.push(vreg, from, to) };
        let mut borrowed = smallvec::SmallVec::<[_; 2]>::new();
        let register = sink.spare(vreg).unwrap_or_else(|| {
            let excluded = sink.registers.callee_saved | sink.registers.frame_pointer.bit();
            let register =
                sink.class(vreg).avoiding(excluded).first().expect("a class has a register that calls clobber");
            for (number, unit) in sink.class(vreg).units(register).iter().enumerate() {
                let class = sink.registers.widest_class_of(unit);
                borrowed.push((
                    sink.function.new_vreg(class),
                    Place::Register(unit),
                    Place::Slot(self.temporary(sink, class, number)),
                ));
            }
            register
        });
        borrowed.iter().for_each(|&(content, unit, slot)| sink.push(content, unit, slot));
        sink.push(vreg, from, Place::Register(register));
        sink.push(vreg, Place::Register(register), to);
        borrowed.iter().for_each(|&(content, unit, slot)| sink.push(content, slot, unit));
    }
}

//! Machine instructions and their operands.

use irkit_ir::{Block, GlobalId, NodeId, Symbol, Value};

use super::{PReg, Slot, VReg};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    /// Defines the values that are in fixed registers when the function or an exception handler starts.
    Entry,
    /// Defines the values that the block's predecessors pass.
    Phis,
    /// Goes to a block, passing values to its phis.
    Jump,
    /// Ends a block that control never leaves.
    Unreachable,
    /// `[result]`: any bits at all.
    Undef,
    /// `[result, source]`, both of one class.
    Copy,
    /// `[to, from]`: an allocator's copy between two registers.
    Move,
    /// `[from]`: an allocator's store to the slot in the reference.
    Spill,
    /// `[to]`: an allocator's load from the slot in the reference.
    Reload,
    /// Inline assembly, whose [`Statement`](super::Statement) has the number in the immediate.
    Assembly,
    /// A row of the target's table.
    Target(u16),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Effects: u16 {
        const READS_FLAGS = 1;
        /// Sets the flags to something that an instruction may read.
        const SETS_FLAGS = 1 << 1;
        /// Leaves the flags with no meaning.
        const CLOBBERS_FLAGS = 1 << 2;
        const LOADS = 1 << 3;
        const STORES = 1 << 4;
        /// Must run exactly where it is, for a reason that no other effect names.
        const PINNED = 1 << 5;
        const CALL = 1 << 6;
        /// May go to the block or the targets in its reference. Only other branches may follow it.
        const BRANCH = 1 << 7;
        /// Never goes on to the next instruction.
        const ENDS_BLOCK = 1 << 8;
        /// Leaves the function, after the epilogue.
        const RETURNS = 1 << 9;
        /// The call whose exceptions go to the block's handler.
        const INVOKE = 1 << 10;
    }
}

/// Something that has an address once the program is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SymbolRef {
    Global(GlobalId),
    /// A name that the module has no global for, such as that of a runtime routine.
    External(Symbol),
    /// Read-only memory that holds this constant.
    Literal(Value),
    /// A word of data that the linker fills by this ELF relocation of a global.
    Word(GlobalId, u16),
    /// The block that this `blockaddress` constant names, in any function.
    BlockAddress(Value),
    /// A block of this function.
    Block(Block),
    /// A jump table of this function.
    Table(u32),
    /// The table of a function's exception handlers.
    Handlers(GlobalId),
}

/// What an instruction names beside registers and numbers. In an address it is added to the registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Reference {
    #[default]
    None,
    Block(Block),
    /// The successors of an indirect jump, as the number of a jump table.
    Targets(u32),
    Slot(Slot),
    /// The start of the stack arguments that this function received.
    Incoming,
    /// The start of the stack arguments of the calls that it makes.
    Outgoing,
    /// The end of those, where the last dynamic `alloca` starts.
    DynamicArea,
    Symbol(SymbolRef),
}

impl Reference {
    /// Whether this is a place in the frame, which takes an address's base register.
    #[inline]
    pub fn is_in_frame(self) -> bool {
        matches!(self, Reference::Slot(_) | Reference::Incoming | Reference::Outgoing | Reference::DynamicArea)
    }
}

/// Which registers an instruction's address has. They are its last operands: the base, then the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressShape {
    pub has_base: bool,
    pub has_index: bool,
    /// The index is shifted left by this much.
    pub shift: u8,
}

impl AddressShape {
    #[inline]
    pub fn register_count(self) -> usize {
        usize::from(self.has_base) + usize::from(self.has_index)
    }
}

/// `reference + base + (index << shift) + offset`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub reference: Reference,
    pub base: Option<VReg>,
    pub index: Option<VReg>,
    pub shift: u8,
    pub offset: i64,
}

impl Address {
    #[inline]
    pub fn at(base: VReg) -> Address {
        Address { base: Some(base), ..Address::default() }
    }

    #[inline]
    pub fn of(reference: Reference) -> Address {
        Address { reference, ..Address::default() }
    }

    #[inline]
    pub fn plus(self, offset: i64) -> Address {
        Address { offset: self.offset.wrapping_add(offset), ..self }
    }
}

/// Where an instruction comes from, as a number that only debug information can read. All are equal, so that no
/// comparison of instructions depends on one.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Source(pub(crate) Option<NodeId>);

impl Source {
    #[inline]
    pub fn is_known(self) -> bool {
        self.0.is_some()
    }

    const SHARED: usize = 1 << 30;

    /// For an instruction that now also stands for its equals elsewhere, where the variables are others.
    pub(crate) fn shared(self) -> Source {
        Source(self.0.map(|number| NodeId::new(number.index() | Source::SHARED)))
    }

    /// The number, and whether the instruction is shared.
    pub(crate) fn split(number: NodeId) -> (usize, bool) {
        (number.index() & !Source::SHARED, number.index() & Source::SHARED != 0)
    }
}

impl PartialEq for Source {
    fn eq(&self, _: &Source) -> bool {
        true
    }
}

impl std::hash::Hash for Source {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MachineInst {
    pub opcode: Opcode,
    pub effects: Effects,
    /// The operation's width in bytes, where one row of a table serves several.
    pub size: u8,
    /// The target's number for a condition.
    pub condition: u8,
    /// The target's number for how the symbol is reached, such as through the global offset table.
    pub modifier: u8,
    /// An index into [`MachineFunction::clobber_sets`](super::MachineFunction::clobber_sets); 0 for none.
    pub clobbers: u8,
    pub address: Option<AddressShape>,
    pub reference: Reference,
    /// Added to the reference or the address.
    pub offset: i32,
    pub immediate: i64,
    /// Set by [`MachineFunction::with_operands`](super::MachineFunction::with_operands).
    pub first_operand: u32,
    pub operand_count: u32,
    /// Set by the selector. An instruction without one counts as part of the one before it.
    pub source: Source,
}

impl MachineInst {
    #[inline]
    pub const fn new(opcode: Opcode, effects: Effects) -> MachineInst {
        MachineInst {
            opcode,
            effects,
            size: 0,
            condition: 0,
            modifier: 0,
            clobbers: 0,
            address: None,
            reference: Reference::None,
            offset: 0,
            immediate: 0,
            first_operand: 0,
            operand_count: 0,
            source: Source(None),
        }
    }

    #[inline]
    pub const fn pseudo(opcode: Opcode) -> MachineInst {
        let effects = match opcode {
            Opcode::Jump => Effects::BRANCH.union(Effects::ENDS_BLOCK),
            Opcode::Unreachable => Effects::ENDS_BLOCK,
            Opcode::Entry | Opcode::Phis => Effects::PINNED,
            _ => Effects::empty(),
        };
        MachineInst::new(opcode, effects)
    }

    #[inline]
    pub const fn referring_to(mut self, reference: Reference) -> MachineInst {
        self.reference = reference;
        self
    }

    /// Takes an address, whose offset must fit 32 bits, and returns the operands to put last.
    #[inline]
    pub fn set_address(&mut self, address: Address) -> impl Iterator<Item = Operand> + use<> {
        let (has_base, has_index) = (address.base.is_some(), address.index.is_some());
        self.address = Some(AddressShape { has_base, has_index, shift: address.shift });
        self.reference = address.reference;
        self.offset = i32::try_from(address.offset).expect("the address was made to fit");
        address.base.into_iter().chain(address.index).map(Operand::read)
    }

    #[inline]
    pub fn operand_range(&self) -> std::ops::Range<usize> {
        self.first_operand as usize..(self.first_operand + self.operand_count) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Read,
    /// Written after every operand is read, so it may share a register with one.
    Write,
    /// Written while operands are still being read.
    EarlyWrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    /// Any allocatable register of the value's class.
    Register,
    Fixed(PReg),
    /// For a result: the register of the operand with this index, which is read.
    Tied(u8),
    /// A register or the value's spill slot.
    Anywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub vreg: VReg,
    pub role: Role,
    pub constraint: Constraint,
    assigned: u8,
}

impl Operand {
    #[inline]
    pub const fn new(vreg: VReg, role: Role, constraint: Constraint) -> Operand {
        Operand { vreg, role, constraint, assigned: u8::MAX }
    }

    #[inline]
    pub const fn read(vreg: VReg) -> Operand {
        Operand::new(vreg, Role::Read, Constraint::Register)
    }

    #[inline]
    pub const fn write(vreg: VReg) -> Operand {
        Operand::new(vreg, Role::Write, Constraint::Register)
    }

    #[inline]
    pub const fn early_write(vreg: VReg) -> Operand {
        Operand::new(vreg, Role::EarlyWrite, Constraint::Register)
    }

    /// A result in the register of the operand with index `source`.
    #[inline]
    pub const fn write_over(vreg: VReg, source: u8) -> Operand {
        Operand::new(vreg, Role::Write, Constraint::Tied(source))
    }

    #[inline]
    pub const fn fixed(self, register: PReg) -> Operand {
        Operand { constraint: Constraint::Fixed(register), ..self }
    }

    #[inline]
    pub const fn anywhere(self) -> Operand {
        Operand { constraint: Constraint::Anywhere, ..self }
    }

    #[inline]
    pub fn is_read(&self) -> bool {
        self.role == Role::Read
    }

    /// `None` before allocation, and afterwards for a value in its spill slot.
    #[inline]
    pub fn assigned(&self) -> Option<PReg> {
        (self.assigned != u8::MAX).then_some(PReg(self.assigned))
    }

    /// The register of an operand that must have one.
    #[inline]
    pub fn register(&self) -> PReg {
        debug_assert!(self.assigned().is_some());
        PReg(self.assigned)
    }

    #[inline]
    pub fn assign(&mut self, register: Option<PReg>) {
        self.assigned = register.map_or(u8::MAX, |register| register.0);
    }

    #[inline]
    pub fn assigned_to(mut self, register: PReg) -> Operand {
        self.assign(Some(register));
        self
    }
}

//! What all values share: operands and their use lists, a name, a place in a list, and the end of their life.

use std::cell::{self, Cell, RefCell};

use irkit_ir::ApInt;
use smallvec::SmallVec;

use super::name::SymbolTable;
use super::{Block, BlockData, Constant, Context, Global, Instruction, Metadata, Name, Type, fold};
use crate::abi::{LLVMOpcode, Ref};

pub type Value = Ref<ValueData>;

pub struct ValueData {
    pub ty: Type,
    pub kind: Kind,
    name: RefCell<Name>,
    /// In LLVM's order, which clients count on.
    operands: RefCell<SmallVec<[UseData; 2]>>,
    /// The latest use. Constants without operands keep no list.
    first_use: Cell<Option<Use>>,
    /// The block of an instruction, and the function of a block or an argument.
    pub(super) parent: Cell<Option<Value>>,
    previous: Cell<Option<Value>>,
    next: Cell<Option<Value>>,
    /// The metadata that stands for this value.
    pub(super) wrapper: Cell<Option<Metadata>>,
}

pub enum Kind {
    Argument(u32),
    Block(BlockData),
    Instruction(Instruction),
    Global(Box<Global>),
    Constant(Constant),
    Metadata(Metadata),
}

/// One operand of a value. It is also a link in the list of the uses of what it holds.
pub type Use = Ref<UseData>;

pub struct UseData {
    pub user: Value,
    value: Cell<Option<Value>>,
    previous: Cell<Option<Use>>,
    next: Cell<Option<Use>>,
}

impl UseData {
    #[inline]
    fn new(user: Value) -> UseData {
        UseData { user, value: Cell::new(None), previous: Cell::new(None), next: Cell::new(None) }
    }

    pub fn value(&self) -> Option<Value> {
        self.value.get()
    }

    pub fn next(&self) -> Option<Use> {
        self.next.get()
    }

    #[inline]
    fn set(&self, value: Option<Value>) {
        if let Some(old) = self.value.replace(value).filter(|old| old.has_use_list()) {
            let (previous, next) = (self.previous.take(), self.next.take());
            previous.map_or(&old.first_use, |previous| &previous.data().next).set(next);
            next.inspect(|next| next.previous.set(previous));
        }
        if let Some(new) = value.filter(|new| new.has_use_list()) {
            let next = new.first_use.replace(Some(Ref::to(self)));
            self.next.set(next);
            next.inspect(|next| next.previous.set(Some(Ref::to(self))));
        }
    }
}

/// A list that is linked through its values.
#[derive(Default)]
pub struct Chain {
    first: Cell<Option<Value>>,
    last: Cell<Option<Value>>,
}

impl Chain {
    pub fn first(&self) -> Option<Value> {
        self.first.get()
    }

    pub fn last(&self) -> Option<Value> {
        self.last.get()
    }

    /// It is always one step ahead, so the value that it has just given may be removed.
    pub fn iter(&self) -> impl Iterator<Item = Value> + use<> {
        std::iter::successors(self.first.get(), |value| value.next.get())
    }

    /// Inserts a value that is in no list before `next`, or at the end.
    #[inline]
    pub(super) fn insert(&self, value: Value, next: Option<Value>) {
        let previous = next.map_or(&self.last, |next| &next.data().previous).replace(Some(value));
        previous.map_or(&self.first, |previous| &previous.data().next).set(Some(value));
        value.previous.set(previous);
        value.next.set(next);
    }

    fn remove(&self, value: Value) {
        let (previous, next) = (value.previous.take(), value.next.take());
        previous.map_or(&self.first, |previous| &previous.data().next).set(next);
        next.map_or(&self.last, |next| &next.data().previous).set(previous);
    }
}

impl Value {
    /// A value in no list, which the caller must give an owner.
    #[inline]
    pub(super) fn new(ty: Type, kind: Kind, operands: &[Value]) -> Value {
        let (name, first_use, parent, previous, next, wrapper) = Default::default();
        let room = RefCell::new(SmallVec::with_capacity(operands.len()));
        let value =
            Ref::allocate(ValueData { ty, kind, name, operands: room, first_use, parent, previous, next, wrapper });
        let mut uses = value.data().operands.borrow_mut();
        uses.extend(operands.iter().map(|_| UseData::new(value)));
        uses.iter().zip(operands).for_each(|(each, &operand)| each.set(Some(operand)));
        value
    }

    #[inline]
    pub fn context(self) -> Context {
        self.ty.context
    }

    #[inline]
    fn has_use_list(self) -> bool {
        !matches!(&self.kind, Kind::Constant(constant) if constant.is_plain_data())
    }

    pub fn first_use(self) -> Option<Use> {
        self.first_use.get()
    }

    /// One for each use, the latest first.
    pub fn users(self) -> impl Iterator<Item = Value> {
        std::iter::successors(self.first_use.get(), |each| each.next()).map(|each| each.user)
    }

    #[inline]
    pub fn operand_count(self) -> usize {
        self.operands.borrow().len()
    }

    pub fn operand_use(self, index: usize) -> Option<Use> {
        self.operands.borrow().get(index).map(Ref::to)
    }

    /// `None` past the last operand, and where there was a value that is deleted and has no poison.
    #[inline]
    pub fn operand(self, index: usize) -> Option<Value> {
        self.operands.borrow().get(index)?.value()
    }

    pub fn operands(self) -> impl DoubleEndedIterator<Item = Option<Value>> + ExactSizeIterator {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: usize, value: Option<Value>) {
        self.operands.borrow().get(index).expect("the value has no operand of that number").set(value);
    }

    #[inline]
    pub fn push_operand(self, value: Option<Value>) {
        let mut operands = self.operands.borrow_mut();
        if operands.len() == operands.capacity() {
            // The uses are about to move, so they leave their lists and enter them again.
            let values: Vec<Option<Value>> = operands.iter().map(UseData::value).collect();
            operands.iter().for_each(|operand| operand.set(None));
            operands.reserve(values.len());
            operands.iter().zip(values).for_each(|(operand, value)| operand.set(value));
        }
        operands.push(UseData::new(self));
        operands[operands.len() - 1].set(value);
    }

    pub fn set_operands(self, values: impl IntoIterator<Item = Option<Value>>) {
        self.clear_operands();
        values.into_iter().for_each(|value| self.push_operand(value));
    }

    pub fn clear_operands(self) {
        self.operands.borrow().iter().for_each(|operand| operand.set(None));
        self.operands.borrow_mut().clear();
    }

    /// Makes every use, also those in constants and metadata, a use of `new`.
    pub fn replace_uses(self, new: Value) {
        if self == new {
            return;
        }
        self.move_wrapper(Some(new));
        while let Some(each) = self.first_use.get() {
            match each.user.as_constant() {
                Some(_) => each.user.replace_in_constant(self, new),
                None => each.set(Some(new)),
            }
        }
        if let (Some(old), Some(new)) = (self.as_block(), new.as_block()) {
            old.rename_in_phis(new);
        }
    }

    #[inline]
    pub fn name(self) -> cell::Ref<'static, Name> {
        self.data().name.borrow()
    }

    fn symbol_table(self) -> Option<&'static RefCell<SymbolTable>> {
        match &self.kind {
            Kind::Global(global) => Some(&global.module.get()?.data().names),
            _ => Some(&self.function()?.as_global()?.names),
        }
    }

    /// A name that another value of the function or module has gets a number. Constants and void values take none.
    #[inline]
    pub fn set_name(self, wanted: &[u8]) {
        if **self.name() == *wanted {
            return;
        }
        let can_be_named = match self.kind {
            Kind::Global(_) => true,
            Kind::Constant(_) | Kind::Metadata(_) => false,
            _ => !self.ty.is_void() && (wanted.is_empty() || !self.context().discards_names.get()),
        };
        if can_be_named {
            self.leave_symbol_table();
            // What is wanted may be a part of the old name.
            let _old = self.name.take();
            self.take_name(wanted);
        }
    }

    fn take_name(self, wanted: &[u8]) {
        let table = self.symbol_table().filter(|_| !wanted.is_empty());
        let name = table.map_or_else(|| Name::new(wanted), |table| table.borrow_mut().enter(self, wanted));
        if name != *self.name() {
            self.name.replace(name);
        }
    }

    pub(super) fn leave_symbol_table(self) {
        if !self.name().is_empty() {
            self.symbol_table().inspect(|table| table.borrow_mut().remove(self));
        }
    }

    pub(super) fn enter_symbol_table(self) {
        if !self.name().is_empty() {
            let wanted = self.name().clone();
            self.take_name(&wanted);
        }
    }

    #[inline]
    pub fn parent(self) -> Option<Value> {
        self.parent.get()
    }

    /// The function that holds an argument, block or instruction.
    #[inline]
    pub fn function(self) -> Option<Value> {
        let parent = self.parent.get()?;
        if parent.as_block().is_some() { parent.parent.get() } else { Some(parent) }
    }

    /// The list that an instruction, block or global is in, unless that is the context's list of orphans.
    fn home(self) -> Option<&'static Chain> {
        match &self.kind {
            Kind::Instruction(_) => Some(self.parent()?.as_block()?.instructions()),
            Kind::Block(_) => Some(&self.parent()?.as_global()?.blocks),
            Kind::Global(global) => Some(global.module.get()?.globals(global.kind)),
            _ => None,
        }
    }

    pub fn next(self) -> Option<Value> {
        self.home().and(self.next.get())
    }

    pub fn previous(self) -> Option<Value> {
        self.home().and(self.previous.get())
    }

    /// Takes an instruction, block or global out of its list. The caller must give it an owner, or free it.
    pub(super) fn unlink(self) {
        match &self.kind {
            Kind::Instruction(_) => self.leave_records_behind(),
            Kind::Block(block) => block.instructions.iter().for_each(Value::leave_symbol_table),
            _ => {}
        }
        self.leave_symbol_table();
        self.home().unwrap_or(&self.context().data().orphans).remove(self);
        self.parent.set(None);
        self.as_global().inspect(|global| global.module.set(None));
    }

    /// Takes an instruction, block or global out of its list, and leaves it to the context.
    pub fn detach(self) {
        self.unlink();
        self.context().orphans.insert(self, None);
    }

    /// Clears the operands of a value and of all that it holds.
    pub fn drop_references(self) {
        self.clear_operands();
        match &self.kind {
            Kind::Block(block) => block.instructions.iter().for_each(Value::clear_operands),
            Kind::Global(global) => global.blocks.iter().for_each(Value::drop_references),
            _ => {}
        }
    }

    /// Deletes values that may use each other.
    pub fn delete_all(values: impl IntoIterator<Item = Value>) {
        let values: Vec<Value> = values.into_iter().collect();
        values.iter().for_each(|value| value.drop_references());
        values.into_iter().for_each(Value::delete);
    }

    /// Frees an instruction, block or global with all that it holds.
    pub fn delete(self) {
        self.drop_references();
        self.unlink();
        self.release();
    }

    /// Frees a value that has no operands and that no list needs. Where LLVM would leave a use dangling, this leaves
    /// poison, or else an empty operand that the verifier reports. Constants that hold the value go with it.
    pub(super) fn release(self) {
        match &self.kind {
            Kind::Block(block) => block.instructions.iter().for_each(Value::release),
            Kind::Global(global) => global.blocks.iter().chain(global.arguments.take()).for_each(Value::release),
            _ => {}
        }
        self.move_wrapper(None);
        while let Some(each) = self.first_use.get() {
            let user = each.user;
            match user.as_constant() {
                Some(Constant::BlockAddress) => {
                    // LLVM's placeholder for an address that nothing may jump to.
                    let one = self.context().int(ApInt::from_u64(32, 1));
                    user.replace_uses(fold::cast_expression(LLVMOpcode::LLVMIntToPtr, one, user.ty));
                    user.delete_constant();
                }
                Some(_) => user.delete_constant(),
                None => each.set(self.as_block().is_none().then(|| self.ty.poison())),
            }
        }
        self.free();
    }

    #[inline]
    pub fn as_block(self) -> Option<Block> {
        matches!(self.kind, Kind::Block(_)).then_some(Block(self))
    }

    #[inline]
    pub fn as_instruction(self) -> Option<&'static Instruction> {
        if let Kind::Instruction(instruction) = &self.data().kind { Some(instruction) } else { None }
    }

    #[inline]
    pub fn as_global(self) -> Option<&'static Global> {
        if let Kind::Global(global) = &self.data().kind { Some(global) } else { None }
    }

    /// `None` for a global, although that is constant too.
    #[inline]
    pub fn as_constant(self) -> Option<&'static Constant> {
        if let Kind::Constant(constant) = &self.data().kind { Some(constant) } else { None }
    }

    pub fn as_metadata(self) -> Option<Metadata> {
        if let Kind::Metadata(metadata) = self.kind { Some(metadata.resolved()) } else { None }
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        match &self.kind {
            Kind::Constant(constant) => !matches!(constant, Constant::InlineAsm(..)),
            kind => matches!(kind, Kind::Global(_)),
        }
    }
}

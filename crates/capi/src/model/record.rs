//! Debug records. They stand before an instruction, and stay at their place in the block when it moves or goes.

use std::cell::{Cell, RefCell};

use irkit_ir::DebugRecordKind;

use super::{Block, Metadata, Value};
use crate::abi::Ref;

pub type Record = Ref<RecordData>;

pub struct RecordData {
    pub kind: DebugRecordKind,
    /// As written, without the location.
    pub operands: RefCell<Vec<Metadata>>,
    pub location: Metadata,
    /// The instruction that it stands before, or the block at whose end it is.
    owner: Cell<Option<Value>>,
}

/// Records in their order. They are freed with the list.
#[derive(Default)]
pub struct Records(Vec<Record>);

impl Records {
    /// Gives up the records, which the caller must attach elsewhere or free.
    pub fn release(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.0)
    }
}

impl Drop for Records {
    fn drop(&mut self) {
        self.release().into_iter().for_each(|record| _ = record.free());
    }
}

impl Record {
    /// It must be given to [`Value::attach_records`].
    pub fn new(kind: DebugRecordKind, operands: Vec<Metadata>, location: Metadata) -> Record {
        Ref::allocate(RecordData { kind, operands: operands.into(), location, owner: Cell::new(None) })
    }

    pub fn owner(self) -> Value {
        self.owner.get().expect("a record has an owner")
    }

    /// Its number among the records of its owner.
    pub fn position(self) -> usize {
        self.owner().records().iter().position(|&record| record == self).expect("a record is in its owner's list")
    }
}

impl Value {
    fn edit_records<T>(self, edit: impl FnOnce(&mut Records) -> T) -> T {
        match self.as_block() {
            Some(block) => edit(&mut block.content().trailing.get_or_init(Box::default).borrow_mut()),
            None => edit(&mut self.instruction().extras_mut().records),
        }
    }

    #[inline]
    fn read_records<T: Default>(self, read: impl FnOnce(&[Record]) -> T) -> T {
        match self.as_block() {
            Some(block) => block.content().trailing.get().map(|records| read(&records.borrow().0)).unwrap_or_default(),
            None => self.instruction().extra(|extras| read(&extras.records.0)),
        }
    }

    /// Those before an instruction, or at the end of a block.
    pub fn records(self) -> Vec<Record> {
        self.read_records(<[Record]>::to_vec)
    }

    #[inline]
    pub fn take_records(self) -> Vec<Record> {
        if self.read_records(|records| !records.is_empty()) { self.edit_records(Records::release) } else { Vec::new() }
    }

    /// Puts records after those that an instruction or block has, or before them.
    #[inline]
    pub fn attach_records(self, records: Vec<Record>, at_front: bool) {
        if !records.is_empty() {
            records.iter().for_each(|record| record.owner.set(Some(self)));
            self.edit_records(|Records(own)| {
                let place = if at_front { 0 } else { own.len() };
                own.splice(place..place, records);
            });
        }
    }

    /// Hands the records of an instruction that leaves its block to what follows it.
    pub(super) fn leave_records_behind(self) {
        if let Some(block) = self.parent() {
            self.next().unwrap_or(block).attach_records(self.take_records(), true);
        }
    }
}

impl Block {
    /// Puts a record before the terminator, or at the end if there is none yet.
    pub fn append_record(self, record: Record) {
        self.terminator().unwrap_or(*self).attach_records(vec![record], false);
    }
}

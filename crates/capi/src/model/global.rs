//! Functions, variables, aliases and ifuncs.
//!
//! A variable's operand is its initializer, if it has one. An alias or ifunc has its target. A function has none, or
//! three that may each be empty: its personality, prefix and prologue.

use std::cell::{self, Cell, RefCell};

use irkit_ir::{Align, CodeModel, DllStorage, Intrinsic, Linkage, Sanitizers, TlsModel, UnnamedAddr, Visibility};

use super::name::SymbolTable;
use super::{Attachments, Attributes, Chain, Comdat, Kind, Module, Name, Type, Value};

/// In the order of printing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GlobalKind {
    Variable,
    Alias,
    IFunc,
    Function,
}

pub struct Global {
    pub kind: GlobalKind,
    pub module: Cell<Option<Module>>,
    pub value_type: Cell<Type>,
    pub properties: RefCell<Properties>,
    pub arguments: RefCell<Vec<Value>>,
    pub blocks: Chain,
    pub(super) names: RefCell<SymbolTable>,
}

/// The fields of [`irkit_ir::Global`] and of its kinds.
#[derive(Default)]
pub struct Properties {
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    pub dso_local: bool,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub thread_local: Option<TlsModel>,
    pub align: Option<Align>,
    pub section: Name,
    pub partition: Name,
    pub comdat: Option<Comdat>,
    pub attachments: Attachments,
    /// A variable has its own at the index of a function's.
    pub attributes: Attributes,
    pub constant: bool,
    pub externally_initialized: bool,
    pub code_model: Option<CodeModel>,
    pub sanitizers: Sanitizers,
    pub convention: u16,
    pub gc: Name,
}

impl Properties {
    /// What is local has no visibility, and what linkage or visibility make local to its object stays so.
    pub fn set_linkage(&mut self, linkage: Linkage) {
        if linkage.is_local() {
            (self.visibility, self.dll_storage) = (Visibility::Default, None);
        }
        self.linkage = linkage;
        self.set_visibility(self.visibility);
    }

    pub fn set_visibility(&mut self, visibility: Visibility) {
        self.visibility = visibility;
        self.dso_local |=
            self.linkage.is_local() || visibility != Visibility::Default && self.linkage != Linkage::ExternWeak;
    }
}

impl Module {
    /// Adds a global at the end of its kind. If its name is taken, it gets a number.
    pub fn add_global(self, kind: GlobalKind, name: &[u8], value_type: Type, address_space: u32) -> Value {
        let (properties, arguments, blocks, names) = Default::default();
        let (module, ty) = (Cell::new(Some(self)), Cell::new(value_type));
        let global = Global { kind, module, value_type: ty, properties, arguments, blocks, names };
        let value = Value::new(self.context.pointer(address_space), Kind::Global(Box::new(global)), &[]);
        self.globals(kind).insert(value, None);
        value.set_name(name);
        if kind == GlobalKind::Function {
            value.set_signature(value_type);
        }
        value
    }
}

impl Value {
    #[inline]
    #[track_caller]
    pub fn global(self) -> &'static Global {
        self.as_global().expect("the value is no global")
    }

    pub fn is_global(self, kind: GlobalKind) -> bool {
        self.as_global().is_some_and(|global| global.kind == kind)
    }

    #[track_caller]
    pub fn properties(self) -> cell::RefMut<'static, Properties> {
        self.global().properties.borrow_mut()
    }

    /// The module of a global, or of what a function holds.
    #[inline]
    pub fn module(self) -> Option<Module> {
        self.function().unwrap_or(self).as_global()?.module.get()
    }

    pub fn is_declaration(self) -> bool {
        match self.global().kind {
            GlobalKind::Variable => self.operand(0).is_none(),
            GlobalKind::Function => self.global().blocks.first().is_none(),
            GlobalKind::Alias | GlobalKind::IFunc => false,
        }
    }

    pub fn intrinsic(self) -> Option<Intrinsic> {
        self.is_global(GlobalKind::Function).then(|| Intrinsic::from_name(&self.name()))?
    }

    /// Gives a function a type, and new arguments in the place of any that it has.
    pub fn set_signature(self, ty: Type) {
        assert!(ty.is_function(), "a function needs a function type");
        let argument = |(number, &ty): (u32, &Type)| {
            let argument = Value::new(ty, Kind::Argument(number), &[]);
            argument.parent.set(Some(self));
            argument
        };
        self.global().value_type.set(ty);
        for old in self.global().arguments.replace((0..).zip(ty.parameters().iter()).map(argument).collect()) {
            old.leave_symbol_table();
            old.release();
        }
    }

    /// Sets the personality (0), prefix (1) or prologue (2) of a function.
    pub fn set_function_operand(self, index: usize, value: Option<Value>) {
        if value.is_some() && self.operand_count() == 0 {
            self.set_operands([None; 3]);
        }
        if self.operand_count() > 0 {
            self.set_operand(index, value);
        }
    }
}

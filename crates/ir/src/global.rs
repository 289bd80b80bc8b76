//! Functions, variables, aliases and ifuncs.

use crate::intrinsics::Intrinsic;
use crate::keywords::keywords;
use crate::{Align, Attachment, AttrList, AttrSet, CallingConv, FunctionType, Symbol, Type, Value, entity};

keywords! {
    #[derive(Default)]
    pub enum Linkage {
        #[default]
        External = "external",
        AvailableExternally = "available_externally",
        LinkOnceAny = "linkonce",
        LinkOnceOdr = "linkonce_odr",
        WeakAny = "weak",
        WeakOdr = "weak_odr",
        Appending = "appending",
        Internal = "internal",
        Private = "private",
        ExternWeak = "extern_weak",
        Common = "common",
    }
}

impl Linkage {
    /// Invisible outside the module.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Internal | Self::Private)
    }

    /// The linker may choose another definition, which may do something else.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnceAny | Self::WeakAny | Self::ExternWeak | Self::Common)
    }

    /// The linker may choose another definition, if only an equivalent one.
    pub fn is_weak(self) -> bool {
        self.is_interposable() || matches!(self, Self::LinkOnceOdr | Self::WeakOdr)
    }

    /// An unused definition can be dropped.
    pub fn is_discardable(self) -> bool {
        self.is_local() || matches!(self, Self::LinkOnceAny | Self::LinkOnceOdr | Self::AvailableExternally)
    }
}

keywords! {
    #[derive(Default)]
    pub enum Visibility { #[default] Default = "default", Hidden = "hidden", Protected = "protected", }
}

keywords! {
    pub enum DllStorage { Import = "dllimport", Export = "dllexport", }
}

keywords! {
    /// From the most general model to the most restricted.
    pub enum TlsModel {
        GeneralDynamic = "generaldynamic",
        LocalDynamic = "localdynamic",
        InitialExec = "initialexec",
        LocalExec = "localexec",
    }
}

keywords! {
    pub enum UnnamedAddr { Local = "local_unnamed_addr", Global = "unnamed_addr", }
}

keywords! {
    pub enum ComdatKind {
        Any = "any",
        ExactMatch = "exactmatch",
        Largest = "largest",
        NoDeduplicate = "nodeduplicate",
        SameSize = "samesize",
    }
}

keywords! {
    pub enum CodeModel { Tiny = "tiny", Small = "small", Kernel = "kernel", Medium = "medium", Large = "large", }
}

bitflags::bitflags! {
    /// The sanitizer keywords of a variable.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Sanitizers: u8 {
        const NO_ADDRESS = 1;
        const NO_HWADDRESS = 2;
        const MEMTAG = 4;
        const ADDRESS_DYNINIT = 8;
    }
}

entity! {
    pub struct ComdatId: PartialOrd, Ord;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comdat {
    pub name: Symbol,
    pub kind: ComdatKind,
}

#[derive(Clone, Debug)]
pub struct Global {
    /// Empty for a numbered global. Only [`Module::rename`](crate::Module::rename) changes it.
    pub(crate) name: Symbol,
    /// The type of what is at the address: a function type for a function.
    pub value_type: Type,
    pub address_space: u32,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dll_storage: Option<DllStorage>,
    /// As written. [`is_dso_local`](Self::is_dso_local) adds what linkage and visibility imply.
    pub dso_local: bool,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub thread_local: Option<TlsModel>,
    pub align: Option<Align>,
    pub section: Symbol,
    pub partition: Symbol,
    pub comdat: Option<ComdatId>,
    pub attachments: Vec<Attachment>,
    pub kind: GlobalKind,
}

#[derive(Clone, Debug)]
pub enum GlobalKind {
    Variable(Variable),
    Function(Function),
    Alias { aliasee: Value },
    IFunc { resolver: Value },
}

#[derive(Clone, Debug, Default)]
pub struct Variable {
    pub initializer: Option<Value>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub code_model: Option<CodeModel>,
    pub sanitizers: Sanitizers,
    pub attrs: AttrSet,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Whether there is a body, even if it has not been read yet or is taken out of the module.
    pub defined: bool,
    pub convention: CallingConv,
    pub attrs: AttrList,
    pub gc: Symbol,
    pub prefix: Option<Value>,
    pub prologue: Option<Value>,
    pub personality: Option<Value>,
    /// Follows from the name: the module sets it.
    pub intrinsic: Option<Intrinsic>,
}

impl Global {
    /// An external global with nothing else set.
    pub fn new(name: Symbol, value_type: Type, kind: GlobalKind) -> Global {
        Global {
            name,
            value_type,
            address_space: 0,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dll_storage: None,
            dso_local: false,
            unnamed_addr: None,
            thread_local: None,
            align: None,
            section: Symbol::EMPTY,
            partition: Symbol::EMPTY,
            comdat: None,
            attachments: Vec::new(),
            kind,
        }
    }

    /// The same global under another name, for adding to a module.
    pub fn named(self, name: Symbol) -> Global {
        Global { name, ..self }
    }

    #[inline]
    pub fn name(&self) -> Symbol {
        self.name
    }

    #[inline]
    pub fn pointer_type(&self) -> Type {
        Type::pointer(self.address_space)
    }

    #[inline]
    pub fn as_function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    pub fn as_function_mut(&mut self) -> Option<&mut Function> {
        if let GlobalKind::Function(function) = &mut self.kind { Some(function) } else { None }
    }

    #[inline]
    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    pub fn as_variable_mut(&mut self) -> Option<&mut Variable> {
        if let GlobalKind::Variable(variable) = &mut self.kind { Some(variable) } else { None }
    }

    /// The type of a global that must be a function.
    pub fn signature(&self) -> &'static FunctionType {
        self.value_type.as_function().expect("a function has a function type")
    }

    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(function) => !function.defined,
            GlobalKind::Alias { .. } | GlobalKind::IFunc { .. } => false,
        }
    }

    /// Whether linkage or visibility alone make this resolve within its own linked object.
    pub fn is_implicitly_dso_local(&self) -> bool {
        self.linkage.is_local() || self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak
    }

    pub fn is_dso_local(&self) -> bool {
        self.dso_local || self.is_implicitly_dso_local()
    }

    /// The constants that the global holds, leaving a function's body aside.
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        let operands = match &self.kind {
            GlobalKind::Variable(variable) => [variable.initializer, None, None],
            GlobalKind::Function(function) => [function.prefix, function.prologue, function.personality],
            GlobalKind::Alias { aliasee: value } | GlobalKind::IFunc { resolver: value } => [Some(*value), None, None],
        };
        operands.into_iter().flatten()
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let operands = match &mut self.kind {
            GlobalKind::Variable(variable) => [variable.initializer.as_mut(), None, None],
            GlobalKind::Function(function) => {
                [function.prefix.as_mut(), function.prologue.as_mut(), function.personality.as_mut()]
            }
            GlobalKind::Alias { aliasee: value } | GlobalKind::IFunc { resolver: value } => [Some(value), None, None],
        };
        operands.into_iter().flatten()
    }

    /// A declaration that stands for this definition.
    pub fn declaration(&self) -> Global {
        let kind = match &self.kind {
            GlobalKind::Variable(variable) => GlobalKind::Variable(Variable { initializer: None, ..variable.clone() }),
            &GlobalKind::Function(Function { convention, attrs, gc, .. }) => {
                GlobalKind::Function(Function { convention, attrs, gc, ..Function::default() })
            }
            _ if self.value_type.is_function() => GlobalKind::Function(Function::default()),
            _ => GlobalKind::Variable(Variable::default()),
        };
        let mut declaration = self.clone();
        (declaration.kind, declaration.linkage, declaration.comdat) = (kind, Linkage::External, None);
        declaration.attachments.retain(|_| self.as_variable().is_some());
        declaration
    }
}

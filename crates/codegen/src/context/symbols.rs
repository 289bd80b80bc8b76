//! What code needs to know about symbols: their names, and how they may be reached.

use std::borrow::Cow;

use irkit_emit::{Name, Traits};
use irkit_ir::entity::Table;
use irkit_ir::{
    AttrKind, AttrSet, CastOp, ComdatKind, Constant, Global, GlobalId, GlobalKind, Linkage, Module, Op, Symbol,
    TlsModel, Value, Visibility,
};
use rustc_hash::FxHashMap;

use super::settings::Settings;
use super::{Options, RelocationModel, support};
use crate::Result;
use crate::machine::SymbolRef;

/// How the labels that irkit makes start, after their prefix.
const LABEL_STEMS: [&str; 12] =
    ["BA", "BB", "CST", "JTI", "WORD", "asm", "debug", "exception", "func_", "local.", "patch", "pointer"];

bitflags::bitflags! {
    /// What the attributes of a function or a call ask of the call.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Marks: u8 {
        /// A call that stays is an error or gets a warning.
        const IS_UNWANTED = 1;
        const SAVES_ALL = 1 << 1;
        const SAVES_NOTHING = 1 << 2;
        /// It is called through the global offset table, and not through a stub.
        const BINDS_EAGERLY = 1 << 3;
    }
}

impl Marks {
    pub(crate) fn of(attrs: AttrSet) -> Marks {
        let by_string = attrs.strings().iter().map(|(key, _)| match key.as_bytes() {
            b"dontcall-error" | b"dontcall-warn" => Marks::IS_UNWANTED,
            b"no_caller_saved_registers" => Marks::SAVES_ALL,
            b"no_callee_saved_registers" => Marks::SAVES_NOTHING,
            _ => Marks::empty(),
        });
        by_string.chain(attrs.has(AttrKind::NonLazyBind).then_some(Marks::BINDS_EAGERLY)).collect()
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// Its address is at a fixed distance from this module's code, so it needs neither the GOT nor the PLT.
    pub is_local: bool,
    /// That holds only under a second, private name, since a linker lets another library replace the first.
    pub(crate) has_local_name: bool,
    /// It is a variable that may be anywhere, by the code model.
    pub(crate) is_far: bool,
    /// The model to use for a thread-local variable.
    pub thread_local: Option<TlsModel>,
    pub marks: Marks,
}

pub struct Symbols<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub settings: Settings,
    pub(crate) refused_on_parameters: Vec<AttrKind>,
    pub format: Traits,
    pub(crate) label_prefix: String,
    names: Table<GlobalId, Name>,
    reach: Table<GlobalId, Reach>,
}

fn names_of(module: &Module, format: Traits) -> Table<GlobalId, Name> {
    let (mut names, private_prefix) =
        (Table::filled(module.global_bound(), Name::default()), [format.private_prefix, format.global_prefix].concat());
    let mut unnamed =
        (1..).map(|number| format!("__unnamed_{number}")).filter(|name| module.find(name.as_bytes()).is_none());
    for (id, global) in module.globals() {
        let prefix = if global.linkage == Linkage::Private { private_prefix.as_str() } else { format.global_prefix };
        names[id] = match global.name().as_bytes() {
            [] => [prefix, &unnamed.next().expect("numbers do not end")].concat().into_bytes().into(),
            [1, verbatim @ ..] => Cow::Borrowed(verbatim),
            name if prefix.is_empty() => Cow::Borrowed(name),
            name => [prefix.as_bytes(), name].concat().into(),
        };
    }
    names
}

/// The private prefix, with as many dots after it as keep irkit's labels apart from all the names.
fn label_prefix(private: &str, names: &[Name]) -> String {
    let dots_of_clash = |name: &Name| {
        let rest = name.strip_prefix(private.as_bytes())?;
        let dots = rest.iter().take_while(|&&byte| byte == b'.').count();
        LABEL_STEMS.iter().any(|stem| rest[dots..].starts_with(stem.as_bytes())).then_some(dots)
    };
    private.to_owned() + &".".repeat(names.iter().filter_map(dots_of_clash).max().map_or(0, |most| most + 1))
}

fn reach_of(module: &Module, options: &Options, settings: &Settings, global: &Global, format: Traits) -> Reach {
    let is_far = format.has_far_data && settings.is_far(module, global);
    let is_here = !global.is_declaration() && global.linkage != Linkage::AvailableExternally;
    if options.in_memory {
        return Reach {
            is_local: is_here,
            thread_local: global.thread_local.map(|_| TlsModel::GeneralDynamic),
            ..Reach::default()
        };
    }
    let implied = match (settings.is_library, global.is_dso_local()) {
        (true, false) => TlsModel::GeneralDynamic,
        (true, true) => TlsModel::LocalDynamic,
        (false, false) => TlsModel::InitialExec,
        (false, true) => TlsModel::LocalExec,
    };
    let is_number = global.linkage == Linkage::ExternWeak
        || global.attachments.iter().any(|attached| attached.kind.is("absolute_symbol"));
    let is_out_of_reach = is_far || is_number && options.relocation_model == RelocationModel::Pic;
    // Where nothing is interposed, a definition that is not weak is the one that is meant.
    let is_own =
        global.is_dso_local() || !format.interposes && !format.lists_pointers && is_here && !global.linkage.is_weak();
    let has_distance = is_own && !is_out_of_reach && !matches!(global.kind, GlobalKind::IFunc { .. });
    let is_exported = settings.is_library
        && format.interposes
        && global.thread_local.is_none()
        && !global.linkage.is_local()
        && global.visibility == Visibility::Default;
    let is_only_definition = is_here
        && global.linkage == Linkage::External
        && global.comdat.is_none_or(|comdat| module.comdats[comdat].kind == ComdatKind::NoDeduplicate);
    Reach {
        is_local: has_distance && (!is_exported || is_only_definition),
        has_local_name: has_distance && is_exported && is_only_definition,
        is_far,
        thread_local: global.thread_local.map(|model| model.max(implied)),
        marks: Marks::empty(),
    }
}

impl<'a> Symbols<'a> {
    pub fn new(module: &'a Module, options: &'a Options, format: Traits) -> Result<Symbols<'a>> {
        let settings = Settings::new(module, options, format.has_far_data)?;
        let (names, mut reach) = (names_of(module, format), Table::filled(module.global_bound(), Reach::default()));
        let mut known_marks = FxHashMap::default();
        for (id, global) in module.globals() {
            reach[id] = reach_of(module, options, &settings, global, format);
            if let Some(attrs) = global.as_function().map(|function| function.attrs.function()) {
                reach[id].marks = *known_marks.entry(attrs).or_insert_with(|| Marks::of(attrs));
            }
        }
        let label_prefix = label_prefix(format.temporary_prefix, names.values());
        let refused_on_parameters = support::refused_on_parameters(options.triple.architecture);
        Ok(Symbols { module, options, settings, refused_on_parameters, format, label_prefix, names, reach })
    }

    #[inline]
    pub fn is_pic(&self) -> bool {
        self.options.relocation_model == RelocationModel::Pic
    }

    #[inline]
    pub fn reach(&self, symbol: SymbolRef) -> Reach {
        match symbol {
            SymbolRef::Global(id) => self.reach[id],
            SymbolRef::External(_) if self.settings.binds_runtime_eagerly => {
                Reach { marks: Marks::BINDS_EAGERLY, ..Reach::default() }
            }
            SymbolRef::External(_) => Reach::default(),
            _ => Reach { is_local: true, ..Reach::default() },
        }
    }

    /// The symbol of a name that the module may or may not declare.
    pub fn external(&self, name: Symbol) -> SymbolRef {
        self.module.find(name.as_bytes()).map_or(SymbolRef::External(name), SymbolRef::Global)
    }

    /// The symbol that assembly text names, with the prefix that the output gives to globals.
    pub(crate) fn spelled(&self, name: &str) -> SymbolRef {
        self.external(
            name.strip_prefix(self.format.global_prefix)
                .map_or_else(|| Symbol::new(format!("\x01{name}")), Symbol::new),
        )
    }

    /// The symbol and offset that a constant address is, if it is that simple.
    #[inline]
    pub fn address_of(&self, value: Value) -> Option<(SymbolRef, i64)> {
        let constants = &self.module.constants;
        let Some(constant) = constants.pooled(value) else {
            return Some((SymbolRef::Global(constants.as_global(value)?), 0));
        };
        match constant {
            Constant::External { name, .. } => Some((self.external(*name), 0)),
            Constant::BlockAddress { .. } => Some((SymbolRef::BlockAddress(value), 0)),
            Constant::Expr(expr) if expr.ty.is_pointer() => {
                let offset = match expr.op {
                    Op::GetElementPtr(source) if !source.is_scalable() => {
                        self.module.data_layout.gep_offset(constants, source, &expr.operands[1..])?
                    }
                    Op::Cast(CastOp::BitCast) => 0,
                    _ => return None,
                };
                let (symbol, base) = self.address_of(expr.operands[0])?;
                Some((symbol, base.wrapping_add(offset)))
            }
            other => Some((SymbolRef::Global(other.named_global()?), 0)),
        }
    }

    pub fn global_name(&self, id: GlobalId) -> &Name {
        &self.names[id]
    }

    /// The name by which code reaches a symbol. It never depends on the order in which functions are compiled.
    pub fn name(&self, symbol: SymbolRef, within: GlobalId) -> Cow<'_, [u8]> {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let label = match symbol {
            SymbolRef::Global(id) if self.reach[id].has_local_name => {
                return [&self.label("local.")[..], &self.names[id]].concat().into();
            }
            SymbolRef::Global(id) => return Cow::Borrowed(&self.names[id]),
            SymbolRef::External(name) if let [1, verbatim @ ..] = name.as_bytes() => return Cow::Borrowed(verbatim),
            SymbolRef::External(name) if self.format.global_prefix.is_empty() => return Cow::Borrowed(name.as_bytes()),
            SymbolRef::External(name) => {
                return [self.format.global_prefix.as_bytes(), name.as_bytes()].concat().into();
            }
            SymbolRef::Literal(value) => {
                format!("CST{}", hex(&crate::context::data::literal_bytes(self.module, value)))
            }
            SymbolRef::BlockAddress(value) => match self.module.constants.pooled(value) {
                Some(Constant::BlockAddress { function, label, .. }) => {
                    format!("BA{}_{}", function.index(), hex(label.as_bytes()))
                }
                _ => unreachable!("the constant is a block address"),
            },
            SymbolRef::Word(id, kind) => format!("WORD{}_{kind}", id.index()),
            SymbolRef::Handlers(id) => format!("exception{}", id.index()),
            SymbolRef::Block(block) => format!("BB{}_{}", within.index(), block.index()),
            SymbolRef::Table(table) => format!("JTI{}_{table}", within.index()),
        };
        if matches!(symbol, SymbolRef::Literal(_) | SymbolRef::Table(_)) {
            self.data_label(&label)
        } else {
            self.label(&label)
        }
    }

    /// The name of a label that starts data of its own.
    pub fn data_label(&self, name: &str) -> Name {
        [self.format.private_prefix.as_bytes(), &self.label(name)[self.format.temporary_prefix.len()..]].concat().into()
    }

    /// The name of a label that irkit makes.
    pub fn label(&self, name: &str) -> Name {
        debug_assert!(LABEL_STEMS.iter().any(|stem| name.starts_with(stem)), "'{name}' needs a stem");
        [&self.label_prefix, name].concat().into_bytes().into()
    }

    /// What starts every name that stays out of the symbol table.
    pub fn temporary_prefix(&self) -> &'static str {
        self.format.temporary_prefix
    }
}

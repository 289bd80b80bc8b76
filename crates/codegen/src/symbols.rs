//! What code needs to know about symbols: their names, and how they may be reached.

use std::borrow::Cow;

use irkit_emit::Name;
use irkit_ir::entity::Table;
use irkit_ir::{CastOp, Constant, GlobalId, GlobalKind, Linkage, Module, Op, Symbol, TlsModel, Value};

use crate::machine::SymbolRef;
use crate::{Options, RelocationModel};

/// What starts the names that stay out of the symbol table, and what starts the name of every global.
fn prefixes(options: &Options) -> (&'static str, &'static str) {
    if options.triple.is_darwin() { ("L", "_") } else { (".L", "") }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    /// Its address is at a fixed distance from this module's code, so it needs neither the GOT nor the PLT.
    pub is_local: bool,
    /// The model to use for a thread-local variable.
    pub thread_local: Option<TlsModel>,
}

pub struct Symbols<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    prefixes: (&'static str, &'static str),
    names: Table<GlobalId, Name>,
    reach: Table<GlobalId, Reach>,
}

impl<'a> Symbols<'a> {
    pub fn new(module: &'a Module, options: &'a Options) -> Symbols<'a> {
        let is_pie = module.metadata.module_flag("PIE Level").and_then(|level| level.as_constant());
        let is_library = options.relocation_model == RelocationModel::Pic
            && is_pie.is_none_or(|level| module.constants.is_zero(level));
        let mut names = Table::filled(module.global_bound(), Name::default());
        let mut reach = Table::filled(module.global_bound(), Reach::default());
        let (mut unnamed, prefixes) = (0, prefixes(options));
        let private_prefix = [prefixes.0, prefixes.1].concat();
        for (id, global) in module.globals() {
            let prefix = if global.linkage == Linkage::Private { private_prefix.as_str() } else { prefixes.1 };
            names[id] = match global.name().as_bytes() {
                [] => {
                    unnamed += 1;
                    format!("{prefix}__unnamed_{unnamed}").into_bytes().into()
                }
                [1, verbatim @ ..] => Cow::Borrowed(verbatim),
                name if prefix.is_empty() => Cow::Borrowed(name),
                name => [prefix.as_bytes(), name].concat().into(),
            };
            let may_be_null = global.linkage == Linkage::ExternWeak && options.relocation_model == RelocationModel::Pic;
            let is_local = global.is_dso_local()
                && !may_be_null
                && !options.is_far(module, global)
                && !matches!(global.kind, GlobalKind::IFunc { .. });
            if options.in_memory {
                let is_here = !global.is_declaration() && global.linkage != Linkage::AvailableExternally;
                reach[id] =
                    Reach { is_local: is_here, thread_local: global.thread_local.map(|_| TlsModel::GeneralDynamic) };
                continue;
            }
            let implied = match (is_library, global.is_dso_local()) {
                (true, false) => TlsModel::GeneralDynamic,
                (true, true) => TlsModel::LocalDynamic,
                (false, false) => TlsModel::InitialExec,
                (false, true) => TlsModel::LocalExec,
            };
            reach[id] = Reach { is_local, thread_local: global.thread_local.map(|model| model.max(implied)) };
        }
        Symbols { module, options, prefixes, names, reach }
    }

    #[inline]
    pub fn is_pic(&self) -> bool {
        self.options.relocation_model == RelocationModel::Pic
    }

    #[inline]
    pub fn reach(&self, symbol: SymbolRef) -> Reach {
        match symbol {
            SymbolRef::Global(id) => self.reach[id],
            SymbolRef::External(_) => Reach::default(),
            _ => Reach { is_local: true, thread_local: None },
        }
    }

    /// The symbol of a name that the module may or may not declare.
    pub fn external(&self, name: Symbol) -> SymbolRef {
        self.module.find(name.as_bytes()).map_or(SymbolRef::External(name), SymbolRef::Global)
    }

    /// The symbol that assembly text names, with the prefix that the output gives to globals.
    pub(crate) fn spelled(&self, name: &str) -> SymbolRef {
        self.external(
            name.strip_prefix(self.prefixes.1).map_or_else(|| Symbol::new(format!("\x01{name}")), Symbol::new),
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

    /// A symbol's name in the output. It never depends on the order in which functions are compiled.
    pub fn name(&self, symbol: SymbolRef, within: GlobalId) -> Cow<'_, [u8]> {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        let label = match symbol {
            SymbolRef::Global(id) => return Cow::Borrowed(&self.names[id]),
            SymbolRef::External(name) if let [1, verbatim @ ..] = name.as_bytes() => return Cow::Borrowed(verbatim),
            SymbolRef::External(name) if self.prefixes.1.is_empty() => return Cow::Borrowed(name.as_bytes()),
            SymbolRef::External(name) => return [self.prefixes.1.as_bytes(), name.as_bytes()].concat().into(),
            SymbolRef::Literal(value) => format!("CST{}", hex(&crate::unit::literal_bytes(self.module, value))),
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
        self.private_name(&label)
    }

    pub fn private_name(&self, label: &str) -> Name {
        [self.prefixes.0, label].concat().into_bytes().into()
    }
}

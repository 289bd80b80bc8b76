//! What the module's flags and the options together ask of all its code.

use irkit_ir::{Align, AttrSet, CodeModel, Field, Global, Module, Symbol};
use irkit_platform::StackGuard;

use super::{Options, RelocationModel};
use crate::{Result, unsupported};

/// Where the word is that stack protectors compare with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// At an offset from the thread pointer.
    Thread(i32),
    /// At an offset or a symbol in the segment of a register.
    Segment {
        register: Symbol,
        offset: i32,
        symbol: Option<Symbol>,
    },
    Variable(Symbol),
    /// In a place that irkit does not support, which matters only to a function that is protected.
    Unsupported,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// See [`abi_name`].
    pub abi: Symbol,
    /// The code is for a shared library.
    pub is_library: bool,
    /// In the medium code model, the size above which a variable may be anywhere.
    pub max_near_size: Option<u64>,
    pub guard: Guard,
    /// The targets of indirect branches are marked, for a processor that checks them.
    pub marks_branch_targets: bool,
    /// The code suits a processor that keeps a second stack of return addresses.
    pub suits_shadow_stack: bool,
    /// The alignment that the stack has at calls, if it is not the ABI's.
    pub stack_align: Option<Align>,
    /// Runtime routines are called through the global offset table.
    pub binds_runtime_eagerly: bool,
}

pub fn number_flag(module: &Module, name: &str) -> Option<u64> {
    module.constants.as_u64(module.metadata.module_flag(name)?.as_constant()?)
}

/// The ABI that the options name, or else the module. Empty if neither does.
pub fn abi_name(module: &Module, options: &Options) -> Symbol {
    match &*options.abi {
        "" => module.metadata.module_flag("target-abi").and_then(Field::as_string).unwrap_or_default(),
        name => Symbol::new(name),
    }
}

/// The number in a string attribute.
pub fn number_attribute(attrs: AttrSet, key: &str) -> Option<u64> {
    str::from_utf8(attrs.string(key)?).ok()?.parse().ok()
}

fn guard(module: &Module, options: &Options) -> Guard {
    let text = |name| module.metadata.module_flag(name).and_then(Field::as_string).filter(|text| !text.is_empty());
    let (symbol, register) = (text("stack-protector-guard-symbol"), text("stack-protector-guard-reg"));
    let variable = Guard::Variable(symbol.unwrap_or_else(|| Symbol::new("__stack_chk_guard")));
    let offset =
        match (text("stack-protector-guard").as_ref().map(|kind| kind.as_bytes()), options.triple.stack_guard()) {
            (Some(b"global"), _) | (None, StackGuard::Variable) => return variable,
            (Some(b"tls") | None, StackGuard::Thread(usual)) => {
                number_flag(module, "stack-protector-guard-offset").map_or(usual, |offset| offset as i32)
            }
            (Some(b"tls"), _) if let Some(offset) = number_flag(module, "stack-protector-guard-offset") => {
                offset as i32
            }
            _ => return Guard::Unsupported,
        };
    match (register, symbol) {
        (None, None) => Guard::Thread(offset),
        _ => Guard::Segment { register: register.unwrap_or_default(), offset, symbol },
    }
}

impl Settings {
    pub(crate) fn new(module: &Module, options: &Options, has_far_data: bool) -> Result<Settings> {
        const MODELS: [CodeModel; 5] =
            [CodeModel::Tiny, CodeModel::Small, CodeModel::Kernel, CodeModel::Medium, CodeModel::Large];
        let is_set = |name| number_flag(module, name).is_some_and(|number| number != 0);
        let flagged = number_flag(module, "Code Model").and_then(|number| MODELS.get(number as usize).copied());
        let max_near_size = match options.code_model.or(flagged) {
            None | Some(CodeModel::Small) => None,
            Some(CodeModel::Medium) if options.triple.architecture.is_near_in_medium_model() => None,
            Some(CodeModel::Medium) if has_far_data => {
                Some(number_flag(module, "Large Data Threshold").unwrap_or(1 << 16))
            }
            Some(model) => unsupported!("the {} code model for the triple '{}'", model.name(), options.triple),
        };
        Ok(Settings {
            abi: abi_name(module, options),
            is_library: options.relocation_model == RelocationModel::Pic && !is_set("PIE Level"),
            max_near_size,
            guard: guard(module, options),
            marks_branch_targets: is_set("cf-protection-branch"),
            suits_shadow_stack: is_set("cf-protection-return"),
            stack_align: number_flag(module, "override-stack-alignment").and_then(Align::new),
            binds_runtime_eagerly: is_set("RtLibUseGOT"),
        })
    }

    /// On a target with far data: whether a global may be too far away to be reached by its distance.
    pub(crate) fn is_far(&self, module: &Module, global: &Global) -> bool {
        let Some(variable) = global.as_variable().filter(|_| global.thread_local.is_none()) else { return false };
        let is_named_far =
            || [&b".lbss"[..], b".ldata", b".lrodata"].iter().any(|stem| global.section.as_bytes().starts_with(stem));
        let is_large = |most| {
            !global.value_type.is_sized() || !(1..=most).contains(&module.data_layout.alloc_size(global.value_type))
        };
        match variable.code_model {
            Some(CodeModel::Small) => false,
            Some(CodeModel::Large) => true,
            _ => self.max_near_size.is_some_and(is_large) || is_named_far(),
        }
    }
}

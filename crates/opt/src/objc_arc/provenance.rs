//! Whether two pointers may stand for the same *reference*.
//!
//! That is a narrower question than whether they alias. Under ARC each argument and each result of a call comes with
//! its own guarantee of being alive, so two of them are unrelated even if they are one object. A loaded pointer can be
//! one of those only if the function stores it somewhere.

use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, CastOp, Global, Inst, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::code::Code;

/// The most offsets, and the most phis and selects, that a pointer is followed through.
const MAX_FOLLOWED: usize = 32;

/// Sections whose pointers the linker sets, to things that are not counted.
const UNCOUNTED_SECTIONS: [&str; 5] =
    ["__message_refs", "__objc_classrefs", "__objc_superrefs", "__objc_methname", "__cstring"];

/// The values that get into memory, themselves or through what is computed from them.
pub struct Stored {
    insts: Table<Inst, bool>,
    constants: FxHashSet<Value>,
}

/// What a pointer may have been made from, or `None` for anything.
pub struct Origins(Option<SmallVec<[Value; 2]>>);

impl Code<'_, '_> {
    /// The root of the pointer that an address is an offset from.
    pub fn base(&self, pointer: Value) -> Value {
        let mut base = self.root(pointer);
        for _ in 0..MAX_FOLLOWED {
            match self.definition(base) {
                Some((Op::GetElementPtr(_) | Op::Cast(CastOp::AddrSpaceCast), [from, ..])) => base = self.root(*from),
                _ => break,
            }
        }
        base
    }

    pub fn global_at(&self, address: Value) -> Option<&Global> {
        Some(&self.module[self.module.constants.as_global(address)?])
    }

    /// The variable that a value is loaded from.
    fn loaded_global(&self, value: Value) -> Option<&Global> {
        let (Op::Load(_), &[address]) = self.body.definition(value)? else { return None };
        self.global_at(self.root(address))
    }

    fn is_loaded_constant(&self, value: Value) -> bool {
        self.loaded_global(value).and_then(Global::as_variable).is_some_and(|variable| variable.constant)
    }

    pub fn op_of(&self, value: Value) -> Option<Op> {
        value.as_inst().map(|inst| self.body[inst].op)
    }

    /// Whether a root is in static or stack memory, or is held by a constant, so that no release can free it.
    pub fn is_immortal(&self, root: Value) -> bool {
        matches!(self.op_of(root), None | Some(Op::Alloca(_))) || self.is_loaded_constant(root)
    }

    /// Whether a root is the start of a reference, rather than a copy of one that may have another name too.
    pub fn is_own_origin(&self, root: Value) -> bool {
        let is_uncounted = |global: &Global| {
            let in_section =
                |name: &&str| global.section.as_bytes().windows(name.len()).any(|it| it == name.as_bytes());
            global.name().as_bytes().starts_with(b"\x01l_objc_msgSend_fixup_")
                || UNCOUNTED_SECTIONS.iter().any(in_section)
        };
        matches!(self.op_of(root), Some(Op::Call(_) | Op::Invoke(_) | Op::Argument(_)))
            || self.is_immortal(root)
            || self.loaded_global(root).is_some_and(is_uncounted)
    }

    /// Whether a value may point to an object on the heap, by its own definition alone.
    pub fn may_be_object(&self, value: Value) -> bool {
        use AttrKind::{ByVal, InAlloca, Nest, Preallocated, SRet};
        match self.op_of(value) {
            _ if !self.body.type_of(value).is_pointer() => false,
            None | Some(Op::Alloca(_)) => false,
            Some(Op::Argument(number)) => {
                let attrs = self.module.function(self.context.function).attrs.param(number as usize);
                ![ByVal, InAlloca, Nest, Preallocated, SRet].into_iter().any(|kind| attrs.has(kind))
            }
            Some(_) => true,
        }
    }

    pub fn origins(&self, pointer: Value) -> Origins {
        let mut seen: SmallVec<[Value; 4]> = [self.base(pointer)][..].into();
        let (mut origins, mut next) = (SmallVec::new(), 0);
        while let Some(&value) = seen.get(next) {
            next += 1;
            let inputs = match self.body.definition(value) {
                Some((Op::Phi, operands)) => operands,
                Some((Op::Select, operands)) => &operands[1..],
                _ => {
                    origins.extend(Some(value).filter(|&value| !self.is_null(value)));
                    continue;
                }
            };
            for input in inputs.iter().filter(|input| input.as_block().is_none()).map(|&input| self.base(input)) {
                if !seen.contains(&input) {
                    seen.push(input);
                }
                if seen.len() > MAX_FOLLOWED || inputs.len() > MAX_FOLLOWED * MAX_FOLLOWED {
                    return Origins(None);
                }
            }
        }
        Origins(Some(origins))
    }

    /// Whether a pointer may have come out of memory, or from anywhere else that does not vouch for it.
    pub fn may_be_loaded(&self, pointer: Value) -> bool {
        self.origins(pointer).0.is_none_or(|origins| origins.iter().any(|&origin| !self.is_own_origin(origin)))
    }

    pub fn are_related(&self, first: &Origins, second: &Origins) -> bool {
        let (Some(first), Some(second)) = (&first.0, &second.0) else { return true };
        first.iter().any(|&first| second.iter().any(|&second| self.origins_are_related(first, second)))
    }

    /// Whether an operand may be the reference that has these origins.
    pub fn may_refer_to(&self, operand: Value, object: &Origins) -> bool {
        let operand = self.body.resolve(operand);
        self.may_be_object(operand)
            && !self.is_loaded_constant(operand)
            && self.are_related(object, &self.origins(operand))
    }

    fn origins_are_related(&self, first: Value, second: Value) -> bool {
        let is_load = |value: Value| matches!(self.op_of(value), Some(Op::Load(_)));
        match (self.is_own_origin(first), self.is_own_origin(second)) {
            _ if first == second => true,
            (true, _) if is_load(second) => self.is_stored(first),
            (_, true) if is_load(first) => self.is_stored(second),
            (first_is_own, second_is_own) => !(first_is_own && second_is_own),
        }
    }

    fn is_stored(&self, value: Value) -> bool {
        let stored = self.stored.get_or_init(|| self.find_stored());
        match value.as_inst() {
            Some(inst) => stored.insts.get(inst).is_none_or(|&is_stored| is_stored),
            None => stored.constants.contains(&value),
        }
    }

    fn find_stored(&self) -> Stored {
        let body = &*self.body;
        let mut stored = Stored { insts: Table::filled(body.inst_bound(), false), constants: FxHashSet::default() };
        let written = body.all_insts().filter_map(|inst| match body[inst].op {
            Op::Store(_) | Op::Cast(CastOp::PtrToInt) => body.operands(inst).first(),
            Op::AtomicRmw(..) | Op::CmpXchg { .. } => body.operands(inst).last(),
            _ => None,
        });
        let mut pending: Vec<Value> = written.copied().collect();
        while let Some(value) = pending.pop().map(|value| body.resolve(value)) {
            match value.as_inst() {
                None => _ = stored.constants.insert(value),
                Some(inst) if std::mem::replace(&mut stored.insts[inst], true) => {}
                Some(inst) if body.call(inst).is_some() => pending.push(self.root(value)),
                Some(inst) => pending.extend(body.operands(inst)),
            }
        }
        stored
    }
}

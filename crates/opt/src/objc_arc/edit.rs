//! Adding, changing and removing calls, in a way that keeps what [`Code`] knows true.

use irkit_ir::entity::Table;
use irkit_ir::{
    AttrKind, AttrList, AttrSet, AttrValue, Block, Builder, Bundle, CallSiteData, Field, Inst, Node, NodeId, Op,
    Symbol, TailKind, Type, Value,
};
use smallvec::SmallVec;

use super::code::Code;
use super::runtime::{ATTACHED_CALL, Kind};

impl Code<'_, '_> {
    fn runtime_function(&mut self, kind: Kind) -> (Value, Type) {
        let (name, ty, attrs) = kind.declaration(self.naming);
        (self.context.declare(&name, ty, attrs), ty)
    }

    /// Puts a `nounwind` call of a runtime function before an instruction.
    pub fn insert_call(&mut self, before: Inst, kind: Kind, arguments: &[Value], tail: TailKind) -> Inst {
        let (callee, ty) = self.runtime_function(kind);
        let attrs = AttrList::EMPTY.with_function(AttrSet::of(&[AttrKind::NoUnwind]));
        self.insert_call_of(before, callee, arguments, CallSiteData { attrs, tail, ..CallSiteData::new(ty) })
    }

    /// Puts any call before an instruction, with the bundle that it needs inside a funclet.
    pub fn insert_call_of(&mut self, before: Inst, callee: Value, arguments: &[Value], mut site: CallSiteData) -> Inst {
        let pad = self.funclets.get_or_init(|| self.find_funclets())[self.block_of(before)];
        site.bundles = pad.iter().map(|_| Bundle { tag: Symbol::new("funclet"), len: 1 }).collect();
        let operands: SmallVec<[Value; 4]> = [&[callee], arguments, pad.map(Value::from).as_slice()].concat().into();
        let result = site.signature().result;
        let call = Builder::before(self.body, before).inst(Op::Call(site.intern()), result, &operands);
        self.register(call);
        self.changed = true;
        call
    }

    /// Puts a release before an instruction, which may move if it has a mark.
    pub fn insert_release(&mut self, before: Inst, object: Value, mark: Option<NodeId>, tail: TailKind) -> Inst {
        let release = self.insert_call(before, Kind::Release, &[object], tail);
        self.body.set_attachment(release, self.imprecise, mark);
        release
    }

    pub fn new_imprecise_mark(&self) -> NodeId {
        self.module.metadata.add(Node::tuple([Field::Null; 0]))
    }

    pub fn insert_store(&mut self, before: Inst, value: Value, address: Value) {
        let align = self.module.data_layout.abi_align(self.body.type_of(value));
        let store = Builder::before(self.body, before).store(value, address, align);
        self.register(store);
    }

    fn find_funclets(&self) -> Table<Block, Option<Inst>> {
        let body = &*self.body;
        let mut pads = Table::filled(body.block_bound(), None);
        for &block in self.cfg.reverse_postorder() {
            let own = body.first_non_phi(block).filter(|&inst| matches!(body[inst].op, Op::CatchPad | Op::CleanupPad));
            pads[block] = own.or(pads[block]);
            let parent = |pad: Inst| body.operand(pad, 0).as_inst();
            let onward = match body.terminator(block) {
                Some(exit) if body[exit].op == Op::CatchRet => parent(exit).and_then(parent).and_then(parent),
                _ => pads[block],
            };
            let later = self.cfg.successors(block).iter().filter(|&&next| self.cfg.rank(next) > self.cfg.rank(block));
            later.for_each(|&next| pads[next] = onward);
        }
        pads
    }

    pub fn edit_site(&mut self, call: Inst, edit: impl FnOnce(&mut CallSiteData)) {
        if let Op::Call(site) = self.body[call].op {
            let edited = site.edited(edit);
            self.changed |= edited != site;
            self.body[call].op = Op::Call(edited);
        }
    }

    /// `musttail` and `notail` stay as they are.
    pub fn set_tail(&mut self, call: Inst, tail: TailKind) {
        let is_other = |other: TailKind| other != tail && matches!(other, TailKind::None | TailKind::Tail);
        if self.body[call].op.call_site().is_some_and(|site| is_other(site.tail)) {
            self.edit_site(call, |site| site.tail = tail);
        }
    }

    pub fn tail_of(&self, call: Inst) -> TailKind {
        self.body[call].op.call_site().map_or(TailKind::None, |site| site.tail)
    }

    pub fn set_nounwind(&mut self, call: Inst) {
        if self.body[call].op.call_site().is_some_and(|site| !site.attrs.function().has(AttrKind::NoUnwind)) {
            self.edit_site(call, |site| {
                site.attrs = site.attrs.with_function(site.attrs.function().with(AttrKind::NoUnwind, AttrValue::None));
            });
        }
    }

    /// Makes a call one of another runtime function that takes an object and returns it.
    pub fn set_kind(&mut self, call: Inst, kind: Kind) {
        let (callee, ty) = self.runtime_function(kind);
        self.edit_site(call, |site| site.function_type = ty);
        self.body[call].ty = Type::PTR;
        self.body.operands_mut(call)[0] = callee;
        (self.facts[call].kind, self.changed) = (kind, true);
    }

    /// Takes from a call the runtime call that is attached to it.
    pub fn detach_runtime_call(&mut self, inst: Inst) {
        let call = self.body.call(inst).expect("the instruction is a call");
        let kept = call.bundles().filter(|bundle| !bundle.0.is(ATTACHED_CALL)).flat_map(|bundle| bundle.1);
        let operands: Vec<Value> = [call.callee].iter().chain(call.arguments).chain(kept).copied().collect();
        self.body.set_operands(inst, &operands);
        self.edit_site(inst, |site| {
            site.bundles = site.bundles.iter().copied().filter(|bundle| !bundle.tag.is(ATTACHED_CALL)).collect();
        });
    }

    /// Removes a call that returns its argument or nothing, and what was only computed for it.
    pub fn erase(&mut self, call: Inst) {
        let argument = self.argument(call);
        self.replace(call, argument);
        self.remove_if_dead(argument);
    }

    /// Removes an instruction, whose uses then mean another value.
    pub fn replace(&mut self, inst: Inst, value: Value) {
        self.forget(inst);
        let (count, mut users) = (self.facts[inst].use_count, std::mem::take(&mut self.facts[inst].users));
        if let Some(heir) = self.body.resolve(value).as_inst() {
            let heir = &mut self.facts[heir];
            if heir.users.len() < users.len() {
                std::mem::swap(&mut heir.users, &mut users);
            }
            heir.users.extend(users);
            heir.use_count += count;
        }
        self.body.replace(inst, value);
    }

    /// Removes an instruction that has no uses.
    pub fn remove(&mut self, inst: Inst) {
        self.forget(inst);
        self.body.remove(inst);
    }

    fn forget(&mut self, inst: Inst) {
        self.body.resolve_operands(inst);
        for used in self.body.operands(inst).iter().filter_map(|operand| operand.as_inst()) {
            self.facts[used].use_count -= 1;
        }
        (self.facts[inst].kind, self.changed) = (Kind::Inert, true);
    }

    fn remove_if_dead(&mut self, value: Value) {
        let mut pending: SmallVec<[Value; 4]> = [value][..].into();
        while let Some(value) = pending.pop() {
            let Some(inst) = self.body.resolve(value).as_inst() else { continue };
            let op = self.body[inst].op;
            let is_plain_load = matches!(op, Op::Load(access) if access.is_plain());
            if self.is_unused(inst) && (op.is_pure() || is_plain_load || matches!(op, Op::Phi | Op::Alloca(_))) {
                pending.extend_from_slice(self.body.operands(inst));
                self.remove(inst);
            }
        }
    }
}

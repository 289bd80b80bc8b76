//! Builds the body of one function.

use std::sync::atomic::{AtomicU64, Ordering};

use irkit_ir::verify::BodyVerifier;
use irkit_ir::{self as ir, Access, CallSiteData, Global, GlobalKind, Linkage, Op, Symbol, UnnamedAddr, Variable};

use super::{Binary, Cast, Comparison, Error, Module, Result, Type};

/// A parameter, a constant or the result of an instruction. It belongs to the [`Builder`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    owner: u64,
    inner: ir::Value,
    ty: Type,
}

impl Value {
    /// The value's type.
    pub fn ty(self) -> Type {
        self.ty
    }
}

/// A basic block. It belongs to the [`Builder`] that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    owner: u64,
    inner: ir::Block,
}

/// Adds instructions to the end of its current block, which at first is the entry. Each is LLVM's of the same name.
///
/// No step fails by itself: [`finish`](Self::finish) reports the first mistake, such as an operand of the wrong type
/// or a block without an end.
#[must_use = "the function gets its body only from `finish`"]
pub struct Builder<'m> {
    module: &'m mut Module,
    function: ir::GlobalId,
    body: ir::Body,
    current: ir::Block,
    /// Tells this builder's values from any other's.
    id: u64,
    mistake: Option<Error>,
}

impl<'m> Builder<'m> {
    pub(super) fn new(module: &'m mut Module, function: ir::GlobalId) -> Builder<'m> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let mut body = module.inner.new_body(function);
        let current = body.add_block();
        Builder { module, function, body, current, id: NEXT_ID.fetch_add(1, Ordering::Relaxed), mistake: None }
    }

    fn wrap(&self, inner: ir::Value) -> Value {
        Value { owner: self.id, inner, ty: Type(self.module.lease.keep(self.body.type_of(inner))) }
    }

    /// Notes a mistake, and gives a value to go on with.
    fn fail(&mut self, mistake: impl ToString) -> Value {
        self.mistake.get_or_insert_with(|| Error(mistake.to_string()));
        self.wrap(ir::Value::NULL)
    }

    fn own(&mut self, value: Value) -> ir::Value {
        match value {
            _ if value.owner != self.id => self.fail("a value belongs to another function").inner,
            _ if value.ty == Type::VOID => self.fail("a call that returns nothing is used as a value").inner,
            _ => value.inner,
        }
    }

    fn own_block(&mut self, block: Block) -> ir::Block {
        if block.owner != self.id {
            self.fail("a block belongs to another function");
            return self.current;
        }
        block.inner
    }

    fn sized(&mut self, ty: Type) -> ir::Type {
        ty.member().unwrap_or_else(|error| self.fail(error).ty.0)
    }

    fn at_end(&mut self) -> ir::Builder<'_> {
        ir::Builder::at_end(&mut self.body, self.current)
    }

    fn add(&mut self, op: Op, ty: ir::Type, operands: &[Value]) -> Value {
        let operands: Vec<ir::Value> = operands.iter().map(|&operand| self.own(operand)).collect();
        let value = self.at_end().value(op, ty, &operands);
        self.wrap(value)
    }

    /// The function's parameter of this number, from 0.
    pub fn parameter(&mut self, number: usize) -> Value {
        match number < self.body.arguments().len() {
            true => self.wrap(self.body.argument(number)),
            false => self.fail(format!("there is no parameter {number}")),
        }
    }

    /// An integer, truncated or sign-extended to its type.
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        if ty.0.is_int() {
            self.wrap(self.body.constants().int(ty.0, number))
        } else {
            self.fail(format!("{ty} is no integer type"))
        }
    }

    /// A float, rounded to its type.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        let bits = match ty {
            Type::F32 => (number as f32).to_bits().into(),
            Type::F64 => number.to_bits().into(),
            _ => return self.fail(format!("{ty} is no float type")),
        };
        self.wrap(self.body.constants().float(ty.0, bits))
    }

    /// Zeros of any type, such as a null pointer.
    pub fn zero(&mut self, ty: Type) -> Value {
        let ty = self.sized(ty);
        self.wrap(self.body.constants().zero(ty))
    }

    /// The address of a constant copy of these bytes, with a zero after them.
    pub fn string(&mut self, bytes: impl AsRef<[u8]>) -> Value {
        let module = &mut self.module.inner;
        let value = module.constants.bytes([bytes.as_ref(), &[0]].concat());
        let kind = GlobalKind::Variable(Variable { initializer: Some(value), constant: true, ..Variable::default() });
        let mut global = Global::new(Symbol::new(".str"), module.constants.type_of(value), kind);
        (global.linkage, global.unnamed_addr, global.align) =
            (Linkage::Private, Some(UnnamedAddr::Global), Some(ir::Align::ONE));
        let id = module.add_global(global);
        self.wrap(self.module.inner.address_of(id))
    }

    /// The address of a function or variable of the module.
    pub fn address_of(&mut self, name: &str) -> Value {
        match self.module.inner.find(name.as_bytes()) {
            Some(id) => self.wrap(self.module.inner.address_of(id)),
            None => self.fail(format!("@{name} is not declared")),
        }
    }

    /// Arithmetic or logic.
    pub fn binary(&mut self, operation: Binary, left: Value, right: Value) -> Value {
        self.add(operation.op(), left.ty.0, &[left, right])
    }

    /// `icmp` or `fcmp`, which give an [`I1`](Type::I1).
    pub fn compare(&mut self, comparison: Comparison, left: Value, right: Value) -> Value {
        self.add(comparison.op(), ir::Type::I1, &[left, right])
    }

    /// Converts a value to another type.
    pub fn cast(&mut self, cast: Cast, value: Value, to: Type) -> Value {
        let to = self.sized(to);
        self.add(cast.op(), to, &[value])
    }

    /// One of two values, by a condition.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.add(Op::Select, if_true.ty.0, &[condition, if_true, if_false])
    }

    /// The address of a new stack variable. It goes to the start of the entry block, so one in a loop is not made anew.
    pub fn alloca(&mut self, ty: Type) -> Value {
        let ty = self.sized(ty);
        let (entry, align) = (self.body.entry(), self.module.inner.data_layout.preferred_align(ty));
        let position = self.body.start_of(entry);
        let address = ir::Builder { position, ..self.at_end() }.alloca(ty, align);
        self.wrap(address)
    }

    /// Reads from an address that is aligned for the type.
    pub fn load(&mut self, ty: Type, address: Value) -> Value {
        let ty = self.sized(ty);
        self.add(Op::Load(Access::plain(self.module.inner.data_layout.abi_align(ty))), ty, &[address])
    }

    /// Writes to an address that is aligned for the value.
    pub fn store(&mut self, value: Value, address: Value) {
        let ty = self.sized(value.ty);
        self.add(
            Op::Store(Access::plain(self.module.inner.data_layout.abi_align(ty))),
            ir::Type::VOID,
            &[value, address],
        );
    }

    /// `getelementptr`: the first index counts whole values of the type, and the others go into it. That of a
    /// structure's field is a constant [`I32`](Type::I32).
    pub fn element_address(&mut self, ty: Type, base: Value, indices: &[Value]) -> Value {
        let ty = self.sized(ty);
        self.add(Op::GetElementPtr(ty), base.ty.0, &[&[base], indices].concat())
    }

    /// Calls a function of the module by its name.
    pub fn call(&mut self, name: &str, arguments: &[Value]) -> Value {
        let module = &self.module.inner;
        let Some(id) = module.find(name.as_bytes()).filter(|&id| module[id].as_function().is_some()) else {
            return self.fail(format!("@{name} is no declared function"));
        };
        let function = module.function(id);
        let site = CallSiteData {
            convention: function.convention,
            attrs: function.attrs,
            ..CallSiteData::new(module[id].value_type)
        };
        let callee = self.wrap(module.address_of(id));
        self.add_call(site, callee, arguments)
    }

    /// Calls through a pointer to a function whose parameters have the types of the arguments.
    pub fn call_indirect(&mut self, result: Type, callee: Value, arguments: &[Value]) -> Value {
        let parameters: Vec<ir::Type> = arguments.iter().map(|argument| self.sized(argument.ty)).collect();
        self.add_call(CallSiteData::new(ir::Type::function(result.0, &parameters, false)), callee, arguments)
    }

    fn add_call(&mut self, site: CallSiteData, callee: Value, arguments: &[Value]) -> Value {
        let result = site.signature().result;
        self.add(Op::Call(site.intern()), result, &[&[callee], arguments].concat())
    }

    /// A value that depends on the block that control came from. Phis come first in their block, and
    /// [`add_incoming`](Self::add_incoming) gives them their values.
    pub fn phi(&mut self, ty: Type) -> Value {
        let ty = self.sized(ty);
        self.add(Op::Phi, ty, &[])
    }

    /// Gives a phi its value for one predecessor.
    pub fn add_incoming(&mut self, phi: Value, value: Value, from: Block) {
        let (phi, value, from) = (self.own(phi), self.own(value), self.own_block(from));
        match phi.as_inst().filter(|&phi| self.body[phi].op == Op::Phi) {
            Some(phi) => self.body.add_incoming(phi, value, from),
            None => _ = self.fail("only a phi has incoming values"),
        }
    }

    /// A new, empty block.
    pub fn add_block(&mut self) -> Block {
        Block { owner: self.id, inner: self.body.add_block() }
    }

    /// The block that instructions go to.
    pub fn current_block(&self) -> Block {
        Block { owner: self.id, inner: self.current }
    }

    /// Goes on at the end of another block.
    pub fn switch_to(&mut self, block: Block) {
        self.current = self.own_block(block);
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block) {
        let target = self.own_block(target);
        self.at_end().br(target);
    }

    /// Ends the block with a jump to one of two.
    pub fn branch(&mut self, condition: Value, if_true: Block, if_false: Block) {
        let (condition, if_true, if_false) = (self.own(condition), self.own_block(if_true), self.own_block(if_false));
        self.at_end().cond_br(condition, if_true, if_false);
    }

    /// Ends the block by returning, with a value unless the result is [`VOID`](Type::VOID).
    pub fn ret(&mut self, value: Option<Value>) {
        let value = value.map(|value| self.own(value));
        self.at_end().ret(value);
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&mut self) {
        self.at_end().unreachable();
    }

    /// Verifies the body and gives it to the function.
    pub fn finish(self) -> Result<()> {
        let module = &mut self.module.inner;
        if let Some(mistake) = self.mistake {
            return Err(Error(format!("in @{}: {mistake}", module[self.function].name())));
        }
        BodyVerifier::new(module).verify(self.function, &self.body).map_err(|error| Error(error.describe(module)))?;
        module.set_body(self.function, self.body);
        Ok(())
    }
}

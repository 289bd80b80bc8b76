//! Making instructions, with their result types worked out. The builder folds nothing.

use smallvec::SmallVec;

use crate::{
    Access, Align, Alloca, BinaryOp, Block, Body, CallSite, CallSiteData, CastOp, Flags, FloatPredicate, Inst,
    IntPredicate, NodeId, Op, Position, Type, Value,
};

pub struct Builder<'a> {
    pub body: &'a mut Body,
    pub position: Position,
    /// What new instructions get as their debug location.
    pub location: Option<NodeId>,
}

macro_rules! binary_methods {
    ($($name:ident => $op:ident,)*) => {$(
        pub fn $name(&mut self, left: Value, right: Value) -> Value {
            self.binary(BinaryOp::$op, left, right)
        }
    )*};
}

impl<'a> Builder<'a> {
    pub fn at_end(body: &'a mut Body, block: Block) -> Self {
        Builder { body, position: Position::End(block), location: None }
    }

    /// Inserts before an instruction, with its debug location.
    pub fn before(body: &'a mut Body, inst: Inst) -> Self {
        let location = body[inst].location;
        Builder { body, position: Position::Before(inst), location }
    }

    pub fn switch_to(&mut self, block: Block) {
        self.position = Position::End(block);
    }

    /// The block that instructions go into.
    pub fn block(&self) -> Block {
        match self.position {
            Position::End(block) => block,
            Position::Before(inst) => self.body.block_of(inst).expect("the position is in a block"),
        }
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.body.type_of(value)
    }

    /// An integer constant, or a vector with it in every lane.
    #[inline]
    pub fn int(&self, ty: Type, value: i64) -> Value {
        self.body.constants().int(ty, value)
    }

    /// Makes any instruction.
    #[inline]
    pub fn inst(&mut self, op: Op, ty: Type, operands: &[Value]) -> Inst {
        let inst = self.body.create(op, ty, operands);
        self.body[inst].location = self.location;
        self.body.insert(self.position, inst);
        inst
    }

    #[inline]
    pub fn value(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.inst(op, ty, operands).into()
    }

    pub fn flagged(&mut self, op: Op, flags: Flags, ty: Type, operands: &[Value]) -> Value {
        let inst = self.inst(op, ty, operands);
        self.body[inst].flags = flags;
        inst.into()
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.value(Op::Binary(op), self.type_of(left), &[left, right])
    }

    /// An integer operation with a constant on the right.
    pub fn binary_int(&mut self, op: BinaryOp, left: Value, right: i64) -> Value {
        self.binary(op, left, self.int(self.type_of(left), right))
    }

    binary_methods! {
        add => Add, sub => Sub, mul => Mul, and => And, or => Or, xor => Xor, shl => Shl, lshr => LShr, ashr => AShr,
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.binary_int(BinaryOp::Xor, value, -1)
    }

    pub fn neg(&mut self, value: Value) -> Value {
        self.sub(self.int(self.type_of(value), 0), value)
    }

    /// A cast, or the value itself if it has the type already.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty { value } else { self.value(Op::Cast(op), ty, &[value]) }
    }

    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        self.cast(CastOp::BitCast, value, ty)
    }

    /// Truncates or extends an integer, or a vector of them, to `ty`.
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let narrows = ty.scalar().int_bits() < self.type_of(value).scalar().int_bits();
        let extension = if signed { CastOp::SExt } else { CastOp::ZExt };
        self.cast(if narrows { CastOp::Trunc } else { extension }, value, ty)
    }

    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.value(Op::ICmp(predicate), self.type_of(left).with_scalar(Type::I1), &[left, right])
    }

    pub fn icmp_int(&mut self, predicate: IntPredicate, left: Value, right: i64) -> Value {
        self.icmp(predicate, left, self.int(self.type_of(left), right))
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        self.value(Op::FCmp(predicate), self.type_of(left).with_scalar(Type::I1), &[left, right])
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.value(Op::Select, self.type_of(if_true), &[condition, if_true, if_false])
    }

    /// A phi at the builder's position. [`Body::add_incoming`] can add more to it.
    pub fn phi(&mut self, ty: Type, incoming: &[(Value, Block)]) -> Inst {
        let operands: SmallVec<[Value; 8]> = incoming.iter().flat_map(|&(value, from)| [value, from.into()]).collect();
        self.inst(Op::Phi, ty, &operands)
    }

    pub fn alloca(&mut self, ty: Type, align: Align) -> Value {
        let alloca = Alloca { ty, align, inalloca: false, swifterror: false };
        self.value(Op::Alloca(alloca), Type::PTR, &[self.int(Type::I32, 1)])
    }

    pub fn load(&mut self, ty: Type, address: Value, align: Align) -> Value {
        self.value(Op::Load(Access::plain(align)), ty, &[address])
    }

    pub fn store(&mut self, value: Value, address: Value, align: Align) -> Inst {
        self.inst(Op::Store(Access::plain(align)), Type::VOID, &[value, address])
    }

    /// A `getelementptr` on a scalar pointer with scalar indices.
    pub fn gep(&mut self, source: Type, base: Value, indices: &[Value]) -> Value {
        let operands: SmallVec<[Value; 4]> = [base].iter().chain(indices).copied().collect();
        self.value(Op::GetElementPtr(source), self.type_of(base), &operands)
    }

    /// The address a number of bytes after `base`.
    pub fn offset(&mut self, base: Value, bytes: i64) -> Value {
        let ty = if i32::try_from(bytes).is_ok() { Type::I32 } else { Type::I64 };
        if bytes == 0 { base } else { self.gep(Type::I8, base, &[self.int(ty, bytes)]) }
    }

    pub fn extract_element(&mut self, vector: Value, lane: u32) -> Value {
        self.value(Op::ExtractElement, self.type_of(vector).scalar(), &[vector, self.int(Type::I32, lane.into())])
    }

    pub fn insert_element(&mut self, vector: Value, element: Value, lane: u32) -> Value {
        self.value(Op::InsertElement, self.type_of(vector), &[vector, element, self.int(Type::I32, lane.into())])
    }

    /// A `shufflevector`; a lane of `None` is poison.
    pub fn shuffle(&mut self, first: Value, second: Value, lanes: &[Option<u32>]) -> Value {
        let constants = self.body.constants();
        let index =
            |lane: &Option<u32>| lane.map_or_else(|| constants.poison(Type::I32), |at| self.int(Type::I32, at.into()));
        let indices: SmallVec<[Value; 16]> = lanes.iter().map(index).collect();
        let mask = constants.aggregate(Type::vector(Type::I32, lanes.len() as u32), &indices);
        let ty = Type::vector(self.type_of(first).scalar(), lanes.len() as u32);
        self.value(Op::ShuffleVector, ty, &[first, second, mask])
    }

    pub fn extract_value(&mut self, aggregate: Value, index: u32) -> Value {
        let ty = self.type_of(aggregate).member(index.into()).expect("the aggregate has this member");
        self.value(Op::ExtractValue, ty, &[aggregate, self.int(Type::I32, index.into())])
    }

    pub fn insert_value(&mut self, aggregate: Value, member: Value, index: u32) -> Value {
        self.value(Op::InsertValue, self.type_of(aggregate), &[aggregate, member, self.int(Type::I32, index.into())])
    }

    pub fn call(&mut self, site: CallSite, callee: Value, arguments: &[Value]) -> Value {
        let operands: SmallVec<[Value; 8]> = [callee].iter().chain(arguments).copied().collect();
        self.value(Op::Call(site), site.signature().result, &operands)
    }

    /// Calls a function, declared or not, whose parameters have the types of the arguments.
    pub fn call_named(&mut self, name: impl AsRef<[u8]>, result: Type, arguments: &[Value]) -> Value {
        let params: SmallVec<[Type; 8]> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        let function_type = Type::function(result, &params, false);
        let callee = self.body.constants().external(name, function_type);
        self.call(CallSiteData::new(function_type).intern(), callee, arguments)
    }

    pub fn br(&mut self, target: Block) -> Inst {
        self.inst(Op::Br, Type::VOID, &[target.into()])
    }

    pub fn cond_br(&mut self, condition: Value, if_true: Block, if_false: Block) -> Inst {
        self.inst(Op::CondBr, Type::VOID, &[condition, if_true.into(), if_false.into()])
    }

    pub fn ret(&mut self, value: Option<Value>) -> Inst {
        self.inst(Op::Ret, Type::VOID, value.as_slice())
    }

    pub fn unreachable(&mut self) -> Inst {
        self.inst(Op::Unreachable, Type::VOID, &[])
    }
}

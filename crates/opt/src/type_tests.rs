//! `lowertypetests`: the type tests that `-fwhole-program-vtables` and `-fvirtual-function-elimination` leave as hints.
//!
//! A test whose answer is only assumed says nothing that a program can see, so it is true. One that decides anything
//! is a check of control-flow integrity; it stays, and the back end refuses it.

use irkit_ir::{Body, Builder, GlobalId, Inst, Intrinsic, Module, Op, Type, Value};

use crate::analysis::shapes::Shapes;
use crate::uses::Uses;
use crate::{Error, Manager, ModulePass};

pub struct LowerTypeTests;

fn is_test(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::TypeTest | Intrinsic::PublicTypeTest | Intrinsic::TypeCheckedLoad)
}

impl ModulePass for LowerTypeTests {
    fn run(&self, _: &mut Manager, module: &mut Module) -> Result<bool, Error> {
        if !module.globals().any(|(_, global)| global.as_function().and_then(|it| it.intrinsic).is_some_and(is_test)) {
            return Ok(false);
        }
        let mut changed = false;
        for id in module.defined_functions().collect::<Vec<GlobalId>>() {
            let Some(mut body) = module.take_body(id) else { continue };
            changed |= lower(module, &mut body);
            module.set_body(id, body);
        }
        Ok(changed)
    }
}

fn lower(module: &Module, body: &mut Body) -> bool {
    let uses = Uses::new(body);
    let users = |inst: Inst| uses.of(inst).iter().map(|it| it.user);
    let is_assumed = |answer: Inst| users(answer).all(|user| body.intrinsic(module, user) == Some(Intrinsic::Assume));
    let is_harmless_part =
        |user: Inst| body[user].op == Op::ExtractValue && (body[user].ty != Type::I1 || is_assumed(user));
    let is_hint = |&inst: &Inst| match body.intrinsic(module, inst) {
        Some(Intrinsic::TypeCheckedLoad) => users(inst).all(is_harmless_part),
        intrinsic => intrinsic.is_some_and(is_test) && is_assumed(inst),
    };
    let hints: Vec<Inst> = body.all_insts().filter(is_hint).collect();
    for &test in &hints {
        if body[test].ty == Type::I1 {
            body.replace(test, Value::TRUE);
            continue;
        }
        let (table, offset) = (body.operand(test, 1), body.operand(test, 2));
        let mut builder = Builder::before(body, test);
        let address = builder.gep(Type::I8, table, &[offset]);
        let function = builder.load(Type::PTR, address, module.data_layout.abi_align(Type::PTR));
        users(test).for_each(|part| body.replace(part, if body[part].ty == Type::I1 { Value::TRUE } else { function }));
        body.remove(test);
    }
    body.resolve_all();
    !hints.is_empty()
}

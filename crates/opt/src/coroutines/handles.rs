//! The intrinsics that any function may use on the handle of a coroutine.

use irkit_ir::{
    Align, Builder, CallSiteData, Function, Global, GlobalId, GlobalKind, Inst, IntPredicate, Intrinsic, Linkage,
    Module, Op, Symbol, Type, Value, Variable,
};

use super::Header;
use crate::analysis::shapes::Shapes;

const IDLE_FRAME: &str = "coro.noop.frame";

pub fn lower(module: &mut Module, id: GlobalId) -> bool {
    use Intrinsic::*;
    let Some(mut body) = module.take_body(id) else { return false };
    let is_wanted =
        |it: &Intrinsic| matches!(it, CoroResume | CoroDestroy | CoroDone | CoroPromise | CoroNoop | CoroSubfnAddr);
    let calls: Vec<(Inst, Intrinsic)> = body
        .all_insts()
        .filter_map(|inst| Some((inst, super::called(module, &body, inst).filter(is_wanted)?)))
        .collect();
    let header = Header::of(module);
    for &(call, intrinsic) in &calls {
        if intrinsic == CoroNoop {
            body.replace(call, idle_frame(module));
            continue;
        }
        let handle = body.input(call, 1);
        let number = |index| body.number(body.input(call, index)).unwrap_or(0);
        let offset = match intrinsic {
            CoroDestroy => header.destroy as i64,
            CoroSubfnAddr if number(2) != 0 => header.destroy as i64,
            CoroPromise => {
                header.promise(Align::covering(number(2) as u64)) as i64 * if number(3) == 0 { 1 } else { -1 }
            }
            _ => Header::RESUME as i64,
        };
        let mut builder = Builder::before(&mut body, call);
        let mut result = builder.offset(handle, offset);
        if intrinsic != CoroPromise {
            result = builder.load(Type::PTR, result, header.align);
        }
        match intrinsic {
            CoroResume | CoroDestroy => retarget(&mut body, call, Header::function_type(), &[result, handle]),
            CoroDone => {
                let is_done = builder.icmp(IntPredicate::Eq, result, Value::NULL);
                body.replace(call, is_done)
            }
            _ => body.replace(call, result),
        }
    }
    body.resolve_all();
    module.set_body(id, body);
    !calls.is_empty()
}

/// Gives a `call` or an `invoke` another callee and other arguments. What it promises of unwinding stays.
pub fn retarget(body: &mut irkit_ir::Body, call: Inst, function_type: Type, callee_and_arguments: &[Value]) {
    let old = body.call(call).expect("it is a call");
    let attrs = irkit_ir::AttrList::EMPTY.with_function(old.site.attrs.function());
    let site = CallSiteData { attrs, ..CallSiteData::new(function_type) }.intern();
    let operands = [callee_and_arguments, old.targets].concat();
    body.redefine(
        call,
        if matches!(body[call].op, Op::Invoke(_)) { Op::Invoke(site) } else { Op::Call(site) },
        &operands,
    );
    body[call].ty = site.signature().result;
}

/// The frame of the coroutine that does nothing whenever it is resumed or destroyed.
fn idle_frame(module: &mut Module) -> Value {
    if let Some(id) = module.find(IDLE_FRAME.as_bytes()) {
        return module.address_of(id);
    }
    let local = |name, ty, kind, linkage| {
        let mut global = Global::new(Symbol::new(name), ty, kind);
        global.linkage = linkage;
        global
    };
    let kind = GlobalKind::Function(Function::default());
    let function = module.add_global(local("coro.noop", Header::function_type(), kind, Linkage::Internal));
    let mut body = module.new_body(function);
    let entry = body.add_block();
    Builder::at_end(&mut body, entry).ret(None);
    module.set_body(function, body);
    let ty = Type::tuple(&[Type::PTR; 2]);
    let initializer = Some(module.constants.aggregate(ty, &[module.address_of(function); 2]));
    let kind = GlobalKind::Variable(Variable { initializer, constant: true, ..Variable::default() });
    let frame = module.add_global(local(IDLE_FRAME, ty, kind, Linkage::Private));
    module.address_of(frame)
}

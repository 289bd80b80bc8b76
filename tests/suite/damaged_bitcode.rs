//! Modules that text cannot spell but bitcode can hold.

use irkit_ir::{CallSiteData, Constant, Linkage, Module, Op, TailKind};

fn read(text: &str) -> Module {
    irkit_text::read(text.as_bytes(), &Default::default()).unwrap().0
}

fn through_bitcode(module: &Module) -> Result<irkit::Module, irkit::Error> {
    // While the library has a module it frees no names, which the tests of the inner crates are using.
    std::mem::forget(irkit::Module::new(""));
    irkit::Module::parse("it.bc", irkit_bitcode::write(module))
}

#[test]
fn a_definition_that_is_extern_weak_is_refused() {
    for text in ["@it = global i8 0", "define void @it() {\n  ret void\n}"] {
        let mut module = read(text);
        let id = module.find(b"it").unwrap();
        module[id].linkage = Linkage::ExternWeak;
        let error = through_bitcode(&module).unwrap_err();
        assert!(error.to_string().contains("a definition cannot be extern_weak"), "{error}");
    }
}

#[test]
fn an_empty_inrange_is_dropped() {
    let mut module = read("@it = global ptr getelementptr inrange(0, 8) (i8, ptr @it, i64 4)");
    let (id, constants) = (module.find(b"it").unwrap(), module.constants.clone());
    let initializer = module[id].as_variable_mut().unwrap().initializer.as_mut().unwrap();
    let Some(Constant::Expr(mut address)) = constants.pooled(*initializer).cloned() else { panic!("no expression") };
    address.in_range = Some((8, 8));
    *initializer = constants.add(Constant::Expr(address));
    let text = through_bitcode(&module).unwrap().to_string();
    assert!(text.contains("global ptr getelementptr (i8, ptr @it, i64 4)"), "{text}");
}

#[test]
fn a_callbr_is_never_a_tail_call() {
    let mut module = read("define void @it() {\n  callbr void asm \"\", \"\"() to label %on []\non:\n  ret void\n}");
    let id = module.find(b"it").unwrap();
    let body = module.body_mut(id).unwrap();
    let call = body.terminator(body.entry()).unwrap();
    let site = CallSiteData { tail: TailKind::Tail, ..(*body[call].op.call_site().unwrap()).clone() };
    body[call].op = Op::CallBr(site.intern());
    let text = through_bitcode(&module).unwrap().to_string();
    assert!(text.contains("\n  callbr void"), "{text}");
}

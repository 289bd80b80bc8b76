//! The cases that need an edit after reading.

use irkit_ir::*;

use super::read;

type Case = (&'static str, Result<Module, String>);

fn id(module: &Module, name: &str) -> GlobalId {
    module.find(name.as_bytes()).unwrap()
}

fn edited(expected: &'static str, text: &str, edit: impl FnOnce(&mut Module)) -> Case {
    let module = read(text).map(|mut module| {
        edit(&mut module);
        module
    });
    (expected, module)
}

/// Edits the global `@a`.
fn global(expected: &'static str, text: &str, edit: impl FnOnce(&mut Global)) -> Case {
    edited(expected, text, |module| {
        let id = id(module, "a");
        edit(&mut module[id]);
    })
}

/// Gives an attribute to a function with one parameter, or else to that parameter.
fn attribute(expected: &'static str, param: &str, kind: AttrKind, value: AttrValue) -> Case {
    global(expected, &format!("declare void @a({param})"), |a| {
        let (attrs, set) = (&mut a.as_function_mut().unwrap().attrs, AttrSet::of(&[]).with(kind, value));
        *attrs =
            if kind.places().contains(AttrPlaces::PARAM) { attrs.with_param(0, set) } else { attrs.with_function(set) };
    })
}

fn node(expected: &'static str, text: &str, edit: impl FnOnce(&mut Node)) -> Case {
    edited(expected, &format!("!0 = {text} !all = !{{!0}}"), |module| {
        let id = module.metadata.named("all")[0];
        edit(module.metadata.get_mut(id).unwrap());
    })
}

/// Initializes a variable with a constant.
fn constant(expected: &'static str, make: impl FnOnce(&Module) -> Value) -> Case {
    edited(expected, "@a = global ptr null", |module| {
        let (id, value) = (id(module, "a"), make(module));
        module[id].as_variable_mut().unwrap().initializer = Some(value);
    })
}

/// Edits the first instruction of that name in the prelude's function.
fn inst(expected: &'static str, text: &str, name: &str, edit: impl FnOnce(&mut Body, Inst)) -> Case {
    edited(expected, &format!(" {text}"), |module| {
        let body = module.body_mut(id(module, "f")).unwrap();
        let found = body.all_insts().find(|&inst| body[inst].op.name() == name).unwrap();
        edit(body, found);
    })
}

/// The name of the last operation in a line.
fn operation(text: &str) -> &str {
    text.rsplit(": ").find(|part| !part.is_empty()).unwrap().split(' ').next().unwrap()
}

fn retyped(expected: &'static str, text: &str, ty: Type) -> Case {
    inst(expected, text, operation(text), |body, inst| body[inst].ty = ty)
}

fn operands(expected: &'static str, text: &str, edit: impl FnOnce(&mut Vec<Value>)) -> Case {
    inst(expected, text, operation(text), |body, inst| {
        let mut operands = body.operands(inst).to_vec();
        edit(&mut operands);
        body.set_operands(inst, &operands);
    })
}

fn site(expected: &'static str, edit: impl FnOnce(&mut CallSiteData)) -> Case {
    inst(expected, "call void @g()", "call", |body, call| {
        body[call].op = Op::Call(body[call].op.call_site().unwrap().edited(edit));
    })
}

fn int(ty: Type) -> Value {
    Value::small_int(ty, 1).unwrap()
}

pub fn cases() -> Vec<Case> {
    [globals(), constants(), bodies(), instructions()].into_iter().flatten().collect()
}

fn globals() -> Vec<Case> {
    let (variable, function) = ("@a = global i32 0", "declare void @a()");
    vec![
        global("the comdat does not exist", variable, |a| a.comdat = Some(ComdatId::new(0))),
        global("a variable cannot have type void", variable, |a| a.value_type = Type::VOID),
        global("a variable of type i64 is initialized with i32", variable, |a| a.value_type = Type::I64),
        global("a function needs a function type", function, |a| a.value_type = Type::I32),
        global("a function cannot return metadata", function, |a| {
            a.value_type = Type::function(Type::METADATA, &[], false)
        }),
        global("there are attributes after the last parameter", "declare void @a(i32 inreg)", |a| {
            a.value_type = Type::function(Type::VOID, &[], false)
        }),
        global("an alias must have the type of what it names", "@a = alias i8, ptr @f", |a| a.address_space = 1),
        global("must be in one address space", "@a = ifunc void (), ptr @h define ptr @h() { ret ptr null }", |a| {
            a.address_space = 1
        }),
        global("a local symbol cannot be hidden", "@a = internal global i32 0", |a| a.visibility = Visibility::Hidden),
        global("a local symbol has no DLL storage class", "@a = internal global i32 0", |a| {
            a.dll_storage = Some(DllStorage::Export)
        }),
        global("a function cannot be common", "define void @a() { ret void }", |a| a.linkage = Linkage::Common),
        global("a declaration cannot be internal", function, |a| a.linkage = Linkage::Internal),
        global("a definition cannot be extern_weak", variable, |a| a.linkage = Linkage::ExternWeak),
        attribute("3 is no valid alignment", "ptr", AttrKind::Align, AttrValue::Int(3)),
        attribute("'nofpclass' cannot have the mask 1024", "float", AttrKind::NoFPClass, AttrValue::Int(1024)),
        attribute("needs separate ranges", "ptr", AttrKind::Initializes, AttrValue::Ranges([(4, 8), (0, 2)].into())),
        attribute("'allocsize' names one parameter twice", "i32", AttrKind::AllocSize, AttrValue::Int(0)),
        node("a DIFile lacks fields", "!DIFile(filename: \"\", directory: \"\")", |file| file.fields = Box::default()),
        node("a DILexicalBlock needs a scope", "!DILexicalBlock(scope: !90)", |block| block.fields.fill(Field::Null)),
        node("a DIAssignID must be distinct", "distinct !DIAssignID()", |id| id.distinct = false),
    ]
}

fn constants() -> Vec<Case> {
    let local = Value::from(Inst::new(0));
    let added = |expected, made: Constant| constant(expected, |module| module.constants.add(made));
    let list =
        |expected, ty, elements: &[Value]| added(expected, Constant::Aggregate { ty, elements: elements.into() });
    let (one, ty) = (int(Type::I32), Type::PTR);
    let signed = |expected, wrong: usize| {
        let mut operands = Box::new([Value::NULL, one, int(Type::I64), Value::NULL, Value::NULL]);
        operands[wrong] = Value::TRUE;
        added(expected, Constant::PtrAuth { ty, operands })
    };
    vec![
        constant("a global holds a value of a function", |_| local),
        edited("a global that was removed is still used", "@a = global ptr @g", |module| {
            module.remove_global(id(module, "g"))
        }),
        edited("a function that was removed is still called", " call void @h()\ndeclare void @h()", |module| {
            module.remove_global(id(module, "h"))
        }),
        constant("a constant holds a value of a function", |module| {
            module.constants.expr(Op::Cast(CastOp::BitCast), Flags::empty(), ty, &[local])
        }),
        constant("@g is ptr, not ptr addrspace(1)", |module| {
            module.constants.add(Constant::NoCfi { global: id(module, "g"), ty: Type::pointer(1) })
        }),
        added("a floating-point constant cannot be ptr", Constant::Float { ty, bits: 1 }),
        added("there is no constant of type void", Constant::Undef(Type::VOID)),
        added("the lanes do not fit <2 x i64>", Constant::Splat { ty: Type::vector(Type::I64, 2), element: one }),
        list("a constant of type { i32, i32 } has 1 elements", Type::tuple(&[Type::I32; 2]), &[one]),
        list("a scalable vector cannot be listed", Type::scalable_vector(Type::I32, 2), &[one, Value::NULL]),
        list("element 0 of { i64 } cannot be i32", Type::tuple(&[Type::I64]), &[one]),
        constant("blockaddress needs a function with a body", |module| {
            module.constants.add(Constant::BlockAddress { function: id(module, "g"), label: Symbol::new("a"), ty })
        }),
        constant("dso_local_equivalent needs a function", |module| {
            module.constants.add(Constant::DsoLocalEquivalent { global: id(module, "a"), ty })
        }),
        signed("ptrauth signs a pointer of its own type", 0),
        signed("the key of ptrauth must be an i32 number", 1),
        signed("the discriminator of ptrauth must be an i64 number", 2),
        signed("the address discriminator of ptrauth must be a pointer", 3),
        inst("inline assembly can only be called", r#"call void asm "", "r"(ptr null)"#, "call", |body, call| {
            body.operands_mut(call)[1] = body.operand(call, 0);
        }),
    ]
}

fn bodies() -> Vec<Case> {
    let (add, branch) = ("add i32 %i, 1", "br label %next next:");
    let record = "#dbg_value(i32 0, !DILocalVariable(scope: !90), !DIExpression(), !94)";
    vec![
        inst("a function's body needs a block", "", "ret", |body, _| body.reset(&[])),
        edited("the body has other arguments", "", |module| {
            let f = id(module, "f");
            module[f].value_type = Type::function(Type::VOID, &[], false);
        }),
        inst("a block has no terminator", "", "ret", Body::remove),
        operands("an operand belongs to another function", add, |all| all[0] = Inst::new(99).into()),
        inst("an operand is a block that is not in the function", branch, "br", |body, jump| {
            body.operands_mut(jump)[0] = body.create_block().into();
        }),
        inst("an operand is not defined in the function", "%a = freeze i32 0 add i32 %a, 1", "freeze", Body::detach),
        inst("an operand is a ret that gives no value", add, "add", |body, add| {
            body.operands_mut(add)[0] = body.next(add).unwrap().into();
        }),
        inst("unreachable is in the middle of a block", add, "add", |body, add| body[add].op = Op::Unreachable),
        inst("a block holds a", add, "add", |body, add| body[add].op = Op::Argument(0)),
        inst("#dbg_value needs 4 operands", record, "ret", |body, ret| {
            body.debug_records_mut(ret)[0].operands = Box::default();
        }),
    ]
}

fn instructions() -> Vec<Case> {
    let (narrow, wide) = (int(Type::I32), int(Type::I64));
    let (phi, call) = ("br label %next next: phi i32 [0, %entry]", "call void @g(i32 0)");
    let jump = |expected, text: &str, edit: fn(&mut Vec<Value>)| operands(expected, &format!("{text} next: "), edit);
    vec![
        retyped("store gives no value", "store i32 0, ptr %p", Type::I32),
        retyped("alloca gives a pointer, not i32", "alloca i32", Type::I32),
        retyped("ret gives no value", "ret void next: ", Type::I32),
        retyped("atomicrmw gives i32 here, not i64", "atomicrmw add ptr %p, i32 1 monotonic", Type::I64),
        retyped("add gives i32 here, not i64", "add i32 %i, 1", Type::I64),
        retyped("va_arg cannot take void from ptr", "va_arg ptr %p, i32", Type::VOID),
        operands("insertvalue puts i64 where i32 belongs", "insertvalue { i32 } poison, i32 0, 0", |all| all[1] = wide),
        retyped("the call gives void, not i32", call, Type::I32),
        retyped("cleanuppad gives a token", "cleanuppad within none []", Type::I32),
        jump("br needs one block", "br label %next", Vec::clear),
        jump("a conditional br needs two blocks", "br i1 %c, label %next, label %next", |all| all.truncate(2)),
        jump("a case of switch has no block", "switch i32 %i, label %next []", |all| all.push(Value::TRUE)),
        jump("unreachable has no operands", "unreachable", |all| all.push(Value::TRUE)),
        edited("ret has too many operands", "define i1 @h() { ret i1 true }", |module| {
            let body = module.body_mut(id(module, "h")).unwrap();
            body.push_operand(body.first(body.entry()).unwrap(), Value::TRUE);
        }),
        inst("only an atomic load has a syncscope", "load i32, ptr %p", "load", |body, load| {
            body[load].op = Op::Load(Access { scope: Symbol::new("one"), ..Access::plain(Align::ONE) });
        }),
        operands("a value of a phi has no block", phi, |all| all.truncate(1)),
        operands("a value of a phi has no block", phi, |all| all[1] = narrow),
        operands("a phi of type i32 has a value of type i64", phi, |all| all[0] = wide),
        operands("the operands of add have different types", "add i32 %i, 1", |all| all[1] = wide),
        operands("the operands of icmp have different types", "icmp eq i32 %i, 1", |all| all[1] = wide),
        operands("getelementptr has no base", "getelementptr i8, ptr %p", Vec::clear),
        operands("freeze does not work on label", "freeze i32 0", |all| all[0] = Block::new(0).into()),
        operands("extractvalue needs an index", "extractvalue { i32 } poison, 0", |all| all.truncate(1)),
        operands("the indices of extractvalue do not fit", "extractvalue { i32 } poison, 0", |all| all[1] = narrow),
        operands("call has too few operands", call, Vec::clear),
        operands("0 arguments are passed for 1 parameters", call, |all| all.truncate(1)),
        operands("argument 0 is i64, where the function takes i32", call, |all| all[1] = wide),
        operands("the callee is i32, not a pointer", call, |all| all[0] = narrow),
        site("a call needs a function type", |site| site.function_type = Type::I32),
    ]
}

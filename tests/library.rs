//! The public API, and the toy compiler that is its example.
//!
//! These have a process of their own, since the library frees interned names that the inner crates may be using.

use irkit::{Binary, Builder, Level, Module, Type};

const INCREMENT: &str = "define i32 @increment(i32 %n) {\n  %sum = add i32 %n, 1\n  ret i32 %sum\n}\n";

#[cfg(target_os = "linux")]
#[test]
fn memory_stays_level_over_many_modules_with_fresh_names() {
    let resident_pages = || -> usize {
        std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap()
    };
    let (pair, mut early) = (Type::structure(&[Type::I8, Type::F64]).unwrap(), 0);
    for round in 0..20_000 {
        let name = format!("n{round}_{}", "x".repeat(500));
        let text = format!(
            r#"%t{name} = type {{ i32 }}
            @g{name} = global %t{name} zeroinitializer
            define void @f{name}() "a{name}" !dbg !3 {{ ret void, !dbg !5 }}
            !llvm.dbg.cu = !{{!0}}
            !llvm.module.flags = !{{!2}}
            !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, producer: "p{name}", emissionKind: FullDebug)
            !1 = !DIFile(filename: "c{name}", directory: "/")
            !2 = !{{i32 2, !"Debug Info Version", i32 3}}
            !3 = distinct !DISubprogram(name: "s{name}", unit: !0, type: !4, spFlags: DISPFlagDefinition)
            !4 = !DISubroutineType(types: !{{null}})
            !5 = !DILocation(line: 1, scope: !3)"#
        );
        let mut module = Module::parse("fresh", text).unwrap();
        module.add_variable("pair", pair).unwrap();
        assert!(String::from_utf8_lossy(&module.to_object(Level::O0).unwrap()).contains(&format!("s{name}")));
        early = if round == 2_000 { resident_pages() } else { early };
    }
    // Kept for good, the names would take 15,000 pages.
    assert!(resident_pages() < early + 1_500, "{early} pages grew to {}", resident_pages());
    assert_eq!(pair.to_string(), "{ i8, double }");
}

#[test]
fn a_module_survives_text_and_bitcode() {
    let mut module = Module::parse("a.ll", INCREMENT).unwrap();
    module.run_passes("verify").unwrap();
    assert!(module.to_string().contains(INCREMENT));
    assert!(Module::parse("a.bc", module.to_bitcode()).unwrap().to_string().contains(INCREMENT));
}

#[test]
fn a_call_through_a_pointer_has_the_types_of_its_arguments() {
    let mut module = Module::new("indirect");
    let mut apply = module.define("apply", Type::I64, &[Type::PTR, Type::I32]).unwrap();
    let (callee, argument) = (apply.parameter(0), apply.parameter(1));
    let result = apply.call_indirect(Type::I64, callee, &[argument]);
    apply.ret(Some(result));
    apply.finish().unwrap();
    assert!(module.to_string().contains("call i64 %0(i32 %1)"), "{module}");
}

#[test]
fn errors_say_what_and_where() {
    let error = Module::parse("a.ll", INCREMENT.replace("ret i32 %sum", "ret i32 %other")).unwrap_err();
    assert!(error.to_string().starts_with("a.ll:3:"), "{error}");
    let mut module = Module::for_target("a", "m68k-linux-gnu");
    assert!(module.run_passes("no-such-pass").unwrap_err().to_string().contains("no-such-pass"));
    assert!(module.to_object(Level::O0).unwrap_err().to_string().contains("m68k"));
}

#[test]
fn a_module_compiles_for_its_own_target() {
    for (triple, byte_order, machine) in [("x86_64-linux-gnu", 1, [62, 0]), ("s390x-linux-gnu", 2, [0, 22])] {
        let mut module = Module::parse("a.ll", format!("target triple = \"{triple}\"\n{INCREMENT}")).unwrap();
        let object = module.to_object(Level::O2).unwrap();
        assert_eq!((&object[..4], object[5], &object[18..20]), (&b"\x7fELF"[..], byte_order, &machine[..]));
        assert!(module.to_assembly(Level::O0).unwrap().contains("increment:"));
    }
}

#[test]
fn a_mistake_in_a_body_leaves_a_declaration() {
    let mut module = Module::new("a");
    module.declare("nothing", Type::VOID, &[]).unwrap();
    let mut other = module.define("other", Type::VOID, &[Type::I32]).unwrap();
    let (foreign, foreign_block) = (other.parameter(0), other.current_block());
    other.ret(None);
    other.finish().unwrap();

    let mistakes: [&dyn Fn(&mut Builder); 11] = [
        &|builder| _ = builder.parameter(1),
        &|builder| _ = builder.binary(Binary::Add, foreign, foreign),
        &|builder| builder.switch_to(foreign_block),
        &|builder| _ = builder.call("undeclared", &[]),
        &|builder| _ = builder.call("other", &[]),
        &|builder| _ = builder.alloca(Type::VOID),
        &|builder| _ = builder.int(Type::F64, 1),
        &|builder| _ = builder.add_block(),
        &|builder| builder.ret(None),
        &|builder| {
            let (narrow, wide) = (builder.parameter(0), builder.int(Type::I64, 1));
            builder.binary(Binary::Add, narrow, wide);
        },
        &|builder| {
            let (nothing, slot) = (builder.call("nothing", &[]), builder.alloca(Type::I32));
            builder.store(nothing, slot);
        },
    ];
    for (number, mistake) in mistakes.into_iter().enumerate() {
        let mut builder = module.define("f", Type::VOID, &[Type::I32]).unwrap();
        mistake(&mut builder);
        builder.ret(None);
        assert!(builder.finish().is_err(), "mistake {number} was accepted");
    }
    assert!(module.to_string().contains("declare void @f(i32)"));
    assert!(module.define("other", Type::VOID, &[Type::I32]).is_err());
    assert!(module.declare("f", Type::I8, &[]).is_err());
}

#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux", target_env = "gnu"))]
#[path = "../examples/toy/compile.rs"]
mod compile;
#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux", target_env = "gnu"))]
#[path = "../examples/toy/parse.rs"]
mod parse;

#[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux", target_env = "gnu"))]
mod in_memory {
    use std::cell::RefCell;

    use irkit::{Cast, Level, Module, Type};

    thread_local!(static PRINTED: RefCell<Vec<i64>> = const { RefCell::new(Vec::new()) });

    extern "C" fn print(number: i64) -> i64 {
        PRINTED.with_borrow_mut(|printed| printed.push(number));
        number
    }

    const IMPORTS: &[(&str, *const ())] = &[("print", print as *const ())];

    #[test]
    fn the_toy_language_runs() {
        let functions = super::parse::program(include_str!("../examples/toy/primes.toy")).unwrap();
        for level in [Level::O0, Level::O2] {
            let mut module = super::compile::module("primes", &functions).unwrap();
            module.optimize(level).unwrap();
            // SAFETY: the functions have these types.
            unsafe {
                let program = module.load(level, IMPORTS).unwrap();
                program.function::<extern "C" fn() -> i64>("main").unwrap()();
            }
            assert_eq!(PRINTED.take(), [1229, 832040]);
        }
    }

    #[test]
    fn built_code_reaches_variables_and_the_c_library() {
        let (mut module, pair) = (Module::new("a"), Type::structure(&[Type::I8, Type::F64]).unwrap());
        module.add_variable("pair", pair).unwrap();
        module.declare_variadic("sprintf", Type::I32, &[Type::PTR, Type::PTR]).unwrap();
        let mut show = module.define("show", Type::I32, &[Type::PTR]).unwrap();
        let (base, indices) = (show.address_of("pair"), [0, 1].map(|index| show.int(Type::I32, index)));
        let (field, half) = (show.element_address(pair, base, &indices), show.float(Type::F32, 0.5));
        let wide = show.cast(Cast::FPExt, half, Type::F64);
        show.store(wide, field);
        let arguments = [show.parameter(0), show.string("%.2f"), show.load(Type::F64, field)];
        let len = show.call("sprintf", &arguments);
        show.ret(Some(len));
        show.finish().unwrap();
        let mut text = [0u8; 8];
        // SAFETY: the function and the variable have these types, and the text fits.
        unsafe {
            let program = module.load(Level::O0, &[]).unwrap();
            assert_eq!(program.function::<extern "C" fn(*mut u8) -> i32>("show").unwrap()(text.as_mut_ptr()), 4);
            assert_eq!(*program.address("pair").unwrap().cast::<f64>().add(1), 0.5);
        }
        assert!(text.starts_with(b"0.50\0"));
    }

    #[test]
    fn dropping_a_program_runs_its_destructors() {
        let says = |name, number| format!("define void @{name}() {{\n call i64 @print(i64 {number})\n ret void\n}}\n");
        let list = |kind, name| {
            format!(
                "@llvm.global_{kind} = appending global [1 x {{i32, ptr, ptr}}] [{{i32, ptr, ptr}} {{i32 1, ptr @{name}, ptr null}}]\n"
            )
        };
        let text = [says("up", 1), says("down", 2), list("ctors", "up"), list("dtors", "down")].concat();
        let mut module = Module::parse("a.ll", text + "declare i64 @print(i64)").unwrap();
        // SAFETY: the code only calls `print`.
        let (missing, program) = unsafe { (module.load(Level::O0, &[]), module.load(Level::O0, IMPORTS).unwrap()) };
        assert_eq!(missing.unwrap_err().to_string(), "undefined symbols: 'print'");
        assert_eq!(PRINTED.take(), [1]);
        drop(program);
        assert_eq!(PRINTED.take(), [2]);
    }
}

//! The integer peepholes, checked against the interpreter on every input of a small width, poison included.

use std::fmt::Write;

use irkit_interp::{Datum, Machine, Scalar, Streams};
use irkit_ir::Module;
use irkit_opt::{Instrumentation, Pipeline, Settings};

#[rustfmt::skip]
const OPERATIONS: [&str; 25] = [
    "add", "add nsw", "add nuw", "sub", "sub nsw", "sub nuw", "mul", "mul nsw", "mul nuw", "shl", "shl nsw", "shl nuw",
    "lshr", "lshr exact", "ashr", "ashr exact", "and", "or", "or disjoint", "xor", "udiv", "sdiv", "sdiv exact", "urem",
    "srem",
];
const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const INTRINSICS: [&str; 10] =
    ["umin", "umax", "smin", "smax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat", "ucmp", "scmp"];
/// Functions in one module.
const BATCH: usize = 200;

/// A function of `%x` and `%y`, which have one width.
struct Case {
    bits: u32,
    result_bits: u32,
    /// Of both parameters.
    attributes: &'static str,
    /// It ends by defining `%r`.
    code: String,
}

fn read(text: &str) -> Module {
    irkit_text::read(text.as_bytes(), &Default::default()).unwrap_or_else(|error| panic!("{error:?} in\n{text}")).0
}

fn printed(module: &Module, name: &str) -> String {
    let id = module.find(name.as_bytes()).unwrap();
    String::from_utf8(irkit_text::print_function(module, id, module.body(id).unwrap())).unwrap()
}

/// Checks that each result refines the original, and returns how many functions the passes changed.
fn check(passes: &str, cases: &[Case]) -> usize {
    cases.chunks(BATCH).map(|batch| check_batch(passes, batch)).sum()
}

fn check_batch(passes: &str, cases: &[Case]) -> usize {
    let mut text = String::new();
    for (number, Case { bits, result_bits, attributes, code }) in cases.iter().enumerate() {
        let parameters = format!("i{bits} {attributes} %x, i{bits} {attributes} %y");
        writeln!(text, "define i{result_bits} @f{number}({parameters}) {{\nentry:\n{code}\nret i{result_bits} %r\n}}")
            .unwrap();
    }
    let (original, mut optimized) = (read(&text), read(&text));
    let instrumentation = Instrumentation { verify_each: true, ..Default::default() };
    irkit_opt::run(&Pipeline::parse(passes).unwrap(), &mut optimized, &Settings::default(), instrumentation).unwrap();
    let (mut output, mut other_output, mut changed) = (Vec::new(), Vec::new(), 0);
    let mut oracle = Machine::new(&original, Streams::captured(&mut output)).unwrap();
    let mut machine = Machine::new(&optimized, Streams::captured(&mut other_output)).unwrap();
    for (number, case) in cases.iter().enumerate() {
        let name = format!("f{number}");
        let (before, after, id) =
            (printed(&original, &name), printed(&optimized, &name), original.find(name.as_bytes()).unwrap());
        if before == after {
            continue;
        }
        changed += 1;
        let values = |name: &str| -> Vec<Scalar> {
            let poison = case.attributes.is_empty().then(|| Scalar::poison(case.bits));
            let all = (0..1 << case.bits).map(|number| Scalar::int(case.bits, number)).chain(poison);
            all.take(if case.code.contains(name) { usize::MAX } else { 1 }).collect()
        };
        for (x, y) in values("%x").iter().flat_map(|x| values("%y").into_iter().map(move |y| (x.clone(), y))) {
            let arguments = [Datum::from(x), Datum::from(y)];
            let Ok(expected) = oracle.call(id, &arguments) else { continue };
            let found = machine.call(id, &arguments);
            let refines =
                found.as_ref().is_ok_and(|found| expected.scalar().is_poison() || found.scalar() == expected.scalar());
            assert!(refines, "{before}became\n{after}and for {arguments:?} gives {found:?}, not {expected:?}");
        }
    }
    changed
}

/// Every way to apply an operation or comparison to `value`, with another operand of three bits.
fn applications(operations: &[String], value: &str, others: &[&str]) -> Vec<String> {
    let operands = (-4..4).map(|number| number.to_string()).chain(others.iter().map(ToString::to_string));
    let pairs = operands.flat_map(|other| operations.iter().map(move |operation| (operation, other.clone())));
    pairs
        .flat_map(|(operation, other)| {
            let reversed = operation.starts_with("sub").then(|| format!("{operation} i3 {other}, {value}"));
            [Some(format!("{operation} i3 {value}, {other}")), reversed]
        })
        .flatten()
        .collect()
}

fn operations() -> Vec<String> {
    OPERATIONS.map(String::from).into()
}

fn comparisons() -> Vec<String> {
    PREDICATES.map(|predicate| format!("icmp {predicate}")).into()
}

fn pairs(first: &[String], second: &[String], result_bits: u32, ending: &str) -> Vec<Case> {
    let code = |one, other| format!("%a = {one}\n%{} = {other}\n{ending}", if ending.is_empty() { "r" } else { "b" });
    let cases = first.iter().flat_map(|one| second.iter().map(move |other| code(one, other)));
    cases.map(|code| Case { bits: 3, result_bits, attributes: "", code }).collect()
}

#[test]
fn every_pair_of_operations() {
    let cases = pairs(&applications(&operations(), "%x", &["%y"]), &applications(&operations(), "%a", &["%x"]), 3, "");
    assert!(check("instcombine", &cases) > cases.len() / 2);
}

#[test]
fn every_comparison_of_an_operation() {
    let cases = pairs(&applications(&operations(), "%x", &["%y"]), &applications(&comparisons(), "%a", &["%x"]), 1, "");
    assert!(check("instcombine", &cases) > cases.len() / 2);
}

#[test]
fn every_pair_of_comparisons() {
    let tests = applications(&comparisons(), "%x", &["%y"]);
    let branch = "br i1 %a, label %yes, label %no\nyes:\n%c = freeze i1 %a\n%d = and i1 %c, %b\nret i1 %d\nno:\n%r = xor i1 %b, true";
    for ending in ["%r = and i1 %a, %b", "%r = select i1 %a, i1 true, i1 %b", branch] {
        let cases = pairs(&tests, &tests, 1, ending);
        assert!(check("instcombine", &cases) > cases.len() / 2);
    }
}

#[test]
fn every_selection_by_a_comparison() {
    let arms = (-4..4).map(|number| number.to_string()).chain(["%y".into(), "%n".into()]);
    let selections =
        arms.flat_map(|arm| [format!("select i1 %a, i3 %x, i3 {arm}"), format!("select i1 %a, i3 {arm}, i3 %x")]);
    let mut cases = pairs(&applications(&comparisons(), "%x", &["%y"]), &selections.collect::<Vec<_>>(), 3, "");
    cases.iter_mut().for_each(|case| case.code.insert_str(0, "%n = sub nsw i3 0, %x\n"));
    assert!(check("instcombine", &cases) > cases.len() / 2);
}

/// A call of `llvm.NAME`, which the reader declares.
fn intrinsic(name: &str, bits: u32, left: &str, right: &str) -> String {
    format!("call i{bits} @llvm.{name}(i{bits} {left}, i{bits} {right})")
}

#[test]
fn every_comparison_of_an_intrinsic() {
    let others = || (-4..4).map(|number| number.to_string()).chain(["%y".into()]);
    let calls = INTRINSICS.iter().flat_map(|name| others().map(move |other| intrinsic(name, 3, "%x", &other)));
    let cases = pairs(&calls.collect::<Vec<_>>(), &applications(&comparisons(), "%a", &["%x", "%y"]), 1, "");
    assert!(check("instcombine", &cases) > cases.len() / 2);
}

#[test]
fn every_chain_of_two_facts() {
    let steps =
        ["add i3 %x, 1", "add nuw i3 %x, 1", "add nsw i3 %x, 2", "sub i3 %y, %x", "add i3 %y, -1", "lshr i3 %y, 1"];
    let mut cases = Vec::new();
    for (step, first) in steps.iter().flat_map(|step| PREDICATES.map(|first| (step, first))) {
        for (second, asked) in PREDICATES.iter().flat_map(|second| PREDICATES.map(|asked| (second, asked))) {
            let code = format!(
                "%s = {step}\n%a = icmp {first} i3 %x, %y\ncall void @llvm.assume(i1 %a)\n%b = icmp {second} i3 %y, 2
                br i1 %b, label %yes, label %no\nno:\nret i1 false\nyes:\n%c = icmp {asked} i3 %s, %y
                %d = icmp {asked} i3 %s, 2\n%r = xor i1 %c, %d"
            );
            cases.push(Case { bits: 3, result_bits: 1, attributes: "", code });
        }
    }
    assert!(check("instcombine", &cases) > cases.len() / 2);
}

#[test]
fn every_choice_that_its_own_condition_settles() {
    let mut cases = Vec::new();
    for (first, second) in PREDICATES.iter().flat_map(|first| PREDICATES.map(|second| (first, second))) {
        for (flags, arms) in
            ["", "nuw", "nsw"].iter().flat_map(|flags| ["i1 %t, i1 true", "i1 false, i1 %t"].map(|it| (flags, it)))
        {
            let code = format!(
                "%c = icmp {first} i3 %x, %y\n%s = add {flags} i3 %x, 1\n%v = select i1 %c, i3 %s, i3 %x
                %t = icmp {second} i3 %v, %y\n%stops = select i1 %c, {arms}\nbr i1 %stops, label %other, label %join
                other:\nbr label %join\njoin:\n%r = phi i3 [%v, %entry], [2, %other]"
            );
            cases.push(Case { bits: 3, result_bits: 3, attributes: "", code });
        }
    }
    assert!(check("instcombine", &cases) > cases.len() / 4);
}

#[test]
fn every_switch_on_an_order() {
    let lists = [
        "i2 -1, label %a i2 0, label %b",
        "i2 1, label %a i2 -1, label %join",
        "i2 0, label %a i2 -2, label %b i2 1, label %b",
    ];
    let case = |(name, list): (&str, &str)| {
        let code = format!(
            "%o = call i2 @llvm.{name}(i3 %x, i3 %y)\nswitch i2 %o, label %rest [{list}]\na:\n%p = udiv i3 %x, %y\nbr label %join
            b:\n%q = urem i3 %x, %y\nbr label %join\nrest:\n%s = sdiv i3 %y, 3\nbr label %join
            join:\n%r = phi i3 [%p, %a], [%q, %b], [%s, %rest]{}",
            if list.contains("%join") { ", [1, %entry]" } else { "" }
        );
        Case { bits: 3, result_bits: 3, attributes: "", code }
    };
    let cases: Vec<Case> =
        ["scmp", "ucmp"].into_iter().flat_map(|name| lists.map(|list| (name, list))).map(case).collect();
    assert_eq!(check("simplifycfg", &cases), cases.len());
}

#[test]
fn every_counted_loop() {
    let mut cases = Vec::new();
    for (flags, step) in ["", "nsw", "nuw"].iter().flat_map(|flags| [-3, -1, 1, 2].map(|step| (flags, step))) {
        for (predicate, tested) in PREDICATES.iter().flat_map(|predicate| ["%i", "%next"].map(|it| (predicate, it))) {
            for (start, end) in [("%x", "%y"), ("1", "%y"), ("%x", "-2"), ("0", "5")] {
                // A loop that would go on for ever is made undefined, for the interpreter to notice.
                let code = format!(
                    "br label %loop\nloop:\n%i = phi i4 [{start}, %entry], [%next, %loop]
                    %sum = phi i4 [3, %entry], [%more, %loop]\n%fuel = phi i8 [20, %entry], [%less, %loop]
                    %less = add i8 %fuel, -1\n%trap = udiv i8 1, %less\n%more = add i4 %sum, %i
                    %next = add {flags} i4 %i, {step}\n%again = icmp {predicate} i4 {tested}, {end}
                    br i1 %again, label %loop, label %done\ndone:\n%r = xor i4 %more, %next"
                );
                cases.push(Case { bits: 4, result_bits: 4, attributes: "noundef", code });
            }
        }
    }
    for passes in ["instcombine,loop-deletion,instcombine", "dce,loop-unroll,instcombine"] {
        assert_eq!(check(passes, &cases), cases.len());
    }
}

/// Writes deeper expressions than can be listed, with casts, selects and branches.
struct Writer {
    random: fastrand::Rng,
    code: String,
    /// Each value so far, with its width.
    values: Vec<(String, u32)>,
    count: usize,
    block: String,
}

impl Writer {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())]
    }

    fn define(&mut self, bits: u32, text: &str) -> String {
        self.count += 1;
        writeln!(self.code, "%v{} = {text}", self.count).unwrap();
        self.values.push((format!("%v{}", self.count), bits));
        format!("%v{}", self.count)
    }

    fn value(&mut self, bits: u32, depth: u32) -> String {
        let known: Vec<String> =
            self.values.iter().filter(|value| value.1 == bits).map(|value| value.0.clone()).collect();
        if (depth == 0 || self.random.u8(..5) == 0) && !known.is_empty() {
            return known[self.random.usize(..known.len())].clone();
        }
        let text = match (self.random.u8(..10), depth.checked_sub(1)) {
            (0..2, _) | (_, None) => {
                let from = if depth == 0 { 4 } else { self.pick(&[1, 2, 4, 6]) };
                let cast = match from.cmp(&bits) {
                    std::cmp::Ordering::Less => self.pick(&["zext", "sext", "zext nneg"]),
                    std::cmp::Ordering::Equal => "bitcast",
                    std::cmp::Ordering::Greater => self.pick(&["trunc", "trunc", "trunc nsw", "trunc nuw"]),
                };
                format!("{cast} i{from} {} to i{bits}", self.value(from, depth.saturating_sub(1)))
            }
            (2, Some(depth)) => {
                format!(
                    "select i1 {}, i{bits} {}, i{bits} {}",
                    self.value(1, depth),
                    self.operand(bits, depth),
                    self.operand(bits, depth)
                )
            }
            (3, Some(depth)) => self.choice(bits, depth),
            (4..9, Some(depth)) if bits == 1 => {
                let (predicate, from) = (self.pick(&PREDICATES), self.pick(&[1, 4, 4, 4, 6]));
                format!("icmp {predicate} i{from} {}, {}", self.value(from, depth), self.operand(from, depth))
            }
            (9, Some(depth)) if bits > 1 => {
                intrinsic(self.pick(&INTRINSICS), bits, &self.value(bits, depth), &self.operand(bits, depth))
            }
            (_, Some(depth)) => {
                format!("{} i{bits} {}, {}", self.pick(&OPERATIONS), self.value(bits, depth), self.operand(bits, depth))
            }
        };
        self.define(bits, &text)
    }

    fn operand(&mut self, bits: u32, depth: u32) -> String {
        match self.random.u8(..4) {
            0 => self.random.i32(-(1 << (bits - 1))..1 << (bits - 1)).to_string(),
            1 => self.random.i32(-1..(1 << (bits - 1)).min(4)).to_string(),
            _ => self.value(bits, depth),
        }
    }

    /// Writes a branch, and returns the phi of its two sides.
    fn choice(&mut self, bits: u32, depth: u32) -> String {
        let condition = self.value(1, depth);
        self.count += 1;
        let (number, above) = (self.count, self.values.len());
        writeln!(self.code, "br i1 {condition}, label %t{number}, label %e{number}").unwrap();
        let sides = ["t", "e"].map(|side| {
            self.block = format!("{side}{number}");
            writeln!(self.code, "{}:", self.block).unwrap();
            let value = self.operand(bits, depth);
            writeln!(self.code, "br label %j{number}").unwrap();
            self.values.truncate(above);
            format!("[{value}, %{}]", self.block)
        });
        self.block = format!("j{number}");
        writeln!(self.code, "{}:", self.block).unwrap();
        format!("phi i{bits} {}", sides.join(", "))
    }
}

#[test]
fn random_expressions() {
    let case = |seed: u64| {
        let values = ["%x", "%y"]
            .iter()
            .take(1 + usize::from(seed.is_multiple_of(3)))
            .map(|name| (name.to_string(), 4))
            .collect();
        let mut writer = Writer {
            random: fastrand::Rng::with_seed(seed),
            code: String::new(),
            values,
            count: 0,
            block: "entry".into(),
        };
        let result_bits = writer.pick(&[1, 4, 4, 6]);
        let result = writer.value(result_bits, 2 + (seed % 4) as u32);
        let code = format!("{}%r = bitcast i{result_bits} {result} to i{result_bits}", writer.code);
        Case { bits: 4, result_bits, attributes: writer.pick(&["", "noundef"]), code }
    };
    let cases: Vec<Case> = (0..12_000).map(case).collect();
    assert_eq!(check("jump-threading,instcombine,simplifycfg,sccp,reassociate,instcombine", &cases), cases.len());
}

#[test]
fn overflow_with_a_constant_becomes_a_comparison() {
    let case = |name: &str, number: i32| {
        let code = format!(
            "%pair = call {{ i3, i1 }} @llvm.{name}.with.overflow.i3(i3 %x, i3 {number})
             %value = extractvalue {{ i3, i1 }} %pair, 0
             %flag = extractvalue {{ i3, i1 }} %pair, 1
             %r = select i1 %flag, i3 %y, i3 %value"
        );
        Case { bits: 3, result_bits: 3, attributes: "", code }
    };
    let names = ["sadd", "ssub", "uadd", "usub", "umul"].into_iter();
    let cases: Vec<Case> = names.flat_map(|name| (-4..4).map(move |number| case(name, number))).collect();
    assert_eq!(check("instcombine", &cases), cases.len());
}

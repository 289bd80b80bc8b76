//! What is fed the damaged input. Each subject panics if it finds a fault, and otherwise tells whether it took the input.

use fastrand::Rng;
use irkit::{Level, Module};
use irkit_filecheck::{File, Options, Verbosity, Verdict};
use irkit_xref::{Format, Query, Style};

use crate::mutate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Subject {
    /// The text parser, and that printing or writing what it takes loses nothing
    Text,
    /// The same for the bitcode reader
    Bitcode,
    /// The optimizer and the back ends, on what is still valid
    Compiler,
    /// FileCheck's directives and patterns
    Patterns,
    /// The queries of xref
    Queries,
}

#[rustfmt::skip]
const IR_WORDS: &[&str] = &[
    "i1", "i3", "i8", "i16", "i32", "i64", "i65", "i128", "i256", "half", "bfloat", "float", "double", "fp128",
    "x86_fp80", "ptr", "ptr addrspace(1)", "i8*", "void", "label", "token", "metadata", "{}", "{ i8, ptr }",
    "[0 x i8]", "[3 x i64]", "<1 x i1>", "<3 x i8>", "<4 x i32>", "<2 x ptr>", "<vscale x 2 x i8>", "undef", "poison",
    "null", "zeroinitializer", "true", "!{}", "!0", "%0", "@0", "#0", "\"\"", "c\"\\00\"", "...", "volatile", "atomic",
    "internal", "weak", "thread_local", "fastcc", "musttail", "nsw", "sdiv", "shl", "(", ")", "[", "]", "{", "}", "<",
    ">", ",", "=", "*", ":", "\"",
];

#[rustfmt::skip]
const PATTERN_WORDS: &[&str] = &[
    "CHECK:", "CHECK-NEXT:", "CHECK-SAME:", "CHECK-NOT:", "CHECK-DAG:", "CHECK-LABEL:", "CHECK-EMPTY:",
    "CHECK-COUNT-3:", "CHECK{LITERAL}:", "COM:", "{{", "}}", "[[", "]]", "{{.*}}", "{{(a|b*)*}}", "{{[^ ]+}}",
    "{{.{2,9}}}", "{{(.)\\1}}", "{{[[:alpha:]-]}}", "{{^}}", "{{$}}", "[[A:.+]]", "[[A]]", "[[$B:[0-9]*]]", "[[#N:]]",
    "[[#N+1]]", "[[#%.8x,N:]]", "[[#%#X,N]]", "[[#%d,div(N,N-N)]]", "[[#mul(N,min(N,0x7f))]]", "[[#==N]]", "[[@LINE-1]]",
    "(", ")", "|", "*", "+", "?", "{1,", "\\", "[", "]", "é",
];

#[rustfmt::skip]
const QUERY_WORDS: &[&str] = &[
    " AND ", " OR ", " NOT ", "(", ")", "\"", "*", ":", "@", "%", "!", "#", "$", "\\", "\\22", "defs:", "refs:", "full:",
    "path:", "in:", " ", "é", "İ", "\u{2003}",
];

const QUERIES: &[&str] =
    &["defs:main", "refs:@print* AND NOT in:main", "(\"br label\" OR path:*.ll) %\"a b\"", "full:i* OR !0 #0"];

const TRIPLES: &[&str] = &[
    "x86_64-linux-gnu",
    "aarch64-linux-gnu",
    "arm64-apple-macosx",
    "s390x-linux-gnu",
    "riscv64-linux-gnu",
    "thumbv7-linux-gnueabihf",
    "thumbv7-apple-ios",
];

impl Subject {
    /// The samples that the subject makes of some files.
    pub fn samples(self, files: impl Iterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
        let is_module = |file: &Vec<u8>| parse(file).is_some();
        let is_text = |file: &Vec<u8>| !file.contains(&0);
        match self {
            Subject::Text => files.filter(is_text).map(|file| without_lines(&file, b";")).filter(is_module).collect(),
            Subject::Compiler => {
                Subject::Text.samples(files).iter().map(|file| without_lines(file, b"target ")).collect()
            }
            Subject::Bitcode => files
                .filter_map(|file| if is_text(&file) { Some(parse(&file)?.to_bitcode()) } else { Some(file) })
                .collect(),
            Subject::Patterns => files.map(|file| directives(&file)).filter(|file| !file.is_empty()).collect(),
            Subject::Queries => QUERIES.iter().map(|&query| query.into()).collect(),
        }
    }

    pub fn mutate(self, random: &mut Rng, sample: &mut Vec<u8>, donor: &[u8]) {
        match self {
            Subject::Bitcode => mutate::binary(random, sample, donor),
            Subject::Text | Subject::Compiler => mutate::text(random, sample, donor, IR_WORDS),
            Subject::Patterns => mutate::text(random, sample, donor, PATTERN_WORDS),
            Subject::Queries => mutate::text(random, sample, donor, QUERY_WORDS),
        }
    }

    /// The input alone decides what is done, so a kept file shows its fault again.
    pub fn feed(self, input: &[u8]) -> bool {
        let mut random = Rng::with_seed(input.iter().map(|&byte| u64::from(byte)).sum());
        match self {
            Subject::Text => {
                let module = parse(input).inspect(survives_round_trips);
                let preserved = irkit_text::read_preserving(input, &Default::default());
                let printable = module.and(preserved.ok());
                printable.map(|(module, spelling)| irkit_text::print_module_as(&module, &spelling)).is_some()
            }
            // The text parser folds what damage may have left unfolded.
            Subject::Bitcode => {
                let as_text = |module: Module| Module::parse("", module.to_string()).expect("its text is valid");
                parse(input).map(as_text).inspect(survives_round_trips).is_some()
            }
            Subject::Compiler => compile(&mut random, input),
            Subject::Patterns => match_patterns(&mut random, input),
            Subject::Queries => search(input),
        }
    }
}

fn parse(input: &[u8]) -> Option<Module> {
    Module::parse("", input).ok()
}

fn lines(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    file.split_inclusive(|&byte| byte == b'\n')
}

fn without_lines(file: &[u8], start: &[u8]) -> Vec<u8> {
    lines(file).filter(|line| !line.trim_ascii_start().starts_with(start)).flatten().copied().collect()
}

fn directives(file: &[u8]) -> Vec<u8> {
    let from_prefix = |line| memchr::memmem::find(line, b"CHECK").map(|at| &line[at..]);
    lines(file).filter_map(from_prefix).take(12).flatten().copied().collect()
}

/// Printing and then parsing, and writing and then reading, change nothing.
fn survives_round_trips(module: &Module) {
    let text = module.to_string();
    for (form, bytes) in [("text", text.clone().into_bytes()), ("bitcode", module.to_bitcode())] {
        let again = Module::parse("", bytes).unwrap_or_else(|error| panic!("its {form} is refused: {error}"));
        let again = again.to_string();
        // As in LLVM, bitcode gets today's data layout and attributes, and has no splat of an address.
        let upgraded = [
            "target datalayout",
            "\"no-frame-pointer-elim",
            "\"null-pointer-is-valid",
            "null_pointer_is_valid",
            "splat (ptr",
        ];
        let is_upgraded = |line: &str| form == "bitcode" && upgraded.iter().any(|old| line.contains(old));
        match text.lines().zip(again.lines()).find(|(before, after)| before != after) {
            Some((before, after)) if is_upgraded(before) || is_upgraded(after) => {}
            Some((before, after)) => panic!("its {form} reads back otherwise:\n{before}\n{after}"),
            None => assert_eq!(text.len(), again.len(), "its {form} reads back with another length"),
        }
    }
}

fn compile(random: &mut Rng, input: &[u8]) -> bool {
    let triple = format!("target triple = \"{}\"\n", TRIPLES[random.usize(..TRIPLES.len())]);
    let Some(mut module) = parse(&[triple.as_bytes(), input].concat()) else { return false };
    if random.bool() {
        module.optimize(Level::O2).expect("any valid module is optimized");
        Module::parse("", module.to_string()).expect("the optimized module is valid");
    }
    let level = if random.bool() { Level::O0 } else { Level::O2 };
    if random.bool() { module.to_object(level).is_ok() } else { module.to_assembly(level).is_ok() }
}

/// The input is the patterns' own text, so many of them match and the later ones are reached.
fn match_patterns(random: &mut Rng, checks: &[u8]) -> bool {
    let options = Options {
        ignore_case: random.bool(),
        match_full_lines: random.u8(..4) == 0,
        strict_whitespace: random.bool(),
        scoped_variables: random.bool(),
        allow_dag_overlap: random.bool(),
        verbosity: if random.bool() { Verbosity::Everything } else { Verbosity::Errors },
        definitions: vec!["A=a".into(), "#N=9".into()],
        ..Options::default()
    };
    let input = lines(checks).filter_map(|line| line.splitn(2, |&byte| byte == b':').nth(1)).flatten().copied();
    let file = |bytes: Vec<u8>| File { name: "sample".into(), read: Box::new(|| Ok(bytes)) };
    irkit_filecheck::run(&options, file(checks.into()), file(input.collect())).0 != Verdict::Invalid
}

fn search(query: &[u8]) -> bool {
    let Ok(query) = String::from_utf8_lossy(query).parse::<Query>() else { return false };
    let mut report = |error| panic!("{error}");
    let files = irkit_xref::find_files(&[crate::project().join("examples/primes.ll")], &mut report);
    let style = Style { format: Format::Lines, color: true };
    irkit_xref::search(&query, &files, None, style, &mut std::io::sink(), &mut report).is_ok()
}

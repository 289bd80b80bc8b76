//! The facilities that a function may use, and what else its attributes ask of the target.

use irkit_codegen::Options;
use irkit_ir::AttrSet;

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Features: u16 {
        const DISTINCT_OPERANDS = 1;
        const LOAD_ON_CONDITION = 1 << 1;
        const FLOAT_EXTENSION = 1 << 2;
        const INTERLOCKED_ACCESS = 1 << 3;
        const POPULATION_COUNT = 1 << 4;
        const FAST_SERIALIZATION = 1 << 5;
        const Z196 = (1 << 6) - 1;
        const NUMBER_ON_CONDITION = 1 << 6;
        const VECTOR = 1 << 7;
        const Z13 = (1 << 8) - 1;
        const SOFT_FLOAT = 1 << 8;
        /// Each frame starts with the address of its caller's.
        const BACK_CHAIN = 1 << 9;
        const PROBES_STACK = 1 << 10;
    }
}

/// Like LLVM, this takes a name that it does not know for the oldest processor.
fn of_processor(name: &str) -> Features {
    let number = |prefix| name.strip_prefix(prefix).and_then(|digits| digits.parse::<u32>().ok());
    match (name, number("arch"), number("z")) {
        ("z196" | "zEC12", ..) | (_, Some(9 | 10), _) => Features::Z196,
        (_, Some(11..), _) | (_, _, Some(13..100)) => Features::Z13,
        _ => Features::empty(),
    }
}

impl Features {
    pub fn of(options: &Options, attrs: AttrSet) -> Features {
        let (processor, switches) = options.processor(attrs);
        let mut features = of_processor(processor);
        for (name, is_on) in switches {
            let affected = match name {
                "distinct-ops" => Features::DISTINCT_OPERANDS,
                "load-store-on-cond" => Features::LOAD_ON_CONDITION,
                "fp-extension" => Features::FLOAT_EXTENSION,
                "interlocked-access1" => Features::INTERLOCKED_ACCESS,
                "population-count" => Features::POPULATION_COUNT,
                "fast-serialization" => Features::FAST_SERIALIZATION,
                "load-store-on-cond-2" => Features::NUMBER_ON_CONDITION,
                "vector" => Features::VECTOR,
                "soft-float" => Features::SOFT_FLOAT,
                "backchain" => Features::BACK_CHAIN,
                _ => continue,
            };
            features.set(affected, is_on);
        }
        if features.contains(Features::SOFT_FLOAT) || attrs.string("use-soft-float") == Some(b"true") {
            features = (features | Features::SOFT_FLOAT) - Features::VECTOR;
        }
        if attrs.string("backchain").is_some() {
            features |= Features::BACK_CHAIN;
        }
        features.set(Features::PROBES_STACK, attrs.string("probe-stack").is_some());
        features
    }
}

//! `objc-arc` on random programs, and on one function of deeply nested pairs.

use std::fmt::Write;
use std::fs;

use anyhow::Result;

use super::measure::Job;
use super::{Bench, measure, table};

/// Pairs that are all open at once, with a branch after each retain.
fn nested_pairs(count: usize) -> Result<String> {
    let mut text = String::from("declare void @use(ptr)\ndefine void @nested(ptr %objects, i32 %chosen) {\n");
    for pair in 0..count {
        writeln!(text, "%object{pair} = load volatile ptr, ptr %objects")?;
        writeln!(text, "call ptr @llvm.objc.retain(ptr %object{pair})")?;
        writeln!(text, "%is{pair} = icmp eq i32 %chosen, {pair}")?;
        writeln!(text, "br i1 %is{pair}, label %use{pair}, label %next{pair}")?;
        writeln!(text, "use{pair}:\ncall void @use(ptr %object{pair})\nbr label %next{pair}\nnext{pair}:")?;
    }
    (0..count).rev().try_for_each(|pair| writeln!(text, "call void @llvm.objc.release(ptr %object{pair})"))?;
    Ok(text + "ret void\n}\n")
}

pub fn run(bench: &Bench) -> Result<()> {
    let random = Job::new(&bench.irkit).with(["llvm-stress", "--objc-arc", "--size=100000"]).output()?;
    let input = bench.folder.join("objc-arc.ll");
    table::start("`opt -passes=objc-arc -disable-output`, beside LLVM", &[]);
    for (name, text) in [
        // LLVM knows the runtime's functions only as intrinsics.
        ("random program, 100,000 instructions", random.replace("@objc_", "@llvm.objc.")),
        ("250 nested pairs", nested_pairs(250)?),
        ("1,000 nested pairs", nested_pairs(1000)?),
    ] {
        fs::write(&input, text)?;
        let jobs = bench.both("opt", &["-passes=objc-arc".into(), "-disable-output".into(), (&input).into()]);
        table::row(name, measure::costs(bench, &jobs)?, &[]);
    }
    Ok(())
}

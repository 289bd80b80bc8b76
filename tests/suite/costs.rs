//! The optimizer's table of costs beside what the targets really do.

use std::fmt::Write;

use irkit_codegen::platform::{Costs, Machine, Triple, Work};

const MACHINES: [(&str, &str); 7] = [
    ("x86_64-linux-gnu", "x86-64"),
    ("x86_64-linux-gnu", "x86-64-v2"),
    ("x86_64-linux-gnu", "x86-64-v3"),
    ("x86_64-linux-gnu", "x86-64-v4"),
    ("aarch64-linux-gnu", "generic"),
    ("s390x-linux-gnu", "z13"),
    ("s390x-linux-gnu", "z14"),
];

/// Code that gives `%r` from `%a` and `%b`. `V` is their type, `F` that of floats as wide, and `N` the number of lanes.
const SAMPLES: [(Work, &str); 13] = [
    (Work::Simple, "%r = sub V %a, %b"),
    (Work::Multiply, "%r = mul V %a, %b"),
    (Work::Shift, "%r = lshr V %a, splat (L 3)"),
    (Work::ShiftSigned, "%r = ashr V %a, splat (L 3)"),
    (Work::ShiftEach, "%r = shl V %a, %b"),
    (Work::Equal, "%c = icmp eq V %a, %b\n%r = sext <N x i1> %c to V"),
    (Work::Order { is_signed: true }, "%c = icmp slt V %a, %b\n%r = sext <N x i1> %c to V"),
    (Work::Order { is_signed: false }, "%c = icmp ult V %a, %b\n%r = sext <N x i1> %c to V"),
    (Work::Extreme { is_signed: true }, "%r = call V @llvm.smax(V %a, V %b)"),
    (Work::Absolute, "%r = call V @llvm.abs(V %a, i1 false)"),
    (Work::Saturate, "%r = call V @llvm.uadd.sat(V %a, V %b)"),
    (Work::Float, "%x = bitcast V %a to F\n%y = fadd F %x, %x\n%r = bitcast F %y to V"),
    (Work::Convert, "%y = sitofp V %a to F\n%r = bitcast F %y to V"),
];

#[test]
fn work_that_has_a_price_is_not_legalized_lane_by_lane() {
    let mut faults = Vec::new();
    for (triple, processor) in MACHINES {
        let costs = Costs::of(&Machine::new(&Triple::new(triple), processor, &[]));
        let mut module = String::new();
        for (number, (work, code)) in SAMPLES.into_iter().enumerate() {
            let widths = if code.contains('F') { &[32, 64][..] } else { &[8, 16, 32, 64] };
            for &bits in widths.iter().filter(|&&bits| costs.vector(work, bits).is_some()) {
                let text = format!("define V @f{number}.{bits}(V %a, V %b) {{\n{code}\nret V %r\n}}")
                    .replace('V', "<N x L>")
                    .replace('F', if bits == 32 { "<N x float>" } else { "<N x double>" })
                    .replace('L', &format!("i{bits}"))
                    .replace('N', &(costs.vector_bits().unwrap() / bits).to_string());
                writeln!(module, "{text}").unwrap();
            }
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, module).unwrap();
        let mut llc = std::process::Command::new(env!("CARGO_BIN_EXE_irkit"));
        llc.args(["llc", "-stop-after=legalize", "-o=-", &format!("-mtriple={triple}"), &format!("-mcpu={processor}")]);
        let output = llc.arg(file.path()).output().unwrap();
        let listing = String::from_utf8(output.stdout).unwrap();
        assert!(listing.contains("@f0.8("), "{processor}: {}", String::from_utf8_lossy(&output.stderr));
        let split = listing.split("; *** ").filter(|function| function.contains("extractelement"));
        faults.extend(split.map(|function| format!("{processor}: {}", function.lines().next().unwrap())));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

//! Other spellings of instructions.

/// A mnemonic and what it stands for, in which `$0` is its first operand. It takes as many as that names. A `?` is
/// the precision, and the mnemonics that start with `c.` must be compressed.
#[rustfmt::skip]
pub const ALIASES: &[(&str, &str)] = &[
    ("nop", "addi zero, zero, 0"), ("move", "mv $0, $1"), ("not", "xori $0, $1, -1"), ("sext.w", "addiw $0, $1, 0"),
    ("zext.b", "andi $0, $1, 255"), ("seqz", "sltiu $0, $1, 1"), ("sltz", "slt $0, $1, zero"),
    ("sgt", "slt $0, $2, $1"), ("sgtu", "sltu $0, $2, $1"),
    ("bgt", "blt $1, $0, $2"), ("ble", "bge $1, $0, $2"), ("bgtu", "bltu $1, $0, $2"), ("bleu", "bgeu $1, $0, $2"),
    ("j", "jal zero, $0"), ("jal", "jal ra, $0"), ("jr", "jalr zero, $0"), ("jr", "jalr zero, $1($0)"),
    ("jalr", "jalr ra, $0"), ("jalr", "jalr $0, 0($1)"), ("jalr", "jalr $0, $2($1)"),
    ("add", "addi $0, $1, $2"), ("and", "andi $0, $1, $2"), ("or", "ori $0, $1, $2"), ("xor", "xori $0, $1, $2"),
    ("sll", "slli $0, $1, $2"), ("srl", "srli $0, $1, $2"), ("sra", "srai $0, $1, $2"), ("slt", "slti $0, $1, $2"),
    ("sltu", "sltiu $0, $1, $2"), ("addw", "addiw $0, $1, $2"), ("sllw", "slliw $0, $1, $2"),
    ("srlw", "srliw $0, $1, $2"), ("sraw", "sraiw $0, $1, $2"), ("ror", "rori $0, $1, $2"),
    ("rorw", "roriw $0, $1, $2"),
    ("fence", "fence iorw, iorw"), ("pause", "fence w, "), ("scall", "ecall"), ("sbreak", "ebreak"),
    ("sfence.vma", "sfence.vma zero, zero"), ("sfence.vma", "sfence.vma $0, zero"),
    ("csrw", "csrrw zero, $0, $1"), ("csrs", "csrrs zero, $0, $1"), ("csrc", "csrrc zero, $0, $1"),
    ("csrwi", "csrrwi zero, $0, $1"), ("csrsi", "csrrsi zero, $0, $1"), ("csrci", "csrrci zero, $0, $1"),
    ("csrw", "csrrwi zero, $0, $1"), ("csrs", "csrrsi zero, $0, $1"), ("csrc", "csrrci zero, $0, $1"),
    ("csrrw", "csrrwi $0, $1, $2"), ("csrrs", "csrrsi $0, $1, $2"), ("csrrc", "csrrci $0, $1, $2"),
    ("rdcycle", "csrr $0, cycle"), ("rdtime", "csrr $0, time"), ("rdinstret", "csrr $0, instret"),
    ("frcsr", "csrr $0, fcsr"), ("fscsr", "csrrw zero, fcsr, $0"), ("fscsr", "csrrw $0, fcsr, $1"),
    ("frrm", "csrr $0, frm"), ("fsrm", "csrrw zero, frm, $0"), ("fsrm", "csrrw $0, frm, $1"),
    ("fsrmi", "csrrwi zero, frm, $0"), ("fsrmi", "csrrwi $0, frm, $1"),
    ("frflags", "csrr $0, fflags"), ("fsflags", "csrrw zero, fflags, $0"), ("fsflags", "csrrw $0, fflags, $1"),
    ("fsflagsi", "csrrwi zero, fflags, $0"), ("fsflagsi", "csrrwi $0, fflags, $1"),
    ("fmv.?", "fsgnj.? $0, $1, $1"), ("fneg.?", "fsgnjn.? $0, $1, $1"), ("fabs.?", "fsgnjx.? $0, $1, $1"),
    ("fgt.?", "flt.? $0, $2, $1"), ("fge.?", "fle.? $0, $2, $1"),
    ("fcvt.w.?", "fcvt.w.? $0, $1, dyn"), ("fcvt.wu.?", "fcvt.wu.? $0, $1, dyn"),
    ("fcvt.l.?", "fcvt.l.? $0, $1, dyn"), ("fcvt.lu.?", "fcvt.lu.? $0, $1, dyn"),
    ("fmv.x.s", "fmv.x.w $0, $1"), ("fmv.s.x", "fmv.w.x $0, $1"),
    ("c.nop", "addi zero, zero, 0"), ("c.ebreak", "ebreak"), ("c.unimp", "unimp"), ("c.mv", "mv $0, $1"),
    ("c.li", "addi $0, zero, $1"), ("c.lui", "lui $0, $1"), ("c.jr", "jr $0"), ("c.jalr", "jalr $0"),
    ("c.add", "add $0, $0, $1"), ("c.addw", "addw $0, $0, $1"), ("c.sub", "sub $0, $0, $1"),
    ("c.subw", "subw $0, $0, $1"), ("c.and", "and $0, $0, $1"), ("c.or", "or $0, $0, $1"), ("c.xor", "xor $0, $0, $1"),
    ("c.addi", "addi $0, $0, $1"), ("c.addiw", "addiw $0, $0, $1"), ("c.andi", "andi $0, $0, $1"),
    ("c.slli", "slli $0, $0, $1"), ("c.srli", "srli $0, $0, $1"), ("c.srai", "srai $0, $0, $1"),
    ("c.addi16sp", "addi $0, $0, $1"), ("c.addi4spn", "addi $0, $1, $2"),
    ("c.lw", "lw $0, $1"), ("c.ld", "ld $0, $1"), ("c.fld", "fld $0, $1"), ("c.sw", "sw $0, $1"), ("c.sd", "sd $0, $1"),
    ("c.fsd", "fsd $0, $1"), ("c.lwsp", "lw $0, $1"), ("c.ldsp", "ld $0, $1"), ("c.fldsp", "fld $0, $1"),
    ("c.swsp", "sw $0, $1"), ("c.sdsp", "sd $0, $1"), ("c.fsdsp", "fsd $0, $1"),
];

/// What a statement may stand for.
pub fn meanings(mnemonic: &str, operands: &[&str]) -> impl Iterator<Item = String> {
    ALIASES.iter().filter_map(move |&(name, meaning)| {
        let precision = match name.strip_suffix('?') {
            Some(stem) => mnemonic.strip_prefix(stem)?,
            None => (name == mnemonic).then_some("")?,
        };
        let (mut parts, mut count) = (meaning.split('$'), 0);
        let mut text = parts.next()?.replace('?', precision);
        for part in parts {
            let index = usize::from(part.as_bytes()[0] - b'0');
            text.extend([operands.get(index)?, &part[1..]]);
            count = count.max(index + 1);
        }
        (count == operands.len()).then_some(text)
    })
}

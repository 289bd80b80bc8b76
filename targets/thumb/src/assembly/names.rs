//! The operands that are names: options of barriers, masks of interrupts, and special registers.

/// Each set gives its names the bits that they have in an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Names {
    Barriers,
    WholeSystem,
    Interrupts,
    FloatStatus,
    /// What `mrs` reads and `msr` writes, on processors other than Cortex-M.
    Status,
    StatusFields,
    /// The same on Cortex-M.
    Special,
    SpecialFields,
}

const SAVED: i32 = 1 << 20;

const SPECIAL: &[(&str, i32)] = &[
    ("apsr_nzcvq", 0),
    ("xpsr_nzcvq", 3),
    ("apsr", 0),
    ("xpsr", 3),
    ("ipsr", 5),
    ("msp", 8),
    ("psp", 9),
    ("msplim", 10),
    ("psplim", 11),
    ("primask", 16),
    ("basepri", 17),
    ("basepri_max", 18),
    ("faultmask", 19),
    ("control", 20),
];

impl Names {
    pub fn list(self) -> &'static [(&'static str, i32)] {
        match self {
            Names::Barriers => &[
                ("sy", 15),
                ("st", 14),
                ("ish", 11),
                ("ishst", 10),
                ("nsh", 7),
                ("nshst", 6),
                ("osh", 3),
                ("oshst", 2),
            ],
            Names::WholeSystem => &[("sy", 15)],
            Names::Interrupts => &[("f", 1), ("i", 2), ("if", 3), ("a", 4), ("af", 5), ("ai", 6), ("aif", 7)],
            Names::FloatStatus => &[("fpsid", 0), ("fpscr", 1 << 16), ("fpexc", 8 << 16)],
            Names::Status => &[("apsr", 0), ("cpsr", 0), ("spsr", SAVED)],
            Names::StatusFields => &[
                ("apsr_nzcvq", 0x800),
                ("apsr_g", 0x400),
                ("apsr_nzcvqg", 0xc00),
                ("cpsr_c", 0x100),
                ("cpsr_x", 0x200),
                ("cpsr_f", 0x800),
                ("cpsr_fc", 0x900),
                ("cpsr", 0x900),
                ("cpsr_fsxc", 0xf00),
                ("cpsr_cxsf", 0xf00),
                ("spsr_fc", SAVED | 0x900),
                ("spsr", SAVED | 0x900),
                ("spsr_fsxc", SAVED | 0xf00),
                ("spsr_cxsf", SAVED | 0xf00),
            ],
            Names::Special => &SPECIAL[2..],
            Names::SpecialFields => SPECIAL,
        }
    }

    /// Whether a kind of processor has these.
    pub fn exist_on(self, is_microcontroller: bool) -> bool {
        match self {
            Names::Status | Names::StatusFields => !is_microcontroller,
            Names::Special | Names::SpecialFields => is_microcontroller,
            _ => true,
        }
    }
}

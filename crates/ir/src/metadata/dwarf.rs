//! The names of the DWARF constants and flags that debug metadata mentions.

/// A family of constants, such as the `DW_TAG_` ones.
#[derive(Debug, PartialEq, Eq)]
pub struct Family {
    /// What every name starts with.
    pub prefix: &'static str,
    /// A first value, and the names of it and of the values that follow it.
    runs: &'static [(u64, &'static [&'static str])],
}

impl Family {
    /// Each value with its name, less the prefix.
    pub fn entries(&self) -> impl Iterator<Item = (u64, &'static str)> {
        self.runs.iter().flat_map(|&(first, names)| (first..).zip(names.iter().copied()))
    }

    /// The greatest value that may be given as a number.
    pub fn limit(&self) -> u64 {
        match self.prefix {
            "DW_TAG_" | "DW_LANG_" | "DW_LNAME_" => 0xffff,
            "DW_ATE_" | "DW_CC_" => 0xff,
            _ => self.entries().last().map_or(0, |last| last.0),
        }
    }

    /// The value of a whole name, such as `DW_TAG_member`.
    pub fn value(&self, name: &[u8]) -> Option<u64> {
        let name = name.strip_prefix(self.prefix.as_bytes())?;
        self.entries().find(|(_, known)| known.as_bytes() == name).map(|(value, _)| value)
    }

    /// The name of a value, less the prefix.
    pub fn name(&self, value: u64) -> Option<&'static str> {
        let in_run = |&(first, names): &(u64, &[&'static str])| {
            names.get(usize::try_from(value.checked_sub(first)?).ok()?).copied()
        };
        self.runs.iter().find_map(in_run)
    }
}

/// A set of flags, some of which are values of a field of several bits.
#[derive(Debug, PartialEq, Eq)]
pub struct FlagFamily {
    /// What every name starts with.
    pub prefix: &'static str,
    /// Name, value and the mask of the bits that must equal the value, in the order of printing.
    flags: &'static [(&'static str, u64, u64)],
}

impl FlagFamily {
    /// The value of a whole name, such as `DIFlagPublic`.
    pub fn value(&self, name: &[u8]) -> Option<u64> {
        let name = name.strip_prefix(self.prefix.as_bytes())?;
        if name == b"Zero" {
            return Some(0);
        }
        self.flags.iter().find(|flag| flag.0.as_bytes() == name).map(|flag| flag.1)
    }

    /// Calls `visit` with the name, less the prefix, of each flag in `bits`, and returns the bits that have no name.
    pub fn split(&self, mut bits: u64, mut visit: impl FnMut(&'static str)) -> u64 {
        for &(name, value, mask) in self.flags {
            if bits & mask == value {
                visit(name);
                bits &= !mask;
            }
        }
        bits
    }
}

const fn bit(name: &'static str, position: u32) -> (&'static str, u64, u64) {
    (name, 1 << position, 1 << position)
}

#[rustfmt::skip]
pub static TAGS: Family = Family { prefix: "DW_TAG_", runs: &[
    (0x0, &["null", "array_type", "class_type", "entry_point", "enumeration_type", "formal_parameter"]),
    (0x8, &["imported_declaration"]), (0xa, &["label", "lexical_block"]), (0xd, &["member"]), (0xf, &["pointer_type",
    "reference_type", "compile_unit", "string_type", "structure_type"]), (0x15, &["subroutine_type", "typedef",
    "union_type", "unspecified_parameters", "variant", "common_block", "common_inclusion", "inheritance",
    "inlined_subroutine", "module", "ptr_to_member_type", "set_type", "subrange_type", "with_stmt",
    "access_declaration", "base_type", "catch_block", "const_type", "constant", "enumerator", "file_type", "friend",
    "namelist", "namelist_item", "packed_type", "subprogram", "template_type_parameter", "template_value_parameter",
    "thrown_type", "try_block", "variant_part", "variable", "volatile_type", "dwarf_procedure", "restrict_type",
    "interface_type", "namespace", "imported_module", "unspecified_type", "partial_unit", "imported_unit"]),
    (0x3f, &["condition", "shared_type", "type_unit", "rvalue_reference_type", "template_alias", "coarray_type",
    "generic_subrange", "dynamic_type", "atomic_type", "call_site", "call_site_parameter", "skeleton_unit",
    "immutable_type"]), (0x4081, &["MIPS_loop"]), (0x4101, &["format_label", "function_template", "class_template",
    "GNU_BINCL", "GNU_EINCL", "GNU_template_template_param", "GNU_template_parameter_pack",
    "GNU_formal_parameter_pack", "GNU_call_site", "GNU_call_site_parameter"]), (0x4200, &["APPLE_property",
    "SUN_function_template", "SUN_class_template", "SUN_struct_template", "SUN_union_template",
    "SUN_indirect_inheritance", "SUN_codeflags", "SUN_memop_info", "SUN_omp_child_func", "SUN_rtti_descriptor",
    "SUN_dtor_info", "SUN_dtor", "SUN_f90_interface", "SUN_fortran_vax_structure"]), (0x42ff, &["SUN_hi",
    "LLVM_ptrauth_type"]), (0x5101, &["ALTIUM_circ_type", "ALTIUM_mwa_circ_type", "ALTIUM_rev_carry_type"]),
    (0x5111, &["ALTIUM_rom"]), (0x6000, &["LLVM_annotation"]), (0x8004, &["GHS_namespace", "GHS_using_namespace",
    "GHS_using_declaration", "GHS_template_templ_param"]), (0x8765, &["UPC_shared_type", "UPC_strict_type",
    "UPC_relaxed"]), (0xa000, &["PGI_kanji_type"]), (0xa020, &["PGI_interface_block"]), (0xb000, &["BORLAND_property",
    "BORLAND_Delphi_string", "BORLAND_Delphi_dynamic_array", "BORLAND_Delphi_set", "BORLAND_Delphi_variant"]),
]};

#[rustfmt::skip]
pub static OPERATIONS: Family = Family { prefix: "DW_OP_", runs: &[
    (0x3, &["addr"]), (0x6, &["deref"]), (0x8, &["const1u", "const1s", "const2u", "const2s", "const4u", "const4s",
    "const8u", "const8s", "constu", "consts", "dup", "drop", "over", "pick", "swap", "rot", "xderef", "abs", "and",
    "div", "minus", "mod", "mul", "neg", "not", "or", "plus", "plus_uconst", "shl", "shr", "shra", "xor", "bra", "eq",
    "ge", "gt", "le", "lt", "ne", "skip", "lit0", "lit1", "lit2", "lit3", "lit4", "lit5", "lit6", "lit7", "lit8",
    "lit9", "lit10", "lit11", "lit12", "lit13", "lit14", "lit15", "lit16", "lit17", "lit18", "lit19", "lit20",
    "lit21", "lit22", "lit23", "lit24", "lit25", "lit26", "lit27", "lit28", "lit29", "lit30", "lit31", "reg0", "reg1",
    "reg2", "reg3", "reg4", "reg5", "reg6", "reg7", "reg8", "reg9", "reg10", "reg11", "reg12", "reg13", "reg14",
    "reg15", "reg16", "reg17", "reg18", "reg19", "reg20", "reg21", "reg22", "reg23", "reg24", "reg25", "reg26",
    "reg27", "reg28", "reg29", "reg30", "reg31", "breg0", "breg1", "breg2", "breg3", "breg4", "breg5", "breg6",
    "breg7", "breg8", "breg9", "breg10", "breg11", "breg12", "breg13", "breg14", "breg15", "breg16", "breg17",
    "breg18", "breg19", "breg20", "breg21", "breg22", "breg23", "breg24", "breg25", "breg26", "breg27", "breg28",
    "breg29", "breg30", "breg31", "regx", "fbreg", "bregx", "piece", "deref_size", "xderef_size", "nop",
    "push_object_address", "call2", "call4", "call_ref", "form_tls_address", "call_frame_cfa", "bit_piece",
    "implicit_value", "stack_value", "implicit_pointer", "addrx", "constx", "entry_value", "const_type",
    "regval_type", "deref_type", "xderef_type", "convert", "reinterpret"]), (0xe0, &["GNU_push_tls_address",
    "HP_is_value", "HP_fltconst4", "HP_fltconst8", "HP_mod_range", "HP_unmod_range", "HP_tls"]),
    (0xe8, &["INTEL_bit_piece", "LLVM_user"]), (0xed, &["WASM_location", "WASM_location_int"]),
    (0xf0, &["APPLE_uninit"]), (0xf2, &["GNU_implicit_pointer", "GNU_entry_value"]), (0xf8, &["PGI_omp_thread_num"]),
    (0xfb, &["GNU_addr_index", "GNU_const_index"]), (0x1000, &["LLVM_fragment", "LLVM_convert", "LLVM_tag_offset",
    "LLVM_entry_value", "LLVM_implicit_pointer", "LLVM_arg", "LLVM_extract_bits_sext", "LLVM_extract_bits_zext"]),
]};

#[rustfmt::skip]
pub static ENCODINGS: Family = Family { prefix: "DW_ATE_", runs: &[
    (0x1, &["address", "boolean", "complex_float", "float", "signed", "signed_char", "unsigned", "unsigned_char",
    "imaginary_float", "packed_decimal", "numeric_string", "edited", "signed_fixed", "unsigned_fixed",
    "decimal_float", "UTF", "UCS", "ASCII"]), (0x81, &["HP_complex_float", "HP_float128", "HP_complex_float128",
    "HP_floathpintel", "HP_imaginary_float90", "HP_imaginary_float128"]),
]};

#[rustfmt::skip]
pub static LANGUAGES: Family = Family { prefix: "DW_LANG_", runs: &[
    (0x1, &["C89", "C", "Ada83", "C_plus_plus", "Cobol74", "Cobol85", "Fortran77", "Fortran90", "Pascal83", "Modula2",
    "Java", "C99", "Ada95", "Fortran95", "PLI", "ObjC", "ObjC_plus_plus", "UPC", "D", "Python", "OpenCL", "Go",
    "Modula3", "Haskell", "C_plus_plus_03", "C_plus_plus_11", "OCaml", "Rust", "C11", "Swift", "Julia", "Dylan",
    "C_plus_plus_14", "Fortran03", "Fortran08", "RenderScript", "BLISS", "Kotlin", "Zig", "Crystal"]),
    (0x2a, &["C_plus_plus_17", "C_plus_plus_20", "C17", "Fortran18", "Ada2005", "Ada2012", "HIP", "Assembly",
    "C_sharp", "Mojo", "GLSL", "GLSL_ES", "HLSL", "OpenCL_CPP", "CPP_for_OpenCL", "SYCL"]), (0x3d, &["Metal"]),
    (0x40, &["Ruby", "Move", "Hylo"]), (0x8001, &["Mips_Assembler"]), (0x8e57, &["GOOGLE_RenderScript"]),
    (0xb000, &["BORLAND_Delphi"]),
]};

#[rustfmt::skip]
pub static LANGUAGE_NAMES: Family = Family { prefix: "DW_LNAME_", runs: &[
    (0x1, &["Ada", "BLISS", "C", "C_plus_plus", "Cobol", "Crystal", "D", "Dylan", "Fortran", "Go", "Haskell", "Java",
    "Julia", "Kotlin", "Modula2", "Modula3", "ObjC", "ObjC_plus_plus", "OCaml", "OpenCL_C", "Pascal", "PLI", "Python",
    "RenderScript", "Rust", "Swift", "UPC", "Zig", "Assembly", "C_sharp", "Mojo", "GLSL", "GLSL_ES", "HLSL",
    "OpenCL_CPP", "CPP_for_OpenCL", "SYCL", "Ruby", "Move", "Hylo"]), (0x2c, &["Metal"]),
]};

#[rustfmt::skip]
pub static CONVENTIONS: Family = Family { prefix: "DW_CC_", runs: &[
    (0x1, &["normal", "program", "nocall", "pass_by_reference", "pass_by_value"]), (0x40, &["GNU_renesas_sh",
    "GNU_borland_fastcall_i386"]), (0xb0, &["BORLAND_safecall", "BORLAND_stdcall", "BORLAND_pascal",
    "BORLAND_msfastcall", "BORLAND_msreturn", "BORLAND_thiscall", "BORLAND_fastcall"]), (0xc0, &["LLVM_vectorcall",
    "LLVM_Win64", "LLVM_X86_64SysV", "LLVM_AAPCS", "LLVM_AAPCS_VFP", "LLVM_IntelOclBicc", "LLVM_SpirFunction",
    "LLVM_DeviceKernel", "LLVM_Swift", "LLVM_PreserveMost", "LLVM_PreserveAll", "LLVM_X86RegCall", "LLVM_M68kRTD",
    "LLVM_PreserveNone", "LLVM_RISCVVectorCall", "LLVM_SwiftTail", "LLVM_RISCVVLSCall"]), (0xff, &["GDB_IBM_OpenCL"]),
]};

pub static VIRTUALITIES: Family =
    Family { prefix: "DW_VIRTUALITY_", runs: &[(0, &["none", "virtual", "pure_virtual"])] };
pub static ENUM_KINDS: Family = Family { prefix: "DW_APPLE_ENUM_KIND_", runs: &[(0, &["Closed", "Open"])] };
pub static MACRO_KINDS: Family = Family {
    prefix: "DW_MACINFO_",
    runs: &[(1, &["define", "undef", "start_file", "end_file"]), (0xff, &["vendor_ext"])],
};
pub static CHECKSUM_KINDS: Family = Family { prefix: "CSK_", runs: &[(1, &["MD5", "SHA1", "SHA256"])] };
pub static EMISSION_KINDS: Family =
    Family { prefix: "", runs: &[(0, &["NoDebug", "FullDebug", "LineTablesOnly", "DebugDirectivesOnly"])] };
pub static NAME_TABLE_KINDS: Family = Family { prefix: "", runs: &[(0, &["Default", "GNU", "None", "Apple"])] };
pub static FIXED_POINT_KINDS: Family = Family { prefix: "", runs: &[(0, &["Binary", "Decimal", "Rational"])] };

#[rustfmt::skip]
pub static FLAGS: FlagFamily = FlagFamily { prefix: "DIFlag", flags: &[
    ("Private", 1, 3), ("Protected", 2, 3), ("Public", 3, 3),
    ("SingleInheritance", 1 << 16, 3 << 16), ("MultipleInheritance", 2 << 16, 3 << 16),
    ("VirtualInheritance", 3 << 16, 3 << 16), ("IndirectVirtualBase", 0x24, 0x24),
    bit("FwdDecl", 2), bit("AppleBlock", 3), bit("ReservedBit4", 4), bit("Virtual", 5), bit("Artificial", 6),
    bit("Explicit", 7), bit("Prototyped", 8), bit("ObjcClassComplete", 9), bit("ObjectPointer", 10), bit("Vector", 11),
    bit("StaticMember", 12), bit("LValueReference", 13), bit("RValueReference", 14), bit("ExportSymbols", 15),
    bit("IntroducedVirtual", 18), bit("BitField", 19), bit("NoReturn", 20), bit("TypePassByValue", 22),
    bit("TypePassByReference", 23), bit("EnumClass", 24), bit("Thunk", 25), bit("NonTrivial", 26), bit("BigEndian", 27),
    bit("LittleEndian", 28), bit("AllCallsDescribed", 29), bit("NameIsSimplified", 30),
]};

#[rustfmt::skip]
pub static SUBPROGRAM_FLAGS: FlagFamily = FlagFamily { prefix: "DISPFlag", flags: &[
    bit("Virtual", 0), bit("PureVirtual", 1), bit("LocalToUnit", 2), bit("Definition", 3), bit("Optimized", 4),
    bit("Pure", 5), bit("Elemental", 6), bit("Recursive", 7), bit("MainSubprogram", 8), bit("Deleted", 9),
    bit("ObjCDirect", 11),
]};

/// The bits of a subprogram's `spFlags` that hold a `DW_VIRTUALITY_` value.
pub const SUBPROGRAM_VIRTUALITY: u64 = 3;
pub const SUBPROGRAM_LOCAL: u64 = 1 << 2;
pub const SUBPROGRAM_DEFINITION: u64 = 1 << 3;
pub const SUBPROGRAM_OPTIMIZED: u64 = 1 << 4;
pub const SUBPROGRAM_MAIN: u64 = 1 << 8;

pub const OP_DEREF: u64 = 0x06;
pub const OP_CONSTU: u64 = 0x10;
pub const OP_CONSTS: u64 = 0x11;
pub const OP_MINUS: u64 = 0x1c;
pub const OP_PLUS: u64 = 0x22;
pub const OP_PLUS_UCONST: u64 = 0x23;
pub const OP_BIT_PIECE: u64 = 0x9d;
pub const OP_STACK_VALUE: u64 = 0x9f;
pub const OP_FRAGMENT: u64 = 0x1000;
pub const OP_CONVERT: u64 = 0x1001;
pub const OP_AND: u64 = 0x1a;
pub const OP_XOR: u64 = 0x27;
pub const OP_ARG: u64 = 0x1005;

/// Each operation of a `DIExpression` with its operands; the last may lack some.
pub fn operations(mut elements: &[u64]) -> impl Iterator<Item = &[u64]> + Clone {
    std::iter::from_fn(move || elements.split_off(..(1 + operand_count(*elements.first()?)).min(elements.len())))
}

/// How many elements after `operation` in a `DIExpression` are its operands.
pub fn operand_count(operation: u64) -> usize {
    match operation {
        // bregx, fragment, convert, and the two extract_bits
        0x92 | OP_FRAGMENT | OP_CONVERT | 0x1006 | 0x1007 => 2,
        // breg0 to breg31, regx, deref_size, tag_offset, entry_value and arg
        OP_CONSTU | OP_CONSTS | OP_PLUS_UCONST | 0x70..=0x90 | 0x94 | 0x1002 | 0x1003 | 0x1005 => 1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_values_are_those_of_the_standard() {
        assert_eq!(TAGS.value(b"DW_TAG_base_type"), Some(0x24));
        assert_eq!(OPERATIONS.name(OP_STACK_VALUE), Some("stack_value"));
        assert_eq!(TAGS.name(0x06), None);
    }

    #[test]
    fn a_field_of_flags_splits_as_one_name() {
        let mut names = Vec::new();
        assert_eq!(FLAGS.split(3 | 1 << 8 | 1 << 21, |name| names.push(name)), 1 << 21);
        assert_eq!(names, ["Public", "Prototyped"]);
    }
}

//! Specialized metadata nodes, read by the table in [`irkit_ir::metadata::schema`], with their older spellings.

use irkit_ir::metadata::dwarf::{self, Family, FlagFamily};
use irkit_ir::metadata::schema::{FieldKind, FieldSchema, NodeKind, Presence};
use irkit_ir::{Field, Node, Symbol};

use super::{Parser, literals};
use crate::error::{Error, Result};
use crate::{Feature, words};

/// Flags that were renamed, and, as zero, those that were removed.
#[rustfmt::skip]
const OLD_FLAGS: &[(&str, u64)] = &[
    ("DIFlagFixedEnum", 1 << 24), ("DIFlagMainSubprogram", OLD_MAIN_FLAG), ("DIFlagTrivial", 0), ("DIFlagReserved", 0),
    ("DIFlagBlockByrefStruct", 0), ("DIFlagExternalTypeRef", 0), ("DIFlagArgumentNotModified", 0),
];
const OLD_MAIN_FLAG: u64 = 1 << 21;

/// A node's fields as they are read.
struct Fields {
    kind: NodeKind,
    values: Vec<Field>,
    /// One bit for each field that was written.
    written: u32,
    /// A subprogram's `spFlags`, as its older fields tell them.
    subprogram_flags: u64,
}

impl Fields {
    fn index(&self, name: &str) -> usize {
        self.kind.field_index(name).expect("the schema has this field")
    }

    fn has(&self, name: &str) -> bool {
        self.written >> self.index(name) & 1 == 1
    }

    fn get(&self, name: &str) -> Field {
        self.values[self.index(name)]
    }

    fn set(&mut self, name: &str, value: Field) {
        let index = self.index(name);
        self.values[index] = value;
        self.written |= 1 << index;
    }
}

impl Parser<'_, '_> {
    pub(super) fn specialized_node(&mut self, distinct: bool) -> Result<Node> {
        let at = self.cursor.at;
        let name = self.cursor.eat_metadata_name().unwrap_or_default();
        let kind = match &*name {
            b"DILocation" | b"MDLocation" => NodeKind::Location,
            b"DIArgList" => return Err(Error::new(at, "'!DIArgList' can only be an operand in a function")),
            name => {
                NodeKind::from_name(name).ok_or_else(|| Error::new(at, "there is no such kind of metadata node"))?
            }
        };
        self.expect(b'(')?;
        if kind == NodeKind::Expression {
            return Ok(Node { kind, distinct, fields: self.expression_elements()?.into() });
        }
        let schema = kind.fields();
        let values = schema.iter().map(|field| field.default.map_or(Field::Null, Field::Int)).collect();
        let mut fields = Fields { kind, values, written: 0, subprogram_flags: dwarf::SUBPROGRAM_DEFINITION };
        let mut next = 0;
        self.list(b')', |parser| {
            let at = parser.cursor.at;
            let name = parser.cursor.eat_field_name().ok_or_else(|| parser.expected("a field's name and a colon"))?;
            // Fields are nearly always in the order of the table.
            let Some(index) = (next..schema.len()).chain(0..next).find(|&index| schema[index].name.as_bytes() == name)
            else {
                return parser.unlisted_field(&mut fields, name, at);
            };
            if fields.written >> index & 1 == 1 {
                return Err(Error::new(at, format!("the field '{}' is given twice", schema[index].name)));
            }
            (fields.values[index], next) = (parser.field_value(&schema[index])?, index + 1);
            fields.written |= 1 << index;
            Ok(())
        })?;
        self.complete(&mut fields, distinct)
            .map_err(|problem| Error::new(at, format!("'!{}' {problem}", kind.name())))?;
        let is_missing = |&(index, field): &(usize, &FieldSchema)| {
            field.presence == Presence::Required && fields.written >> index & 1 == 0
        };
        if let Some((_, missing)) = schema.iter().enumerate().find(is_missing) {
            return Err(Error::new(at, format!("'!{}' needs the field '{}'", kind.name(), missing.name)));
        }
        Ok(Node { kind, distinct, fields: fields.values.into() })
    }

    fn field_value(&mut self, schema: &FieldSchema) -> Result<Field> {
        let starts_number = matches!(self.cursor.peek(), b'0'..=b'9' | b'-');
        Ok(match schema.kind {
            FieldKind::Unsigned(bits) => Field::Int(self.number_up_to(u64::MAX >> (64 - bits))?),
            FieldKind::UnsignedOrNode if starts_number => Field::Int(self.number()?),
            FieldKind::SignedOrNode if starts_number => Field::Int(self.signed_number()? as u64),
            FieldKind::Signed => Field::Int(self.signed_number()? as u64),
            FieldKind::Bool => Field::Int(self.boolean()?.into()),
            FieldKind::Named(_) if self.cursor.eat_word("CSK_None") => Field::Null,
            FieldKind::Named(family) => Field::Int(self.named_constant(family)?),
            FieldKind::Flags(family) => Field::Int(self.flag_set(family)?),
            FieldKind::String => match self.string_symbol()? {
                Symbol::EMPTY if schema.presence != Presence::Optional => Field::Null,
                text => Field::String(text),
            },
            FieldKind::BigInteger => {
                let text = self.literal_text();
                let value = literals::integer(text, (text.len() as u32).saturating_mul(4).min(1 << 20) + 1);
                let value = value.ok_or_else(|| self.expected("an integer"))?;
                self.cursor.advance(text.len());
                // Wide enough that the sign bit tells whether a minus was written; `complete` narrows it.
                Field::Constant(self.module.constants.apint(value.sext(value.bits().max(64) + 1)))
            }
            FieldKind::Metadata | FieldKind::UnsignedOrNode | FieldKind::SignedOrNode => {
                self.field()?.unwrap_or(Field::Null)
            }
        })
    }

    fn boolean(&mut self) -> Result<bool> {
        self.keyword("'true' or 'false'", |word| words::meaning(&[("true", true), ("false", false)], word))
    }

    fn named_constant(&mut self, family: &Family) -> Result<u64> {
        if self.cursor.peek().is_ascii_digit() {
            return self.number_up_to(family.limit());
        }
        self.cursor.eat_known(|word| family.value(word)).ok_or_else(|| {
            let example = family.entries().nth(1).map_or("", |entry| entry.1);
            self.expected(&format!("a constant such as '{}{example}'", family.prefix))
        })
    }

    fn flag_set(&mut self, family: &FlagFamily) -> Result<u64> {
        let mut flags = 0;
        loop {
            flags |= match self.cursor.eat_known(|word| family.value(word).or_else(|| words::meaning(OLD_FLAGS, word)))
            {
                Some(flag) => flag,
                None if self.cursor.peek().is_ascii_digit() => self.number_u32()?.into(),
                None => return Err(self.expected(&format!("a flag such as '{}Zero'", family.prefix))),
            };
            if !self.cursor.eat(b'|') {
                return Ok(flags);
            }
        }
    }

    /// A field that is no row of the table: the operands of a generic node, or one that an older release had.
    fn unlisted_field(&mut self, fields: &mut Fields, name: &[u8], at: usize) -> Result<()> {
        use NodeKind::*;
        match (fields.kind, name) {
            (Generic, b"operands") if fields.values.len() == Generic.fields().len() => {
                fields.values.extend(self.elements()?)
            }
            (Subprogram, b"isLocal" | b"isDefinition" | b"isOptimized" | b"virtuality") => {
                self.note(Feature::SubprogramBooleans, true);
                let mask = match name {
                    b"isLocal" => dwarf::SUBPROGRAM_LOCAL,
                    b"isDefinition" => dwarf::SUBPROGRAM_DEFINITION,
                    b"isOptimized" => dwarf::SUBPROGRAM_OPTIMIZED,
                    _ => dwarf::SUBPROGRAM_VIRTUALITY,
                };
                let bits = if name == b"virtuality" {
                    self.named_constant(&dwarf::VIRTUALITIES)?
                } else {
                    mask * u64::from(self.boolean()?)
                };
                fields.subprogram_flags = fields.subprogram_flags & !mask | bits;
            }
            (Subprogram, b"variables") => {
                self.note(Feature::SubprogramVariables, true);
                fields.set("retainedNodes", self.field()?.unwrap_or(Field::Null));
            }
            (CompileUnit, b"gnuPubnames") => fields.set("nameTableKind", Field::Int(self.boolean()?.into())),
            // These told nothing that is not known without them.
            (Namespace, b"line") => drop(self.number()?),
            (Namespace, b"file") => drop(self.field()?),
            (Module, b"isysroot" | b"sysroot") => drop(self.string()?),
            (LocalVariable, b"tag") => self.keyword("a tag", |word| word.starts_with(b"DW_TAG_").then_some(()))?,
            // Until release 3.9, these links ran the other way.
            (Subprogram, b"function") | (CompileUnit, b"subprograms") | (GlobalVariable, b"variable" | b"expr") => {
                self.field()?;
                self.scratch.findings.had_obsolete_debug_info = true;
            }
            (kind, _) => {
                return Err(Error::new(at, format!("'!{}' has no field '{}'", kind.name(), name.escape_ascii())));
            }
        }
        Ok(())
    }

    /// Applies the rules that concern several fields. The error goes on from the node's name.
    fn complete(&mut self, fields: &mut Fields, distinct: bool) -> std::result::Result<(), &'static str> {
        let require = |holds: bool, problem: &'static str| if holds { Ok(()) } else { Err(problem) };
        match fields.kind {
            NodeKind::Location
            | NodeKind::LexicalBlock
            | NodeKind::LexicalBlockFile
            | NodeKind::LocalVariable
            | NodeKind::Label => {
                require(fields.get("scope") != Field::Null || !fields.has("scope"), "needs a scope that is not null")
            }
            NodeKind::DerivedType if fields.get("ptrAuthKey") != Field::Int(0) => {
                for name in ["ptrAuthIsAddressDiscriminated", "ptrAuthIsaPointer", "ptrAuthAuthenticatesNullValues"] {
                    fields.set(name, Field::Int(fields.get(name).as_int().unwrap_or(0)));
                }
                Ok(())
            }
            NodeKind::AssignId => require(distinct, "must be 'distinct'"),
            NodeKind::CompileUnit => {
                require(distinct, "must be 'distinct'")?;
                require(fields.get("file") != Field::Null || !fields.has("file"), "needs a file that is not null")?;
                let has_name = fields.has("sourceLanguageName");
                require(fields.has("language") != has_name, "needs either 'language' or 'sourceLanguageName'")?;
                require(has_name || !fields.has("sourceLanguageVersion"), "needs 'sourceLanguageName' for its version")
            }
            NodeKind::Subprogram => {
                if fields.has("spFlags") {
                    self.note(Feature::SubprogramBooleans, false);
                } else {
                    fields.set("spFlags", Field::Int(fields.subprogram_flags));
                }
                let [flags, mut own_flags] = ["flags", "spFlags"].map(|name| fields.get(name).as_int().unwrap_or(0));
                if flags & OLD_MAIN_FLAG != 0 {
                    own_flags |= dwarf::SUBPROGRAM_MAIN;
                    fields.set("flags", Field::Int(flags & !OLD_MAIN_FLAG));
                    fields.set("spFlags", Field::Int(own_flags));
                }
                let is_fine = distinct || own_flags & dwarf::SUBPROGRAM_DEFINITION == 0;
                require(
                    is_fine || self.scratch.findings.had_obsolete_debug_info,
                    "must be 'distinct' if it is a definition",
                )
            }
            NodeKind::File => {
                if fields.get("checksumkind") == Field::Null && fields.has("checksumkind") {
                    fields.set("checksum", Field::Null);
                }
                let is_absent = |name| fields.get(name) == Field::Null;
                require(
                    is_absent("checksumkind") == is_absent("checksum"),
                    "needs 'checksumkind' and 'checksum' together",
                )
            }
            NodeKind::GlobalVariable => {
                require(!fields.has("name") || fields.get("name") != Field::Null, "cannot have an empty name")
            }
            NodeKind::GlobalVariableExpression if !fields.has("expr") => {
                let empty = self.add_node(Node { kind: NodeKind::Expression, distinct: false, fields: [].into() });
                fields.set("expr", Field::Node(empty));
                Ok(())
            }
            NodeKind::Enumerator => {
                let constants = &self.module.constants;
                let Some(value) = fields.get("value").as_constant().and_then(|value| constants.as_apint(value)) else {
                    return Ok(());
                };
                let is_unsigned = fields.get("isUnsigned") == Field::Int(1);
                let magnitude = if value.is_negative() { value.not() } else { value.clone() };
                let bits = (magnitude.active_bits() + u32::from(!is_unsigned)).max(64);
                fields.set("value", Field::Constant(constants.apint(value.sext(bits))));
                require(!is_unsigned || !value.is_negative(), "cannot be both unsigned and negative")
            }
            _ => Ok(()),
        }
    }

    /// The elements of a `DIExpression`, up to and with the `)`.
    fn expression_elements(&mut self) -> Result<Vec<Field>> {
        let mut elements = Vec::new();
        let mut last_operation = None;
        self.list(b')', |parser| {
            if !parser.cursor.peek().is_ascii_digit() {
                let known = |word| dwarf::OPERATIONS.value(word).or_else(|| dwarf::ENCODINGS.value(word));
                last_operation = Some(parser.keyword("an operation such as 'DW_OP_deref', or a number", known)?);
                elements.extend(last_operation);
                return Ok(());
            }
            let number = parser.number()?;
            // Until release 4, `plus` and `minus` had an operand, and a fragment was a `bit_piece`.
            let is_old = !parser.scratch.findings.dialect.saw_replacement(Feature::TypedPointers);
            let replacement: &[u64] = match last_operation.take().filter(|_| is_old) {
                Some(dwarf::OP_PLUS) => &[dwarf::OP_PLUS_UCONST, number],
                Some(dwarf::OP_MINUS) => &[dwarf::OP_CONSTU, number, dwarf::OP_MINUS],
                Some(dwarf::OP_BIT_PIECE) => &[dwarf::OP_FRAGMENT, number],
                _ => {
                    elements.push(number);
                    return Ok(());
                }
            };
            elements.pop();
            elements.extend(replacement);
            Ok(())
        })?;
        Ok(elements.into_iter().map(Field::Int).collect())
    }
}

//! The part of an assembler that is the same for all targets: statements, labels and directives.

use irkit_ir::Block;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Syntax;
use super::expression::{Sum, is_name_letter};
use super::frames::FrameState;
use crate::assembler::Assembler;
use crate::machine::SymbolRef;
use crate::{Result, Unsupported};

/// The most bytes that one directive may add.
const MAX_FILL: i64 = 1 << 28;

/// What assembly text says about a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Declaration {
    Defined,
    Global,
    Weak,
    Hidden,
    Protected,
    Function,
    Object,
    Size(u64),
}

fn is_numbered(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn refuse(statement: &str) -> Unsupported {
    Unsupported(format!("'{statement}' in assembly for an object file (-filetype=asm leaves it to an assembler)"))
}

/// Cuts text into instructions, directives and labels, which keep their colon.
pub fn statements(text: &str, comment: char) -> Vec<String> {
    let (mut all, mut current, mut letters) = (Vec::new(), String::new(), text.chars().chain(['\n']).peekable());
    while let Some(letter) = letters.next() {
        match letter {
            '"' => {
                current.push('"');
                while let Some(inner) = letters.next() {
                    current.push(inner);
                    match inner {
                        '\\' => current.extend(letters.next()),
                        '"' => break,
                        _ => {}
                    }
                }
            }
            '/' if letters.next_if_eq(&'*').is_some() => {
                while letters.next().is_some_and(|inner| inner != '*' || letters.next_if_eq(&'/').is_none()) {}
            }
            _ if letter == comment || letter == '/' && letters.peek() == Some(&'/') => {
                while letters.next_if(|&inner| inner != '\n').is_some() {}
            }
            ':' if current.trim().chars().all(is_name_letter) || current.trim().starts_with('"') => {
                all.push(format!("{}:", std::mem::take(&mut current).trim()))
            }
            '\n' | ';' => all
                .extend(Some(std::mem::take(&mut current).trim().to_owned()).filter(|statement| !statement.is_empty())),
            _ => current.push(letter),
        }
    }
    all
}

/// The mnemonic or the directive, and the rest.
pub fn split_word(statement: &str) -> (&str, &str) {
    statement.split_once(char::is_whitespace).map_or((statement, ""), |(word, rest)| (word, rest.trim()))
}

/// Cuts at the commas outside parentheses.
pub fn split_operands(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let fields = text.split(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && depth == 0
    });
    fields.filter(|_| !text.is_empty()).map(str::trim).collect()
}

fn unescape(quoted: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), quoted.strip_prefix('"')?.strip_suffix('"')?.as_bytes());
    while let Some(&byte) = rest.split_off_first() {
        let octal = rest.iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
        bytes.push(match byte {
            b'"' => return None,
            b'\\' if octal > 0 => rest.split_off(..octal)?.iter().fold(0u8, |all, digit| all << 3 | (digit - b'0')),
            b'\\' => *b"\n\t\r\\\""
                .get(b"ntr\\\"".iter().position(|known| Some(known) == rest.first()).inspect(|_| rest = &rest[1..])?)?,
            _ => byte,
        });
    }
    Some(bytes)
}

/// Some statements on their way to machine code.
pub struct Source<'a, 'b> {
    pub assembler: &'a mut Assembler<'b>,
    pub is_intel: bool,
    /// A prefix that stood alone, and belongs to the next instruction.
    pub prefix: Option<u8>,
    /// The conditions that an earlier instruction has given the next ones, in the target's form.
    pub conditions: u8,
    /// The values that wait for a place among the code, with their labels.
    pub literals: Vec<(Block, String)>,
    first_label: usize,
    syntax: &'a dyn Syntax,
    next_label: &'a mut usize,
    /// The symbols that were written into the text.
    named: Vec<(String, SymbolRef)>,
    /// By name. A numbered label is there as `1b` once it is defined, and as `1f` while it is awaited.
    labels: FxHashMap<String, Block>,
    functions: FxHashSet<String>,
    exported: FxHashSet<String>,
    frame: FrameState,
}

impl<'a, 'b> Source<'a, 'b> {
    pub(crate) fn new(
        assembler: &'a mut Assembler<'b>,
        syntax: &'a dyn Syntax,
        next_label: &'a mut usize,
        named: Vec<(String, SymbolRef)>,
        is_intel: bool,
    ) -> Self {
        Source {
            assembler,
            is_intel,
            prefix: None,
            conditions: 0,
            literals: Vec::new(),
            first_label: *next_label,
            syntax,
            next_label,
            named,
            labels: FxHashMap::default(),
            functions: FxHashSet::default(),
            exported: FxHashSet::default(),
            frame: FrameState::default(),
        }
    }

    pub fn new_label(&mut self) -> Block {
        *self.next_label += 1;
        Block::new(*self.next_label - 1)
    }

    /// The place in this code that a name stands for, if it does.
    pub fn label(&mut self, name: &str) -> Option<Block> {
        if let Some(&(_, SymbolRef::Block(block))) = self.named.iter().find(|known| known.0 == name) {
            return Some(block);
        }
        if name == "." {
            let here = self.new_label();
            self.assembler.bind(here);
            return Some(here);
        }
        if name.starts_with(|letter: char| letter.is_ascii_digit())
            && name.ends_with('f')
            && !self.labels.contains_key(name)
        {
            let label = self.new_label();
            self.labels.insert(name.into(), label);
        }
        self.labels.get(name).copied()
    }

    /// The same, unless the linker may put another definition in its place.
    pub fn fixed_label(&mut self, name: &str) -> Option<Block> {
        self.label(name).filter(|_| !self.exported.contains(name))
    }

    /// Whether a label is a block of the function around these statements.
    pub fn is_outside(&self, label: Block) -> bool {
        label.index() < self.first_label
    }

    /// Whether these statements say that a name is that of a function.
    pub fn is_function(&self, name: &str) -> bool {
        self.functions.contains(name)
    }

    fn outer_symbol(&self, name: &str) -> SymbolRef {
        let known = self.named.iter().find(|known| known.0 == name).map(|known| known.1);
        known.unwrap_or_else(|| self.assembler.symbols.spelled(name.trim_matches('"')))
    }

    /// What a relocation must name to reach a name.
    pub fn symbol(&mut self, name: &str) -> Option<SymbolRef> {
        let symbol = match name == "." || name.starts_with(|letter: char| letter.is_ascii_digit()) {
            true => SymbolRef::Block(self.label(name)?),
            false => self.outer_symbol(name),
        };
        if let SymbolRef::Block(block) = symbol {
            self.assembler.export(block, symbol);
        }
        Some(symbol)
    }

    /// Notes what is said about names, since an instruction may need that earlier.
    fn survey(&mut self, statements: &[String]) {
        let mut is_function_next = false;
        for statement in statements {
            match (statement.strip_suffix(':'), split_word(statement)) {
                (Some(name), _) if !is_numbered(name) => {
                    let label = self.new_label();
                    self.labels.insert(name.into(), label);
                    self.functions.extend(std::mem::take(&mut is_function_next).then(|| name.into()));
                }
                (_, (".thumb_func", _)) => is_function_next = true,
                (_, (".type", rest)) if rest.ends_with("function") => {
                    self.functions.extend(rest.split(',').next().map(|name| name.trim().into()))
                }
                (_, (".globl" | ".global" | ".weak", rest)) => {
                    self.exported.extend(rest.split(',').map(|name| name.trim().into()))
                }
                _ => {}
            }
        }
    }

    pub(crate) fn assemble(mut self, statements: &[String]) -> Result<()> {
        self.survey(statements);
        for statement in statements {
            let done = match statement.strip_suffix(':') {
                Some(number) if is_numbered(number) => {
                    let label = self.labels.remove(&format!("{number}f")).unwrap_or_else(|| self.new_label());
                    self.labels.insert(format!("{number}b"), label);
                    self.assembler.bind(label);
                    Some(())
                }
                Some(name) => {
                    let (label, symbol) = (self.labels[name], self.outer_symbol(name));
                    self.assembler.bind(label);
                    self.assembler.export(label, symbol);
                    if self.is_function(name) {
                        self.assembler.declare(symbol, Declaration::Function);
                    }
                    self.declare(name, Declaration::Defined)
                }
                None if statement.starts_with('.') => self.directive(statement),
                None => self.syntax.assemble(statement, &mut self),
            };
            done.ok_or_else(|| refuse(statement))?;
        }
        self.assembler.out().extend(self.prefix);
        self.syntax.finish(&mut self).ok_or_else(|| refuse(statements.last().map_or("", String::as_str)))?;
        if !self.frame.is_balanced() {
            return Err(refuse(".cfi_startproc without its end"));
        }
        let awaited = self
            .labels
            .keys()
            .filter(|name| name.strip_suffix('f').is_some_and(|number| !number.is_empty() && is_numbered(number)))
            .min();
        awaited.map_or(Ok(()), |name| Err(refuse(name)))
    }

    fn declare(&mut self, names: &str, declaration: Declaration) -> Option<()> {
        names.split(',').for_each(|name| self.assembler.declare(self.outer_symbol(name.trim()), declaration));
        Some(())
    }

    fn directive(&mut self, statement: &str) -> Option<()> {
        let (word, rest) = split_word(statement);
        let word = self.syntax.synonym(word);
        let number = |index: usize| Sum::parse(rest.split(',').nth(index)?)?.number();
        self.assembler.out().extend(self.prefix.take());
        match word {
            ".byte" => return self.words(rest, 1),
            ".short" | ".hword" | ".value" | ".2byte" => return self.words(rest, 2),
            ".long" | ".int" | ".4byte" => return self.words(rest, 4),
            ".quad" | ".8byte" => return self.words(rest, 8),
            ".globl" | ".global" => return self.declare(rest, Declaration::Global),
            ".weak" => return self.declare(rest, Declaration::Weak),
            ".hidden" => return self.declare(rest, Declaration::Hidden),
            ".protected" => return self.declare(rest, Declaration::Protected),
            ".type" => {
                let (name, kind) = rest.split_once(',')?;
                let kinds = [("function", Declaration::Function), ("object", Declaration::Object)];
                return self.declare(name, kinds.iter().find(|known| kind.trim().get(1..) == Some(known.0))?.1);
            }
            ".ascii" | ".asciz" | ".string" => {
                self.assembler.out().extend(unescape(rest)?.into_iter().chain((word != ".ascii").then_some(0)))
            }
            ".zero" | ".skip" | ".space" | ".fill" => {
                let fill = match word {
                    ".fill" => number(1).filter(|&size| size == 1).and(number(2))?,
                    _ if rest.contains(',') => number(1)?,
                    _ => 0,
                };
                self.assembler.out().extend(std::iter::repeat_n(
                    fill as u8,
                    number(0).filter(|count| (0..MAX_FILL).contains(count))? as usize,
                ));
            }
            ".p2align" | ".balign" | ".align" => {
                let log2 = if word == ".p2align" {
                    number(0)?
                } else {
                    number(0).filter(|bytes| bytes.count_ones() == 1)?.trailing_zeros().into()
                };
                self.assembler.align(u8::try_from(log2).ok().filter(|&log2| log2 <= 16)?, self.syntax.padding());
            }
            ".intel_syntax" | ".att_syntax" => self.is_intel = word == ".intel_syntax",
            ".size" => return self.size(rest),
            // These only inform other tools.
            ".file" | ".ident" | ".extern" | ".local" | ".cfi_sections" => {}
            ".thumb_func" => {}
            _ if let Some(name) = word.strip_prefix(".cfi_") => {
                let event = self.frame.event(name, rest, self.syntax)?;
                self.assembler.unwind(event);
            }
            _ => return self.syntax.assemble(statement, self),
        }
        Some(())
    }

    /// Follows `.size NAME, VALUE`, where the value is a number or the distance between two labels.
    fn size(&mut self, operands: &str) -> Option<()> {
        let (name, value) = operands.split_once(',')?;
        let (symbol, (sum, minus)) = (self.outer_symbol(name.trim()), Sum::parse_difference(value)?);
        match (sum.symbol, minus) {
            (None, None) => self.assembler.declare(symbol, Declaration::Size(sum.offset.try_into().ok()?)),
            (Some(end), Some(start)) => {
                let ends = [self.label(start)?, self.label(end)?];
                self.assembler.declare_size(symbol, ends, sum.offset);
            }
            _ => return None,
        }
        Some(())
    }

    /// Appends words of data, with commas between their values.
    pub fn words(&mut self, values: &str, size: u8) -> Option<()> {
        for value in values.split(',') {
            let (sum, minus) = Sum::parse_difference(value).filter(|parsed| parsed.0.variant.is_none())?;
            let (origin, kind) = match minus {
                Some(name) => (Some(self.label(name)?), self.syntax.distance_relocation(size)),
                None => (None, self.syntax.word_relocation(size)),
            };
            let target = match sum.symbol {
                Some(name) => Some((kind?, self.symbol(name)?)),
                None => None,
            };
            let held = if target.is_none() || self.syntax.holds_addends() { sum.offset } else { 0 };
            let mut bytes = held.to_le_bytes()[..size.into()].to_vec();
            if self.assembler.symbols.module.data_layout.big_endian {
                bytes.reverse();
            }
            self.assembler.out().extend(bytes);
            self.assembler.mark_data(size.into(), None);
            if let Some((kind, symbol)) = target {
                self.assembler.relocate(size.into(), kind, symbol, sum.offset);
                origin.inspect(|&origin| self.assembler.count_from(origin));
            }
        }
        Some(())
    }
}

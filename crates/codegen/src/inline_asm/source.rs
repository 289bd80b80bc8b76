//! The part of an assembler that is the same for all targets: statements, labels, directives and sections.

use irkit_ir::{Block, Symbol};
use rustc_hash::FxHashMap;

use super::Syntax;
use super::expression::{Sum, is_name_letter};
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
}

fn refuse(statement: &str) -> Unsupported {
    Unsupported(format!("'{statement}' in assembly for an object file (-filetype=asm leaves it to an assembler)"))
}

/// Cuts text into instructions, directives and labels, which keep their colon.
pub(crate) fn statements(text: &str, comment: char) -> Vec<String> {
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

fn split_word(statement: &str) -> (&str, &str) {
    statement.split_once(char::is_whitespace).map_or((statement, ""), |(word, rest)| (word, rest.trim()))
}

/// A section's name, and the letters of its flags if they are given.
pub(crate) type SectionChoice = (String, Option<String>);

/// Sorts the statements of a module's assembly into their sections.
pub(crate) fn sections(statements: Vec<String>) -> Vec<(SectionChoice, Vec<String>)> {
    let mut all = vec![((".text".to_owned(), None), Vec::new())];
    let (mut current, mut previous, mut stack, mut dialect) = (0, 0, Vec::new(), None);
    for statement in statements {
        let (word, rest) = split_word(&statement);
        let mut fields = rest.split(',').map(|field| field.trim().trim_matches('"'));
        let name = match word {
            ".text" | ".data" | ".bss" => word,
            ".section" | ".pushsection" => fields.next().unwrap_or_default(),
            ".popsection" | ".previous" => {
                (current, previous) =
                    if word == ".previous" { (previous, current) } else { stack.pop().unwrap_or_default() };
                all[current].1.extend(dialect.clone());
                continue;
            }
            _ => {
                dialect = if word.ends_with("_syntax") { Some(statement.clone()) } else { dialect };
                all[current].1.push(statement);
                continue;
            }
        };
        stack.extend((word == ".pushsection").then_some((current, previous)));
        let known = all.iter().position(|section| section.0.0 == name);
        all.extend(
            known
                .is_none()
                .then(|| ((name.to_owned(), fields.next().filter(|_| word != name).map(str::to_owned)), Vec::new())),
        );
        (previous, current) = (current, known.unwrap_or(all.len() - 1));
        all[current].1.extend(dialect.clone());
    }
    all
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
    syntax: &'a dyn Syntax,
    next_label: &'a mut usize,
    /// The symbols that were written into the text.
    named: Vec<(String, SymbolRef)>,
    /// By name. A numbered label is there as `1b` once it is defined, and as `1f` while it is awaited.
    labels: FxHashMap<String, Block>,
}

impl<'a, 'b> Source<'a, 'b> {
    pub(crate) fn new(
        assembler: &'a mut Assembler<'b>,
        syntax: &'a dyn Syntax,
        next_label: &'a mut usize,
        named: Vec<(String, SymbolRef)>,
        is_intel: bool,
    ) -> Self {
        Source { assembler, is_intel, prefix: None, syntax, next_label, named, labels: FxHashMap::default() }
    }

    fn new_label(&mut self) -> Block {
        *self.next_label += 1;
        Block::new(*self.next_label - 1)
    }

    /// The place in this code that a name stands for, if it does.
    pub fn label(&mut self, name: &str) -> Option<Block> {
        if let Some(&(_, SymbolRef::Block(block))) = self.named.iter().find(|known| known.0 == name) {
            return Some(block);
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

    fn outer_symbol(&self, name: &str) -> SymbolRef {
        let known = self.named.iter().find(|known| known.0 == name).map(|known| known.1);
        known.unwrap_or_else(|| self.assembler.symbols.external(Symbol::new(name.trim_matches('"'))))
    }

    /// What a relocation must name to reach a name.
    pub fn symbol(&mut self, name: &str) -> Option<SymbolRef> {
        let symbol = match name.starts_with(|letter: char| letter.is_ascii_digit()) {
            true => SymbolRef::Block(self.label(name)?),
            false => self.outer_symbol(name),
        };
        if let SymbolRef::Block(block) = symbol {
            self.assembler.export(block, symbol);
        }
        Some(symbol)
    }

    pub(crate) fn assemble(mut self, statements: &[String]) -> Result<()> {
        let is_numbered = |name: &str| name.bytes().all(|byte| byte.is_ascii_digit());
        for name in
            statements.iter().filter_map(|statement| statement.strip_suffix(':')).filter(|name| !is_numbered(name))
        {
            let label = self.new_label();
            self.labels.insert(name.into(), label);
        }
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
                    self.declare(name, Declaration::Defined)
                }
                None if statement.starts_with('.') => self.directive(statement),
                None => self.syntax.assemble(statement, &mut self),
            };
            done.ok_or_else(|| refuse(statement))?;
        }
        self.assembler.out().extend(self.prefix);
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
        let number = |index: usize| Sum::parse(rest.split(',').nth(index)?)?.number();
        self.assembler.out().extend(self.prefix.take());
        match word {
            ".byte" => return self.words(rest, 1),
            ".short" | ".value" | ".2byte" => return self.words(rest, 2),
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
            ".zero" | ".skip" | ".space" => {
                let fill = if rest.contains(',') { number(1)? } else { 0 };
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
            // These only inform other tools.
            ".size" | ".file" | ".ident" | ".extern" => {}
            _ => return None,
        }
        Some(())
    }

    fn words(&mut self, values: &str, size: u8) -> Option<()> {
        for value in values.split(',') {
            let sum = Sum::parse(value).filter(|sum| sum.variant.is_none())?;
            let mut bytes = sum.number().unwrap_or(0).to_le_bytes()[..size.into()].to_vec();
            if self.assembler.symbols.module.data_layout.big_endian {
                bytes.reverse();
            }
            self.assembler.out().extend(bytes);
            if let Some(name) = sum.symbol {
                let (kind, symbol) = (self.syntax.word_relocation(size)?, self.symbol(name)?);
                self.assembler.relocate(size.into(), kind, symbol, sum.offset);
            }
        }
        Some(())
    }
}

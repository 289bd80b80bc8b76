//! The part of an assembler that is the same for all targets: statements, labels and directives.

use irkit_ir::{Block, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Syntax;
use super::expression::{Sum, is_name_letter};
use super::frames::FrameState;
use crate::encode::assembler::Assembler;
use crate::machine::SymbolRef;
use crate::{Result, Unsupported};

/// What assembly text says about a name.
#[derive(Clone, Copy)]
pub enum Declaration {
    Defined,
    /// It is another name plus a number.
    Alias(SymbolRef, i64),
    Common {
        size: u64,
        align: u64,
    },
    Global,
    Weak,
    Hidden,
    Protected,
    Function,
    Object,
    IndirectFunction,
    Size(u64),
    /// The linker knows it as `NAME@VERSION` too, or only so.
    Version {
        name: Symbol,
        replaces: bool,
    },
}

impl Declaration {
    /// Definitions come first, since they set a binding, and versions last, since they copy it.
    pub fn rank(self) -> u8 {
        match self {
            Declaration::Defined | Declaration::Common { .. } => 0,
            Declaration::Alias(..) => 1,
            Declaration::Weak => 3,
            Declaration::Version { .. } => 4,
            _ => 2,
        }
    }
}

#[rustfmt::skip]
const DATA_DIRECTIVES: &[&str] = &[
    ".byte", ".short", ".hword", ".value", ".2byte", ".long", ".int", ".4byte", ".quad", ".8byte", ".ascii", ".asciz",
    ".string", ".zero", ".skip", ".space", ".fill", ".nops", ".float", ".single", ".double", ".uleb128", ".sleb128",
    ".incbin",
];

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

/// Some statements on their way to machine code.
pub struct Source<'a, 'b> {
    pub assembler: &'a mut Assembler<'b>,
    pub is_intel: bool,
    /// The section is not for code, so alignment pads with zeros.
    pub(crate) is_data: bool,
    /// A prefix that stood alone, and belongs to the next instruction.
    pub prefix: Option<u8>,
    /// The conditions that an earlier instruction has given the next ones, in the target's form.
    pub conditions: u8,
    /// The values that wait for a place among the code, with their labels.
    pub literals: Vec<(Block, String)>,
    first_label: usize,
    pub(super) syntax: &'a dyn Syntax,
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
            is_data: false,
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
                (_, (word, _)) if self.syntax.marks_function(word) => is_function_next = true,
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
            _ if DATA_DIRECTIVES.contains(&word) => return self.data(word, rest),
            ".globl" | ".global" => return self.declare(rest, Declaration::Global),
            ".weak" => return self.declare(rest, Declaration::Weak),
            ".hidden" => return self.declare(rest, Declaration::Hidden),
            ".protected" => return self.declare(rest, Declaration::Protected),
            ".type" => {
                let (name, kind) = rest.split_once(',')?;
                return match kind.trim().trim_matches(['@', '%', '#', '"']) {
                    "function" | "STT_FUNC" => self.declare(name, Declaration::Function),
                    "object" | "STT_OBJECT" => self.declare(name, Declaration::Object),
                    "gnu_indirect_function" | "STT_GNU_IFUNC" => self.declare(name, Declaration::IndirectFunction),
                    other => matches!(other, "notype" | "STT_NOTYPE").then_some(()),
                };
            }
            ".set" => {
                let (name, value) = rest.split_once(',')?;
                let sum = Sum::parse(value).filter(|sum| sum.variant.is_none())?;
                let target = sum.symbol.filter(|target| !target.starts_with(|letter: char| letter.is_ascii_digit()))?;
                return self.declare(name, Declaration::Alias(self.outer_symbol(target), sum.offset));
            }
            ".comm" => {
                let align = if rest.split(',').count() > 2 { number(2)? } else { 1 };
                let align = u64::try_from(align).ok().filter(|align| align.is_power_of_two())?;
                let common = Declaration::Common { size: number(1)?.try_into().ok()?, align };
                return self.declare(rest.split(',').next()?, common);
            }
            ".symver" => {
                let (own, versioned, replaces) = match split_operands(rest)[..] {
                    [own, versioned] => (own, versioned, versioned.contains("@@@")),
                    [own, versioned, "remove"] => (own, versioned, true),
                    _ => return None,
                };
                let name = Symbol::new(Some(versioned.trim_matches('"')).filter(|name| name.contains('@'))?);
                return self.declare(own, Declaration::Version { name, replaces });
            }
            ".p2align" | ".balign" | ".align" => {
                let log2 = if word == ".p2align" {
                    number(0)?
                } else {
                    number(0).filter(|bytes| bytes.count_ones() == 1)?.trailing_zeros().into()
                };
                let pad: fn(&mut Vec<u8>, usize) = match number(1) {
                    Some(0) => |out, count| out.resize(out.len() + count, 0),
                    None if self.is_data => |out, count| out.resize(out.len() + count, 0),
                    Some(0xcc) => |out, count| out.resize(out.len() + count, 0xcc),
                    None | Some(0x90) if !self.is_data => self.syntax.padding(),
                    _ => return None,
                };
                self.assembler.align(u8::try_from(log2).ok().filter(|&log2| log2 <= 16)?, pad);
            }
            ".intel_syntax" | ".att_syntax" => self.is_intel = word == ".intel_syntax",
            ".size" => return self.size(rest),
            // These only inform other tools.
            ".file" | ".ident" | ".extern" | ".cfi_sections" => {}
            _ if self.syntax.marks_function(word) => {}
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
}

//! Configurations in Python. One that has only imports, assignments, appends and `if` is followed here, which needs no
//! Python. At the first other statement all that is thrown away, and the [`Interpreter`] evaluates the whole file.

mod expression;
mod interpreter;
mod tokens;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::Config;
use crate::config::Shell;
use crate::discovery::read_text;
use crate::pattern::Substitution;
use expression::{Value, evaluate};
pub use interpreter::Interpreter;
use tokens::Token::{Sign, Word};
use tokens::{Statement, Token};

/// Limits blocks within blocks and files that load files alike.
const MAX_DEPTH: usize = 50;

/// Modules that do nothing when they are imported, and that `expression` knows by these names.
const MODULES: [&str; 8] = ["os", "os.path", "sys", "shutil", "lit", "lit.formats", "lit.util", "lit.llvm"];
/// Attributes that lit acts on, but only as Python hands them over.
const LEFT_TO_PYTHON: [&str; 4] =
    ["config.environment", "config.standalone_tests", "config.test_retry_attempts", "config.limit_to_features"];

/// What the file makes of a configuration, or else the line that cannot be followed.
pub fn follow(file: &Path, config: &Config) -> Result<Result<Config, String>> {
    let (mut config, source) = (config.clone(), read_text(file)?);
    let followed = Scope { config: &mut config, variables: BTreeMap::new(), depth: 0 }.load(file, &source);
    Ok(followed.map(|()| config).map_err(|line| {
        let text = source.lines().nth(line - 1).unwrap_or_default().trim();
        format!("{}:{line}: `{text}` needs Python", file.display())
    }))
}

pub struct Scope<'a> {
    config: &'a mut Config,
    /// Also the attributes of `config` that mean nothing to lit.
    variables: BTreeMap<String, Value>,
    depth: usize,
}

impl Scope<'_> {
    /// The error is the line that cannot be followed.
    fn load(&mut self, file: &Path, source: &str) -> Result<(), usize> {
        let outer = self.variables.insert("__file__".into(), Value::path(file));
        self.block(&tokens::statements(source))?;
        self.variables.extend(outer.map(|outer| ("__file__".into(), outer)));
        Ok(())
    }

    fn block(&mut self, mut statements: &[Statement]) -> Result<(), usize> {
        self.depth += 1;
        // Whether a branch of the current `if` has been taken. `None` before the first statement.
        let mut is_taken = None;
        while let Some((head, rest)) = statements.split_first() {
            let (body, rest) =
                rest.split_at(rest.iter().take_while(|next| next.indentation > head.indentation).count());
            statements = rest;
            let condition = match head.tokens.as_slice() {
                _ if self.depth > MAX_DEPTH => None,
                [Word(keyword), .., Sign(':')] if is_taken == Some(true) && ["elif", "else"].contains(&&**keyword) => {
                    continue;
                }
                [Word(keyword), Sign(':')] if keyword == "else" => is_taken.map(|_| true),
                [Word(keyword), test @ .., Sign(':')]
                    if keyword == "if" || (keyword == "elif" && is_taken.is_some()) =>
                {
                    evaluate(test, self).map(|value| value.is_true())
                }
                tokens => self.statement(tokens).map(|()| false),
            };
            is_taken = condition;
            if condition.ok_or(head.line)? {
                self.block(body)?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn statement(&mut self, tokens: &[Token]) -> Option<()> {
        match tokens {
            [Token::Text(_)] => Some(()),
            [Word(keyword)] if keyword == "pass" => Some(()),
            [Word(keyword), modules @ ..] if keyword == "import" => {
                let is_known = |token: &Token| matches!(token, Word(name) if MODULES.contains(&&**name));
                modules.iter().all(|token| *token == Sign(',') || is_known(token)).then_some(())
            }
            [Word(keyword), Word(module), _, Word(name)] if keyword == "from" => {
                matches!((&**module, &**name), ("lit.formats", "ShTest") | ("lit.llvm", "llvm_config")).then_some(())
            }
            [Word(name), Sign('='), value @ ..] => self.set(name, evaluate(value, self)?),
            [Word(name), Sign('+' | '|'), Sign('='), value @ ..] => {
                self.set(name, self.changeable(name)?.plus(evaluate(value, self)?)?)
            }
            [Word(table), Sign('['), Token::Text(key), Sign(']'), Sign('='), value @ ..]
                if table == "config.environment" =>
            {
                let value = evaluate(value, self)?.text()?;
                self.config.environment.insert(key.clone(), Some(value));
                Some(())
            }
            [Word(name), Sign('('), arguments @ ..] => self.call(name, expression::arguments(arguments, self)?),
            _ => None,
        }
    }

    fn call(&mut self, name: &str, arguments: Vec<Value>) -> Option<()> {
        let (object, method) = name.rsplit_once('.')?;
        match (object, method, arguments.as_slice()) {
            ("lit_config", "load_config", [_, Value::Text(file)]) => {
                return self.load(Path::new(file), &read_text(Path::new(file)).ok()?).ok();
            }
            ("llvm_config", "with_environment", [Value::Text(key), value, append @ ..]) => {
                let mut value = value.text().or_else(|| Some(value.clone().texts()?.join(":")))?;
                if append.first().is_some_and(Value::is_true) {
                    value.extend(self.entry("config.environment", key)?.map(|old| format!(":{old}")));
                }
                self.config.environment.insert(key.clone(), Some(value));
                return Some(());
            }
            _ => {}
        }
        let mut items = self.changeable(object)?.items()?;
        match (method, arguments.as_slice()) {
            ("append" | "add", [item]) => items.push(item.clone()),
            ("extend" | "update", [Value::List(more)]) => items.extend_from_slice(more),
            ("insert", [Value::Number(index), item]) => items.insert(items.len().min(*index as usize), item.clone()),
            ("remove" | "discard", [item]) => items.retain(|other| other != item),
            _ => return None,
        }
        self.set(object, Value::List(items))
    }

    /// Lists are copied here and shared in Python, so one that may have two names cannot be changed in place.
    fn changeable(&self, name: &str) -> Option<Value> {
        let value = self.get(name)?;
        let is_shared = matches!(value, Value::List(_)) && self.variables.values().any(|other| *other == value);
        (!is_shared).then_some(value)
    }

    fn get(&self, name: &str) -> Option<Value> {
        let config = &self.config;
        let pair = |substitution: &Substitution| Value::list([&substitution.pattern_text(), &substitution.value]);
        Some(match name {
            "True" => Value::Flag(true),
            "False" => Value::Flag(false),
            // `config` is passed to `load_config`, which needs no value for it.
            "None" | "config" => Value::None,
            "os.pathsep" | "os.path.pathsep" => Value::Text(":".into()),
            "sys.platform" => Value::Text(std::env::consts::OS.replace("macos", "darwin")),
            "llvm_config.use_lit_shell" if std::env::var_os("LIT_USE_INTERNAL_SHELL").is_none() => Value::Flag(false),
            "config.name" => Value::Text(config.name.clone()),
            "config.target_triple" => Value::Text(config.target_triple.clone()),
            "config.suffixes" => Value::list(&config.suffixes),
            "config.excludes" => Value::list(&config.excludes),
            "config.available_features" => Value::list(&config.features),
            "config.substitutions" if !config.substitutions.iter().any(|own| own.has_groups) => {
                Value::List(config.substitutions.iter().map(pair).collect())
            }
            "config.test_source_root" => Value::path(&config.source_root),
            "config.test_exec_root" => Value::path(config.exec_root.as_ref().unwrap_or(&config.source_root)),
            // Unless a file has chosen others, these are irkit's.
            "config.targets" | "config.root.targets" if !config.has_python_state => {
                let names = [
                    ("x86", "X86"),
                    ("aarch64", "AArch64"),
                    ("riscv", "RISCV"),
                    ("systemz", "SystemZ"),
                    ("arm", "ARM"),
                ];
                let is_registered =
                    |name: &&(&str, &str)| config.features.contains(&format!("{}-registered-target", name.0));
                Value::List(names.iter().filter(is_registered).map(|name| Value::Text(name.1.into())).collect())
            }
            name => return self.variables.get(name).cloned(),
        })
    }

    /// `None` if there is no such table, and `Some(None)` if it lacks the key.
    fn entry(&self, table: &str, key: &str) -> Option<Option<String>> {
        match table {
            "os.environ" => Some(std::env::var(key).ok()),
            "config.environment" => {
                Some(self.config.environment.get(key).cloned().unwrap_or_else(|| std::env::var(key).ok()))
            }
            "lit_config.params" => Some(self.config.parameters.get(key).cloned()),
            _ => None,
        }
    }

    fn set(&mut self, name: &str, value: Value) -> Option<()> {
        let config = &mut *self.config;
        let substitution = |pair: Value| match pair.texts()?.as_slice() {
            [name, value] => Substitution::pattern(name, value).ok(),
            _ => None,
        };
        match (name, value) {
            ("config.name", value) => config.name = value.text()?,
            ("config.target_triple", value) => config.target_triple = value.text()?,
            ("config.suffixes", value) => config.suffixes = value.texts()?,
            ("config.excludes", value) => config.excludes = value.texts()?,
            ("config.available_features", value) => config.features = value.texts()?.into_iter().collect(),
            ("config.substitutions", value) => {
                config.substitutions = value.items()?.into_iter().map(substitution).collect::<Option<_>>()?;
            }
            ("config.test_source_root" | "config.test_exec_root", Value::None) => {}
            ("config.test_source_root", value) => config.source_root = value.text()?.into(),
            ("config.test_exec_root", value) => config.exec_root = Some(std::path::absolute(value.text()?).ok()?),
            ("config.test_format", Value::ShellFormat { is_internal }) => {
                (config.shell, config.foreign_format) = (Shell { is_internal, ..Shell::default() }, None);
            }
            ("config.unsupported", value) => config.unsupported = value.is_true(),
            ("config.pipefail", value) => config.ignores_pipe_failures = !value.is_true(),
            ("config.recursiveExpansionLimit", Value::Number(limit)) => config.expansion_limit = Some(limit as usize),
            ("lit_config.maxIndividualTestTime", Value::Number(seconds)) => config.timeout = Some(seconds),
            ("config.test_format" | "config.targets" | "config.recursiveExpansionLimit", _) => return None,
            _ if LEFT_TO_PYTHON.contains(&name) || name.strip_prefix("config.").unwrap_or(name).contains('.') => {
                return None;
            }
            (_, value) => drop(self.variables.insert(name.into(), value)),
        }
        Some(())
    }
}

//! Following a `lit.cfg.py` without Python: imports, assignments, appends and `if`. Any other statement is named in a
//! warning and passed over, together with its block.

mod expression;
mod tokens;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::Config;
use crate::discovery::read_text;
use crate::substitute::Substitution;
use expression::{Value, evaluate};
use tokens::Token::{Sign, Word};
use tokens::{Statement, Token};

/// Limits blocks within blocks and files that load files alike.
const MAX_DEPTH: usize = 50;

pub fn apply(file: &Path, config: &mut Config, warnings: &mut Vec<String>) -> Result<()> {
    Scope { config, warnings, variables: BTreeMap::new(), depth: 0 }.load(file)
}

pub struct Scope<'a> {
    config: &'a mut Config,
    warnings: &'a mut Vec<String>,
    /// Also the attributes of `config` that mean nothing to lit.
    variables: BTreeMap<String, Value>,
    depth: usize,
}

impl Scope<'_> {
    fn load(&mut self, file: &Path) -> Result<()> {
        let source = read_text(file)?;
        let outer = self.variables.insert("__file__".into(), Value::path(file));
        for line in self.block(&tokens::statements(&source)) {
            let text = source.lines().nth(line - 1).unwrap_or_default().trim();
            self.warnings
                .push(format!("{}:{line}: cannot follow this Python, so it is ignored: {text}", file.display()));
        }
        self.variables.extend(outer.map(|outer| ("__file__".into(), outer)));
        Ok(())
    }

    /// Returns the lines that could not be followed.
    fn block(&mut self, mut statements: &[Statement]) -> Vec<usize> {
        self.depth += 1;
        // Whether a branch of the current `if` has been taken. `None` if that is not known.
        let (mut skipped, mut is_taken) = (Vec::new(), None);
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
            match condition {
                Some(true) => skipped.extend(self.block(body)),
                Some(false) => {}
                None => skipped.push(head.line),
            }
        }
        self.depth -= 1;
        skipped
    }

    fn statement(&mut self, tokens: &[Token]) -> Option<()> {
        match tokens {
            [Token::Text(_)] => Some(()),
            [Word(keyword), ..] if ["import", "from", "pass"].contains(&&**keyword) => Some(()),
            [Word(name), Sign('='), value @ ..] => self.set(name, evaluate(value, self)?),
            [Word(name), Sign('+' | '|'), Sign('='), value @ ..] => {
                self.set(name, self.get(name)?.plus(evaluate(value, self)?)?)
            }
            [Word(table), Sign('['), Token::Text(key), Sign(']'), Sign('='), value @ ..]
                if table == "config.environment" =>
            {
                let value = evaluate(value, self)?.text()?;
                self.config.environment.insert(key.clone(), value);
                Some(())
            }
            [Word(name), Sign('('), arguments @ ..] => self.call(name, expression::arguments(arguments, self)?),
            _ => None,
        }
    }

    fn call(&mut self, name: &str, arguments: Vec<Value>) -> Option<()> {
        let (object, method) = name.rsplit_once('.')?;
        match (object, method, arguments.as_slice()) {
            ("lit_config", "load_config", [_, Value::Text(file)]) => return self.load(Path::new(file)).ok(),
            ("llvm_config", "with_environment", [Value::Text(key), value, append @ ..]) => {
                let mut value = value.text().or_else(|| Some(value.clone().texts()?.join(":")))?;
                if append.first().is_some_and(Value::is_true) {
                    value.extend(self.entry("config.environment", key)?.map(|old| format!(":{old}")));
                }
                self.config.environment.insert(key.clone(), value);
                return Some(());
            }
            // FileCheck, `not` and `count` are on the path already.
            ("llvm_config", "use_default_substitutions", []) => return Some(()),
            _ => {}
        }
        let mut items = self.get(object)?.items()?;
        match (method, arguments.as_slice()) {
            ("append" | "add", [item]) => items.push(item.clone()),
            ("extend" | "update", [Value::List(more)]) => items.extend_from_slice(more),
            ("insert", [Value::Number(index), item]) => items.insert(items.len().min(*index as usize), item.clone()),
            ("remove" | "discard", [item]) => items.retain(|other| other != item),
            _ => return None,
        }
        self.set(object, Value::List(items))
    }

    fn get(&self, name: &str) -> Option<Value> {
        let config = &self.config;
        let pair = |substitution: &Substitution| Value::list([&substitution.name, &substitution.value]);
        Some(match name.replace("config.root.", "config.").as_str() {
            "True" => Value::Flag(true),
            "False" => Value::Flag(false),
            // `config` is passed to `load_config`, which needs no value for it.
            "None" | "config" => Value::None,
            "os.pathsep" | "os.path.pathsep" => Value::Text(":".into()),
            "sys.platform" => Value::Text(std::env::consts::OS.replace("macos", "darwin")),
            "llvm_config.use_lit_shell" => Value::Flag(false),
            "config.name" => Value::Text(config.name.clone()),
            "config.target_triple" => Value::Text(config.target_triple.clone()),
            "config.suffixes" => Value::list(&config.suffixes),
            "config.excludes" => Value::list(&config.excludes),
            "config.available_features" => Value::list(&config.features),
            "config.substitutions" => Value::List(config.substitutions.iter().map(pair).collect()),
            "config.test_source_root" => Value::path(&config.source_root),
            "config.test_exec_root" => Value::path(config.exec_root.as_ref().unwrap_or(&config.source_root)),
            "config.targets" => {
                let names = [("x86", "X86"), ("systemz", "SystemZ"), ("arm", "ARM")];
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
            "config.environment" => Some(self.config.environment.get(key).cloned().or(std::env::var(key).ok())),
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
            ("config.test_format", value) => (value == Value::ShellFormat).then_some(())?,
            ("config.unsupported", value) => config.unsupported = value.is_true(),
            ("config.pipefail", value) => config.ignores_pipe_failures = !value.is_true(),
            ("config.recursiveExpansionLimit", Value::Number(limit)) => config.expansion_limit = Some(limit as usize),
            ("lit_config.maxIndividualTestTime", Value::Number(seconds)) => config.timeout = Some(seconds),
            (_, value) => drop(self.variables.insert(name.into(), value)),
        }
        Some(())
    }
}

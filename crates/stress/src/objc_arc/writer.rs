//! The text of a function, with its variables in SSA form and the clean-ups of its open scopes.

use std::ops::Range;

/// What an open scope has to give up.
#[derive(Clone, PartialEq)]
pub enum Held {
    /// A strong variable that is in a register, by its current value.
    Value {
        value: String,
        is_precise: bool,
        is_mutable: bool,
    },
    /// A strong variable that is in memory, by its address.
    Slot(String),
    /// The field of a block literal, which nothing assigns to.
    Capture(String),
    Weak(String),
    Block(String),
    Pool(String),
}

/// A block that jumps to a join, and the variables at its end.
pub struct Edge(String, Vec<Held>);

pub struct Writer {
    pub random: fastrand::Rng,
    /// The numbers of the functions that this one may call.
    pub callees: Range<usize>,
    pub throws: bool,
    pub attaches_calls: bool,
    /// Outermost first.
    pub held: Vec<Held>,
    /// For each open loop, how much was held before it, the block after it, and the edges to that.
    pub loops: Vec<(usize, String, Vec<Edge>)>,
    lines: Vec<String>,
    slots: Vec<String>,
    block: String,
    names: usize,
}

impl Writer {
    pub fn new(random: fastrand::Rng, callees: Range<usize>, throws: bool, attaches_calls: bool) -> Self {
        let (held, loops, lines, slots) = Default::default();
        Self { random, callees, throws, attaches_calls, held, loops, lines, slots, block: "%entry".into(), names: 0 }
    }

    pub fn into_text(self) -> String {
        [vec!["entry:".into()], self.slots, self.lines].concat().join("\n")
    }

    pub fn size(&self) -> usize {
        self.lines.iter().filter(|line| !line.ends_with(':')).count()
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub fn line(&mut self, text: String) {
        self.lines.push(text);
    }

    pub fn value(&mut self, text: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {text}"));
        name
    }

    pub fn slot(&mut self, ty: &str) -> String {
        let name = self.name();
        self.slots.push(format!("{name} = alloca {ty}, align 8"));
        name
    }

    pub fn start(&mut self, block: &str) {
        self.line(format!("{}:", &block[1..]));
        self.block = block.into();
    }

    /// Ends the block, and starts the one for a true condition. Returns the other.
    pub fn branch(&mut self, condition: &str) -> String {
        let (taken, other) = (self.name(), self.name());
        self.line(format!("br i1 {condition}, label {taken}, label {other}"));
        self.start(&taken);
        other
    }

    pub fn jump(&mut self, target: &str) -> Edge {
        self.line(format!("br label {target}"));
        Edge(self.block.clone(), self.held.clone())
    }

    /// Starts a block, with a phi for each variable that differs between its edges.
    pub fn join(&mut self, block: &str, edges: &[Edge]) {
        self.start(block);
        self.held = edges[0].1.clone();
        for index in 0..self.held.len() {
            if edges.iter().any(|edge| edge.1[index] != self.held[index]) {
                let phi = self.value(phi(edges, index));
                self.set(index, phi);
            }
        }
    }

    /// Writes a loop. `body` returns the condition to go around again.
    pub fn repeat(&mut self, body: impl FnOnce(&mut Self) -> String) {
        let (header, exit) = (self.name(), self.name());
        let entry = self.jump(&header);
        self.start(&header);
        let mut phis = Vec::new();
        for index in 0..self.held.len() {
            if matches!(self.held[index], Held::Value { is_mutable: true, .. }) {
                phis.push((index, self.lines.len()));
                let phi = self.value(String::new());
                self.set(index, phi);
            }
        }
        self.loops.push((self.held.len(), exit.clone(), Vec::new()));
        let again = body(self);
        let mut exits = self.loops.pop().expect("the loop is open").2;
        let latch = Edge(self.block.clone(), self.held.clone());
        let edges = if self.random.bool() {
            self.line(format!("br i1 {again}, label {header}, label {exit}"));
            [entry, Edge(latch.0.clone(), latch.1.clone())]
        } else {
            let split = self.name();
            self.line(format!("br i1 {again}, label {split}, label {exit}"));
            self.start(&split);
            [entry, self.jump(&header)]
        };
        phis.into_iter().for_each(|(index, line)| self.lines[line] += &phi(&edges, index));
        exits.push(latch);
        self.join(&exit, &exits);
    }

    /// Gives a variable in a register another value.
    pub fn set(&mut self, index: usize, new: String) {
        if let Held::Value { value, .. } = &mut self.held[index] {
            *value = new;
        }
    }

    pub fn release(&mut self, value: &str, is_precise: bool) {
        let mark = if is_precise { "" } else { ", !clang.imprecise_release !0" };
        self.line(format!("call void @$release(ptr {value}){mark}"));
    }

    /// Writes the clean-ups of all but the outermost `kept` scopes, and leaves them open.
    pub fn clean_up(&mut self, kept: usize) {
        for index in (kept..self.held.len()).rev() {
            match self.held[index].clone() {
                Held::Value { value, is_precise, .. } => self.release(&value, is_precise),
                Held::Slot(slot) | Held::Capture(slot) => {
                    let value = self.value(format!("load ptr, ptr {slot}"));
                    self.release(&value, false);
                }
                Held::Weak(slot) => self.line(format!("call void @$destroyWeak(ptr {slot})")),
                Held::Block(block) => self.release(&block, true),
                Held::Pool(pool) => self.line(format!("call void @$autoreleasePoolPop(ptr {pool})")),
            }
        }
    }

    pub fn close(&mut self, kept: usize) {
        self.clean_up(kept);
        self.held.truncate(kept);
    }

    /// Calls a function that may throw, if any does.
    pub fn call(&mut self, call: &str) -> String {
        let result = self.name();
        let naming = if call.starts_with("void") { String::new() } else { format!("{result} = ") };
        if !self.throws {
            self.line(format!("{naming}call {call}"));
            return result;
        }
        let (normal, unwind) = (self.name(), self.name());
        self.line(format!("{naming}invoke {call} to label {normal} unwind label {unwind}"));
        self.start(&unwind);
        let exception = self.value("landingpad { ptr, i32 } cleanup".into());
        self.clean_up(0);
        self.line(format!("resume {{ ptr, i32 }} {exception}"));
        self.start(&normal);
        result
    }
}

fn phi(edges: &[Edge], index: usize) -> String {
    let input = |Edge(block, held): &Edge| match &held[index] {
        Held::Value { value, .. } => format!("[ {value}, {block} ]"),
        _ => unreachable!("only variables in registers change"),
    };
    format!("phi ptr {}", edges.iter().map(input).collect::<Vec<_>>().join(", "))
}

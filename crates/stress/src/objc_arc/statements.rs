//! Random statements and expressions on objects.

use super::writer::{Held, Writer};

const MAX_DEPTH: usize = 4;

/// How far after itself a function finds its callees. With [`Writer::is_rare`] it keeps the calls from multiplying.
const MAX_CALLEES: usize = 3;

impl Writer {
    pub fn body(&mut self, size: usize) {
        for parameter in ["%a", "%b"] {
            let value = self.retain(parameter);
            self.declare(value);
        }
        while self.size() < size {
            self.statement(0);
        }
        self.leave();
    }

    fn leave(&mut self) {
        let result = self.owned();
        self.clean_up(0);
        let result = self.value(format!("tail call ptr @$autoreleaseReturnValue(ptr {result})"));
        self.line(format!("ret ptr {result}"));
    }

    /// The counts are the same whether later code uses the result or the argument.
    fn retain(&mut self, object: &str) -> String {
        let result = self.value(format!("call ptr @$retain(ptr {object})"));
        if self.random.bool() { result } else { object.into() }
    }

    fn declare(&mut self, value: String) {
        let held = if self.random.u8(..8) == 0 {
            let slot = self.slot("ptr");
            self.line(format!("store ptr {value}, ptr {slot}"));
            Held::Slot(slot)
        } else {
            Held::Value { value, is_precise: self.random.u8(..4) == 0, is_mutable: self.random.u8(..3) == 0 }
        };
        self.held.push(held);
    }

    /// The index of something held that is of some kind, with inner scopes preferred.
    fn choose(&mut self, fits: impl Fn(&Held) -> bool) -> Option<usize> {
        let indices: Vec<usize> = (0..self.held.len()).filter(|&index| fits(&self.held[index])).collect();
        if self.random.bool() { indices.last() } else { self.random.choice(&indices) }.copied()
    }

    /// The value of a variable, which keeps it alive.
    fn variable(&mut self) -> String {
        let index = self.choose(|held| matches!(held, Held::Value { .. } | Held::Slot(_)));
        match self.held[index.expect("the parameters are variables")].clone() {
            Held::Value { value, .. } => value,
            Held::Slot(slot) => self.value(format!("load ptr, ptr {slot}")),
            _ => unreachable!("it was chosen as a variable"),
        }
    }

    fn global(&mut self) -> String {
        format!("getelementptr (ptr, ptr @objects, i32 {})", self.random.u8(..3))
    }

    fn weak_variable(&mut self) -> String {
        match self.choose(|held| matches!(held, Held::Weak(_))).map(|index| &self.held[index]) {
            Some(Held::Weak(slot)) => slot.clone(),
            _ => "@weak".into(),
        }
    }

    /// Half of the conditions call nothing, and so can release nothing.
    fn condition(&mut self, one_in: u32) -> String {
        let number = if self.random.bool() {
            self.value(format!("call i32 @random(i32 {one_in})"))
        } else {
            let (state, shift) = (self.value("load i32, ptr @state".into()), self.random.u8(8..24));
            let high = self.value(format!("lshr i32 {state}, {shift}"));
            self.value(format!("urem i32 {high}, {one_in}"))
        };
        self.value(format!("icmp eq i32 {number}, 0"))
    }

    /// Whether to do something costly here.
    fn is_rare(&mut self) -> bool {
        self.random.usize(..1 + 4 * self.loops.len()) == 0
    }

    /// An expression whose value comes with a reference.
    fn owned(&mut self) -> String {
        let borrowed = match self.random.u8(..20) {
            0 => return "null".into(),
            1 | 2 => {
                let child = self.owned();
                return self.value(format!("call ptr @new(ptr {child})"));
            }
            3 | 4 if !self.callees.is_empty() && self.is_rare() => return self.result("retainAutoreleasedReturnValue"),
            3..=7 => {
                let global = self.global();
                self.value(format!("load ptr, ptr {global}"))
            }
            8 => {
                let (condition, first, second) = (self.condition(2), self.variable(), self.variable());
                self.value(format!("select i1 {condition}, ptr {first}, ptr {second}"))
            }
            9 => {
                // The global objects stand in for the fields of null.
                let parent = self.variable();
                let is_null = self.value(format!("icmp eq ptr {parent}, null"));
                let base = self.value(format!("select i1 {is_null}, ptr @objects, ptr {parent}"));
                let field = self.value(format!("getelementptr i8, ptr {base}, i64 8"));
                self.value(format!("load ptr, ptr {field}"))
            }
            _ => self.variable(),
        };
        self.retain(&borrowed)
    }

    /// Calls a later function, and gives its result to a function of the runtime.
    fn result(&mut self, taker: &str) -> String {
        let callee = self.callees.start + self.random.usize(..self.callees.len().min(MAX_CALLEES));
        let call = format!("ptr @f{callee}(ptr {}, ptr {})", self.variable(), self.variable());
        if self.attaches_calls && self.random.bool() {
            return self.call(&format!("{call} [ \"clang.arc.attachedcall\"(ptr @${taker}) ]"));
        }
        let result = self.call(&call);
        self.value(format!("call ptr @${taker}(ptr {result})"))
    }

    /// Uses a variable when all that may keep its object alive is the function's own references.
    fn probe(&mut self) {
        self.line("call void @disturb()".into());
        let object = self.variable();
        self.line(format!("call void @look(ptr {object})"));
    }

    fn scope(&mut self, depth: usize) {
        let kept = self.held.len();
        (0..self.random.usize(1..5)).for_each(|_| self.statement(depth + 1));
        if self.random.u8(..3) == 0 {
            self.probe();
        }
        self.close(kept);
    }

    fn statement(&mut self, depth: usize) {
        match self.random.u8(..if depth < MAX_DEPTH { 32 } else { 24 }) {
            0..=4 => {
                let value = self.owned();
                self.declare(value);
            }
            5..=8 => {
                let object = self.variable();
                self.line(format!("call void @look(ptr {object})"));
            }
            9 | 10 => {
                let object = self.variable();
                self.value(format!("call i32 @id(ptr {object})"));
            }
            11 => self.line("call void @disturb()".into()),
            12 | 13 => self.probe(),
            15 | 16 => self.assign(),
            17 => {
                let global = self.global();
                self.store(&global);
            }
            14 | 18 => self.give_away(),
            19 if !self.callees.is_empty() && self.is_rare() => _ = self.result("unsafeClaimAutoreleasedReturnValue"),
            19 | 20 if self.throws => _ = self.call("void @may_throw()"),
            19..=21 => self.use_weak(),
            22 | 23 => self.use_block(),
            24 | 25 => self.choice(depth),
            26 | 27 => self.counted_loop(depth),
            28 => self.early_exit(),
            29 => {
                let pool = self.value("call ptr @$autoreleasePoolPush()".into());
                self.held.push(Held::Pool(pool));
                self.scope(depth);
                self.close(self.held.len() - 1);
            }
            _ => {
                let value = self.owned();
                self.declare(value);
                self.scope(depth);
                self.close(self.held.len() - 1);
            }
        }
    }

    fn assign(&mut self) {
        let Some(index) = self.choose(|held| matches!(held, Held::Value { is_mutable: true, .. } | Held::Slot(_)))
        else {
            return;
        };
        match self.held[index].clone() {
            Held::Value { value, is_precise, .. } => {
                let new = self.owned();
                self.set(index, new);
                self.release(&value, is_precise);
            }
            Held::Slot(slot) => self.store(&slot),
            _ => unreachable!("it was chosen as a variable"),
        }
    }

    fn store(&mut self, address: &str) {
        if self.random.u8(..4) == 0 {
            let new = self.variable();
            return self.line(format!("call void @$storeStrong(ptr {address}, ptr {new})"));
        }
        let new = self.owned();
        let old = self.value(format!("load ptr, ptr {address}"));
        self.line(format!("store ptr {new}, ptr {address}"));
        let is_precise = self.random.bool();
        self.release(&old, is_precise);
    }

    fn give_away(&mut self) {
        let object = self.owned();
        if self.random.bool() {
            return self.line(format!("call void @consume(ptr {object})"));
        }
        let object = self.value(format!("call ptr @$autorelease(ptr {object})"));
        if self.random.bool() {
            self.line(format!("call void @disturb()\ncall void @look(ptr {object})"));
        }
    }

    fn use_weak(&mut self) {
        let (variable, object) = (self.weak_variable(), self.variable());
        match self.random.u8(..4) {
            0 => {
                let slot = self.slot("ptr");
                self.value(format!("call ptr @$initWeak(ptr {slot}, ptr {object})"));
                self.held.push(Held::Weak(slot));
            }
            1 => {
                // The object may be gone, so it stays out of the checksum.
                let loaded = self.value(format!("call ptr @$loadWeakRetained(ptr {variable})"));
                self.value(format!("call i32 @id(ptr {loaded})"));
                self.release(&loaded, false);
            }
            choice => {
                self.value(format!("call ptr @$storeWeak(ptr {variable}, ptr {object})"));
                if choice == 2 {
                    self.line("call void @disturb()".into());
                }
                // The later use of the strong variable keeps the weak one from being cleared.
                let loaded = self.value(format!("call ptr @$loadWeakRetained(ptr {variable})"));
                self.line(format!("call void @look(ptr {loaded})\ncall void @look(ptr {object})"));
                self.release(&loaded, false);
            }
        }
    }

    /// Runs a block that is in scope, or makes one that captures an object and copies it to the heap.
    fn use_block(&mut self) {
        if let Some(index) = self.choose(|held| matches!(held, Held::Block(_)))
            && let Held::Block(block) = &self.held[index]
        {
            return self.line(format!("call void @run_block(ptr {block})"));
        }
        let (literal, captured) = (self.slot("[5 x ptr]"), self.owned());
        let header = "{ ptr, i32, i32, ptr, ptr } { ptr null, i32 33554432, i32 0, ptr @run_block, ptr @descriptor }";
        self.line(format!("store {header}, ptr {literal}"));
        let field = self.value(format!("getelementptr i8, ptr {literal}, i64 32"));
        self.line(format!("store ptr {captured}, ptr {field}"));
        let mark = if self.random.bool() { ", !clang.arc.copy_on_escape !0" } else { "" };
        let block = self.value(format!("call ptr @$retainBlock(ptr {literal}){mark}"));
        self.held.extend([Held::Capture(field), Held::Block(block)]);
    }

    fn choice(&mut self, depth: usize) {
        let (condition, join, before) = (self.condition(2), self.name(), self.held.clone());
        let other = self.branch(&condition);
        self.scope(depth);
        let first = self.jump(&join);
        self.held = before;
        self.start(&other);
        if self.random.bool() {
            self.scope(depth);
        }
        let second = self.jump(&join);
        self.join(&join, &[first, second]);
    }

    fn counted_loop(&mut self, depth: usize) {
        let counter = self.slot("i32");
        self.line(format!("store i32 0, ptr {counter}"));
        self.repeat(|writer| {
            writer.scope(depth);
            let (count, trips) = (writer.value(format!("load i32, ptr {counter}")), writer.random.u8(1..4));
            let next = writer.value(format!("add i32 {count}, 1"));
            writer.line(format!("store i32 {next}, ptr {counter}"));
            writer.value(format!("icmp ult i32 {next}, {trips}"))
        });
    }

    /// A `break` or a `return`, under a condition.
    fn early_exit(&mut self) {
        let (condition, before) = (self.condition(3), self.held.clone());
        let other = self.branch(&condition);
        match self.loops.pop_if(|_| self.random.bool()) {
            Some((kept, exit, mut edges)) => {
                self.close(kept);
                edges.push(self.jump(&exit));
                self.loops.push((kept, exit, edges));
            }
            None => self.leave(),
        }
        self.held = before;
        self.start(&other);
    }
}

//! Making a function of some blocks of another, which stays as it is.
//!
//! What the blocks use from elsewhere becomes a parameter, and so does what the first block's phis get from elsewhere.
//! What the rest of the function uses of them is stored through a pointer. The result tells the exit that was taken.

use irkit_ir::{AttrKind, AttrList, Block, Body, Builder, Function, Global, GlobalId, GlobalKind, Inst, Module, Op};
use irkit_ir::{Symbol, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Error, Result};

struct Region {
    /// A copy in which each `ret` of the blocks has moved to a block after them.
    body: Body,
    blocks: Vec<Block>,
    inputs: Vec<Inst>,
    outputs: Vec<Inst>,
    exits: Vec<Block>,
}

fn text(name: &[u8], suffix: &str) -> Vec<u8> {
    if name.is_empty() { Vec::new() } else { [name, suffix.as_bytes()].concat() }
}

fn distinct<T: Copy + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = FxHashSet::default();
    items.filter(|&item| seen.insert(item)).collect()
}

impl Region {
    fn new(mut body: Body, blocks: Vec<Block>) -> Result<Region> {
        for &block in &blocks {
            if let Some(ret) = body.last(block).filter(|&last| body[last].op == Op::Ret) {
                let after = body.split_block(ret);
                body.set_name(after, &text(body.name(block), ".ret"));
                Builder::at_end(&mut body, block).br(after);
            }
        }
        let members: FxHashSet<Block> = blocks.iter().copied().collect();
        let is_inside = |inst: Inst| body.block_of(inst).is_some_and(|block| members.contains(&block));
        let refuse =
            |block: Block, why: &str| Err(Error(format!("the block '{}' {why}", body.name(block).escape_ascii())));
        let others = || body.blocks().filter(|block| !members.contains(block));
        if let Some(block) =
            others().flat_map(|from| body.successors(from)).find(|block| *block != blocks[0] && members.contains(block))
        {
            return refuse(block, "is entered from outside the group, which only the first may be");
        }
        let exits = distinct(blocks.iter().flat_map(|&from| body.successors(from)).filter(|to| !members.contains(to)));
        let is_pad = |block: &&Block| body.first_non_phi(**block).is_some_and(|first| body[first].op.is_pad());
        if let Some(&pad) = exits.iter().chain(&blocks[..1]).find(is_pad) {
            return refuse(pad, "handles an exception, so it must be in one group with the call, and after it");
        }
        let entering = |inst: Inst| body[inst].op == Op::Phi && body.block_of(inst) == Some(blocks[0]);
        let used = |inst: Inst| -> Vec<Value> {
            match entering(inst) {
                true => body.incoming(inst).filter(|entry| members.contains(&entry.1)).map(|entry| entry.0).collect(),
                false => body.operands(inst).into(),
            }
        };
        let within = || blocks.iter().flat_map(|&block| body.insts(block));
        let foreign = within().flat_map(used).filter_map(Value::as_inst).filter(|&value| !is_inside(value));
        let inputs = distinct(foreign.chain(body.phis(blocks[0])));
        let elsewhere = body.all_insts().filter(|&inst| !is_inside(inst)).flat_map(|inst| body.operands(inst));
        let wanted: FxHashSet<Inst> = elsewhere.filter_map(|value| value.as_inst()).collect();
        let outputs: Vec<Inst> = within().filter(|inst| wanted.contains(inst)).collect();
        if let Some(&last) = outputs.iter().find(|&&inst| body[inst].op.is_terminator()) {
            return refuse(body.block_of(last).expect("it is inside"), "ends in a call whose result leaves the group");
        }
        Ok(Region { body, blocks, inputs, outputs, exits })
    }

    fn result(&self) -> Type {
        [Type::VOID, Type::VOID, Type::I1].get(self.exits.len()).copied().unwrap_or(Type::I16)
    }

    fn fill(&self, module: &Module, new: &mut Body) {
        let (old, root) = (&self.body, new.add_block());
        new.set_name(root, b"newFuncRoot");
        let mut meanings: FxHashMap<Value, Value> = FxHashMap::default();
        let names =
            self.inputs.iter().map(|&input| (input, "")).chain(self.outputs.iter().map(|&output| (output, ".out")));
        for (argument, (inst, suffix)) in new.arguments().zip(names) {
            new.set_name(argument, &text(old.name(inst), suffix));
            meanings.extend(suffix.is_empty().then_some((Value::from(inst), Value::from(argument))));
        }
        let mut copies = Vec::new();
        for &block in &self.blocks {
            let copy = new.add_block();
            new.set_name(copy, old.name(block));
            meanings.insert(block.into(), copy.into());
            for inst in old.insts(block) {
                let made = new.push(copy, old[inst].op, old[inst].ty, &[]);
                new[made].flags = old[inst].flags;
                new.set_name(made, old.name(inst));
                copies.push((inst, made, meanings.insert(inst.into(), made.into())));
            }
        }
        let members: FxHashSet<Block> = self.blocks.iter().copied().collect();
        for (number, &exit) in self.exits.iter().enumerate() {
            let stub = new.add_block();
            new.set_name(stub, &text(old.name(exit), ".exitStub"));
            meanings.insert(exit.into(), stub.into());
            let number = if self.result() == Type::I1 { 1 - number } else { number };
            let result = (self.result() != Type::VOID).then(|| module.constants.int(self.result(), number as i64));
            Builder::at_end(new, stub).ret(result);
        }
        for (inst, made, parameter) in copies {
            let mut operands = old.operands(inst).to_vec();
            if parameter.is_some() {
                let inner = old.incoming(inst).filter(|entry| members.contains(&entry.1));
                operands = inner.flat_map(|(value, from)| [value, from.into()]).collect();
            }
            for operand in &mut operands {
                *operand = match old.metadata_operand(*operand) {
                    Some(metadata) => new.add_metadata_operand(metadata.clone()),
                    None => meanings.get(operand).copied().unwrap_or(*operand),
                };
            }
            operands.extend(parameter.into_iter().flat_map(|parameter| [parameter, root.into()]));
            new.set_operands(made, &operands);
            // The metadata of a loop holds locations in the old function.
            let kept = old.attachments(inst).iter().filter(|it| !it.kind.is("llvm.loop") && !it.kind.is("DIAssignID"));
            new.set_attachments(made, &kept.copied().collect::<Vec<_>>());
        }
        for (address, &output) in new.arguments().skip(self.inputs.len()).zip(&self.outputs) {
            let value = meanings[&output.into()];
            let following = std::iter::successors(value.as_inst(), |&inst| new.next(inst)).skip(1);
            let place = following.into_iter().find(|&inst| new[inst].op != Op::Phi && !new[inst].op.is_pad());
            let align = module.data_layout.abi_align(old[output].ty);
            Builder::before(new, place.expect("a block has a terminator")).store(value, address.into(), align);
        }
        Builder::at_end(new, root).br(meanings[&self.blocks[0].into()].as_block().expect("a block stays one"));
    }
}

/// The block that the text calls by a number.
fn numbered_block(body: &Body, number: usize) -> Option<Block> {
    let results = |block| body.insts(block).filter(|&inst| body[inst].ty != Type::VOID).map(Value::from);
    let in_blocks = body.blocks().flat_map(|block| [block.into()].into_iter().chain(results(block)));
    let values = body.arguments().map(Value::from).chain(in_blocks);
    values.filter(|&value| body.name(value).is_empty()).nth(number)?.as_block()
}

/// Adds a function that runs the blocks of these names, which are entered through the first.
pub fn outline_blocks(module: &mut Module, function: GlobalId, names: &[&str]) -> Result<GlobalId> {
    let source = module[function].name();
    let body = module.body(function).ok_or_else(|| Error(format!("the function '{source}' has no body")))?;
    let find = |name: &&str| {
        let named = body.blocks().find(|&block| !name.is_empty() && body.name(block) == name.as_bytes());
        let found = named.or_else(|| numbered_block(body, name.strip_prefix('%')?.parse().ok()?));
        found.ok_or_else(|| Error(format!("the function '{source}' has no block '{name}'")))
    };
    let blocks = distinct(names.iter().map(find).collect::<Result<Vec<_>>>()?.into_iter());
    let region = Region::new(body.clone(), blocks)?;
    let inputs = region.inputs.iter().map(|&input| region.body[input].ty);
    let params: Vec<Type> = inputs.chain(region.outputs.iter().map(|_| Type::PTR)).collect();
    // What holds for the whole function, such as how it touches memory, need not hold for a part with more pointers.
    let old = module.function(function);
    let holds = |kind| matches!(kind, AttrKind::NoUnwind | AttrKind::UWTable | AttrKind::StrictFP);
    let attrs = AttrList::EMPTY.with_function(old.attrs.function().retain(holds));
    let kind = Function { defined: true, attrs, personality: old.personality, gc: old.gc, ..Function::default() };
    let global =
        Global::new(Symbol::EMPTY, Type::function(region.result(), &params, false), GlobalKind::Function(kind));
    let id = module.add_global(global);
    module.rename(
        id,
        Symbol::new(format!("{source}.{}", if names[0].starts_with('%') { "extracted" } else { names[0] })),
    );
    module[id].dso_local = true;
    let mut body = module.new_body(id);
    region.fill(module, &mut body);
    module.set_body(id, body);
    Ok(id)
}

//! Which objects a pointer may come from, and from which point on others may know an object's address.

use irkit_ir::analysis::Cfg;
use irkit_ir::entity::Table;
use irkit_ir::{AttrKind, AttrList, Block, Body, Inst, Module, Op, Value};
use smallvec::SmallVec;

use super::address::{Roots, as_gep};
use super::effects;
use super::shapes::Shapes;

/// How many phis and selects, and how many values in all, are followed to find an object.
const MAX_CHOICES: usize = 6;
const MAX_VALUES: usize = 24;

/// The one value that a base is computed from, seen through phis and selects, as that of a pointer that walks an
/// array. Without one it is the base itself.
pub fn object_of(body: &Body, base: Value) -> Value {
    if !matches!(body.op_of(base), Some((_, Op::Phi | Op::Select))) {
        return base;
    }
    let (mut seen, mut found) = (SmallVec::<[Inst; MAX_CHOICES]>::new(), None);
    let mut work = SmallVec::<[Value; 16]>::from_slice(&[base]);
    for _ in 0..MAX_VALUES {
        let Some(value) = work.pop().map(|value| body.resolve(value)) else { return found.unwrap_or(base) };
        match body.op_of(value) {
            Some((inst, _)) if seen.contains(&inst) => {}
            Some((inst, op @ (Op::Phi | Op::Select)))
                if seen.len() < MAX_CHOICES && body.operands(inst).len() <= MAX_VALUES =>
            {
                seen.push(inst);
                work.extend(
                    body.operands(inst)[usize::from(op == Op::Select)..]
                        .iter()
                        .copied()
                        .filter(|it| it.as_block().is_none()),
                );
            }
            Some((_, Op::Phi | Op::Select)) => break,
            _ if let Some((_, operands)) = as_gep(body, value) => work.push(operands[0]),
            _ if *found.get_or_insert(value) == value => {}
            _ => break,
        }
    }
    base
}

/// Whether an object is made by this call of the function, or promised to be its own.
pub fn is_local(module: &Module, attrs: AttrList, body: &Body, object: Inst) -> bool {
    match body[object].op {
        Op::Alloca(_) => true,
        Op::Argument(number) => {
            [AttrKind::NoAlias, AttrKind::ByVal].into_iter().any(|kind| attrs.param(number as usize).has(kind))
        }
        Op::Call(site) | Op::Invoke(site) => {
            let declared = module.callee(body.operand(object, 0)).map_or(AttrList::EMPTY, |callee| callee.attrs);
            [site.attrs, declared].iter().any(|attrs| attrs.result().has(AttrKind::NoAlias))
        }
        _ => false,
    }
}

/// What is done with the address of an object.
#[derive(Clone, Copy, Default)]
struct Fate {
    /// It goes through a phi or a select, of no other object.
    is_merged: bool,
    /// It is copied to where it can be found at any time.
    is_lost: bool,
    /// The latest entry among the blocks that store it or pass it to a call.
    latest: Option<u32>,
}

#[derive(Clone, Default)]
pub struct Escapes {
    attrs: AttrList,
    is_known: bool,
    fates: Table<Inst, Fate>,
    /// The object of each pointer that has been met.
    objects: Table<Inst, Option<Value>>,
    places: Vec<(Block, Option<u32>)>,
    has_times: bool,
    cfg: Cfg,
    /// A number for each block that never falls along an edge.
    times: Table<Block, u32>,
    /// The first time at which each object is given away, once that was asked.
    firsts: Table<Inst, Option<u32>>,
}

impl Escapes {
    /// Starts on a function with these attributes.
    pub fn reset(&mut self, attrs: AttrList) {
        self.attrs = attrs;
        (self.is_known, self.has_times) = (false, false);
    }

    fn fate(&mut self, module: &Module, body: &Body, object: Inst) -> Option<Fate> {
        if !std::mem::replace(&mut self.is_known, true) {
            self.find(module, body);
        }
        self.fates.get(object).copied()
    }

    /// Whether an object is only ever reached by address arithmetic on it.
    pub fn is_private(&mut self, module: &Module, body: &Body, object: Inst) -> bool {
        self.fate(module, body, object).is_some_and(|it| !it.is_merged && !it.is_lost && it.latest.is_none())
    }

    /// Whether nobody else can know an object's address while a block runs.
    pub fn is_hidden_in(&mut self, module: &Module, body: &Body, object: Inst, block: Option<Block>) -> bool {
        let Some(Fate { is_lost: false, latest, .. }) = self.fate(module, body, object) else { return false };
        let (Some(_), Some(block)) = (latest, block) else { return latest.is_none() };
        if !std::mem::replace(&mut self.has_times, true) {
            self.find_times(module, body);
        }
        let Escapes { places, times, firsts, .. } = self;
        let place = |number: Option<u32>| number.map(|number| places[number as usize]);
        let all = std::iter::successors(place(latest), |it| place(it.1));
        let first = *firsts[object].get_or_insert_with(|| all.map(|it| times[it.0]).min().unwrap_or(0));
        times.get(block).is_some_and(|&time| time < first)
    }

    /// Blocks are timed in reverse postorder, with one time for all between the ends of a cycle. Those from which the
    /// function cannot return come last, since that is where addresses are handed to panics and destructors.
    fn find_times(&mut self, module: &Module, body: &Body) {
        let Escapes { cfg, times, .. } = self;
        self.firsts.reset(self.fates.len(), None);
        times.reset(body.block_bound(), u32::MAX);
        let returns_twice = |inst| body.call(inst).is_some_and(|it| module.call_has(&it, AttrKind::ReturnsTwice));
        if body.all_insts().any(returns_twice) {
            return;
        }
        cfg.compute(body);
        let mut work: Vec<Block> =
            body.blocks().filter(|&it| body.terminator(it).is_some_and(|end| body[end].op == Op::Ret)).collect();
        while let Some(block) = work.pop() {
            if std::mem::replace(&mut times[block], 0) != 0 {
                work.extend(cfg.predecessors(block));
            }
        }
        let (mut time, mut reach) = (0, None);
        for &block in cfg.reverse_postorder() {
            if times[block] == 0 {
                time += u32::from(reach < Some(cfg.rank(block)));
                let sources = cfg.predecessors(block).iter().filter(|&&from| cfg.is_reachable(from));
                reach = reach.max(sources.map(|&from| cfg.rank(from)).max());
                times[block] = time;
            }
        }
    }

    fn find(&mut self, module: &Module, body: &Body) {
        let attrs = self.attrs;
        // Nobody asks about any other.
        let is_local = |object: Inst| is_local(module, attrs, body, object);
        self.fates.reset(body.inst_bound(), Fate::default());
        self.objects.reset(body.inst_bound(), None);
        self.places.clear();
        let mut roots = Roots::default();
        for (block, inst) in body.blocks().flat_map(|block| body.insts(block).map(move |inst| (block, inst))) {
            let (op, operands) = (body[inst].op, body.operands(inst));
            let copied = match op {
                Op::Load(access) if !access.volatile => continue,
                Op::Store(access) if !access.volatile => &operands[..1],
                Op::GetElementPtr(_) if !body[inst].ty.is_vector() => continue,
                Op::ICmp(_) | Op::Binary(_) | Op::Br | Op::CondBr | Op::Switch => continue,
                _ => operands,
            };
            for (index, &operand) in copied.iter().enumerate() {
                let Some(used) = operand.as_inst().filter(|&used| body[used].ty.is_pointer()) else { continue };
                let object = *self.objects[used].get_or_insert_with(|| object_of(body, roots.of(body, operand)));
                let Some(object) = object.as_inst().filter(|&it| !self.fates[it].is_lost) else { continue };
                let fate = &mut self.fates[object];
                match (op, body.call(inst)) {
                    _ if !is_local(object) => fate.is_lost = true,
                    (Op::Phi | Op::Select, _)
                        if *self.objects[inst].get_or_insert_with(|| object_of(body, inst.into())) == object.into() =>
                    {
                        fate.is_merged = true
                    }
                    (_, Some(call))
                        if (1..=call.arguments.len()).contains(&index)
                            && !effects::keeps_access(module, &call, index - 1) => {}
                    (Op::Call(_), _) if effects::is_assumption(module, body, inst) => {}
                    // What has no effect may be moved to an earlier block.
                    (Op::Call(_), _) if effects::is_removable(module, body, inst) => fate.is_lost = true,
                    (Op::Store(_) | Op::Call(_) | Op::Invoke(_) | Op::Ret, _) => {
                        self.places.push((block, fate.latest.replace(self.places.len() as u32)));
                    }
                    _ => fate.is_lost = true,
                }
            }
        }
    }
}

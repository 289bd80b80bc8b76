//! Making a coroutine's three functions.
//!
//! The ramp is the original body, which never gets past a suspension: its values stay as they are, and those that
//! survive are also stored in the frame. The other two are copies of one *resumed* body, a clone of the original whose
//! instructions have the same numbers. It loads a survivor where it is resumed and nowhere else, so nothing reads the
//! frame once it may have been freed, or taken by another thread.

use irkit_ir::{
    AttrKind, AttrList, Body, Builder, CallSiteData, Function, Global, GlobalId, GlobalKind, Inst, Intrinsic, Linkage,
    Module, Op, Position, Symbol, TailKind, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::early::Early;
use super::frame::{Frame, STATE};
use super::handles::retarget;
use super::shape::{self, Refusal, Shape, after, is_marker};
use super::survivors::{self, Survivor};
use super::{Header, scopes};
use crate::analysis::Flow;
use crate::analysis::shapes::{Shapes, taken_target};
use crate::edit::add_slot;
use crate::edit::copy::Importer;
use crate::edit::edges::{end_with, remove_unreachable};
use crate::edit::ssa::Promoter;

/// What `llvm.coro.suspend` gives when the coroutine stops, and then when each of its two functions goes on.
const SUSPENDED: i64 = -1;
const CONTINUATIONS: [(&str, i64); 2] = [(".resume", 0), (".destroy", 1)];

/// Returns whether the function was a coroutine.
pub fn split(module: &mut Module, id: GlobalId) -> Result<bool, Refusal> {
    if !module.body(id).is_some_and(|body| shape::is_coroutine(module, body)) {
        return Ok(false);
    }
    let mut ramp = module.take_body(id).expect("it has a body");
    let shape = Shape::prepare(module, id, &mut ramp)?;
    let attrs = module.function(id).attrs;
    module.function_mut(id).attrs = attrs.with_function(attrs.function().without(AttrKind::PresplitCoroutine));
    let mut resumed = Resumed::new(ramp.clone(), &shape);
    let slots = survivors::slots(module, &ramp, &resumed.body, &shape);
    let is_made_anew = |inst: Inst| {
        matches!(resumed.body[inst].op, Op::Alloca(_))
            || resumed.body.block_of(inst) == Some(resumed.body.entry())
            || resumed.body.intrinsic(module, inst).is_some_and(is_constant_in_frame)
    };
    let values = survivors::values(&resumed.body, is_made_anew);
    let frame = Frame::new(module, &ramp, &shape, &slots, &values)?;
    let functions = CONTINUATIONS.map(|(suffix, _)| declare(module, id, suffix));
    let splitter = Splitter { module, shape: &shape, frame: &frame, values: &values };
    splitter.finish_ramp(&mut ramp, functions.map(|function| module.address_of(function)))?;
    splitter.finish_resumed(&mut resumed)?;
    module.set_body(id, ramp);
    for (function, (_, outcome)) in functions.into_iter().zip(CONTINUATIONS) {
        let mut body = resumed.copy(module, function, outcome);
        scopes::describe_anew(module, id, function, &mut body);
        module.set_body(function, body);
    }
    Ok(true)
}

/// Whether a call gives the same in all three functions.
fn is_constant_in_frame(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(intrinsic, CoroBegin | CoroFrame | CoroSize | CoroAlign | CoroAlloc)
}

fn declare(module: &mut Module, ramp: GlobalId, suffix: &str) -> GlobalId {
    let original = module.function(ramp);
    let attrs = original.attrs.function().retain(|kind| {
        !matches!(kind, AttrKind::Memory | AttrKind::NoReturn | AttrKind::AllocSize | AttrKind::AlwaysInline)
    });
    let function = Function {
        attrs: AttrList::EMPTY.with_function(attrs),
        personality: original.personality,
        ..Function::default()
    };
    let name = Symbol::new([module[ramp].name().as_bytes(), suffix.as_bytes()].concat());
    let mut global = Global::new(name, Header::function_type(), GlobalKind::Function(function));
    (global.linkage, global.section, global.align) = (Linkage::Internal, module[ramp].section, module[ramp].align);
    module.add_global(global)
}

struct Resumed {
    body: Body,
    /// The first two instructions. They stand for the argument, and for what a suspension gives.
    handle: Inst,
    outcome: Inst,
}

impl Resumed {
    fn new(mut body: Body, shape: &Shape) -> Resumed {
        let (entry, nowhere) = (body.create_block(), body.add_block());
        body.place_block(entry, None);
        Builder::at_end(&mut body, nowhere).unreachable();
        let mut stand_in = |ty| body.push(entry, Op::Freeze, ty, &[body.constants().poison(ty)]);
        let (handle, outcome) = (stand_in(Type::PTR), stand_in(Type::I8));
        let switch = body.push(entry, Op::Switch, Type::VOID, &[body.constants().poison(STATE), nowhere.into()]);
        for (number, suspension) in shape.suspensions.iter().enumerate() {
            let rest = body.block_of(suspension.call).expect("the call is in a block");
            let (resumption, location) = (body.add_block_after(suspension.from), body[suspension.call].location);
            Builder { location, ..Builder::at_end(&mut body, resumption) }.br(rest);
            body.add_incoming(switch, body.constants().int(STATE, number as i64), resumption);
            let stopped = body.constants().int(Type::I8, SUSPENDED);
            body.redefine(
                suspension.call,
                Op::Phi,
                &[stopped, suspension.from.into(), outcome.into(), resumption.into()],
            );
        }
        for block in body.blocks().filter(|&block| body[body.end(block)].op == Op::Ret).collect::<Vec<_>>() {
            end_with(&mut body, block, None);
        }
        for &(call, intrinsic) in &shape.calls {
            match intrinsic {
                Intrinsic::CoroEnd if body.operand(call, 2) == Value::FALSE => {
                    return_at(&mut body, Position::Before(call), call)
                }
                Intrinsic::CoroIsInRamp => body.replace(call, Value::FALSE),
                Intrinsic::CoroAwaitSuspendHandle => {
                    let position = after(&body, call);
                    return_at(&mut body, position, call)
                }
                _ => {}
            }
        }
        fold_branches(&mut body);
        Resumed { body, handle, outcome }
    }

    fn copy(&self, module: &Module, function: GlobalId, outcome: i64) -> Body {
        let (mut body, mut importer) = (module.new_body(function), Importer::default());
        let arguments: Vec<Value> = self.body.arguments().map(|it| module.constants.poison(self.body[it].ty)).collect();
        importer.import(&self.body, &arguments, &mut body, None);
        for (original, &copy) in self.body.all_insts().zip(&importer.made) {
            match original {
                _ if original == self.handle => body.replace(copy, body.argument(0)),
                _ if original == self.outcome => body.replace(copy, module.constants.int(Type::I8, outcome)),
                _ => {}
            }
        }
        tidy(&mut body);
        body
    }
}

/// Ends a block at a position with a `ret` that has the location of `like`. The rest is left unreachable.
fn return_at(body: &mut Body, position: Position, like: Inst) {
    let Position::Before(first) = position else { unreachable!("a block ends in a terminator") };
    let (block, location) = (body.block_of(first).expect("it is in a block"), body[like].location);
    body.split_block(first);
    Builder { location, ..Builder::at_end(body, block) }.ret(None);
}

fn fold_branches(body: &mut Body) {
    body.resolve_all();
    for block in body.blocks().collect::<Vec<_>>() {
        let end = body.end(block);
        if matches!(body[end].op, Op::CondBr | Op::Switch)
            && body.number(body.operand(end, 0)).is_some()
            && let Some(target) = taken_target(body, end, body.operand(end, 0))
        {
            end_with(body, block, Some(target));
        }
    }
}

fn tidy(body: &mut Body) {
    fold_branches(body);
    remove_unreachable(body, &mut Flow::default());
    body.resolve_all();
}

fn remove_markers(module: &Module, body: &mut Body, slots: &[Inst]) {
    let slots: FxHashSet<Value> = slots.iter().map(|&slot| slot.into()).collect();
    let is_wanted = |&inst: &Inst| is_marker(module, body, inst) && slots.contains(&body.operand(inst, 1));
    body.all_insts().filter(is_wanted).collect::<Vec<_>>().into_iter().for_each(|marker| body.remove(marker));
}

struct Splitter<'a> {
    module: &'a Module,
    shape: &'a Shape,
    frame: &'a Frame,
    values: &'a [Survivor],
}

impl Splitter<'_> {
    fn finish_ramp(&self, body: &mut Body, [resume, destroy]: [Value; 2]) -> Result<(), Refusal> {
        let (begin, frame) = (self.shape.begin, self.frame);
        let (handle, start) = (body.operand(begin, 2), Position::Before(begin));
        let early = Early::new(body, begin);
        let mut builder = Builder::before(body, begin);
        frame.store_function(&mut builder, handle, Header::RESUME, resume);
        frame.store_function(&mut builder, handle, frame.header.destroy, destroy);
        remove_markers(self.module, body, &frame.slots);
        let moved = early.move_slots(self.module, body, frame, handle)?;
        for &Survivor { value, .. } in self.values {
            let position = if early.is_late(value) { after(body, value) } else { start };
            self.spill(body, position, handle, value, moved.get(&value.into()).copied().unwrap_or(value.into()));
        }
        for suspension in &self.shape.suspensions {
            body.replace(suspension.call, self.module.constants.int(Type::I8, SUSPENDED));
        }
        self.lower_calls(body, handle, true)?;
        tidy(body);
        Ok(())
    }

    fn spill(&self, body: &mut Body, position: Position, handle: Value, value: Inst, stored: Value) {
        let mut builder = Builder { location: body[value].location, body, position };
        let (address, align) = self.frame.place(&mut builder, handle, value);
        builder.store(stored, address, align);
    }

    fn finish_resumed(&self, Resumed { body, handle, .. }: &mut Resumed) -> Result<(), Refusal> {
        let (handle, dispatch) = (Value::from(*handle), body.end(body.entry()));
        let mut variables = FxHashMap::<Value, Inst>::default();
        let users: Vec<Inst> = body.all_insts().collect();
        for &Survivor { value, ref resumptions } in self.values {
            let (ty, align) = (body[value].ty, self.module.data_layout.abi_align(body[value].ty));
            let variable = add_slot(self.module, body, ty, align);
            variables.insert(value.into(), variable);
            if body.block_of(value).is_some() {
                let position = after(body, value);
                self.spill(body, position, handle, value, value.into());
                Builder { body, position, location: None }.store(value.into(), variable.into(), align);
            }
            for &block in resumptions {
                let mut builder = Builder::before(body, body.end(block));
                let (address, frame_align) = self.frame.place(&mut builder, handle, value);
                let loaded = builder.load(ty, address, frame_align);
                builder.store(loaded, variable.into(), align);
            }
        }
        read_variables(body, &users, &variables);
        remove_markers(self.module, body, &self.frame.slots);
        for &slot in &self.frame.slots {
            let address = self.frame.address(&mut Builder::before(body, dispatch), handle, slot);
            body.replace(slot, address);
        }
        let is_fixed = |&inst: &Inst| matches!(body[inst].op, Op::Alloca(_)) && body.operand(inst, 0).is_constant();
        for slot in users.into_iter().filter(is_fixed).collect::<Vec<_>>() {
            body.move_to(body.start_of(body.entry()), slot);
        }
        body.operands_mut(dispatch)[0] = self.frame.load_state(&mut Builder::before(body, dispatch), handle);
        self.lower_calls(body, handle, false)?;
        tidy(body);
        let variables: Vec<Inst> = self.values.iter().map(|survivor| variables[&survivor.value.into()]).collect();
        Promoter::default().promote(body, &mut Flow::default(), &variables);
        Ok(())
    }

    fn lower_calls(&self, body: &mut Body, handle: Value, is_ramp: bool) -> Result<(), Refusal> {
        use Intrinsic::*;
        let (frame, suspensions) = (self.frame, &self.shape.suspensions);
        for (number, suspension) in suspensions.iter().enumerate() {
            frame.store_state(&mut Builder::before(body, suspension.save), handle, number, suspension.is_final);
        }
        for &(call, intrinsic) in &self.shape.calls {
            let number = |number: u64| self.module.constants.int(body[call].ty, number as i64);
            match intrinsic {
                CoroSuspend => {}
                CoroIsInRamp if !is_ramp => {}
                CoroIsInRamp | CoroAlloc => body.replace(call, Value::TRUE),
                CoroBegin | CoroFrame | CoroFree => body.replace(call, handle),
                CoroSize => body.replace(call, number(frame.size)),
                CoroAlign => body.replace(call, number(frame.align.bytes())),
                CoroId | CoroSave => body.remove(call),
                CoroEnd => {
                    // An exception that leaves the coroutine leaves it done, to be destroyed as from its end.
                    if body.operand(call, 2) == Value::TRUE {
                        let last = suspensions.iter().position(|suspension| suspension.is_final);
                        let mut builder = Builder::before(body, call);
                        match last {
                            Some(number) => frame.store_state(&mut builder, handle, number, true),
                            None => frame.store_function(&mut builder, handle, Header::RESUME, Value::NULL),
                        }
                    }
                    body.remove(call)
                }
                CoroAwaitSuspendVoid | CoroAwaitSuspendBool | CoroAwaitSuspendHandle => {
                    let (transfers, operands) = (intrinsic == CoroAwaitSuspendHandle, body.operands(call));
                    let ty = Type::function(if transfers { Type::PTR } else { body[call].ty }, &[Type::PTR; 2], false);
                    let wrapper_call = [operands[3], operands[1], operands[2]];
                    retarget(body, call, ty, &wrapper_call);
                    if transfers {
                        self.transfer_control(body, call, is_ramp);
                    }
                }
                _ => return Err("with an intrinsic of another kind of coroutine"),
            }
        }
        Ok(())
    }

    /// Resumes the coroutine that `await_suspend` has returned. A chain of these must not grow the stack. The ramp has a
    /// result to return, and runs only once.
    fn transfer_control(&self, body: &mut Body, next: Inst, is_ramp: bool) {
        let tail = if is_ramp { TailKind::None } else { TailKind::MustTail };
        let position = match after(body, next) {
            Position::Before(inst) if !is_ramp => {
                Position::Before(body.end(body.block_of(inst).expect("it is placed")))
            }
            position => position,
        };
        let mut builder = Builder { position, location: body[next].location, body };
        let function = builder.load(Type::PTR, next.into(), self.frame.header.align);
        let site = CallSiteData { tail, ..CallSiteData::new(Header::function_type()) }.intern();
        builder.call(site, function, &[next.into()]);
    }
}

/// Makes each of `users` load the operands that have a variable.
fn read_variables(body: &mut Body, users: &[Inst], variables: &FxHashMap<Value, Inst>) {
    for &user in users {
        for index in 0..body.operands(user).len() {
            let value = body.operand(user, index);
            let Some(&variable) = variables.get(&value) else { continue };
            let before = if body[user].op == Op::Phi { body.end(body.target(user, index + 1)) } else { user };
            let ty = body.type_of(value);
            body.operands_mut(user)[index] =
                Builder::before(body, before).load(ty, variable.into(), irkit_ir::Align::ONE);
        }
    }
}

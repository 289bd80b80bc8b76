//! Unwinding, as the Itanium C++ ABI has it, and `longjmp`.
//!
//! An exception is the address of its object. No personality function runs: a `landingpad`'s clauses are matched
//! here, against the `std::type_info` objects in memory.

use irkit_ir::{AttrKind, Block, Inst, Op, Type};
use rustc_hash::FxHashMap;

use crate::error::{Result, undefined, unsupported};
use crate::machine::Frame;
use crate::{Datum, Machine, Pointer, Region, Scalar, Stop};

/// The most classes that one search of a hierarchy visits.
const MAX_BASES: usize = 10_000;

pub(crate) struct Exception {
    pub type_info: Pointer,
    pub destructor: Pointer,
    /// What the handler gets: the base class that it catches, or a thrown pointer's value.
    pub adjusted: Pointer,
    /// How many handlers have it.
    pub handlers: usize,
    pub is_in_flight: bool,
}

struct JumpTarget {
    depth: usize,
    birth: u64,
    inst: Inst,
    allocations: usize,
}

#[derive(Default)]
pub(crate) struct Exceptions {
    /// Those of C++. An exception of any other language is caught only by `catch ptr null`.
    pub thrown: FxHashMap<u64, Exception>,
    /// The innermost is the last.
    pub caught: Vec<u64>,
    /// The type with the selector 1 is the first.
    types: Vec<u64>,
    jump_targets: Vec<JumpTarget>,
}

/// The block that an exception goes to in this frame, with its `landingpad`.
fn landing_pad(frame: &Frame) -> Option<(Block, Inst)> {
    let block = frame
        .body
        .operands(frame.inst)
        .last()?
        .as_block()
        .filter(|_| matches!(frame.body[frame.inst].op, Op::Invoke(_)))?;
    Some((block, frame.body.first_non_phi(block)?))
}

impl Machine<'_> {
    /// The result of `llvm.eh.typeid.for`.
    pub(crate) fn selector(&mut self, type_info: Pointer) -> i64 {
        let types = &mut self.exceptions.types;
        let index = types.iter().position(|&known| known == type_info.address).unwrap_or_else(|| {
            types.push(type_info.address);
            types.len() - 1
        });
        index as i64 + 1
    }

    /// Whether any frame would catch the exception. If none would, no clean-up runs either.
    pub(crate) fn has_handler(&mut self, exception: u64) -> Result<bool> {
        for depth in (0..self.frames.len()).rev() {
            if let Some((_, pad)) = landing_pad(&self.frames[depth])
                && self.match_clauses(depth, pad, exception)?.is_some_and(|selector| selector != 0)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Unwinds to the next `landingpad` that wants the exception, or passes it on below the frame at index `base`.
    pub(crate) fn unwind(&mut self, exception: u64, base: usize) -> Result<()> {
        for depth in (base..self.frames.len()).rev() {
            let (module, frame) = (self.module(), &self.frames[depth]);
            let (body, function) = (frame.body, frame.function);
            if body.call(frame.inst).is_some_and(|call| module.call_has(&call, AttrKind::NoUnwind)) {
                return undefined!("an exception leaves a call that is marked nounwind");
            }
            if let Some((block, pad)) = landing_pad(frame)
                && let Some(selector) = self.match_clauses(depth, pad, exception)?
            {
                if body[pad].ty.as_struct().is_none_or(|pair| *pair.fields != [Type::PTR, Type::I32]) {
                    return unsupported!("a landingpad of the type {}", body[pad].ty);
                }
                self.jump(block)?;
                return self.finish(
                    [self.pointer(Pointer::at(exception)), Scalar::int(32, selector).into()].into_iter().collect(),
                );
            }
            if module.function(function).attrs.function().has(AttrKind::NoUnwind) {
                return undefined!("an exception leaves a function that is marked nounwind");
            }
            self.pop_frames_to(depth);
        }
        Err(Stop::Throw(exception))
    }

    /// The selector with which `pad` takes the exception, if it does. That of a clean-up is 0.
    fn match_clauses(&mut self, depth: usize, pad: Inst, exception: u64) -> Result<Option<i64>> {
        let body = self.frames[depth].body;
        let Op::LandingPad { cleanup } = body[pad].op else { return unsupported!("'{}'", body[pad].op.name()) };
        for &clause in body.operands(pad) {
            let mut caught_as = None;
            for type_info in self.constant(clause)?.lanes() {
                let type_info = type_info.as_pointer("catch of")?;
                if caught_as.is_none() && self.catches(type_info, exception)? {
                    caught_as = Some(type_info);
                }
            }
            match (body.type_of(clause).is_array(), caught_as) {
                (false, Some(type_info)) => return Ok(Some(self.selector(type_info))),
                (true, None) => return Ok(Some(-1)),
                _ => {}
            }
        }
        Ok(cleanup.then_some(0))
    }

    /// Whether a handler for `wanted` takes the exception. If so, sets what the handler gets.
    fn catches(&mut self, mut wanted: Pointer, exception: u64) -> Result<bool> {
        let Some(thrown) = self.exceptions.thrown.get(&exception) else { return Ok(wanted.is_null()) };
        let (mut actual, mut object) = (thrown.type_info, Pointer::at(exception));
        let pointee = 3 * self.pointer_size();
        if self.type_info_is(actual, "pointer_type_info") {
            object = self.load_pointer(object)?;
            if self.type_info_is(wanted, "pointer_type_info")
                && ![actual, wanted].iter().any(|&info| self.missing_name(info).is_some())
            {
                (actual, wanted) = (self.load_pointer(actual.plus(pointee))?, self.load_pointer(wanted.plus(pointee))?);
            }
        }
        let adjusted = if wanted.is_null() { Some(object) } else { self.find_base(actual, object, wanted)?.pop() };
        if let Some((thrown, adjusted)) = self.exceptions.thrown.get_mut(&exception).zip(adjusted) {
            thrown.adjusted = adjusted;
        }
        Ok(adjusted.is_some())
    }

    fn missing_name(&self, pointer: Pointer) -> Option<&'static [u8]> {
        if let Some(Region::Missing(name)) = self.memory.region(pointer) { Some(name.as_bytes()) } else { None }
    }

    /// Whether a `type_info` is of one of the ABI's classes. Their virtual tables are external, so only the names of
    /// those tell, and those of the external `type_info`s of built-in types.
    fn type_info_is(&self, type_info: Pointer, class: &str) -> bool {
        if let Some(name) = self.missing_name(type_info) {
            return class == "pointer_type_info" && name.starts_with(b"_ZTIP");
        }
        let address_point = 2 * self.pointer_size();
        let table = self.load_pointer(type_info).map(|table| Pointer::at(table.address.wrapping_sub(address_point)));
        table
            .ok()
            .and_then(|table| self.missing_name(table))
            .is_some_and(|name| name.ends_with(format!("__{class}E").as_bytes()))
    }

    /// The addresses of the public parts of class `wanted` in `object`, which is of class `actual`.
    pub(crate) fn find_base(&self, actual: Pointer, object: Pointer, wanted: Pointer) -> Result<Vec<Pointer>> {
        const VIRTUAL: i64 = 1;
        const PUBLIC: i64 = 2;
        let (word, long) = (self.pointer_size(), Type::int(self.layout().pointer_bits(0)));
        let (mut pending, mut found) = (vec![(actual, object)], Vec::new());
        for _ in 0..MAX_BASES {
            let Some((class, part)) = pending.pop() else { return Ok(found) };
            let fields = class.plus(2 * word);
            if class.address == wanted.address {
                found.push(part);
            } else if self.type_info_is(class, "si_class_type_info") {
                pending.push((self.load_pointer(fields)?, part));
            } else if self.type_info_is(class, "vmi_class_type_info") {
                for index in 0..self.load_int(fields.plus(4), Type::I32)? as u64 {
                    let entry = fields.plus(8 + 2 * word * index);
                    let flags = self.load_int(entry.plus(word), long)?;
                    let offset = match flags >> 8 {
                        _ if part.is_null() => 0,
                        slot if flags & VIRTUAL != 0 => {
                            self.load_int(self.load_pointer(part)?.plus(slot as u64), long)?
                        }
                        offset => offset,
                    };
                    if flags & PUBLIC != 0 {
                        pending.push((self.load_pointer(entry)?, part.plus(offset as u64)));
                    }
                }
            }
        }
        unsupported!("a class with more than {MAX_BASES} bases")
    }

    /// Notes the running call of `setjmp`, and returns its number.
    pub(crate) fn set_jump(&mut self) -> usize {
        let (depth, frame) = (self.frames.len(), self.frame());
        let target = JumpTarget { depth, birth: frame.birth, inst: frame.inst, allocations: frame.allocations.len() };
        self.exceptions.jump_targets.push(target);
        self.exceptions.jump_targets.len() - 1
    }

    /// Returns from a `setjmp` again, or passes the jump on below the frame at index `base`.
    pub(crate) fn long_jump(&mut self, target: usize, value: u64, base: usize) -> Result<()> {
        let is_alive =
            |target: &&JumpTarget| self.frames.get(target.depth - 1).is_some_and(|frame| frame.birth == target.birth);
        let Some(&JumpTarget { depth, inst, allocations, .. }) =
            self.exceptions.jump_targets.get(target).filter(is_alive)
        else {
            return undefined!("longjmp to a function that has returned");
        };
        if depth <= base {
            return Err(Stop::LongJump { target, value });
        }
        self.pop_frames_to(depth);
        self.restore_stack(allocations);
        self.frame().inst = inst;
        let (ty, layout) = (self.frame().body[inst].ty, self.layout());
        self.finish(Datum::filled(layout, ty, Scalar::poison)?.map(&mut |x| Ok(Scalar::int(x.width(), value as i64)))?)
    }

    /// Ends all but the first `kept` allocations of the running function.
    pub(crate) fn restore_stack(&mut self, kept: usize) {
        while self.frame().allocations.len() > kept
            && let Some(start) = self.frame().allocations.pop()
        {
            self.memory.release(start);
        }
    }
}

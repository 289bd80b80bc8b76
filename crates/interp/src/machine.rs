//! The state of one run, and the ways to start it.

use std::rc::Rc;

use irkit_ir::entity::Table;
use irkit_ir::{Block, Body, DataLayout, GlobalId, Inst, Module, Type, Value};
use rustc_hash::FxHashMap;

use crate::error::{Result, unsupported};
use crate::exceptions::Exceptions;
use crate::externals::{self, External, Runtime};
use crate::{Byte, Datum, Error, ExternalCall, Memory, Pointer, Region, Scalar, Site, Stop, Streams};

/// How deeply external functions may call back into the program. Each level takes room on the host's stack.
const MAX_NESTING: usize = 100;

pub(crate) struct Frame<'m> {
    pub function: GlobalId,
    pub body: &'m Body,
    /// The instruction that is being executed.
    pub inst: Inst,
    pub values: Table<Inst, Datum>,
    /// The allocations that end with the frame, oldest first.
    pub allocations: Vec<u64>,
    /// Where the variable arguments are.
    pub variadic_area: Option<Pointer>,
    /// The number of steps before the call, which tells this frame from all others.
    pub birth: u64,
}

pub struct Machine<'m> {
    module: &'m Module,
    pub memory: Memory,
    /// The number of instructions after which a run stops.
    pub step_limit: u64,
    pub(crate) steps: u64,
    pub(crate) has_chosen: bool,
    pub(crate) frames: Vec<Frame<'m>>,
    pub(crate) globals: Table<GlobalId, Pointer>,
    pub(crate) constants: FxHashMap<Value, Datum>,
    pub(crate) block_addresses: FxHashMap<u64, (GlobalId, Option<Block>)>,
    pub(crate) externals: FxHashMap<Box<[u8]>, External<'m>>,
    pub(crate) exceptions: Exceptions,
    pub(crate) runtime: Runtime<'m>,
    nesting: usize,
}

impl<'m> Machine<'m> {
    /// Lays out the globals of a module, which must have passed the verifier.
    pub fn new(module: &'m Module, streams: Streams<'m>) -> std::result::Result<Self, Error> {
        let layout = &module.data_layout;
        let spaces = module.globals().map(|(_, global)| global.address_space).chain([0, layout.alloca_address_space]);
        let mut machine = Self {
            module,
            memory: Memory::new(spaces.map(|space| layout.pointer_bits(space)).fold(u32::MAX, u32::min)),
            step_limit: u64::MAX,
            steps: 0,
            has_chosen: false,
            frames: Vec::new(),
            globals: Table::filled(module.global_bound(), Pointer::NULL),
            constants: FxHashMap::default(),
            block_addresses: FxHashMap::default(),
            externals: FxHashMap::default(),
            exceptions: Exceptions::default(),
            runtime: Runtime::default(),
            nesting: 0,
        };
        externals::define_all(&mut machine);
        machine.outermost(|machine| machine.open_streams(streams).and_then(|()| machine.lay_out_globals()))?;
        Ok(machine)
    }

    pub fn module(&self) -> &'m Module {
        self.module
    }

    pub fn layout(&self) -> &'m DataLayout {
        &self.module.data_layout
    }

    /// How many instructions have been executed.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// Whether another run could rightly have gone otherwise: the program has frozen a value that was not defined,
    /// or cast a NaN to its bits.
    pub fn has_chosen(&self) -> bool {
        self.has_chosen
    }

    /// Says what a call of a function that the module only declares does. An intrinsic that the interpreter does not
    /// know is defined by its name without type suffixes, such as `llvm.objc.retain`.
    pub fn define(&mut self, name: &str, function: impl Fn(&mut Self, &ExternalCall) -> Result<Datum> + 'm) {
        self.externals.insert(name.as_bytes().into(), Rc::new(function));
    }

    /// `pointer` as a value of the type `ptr`.
    pub fn pointer(&self, pointer: Pointer) -> Datum {
        Scalar::pointer(self.layout().pointer_bits(0), pointer).into()
    }

    pub(crate) fn pointer_size(&self) -> u64 {
        self.layout().alloc_size(Type::PTR)
    }

    /// Calls a function with arguments of its parameters' types.
    pub fn call(&mut self, function: GlobalId, arguments: &[Datum]) -> std::result::Result<Datum, Error> {
        self.outermost(|machine| machine.call_global(function, arguments))
    }

    /// Runs the constructors, `entry` with a command line as `main` gets it, and all that `exit` runs. Returns the
    /// exit status.
    pub fn run_main(&mut self, entry: GlobalId, command_line: &[&[u8]]) -> std::result::Result<i32, Error> {
        let ended = self.outermost(|machine| {
            machine.run_listed("llvm.global_ctors")?;
            let arguments = machine.main_arguments(entry, command_line)?;
            let status = match machine.call_global(entry, &arguments)? {
                Datum::Scalar(status) => status.defined("exit with")?.low_u64() as i32,
                _ => 0,
            };
            machine.run_exit_handlers().and_then(|()| machine.check_leaks()).map(|()| status)
        });
        self.runtime.flush();
        match ended {
            Ok(status) | Err(Error { stop: Stop::Exit(status), .. }) => Ok(status),
            Err(error) => Err(error),
        }
    }

    fn main_arguments(&mut self, entry: GlobalId, command_line: &[&[u8]]) -> Result<Vec<Datum>> {
        let (size, align) = (self.pointer_size(), self.layout().abi_align(Type::PTR));
        let count = command_line.len() as u64;
        let list = self.memory.allocate((count + 1) * size, align, Region::Runtime, Byte::defined(0))?;
        for (index, word) in (0..).zip(command_line) {
            let word = self.memory.allocate_string(word, Region::Runtime)?;
            self.store_pointer(list.plus(index * size), word)?;
        }
        let argument = |(index, ty): (usize, &Type)| match (index, ty.int_bits()) {
            (0, Some(width)) => Ok(Scalar::int(width, count as i64).into()),
            (1, _) if *ty == Type::PTR => Ok(self.pointer(list)),
            // The null that ends the arguments serves as an empty environment.
            (2, _) if *ty == Type::PTR => Ok(self.pointer(list.plus(count * size))),
            _ => unsupported!("an entry function of the type {}", self.module[entry].value_type),
        };
        self.module[entry].signature().params.iter().enumerate().map(argument).collect()
    }

    /// Always ends in [`Stop::Exit`] or an error.
    pub(crate) fn exit<T>(&mut self, status: i32) -> Result<T> {
        self.run_exit_handlers().and(Err(Stop::Exit(status)))
    }

    /// Runs what was registered with `atexit`, then the destructors.
    fn run_exit_handlers(&mut self) -> Result<()> {
        while let Some((function, argument)) = self.runtime.exit_handlers.pop() {
            let arguments = argument.map(|argument| (Type::PTR, self.pointer(argument)));
            self.call_pointer(function, Type::VOID, arguments.as_slice())?;
        }
        self.run_listed("llvm.global_dtors")
    }

    /// Calls the functions in `llvm.global_ctors` by rising priority, or those in `llvm.global_dtors` by falling.
    fn run_listed(&mut self, list: &str) -> Result<()> {
        let initializer = self.module.find(list.as_bytes()).and_then(|id| self.module[id].as_variable()?.initializer);
        let Some(initializer) = initializer else { return Ok(()) };
        let mut entries = self.constant(initializer)?.members().to_vec();
        entries.sort_by_key(|entry| entry.members()[0].scalar().bits().low_u64());
        if list.ends_with("dtors") {
            entries.reverse();
        }
        for entry in entries {
            let function = entry.members()[1].scalar().as_pointer("call of")?;
            if !function.is_null() {
                self.call_pointer(function, Type::VOID, &[])?;
            }
        }
        Ok(())
    }

    /// Runs `action` for the library's user. If it stops, its frames become the backtrace.
    fn outermost<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> std::result::Result<T, Error> {
        let depth = self.frames.len();
        action(self).map_err(|stop| {
            let backtrace =
                self.frames.iter().rev().map(|frame| Site { function: frame.function, inst: frame.inst }).collect();
            self.pop_frames_to(depth);
            Error { stop, backtrace }
        })
    }

    /// Runs something that recurses on the host's stack.
    pub(crate) fn nested<T>(&mut self, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            return unsupported!("callbacks or aliases nested more than {MAX_NESTING} deep");
        }
        self.nesting += 1;
        let result = action(self);
        self.nesting -= 1;
        result
    }

    pub(crate) fn frame(&mut self) -> &mut Frame<'m> {
        self.frames.last_mut().expect("a function is running")
    }

    pub(crate) fn pop_frames_to(&mut self, depth: usize) {
        for frame in self.frames.drain(depth..) {
            frame.allocations.into_iter().for_each(|start| self.memory.release(start));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const COUNTED: &str = "
        declare ptr @make()
        declare void @llvm.objc.release(ptr)
        define i32 @f(i1 %early) {
          %object = call ptr @make()
          br i1 %early, label %release, label %use
        release:
          call void @llvm.objc.release(ptr %object)
          br label %use
        use:
          %field = load i32, ptr %object
          ret i32 %field
        }";

    #[test]
    fn external_functions_can_model_a_runtime() {
        let (module, _) = irkit_text::read(COUNTED.as_bytes(), &Default::default()).unwrap();
        let (mut output, released) = (Vec::new(), RefCell::new(0));
        let mut machine = Machine::new(&module, Streams::captured(&mut output)).unwrap();
        machine.define("make", |machine, call| {
            let object = machine.memory.allocate(4, irkit_ir::Align::covering(4), Region::Heap, Byte::UNDEFINED)?;
            machine.store_int(object, Type::I32, 7).and_then(|()| call.pointer_result(object))
        });
        machine.define("llvm.objc.release", |machine, call| {
            *released.borrow_mut() += 1;
            machine.memory.release(call.pointer(0)?.address);
            call.no_result()
        });

        let function = module.find(b"f").unwrap();
        let error = machine.call(function, &[true.into()]).unwrap_err();
        assert!(matches!(&error.stop, Stop::UndefinedBehavior(what) if what.starts_with("use after free")), "{error}");
        assert_eq!(module.body(function).unwrap().name(error.backtrace[0].inst), b"field");
        assert_eq!(machine.call(function, &[false.into()]), Ok(Scalar::int(32, 7).into()));
        assert_eq!(*released.borrow(), 1);
    }
}

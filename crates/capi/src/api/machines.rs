//! Target machines: a triple with the options of code generation.

use std::cell::RefCell;

use irkit::internal::{Machine, Product};
use irkit_codegen::RelocationModel;
use irkit_ir::CodeModel;
use irkit_platform::{Architecture, Triple};

use super::buffers::write_file;
use crate::abi::LLVMCodeModel::*;
use crate::abi::LLVMRelocMode::*;
use crate::abi::*;
use crate::flat::{self, Request};
use crate::model::{Name, TargetDataText};

pub type MachineOptions = Ref<RefCell<Options>>;

#[derive(Clone)]
pub struct Options {
    pub cpu: Name,
    pub features: Name,
    pub abi: Name,
    pub level: LLVMCodeGenOptLevel,
    pub relocation: LLVMRelocMode,
    pub code_model: LLVMCodeModel,
}

impl Default for Options {
    fn default() -> Options {
        let (cpu, features, abi) = Default::default();
        let level = LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault;
        Options { cpu, features, abi, level, relocation: LLVMRelocDefault, code_model: LLVMCodeModelDefault }
    }
}

pub type TargetMachine = Ref<TargetMachineData>;

#[derive(Clone)]
pub struct TargetMachineData {
    pub target: Target,
    pub triple: Name,
    pub options: Options,
}

impl TargetMachineData {
    /// For a JIT, whose code reaches any address whatever the models say.
    pub fn processor(&self) -> Machine {
        let Options { cpu, features, level, .. } = &self.options;
        Machine { cpu: cpu.to_text(), features: features.to_text(), level: *level as u8, ..Machine::default() }
    }

    fn machine(&self) -> Result<Machine, String> {
        let (triple, options) = (Triple::new(self.triple.to_text()), &self.options);

        // On x86-64, as in LLVM, the triple alone chooses the ABI.
        if !matches!(triple.architecture, Architecture::X86_64 | Architecture::RiscV) && !options.abi.is_empty() {
            return Err(format!("the ABI '{}' cannot be chosen: it follows from the triple", options.abi.to_text()));
        }
        let relocation_model = match options.relocation {
            // A JIT's code may be at any address.
            _ if options.code_model == LLVMCodeModelJITDefault => RelocationModel::Pic,
            LLVMRelocDefault if triple.is_darwin() => RelocationModel::Pic,
            LLVMRelocDefault | LLVMRelocStatic => RelocationModel::Static,
            LLVMRelocPIC => RelocationModel::Pic,
            LLVMRelocDynamicNoPic => RelocationModel::DynamicNoPic,
            other => return Err(format!("the relocation model {other:?} is not supported")),
        };
        let code_model =
            (options.code_model as usize).checked_sub(LLVMCodeModelTiny as usize).map(|index| CodeModel::ALL[index]);
        Ok(Machine { relocation_model, code_model, abi: options.abi.to_text(), ..self.processor() })
    }

    pub fn layout(&self) -> TargetDataText {
        TargetDataText::parse(flat::layout_of_triple(&self.triple).as_bytes())
            .expect("the layout of a triple is well formed")
    }

    /// As in LLVM, the module gets the machine's data layout.
    fn emit(&self, module: Module, file_type: LLVMCodeGenFileType) -> Result<Vec<u8>, String> {
        let product =
            if file_type == LLVMCodeGenFileType::LLVMAssemblyFile { Product::Assembly } else { Product::Object };
        module.layout.assign(&self.layout());
        flat::compile(module, &Request::new(&self.machine()?, &self.triple, product))
    }
}

fn create(target: Target, triple: &[u8], options: Options) -> Option<TargetMachine> {
    target.architecture.map(|_| Ref::allocate(TargetMachineData { target, triple: Name::new(triple), options }))
}

api! { in "TargetMachine";
    fn LLVMCreateTargetMachineOptions() -> MachineOptions { Ref::allocate(RefCell::default()) }
    fn LLVMDisposeTargetMachineOptions(options: Option<MachineOptions>) { options.map(Ref::free); }
    fn LLVMTargetMachineOptionsSetCPU(options: MachineOptions, cpu: Str) { options.borrow_mut().cpu = Name::new(cpu) }
    fn LLVMTargetMachineOptionsSetFeatures(options: MachineOptions, features: Str) {
        options.borrow_mut().features = Name::new(features);
    }
    fn LLVMTargetMachineOptionsSetABI(options: MachineOptions, abi: Str) { options.borrow_mut().abi = Name::new(abi) }
    fn LLVMTargetMachineOptionsSetCodeGenOptLevel(options: MachineOptions, level: LLVMCodeGenOptLevel) {
        options.borrow_mut().level = level;
    }
    fn LLVMTargetMachineOptionsSetRelocMode(options: MachineOptions, mode: LLVMRelocMode) {
        options.borrow_mut().relocation = mode;
    }
    fn LLVMTargetMachineOptionsSetCodeModel(options: MachineOptions, model: LLVMCodeModel) {
        options.borrow_mut().code_model = model;
    }

    fn LLVMCreateTargetMachineWithOptions(
        target: Target, triple: Str, options: MachineOptions,
    ) -> Option<TargetMachine> {
        create(target, triple, options.borrow().clone())
    }
    fn LLVMCreateTargetMachine(
        target: Target, triple: Str, cpu: Str, features: Str, level: LLVMCodeGenOptLevel, relocation: LLVMRelocMode,
        code_model: LLVMCodeModel,
    ) -> Option<TargetMachine> {
        let (cpu, features, abi) = (Name::new(cpu), Name::new(features), Name::default());
        create(target, triple, Options { cpu, features, abi, level, relocation, code_model })
    }
    fn LLVMDisposeTargetMachine(machine: Option<TargetMachine>) { machine.map(Ref::free); }
    fn LLVMGetTargetMachineTarget(machine: TargetMachine) -> Target { machine.target }
    fn LLVMGetTargetMachineTriple(machine: TargetMachine) -> Message { Message::new(&machine.triple) }
    fn LLVMGetTargetMachineCPU(machine: TargetMachine) -> Message { Message::new(&machine.options.cpu) }
    fn LLVMGetTargetMachineFeatureString(machine: TargetMachine) -> Message { Message::new(&machine.options.features) }
    fn LLVMCreateTargetDataLayout(machine: TargetMachine) -> TargetData { Ref::allocate(machine.layout()) }

    /// This and the next four choose among ways to the same result, of which irkit has one.
    fn LLVMSetTargetMachineAsmVerbosity(_machine: TargetMachine, _is_verbose: bool) {}
    fn LLVMSetTargetMachineFastISel(_machine: TargetMachine, _is_on: bool) {}
    fn LLVMSetTargetMachineGlobalISel(_machine: TargetMachine, _is_on: bool) {}
    fn LLVMSetTargetMachineGlobalISelAbort(_machine: TargetMachine, _mode: LLVMGlobalISelAbortMode) {}
    fn LLVMSetTargetMachineMachineOutliner(_machine: TargetMachine, _is_on: bool) {}

    /// It verifies the module first, and refuses one that is invalid.
    fn LLVMTargetMachineEmitToFile(
        machine: TargetMachine, module: Module, path: Str, file_type: LLVMCodeGenFileType, message: Out<Message>,
    ) -> bool {
        message.explain(machine.emit(module, file_type).and_then(|code| write_file(path, &code)))
    }
    fn LLVMTargetMachineEmitToMemoryBuffer(
        machine: TargetMachine, module: Module, file_type: LLVMCodeGenFileType, message: Out<Message>,
        buffer: Out<Buffer>,
    ) -> bool {
        buffer.set_or_explain(machine.emit(module, file_type).map(|code| Buffer::owning(&code, b"")), message)
    }
}

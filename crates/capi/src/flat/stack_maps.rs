//! `llvm.experimental.stackmap`, for the clients that use it to find and patch places in their code.
//!
//! Each call becomes a block whose address is taken, with the bytes to patch at its start, and the section
//! `.llvm_stackmaps` becomes a variable in the format of version 3. The code generator does not tell where it keeps a
//! value, so only constants can be recorded, and the size of every frame is given as unknown.

use anyhow::{Context, Result, ensure};
use irkit_ir::{
    Align, BinaryOp, Body, CallSiteData, CastOp, Constant, Flags, Global, GlobalId, GlobalKind, InlineAsm, Inst,
    Intrinsic, Linkage, Module, Op, Symbol, Type, Value, Variable,
};

const VERSION: i64 = 3;
const CONSTANT_LOCATION: i64 = 4;
const UNKNOWN_FRAME_SIZE: i64 = -1;

#[derive(Default)]
struct Table {
    functions: Vec<Value>,
    records: Vec<Value>,
    function_count: i64,
    record_count: i64,
}

pub fn expand(module: &mut Module) -> Result<()> {
    if module.find(Intrinsic::ExperimentalStackmap.name().as_bytes()).is_none() {
        return Ok(());
    }
    let mut table = Table::default();
    for id in module.defined_functions().collect::<Vec<_>>() {
        let Some(mut body) = module.take_body(id) else { continue };
        let is_map = |call: irkit_ir::Call| module.intrinsic(call.callee) == Some(Intrinsic::ExperimentalStackmap);
        let calls: Vec<Inst> = body.all_insts().filter(|&inst| body.call(inst).is_some_and(is_map)).collect();
        for &call in &calls {
            table.add_record(module, id, &mut body, call).with_context(|| format!("in @{}", module[id].name()))?;
        }
        if !calls.is_empty() {
            let number = |value| module.constants.int(Type::I64, value);
            table.functions.extend([module.address_of(id), number(UNKNOWN_FRAME_SIZE), number(calls.len() as i64)]);
            table.function_count += 1;
        }
        module.set_body(id, body);
    }
    if table.record_count > 0 {
        table.add_to(module);
    }
    Ok(())
}

impl Table {
    fn add_record(&mut self, module: &Module, id: GlobalId, body: &mut Body, call: Inst) -> Result<()> {
        let (constants, arguments) = (&module.constants, body.operands(call)[1..].to_vec());
        ensure!(matches!(body[call].op, Op::Call(_)), "a stack map cannot be invoked");
        ensure!(
            irkit_platform::Triple::new(module.triple.to_string()).architecture == irkit_platform::Architecture::X86_64,
            "stack maps are supported only on x86-64"
        );
        let label = mark(body, call, constants.as_u64(arguments[1]).unwrap_or(0));
        let place = constants.add(Constant::BlockAddress { function: id, label, ty: Type::PTR });

        let expression = |op, ty, operands: &[Value]| constants.expr(op, Flags::empty(), ty, operands);
        let ends = [place, module.address_of(id)].map(|end| expression(Op::Cast(CastOp::PtrToInt), Type::I64, &[end]));
        let offset =
            expression(Op::Cast(CastOp::Trunc), Type::I32, &[expression(Op::Binary(BinaryOp::Sub), Type::I64, &ends)]);
        let (byte, half, word) =
            (|n| constants.int(Type::I8, n), |n| constants.int(Type::I16, n), |n| constants.int(Type::I32, n));
        let live = &arguments[2..];
        self.records.extend([arguments[0], offset, half(0), half(live.len() as i64)]);
        for &value in live {
            let number = constants.as_i64(value).filter(|&number| i32::try_from(number).is_ok());
            let number = number.context("a stack map can record only constants of up to 32 bits")?;
            self.records.extend([byte(CONSTANT_LOCATION), byte(0), half(8), half(0), half(0), word(number)]);
        }
        // Padding to eight bytes, no live-out registers, and padding again.
        self.records.extend(std::iter::repeat_n(word(0), live.len() % 2 + 2));
        self.record_count += 1;
        Ok(())
    }

    fn add_to(self, module: &mut Module) {
        let constants = module.constants.clone();
        let start = [(Type::I8, VERSION), (Type::I8, 0), (Type::I16, 0)];
        let counts = [self.function_count, 0, self.record_count].map(|count| (Type::I32, count));
        let header = start.into_iter().chain(counts).map(|(ty, number)| constants.int(ty, number));
        let members: Vec<Value> = header.chain(self.functions).chain(self.records).collect();
        let ty = Type::tuple(&members.iter().map(|&member| constants.type_of(member)).collect::<Vec<_>>());
        let variable =
            Variable { initializer: Some(constants.aggregate(ty, &members)), constant: true, ..Variable::default() };
        let mut global = Global::new(Symbol::new("__LLVM_StackMaps"), ty, GlobalKind::Variable(variable));
        (global.linkage, global.section, global.align) =
            (Linkage::Internal, Symbol::new(".llvm_stackmaps"), Align::new(8));
        module.add_global(global);
    }
}

/// Starts a block at a call, turns the call into that many bytes that do nothing, and returns the block's label.
fn mark(body: &mut Body, call: Inst, shadow_bytes: u64) -> Symbol {
    let (head, label) =
        (body.block_of(call).expect("the call is in a block"), Symbol::new(format!("\0map{}", call.index())));
    let block = body.split_block(call);
    body.push(head, Op::Br, Type::VOID, &[block.into()]);
    body.labels_mut().push((label, block));
    let padding = InlineAsm {
        text: "nop\n".repeat(shadow_bytes as usize).into_bytes().into(),
        constraints: b"~{memory}"[..].into(),
        side_effects: true,
        align_stack: false,
        intel_dialect: false,
        can_unwind: false,
    };
    let callee = body.constants().add(Constant::InlineAsm(Box::new(padding)));
    body.redefine(call, Op::Call(CallSiteData::new(Type::function(Type::VOID, &[], false)).intern()), &[callee]);
    label
}

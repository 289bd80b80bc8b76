//! The intrinsics that have instructions of their own.

use irkit_codegen::machine::{MachineInst, Reference, VReg};
use irkit_codegen::platform::System;
use irkit_ir::Intrinsic::{self, *};
use irkit_ir::{Inst, IntPredicate, Type, Value};

use super::build::{Lower, bits_of, by_width, inst};
use crate::fields::{CURRENT_ROUNDING, NEAREST_AWAY};
use crate::registers::THREAD_POINTER;
use crate::rows::Code::*;

/// The numbers of control registers.
const CYCLE: i64 = 0xc00;
const TIME: i64 = 0xc01;

impl Lower<'_, '_> {
    pub fn intrinsic(&mut self, at: Inst) -> Option<VReg> {
        let (call, ty) = (self.body.call(at).expect("the instruction is a call"), self.body[at].ty);
        let intrinsic = self.module.intrinsic(call.callee).expect("the callee is an intrinsic");
        match (intrinsic, call.arguments) {
            (Trap, _) => _ = self.build(inst(UNIMP), &[], None),
            (Debugtrap, _) => _ = self.build(inst(EBREAK), &[], None),
            (VaStart, &[list]) => self.va_start(list),
            (VaCopy, &[to, from]) => {
                let [to, from] = [to, from].map(|list| self.selector.address(list));
                let next = self.load(Type::PTR, from);
                self.store(Type::PTR, next, to);
            }
            (Memcpy | Memmove | Memset, _) => self.bulk_memory(intrinsic, &call),
            (Stackrestore, &[top]) => {
                let top = self.reg(top);
                self.move_stack(SET_STACK, top);
            }
            // Only the kernel can reach the other processors' caches. The last argument asks for all threads.
            (ClearCache, &[start, end]) => {
                let is_linux = self.symbols.options.triple.system == System::Linux;
                let arguments = [self.reg(start), self.reg(end), self.number(0)];
                self.call_runtime(if is_linux { "__riscv_flush_icache" } else { "__clear_cache" }, &arguments);
            }
            (_, arguments) => return Some(self.intrinsic_value(intrinsic, ty, arguments)),
        }
        None
    }

    fn intrinsic_value(&mut self, intrinsic: Intrinsic, ty: Type, arguments: &[Value]) -> VReg {
        match (intrinsic, arguments) {
            (Sqrt, _) => self.on_floats(FSQRT, arguments),
            (Fabs, &[value]) => self.on_floats(FSGNJX, &[value, value]),
            (Copysign, _) => self.on_floats(FSGNJ, arguments),
            (Minnum | Minimumnum, _) => self.on_floats(FMIN, arguments),
            (Maxnum | Maximumnum, _) => self.on_floats(FMAX, arguments),
            (Fma | Fmuladd, &[left, right, addend]) => self.fused([left, right, addend]),
            (Lrint | Llrint, &[value]) => self.round_to_integer(value, ty, true, CURRENT_ROUNDING),
            (Lround | Llround, &[value]) => self.round_to_integer(value, ty, true, NEAREST_AWAY),
            (FptosiSat | FptouiSat, &[value]) => self.saturate(value, ty, intrinsic == FptosiSat),
            (Smin, &[left, right]) => self.extreme(IntPredicate::Slt, left, right),
            (Smax, &[left, right]) => self.extreme(IntPredicate::Sgt, left, right),
            (Umin, &[left, right]) => self.extreme(IntPredicate::Ult, left, right),
            (Umax, &[left, right]) => self.extreme(IntPredicate::Ugt, left, right),
            (Fshl | Fshr, &[high, low, amount]) => self.funnel_shift(intrinsic == Fshl, high, low, amount),
            (SmulFix | UmulFix, &[left, right, _]) => self.high_product(intrinsic == SmulFix, left, right),
            (Ctlz | Cttz | Ctpop, &[value, ..]) => {
                let codes = match intrinsic {
                    Ctlz => [CLZW, CLZ],
                    Cttz => [CTZW, CTZ],
                    _ => [CPOPW, CPOP],
                };
                let value = self.reg(value);
                self.op(by_width(ty == Type::I32, codes), &[value])
            }
            (Bswap, &[value]) => {
                let value = self.reg(value);
                let reversed = self.op(REV8, &[value]);
                self.field(reversed, 64 - bits_of(ty), bits_of(ty), true)
            }
            (Stacksave, _) => self.moving_address(Reference::Outgoing),
            (Frameaddress | Returnaddress, &[depth]) => self.frame_address(depth, intrinsic == Returnaddress),
            (EhDwarfCfa, &[offset]) => {
                let parts = [self.moving_address(Reference::Incoming), self.extend(offset, true)];
                self.op(ADD, &parts)
            }
            (ThreadPointer, _) => self.read_register(THREAD_POINTER),
            (Readcyclecounter | Readsteadycounter, _) => {
                let immediate = if intrinsic == Readcyclecounter { CYCLE } else { TIME };
                self.value_of(MachineInst { immediate, ..inst(CSRR) }, &[])
            }
            _ => unreachable!("legalizing leaves no {}", intrinsic.name()),
        }
    }
}

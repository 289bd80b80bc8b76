//! Selects the target's [own intrinsics](crate::own_intrinsics). A short vector is the lower half of its register.

use irkit_codegen::machine::{Address, VReg};
use irkit_ir::{Inst, Type};
use smallvec::SmallVec;

use super::bits::field;
use super::build::{Lower, bytes_of, with_number};
use crate::fields::SHORT;
use crate::own_intrinsics::{Found, Kind, find};
use crate::registers::{GENERAL, VECTOR};
use crate::rows::Code::*;

impl Lower<'_, '_> {
    pub fn own_intrinsic(&mut self, at: Inst) -> Option<VReg> {
        let (call, ty) = (self.body.call(at).expect("the instruction is a call"), self.body[at].ty);
        let name = self.module.callee(call.callee).expect("the callee is an intrinsic").name;
        let Found { code, size, kind, immediate, .. } =
            find(name.as_bytes(), call.site.function_type, &|index| self.integer(call.arguments[index]))
                .expect("legalizing has found it");
        let (lane, bytes) = (size & !SHORT, if size & SHORT == 0 { 16 } else { 8 });
        let read =
            code.row().registers(size).filter(|register| register.access != irkit_codegen::isa::rows::Access::Write);
        let count = if kind == Kind::Plain { read.count() } else { call.arguments.len() };
        let mut inputs: SmallVec<[VReg; 6]> = call.arguments[..count].iter().map(|&value| self.reg(value)).collect();
        match kind {
            Kind::Plain => {
                let takes_vectors = code.row().registers(size).any(|register| register.class == VECTOR);
                for (input, &value) in inputs.iter_mut().zip(call.arguments) {
                    if takes_vectors && self.function.class(*input) == GENERAL {
                        *input = self.op(VectorFromBits, bytes_of(self.type_of(value)), &[*input]);
                    }
                }
                let result = self.build(with_number(code, size, immediate), &inputs)?;
                Some(if takes_vectors && ty.is_int() { self.op(TakeNumber, bytes_of(ty), &[result]) } else { result })
            }
            Kind::Across { is_signed } => {
                let (first, lane) =
                    (self.op(code, size, &inputs), if matches!(code, Vsaddlv | Vuaddlv) { 2 * lane } else { lane });
                let number = self.op(TakeNumber, lane, &[first]);
                Some(if is_signed && lane < 8 {
                    self.op_with(SignedField, 8, &[number], field(0, 8 * i64::from(lane)))
                } else {
                    number
                })
            }
            Kind::Lookup { has_defaults } => {
                let (mut indices, mut result) = (inputs.pop()?, has_defaults.then(|| inputs.remove(0)));
                for (number, table) in inputs.into_iter().enumerate() {
                    if number > 0 {
                        let length = self.lanes(1, |_| 16);
                        indices = self.op(Vsub, 1, &[indices, length]);
                    }
                    result = Some(self.look_up(size, result, table, indices));
                }
                result
            }
            Kind::Load { is_woven } => {
                let (results, ty) = (self.tuple_results(at), Type::vector(Type::I64, bytes / 8));
                let loaded: SmallVec<[VReg; 4]> = (0..results.len() as i64)
                    .map(|index| self.load(ty, Address::at(inputs[0]).plus(index * i64::from(bytes))))
                    .collect();
                let (count, each) = (loaded.len() as u32, bytes / u32::from(lane));
                for (result, index) in results.into_iter().zip(0..) {
                    let place = |at: u32| at % each * count + index;
                    let value = if is_woven {
                        self.gather(lane, &loaded, |at| place(at) / each * (16 / u32::from(lane)) + place(at) % each)
                    } else {
                        loaded[index as usize]
                    };
                    self.copy(result, value);
                }
                None
            }
            Kind::Store { is_woven } => {
                let (address, count, each) = (Address::at(inputs.pop()?), inputs.len() as u32, bytes / u32::from(lane));
                for index in 0..count {
                    let place = |at: u32| index * each + at % each;
                    let value = if is_woven {
                        self.gather(lane, &inputs, |at| place(at) % count * (16 / u32::from(lane)) + place(at) / count)
                    } else {
                        inputs[index as usize]
                    };
                    self.store(Type::vector(Type::I64, bytes / 8), value, address.plus((index * bytes).into()));
                }
                None
            }
        }
    }
}

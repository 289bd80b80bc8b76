//! Writing a module piece by piece.
//!
//! The table of types comes first, in the order in which the rest names them. A rehearsal finds that order. It prints
//! the globals to nowhere, but of their bodies only each statement with a type, a constant or a call site that is new.

use std::io::{self, Write};

use irkit_ir::entity::Table;
use irkit_ir::{Body, CallSite, Constant, ConstantId, Field, Inst, Module, NodeId, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::instructions::Scope;
use super::types::StructNames;
use super::{Printer, in_printed_order};
use crate::{Feature, Spelling};

/// So much text is gathered for one write.
const PIECE: usize = 128 << 10;

/// Writes what [`print_module_as`](super::print_module_as) returns.
pub fn write_module(module: &Module, spelling: &Spelling, out: &mut dyn Write) -> io::Result<()> {
    let mut printer = Printer::new(module, spelling);
    // The rehearsal sees neither the types that typed pointers point to, nor which nodes are printed.
    if printer.uses(Feature::TypedPointers) || may_name_struct_in_metadata(module) {
        printer.module();
        return out.write_all(&printer.out);
    }
    printer.structs = rehearse(Printer { is_rehearsal: true, ..Printer::new(module, spelling) });
    printer.properties();
    printer.struct_definitions();
    printer.after_types(|text| if text.len() < PIECE { Ok(()) } else { out.write_all(text).map(|()| text.clear()) })?;
    debug_assert!(printer.captured(Printer::struct_definitions).is_empty(), "the rehearsal has missed a struct");
    // Any that it has missed are still defined.
    printer.struct_definitions();
    out.write_all(&printer.out)
}

fn may_name_struct_in_metadata(module: &Module) -> bool {
    let is_simple = |constant: &Constant| matches!(constant, Constant::Int(_) | Constant::Float { .. });
    let fields = (0..module.metadata.node_bound()).flat_map(|index| module.metadata.fields(NodeId::new(index)));
    !fields.copied().filter_map(Field::as_constant).filter_map(|value| module.constants.pooled(value)).all(is_simple)
}

fn rehearse(mut printer: Printer) -> StructNames {
    let (module, mut seen) = (printer.module, Seen::default());
    for (id, global) in in_printed_order(module) {
        printer.out.clear();
        if global.as_function().is_none() {
            printer.global(id);
            continue;
        }
        let scope = module.body(id).map(|body| Scope { id, body, names: Default::default(), types: None });
        printer.function_header(id, scope.as_ref());
        let Some(scope) = scope else { continue };
        for inst in scope.body.all_insts().filter(|&inst| seen.has_news(scope.body, inst)) {
            printer.statement(&scope, inst);
        }
    }
    printer.structs
}

/// What the statements so far were made of.
#[derive(Default)]
struct Seen {
    /// Those that a statement has spelled out, or that are a part of one.
    types: FxHashSet<Type>,
    constants: Table<ConstantId, bool>,
    sites: FxHashSet<CallSite>,
}

impl Seen {
    fn has_news(&mut self, body: &Body, inst: Inst) -> bool {
        let mut has_news = self.is_new_type(body[inst].ty);
        has_news |= match body[inst].op {
            Op::GetElementPtr(source) => self.is_new_type(source),
            Op::Alloca(alloca) => self.is_new_type(alloca.ty),
            op => op.call_site().is_some_and(|site| self.sites.insert(site)),
        };
        for &operand in body.operands(inst) {
            has_news |= self.is_new_value(body, operand);
        }
        for operand in body.debug_records(inst).iter().flat_map(|record| &record.operands) {
            operand.values().iter().for_each(|&value| has_news |= self.is_new_value(body, value));
        }
        has_news
    }

    #[inline]
    fn is_new_type(&mut self, ty: Type) -> bool {
        !matches!(ty, Type::VOID | Type::PTR | Type::I1 | Type::I8 | Type::I32 | Type::I64) && self.types.insert(ty)
    }

    #[inline]
    fn is_new_value(&mut self, body: &Body, value: Value) -> bool {
        match (value.as_inst(), value.as_pooled()) {
            (Some(inst), _) => self.is_new_type(body[inst].ty),
            (_, Some(constant)) => !std::mem::replace(self.constants.entry(constant), true),
            _ => body.metadata_operand(value).is_some_and(|operand| !operand.values().is_empty()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Options, print_module, read};

    /// Keeps the length of the longest piece too.
    #[derive(Default)]
    struct Pieces(Vec<u8>, usize);

    impl Write for Pieces {
        fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
            self.1 = self.1.max(piece.len());
            self.0.write(piece)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    /// The longest piece, once the pieces are found to make the whole text.
    fn longest_piece(text: &str) -> usize {
        let (module, mut pieces) = (read(text.as_bytes(), &Options::default()).unwrap().0, Pieces::default());
        write_module(&module, &Spelling::default(), &mut pieces).unwrap();
        assert_eq!(String::from_utf8(pieces.0), String::from_utf8(print_module(&module)));
        pieces.1
    }

    const STRUCTS: &str = "
        %meta = type { i8 }
        %folded = type { i8, i8 }
        %copied = type { i16 }
        %slot = type { i32 }
        %early = type { i64 }
        %inner = type { ptr }
        %global = type { %inner }
        @g = external global %global
        define void @f(ptr %p) {
          br label %first
        second:
          store %early %loaded, ptr %p
          %s = alloca %slot
          call void %p(ptr byval(%copied) %s)
          store i8 0, ptr getelementptr (%folded, ptr @g, i32 0, i32 1)
          ret void
        first:
          %loaded = load %early, ptr %p
          br label %second
        }
    ";

    #[test]
    fn structs_keep_their_order_wherever_they_are_named() {
        longest_piece(STRUCTS);
        longest_piece(&format!("{STRUCTS} !named = !{{!0}}\n !0 = !{{%meta zeroinitializer}}"));
    }

    #[test]
    fn a_long_text_is_never_kept_whole() {
        let declarations: String = (0..20_000).map(|at| format!("declare void @f{at}()\n")).collect();
        let nodes: String = (0..20_000).map(|at| format!("!{at} = !{{i32 {at}, !{}}}\n", at + 1)).collect();
        assert!(longest_piece(&format!("{declarations}{nodes} !20000 = !{{}}\n !named = !{{!0}}")) < 2 * PIECE);
    }
}

//! Cheaper forms of `printf` and its kin, for formats that need no formatting.
//!
//! A call that prints something else returns something else, so these rules are for calls whose result is not used.
//! Only that of `sprintf` is known.

use irkit_ir::{AttrKind, AttrList, AttrSet, CallSite, CallSiteData, Op, Type, Value};
use smallvec::SmallVec;

use super::Walk;
use super::library::{is_builtin, library_name};
use crate::edit::index_type;

impl Walk<'_> {
    pub(super) fn output_rules(&mut self, name: &str, site: CallSite) -> Option<Value> {
        let arguments: SmallVec<[Value; 4]> = self.body.operands(self.at)[1..].into();
        let fixed = &site.signature().params;
        let is_unused = self.tables.first_uses.get(self.at) == Some(&0);
        if !is_unused && name != "sprintf"
            || site.signature().result != Type::I32
            || fixed.iter().any(|&ty| ty != Type::PTR)
        {
            return None;
        }
        let format = *arguments[..fixed.len()].get(usize::from(matches!(name, "fprintf" | "sprintf")))?;
        let length = self.string_length(format)?;
        let text: Vec<u8> = self.bytes(format).take(length as usize).collect();
        let (size, is_plain) = (index_type(self.module, Type::PTR), name == "fputs" || !text.contains(&b'%'));
        let is = |value: Value, ty: Type| self.body.type_of(value) == ty;
        let character = |byte: u8| self.int(Type::I32, byte.into());
        match (name, &text[..], &arguments[..]) {
            ("printf", [], [_]) | ("fprintf", [], [_, _]) => self.erase(self.at),
            ("printf", &[byte], [_]) if is_plain => self.become_call("putchar", Type::I32, &[character(byte)]),
            ("printf", b"%c", &[_, code]) if is(code, Type::I32) => self.become_call("putchar", Type::I32, &[code]),
            ("printf", b"%s\n", &[_, line]) if is(line, Type::PTR) => self.become_call("puts", Type::I32, &[line]),
            ("fprintf", b"%c", &[file, _, code]) if is(code, Type::I32) => {
                self.become_call("fputc", Type::I32, &[code, file])
            }
            ("fprintf", b"%s", &[file, _, string]) if is(string, Type::PTR) => {
                self.become_call("fputs", Type::I32, &[string, file])
            }
            ("fprintf", [_, ..], &[file, _]) | ("fputs", [_, ..], &[_, file]) if is_plain && is(file, Type::PTR) => {
                match text[..] {
                    [byte] => self.become_call("fputc", Type::I32, &[character(byte), file]),
                    _ => self.become_call("fwrite", size, &[format, self.int(size, length), self.int(size, 1), file]),
                }
            }
            ("sprintf", _, [_, _]) if is_plain => self.copy_string(format).map(|length| self.int(Type::I32, length)),
            ("sprintf", b"%s", &[_, _, string]) if is(string, Type::PTR) => {
                self.copy_string(string).map(|length| self.int(Type::I32, length))
            }
            _ => None,
        }
    }

    /// Makes the call at hand one to another function of the library, if that is what the name means here.
    fn become_call(&mut self, name: &str, result: Type, arguments: &[Value]) -> Option<Value> {
        let params: SmallVec<[Type; 4]> = arguments.iter().map(|&argument| self.body.type_of(argument)).collect();
        let (ty, old) = (Type::function(result, &params, false), self.body[self.at].op.call_site()?);
        let callee = match self.module.find(name.as_bytes()) {
            Some(id) if self.module[id].value_type != ty || self.module[id].as_function().is_none() => return None,
            Some(id) if self.module.function(id).convention != old.convention => return None,
            Some(id) => library_name(self.module, id).map(|_| self.module.address_of(id))?,
            None if old.convention != Default::default() => return None,
            None => self.module.constants.external(name, ty),
        };
        is_builtin(self.attrs.function(), name).then_some(())?;
        // Some targets have the caller widen an `int`, and to the others it does no harm.
        let widening = |&ty: &Type| if ty == Type::I32 { AttrSet::of(&[AttrKind::SignExt]) } else { AttrSet::EMPTY };
        let attrs = AttrList::new(AttrSet::EMPTY, AttrSet::EMPTY, &params.iter().map(widening).collect::<Vec<_>>());
        let site = CallSiteData { convention: old.convention, tail: old.tail, attrs, ..CallSiteData::new(ty) };
        self.body[self.at].ty = result;
        self.edit(Op::Call(site.intern()), &[&[callee], arguments].concat())
    }
}

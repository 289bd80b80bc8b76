//! Finding where each top-level entity starts, without parsing any.
//!
//! Entities may refer to later ones, so they are parsed kind by kind, and bodies and metadata only when needed. Only
//! the tokens outside all brackets are looked at here; line breaks and indentation play no part.

use crate::error::{Error, Result};
use crate::scan::{Cursor, group_end, name_end, string_end};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntityKind {
    /// `target`, `source_filename`, `module asm` or `deplibs`.
    Property,
    Type,
    Comdat,
    /// A variable, an alias or an ifunc.
    Global,
    Function,
    AttributeGroup,
    NamedMetadata,
    Node,
    /// A part of a ThinLTO summary.
    Summary,
    UseListOrder,
}

/// An entity's bytes, with the comments that follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entity {
    pub kind: EntityKind,
    pub start: usize,
    pub end: usize,
}

pub fn outline(text: &[u8]) -> Result<Vec<Entity>> {
    let mut cursor = Cursor::new(text, 0);
    let first = cursor.at;
    let mut entities: Vec<Entity> = Vec::new();
    // Whether the last `name =` still awaits its keyword. Without a name, the keyword starts an entity by itself.
    let mut awaits_keyword = false;
    let mut linkage_start = None;
    while !cursor.at_end() {
        let mut start = cursor.at;
        let words_before = linkage_start.take();
        let kind = match cursor.peek() {
            sigil @ (b'%' | b'@' | b'$' | b'!' | b'^') => {
                let is_numbered = cursor.peek_second().is_ascii_digit();
                let is_named = if sigil == b'!' && !is_numbered {
                    cursor.eat_metadata_name().is_some()
                } else {
                    cursor.eat_name().is_some()
                };
                if !is_named {
                    cursor.advance(1);
                }
                (is_named && cursor.eat(b'=')).then(|| {
                    awaits_keyword = matches!(sigil, b'%' | b'@');
                    match sigil {
                        b'%' => EntityKind::Type,
                        b'@' => EntityKind::Global,
                        b'$' => EntityKind::Comdat,
                        b'^' => EntityKind::Summary,
                        _ if is_numbered => EntityKind::Node,
                        _ => EntityKind::NamedMetadata,
                    }
                })
            }
            opening @ (b'"' | b'(' | b'[' | b'{') => {
                cursor.move_to(closing(text, start, opening)?);
                None
            }
            _ => {
                let word = cursor.word();
                cursor.move_to(name_end(text, start).max(start + 1));
                match word {
                    b"define" | b"declare" => Some(EntityKind::Function),
                    b"attributes" => Some(EntityKind::AttributeGroup),
                    b"target" if cursor.peek() == b'(' => None,
                    b"target" | b"source_filename" | b"module" | b"deplibs" => Some(EntityKind::Property),
                    b"uselistorder" | b"uselistorder_bb" => Some(EntityKind::UseListOrder),
                    b"type" => (!std::mem::take(&mut awaits_keyword)).then_some(EntityKind::Type),
                    b"global" | b"constant" | b"alias" | b"ifunc" => {
                        start = words_before.unwrap_or(start);
                        (!std::mem::take(&mut awaits_keyword)).then_some(EntityKind::Global)
                    }
                    _ => {
                        linkage_start = starts_unnamed_global(word).then(|| words_before.unwrap_or(start));
                        None
                    }
                }
            }
        };
        match (kind, entities.last_mut()) {
            (None, None) if linkage_start.is_none() => break,
            (None, _) => {}
            (Some(kind), last) => {
                last.into_iter().for_each(|last| last.end = start);
                entities.push(Entity { kind, start, end: text.len() });
            }
        }
    }
    if entities.first().map_or(text.len(), |entity| entity.start) != first {
        return Err(stray_text(first));
    }
    Ok(entities)
}

pub fn stray_text(at: usize) -> Error {
    Error::new(at, "expected a top-level entity, such as a function, a global, a type or metadata")
}

fn closing(text: &[u8], start: usize, opening: u8) -> Result<usize> {
    let end = match opening {
        b'"' => string_end(text, start),
        b'(' => group_end(text, start, b')'),
        b'[' => group_end(text, start, b']'),
        _ => group_end(text, start, b'}'),
    };
    end.ok_or_else(|| match opening {
        b'"' => Error::new(start, "this string is never closed"),
        _ => Error::new(start, format!("this '{}' is never closed", char::from(opening))),
    })
}

/// The words that could come before `global` in the releases that let a global go without `@0 =`.
fn starts_unnamed_global(word: &[u8]) -> bool {
    matches!(
        word,
        b"private"
            | b"internal"
            | b"external"
            | b"weak"
            | b"weak_odr"
            | b"linkonce"
            | b"linkonce_odr"
            | b"common"
            | b"appending"
            | b"extern_weak"
            | b"available_externally"
            | b"hidden"
            | b"protected"
            | b"thread_local"
            | b"unnamed_addr"
    )
}

#[cfg(test)]
mod tests {
    use super::EntityKind::*;
    use super::*;

    #[test]
    fn entities_are_found_on_one_line() {
        let parts = [
            (Type, "%t = type { i8 } "),
            (Global, "@g = global ptr @f "),
            (Global, "internal constant i8 0, !a !0 "),
            (Function, "define { i8 } @f() \"a\"=\"}\" { %x = add i8 1, 2 } "),
            (Node, "!0 = !{}"),
        ];
        let text: String = parts.iter().map(|part| part.1).collect();
        let entities = outline(text.as_bytes()).unwrap();
        assert_eq!(
            entities.iter().map(|entity| (entity.kind, &text[entity.start..entity.end])).collect::<Vec<_>>(),
            parts
        );
    }
}

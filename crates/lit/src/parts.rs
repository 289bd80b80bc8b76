//! Several files in one, each after a line such as `;--- name` or `//--- name`.

use std::path::{Component, Path};

pub struct Part<'a> {
    pub name: &'a Path,
    pub text: &'a [u8],
    /// How many lines of the whole come before the part.
    pub lines_before: usize,
    pub line_end: &'static [u8],
}

/// The parts of `text`, or each mistake with its line.
pub fn split(text: &[u8]) -> Result<Vec<Part<'_>>, Vec<(usize, String)>> {
    let (mut parts, mut mistakes, mut offset, mut part_start) = (Vec::<Part>::new(), Vec::new(), 0, 0);
    for (number, line) in (1..).zip(text.split_inclusive(|&byte| byte == b'\n')) {
        offset += line.len();
        let name = line.strip_prefix(b"//--- ").or_else(|| line.get(1..)?.strip_prefix(b"--- "));
        let Some(name) = name else {
            if let Some(part) = parts.last_mut() {
                part.text = &text[part_start..offset];
            }
            continue;
        };
        match check_name(name, &parts) {
            Ok(name) => {
                let line_end: &[u8] = if line.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
                parts.push(Part { name, text: b"", lines_before: number, line_end });
                part_start = offset;
            }
            Err(mistake) => mistakes.push((number, mistake)),
        }
    }
    if parts.is_empty() && mistakes.is_empty() {
        mistakes.push((1, "no part separator was found".into()));
    }
    if mistakes.is_empty() { Ok(parts) } else { Err(mistakes) }
}

fn check_name<'a>(rest_of_line: &'a [u8], earlier: &[Part]) -> Result<&'a Path, String> {
    let name = str::from_utf8(rest_of_line).map_err(|_| "part name is not UTF-8")?.trim_end_matches(['\r', '\n']);
    let path = Path::new(name);
    if name.is_empty() {
        Err("empty part name".into())
    } else if name.trim() != name {
        Err("part name cannot have leading or trailing space".into())
    } else if !path.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir)) {
        Err(format!("part name '{name}' leads out of the folder"))
    } else if earlier.iter().any(|part| part.name == path) {
        Err(format!("'{name}' occurs more than once"))
    } else {
        Ok(path)
    }
}

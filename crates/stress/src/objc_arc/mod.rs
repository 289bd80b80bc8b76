//! Random programs that count references as a front end with Objective-C's ARC does.
//!
//! Each variable owns a reference, which every way out of its scope releases. A function retains its arguments, and
//! returns an autoreleased result. The checksum takes in only objects that must be alive, so it does not depend on when
//! the others are freed. [`writer`] keeps the text and the variables, and [`statements`] chooses what they do.

mod statements;
mod writer;

use anyhow::Result;
use irkit_ir::Module;

use self::writer::Writer;

/// What every program has. `@$` stands for the prefix of the runtime's functions.
const PRELUDE: &str = include_str!("prelude.ll");

/// About how many instructions each function gets.
const FUNCTION_SIZE: usize = 80;

/// A program for a target with 64-bit pointers, with at least `size` instructions.
pub fn generate(seed: u64, size: usize) -> Result<Module> {
    let mut random = fastrand::Rng::with_seed(seed);
    let (is_intrinsic, throws) = (random.bool(), random.u8(..3) == 0);
    let (mut text, count) = (PRELUDE.to_owned(), size.div_ceil(FUNCTION_SIZE).max(1));
    for number in 0..count {
        let mut writer = Writer::new(random.fork(), number + 1..count, throws, is_intrinsic);
        writer.body(size.min(FUNCTION_SIZE));
        text += &format!("define ptr @f{number}(ptr %a, ptr %b) personality ptr @__gxx_personality_v0 {{\n");
        text += &(writer.into_text() + "\n}\n");
    }
    crate::text::read(text.replace("@$", if is_intrinsic { "@llvm.objc." } else { "@objc_" }).as_bytes())
}

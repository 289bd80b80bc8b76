//! Finding the modules in a file.

use crate::codes::{MAGIC, block, identification};
use crate::error::{Error, OrInvalid, Result, require};
use crate::stream::{Block, BlockInfo, Entry, Record, Unopened};

/// Apple's tools put a header before the bitcode: this, a version, an offset, a size and a processor type.
const WRAPPER_MAGIC: [u8; 4] = 0x0B17_C0DE_u32.to_le_bytes();

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&WRAPPER_MAGIC)
}

/// One module of a file, not read yet.
#[derive(Clone, Copy)]
pub struct ModuleSource<'a> {
    pub(super) block: Unopened<'a>,
    /// The names of its globals, since release 5.
    pub(super) strings: Option<&'a [u8]>,
    /// The major release of LLVM that wrote it, if it says so.
    pub(super) release: Option<u32>,
}

fn unwrapped(bytes: &[u8]) -> Option<&[u8]> {
    if !bytes.starts_with(&WRAPPER_MAGIC) {
        return Some(bytes);
    }
    let word = |index: usize| Some(u32::from_le_bytes(*bytes.as_chunks().0.get(index)?) as usize);
    bytes.get(word(2)?..)?.get(..word(3)?)
}

/// The modules of a file, of which there is at least one.
pub fn modules(bytes: &[u8]) -> Result<Vec<ModuleSource<'_>>> {
    /// A block needs more than this, so such a rest is padding.
    const PADDING: usize = 8;
    let bytes = unwrapped(bytes).or_invalid("the wrapper points outside the file")?;
    let mut stream = Block::top_level(bytes.strip_prefix(&MAGIC).or_invalid("the file does not start with 'BC'")?);
    let (mut modules, mut record, mut release) = (Vec::<ModuleSource>::new(), Record::default(), None);
    while stream.remaining_bytes() > PADDING {
        match stream.next(&mut record)? {
            Entry::Block(inner) if inner.kind == block::IDENTIFICATION => release = identify(inner)?,
            Entry::Block(inner) if inner.kind == block::MODULE => {
                modules.push(ModuleSource { block: inner, strings: None, release: release.take() });
            }
            Entry::Block(inner) if inner.kind == block::STRINGS => {
                inner.open(&BlockInfo::default()).next_record(&mut record)?;
                for module in modules.iter_mut().rev().take_while(|module| module.strings.is_none()) {
                    module.strings = Some(record.blob);
                }
            }
            Entry::End => break,
            Entry::Block(_) | Entry::Record => {}
        }
    }
    require(!modules.is_empty(), "the file holds no module")?;
    Ok(modules)
}

fn identify(block: Unopened<'_>) -> Result<Option<u32>> {
    let (mut block, mut record, mut producer) = (block.open(&BlockInfo::default()), Record::default(), String::new());
    while block.next_record(&mut record)? {
        match record.code {
            identification::PRODUCER => producer = String::from_utf8_lossy(&record.fields().bytes()).into_owned(),
            identification::EPOCH if record.fields().0 != [0] => {
                return Err(Error::new(format_args!(
                    "this bitcode, from '{producer}', has a format newer than LLVM 22's"
                )));
            }
            _ => {}
        }
    }
    Ok(producer.strip_prefix("LLVM").and_then(|version| version.split('.').next()?.parse().ok()))
}

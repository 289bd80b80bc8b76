//! The numbers and encodings that reading and writing share.

pub const END_BLOCK: u64 = 0;
pub const ENTER_BLOCK: u64 = 1;
pub const DEFINE_ABBREVIATION: u64 = 2;
pub const UNABBREVIATED: u64 = 3;
pub const FIRST_ABBREVIATION: u64 = 4;

/// The block that defines abbreviations for other blocks.
pub const BLOCK_INFO: u32 = 0;
/// The record of [`BLOCK_INFO`] that names the block which the following abbreviations are for.
pub const SET_BLOCK: u32 = 1;
/// The width of abbreviation ids outside any block.
pub const TOP_LEVEL_WIDTH: u32 = 2;

pub const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How an abbreviation encodes one field. The first field is the record's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Literal(u64),
    Fixed(u8),
    /// Chunks of this width, whose top bit says that another follows.
    Variable(u8),
    /// A length, then the remaining fields, each in the encoding that follows this one.
    Array,
    Char6,
    Blob,
}

pub fn is_char6(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'.' || byte == b'_'
}

/// Signed numbers keep their sign in the lowest bit. The most negative one is "minus zero".
pub fn encode_signed(value: i64) -> u64 {
    value.unsigned_abs() << 1 | u64::from(value < 0)
}

pub fn decode_signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 0 => (field >> 1) as i64,
        _ => -((field >> 1) as i64),
    }
}

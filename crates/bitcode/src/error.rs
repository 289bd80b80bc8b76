//! Why bitcode was refused.

use std::fmt;

/// Damaged or unsupported bitcode.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Details { message: message.to_string() }))
    }

    /// Adds what was being read.
    #[cold]
    pub(crate) fn within(self, place: impl fmt::Display) -> Self {
        Self::new(format_args!("{self}, in {place}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

#[cold]
#[inline(never)]
pub(crate) fn invalid(what: &str) -> Error {
    Error::new(format_args!("invalid bitcode: {what}"))
}

/// Refuses the input as damaged unless `condition` holds.
#[inline]
pub(crate) fn require(condition: bool, what: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(invalid(what)) }
}

pub(crate) trait OrInvalid<T> {
    fn or_invalid(self, what: &str) -> Result<T>;
}

impl<T> OrInvalid<T> for Option<T> {
    #[inline]
    fn or_invalid(self, what: &str) -> Result<T> {
        self.ok_or_else(|| invalid(what))
    }
}

/// Neither text nor an object file could hold a name with a NUL byte.
pub(crate) fn checked_name(name: &[u8]) -> Result<&[u8]> {
    require(!name.contains(&0), "a name holds a NUL byte").map(|()| name)
}

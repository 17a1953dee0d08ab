//! Why a file could not be read or written.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// The result of reading or writing a file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with the file that it befell.
#[derive(Debug, thiserror::Error)]
#[error("cannot {verb} {path:?}: {cause}")]
#[non_exhaustive]
pub struct Error {
    verb: &'static str,
    /// The file.
    pub path: PathBuf,
    /// What is wrong.
    pub cause: Cause,
}

impl Error {
    pub(crate) fn reading(path: &Path, cause: Cause) -> Self {
        let cause = match cause {
            Cause::OutOfMemory { what } => Cause::OutOfMemory { what: what + ", which its header calls for" },
            other => other,
        };
        Self { verb: "read", path: path.into(), cause }
    }

    pub(crate) fn writing(path: &Path, cause: Cause) -> Self {
        Self { verb: "write", path: path.into(), cause }
    }
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The system could not open, read or write it.
    #[error(transparent)]
    Io(io::Error),
    /// It is damaged or mislabelled, or the options do not suit it.
    #[error("{reason}")]
    #[non_exhaustive]
    Invalid {
        /// What is wrong, in words for the user.
        reason: String,
    },
    /// It may be valid, but Texelle does not read it, or this kind of file cannot hold the texture.
    #[error("{reason}")]
    #[non_exhaustive]
    Unsupported {
        /// What it is, or what would be lost, in words for the user.
        reason: String,
    },
    /// It is over [`ReadOptions::limit`](crate::ReadOptions::limit).
    #[error("it decodes to {bytes} bytes, over the {limit} that {option} allows")]
    #[non_exhaustive]
    TooLarge {
        /// Its decoded size.
        bytes: u64,
        /// The limit.
        limit: u64,
        /// The option that sets it, as [`ReadOptions::spelling`](crate::ReadOptions::spelling) has it.
        option: String,
    },
    /// The host has too little memory for it.
    #[error("out of memory for {what}")]
    #[non_exhaustive]
    OutOfMemory {
        /// What needed the memory, and how much.
        what: String,
    },
    /// [`WriteOptions::progress`](crate::WriteOptions::progress) stopped the write.
    #[error("cancelled")]
    Cancelled,
}

impl Cause {
    pub(crate) fn truncated() -> Self {
        Self::Invalid { reason: "it is truncated: it ends before all that its header promises".into() }
    }

    pub(crate) fn out_of_memory(bytes: u64) -> Self {
        Self::OutOfMemory { what: format!("{bytes} bytes on the host") }
    }

    pub(crate) fn damaged(error: impl Display) -> Self {
        Self::Invalid { reason: format!("it is damaged: {}", error.to_string().trim()) }
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => Self::truncated(),
            io::ErrorKind::OutOfMemory => Self::OutOfMemory { what: "its data".into() },
            // What does not come from the system comes from a decoder.
            _ if error.raw_os_error().is_none() => Self::damaged(error),
            _ => Self::Io(error),
        }
    }
}

impl From<texelle_core::Error> for Cause {
    fn from(error: texelle_core::Error) -> Self {
        match error {
            texelle_core::Error::OutOfMemory { what, .. } => Self::OutOfMemory { what },
            texelle_core::Error::InvalidArgument { field, value, limit, .. } => {
                Self::Invalid { reason: format!("{field} {value} {limit}") }
            }
            other => Self::Invalid { reason: other.to_string() },
        }
    }
}

/// The result of a step that does not know its file's path.
pub(crate) type Step<T> = std::result::Result<T, Cause>;

macro_rules! invalid {
    ($($message:tt)+) => { $crate::Cause::Invalid { reason: format!($($message)+) } };
}

macro_rules! unsupported {
    ($($message:tt)+) => { $crate::Cause::Unsupported { reason: format!($($message)+) } };
}

/// Returns [`Cause::Invalid`] unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::error::invalid!($($message)+));
        }
    };
}
pub(crate) use {ensure, invalid, unsupported};

/// Text from a file, fit for a message: quoted, escaped and short.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

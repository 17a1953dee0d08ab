//! The one error type of every Texelle call.

use std::fmt::Display;

/// The result of a Texelle call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Unless the device is lost, it still works afterwards.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument breaks a rule. No driver call was made.
    #[error("cannot {operation}: {field} {value} {limit}")]
    #[non_exhaustive]
    InvalidArgument {
        /// What was tried, such as `create texture "ct"`.
        operation: String,
        /// The argument or field at fault, such as `height`.
        field: String,
        /// The value it had.
        value: String,
        /// The rule it breaks, such as `is over this device's limit of 16384 for 3D textures`.
        limit: String,
    },
    /// The request is valid, but this device cannot do it.
    #[error("cannot {operation}: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// What was tried.
        operation: String,
        /// Why it cannot be done, and what can.
        reason: String,
    },
    /// Device or host memory ran out. Free some and try again.
    #[error("out of memory for {what}")]
    #[non_exhaustive]
    OutOfMemory {
        /// What needed the memory.
        what: String,
    },
    /// A driver, compiler or device is not installed.
    #[error("{missing}: {remedy}")]
    #[non_exhaustive]
    Unavailable {
        /// What is missing.
        missing: String,
        /// How to get it.
        remedy: String,
    },
    /// A kernel did not compile.
    #[error("cannot compile kernel {kernel:?}:\n{log}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// The compiler's log, with line numbers that count from the start of the body or helpers.
        log: String,
    },
    /// The context is gone, and every later call on it fails in the same way.
    #[error("the device is lost: {cause}")]
    #[non_exhaustive]
    DeviceLost {
        /// The first failure.
        cause: String,
    },
    /// A driver call failed for a reason that no other variant covers.
    #[error("{call} failed with {name} ({code})")]
    #[non_exhaustive]
    Driver {
        /// The driver's function.
        call: &'static str,
        /// The driver's error code.
        code: i32,
        /// The code's name.
        name: String,
    },
    /// A graphics resource was used outside the scope it was mapped for.
    #[error("the graphics resource is not mapped")]
    NotMapped,
    /// A graphics resource is mapped, but as a buffer.
    #[error("the graphics resource is not mapped as an array")]
    NotMappedAsArray,
    /// A graphics resource was mapped twice.
    #[error("the graphics resource is already mapped")]
    AlreadyMapped,
    /// The caller cancelled the work.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// Makes an [`Error::InvalidArgument`]. The four parts read as one sentence.
    #[cold]
    pub fn invalid(
        operation: impl Display,
        field: impl Display,
        value: impl Display,
        limit: impl Display,
    ) -> Self {
        Self::InvalidArgument {
            operation: operation.to_string(),
            field: field.to_string(),
            value: value.to_string(),
            limit: limit.to_string(),
        }
    }

    /// Makes an [`Error::Unsupported`].
    #[cold]
    pub fn unsupported(operation: impl Display, reason: impl Display) -> Self {
        Self::Unsupported { operation: operation.to_string(), reason: reason.to_string() }
    }

    /// Makes an [`Error::OutOfMemory`].
    #[cold]
    pub fn out_of_memory(what: impl Display) -> Self {
        Self::OutOfMemory { what: what.to_string() }
    }

    /// Makes an [`Error::Unavailable`].
    #[cold]
    pub fn unavailable(missing: impl Display, remedy: impl Display) -> Self {
        Self::Unavailable { missing: missing.to_string(), remedy: remedy.to_string() }
    }

    /// Makes an [`Error::Compile`].
    #[cold]
    pub fn compile(kernel: impl Display, log: impl Display) -> Self {
        Self::Compile { kernel: kernel.to_string(), log: log.to_string() }
    }

    /// Makes an [`Error::DeviceLost`].
    #[cold]
    pub fn device_lost(cause: impl Display) -> Self {
        Self::DeviceLost { cause: cause.to_string() }
    }

    /// Makes an [`Error::Driver`].
    #[cold]
    pub fn driver(call: &'static str, code: i32, name: impl Display) -> Self {
        Self::Driver { call, code, name: name.to_string() }
    }
}

/// Returns [`Error::InvalidArgument`] unless the condition holds. Nothing is formatted while it does.
macro_rules! require {
    ($holds:expr, $operation:expr, $field:expr, $value:expr, $($limit:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::invalid($operation, $field, $value, format_args!($($limit)+)));
        }
    };
}
pub(crate) use require;

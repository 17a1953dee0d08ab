//! Results on stdout, messages on stderr, and the exit status.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};

use crate::progress;

/// Prints a line of results. A reader that has seen enough, as `head` does, is no failure.
pub fn print(line: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// Tells the user of something that is no failure, once, though each frame of a series may give cause.
pub fn note(message: impl Display) {
    note_on(&message, &message);
}

/// As [`note`], for a message whose figures differ from frame to frame: only the first on a topic is told.
pub fn note_on(topic: impl Display, message: impl Display) {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if TOLD.lock().unwrap_or_else(PoisonError::into_inner).insert(topic.to_string()) {
        // With stderr closed there is nobody to tell.
        writeln!(io::stderr(), "note: {message}").ok();
    }
}

/// Arguments that do not go together, or with their file. The exit status is 2.
#[derive(Debug)]
pub struct Usage(pub String);

impl Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Returns a [`Usage`] error unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::terminal::Usage(format!($($message)+)).into());
        }
    };
}
pub(crate) use require;

/// Reports an error, and gives the exit status for it.
pub fn fail(error: &anyhow::Error) -> u8 {
    writeln!(io::stderr(), "error: {error:#}").ok();
    match progress::signal() {
        // Shells give this status to what a signal ended.
        Some(signal) => 128 + signal,
        None if error.is::<Usage>() => 2,
        None => 1,
    }
}

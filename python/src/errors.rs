//! Running the library without the GIL, and turning its errors and panics into exceptions.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use texelle::Error;

thread_local! {
    /// What Python raised when the library called back into it.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Carries an exception through the library, so that [`detached`] raises it again.
pub fn carried(exception: PyErr) -> Error {
    RAISED.set(Some(exception));
    Error::Cancelled
}

/// Runs `work` with the GIL released.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> texelle::Result<T> + Send) -> PyResult<T> {
    match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(result) => result.map_err(exception),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Err(PyRuntimeError::new_err(format!("a fault in Texelle: {text}")))
        }
    }
}

fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::InvalidArgument { .. } | Error::Compile { .. } => PyValueError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::Cancelled => RAISED.take().unwrap_or_else(|| PyRuntimeError::new_err(message)),
        _ => PyRuntimeError::new_err(message),
    }
}

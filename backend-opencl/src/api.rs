//! OpenCL's errors, and handles that release themselves quietly.

use std::ffi::c_void;

use cl3::error_codes::{self, error_text};
use texelle_core::{Error, Result};

pub(crate) const INSTALL: &str =
    "install your GPU's driver, or a CPU runtime (on Debian and Ubuntu, the package pocl-opencl-icd)";

/// Names the call in the error of one of `cl3`'s functions.
pub(crate) trait During<T> {
    fn during(self, call: &'static str) -> Result<T>;
}

impl<T> During<T> for Result<T, i32> {
    fn during(self, call: &'static str) -> Result<T> {
        /// What NVIDIA's runtime answers for ever once a kernel has faulted.
        const NVIDIA_FAULT: i32 = -9999;
        self.map_err(|code| match code {
            error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | error_codes::CL_OUT_OF_HOST_MEMORY => {
                Error::out_of_memory(call)
            }
            error_codes::CL_OUT_OF_RESOURCES | error_codes::CL_INVALID_BUFFER_SIZE
                if matches!(call, "clCreateBuffer" | "clCreateImage" | "clEnqueueMapBuffer") =>
            {
                Error::out_of_memory(call)
            }
            error_codes::DLOPEN_RUNTIME_LOAD_FAILED => {
                Error::unavailable("the OpenCL loader was not found", INSTALL)
            }
            error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE => {
                Error::unavailable(format_args!("the OpenCL loader is too old to have {call}"), INSTALL)
            }
            // Queues are Texelle's own and alive, so a runtime that disowns one has lost its context.
            error_codes::CL_INVALID_COMMAND_QUEUE
            | error_codes::CL_DEVICE_NOT_AVAILABLE
            | error_codes::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
            | NVIDIA_FAULT => Error::device_lost(Error::driver(call, code, error_text(code))),
            _ => Error::driver(call, code, error_text(code)),
        })
    }
}

pub(crate) type Release = unsafe fn(*mut c_void) -> Result<(), i32>;

/// One reference to an OpenCL object.
pub(crate) struct Owned {
    pub raw: *mut c_void,
    release: Release,
}

// SAFETY: OpenCL's calls are thread-safe, except for setting a kernel's arguments, which `Program` locks.
unsafe impl Send for Owned {}
// SAFETY: as for `Send`.
unsafe impl Sync for Owned {}

impl Owned {
    /// Takes the reference that `call` has returned.
    pub fn new(made: Result<*mut c_void, i32>, call: &'static str, release: Release) -> Result<Self> {
        Ok(Self { raw: made.during(call)?, release })
    }

    /// Takes the event that `call` has returned.
    pub fn event(queued: Result<*mut c_void, i32>, call: &'static str) -> Result<Self> {
        Self::new(queued, call, cl3::event::release_event)
    }

    /// Takes the memory object that `call` has returned.
    pub fn memory(made: Result<*mut c_void, i32>, call: &'static str) -> Result<Self> {
        Self::new(made, call, cl3::memory::release_mem_object)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the reference is ours, and is not used again.
        if let Err(error) = unsafe { (self.release)(self.raw) }.during("a release") {
            log::debug!("{error}");
        }
    }
}

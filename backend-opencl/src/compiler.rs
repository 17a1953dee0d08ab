//! Building programs.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use cl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use cl3::program::{self, CL_PROGRAM_BUILD_LOG};
use parking_lot::Mutex;
use texelle_common::Driver;
use texelle_core::backend::Call;
use texelle_core::{DeviceInfo, Error, Result};

use crate::OpenClDevice;
use crate::api::{During, INSTALL, Owned};
use crate::device::{connect, devices, new_context};
use crate::driver::OpenCl;

pub(crate) struct Program {
    /// Locked from its first argument to its launch.
    pub kernel: Mutex<Owned>,
    pub program: Owned,
}

/// No `-cl-std`: with 1.2, PoCL 7 has no image functions.
pub(crate) fn options(rounds_division: bool) -> &'static CStr {
    if rounds_division { c"-w -cl-fp32-correctly-rounded-divide-sqrt" } else { c"-w" }
}

impl OpenCl {
    /// Builds a program that was made from source or from a binary.
    pub fn build(&self, kernel: &str, entry: &str, program: Owned) -> Result<Program> {
        let device = self.device();
        match program::build_program(program.raw, &[device], self.options, None, null_mut()) {
            Err(CL_BUILD_PROGRAM_FAILURE) => {
                let log = program::get_program_build_info(program.raw, device, CL_PROGRAM_BUILD_LOG)
                    .during("clGetProgramBuildInfo")?;
                return Err(Error::compile(kernel, String::from(log).trim_end()));
            }
            built => built.during("clBuildProgram")?,
        }
        let made = cl3::kernel::create_kernel(program.raw, &CString::new(entry).unwrap_or_default());
        Ok(Program {
            kernel: Mutex::new(Owned::new(made, "clCreateKernel", cl3::kernel::release_kernel)?),
            program,
        })
    }
}

/// Applies the source's `#line` directives to a log that has ignored them, as NVIDIA's does.
pub(crate) fn renumber(log: &str, source: &str) -> String {
    let moved = |message: &str| {
        let (number, rest) = message.strip_prefix("<kernel>:")?.split_once(':')?;
        let number: usize = number.parse().ok()?;
        let directives = source
            .lines()
            .take(number)
            .zip(1..)
            .filter_map(|(line, at)| Some((line.strip_prefix("#line 1 ")?, at)));
        let (name, at) = directives.last()?;
        Some(format!("{}:{}:{rest}", name.trim_matches('"'), number - at))
    };
    log.lines().map(|message| moved(message).unwrap_or_else(|| message.into())).collect::<Vec<_>>().join("\n")
}

/// Compiles a launch on each OpenCL device that has a compiler and is `wanted`; the launch's resources may be on
/// any device.
///
/// It is [`Error::Unavailable`] if there is no such device. A CPU runtime will do.
#[doc(hidden)]
pub fn check(call: &Call<'_>, wanted: &dyn Fn(&DeviceInfo) -> bool) -> Result<()> {
    let mut checked = Err(Error::unavailable("no OpenCL device that was asked for has a compiler", INSTALL));
    for (index, (device, info)) in devices()?.into_iter().zip(OpenClDevice::list()?).enumerate() {
        if info.kernels && wanted(&info) {
            let (driver, _) = connect(new_context(device)?, device, index)?;
            let (entry, source) = texelle_common::source_for(&driver.capabilities, call);
            driver.compile(&call.kernel.name, &entry, &source)?;
            checked = Ok(());
        }
    }
    checked
}

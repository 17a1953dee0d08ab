//! Compiling with NVRTC. It needs no GPU and no headers.

use std::ffi::{CString, c_char, c_void};
use std::fmt::{self, Display};

use texelle_core::backend::Call;
use texelle_core::{Error, Result};

use crate::api::functions;
use crate::installed::compiler_for;

type Program = *mut c_void;

functions!(Functions {
    nvrtcVersion(*mut i32, *mut i32);
    nvrtcGetNumSupportedArchs(*mut i32);
    nvrtcGetSupportedArchs(*mut i32);
    nvrtcCreateProgram(*mut Program, *const c_char, *const c_char, i32, *const c_void, *const c_void);
    nvrtcCompileProgram(Program, i32, *const *const c_char);
    nvrtcGetProgramLogSize(Program, *mut usize);
    nvrtcGetProgramLog(Program, *mut u8);
    nvrtcGetCUBINSize(Program, *mut usize);
    nvrtcGetCUBIN(Program, *mut u8);
    nvrtcGetPTXSize(Program, *mut usize);
    nvrtcGetPTX(Program, *mut u8);
    nvrtcDestroyProgram(*mut Program);
});

/// Exact arithmetic allows no contraction. The library has many functions that a kernel does not call.
pub(crate) const OPTIONS: [&str; 3] = ["--fmad=false", "--std=c++17", "--disable-warnings"];

/// A version of CUDA, major and minor: of NVRTC, or the newest that a driver knows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub i32, pub i32);

impl Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// One loaded library.
pub(crate) struct Nvrtc {
    functions: Functions,
    pub version: Version,
    /// Ascending, such as 90 for `sm_90`.
    architectures: Vec<i32>,
}

/// An NVRTC, and what it makes for one GPU.
#[derive(Clone, Copy)]
pub(crate) struct Compiler {
    pub nvrtc: &'static Nvrtc,
    /// The GPU's own, or for PTX an earlier one.
    architecture: i32,
    /// Whether it makes machine code. Else it makes PTX, which the driver compiles further.
    pub makes_cubins: bool,
}

fn status(call: &'static str, status: i32) -> Result<()> {
    match status {
        0 => Ok(()),
        1 => Err(Error::out_of_memory(call)),
        _ => Err(Error::driver(call, status, "an NVRTC error")),
    }
}

impl Nvrtc {
    /// The error says why the library is of no use.
    pub fn new(library: libloading::Library) -> Result<Self, String> {
        let functions =
            Functions::load(library).map_err(|symbol| format!("NVRTC is too old to have {symbol}"))?;
        let answers = |call, code| status(call, code).map_err(|error| error.to_string());
        let (mut version, mut count) = (Version(0, 0), 0);
        // SAFETY: the pointers are to locals, and the list has the length that NVRTC gave.
        let architectures = unsafe {
            answers("nvrtcVersion", (functions.nvrtcVersion)(&mut version.0, &mut version.1))?;
            answers("nvrtcGetNumSupportedArchs", (functions.nvrtcGetNumSupportedArchs)(&mut count))?;
            let mut architectures = vec![0; count as usize];
            answers(
                "nvrtcGetSupportedArchs",
                (functions.nvrtcGetSupportedArchs)(architectures.as_mut_ptr()),
            )?;
            architectures
        };
        Ok(Self { functions, version, architectures })
    }

    /// How it compiles for a GPU under a driver. The error says why it cannot.
    pub fn compiler_for(&'static self, gpu: i32, driver: Version) -> Result<Compiler, String> {
        let version = self.version;
        let Some(&architecture) = self.architectures.iter().rev().find(|&&known| known <= gpu) else {
            return Err(format!("NVRTC {version} has no code for sm_{gpu}"));
        };
        // A cubin loads on an older driver only within a major version, and PTX on no older driver.
        let makes_cubins = architecture == gpu;
        if version.0 > driver.0 || !makes_cubins && version > driver {
            return Err(format!("the code of NVRTC {version} does not load on a driver for CUDA {driver}"));
        }
        Ok(Compiler { nvrtc: self, architecture, makes_cubins })
    }
}

impl Compiler {
    /// What the driver loads as a module. `kernel` is a name for errors.
    pub fn compile(&self, kernel: &str, source: &str) -> Result<Vec<u8>> {
        const NO_BUILTINS: i32 = 7;
        let (f, kind) = (&self.nvrtc.functions, if self.makes_cubins { "sm" } else { "compute" });
        let target = format!("--gpu-architecture={kind}_{}", self.architecture);
        let text = |text: &str| {
            CString::new(text).map_err(|_| Error::compile(kernel, "the source has a NUL character"))
        };
        let (source, options) =
            (text(source)?, OPTIONS.into_iter().chain([&*target]).map(text).collect::<Result<Vec<_>>>()?);
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();

        let mut program = std::ptr::null_mut();
        // SAFETY: the strings outlive the calls, each result is fetched at the size that NVRTC gives, and the
        // program is destroyed once.
        unsafe {
            status(
                "nvrtcCreateProgram",
                (f.nvrtcCreateProgram)(
                    &mut program,
                    source.as_ptr(),
                    c"texelle".as_ptr(),
                    0,
                    std::ptr::null(),
                    std::ptr::null(),
                ),
            )?;
            let compiled = status(
                "nvrtcCompileProgram",
                (f.nvrtcCompileProgram)(program, options.len() as i32, options.as_ptr()),
            );
            let (size, get) = match compiled {
                Err(_) => (f.nvrtcGetProgramLogSize, f.nvrtcGetProgramLog),
                Ok(()) if self.makes_cubins => (f.nvrtcGetCUBINSize, f.nvrtcGetCUBIN),
                Ok(()) => (f.nvrtcGetPTXSize, f.nvrtcGetPTX),
            };
            let (mut length, mut output) = (0, Vec::new());
            let fetched = status("fetching NVRTC's output", size(program, &mut length)).and_then(|()| {
                output.resize(length, 0);
                status("fetching NVRTC's output", get(program, output.as_mut_ptr()))
            });
            (f.nvrtcDestroyProgram)(&mut program);
            let log = || String::from_utf8_lossy(&output).trim_end_matches(['\0', '\n']).to_owned();
            match compiled {
                Err(Error::Driver { code: NO_BUILTINS, .. }) => {
                    Err(Error::unavailable(log(), "put that library beside NVRTC's"))
                }
                Err(Error::Driver { .. }) => Err(Error::compile(kernel, log())),
                compiled => compiled.and(fetched).map(|()| output),
            }
        }
    }
}

/// Compiles a launch with NVRTC, which needs no GPU; the launch's resources may be on any device.
///
/// It is [`Error::Unavailable`] if NVRTC is not installed.
#[doc(hidden)]
pub fn check(call: &Call<'_>) -> Result<()> {
    /// No driver has to load the result.
    const ANY_DRIVER: Version = Version(i32::MAX, 0);
    let (_, source) = texelle_common::source_for(&crate::device::typical_capabilities(ANY_DRIVER), call);
    // Every NVRTC that Texelle takes knows this architecture.
    compiler_for(80, ANY_DRIVER)?.compile(&call.kernel.name, &source).map(drop)
}

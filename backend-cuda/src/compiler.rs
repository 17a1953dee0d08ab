//! NVRTC, found at run time. It needs no GPU and no headers.

use std::ffi::{CString, c_char, c_void};
use std::path::PathBuf;
use std::sync::LazyLock;

use texelle_core::backend::Call;
use texelle_core::{Error, Result};

use crate::api::functions;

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

pub(crate) struct Nvrtc {
    functions: Functions,
    pub version: [i32; 2],
    /// Ascending, such as 90 for `sm_90`.
    architectures: Vec<i32>,
}

/// The library at `TEXELLE_NVRTC`, or else the first on the system's search path or in a CUDA toolkit.
pub(crate) fn nvrtc() -> Result<&'static Nvrtc> {
    static NVRTC: LazyLock<Result<Nvrtc>> = LazyLock::new(|| {
        const REMEDY: &str = "install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc-cu12` and set TEXELLE_NVRTC to the path of its library";
        let names: &[&str] = if cfg!(windows) {
            &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"]
        } else {
            &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"]
        };
        let toolkit = PathBuf::from(std::env::var_os("CUDA_PATH").unwrap_or("/usr/local/cuda".into()));
        let folders = [PathBuf::new(), toolkit.join("lib64"), toolkit.join("bin"), toolkit.join("bin/x64")];
        let chosen = std::env::var_os("TEXELLE_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from);
        let paths = chosen.clone().map_or_else(
            || folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).collect(),
            |path| vec![path],
        );
        // SAFETY: NVRTC has no preconditions on loading.
        let library = paths
            .iter()
            .find_map(|path| unsafe { libloading::Library::new(path) }.ok())
            .ok_or_else(|| {
                let place = chosen.map(|path| format!(" at {}", path.display())).unwrap_or_default();
                Error::unavailable(
                    format_args!("NVRTC, CUDA's run-time compiler, was not found{place}"),
                    REMEDY,
                )
            })?;
        let too_old = |symbol| Error::unavailable(format_args!("NVRTC is too old to have {symbol}"), REMEDY);
        Nvrtc::new(Functions::load(library).map_err(too_old)?)
    });
    NVRTC.as_ref().map_err(Error::clone)
}

fn status(call: &'static str, status: i32) -> Result<()> {
    match status {
        0 => Ok(()),
        1 => Err(Error::out_of_memory(call)),
        _ => Err(Error::driver(call, status, "an NVRTC error")),
    }
}

impl Nvrtc {
    fn new(functions: Functions) -> Result<Self> {
        let ([mut major, mut minor], mut count) = ([0; 2], 0);
        // SAFETY: the pointers are to locals, and the list has the length that NVRTC gave.
        let architectures = unsafe {
            status("nvrtcVersion", (functions.nvrtcVersion)(&mut major, &mut minor))?;
            status("nvrtcGetNumSupportedArchs", (functions.nvrtcGetNumSupportedArchs)(&mut count))?;
            let mut architectures = vec![0; count as usize];
            status("nvrtcGetSupportedArchs", (functions.nvrtcGetSupportedArchs)(architectures.as_mut_ptr()))?;
            architectures
        };
        Ok(Self { functions, version: [major, minor], architectures })
    }

    /// A cubin, which loads on a driver older than NVRTC; or, for a GPU newer than NVRTC, PTX.
    pub fn compile(&self, kernel: &str, source: &str, architecture: i32) -> Result<Vec<u8>> {
        let f = &self.functions;
        let Some(&nearest) = self.architectures.iter().rev().find(|&&known| known <= architecture) else {
            let missing = format_args!(
                "NVRTC {}.{} no longer compiles for sm_{architecture}",
                self.version[0], self.version[1]
            );
            return Err(Error::unavailable(
                missing,
                "set TEXELLE_NVRTC to an older NVRTC, or use the OpenCL backend",
            ));
        };
        let target = format!(
            "--gpu-architecture={}_{nearest}",
            if nearest == architecture { "sm" } else { "compute" }
        );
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
                Ok(()) if nearest == architecture => (f.nvrtcGetCUBINSize, f.nvrtcGetCUBIN),
                Ok(()) => (f.nvrtcGetPTXSize, f.nvrtcGetPTX),
            };
            let (mut length, mut output) = (0, Vec::new());
            let fetched = status("fetching NVRTC's output", size(program, &mut length)).and_then(|()| {
                output.resize(length, 0);
                status("fetching NVRTC's output", get(program, output.as_mut_ptr()))
            });
            (f.nvrtcDestroyProgram)(&mut program);
            match compiled {
                Err(Error::Driver { .. }) => Err(Error::compile(
                    kernel,
                    String::from_utf8_lossy(&output).trim_end_matches(['\0', '\n']),
                )),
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
    let (_, source) = texelle_common::source_for(&crate::device::typical_capabilities(), call);
    nvrtc()?.compile(&call.kernel.name, &source, 80).map(drop)
}

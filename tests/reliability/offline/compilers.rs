//! Compilers that need no GPU.

use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use crate::driver::Driver;

/// The variable with the path of NVRTC, since `TEXELLE_NVRTC` names the stand-in.
pub const REAL_NVRTC: &str = "TEXELLE_RELIABILITY_NVRTC";

const CLANG: &str = "clang-19";

#[derive(Clone, Copy)]
pub enum Compiler {
    Nvrtc,
    /// Intel's, for this device.
    Ocloc(&'static str),
    /// With ROCm's device libraries, for this processor.
    ClangForAmd(&'static str),
    /// Checks the language alone, with no extension but those that the test driver lists.
    StrictClang,
}

impl Compiler {
    pub fn driver(self) -> Driver {
        if matches!(self, Self::Nvrtc) { Driver::StandIn } else { Driver::Layer }
    }

    /// Compiles a file that a test driver has kept. It gives the bytes that a thread spills, or the compiler's log.
    pub fn compile(self, path: &Path) -> Result<u32, String> {
        let source = std::fs::read_to_string(path).unwrap();
        let options: Vec<_> = source.lines().next().unwrap().split_whitespace().skip(1).collect();
        let clang = |target| {
            let mut clang = Command::new(CLANG);
            clang.args(["-xcl", "-cl-std=CL1.2", "-target", target]).arg(path);
            clang
        };
        check_written_images(&source)?;
        match self {
            Self::Nvrtc => {
                let log = nvrtc(&source, &[&["--ptxas-options=-v"], &*options].concat())?;
                number_after(&log, "stack frame,").ok_or(log)
            }
            Self::Ocloc(device) => {
                let (mut ocloc, folder) = (Command::new("ocloc"), tempfile::tempdir().unwrap());
                ocloc.args(["compile", "-device", device, "-options", &options.join(" "), "-file"]).arg(path);
                let log = run(ocloc.current_dir(&folder))?;
                // It counts registers of 32 bytes, which 8 threads or more share.
                Ok(number_after(&log, "spilled around").map_or(0, |registers| 4 * registers))
            }
            Self::ClangForAmd(processor) => {
                let libraries =
                    std::env::var("TEXELLE_ROCM_BITCODE").unwrap_or("/opt/rocm/amdgcn/bitcode".into());
                let mut clang = clang("amdgcn-amd-amdhsa");
                clang.args([format!("-mcpu={processor}"), format!("--rocm-device-lib-path={libraries}")]);
                clang.args(["-O3", "-c", "-o", "/dev/null", "-Rpass-analysis=kernel-resource-usage"]);
                let log = run(clang.args(options))?;
                number_after(&log, "VGPRs Spill:").map(|registers| 4 * registers).ok_or(log)
            }
            Self::StrictClang => {
                let listed = std::env::var("CL_DEVICE_EXTENSIONS").unwrap().replace(' ', ",+");
                let extensions = format!("-cl-ext=-all,+{listed}");
                let mut clang = clang("spir64");
                clang.args(["-fsyntax-only", "-pedantic-errors", "-Xclang", &extensions]);
                run(&mut clang).map(|_| 0)
            }
        }
    }
}

/// A driver refuses a kernel that writes more images than its limit, but no compiler here knows that.
fn check_written_images(source: &str) -> Result<(), String> {
    let Ok(limit) = std::env::var("CL_DEVICE_MAX_WRITE_IMAGE_ARGS") else { return Ok(()) };
    let (_, entry) = source.rsplit_once("tx_kernel_").expect("it has an entry point");
    let written = entry.split('{').next().unwrap().matches("write_only").count();
    if written <= limit.parse().unwrap() { Ok(()) } else { Err(format!("it writes {written} images")) }
}

fn number_after(log: &str, words: &str) -> Option<u32> {
    log.split_once(words)?.1.split_whitespace().next()?.parse().ok()
}

/// All that the command prints, as the error if it fails.
fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(log) } else { Err(format!("{}\n{log}", output.status)) }
}

/// NVRTC's log, as the error if the source does not compile.
fn nvrtc(source: &str, options: &[&str]) -> Result<String, String> {
    type Program = *mut c_void;
    type Create = unsafe extern "C" fn(&mut Program, *const c_char, *const c_char, i32, usize, usize) -> i32;
    type Compile = unsafe extern "C" fn(Program, i32, *const *const c_char) -> i32;
    type Get<T> = unsafe extern "C" fn(Program, *mut T) -> i32;
    static NVRTC: LazyLock<libloading::Library> = LazyLock::new(|| {
        // SAFETY: NVRTC has no preconditions on loading.
        unsafe { libloading::Library::new(std::env::var(REAL_NVRTC).unwrap()) }.expect("NVRTC is installed")
    });
    let (source, mut program, mut length) = (CString::new(source).unwrap(), null_mut(), 0);
    let options: Vec<_> = options.iter().map(|&option| CString::new(option).unwrap()).collect();
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    // SAFETY: these are the functions' types, the strings outlive the calls, and the log has the length given.
    unsafe {
        assert_eq!(
            NVRTC.get::<Create>("nvrtcCreateProgram").unwrap()(
                &mut program,
                source.as_ptr(),
                null(),
                0,
                0,
                0
            ),
            0
        );
        let status = NVRTC.get::<Compile>("nvrtcCompileProgram").unwrap()(
            program,
            options.len() as i32,
            options.as_ptr(),
        );
        NVRTC.get::<Get<usize>>("nvrtcGetProgramLogSize").unwrap()(program, &mut length);
        let mut log = vec![0; length];
        NVRTC.get::<Get<u8>>("nvrtcGetProgramLog").unwrap()(program, log.as_mut_ptr());
        NVRTC.get::<unsafe extern "C" fn(&mut Program) -> i32>("nvrtcDestroyProgram").unwrap()(&mut program);
        let log = String::from_utf8_lossy(&log).into_owned();
        if status == 0 { Ok(log) } else { Err(log) }
    }
}

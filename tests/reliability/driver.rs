//! Building the test drivers of `drivers/`, and steering them.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::process::Command;

use libtest_mimic::Failed;
use texelle::Backend;

/// Tells a child process where its test driver is.
pub const LIBRARY: &str = "TEXELLE_RELIABILITY_DRIVER";

#[derive(Clone, Copy, PartialEq)]
pub enum Driver {
    /// In place of CUDA's driver and NVRTC.
    StandIn,
    /// Over a real OpenCL runtime.
    Layer,
}

/// Changes the command that compiles the driver, and the one that runs the test.
pub type Setup = fn(&mut Command, &mut Command);

impl Driver {
    pub fn name(self) -> &'static str {
        if self == Self::StandIn { "cuda-stand-in" } else { "opencl-layer" }
    }

    pub fn backend(self) -> Backend {
        if self == Self::StandIn { Backend::Cuda } else { Backend::OpenCl }
    }

    /// Builds it in `folder`, for `test` to load.
    pub fn install(self, folder: &Path, test: &mut Command, setup: Setup) -> Result<(), Failed> {
        let (source, library) = match self {
            Self::StandIn => ("cuda.c", folder.join("libcuda.so")),
            Self::Layer => ("opencl.c", folder.join("layer.so")),
        };
        let mut cc = Command::new("cc");
        cc.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/drivers"));
        cc.args(["-shared", "-fPIC", "-pthread", source, "-ldl", "-o"]).arg(&library);

        // A kernel from the disk cache would change which calls are made.
        test.current_dir(folder).env(LIBRARY, &library).env("TEXELLE_CACHE_DIR", "");
        if self == Self::StandIn {
            let rest = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            let paths = std::iter::once(folder.into()).chain(std::env::split_paths(&rest));
            test.env("LD_LIBRARY_PATH", std::env::join_paths(paths)?).env("TEXELLE_NVRTC", &library);
        } else {
            test.env("OPENCL_DYLIB_PATH", &library);
        }
        setup(&mut cc, test);
        let built = cc.status().map_err(|error| format!("cannot run `cc` on {source}: {error}"))?;
        if built.success() { Ok(()) } else { Err(format!("{source} does not compile").into()) }
    }
}

/// The twin of `ledger` in `drivers/ledger.h`, which explains the fields.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ledger {
    countdown: i64,
    code: i32,
    for_good: i32,
    is_engine: i32,
    failed: *const c_char,
    pub live: i64,
    pub programs: i64,
    pub in_place: i64,
    pub allocations: i64,
    pub waits: i64,
}

/// This process's test driver. It is used only while no other thread calls the driver.
pub struct Controls(libloading::Library);

impl Controls {
    pub fn new() -> Self {
        let path = std::env::var_os(LIBRARY).expect("the parent has installed a driver");
        // SAFETY: the test drivers have no preconditions on loading.
        Self(unsafe { libloading::Library::new(path) }.expect("the driver loads"))
    }

    fn shared(&self) -> *mut Ledger {
        // SAFETY: the symbol is a variable of this type.
        *unsafe { self.0.get("ledger") }.expect("the driver has a ledger")
    }

    pub fn ledger(&self) -> Ledger {
        // SAFETY: no other thread is in the driver.
        unsafe { *self.shared() }
    }

    /// Makes the `nth` call from now on fail, counted from 1; or none, with 0.
    pub fn fail(&self, nth: i64, code: i32, for_good: bool) {
        let (for_good, failed) = (for_good.into(), std::ptr::null());
        // SAFETY: no other thread is in the driver.
        unsafe { *self.shared() = Ledger { countdown: nth, code, for_good, failed, ..self.ledger() } };
    }

    /// The call that has been made to fail.
    pub fn failed(&self) -> Option<&str> {
        let name = self.ledger().failed;
        // SAFETY: it is a function's `__func__`, which lasts as long as the library.
        (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_str().expect("C names are ASCII"))
    }

    /// Runs calls of the test's own, which neither fail nor count.
    pub fn spare<T>(&self, calls: impl FnOnce() -> T) -> T {
        // SAFETY: no other thread is in the driver.
        let swap = |is_engine| unsafe { (&raw mut (*self.shared()).is_engine).replace(is_engine) };
        let (before, result) = (swap(1), calls());
        swap(before);
        result
    }

    /// The bytes that `malloc` has given out.
    pub fn heap(&self) -> usize {
        // SAFETY: this is the function's type.
        unsafe { self.0.get::<extern "C" fn() -> usize>("heap") }.expect("the driver has it")()
    }

    /// Makes a CUDA context current on this thread, and gives the one that was.
    pub fn swap_context(&self, context: usize) -> usize {
        let mut before = 0;
        // SAFETY: these are the functions' types, and the stand-in takes any number for a context.
        unsafe {
            let get = self.0.get::<extern "C" fn(&mut usize) -> i32>("cuCtxGetCurrent").expect("it is CUDA");
            let set = self.0.get::<extern "C" fn(usize) -> i32>("cuCtxSetCurrent").expect("it is CUDA");
            assert_eq!([get(&mut before), set(context)], [0, 0]);
        }
        before
    }
}

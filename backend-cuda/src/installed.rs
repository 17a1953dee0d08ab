//! Finds the NVRTCs that are installed, and chooses one that suits a GPU and its driver.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use texelle_core::{Error, Result};

use crate::compiler::{Compiler, Nvrtc, Version};

/// The library's names, newest first.
const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"]
};

/// Where it lies in a toolkit, a Conda environment, or the `site-packages` that holds NVIDIA's or PyTorch's wheels.
const SUBFOLDERS: &[&str] = if cfg!(windows) {
    &["", "bin", "bin/x64", "nvidia/cu13/bin/x86_64", "nvidia/cuda_nvrtc/bin", "torch/lib"]
} else {
    &["", "lib64", "lib", "nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"]
};

static NAMED_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Names a folder to search for NVRTC, before the system's search path and the CUDA toolkits.
///
/// It may hold the library itself, or be a CUDA toolkit, or be Python's `site-packages` with the wheels that
/// PyTorch and CuPy bring. One without NVRTC is passed over. This affects the devices that are listed or opened
/// afterwards, unless `TEXELLE_NVRTC` names the one library to use.
pub fn search_for_nvrtc_in(folder: impl Into<PathBuf>) {
    let (folder, mut folders) = (folder.into(), NAMED_FOLDERS.lock());
    if !folders.contains(&folder) {
        folders.push(folder);
    }
}

/// The first NVRTC that makes machine code for this GPU and driver, or else the first whose PTX the driver takes.
///
/// It is [`Error::Unavailable`], with the version to install, if there is neither.
pub(crate) fn compiler_for(architecture: i32, driver: Version) -> Result<Compiler> {
    let named = std::env::var_os("TEXELLE_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from);
    let paths = named.clone().map_or_else(candidates, |path| vec![path]);
    let (mut by_ptx, mut objections) = (None, Vec::new());
    for loaded in paths.iter().filter_map(|path| load(path)) {
        match loaded.and_then(|nvrtc| nvrtc.compiler_for(architecture, driver)) {
            Ok(compiler) if compiler.makes_cubins => return Ok(compiler),
            Ok(compiler) => by_ptx = by_ptx.or(Some(compiler)),
            Err(objection) if objections.contains(&objection) => {}
            Err(objection) => objections.push(objection),
        }
    }
    by_ptx.ok_or_else(|| {
        if objections.is_empty() {
            let place = named.map(|path| format!(" at {}", path.display())).unwrap_or_default();
            objections.push(format!("NVRTC, CUDA's run-time compiler, was not found{place}"));
        }
        Error::unavailable(objections.join("; "), remedy(architecture, driver))
    })
}

fn remedy(architecture: i32, Version(driver, _): Version) -> String {
    // CUDA 12 dropped Kepler, and 13 dropped Maxwell, Pascal and Volta.
    let newest = match architecture {
        ..50 => 11,
        50..75 => 12,
        _ => 13,
    };
    let major = newest.min(driver);
    let wheel = if major < 13 { format!("nvidia-cuda-nvrtc-cu{major}") } else { "nvidia-cuda-nvrtc".into() };
    format!(
        "install the toolkit of CUDA {major}, or `pip install '{wheel}=={major}.*'` and set TEXELLE_NVRTC to the \
         path of its library"
    )
}

/// Paths to try, in order. A bare name is left to the system's search path.
fn candidates() -> Vec<PathBuf> {
    let within = |folder: PathBuf| {
        let subfolders = SUBFOLDERS.iter().map(move |subfolder| folder.join(subfolder));
        subfolders
            .flat_map(|folder| NAMES.iter().map(move |name| folder.join(name)))
            .filter(|path| path.is_file())
    };
    let named = NAMED_FOLDERS.lock().clone().into_iter().flat_map(within);
    named.chain(NAMES.iter().map(PathBuf::from)).chain(toolkits().into_iter().flat_map(within)).collect()
}

/// Those in `CUDA_PATH` and Windows's `CUDA_PATH_V12_4` and the like, or else in `/usr/local/cuda*`.
fn toolkits() -> Vec<PathBuf> {
    let variables = std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CUDA_PATH"));
    let mut toolkits: BTreeMap<_, _> = variables.map(|(name, folder)| (name, folder.into())).collect();
    if toolkits.is_empty() {
        let entries = std::fs::read_dir("/usr/local").into_iter().flatten().flatten();
        let named = entries.map(|entry| (entry.file_name(), entry.path()));
        toolkits.extend(named.filter(|(name, _)| name.to_string_lossy().starts_with("cuda")));
    }
    toolkits.into_values().collect()
}

/// The library at `path`, which then stays loaded; or why it is of no use; or `None` if it does not load.
fn load(path: &Path) -> Option<Result<&'static Nvrtc, String>> {
    static LOADED: Mutex<BTreeMap<PathBuf, &'static Nvrtc>> = Mutex::new(BTreeMap::new());
    let mut loaded = LOADED.lock();
    if let Some(nvrtc) = loaded.get(path) {
        return Some(Ok(nvrtc));
    }
    // SAFETY: NVRTC has no preconditions on loading.
    let nvrtc = Nvrtc::new(unsafe { libloading::Library::new(path) }.ok()?);
    Some(nvrtc.map(|nvrtc| {
        load_builtins(path, nvrtc.version);
        *loaded.entry(path.into()).or_insert(Box::leak(Box::new(nvrtc)))
    }))
}

/// At its first compile, NVRTC opens a second library by its bare name, which the system finds only on its
/// search path or among those already loaded. So this loads the one that lies beside NVRTC, if there is one.
fn load_builtins(nvrtc: &Path, Version(major, minor): Version) {
    let name = match cfg!(windows) {
        true => format!("nvrtc-builtins64_{major}{minor}.dll"),
        false => format!("libnvrtc-builtins.so.{major}.{minor}"),
    };
    if let Ok(nvrtc) = nvrtc.canonicalize() {
        // SAFETY: it has no preconditions on loading.
        std::mem::forget(unsafe { libloading::Library::new(nvrtc.with_file_name(name)) });
    }
}

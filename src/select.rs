//! From a device's name to the device.

use std::io::ErrorKind;
use std::path::Path;

use texelle_core::{Device, DeviceInfo, DeviceKind, Error, Result};

use crate::{AnyDevice, Backend};

/// Opens a device by name.
///
/// | name | device |
/// |---|---|
/// | `auto` | the one that `TEXELLE_DEVICE` names, if that is set; else the first that works of a CUDA GPU with NVRTC, an OpenCL GPU and the CPU backend |
/// | `cpu` | the CPU backend |
/// | `cuda`, `cuda:N` | the first CUDA GPU, or that one |
/// | `opencl` | the first OpenCL GPU, or else the first OpenCL CPU runtime |
/// | `opencl:gpu`, `opencl:cpu`, `opencl:N` | the first OpenCL device of that kind, or that one |
///
/// A discrete GPU comes before an integrated one. On Linux, `auto` looks for an OpenCL GPU only if the system has a
/// GPU's device file, since looking loads every OpenCL runtime. Why a device was passed over is logged at the level `info`.
pub fn open(name: &str) -> Result<AnyDevice> {
    Chooser::system(false).open(name, variable().as_deref())
}

/// As [`open`], for a program that launches kernels of its own: `auto` ends with an OpenCL CPU runtime
/// in place of the CPU backend, and a device that runs no kernels is an error.
pub fn open_for_kernels(name: &str) -> Result<AnyDevice> {
    Chooser::system(true).open(name, variable().as_deref())
}

const VARIABLE: &str = "TEXELLE_DEVICE";

fn variable() -> Option<String> {
    std::env::var_os(VARIABLE).map(|value| value.to_string_lossy().into_owned())
}

#[derive(Clone, Copy)]
enum Name {
    Auto,
    Index(Backend, usize),
    /// The first that works, of these kinds in turn.
    Kinds(Backend, &'static [DeviceKind]),
}

const GPU: &[DeviceKind] = &[DeviceKind::Gpu];
const CPU: &[DeviceKind] = &[DeviceKind::Cpu];

impl Name {
    /// `field` says where the text came from.
    fn parse(field: &str, text: &str) -> Result<Self> {
        let name = match text.split_once(':') {
            None if text == "auto" => Some(Self::Auto),
            None if text == "cpu" => Some(Self::Index(Backend::Cpu, 0)),
            None if text == "cuda" => Some(Self::Index(Backend::Cuda, 0)),
            None if text == "opencl" => {
                Some(Self::Kinds(Backend::OpenCl, &[DeviceKind::Gpu, DeviceKind::Cpu]))
            }
            Some(("opencl", "gpu")) => Some(Self::Kinds(Backend::OpenCl, GPU)),
            Some(("opencl", "cpu")) => Some(Self::Kinds(Backend::OpenCl, CPU)),
            Some(("opencl", index)) => index.parse().ok().map(|index| Self::Index(Backend::OpenCl, index)),
            Some(("cuda", index)) => index.parse().ok().map(|index| Self::Index(Backend::Cuda, index)),
            _ => None,
        };
        let known = "is not auto, cpu, cuda[:N] or opencl[:N|:cpu|:gpu]";
        name.ok_or_else(|| Error::invalid("open a device", field, format_args!("{text:?}"), known))
    }
}

/// The rules of selection, apart from the drivers so that they can be tested without any.
struct Chooser<'a, D> {
    list: &'a dyn Fn(Backend) -> Result<Vec<DeviceInfo>>,
    open: &'a dyn Fn(Backend, usize) -> Result<D>,
    info: fn(&D) -> &DeviceInfo,
    needs_kernels: bool,
    may_have_gpu: fn() -> bool,
}

impl Chooser<'static, AnyDevice> {
    fn system(needs_kernels: bool) -> Self {
        Self {
            list: &Backend::devices,
            open: &Backend::open,
            info: |device| device.info(),
            needs_kernels,
            may_have_gpu,
        }
    }
}

/// Whether OpenCL could find a GPU, as far as can be told without loading it, which costs a CPU runtime hundreds of
/// megabytes. On Linux, a runtime reaches its GPU through a file in `/dev`.
fn may_have_gpu() -> bool {
    // A loader of the user's own may reach anything.
    !cfg!(target_os = "linux")
        || std::env::var_os("OPENCL_DYLIB_PATH").is_some()
        || has_gpu_file("/dev".as_ref())
}

fn has_gpu_file(dev: &Path) -> bool {
    /// Those of AMD's, NVIDIA's and WSL's drivers, and of the GPUs of ARM boards.
    const VENDORS: &[&str] = &["kfd", "nvidia", "nvhost", "nvgpu", "dxg", "mali", "kgsl", "galcore", "pvr"];
    let has_any = |folder: &Path, prefixes: &[&str]| match std::fs::read_dir(folder) {
        Ok(files) => {
            let mut names = files.flatten().map(|file| file.file_name());
            names.any(|name| prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)))
        }
        Err(error) => error.kind() != ErrorKind::NotFound,
    };
    // The display adapter of a server or a virtual machine is in `dri` too, but has no render node.
    has_any(dev, VENDORS) || has_any(&dev.join("dri"), &["renderD"])
}

impl<D> Chooser<'_, D> {
    fn open(&self, name: &str, variable: Option<&str>) -> Result<D> {
        let name = match (Name::parse("name", name)?, variable) {
            (Name::Auto, Some(named)) if !named.is_empty() => Name::parse(VARIABLE, named)?,
            (name, _) => name,
        };
        let device = match name {
            Name::Auto => self.auto(),
            Name::Index(backend, index) => (self.open)(backend, index),
            Name::Kinds(backend, kinds) => self.first(backend, kinds),
        }?;
        let info = (self.info)(&device);
        if self.needs_kernels && !info.kernels {
            return Err(runs_no_kernels(info));
        }
        log::info!("opened {}: {}", info.id, info.name);
        Ok(device)
    }

    fn auto(&self) -> Result<D> {
        let last = if self.needs_kernels { Backend::OpenCl } else { Backend::Cpu };
        let mut reasons = Vec::new();
        for (backend, kinds) in [(Backend::Cuda, GPU), (Backend::OpenCl, GPU), (last, CPU)] {
            if (backend, kinds) == (Backend::OpenCl, GPU) && !(self.may_have_gpu)() {
                log::info!("passing over OpenCL's GPUs: /dev has no GPU's file");
                continue;
            }
            match self.first(backend, kinds) {
                Ok(device) => return Ok(device),
                Err(reason) => {
                    log::info!("passing over {backend}: {reason}");
                    reasons.push(format!("\n  {reason}"));
                }
            }
        }
        reasons.dedup();
        let missing = if self.needs_kernels { "no device runs kernels" } else { "no device works" };
        Err(Error::unavailable(missing, format_args!("mend one of these{}", reasons.concat())))
    }

    /// The first device of a backend that works, of these kinds in turn.
    fn first(&self, backend: Backend, kinds: &[DeviceKind]) -> Result<D> {
        let mut listed = (self.list)(backend)?;
        listed.sort_by_key(|info| info.kind == DeviceKind::Gpu && info.integrated);
        let mut failure = None;
        for info in kinds.iter().flat_map(|&kind| listed.iter().filter(move |info| info.kind == kind)) {
            // A GPU's built-in operations are kernels too.
            let opened = match Name::parse("id", &info.id)? {
                Name::Index(_, index) if info.kernels || backend == Backend::Cpu => {
                    (self.open)(backend, index)
                }
                _ => Err(runs_no_kernels(info)),
            };
            match opened {
                Ok(device) => return Ok(device),
                Err(reason) => {
                    log::info!("passing over {}: {reason}", info.id);
                    failure.get_or_insert(reason);
                }
            }
        }
        // One that did not tell its kind may be the one that was wanted.
        let unknown = || listed.iter().find(|info| info.kind == DeviceKind::Other)?.why_no_kernels.clone();
        Err(failure.or_else(unknown).unwrap_or_else(|| {
            let (kind, remedy) =
                if kinds == CPU { ("CPU", CPU_RUNTIME) } else { ("GPU", "install the GPU's driver") };
            Error::unavailable(format_args!("the {backend} backend finds no {kind}"), remedy)
        }))
    }
}

const CPU_RUNTIME: &str = "install an OpenCL CPU runtime (on Debian and Ubuntu, the package pocl-opencl-icd) \
                           and open \"opencl:cpu\"";

fn runs_no_kernels(device: &DeviceInfo) -> Error {
    let missing = format!("the device {} runs no kernels", device.id);
    match &device.why_no_kernels {
        Some(Error::Unavailable { missing: cause, remedy, .. }) => {
            Error::unavailable(format_args!("{missing}, because {cause}"), remedy)
        }
        _ if device.id == Backend::Cpu.name() => Error::unavailable(missing, CPU_RUNTIME),
        _ => Error::unavailable(missing, "install a runtime that has a compiler"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Chooses among `devices`, such as "cuda:0 gpu": "bare" ones have no compiler, and "broken" ones
    /// are listed but do not open.
    fn choose(devices: &[&str], needs_kernels: bool, name: &str, variable: Option<&str>) -> Result<String> {
        let describe = |text: &&str| {
            let kind = if text.contains("gpu") { DeviceKind::Gpu } else { DeviceKind::Cpu };
            let mut info = DeviceInfo::new(text.split(' ').next().unwrap(), *text, "", kind);
            info.kernels = !text.contains("bare");
            info.integrated = text.contains("integrated");
            if !info.kernels && text.starts_with("cuda") {
                info.why_no_kernels = Some(Error::unavailable("NVRTC was not found", "install it"));
            }
            info
        };
        let list = |backend: Backend| -> Result<Vec<_>> {
            Ok(devices
                .iter()
                .chain(&["cpu bare"])
                .filter(|d| d.starts_with(backend.name()))
                .map(describe)
                .collect())
        };
        let open = |backend, index| {
            let found = list(backend)?.into_iter().nth(index).filter(|info| !info.name.contains("broken"));
            found.ok_or_else(|| Error::unavailable("it does not open", "mend it"))
        };
        let chooser =
            Chooser { list: &list, open: &open, info: |info| info, needs_kernels, may_have_gpu: || true };
        chooser.open(name, variable).map(|info| info.id)
    }

    const OPENCL: [&str; 2] = ["opencl:0 cpu", "opencl:1 gpu"];

    #[test]
    fn auto_takes_the_first_that_works() {
        let auto = |devices: &[&str]| choose(devices, false, "auto", None).unwrap();
        assert_eq!(auto(&["cuda:0 gpu", OPENCL[0], OPENCL[1]]), "cuda:0");
        assert_eq!(auto(&["cuda:0 gpu broken", "cuda:1 gpu"]), "cuda:1");
        assert_eq!(auto(&["cuda:0 gpu bare", OPENCL[0], OPENCL[1]]), "opencl:1");
        assert_eq!(auto(&[OPENCL[0], "opencl:1 gpu broken"]), "cpu");
        assert_eq!(auto(&["opencl:0 gpu integrated", "opencl:1 gpu", "opencl:2 gpu"]), "opencl:1");
        assert_eq!(auto(&["opencl:0 gpu integrated", "opencl:1 gpu broken"]), "opencl:0");
    }

    #[test]
    fn a_display_adapter_is_no_gpu() {
        let finds_gpu = |name| {
            let dev = tempfile::tempdir().unwrap();
            std::fs::create_dir_all(dev.path().join(name)).unwrap();
            has_gpu_file(dev.path())
        };
        assert_eq!(
            ["null", "dri/card0", "dri/renderD128", "nvidia0"].map(finds_gpu),
            [false, false, true, true]
        );
    }

    #[test]
    fn kernels_need_a_compiler() {
        assert_eq!(choose(&OPENCL[..1], true, "auto", None).unwrap(), "opencl:0");
        assert_eq!(choose(&["cuda:0 gpu bare"], false, "cuda", None).unwrap(), "cuda:0");
        let refusal = |name| choose(&["cuda:0 gpu bare"], true, name, None).unwrap_err().to_string();
        assert!(refusal("cuda").contains("NVRTC") && refusal("cpu").contains("pocl"));
        assert!(refusal("auto").contains("NVRTC") && refusal("auto").contains("pocl"));
    }

    #[test]
    fn opencl_prefers_a_gpu_unless_told() {
        let open = |name| choose(&OPENCL, false, name, None).unwrap();
        assert_eq!(["opencl", "opencl:gpu", "opencl:1"].map(open), ["opencl:1"; 3]);
        assert_eq!(["opencl:cpu", "opencl:0"].map(open), ["opencl:0"; 2]);
        assert_eq!(choose(&OPENCL[..1], false, "opencl", None).unwrap(), "opencl:0");
        assert!(matches!(choose(&OPENCL[..1], false, "opencl:gpu", None), Err(Error::Unavailable { .. })));
    }

    #[test]
    fn the_variable_replaces_auto_alone_and_has_no_fallback() {
        let open = |name, variable| choose(&OPENCL, false, name, Some(variable));
        assert_eq!(open("auto", "cpu").unwrap(), "cpu");
        assert_eq!(open("opencl:0", "cpu").unwrap(), "opencl:0");
        assert_eq!(["", "auto"].map(|variable| open("auto", variable).unwrap()), ["opencl:1"; 2]);
        assert!(matches!(open("auto", "cuda"), Err(Error::Unavailable { .. })));
        assert!(open("auto", "gpu").unwrap_err().to_string().contains("TEXELLE_DEVICE \"gpu\""));
    }

    #[test]
    fn other_names_are_invalid() {
        for name in
            ["", "CPU", "cpu:0", "cuda:", "cuda:gpu", "cuda:-1", "opencl:0:1", "cuda:99999999999999999999"]
        {
            assert!(
                matches!(choose(&OPENCL, false, name, None), Err(Error::InvalidArgument { .. })),
                "{name}"
            );
        }
    }
}

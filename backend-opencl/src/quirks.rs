//! The faults of OpenCL runtimes, the evidence for each, and how Texelle works around it.

use texelle_common::{Capabilities, FormatSet};
use texelle_core::{Encoding, Format, Shape};

/// What identifies a runtime.
pub(crate) struct Runtime {
    pub platform: String,
    /// The first two numbers of the driver's version.
    pub version: (u32, u32),
    pub device: String,
}

pub(crate) struct Quirk {
    /// What was seen, and what is done about it. Users see this.
    pub evidence: &'static str,
    pub applies: fn(&Runtime) -> bool,
    pub work_around: fn(&mut Capabilities),
}

impl Runtime {
    pub fn is_pocl(&self) -> bool {
        self.platform == "Portable Computing Language"
    }

    pub fn is_nvidia(&self) -> bool {
        self.platform.starts_with("NVIDIA")
    }

    /// On NVIDIA's GPUs the registers of 256 threads always fit, and a kernel with a larger group states it to the
    /// compiler. llvmpipe has no registers to run out of, yet rusticl 22.3 allows its kernels fewer than 64 threads.
    pub fn understates_groups(&self) -> bool {
        self.is_nvidia() || self.is_llvmpipe()
    }

    fn is_intel_cpu(&self) -> bool {
        self.platform == "Intel(R) OpenCL"
    }

    fn is_rusticl(&self) -> bool {
        self.platform == "rusticl"
    }

    fn is_llvmpipe(&self) -> bool {
        self.is_rusticl() && self.device.starts_with("llvmpipe")
    }
}

/// Loads rusticl with all its symbols bound at once, if the loader is about to load it.
///
/// The loader binds them lazily. By rusticl 22.3's first compile, the clang of PoCL 7.1 can have become global, and
/// rusticl then calls into that and crashes.
#[cfg(target_os = "linux")]
pub(crate) fn bind_rusticl_early() {
    use libloading::os::unix::{Library, RTLD_NOW};
    let vendors = std::env::var_os("OCL_ICD_VENDORS").unwrap_or("/etc/OpenCL/vendors".into());
    if let Ok(library) = std::fs::read_to_string(std::path::Path::new(&vendors).join("rusticl.icd")) {
        // SAFETY: a runtime has no preconditions on loading.
        std::mem::forget(unsafe { Library::open(Some(library.trim()), RTLD_NOW) });
    }
}

fn drop_formats(capabilities: &mut Capabilities, faulty: impl Fn(Shape, Format) -> bool) {
    for &shape in Shape::ALL {
        let had = capabilities.formats(shape);
        capabilities
            .set_formats(shape, FormatSet::of(|format| had.contains(format) && !faulty(shape, format)));
    }
}

fn drop_halves(capabilities: &mut Capabilities) {
    drop_formats(capabilities, |_, format| format.encoding() == Encoding::Float && format.bits() == 16);
}

fn drop_filters(capabilities: &mut Capabilities, faulty: impl Fn(Format) -> bool) {
    capabilities.filtered = FormatSet::of(|format| capabilities.filtered.contains(format) && !faulty(format));
}

/// For a way around that costs so little that all runtimes take it.
fn on_every_runtime(_: &mut Capabilities) {}

pub(crate) const QUIRKS: &[Quirk] = &[
    Quirk {
        evidence: "llvmpipe divides exactly without saying so, and its fma is slow to compile, so division is not corrected",
        applies: Runtime::is_llvmpipe,
        work_around: |device| device.rounds_division = true,
    },
    Quirk {
        evidence: "rusticl 22.3 on llvmpipe takes 0.1 s to compile each fma, so kernels bring their own",
        applies: |runtime| runtime.is_llvmpipe() && runtime.version.0 < 23,
        work_around: |device| device.slow_fma = true,
    },
    Quirk {
        evidence: "llvmpipe ends a thread's loops after 65,535 turns in all, so the 3D Gaussian takes two taps a turn, and longer sums are refused; your own kernels must keep below that",
        applies: Runtime::is_llvmpipe,
        work_around: |device| device.short_loops = true,
    },
    Quirk {
        evidence: "rusticl 22.3 returns from clFinish while flushed commands still run, so a marker is waited for first",
        applies: Runtime::is_rusticl,
        work_around: |device| device.finish_skips_flushed = true,
    },
    Quirk {
        evidence: "rusticl 22.3 copies from the wrong layer of a 1D array, so those are 2D arrays of one row",
        applies: Runtime::is_rusticl,
        work_around: |device| drop_formats(device, |shape, _| shape == Shape::D1Array),
    },
    Quirk {
        evidence: "NVIDIA's driver 580 refuses to copy a buffer to a 1D array, so those are 2D arrays of one row",
        applies: Runtime::is_nvidia,
        work_around: |device| drop_formats(device, |shape, _| shape == Shape::D1Array),
    },
    Quirk {
        evidence: "NVIDIA's driver 580 moves the wrong texels in a copy between layers of one image, so that goes through scratch memory",
        applies: Runtime::is_nvidia,
        work_around: on_every_runtime,
    },
    Quirk {
        evidence: "NVIDIA's driver 580 cuts the x of a rectangle's origin to 32 bits, so a large offset is given as rows and slices",
        applies: Runtime::is_nvidia,
        work_around: on_every_runtime,
    },
    Quirk {
        evidence: "NVIDIA's driver 580 refuses a rectangle whose last slice, with its padding, would overhang the buffer, so the last slice and row are copied apart",
        applies: Runtime::is_nvidia,
        work_around: on_every_runtime,
    },
    Quirk {
        evidence: "NVIDIA's driver 580 lays out each layer of a Vulkan image with mips as a whole chain, so an import tells of all those levels",
        applies: Runtime::is_nvidia,
        work_around: on_every_runtime,
    },
    Quirk {
        evidence: "NVIDIA's driver 580 never finishes releasing a context in which an import was dropped while acquired, so dropping one releases it",
        applies: Runtime::is_nvidia,
        work_around: on_every_runtime,
    },
    Quirk {
        evidence: "PoCL 3.1 reads garbage from half images, so halves are stored as integers",
        applies: |runtime| runtime.is_pocl() && runtime.version < (7, 0),
        work_around: drop_halves,
    },
    Quirk {
        evidence: "Intel's CPU runtime 2026, PoCL 7.1 and llvmpipe change signalling NaNs read from half images, so halves are stored as integers",
        applies: |runtime| {
            runtime.is_intel_cpu() || runtime.is_pocl() && runtime.version >= (7, 0) || runtime.is_llvmpipe()
        },
        work_around: drop_halves,
    },
    Quirk {
        evidence: "Oclgrind 21.10 changes signalling NaNs read from float images, so floats are stored as integers",
        applies: |runtime| runtime.platform == "Oclgrind",
        work_around: |device| drop_formats(device, |_, format| format.encoding() == Encoding::Float),
    },
    Quirk {
        evidence: "PoCL 3.1 samples the wrong layer of an array, so arrays and cubes live in buffers",
        applies: |runtime| runtime.is_pocl() && runtime.version < (7, 0),
        work_around: |device| drop_formats(device, |shape, _| shape.is_array()),
    },
    Quirk {
        evidence: "Intel's CPU runtime 2026 addresses images in 32 bits, so a texture of 2 GiB or more lives in a buffer",
        applies: Runtime::is_intel_cpu,
        work_around: |device| device.max_image_bytes = i32::MAX as u64,
    },
    Quirk {
        evidence: "Intel's CPU runtime 2026 can give a thread another's float -x after a barrier, so weights are negated as 0 - x; your own kernels should do the same",
        applies: Runtime::is_intel_cpu,
        work_around: on_every_runtime,
    },
    Quirk {
        evidence: "llvmpipe takes 5 to 20 s to compile a kernel that picks among the images of a chain, so chains live in buffers",
        applies: Runtime::is_llvmpipe,
        work_around: |device| device.max_chain_bytes = 0,
    },
    Quirk {
        evidence: "rusticl 22.3 filters unorm8 in 8-bit arithmetic, 0.0064 off, so it is filtered by loads",
        applies: Runtime::is_rusticl,
        work_around: |device| drop_filters(device, |format| format.bits() == 8),
    },
];

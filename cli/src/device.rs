//! The `--device` option, and what happens to a job that is too small or too large for a GPU.

use anyhow::Result;
use clap::Args;
use texelle::files::Header;
use texelle::{AnyDevice, Device, Error, Precision, SamplerDesc};

use crate::terminal::{Usage, note};

#[derive(Args)]
pub struct DeviceOption {
    /// auto, cpu, cuda[:N] or opencl[:N|:cpu|:gpu]; `texelle devices` lists them
    #[arg(long = "device", id = "device", value_name = "DEVICE")]
    pub name: Option<String>,
}

impl DeviceOption {
    /// The device that the option names, or else `auto`'s.
    pub fn open(&self) -> Result<AnyDevice> {
        texelle::open(self.name.as_deref().unwrap_or("auto")).map_err(|error| match error {
            Error::InvalidArgument { .. } => Usage(error.to_string()).into(),
            other => other.into(),
        })
    }

    /// As [`open`](Self::open), but `auto` is the CPU backend if that gives the same bits sooner than a GPU starts.
    pub fn open_for(&self, job: Job) -> Result<AnyDevice> {
        /// What a GPU costs before it computes: its driver, a context, and the kernels from the cache.
        const GPU_START_SECONDS: f64 = 0.4;
        let variable = std::env::var("TEXELLE_DEVICE").unwrap_or_default();
        let names = [self.name.as_deref().unwrap_or("auto"), &variable];
        let seconds = job.core_seconds / rayon::current_num_threads() as f64;
        if names.iter().all(|name| ["auto", ""].contains(name)) && job.exact && seconds < GPU_START_SECONDS {
            log::info!("the CPU needs about {seconds:.2} s for this job, so no GPU is started");
            return Ok(texelle::open("cpu")?);
        }
        self.open()
    }
}

/// An estimate of some work, from the CPU backend's times in `docs/performance.md`. It need not be close: where it
/// matters, the two devices take about as long.
#[derive(Clone, Copy)]
pub struct Job {
    core_seconds: f64,
    /// Whether every device gives the same bits.
    exact: bool,
}

impl Job {
    /// Exact work that makes each of so many texels from `taps` numbers.
    pub fn new(texels: u64, taps: u64) -> Self {
        Self { core_seconds: texels as f64 * (5.0 + 0.3 * taps as f64) * 1e-9, exact: true }
    }

    /// Taking so many samples of a source.
    pub fn sampling(samples: u64, source: &Header, sampler: &SamplerDesc) -> Self {
        let width = sampler.mag_filter.taps().max(sampler.min_filter.taps()) as u64;
        let taps = width.pow(source.extent.dimensions() as u32);
        let numbers = taps * u64::from(sampler.anisotropy) * source.texel.channels() as u64;
        Self { exact: sampler.precision == Precision::Exact, ..Self::new(samples, numbers) }
    }

    /// Making the mips of a source, with a box or with a Gaussian of this sigma.
    pub fn mips(source: &Header, sigma: Option<f64>) -> Self {
        let width = sigma.map_or(2, |sigma| (6.0 * sigma).ceil() as u64);
        let axes = source.extent.dimensions() as u32;
        Self::new(texels(source) / ((1 << axes) - 1), width.pow(axes) * source.texel.channels() as u64)
    }

    /// The same after the prefilter of a spline, if there is one.
    pub fn after_prefilter(self, prefilters: bool, source: &Header) -> Self {
        let prefilter =
            Self::new(if prefilters { texels(source) } else { 0 }, 16 * source.texel.channels() as u64);
        Self { core_seconds: self.core_seconds + prefilter.core_seconds, ..self }
    }
}

/// How many texels there are, in all layers and frames.
pub fn texels(header: &Header) -> u64 {
    (header.extent.count() * u64::from(header.images())).saturating_mul(header.frames)
}

/// Does `work` on the device, or on the CPU backend if it is past the device's abilities, limits or memory.
pub fn or_on_cpu<T>(device: &AnyDevice, work: impl Fn(&AnyDevice) -> Result<T>) -> Result<T> {
    work(device).or_else(|error| match error.downcast_ref() {
        // A slip that is no matter of limits fails there in the same words.
        Some(Error::InvalidArgument { .. } | Error::OutOfMemory { .. } | Error::Unsupported { .. })
            if !matches!(device, AnyDevice::Cpu(_)) =>
        {
            work(&texelle::open("cpu")?)
                .inspect(|_| note(format_args!("the CPU stands in for {}: {error}", device.info().id)))
        }
        _ => Err(error),
    })
}

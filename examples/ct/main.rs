//! Cone-beam CT: projects a scan, reconstructs it with the method of Feldkamp, Davis and Kress, and
//! reports the error.
//!
//! `cargo run --example ct --features files -- --size 192 --views 256 --picture ct.png`

#[path = "../common/mod.rs"]
mod common;

use std::f32::consts::TAU;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use texelle::files::HostTexture;
use texelle::prelude::*;
use texelle::{AnyDevice, AnyTexture, AnyVolume, KernelBuilder};

/// Projects a scan through a cone beam, and reconstructs it.
#[derive(Parser)]
struct Options {
    /// A NIfTI or NRRD file, in place of the phantom
    scan: Option<PathBuf>,
    /// Voxels along each side of the cube, and pixels along each side of the detector
    #[arg(long, default_value_t = 48)]
    size: u32,
    /// Views around the circle
    #[arg(long, default_value_t = 80)]
    views: u32,
    /// Where to write three slices through the result
    #[arg(long)]
    picture: Option<PathBuf>,
    /// Time the back-projection
    #[arg(long)]
    time: bool,
}

/// The source's distance from the axis, in sides of the cube.
const ORBIT: f32 = 3.0;
/// The width of a detector's pixel at the axis, in voxels.
const PITCH: f32 = 1.05;
/// Voxels along z in one thread.
const COLUMN: u32 = 16;
/// Views in one launch: enough to make the cube's traffic small, and few enough that the rows in use stay
/// in the GPU's cache.
const BATCH: usize = 64;

fn main() -> Result<()> {
    let Options { scan, size, views, picture, time } = Options::parse();
    let device = texelle::open_for_kernels("auto")?;
    let truth = common::scan_or_phantom(&device, scan.as_deref(), size)?;
    let scanner = Scanner::new(&device, size, views)?;

    let filtered = scanner.filter(&scanner.project(&truth)?)?;
    let mut cube = device.volume(truth.extent(), Format::R32Float)?;
    scanner.back_project(&filtered, &mut cube)?;
    if time {
        report_speed(&scanner, &filtered, &mut cube)?;
    }

    let (truth, cube) = (truth.to_vec::<f32>()?, cube.to_vec::<f32>()?);
    let error = relative_error(&truth, &cube, size as usize);
    println!("{}: the error is {:.2}% of the input, by root mean square", device.info().name, 100.0 * error);
    if let Some(path) = picture {
        slices(&cube, size)?.save(path)?;
    }
    ensure!(scan.is_some() || error < 0.1, "that is too much for the phantom");
    Ok(())
}

struct Scanner<'a> {
    device: &'a AnyDevice,
    /// The detector's pixels, by views.
    extent: Extent,
    orbit: f32,
    back_project: Kernel,
}

fn kernel(name: &str, body: &str) -> KernelBuilder {
    let builder = Kernel::builder(name).scalar::<f32>("orbit").constant::<f32>("PITCH");
    builder.helpers(include_str!("scanner.h")).body(body)
}

impl<'a> Scanner<'a> {
    fn new(device: &'a AnyDevice, size: u32, views: u32) -> Result<Self> {
        let back_project = kernel("back_project", include_str!("back_project.c"))
            .sampled("filtered")
            .array_mut::<f32>("cube")
            .small_array::<[f32; 2]>("sources", BATCH)
            .scalar::<i32>("first_view")
            .scalar::<i32>("count")
            .constant::<i32>("COLUMN")
            .build()?;
        Ok(Self { device, extent: Extent::d3(size, size, views), orbit: ORBIT * size as f32, back_project })
    }

    fn launch<'l>(&'l self, kernel: &'l Kernel) -> texelle::Launch<'l, AnyDevice> {
        self.device.launch(kernel).scalar("orbit", self.orbit).constant("PITCH", PITCH)
    }

    fn project(&self, cube: &AnyTexture) -> Result<AnyVolume> {
        let project = kernel("project", include_str!("project.c")).sampled("cube").output("views").build()?;
        let mut views = self.device.volume(self.extent, Format::R32Float)?;
        let launch = self.launch(&project).sampled("cube", cube, &common::IN_AIR);
        // SAFETY: the body touches memory through `tx_` functions alone.
        unsafe { launch.output("views", &mut views).run(self.extent)? };
        Ok(views)
    }

    /// Each filtered view is a layer, so that the texture units interpolate within views and not between them.
    fn filter(&self, views: &AnyVolume) -> Result<AnyTexture> {
        let filter =
            kernel("filter", include_str!("filter.c")).array::<f32>("views").output("filtered").build()?;
        let [width, height, layers] = self.extent.to_array();
        let filtered =
            self.device.texture(&TextureDesc::d2_array(width, height, layers, Format::R32Float))?;
        // SAFETY: the body touches memory through `tx_` functions alone.
        unsafe { self.launch(&filter).array("views", views).output("filtered", &filtered).run(self.extent)? };
        Ok(filtered)
    }

    fn back_project(&self, filtered: &AnyTexture, cube: &mut AnyVolume) -> texelle::Result<()> {
        let ([size, _, views], sampler) = (self.extent.to_array(), self.device.sampler(&common::IN_AIR)?);
        for first in (0..views as usize).step_by(BATCH) {
            let angles: [f32; BATCH] = std::array::from_fn(|view| TAU * (first + view) as f32 / views as f32);
            let sources = angles.map(|angle| [angle.cos(), angle.sin()]);
            let launch = self
                .launch(&self.back_project)
                .sampled("filtered", filtered, &sampler)
                .array_mut("cube", &mut *cube)
                .small_array("sources", &sources)
                .scalar("first_view", first as i32)
                .scalar("count", BATCH.min(views as usize - first) as i32)
                .constant("COLUMN", COLUMN as i32);
            // SAFETY: the body's loops keep within `sums`, and all other memory is reached through `tx_` functions.
            unsafe { launch.run(Extent::d3(size, size, size.div_ceil(COLUMN)))? };
        }
        Ok(())
    }
}

/// Times the way from views in linear memory to the finished cube, which is the job that other libraries do.
fn report_speed(scanner: &Scanner<'_>, filtered: &AnyTexture, cube: &mut AnyVolume) -> Result<()> {
    let device = scanner.device;
    let mut views = device.volume(scanner.extent, Format::R32Float)?;
    device.copy(filtered, &mut views)?;
    let mut once = || {
        device.time(|| {
            device.copy(&views, filtered)?;
            scanner.back_project(filtered, cube)
        })
    };
    let mut times = (0..7).map(|_| once()).collect::<texelle::Result<Vec<_>>>()?;
    times.sort();
    let (seconds, updates) =
        (times[3].as_secs_f64(), scanner.extent.count() * u64::from(scanner.extent.width()));
    println!("back-projection: {:.2} ms, {:.1} G updates/s", 1e3 * seconds, updates as f64 / seconds / 1e9);
    Ok(())
}

/// Within the ball that every view sees.
fn relative_error(truth: &[f32], cube: &[f32], size: usize) -> f64 {
    let from_centre = |index: usize| 2 * index as i64 + 1 - size as i64;
    let seen = |i: &usize| {
        let position = [i % size, i / size % size, i / size / size];
        position.iter().map(|&index| from_centre(index).pow(2)).sum::<i64>() < (size * size) as i64
    };
    let (error, whole) = (0..truth.len()).filter(seen).fold((0.0, 0.0), |(error, whole), i| {
        (error + f64::from(cube[i] - truth[i]).powi(2), whole + f64::from(truth[i]).powi(2))
    });
    f64::sqrt(error / whole)
}

/// The middle slice across z, y and x, side by side.
fn slices(cube: &[f32], size: u32) -> Result<HostTexture> {
    let (n, middle) = (size as usize, size as usize / 2);
    let pixel = |i: usize| {
        let (across, up) = (i % n, n - 1 - i / (3 * n));
        let [x, y, z] = [[across, up, middle], [across, middle, up], [middle, across, up]][i / n % 3];
        (255.0 * cube[x + n * (y + n * z)]).round() as u8
    };
    let pixels: Vec<u8> = (0..3 * n * n).map(pixel).collect();
    Ok(HostTexture::from_texels(&TextureDesc::d2(3 * size, size, Format::R8Unorm), &pixels)?)
}

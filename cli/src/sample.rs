//! `texelle sample`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use texelle::backend::{Lod, zeroed};
use texelle::files::{FileKind, FloatArray, HostTexture, WriteOptions};
use texelle::{
    AnyDevice, AnyMipChain, AnyTexture, AnyVolume, Axis, Device, Info, Levels, Points, SamplerDesc, Shape,
    Source, Spline,
};

use crate::device::{DeviceOption, Job, or_on_cpu};
use crate::files::{Input, report, write_array};
use crate::mips;
use crate::parse;
use crate::progress::Progress;
use crate::sampler::SamplerOptions;
use crate::terminal::require;

/// Sample a file at points
#[derive(Args)]
#[command(after_help = "Texel i has its centre at i + 0.5. Integer formats sample in their own units.

Examples:
  texelle sample ct.nrrd points.npy values.npy --filter cubic --address border --border -1000
  texelle sample ct.nrrd points.npy slopes.npy --gradient
  texelle sample sky.ktx2 directions.npy colours.npy --lod 2.5")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// An array [n, coordinates]: x first, and the layer last; a direction for a cube
    #[arg(value_name = "POINTS.npy")]
    points: PathBuf,
    /// An f32 array [n], or [n, channels]
    #[arg(value_name = "OUT.npy")]
    output: PathBuf,
    /// Coordinates run from 0 to 1, rather than counting texels
    #[arg(long)]
    normalized: bool,
    /// Sample at this level of detail, from box mips if the file has none
    #[arg(long, value_name = "X", group = "detail", allow_hyphen_values = true, value_parser = parse::finite)]
    lod: Option<f64>,
    /// Each point ends in its own level of detail
    #[arg(long, group = "detail")]
    lods: bool,
    /// Each point ends in two vectors that span its footprint, and give its LOD and anisotropy
    #[arg(long, group = "detail")]
    footprints: bool,
    /// Write the derivatives along x, y and z, on a further axis
    #[arg(long, conflicts_with = "footprints")]
    gradient: bool,
    /// Write this channel of the four texels that a linear sample blends
    #[arg(long, value_name = "CHANNEL", conflicts_with_all = ["detail", "gradient"])]
    #[arg(value_parser = clap::value_parser!(u32).range(..4))]
    gather: Option<u32>,
    #[command(flatten)]
    device: DeviceOption,
    #[command(flatten)]
    sampler: SamplerOptions,
}

/// Points in one call, so that the device's memory sets no limit on their count.
const BATCH: usize = 1 << 22;

impl Arguments {
    pub fn run(self) -> Result<()> {
        require!(FileKind::from_extension(&self.output) == Some(FileKind::Npy), "OUT must end in .npy");
        WriteOptions::new().check_array(&self.output)?;
        let texture = self.input.read()?;
        let shape = texture.shape();
        let mips = self.lod.is_some() || self.lods || self.footprints || self.sampler.needs_mips();
        let mut desc = self.sampler.desc(shape, mips)?;
        desc.normalized = self.normalized;
        require!(!(self.gradient && shape.is_cube()), "--gradient needs axes, which a cube lacks");
        require!(
            self.gather.is_none() || shape.dimensions() == 2,
            "--gather needs a 2D or cube source, not a {shape} one"
        );
        require!(
            !(self.gather.is_some() && self.sampler.prefilters()),
            "--gather gives the texels of a linear sample, and the filter cubic has none"
        );

        let points = self.input.options().open_array(&self.points)?;
        report(&self.points, &points.notes);
        let (record, mut sizes) = self.layout(&points, shape)?;
        let count = points.values.len() / record;
        let channels = if self.gather.is_some() { 4 } else { texture.format().channels() };
        let axes = if self.gradient { shape.dimensions() } else { 1 };
        sizes.extend((channels > 1).then_some(channels as u64));
        sizes.extend(self.gradient.then_some(axes as u64));
        let floats = count as u64 * (channels * axes) as u64;
        self.input.check_result_bytes(4 * floats)?;

        let job = Job::sampling((count * axes) as u64, texture.desc(), &desc)
            .after_prefilter(self.sampler.prefilters(), texture.desc());
        let (device, uploaded) = or_on_cpu(&self.device.open_for(job)?, |device| {
            let uploaded = match mips {
                true => Uploaded::Chain(mips::chain_of(device, &texture)?),
                false => Uploaded::plain(device, &texture, &desc, self.sampler.prefilters())?,
            };
            Ok((device.clone(), uploaded))
        })?;
        let (mut values, progress) = (zeroed::<f32>(floats)?, Progress::new("sampling"));
        let batches = points.values.chunks(BATCH * record).zip(values.chunks_mut(BATCH * channels * axes));
        for (index, (batch, results)) in batches.enumerate() {
            progress.set((index * BATCH) as u64, count as u64);
            for axis in 0..axes {
                let samples =
                    device.sample_to_vec(uploaded.source(), &desc, self.fetch(batch, Axis::ALL[axis]))?;
                let samples = samples.iter().flat_map(|sample| &sample[..channels]);
                results[axis..].iter_mut().step_by(axes).zip(samples).for_each(|(to, &from)| *to = from);
            }
        }
        drop(progress);
        write_array(&FloatArray::new(sizes, values), &self.output)
    }

    /// The numbers in a point, and the axes that the points lie along.
    fn layout(&self, points: &FloatArray, shape: Shape) -> Result<(usize, Vec<u64>)> {
        let (lod, ending) = match (self.lods, self.footprints) {
            (true, _) => (Lod::PerPoint, ", LOD"),
            (_, true) => (Lod::Gradients, ", two vectors"),
            _ => (Lod::Fixed(0.0), ""),
        };
        let record = lod.record_length(shape);
        match &points.shape[..] {
            [count] if record == 1 => Ok((record, vec![*count])),
            [sizes @ .., last] if *last == record as u64 => Ok((record, sizes.to_vec())),
            other => {
                let coordinates = ["x", "y", "z"][..shape.coordinates()].join(", ");
                let layer = if shape.is_array() { ", layer" } else { "" };
                bail!(
                    "{:?} has the shape {other:?}, and a {shape} source takes [n, {record}]: {coordinates}{layer}{ending}",
                    self.points
                )
            }
        }
    }

    fn fetch<'a>(&self, batch: &'a [f32], axis: Axis) -> Points<'a> {
        let points = Points::from(batch);
        let points = match self.lod {
            Some(lod) => points.lod(lod as f32),
            None if self.lods => points.with_lods(),
            None if self.footprints => points.with_gradients(),
            None => points,
        };
        match self.gather {
            Some(channel) => points.gather(channel),
            None if self.gradient => points.derivative(axis),
            None => points,
        }
    }
}

/// A file on a device, in the form that its sampler needs.
enum Uploaded {
    Texture(AnyTexture),
    Volume(AnyVolume),
    Chain(AnyMipChain),
    Spline(Spline<AnyTexture>),
}

impl Uploaded {
    /// Level 0, or its spline.
    fn plain(
        device: &AnyDevice,
        texture: &HostTexture,
        sampler: &SamplerDesc,
        prefilter: bool,
    ) -> Result<Self> {
        let _progress = Progress::new("uploading");
        let flat = !texture.shape().is_array() && !texture.shape().is_cube();
        // A volume is sampled in place, and has none of a texture's limits on its axes.
        let uploaded = if flat && Info::texture(device.info(), texture.desc(), Levels::Count(1)).is_err() {
            let plain = texture.level(0)?.decompressed()?;
            Self::Volume(device.volume_from(plain.extent(), plain.format(), plain.as_bytes())?)
        } else {
            Self::Texture(texture.upload(device)?)
        };
        Ok(if prefilter { Self::Spline(device.prefilter(uploaded.source(), sampler)?) } else { uploaded })
    }

    fn source(&self) -> Source<'_> {
        match self {
            Self::Texture(texture) => texture.into(),
            Self::Volume(volume) => volume.into(),
            Self::Chain(chain) => chain.into(),
            Self::Spline(spline) => spline.into(),
        }
    }
}

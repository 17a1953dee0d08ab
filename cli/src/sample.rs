//! `texelle sample`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use texelle::backend::{Lod, zeroed};
use texelle::files::{DoubleArray, FileKind, FloatArray, Frame, Header, HostTexture, Space};
use texelle::{
    AnyDevice, AnyMipChain, AnyTexture, AnyVolume, ArrayView, ArrayViewMut, Axes, Axis, Device, Extent,
    Filter, Info, Levels, Points, SamplerDesc, Shape, Source, Spline, Transform,
};

use crate::device::{DeviceOption, Job, or_on_cpu};
use crate::files::Input;
use crate::points::SpaceName;
use crate::progress::{Interruptible, Progress};
use crate::sampler::{AddressName, SamplerOptions, as_labels, holds_labels};
use crate::terminal::{note, require};
use crate::{mips, parse, points};

/// Sample a file at points
#[derive(Args)]
#[command(after_help = "Texel i has its centre at i + 0.5. Integer formats sample in their own units.

Examples:
  texelle sample ct.nrrd landmarks.csv values.npy --world --filter cubic --border -1000
  texelle sample ct.nrrd points.npy slopes.npy --gradient
  texelle sample sky.ktx2 directions.npy colours.npy --lod 2.5")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// An NPY array [n, coordinates], or CSV: x first, and the layer last; a direction for a cube
    #[arg(value_name = "POINTS")]
    points: PathBuf,
    /// An array [n], or [n, channels], of f32, or f64 for a source of 64 bits
    #[arg(value_name = "OUT.npy")]
    output: PathBuf,
    /// Coordinates are millimetres in a scan's world: in the file's own space, or in this one
    #[arg(long, value_enum, value_name = "SPACE", num_args = 0..=1, conflicts_with_all = ["normalized", "footprints"])]
    world: Option<Option<SpaceName>>,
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

/// What POINTS holds.
struct List {
    /// The numbers of all points.
    points: Vec<f64>,
    /// How many of those make one.
    record: usize,
    /// The axes that the points lie along.
    sizes: Vec<u64>,
    /// The space that the file names.
    space: Option<SpaceName>,
}

type Sampling<'a> = Box<dyn Fn(&[f64], Axis) -> Result<Vec<f64>> + 'a>;

impl Arguments {
    pub fn run(self) -> Result<()> {
        require!(FileKind::from_extension(&self.output) == Some(FileKind::Npy), "OUT must end in .npy");
        self.input.writing(|options| options.check_array(&self.output))?;
        let mut source = self.input.open()?;
        let frame = source.take(0)?;
        if let frames @ 2.. = frame.header().frames {
            note(format_args!("this samples frame 0 of {frames}; --frame picks another"));
        }
        let blends = self.gradient || self.gather.is_some() || frame.header().metadata.palette.is_some();
        let filter = self.sampler.filter(|| Ok(!blends && holds_labels(&frame, source.reader.kind())))?;
        let frame = frame.without_palette()?.without_profile()?.linearized()?;
        let frame = if filter == Filter::Label { as_labels(&frame)? } else { frame };
        self.sampler.note_spread(&frame)?;
        let (header, shape) = (frame.header(), frame.header().shape);
        let mips = self.lod.is_some() || self.lods || self.footprints || self.sampler.needs_mips();
        let mut desc = self.sampler.desc(header, filter, AddressName::Edge, mips)?;
        desc.straight_alpha &= !self.gradient && self.gather.is_none();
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

        let List { mut points, record, mut sizes, space } = self.read_points(shape)?;
        self.input.writing(|options| options.check_array(&self.output))?;
        require!(
            space.is_none() || self.world.is_some_and(|asked| asked.is_none() || asked == space),
            "{:?} names the space of its points, which are millimetres: give --world alone",
            self.points
        );
        let to_texels = self.world.map(|asked| from_world(header, asked.or(space))).transpose()?;
        if let Some(to_texels) = &to_texels {
            points
                .chunks_mut(record)
                .for_each(|point| into_grid(to_texels, &mut point[..shape.dimensions()]));
            note_beyond(points.chunks(record), header.extent);
        }
        let channels = if self.gather.is_some() { 4 } else { header.texel.channels() };
        let axes = if self.gradient { shape.dimensions() } else { 1 };
        sizes.extend((channels > 1).then_some(channels as u64));
        sizes.extend(self.gradient.then_some(axes as u64));
        let count = ((points.len() / record) as u64).saturating_mul((channels * axes) as u64);
        let wide = header.texel.scalar().bytes() == 8;
        self.input.check_result_bytes(count.saturating_mul(if wide { 8 } else { 4 }))?;

        let (mut values, progress) = (zeroed::<f64>(count)?, Progress::new("sampling"));
        let sample = self.sampling(&frame, &desc, mips, (points.len() / record * axes) as u64)?;
        let batches = points.chunks(BATCH * record).zip(values.chunks_mut(BATCH * channels * axes));
        for (index, (batch, results)) in batches.enumerate() {
            progress.set((index * BATCH * record) as u64, points.len() as u64);
            for axis in 0..axes {
                let samples = sample(batch, Axis::ALL[axis])?;
                results[axis..].iter_mut().step_by(axes).zip(samples).for_each(|(to, from)| *to = from);
            }
        }
        drop(progress);
        // A sampler takes NaN as 0, which would give a missing point the value at the edge.
        for (point, results) in points.chunks(record).zip(values.chunks_mut(channels * axes)) {
            if point.iter().any(|number| number.is_nan()) {
                results.fill(f64::NAN);
            }
        }
        if let Some(to_texels) = to_texels.filter(|_| self.gradient) {
            values.chunks_mut(axes).for_each(|slopes| along_world(&to_texels, slopes));
        }

        let _interruptible = Interruptible::new();
        Ok(self.input.writing(|options| match wide {
            true => options.save_doubles(&DoubleArray::new(sizes, values), &self.output),
            false => options.save_array(&FloatArray::new(sizes, singles(&values)), &self.output),
        })?)
    }

    /// Gets the source ready for so many samples, and gives what takes each batch of them, along an axis if they
    /// are derivatives.
    fn sampling<'a>(
        &'a self,
        frame: &'a Frame,
        desc: &'a SamplerDesc,
        mips: bool,
        count: u64,
    ) -> Result<Sampling<'a>> {
        let (header, prefilters) = (frame.header(), self.sampler.prefilters());
        if header.texel.format().is_none() && !mips && self.gather.is_none() && header.images() == 1 {
            // No texture holds such texels, so the CPU backend samples them where they are.
            let (cpu, axes, channels) =
                (texelle::open("cpu")?, header.extent.dimensions(), header.texel.channels());
            return Ok(Box::new(move |batch, axis| {
                let list = |numbers: usize| {
                    Axes::interleaved(1, numbers as u32, Extent::d1((batch.len() / axes) as u32))
                };
                let mut samples = zeroed::<f64>((batch.len() / axes * channels) as u64)?;
                frame.with_view(|source| {
                    let points = self.fetch(ArrayView::from_slice(batch, list(axes))?.into(), axis);
                    let samples = ArrayViewMut::from_slice(&mut samples, list(channels))?;
                    match prefilters {
                        true => cpu.sample(&cpu.prefilter(source, desc)?, desc, points, samples),
                        false => cpu.sample(source, desc, points, samples),
                    }
                })?;
                Ok(samples)
            }));
        }
        let texture = HostTexture::from_frame(frame)?;
        texture.notes().iter().for_each(|text| note(format_args!("that takes a texture, so {text}")));
        let job = Job::sampling(count, header, desc).after_prefilter(prefilters, header);
        let (device, uploaded) = or_on_cpu(&self.device.open_for(job)?, |device| {
            let uploaded = if mips {
                let levels = mips::with_levels(device, texture.frame(), desc.mag_filter == Filter::Label)?;
                Uploaded::Chain(HostTexture::from_frame(&levels)?.upload_chain(device)?)
            } else {
                Uploaded::plain(device, &texture, desc, prefilters)?
            };
            Ok((device.clone(), uploaded))
        })?;
        let channels = if self.gather.is_some() { 4 } else { header.texel.channels() };
        Ok(Box::new(move |batch, axis| {
            let samples =
                device.sample_to_vec(uploaded.source(), desc, self.fetch(singles(batch)[..].into(), axis))?;
            Ok(samples.iter().flat_map(|sample| &sample[..channels]).map(|&value| value.into()).collect())
        }))
    }

    fn read_points(&self, shape: Shape) -> Result<List> {
        let (lod, ending) = match (self.lods, self.footprints) {
            (true, _) => (Lod::PerPoint, ", LOD"),
            (_, true) => (Lod::Gradients, ", two vectors"),
            _ => (Lod::Fixed(0.0), ""),
        };
        let record = lod.record_length(shape);
        if FileKind::from_extension(&self.points) != Some(FileKind::Npy) {
            let table = points::from_table(&self.input.read_text(&self.points)?, shape.coordinates(), record);
            let (points, space) =
                table.with_context(|| format!("cannot take {:?} as points", self.points))?;
            return Ok(List { sizes: vec![(points.len() / record) as u64], points, record, space });
        }
        let DoubleArray { shape: sizes, values, .. } = self.input.read_doubles(&self.points)?;
        let list = |sizes| Ok(List { points: values, record, sizes, space: None });
        match &sizes[..] {
            [count] if record == 1 => list(vec![*count]),
            [sizes @ .., last] if *last == record as u64 => list(sizes.to_vec()),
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

    fn fetch<'a>(&self, points: Points<'a>, axis: Axis) -> Points<'a> {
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

fn singles(values: &[f64]) -> Vec<f32> {
    values.iter().map(|&value| value as f32).collect()
}

/// The map from millimetres in a space, or else in the scan's own, to positions in its grid.
fn from_world(header: &Header, space: Option<SpaceName>) -> Result<Transform> {
    let geometry =
        header.geometry.as_ref().context("--world needs a source that tells where it lies in the world")?;
    let signs = match (space, geometry.space) {
        (Some(SpaceName::Ras), _) | (None, Space::Ras) => [-1.0, -1.0, 1.0],
        (None, Space::Las) => [1.0, -1.0, 1.0],
        _ => [1.0; 3],
    };
    let [x, y, z] = geometry.directions;
    require!(
        header.extent.dimensions() == 3 || x[2] == 0.0 && y[2] == 0.0 && z[..2] == [0.0; 2],
        "--world needs a volume, or a slice that lies along the world's x and y"
    );
    Ok(Transform::scale(signs).then(geometry.to_lps().inverse()?))
}

fn into_grid(to_texels: &Transform, point: &mut [f64]) {
    let position = to_texels.apply([0, 1, 2].map(|axis| point.get(axis).copied().unwrap_or(0.0)));
    point.iter_mut().zip(position).for_each(|(to, from)| *to = from);
}

/// Tells the user of points that the grid does not cover, as happens when their space is mistaken.
fn note_beyond<'a>(points: impl ExactSizeIterator<Item = &'a [f64]>, extent: Extent) {
    let (count, lengths) = (points.len(), &extent.to_array().map(f64::from)[..extent.dimensions()]);
    let is_beyond = |point: &&[f64]| point.iter().zip(lengths).any(|(&at, &length)| at < 0.0 || at > length);
    if let beyond @ 1.. = points.filter(is_beyond).count() {
        note(format_args!("{beyond} of the {count} points lie beyond the source; --border marks them"));
    }
}

/// Turns derivatives along the grid's axes into ones along the world's, per millimetre.
fn along_world(to_texels: &Transform, slopes: &mut [f64]) {
    let rows = to_texels.rows();
    let turned = [0, 1, 2].map(|axis| slopes.iter().zip(rows).map(|(slope, row)| slope * row[axis]).sum());
    slopes.iter_mut().zip(turned).for_each(|(to, from)| *to = from);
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

//! `texelle warp`.

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use texelle::backend::zeroed;
use texelle::files::{FileKind, Geometry, HostTexture};
use texelle::{AnyDevice, Extent, Format, HostMap, Shape, TextureDesc, TiledWarp, Transform};

use crate::device::{DeviceOption, Job, texels};
use crate::files::{self, Input, Output};
use crate::mips;
use crate::parse::{self, Numbers};
use crate::progress::{Interruptible, Progress};
use crate::sampler::SamplerOptions;
use crate::terminal::{Usage, note, require};
use crate::values::{fit_channels, note_border, note_losses};

/// Resample a file through a matrix, a rotation or a displacement field, or resize it
#[derive(Args)]
#[command(
    after_help = "Texel i has its centre at i + 0.5. Each layer of an array, or face of a cube, is warped alike.

Examples:
  texelle warp photo.jpg turned.png --rotate 30 --filter cubic --address border
  texelle warp photo.jpg small.png --size 320x200 --mips
  texelle warp floor.png view.png --matrix 1,0.3,0,0,1.4,0,0,-0.001,1 --anisotropy 16
  texelle warp ct.nrrd moved.nrrd --field flow.npy --address border --border -1000
  texelle warp huge.npy turned.npy --rotate 10 --memory 512MiB"
)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    /// From output to source positions, row by row: 2×3 or 3×3 in 2D, 3×4 or 4×4 in 3D
    #[arg(long, value_name = "A,B,…", group = "map", allow_hyphen_values = true, value_parser = matrix)]
    matrix: Option<Numbers>,
    /// Turn about the centre, counter-clockwise with row 0 on top; a scan's spacing is heeded
    #[arg(long, value_name = "DEGREES", group = "map", allow_hyphen_values = true, value_parser = parse::finite)]
    rotate: Option<f64>,
    /// The axis that a volume turns about [default: 0,0,1]
    #[arg(long, value_name = "X,Y,Z", requires = "rotate", allow_hyphen_values = true, value_parser = axis)]
    axis: Option<[f64; 3]>,
    /// An NPY array [z, y, x, axis] of displacements in texels, x first
    #[arg(long, value_name = "FILE", group = "map")]
    field: Option<PathBuf>,
    /// The result's size; alone, it resizes [default: the source's, or the field's]
    #[arg(long, value_name = "WxH[xD]", value_parser = parse::size)]
    size: Option<Extent>,
    /// The result's format, such as r32float or rgba8unorm [default: the source's]
    #[arg(long, value_parser = parse::format)]
    format: Option<Format>,
    /// Sample mip levels, so that shrinking does not alias; --anisotropy implies it
    #[arg(long)]
    mips: bool,
    /// Keep a scan's grid where it is in the world, and move what it shows
    #[arg(long, requires = "map")]
    keep_grid: bool,
    /// The most device memory to use; a larger job runs in tiles [default: half of what is free]
    #[arg(long, value_name = "BYTES", value_parser = parse::bytes)]
    memory: Option<u64>,
    #[command(flatten)]
    device: DeviceOption,
    #[command(flatten)]
    sampler: SamplerOptions,
}

fn matrix(text: &str) -> Result<Numbers, String> {
    parse::numbers(text, &[2, 6, 9, 12, 16], "6 or 9 for 2D, 12 or 16 for 3D, or 2 for 1D")
}

fn axis(text: &str) -> Result<[f64; 3], String> {
    match parse::numbers(text, &[3], "3")?.0[..] {
        [x, y, z] if x * x + y * y + z * z > 0.0 => Ok([x, y, z]),
        _ => Err("it has no length".into()),
    }
}

/// Where each texel of the result comes from.
enum Mapping {
    Matrix(Transform),
    Field(HostTexture),
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let source = self.input.read()?;
        let format = self.format.unwrap_or(source.format().decompressed());
        require!(!format.is_compressed(), "--format {format} is compressed, and Texelle only decodes those");
        let source = fit_channels(&source, format)?;
        let mips = self.mips || self.sampler.needs_mips();
        let layered = as_layers(&source)?;
        let sampler = self.sampler.desc(layered.shape(), mips)?;
        let (mapping, extent) = self.mapping(&layered)?;
        require!(
            !source.shape().is_cube() || extent.width() == extent.height(),
            "a cube's faces must stay square"
        );
        let desc = TextureDesc::with_shape(source.shape(), extent, source.layers(), format);
        let bytes = self.input.check_result(&desc, 1)?;
        self.output.check(&desc, 1)?;
        note_losses(&source, [source.format(), format])?;
        note_border(&sampler, format);
        if source.levels() > 1 {
            note("the result has one level; `texelle mips` makes the others");
        }

        let result = TextureDesc::with_shape(layered.shape(), extent, layered.layers(), format);
        let job = Job::sampling(texels(&result), layered.desc(), &sampler);
        let device = self.device.open_for(job.after_prefilter(self.sampler.prefilters(), layered.desc()))?;
        let (first, later) = if mips { mips::on_host(&layered)? } else { (layered, Vec::new()) };
        let map = match &mapping {
            Mapping::Matrix(transform) => transform.into(),
            Mapping::Field(field) => HostMap::field(field.format(), field.as_bytes()),
        };
        let warp = TiledWarp::new(first.desc(), first.as_bytes(), &sampler, map)
            .mips(later.iter().map(HostTexture::as_bytes));
        let warp = if self.sampler.prefilters() { warp.prefiltered() } else { warp };
        let texels = warp_tiled(&device, warp, self.memory, &result, bytes)?;
        let geometry = source.geometry().map(|geometry| self.place(geometry, &mapping));
        self.output.write(
            &HostTexture::new(&desc, vec![texels])?.with_geometry(geometry).with_grey(source.is_grey()),
        )
    }

    /// The mapping, and the extent of the result.
    fn mapping(&self, source: &HostTexture) -> Result<(Mapping, Extent)> {
        let (shape, from) = (source.shape(), source.extent());
        let (axes, to) = (shape.dimensions(), self.size.unwrap_or(from));
        require!(to.dimensions() == axes, "--size {to} does not have the {axes} axes of the {from} source");
        let transform = if let Some(path) = &self.field {
            // Other kinds hold fields in millimetres, which would be misread as texels.
            require!(FileKind::from_extension(path) == Some(FileKind::Npy), "--field takes an NPY array");
            let field = files::read(&self.input.options().channels().shape(shape), path)
                .context("--field takes an array [z, y, x, axis], without the axes that the source lacks")?;
            let (channels, extent, layers) = (field.format().channels(), field.extent(), field.layers());
            ensure!(
                channels == axes,
                "{path:?} has {channels} displacements a texel, for the source's {axes} axes"
            );
            ensure!(
                layers == source.layers(),
                "{path:?} has {layers} layers, for the source's {}",
                source.layers()
            );
            require!(self.size.is_none_or(|size| size == extent), "--size {to} is not the field's, {extent}");
            return Ok((Mapping::Field(field), extent));
        } else if let Some(Numbers(numbers)) = &self.matrix {
            let misfit = || {
                Usage(format!("--matrix has {} numbers, which do not suit a {shape} source", numbers.len()))
            };
            from_numbers(numbers, axes).ok_or_else(misfit)?
        } else if let Some(degrees) = self.rotate {
            require!(
                axes == 3 || axes == 2 && self.axis.is_none(),
                "a {shape} source cannot turn about that axis"
            );
            rotation(source, to, self.axis.unwrap_or([0.0, 0.0, 1.0]), degrees.to_radians())?
        } else {
            Transform::resize(from, to)
        };
        Ok((Mapping::Matrix(transform), to))
    }

    /// Where the result lies in the world. Only an affine map can leave what it shows in place.
    fn place(&self, source: &Geometry, mapping: &Mapping) -> Geometry {
        match mapping {
            Mapping::Matrix(transform) if !self.keep_grid => source.warped(transform).unwrap_or_else(|| {
                note(
                    "a projective warp gives no even grid, so the result has the source's spacing and origin",
                );
                source.clone()
            }),
            _ => source.clone(),
        }
    }
}

/// A turn that puts the result's centre on the source's, and is rigid in the world though texels are no cubes.
fn rotation(source: &HostTexture, to: Extent, axis: [f64; 3], radians: f64) -> Result<Transform> {
    let (from, mut spacing) = (source.extent(), source.geometry().map_or([1.0; 3], Geometry::spacing));
    spacing[from.dimensions()..].fill(1.0);
    ensure!(spacing.iter().all(|step| step.is_normal()), "a scan with the spacing {spacing:?} cannot turn");
    let centre = from.to_array().map(|n| f64::from(n) / 2.0);
    let centring = [0, 1, 2].map(|a| centre[a] - f64::from(to.to_array()[a]) / 2.0);
    // As ratios, equal steps scale by exactly 1.
    let to_world = Transform::scale(spacing.map(|step| step / spacing[0])).about(centre);
    let to_texels = Transform::scale(spacing.map(|step| spacing[0] / step)).about(centre);
    let turn = Transform::rotation_about(from, axis, radians);
    Ok(Transform::translation(centring).then(to_world).then(turn).then(to_texels))
}

fn from_numbers(numbers: &[f64], axes: usize) -> Option<Transform> {
    Some(match (axes, numbers.as_chunks::<3>(), numbers.as_chunks::<4>()) {
        (1, (_, &[scale, shift]), (&[], _)) => Transform::affine_2d([[scale, 0.0, shift], [0.0, 1.0, 0.0]]),
        (2, (&[x, y], []), _) => Transform::affine_2d([x, y]),
        (2, (&[x, y, w], []), _) => Transform::projective_2d([x, y, w]),
        (3, _, (&[x, y, z], [])) => Transform::affine_3d([x, y, z]),
        (3, _, (&[x, y, z, w], [])) => Transform::projective_3d([x, y, z, w]),
        _ => return None,
    })
}

/// A warp takes positions and not directions, so the faces of a cube become layers.
fn as_layers(source: &HostTexture) -> Result<HostTexture> {
    Ok(if source.shape().is_cube() { source.reshaped(Shape::D2Array)? } else { source.clone() })
}

/// Warps, in tiles if it is too large for the device or the budget.
fn warp_tiled(
    device: &AnyDevice,
    warp: TiledWarp<'_>,
    memory: Option<u64>,
    result: &TextureDesc,
    bytes: u64,
) -> Result<Vec<u8>> {
    let (progress, mut interruptible) = (Progress::new("warping"), None);
    let warp = warp.progress(|done, total| {
        // A warp in one piece cannot stop midway, so Ctrl-C must stay free to end the process.
        if done == 0 || done == total {
            return ControlFlow::Continue(());
        }
        progress.set(done, total);
        interruptible.get_or_insert_with(Interruptible::new).check()
    });
    let mut texels = zeroed::<u8>(bytes)?;
    memory.into_iter().fold(warp, TiledWarp::memory).run(device, result, &mut texels)?;
    Ok(texels)
}

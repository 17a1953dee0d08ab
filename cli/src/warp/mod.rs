//! `texelle warp`.

mod plan;
mod resample;
mod size;

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use texelle::files::{FileKind, Frame, Header, Texel};
use texelle::{Filter, Scalar, Shape};

use crate::device::{DeviceOption, Job, texels};
use crate::files::{Input, Output};
use crate::matrix::Matrix;
use crate::parse::{self, Numbers};
use crate::sampler::{AddressName, SamplerOptions, as_labels, from_labels, series_holds_labels};
use crate::terminal::{note, require};
use crate::values::{Wanted, as_indices, device_can_recode, note_border, note_losses, recoding};
use plan::Plan;
use resample::{Method, Resampler};
use size::Size;

const GRID: &str = "The result's grid";
const MOVING: &str = "Moving what it shows";

/// Resize a picture or a scan, put it on another grid, or move it by a transform, a matrix, a turn or a field
#[derive(Args)]
#[command(
    group = ArgGroup::new("in_texels").args(["matrix", "rotate", "field"]).conflicts_with_all(["spacing", "like", "transform"]),
    after_help = "Each frame of a series, layer of an array, or face of a cube is warped alike.

Examples:
  texelle warp head.nii.gz fine.nii.gz --spacing 1
  texelle warp labels.nii.gz on_t1.nii.gz --like t1.nii.gz
  texelle warp moving.nii.gz aligned.nii.gz --like fixed.nii.gz --transform 1Warp.nii.gz --transform 0GenericAffine.mat
  texelle warp ct.nrrd tilted.nrrd --rotate 15 --axis 1,0,0 --border -1000
  texelle warp photo.jpg small.jpg --size 320x
  texelle warp floor.png view.png --matrix '1 0.3 0; 0 1.4 0; 0 -0.001 1' --anisotropy 16"
)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    /// 640x480, 256x256x128, 50% or 320x; alone, it resizes [default: the source's, or the field's]
    #[arg(long, value_name = "SIZE", group = "grid", value_parser = Size::parse, help_heading = GRID)]
    size: Option<Size>,
    /// Exactly this distance between texels, in the file's unit: one for all axes, or one for each
    #[arg(long, value_name = "S[,S,S]", group = "grid", value_parser = spacing, help_heading = GRID)]
    spacing: Option<Numbers>,
    /// The size, spacing, position and orientation of this scan
    #[arg(long, value_name = "REF", group = "grid", help_heading = GRID)]
    like: Option<PathBuf>,
    /// An affine of ITK or ANTs, '[FILE,1]' for its inverse, or a displacement field; repeat it in antsApplyTransforms' order
    #[arg(long, value_name = "FILE", help_heading = MOVING)]
    transform: Vec<PathBuf>,
    /// From the result's positions to the source's, in texels with centres at i + 0.5: numbers row by row, or a file
    #[arg(long, value_name = "NUMBERS|FILE", allow_hyphen_values = true, value_parser = Matrix::parse, help_heading = MOVING)]
    matrix: Option<Matrix>,
    /// Turn about the centre, counter-clockwise with row 0 on top; a scan's spacing is heeded
    #[arg(long, value_name = "DEGREES", allow_hyphen_values = true, value_parser = parse::finite, help_heading = MOVING)]
    rotate: Option<f64>,
    /// The axis that a volume turns about [default: 0,0,1]
    #[arg(long, value_name = "X,Y,Z", requires = "rotate", allow_hyphen_values = true, value_parser = axis, help_heading = MOVING)]
    axis: Option<[f64; 3]>,
    /// An NPY array [z, y, x, axis] of displacements in texels, x first
    #[arg(long, value_name = "FILE", help_heading = MOVING)]
    field: Option<PathBuf>,
    /// Move a scan's grid with --matrix or --rotate, so that the anatomy stays where it is in the world
    #[arg(long, requires = "in_texels", conflicts_with = "field", help_heading = MOVING)]
    move_grid: bool,
    /// Average what --matrix or --rotate shrinks, as --size, --spacing and --like do by themselves
    #[arg(long, conflicts_with_all = ["field", "no_antialias"])]
    antialias: bool,
    /// Sample points even where the result is coarser than the source, as ITK does
    #[arg(long)]
    no_antialias: bool,
    /// Sample mip levels, so that a projective matrix or a field does not alias; --anisotropy implies it
    #[arg(long)]
    mips: bool,
    /// The result's type, such as int16 or float32, or its format, such as rgba8unormsrgb [default: the source's]
    #[arg(long, value_parser = parse::wanted)]
    format: Option<Wanted>,
    /// The most device memory to use; a larger job runs in tiles [default: half of what is free]
    #[arg(long, value_name = "BYTES", value_parser = parse::bytes)]
    memory: Option<u64>,
    #[command(flatten)]
    device: DeviceOption,
    #[command(flatten)]
    sampler: SamplerOptions,
}

fn spacing(text: &str) -> Result<Numbers, String> {
    let steps = parse::numbers(&text.replace(['x', 'X', '×'], ","), &[1, 2, 3], "1, 2 or 3")?;
    if steps.0.iter().all(|&step| step > 0.0) {
        Ok(steps)
    } else {
        Err("each must be above 0, with a point for decimals".into())
    }
}

fn axis(text: &str) -> Result<[f64; 3], String> {
    match parse::numbers(text, &[3], "3")?.0[..] {
        [x, y, z] if x * x + y * y + z * z > 0.0 => Ok([x, y, z]),
        _ => Err("it has no length".into()),
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut source = self.input.open()?;
        let (first, kind) = (source.first()?, source.reader.kind());
        let filter = self.sampler.filter(|| series_holds_labels(&mut source))?;
        let (prepared, mut result) = self.prepared(&first, filter)?;
        let header = as_layers(&prepared)?.header().clone();
        let plan = self.plan(&header, kind, !self.no_antialias && !filter.picks())?;
        require!(
            !result.shape.is_cube() || plan.extent.width() == plan.extent.height(),
            "a cube's faces must stay square"
        );
        let resizes = matches!(plan.method, Method::Resize(_));
        require!(
            resizes || !matches!(filter, Filter::Lanczos | Filter::Box),
            "that filter is for --size alone and --spacing"
        );
        result = result.resampled(plan.extent, plan.geometry.clone());
        result.metadata.labels &= filter.picks();
        self.output.check(&self.input, &result)?;
        self.sampler.border().into_iter().for_each(|border| note_border(border, result.texel));
        if header.levels > 1 {
            note("the result has one level; `texelle mips` makes the others");
        }

        let (mips, prefilter) = (self.uses_mips() && !resizes, self.sampler.prefilters());
        let mut sampler = self.sampler.desc(&header, filter, AddressName::Fill, mips)?;
        if let Some(format) = header.texel.format().filter(|_| filter == Filter::Label) {
            // A picture's codes are sampled as integers.
            sampler.border = sampler.border.map(|value| value * f64::from(format.unit_code(0)));
        }
        // Antialiasing reads every texel of the source.
        let samples = texels(&result).max(if resizes || plan.shrunk.is_some() { texels(&header) } else { 0 });
        let device = self
            .device
            .open_for(Job::sampling(samples, &header, &sampler).after_prefilter(prefilter, &header))?;
        let resampler = Resampler { device, sampler, prefilter, mips, memory: self.memory };
        drop((first, prepared));
        self.output.write(&self.input, |index| {
            let (frame, _) = self.prepared(&source.take(index)?, filter)?;
            note_losses(&frame, &result)?;
            self.sampler.note_spread(&frame)?;
            warp(&as_layers(&frame)?, &plan, &resampler, &result)
        })
    }

    fn uses_mips(&self) -> bool {
        self.mips || self.sampler.needs_mips()
    }

    /// The frame to sample, and the header that says how the result stores its values.
    fn prepared(&self, frame: &Frame, filter: Filter) -> Result<(Frame, Header)> {
        let (header, kind) = (frame.header(), self.output.kind());
        if header.metadata.palette.is_none() || !filter.picks() {
            return recoding(frame, self.format, kind);
        }
        if let Some(indices) = as_indices(frame, self.format)? {
            return Ok(indices);
        }
        // The indices are resampled. A PNG keeps them, and for any other kind they become colours afterwards.
        let colours = recoding(frame, self.format, kind)?.1;
        Ok((
            frame.clone(),
            if self.format.is_none() && kind == Some(FileKind::Png) { header.clone() } else { colours },
        ))
    }
}

/// A warp takes positions and not directions, so the faces of a cube become layers.
fn as_layers(frame: &Frame) -> Result<Frame> {
    Ok(if frame.header().shape.is_cube() { frame.reshaped(Shape::D2Array)? } else { frame.clone() })
}

/// Resamples one frame, and stores it under the `result`'s header.
fn warp(source: &Frame, plan: &Plan, resampler: &Resampler, result: &Header) -> Result<Frame> {
    let (header, filter) = (source.header(), resampler.sampler.mag_filter);
    let sampled = if filter == Filter::Label || header.metadata.palette.is_some() {
        let labels = as_labels(source)?;
        from_labels(&resampler.run(&labels, &plan.method, plan.extent, labels.header().texel)?, header.texel)?
    } else {
        // Between steps, values are floats that are wide enough for the source's and the result's.
        let is_wide = |texel: Texel| texel.scalar().bytes() >= 4 && texel.scalar() != Scalar::F32;
        let scalar = if is_wide(header.texel) || is_wide(result.texel) { Scalar::F64 } else { Scalar::F32 };
        let floats = Texel::numbers(scalar, header.texel.channels());
        let mut source = source.linearized()?;
        if let Some(extent) = plan.shrunk {
            source = resampler.run(&source, &Method::Resize(texelle::Resize::new()), extent, floats)?;
        }
        let unchanged =
            source.header().texel == result.texel && source.header().metadata.alpha == result.metadata.alpha;
        if unchanged || device_can_recode(source.header(), result) {
            return Ok(resampler
                .run(&source, &plan.method, plan.extent, result.texel)?
                .with_header(result.clone())?);
        }
        resampler.run(&source, &plan.method, plan.extent, floats)?
    };
    let stored = match result.metadata.palette {
        Some(_) => sampled,
        None if header.metadata.palette.is_some() => {
            let (colours, _) = recoding(&sampled, result.texel.format().map(Wanted::Format), None)?;
            colours.converted(result.texel, &result.metadata)?
        }
        None => sampled.converted(result.texel, &result.metadata)?,
    };
    Ok(stored.with_header(result.clone())?)
}

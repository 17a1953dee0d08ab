//! `texelle convert`.

use anyhow::Result;
use clap::Args;
use texelle::backend::zeroed;
use texelle::files::{Curve, FileKind, Frame, Header};
use texelle::{AnyDevice, Device, Encoding, Extent, Format, PitchedVolume, Scalar};

use crate::device::{DeviceOption, Job, texels};
use crate::files::{Input, Output};
use crate::parse;
use crate::progress::Progress;
use crate::terminal::{note, require};
use crate::values::{Wanted, as_indices, device_can_recode, is_coded, note_losses, recoding};

/// Write a file as another kind, or in another format
#[derive(Args)]
#[command(after_help = "Examples:
  texelle convert head.nii.gz head.npy
  texelle convert stack.tif stack.nii.gz --format float32
  texelle convert ct.nrrd slice.png --slice 40 --window -200,300
  texelle convert render.exr render.png --format rgba8unormsrgb
  texelle convert sky.dds top.png --slice 2 --level 1")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    /// This mip level alone [default: all for KTX2, else 0]
    #[arg(long, value_name = "N")]
    level: Option<u32>,
    /// This slice of a volume, layer of an array or face of a cube alone, from 0
    #[arg(long, value_name = "N")]
    slice: Option<u32>,
    /// Store the values as this type, such as int16 or float32, or in this format, such as rgba8unormsrgb
    #[arg(long, value_parser = parse::wanted)]
    format: Option<Wanted>,
    /// Scale the codes to --format's depth, whether or not either format is sRGB
    #[arg(long, requires = "format")]
    same_codes: bool,
    /// Show these two values as black and white, as a viewer of scans does; in 8 bits, unless --format is given
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, value_parser = window)]
    window: Option<[f64; 2]>,
    #[command(flatten)]
    device: DeviceOption,
}

fn window(text: &str) -> Result<[f64; 2], String> {
    match parse::numbers(text, &[2], "2")?.0[..] {
        [low, high] if low != high => Ok([low, high]),
        _ => Err("its two ends are the same".into()),
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut source = self.input.open()?;
        // Only a change of format needs a device, but one that is named must work.
        let mut device = self.device.name.as_ref().map(|_| self.device.open()).transpose()?;
        self.output.write(&self.input, |index| {
            let frame = self.picked(source.take(index)?)?;
            let Some((frame, result)) = self.recoding(&frame)? else { return Ok(frame) };
            if index == 0 {
                self.output.check(&self.input, &result)?;
            }
            let (frame, target) = match self.same_codes {
                true => (frame.with_header(without_curve(frame.header()))?, without_curve(&result)),
                false => (frame, result.clone()),
            };
            if self.window.is_none() {
                note_losses(&frame, &target)?;
            }
            Ok(self.recode(&frame, &target, &mut device)?.with_header(result)?)
        })
    }

    /// The levels and slices that are written.
    fn picked(&self, mut frame: Frame) -> Result<Frame> {
        let (whole, levels) =
            (self.slice.is_none() && self.output.kind() == Some(FileKind::Ktx2), frame.header().levels);
        if self.level.is_none() && !whole && levels > 1 {
            note(format_args!("this is level 0 of {levels}; --level picks another, and KTX2 holds all"));
        }
        if self.level.is_some() || !whole {
            frame = frame.level(self.level.unwrap_or(0))?;
        }
        Ok(self.slice.map_or(Ok(frame.clone()), |index| frame.slice(index))?)
    }

    /// The frame to convert and the header of the result, unless the codes stay as they are.
    fn recoding(&self, frame: &Frame) -> Result<Option<(Frame, Header)>> {
        if let Some(indices) = as_indices(frame, self.format)? {
            return Ok(Some(indices));
        }
        let wanted = match (self.format, self.window) {
            (wanted, Some(window)) => for_window(frame, window, wanted)?,
            (Some(wanted), None) => wanted,
            (None, None) => return Ok(None),
        };
        let (frame, mut result) = recoding(frame, Some(wanted), self.output.kind())?;
        require!(
            self.window.is_none() || !result.texel.is_integer(),
            "--window gives 0 to 1, which {} would round: name a unorm or float format",
            result.texel
        );
        if self.same_codes {
            result.metadata.curve =
                frame.header().metadata.curve.filter(|_| result.texel.scalar() == Scalar::U16);
        } else if self.window.is_some() && result.metadata.curve == Some(Curve::Linear) {
            // The codes are meant to be shown as they are.
            result.metadata.curve = None;
        }
        Ok(Some((frame.decompressed()?, result)))
    }

    fn recode(&self, frame: &Frame, target: &Header, device: &mut Option<AnyDevice>) -> Result<Frame> {
        let (header, _progress) = (frame.header(), (target.frames == 1).then(|| Progress::new("converting")));
        if let Some([low, high]) = self.window {
            let has_alpha = header.metadata.grey || header.texel.channels() == 4;
            let colours =
                if has_alpha { header.texel.channels().max(2) - 1 } else { header.texel.channels() };
            let window = |values: &mut [f64]| {
                values[..colours].iter_mut().for_each(|value| *value = (*value - low) / (high - low))
            };
            return Ok(frame.adjusted(target.texel, &target.metadata, window)?);
        }
        let Some((from, to)) = header
            .texel
            .format()
            .zip(target.texel.format())
            .filter(|(from, to)| from != to && device_can_recode(header, target))
        else {
            return Ok(frame.converted(target.texel, &target.metadata)?);
        };
        let job = Job::new(texels(header), 0);
        let opened = device.take().map_or_else(|| self.device.open_for(job), Ok)?;
        let device = device.insert(opened);
        let levels =
            (0..header.levels).map(|level| convert(device, frame.level(level)?.as_bytes(), from, to));
        Ok(Frame::new(target.clone(), levels.collect::<Result<_>>()?)?)
    }
}

/// How to store the fractions that a window gives. An integer type, or none, stands for a picture of that depth.
fn for_window(frame: &Frame, [low, high]: [f64; 2], wanted: Option<Wanted>) -> Result<Wanted> {
    let texel = frame.without_palette()?.header().texel;
    require!(
        !is_coded(texel) || low.max(high) <= 2.0,
        "a picture's values run from 0 to 1, so --window takes fractions, and not its codes"
    );
    let bits = match wanted {
        None | Some(Wanted::Numbers(Scalar::U8)) => 8,
        Some(Wanted::Numbers(Scalar::U16)) => 16,
        Some(other) => return Ok(other),
    };
    let format = Format::from_channels(texel.channels(), bits, Encoding::Unorm);
    require!(format.is_some(), "--window needs a float --format for the {texel} of this source");
    Ok(Wanted::Format(format.unwrap_or(Format::R8Unorm)))
}

/// The header of the same codes, taken as linear.
fn without_curve(header: &Header) -> Header {
    let linear =
        header.texel.format().filter(|format| format.encoding() == Encoding::Srgb).and_then(|format| {
            if format.is_bgra() {
                Some(Format::Bgra8Unorm)
            } else {
                Format::from_channels(format.channels(), 8, Encoding::Unorm)
            }
        });
    let mut header = header.clone();
    (header.texel, header.metadata.curve) = (linear.map_or(header.texel, Into::into), None);
    header
}

/// Converts texels as lines, so that no size is too large for the device.
fn convert(device: &AnyDevice, texels: &[u8], from: Format, to: Format) -> Result<Vec<u8>> {
    const BATCH: usize = 1 << 22;
    let mut bytes = zeroed::<u8>((texels.len() / from.bytes()) as u64 * to.bytes() as u64)?;
    for (source, result) in texels.chunks(BATCH * from.bytes()).zip(bytes.chunks_mut(BATCH * to.bytes())) {
        let line = Extent::d1((source.len() / from.bytes()) as u32);
        let mut converted = device.volume(line, to)?;
        device.convert(&device.volume_from(line, from, source)?, &mut converted)?;
        converted.read(result)?;
    }
    Ok(bytes)
}

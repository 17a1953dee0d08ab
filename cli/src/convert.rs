//! `texelle convert`.

use anyhow::{Result, ensure};
use clap::Args;
use texelle::backend::zeroed;
use texelle::files::{FileKind, HostTexture};
use texelle::{AnyDevice, Device, Encoding, Extent, Format, PitchedVolume, TextureDesc, Transform};

use crate::device::{DeviceOption, Job, texels};
use crate::files::{Input, Output};
use crate::parse;
use crate::progress::Progress;
use crate::terminal::{note, require};
use crate::values::{fit_channels, note_losses};

/// Write a file as another kind, or in another format
#[derive(Args)]
#[command(after_help = "Examples:
  texelle convert head.nii.gz head.npy
  texelle convert sky.dds sky.ktx2
  texelle convert sky.dds top.png --slice 2 --level 1
  texelle convert photo.png photo.exr --format rgba16float
  texelle convert deep.png photo.png --format rgb8unormsrgb --same-codes
  texelle convert ct.nrrd slice.png --slice 40 --format r8unorm --window -200,300")]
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
    /// Store the values in this format, such as r32float or rgba8unorm
    #[arg(long, value_parser = parse::format)]
    format: Option<Format>,
    /// Scale the codes to --format's depth, whether or not either format is sRGB
    #[arg(long, requires = "format")]
    same_codes: bool,
    /// Map these two values to 0 and 1 on the way to --format, as a viewer of scans does
    #[arg(long, value_name = "LOW,HIGH", requires = "format", allow_hyphen_values = true, value_parser = window)]
    window: Option<[f32; 2]>,
    #[command(flatten)]
    device: DeviceOption,
}

fn window(text: &str) -> Result<[f32; 2], String> {
    match parse::numbers(text, &[2], "2")?.0[..] {
        [low, high] if low as f32 != high as f32 => Ok([low as f32, high as f32]),
        _ => Err("its two ends are the same".into()),
    }
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut texture = self.input.read()?;
        let whole =
            self.slice.is_none() && FileKind::from_extension(&self.output.path) == Some(FileKind::Ktx2);
        if self.level.is_none() && !whole && texture.levels() > 1 {
            note(format_args!(
                "this is level 0 of {}; --level picks another, and KTX2 holds all",
                texture.levels()
            ));
        }
        if self.level.is_some() || !whole {
            texture = texture.level(self.level.unwrap_or(0))?;
        }
        if let Some(index) = self.slice {
            texture = slice(&texture, index)?;
        }
        // Only a change of format needs a device, but one that is named must work.
        let device = self.device.name.as_ref().map(|_| self.device.open()).transpose()?;
        if let Some(format) =
            self.format.filter(|&format| format != texture.format() || self.window.is_some())
        {
            require!(
                !format.is_compressed(),
                "--format {format} is compressed, and Texelle only decodes those"
            );
            require!(
                self.window.is_none() || !format.is_integer(),
                "--window gives 0 to 1, which {format} would round: name a unorm or float format"
            );
            let mut desc = texture.desc().clone();
            desc.format = format;
            self.output.check(&desc, texture.levels())?;
            self.input.check_result(&desc, texture.levels())?;
            let (device, plain) = (
                device.map_or_else(|| self.device.open_for(Job::new(texels(&desc), 0)), Ok)?,
                fit_channels(&texture, format)?.decompressed()?,
            );
            let formats = [plain.format(), format]
                .map(|format| if self.same_codes { without_srgb(format) } else { format });
            if self.window.is_none() {
                note_losses(&plain, formats)?;
            }
            let levels =
                (0..plain.levels()).map(|level| convert(&device, &plain.level(level)?, formats, self.window));
            texture = HostTexture::new(&desc, levels.collect::<Result<_>>()?)?
                .with_geometry(plain.geometry().cloned())
                .with_grey(plain.is_grey());
        }
        self.output.write(&texture)
    }
}

fn slice(texture: &HostTexture, index: u32) -> Result<HostTexture> {
    let (extent, format) = (texture.extent(), texture.format());
    let desc = TextureDesc::new(Extent::new(extent.to_array(), extent.dimensions().min(2)), format);
    let mut slices = texture.as_bytes().chunks(format.size_of(desc.extent) as usize);
    ensure!((index as usize) < slices.len(), "there is no slice {index}: the last is {}", slices.len() - 1);
    let shift = Transform::translation([0.0, 0.0, index.into()]);
    let geometry = texture.geometry().and_then(|geometry| geometry.warped(&shift));
    Ok(HostTexture::from_texels(&desc, slices.nth(index as usize).unwrap_or_default())?
        .with_geometry(geometry)
        .with_grey(texture.is_grey()))
}

/// The format with the same codes, taken as linear.
fn without_srgb(format: Format) -> Format {
    match format.encoding() {
        Encoding::Srgb if format.is_bgra() => Format::Bgra8Unorm,
        Encoding::Srgb => Format::from_channels(format.channels(), 8, Encoding::Unorm).unwrap_or(format),
        _ => format,
    }
}

/// Converts texels as lines, so that no size is too large for the device.
fn convert(
    device: &AnyDevice,
    texture: &HostTexture,
    [from, to]: [Format; 2],
    window: Option<[f32; 2]>,
) -> Result<Vec<u8>> {
    const BATCH: usize = 1 << 22;
    let (texels, colours) = (texture.as_bytes(), if texture.is_grey() { 1 } else { from.channels().min(3) });
    let (count, progress) = (texels.len() / from.bytes(), Progress::new("converting"));
    let mut bytes = zeroed::<u8>(count as u64 * to.bytes() as u64)?;
    let batches = texels.chunks(BATCH * from.bytes()).zip(bytes.chunks_mut(BATCH * to.bytes()));
    for (index, (source, result)) in batches.enumerate() {
        progress.set((index * BATCH) as u64, count as u64);
        let line = Extent::d1((source.len() / from.bytes()) as u32);
        let (mut source, mut converted) = (device.volume_from(line, from, source)?, device.volume(line, to)?);
        if let Some([low, high]) = window {
            let mut floats = device.volume(line, Format::Rgba32Float)?;
            device.convert(&source, &mut floats)?;
            let mut values = floats.to_vec::<[f32; 4]>()?;
            let windowed = values.iter_mut().flat_map(|texel| &mut texel[..colours]);
            windowed.for_each(|value| *value = (*value - low) / (high - low));
            floats.write(&values)?;
            source = floats;
        }
        device.convert(&source, &mut converted)?;
        converted.read(result)?;
    }
    Ok(bytes)
}

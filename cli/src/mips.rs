//! `texelle mips`.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use texelle::files::{Alpha, FileKind, Frame, Header, HostTexture};
use texelle::{AnyDevice, Device, Levels, MipChain, MipFilter, Texture};

use crate::device::{DeviceOption, Job, or_on_cpu};
use crate::files::{Input, Output};
use crate::parse;
use crate::progress::Progress;
use crate::sampler::{as_labels, from_labels, series_holds_labels};
use crate::terminal::{note, require};

/// Generate mip levels: the whole chain to KTX2, or one level to any kind of file
#[derive(Args)]
#[command(after_help = "Examples:
  texelle mips photo.png photo.ktx2
  texelle mips leaves.png leaves.ktx2 --filter gaussian --sigma 0.8
  texelle mips head.nii.gz quarter.nii.gz --level 2")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    /// How a level is computed from the one before it [default: label for a map of labels, else box]
    #[arg(long, value_enum)]
    filter: Option<FilterName>,
    /// The Gaussian's width in source texels, from 0.25 to 8 [default: 1]
    #[arg(long, value_parser = parse::finite)]
    sigma: Option<f64>,
    /// Write this level alone
    #[arg(long, value_name = "N")]
    level: Option<u32>,
    /// Stop after this many levels [default: down to one texel]
    #[arg(long, value_name = "COUNT", conflicts_with = "level", value_parser = clap::value_parser!(u32).range(1..))]
    levels: Option<u32>,
    #[command(flatten)]
    device: DeviceOption,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FilterName {
    Box,
    Gaussian,
    Min,
    Max,
    Label,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let sigma = self.sigma.unwrap_or(1.0);
        require!(
            self.sigma.is_none() || self.filter == Some(FilterName::Gaussian),
            "--sigma needs --filter gaussian"
        );
        require!((0.25..=8.0).contains(&sigma), "--sigma {sigma} is outside the limits of 0.25 to 8");
        require!(
            self.output.kind() == Some(FileKind::Ktx2) || self.level.is_some(),
            "only KTX2 holds a chain: name OUT .ktx2, or give one --level"
        );
        let mut source = self.input.open()?;
        let first = source.first()?;
        let (mut result, extent) = (first.header().clone(), first.header().extent);
        result.texel = result.texel.decompressed();
        let count = match self.level {
            Some(level) => {
                let last = extent.level_count() - 1;
                ensure!(level <= last, "there is no level {level}: the last of a {extent} texture is {last}");
                result = result.resized(extent.level(level));
                level + 1
            }
            None => {
                result.levels = self.levels.unwrap_or(u32::MAX).min(extent.level_count());
                result.levels
            }
        };
        self.output.check(&self.input, &result)?;

        let filter = match self.filter {
            None if series_holds_labels(&mut source)? => MipFilter::Label,
            None | Some(FilterName::Box) => MipFilter::Box,
            Some(FilterName::Gaussian) => MipFilter::Gaussian { sigma: sigma as f32 },
            Some(FilterName::Min) => MipFilter::Min,
            Some(FilterName::Max) => MipFilter::Max,
            Some(FilterName::Label) => MipFilter::Label,
        };
        let job = Job::mips(first.header(), (self.filter == Some(FilterName::Gaussian)).then_some(sigma));
        let device = self.device.open_for(job)?;
        drop(first);
        self.output.write(&self.input, |index| {
            let frame = source.take(index)?.level(0)?;
            let generate = |frame: &Frame| {
                or_on_cpu(&device, |device| generate(device, frame, count, self.level, filter))
            };
            if filter == MipFilter::Label {
                return from_labels(&generate(&as_labels(&frame)?)?, frame.header().texel);
            }
            let frame = frame.without_palette()?;
            let (levels, header) = (generate(&frame.linearized()?)?, frame.header());
            Ok(if header.has_hidden_curve() {
                levels.converted(header.texel, &header.metadata)?
            } else {
                levels
            })
        })
    }
}

/// The frame with the file's levels, or with a full chain if it has none: box mips, or for `labels` the commonest.
pub fn with_levels(device: &AnyDevice, frame: &Frame, labels: bool) -> Result<Frame> {
    let Header { levels: 1, extent, .. } = frame.header() else { return Ok(frame.clone()) };
    generate(
        device,
        frame,
        extent.level_count(),
        None,
        if labels { MipFilter::Label } else { MipFilter::Box },
    )
}

/// So many levels, or `only` one of them, computed from a frame of one level.
fn generate(
    device: &AnyDevice,
    frame: &Frame,
    count: u32,
    only: Option<u32>,
    filter: MipFilter,
) -> Result<Frame> {
    let (stored, metadata) = (frame.header().texel, &frame.header().metadata);
    if stored != stored.decompressed() {
        note(format_args!(
            "the levels are {}, since Texelle does not encode {stored}",
            stored.decompressed()
        ));
    }
    let weighted =
        metadata.alpha == Alpha::Straight && matches!(filter, MipFilter::Box | MipFilter::Gaussian { .. });
    // A device takes only a fourth channel as alpha, so grey with alpha is filtered as RGBA.
    let spread = weighted && stored.channels() == 2;
    let plain = HostTexture::from_frame(&if spread {
        frame.swizzled(&[0, 0, 0, 1])?
    } else {
        frame.decompressed()?
    })?;
    plain.notes().iter().for_each(|text| note(format_args!("mip levels are textures, so {text}")));

    let _progress = Progress::new("generating mips");
    let chain = device.mip_chain(plain.desc(), Levels::Count(count))?;
    chain.level(0)?.write(plain.as_bytes())?;
    chain.generate(if weighted { filter.alpha_weighted() } else { filter.into() })?;
    let levels = match only {
        Some(level) => HostTexture::download(&chain.level(level)?)?,
        None => HostTexture::download_chain(&chain)?,
    };
    let levels = if spread { levels.swizzled(&[0, 3])? } else { levels };
    Ok(levels
        .frame()
        .with_header(frame.header().resized(levels.extent()).with_texel(levels.format().into()))?)
}

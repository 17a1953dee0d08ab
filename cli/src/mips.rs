//! `texelle mips`.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use texelle::files::{FileKind, HostTexture};
use texelle::{AnyDevice, AnyMipChain, Device, Levels, MipChain, MipFilter, MipOptions, Texture, Transform};

use crate::device::{DeviceOption, Job, or_on_cpu};
use crate::files::{Input, Output};
use crate::parse;
use crate::progress::Progress;
use crate::terminal::{note, require};

/// Generate mip levels: the whole chain to KTX2, or one level to any kind of file
#[derive(Args)]
#[command(after_help = "Examples:
  texelle mips photo.png photo.ktx2
  texelle mips leaves.png leaves.ktx2 --filter gaussian --sigma 0.8 --alpha-weighted
  texelle mips head.nii.gz quarter.nii.gz --level 2")]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    output: Output,
    /// How a level is computed from the one before it; sRGB is filtered in linear light
    #[arg(long, value_enum, default_value = "box")]
    filter: FilterName,
    /// The Gaussian's width in source texels, from 0.25 to 8 [default: 1]
    #[arg(long, value_parser = parse::finite)]
    sigma: Option<f64>,
    /// Weight colours by their alpha, so that transparent texels do not bleed
    #[arg(long)]
    alpha_weighted: bool,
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
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let options = self.options()?;
        let holds_chain = FileKind::from_extension(&self.output.path) == Some(FileKind::Ktx2);
        require!(
            holds_chain || self.level.is_some(),
            "only KTX2 holds a chain: name OUT .ktx2, or give one --level"
        );
        let source = self.input.read()?;
        let (extent, mut desc) = (source.extent(), source.desc().clone());
        desc.format = desc.format.decompressed();
        let count = match self.level {
            Some(level) => {
                let last = extent.level_count() - 1;
                ensure!(level <= last, "there is no level {level}: the last of a {extent} texture is {last}");
                desc.extent = extent.level(level);
                level + 1
            }
            None => self.levels.unwrap_or(u32::MAX).min(extent.level_count()),
        };
        let written = if self.level.is_some() { 1 } else { count };
        self.input.check_result(&desc, written)?;
        self.output.check(&desc, written)?;

        // A device takes only a fourth channel as alpha, so grey with alpha is filtered as RGBA.
        let spread = self.alpha_weighted && source.is_grey() && desc.format.channels() == 2;
        let filtered = if spread { source.swizzled(&[0, 0, 0, 1])? } else { source.clone() };
        require!(
            !self.alpha_weighted || filtered.format().channels() == 4,
            "--alpha-weighted needs alpha, which this {} source lacks",
            source.format()
        );
        let sigma = (self.filter == FilterName::Gaussian).then(|| self.sigma.unwrap_or(1.0));
        let job = Job::mips(filtered.desc(), sigma);
        let chain = or_on_cpu(&self.device.open_for(job)?, |device| {
            generate(device, &filtered, Levels::Count(count), options)
        })?;
        let result = match self.level {
            Some(level) => HostTexture::download(&chain.level(level)?)?,
            None => HostTexture::download_chain(&chain)?,
        };
        let result = if spread { result.swizzled(&[0, 3])? } else { result }.with_grey(source.is_grey());
        let shrink = Transform::resize(extent, result.extent());
        self.output
            .write(&result.with_geometry(source.geometry().and_then(|geometry| geometry.warped(&shrink))))
    }

    fn options(&self) -> Result<MipOptions> {
        let sigma = self.sigma.unwrap_or(1.0) as f32;
        require!(
            self.sigma.is_none() || self.filter == FilterName::Gaussian,
            "--sigma needs --filter gaussian"
        );
        require!((0.25..=8.0).contains(&sigma), "--sigma {sigma} is outside the limits of 0.25 to 8");
        require!(
            !self.alpha_weighted || matches!(self.filter, FilterName::Box | FilterName::Gaussian),
            "--alpha-weighted needs --filter box or gaussian"
        );
        let filter = match self.filter {
            FilterName::Box => MipFilter::Box,
            FilterName::Gaussian => MipFilter::Gaussian { sigma },
            FilterName::Min => MipFilter::Min,
            FilterName::Max => MipFilter::Max,
        };
        Ok(if self.alpha_weighted { filter.alpha_weighted() } else { filter.into() })
    }
}

/// The file's levels, or box mips if it has none.
pub fn chain_of(device: &AnyDevice, texture: &HostTexture) -> Result<AnyMipChain> {
    match texture.levels() {
        1 => generate(device, texture, Levels::Full, MipFilter::Box.into()),
        _ => Ok(texture.upload_chain(device)?),
    }
}

/// Level 0 and the later levels of [`chain_of`], in host memory. Every device would compute the same, so the
/// CPU backend does it, where no budget applies.
pub fn on_host(texture: &HostTexture) -> Result<(HostTexture, Vec<HostTexture>)> {
    let (first, later): (_, texelle::Result<_>) = if texture.levels() > 1 {
        (texture.clone(), (1..texture.levels()).map(|level| texture.level(level)).collect())
    } else {
        let first = texture.decompressed()?;
        let chain = chain_of(&texelle::open("cpu")?, &first)?;
        (first, (1..chain.levels()).map(|level| HostTexture::download(&chain.level(level)?)).collect())
    };
    Ok((first, later?))
}

/// A chain that is computed from level 0 of the source.
fn generate(
    device: &AnyDevice,
    source: &HostTexture,
    levels: Levels,
    options: MipOptions,
) -> Result<AnyMipChain> {
    let plain = source.level(0)?.decompressed()?;
    if plain.format() != source.format() {
        note(format_args!(
            "the levels are {}, since Texelle does not encode {}",
            plain.format(),
            source.format()
        ));
    }
    let _progress = Progress::new("generating mips");
    let chain = device.mip_chain(plain.desc(), levels)?;
    chain.level(0)?.write(plain.as_bytes())?;
    chain.generate(options)?;
    device.finish()?;
    Ok(chain)
}

//! The options that make a sampler.

use anyhow::Result;
use clap::{Args, ValueEnum};
use texelle::files::{Alpha, FileKind, Frame, Header, Texel};
use texelle::{Address, Encoding, Extent, Filter, LevelFilter, Outside, Precision, SamplerDesc, Scalar};

use crate::files::Source;
use crate::parse;
use crate::terminal::{note, require};
use crate::values::tally;

#[derive(Args)]
#[command(next_help_heading = "Sampling")]
pub struct SamplerOptions {
    /// How texels are blended [default: label for a map of labels, else linear]
    #[arg(long, value_enum)]
    filter: Option<FilterName>,
    /// What lies beyond the ends: one mode, or one for each axis, x first [default: fill; in sample without --border, edge]
    #[arg(long, value_enum, value_name = "MODE", value_delimiter = ',')]
    address: Vec<AddressName>,
    /// The value beyond the source: one for all channels, or one for each; pictures take 0 to 1 [default: 0]
    #[arg(long, value_name = "V[,V,V,V]", allow_hyphen_values = true, value_parser = border)]
    border: Option<Border>,
    /// exact gives the same bits on every device; hardware uses the texture units
    #[arg(long, value_enum, default_value = "exact")]
    precision: PrecisionName,
    /// The filter where the LOD is above 0 [default: as --filter]
    #[arg(long, value_enum, value_name = "FILTER", hide_possible_values = true)]
    min_filter: Option<FilterName>,
    /// How mip levels are blended
    #[arg(long, value_enum, value_name = "FILTER", default_value = "linear")]
    mip_filter: LevelFilterName,
    /// The most samples along the longer axis of a footprint, from 1 to 16
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=16))]
    anisotropy: u32,
    /// Added to every LOD
    #[arg(long, value_name = "X", default_value_t = 0.0, allow_hyphen_values = true, value_parser = parse::finite)]
    lod_bias: f64,
    /// The least and the greatest LOD, after the bias
    #[arg(long, value_name = "MIN,MAX", allow_hyphen_values = true, value_parser = lod_range)]
    lod_range: Option<[f32; 2]>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FilterName {
    /// The texel that is nearest
    Nearest,
    /// Two texels an axis, by their distance
    Linear,
    /// The label that linear blending would give the most weight; it invents none
    Label,
    /// The smooth curve through the texels, as SciPy's order 3 and ITK's B-spline
    Cubic,
    /// A quicker curve through the texels, as Pillow's bicubic
    CatmullRom,
    /// The cubic B-spline alone, which smooths
    Bspline,
    /// The sharpest, for resizing alone
    Lanczos,
    /// The mean by area, for resizing alone
    Box,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum AddressName {
    /// The value of --border, which is not blended into the source
    Fill,
    /// The texel at the edge
    Edge,
    /// The value of --border, which fades in over the last texel
    Border,
    /// The source again
    Repeat,
    /// The source mirrored
    Mirror,
}

#[derive(Clone, Copy, ValueEnum)]
enum PrecisionName {
    Exact,
    Hardware,
}

#[derive(Clone, Copy, ValueEnum)]
enum LevelFilterName {
    Nearest,
    Linear,
}

/// The value of `--border`.
#[derive(Clone, Copy)]
struct Border {
    values: [f64; 4],
    /// How many of them were typed.
    count: usize,
}

fn border(text: &str) -> Result<Border, String> {
    let number = |part: &str| part.trim().parse().map_err(|_| format!("{part:?} is not a number"));
    let typed = text.split(',').map(number).collect::<Result<Vec<f64>, _>>()?;
    let values = match typed[..] {
        [all] => [all; 4],
        [r, g] => [r, g, 0.0, 1.0],
        [r, g, b] => [r, g, b, 1.0],
        [r, g, b, a] => [r, g, b, a],
        _ => return Err("a texel has at most four channels".into()),
    };
    Ok(Border { values, count: typed.len() })
}

fn lod_range(text: &str) -> Result<[f32; 2], String> {
    match parse::numbers(text, &[2], "2")?.0[..] {
        [least, greatest] if least <= greatest => Ok([least as f32, greatest as f32]),
        _ => Err("the least is over the greatest".into()),
    }
}

impl FilterName {
    fn filter(self) -> Filter {
        match self {
            Self::Nearest => Filter::Nearest,
            Self::Linear => Filter::Linear,
            Self::Label => Filter::Label,
            Self::Lanczos => Filter::Lanczos,
            Self::Box => Filter::Box,
            Self::Bspline | Self::Cubic => Filter::BSpline,
            Self::CatmullRom => Filter::CatmullRom,
        }
    }
}

/// Whether a source holds labels: its file says so, or it is a scan or a palette picture that plainly does.
pub fn holds_labels(frame: &Frame, kind: FileKind) -> bool {
    let header = frame.header();
    let may_be = match kind {
        FileKind::Ktx2 | FileKind::Dds => false,
        // FSL and nibabel save labels as floats as readily as not.
        FileKind::Nifti | FileKind::Nrrd | FileKind::MetaImage => true,
        // A page of 8-bit grey may be a picture, so a spacing marks a scan.
        FileKind::Tiff if header.geometry.is_some() => true,
        _ => header.texel.is_integer(),
    };
    let plainly = !header.metadata.labels && may_be && frame.is_piecewise_constant();
    if plainly {
        note(
            "the source is made of regions of one value, so they are taken as labels; --filter linear blends them",
        );
    }
    header.metadata.labels || plainly
}

/// As [`holds_labels`], by the first frame of a series that is not blank.
pub fn series_holds_labels(source: &mut Source) -> Result<bool> {
    let mut frame = source.first()?;
    let (Header { frames, texel, .. }, kind) = (frame.header().clone(), source.reader.kind());
    for index in 1..frames {
        // A frame is blank if each texel equals the next.
        let (bytes, step) = (frame.as_bytes(), texel.size_of(Extent::d1(1)) as usize);
        if bytes[step..] != bytes[..bytes.len() - step] {
            break;
        }
        frame = source.take(index)?;
    }
    Ok(holds_labels(&frame, kind))
}

/// The frame with its labels as the integers that the filter takes.
pub fn as_labels(frame: &Frame) -> Result<Frame> {
    let (frame, mut header) = (frame.decompressed()?, frame.header().clone());
    let (texel, channels) = (header.texel.decompressed(), header.texel.channels());
    match texel.encoding() {
        Encoding::Uint | Encoding::Sint => Ok(frame),
        Encoding::Float => {
            let (mut statistics, count) = (Vec::new(), header.extent.count() * u64::from(header.images()));
            tally(&frame, &mut statistics)?;
            let whole = statistics
                .iter()
                .all(|c| !c.fractions && c.count == count && c.min.abs().max(c.max) <= i32::MAX.into());
            require!(
                whole,
                "the filter label takes whole numbers, and this source has others; give --filter nearest or linear"
            );
            Ok(frame.converted(Texel::numbers(Scalar::I32, channels), &header.metadata)?)
        }
        _ => {
            require!(
                channels == 1,
                "the filter label takes integers, not {texel}; --filter nearest invents no colours either"
            );
            header.texel = Texel::numbers(texel.scalar(), 1);
            Ok(frame.with_header(header)?)
        }
    }
}

/// The inverse of [`as_labels`], for a result that was made from a source with such texels.
pub fn from_labels(labels: &Frame, source: Texel) -> Result<Frame> {
    let (mut header, texel) = (labels.header().clone(), source.decompressed());
    if texel.encoding() == Encoding::Float {
        return Ok(labels.converted(texel, &header.metadata)?);
    }
    header.texel = texel;
    Ok(labels.with_header(header)?)
}

impl SamplerOptions {
    /// The filter that was asked for, or else the one that suits the source.
    pub fn filter(&self, is_labels: impl FnOnce() -> Result<bool>) -> Result<Filter> {
        Ok(match self.filter {
            Some(name) => name.filter(),
            None if is_labels()? => Filter::Label,
            None => Filter::Linear,
        })
    }

    /// The value of `--border` for each channel, if it is given.
    pub fn border(&self) -> Option<[f64; 4]> {
        self.border.map(|border| border.values)
    }

    /// Whether the source must be prefiltered.
    pub fn prefilters(&self) -> bool {
        self.filter == Some(FilterName::Cubic)
    }

    /// Tells the user if the prefilter will spread values of the frame that are not finite.
    pub fn note_spread(&self, frame: &Frame) -> Result<()> {
        if self.prefilters() && frame.header().texel.encoding() == Encoding::Float {
            let (header, mut channels) = (frame.header(), Vec::new());
            tally(frame, &mut channels)?;
            if channels
                .iter()
                .any(|channel| channel.count < header.extent.count() * u64::from(header.images()))
            {
                note(
                    "the source has NaN or infinite values, which the filter cubic spreads far; catmull-rom spreads them 2 texels",
                );
            }
        }
        Ok(())
    }

    /// Whether an option is given that means nothing without mip levels.
    pub fn needs_mips(&self) -> bool {
        self.anisotropy > 1 || self.lod_bias != 0.0 || self.lod_range.is_some() || self.min_filter.is_some()
    }

    /// The sampler for such a source, with or without mip levels. `usual` is the mode if no option implies one.
    pub fn desc(
        &self,
        source: &Header,
        filter: Filter,
        usual: AddressName,
        mips: bool,
    ) -> Result<SamplerDesc> {
        let usual = [if self.border.is_some() { AddressName::Fill } else { usual }];
        let (modes, shape) = (if self.address.is_empty() { &usual[..] } else { &self.address }, source.shape);
        let (count, axes) = (modes.len(), shape.dimensions());
        require!(
            count == 1 || count == axes,
            "--address has {count} modes for the {axes} axes of a {shape} source"
        );
        require!(
            !(mips && self.prefilters() || self.min_filter == Some(FilterName::Cubic)),
            "the filter cubic has no mip levels; catmull-rom interpolates too, and has them"
        );
        require!(
            !(shape.is_cube() && self.prefilters()),
            "the filter cubic needs axes, which a cube lacks; catmull-rom interpolates too"
        );
        let (typed, channels) = (self.border.map_or(1, |border| border.count), source.texel.channels());
        require!(
            typed == 1 || typed == channels || typed >= 3 && channels >= 3,
            "--border has {typed} values for texels of {}; give one, or one for each channel, and write 0.5 for 0,5",
            source.texel
        );
        let blends_border = modes.contains(&AddressName::Border);
        if self.border.is_some() && !blends_border && !modes.contains(&AddressName::Fill) {
            note("--border has no effect with that --address");
        }
        if self.prefilters()
            && blends_border
            && self.border().is_some_and(|border| !border.iter().all(|value| value.is_finite()))
        {
            note(
                "the filter cubic spreads a border that is not finite 15 texels inward; --address fill does not",
            );
        }
        let (modes, filling) =
            ([0, 1, 2].map(|axis| modes[axis.min(count - 1)]), SamplerDesc::new(filter).fill(0.0));
        let address = modes.map(|mode| match mode {
            AddressName::Fill => filling.address[0],
            AddressName::Edge => Address::ClampToEdge,
            AddressName::Border => Address::ClampToBorder,
            AddressName::Repeat => Address::Repeat,
            AddressName::Mirror => Address::MirrorRepeat,
        });
        let [least, greatest] = self.lod_range.unwrap_or([0.0, f32::INFINITY]);
        let sampler = SamplerDesc::new(filter);
        let sampler = if source.metadata.alpha == Alpha::Straight && !filter.picks() {
            sampler.straight_alpha()
        } else {
            sampler
        };
        Ok(sampler
            .min_filter(self.min_filter.map_or(filter, FilterName::filter))
            .level_filter(match self.mip_filter {
                _ if filter == Filter::Label => LevelFilter::Nearest,
                LevelFilterName::Nearest => LevelFilter::Nearest,
                LevelFilterName::Linear => LevelFilter::Linear,
            })
            .precision(match self.precision {
                PrecisionName::Exact => Precision::Exact,
                PrecisionName::Hardware => Precision::Hardware,
            })
            .address_per_axis(address)
            .outside_per_axis(
                modes.map(|mode| if mode == AddressName::Fill { Outside::Fill } else { Outside::Extend }),
            )
            .border(self.border().unwrap_or_default())
            .anisotropy(self.anisotropy)
            .lod_bias(self.lod_bias as f32)
            .lod_range(least..=greatest))
    }
}

//! The options that make a sampler.

use anyhow::Result;
use clap::{Args, ValueEnum};
use texelle::{Address, Filter, LevelFilter, Precision, SamplerDesc, Shape};

use crate::parse;
use crate::terminal::{note, require};

#[derive(Args)]
#[command(next_help_heading = "Sampling")]
pub struct SamplerOptions {
    /// How texels are blended; bspline smooths, and cubic interpolates as SciPy's order 3 does
    #[arg(long, value_enum, default_value = "linear")]
    filter: FilterName,
    /// What lies beyond the ends: one mode, or one for each axis, x first
    #[arg(long, value_enum, value_name = "MODE", value_delimiter = ',', default_value = "edge")]
    address: Vec<AddressName>,
    /// The value beyond a border axis: one for all channels, or one for each; pictures take 0 to 1 [default: 0]
    #[arg(long, value_name = "V[,V,V,V]", allow_hyphen_values = true, value_parser = border)]
    border: Option<[f32; 4]>,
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
    Nearest,
    Linear,
    Bspline,
    Cubic,
    CatmullRom,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum AddressName {
    Edge,
    Border,
    Repeat,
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

fn border(text: &str) -> Result<[f32; 4], String> {
    let number = |part: &str| part.trim().parse().map_err(|_| format!("{part:?} is not a number"));
    match text.split(',').map(number).collect::<Result<Vec<f32>, _>>()?[..] {
        [all] => Ok([all; 4]),
        [r, g] => Ok([r, g, 0.0, 1.0]),
        [r, g, b] => Ok([r, g, b, 1.0]),
        [r, g, b, a] => Ok([r, g, b, a]),
        _ => Err("a texel has at most four channels".into()),
    }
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
            Self::Bspline | Self::Cubic => Filter::BSpline,
            Self::CatmullRom => Filter::CatmullRom,
        }
    }
}

impl SamplerOptions {
    /// Whether the source must be prefiltered.
    pub fn prefilters(&self) -> bool {
        self.filter == FilterName::Cubic
    }

    /// Whether an option is given that means nothing without mip levels.
    pub fn needs_mips(&self) -> bool {
        self.anisotropy > 1 || self.lod_bias != 0.0 || self.lod_range.is_some() || self.min_filter.is_some()
    }

    /// The sampler for a source of this shape, with or without mip levels.
    pub fn desc(&self, shape: Shape, mips: bool) -> Result<SamplerDesc> {
        let (modes, axes) = (self.address.len(), shape.dimensions());
        require!(
            modes == 1 || modes == axes,
            "--address has {modes} modes for the {axes} axes of a {shape} source"
        );
        require!(
            !(mips && self.prefilters() || self.min_filter == Some(FilterName::Cubic)),
            "the filter cubic has no mip levels; catmull-rom interpolates too, and has them"
        );
        require!(
            !(shape.is_cube() && self.prefilters()),
            "the filter cubic needs axes, which a cube lacks; catmull-rom interpolates too"
        );
        if self.border.is_some() && !self.address.contains(&AddressName::Border) {
            note("--border does not reach beyond the source's edges without --address border");
        }
        if self.prefilters()
            && self.border.is_some_and(|border| !border.iter().all(|value| value.is_finite()))
        {
            note(
                "the filter cubic spreads a border that is not finite 15 texels inward; catmull-rom does not",
            );
        }
        let address = std::array::from_fn(|axis| match self.address[axis.min(modes - 1)] {
            AddressName::Edge => Address::ClampToEdge,
            AddressName::Border => Address::ClampToBorder,
            AddressName::Repeat => Address::Repeat,
            AddressName::Mirror => Address::MirrorRepeat,
        });
        let [least, greatest] = self.lod_range.unwrap_or([0.0, f32::INFINITY]);
        Ok(SamplerDesc::new(self.filter.filter())
            .min_filter(self.min_filter.unwrap_or(self.filter).filter())
            .level_filter(match self.mip_filter {
                LevelFilterName::Nearest => LevelFilter::Nearest,
                LevelFilterName::Linear => LevelFilter::Linear,
            })
            .precision(match self.precision {
                PrecisionName::Exact => Precision::Exact,
                PrecisionName::Hardware => Precision::Hardware,
            })
            .address_per_axis(address)
            .border(self.border.unwrap_or_default())
            .anisotropy(self.anisotropy)
            .lod_bias(self.lod_bias as f32)
            .lod_range(least..=greatest))
    }
}

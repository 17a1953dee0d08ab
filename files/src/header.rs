//! What a file says of its texels, which is known before any is decoded.

use std::fmt::{self, Display};

use texelle_core::{Encoding, Error, Extent, Format, Result, Shape, TextureDesc, Transform};

use crate::scalar::{Numbers, scalar_of};
use crate::{Geometry, Metadata, Scalar};

/// What one texel is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Texel {
    /// A format that a texture can have.
    Format(Format),
    /// Numbers that no format holds, since they have 64 bits or are more than four. [`Texel::numbers`] makes it.
    #[non_exhaustive]
    Numbers {
        /// The type of each number.
        scalar: Scalar,
        /// How many a texel has.
        channels: usize,
    },
}

impl Texel {
    /// Numbers in their own units: a [`Format`] if one holds them.
    pub fn numbers(scalar: Scalar, channels: usize) -> Self {
        let format = Format::from_channels(channels, scalar.bits(), scalar.encoding());
        format.filter(|_| scalar != Scalar::Bf16).map_or(Self::Numbers { scalar, channels }, Self::Format)
    }

    /// The format, unless no texture holds such texels.
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Format(format) => Some(format),
            Self::Numbers { .. } => None,
        }
    }

    /// How many channels it has.
    pub fn channels(self) -> usize {
        match self {
            Self::Format(format) => format.channels(),
            Self::Numbers { channels, .. } => channels,
        }
    }

    /// The type that holds one channel's code, once blocks and packed words are unpacked.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Format(format) => scalar_of(format.decompressed()),
            Self::Numbers { scalar, .. } => scalar,
        }
    }

    /// What a channel's code means.
    pub fn encoding(self) -> Encoding {
        self.format().map_or(self.scalar().encoding(), Format::encoding)
    }

    /// Whether its values are whole numbers, and not fractions or floats.
    pub fn is_integer(self) -> bool {
        matches!(self.encoding(), Encoding::Uint | Encoding::Sint)
    }

    /// The bytes of an image of this extent, or `u64::MAX` if that is more.
    pub fn size_of(self, extent: Extent) -> u64 {
        match self {
            Self::Format(format) => format.size_of(extent),
            Self::Numbers { scalar, channels } => {
                extent.count().saturating_mul(channels as u64).saturating_mul(scalar.bytes() as u64)
            }
        }
    }

    /// The texel that BC1 to BC7 decode to. Any other stays as it is.
    #[must_use]
    pub fn decompressed(self) -> Self {
        self.format().map_or(self, |format| format.decompressed().into())
    }

    /// The bytes of one uncompressed texel.
    pub(crate) fn bytes(self) -> usize {
        self.size_of(Extent::d1(1)) as usize
    }
}

impl From<Format> for Texel {
    fn from(format: Format) -> Self {
        Self::Format(format)
    }
}

/// A format's name, or NumPy's name for the numbers: `float64`, `7×int16`.
impl Display for Texel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Format(format) => format.fmt(f),
            Self::Numbers { scalar, channels: 1 } => f.pad(&scalar.name()),
            Self::Numbers { scalar, channels } => write!(f, "{channels}×{}", scalar.name()),
        }
    }
}

/// The time from one frame of a series to the next.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TimeStep {
    /// The step, in the unit.
    pub step: f64,
    /// The unit, such as `s` or `ms`, if the file names one.
    pub unit: Option<String>,
}

impl TimeStep {
    /// A step in this unit.
    pub fn new(step: f64, unit: Option<&str>) -> Self {
        Self { step, unit: unit.map(Into::into) }
    }

    /// The same step in seconds, if its unit is one of time.
    pub(crate) fn in_seconds(&self) -> Self {
        let seconds = match self.unit.as_deref().unwrap_or_default() {
            "s" | "sec" | "second" | "seconds" => self.step,
            "ms" | "msec" => self.step / 1e3,
            "us" | "µs" | "usec" => self.step / 1e6,
            "min" => self.step * 60.0,
            "h" | "hr" | "hour" => self.step * 3600.0,
            _ => return self.clone(),
        };
        Self::new(seconds, Some("s"))
    }
}

/// All that a file says but the texels themselves.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Header {
    /// The shape of each frame.
    pub shape: Shape,
    /// The extent of one layer or face of level 0.
    pub extent: Extent,
    /// How many layers there are, where a cube is one; 1 if it is no array.
    pub layers: u32,
    /// How many mip levels there are.
    pub levels: u32,
    /// What each texel is made of.
    pub texel: Texel,
    /// How many frames the series has; 1 if it is no series.
    pub frames: u64,
    /// The time between frames, if the file tells.
    pub time_step: Option<TimeStep>,
    /// Where it lies in the world, if the file tells.
    pub geometry: Option<Geometry>,
    /// What the values mean, and what else is carried from one file to the next.
    pub metadata: Metadata,
}

impl Header {
    /// One frame of one level, with as many axes as the extent has.
    pub fn new(extent: Extent, texel: impl Into<Texel>) -> Self {
        Self {
            shape: [Shape::D1, Shape::D2, Shape::D3][extent.dimensions() - 1],
            extent,
            layers: 1,
            levels: 1,
            texel: texel.into(),
            frames: 1,
            time_step: None,
            geometry: None,
            metadata: Metadata::default(),
        }
    }

    /// One frame that is such a texture.
    pub fn of_texture(desc: &TextureDesc, levels: u32) -> Self {
        Self { shape: desc.shape, layers: desc.layers, levels, ..Self::new(desc.extent, desc.format) }
    }

    /// The same header with other texels.
    #[must_use]
    pub fn with_texel(&self, texel: Texel) -> Self {
        Self { texel, ..self.clone() }
    }

    /// The descriptor of level 0, unless no texture holds its texels.
    pub fn desc(&self) -> Option<TextureDesc> {
        Some(TextureDesc::with_shape(self.shape, self.extent, self.layers, self.texel.format()?))
    }

    /// How many layers and faces there are in all.
    pub fn images(&self) -> u32 {
        self.layers.saturating_mul(self.shape.faces())
    }

    /// The bytes in one level of a frame, or `u64::MAX` if that is more.
    pub fn level_bytes(&self, level: u32) -> u64 {
        self.texel.size_of(self.extent.level(level)).saturating_mul(self.images().into())
    }

    /// The bytes in all levels of a frame, or `u64::MAX` if that is more.
    pub fn frame_bytes(&self) -> u64 {
        (0..self.levels.min(32)).map(|level| self.level_bytes(level)).fold(0, u64::saturating_add)
    }

    /// The header of one level that is resampled from it. Metadata that held only for the old grid, such as the
    /// timing of slices, is brought up to date or left out.
    #[must_use]
    pub fn resampled(&self, extent: Extent, geometry: Option<Geometry>) -> Self {
        Self { extent, levels: 1, geometry, metadata: self.metadata.resampled(extent), ..self.clone() }
    }

    /// As [`resampled`](Self::resampled), for a grid that covers the same part of the world.
    #[must_use]
    pub fn resized(&self, extent: Extent) -> Self {
        let scale = Transform::resize(self.extent, extent);
        self.resampled(extent, self.geometry.as_ref().and_then(|geometry| geometry.warped(&scale)))
    }

    /// The same bytes in another shape: the slowest axis as layers or faces, or those as an axis.
    pub(crate) fn reshaped(&self, shape: Shape) -> Result<Self> {
        let stacked = |shape: Shape| shape.is_array() || shape.is_cube();
        let mut axes = self.extent.to_array()[..self.shape.dimensions()].to_vec();
        axes.extend(stacked(self.shape).then_some(self.images()));
        let kept = axes.len() <= shape.dimensions() + usize::from(stacked(shape));
        axes.resize(4, 1);
        let extent = Extent::new([axes[0], axes[1], axes[2]], shape.dimensions());
        let new = Self { shape, extent, layers: axes[shape.dimensions()] / shape.faces(), ..self.clone() };
        let same_bytes = (0..self.levels).all(|level| new.level_bytes(level) == self.level_bytes(level));
        if kept && same_bytes && new.check().is_ok() {
            return Ok(new);
        }
        Err(Error::invalid("reshape", "the shape", shape, format_args!("does not fit {self}")))
    }

    /// The rules that a frame obeys on any device.
    pub(crate) fn check(&self) -> Result<()> {
        let Self { shape, extent, layers, levels, .. } = *self;
        let (most, full) = (Extent::MAX_AXIS, extent.level_count());
        let most_layers = if shape.is_array() { most / shape.faces() } else { 1 };
        let refuse =
            |field, value: &dyn Display, rule: String| Err(Error::invalid(CREATE, field, value, rule));
        if !extent.to_array().iter().all(|n| (1..=most).contains(n)) {
            refuse("size", &extent, format!("has an axis outside the limits of 1 to {most}"))
        } else if extent.dimensions() != shape.dimensions()
            || shape.is_cube() && extent.width() != extent.height()
        {
            refuse("size", &extent, format!("does not suit a {shape} texture"))
        } else if !(1..=most_layers).contains(&layers) {
            refuse(
                "layer count",
                &layers,
                format!("is outside the limits of 1 to {most_layers} for {shape} textures"),
            )
        } else if !(1..=full).contains(&levels) {
            refuse(
                "level count",
                &levels,
                format!("is outside the limits of 1 to {full} for a size of {extent}"),
            )
        } else if self.frames == 0 || self.texel.channels() == 0 {
            refuse("count of frames or channels", &0, "is not at least 1".into())
        } else {
            Ok(())
        }
    }
}

pub(crate) const CREATE: &str = "create a host texture";

impl Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.shape, self.extent, self.texel)?;
        if self.shape.is_array() {
            write!(f, ", {} layers", self.layers)?;
        }
        if self.levels > 1 {
            write!(f, ", {} levels", self.levels)?;
        }
        if self.frames > 1 {
            write!(f, ", {} frames", self.frames)?;
        }
        Ok(())
    }
}

//! Mip chains: a texture and its ever smaller copies.

use std::ops::{Bound, RangeBounds};

use crate::{Extent, Format, Operation, Resource, Result, Shape, Texture, TextureDesc};

/// Levels of halving size in one allocation, sampled at a level of detail (LOD).
///
/// Like a [`Texture`], a chain is a handle that clones share. One level can be read while another is
/// written. An operation that has no use for levels takes level 0.
///
/// ```
/// use texelle_core::{Device, Format, Levels, MipChain, MipFilter, Result, Texture, TextureDesc};
///
/// fn mean<D: Device>(device: &D, pixels: &[f32]) -> Result<f32> {
///     let chain = device.mip_chain(&TextureDesc::d2(640, 480, Format::R32Float), Levels::Full)?;
///     chain.level(0)?.write(pixels)?;
///     chain.generate(MipFilter::Box)?;
///     Ok(chain.level(chain.levels() - 1)?.to_vec()?[0])
/// }
/// ```
pub trait MipChain: Resource + Clone {
    /// The type of a level.
    type Texture: Texture;

    /// Returns one level as a texture that shares the chain's storage. It allocates nothing, and fails if there is
    /// no such level.
    fn level(&self, level: u32) -> Result<Self::Texture>;

    /// Returns the number of levels.
    fn levels(&self) -> u32 {
        self.info().levels
    }

    /// Returns whether the chain is 1D, 2D, 3D or a cube, and whether it has layers.
    fn shape(&self) -> Shape {
        self.info().shape
    }

    /// Returns the size in texels of one layer or face of level 0.
    fn extent(&self) -> Extent {
        self.info().extent
    }

    /// Returns the number of layers, which is 1 unless the shape is an array. A cube's six faces are one layer.
    fn layers(&self) -> u32 {
        self.info().layers
    }

    /// Returns how each texel is stored.
    fn format(&self) -> Format {
        TextureDesc::format_of(self)
    }

    /// Returns the descriptor of level 0.
    fn desc(&self) -> TextureDesc {
        TextureDesc::of(self)
    }

    /// Computes each level from the one before it, on the device. The work is queued.
    ///
    /// It fails if the format is compressed, the chain is read-only, or an option is outside the limits that
    /// [`MipFilter`] and [`MipOptions`] give.
    fn generate(&self, options: impl Into<MipOptions>) -> Result<()> {
        Operation::generate(self, options)?.run_on(self.backend())
    }
}

/// How many levels a chain has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Levels {
    /// Down to one texel.
    Full,
    /// This many, clamped to between one and a full chain's.
    Count(u32),
}

impl Levels {
    /// Returns the number of levels in a chain whose level 0 has this extent.
    pub fn count(self, extent: Extent) -> u32 {
        match self {
            Self::Full => extent.level_count(),
            Self::Count(count) => count.clamp(1, extent.level_count()),
        }
    }
}

/// How a level is computed from the one before it. sRGB is filtered in linear light.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum MipFilter {
    /// The mean of the texels that the new one covers, each weighted by how much of it is covered.
    Box,
    /// A Gaussian, edge-clamped and cut off at three sigma.
    Gaussian {
        /// Its width in source texels, from 0.25 to 8.
        sigma: f32,
    },
    /// The least value of the covered texels, per channel. NaN is ignored.
    Min,
    /// The greatest value of the covered texels, per channel. NaN is ignored.
    Max,
    /// The integer that covers most of the box, per channel, and the lowest of those that tie. It is for labels.
    Label,
}

impl MipFilter {
    /// The Gaussian with a sigma of one texel.
    pub const GAUSSIAN: Self = Self::Gaussian { sigma: 1.0 };

    /// Returns this filter with colours weighted by their alpha; see [`MipOptions::alpha_weighted`].
    pub fn alpha_weighted(self) -> MipOptions {
        MipOptions::from(self).alpha_weighted()
    }

    /// Returns this filter for some levels alone; see [`MipOptions::levels`].
    pub fn levels(self, levels: impl RangeBounds<u32>) -> MipOptions {
        MipOptions::from(self).levels(levels)
    }
}

/// A [`MipFilter`], and where and how to apply it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MipOptions {
    pub(crate) filter: MipFilter,
    pub(crate) alpha_weighted: bool,
    pub(crate) first: u32,
    pub(crate) end: Option<u32>,
}

impl MipOptions {
    /// Weights each colour by its alpha, so that transparent texels do not bleed. It needs four
    /// channels, and the box or Gaussian filter.
    #[must_use]
    pub fn alpha_weighted(self) -> Self {
        Self { alpha_weighted: true, ..self }
    }

    /// Writes these levels alone: `2..4` reads level 1, and writes levels 2 and 3.
    #[must_use]
    pub fn levels(self, levels: impl RangeBounds<u32>) -> Self {
        let first = match levels.start_bound() {
            Bound::Included(&level) => level,
            Bound::Excluded(&level) => level.saturating_add(1),
            Bound::Unbounded => 1,
        };
        let end = match levels.end_bound() {
            Bound::Included(&level) => Some(level.saturating_add(1)),
            Bound::Excluded(&level) => Some(level),
            Bound::Unbounded => None,
        };
        Self { first, end, ..self }
    }
}

impl From<MipFilter> for MipOptions {
    fn from(filter: MipFilter) -> Self {
        Self { filter, alpha_weighted: false, first: 1, end: None }
    }
}

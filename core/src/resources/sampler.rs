//! Samplers: how a position becomes a value.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use crate::Result;
use crate::error::require;

/// Immutable sampling state, independent of any texture.
///
/// ```
/// use texelle_core::{Address, Device, Result, Sampler, SamplerDesc};
///
/// fn air_outside<D: Device>(device: &D) -> Result<D::Sampler> {
///     let desc = SamplerDesc::linear().address(Address::ClampToBorder).border([-1000.0; 4]);
///     let sampler = device.sampler(&desc)?;
///     assert_eq!(sampler.desc().border[0], -1000.0);
///     Ok(sampler)
/// }
/// ```
pub trait Sampler: Clone + Debug + Send + Sync + 'static {
    /// All of its state.
    fn desc(&self) -> &SamplerDesc;
}

impl Sampler for SamplerDesc {
    fn desc(&self) -> &SamplerDesc {
        self
    }
}

/// How texels around a position are blended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The texel that holds the position.
    Nearest,
    /// Two texels an axis.
    Linear,
    /// The cubic B-spline over four texels an axis. It smooths, or interpolates a [`Spline`](crate::Spline).
    BSpline,
    /// The Catmull-Rom cubic over four texels an axis. It interpolates, and can overshoot.
    CatmullRom,
}

/// How the levels around a LOD are blended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LevelFilter {
    /// Level `floor(lod + 0.5)`.
    Nearest,
    /// The two levels on either side.
    Linear,
}

/// What lies beyond the ends of an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Address {
    /// The edge texel.
    ClampToEdge,
    /// The border colour.
    ClampToBorder,
    /// The texture again.
    Repeat,
    /// The texture mirrored, with the edge texel doubled.
    MirrorRepeat,
}

impl Address {
    /// The texel that stands at `index` on an axis of `length`; `None` is the border.
    ///
    /// ```
    /// # use texelle_core::Address;
    /// assert_eq!(Address::MirrorRepeat.resolve(5, 4), Some(2));
    /// assert_eq!(Address::ClampToBorder.resolve(-1, 4), None);
    /// ```
    #[inline]
    pub fn resolve(self, index: i64, length: u32) -> Option<u32> {
        let length = i64::from(length);
        let texel = match self {
            _ if (0..length).contains(&index) => index,
            _ if length == 0 => return None,
            Self::ClampToBorder => return None,
            Self::ClampToEdge => index.clamp(0, length - 1),
            Self::Repeat => index.rem_euclid(length),
            Self::MirrorRepeat => {
                let phase = index.rem_euclid(2 * length);
                phase.min(2 * length - 1 - phase)
            }
        };
        Some(texel as u32)
    }
}

/// Who does the arithmetic of filtering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// The texture units where they can, with weights of about 8 bits.
    Hardware,
    /// Texelle, in `f32`, with the same bits on every device.
    Exact,
}

/// What to make a [`Sampler`] of. Start from a filter, and change what differs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SamplerDesc {
    /// The filter where the LOD is 0 or less.
    pub mag_filter: Filter,
    /// The filter where the LOD is above 0.
    pub min_filter: Filter,
    /// The filter between levels.
    pub level_filter: LevelFilter,
    /// The address mode along x, y and z. Cubes have no edges, and ignore it.
    pub address: [Address; 3],
    /// The value of the stored channels beyond a [`Address::ClampToBorder`] axis.
    pub border: [f32; 4],
    /// Whether coordinates run from 0 to 1, rather than counting level-0 texels.
    pub normalized: bool,
    /// Hardware or exact.
    pub precision: Precision,
    /// Added to every LOD.
    pub lod_bias: f32,
    /// The least LOD, after the bias.
    pub min_lod: f32,
    /// The greatest LOD, after the bias.
    pub max_lod: f32,
    /// The most samples taken along the longer gradient, from 1 to 16.
    pub anisotropy: u32,
}

impl SamplerDesc {
    /// `filter` within levels, with texel coordinates, edge clamping, hardware precision and all
    /// levels, which are blended linearly unless `filter` is nearest.
    pub const fn new(filter: Filter) -> Self {
        Self {
            mag_filter: filter,
            min_filter: filter,
            level_filter: if matches!(filter, Filter::Nearest) {
                LevelFilter::Nearest
            } else {
                LevelFilter::Linear
            },
            address: [Address::ClampToEdge; 3],
            border: [0.0; 4],
            normalized: false,
            precision: Precision::Hardware,
            lod_bias: 0.0,
            min_lod: 0.0,
            max_lod: f32::INFINITY,
            anisotropy: 1,
        }
    }

    /// [`new`](Self::new) with [`Filter::Nearest`].
    pub const fn nearest() -> Self {
        Self::new(Filter::Nearest)
    }

    /// [`new`](Self::new) with [`Filter::Linear`].
    pub const fn linear() -> Self {
        Self::new(Filter::Linear)
    }

    /// Sets the magnification filter alone.
    #[must_use]
    pub const fn mag_filter(self, mag_filter: Filter) -> Self {
        Self { mag_filter, ..self }
    }

    /// Sets the minification filter alone.
    #[must_use]
    pub const fn min_filter(self, min_filter: Filter) -> Self {
        Self { min_filter, ..self }
    }

    /// Sets the filter between levels.
    #[must_use]
    pub const fn level_filter(self, level_filter: LevelFilter) -> Self {
        Self { level_filter, ..self }
    }

    /// Sets the address mode of every axis.
    #[must_use]
    pub const fn address(self, address: Address) -> Self {
        self.address_per_axis([address; 3])
    }

    /// Sets the address modes of x, y and z.
    #[must_use]
    pub const fn address_per_axis(self, address: [Address; 3]) -> Self {
        Self { address, ..self }
    }

    /// Sets the border colour: any floats, whatever the format.
    #[must_use]
    pub const fn border(self, border: [f32; 4]) -> Self {
        Self { border, ..self }
    }

    /// Takes coordinates from 0 to 1.
    #[must_use]
    pub const fn normalized(self) -> Self {
        Self { normalized: true, ..self }
    }

    /// Sets the precision.
    #[must_use]
    pub const fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Asks for [`Precision::Exact`].
    #[must_use]
    pub const fn exact(self) -> Self {
        self.precision(Precision::Exact)
    }

    /// Sets what is added to every LOD.
    #[must_use]
    pub const fn lod_bias(self, lod_bias: f32) -> Self {
        Self { lod_bias, ..self }
    }

    /// Sets the range that LODs are clamped to.
    #[must_use]
    pub const fn lod_range(self, range: RangeInclusive<f32>) -> Self {
        Self { min_lod: *range.start(), max_lod: *range.end(), ..self }
    }

    /// Sets the most samples taken along the longer gradient.
    #[must_use]
    pub const fn anisotropy(self, anisotropy: u32) -> Self {
        Self { anisotropy, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        const OPERATION: &str = "create a sampler";
        let Self { lod_bias, min_lod, max_lod, anisotropy, .. } = *self;
        require!(
            (1..=16).contains(&anisotropy),
            OPERATION,
            "anisotropy",
            anisotropy,
            "is outside the limits of 1 to 16"
        );
        require!(lod_bias.is_finite(), OPERATION, "lod_bias", lod_bias, "is not finite");
        require!(min_lod <= max_lod, OPERATION, "min_lod", min_lod, "is not at or below max_lod, {max_lod}");
        Ok(())
    }
}

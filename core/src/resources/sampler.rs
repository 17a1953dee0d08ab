//! Samplers: how a position becomes a value.

use std::fmt::Debug;
use std::mem::transmute_copy;
use std::ops::RangeInclusive;

use crate::error::require;
use crate::exact::Real;
use crate::{Address, Filter, Outside, Result, Ties};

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
    /// Returns all of the sampler's state.
    fn desc(&self) -> &SamplerDesc;
}

impl Sampler for SamplerDesc {
    fn desc(&self) -> &SamplerDesc {
        self
    }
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

/// Who does the arithmetic of filtering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// The texture units where they can, with weights of about 8 bits.
    Hardware,
    /// Texelle, with the same bits on every device. It works in `f32`, unless the source or the target is `f64`, or
    /// integers of 32 or 64 bits are on their way to an integer target.
    Exact,
    /// As `Exact`, and always in `f64`. It needs a device with [doubles](crate::DeviceInfo::doubles).
    Double,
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
    /// The rule for positions along x, y and z. Cubes ignore it too.
    pub outside: [Outside; 3],
    /// The value of the stored channels beyond an axis that has a border. Channels after the fourth take the fourth's.
    pub border: [f64; 4],
    /// Which way the nearest filter goes on an edge.
    pub ties: Ties,
    /// Whether the last channel is an alpha that the others have not been multiplied by.
    pub straight_alpha: bool,
    /// Whether coordinates run from 0 to 1, rather than counting level-0 texels.
    pub normalized: bool,
    /// Who does the arithmetic.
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
    /// levels, which are blended linearly unless `filter` is nearest or label.
    pub const fn new(filter: Filter) -> Self {
        Self {
            mag_filter: filter,
            min_filter: filter,
            level_filter: if filter.picks() { LevelFilter::Nearest } else { LevelFilter::Linear },
            address: [Address::ClampToEdge; 3],
            outside: [Outside::Extend; 3],
            border: [0.0; 4],
            ties: Ties::Up,
            straight_alpha: false,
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

    /// Sets the rule for positions on every axis.
    #[must_use]
    pub const fn outside(self, outside: Outside) -> Self {
        self.outside_per_axis([outside; 3])
    }

    /// Sets the rules for positions on x, y and z.
    #[must_use]
    pub const fn outside_per_axis(self, outside: [Outside; 3]) -> Self {
        Self { outside, ..self }
    }

    /// Sets the border colour: any `f32`s or `f64`s, whatever the format.
    #[must_use]
    pub const fn border<T: Real>(self, border: [T; 4]) -> Self {
        // A `const fn` can call no conversion of a trait's.
        let border = if size_of::<T>() == 8 {
            // SAFETY: only `f64` is a `Real` of this size.
            unsafe { transmute_copy(&border) }
        } else {
            // SAFETY: the only other is `f32`.
            let [r, g, b, a]: [f32; 4] = unsafe { transmute_copy(&border) };
            [r as f64, g as f64, b as f64, a as f64]
        };
        Self { border, ..self }
    }

    /// Gives `value` beyond the image and blends none of it inside, as ITK does: the rule [`Outside::Fill`], with
    /// taps that mirror for a B-spline above order 1, and clamp for other filters.
    #[must_use]
    pub const fn fill(self, value: f64) -> Self {
        let address =
            if self.mag_filter.needs_prefilter() { Address::MirrorAtCentre } else { Address::ClampToEdge };
        Self { border: [value; 4], ..self.address(address).outside(Outside::Fill) }
    }

    /// Sets which way the nearest filter goes on an edge.
    #[must_use]
    pub const fn ties(self, ties: Ties) -> Self {
        Self { ties, ..self }
    }

    /// Weights colour by alpha, so that transparent texels do not bleed. The source needs two or four channels.
    #[must_use]
    pub const fn straight_alpha(self) -> Self {
        Self { straight_alpha: true, ..self }
    }

    /// The border as the `f32`s that hardware and most blends take.
    #[doc(hidden)]
    #[inline]
    pub fn border_f32(&self) -> [f32; 4] {
        self.border.map(|value| value as f32)
    }

    /// Whether a sample from so many levels is one texel as it is, which can be moved without arithmetic.
    #[doc(hidden)]
    #[inline]
    pub fn picks(&self, levels: u32) -> bool {
        let one_level = levels == 1 || self.level_filter == LevelFilter::Nearest && self.anisotropy == 1;
        self.mag_filter.picks() && self.min_filter.picks() && one_level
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
        for filter in [self.mag_filter, self.min_filter] {
            if let Filter::Keys(a) = filter {
                require!(
                    (-1.0..=0.0).contains(&a.get()),
                    OPERATION,
                    "Keys's parameter",
                    a.get(),
                    "is outside the limits of -1 to 0"
                );
            }
            require!(
                filter != Filter::Label || self.picks(2),
                OPERATION,
                "filter",
                "Label",
                "cannot be blended with another filter, between levels or along a gradient"
            );
        }
        Ok(())
    }
}

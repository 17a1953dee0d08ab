//! The frame that places padded or tiled storage in an image.

use crate::error::require;
use crate::exact::PREFILTER_PADDING;
use crate::operations::operand::Operand;
use crate::{Address, Encoding, Extent, Filter, Format, Result, SamplerDesc, Source, TextureDesc};

/// Places stored texels in an image that is sampled in its own coordinates: they may be padded, and
/// may be only a tile of it.
///
/// On an axis of `n` texels with padding `p`, tap `i` is found by applying the address mode to
/// `i + p` over `n + 2p`, and subtracting the origin. A negative result gains `n + 2p`, so a tile can
/// run off the end of a repeating image and on at its start. Taps beyond the tile read its last texel.
///
/// A tile may be a mip chain of two or more of the image's levels, each placed by [`level`](Self::level).
/// LODs count the image's levels, and are clamped to the stored ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The extent of the whole image, without padding.
    pub extent: Extent,
    /// Texels added at both ends of each axis.
    pub padding: [u32; 3],
    /// Which of the image's mip levels is stored first.
    pub first_level: u32,
    /// Where the stored texels start in that level, with its padding.
    pub origin: [u32; 3],
    /// What the texels were prefiltered for, if they are a spline's coefficients.
    pub fitted: Option<Fit>,
}

/// The parts of a sampler that spline coefficients depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fit {
    /// The B-spline that interpolates them.
    pub filter: Filter,
    /// The address modes.
    pub address: [Address; 3],
    /// Whether colour was multiplied by alpha first, as it is for a sampler with straight alpha.
    pub premultiplied: bool,
}

impl Frame {
    /// All of an image.
    pub fn new(extent: Extent) -> Self {
        Self { extent, padding: [0; 3], first_level: 0, origin: [0; 3], fitted: None }
    }

    /// All the spline coefficients of an image, for the sampler's B-spline, or else for the cubic one.
    ///
    /// An axis that clamps is padded, because its coefficients go on changing beyond its ends. One of a single
    /// texel is neither padded nor filtered: it is constant, or [alone in its border](Self::is_alone_in_border).
    pub fn spline(extent: Extent, sampler: &SamplerDesc) -> Self {
        let SamplerDesc { mag_filter, address, straight_alpha: premultiplied, .. } = *sampler;
        let clamps = |axis: usize| matches!(address[axis], Address::ClampToEdge | Address::ClampToBorder);
        let padding = std::array::from_fn(|axis| {
            if extent.to_array()[axis] > 1 && clamps(axis) { PREFILTER_PADDING } else { 0 }
        });
        let filter = if mag_filter.needs_prefilter() { mag_filter } else { Filter::BSpline };
        Self { padding, fitted: Some(Fit { filter, address, premultiplied }), ..Self::new(extent) }
    }

    /// Whether it is a spline with a single texel on an axis that has a border. The sampler then applies the
    /// prefilter to its weights, by [`weights_alone_in_border`](crate::exact::weights_alone_in_border).
    pub fn is_alone_in_border(&self, axis: usize) -> bool {
        let single = axis < self.extent.dimensions() && self.extent.to_array()[axis] == 1;
        single && self.fitted.is_some_and(|fit| fit.address[axis] == Address::ClampToBorder)
    }

    /// The format of the spline coefficients of an image.
    pub fn spline_format(image: Format) -> Format {
        Format::from_channels(image.channels(), 32, Encoding::Float).unwrap_or(Format::Rgba32Float)
    }

    /// The tile of it that starts at `origin`.
    #[must_use]
    pub fn at(self, origin: [u32; 3]) -> Self {
        Self { origin, ..self }
    }

    /// The tile of it whose first level is the image's `first_level`.
    #[must_use]
    pub fn from_level(self, first_level: u32) -> Self {
        Self { first_level, ..self }
    }

    /// The frame of one stored level, as an image of its own. The origin halves as the extent does, and
    /// stays within it.
    #[must_use]
    pub fn level(self, stored: u32) -> Self {
        let extent = self.extent.level(self.first_level.saturating_add(stored));
        let level = Self { extent, first_level: 0, ..self };
        level.at(std::array::from_fn(|axis| {
            self.origin[axis].unbounded_shr(stored).min(level.padded()[axis] - 1)
        }))
    }

    /// The size of the image with its padding.
    pub fn padded(&self) -> [u32; 3] {
        std::array::from_fn(|axis| {
            self.extent.to_array()[axis].saturating_add(self.padding[axis].saturating_mul(2))
        })
    }

    /// The texture that holds the coefficients of `source`, and its frame.
    pub(crate) fn plan_spline(source: &Source<'_>, sampler: &SamplerDesc) -> Result<(TextureDesc, Self)> {
        let window = source.window();
        let shape = window.shape;
        require!(!shape.is_cube(), "prefilter", "shape", shape, "has no axes to filter along");
        require!(
            source.frame.is_none(),
            "prefilter",
            "source",
            source.info().named(),
            "is already a spline or a tile"
        );
        let format = Self::spline_format(source.format("prefilter")?);
        let frame = Self::spline(window.extent(), sampler);
        let layers = if shape.is_array() { window.size[2] } else { 1 };
        let desc =
            TextureDesc::with_shape(shape, Extent::new(frame.padded(), shape.dimensions()), layers, format);
        Ok((TextureDesc { tight: source.info().tight, ..desc }, frame))
    }

    pub(crate) fn check(
        &self,
        operation: impl std::fmt::Display + Copy,
        source: &Operand<'_>,
        sampler: &SamplerDesc,
    ) -> Result<()> {
        let (shape, dimensions) = (source.shape(), self.extent.dimensions());
        require!(
            !shape.is_cube() && shape.dimensions() == dimensions,
            operation,
            "frame",
            self.extent,
            "does not suit a {shape} source"
        );
        if source.is_empty() {
            return Ok(());
        }
        self.extent.check(operation)?;
        Extent::new(self.padded(), 3).check(operation)?;
        let most = |axis| if axis < dimensions { PREFILTER_PADDING } else { 0 };
        require!(
            (0..3).all(|axis| self.padding[axis] <= most(axis)),
            operation,
            "frame padding",
            format_args!("{:?}", self.padding),
            "is over the limit of {PREFILTER_PADDING} on the image's {dimensions} axes"
        );
        self.check_levels(operation, source.levels())?;
        let first = self.level(0).padded();
        let inside = (0..3).all(|axis| self.origin[axis] < first[axis]);
        require!(
            inside,
            operation,
            "frame origin",
            format_args!("{:?}", self.origin),
            "is outside {first:?}"
        );
        if let Some(fit) = self.fitted {
            let (filter, alpha) = (sampler.mag_filter, sampler.straight_alpha);
            require!(
                filter == fit.filter || !filter.needs_prefilter(),
                operation,
                "filter",
                format_args!("{filter:?}"),
                "is not the {:?} that the spline was prefiltered for",
                fit.filter
            );
            require!(
                alpha == fit.premultiplied,
                operation,
                "straight_alpha",
                alpha,
                "is not as the spline was prefiltered"
            );
            let (given, fitted) = (&sampler.address[..dimensions], &fit.address[..dimensions]);
            require!(
                given == fitted,
                operation,
                "address",
                format_args!("{given:?}"),
                "is not the {fitted:?} that the spline was prefiltered for"
            );
        }
        Ok(())
    }

    fn check_levels(&self, operation: impl std::fmt::Display + Copy, stored: u32) -> Result<()> {
        let (first, count) = (self.first_level, self.extent.level_count());
        let levels = format_args!("{first}..{}", u64::from(first) + u64::from(stored));
        require!(
            first.saturating_add(stored) <= count,
            operation,
            "frame level range",
            levels,
            "is not a part of the 0..{count} of a {} image",
            self.extent
        );
        // A source of one level is sampled with no LOD.
        require!(first == 0 || stored > 1, operation, "frame level range", levels, "needs a second level");
        require!(
            stored == 1 || self.padding == [0; 3],
            operation,
            "frame padding",
            format_args!("{:?}", self.padding),
            "does not suit a mip chain"
        );
        Ok(())
    }
}

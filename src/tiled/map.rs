//! What a tiled warp follows.

use texelle_core::{Extent, Filter, Format, HostData, Resize, Transform};

/// What a [`TiledWarp`](super::TiledWarp) follows: a `&`[`Transform`], a [field](HostMap::field) of displacements, one
/// after the other, or a `&`[`Resize`].
#[derive(Clone, Copy, Debug)]
pub struct HostMap<'a> {
    pub(super) resize: Option<Resize>,
    pub(super) transform: Transform,
    pub(super) field: Option<(Format, HostData<'a>)>,
    pub(super) coarse: Option<(Filter, Transform, Extent)>,
}

impl<'a> HostMap<'a> {
    /// As [`Map::field`](crate::Map::field), with a texel of `format` for each texel of the output.
    pub fn field(format: Format, displacements: impl Into<HostData<'a>>) -> Self {
        Self::from(&Transform::IDENTITY).with_field(format, displacements)
    }

    /// Adds a [field](Self::field)'s displacement to where the transform takes each texel.
    #[must_use]
    pub fn with_field(self, format: Format, displacements: impl Into<HostData<'a>>) -> Self {
        Self { field: Some((format, displacements.into())), ..self }
    }

    /// As [`Map::coarse`](crate::Map::coarse), for a field of this extent.
    #[must_use]
    pub fn coarse(self, filter: Filter, to_field: &Transform, extent: Extent) -> Self {
        Self { coarse: Some((filter, *to_field, extent)), ..self }
    }
}

impl From<&Transform> for HostMap<'_> {
    fn from(transform: &Transform) -> Self {
        Self { resize: None, transform: *transform, field: None, coarse: None }
    }
}

impl From<&Resize> for HostMap<'_> {
    fn from(resize: &Resize) -> Self {
        Self { resize: Some(*resize), ..Self::from(&Transform::IDENTITY) }
    }
}

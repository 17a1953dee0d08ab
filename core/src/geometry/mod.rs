//! Sizes, axes and the shapes of textures.

pub(crate) mod coordinates;
pub(crate) mod extent;
pub(crate) mod shape;

//! Parts of a texture.

use std::ops::Range;

use bytemuck::Pod;

use crate::error::require;
use crate::{Extent, Face, HostData, HostDataMut, Resource, Result, Shape, Source, Target};

/// A choice of texels, layers and faces. What is not chosen is taken whole.
///
/// ```
/// # use texelle_core::{Extent, Face, Region};
/// let corner = Region::new([0, 0, 0], Extent::d2(4, 4)).layer(2).face(Face::NegativeZ);
/// let two_layers = Region::ALL.layers(3..5);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    offset: [u32; 3],
    extent: Option<Extent>,
    layers: Layers,
    face: Option<Face>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layers {
    All,
    One(u32),
    Range(u32, u32),
}

impl Region {
    /// The whole texture.
    pub const ALL: Self = Self::at([0; 3]);

    /// Selects the box from `offset` to the far corner.
    pub const fn at(offset: [u32; 3]) -> Self {
        Self { offset, extent: None, layers: Layers::All, face: None }
    }

    /// Selects a box of `extent` at `offset`. It keeps the texture's axes: a slice of a 3D texture is 3D.
    pub const fn new(offset: [u32; 3], extent: Extent) -> Self {
        Self { extent: Some(extent), ..Self::at(offset) }
    }

    /// Narrows the region to one layer. The result is not an array: a layer of a 2D array is 2D.
    #[must_use]
    pub const fn layer(self, layer: u32) -> Self {
        Self { layers: Layers::One(layer), ..self }
    }

    /// Narrows the region to a range of layers. The result is an array.
    #[must_use]
    pub const fn layers(self, layers: Range<u32>) -> Self {
        Self { layers: Layers::Range(layers.start, layers.end), ..self }
    }

    /// Narrows the region to one face of one cube. The result is 2D.
    #[must_use]
    pub const fn face(self, face: Face) -> Self {
        Self { face: Some(face), ..self }
    }
}

/// A part of a texture, checked to lie within it. It is a source and a target, and when it is
/// sampled, address modes act at its own edges.
///
/// Writing, reading or filling a compressed region fails if the region cuts through a 4×4 block.
#[derive(Clone, Copy, Debug)]
pub struct TextureRegion<'a>(Source<'a>);

impl<'a> TextureRegion<'a> {
    pub(crate) fn whole(texture: &'a dyn Resource) -> Self {
        Self(Source::whole(texture).first_level())
    }

    pub(crate) fn new(texture: &'a dyn Resource, region: Region) -> Result<Self> {
        let info = texture.info();
        let operation = format_args!("take a region of {}", info.named());
        let mut source = Self::whole(texture).0;
        let window = &mut source.window;
        let slices = window.size[2];
        window.size = info.extent.to_array();
        *window = window.part(operation, region.offset, region.extent)?;
        if info.shape.is_array() || info.shape.is_cube() {
            window.size[2] = slices;
        }

        let (first, end) = match region.layers {
            Layers::All => (0, info.layers),
            Layers::One(layer) => (layer, layer.saturating_add(1)),
            Layers::Range(first, end) => (first, end),
        };
        let within = first < end && end <= info.layers;
        require!(
            within,
            operation,
            "layer range",
            format_args!("{first}..{end}"),
            "is not a part of 0..{}",
            info.layers
        );
        if info.shape.is_array() {
            (window.origin[2], window.size[2]) =
                (first * info.shape.faces(), (end - first) * info.shape.faces());
        }
        if let Layers::One(_) = region.layers {
            window.shape =
                if info.shape.is_cube() { Shape::Cube } else { Shape::plain(info.shape.dimensions()) };
        }
        if let Some(face) = region.face {
            let name = format_args!("{face:?}");
            require!(info.shape.is_cube(), operation, "face", name, "was asked of a {} texture", info.shape);
            require!(end - first == 1, operation, "face", name, "needs one layer, not {}", end - first);
            (window.shape, window.origin[2], window.size[2]) = (Shape::D2, window.origin[2] + face as u32, 1);
        }
        // Cropped faces do not meet at their edges, so they are sampled as layers and not as a cube.
        if window.shape.is_cube() && window.extent() != info.extent {
            window.shape = Shape::D2Array;
        }
        Ok(Self(source))
    }

    /// Returns the size in texels of one layer or face of the region.
    pub fn extent(&self) -> Extent {
        self.0.window.extent()
    }

    /// Copies host data over the region's texels. It blocks until the data has been taken, so that it can be reused
    /// at once.
    ///
    /// It fails if the data's length or item type does not fit, or if the storage is read-only.
    pub fn write<'h>(&self, data: impl Into<HostData<'h>>) -> Result<()> {
        Target(self.0).write(data.into())
    }

    /// Blocks until earlier work is done, and copies the region's texels to the host.
    ///
    /// It fails if the length or item type of `data` does not fit.
    pub fn read<'h>(&self, data: impl Into<HostDataMut<'h>>) -> Result<()> {
        self.0.read(data.into())
    }

    /// Blocks until earlier work is done, and returns the region's texels with no gaps between rows.
    ///
    /// It fails unless `T` is a byte, a channel or a whole texel, or if the host has no memory for the vector.
    pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        self.0.to_vec()
    }

    /// Sets each of the region's texels to the bytes of `texel`, which is a whole block if the format is
    /// compressed. The work is queued.
    ///
    /// It fails if `T` has another size or other numbers than the texel, or if the storage is read-only.
    pub fn fill<T: Pod>(&self, texel: T) -> Result<()> {
        Target(self.0).fill(texel)
    }

    /// Sets each of the region's texels to `color`, rounded to the format as a store is. The work is queued.
    ///
    /// It fails if the format is compressed, or if the storage is read-only.
    pub fn fill_color(&self, color: [f32; 4]) -> Result<()> {
        Target(self.0).fill_color(color)
    }
}

impl<'a> From<TextureRegion<'a>> for Source<'a> {
    fn from(region: TextureRegion<'a>) -> Self {
        region.0
    }
}

impl<'a> From<TextureRegion<'a>> for Target<'a> {
    fn from(region: TextureRegion<'a>) -> Self {
        Self(region.0)
    }
}

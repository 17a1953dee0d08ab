//! Textures: opaque storage, tiled for sampling.

use bytemuck::Pod;

use crate::error::require;
use crate::resources::Named;
use crate::{
    Element, Extent, Format, HostData, HostDataMut, Limits, Region, Resource, Result, Shape, TextureRegion,
};

/// Opaque storage for texels, tiled for sampling.
///
/// A texture is a handle: clones share its storage, and it is written through `&self`, like a `File`.
/// Host data runs along x, then y, then depth, or layers and their faces.
///
/// ```
/// use texelle_core::{Device, Extent, Format, Region, Result, Texture, TextureDesc};
///
/// fn stamp<D: Device>(device: &D) -> Result<Vec<u8>> {
///     let texture = device.texture(&TextureDesc::d2(64, 64, Format::R8Unorm).label("mask"))?;
///     texture.region(Region::new([8, 8, 0], Extent::d2(2, 2)))?.write(&[1u8, 2, 3, 4])?;
///     texture.to_vec()
/// }
/// ```
pub trait Texture: Resource + Clone {
    /// Its shape.
    fn shape(&self) -> Shape {
        self.info().shape
    }

    /// The extent of one layer or face.
    fn extent(&self) -> Extent {
        self.info().extent
    }

    /// Its layers, where a cube is one; 1 if it is no array.
    fn layers(&self) -> u32 {
        self.info().layers
    }

    /// Its format.
    fn format(&self) -> Format {
        TextureDesc::format_of(self)
    }

    /// A descriptor that makes another like it.
    fn desc(&self) -> TextureDesc {
        TextureDesc::of(self)
    }

    /// A part of it, to write, read or fill, or to use as a source or target.
    fn region(&self, region: Region) -> Result<TextureRegion<'_>> {
        TextureRegion::new(self, region)
    }

    /// Replaces all texels. The data may be reused as soon as this returns.
    fn write<'a>(&self, data: impl Into<HostData<'a>>) -> Result<()> {
        TextureRegion::whole(self).write(data)
    }

    /// Waits for earlier work, and copies all texels to the host.
    fn read<'a>(&self, data: impl Into<HostDataMut<'a>>) -> Result<()> {
        TextureRegion::whole(self).read(data)
    }

    /// Reads all texels into a new vector of bytes, channels or whole texels.
    fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        TextureRegion::whole(self).to_vec()
    }

    /// Sets every texel (or block) to the bytes of `texel`.
    fn fill<T: Pod>(&self, texel: T) -> Result<()> {
        TextureRegion::whole(self).fill(texel)
    }

    /// Sets every texel to `color`, rounded to the format as a store is.
    fn fill_color(&self, color: [f32; 4]) -> Result<()> {
        TextureRegion::whole(self).fill_color(color)
    }
}

/// What to make a [`Texture`] or [`MipChain`](crate::MipChain) of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureDesc {
    /// Its shape.
    pub shape: Shape,
    /// The extent of one layer or face, with the shape's dimensions.
    pub extent: Extent,
    /// Its layers, where a cube is one; 1 if it is no array.
    pub layers: u32,
    /// Its format.
    pub format: Format,
    /// Whether it is [`tight`](Self::tight).
    pub tight: bool,
    /// The name it has in errors and logs.
    pub label: String,
}

impl TextureDesc {
    /// A 1D, 2D or 3D texture, as the extent has it.
    pub fn new(extent: Extent, format: Format) -> Self {
        Self::with_shape(Shape::plain(extent.dimensions()), extent, 1, format)
    }

    /// A texture of any shape.
    pub fn with_shape(shape: Shape, extent: Extent, layers: u32, format: Format) -> Self {
        Self { shape, extent, layers, format, tight: false, label: String::new() }
    }

    /// A line.
    pub fn d1(width: u32, format: Format) -> Self {
        Self::new(Extent::d1(width), format)
    }

    /// An image.
    pub fn d2(width: u32, height: u32, format: Format) -> Self {
        Self::new(Extent::d2(width, height), format)
    }

    /// A volume.
    pub fn d3(width: u32, height: u32, depth: u32, format: Format) -> Self {
        Self::new(Extent::d3(width, height, depth), format)
    }

    /// Layers of lines.
    pub fn d1_array(width: u32, layers: u32, format: Format) -> Self {
        Self::with_shape(Shape::D1Array, Extent::d1(width), layers, format)
    }

    /// Layers of images.
    pub fn d2_array(width: u32, height: u32, layers: u32, format: Format) -> Self {
        Self::with_shape(Shape::D2Array, Extent::d2(width, height), layers, format)
    }

    /// A cube with faces of `side` × `side` texels.
    pub fn cube(side: u32, format: Format) -> Self {
        Self::with_shape(Shape::Cube, Extent::d2(side, side), 1, format)
    }

    /// Layers of cubes.
    pub fn cube_array(side: u32, layers: u32, format: Format) -> Self {
        Self::with_shape(Shape::CubeArray, Extent::d2(side, side), layers, format)
    }

    /// Spares the padding that a GPU's driver gives each slice, which can double a thin texture. On NVIDIA it takes
    /// at most 5% more than its texels' bytes, or else the fewest of the driver's pages that hold them.
    ///
    /// A 2D or 3D texture or a 2D array has its slices laid side by side in one image, which the texture units can
    /// filter with most formats and samplers. Where no such image is small enough, and with other shapes or several
    /// levels, the texels lie in plain rows and are filtered by loads.
    ///
    /// It can be used wherever another texture can, but has no image to share with other code. Its format must not
    /// be compressed. Its [spline](crate::Device::prefilter) is tight too.
    #[must_use]
    pub fn tight(self) -> Self {
        Self { tight: true, ..self }
    }

    /// Names it for errors and logs.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub(crate) fn of(texture: &dyn Resource) -> Self {
        let info = texture.info();
        let desc = Self::with_shape(info.shape, info.extent, info.layers, Self::format_of(texture));
        Self { tight: info.tight, ..desc.label(&*info.label) }
    }

    pub(crate) fn format_of(texture: &dyn Resource) -> Format {
        match texture.info().element {
            Element::Texel(format) => format,
            Element::Plain(_) => unreachable!("a texture's `Info` is made from a format"),
        }
    }

    pub(crate) fn check(&self, limits: &Limits, levels: u32) -> Result<()> {
        let Self { shape, extent, layers, format, tight, .. } = *self;
        let operation = format_args!("create {}", Named("texture", &self.label));
        extent.check(operation)?;
        let dimensions = shape.dimensions();
        require!(
            extent.dimensions() == dimensions,
            operation,
            "extent",
            extent,
            "does not have the {dimensions} axes of a {shape} texture"
        );
        let square = !shape.is_cube() || extent.width() == extent.height();
        require!(
            square,
            operation,
            "height",
            extent.height(),
            "is not the width, {}: cubes are square",
            extent.width()
        );
        require!(
            !(tight && format.is_compressed()),
            operation,
            "format",
            format,
            "is compressed, which a tight texture cannot be"
        );
        require!(layers >= 1, operation, "layers", layers, "is under the least count of 1");
        require!(
            layers == 1 || shape.is_array(),
            operation,
            "layers",
            layers,
            "is over the limit of 1 for {shape} textures"
        );
        let most = limits.layers / shape.faces();
        require!(
            layers <= most,
            operation,
            "layers",
            layers,
            "is over this device's limit of {most} for {shape} textures"
        );

        let largest = match shape {
            Shape::D1 => [limits.d1; 3],
            Shape::D2 => [limits.d2[0], limits.d2[1], 1],
            Shape::D3 => limits.d3,
            _ => [limits.layer_side; 3],
        };
        for ((name, n), most) in Extent::AXIS_NAMES.into_iter().zip(extent.to_array()).zip(largest) {
            require!(
                n <= most,
                operation,
                name,
                n,
                "is over this device's limit of {most} for {shape} textures"
            );
            let most = limits.mip_chain;
            require!(
                levels == 1 || n <= most,
                operation,
                name,
                n,
                "is over this device's limit of {most} for mip chains"
            );
        }
        Ok(())
    }
}

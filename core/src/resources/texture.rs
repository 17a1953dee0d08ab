//! Textures: texels in a layout of the device's choice.

use bytemuck::Pod;

use crate::error::require;
use crate::resources::Named;
use crate::{
    Address, Element, Extent, Format, HostData, HostDataMut, Limits, Precision, Region, Resource, Result,
    Sampler, Shape, TextureRegion,
};

/// Texels on a device, in a layout that the device chooses to make sampling quick.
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
    /// Returns whether the texture is 1D, 2D, 3D or a cube, and whether it has layers.
    fn shape(&self) -> Shape {
        self.info().shape
    }

    /// Returns the size in texels of one layer or face.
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

    /// Returns a descriptor that creates another texture like this one.
    fn desc(&self) -> TextureDesc {
        TextureDesc::of(self)
    }

    /// Selects a part of the texture, to write, read or fill, or to use as a source or target.
    ///
    /// It fails if the part is empty, or has texels, layers or a face that the texture lacks.
    fn region(&self, region: Region) -> Result<TextureRegion<'_>> {
        TextureRegion::new(self, region)
    }

    /// Copies host data over the texture's texels. It blocks until the data has been taken, so that it can be
    /// reused at once.
    ///
    /// It fails if the data's length or item type does not fit, or if the storage is read-only.
    fn write<'a>(&self, data: impl Into<HostData<'a>>) -> Result<()> {
        TextureRegion::whole(self).write(data)
    }

    /// Blocks until earlier work is done, and copies the texture's texels to the host.
    ///
    /// It fails if the length or item type of `data` does not fit.
    fn read<'a>(&self, data: impl Into<HostDataMut<'a>>) -> Result<()> {
        TextureRegion::whole(self).read(data)
    }

    /// Blocks until earlier work is done, and returns the texture's texels with no gaps between rows.
    ///
    /// It fails unless `T` is a byte, a channel or a whole texel, or if the host has no memory for the vector.
    fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
        TextureRegion::whole(self).to_vec()
    }

    /// Sets each of the texture's texels to the bytes of `texel`, which is a whole block if the format is
    /// compressed. The work is queued.
    ///
    /// It fails if `T` has another size or other numbers than the texel, or if the storage is read-only.
    fn fill<T: Pod>(&self, texel: T) -> Result<()> {
        TextureRegion::whole(self).fill(texel)
    }

    /// Sets each of the texture's texels to `color`, rounded to the format as a store is. The work is queued.
    ///
    /// It fails if the format is compressed, or if the storage is read-only.
    fn fill_color(&self, color: [f32; 4]) -> Result<()> {
        TextureRegion::whole(self).fill_color(color)
    }
}

/// Describes a [`Texture`], or level 0 of a [`MipChain`](crate::MipChain). The device checks it when it creates one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureDesc {
    /// Whether it is 1D, 2D, 3D or a cube, and whether it has layers.
    pub shape: Shape,
    /// The extent of one layer or face, with the shape's dimensions.
    pub extent: Extent,
    /// The number of layers, which is 1 unless the shape is an array. A cube's six faces are one layer.
    pub layers: u32,
    /// How each texel is stored.
    pub format: Format,
    /// Whether to store it without a driver's padding: see [`tight`](Self::tight()).
    pub tight: bool,
    /// The name it has in errors and logs.
    pub label: String,
}

impl TextureDesc {
    /// Describes a 1D, 2D or 3D texture, with as many axes as `extent` has.
    pub fn new(extent: Extent, format: Format) -> Self {
        Self::with_shape(Shape::plain(extent.dimensions()), extent, 1, format)
    }

    /// Describes a texture of any shape. `layers` is 1 unless the shape is an array.
    pub fn with_shape(shape: Shape, extent: Extent, layers: u32, format: Format) -> Self {
        Self { shape, extent, layers, format, tight: false, label: String::new() }
    }

    /// Describes a 1D texture.
    pub fn d1(width: u32, format: Format) -> Self {
        Self::new(Extent::d1(width), format)
    }

    /// Describes a 2D texture.
    pub fn d2(width: u32, height: u32, format: Format) -> Self {
        Self::new(Extent::d2(width, height), format)
    }

    /// Describes a 3D texture.
    pub fn d3(width: u32, height: u32, depth: u32, format: Format) -> Self {
        Self::new(Extent::d3(width, height, depth), format)
    }

    /// Describes an array of 1D layers.
    pub fn d1_array(width: u32, layers: u32, format: Format) -> Self {
        Self::with_shape(Shape::D1Array, Extent::d1(width), layers, format)
    }

    /// Describes an array of 2D layers.
    pub fn d2_array(width: u32, height: u32, layers: u32, format: Format) -> Self {
        Self::with_shape(Shape::D2Array, Extent::d2(width, height), layers, format)
    }

    /// Describes a cube with faces of `side` × `side` texels.
    pub fn cube(side: u32, format: Format) -> Self {
        Self::with_shape(Shape::Cube, Extent::d2(side, side), 1, format)
    }

    /// Describes an array of `layers` cubes.
    pub fn cube_array(side: u32, layers: u32, format: Format) -> Self {
        Self::with_shape(Shape::CubeArray, Extent::d2(side, side), layers, format)
    }

    /// Avoids the padding that a GPU's driver gives each slice, which can double a thin texture. On NVIDIA it then
    /// takes at most 5% more than its texels' bytes, or else the fewest of the driver's pages that hold them.
    ///
    /// A 2D or 3D texture or a 2D array has its slices laid side by side in one image, which the texture units can
    /// filter with most formats and samplers. Where no such image is small enough, and with other shapes or several
    /// levels, the texels lie in plain rows and are filtered in software.
    ///
    /// It can be used wherever another texture can, but has no image to share with other code. Its format must not
    /// be compressed. Its [spline](crate::Device::prefilter) is tight too.
    #[must_use]
    pub fn tight(self) -> Self {
        Self { tight: true, ..self }
    }

    /// Says which sampler it will mostly be read with, so that it gets the layout that is quickest for that. It still
    /// works with any other. Like a [tight](Self::tight) texture, it may then have no image to share with other code.
    #[must_use]
    pub fn sampled_by(self, sampler: &impl Sampler) -> Self {
        // Slices side by side let a GPU gather four of a sample's eight taps at once, which halves its time.
        let sampler = sampler.desc();
        let blends_eight = sampler.mag_filter.taps() == 2 && sampler.precision != Precision::Hardware;
        let clamps =
            sampler.address.iter().all(|mode| matches!(mode, Address::ClampToEdge | Address::ClampToBorder));
        let is_scan = self.shape == Shape::D3 && self.format.channels() == 1 && !self.format.is_compressed();
        if is_scan && blends_eight && clamps { self.tight() } else { self }
    }

    /// Sets the name that it has in errors and logs.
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

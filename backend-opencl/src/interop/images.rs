//! Images and samplers: yours as Texelle's, and Texelle's as raw handles.

use cl3::memory::*;
use cl3::sampler::*;
use opencl3::memory::{ClMem, Image as RawImage, Sampler as RawSampler};
use texelle_common::interop::{check_raw_sampler, restated, wrong_encoding};
use texelle_common::{Handle, Memory};
use texelle_core::{
    Address, Device, Encoding, Error, Extent, Filter, Format, Levels, Resource, Result, Sampler, SamplerDesc,
    Shape, TextureDesc,
};

use super::memory::{ask, give, retain};
use crate::api::{During, Owned};
use crate::driver::OpenCl;
use crate::image::Image;
use crate::{OpenClDevice, OpenClSampler, OpenClTexture, conv};

const ADDRESSES: [(Address, u32); 4] = [
    (Address::ClampToEdge, CL_ADDRESS_CLAMP_TO_EDGE),
    (Address::ClampToBorder, CL_ADDRESS_CLAMP),
    (Address::Repeat, CL_ADDRESS_REPEAT),
    (Address::MirrorRepeat, CL_ADDRESS_MIRRORED_REPEAT),
];

impl OpenClDevice {
    /// Makes a texture of an image, whose shape, extent and format the driver reports. One that is
    /// `CL_MEM_READ_ONLY` is read-only.
    ///
    /// `encoding` is `None`, or `Srgb` for sRGB colours in a `CL_UNORM_INT8` image, or `Snorm` for signed
    /// integers that are normalized.
    ///
    /// # Safety
    ///
    /// No other resource has the image's memory, and your own work on it is ordered with Texelle's.
    pub unsafe fn adopt_image(
        &self,
        image: &RawImage,
        encoding: impl Into<Option<Encoding>>,
    ) -> Result<OpenClTexture> {
        self.0.call(|_| self.wrap_image(image.get(), encoding.into()))
    }

    fn wrap_image(&self, image: cl_mem, encoding: Option<Encoding>) -> Result<OpenClTexture> {
        let refuse = |reason: String| Error::unsupported("adopt an image", reason);
        let (writable, kind) = (self.check_memory(image)?, ask::<u32>(image, CL_MEM_TYPE)?);
        let shape = Shape::ALL.iter().copied().find(|&shape| conv::image_type(shape) == kind);
        let shape = shape
            .ok_or_else(|| refuse(format!("Texelle has no shape for memory objects of type {kind:#x}")))?;

        let get = |name| get_image_info(image, name).during("clGetImageInfo");
        let key = |format: &cl_image_format| (format.image_channel_order, format.image_channel_data_type);
        let found = Vec::<cl_image_format>::from(get(CL_IMAGE_FORMAT)?).first().map_or((0, 0), key);
        let is_found =
            |format: &Format| conv::image_format(*format).is_some_and(|format| key(&format) == found);
        let reported = Format::ALL.iter().copied().find(is_found).ok_or_else(|| {
            refuse(format!(
                "Texelle stores nothing with channel order {:#x} and type {:#x}",
                found.0, found.1
            ))
        })?;

        let size = |name| get(name).map(|n| u32::try_from(usize::from(n)).unwrap_or(u32::MAX));
        let extent = Extent::new(
            [size(CL_IMAGE_WIDTH)?, size(CL_IMAGE_HEIGHT)?, size(CL_IMAGE_DEPTH)?],
            shape.dimensions(),
        );
        let layers = if shape.is_array() { size(CL_IMAGE_ARRAY_SIZE)? } else { 1 };
        let desc = TextureDesc::with_shape(shape, extent, layers, restated(reported, encoding)?);
        let (mut info, stored) = self.0.describe_image(&desc, Levels::Count(1))?;
        if stored.format != reported && desc.format != reported {
            return Err(wrong_encoding(reported, desc.format.encoding()));
        } else if stored.format != reported {
            return Err(refuse(format!(
                "Texelle emulates {reported} here, so it can copy such an image but not share it"
            )));
        }
        info.writable = writable;
        let handle =
            Handle::<OpenCl>::new(info.clone(), Memory::Image(Image::new(vec![retain(image)?]), stored), 0);
        // SAFETY: the description is the driver's.
        Ok(unsafe { OpenClTexture::from_parts(self.clone(), info, handle) })
    }

    /// A sampler with the state that the driver reports of yours. With no address mode, it clamps to the edge.
    pub fn adopt_sampler(&self, sampler: &RawSampler) -> Result<OpenClSampler> {
        let get = |name| {
            self.0.call(|_| get_sampler_info(sampler.get(), name).during("clGetSamplerInfo")).map(u32::from)
        };
        let (linear, mode) =
            (get(CL_SAMPLER_FILTER_MODE)? == CL_FILTER_LINEAR, get(CL_SAMPLER_ADDRESSING_MODE)?);
        let address =
            ADDRESSES.iter().find(|&&(_, code)| code == mode).map_or(Address::ClampToEdge, |pair| pair.0);
        let mut desc =
            SamplerDesc::new(if linear { Filter::Linear } else { Filter::Nearest }).address(address);
        desc.normalized = get(CL_SAMPLER_NORMALIZED_COORDS)? != 0;
        self.sampler(&desc)
    }

    /// A new sampler for positions with so many axes, or why Texelle emulates it.
    pub(super) fn raw_sampler(&self, desc: &SamplerDesc, axes: usize) -> Result<Owned> {
        check_raw_sampler(self, desc, axes)?;
        let refuse =
            |what| Error::unsupported("give a raw handle of a sampler", format_args!("{what} is emulated"));
        let mode = ADDRESSES.iter().find(|&&(mode, _)| desc.address[..axes].iter().all(|&axis| axis == mode));
        let &(mode, code) = mode.ok_or_else(|| refuse("an address mode for each axis"))?;
        if mode == Address::ClampToBorder && desc.border != [0.0; 4] {
            return Err(refuse("a border colour other than zero"));
        }
        let filter = if desc.mag_filter == Filter::Linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST };
        self.0.call(|driver| {
            let made = create_sampler(driver.context.raw, desc.normalized.into(), code, filter);
            Owned::new(made, "clCreateSampler", release_sampler)
        })
    }
}

impl OpenClTexture {
    /// Its image, with a reference of your own; each level of a chain has one. It is an error if the texture
    /// is emulated, so that the image holds something else.
    pub fn image(&self) -> Result<RawImage> {
        let image = Handle::<OpenCl>::raw_image(&self.into())?.0.levels[self.info().first_level as usize].raw;
        retain(image).map(give).map(RawImage::new)
    }
}

impl OpenClSampler {
    /// A new OpenCL sampler with its state. It is an error if Texelle emulates that.
    pub fn sampler(&self) -> Result<RawSampler> {
        self.device().raw_sampler(self.desc(), 3).map(give).map(RawSampler::new)
    }
}

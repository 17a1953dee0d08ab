//! Texelle's resources as arguments of your own kernels.

use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUsurfObject, CUtexObject};
use texelle_common::interop::{self, Share};
use texelle_common::{Access, Driver, Handle, ImageDesc};
use texelle_core::{
    Address, Error, Filter, Format, Result, Sampler, SamplerDesc, Shape, Source, Storage, Target, View,
    ViewMut,
};

use super::sampler::checked_state;
use super::{PitchedPtr, TextureReference};
use crate::api::{ResourceDesc, call};
use crate::context::Owned;
use crate::driver::Cuda;
use crate::image::{Backing, Image};
use crate::{CudaDevice, conv};

/// The resources of one launch of your own kernel. Each method gives the value to pass, and
/// [`submit`](Self::submit) orders the launch with all other work on them, and keeps them alive for it.
///
/// ```no_run
/// # use texelle_cuda::{*, interop::{*, cudarc::driver::*}};
/// # fn blur(device: &CudaDevice, kernel: &CudaFunction, grid: LaunchConfig, image: &TextureObject, out: &CudaTexture)
/// # -> Result<(), Box<dyn std::error::Error>> {
/// let mut arguments = device.arguments();
/// let (from, to) = (arguments.texture(image)?, arguments.surface(out)?);
/// arguments.submit(|stream| unsafe { stream.launch_builder(kernel).arg(&from).arg(&to).launch(grid) })??;
/// # Ok(()) }
/// ```
pub struct Arguments<'a> {
    device: &'a CudaDevice,
    used: interop::Arguments<Cuda>,
    views: PhantomData<ViewMut<'a>>,
}

impl<'a> Arguments<'a> {
    /// A `cudaTextureObject_t` to sample.
    pub fn texture(&mut self, object: &'a TextureObject) -> Result<CUtexObject> {
        self.used.read_shared(&object.share).map(|()| object.raw())
    }

    /// A `cudaSurfaceObject_t` of a whole texture or level, to read and write.
    pub fn surface(&mut self, texture: impl Into<Target<'a>>) -> Result<CUsurfObject> {
        let texture = texture.into();
        let ((image, _), level) = (Handle::<Cuda>::raw_image(&texture)?, texture.window().first_level);
        self.used.write(&texture)?;
        self.device.0.call(|cuda| cuda.object(image, level..level + 1, Access::Surface))
    }

    /// A view to read.
    pub fn view(&mut self, view: impl Into<View<'a>>) -> Result<PitchedPtr> {
        let view = view.into().into();
        self.used.read(&view)?;
        PitchedPtr::of(view)
    }

    /// A view to read and write.
    pub fn view_mut(&mut self, view: impl Into<ViewMut<'a>>) -> Result<PitchedPtr> {
        let view = Target::from(view.into());
        self.used.write(&view)?;
        PitchedPtr::of(*view)
    }

    /// Notes that the kernel samples a texture reference, which is no parameter of it.
    pub fn reference(&mut self, reference: &'a TextureReference) -> Result<()> {
        self.used.read_shared(reference.share()?)
    }

    /// Calls `launch` to queue your kernels on the device's stream, and returns what it does.
    ///
    /// It runs under the device's lock, so a call of Texelle from it would deadlock.
    pub fn submit<R>(&self, launch: impl FnOnce(&Arc<CudaStream>) -> R) -> Result<R> {
        self.device.enter(|_| self.used.submit(|stream| launch(stream)))
    }
}

/// A source joined with a sampler. It keeps the source alive, and its raw handle never changes. Dropping it
/// waits for the work on the source.
pub struct TextureObject {
    object: Owned<CUtexObject>,
    share: Share<Cuda>,
}

impl TextureObject {
    /// The handle, to store in a struct or a table. A launch that uses it must still name it with
    /// [`Arguments::texture`].
    pub fn raw(&self) -> CUtexObject {
        self.object.raw
    }
}

impl Drop for TextureObject {
    fn drop(&mut self) {
        self.share.drain();
    }
}

impl CudaDevice {
    /// Starts to gather the arguments of a launch of your own kernel.
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments { device: self, used: interop::Arguments::new(&self.0), views: PhantomData }
    }

    /// Joins a texture, a mip chain, a 2D view (for `tex2D`) or a 1D view (for `tex1Dfetch`) with a sampler.
    ///
    /// It is [`Error::Unsupported`] where Texelle emulates either, so that the object would sample differently.
    /// Integer formats are read as integers, and a missing alpha reads 0.
    pub fn texture_object<'a>(
        &self,
        source: impl Into<Source<'a>>,
        sampler: &impl Sampler,
    ) -> Result<TextureObject> {
        let (source, sampler) = (source.into(), sampler.desc());
        let (share, window) = (Share::new(&self.0, &source)?, source.window());
        let (resource, format) = self.resource(&source)?;
        if resource.kind == LINEAR {
            check_linear(&resource, sampler, self.texture_alignment()?)?;
        }
        let state = checked_state(self, window.shape, format, window.levels, sampler)?;
        let mut raw = 0;
        // SAFETY: the share keeps the memory alive for longer than the object.
        self.enter(|api| unsafe {
            call!(api, cuTexObjectCreate(&mut raw, &resource, &state, std::ptr::null()))
        })?;
        Ok(TextureObject { object: self.owned(raw, self.api().cuTexObjectDestroy), share })
    }

    fn texture_alignment(&self) -> Result<[u64; 2]> {
        let terms = self.0.capabilities().buffer_images;
        terms
            .map(|terms| [terms.base[0], terms.pitch[0]])
            .ok_or_else(|| not_in_place("images are turned off"))
    }

    /// What the texture units would read of a source. The address of linear memory may be unaligned.
    pub(super) fn resource(&self, source: &Source<'_>) -> Result<(ResourceDesc, Format)> {
        let window = source.window();
        if source.info().storage == Storage::Opaque {
            let (image, format) = Handle::<Cuda>::raw_image(source)?;
            let in_chain = matches!(image.backing, Backing::Mipmapped(_, ref levels) if levels.len() > 1);
            if in_chain && window.levels == 1 && window.shape != Shape::D3 && window.size[2] > 1 {
                let reason =
                    "CUDA samples the wrong layers of one level of a layered chain: use the whole chain";
                return Err(Error::unsupported("make a texture object", reason));
            }
            return Ok((image.resource(&(window.first_level..window.first_level + window.levels)), format));
        }
        let format = window.element.format().filter(|&format| conv::array_format(format).is_some());
        let format =
            format.ok_or_else(|| not_in_place(format_args!("CUDA has no textures of {}", window.element)))?;
        let (view, [base, pitch]) = (PitchedPtr::of(*source)?, self.texture_alignment()?);
        let desc = ImageDesc::new(Shape::D2, window.extent(), 1, 1, format);
        let resource = Image::new(desc, Backing::Pitched(view.ptr, view.pitch as u64)).resource(&(0..1));
        match window.shape {
            _ if source.frame().is_some() => Err(not_in_place("tiles are emulated")),
            Shape::D1 => {
                Ok((ResourceDesc { kind: LINEAR, size: [view.xsize, 0], pitch: 0, ..resource }, format))
            }
            Shape::D2 if view.ptr.is_multiple_of(base) && resource.pitch.is_multiple_of(pitch as usize) => {
                Ok((resource, format))
            }
            Shape::D2 => Err(not_in_place(format_args!(
                "it must start at a multiple of {base} bytes, with a row pitch that {pitch} divides"
            ))),
            _ => Err(not_in_place("CUDA has no 3D textures on linear memory")),
        }
    }
}

/// `CU_RESOURCE_TYPE_LINEAR`.
pub(super) const LINEAR: u32 = 2;

/// `tex1Dfetch` ignores the sampler, so only the one that describes it is true of it.
fn check_linear(resource: &ResourceDesc, sampler: &SamplerDesc, [base, _]: [u64; 2]) -> Result<()> {
    if !resource.handle.is_multiple_of(base) {
        return Err(not_in_place(format_args!("it must start at a multiple of {base} bytes")));
    }
    let state = (sampler.mag_filter, sampler.normalized, sampler.address[0], sampler.border);
    if state != (Filter::Nearest, false, Address::ClampToBorder, [0.0; 4]) {
        return Err(not_in_place(
            "a 1D view has only nearest samples, at texel coordinates, with a border of zeros",
        ));
    }
    Ok(())
}

fn not_in_place(reason: impl std::fmt::Display) -> Error {
    Error::unsupported("give a view to the texture units", reason)
}

//! Texelle's resources as arguments of your own kernels.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;

use cl3::types::{cl_mem, cl_sampler};
use opencl3::command_queue::CommandQueue;
use texelle_common::Handle;
use texelle_common::interop::{self, Share};
use texelle_core::{Error, Filter, Format, Result, Sampler, Source, Target, View, ViewMut};

use super::PitchedBuffer;
use crate::OpenClDevice;
use crate::api::Owned;
use crate::driver::OpenCl;

/// The resources of one launch of your own kernel. Each method gives the values to pass, and
/// [`submit`](Self::submit) orders the launch with all other work on them, and keeps them alive for it.
///
/// ```no_run
/// # use texelle_opencl::{*, interop::{*, opencl3::kernel::*}};
/// # fn blur(device: &OpenClDevice, kernel: &Kernel, image: &TextureObject, out: &OpenClTexture)
/// # -> Result<(), Box<dyn std::error::Error>> {
/// let mut arguments = device.arguments();
/// let ((from, sampler), to) = (arguments.texture(image)?, arguments.surface(out)?);
/// arguments.submit(|queue| unsafe {
///     let mut launch = ExecuteKernel::new(kernel);
///     launch.set_arg(&from).set_arg(&sampler).set_arg(&to).set_global_work_sizes(&[512, 512]).enqueue_nd_range(queue)
/// })??;
/// # Ok(()) }
/// ```
pub struct Arguments<'a> {
    used: interop::Arguments<OpenCl>,
    views: PhantomData<ViewMut<'a>>,
}

impl<'a> Arguments<'a> {
    /// A `read_only` image and its sampler.
    pub fn texture(&mut self, object: &'a TextureObject) -> Result<(cl_mem, cl_sampler)> {
        self.used.read_shared(&object.share).map(|()| object.raw())
    }

    /// The `write_only` image of a whole texture or level.
    pub fn surface(&mut self, texture: impl Into<Target<'a>>) -> Result<cl_mem> {
        let texture = texture.into();
        let (image, _) = level(&texture)?;
        self.used.write(&texture).map(|()| image)
    }

    /// A view to read.
    pub fn view(&mut self, view: impl Into<View<'a>>) -> Result<PitchedBuffer> {
        let view = view.into().into();
        self.used.read(&view)?;
        PitchedBuffer::of(view)
    }

    /// A view to read and write.
    pub fn view_mut(&mut self, view: impl Into<ViewMut<'a>>) -> Result<PitchedBuffer> {
        let view = Target::from(view.into());
        self.used.write(&view)?;
        PitchedBuffer::of(*view)
    }

    /// Calls `launch` to queue your kernels on the device's queue, and returns what it does.
    ///
    /// It runs under the device's lock, so a call of Texelle from it would deadlock.
    pub fn submit<R>(&self, launch: impl FnOnce(&CommandQueue) -> R) -> Result<R> {
        self.used.submit(|queue| launch(&ManuallyDrop::new(CommandQueue::new(queue.queue.raw, 3))))
    }
}

/// A texture joined with a sampler. It keeps the texture alive, and its raw handles never change.
pub struct TextureObject {
    image: usize,
    sampler: Owned,
    share: Share<OpenCl>,
}

impl TextureObject {
    /// The handles, to set as arguments once. A launch that uses them must still name the object with
    /// [`Arguments::texture`].
    pub fn raw(&self) -> (cl_mem, cl_sampler) {
        (self.image as cl_mem, self.sampler.raw)
    }
}

impl OpenClDevice {
    /// Starts to gather the arguments of a launch of your own kernel.
    pub fn arguments(&self) -> Arguments<'_> {
        Arguments { used: interop::Arguments::new(&self.0), views: PhantomData }
    }

    /// Joins a texture, or one level of a chain, with a sampler.
    ///
    /// It is [`Error::Unsupported`] where Texelle emulates either, so that the handles would sample differently.
    pub fn texture_object<'a>(
        &self,
        source: impl Into<Source<'a>>,
        sampler: &impl Sampler,
    ) -> Result<TextureObject> {
        let (source, desc) = (source.into(), sampler.desc());
        let (share, (image, format)) = (Share::new(&self.0, &source)?, level(&source)?);
        if desc.mag_filter == Filter::Linear && !self.0.capabilities().filtered.contains(format) {
            return Err(Error::unsupported(
                "make a texture object",
                format_args!("filtering {format} is emulated"),
            ));
        }
        let sampler = self.raw_sampler(desc, source.window().shape.dimensions())?;
        Ok(TextureObject { image: image as usize, sampler, share })
    }
}

/// The image of a source with one level.
fn level(source: &Source<'_>) -> Result<(cl_mem, Format)> {
    let ((image, format), window) = (Handle::<OpenCl>::raw_image(source)?, source.window());
    if window.levels > 1 {
        let operation = format_args!("give a raw handle of a {}", source.info());
        return Err(Error::unsupported(
            operation,
            "mip chains are emulated with an image for each level: take one",
        ));
    }
    Ok((image.levels[window.first_level as usize].raw, format))
}

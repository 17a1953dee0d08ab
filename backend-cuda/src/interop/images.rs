//! Arrays: yours as textures and mip chains, and theirs as raw handles.

use cudarc::driver::sys::{CUarray, CUmipmappedArray};
use texelle_common::interop::{restated, wrong_encoding};
use texelle_common::{Handle, ImageDesc, Memory};
use texelle_core::{Encoding, Error, Extent, Format, Info, Levels, Resource, Result, Shape, TextureDesc};

use super::{Ownership, disown};
use crate::api::{ArrayDescriptor, call};
use crate::conv::{CUBEMAP, LAYERED, SURFACE, array_format};
use crate::driver::Cuda;
use crate::image::{Backing, Image};
use crate::{CudaDevice, CudaMipChain, CudaTexture};

optional_functions!(Functions {
    cuArray3DGetDescriptor_v2(*mut ArrayDescriptor, CUarray);
});

impl CudaDevice {
    /// Makes a texture of an array, whose shape, extent and channels the driver reports.
    ///
    /// An array of integers does not know what they mean: state `Unorm`, `Snorm` or `Srgb` as its `encoding`,
    /// or `None` to take it as it is. One made without `CUDA_ARRAY3D_SURFACE_LDST` is read-only.
    ///
    /// # Safety
    ///
    /// The array is this context's, and lasts while any clone of the texture does. No other resource has it,
    /// and your own work on it is ordered with Texelle's.
    pub unsafe fn adopt_array(
        &self,
        array: CUarray,
        encoding: impl Into<Option<Encoding>>,
        ownership: Ownership,
    ) -> Result<CudaTexture> {
        // SAFETY: the caller vouches for the array.
        let (info, desc) = unsafe { self.describe_array(array, 1, encoding.into())? };
        let array = self.adopted(array, self.api().cuArrayDestroy, ownership);
        let handle = wrap(&info, desc, Backing::Array(array));
        // SAFETY: the description is the driver's.
        Ok(unsafe { CudaTexture::from_parts(self.clone(), info, handle) })
    }

    /// As [`adopt_array`](Self::adopt_array), for a mipmapped array with all its levels.
    ///
    /// # Safety
    ///
    /// As for that method.
    pub unsafe fn adopt_mipmapped_array(
        &self,
        array: CUmipmappedArray,
        encoding: impl Into<Option<Encoding>>,
        ownership: Ownership,
    ) -> Result<CudaMipChain> {
        const INVALID_VALUE: i32 = 1;
        let (mut levels, mut raw) = (Vec::new(), std::ptr::null_mut());
        for level in 0..u32::BITS {
            // SAFETY: the caller vouches for the array, and the driver checks the level.
            match self.enter(|api| unsafe { call!(api, cuMipmappedArrayGetLevel(&mut raw, array, level)) }) {
                // The driver tells how many levels there are only by refusing the next.
                Err(Error::Driver { code: INVALID_VALUE, .. }) if level > 0 => break,
                found => levels.push(found.map(|()| self.borrowed(raw))?),
            }
        }
        // SAFETY: the level is the array's.
        let (info, desc) =
            unsafe { self.describe_array(levels[0].raw, levels.len() as u32, encoding.into())? };
        let array = self.adopted(array, self.api().cuMipmappedArrayDestroy, ownership);
        let handle = wrap(&info, desc, Backing::Mipmapped(array, levels));
        // SAFETY: the description is the driver's.
        Ok(unsafe { CudaMipChain::from_parts(self.clone(), info, handle) })
    }

    /// # Safety
    ///
    /// The array is alive.
    unsafe fn describe_array(
        &self,
        array: CUarray,
        levels: u32,
        encoding: Option<Encoding>,
    ) -> Result<(Info, ImageDesc)> {
        let mut found = ArrayDescriptor::default();
        // SAFETY: the caller vouches for the array.
        unsafe { ask!(self, cuArray3DGetDescriptor_v2(&mut found, array))? };
        let format = format_of(found.format, found.channels, encoding)?;
        let size @ [_, height, depth] = found.size.map(|n| u32::try_from(n).unwrap_or(u32::MAX));
        let shape = match (found.flags & CUBEMAP != 0, found.flags & LAYERED != 0, height, depth) {
            (true, true, ..) => Shape::CubeArray,
            (true, false, ..) => Shape::Cube,
            (_, true, 0, _) => Shape::D1Array,
            (_, true, ..) => Shape::D2Array,
            (.., 0, _) => Shape::D1,
            (.., 0) => Shape::D2,
            _ => Shape::D3,
        };
        let layers = if shape.is_array() { depth / shape.faces() } else { 1 };
        let desc = TextureDesc::with_shape(shape, Extent::new(size, shape.dimensions()), layers, format);
        let (mut info, image) = self.0.describe_image(&desc, Levels::Count(levels))?;
        info.writable = found.flags & SURFACE != 0;
        Ok((info, image))
    }
}

pub(super) fn wrap(info: &Info, desc: ImageDesc, backing: Backing) -> Handle<Cuda> {
    Handle::new(info.clone(), Memory::Image(Image::new(desc, backing), desc), 0)
}

/// The format with this `CUarray_format` and so many channels.
pub(super) fn format_of(code: u32, channels: u32, encoding: Option<Encoding>) -> Result<Format> {
    let fits = |format: &Format| {
        array_format(*format) == Some(code)
            && (format.is_compressed() || format.channels() == channels as usize)
    };
    let reported = Format::ALL.iter().copied().filter(fits).max_by_key(|format| format.is_integer());
    let reported = reported.ok_or_else(|| {
        Error::unsupported(
            "adopt an array",
            format_args!("Texelle has no format for {channels} channels of CUarray_format {code:#x}"),
        )
    })?;
    let format = restated(reported, encoding)?;
    Some(format).filter(fits).ok_or_else(|| wrong_encoding(reported, format.encoding()))
}

impl CudaTexture {
    /// Its array. It is an error if the texture is emulated, so that the array holds something else.
    pub fn array(&self) -> Result<CUarray> {
        Ok(Handle::<Cuda>::raw_image(&self.into())?.0.level(self.info().first_level))
    }

    /// Makes its array yours to destroy, after the texture is dropped. It must have no clones.
    pub fn disown(&mut self) -> Result<CUarray> {
        self.array()?;
        match Handle::<Cuda>::memory_mut(&mut self.allocation)? {
            Memory::Image(Image { backing: Backing::Array(array), .. }, _) => disown(array),
            _ => Err(Error::unsupported("give up ownership", "a level belongs to its chain")),
        }
    }
}

impl CudaMipChain {
    /// Its mipmapped array. It is an error if the chain is emulated, or was made with one level.
    pub fn mipmapped_array(&self) -> Result<CUmipmappedArray> {
        match &Handle::<Cuda>::raw_image(&self.into())?.0.backing {
            Backing::Mipmapped(array, _) => Ok(array.raw),
            _ => Err(Error::unsupported(
                "give a mipmapped array",
                "a chain of one level has a plain array: take level 0",
            )),
        }
    }

    /// Makes its mipmapped array yours to destroy, after the chain is dropped. It must have no clones, and no
    /// level may be held.
    pub fn disown(&mut self) -> Result<CUmipmappedArray> {
        self.mipmapped_array()?;
        match Handle::<Cuda>::memory_mut(&mut self.allocation)? {
            Memory::Image(Image { backing: Backing::Mipmapped(array, _), .. }, _) => disown(array),
            _ => unreachable!("it has a mipmapped array"),
        }
    }
}

//! The texture references of modules that were built before CUDA 12.

use std::ffi::{CString, c_char};
use std::ptr::null_mut;

use cudarc::driver::CudaFunction;
use cudarc::driver::sys::{CUarray, CUdeviceptr, CUfunction, CUmipmappedArray, CUmodule, CUtexref};
use texelle_common::interop::{Share, check_raw_sampler};
use texelle_core::{Encoding, Error, Filter, Format, LevelFilter, Result, SamplerDesc, Shape, Source};

use super::arguments::LINEAR;
use super::images::format_of;
use super::sampler::{ADDRESSES, state};
use crate::CudaDevice;
use crate::context::{Foreign, Owned};
use crate::conv::{NORMALIZED, READ_AS_INTEGER, SRGB, array_format};
use crate::driver::Cuda;

/// `CUDA_ARRAY_DESCRIPTOR`: width and height, format, and channels.
#[repr(C)]
pub(crate) struct Array2d([usize; 2], u32, u32);

optional_functions!(Functions {
    cuFuncGetModule(*mut CUmodule, CUfunction);
    cuModuleGetTexRef(*mut CUtexref, CUmodule, *const c_char);
    cuTexRefSetArray(CUtexref, CUarray, u32);
    cuTexRefSetMipmappedArray(CUtexref, CUmipmappedArray, u32);
    cuTexRefSetAddress_v2(*mut usize, CUtexref, u64, usize);
    cuTexRefSetAddress2D_v3(CUtexref, *const Array2d, u64, usize);
    cuTexRefSetFormat(CUtexref, u32, i32);
    cuTexRefSetFlags(CUtexref, u32);
    cuTexRefSetAddressMode(CUtexref, i32, u32);
    cuTexRefSetFilterMode(CUtexref, u32);
    cuTexRefSetMipmapFilterMode(CUtexref, u32);
    cuTexRefSetMipmapLevelBias(CUtexref, f32);
    cuTexRefSetMipmapLevelClamp(CUtexref, f32, f32);
    cuTexRefSetBorderColor(CUtexref, *const f32);
    cuTexRefGetArray(*mut CUarray, CUtexref);
    cuTexRefGetMipmappedArray(*mut CUmipmappedArray, CUtexref);
    cuTexRefGetAddress_v2(*mut u64, CUtexref);
    cuTexRefGetFormat(*mut u32, *mut u32, CUtexref);
    cuTexRefGetFlags(*mut u32, CUtexref);
    cuTexRefGetAddressMode(*mut u32, CUtexref, i32);
    cuTexRefGetFilterMode(*mut u32, CUtexref);
    cuTexRefGetMipmapFilterMode(*mut u32, CUtexref);
    cuTexRefGetMipmapLevelBias(*mut f32, CUtexref);
    cuTexRefGetMipmapLevelClamp(*mut f32, *mut f32, CUtexref);
    cuTexRefGetBorderColor(*mut f32, CUtexref);
});

/// Calls a function of the table for a reference.
macro_rules! call {
    ($reference:expr, $name:ident $arguments:tt) => {
        // SAFETY: the reference keeps its module loaded, and all pointers are to locals or to kept memory.
        unsafe { ask!($reference.device, $name $arguments) }
    };
}

/// What a [`TextureReference`] is bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binding {
    /// A texture, or one level.
    Array(CUarray),
    /// A mip chain.
    MipmappedArray(CUmipmappedArray),
    /// Linear or pitched memory.
    Address(CUdeviceptr),
}

/// A `.texref` of a loaded module. It keeps the module loaded, and what it is bound to alive.
///
/// Name it with [`Arguments::reference`](super::Arguments::reference) in each launch that samples it. The
/// driver takes its state at the launch, so it can be bound anew at once. That state is the module's, so keep
/// one of these for each `.texref`: it does not know what another has bound.
pub struct TextureReference {
    /// With its `CUresourcetype`.
    bound: Option<(Share<Cuda>, u32)>,
    raw: Owned<CUtexref>,
    _function: Foreign<CudaFunction>,
    device: CudaDevice,
}

impl CudaDevice {
    /// Finds a texture reference by name, in the module that `function` is from. The module must be loaded in
    /// this device's context.
    pub fn texture_reference(&self, function: &CudaFunction, name: &str) -> Result<TextureReference> {
        const NOT_FOUND: i32 = 500;
        let unknown = || {
            Error::invalid(
                "find a texture reference",
                "name",
                format_args!("{name:?}"),
                "is not in the module",
            )
        };
        let (text, mut module) = (CString::new(name).map_err(|_| unknown())?, null_mut());
        let _function = Foreign::new(self.api(), "", || Ok(function.clone()))?;
        let mut this =
            TextureReference { bound: None, raw: self.borrowed(null_mut()), _function, device: self.clone() };
        call!(this, cuFuncGetModule(&mut module, function.cu_function()))?;
        match call!(this, cuModuleGetTexRef(&mut this.raw.raw, module, text.as_ptr())) {
            Err(Error::Driver { code: NOT_FOUND, .. }) => Err(unknown()),
            found => found.map(|()| this),
        }
    }
}

impl TextureReference {
    /// The handle.
    pub fn raw(&self) -> CUtexref {
        self.raw.raw
    }

    /// Binds it to a texture, a mip chain, a 1D view (linear memory) or a 2D view (pitched memory), and sets
    /// its format to the source's.
    ///
    /// It returns the bytes that fetches must skip, which is 0 except for a 1D view at an unaligned address.
    pub fn bind<'a>(&mut self, source: impl Into<Source<'a>>) -> Result<usize> {
        const OVERRIDE_FORMAT: u32 = 1;
        let source = source.into();
        let share = Share::new(&self.device.0, &source)?;
        let ((resource, format), raw, mut offset) = (self.device.resource(&source)?, self.raw(), 0);
        let (handle, array) = (resource.handle, Array2d(resource.size, resource.format, resource.channels));
        match resource.kind {
            0 => call!(self, cuTexRefSetArray(raw, handle as _, OVERRIDE_FORMAT)),
            1 => call!(self, cuTexRefSetMipmappedArray(raw, handle as _, OVERRIDE_FORMAT)),
            LINEAR => call!(self, cuTexRefSetAddress_v2(&mut offset, raw, handle, resource.size[0])),
            _ => call!(self, cuTexRefSetAddress2D_v3(raw, &array, handle, resource.pitch)),
        }?;
        self.bound = Some((share, resource.kind));
        self.set_format(format).map(|()| offset)
    }

    /// What the driver has it bound to; `None` before [`bind`](Self::bind).
    pub fn binding(&self) -> Result<Option<Binding>> {
        let (mut array, mut chain, mut address, raw) = (null_mut(), null_mut(), 0, self.raw());
        let binding = self.bound.as_ref().map(|(_, kind)| match kind {
            0 => call!(self, cuTexRefGetArray(&mut array, raw)).map(|()| Binding::Array(array)),
            1 => call!(self, cuTexRefGetMipmappedArray(&mut chain, raw))
                .map(|()| Binding::MipmappedArray(chain)),
            _ => call!(self, cuTexRefGetAddress_v2(&mut address, raw)).map(|()| Binding::Address(address)),
        });
        binding.transpose()
    }

    pub(super) fn share(&self) -> Result<&Share<Cuda>> {
        let unbound = || {
            Error::invalid(
                "launch a kernel",
                "texture reference",
                format_args!("{:?}", self.raw()),
                "is not bound",
            )
        };
        self.bound.as_ref().map(|(share, _)| share).ok_or_else(unbound)
    }

    /// Sets its format, with the flags for integer reads and sRGB that the format implies.
    pub fn set_format(&mut self, format: Format) -> Result<()> {
        let lacking = || {
            Error::unsupported("set a reference's format", format_args!("CUDA has no textures of {format}"))
        };
        call!(
            self,
            cuTexRefSetFormat(
                self.raw(),
                array_format(format).ok_or_else(lacking)?,
                format.channels() as i32
            )
        )?;
        self.set_some_flags(READ_AS_INTEGER | SRGB, state(Shape::D2, format, &SamplerDesc::nearest()).flags)
    }

    /// Its format, as the driver's format and flags amount to.
    pub fn format(&self) -> Result<Format> {
        let (mut code, mut channels, flags) = (0, 0, self.flags()?);
        call!(self, cuTexRefGetFormat(&mut code, &mut channels, self.raw()))?;
        let plain = format_of(code, channels, None)?;
        let encoding = match plain.encoding() {
            _ if flags & READ_AS_INTEGER != 0 || plain.bits() == 32 => return Ok(plain),
            Encoding::Uint if flags & SRGB != 0 => Encoding::Srgb,
            Encoding::Uint => Encoding::Unorm,
            Encoding::Sint => Encoding::Snorm,
            encoding => encoding,
        };
        format_of(code, channels, Some(encoding))
    }

    /// Sets its filters, address modes, border, LODs and kind of coordinates. It is [`Error::Unsupported`] for
    /// a sampler that the texture units do not have.
    pub fn set_sampler(&mut self, sampler: &SamplerDesc) -> Result<()> {
        check_raw_sampler(&self.device, sampler, 3)?;
        let (state, raw) = (state(Shape::D3, Format::R32Float, sampler), self.raw());
        (0..)
            .zip(state.address)
            .try_for_each(|(axis, mode)| call!(self, cuTexRefSetAddressMode(raw, axis, mode)))?;
        call!(self, cuTexRefSetFilterMode(raw, state.filter))?;
        call!(self, cuTexRefSetMipmapFilterMode(raw, state.level_filter))?;
        call!(self, cuTexRefSetMipmapLevelBias(raw, state.lod_bias))?;
        call!(self, cuTexRefSetMipmapLevelClamp(raw, state.lod_range[0], state.lod_range[1]))?;
        call!(self, cuTexRefSetBorderColor(raw, state.border.as_ptr()))?;
        self.set_some_flags(NORMALIZED, state.flags)
    }

    /// Its sampler, as the driver has it.
    pub fn sampler(&self) -> Result<SamplerDesc> {
        let (mut code, raw) = (0, self.raw());
        call!(self, cuTexRefGetFilterMode(&mut code, raw))?;
        let mut sampler = SamplerDesc::new(if code == 0 { Filter::Nearest } else { Filter::Linear });
        call!(self, cuTexRefGetMipmapFilterMode(&mut code, raw))?;
        sampler.level_filter = if code == 0 { LevelFilter::Nearest } else { LevelFilter::Linear };
        for (axis, mode) in (0..).zip(&mut sampler.address) {
            call!(self, cuTexRefGetAddressMode(&mut code, raw, axis))?;
            *mode = ADDRESSES[code as usize % ADDRESSES.len()];
        }
        call!(self, cuTexRefGetMipmapLevelBias(&mut sampler.lod_bias, raw))?;
        call!(self, cuTexRefGetMipmapLevelClamp(&mut sampler.min_lod, &mut sampler.max_lod, raw))?;
        let mut border = [0f32; 4];
        call!(self, cuTexRefGetBorderColor(border.as_mut_ptr(), raw))?;
        sampler = sampler.border(border);
        sampler.normalized = self.flags()? & NORMALIZED != 0;
        Ok(sampler)
    }

    /// Sets all its `CU_TRSF_…` flags, those that the format and the sampler imply too.
    pub fn set_flags(&mut self, flags: u32) -> Result<()> {
        call!(self, cuTexRefSetFlags(self.raw(), flags))
    }

    /// Its `CU_TRSF_…` flags.
    pub fn flags(&self) -> Result<u32> {
        let mut flags = 0;
        call!(self, cuTexRefGetFlags(&mut flags, self.raw())).map(|()| flags)
    }

    fn set_some_flags(&mut self, which: u32, flags: u32) -> Result<()> {
        self.set_flags(self.flags()? & !which | flags & which)
    }
}

//! The driver's functions, found at run time.
//!
//! cudarc's own wrappers panic on a missing library or symbol, and its enums cannot hold what a newer
//! driver returns. So calls go through this table, with cudarc's handle types and plain integers.

use std::ffi::{CStr, c_char, c_void};
use std::sync::LazyLock;

use cudarc::driver::sys::{CUarray, CUcontext, CUevent, CUfunction, CUmipmappedArray, CUmodule, CUstream};
use texelle_core::{Error, Result};

/// Declares a table of C functions that return a status, and its `load`, which names a missing one.
macro_rules! functions {
    ($table:ident { $($name:ident($($argument:ty),*);)* }) => {
        #[expect(non_snake_case, reason = "the library's own names")]
        pub(crate) struct $table {
            $(pub $name: unsafe extern "system" fn($($argument),*) -> i32,)*
            _library: libloading::Library,
        }

        impl $table {
            pub fn load(library: libloading::Library) -> Result<Self, &'static str> {
                Ok(Self {
                    // SAFETY: the signatures are the library's, and the table keeps it loaded.
                    $($name: unsafe { *library.get(stringify!($name)).map_err(|_| stringify!($name))? },)*
                    _library: library,
                })
            }
        }
    };
}
pub(crate) use functions;

functions!(Api {
    cuInit(u32);
    cuDriverGetVersion(*mut i32);
    cuGetErrorName(i32, *mut *const c_char);
    cuDeviceGetCount(*mut i32);
    cuDeviceGet(*mut i32, i32);
    cuDeviceGetName(*mut c_char, i32, i32);
    cuDeviceGetAttribute(*mut i32, i32, i32);
    cuDeviceTotalMem_v2(*mut usize, i32);
    cuCtxGetCurrent(*mut CUcontext);
    cuCtxSetCurrent(CUcontext);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemHostAlloc(*mut *mut c_void, usize, u32);
    cuMemFreeHost(*mut c_void);
    cuPointerGetAttributes(u32, *const i32, *const *mut c_void, u64);
    cuMemsetD8Async(u64, u8, usize, CUstream);
    cuMemcpyHtoDAsync_v2(u64, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, u64, usize, CUstream);
    cuMemcpyDtoDAsync_v2(u64, u64, usize, CUstream);
    cuMemcpy3DAsync_v2(*const Memcpy3d, CUstream);
    cuArray3DCreate_v2(*mut CUarray, *const ArrayDescriptor);
    cuArrayDestroy(CUarray);
    cuMipmappedArrayCreate(*mut CUmipmappedArray, *const ArrayDescriptor, u32);
    cuMipmappedArrayGetLevel(*mut CUarray, CUmipmappedArray, u32);
    cuMipmappedArrayDestroy(CUmipmappedArray);
    cuTexObjectCreate(*mut u64, *const ResourceDesc, *const TextureDesc, *const ViewDesc);
    cuTexObjectDestroy(u64);
    cuSurfObjectCreate(*mut u64, *const ResourceDesc);
    cuSurfObjectDestroy(u64);
    cuModuleLoadData(*mut CUmodule, *const c_void);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuFuncGetAttribute(*mut i32, i32, CUfunction);
    cuModuleUnload(CUmodule);
    cuLaunchKernel(CUfunction, u32, u32, u32, u32, u32, u32, u32, CUstream, *const *const c_void, *const c_void);
    cuStreamIsCapturing(CUstream, *mut i32);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, u32);
    cuEventCreate(*mut CUevent, u32);
    cuEventRecord(CUevent, CUstream);
    cuEventSynchronize(CUevent);
    cuEventQuery(CUevent);
    cuEventElapsedTime(*mut f32, CUevent, CUevent);
    cuEventDestroy_v2(CUevent);
});

/// What cudarc calls to make and drop contexts and streams.
const CUDARC_NEEDS: [&str; 6] = [
    "cuDevicePrimaryCtxRetain",
    "cuDevicePrimaryCtxRelease_v2",
    "cuCtxSynchronize",
    "cuStreamCreate",
    "cuStreamDestroy_v2",
    "cuGetErrorString",
];

/// Calls a function of the table, and turns its status into a result.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $api.check(stringify!($name), ($api.$name)($($argument),*))
    };
}
pub(crate) use call;

pub(crate) const NOT_READY: i32 = 600;
const INSTALL: &str = "install NVIDIA's driver, version 470 or later, on a machine with an NVIDIA GPU";

pub(crate) fn library() -> Result<libloading::Library> {
    // The same names in the same order as cudarc, so that both find one library.
    let mut names = ["cuda", "nvcuda"].into_iter().flat_map(cudarc::get_lib_name_candidates);
    // SAFETY: the driver's library has no preconditions on loading.
    let library = names.find_map(|name| unsafe { libloading::Library::new(name) }.ok());
    library.ok_or_else(|| Error::unavailable("CUDA's driver library was not found", INSTALL))
}

/// The driver, loaded and initialised.
pub(crate) fn api() -> Result<&'static Api> {
    static API: LazyLock<Result<Api>> = LazyLock::new(|| {
        let library = library()?;
        let too_old = |symbol: &str| {
            Error::unavailable(format_args!("CUDA's driver is too old to have {symbol}"), INSTALL)
        };
        // SAFETY: the symbols are only looked for.
        let missing =
            CUDARC_NEEDS.into_iter().find(|&symbol| unsafe { library.get::<*const c_void>(symbol) }.is_err());
        missing.map_or(Ok(()), |symbol| Err(too_old(symbol)))?;
        Api::load(library).map_err(too_old)
    });
    let api = API.as_ref().map_err(Error::clone)?;
    // SAFETY: it may be called any number of times.
    unsafe { call!(api, cuInit(0)) }
        .map_err(|error| Error::unavailable(format_args!("CUDA did not start ({error})"), INSTALL))?;
    Ok(api)
}

impl Api {
    #[inline]
    pub fn check(&self, call: &'static str, status: i32) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.error(call, status)) }
    }

    #[cold]
    pub fn error(&self, call: &'static str, status: i32) -> Error {
        let mut name = std::ptr::null();
        // SAFETY: on success the driver points `name` at a static C string.
        let name = unsafe {
            ((self.cuGetErrorName)(status, &mut name) == 0 && !name.is_null())
                .then(|| CStr::from_ptr(name).to_string_lossy())
        };
        let error = Error::driver(call, status, name.unwrap_or("an unknown error".into()));
        match status {
            2 => Error::out_of_memory(call),
            208 => Error::AlreadyMapped,
            211 => Error::NotMapped,
            212 => Error::NotMappedAsArray,
            // A driver that is shut down, uncorrectable memory, and the faults of a kernel all end the context.
            4 | 214 | 220 | 700 | 702 | 709 | 710 | 714..=719 => Error::device_lost(error),
            _ => error,
        }
    }
}

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct ArrayDescriptor {
    pub size: [usize; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

/// `CUDA_RESOURCE_DESC`, with the fields of its pitch-2D case. The other cases use `handle` alone.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct ResourceDesc {
    pub kind: u32,
    pub handle: u64,
    pub format: u32,
    pub channels: u32,
    pub size: [usize; 2],
    pub pitch: usize,
    pub reserved: [u64; 11],
    pub flags: u32,
}

/// `CUDA_TEXTURE_DESC`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct TextureDesc {
    pub address: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub anisotropy: u32,
    pub level_filter: u32,
    pub lod_bias: f32,
    pub lod_range: [f32; 2],
    pub border: [f32; 4],
    pub reserved: [i32; 12],
}

/// `CUDA_RESOURCE_VIEW_DESC`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct ViewDesc {
    pub format: u32,
    pub size: [usize; 3],
    pub levels: [u32; 2],
    pub layers: [u32; 2],
    pub reserved: [u32; 16],
}

/// One end of a `CUDA_MEMCPY3D`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct MemcpyEnd {
    /// x counts bytes.
    pub origin: [usize; 3],
    pub level: usize,
    pub kind: u32,
    pub host: usize,
    pub device: u64,
    pub array: usize,
    pub reserved: usize,
    pub pitch: usize,
    pub height: usize,
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub(crate) struct Memcpy3d {
    pub from: MemcpyEnd,
    pub to: MemcpyEnd,
    /// Bytes in a row, rows, and slices.
    pub span: [usize; 3],
}

const _: () = {
    use cudarc::driver::sys;
    assert!(size_of::<ArrayDescriptor>() == size_of::<sys::CUDA_ARRAY3D_DESCRIPTOR>());
    assert!(size_of::<ResourceDesc>() == size_of::<sys::CUDA_RESOURCE_DESC>());
    assert!(size_of::<TextureDesc>() == size_of::<sys::CUDA_TEXTURE_DESC>());
    assert!(size_of::<ViewDesc>() == size_of::<sys::CUDA_RESOURCE_VIEW_DESC>());
    assert!(size_of::<Memcpy3d>() == size_of::<sys::CUDA_MEMCPY3D>());
};

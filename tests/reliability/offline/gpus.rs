//! The GPUs that kernels are compiled for, and what their drivers answer.

use super::compilers::Compiler::{self, *};

type Settings = &'static [(&'static str, &'static str)];

pub struct Gpu {
    pub name: &'static str,
    pub compiler: Compiler,
    /// For the test driver. Later ones replace earlier ones.
    pub settings: &'static [Settings],
}

const NVIDIA: Settings = &[("CUDA_GIB", "16"), ("CUDA_GATHER_SIDE", "32768")];

/// 191 has denormals, `fma` and correctly rounded division; 63 lacks the last.
const OPENCL_GPU: Settings = &[
    ("CL_DEVICE_SINGLE_FP_CONFIG", "191"),
    ("CL_DEVICE_DOUBLE_FP_CONFIG", "0"),
    ("CL_DEVICE_LOCAL_MEM_SIZE", "65536"),
    ("CL_DEVICE_MAX_COMPUTE_UNITS", "96"),
    ("CL_DEVICE_MAX_WORK_GROUP_SIZE", "256"),
    ("CL_DEVICE_MAX_PARAMETER_SIZE", "1024"),
    ("CL_DEVICE_GLOBAL_MEM_CACHE_SIZE", "1048576"),
];

/// Neither Xe nor Arc has doubles. Their pitch of 4 texels is left out, since the runtime under the layer needs 64.
const INTEL: Settings = &[
    ("CL_PLATFORM_NAME", "Intel(R) OpenCL Graphics"),
    ("CL_DEVICE_SINGLE_FP_CONFIG", "63"),
    ("CL_DEVICE_MAX_WORK_GROUP_SIZE", "512"),
    ("CL_DEVICE_MAX_PARAMETER_SIZE", "2048"),
    (
        "CL_DEVICE_EXTENSIONS",
        "cl_khr_3d_image_writes cl_khr_image2d_from_buffer cl_khr_int64_base_atomics cl_khr_int64_extended_atomics",
    ),
];

/// The cache that it tells of is one compute unit's.
const AMD: Settings = &[
    ("CL_PLATFORM_NAME", "AMD Accelerated Parallel Processing"),
    ("CL_DEVICE_DOUBLE_FP_CONFIG", "63"),
    ("CL_DEVICE_GLOBAL_MEM_CACHE_SIZE", "16384"),
    ("CL_DEVICE_IMAGE_PITCH_ALIGNMENT", "256"),
    ("CL_DEVICE_MAX_WRITE_IMAGE_ARGS", "8"),
    (
        "CL_DEVICE_EXTENSIONS",
        "cl_khr_3d_image_writes cl_khr_image2d_from_buffer cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_fp64",
    ),
];

/// No doubles, no 64-bit atomics and no denormals.
const APPLE: Settings = &[
    ("CL_PLATFORM_NAME", "Apple"),
    ("CL_DEVICE_VERSION", "OpenCL 1.2"),
    ("CL_DEVICE_OPENCL_C_VERSION", "OpenCL C 1.2"),
    ("CL_DEVICE_SINGLE_FP_CONFIG", "190"),
    ("CL_DEVICE_LOCAL_MEM_SIZE", "32768"),
    ("CL_DEVICE_GLOBAL_MEM_CACHE_SIZE", "0"),
    ("CL_DEVICE_MAX_WRITE_IMAGE_ARGS", "8"),
    ("CL_DEVICE_EXTENSIONS", "cl_khr_3d_image_writes cl_khr_image2d_from_buffer"),
];

macro_rules! nvidia {
    ($architecture:literal, processors: $processors:literal, cache_mib: $cache:literal, cuda: $cuda:literal) => {
        Gpu {
            name: concat!("sm_", $architecture),
            compiler: Nvrtc,
            settings: &[
                NVIDIA,
                &[
                    ("CUDA_GPU", $architecture),
                    ("CUDA_VERSION", $cuda),
                    ("CUDA_PROCESSORS", $processors),
                    ("CUDA_CACHE_MIB", $cache),
                ],
            ],
        }
    };
}

pub const GPUS: &[Gpu] = &[
    // This one has the oldest driver too, without BCn or seamless cubes.
    nvidia!("52", processors: "16", cache_mib: "2", cuda: "11040"),
    nvidia!("61", processors: "20", cache_mib: "2", cuda: "12090"),
    nvidia!("75", processors: "40", cache_mib: "4", cuda: "12090"),
    nvidia!("86", processors: "82", cache_mib: "6", cuda: "12090"),
    nvidia!("89", processors: "58", cache_mib: "48", cuda: "12090"),
    nvidia!("120", processors: "48", cache_mib: "48", cuda: "12090"),
    Gpu { name: "xe", compiler: Ocloc("tgllp"), settings: &[OPENCL_GPU, INTEL] },
    Gpu {
        name: "arc",
        compiler: Ocloc("acm-g10"),
        settings: &[OPENCL_GPU, INTEL, &[("CL_DEVICE_MAX_WORK_GROUP_SIZE", "1024")]],
    },
    Gpu { name: "gfx90a", compiler: ClangForAmd("gfx90a"), settings: &[OPENCL_GPU, AMD] },
    Gpu {
        name: "gfx942",
        compiler: ClangForAmd("gfx942"),
        settings: &[OPENCL_GPU, AMD, &[("CL_DEVICE_IMAGE_SUPPORT", "0")]],
    },
    Gpu { name: "gfx1100", compiler: ClangForAmd("gfx1100"), settings: &[OPENCL_GPU, AMD] },
    Gpu { name: "opencl-c-1.2", compiler: StrictClang, settings: &[OPENCL_GPU, APPLE] },
];

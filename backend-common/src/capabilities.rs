//! What a device can do.

use texelle_core::{Encoding, Format, Shape};

/// The C that a driver compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Syntax {
    /// CUDA C++.
    Cuda,
    /// OpenCL C.
    OpenCl,
}

/// A set of formats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSet(u128);

impl FormatSet {
    /// Makes the set of the formats for which `holds` returns true.
    pub fn of(holds: impl Fn(Format) -> bool) -> Self {
        Self(Format::ALL.iter().filter(|&&format| holds(format)).map(|&format| 1 << format as u32).sum())
    }

    /// Returns whether the set has this format.
    pub fn contains(self, format: Format) -> bool {
        self.0 >> format as u32 & 1 == 1
    }
}

/// The rules that a buffer must keep for [`Driver::image_on_buffer`](crate::Driver::image_on_buffer).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BufferImages {
    /// Divides the address of the first texel: so many bytes, and so many texels.
    pub base: [u64; 2],
    /// Divides the row pitch: so many bytes, and so many texels.
    pub pitch: [u64; 2],
    /// The greatest width and height.
    pub size: [u32; 2],
    /// The greatest row pitch.
    pub max_pitch: u64,
}

impl BufferImages {
    /// Makes the rules from their fields, in order.
    pub const fn new(base: [u64; 2], pitch: [u64; 2], size: [u32; 2], max_pitch: u64) -> Self {
        Self { base, pitch, size, max_pitch }
    }
}

/// What a device can do. [`new`](Self::new) describes one with buffers alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capabilities {
    /// The C that it compiles.
    pub syntax: Syntax,
    /// Everything besides the source that a binary depends on: device, driver, compiler and options.
    /// `None` if there is no compiler.
    pub compiler: Option<String>,
    pub(crate) formats: [FormatSet; Shape::ALL.len()],
    /// Whether kernels load and store the bits of an image as they are, up to 16 bytes at once. If not, they move a
    /// texel at a time, and normalized codes pass through floats.
    pub raw_images: bool,
    /// Whether a kernel reaches all levels of an image through a plain value, from
    /// [`Driver::object`](crate::Driver::object). If not, each level and each sampler is a parameter.
    pub image_objects: bool,
    /// The greatest width and height of a 2D image from which a kernel can load a square of four texels at once.
    /// Zeros if it has no such gather.
    pub max_gather: [u32; 2],
    /// Whether a sampler clamps a position that is too large for an integer. If not, kernels do.
    pub clamps_positions: bool,
    /// The formats whose linear filter keeps to the contract's bound.
    pub filtered: FormatSet,
    /// Whether that filter ignores a texel of weight zero, even a NaN.
    pub skips_zero_weights: bool,
    /// The formats whose texels kernels move through images without changing a bit, NaNs included.
    pub lossless: FormatSet,
    /// Whether it samples a buffer as a 2D image, and by what rules.
    pub buffer_images: Option<BufferImages>,
    /// Whether the buffer under such an image must hold the padding of its last row too.
    pub pads_last_row: bool,
    /// The most bytes in a level of an image. A texture with more lives in a buffer.
    pub max_image_bytes: u64,
    /// The same for the first level of an image that has more.
    pub max_chain_bytes: u64,
    /// Whether a buffer must be tight to be copied to or from an image.
    pub tight_image_copies: bool,
    /// Whether `/` rounds correctly.
    pub rounds_division: bool,
    /// Whether it adds to 64-bit integers atomically. If not, a sum takes two additions of 32 bits.
    pub long_atomics: bool,
    /// Whether its `fma` is software that is slow to compile. Only for OpenCL without denormals.
    #[doc(hidden)]
    pub slow_fma: bool,
    /// Whether a thread's loops end early once they have made 65,535 iterations in all.
    #[doc(hidden)]
    pub short_loops: bool,
    /// Whether waiting for a queue does nothing unless a command has been queued since the last flush.
    #[doc(hidden)]
    pub finish_skips_flushed: bool,
    /// Whether its compiler takes instructions of NVIDIA's PTX in `asm` statements.
    pub takes_ptx: bool,
    /// Whether it multiplies denormals as quickly as other floats.
    pub quick_denormals: bool,
    /// Whether OpenCL's `native_divide` is within a few ulp. On a CPU it can have as few as 12 bits.
    pub precise_native_divide: bool,
    /// Whether its texture units serve four neighbouring threads at a time, and answer in order.
    pub texture_quads: bool,
    /// Whether it is a GPU. For a CPU, kernels favour a quick compile, and transfers are not staged.
    pub gpu: bool,
    /// Its multiprocessors, or compute units.
    pub processors: u32,
    /// The threads that run in lockstep, if that is known.
    pub warp_threads: Option<u32>,
    /// The size of the cache that all its processors share, if that is known.
    pub cache_bytes: Option<u64>,
    /// The local memory that a group may declare.
    pub local_bytes: u32,
    /// The bytes of parameters that a kernel in OpenCL C may take. One with more gets its values in constant memory.
    pub parameter_bytes: usize,
    /// The most threads in a group.
    pub max_group: u32,
}

impl Capabilities {
    /// Describes a modest GPU without images, whose kernels reach memory as is usual for their syntax.
    pub fn new(syntax: Syntax, compiler: Option<String>) -> Self {
        let cuda = syntax == Syntax::Cuda;
        Self {
            syntax,
            compiler,
            formats: Default::default(),
            raw_images: cuda,
            image_objects: cuda,
            max_gather: [0; 2],
            clamps_positions: false,
            filtered: FormatSet::default(),
            skips_zero_weights: false,
            lossless: FormatSet::of(|format| format.encoding() != Encoding::Float),
            buffer_images: None,
            pads_last_row: !cuda,
            max_image_bytes: u64::MAX,
            max_chain_bytes: u64::MAX,
            tight_image_copies: false,
            rounds_division: false,
            long_atomics: cuda,
            slow_fma: false,
            short_loops: false,
            finish_skips_flushed: false,
            takes_ptx: false,
            quick_denormals: false,
            precise_native_divide: false,
            texture_quads: false,
            gpu: true,
            processors: 16,
            warp_threads: None,
            cache_bytes: None,
            local_bytes: 16 << 10,
            parameter_bytes: 1 << 10,
            max_group: 256,
        }
    }

    /// Sets what all of NVIDIA's GPUs have, through CUDA and OpenCL alike.
    pub fn describe_nvidia_gpu(&mut self) {
        (self.takes_ptx, self.quick_denormals, self.precise_native_divide) = (true, true, true);
        (self.texture_quads, self.clamps_positions, self.skips_zero_weights) = (true, true, true);
        (self.max_gather, self.warp_threads) = ([1 << 15; 2], Some(32));
    }

    /// Returns the formats that the device has images of in this shape. Without any for cubes or 1D arrays, those
    /// are stored as 2D arrays.
    pub fn formats(&self, shape: Shape) -> FormatSet {
        self.formats[shape as usize]
    }

    /// Sets [`formats`](Self::formats).
    pub fn set_formats(&mut self, shape: Shape, formats: FormatSet) {
        self.formats[shape as usize] = formats;
    }

    /// The most bytes in the first level of an image with so many levels.
    pub(crate) fn most_image_bytes(&self, levels: u32) -> u64 {
        if levels > 1 { self.max_image_bytes.min(self.max_chain_bytes) } else { self.max_image_bytes }
    }

    /// Whether to unroll the slices of a cubic sample in doubles, and the rows of a wider one. AMD's compiler spills.
    pub(crate) fn unrolls_many_taps(&self) -> bool {
        self.takes_ptx
    }

    pub(crate) fn has_images(&self) -> bool {
        self.formats.iter().any(|&formats| formats != FormatSet::default())
    }

    /// Heeds the two variables by which tests make one device stand for another.
    ///
    /// - `TEXELLE_NO_IMAGES=1` makes every texture a buffer, as on a device without images.
    /// - `TEXELLE_TUNING=small` makes it a GPU with one processor, a cache of 64 KiB, 1 KiB of parameters and no 64-bit
    ///   atomics. Every threshold follows from those, so small data then takes the routes that large data takes on a
    ///   real GPU.
    #[must_use]
    pub fn with_environment(mut self) -> Self {
        let is_set = |name, wanted: &str| std::env::var_os(name).is_some_and(|value| value == wanted);
        if is_set("TEXELLE_NO_IMAGES", "1") {
            (self.formats, self.buffer_images) = Default::default();
        }
        if is_set("TEXELLE_TUNING", "small") {
            (self.gpu, self.texture_quads, self.warp_threads) = (true, true, Some(32));
            (self.processors, self.cache_bytes) = (1, Some(64 << 10));
            (self.parameter_bytes, self.long_atomics) = (1 << 10, false);
        }
        self
    }
}

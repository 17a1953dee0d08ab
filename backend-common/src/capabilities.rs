//! What a device can do.

use texelle_core::{Encoding, Format, Shape};

/// The C that a driver compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// CUDA C++. Images hold bits, have levels and cubes, and are reached through objects.
    Cuda,
    /// OpenCL C. Images convert as they are read and written, and each level is a parameter.
    OpenCl,
}

/// A set of formats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatSet(u128);

impl FormatSet {
    /// The formats for which `holds` does.
    pub fn of(holds: impl Fn(Format) -> bool) -> Self {
        Self(Format::ALL.iter().filter(|&&format| holds(format)).map(|&format| 1 << format as u32).sum())
    }

    /// Whether the format is in it.
    pub fn contains(self, format: Format) -> bool {
        self.0 >> format as u32 & 1 == 1
    }
}

/// What [`Driver::image_on_buffer`](crate::Driver::image_on_buffer) asks.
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
    /// The terms, in the order of the fields.
    pub const fn new(base: [u64; 2], pitch: [u64; 2], size: [u32; 2], max_pitch: u64) -> Self {
        Self { base, pitch, size, max_pitch }
    }
}

/// What a device can do. [`new`](Self::new) describes one with buffers alone.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capabilities {
    /// The C that it compiles.
    pub language: Language,
    /// Everything besides the source that a binary depends on: device, driver, compiler and options.
    /// `None` if there is no compiler.
    pub compiler: Option<String>,
    pub(crate) formats: [FormatSet; Shape::ALL.len()],
    /// The formats whose linear filter keeps to the contract's bound.
    pub filtered: FormatSet,
    /// Whether that filter ignores a texel of weight zero, even a NaN.
    pub skips_zero_weights: bool,
    /// The formats whose texels kernels move through images without changing a bit, NaNs included.
    pub lossless: FormatSet,
    /// Whether it samples a buffer as a 2D image, and on what terms.
    pub buffer_images: Option<BufferImages>,
    /// The most bytes in a level of an image. A texture with more lives in a buffer.
    pub max_image_bytes: u64,
    /// The same for the first level of an image that has more.
    pub max_chain_bytes: u64,
    /// Whether a buffer must be tight to be copied to or from an image.
    pub tight_image_copies: bool,
    /// Whether `/` rounds correctly.
    pub rounds_division: bool,
    /// Whether its compiler inlines every function unasked, and is slower if asked.
    #[doc(hidden)]
    pub inlines_everything: bool,
    /// Whether its `fma` is software that is slow to compile. Only for OpenCL without denormals.
    #[doc(hidden)]
    pub slow_fma: bool,
    /// Whether a thread's loops end early once they have made 65,535 turns between them.
    #[doc(hidden)]
    pub short_loops: bool,
    /// Whether waiting for a queue does nothing unless a command has been queued since the last flush.
    #[doc(hidden)]
    pub finish_skips_flushed: bool,
    /// Whether its compiler takes PTX.
    pub inline_ptx: bool,
    /// Whether it is a GPU. For a CPU, kernels favour a quick compile, and transfers are not staged.
    pub gpu: bool,
    /// The most threads in a group.
    pub max_group: u32,
}

impl Capabilities {
    /// A device with a compiler and no images.
    pub fn new(language: Language, compiler: Option<String>) -> Self {
        Self {
            language,
            compiler,
            formats: Default::default(),
            filtered: FormatSet::default(),
            skips_zero_weights: false,
            lossless: FormatSet::of(|format| format.encoding() != Encoding::Float),
            buffer_images: None,
            max_image_bytes: u64::MAX,
            max_chain_bytes: u64::MAX,
            tight_image_copies: false,
            rounds_division: false,
            inlines_everything: false,
            slow_fma: false,
            short_loops: false,
            finish_skips_flushed: false,
            inline_ptx: false,
            gpu: true,
            max_group: 256,
        }
    }

    /// The formats that it has images of in this shape.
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

    pub(crate) fn has_images(&self) -> bool {
        self.formats.iter().any(|&formats| formats != FormatSet::default())
    }

    /// Heeds `TEXELLE_NO_IMAGES=1`, which makes every texture a buffer, as on a device without images.
    #[must_use]
    pub fn with_environment(self) -> Self {
        if std::env::var_os("TEXELLE_NO_IMAGES").is_some_and(|value| value == "1") {
            return Self { formats: Default::default(), buffer_images: None, ..self };
        }
        self
    }
}

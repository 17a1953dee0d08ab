//! The table of formats, from which everything else about them is derived.

use super::{Encoding, Layout, Row};

macro_rules! formats {
    ($($name:ident $channels:literal $bits:literal $encoding:ident $layout:ident $(($block:literal))?;)*) => {
        /// How a texel is stored. The names are wgpu's, and parse in any case: `"rgba8unorm".parse()`.
        ///
        /// Every format works on every device; a device that lacks one emulates it, with the same results.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $(
                #[doc = concat!($channels, " × ", $bits, "-bit [`Encoding::", stringify!($encoding), "`]")]
                $(#[doc = concat!("once decoded from 4×4 blocks of ", $block, " bytes")])?
                $name,
            )*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }

        pub(super) const TABLE: &[Row] = &[$(Row {
            name: stringify!($name),
            channels: $channels,
            bits: $bits,
            encoding: Encoding::$encoding,
            layout: Layout::$layout $(($block))?,
        }),*];
    };
}

formats! {
    R8Unorm           1  8 Unorm Plain;
    Rg8Unorm          2  8 Unorm Plain;
    Rgb8Unorm         3  8 Unorm Plain;
    Rgba8Unorm        4  8 Unorm Plain;
    R8Snorm           1  8 Snorm Plain;
    Rg8Snorm          2  8 Snorm Plain;
    Rgb8Snorm         3  8 Snorm Plain;
    Rgba8Snorm        4  8 Snorm Plain;
    R8Uint            1  8 Uint  Plain;
    Rg8Uint           2  8 Uint  Plain;
    Rgb8Uint          3  8 Uint  Plain;
    Rgba8Uint         4  8 Uint  Plain;
    R8Sint            1  8 Sint  Plain;
    Rg8Sint           2  8 Sint  Plain;
    Rgb8Sint          3  8 Sint  Plain;
    Rgba8Sint         4  8 Sint  Plain;
    R16Unorm          1 16 Unorm Plain;
    Rg16Unorm         2 16 Unorm Plain;
    Rgb16Unorm        3 16 Unorm Plain;
    Rgba16Unorm       4 16 Unorm Plain;
    R16Snorm          1 16 Snorm Plain;
    Rg16Snorm         2 16 Snorm Plain;
    Rgb16Snorm        3 16 Snorm Plain;
    Rgba16Snorm       4 16 Snorm Plain;
    R16Uint           1 16 Uint  Plain;
    Rg16Uint          2 16 Uint  Plain;
    Rgb16Uint         3 16 Uint  Plain;
    Rgba16Uint        4 16 Uint  Plain;
    R16Sint           1 16 Sint  Plain;
    Rg16Sint          2 16 Sint  Plain;
    Rgb16Sint         3 16 Sint  Plain;
    Rgba16Sint        4 16 Sint  Plain;
    R16Float          1 16 Float Plain;
    Rg16Float         2 16 Float Plain;
    Rgb16Float        3 16 Float Plain;
    Rgba16Float       4 16 Float Plain;
    R32Uint           1 32 Uint  Plain;
    Rg32Uint          2 32 Uint  Plain;
    Rgb32Uint         3 32 Uint  Plain;
    Rgba32Uint        4 32 Uint  Plain;
    R32Sint           1 32 Sint  Plain;
    Rg32Sint          2 32 Sint  Plain;
    Rgb32Sint         3 32 Sint  Plain;
    Rgba32Sint        4 32 Sint  Plain;
    R32Float          1 32 Float Plain;
    Rg32Float         2 32 Float Plain;
    Rgb32Float        3 32 Float Plain;
    Rgba32Float       4 32 Float Plain;
    Rgb8UnormSrgb     3  8 Srgb  Plain;
    Rgba8UnormSrgb    4  8 Srgb  Plain;
    Bgra8Unorm        4  8 Unorm Bgra;
    Bgra8UnormSrgb    4  8 Srgb  Bgra;
    Rgb10a2Unorm      4 10 Unorm Rgb10a2;
    Bc1RgbaUnorm      4  8 Unorm Block(8);
    Bc1RgbaUnormSrgb  4  8 Srgb  Block(8);
    Bc2RgbaUnorm      4  8 Unorm Block(16);
    Bc2RgbaUnormSrgb  4  8 Srgb  Block(16);
    Bc3RgbaUnorm      4  8 Unorm Block(16);
    Bc3RgbaUnormSrgb  4  8 Srgb  Block(16);
    Bc4RUnorm         1  8 Unorm Block(8);
    Bc4RSnorm         1  8 Snorm Block(8);
    Bc5RgUnorm        2  8 Unorm Block(16);
    Bc5RgSnorm        2  8 Snorm Block(16);
    Bc6hRgbUfloat     3 16 Float Block(16);
    Bc6hRgbFloat      3 16 Float Block(16);
    Bc7RgbaUnorm      4  8 Unorm Block(16);
    Bc7RgbaUnormSrgb  4  8 Srgb  Block(16);
}

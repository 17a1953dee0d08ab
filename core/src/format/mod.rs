//! Texel formats, and the elements of a volume.

mod blocks;
mod codec;
mod table;

use std::fmt::{self, Display};
use std::str::FromStr;

use bytemuck::Pod;

pub use table::Format;

use crate::{Error, Extent, Result};

/// How a channel's code, the `n`-bit number `c` that is stored, becomes its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Encoding {
    /// `c / (2ⁿ − 1)`, from 0 to 1.
    Unorm,
    /// `max(−1, c / (2ⁿ⁻¹ − 1))`, from −1 to 1.
    Snorm,
    /// An unsigned integer, which samples as its numeric value.
    Uint,
    /// A signed integer, which samples as its numeric value.
    Sint,
    /// An IEEE half or single.
    Float,
    /// Colour on the sRGB curve, decoded before filtering. Alpha is unorm.
    Srgb,
}

/// How a texel's channels lie in memory.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// Whole bytes, in R, G, B, A order.
    Plain,
    Bgra,
    Rgb10a2,
    /// 4×4 texels in this many bytes.
    Block(u8),
}

/// One format's line in the table.
struct Row {
    name: &'static str,
    channels: u8,
    bits: u8,
    encoding: Encoding,
    layout: Layout,
}

impl Format {
    #[inline]
    const fn row(self) -> &'static Row {
        &table::TABLE[self as usize]
    }

    /// Returns the uncompressed format with these channels in R, G, B, A order, if there is one.
    pub fn from_channels(channels: usize, bits: u32, encoding: Encoding) -> Option<Self> {
        let wanted = (channels, bits, encoding, Layout::Plain);
        Self::ALL.iter().copied().find(|f| (f.channels(), f.bits(), f.encoding(), f.row().layout) == wanted)
    }

    /// Returns the number of stored channels. The others read as (0, 0, 0, 1).
    #[inline]
    pub const fn channels(self) -> usize {
        self.row().channels as usize
    }

    /// Returns the bits in a channel: in a colour channel for RGB10A2, and after decoding for BC1 to BC7.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.row().bits as u32
    }

    /// Whether its channels are `f32`s.
    pub(crate) fn holds_f32(self) -> bool {
        self.encoding() == Encoding::Float && self.bits() == 32
    }

    /// Returns how the number stored in a channel becomes its value.
    #[inline]
    pub const fn encoding(self) -> Encoding {
        self.row().encoding
    }

    /// Returns whether the values are integers, signed or not.
    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self.encoding(), Encoding::Uint | Encoding::Sint)
    }

    /// Returns whether the format is one of BC1 to BC7. These are written in whole 4×4 blocks, never a texel at a
    /// time.
    #[inline]
    pub const fn is_compressed(self) -> bool {
        matches!(self.row().layout, Layout::Block(_))
    }

    /// Returns whether blue comes first in memory. Samples are R, G, B, A all the same.
    #[inline]
    pub const fn is_bgra(self) -> bool {
        matches!(self.row().layout, Layout::Bgra)
    }

    /// Returns the bytes in a texel, or in a 4×4 block of a compressed format.
    #[inline]
    pub const fn bytes(self) -> usize {
        match self.row().layout {
            Layout::Plain | Layout::Bgra => self.channels() * self.bits() as usize / 8,
            Layout::Rgb10a2 => 4,
            Layout::Block(bytes) => bytes as usize,
        }
    }

    /// Returns the bytes in data of this extent with no gaps between rows, or `u64::MAX` if that is more.
    pub fn size_of(self, extent: Extent) -> u64 {
        let [row, rows, slices] = Element::Texel(self).span(extent.to_array());
        row.saturating_mul(rows).saturating_mul(slices)
    }

    /// Returns the format that compressed blocks decode to, or this one if it is not compressed.
    pub fn decompressed(self) -> Self {
        let plain = || Self::from_channels(self.channels(), self.bits(), self.encoding());
        self.is_compressed().then(plain).flatten().unwrap_or(self)
    }
}

impl Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.row().name.to_ascii_lowercase())
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.replace(['-', '_'], "");
        Self::ALL.iter().copied().find(|f| f.row().name.eq_ignore_ascii_case(&name)).ok_or_else(|| {
            let hint = "is unknown; names are spelled like r32float, rgba8unorm and rgba8unormsrgb";
            Error::invalid("parse a format", "name", format_args!("{text:?}"), hint)
        })
    }
}

/// What a volume holds at each position: a texel, or any plain value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Element {
    /// A texel, which can be sampled and stored to.
    Texel(Format),
    /// A value of this many bytes, which is copied as it is, or read by a kernel as an array.
    Plain(u32),
}

impl Element {
    /// Returns the element that holds a plain value of type `T`.
    pub const fn of<T: Pod>() -> Self {
        const { assert!(size_of::<T>() <= u32::MAX as usize) };
        Self::Plain(size_of::<T>() as u32)
    }

    /// Returns the bytes in one element, or in one block of a compressed format.
    #[inline]
    pub const fn bytes(self) -> usize {
        match self {
            Self::Texel(format) => format.bytes(),
            Self::Plain(bytes) => bytes as usize,
        }
    }

    /// Returns the format of a texel, or `None` for a plain value.
    #[inline]
    pub const fn format(self) -> Option<Format> {
        match self {
            Self::Texel(format) => Some(format),
            Self::Plain(_) => None,
        }
    }

    /// Returns the width and height of a block in texels: 4 for a compressed format, and otherwise 1.
    #[inline]
    pub const fn block(self) -> u32 {
        if matches!(self, Self::Texel(format) if format.is_compressed()) { 4 } else { 1 }
    }

    /// Returns the bytes in a row, the rows in a slice, and the slices, for a box of this size. A row of compressed
    /// blocks counts as one row.
    #[inline]
    pub fn span(self, size: [u32; 3]) -> [u64; 3] {
        // Every operation calls this several times, so it avoids dividing by a variable.
        let blocks = |n: u32| u64::from(if self.block() == 1 { n } else { n.div_ceil(4) });
        [blocks(size[0]) * self.bytes() as u64, blocks(size[1]), size[2].into()]
    }
}

impl From<Format> for Element {
    fn from(format: Format) -> Self {
        Self::Texel(format)
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Texel(format) => format.fmt(f),
            Self::Plain(bytes) => write!(f, "{bytes}-byte values"),
        }
    }
}

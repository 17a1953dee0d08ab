//! The lengths and strides of an array's axes.

use std::fmt::{self, Display};

use crate::error::require;
use crate::{Extent, Result};

/// The layout of an array: a batch of images with any number of channels, and one to three sampled axes.
///
/// Strides count elements, and may be negative. A source may have a stride of 0, which repeats it along that
/// axis. Any length may be 0, and none more than [`Extent::MAX_AXIS`].
///
/// ```
/// # use texelle_core::{Axes, Extent};
/// let nchw = Axes::planar(8, 32, Extent::d2(640, 480));
/// assert_eq!((nchw.channel_stride, nchw.strides[1]), (640 * 480, 640));
/// let every_other_row = Axes::planar(1, 1, Extent::d2(640, 240)).with_strides(0, 0, [1, 2 * 640, 0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Axes {
    /// The number of images, which are called its entries.
    pub batch: u32,
    /// The number of values at each texel.
    pub channels: u32,
    /// The size of each image.
    pub extent: Extent,
    /// Elements from one entry of the batch to the next.
    pub batch_stride: i64,
    /// Elements from one channel to the next.
    pub channel_stride: i64,
    /// Elements from one texel to the next along x, y and z.
    pub strides: [i64; 3],
}

impl Axes {
    /// A layout without gaps in which each channel is a whole image, as PyTorch's `[N, C, H, W]` is.
    pub fn planar(batch: u32, channels: u32, extent: Extent) -> Self {
        let [x, y, z, channel, entry] = packed([extent.width(), extent.height(), extent.depth(), channels]);
        Self { batch, channels, extent, batch_stride: entry, channel_stride: channel, strides: [x, y, z] }
    }

    /// A layout without gaps in which a texel's channels lie together, as `[N, H, W, C]` is.
    pub fn interleaved(batch: u32, channels: u32, extent: Extent) -> Self {
        let [channel, x, y, z, entry] = packed([channels, extent.width(), extent.height(), extent.depth()]);
        Self { batch, channels, extent, batch_stride: entry, channel_stride: channel, strides: [x, y, z] }
    }

    /// The same lengths with other strides: of the batch, of the channels, and of x, y and z.
    #[must_use]
    pub const fn with_strides(self, batch_stride: i64, channel_stride: i64, strides: [i64; 3]) -> Self {
        Self { batch_stride, channel_stride, strides, ..self }
    }

    /// The number of elements, or `u64::MAX` if that is more.
    pub fn count(&self) -> u64 {
        self.extent.count().saturating_mul(u64::from(self.batch) * u64::from(self.channels))
    }

    /// The length and stride of x, y, z, the channels and the batch.
    pub fn all(&self) -> [(u32, i64); 5] {
        let [x, y, z] = std::array::from_fn(|axis| (self.extent.to_array()[axis], self.strides[axis]));
        [x, y, z, (self.channels, self.channel_stride), (self.batch, self.batch_stride)]
    }

    /// How many elements the lowest lies before element (0, 0, 0), and how many there are from the lowest to
    /// the highest, with the gaps. Both are 0 for an empty array, and `u64::MAX` if they are more.
    pub fn span(&self) -> (u64, u64) {
        if self.count() == 0 {
            return (0, 0);
        }
        self.all().into_iter().fold((0, 1), |(before, all): (u64, u64), (length, stride)| {
            let reach = stride.unsigned_abs().saturating_mul(u64::from(length - 1));
            (before.saturating_add(if stride < 0 { reach } else { 0 }), all.saturating_add(reach))
        })
    }

    /// Checks the lengths, and clears the strides that are never stepped along.
    pub(super) fn checked(self) -> Result<Self> {
        for (name, (length, _)) in
            ["width", "height", "depth", "channel count", "batch"].iter().zip(self.all())
        {
            let most = Extent::MAX_AXIS;
            require!(length <= most, "view an array", name, length, "is over the limit of {most}");
        }
        let empty = self.count() == 0;
        let [x, y, z, channel, entry] =
            self.all().map(|(n, stride)| if n == 1 || empty { 0 } else { stride });
        Ok(self.with_strides(entry, channel, [x, y, z]))
    }

    /// Checks that no two indices reach one element: each stride clears all that the smaller ones reach.
    pub(super) fn check_distinct(&self) -> Result<()> {
        let mut axes = self.all().map(|(length, stride)| (stride.unsigned_abs(), u64::from(length)));
        axes.sort_unstable();
        let mut reach = 0u64;
        for (stride, length) in axes.into_iter().filter(|&(_, length)| length > 1 && self.count() > 0) {
            let strides = format_args!("{:?}", (self.batch_stride, self.channel_stride, self.strides));
            require!(
                stride > reach,
                "view an array to write",
                "strides",
                strides,
                "let its axes overlap, which only a source's may"
            );
            reach = reach.saturating_add(stride.saturating_mul(length - 1));
        }
        Ok(())
    }
}

/// The strides of axes that lie one inside the next, and then their total.
fn packed(lengths: [u32; 4]) -> [i64; 5] {
    std::array::from_fn(|axis| {
        lengths[..axis].iter().fold(1, |stride: i64, &n| stride.saturating_mul(n.into()))
    })
}

impl Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a batch of {}, each {} with {} channels", self.batch, self.extent, self.channels)
    }
}

//! Strided arrays: batches of images with any channels, as tensor libraries lay them out.

mod axes;
mod scalar;
mod view;

pub use axes::Axes;
pub use scalar::{Number, Rounding, Scalar};
pub use view::{ArrayView, ArrayViewMut, Memory, Strided};

use crate::error::require;
use crate::{Device, Element, Extent, PitchedVolume, Result, VolumeDesc};

/// An array that owns its memory on a device, from [`Device::array`]. `&array` is a source, and `&mut array` a
/// target.
#[derive(Debug)]
pub struct Array<V> {
    volume: V,
    scalar: Scalar,
    axes: Axes,
}

/// Elements in each row of a volume that is too long for one.
const LONG_ROW: u64 = 1 << 20;

impl<V: PitchedVolume> Array<V> {
    pub(crate) fn zeros(device: &impl Device<Volume = V>, scalar: Scalar, axes: Axes) -> Result<Self> {
        axes.checked()?.check_distinct()?;
        let extent = match axes.span().1.max(1) {
            span if span <= Extent::MAX_AXIS.into() => Extent::d1(span as u32),
            span => Extent::d2(LONG_ROW as u32, span.div_ceil(LONG_ROW).try_into().unwrap_or(u32::MAX)),
        };
        let desc = VolumeDesc::new(extent, Element::Plain(scalar.bytes() as u32)).tight().label("array");
        Ok(Self { volume: device.volume_with(&desc)?, scalar, axes })
    }

    /// Returns the type of the array's elements.
    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    /// Returns the lengths and strides of the array's axes.
    pub fn axes(&self) -> &Axes {
        &self.axes
    }

    /// Returns the memory that holds the array, for a kernel or another library.
    pub fn volume(&self) -> &V {
        &self.volume
    }

    /// Borrows the whole array to read, as a view that can be narrowed.
    pub fn view(&self) -> ArrayView<'_> {
        ArrayView::new(&self.volume, self.scalar, self.axes).expect("the volume was made for these axes")
    }

    /// Borrows the whole array to write, as a view that can be narrowed.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_> {
        ArrayViewMut::new(&mut self.volume, self.scalar, self.axes)
            .expect("the volume was made for these axes")
    }

    /// Copies `data`, which the array's axes lay out, over its memory. It blocks until the data has been taken, so
    /// that it can be reused at once.
    ///
    /// It fails if `data` has another type or length.
    pub fn write<T: Number>(&mut self, data: &[T]) -> Result<()> {
        let span = self.span::<T>("write an array")?;
        require!(data.len() == span, "write an array", "length", data.len(), "is not its {span} elements");
        for (origin, extent, part) in self.rectangles(span) {
            self.volume.view_mut().sub(origin, extent)?.write(&data[part])?;
        }
        Ok(())
    }

    /// Blocks until earlier work is done, and returns the array's memory, laid out by its axes. It fails if `T` is
    /// not the type of its elements.
    pub fn to_vec<T: Number>(&self) -> Result<Vec<T>> {
        let span = self.span::<T>("read an array")?;
        let mut data = self.volume.to_vec()?;
        data.truncate(span);
        Ok(data)
    }

    fn span<T: Number>(&self, operation: &str) -> Result<usize> {
        require!(T::SCALAR == self.scalar, operation, "type", T::SCALAR, "is not its {}", self.scalar);
        Ok(self.axes.span().1 as usize)
    }

    /// The volume's first `count` elements: its whole rows, and the start of the next.
    fn rectangles(
        &self,
        count: usize,
    ) -> impl Iterator<Item = ([u32; 3], Extent, std::ops::Range<usize>)> + use<V> {
        let width = self.volume.extent().width();
        let (rows, rest) = (count / width as usize, count % width as usize);
        let whole = ([0; 3], Extent::d2(width, rows as u32), 0..count - rest);
        let last = ([0, rows as u32, 0], Extent::d2(rest as u32, 1), count - rest..count);
        [whole, last].into_iter().filter(|(.., part)| !part.is_empty())
    }
}

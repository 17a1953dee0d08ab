//! Borrowed arrays, wherever their memory is.

use std::ops::Range;
use std::sync::Arc;

use super::{Axes, Number, Rounding, Scalar};
use crate::backend::Frame;
use crate::error::require;
use crate::{DeviceInfo, Error, Extent, PitchedVolume, Result, Source, Target, View, ViewMut};

const OPERATION: &str = "view an array";

/// A strided array to read: a source, points, a field or matrices. Making one copies nothing.
///
/// ```
/// use texelle_core::{ArrayView, Axes, Device, Extent, Result, Scalar};
///
/// fn second_view<D: Device>(features: &D::Volume) -> Result<ArrayView<'_>> {
///     ArrayView::new(features, Scalar::F32, Axes::planar(4, 32, Extent::d2(64, 64)))?.entries(1..2)
/// }
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ArrayView<'a>(Strided<'a>);

/// A strided array to write. No two of its elements share memory, and nothing else reads it while it lives.
#[derive(Debug)]
pub struct ArrayViewMut<'a>(Strided<'a>);

/// An array as a backend sees it. Every element that `axes` reaches lies in `memory`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Strided<'a> {
    /// What holds it.
    pub memory: Memory<'a>,
    /// Where element (0, 0, 0) is: bytes from a volume's base, or else an address. It is a multiple of the
    /// scalar's size.
    pub start: u64,
    /// The type of its elements.
    pub scalar: Scalar,
    /// Its layout. An axis of length 1 has a stride of 0.
    pub axes: Axes,
    /// The image that it is a tile or the spline coefficients of, if it is.
    pub frame: Option<&'a Frame>,
    /// How values are stored to it, if it holds integers.
    pub rounding: Rounding,
}

/// What holds an array's elements.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Memory<'a> {
    /// A volume. The window holds all of the array.
    Volume(Source<'a>),
    /// The host's memory, whose provenance has been exposed. The gaps between elements may be another's.
    Host,
    /// Memory of this device that Texelle neither owns nor orders.
    Device(&'a Arc<DeviceInfo>),
}

impl<'a> Strided<'a> {
    fn new(memory: Memory<'a>, start: u64, scalar: Scalar, axes: Axes) -> Result<Self> {
        let axes = axes.checked()?;
        let (size, (_, span)) = (scalar.bytes() as u64, axes.span());
        require!(span < (1 << 62) / size, OPERATION, "span", span, "is more elements than any memory holds");
        require!(
            span == 0 || start.is_multiple_of(size),
            OPERATION,
            "start",
            format_args!("{start:#x}"),
            "is not a multiple of the {size} bytes of {scalar}"
        );
        Ok(Self { memory, start, scalar, axes, frame: None, rounding: Rounding::TiesToEven })
    }

    /// An array whose lowest element is the first of `bytes` from `base`.
    fn within(memory: Memory<'a>, base: u64, bytes: u64, scalar: Scalar, axes: Axes) -> Result<Self> {
        let array = Self::new(memory, base, scalar, axes)?;
        let (size, (before, span)) = (scalar.bytes() as u64, array.axes.span());
        let held = bytes / size;
        require!(
            span <= held,
            OPERATION,
            "span",
            span,
            "is over the {held} elements of {scalar} in its memory"
        );
        Ok(Self { start: base + before * size, ..array })
    }

    fn in_volume(volume: Source<'a>, scalar: Scalar, axes: Axes) -> Result<Self> {
        let bytes = volume.info().bytes();
        require!(
            bytes == volume.window().span().iter().product(),
            OPERATION,
            "memory",
            volume.info().named(),
            "has gaps between its rows: make it with `Device::array` or `VolumeDesc::tight`, or take `of_texels`"
        );
        Self::within(Memory::Volume(volume), 0, bytes, scalar, axes)
    }

    fn in_slice<T: Number>(data: *const [T], axes: Axes) -> Result<Self> {
        let (base, bytes) = (data.expose_provenance() as u64, (data.len() * size_of::<T>()) as u64);
        Self::within(Memory::Host, base, bytes, T::SCALAR, axes)
    }

    /// A window of a volume, with each element as so many channels of `scalar`. With `layered`, z is the batch.
    pub fn of_window(window: Source<'a>, scalar: Scalar, layered: bool) -> Result<Self> {
        let (size, bytes) = (scalar.bytes() as u64, window.window().element.bytes() as u64);
        let [x, y, z] = [bytes, window.pitches()[0], window.pitches()[1]];
        let (lengths @ [_, rows, slices], dimensions) =
            (window.window().size, window.window().shape.dimensions());
        require!(
            x % size == 0 && (rows == 1 || y % size == 0) && (slices == 1 || z % size == 0),
            OPERATION,
            "element size and pitches",
            format_args!("{:?}", [x, y, z]),
            "are not multiples of the {size} bytes of {scalar}"
        );
        let [x, y, z] = [x, y, z].map(|bytes| (bytes / size) as i64);
        let (batch, dimensions) = if layered { (slices, dimensions.min(2)) } else { (1, dimensions) };
        let axes = Axes::interleaved(batch, x as u32, Extent::new(lengths, dimensions));
        Self::new(Memory::Volume(window), window.start(), scalar, axes.with_strides(z, 1, [x, y, z]))
    }

    fn of_texels(window: Source<'a>) -> Result<Self> {
        let element = window.window().element;
        let scalar = element.format().and_then(Scalar::of_format).ok_or_else(|| {
            Error::invalid(OPERATION, "element", element, "is not a format of integers or floats")
        })?;
        Self::of_window(window, scalar, false)
    }

    /// The part of one of [`Axes::all`], with `start` moved to it. The caller shortens the axis.
    fn skip(&mut self, name: &str, axis: usize, part: Range<u32>) -> Result<u32> {
        let (length, stride) = self.axes.all()[axis];
        let inside = part.start <= part.end && part.end <= length;
        require!(inside, OPERATION, name, format_args!("{part:?}"), "is not a part of 0..{length}");
        let skipped = if part.is_empty() { 0 } else { i64::from(part.start) * stride };
        self.start = self.start.wrapping_add_signed(skipped * self.scalar.bytes() as i64);
        Ok(part.end - part.start)
    }

    /// The same array without its channels from `count` on.
    pub(crate) fn first_channels(mut self, count: u32) -> Result<Self> {
        self.axes.channels = self.skip("channel range", 3, 0..count)?;
        self.checked()
    }

    fn checked(self) -> Result<Self> {
        Ok(Self { axes: self.axes.checked()?, ..self })
    }

    /// The volume that holds it, if one does.
    pub fn volume(&self) -> Option<&Source<'a>> {
        if let Memory::Volume(volume) = &self.memory { Some(volume) } else { None }
    }

    /// The device whose memory holds it, or `None` for the host's.
    pub fn device(&self) -> Option<&'a Arc<DeviceInfo>> {
        match self.memory {
            Memory::Volume(volume) => Some(&volume.info().device),
            Memory::Host => None,
            Memory::Device(device) => Some(device),
        }
    }
}

/// The methods that both kinds of view have.
macro_rules! view_methods {
    () => {
        /// Returns the type of the array's elements.
        pub fn scalar(&self) -> Scalar {
            self.0.scalar
        }

        /// Returns the lengths and strides of the array's axes.
        pub fn axes(&self) -> &Axes {
            &self.0.axes
        }

        /// Narrows the view to some entries of its batch. It fails if they are not all there.
        pub fn entries(mut self, entries: Range<u32>) -> Result<Self> {
            self.0.axes.batch = self.0.skip("entry range", 4, entries)?;
            self.0.checked().map(Self)
        }

        /// Narrows the view to some of its channels. It fails if they are not all there.
        pub fn channels(mut self, channels: Range<u32>) -> Result<Self> {
            self.0.axes.channels = self.0.skip("channel range", 3, channels)?;
            self.0.checked().map(Self)
        }

        /// Narrows the view to a box of each image, which is then sampled as an image of its own. It fails if the box
        /// is not inside.
        pub fn sub(mut self, offset: [u32; 3], extent: Extent) -> Result<Self> {
            for (axis, name) in ["x range", "y range", "z range"].into_iter().enumerate() {
                self.0.skip(
                    name,
                    axis,
                    offset[axis]..offset[axis].saturating_add(extent.to_array()[axis]),
                )?;
            }
            (self.0.axes.extent, self.0.frame) = (extent, None);
            self.0.checked().map(Self)
        }
    };
}

impl<'a> ArrayView<'a> {
    /// Views a volume's bytes as an array, whose lowest element is at the volume's start.
    ///
    /// It fails if the volume is too small, or has gaps between its rows.
    pub fn new(volume: &'a impl PitchedVolume, scalar: Scalar, axes: Axes) -> Result<Self> {
        Strided::in_volume(volume.into(), scalar, axes).map(Self)
    }

    /// Views the texels of a volume or view as a batch of one. It fails unless they are integers or floats.
    pub fn of_texels(view: impl Into<View<'a>>) -> Result<Self> {
        Strided::of_texels(view.into().into()).map(Self)
    }

    /// Views host memory as an array, which only the CPU backend takes. It fails if the slice is too short.
    pub fn from_slice<T: Number>(data: &'a [T], axes: Axes) -> Result<Self> {
        Strided::in_slice(data, axes).map(Self)
    }

    /// Views memory that another library owns, with element (0, 0, 0) at `address`: the host's if `device` is `None`,
    /// and else a CUDA device's. It fails if the address is not aligned.
    ///
    /// # Safety
    ///
    /// Every element that `axes` reaches is memory of that device, and stays there, unchanged, until the work
    /// that reads it is done. Texelle does not order that work after other queues'.
    pub unsafe fn from_raw(
        device: Option<&'a Arc<DeviceInfo>>,
        address: u64,
        scalar: Scalar,
        axes: Axes,
    ) -> Result<Self> {
        Strided::new(device.map_or(Memory::Host, Memory::Device), address, scalar, axes).map(Self)
    }

    view_methods!();

    /// This as a tile or the spline coefficients of an image, to be sampled in that image's coordinates.
    #[doc(hidden)]
    #[must_use]
    pub fn in_frame(self, frame: &'a Frame) -> Self {
        Self(Strided { frame: Some(frame), ..self.0 })
    }

    pub(crate) fn strided(self) -> Strided<'a> {
        self.0
    }
}

impl<'a> ArrayViewMut<'a> {
    fn distinct(array: Strided<'a>) -> Result<Self> {
        array.axes.check_distinct().map(|()| Self(array))
    }

    /// As [`ArrayView::new`]. Every constructor of this type also fails if the strides let two elements share memory.
    pub fn new(volume: &'a mut impl PitchedVolume, scalar: Scalar, axes: Axes) -> Result<Self> {
        Self::distinct(Strided::in_volume(*Target::from(volume), scalar, axes)?)
    }

    /// As [`ArrayView::of_texels`].
    pub fn of_texels(view: impl Into<ViewMut<'a>>) -> Result<Self> {
        Strided::of_texels(*Target::from(view.into())).map(Self)
    }

    /// As [`ArrayView::from_slice`].
    pub fn from_slice<T: Number>(data: &'a mut [T], axes: Axes) -> Result<Self> {
        Self::distinct(Strided::in_slice(std::ptr::from_mut(data), axes)?)
    }

    /// As [`ArrayView::from_raw`].
    ///
    /// # Safety
    ///
    /// Every element that `axes` reaches is writable memory of that device. Until the work that writes it is done,
    /// it stays there and nothing else uses it, not even that work's own sources.
    pub unsafe fn from_raw(
        device: Option<&'a Arc<DeviceInfo>>,
        address: u64,
        scalar: Scalar,
        axes: Axes,
    ) -> Result<Self> {
        Self::distinct(Strided::new(device.map_or(Memory::Host, Memory::Device), address, scalar, axes)?)
    }

    view_methods!();

    /// Sets how values halfway between two integers are stored.
    #[must_use]
    pub fn rounding(self, rounding: Rounding) -> Self {
        Self(Strided { rounding, ..self.0 })
    }

    /// Borrows the array to read.
    pub fn view(&self) -> ArrayView<'_> {
        ArrayView(self.0)
    }

    /// Borrows the array to write, so that this view is still there after a call that consumes one.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_> {
        ArrayViewMut(self.0)
    }

    pub(crate) fn strided(self) -> Strided<'a> {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_stays_within_its_slice() {
        let (data, axes) = ([0i16; 24], Axes::planar(2, 3, Extent::d2(2, 2)));
        let start = |view: ArrayView<'_>| (view.0.start - data.as_ptr() as u64) / 2;
        let whole = ArrayView::from_slice(&data, axes).unwrap();
        assert_eq!(start(whole.entries(1..2).unwrap().channels(2..3).unwrap()), 20);
        assert_eq!(start(whole.sub([1, 1, 0], Extent::d2(1, 1)).unwrap()), 3);
        assert_eq!(start(ArrayView::from_slice(&data, axes.with_strides(-12, 4, [-1, 2, 0])).unwrap()), 13);
        assert!(whole.channels(2..4).is_err() && whole.sub([1, 0, 0], Extent::d2(2, 1)).is_err());
        assert!(ArrayView::from_slice(&data[1..], axes).is_err());
        assert!(ArrayView::from_slice(&data, axes.with_strides(i64::MIN, 4, [1, 2, 0])).is_err());
        assert!(ArrayView::from_slice(&data[..0], Axes::planar(0, 3, Extent::d1(9))).is_ok());
    }

    #[test]
    fn only_a_source_repeats_its_elements() {
        let mut data = [0f32; 8];
        for strides in [[0, 2, 0], [1, 1, 0]] {
            let axes = Axes::planar(1, 1, Extent::d2(2, 2)).with_strides(0, 0, strides);
            assert!(ArrayView::from_slice(&data, axes).is_ok());
            assert!(ArrayViewMut::from_slice(&mut data, axes).is_err());
        }
    }
}

//! Shared and mutable views of a pitched volume.

use bytemuck::Pod;

use crate::error::require;
use crate::{
    Axis, Element, Extent, HostData, HostDataMut, PitchedVolume, Resource, Result, Shape, Source, Target,
};

/// A box within a volume, to read. When it is sampled, address modes act at its own edges.
#[derive(Clone, Copy, Debug)]
pub struct View<'a>(Source<'a>);

/// A box within a volume, to read and write. While it lives, no other view overlaps it.
#[derive(Debug)]
pub struct ViewMut<'a>(Source<'a>);

/// The methods that both kinds of view have. They do not share them through `Deref`, which would let
/// a `View` be copied out of a `ViewMut` and outlive the borrow.
macro_rules! view_methods {
    () => {
        /// Returns the view's size in elements.
        pub fn extent(&self) -> Extent {
            self.0.window.extent()
        }

        /// Returns what the view holds at each position: a texel of some format, or a plain value.
        pub fn element(&self) -> Element {
            self.0.window.element
        }

        /// Returns where the view starts in the whole volume, in elements, even if it was taken from another view.
        pub fn offset(&self) -> [u32; 3] {
            self.0.window.origin
        }

        /// Returns the size of the whole volume.
        pub fn parent_extent(&self) -> Extent {
            self.0.info().extent
        }

        /// Returns the bytes from the start of one row to the next.
        pub fn row_pitch(&self) -> u64 {
            self.0.pitches()[0]
        }

        /// Returns the bytes from the start of one slice to the next.
        pub fn slice_pitch(&self) -> u64 {
            self.0.pitches()[1]
        }

        /// Returns the number of elements in the view.
        pub fn count(&self) -> u64 {
            self.extent().count()
        }

        /// Returns the bytes from the volume's start to the view's element (x, y, z), or `None` if that is outside
        /// the view.
        pub fn byte_offset(&self, position: [u32; 3]) -> Option<u64> {
            let inside = position.iter().zip(self.0.window.size).all(|(&p, n)| p < n);
            inside.then(|| self.0.byte_offset(position))
        }

        /// Returns [`byte_offset`](Self::byte_offset) of the view's element number `index`, counting along x first.
        pub fn flat_byte_offset(&self, index: u64) -> Option<u64> {
            let [width, height, _] = self.0.window.size.map(u64::from);
            let z = u32::try_from(index / width / height).ok()?;
            self.byte_offset([(index % width) as u32, (index / width % height) as u32, z])
        }

        /// Narrows the view to the box at `offset`, of `extent` or (with `None`) all the rest. The result has the
        /// dimensions of `extent`, so a rectangle in a 3D volume is a 2D image.
        ///
        /// It fails if the box is empty or reaches outside the view.
        pub fn sub(self, offset: [u32; 3], extent: impl Into<Option<Extent>>) -> Result<Self> {
            sub(self.0, offset, extent.into()).map(Self)
        }

        /// Splits the view into the parts before and from position `at` along an axis. It fails if either would be
        /// empty.
        pub fn split_at(self, axis: Axis, at: u32) -> Result<(Self, Self)> {
            split(self.0, axis, at).map(|(low, high)| (Self(low), Self(high)))
        }

        /// Reinterprets the same bytes as another format or plain element. It fails if that has another size, or is
        /// compressed.
        pub fn cast(self, element: impl Into<Element>) -> Result<Self> {
            cast(self.0, element.into()).map(Self)
        }

        /// Blocks until earlier work is done, and copies the view's elements to the host.
        ///
        /// It fails if the length or item type of `data` does not fit.
        pub fn read<'h>(&self, data: impl Into<HostDataMut<'h>>) -> Result<()> {
            self.0.read(data.into())
        }

        /// Blocks until earlier work is done, and returns the view's elements with no gaps between rows.
        ///
        /// It fails unless `T` is a byte, a channel or a whole element, or if the host has no memory for the
        /// vector.
        pub fn to_vec<T: Pod>(&self) -> Result<Vec<T>> {
            self.0.to_vec()
        }
    };
}

impl<'a> View<'a> {
    pub(crate) fn whole(volume: &'a dyn Resource) -> Self {
        Self(Source::whole(volume))
    }

    view_methods!();
}

impl<'a> ViewMut<'a> {
    pub(crate) fn whole(volume: &'a mut dyn Resource) -> Self {
        Self(Source::whole(volume))
    }

    view_methods!();

    /// Borrows this view to read.
    pub fn view(&self) -> View<'_> {
        View(self.0)
    }

    /// Borrows this view to write, so that it is still there after a call that consumes a view.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut(self.0)
    }

    /// Copies host data over the view's elements. It blocks until the data has been taken, so that it can be reused
    /// at once.
    ///
    /// It fails if the data's length or item type does not fit, or if the storage is read-only.
    pub fn write<'h>(&mut self, data: impl Into<HostData<'h>>) -> Result<()> {
        Target(self.0).write(data.into())
    }

    /// Sets each of the view's elements to the bytes of `element`. The work is queued.
    ///
    /// It fails if `T` has another size or other numbers than the element, or if the storage is read-only.
    pub fn fill<T: Pod>(&mut self, element: T) -> Result<()> {
        Target(self.0).fill(element)
    }

    /// Sets each of the view's texels to `color`, rounded to the format as a store is. The work is queued.
    ///
    /// It fails if the element has no format, or if the storage is read-only.
    pub fn fill_color(&mut self, color: [f32; 4]) -> Result<()> {
        Target(self.0).fill_color(color)
    }
}

fn sub(mut view: Source<'_>, offset: [u32; 3], extent: Option<Extent>) -> Result<Source<'_>> {
    view.window = view.window.part(format_args!("take a view of {}", view.info().named()), offset, extent)?;
    view.window.shape = extent.map_or(view.window.shape, |extent| Shape::plain(extent.dimensions()));
    Ok(view)
}

fn split(view: Source<'_>, axis: Axis, at: u32) -> Result<(Source<'_>, Source<'_>)> {
    let (axis, name) = (axis as usize, Extent::AXIS_NAMES[axis as usize]);
    let n = view.window.size[axis];
    require!(0 < at && at < n, "split a view", "position", at, "is not strictly inside its {name} of {n}");
    let (mut low, mut high) = (view, view);
    low.window.size[axis] = at;
    high.window.size[axis] -= at;
    high.window.origin[axis] += at;
    Ok((low, high))
}

fn cast(mut view: Source<'_>, element: Element) -> Result<Source<'_>> {
    let bytes = view.window.element.bytes();
    require!(
        element.block() == 1,
        "cast a view",
        "format",
        element,
        "is compressed, which only textures can be"
    );
    require!(
        element.bytes() == bytes,
        "cast a view",
        "element size",
        element.bytes(),
        "is not the view's {bytes}"
    );
    view.window.element = element;
    Ok(view)
}

impl<'a> From<ViewMut<'a>> for View<'a> {
    fn from(view: ViewMut<'a>) -> Self {
        Self(view.0)
    }
}

impl<'a, V: PitchedVolume> From<&'a V> for View<'a> {
    fn from(volume: &'a V) -> Self {
        volume.view()
    }
}

impl<'a, V: PitchedVolume> From<&'a mut V> for ViewMut<'a> {
    fn from(volume: &'a mut V) -> Self {
        volume.view_mut()
    }
}

impl<'a> From<View<'a>> for Source<'a> {
    fn from(view: View<'a>) -> Self {
        view.0
    }
}

impl<'a> From<&'a ViewMut<'_>> for Source<'a> {
    fn from(view: &'a ViewMut<'_>) -> Self {
        view.0
    }
}

impl<'a> From<ViewMut<'a>> for Target<'a> {
    fn from(view: ViewMut<'a>) -> Self {
        Self(view.0)
    }
}

impl<'a> From<&'a mut ViewMut<'_>> for Target<'a> {
    fn from(view: &'a mut ViewMut<'_>) -> Self {
        Self(view.0)
    }
}

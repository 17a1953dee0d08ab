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
        /// Its extent.
        pub fn extent(&self) -> Extent {
            self.0.window.extent()
        }

        /// Its format or plain element.
        pub fn element(&self) -> Element {
            self.0.window.element
        }

        /// Where it starts in the volume, in elements. Nested offsets add up.
        pub fn offset(&self) -> [u32; 3] {
            self.0.window.origin
        }

        /// The extent of the volume.
        pub fn parent_extent(&self) -> Extent {
            self.0.info().extent
        }

        /// Bytes from one row to the next.
        pub fn row_pitch(&self) -> u64 {
            self.0.pitches()[0]
        }

        /// Bytes from one slice to the next.
        pub fn slice_pitch(&self) -> u64 {
            self.0.pitches()[1]
        }

        /// How many elements it has.
        pub fn count(&self) -> u64 {
            self.extent().count()
        }

        /// Bytes from the volume's base to this view's element (x, y, z), if it has one there.
        pub fn byte_offset(&self, position: [u32; 3]) -> Option<u64> {
            let inside = position.iter().zip(self.0.window.size).all(|(&p, n)| p < n);
            inside.then(|| self.0.byte_offset(position))
        }

        /// Bytes from the volume's base to the element at a flat index, which counts along x first.
        pub fn flat_byte_offset(&self, index: u64) -> Option<u64> {
            let [width, height, _] = self.0.window.size.map(u64::from);
            let z = u32::try_from(index / width / height).ok()?;
            self.byte_offset([(index % width) as u32, (index / width % height) as u32, z])
        }

        /// The box at `offset`, of `extent` or (with `None`) all the rest. It has the dimensions of
        /// `extent`, so a rectangle in a 3D volume is a 2D image.
        pub fn sub(self, offset: [u32; 3], extent: impl Into<Option<Extent>>) -> Result<Self> {
            sub(self.0, offset, extent.into()).map(Self)
        }

        /// The parts before and from position `at` along an axis. Neither may be empty.
        pub fn split_at(self, axis: Axis, at: u32) -> Result<(Self, Self)> {
            split(self.0, axis, at).map(|(low, high)| (Self(low), Self(high)))
        }

        /// The same bytes as another format or plain element of the same size.
        pub fn cast(self, element: impl Into<Element>) -> Result<Self> {
            cast(self.0, element.into()).map(Self)
        }

        /// Waits for earlier work, and copies its elements to the host.
        pub fn read<'h>(&self, data: impl Into<HostDataMut<'h>>) -> Result<()> {
            self.0.read(data.into())
        }

        /// Reads its elements into a new, tight vector.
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

    /// Lends it out as a shared view.
    pub fn view(&self) -> View<'_> {
        View(self.0)
    }

    /// Lends it out, so that it is still there after a call that consumes a view.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut(self.0)
    }

    /// Replaces its elements. The data may be reused as soon as this returns.
    pub fn write<'h>(&mut self, data: impl Into<HostData<'h>>) -> Result<()> {
        Target(self.0).write(data.into())
    }

    /// Sets each element to the bytes of `element`.
    pub fn fill<T: Pod>(&mut self, element: T) -> Result<()> {
        Target(self.0).fill(element)
    }

    /// Sets each texel to `color`, rounded to the format as a store is.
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

//! Sources and targets: a resource, and the window on it that an operation sees.

use std::fmt::{self, Debug, Display};
use std::ops::Deref;
use std::sync::Arc;

use bytemuck::Pod;

use crate::error::require;
use crate::memory::zeroed;
use crate::operations::frame::Frame;
use crate::{
    DeviceInfo, Element, Error, Extent, Format, HostData, HostDataMut, Info, Operation, PitchedVolume,
    Resource, Result, Shape, Storage,
};

/// The part of a resource that an operation sees.
///
/// Every level is a box of texels, whose z counts depth, or else layers and their faces. A window
/// with several levels covers each of them whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// The shape it is sampled as, which can be simpler than the resource's.
    pub shape: Shape,
    /// What it holds. A cast view's differs from the resource's, but has the same size.
    pub element: Element,
    /// Its corner in the box of its first level.
    pub origin: [u32; 3],
    /// Its size at its first level. No axis is 0.
    pub size: [u32; 3],
    /// Which level of the allocation is its first.
    pub first_level: u32,
    /// How many levels it has.
    pub levels: u32,
}

impl Window {
    pub(crate) fn whole(info: &Info) -> Self {
        let Info { shape, element, first_level, levels, .. } = *info;
        Self { shape, element, origin: [0; 3], size: info.grid(0), first_level, levels }
    }

    /// The extent of one layer or face of its first level.
    pub fn extent(&self) -> Extent {
        Extent::new(self.size, self.shape.dimensions())
    }

    /// Its size at one of its levels, counted from its first.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.extent().level(level).to_array();
        [width, height, if self.shape == Shape::D3 { depth } else { self.size[2] }]
    }

    /// Bytes in a row, rows in a slice, and slices, at its first level.
    pub fn span(&self) -> [u64; 3] {
        self.element.span(self.size)
    }

    /// The box at `offset` within it, of `extent` or all the rest.
    pub(crate) fn part(
        mut self,
        operation: impl Display,
        offset: [u32; 3],
        extent: Option<Extent>,
    ) -> Result<Self> {
        let rest = std::array::from_fn(|axis| self.size[axis].saturating_sub(offset[axis]));
        let extent = extent.unwrap_or(Extent::new(rest, self.shape.dimensions()));
        let size = extent.to_array();
        let inside = size.iter().zip(rest).all(|(&n, rest)| (1..=rest).contains(&n));
        require!(
            inside,
            operation,
            "extent",
            extent,
            "at offset {offset:?} is empty or not within {}",
            self.extent()
        );
        self.origin = std::array::from_fn(|axis| self.origin[axis] + offset[axis]);
        self.size = size;
        Ok(self)
    }
}

/// Cuts a box into boxes of at most `bytes` (or one element): whole slices, or else whole rows, or else
/// parts of a row. It gives the origin and size of each.
pub fn chunks(size: [u32; 3], element: Element, bytes: usize) -> impl Iterator<Item = ([u32; 3], [u32; 3])> {
    let [row, rows, _] = element.span(size);
    let fit =
        |each: u64, unit: u32| ((bytes as u64 / each).max(1) * u64::from(unit)).min(u32::MAX.into()) as u32;
    let step = [fit(element.bytes() as u64, element.block()), fit(row, element.block()), fit(row * rows, 1)];
    let starts = move |axis: usize| (0..size[axis]).step_by(step[axis] as usize);
    let origins = starts(2).flat_map(move |z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])));
    origins.map(move |origin| (origin, std::array::from_fn(|axis| step[axis].min(size[axis] - origin[axis]))))
}

/// What an operation reads: a `&` texture, mip chain, volume or [`Spline`](crate::Spline), a view, or
/// a region of a texture.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    resource: &'a dyn Resource,
    pub(crate) window: Window,
    pub(crate) frame: Option<&'a Frame>,
}

/// What an operation writes: a `&` texture or level 0 of a `&` mip chain, a `&mut` volume, a mutable view,
/// or a region of a texture.
#[derive(Debug)]
pub struct Target<'a>(pub(crate) Source<'a>);

impl<'a> Source<'a> {
    /// All of a resource.
    #[doc(hidden)]
    pub fn whole(resource: &'a dyn Resource) -> Self {
        Self { resource, window: Window::whole(resource.info()), frame: None }
    }

    /// The same window on another resource.
    ///
    /// # Safety
    ///
    /// The two have the same shape, element, size, levels and pitches.
    #[doc(hidden)]
    #[must_use]
    pub unsafe fn on(mut self, twin: &'a dyn Resource) -> Self {
        self.window.first_level = self.window.first_level - self.info().first_level + twin.info().first_level;
        Self { resource: twin, ..self }
    }

    /// The resource.
    #[doc(hidden)]
    pub fn resource(&self) -> &'a dyn Resource {
        self.resource
    }

    /// Returns the description of the resource.
    pub fn info(&self) -> &'a Info {
        self.resource.info()
    }

    /// The part of the resource that is meant.
    #[doc(hidden)]
    pub fn window(&self) -> &Window {
        &self.window
    }

    /// The image that this is a tile or the padded coefficients of, if it is.
    #[doc(hidden)]
    pub fn frame(&self) -> Option<&'a Frame> {
        self.frame
    }

    /// This as a tile of a larger image, to be sampled in that image's coordinates.
    #[must_use]
    #[doc(hidden)]
    pub fn in_frame(self, frame: &'a Frame) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// Narrows the source to its first level.
    #[must_use]
    pub fn first_level(mut self) -> Self {
        self.window.levels = 1;
        self
    }

    /// Narrows the source to one of its levels, counted from its first. It fails if there is no such level.
    pub fn level(mut self, level: u32) -> Result<Self> {
        let levels = self.window.levels;
        require!(level < levels, "take a level", "level", level, "is past the last level, {}", levels - 1);
        self.window.size = self.window.level_size(level);
        self.window.first_level += level;
        self.frame = self.frame.filter(|_| level == 0);
        Ok(self.first_level())
    }

    /// Narrows the source to a box of its first level, where z counts depth, or else layers and their faces. The box
    /// is 3D if the source is, and otherwise 1D or 2D, with layers if it has more than one.
    ///
    /// It fails if the box is empty, or is not inside.
    pub fn part(self, origin: [u32; 3], size: [u32; 3]) -> Result<Self> {
        let mut window = self.window.part("take a part", origin, Some(Extent::new(size, 3)))?;
        window.shape = match window.shape.dimensions() {
            1 if size[2] > 1 => Shape::D1Array,
            2 if size[2] > 1 => Shape::D2Array,
            dimensions => Shape::plain(dimensions),
        };
        Ok(Self { window, frame: None, ..self }.first_level())
    }

    /// The whole box of the level that it starts in.
    #[doc(hidden)]
    pub fn level_grid(&self) -> [u32; 3] {
        self.info().grid(self.window.first_level - self.info().first_level)
    }

    /// The row and slice pitch of a volume; zeros for a texture.
    #[doc(hidden)]
    pub fn pitches(&self) -> [u64; 2] {
        match self.info().storage {
            Storage::Pitched { row_pitch, slice_pitch } => [row_pitch, slice_pitch],
            Storage::Opaque => [0; 2],
        }
    }

    /// Bytes from a volume's base to a position in the window.
    pub(crate) fn byte_offset(&self, position: [u32; 3]) -> u64 {
        let [x, y, z] = std::array::from_fn(|axis| u64::from(self.window.origin[axis] + position[axis]));
        let [row_pitch, slice_pitch] = self.pitches();
        x * self.window.element.bytes() as u64 + y * row_pitch + z * slice_pitch
    }

    /// Bytes from a volume's base to the window's first element.
    #[doc(hidden)]
    pub fn start(&self) -> u64 {
        self.byte_offset([0; 3])
    }

    /// Whether the two have a level of one allocation in common.
    pub(crate) fn shares_level(&self, other: &Source<'_>) -> bool {
        let (a, b) = (&self.window, &other.window);
        self.info().allocation == other.info().allocation
            && a.first_level < b.first_level + b.levels
            && b.first_level < a.first_level + a.levels
    }

    /// Whether the two have an element in common.
    pub(crate) fn overlaps(&self, other: &Source<'_>) -> bool {
        let (a, b) = (&self.window, &other.window);
        let meet = |axis: usize| {
            a.origin[axis] < b.origin[axis] + b.size[axis] && b.origin[axis] < a.origin[axis] + a.size[axis]
        };
        self.shares_level(other) && (a.levels > 1 || b.levels > 1 || (0..3).all(meet))
    }

    /// Whether one launch may not read the one and write the other. Volumes conflict where they
    /// overlap; textures anywhere in a level, because their caches are not coherent.
    pub(crate) fn conflicts(&self, other: &Source<'_>) -> bool {
        if self.info().storage == Storage::Opaque { self.shares_level(other) } else { self.overlaps(other) }
    }

    /// An error unless it is on this device.
    #[doc(hidden)]
    pub fn check_device(&self, operation: impl Display, device: &Arc<DeviceInfo>) -> Result<()> {
        let info = self.info();
        let (from, here) = (&info.device.id, &device.id);
        require!(
            Arc::ptr_eq(&info.device, device),
            operation,
            "resource",
            info.named(),
            "is from another context (on {from}, not this one on {here})"
        );
        Ok(())
    }

    /// The format, which an operation on texels needs.
    pub(crate) fn format(&self, operation: impl Display) -> Result<Format> {
        let element = self.window.element;
        element.format().ok_or_else(|| {
            Error::invalid(operation, "element", element, "has no format: cast the view to one")
        })
    }

    pub(crate) fn read(self, data: HostDataMut<'_>) -> Result<()> {
        Operation::read(self, data)?.run_on(self.resource.backend())
    }

    pub(crate) fn to_vec<T: Pod>(self) -> Result<Vec<T>> {
        let bytes: u64 = self.window.span().iter().product();
        let mut data = zeroed(bytes / size_of::<T>().max(1) as u64)?;
        self.read((&mut data).into())?;
        Ok(data)
    }
}

impl<'a> Target<'a> {
    /// Lends it out, so that it is still there after a call that consumes a target.
    pub fn reborrow(&mut self) -> Target<'_> {
        Target(self.0)
    }

    /// Returns one level of a texture or chain, which are written through shared references; see [`Source::level`].
    pub fn level(&self, level: u32) -> Result<Self> {
        let info = self.info();
        require!(info.storage == Storage::Opaque, "take a level", "target", info.named(), "has no levels");
        self.0.level(level).map(Target)
    }

    /// Borrows a box of the target; see [`Source::part`].
    pub fn part(&mut self, origin: [u32; 3], size: [u32; 3]) -> Result<Target<'_>> {
        self.0.part(origin, size).map(Target)
    }

    pub(crate) fn write(self, data: HostData<'_>) -> Result<()> {
        let resource = self.resource;
        Operation::write(data, self)?.run_on(resource.backend())
    }

    pub(crate) fn fill<T: Pod>(self, element: T) -> Result<()> {
        let resource = self.resource;
        Operation::fill(self, &element)?.run_on(resource.backend())
    }

    pub(crate) fn fill_color(self, color: [f32; 4]) -> Result<()> {
        let (resource, format) = (self.resource, self.format("fill")?);
        let texel = &mut [0; 16][..format.bytes()];
        format.encode(color, texel)?;
        Operation::fill_bytes(self, texel)?.run_on(resource.backend())
    }
}

impl<'a> Deref for Target<'a> {
    type Target = Source<'a>;

    fn deref(&self) -> &Source<'a> {
        &self.0
    }
}

impl Debug for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of {}", self.window, self.info())
    }
}

impl<'a, R: Resource> From<&'a R> for Source<'a> {
    fn from(resource: &'a R) -> Self {
        Self::whole(resource)
    }
}

/// Textures and chains are the resources that are `Clone`.
impl<'a, T: Resource + Clone> From<&'a T> for Target<'a> {
    fn from(texture: &'a T) -> Self {
        Self(Source::whole(texture).first_level())
    }
}

impl<'a, V: PitchedVolume> From<&'a mut V> for Target<'a> {
    fn from(volume: &'a mut V) -> Self {
        Self(Source::whole(volume))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_a_box_once_and_fit() {
        for element in [Element::Plain(3), Format::Bc1RgbaUnorm.into()] {
            for bytes in [8, 20, 100, 500, 100_000] {
                let all: Vec<_> = chunks([13, 9, 5], element, bytes).collect();
                assert_eq!(all.iter().map(|(_, size)| size.iter().product::<u32>()).sum::<u32>(), 13 * 9 * 5);
                assert!(
                    all.iter().all(|&(_, size)| element.span(size).iter().product::<u64>() <= bytes as u64)
                );
                assert!(
                    all.iter()
                        .all(|(origin, _)| origin[0] % element.block() == 0
                            && origin[1] % element.block() == 0)
                );
            }
        }
    }
}

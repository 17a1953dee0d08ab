//! Elements to write, and their tiles.

use std::{array, slice};

use texelle_core::{Result, Scalar};

use super::{Channel, Code, Elements, Part, Scratch, copy_strided, interleave};
use crate::grid::GridMut;
use crate::lanes::{Float, LANES, Lanes};
use crate::patch::{Index, Patch, PatchShape, tile_shape};
use crate::simd::prefetch_at;
use crate::threads;

/// A box of a target's texels, to write. A tile's texels keep the indices that they have in the whole.
pub struct ElementsMut<'a> {
    whole: Elements<'a>,
    start: Index,
    size: Index,
}

impl<'a> ElementsMut<'a> {
    /// # Safety
    ///
    /// The elements are writable and lie apart, and nothing else reads or writes them during `'a`.
    pub unsafe fn new(whole: Elements<'a>) -> Self {
        Self { whole, start: [0; 4], size: whole.size }
    }

    /// See [`Elements::of_planes`].
    pub fn of_planes<R: Float>(floats: &'a mut [R], size: Index) -> Self {
        // SAFETY: they lie apart, and are borrowed mutably.
        unsafe { Self::new(Elements::of_raw_planes(floats, size)) }
    }

    /// The first texel of the box.
    pub fn start(&self) -> Index {
        self.start
    }

    /// The size of the box.
    pub fn size(&self) -> Index {
        self.size
    }

    #[inline(always)]
    pub fn channels(&self) -> usize {
        self.whole.channels()
    }

    /// See [`Elements::channel`].
    #[inline(always)]
    pub fn channel(&self, index: usize) -> Channel {
        self.whole.channel(index)
    }

    /// See [`Elements::texel`].
    pub fn texel(&self) -> Option<Part> {
        self.whole.texel()
    }

    /// See [`Elements::format`].
    pub fn format(&self) -> Option<texelle_core::Format> {
        self.whole.format()
    }

    /// See [`Elements::with_z_and_batch_swapped`].
    #[must_use]
    pub fn with_z_and_batch_swapped(mut self) -> Self {
        self.start.swap(2, 3);
        self.size.swap(2, 3);
        Self { whole: self.whole.with_z_and_batch_swapped(), ..self }
    }

    /// See [`Elements::as_numbers`].
    #[must_use]
    pub fn into_numbers(self, scalar: Scalar) -> Self {
        Self { whole: self.whole.as_numbers(scalar), ..self }
    }

    /// Whether its texels are the same count of integers or floats as a source's, of the same type.
    pub fn has_numbers_of(&self, source: &Elements<'_>) -> bool {
        let [own, other] = [&self.whole, source].map(|end| (end.channels(), end.channel(0).scalar()));
        own == other && own.1.is_some()
    }

    /// A box within this one.
    pub fn part(&mut self, start: Index, size: Index) -> ElementsMut<'_> {
        self.check(start, size);
        ElementsMut { whole: self.whole, start, size }
    }

    /// One entry of the box as a grid of whole texels, if it is laid out as one.
    pub fn grid(&mut self, entry: usize) -> Option<GridMut<'_>> {
        let ([x, y, z, _], [width, height, depth, _]) = (self.start, self.size);
        self.check([x, y, z, entry], [1; 4]);
        // SAFETY: the part is this box's, which stays borrowed.
        Some(unsafe { GridMut::of(self.whole.grid(entry)?.part([x, y, z], [width, height, depth])) })
    }

    /// The patches that cover the box.
    pub fn patches(&self, shape: PatchShape) -> impl Iterator<Item = Patch> + use<> {
        shape.cover(self.start, self.size)
    }

    /// See [`tile_shape`].
    pub fn tile_shape(&self, start: Index, texels: usize) -> Index {
        tile_shape(self.size, start, texels)
    }

    /// Cuts it into tiles of at most `shape`, and gives each to `work`. `cost` is as for [`threads::for_tiles`].
    pub fn for_tiles(
        &mut self,
        shape: Index,
        cost: usize,
        work: &(dyn Fn(ElementsMut<'_>) -> Result<()> + Sync),
    ) -> Result<()> {
        let (whole, first) = (self.whole, self.start);
        // No two tiles overlap, so each borrow is exclusive.
        threads::for_tiles(self.size, shape, cost, &|origin, size| {
            work(ElementsMut { whole, start: array::from_fn(|axis| first[axis] + origin[axis]), size })
        })
    }

    #[inline(always)]
    fn check(&self, start: Index, size: Index) {
        let end = |axis: usize| self.start[axis] + self.size[axis];
        let within =
            |axis: usize| (self.start[axis] <= start[axis]) & (start[axis] + size[axis] <= end(axis));
        assert!(within(0) & within(1) & within(2) & within(3));
    }

    /// A part of `count` texels of a row, if nothing lies between.
    #[inline(always)]
    pub fn row(&mut self, at: Index, count: usize, part: Part) -> Option<&mut [u8]> {
        self.check(at, [count, 1, 1, 1]);
        assert!(self.whole.contents.has(part));
        // SAFETY: the parts are this box's elements, and touch.
        (self.whole.strides[0] == part.bytes as isize || count == 1).then(|| unsafe {
            slice::from_raw_parts_mut(self.whole.locate(at, count, part), count * part.bytes)
        })
    }

    /// Copies a part of each texel of a patch to its lane.
    pub fn read(&self, patch: &Patch, part: Part, bytes: &mut [u8]) {
        self.check(patch.start, patch.size);
        self.whole.read(patch, part, bytes);
    }

    /// Reads a channel of a patch as values.
    pub fn load<R: Float>(&self, patch: &Patch, channel: usize, values: &mut Lanes<R>) {
        self.check(patch.start, patch.size);
        self.whole.load(patch, channel, values);
    }

    /// See [`Elements::load_row`].
    pub fn load_row<R: Float>(&self, at: Index, channel: usize, taps: &mut [R]) {
        self.check(at, [taps.len(), 1, 1, 1]);
        self.whole.load_row(at, channel, taps);
    }

    /// A part of each lane's texel, to write, if the patch is one row of them with nothing between.
    #[inline(always)]
    pub fn row_of_lanes(&mut self, patch: &Patch, part: Part) -> Option<&mut [u8]> {
        let below = self.bytes_ahead(patch);
        let row = (patch.size[0] == LANES).then(|| self.row(patch.start, LANES, part))??;
        prefetch_at(row.as_ptr().wrapping_offset(below), row.len());
        Some(row)
    }

    /// A tile's rows are too short for the CPU to foresee them, so each write asks for the rows that are this far on.
    #[inline(always)]
    fn bytes_ahead(&self, patch: &Patch) -> isize {
        2 * patch.size[1] as isize * self.whole.strides[1]
    }

    /// Copies the bytes of each lane to a part of its texel.
    pub fn write(&mut self, patch: &Patch, part: Part, bytes: &[u8]) {
        if let Some(row) = self.row_of_lanes(patch, part) {
            return row.copy_from_slice(&bytes[..row.len()]);
        }
        self.check(patch.start, patch.size);
        assert!(self.whole.contents.has(part));
        let (whole, count, step) = (&self.whole, patch.size[0], part.bytes);
        whole.for_rows(patch, part, |to, lane| {
            prefetch_at(to.wrapping_offset(self.bytes_ahead(patch)), count * step);
            let from = (bytes[lane * step..][..count * step].as_ptr().cast_mut(), step as isize);
            // SAFETY: the row is this box's, and `from` is as long.
            unsafe { copy_strided(from, (to, whole.strides[0]), step, count) };
        });
    }

    /// Writes values to a channel of a patch, and may overwrite them.
    pub fn store<R: Float>(&mut self, patch: &Patch, channel: usize, values: &mut Lanes<R>) {
        let channel = self.channel(channel);
        if channel.code == Code::Number(R::SCALAR) {
            return self.write(patch, channel.part, bytemuck::bytes_of(values));
        }
        let mut scratch = Scratch::new();
        let bytes = scratch.take(channel.part.bytes);
        if let Code::Field(_) = channel.code {
            self.read(patch, channel.part, bytes);
        }
        channel.encode_values(values, bytes);
        self.write(patch, channel.part, bytes);
    }

    /// Writes values to some channels of a patch, from `first` on, and may overwrite them.
    pub fn store_channels<R: Float>(&mut self, patch: &Patch, first: usize, values: &mut [Lanes<R>]) {
        let Some(part) = self.whole.interleaved(first, values.len()) else {
            return (first..).zip(values).for_each(|(channel, values)| self.store(patch, channel, values));
        };
        let (mut texels, mut planes) = (Scratch::new(), Scratch::new());
        let (texels, layout) = (texels.take(part.bytes), (self.channel(0).part.bytes, values.len()));
        if self.channel(0).code == Code::Number(R::SCALAR) {
            interleave::join(bytemuck::cast_slice(values), layout, texels);
        } else {
            let planes = planes.take(part.bytes);
            for (index, values) in (first..).zip(values) {
                let channel = self.channel(index);
                let start = (channel.part.offset - part.offset) as usize * LANES;
                channel.encode_values(values, &mut planes[start..]);
            }
            interleave::join(planes, layout, texels);
        }
        self.write(patch, part, texels);
    }

    /// Copies a part of each texel from the same place in a source.
    pub fn copy_from(&mut self, source: &Elements<'_>, part: Part) {
        assert!(self.whole.contents.has(part) && source.contents.has(part));
        let ([x, top, front, first], [count, height, depth, batch]) = (self.start, self.size);
        for entry in first..first + batch {
            for at in (front..front + depth).flat_map(|z| (top..top + height).map(move |y| [x, y, z, entry]))
            {
                let [from, to] =
                    [source, &self.whole].map(|end| (end.locate(at, count, part), end.strides[0]));
                // SAFETY: one row is the source's and the other this box's, which nothing else borrows.
                unsafe { copy_strided(from, to, part.bytes, count) };
            }
        }
    }

    /// Writes values to a channel of some texels of a row, and may overwrite them.
    pub fn store_row<R: Float>(&mut self, at: Index, channel: usize, values: &mut [R]) {
        let stored = self.channel(channel);
        if let Some(row) = self.row(at, values.len(), stored.part) {
            return stored.encode_values(values, row);
        }
        let (patches, mut lanes) = (PatchShape::new([LANES, 1, 1, 1]), [R::ZERO; LANES]);
        for (patch, values) in patches.cover(at, [values.len(), 1, 1, 1]).zip(values.chunks(LANES)) {
            lanes[..values.len()].copy_from_slice(values);
            self.store(&patch, channel, &mut lanes);
        }
    }
}

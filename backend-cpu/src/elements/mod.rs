//! The elements of any operand: a level of a texture, a volume, or a strided array.
//!
//! The gaps between an array's elements may be another's, so a slice covers only elements that touch.

pub mod code;
mod contents;
mod interleave;
mod moves;
mod target;

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use texelle_core::backend::Strided;
use texelle_core::{Element, Format, Rounding, Scalar};

pub use self::code::{Channel, Code, Part, convert_integers, scale};
use self::contents::Contents;
pub use self::moves::Move;
pub use self::target::ElementsMut;
use crate::grid::{Grid, Layout};
use crate::lanes::{Float, LANES, Lanes, Mask, lanes_of};
use crate::patch::{Index, Patch};
use crate::simd::prefetch_at;

/// The most bytes in a texel of a format.
pub const MAX_TEXEL: usize = 16;

/// The bytes of a channel or a texel in each lane.
pub type Bytes = [u8; MAX_TEXEL * LANES];

/// The value of a channel that a source lacks.
pub fn missing_channel(channel: usize) -> f64 {
    if channel == 3 { 1.0 } else { 0.0 }
}

/// Repeats some code for each size that a texel or a channel has, so that its copies are of a constant count of bytes.
macro_rules! with_constant {
    ($bytes:expr, |$size:ident| $work:expr) => {
        with_constant!($bytes, |$size| $work, 1 2 3 4 6 8 12 16)
    };
    ($bytes:expr, |$size:ident| $work:expr, $($constant:literal)*) => {
        match $bytes {
            $($constant => {
                let $size: usize = $constant;
                $work
            })*
            $size => $work,
        }
    };
}

/// Sets the bytes of the lanes of a mask to those of one item.
pub fn paint_bytes(mask: Mask, item: &[u8], bytes: &mut Bytes) {
    with_constant!(item.len(), |size| for lane in lanes_of(mask) {
        bytes[lane * size..][..size].copy_from_slice(item);
    });
}

/// Space for four channels of any size in each lane. Clearing all of it would take longer than most uses of it.
#[repr(align(64))]
struct Scratch([MaybeUninit<u8>; 4 * 8 * LANES]);

impl Scratch {
    #[inline(always)]
    fn new() -> Self {
        Self([MaybeUninit::uninit(); _])
    }

    /// So many bytes of zeros for each lane.
    #[inline(always)]
    fn take(&mut self, bytes: usize) -> &mut [u8] {
        let taken = &mut self.0[..bytes * LANES];
        taken.fill(MaybeUninit::new(0));
        // SAFETY: they have just been set.
        unsafe { taken.assume_init_mut() }
    }
}

/// Texels along x, y, z and a batch, to read. There is at least one.
#[derive(Clone, Copy)]
pub struct Elements<'a> {
    first: *mut u8,
    size: Index,
    strides: [isize; 4],
    contents: Contents,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: it acts as a `&[u8]` does.
unsafe impl Send for Elements<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Elements<'_> {}

impl<'a> Elements<'a> {
    /// A grid of texels. Elements without a format are taken as `f32`s, as points are, or else as bytes.
    pub fn of_grid(grid: Grid<'a>, element: Element) -> Self {
        let ([width, height, depth], [x, y, z]) = (grid.size(), grid.strides());
        let contents = match element.format() {
            Some(format) => Contents::of_format(format.decompressed()),
            None if x % 4 == 0 => Contents::of_numbers(Scalar::F32, x / 4, None, Rounding::TiesToEven),
            None => Contents::of_numbers(Scalar::U8, x, None, Rounding::TiesToEven),
        };
        let (first, strides) = (grid.as_ptr(), [x, y, z, 0].map(|stride| stride as isize));
        Self { first, size: [width, height, depth, 1], strides, contents, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// The array is not empty, its element (0, 0, 0) is at `first`, and nothing writes its elements during `'a`.
    pub unsafe fn of_array(first: *mut u8, array: &Strided<'_>) -> Self {
        let Strided { scalar, rounding, axes, .. } = *array;
        let [x, y, z, (channels, between), entries] =
            axes.all().map(|(length, stride)| (length as usize, stride as isize * scalar.bytes() as isize));
        let contents = Contents::of_numbers(scalar, channels, Some(between), rounding);
        let (size, strides) = ([x.0, y.0, z.0, entries.0], [x.1, y.1, z.1, entries.1]);
        Self { first, size, strides, contents, borrow: PhantomData }
    }

    /// Floats that fill a box once for each channel.
    pub fn of_planes<R: Float>(floats: &'a [R], size: Index) -> Self {
        // SAFETY: they are borrowed.
        unsafe { Self::of_raw_planes(ptr::from_ref(floats).cast_mut(), size) }
    }

    /// # Safety
    ///
    /// Nothing else writes the floats during `'a`.
    unsafe fn of_raw_planes<R: Float>(floats: *mut [R], size: Index) -> Self {
        let [x, y, z, entry, plane] = std::array::from_fn(|axis| size[..axis].iter().product::<usize>());
        assert!(plane > 0 && floats.len() >= plane);
        let [x, y, z, entry, between] = [x, y, z, entry, plane].map(|n| (n * size_of::<R>()) as isize);
        let contents =
            Contents::of_numbers(R::SCALAR, floats.len() / plane, Some(between), Rounding::TiesToEven);
        Self { first: floats.cast(), size, strides: [x, y, z, entry], contents, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn size(&self) -> Index {
        self.size
    }

    /// Bytes from one texel to the next along each axis.
    #[inline(always)]
    pub fn strides(&self) -> [isize; 4] {
        self.strides
    }

    #[inline(always)]
    pub fn channels(&self) -> usize {
        self.contents.count
    }

    /// The place of texel (0, 0, 0) of the first entry.
    #[inline(always)]
    pub fn as_ptr(&self) -> *const u8 {
        self.first
    }

    /// One of its channels, in R, G, B, A order.
    #[inline(always)]
    pub fn channel(&self, index: usize) -> Channel {
        self.contents.channel(index)
    }

    /// All the bytes of a texel, if its channels follow each other.
    #[inline(always)]
    pub fn texel(&self) -> Option<Part> {
        self.contents.texel
    }

    /// The bytes of two to four channels from `first` on, if they touch and share none.
    #[inline(always)]
    pub fn interleaved(&self, first: usize, count: usize) -> Option<Part> {
        self.contents.interleaved(first, count)
    }

    /// The format that its texels have, if there is one.
    pub fn format(&self) -> Option<Format> {
        self.contents.format()
    }

    /// One entry as a grid of whole texels, if it is laid out as one. A batch of one serves all entries.
    pub fn grid(&self, entry: usize) -> Option<Grid<'a>> {
        let ([width, height, depth, _], [x, y, z, _]) = (self.size, self.strides);
        let bytes = self.texel()?.bytes;
        let strides = [bytes, y.try_into().ok()?, z.try_into().ok()?];
        let first = ptr::NonNull::new(self.first.wrapping_offset(self.offset([0, 0, 0, entry], 1)))?;
        let layout = Layout { size: [width, height, depth], strides };
        // SAFETY: the grid's elements are this entry's texels.
        (width == 1 || x == bytes as isize).then(|| unsafe { Grid::from_raw(first, layout) })
    }

    /// The same texels with z and the batch swapped, so that layers are entries or entries layers.
    #[must_use]
    pub fn with_z_and_batch_swapped(mut self) -> Self {
        self.size.swap(2, 3);
        self.strides.swap(2, 3);
        self
    }

    /// The same bytes as numbers of another type. Channels that lie apart must keep their size.
    #[must_use]
    pub fn as_numbers(self, scalar: Scalar) -> Self {
        Self { contents: self.contents.as_numbers(scalar), ..self }
    }

    /// Bytes from the first texel to the one at `at`, which `count` texels of its row start with. A batch of one
    /// serves all entries.
    #[inline(always)]
    pub fn offset(&self, [x, y, z, entry]: Index, count: usize) -> isize {
        let ([width, height, depth, batch], strides) = (self.size, self.strides);
        let entry = if batch == 1 { 0 } else { entry };
        assert!(x + count <= width && y < height && z < depth && entry < batch);
        x as isize * strides[0]
            + y as isize * strides[1]
            + z as isize * strides[2]
            + entry as isize * strides[3]
    }

    /// The place of a part of `count` texels of a row.
    #[inline(always)]
    fn locate(&self, at: Index, count: usize, part: Part) -> *mut u8 {
        self.first.wrapping_offset(self.offset(at, count) + part.offset)
    }

    /// Calls `work` with the place of a part of each row of a patch, and the row's first lane.
    #[inline(always)]
    fn for_rows(&self, patch: &Patch, part: Part, mut work: impl FnMut(*mut u8, usize)) {
        let (start, size, strides) = (patch.start, patch.size, self.strides);
        if size[2] * size[3] > 1 {
            return patch.for_rows(|at, lane| work(self.locate(at, size[0], part), lane));
        }
        assert!(start[1] + size[1] <= self.size[1]);
        let first = self.locate(start, size[0], part);
        (0..size[1])
            .for_each(|y| work(first.wrapping_offset(y as isize * strides[1]), y * patch.shape.stride(1)));
    }

    /// A part of `count` texels of a row, if nothing lies between.
    #[inline]
    pub fn row(&self, at: Index, count: usize, part: Part) -> Option<&'a [u8]> {
        assert!(self.contents.has(part));
        // SAFETY: the parts are this one's elements, and touch.
        (self.strides[0] == part.bytes as isize || count == 1)
            .then(|| unsafe { slice::from_raw_parts(self.locate(at, count, part), count * part.bytes) })
    }

    /// Copies a part of each texel of a patch to its lane.
    pub fn read(&self, patch: &Patch, part: Part, bytes: &mut [u8]) {
        assert!(self.contents.has(part));
        let (count, step) = (patch.size[0], part.bytes);
        self.for_rows(patch, part, |from, lane| {
            let to = bytes[lane * step..][..count * step].as_mut_ptr();
            // SAFETY: the row is this one's, and `to` is as long.
            unsafe { copy_strided((from, self.strides[0]), (to, step as isize), step, count) };
        });
    }

    /// A part of each lane's texel: where it lies if the patch is one row of them, and else copied to `scratch`.
    #[inline]
    fn lanes<'b>(&'b self, patch: &Patch, part: Part, scratch: &'b mut Scratch) -> &'b [u8] {
        if let Some(row) = self.row(patch.start, patch.size[0], part).filter(|_| patch.size[0] == LANES) {
            // A patch has few loads among much other work, so the CPU does not run ahead of them.
            prefetch_at(row.as_ptr().wrapping_add(4 * row.len()), row.len());
            return row;
        }
        let bytes = scratch.take(part.bytes);
        self.read(patch, part, bytes);
        bytes
    }

    /// Reads a channel of a patch as values. Idle lanes get some value.
    pub fn load<R: Float>(&self, patch: &Patch, channel: usize, values: &mut Lanes<R>) {
        let channel = self.channel(channel);
        channel.code.decode(self.lanes(patch, channel.part, &mut Scratch::new()), values);
        channel.to_values(values);
    }

    /// Reads the first channels of a patch as values.
    pub fn load_channels<R: Float>(&self, patch: &Patch, values: &mut [Lanes<R>]) {
        let Some(part) = self.interleaved(0, values.len()) else {
            return values.iter_mut().enumerate().for_each(|(index, values)| self.load(patch, index, values));
        };
        let (mut texels, mut planes) = (Scratch::new(), Scratch::new());
        let (texels, layout) =
            (self.lanes(patch, part, &mut texels), (self.channel(0).part.bytes, values.len()));
        if self.channel(0).code == Code::Number(R::SCALAR) {
            return interleave::split(texels, layout, bytemuck::cast_slice_mut(values));
        }
        let planes = planes.take(part.bytes);
        interleave::split(texels, layout, planes);
        for (index, values) in values.iter_mut().enumerate() {
            let channel = self.channel(index);
            channel.code.decode(&planes[channel.part.offset as usize * LANES..], values);
            channel.to_values(values);
        }
    }

    /// Reads a channel of some texels of a row as taps.
    pub fn load_row<R: Float>(&self, mut at: Index, channel: usize, taps: &mut [R]) {
        let Channel { part, code, .. } = self.channel(channel);
        if let Some(row) = self.row(at, taps.len(), part) {
            return code.decode(row, taps);
        }
        let mut bytes = [0; 8 * LANES];
        for taps in taps.chunks_mut(LANES) {
            let from = (self.locate(at, taps.len(), part), self.strides[0]);
            // SAFETY: the row is this one's, and no code has more than 8 bytes.
            unsafe { copy_strided(from, (bytes.as_mut_ptr(), part.bytes as isize), part.bytes, taps.len()) };
            code.decode(&bytes, taps);
            at[0] += LANES;
        }
    }

    /// Copies a part of the texel at each lane's offset.
    ///
    /// # Safety
    ///
    /// Each offset is that of one of its texels.
    #[inline]
    pub unsafe fn gather(&self, offset: impl Fn(usize) -> isize, part: Part, bytes: &mut [u8]) {
        assert!(self.contents.has(part));
        let first = self.first.wrapping_offset(part.offset);
        with_constant!(part.bytes, |size| {
            for (lane, to) in bytes[..LANES * size].chunks_exact_mut(size).enumerate() {
                // SAFETY: the caller promises the texel, and the part is in each.
                to.copy_from_slice(unsafe { slice::from_raw_parts(first.offset(offset(lane)), size) });
            }
        });
    }
}

/// Copies `count` items of `bytes` each. Both ends are the place of the first, and the step to the next.
///
/// # Safety
///
/// The items can be read at one end and written at the other, and do not overlap.
#[inline]
unsafe fn copy_strided(from: (*mut u8, isize), to: (*mut u8, isize), bytes: usize, count: usize) {
    if [from.1, to.1] == [bytes as isize; 2] {
        // SAFETY: the caller promises the items, which touch.
        return unsafe { ptr::copy_nonoverlapping(from.0, to.0, bytes * count) };
    }
    with_constant!(bytes, |size| for i in 0..count as isize {
        // SAFETY: the caller promises the items.
        unsafe { ptr::copy_nonoverlapping(from.0.offset(i * from.1), to.0.offset(i * to.1), size) };
    });
}

//! The elements of any operand: a level of a texture, a volume, or a strided array.
//!
//! The gaps between an array's elements may be another's, so a slice covers only elements that touch.

mod code;
mod moves;
mod target;

use std::marker::PhantomData;
use std::{ptr, slice};

use texelle_core::backend::Strided;
use texelle_core::{Element, Encoding, Format, Rounding, Scalar};

pub use self::code::{Channel, Code, Part, convert_integers, scale};
pub use self::moves::Move;
pub use self::target::ElementsMut;
use crate::grid::{Grid, Layout};
use crate::lanes::{Float, LANES, Lanes, Mask, lanes_of};
use crate::patch::{Index, Patch};

/// The most bytes in a texel of a format.
pub const MAX_TEXEL: usize = 16;

/// Room for the bytes of a channel or a texel in each lane.
pub type Bytes = [u8; MAX_TEXEL * LANES];

/// The value of a channel that a source lacks.
pub fn missing_channel(channel: usize) -> f64 {
    if channel == 3 { 1.0 } else { 0.0 }
}

/// Calls a function with a count of bytes as its constant parameter, or else evaluates the last expression.
macro_rules! with_size {
    ($bytes:expr, $function:ident $arguments:tt, $otherwise:expr) => {
        match $bytes {
            1 => $function::<1> $arguments,
            2 => $function::<2> $arguments,
            3 => $function::<3> $arguments,
            4 => $function::<4> $arguments,
            6 => $function::<6> $arguments,
            8 => $function::<8> $arguments,
            12 => $function::<12> $arguments,
            16 => $function::<16> $arguments,
            _ => $otherwise,
        }
    };
}

/// Sets the bytes of the lanes of a mask to those of one item.
pub fn paint_bytes(mask: Mask, item: &[u8], bytes: &mut Bytes) {
    #[inline(always)]
    fn each(mask: Mask, item: &[u8], bytes: &mut Bytes) {
        lanes_of(mask).for_each(|lane| bytes[lane * item.len()..][..item.len()].copy_from_slice(item));
    }
    fn sized<const N: usize>(mask: Mask, item: &[u8], bytes: &mut Bytes) {
        each(mask, &item[..N], bytes);
    }
    with_size!(item.len(), sized(mask, item, bytes), each(mask, item, bytes));
}

/// What a texel holds.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Holds {
    /// The channels of an uncompressed format.
    Format(Format),
    /// Numbers, which lie so many bytes apart.
    Numbers(Scalar, isize),
}

/// Texels along x, y, z and a batch, to read. There is at least one.
#[derive(Clone, Copy)]
pub struct Elements<'a> {
    first: *mut u8,
    size: Index,
    strides: [isize; 4],
    channels: usize,
    holds: Holds,
    rounding: Rounding,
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
        let (holds, channels) = match element.format() {
            Some(format) => (Holds::Format(format.decompressed()), format.decompressed().channels()),
            None if x % 4 == 0 => (Holds::Numbers(Scalar::F32, 4), x / 4),
            None => (Holds::Numbers(Scalar::U8, 1), x),
        };
        let (first, strides) = (grid.as_ptr(), [x, y, z, 0].map(|stride| stride as isize));
        let (size, rounding) = ([width, height, depth, 1], Rounding::TiesToEven);
        Self { first, size, strides, channels, holds, rounding, borrow: PhantomData }
    }

    /// # Safety
    ///
    /// The array is not empty, its element (0, 0, 0) is at `first`, and nothing writes its elements during `'a`.
    pub unsafe fn of_array(first: *mut u8, array: &Strided<'_>) -> Self {
        let Strided { scalar, rounding, axes, .. } = *array;
        let [x, y, z, (channels, between), entries] =
            axes.all().map(|(length, stride)| (length as usize, stride as isize * scalar.bytes() as isize));
        let holds = Holds::Numbers(scalar, if channels == 1 { scalar.bytes() as isize } else { between });
        let (size, strides) = ([x.0, y.0, z.0, entries.0], [x.1, y.1, z.1, entries.1]);
        Self { first, size, strides, channels, holds, rounding, borrow: PhantomData }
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
        let (channels, holds, rounding) =
            (floats.len() / plane, Holds::Numbers(R::SCALAR, between), Rounding::TiesToEven);
        Self {
            first: floats.cast(),
            size,
            strides: [x, y, z, entry],
            channels,
            holds,
            rounding,
            borrow: PhantomData,
        }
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
        self.channels
    }

    /// The place of texel (0, 0, 0) of the first entry.
    #[inline(always)]
    pub fn as_ptr(&self) -> *const u8 {
        self.first
    }

    /// One of its channels, in R, G, B, A order.
    #[inline]
    pub fn channel(&self, index: usize) -> Channel {
        assert!(index < self.channels);
        let (code, offset, unit) = match self.holds {
            Holds::Numbers(scalar, between) => (Code::Number(scalar), index as isize * between, 1.0),
            Holds::Format(format) => {
                let (code, place) =
                    (Code::of(format, index), if format.is_bgra() { [2, 1, 0, 3][index] } else { index });
                let offset = if matches!(code, Code::Field(_)) { 0 } else { place * code.bytes() };
                (code, offset as isize, format.unit_code(index))
            }
        };
        Channel { part: Part { offset, bytes: code.bytes() }, code, unit, rounding: self.rounding }
    }

    /// All the bytes of a texel, if its channels follow each other.
    #[inline]
    pub fn texel(&self) -> Option<Part> {
        let bytes = match self.holds {
            Holds::Format(format) => format.bytes(),
            Holds::Numbers(scalar, between) if between == scalar.bytes() as isize => {
                scalar.bytes() * self.channels
            }
            Holds::Numbers(..) => return None,
        };
        Some(Part { offset: 0, bytes })
    }

    /// The format that its texels have, if there is one.
    pub fn format(&self) -> Option<Format> {
        let scalar = match self.holds {
            Holds::Format(format) => return Some(format),
            Holds::Numbers(scalar, _) => {
                self.texel().map(|_| scalar).filter(|&scalar| scalar != Scalar::Bf16)?
            }
        };
        let integers = if scalar.is_signed() { Encoding::Sint } else { Encoding::Uint };
        let encoding = if scalar.is_integer() { integers } else { Encoding::Float };
        Format::from_channels(self.channels, 8 * scalar.bytes() as u32, encoding)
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
        let (holds, between) = (self.holds, scalar.bytes() as isize);
        match (self.texel(), holds) {
            (Some(texel), _) => Self {
                holds: Holds::Numbers(scalar, between),
                channels: texel.bytes / scalar.bytes(),
                ..self
            },
            (None, Holds::Numbers(own, between)) if own.bytes() == scalar.bytes() => {
                Self { holds: Holds::Numbers(scalar, between), ..self }
            }
            _ => self,
        }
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

    /// Whether bytes are among those of each texel.
    fn has(&self, part: Part) -> bool {
        match (self.texel(), self.holds) {
            (Some(texel), _) => part.offset >= 0 && part.offset as usize + part.bytes <= texel.bytes,
            (None, Holds::Numbers(scalar, between)) => {
                let index = part.offset.checked_div(between).unwrap_or(0);
                part.bytes == scalar.bytes()
                    && index * between == part.offset
                    && (index as usize) < self.channels
            }
            (None, Holds::Format(_)) => false,
        }
    }

    /// A part of `count` texels of a row, if nothing lies between.
    #[inline]
    pub fn row(&self, at: Index, count: usize, part: Part) -> Option<&'a [u8]> {
        assert!(self.has(part));
        // SAFETY: the parts are this one's elements, and touch.
        (self.strides[0] == part.bytes as isize || count == 1)
            .then(|| unsafe { slice::from_raw_parts(self.locate(at, count, part), count * part.bytes) })
    }

    /// Copies a part of each texel of a patch to its lane.
    pub fn read(&self, patch: &Patch, part: Part, bytes: &mut [u8]) {
        assert!(self.has(part));
        let (count, step) = (patch.size[0], part.bytes);
        patch.for_rows(|at, lane| {
            let to = bytes[lane * step..][..count * step].as_mut_ptr();
            // SAFETY: the row is this one's, and `to` has room for it.
            unsafe {
                copy_strided(
                    (self.locate(at, count, part), self.strides[0]),
                    (to, step as isize),
                    step,
                    count,
                )
            };
        });
    }

    /// Reads a channel of a patch as values. Idle lanes get some value.
    pub fn load<R: Float>(&self, patch: &Patch, channel: usize, values: &mut Lanes<R>) {
        let (channel, mut bytes) = (self.channel(channel), [0; 8 * LANES]);
        match self.row(patch.start, patch.size[0], channel.part).filter(|_| patch.size[0] == LANES) {
            Some(row) => channel.code.decode(row, values),
            None => {
                self.read(patch, channel.part, &mut bytes);
                channel.code.decode(&bytes, values);
            }
        }
        channel.to_values(values);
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

    /// Copies a part of the texel at each offset.
    ///
    /// # Safety
    ///
    /// Each offset is that of one of its texels.
    pub unsafe fn gather(&self, offsets: &[isize], part: Part, bytes: &mut [u8]) {
        #[inline(always)]
        unsafe fn each(first: *const u8, offsets: &[isize], size: usize, bytes: &mut [u8]) {
            for (to, &offset) in bytes.chunks_exact_mut(size).zip(offsets) {
                // SAFETY: the caller promises the texel, and the part is in each.
                to.copy_from_slice(unsafe { slice::from_raw_parts(first.offset(offset), size) });
            }
        }
        unsafe fn sized<const N: usize>(first: *const u8, offsets: &[isize], bytes: &mut [u8]) {
            // SAFETY: the two functions have one contract.
            unsafe { each(first, offsets, N, bytes) }
        }

        assert!(self.has(part));
        let first = self.first.wrapping_offset(part.offset);
        // SAFETY: the two functions have one contract.
        unsafe {
            with_size!(part.bytes, sized(first, offsets, bytes), each(first, offsets, part.bytes, bytes))
        }
    }
}

/// Copies `count` items of `bytes` each. Both ends are the place of the first, and the step to the next.
///
/// # Safety
///
/// The items can be read at one end and written at the other, and do not overlap.
#[inline]
unsafe fn copy_strided(from: (*mut u8, isize), to: (*mut u8, isize), bytes: usize, count: usize) {
    #[inline(always)]
    unsafe fn each(from: (*mut u8, isize), to: (*mut u8, isize), bytes: usize, count: usize) {
        for i in 0..count as isize {
            // SAFETY: the two functions have one contract.
            unsafe { ptr::copy_nonoverlapping(from.0.offset(i * from.1), to.0.offset(i * to.1), bytes) };
        }
    }
    unsafe fn sized<const N: usize>(from: (*mut u8, isize), to: (*mut u8, isize), count: usize) {
        // SAFETY: the two functions have one contract.
        unsafe { each(from, to, N, count) }
    }

    // SAFETY: the caller promises the items, which in the first case touch.
    unsafe {
        if [from.1, to.1] == [bytes as isize; 2] {
            ptr::copy_nonoverlapping(from.0, to.0, bytes * count);
        } else {
            with_size!(bytes, sized(from, to, count), each(from, to, bytes, count));
        }
    }
}

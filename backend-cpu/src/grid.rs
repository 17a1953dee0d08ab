//! Boxes of elements in host memory, borrowed as slices are.
//!
//! Two views of one volume interleave in memory, so neither can be a slice. A grid hands out only its
//! own rows.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;
use std::slice;

use texelle_core::Result;

use crate::threads;

/// Where the elements of a box lie, counted from its first.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: [usize; 3],
    /// Bytes in an element, from row to row, and from slice to slice.
    pub strides: [usize; 3],
}

impl Layout {
    #[inline(always)]
    fn offset(&self, [x, y, z]: [usize; 3]) -> usize {
        x * self.strides[0] + y * self.strides[1] + z * self.strides[2]
    }

    /// Bytes from the start of the first element to the end of the last.
    #[inline]
    pub fn reach(&self) -> usize {
        self.offset(self.size.map(|n| n - 1)) + self.strides[0]
    }

    /// The offset and layout of a box within this one.
    #[inline]
    pub fn part(&self, origin: [usize; 3], size: [usize; 3]) -> (usize, Self) {
        assert!((0..3).all(|axis| size[axis] > 0 && origin[axis] + size[axis] <= self.size[axis]));
        (self.offset(origin), Self { size, ..*self })
    }

    /// The offset and length of some elements of a row.
    #[inline(always)]
    fn segment(&self, x: Range<usize>, y: usize, z: usize) -> (usize, usize) {
        assert!(x.end <= self.size[0] && x.start <= x.end && y < self.size[1] && z < self.size[2]);
        (self.offset([x.start, y, z]), x.len() * self.strides[0])
    }
}

/// A box of elements to read.
#[derive(Clone, Copy)]
pub struct Grid<'a> {
    first: NonNull<u8>,
    layout: Layout,
    borrow: PhantomData<&'a [u8]>,
}

/// A box of elements to write.
pub struct GridMut<'a>(Grid<'a>);

// SAFETY: a `Grid` acts as a `&[u8]` does, and a `GridMut` as a `&mut [u8]`.
unsafe impl Send for Grid<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Grid<'_> {}

impl<'a> Grid<'a> {
    pub fn new(bytes: &'a [u8], layout: Layout) -> Self {
        assert!(layout.reach() <= bytes.len());
        // SAFETY: the elements lie within the borrowed bytes.
        unsafe { Self::from_raw(NonNull::from(bytes).cast(), layout) }
    }

    /// # Safety
    ///
    /// The elements lie in one allocation, and nothing writes them during `'a`.
    pub unsafe fn from_raw(first: NonNull<u8>, layout: Layout) -> Self {
        Self { first, layout, borrow: PhantomData }
    }

    #[inline(always)]
    pub fn size(&self) -> [usize; 3] {
        self.layout.size
    }

    pub fn as_ptr(&self) -> *mut u8 {
        self.first.as_ptr()
    }

    pub fn strides(&self) -> [usize; 3] {
        self.layout.strides
    }

    #[inline]
    pub fn part(&self, origin: [usize; 3], size: [usize; 3]) -> Self {
        let (offset, layout) = self.layout.part(origin, size);
        // SAFETY: the part lies within this grid.
        unsafe { Self::from_raw(self.first.add(offset), layout) }
    }

    /// The bytes of some elements of a row.
    #[inline(always)]
    pub fn segment(&self, x: Range<usize>, y: usize, z: usize) -> &'a [u8] {
        let (offset, length) = self.layout.segment(x, y, z);
        // SAFETY: the segment lies within this grid.
        unsafe { slice::from_raw_parts(self.first.add(offset).as_ptr(), length) }
    }

    #[inline(always)]
    pub fn row(&self, y: usize, z: usize) -> &'a [u8] {
        self.segment(0..self.size()[0], y, z)
    }

    #[inline(always)]
    pub fn element(&self, [x, y, z]: [usize; 3]) -> &'a [u8] {
        self.segment(x..x + 1, y, z)
    }
}

impl<'a> GridMut<'a> {
    /// Rows must not overlap at this layout.
    pub fn new(bytes: &'a mut [u8], layout: Layout) -> Self {
        let Layout { size: [width, height, depth], strides } = layout;
        let slice = Layout { size: [width, height, 1], strides }.reach();
        assert!(layout.reach() <= bytes.len());
        assert!((height == 1 || strides[1] >= width * strides[0]) && (depth == 1 || strides[2] >= slice));
        // SAFETY: the elements are apart, and lie within the borrowed bytes.
        unsafe { Self::from_raw(NonNull::from(bytes).cast(), layout) }
    }

    /// # Safety
    ///
    /// The elements lie apart in one allocation, and nothing else reads or writes them during `'a`.
    pub unsafe fn from_raw(first: NonNull<u8>, layout: Layout) -> Self {
        Self(Grid { first, layout, borrow: PhantomData })
    }

    /// # Safety
    ///
    /// The elements are writable, and as [`from_raw`](Self::from_raw) asks.
    pub unsafe fn of(grid: Grid<'a>) -> Self {
        Self(grid)
    }

    pub fn size(&self) -> [usize; 3] {
        self.0.size()
    }

    pub fn element_bytes(&self) -> usize {
        self.0.layout.strides[0]
    }

    /// The y and z of each row.
    pub fn rows(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let [_, height, depth] = self.size();
        (0..depth).flat_map(move |z| (0..height).map(move |y| (y, z)))
    }

    #[inline(always)]
    pub fn row(&mut self, y: usize, z: usize) -> &mut [u8] {
        self.segment(0..self.size()[0], y, z)
    }

    #[inline(always)]
    pub fn segment(&mut self, x: Range<usize>, y: usize, z: usize) -> &mut [u8] {
        let (offset, length) = self.0.layout.segment(x, y, z);
        // SAFETY: the segment lies within this grid, which is borrowed for as long as the segment is.
        unsafe { slice::from_raw_parts_mut(self.0.first.add(offset).as_ptr(), length) }
    }

    /// Cuts it into tiles of at most `shape`, and gives each to `work` with its origin. `cost` is as for
    /// [`threads::for_tiles`].
    pub fn for_tiles(
        &mut self,
        shape: [usize; 3],
        cost: usize,
        work: &(dyn Fn([usize; 3], GridMut<'_>) -> Result<()> + Sync),
    ) -> Result<()> {
        let whole = self.0;
        // No two tiles overlap, so each borrow is exclusive.
        threads::for_tiles(self.size(), shape, cost, &|origin, size| {
            work(origin, GridMut(whole.part(origin, size)))
        })
    }

    /// The shape of a tile of about `elements` that follow each other in memory.
    pub fn strip(&self, elements: usize) -> [usize; 3] {
        let [width, height, _] = self.size();
        [elements, elements / width, elements / width / height].map(|n| n.max(1))
    }
}

//! From taps to their places in memory.
//!
//! Offsets are `i32`s, of which a register holds eight, and count from an *anchor*. In a level that spans less than
//! 2 GiB that is its first texel. In a larger one it is a corner of the box around the taps.

use std::array;

use super::Taps;
use crate::addressing::Level;
use crate::elements::Part;
use crate::lanes::{Float, GROUP, LANES, Lanes, Mask, groups_of};
use crate::simd::vectorized;

impl<R: Float> Taps<R> {
    /// Sets the anchor for a level of 2 GiB or more, if all taps are inside it and near each other.
    pub(super) fn drop_anchor(&mut self, level: &Level<'_>) {
        let (strides, mut anchor, mut span) = (level.elements().strides(), 0, 0);
        let mut enclose = |least: i64, most: i64, stride: isize| {
            anchor += least as isize * stride;
            span += (most - least) as usize * stride.unsigned_abs();
        };
        if self.inside == Mask::MAX {
            for ((taps, axis), stride) in self.axes.iter().zip(level.axes()).zip(strides) {
                let ([least, most], start) = (range(&taps.first), axis.direct().start);
                enclose(least - start, most - start + taps.count as i64 - 1, stride);
            }
            let [least, most] = range(&self.layers);
            enclose(least, most, strides[3]);
        }
        self.anchor = (self.inside == Mask::MAX && span <= i32::MAX as usize).then_some(anchor);
        self.starts.iter_mut().for_each(|start| *start = start.wrapping_sub(anchor as i32));
    }

    /// Finds the `indices` of at least these lanes, in the level that the taps were found in.
    #[inline]
    pub fn locate(&mut self, level: &Level<'_>, lanes: Mask) {
        if lanes & !self.located != 0 {
            vectorized!(Self::locate_inline, self, level, lanes);
        }
    }

    #[inline(always)]
    fn locate_inline(&mut self, level: &Level<'_>, lanes: Mask) {
        let (strides, lanes) = (level.elements().strides(), lanes & !self.located);
        for (index, (taps, axis)) in self.axes.iter_mut().zip(level.axes()).enumerate() {
            let (axis, stride) = (*axis, strides[index] as i32);
            for group in groups_of(lanes) {
                let mut next = taps.first.as_chunks::<GROUP>().0[group];
                for (indices, offsets) in taps.indices.iter_mut().zip(&mut taps.offsets).take(taps.count) {
                    let (found, mut bytes) = (axis.find_group(next), [0; GROUP]);
                    for lane in 0..GROUP {
                        (bytes[lane], next[lane]) =
                            ((found[lane] as i32).wrapping_mul(stride), next[lane] + 1);
                    }
                    (indices.as_chunks_mut().0[group], offsets.as_chunks_mut().0[group]) = (found, bytes);
                }
            }
        }
        groups_of(lanes).for_each(|group| self.located |= 0xff << (GROUP * group));
    }

    /// Whether `starts` lead to all taps of the lanes that are not the border.
    fn has_only_starts(&self) -> bool {
        self.anchor.is_some() && self.inside != 0 && self.inside | self.border == Mask::MAX
    }

    /// Finds what [`gather`](Self::gather) needs.
    pub fn prepare_to_gather(&mut self, level: &Level<'_>) {
        if !self.has_only_starts() {
            self.locate(level, !self.border);
        }
    }

    /// Copies a part of one tap's texel in each lane, from the level that it was found in. Lanes that are the border
    /// get that of some texel.
    pub fn gather(&self, level: &Level<'_>, tap: [usize; 3], part: Part, bytes: &mut [u8]) {
        assert!((0..3).all(|axis| tap[axis] < self.axes[axis].count));
        let elements = level.elements();
        if let Some(anchor) = self.anchor.filter(|_| self.has_only_starts()) {
            let first =
                anchor + (0..3).map(|axis| tap[axis] as isize * elements.strides()[axis]).sum::<isize>();
            // SAFETY: each start has a box of taps after it.
            return unsafe { elements.gather(|lane| first + self.starts[lane] as isize, part, bytes) };
        }
        let mut offsets = [0; LANES];
        vectorized!(Self::offsets_of, self, level, tap, &mut offsets);
        // SAFETY: each offset is made of indices that are limited to their axes.
        unsafe { elements.gather(|lane| offsets[lane], part, bytes) };
    }

    #[inline(always)]
    fn offsets_of(&self, level: &Level<'_>, tap: [usize; 3], offsets: &mut Lanes<isize>) {
        let (size, strides) = (level.elements().size(), level.elements().strides());
        let [x, y, z] = array::from_fn(|axis| &self.axes[axis].indices[tap[axis]]);
        for (axis, indices) in
            [x, y, z, &self.layers].into_iter().enumerate().filter(|&(axis, _)| size[axis] > 1)
        {
            for (offset, &index) in offsets.iter_mut().zip(indices) {
                *offset += index.min(size[axis] as u32 - 1) as isize * strides[axis];
            }
        }
    }
}

fn range<T: Copy + Ord + Into<i64>>(lanes: &Lanes<T>) -> [i64; 2] {
    [lanes.iter().copied().fold(lanes[0], T::min).into(), lanes.iter().copied().fold(lanes[0], T::max).into()]
}

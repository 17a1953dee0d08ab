//! From taps to their places in memory.

use super::Taps;
use crate::addressing::Level;
use crate::elements::Part;
use crate::lanes::{Float, GROUP, LANES, Mask, groups_of};
use crate::simd::vectorized;

/// What has been worked out since the taps were found, so that further channels need not.
#[derive(Clone, Copy, Default)]
pub(super) struct Found {
    starts: bool,
    /// The lanes that have indices and offsets.
    located: Mask,
}

impl<R: Float> Taps<R> {
    /// Finds the `indices` of at least these lanes, in the level that the taps were found in.
    pub fn locate(&mut self, level: &Level<'_>, lanes: Mask) {
        if lanes & !self.found.located != 0 {
            vectorized!(Self::locate_inline, self, level, lanes);
        }
    }

    #[inline(always)]
    fn locate_inline(&mut self, level: &Level<'_>, lanes: Mask) {
        let (strides, [.., entries]) = (level.elements().strides(), level.elements().size());
        for group in groups_of(lanes & !self.found.located) {
            self.found.located |= 0xff << (GROUP * group);
            for (index, taps) in self.axes.iter_mut().enumerate() {
                let (mut next, mut layers) = (taps.first.as_chunks::<GROUP>().0[group], [0; GROUP]);
                if index == 2 && entries > 1 {
                    for (offset, &layer) in layers.iter_mut().zip(&self.layers.as_chunks::<GROUP>().0[group])
                    {
                        *offset = layer as isize * strides[3];
                    }
                }
                let Some(axis) = level.axes().get(index) else {
                    taps.offsets[0].as_chunks_mut().0[group] = layers;
                    continue;
                };
                for tap in 0..taps.count {
                    let (indices, mut offsets) = (axis.find_group(next), layers);
                    for lane in 0..GROUP {
                        offsets[lane] += indices[lane] as isize * strides[index];
                        next[lane] += 1;
                    }
                    taps.indices[tap].as_chunks_mut().0[group] = indices;
                    taps.offsets[tap].as_chunks_mut().0[group] = offsets;
                }
            }
        }
    }

    /// Finds the `starts` of some lanes, in groups that have one inside, and the `offsets` of others.
    #[cfg(target_arch = "x86_64")]
    pub(super) fn find_offsets(&mut self, level: &Level<'_>, inside: Mask, others: Mask) {
        if inside != 0 && !self.found.starts {
            vectorized!(Self::find_starts, &mut *self, level);
        }
        self.locate(level, others);
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn find_starts(&mut self, level: &Level<'_>) {
        let strides = level.elements().strides();
        for (start, &layer) in self.starts.iter_mut().zip(&self.layers) {
            *start = layer as isize * strides[3];
        }
        for ((taps, axis), stride) in self.axes.iter().zip(level.axes()).zip(strides) {
            // This limit keeps the reads of the other lanes within the level.
            let (origin, last) = (axis.direct().start as i32, axis.stored as u32 - taps.count as u32);
            for (start, first) in self.starts.iter_mut().zip(&taps.first) {
                *start += (first.wrapping_sub(origin) as u32).min(last) as isize * stride;
            }
        }
        self.found.starts = true;
    }

    /// Copies a part of one tap's texel in each lane that has been located, in the level that it was found in.
    pub fn gather(&self, level: &Level<'_>, [i, j, k]: [usize; 3], part: Part, bytes: &mut [u8]) {
        let ([x, y, z], mut offsets) = (&self.axes, [0; LANES]);
        assert!(i < x.count && j < y.count && k < z.count);
        for group in groups_of(self.found.located) {
            for lane in GROUP * group..GROUP * (group + 1) {
                offsets[lane] = x.offsets[i][lane] + y.offsets[j][lane] + z.offsets[k][lane];
            }
        }
        // SAFETY: each offset is 0, or made of indices that are limited to their axes.
        unsafe { level.elements().gather(&offsets, part, bytes) };
    }
}

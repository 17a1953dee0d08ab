//! Dealing the texels of a target out to lanes.

use std::array;

use crate::lanes::{LANES, Lanes, Mask};

/// The x, y, z and batch entry of a texel, or a size along those four axes.
pub type Index = [usize; 4];

/// The shape of a tile of about so many `texels`: `start`, cut to a box of `size` and then grown along x, y, z and the batch.
pub fn tile_shape(size: Index, start: Index, texels: usize) -> Index {
    let mut shape: Index = array::from_fn(|axis| start[axis].min(size[axis]));
    for axis in 0..4 {
        let times = (texels / shape.iter().product::<usize>()).max(1);
        shape[axis] = (shape[axis] * times).min(size[axis]);
    }
    shape
}

/// A box with a texel for each lane, x fastest. Its sides are powers of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PatchShape {
    /// Where each axis starts in the bits of a lane's number, and where the last one ends.
    bits: [u32; 5],
}

impl PatchShape {
    /// A shape that covers a box of `size` with few idle lanes, and is otherwise as wide as it can be.
    pub fn new(size: Index) -> Self {
        let mut left = LANES.ilog2();
        let mut sides = [0; 4];
        for (side, length) in sides.iter_mut().zip(size) {
            let fits = |side: &u32| length.next_multiple_of(1 << side) <= length + length / 6;
            *side = (0..=left).rev().find(fits).unwrap_or(0);
            left -= *side;
        }
        for (side, length) in sides.iter_mut().zip(size) {
            let more = left.min(length.next_power_of_two().ilog2() - *side);
            (*side, left) = (*side + more, left - more);
        }
        sides[0] += left;
        Self { bits: array::from_fn(|axis| sides[..axis].iter().sum()) }
    }

    /// Its length along each axis.
    #[inline(always)]
    pub fn sides(&self) -> Index {
        array::from_fn(|axis| 1 << (self.bits[axis + 1] - self.bits[axis]))
    }

    /// How many lanes lie between two neighbours along an axis.
    #[inline(always)]
    pub fn stride(&self, axis: usize) -> usize {
        1 << self.bits[axis]
    }

    /// How far a lane's texel is from the first, along an axis.
    #[inline(always)]
    pub fn offset(&self, lane: usize, axis: usize) -> u32 {
        (lane as u32 & ((1 << self.bits[axis + 1]) - 1)) >> self.bits[axis]
    }

    /// The patches that cover a box, x fastest.
    #[inline]
    pub fn cover(self, start: Index, size: Index) -> impl Iterator<Item = Patch> {
        let (sides, mut at, mut done) = (self.sides(), [0; 4], false);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let mut patch = (!done).then_some(Patch { start, size, shape: self })?;
                done = true;
                for axis in 0..4 {
                    (patch.start[axis], patch.size[axis]) =
                        (start[axis] + at[axis], sides[axis].min(size[axis] - at[axis]));
                    // `done` is what is carried from one axis to the next.
                    if done {
                        done = at[axis] + sides[axis] >= size[axis];
                        at[axis] = if done { 0 } else { at[axis] + sides[axis] };
                    }
                }
                Some(patch)
            },
        )
    }
}

/// The texels of a target that are computed together. Where `size` falls short of the shape, lanes are idle.
#[derive(Clone, Copy, Debug)]
pub struct Patch {
    pub start: Index,
    pub size: Index,
    pub shape: PatchShape,
}

impl Patch {
    /// Calls `work` with the first texel and the first lane of each row.
    #[inline(always)]
    pub fn for_rows(&self, mut work: impl FnMut(Index, usize)) {
        let ([left, top, front, first], shape) = (self.start, &self.shape);
        for entry in 0..self.size[3] {
            for z in 0..self.size[2] {
                for y in 0..self.size[1] {
                    let lane = y * shape.stride(1) + z * shape.stride(2) + entry * shape.stride(3);
                    work([left, top + y, front + z, first + entry], lane);
                }
            }
        }
    }

    /// The lanes that have no texel.
    #[inline]
    pub fn idle(&self) -> Mask {
        if self.size.iter().product::<usize>() == LANES {
            return 0;
        }
        let mut idle = Mask::MAX;
        self.for_rows(|_, lane| idle &= !((Mask::MAX >> (LANES - self.size[0])) << lane));
        idle
    }

    /// The index of each lane's texel along an axis, plus `origin`. Idle lanes get some index.
    #[inline(always)]
    pub fn indices(&self, axis: usize, origin: u32, indices: &mut Lanes<u32>) {
        if self.size[axis] == 1 {
            return indices.fill(self.start[axis] as u32 + origin);
        }
        for (lane, index) in indices.iter_mut().enumerate() {
            *index = self.start[axis] as u32 + origin + self.shape.offset(lane, axis);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patches_cover_each_texel_once_with_few_idle_lanes() {
        for size in
            [[1, 1, 1, 1], [181, 21, 3, 1], [2, 2, 500, 1], [1, 1, 1, 999], [37, 3, 2, 5], [700, 1, 1, 1]]
        {
            let (count, shape) = (size.iter().product::<usize>(), PatchShape::new(size));
            let mut visits = vec![0; count];
            for patch in shape.cover([0; 4], size) {
                for lane in crate::lanes::lanes_of(!patch.idle()) {
                    let at = |axis: usize| patch.start[axis] + shape.offset(lane, axis) as usize;
                    visits[(0..4).rev().fold(0, |flat, axis| flat * size[axis] + at(axis))] += 1;
                }
            }
            assert!(visits.iter().all(|&n| n == 1), "{size:?}");
            assert!(shape.cover([0; 4], size).count() <= 2 * count.div_ceil(LANES), "{size:?}");
        }
    }
}

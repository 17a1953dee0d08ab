//! Warps that only shift by whole texels, which are copies wherever the source lies.

use texelle_core::Filter;

use super::{Map, Warp};
use crate::codec::Codec;
use crate::grid::Grid;

/// Below this, a texel's centre is exact in an `f32`.
const EXACT: i64 = 1 << 23;

impl<'a> Warp<'a> {
    /// The corner of a box in a target of this size, and the texels of the source that have its very bits.
    pub(in crate::ops) fn shifted(&self, size: [usize; 3], target: &Codec) -> Option<([usize; 3], Grid<'a>)> {
        let (&Map::Affine(rows), image) = (&self.map, self.image) else { return None };
        let footprint = self.footprint([0; 3], [0.0; 3], 1.0);
        let (detail, level) = (footprint.detail, &image.levels[footprint.detail.levels.first as usize]);
        // At a texel's centre, these filters give it a weight of one, and skip its neighbours.
        let takes_one_tap = matches!(detail.filter, Filter::Nearest | Filter::Linear | Filter::CatmullRom)
            && (footprint.count, detail.levels.weights[1]) == (1, 0.0);
        let keeps_codes = image.codec.format == target.format && target.round_trips();
        if image.shape.is_cube() || !(self.copies_bits(target) || (takes_one_tap && keeps_codes)) {
            return None;
        }

        let (mut corner, mut source, mut count) = ([0; 3], [0; 3], [0; 3]);
        for (axis, ruler) in level.rulers.iter().enumerate() {
            let (origin, size) = (self.origin[axis] as i64, size[axis] as i64);
            let mut first_tap = origin;
            if axis < image.shape.dimensions() {
                let [steps @ .., shift] = rows[axis];
                let only_shifts = (0..3).all(|other| steps[other] == f32::from(other == axis))
                    && (ruler.scale, shift.fract()) == (1.0, 0.0)
                    && shift.abs() <= (EXACT - origin - size) as f32;
                first_tap += only_shifts.then_some(shift as i64)?;
            }
            let direct = ruler.direct();
            let taps = direct.start.max(first_tap)..direct.end.min(first_tap + size);
            count[axis] = (!taps.is_empty()).then(|| (taps.end - taps.start) as usize)?;
            (corner[axis], source[axis]) =
                ((taps.start - first_tap) as usize, (taps.start - direct.start) as usize);
        }
        Some((corner, level.grid.part(source, count)))
    }
}

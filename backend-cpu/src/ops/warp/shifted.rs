//! Warps that only shift by whole texels, which are copies wherever the source lies.

use texelle_core::backend::exact::Fixed;
use texelle_core::{Filter, Outside, Result};

use super::Aligned;
use crate::elements::ElementsMut;
use crate::ops::copy::copy;
use crate::patch::Index;

const ONE: Fixed = 1 << 64;

impl Aligned<'_> {
    /// Fills the box of a target that has the very bits of the source's texels, and gives its start and size.
    pub(super) fn copy_shifted(&self, to: &mut ElementsMut<'_>) -> Result<Option<(Index, Index)>> {
        let Some((start, size, source)) = self.shifted(to) else { return Ok(None) };
        let mut to = to.part(start, size);
        for entry in 0..size[3] {
            let Some((rows, to)) = self.rows(entry).zip(to.grid(entry)) else { return Ok(None) };
            copy(rows.grid.part(source, to.size()), to)?;
        }
        Ok(Some((start, size)))
    }

    /// The start and size of that box, and its start in the source.
    pub fn shifted(&self, to: &ElementsMut<'_>) -> Option<(Index, Index, [usize; 3])> {
        let (image, map) = (self.warp.image, self.warp.map);
        // At a texel's centre, these filters give it a weight of one, and skip its neighbours.
        let takes_one_tap =
            matches!(self.weights.filter, Filter::Nearest | Filter::Linear | Filter::CatmullRom);
        let keeps_codes = self.source.format == self.target.format && self.target.round_trips();
        // The levels of a chain share coordinates in `f32`.
        let exact = self.level_scale.is_none();
        if !(exact && (image.keeps_bits(to) || takes_one_tap && keeps_codes)) {
            return None;
        }

        let (mut start, mut size, mut source) = (to.start(), to.size(), [0; 3]);
        for (index, axis) in self.rows(0)?.axes.iter().enumerate() {
            let (row, mut first_tap) = (self.affine.rows[index], i64::from(map.mapping.origin[index]));
            if index < image.shape.dimensions() {
                first_tap += (row[index] == ONE && row[3] % ONE == 0).then_some((row[3] / ONE) as i64)?;
            }
            let (direct, length) = (axis.direct(), i64::from(axis.length));
            let free = if axis.outside == Outside::Extend { direct.clone() } else { 0..length };
            let end = direct.end.min(free.end).min(first_tap + size[index] as i64);
            let taps = direct.start.max(free.start).max(first_tap)..end;
            size[index] = (!taps.is_empty()).then(|| (taps.end - taps.start) as usize)?;
            (start[index], source[index]) =
                ((taps.start - first_tap) as usize, (taps.start - direct.start) as usize);
        }
        Some((start, size, source))
    }
}

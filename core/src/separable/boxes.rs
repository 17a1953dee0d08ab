//! Cuts a target into boxes, so that weights and the values between passes take bounded memory.

use std::ops::Range;

use super::{Method, Separable};

/// About the most weights that are made at once for an axis.
const MOST_WEIGHTS: u64 = 1 << 21;

impl Separable {
    /// The target in boxes whose weights may be held at once. It is one box unless an axis is very long.
    pub fn pieces(&self) -> impl Iterator<Item = [Range<u32>; 3]> + use<> {
        let steps = std::array::from_fn(|axis| {
            let (line, length) = (&self.lines[axis], self.size[axis]);
            let stored = u64::from(length) - line.steady_among(&self.rows(axis, 0..length)).len() as u64;
            let most = (MOST_WEIGHTS / (line.taps() + 1)).max(1);
            if stored <= most { length } else { most as u32 }
        });
        Self::boxes(self.size.map(|length| 0..length), steps)
    }

    /// A box in smaller ones of the size `steps`, with x fastest.
    pub fn boxes(whole: [Range<u32>; 3], steps: [u32; 3]) -> impl Iterator<Item = [Range<u32>; 3]> {
        let [x, y, z] = std::array::from_fn(|axis| Self::parts(whole[axis].clone(), steps[axis]));
        z.flat_map(move |z| {
            let x = x.clone();
            y.clone().flat_map(move |y| {
                let z = z.clone();
                x.clone().map(move |x| [x, y.clone(), z.clone()])
            })
        })
    }

    /// A range in parts of the length `step`.
    pub fn parts(whole: Range<u32>, step: u32) -> impl Iterator<Item = Range<u32>> + Clone {
        let end = whole.end;
        whole.step_by(step.max(1) as usize).map(move |start| start..end.min(start.saturating_add(step)))
    }

    /// About the size of a box of outputs before each pass, and after the last.
    pub fn stages(&self, size: [u32; 3]) -> impl Iterator<Item = [u32; 3]> + use<> {
        let read = std::array::from_fn(|axis| {
            let line = &self.lines[axis];
            let read = f64::from(size[axis].saturating_sub(1)) * line.scale() + line.taps() as f64;
            (read.ceil() as u32).min(line.columns())
        });
        let after = self.passes().scan(read, move |stage, axis| {
            stage[axis] = size[axis];
            Some(*stage)
        });
        std::iter::once(read).chain(after)
    }

    /// About the work for one channel of a box of outputs, in taps. Moving a value counts as four, and loading it from
    /// the source as twelve.
    pub fn work(&self, size: [u32; 3]) -> f64 {
        let count = |size: [u32; 3]| size.into_iter().map(f64::from).product::<f64>();
        if matches!(self.method, Method::Move | Method::Vote) {
            return 16.0 * count(size);
        }
        let taps = std::iter::once(8).chain(self.passes().map(|axis| self.lines[axis].taps()));
        self.stages(size).zip(taps).map(|(stage, taps)| count(stage) * (taps + 4) as f64).sum()
    }

    /// The size of the boxes to cut one of `size` into, so that `fits` holds for them, or they are single texels.
    ///
    /// Boxes compute what lies at their rims twice, so each cut is along the axis where that costs the least. Their
    /// sides stay multiples of `grain` while they can.
    pub fn cut(&self, size: [u32; 3], grain: [u32; 3], fits: impl Fn([u32; 3]) -> bool) -> [u32; 3] {
        let cost = |part: [u32; 3]| {
            (0..3).fold(self.work(part), |work, axis| work * f64::from(size[axis]) / f64::from(part[axis]))
        };
        let mut part = size;
        for grain in [grain, [1; 3]] {
            while !fits(part) {
                let halved = (0..3).rev().filter(|&axis| part[axis] > grain[axis]).map(|axis| {
                    let mut halved = part;
                    halved[axis] = part[axis].div_ceil(2).next_multiple_of(grain[axis]);
                    // Long rows are quicker in every other way.
                    (cost(halved) * if axis == 0 { 1.1 } else { 1.0 }, halved)
                });
                let Some((_, best)) = halved.min_by(|a, b| a.0.total_cmp(&b.0)) else { break };
                part = best;
            }
        }
        part
    }

    /// Widens the boxes of a [`cut`](Self::cut), which only halves, so that `size` takes the fewest that fit.
    pub fn widen(
        part: [u32; 3],
        size: [u32; 3],
        grain: [u32; 3],
        fits: impl Fn([u32; 3]) -> bool,
    ) -> [u32; 3] {
        (0..3).fold(part, |part, axis| {
            let count = size[axis].div_ceil(part[axis]);
            let mut wider = (count / 2 + 1..count).map(|count| {
                let mut wider = part;
                wider[axis] = size[axis].div_ceil(count).next_multiple_of(grain[axis]);
                wider
            });
            wider.find(|&wider| fits(wider)).unwrap_or(part)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_widen_to_the_fewest_that_fit() {
        let widened = |part, slices| Separable::widen(part, [536; 3], [32, 8, 8], |[.., z]| z <= slices);
        assert_eq!(widened([536, 536, 72], 128), [536, 536, 112]);
        assert_eq!(widened([536, 536, 72], 72), [536, 536, 72]);
        assert_eq!(widened([536, 536, 3], 3), [536, 536, 3]);
    }
}

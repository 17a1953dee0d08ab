//! Where each output texel of a warp samples.

use std::array::from_fn;

use texelle_core::Transform;
use texelle_core::backend::Fetch;

use super::{Allowed, Image, Interval, Oracle, Probe};

/// A warp's map.
pub enum Warp {
    Matrix(Transform),
    Field(Image),
}

impl Warp {
    /// What the texel at `index` of a target with `axes` dimensions may be given to store.
    pub fn value(&self, oracle: &Oracle<'_>, index: [u32; 3], axes: usize) -> Allowed {
        self.probe(oracle.image, index, axes)
            .map_or(oracle.border().allowed(), |probe| oracle.fetch(&probe, Fetch::Value))
    }

    pub fn explain(&self, oracle: &Oracle<'_>, index: [u32; 3], axes: usize) -> String {
        let map = match self {
            Self::Matrix(matrix) => format!("matrix {:?}", matrix.rows()),
            Self::Field(field) => {
                format!("displacement {:?}", field.levels[0].get(index.map(i64::from)).value)
            }
        };
        let probe = self.probe(oracle.image, index, axes);
        map + "\n"
            + &probe
                .map_or("w is not positive: the border".into(), |probe| oracle.explain(&probe, Fetch::Value))
    }

    /// The point that the texel samples, or `None` behind a projective map's horizon.
    fn probe(&self, source: &Image, index: [u32; 3], axes: usize) -> Option<Probe> {
        let centre = index.map(|i| Interval::of(f64::from(i) + 0.5).rounded());
        let (at, gradients) = match self {
            Self::Matrix(matrix) => through_matrix(matrix, centre)?,
            Self::Field(field) => through_field(field, index, centre),
        };
        let own = |vector: [Interval; 3]| {
            from_fn(|r| if r < source.shape.dimensions() { vector[r] } else { Interval::of(0) })
        };
        let gradients = gradients.into_iter().take(if source.levels.len() > 1 { axes } else { 0 }).map(own);
        Some(Probe { at: own(at), layer: index[2].into(), lod: 0.0, gradients: gradients.collect() })
    }
}

/// A position, and its gradient along each of the target's axes.
type Jet = ([Interval; 3], [[Interval; 3]; 3]);

fn through_matrix(matrix: &Transform, [x, y, z]: [Interval; 3]) -> Option<Jet> {
    let m = matrix.rows().map(|row| row.map(|m| Interval::of(m as f32)));
    let [at @ .., w] = m.map(|row| row[0].fma(x, row[1].fma(y, row[2].fma(z, row[3]))));
    if matrix.is_affine() {
        return Some((at, from_fn(|a| from_fn(|r| m[r][a]))));
    }
    let at = at.map(|p| p.over(w));
    (w.hi > 0.0).then(|| (at, from_fn(|a| from_fn(|r| (-at[r]).fma(m[3][a], m[r][a]).over(w)))))
}

fn through_field(field: &Image, index: [u32; 3], centre: [Interval; 3]) -> Jet {
    let level = &field.levels[0];
    let shift = |index: [u32; 3]| level.get(index.map(i64::from)).allowed();
    let gradient = |a: usize| {
        let (mut before, mut after) = (index, index);
        after[a] = (index[a] + 1).min(level.size[a] - 1);
        before[a] = after[a].saturating_sub(1);
        let change = |r: usize| {
            if before == after { Interval::of(0) } else { (shift(after)[r] - shift(before)[r]).rounded() }
        };
        from_fn(|r| (change(r) + Interval::of(u8::from(r == a))).rounded())
    };
    (from_fn(|r| (centre[r] + shift(index)[r]).rounded()), from_fn(gradient))
}

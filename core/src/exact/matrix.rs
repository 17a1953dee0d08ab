//! From a target's texel to a position in the source, through a matrix.

use std::array::from_fn;

use super::{Fixed, Knots, Position, Real};
use crate::Coordinates;

/// A warp's matrix, with what its coordinates mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matrix {
    /// Rows x, y, z and w, on (x, y, z, 1). Those of axes that the source lacks are zero.
    pub rows: [[f64; 4]; 4],
    /// What it takes and gives.
    pub coordinates: Coordinates,
    /// The size of the source.
    pub source: [u32; 3],
    /// The size of the target, which texel coordinates and indices have no use for.
    pub target: [u32; 3],
}

/// An affine map between indices, in integers: exact sums do not depend on their order, or on where a tile starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Affine {
    /// For each axis of the source: its step for each axis of the target, and its index at the target's texel 0.
    pub rows: [[Fixed; 4]; 3],
}

impl Affine {
    /// The source's index on one axis, for a texel of the whole target.
    #[inline(always)]
    pub fn index(&self, axis: usize, texel: [u32; 3]) -> Fixed {
        let row = &self.rows[axis];
        (0..3).map(|a| row[a] * Fixed::from(texel[a])).sum::<Fixed>() + row[3]
    }
}

/// `value` in fixed point, rounded towards zero, if its magnitude is under `2^bits`.
fn fixed(value: f64, bits: u32) -> Option<Fixed> {
    (value.abs() < (1u64 << bits) as f64).then_some((value * (1u128 << 64) as f64) as Fixed)
}

impl Matrix {
    /// Its exact form, unless it is projective, or so wild that a sum could overflow.
    pub fn affine(&self) -> Option<Affine> {
        if self.rows[3] != [0.0, 0.0, 0.0, 1.0] {
            return None;
        }
        let mut rows = [[0; 4]; 3];
        for ((row, given), length) in rows.iter_mut().zip(self.rows).zip(self.source) {
            // Twice the scale and the offset are whole numbers. Each division rounds towards zero.
            let (scale, offset) = self.coordinates.to_index(length);
            let (scale, offset) = ((2.0 * scale) as Fixed, (2.0 * offset) as Fixed);
            let most = if scale == 2 { 56 } else { 24 };
            let mut start = fixed(given[3], most)? * scale + (offset << 64);
            for axis in 0..3 {
                let [step, first, divisor] = self.coordinates.of_index(self.target[axis]).map(Fixed::from);
                let unit = fixed(given[axis], 24)? * scale / divisor;
                row[axis] = Some(unit * step / 2).filter(|step| step.abs() < 1 << (64 + 24))?;
                start += unit * first;
            }
            row[3] = start / 2;
        }
        Some(Affine { rows })
    }

    /// Its form in floats, for when it has no exact one.
    pub fn rounded<R: Real>(&self) -> Projective<R> {
        let ratio = |n: i64, divisor: i64| R::of(n as f64) / R::of(divisor as f64);
        Projective {
            rows: self.rows.map(|row| row.map(R::of)),
            of_index: self.target.map(|length| {
                let [step, first, divisor] = self.coordinates.of_index(length);
                [ratio(step, divisor), ratio(first, divisor)]
            }),
            to_texels: self.source.map(|length| {
                let (scale, offset) = self.coordinates.to_index(length);
                [R::of(scale), R::of(offset + 0.5)]
            }),
        }
    }
}

/// A matrix in floats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projective<R> {
    /// Rows x, y, z and w.
    pub rows: [[R; 4]; 4],
    /// For each axis of the target, the scale and offset from an index to a coordinate.
    pub of_index: [[R; 2]; 3],
    /// For each axis of the source, the scale and offset from a coordinate to a texel coordinate.
    pub to_texels: [[R; 2]; 3],
}

impl<R: Real> Projective<R> {
    /// The coordinates of the centre of a texel of the whole target.
    #[inline(always)]
    pub fn centre(&self, texel: [u32; 3]) -> [R; 3] {
        from_fn(|axis| R::of(texel[axis].into()).mul_add(self.of_index[axis][0], self.of_index[axis][1]))
    }

    /// A row's product with a centre, and the same product of magnitudes, which bounds its rounding.
    #[inline(always)]
    pub fn product(&self, row: usize, centre: [R; 3]) -> (R, R) {
        let dot = |m: [R; 4], [x, y, z]: [R; 3]| m[0].mul_add(x, m[1].mul_add(y, m[2].mul_add(z, m[3])));
        (dot(self.rows[row], centre), dot(self.rows[row].map(R::abs), centre.map(R::abs)))
    }

    /// The texel coordinate that a centre maps to on one axis; `None` unless w is positive.
    ///
    /// One that is within its own rounding of a texel's centre or edge is put there.
    #[inline(always)]
    pub fn texel_coordinate(&self, axis: usize, centre: [R; 3]) -> Option<R> {
        let ((n, n_size), (w, w_size)) = (self.product(axis, centre), self.product(3, centre));
        let [scale, offset] = self.to_texels[axis];
        let x = (n / w).mul_add(scale, offset);
        let nearest = (x + x).round_ties_even() * R::of(0.5);
        let rounding = ((n / w).abs().mul_add(w_size, n_size) * scale) * (R::EPSILON + R::EPSILON);
        (w > R::of(0.0)).then_some(if (x - nearest).abs() * w <= rounding { nearest } else { x })
    }

    /// The same as a position.
    #[inline(always)]
    pub fn position(&self, axis: usize, centre: [R; 3], knots: Knots) -> Option<Position<R>> {
        self.texel_coordinate(axis, centre).map(|x| Position::of_coordinate(x, Coordinates::Texels, 0, knots))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Transform;

    #[test]
    fn the_identity_finds_every_centre_in_all_coordinates() {
        use Coordinates::*;
        let size = [10_000_019, 7, 1];
        for coordinates in [Texels, Indices, Normalized, Signed, SignedCentres] {
            let matrix = Matrix { rows: Transform::IDENTITY.rows(), coordinates, source: size, target: size };
            for texel in [[0, 0, 0], [8_388_609, 3, 0], [10_000_018, 6, 0]] {
                for axis in 0..3 {
                    let position =
                        Position::of_fixed(matrix.affine().unwrap().index(axis, texel), Knots::Centres);
                    assert_eq!(
                        position,
                        Position { texel: texel[axis] as i32, fraction: 0f64 },
                        "{coordinates:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_wild_matrix_has_no_exact_form() {
        for scale in [1e10, f64::NAN, f64::INFINITY] {
            let rows = Transform::scale([scale; 3]).rows();
            assert_eq!(
                Matrix { rows, coordinates: Coordinates::Texels, source: [4; 3], target: [4; 3] }.affine(),
                None
            );
        }
    }
}

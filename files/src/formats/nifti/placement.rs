//! NIfTI's three ways to place a grid in the world: a matrix, a quaternion, and a bare spacing.

use super::header::{FORM_CODES, Header, PIXDIM, QFORM, SFORM, UNITS};
use crate::geometry::{Qform, cross, dot, millimetres, rotation};
use crate::{Geometry, Space};

/// Units 1, 2 and 3.
const UNIT_NAMES: [&str; 3] = ["m", "mm", "um"];

/// The sform if it is set, else the qform, else the spacing: the order that nibabel takes.
pub fn read(header: &Header) -> Geometry {
    let ([qform, sform], [handedness, pixdim @ ..]) = (header.get(FORM_CODES), header.get::<4>(PIXDIM));
    let spacing = pixdim.map(|step| if step == 0.0 { 1.0 } else { step.abs() });
    let unit = UNIT_NAMES
        .get((header.get::<1>(UNITS)[0] as usize & 7).wrapping_sub(1))
        .map(|&name| name.to_string());
    let coded =
        |geometry, code: f64| Geometry { reference: Some(code as u8), unit: unit.clone(), ..geometry };

    let [b, c, d, origin @ ..] = header.get::<6>(QFORM);
    // Rounding to f32 leaves a half turn with a vector slightly off unit length.
    let (axes, steps) =
        (rotation([b, c, d], 1e-7), [spacing[0], spacing[1], spacing[2].copysign(handedness)]);
    let turned = Geometry::new([0, 1, 2].map(|axis| axes[axis].map(|n| n * steps[axis])), origin, Space::Ras);
    let turned = (qform > 0.0).then(|| coded(turned, qform));
    // Some writers give the sform a code, and leave it empty.
    let rows = header.get::<12>(SFORM);
    if sform > 0.0 && rows != [0.0; 12] {
        let [x, y, z, origin] = [0, 1, 2, 3].map(|column| [0, 4, 8].map(|row| rows[row + column]));
        let qform = turned.filter(Geometry::is_finite).map_or(Qform::Absent, |own| Qform::Own(own.into()));
        return Geometry { qform, ..coded(Geometry::new([x, y, z], origin, Space::Ras), sform) };
    }
    turned.unwrap_or_else(|| coded(Geometry::from_spacing(spacing), 0.0))
}

pub fn write(geometry: &Geometry, header: &mut Header, notes: &mut Vec<String>) {
    let mut geometry = geometry.clone();
    if let Some(unit) = geometry.unit.clone() {
        // Of NIfTI's units, the longest that is no longer than this one, or else the shortest.
        let code = |length| UNIT_NAMES.iter().position(|name| millimetres(name) <= Some(length)).unwrap_or(2);
        match millimetres(&unit).map(code) {
            Some(index) => {
                header.set(UNITS, &[header.get::<1>(UNITS)[0] + index as f64 + 1.0]);
                geometry = geometry.in_unit(UNIT_NAMES[index]);
            }
            None => {
                notes.push(format!("NIfTI has no unit {unit:?}, so the lengths have none; NRRD keeps it"))
            }
        }
    }
    let turned = if let Qform::Own(own) = &geometry.qform { own } else { &geometry };
    let (rows, spacing) = (turned.affine(), turned.spacing());
    let [x, y, z] = [0, 1, 2].map(|axis| rows.map(|row| row[axis] / spacing[axis]));
    let handedness = if dot(cross(x, y), z) < 0.0 { -1.0 } else { 1.0 };
    header.set(PIXDIM, &[handedness, spacing[0], spacing[1], spacing[2]]);
    // A form would claim a left and a right that the scan never had, and readers would show it mirrored.
    if geometry.space == Space::Grid {
        if !geometry.is_spacing_alone() {
            notes.push(
                "it has no orientation, so NIfTI keeps its spacing alone; NRRD keeps its position too".into(),
            );
        }
        return;
    }
    if geometry.space == Space::Unnamed {
        notes.push("its space has no anatomical axes, but NIfTI takes them as right, front and top".into());
    }
    let code = |geometry: &Geometry| f64::from(geometry.reference.unwrap_or(1).max(1));
    header.set(SFORM, geometry.affine().as_flattened());
    header.set(FORM_CODES, &[0.0, code(&geometry)]);
    // A quaternion cannot shear, so a sheared grid has the matrix alone.
    if !turned.is_sheared() {
        header.set(QFORM, &[quaternion([x, y, z.map(|n| n * handedness)]), rows.map(|row| row[3])].concat());
        if geometry.qform != Qform::Absent {
            header.set(FORM_CODES, &[code(turned), code(&geometry)]);
        }
    }
}

/// The inverse of [`rotation`].
fn quaternion([x, y, z]: [[f64; 3]; 3]) -> [f64; 3] {
    // Row i is the quaternion times four times its part i. The row of the largest part is the most precise.
    let rows = [
        [1.0 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]],
        [y[2] - z[1], 1.0 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2]],
        [z[0] - x[2], x[1] + y[0], 1.0 - x[0] + y[1] - z[2], y[2] + z[1]],
        [x[1] - y[0], z[0] + x[2], y[2] + z[1], 1.0 - x[0] - y[1] + z[2]],
    ];
    let best = (0..4).max_by(|&i, &j| rows[i][i].total_cmp(&rows[j][j])).unwrap_or(0);
    let [a, vector @ ..] = rows[best];
    let length = (a * a + dot(vector, vector)).sqrt();
    vector.map(|n| n / length.copysign(a))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quaternions_survive_a_round_trip() {
        for vector in [[0.0; 3], [0.1, -0.2, 0.3], [0.9, 0.1, -0.2], [-0.1, -0.9, 0.2], [0.0, 0.6, 0.8]] {
            let back = quaternion(rotation(vector, 1e-7));
            assert!(
                back.iter().zip(vector).all(|(a, b)| (a - b).abs() < 1e-12),
                "{vector:?} became {back:?}"
            );
        }
    }
}

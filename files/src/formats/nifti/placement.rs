//! NIfTI's three ways to place a grid in the world: a matrix, a quaternion, and a bare spacing.

use super::header::{FORM_CODES, Header, PIXDIM, QFORM, SFORM, UNITS};
use crate::geometry::{cross, dot};
use crate::{Geometry, Space};

/// The spellings of units 1, 2 and 3.
const UNIT_NAMES: [&[&str]; 3] = [
    &["m", "meter", "meters", "metre", "metres"],
    &["mm", "millimeter", "millimeters", "millimetre", "millimetres"],
    &["um", "µm", "μm", "micron", "microns", "micrometer", "micrometers", "micrometre", "micrometres"],
];

/// The sform if it is set, else the qform, else the spacing: the order that nibabel takes.
pub fn read(header: &Header) -> Geometry {
    let ([qform, sform], [handedness, pixdim @ ..]) = (header.get(FORM_CODES), header.get::<4>(PIXDIM));
    let spacing = pixdim.map(|step| if step == 0.0 { 1.0 } else { step.abs() });
    let mut geometry = if sform > 0.0 {
        let rows = header.get::<12>(SFORM);
        let [x, y, z, origin] = [0, 1, 2, 3].map(|column| [0, 4, 8].map(|row| rows[row + column]));
        Geometry::new([x, y, z], origin, Space::Ras)
    } else if qform > 0.0 {
        let [b, c, d, origin @ ..] = header.get::<6>(QFORM);
        let steps = [spacing[0], spacing[1], spacing[2].copysign(handedness)];
        let axes = rotation([b, c, d]);
        Geometry::new([0, 1, 2].map(|axis| axes[axis].map(|n| n * steps[axis])), origin, Space::Ras)
    } else {
        Geometry::from_spacing(spacing)
    };
    geometry.reference = Some([sform, qform].into_iter().find(|&code| code > 0.0).unwrap_or(0.0) as u8);
    let unit = header.get::<1>(UNITS)[0] as usize & 7;
    geometry.unit = UNIT_NAMES.get(unit.wrapping_sub(1)).map(|names| names[0].into());
    geometry
}

pub fn write(geometry: &Geometry, header: &mut Header, notes: &mut Vec<String>) {
    if let Some(unit) = &geometry.unit {
        match UNIT_NAMES.iter().position(|names| names.contains(&&*unit.to_lowercase())) {
            Some(index) => header.set(UNITS, &[index as f64 + 1.0]),
            None => {
                notes.push(format!("NIfTI has no unit {unit:?}, so the lengths have none; NRRD keeps it"))
            }
        }
    }
    let (rows, spacing) = (geometry.affine(), geometry.spacing());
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
    let code = f64::from(geometry.reference.unwrap_or(1).max(1));
    header.set(SFORM, rows.as_flattened());
    header.set(FORM_CODES, &[0.0, code]);
    // A quaternion cannot shear, so a sheared grid has the matrix alone.
    if [dot(x, y), dot(y, z), dot(z, x)].iter().all(|cosine| cosine.abs() < 1e-4) {
        header.set(QFORM, &[quaternion([x, y, z.map(|n| n * handedness)]), rows.map(|row| row[3])].concat());
        header.set(FORM_CODES, &[code, code]);
    }
}

/// Where the unit quaternion with this vector part takes each axis.
fn rotation(vector: [f64; 3]) -> [[f64; 3]; 3] {
    let squared = dot(vector, vector);
    // Rounding to f32 leaves a half turn with a vector slightly off unit length.
    let (a, [b, c, d]) = if squared > 1.0 - 1e-7 {
        (0.0, vector.map(|n| n / squared.sqrt()))
    } else {
        ((1.0 - squared).sqrt(), vector)
    };
    [
        [a * a + b * b - c * c - d * d, 2.0 * (b * c + a * d), 2.0 * (b * d - a * c)],
        [2.0 * (b * c - a * d), a * a + c * c - b * b - d * d, 2.0 * (c * d + a * b)],
        [2.0 * (b * d + a * c), 2.0 * (c * d - a * b), a * a + d * d - b * b - c * c],
    ]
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
            let back = quaternion(rotation(vector));
            assert!(
                back.iter().zip(vector).all(|(a, b)| (a - b).abs() < 1e-12),
                "{vector:?} became {back:?}"
            );
        }
    }
}

//! Where a scan lies in the world.

use std::fmt::{self, Display};

use texelle_core::{Error, Extent, Result, Transform};

/// The position, spacing and orientation of a grid of texels.
///
/// The centre of texel (i, j, k) is at `origin + i·directions[0] + j·directions[1] + k·directions[2]`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Geometry {
    /// The step in the world from one texel to the next, along x, y and z.
    pub directions: [[f64; 3]; 3],
    /// The centre of the first texel.
    pub origin: [f64; 3],
    /// What the world's axes mean.
    pub space: Space,
    /// The unit of length, such as `mm`, if the file names one.
    pub unit: Option<String>,
    /// NIfTI's code for what the world is aligned to: 0 nothing, 1 the scanner, 2 another scan, 3 Talairach, 4 MNI.
    pub(crate) reference: Option<u8>,
    pub(crate) qform: Qform,
}

/// NIfTI's second place for a grid, beside the sform.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Qform {
    /// It is the first place.
    Same,
    /// The file has the sform alone.
    Absent,
    /// It is a place of its own, with its own code.
    Own(Box<Geometry>),
}

/// What the axes of the world mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Space {
    /// The grid's own axes: the file gives a spacing, and no orientation.
    Grid,
    /// A space with no anatomical meaning.
    Unnamed,
    /// To the patient's right, front and top, as in NIfTI.
    Ras,
    /// To the patient's left, front and top.
    Las,
    /// To the patient's left, back and top, as in DICOM and ITK.
    Lps,
}

impl Space {
    /// Its name, which for an anatomical space is NRRD's: `left-posterior-superior`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Grid => "grid",
            Self::Unnamed => "unnamed",
            Self::Ras => "right-anterior-superior",
            Self::Las => "left-anterior-superior",
            Self::Lps => "left-posterior-superior",
        }
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Geometry {
    /// A grid of any orientation.
    pub fn new(directions: [[f64; 3]; 3], origin: [f64; 3], space: Space) -> Self {
        Self { directions, origin, space, unit: None, reference: None, qform: Qform::Same }
    }

    /// A grid of which only the spacing is known.
    pub fn from_spacing([x, y, z]: [f64; 3]) -> Self {
        Self::new([[x, 0.0, 0.0], [0.0, y, 0.0], [0.0, 0.0, z]], [0.0; 3], Space::Grid)
    }

    /// The distance from one texel to the next, along x, y and z.
    pub fn spacing(&self) -> [f64; 3] {
        self.directions.map(|step| dot(step, step).sqrt())
    }

    /// The rows of the matrix from (i, j, k, 1) to the world, with an anatomical space turned into
    /// [`Space::Ras`]. It is nibabel's `affine` for a file that gives an orientation.
    pub fn affine(&self) -> [[f64; 4]; 3] {
        let signs = match self.space {
            Space::Las => [-1.0, 1.0, 1.0],
            Space::Lps => [-1.0, -1.0, 1.0],
            _ => [1.0; 3],
        };
        let [x, y, z] = self.directions;
        // Adding zero turns −0 into 0.
        std::array::from_fn(|row| [x, y, z, self.origin].map(|column| signs[row] * column[row] + 0.0))
    }

    /// The geometry of the output of a warp, such that what it shows stays where it was in the world.
    /// A projective warp has none, since its output is no even grid.
    pub fn warped(&self, transform: &Transform) -> Option<Self> {
        let rows = transform.rows();
        let step = |texels: [f64; 3]| [0, 1, 2].map(|row| dot(self.directions.map(|d| d[row]), texels));
        // Readers centre a NIfTI scan that is placed nowhere, so a resize leaves it in place without an origin.
        let resizes = (0..3)
            .all(|row| (0..4).all(|at| if at == row { rows[row][at] > 0.0 } else { rows[row][at] == 0.0 }));
        let unplaced = resizes && self.reference == Some(0) && self.is_spacing_alone();
        let shift =
            if unplaced { [0.0; 3] } else { step(transform.apply([0.5; 3]).map(|position| position - 0.5)) };
        let w = rows[3][3];
        (rows[3][..3] == [0.0; 3] && w > 0.0).then(|| Self {
            directions: [0, 1, 2].map(|axis| step([0, 1, 2].map(|row| rows[row][axis] / w))),
            origin: [0, 1, 2].map(|row| self.origin[row] + shift[row]),
            qform: match &self.qform {
                Qform::Own(own) => own.warped(transform).map_or(Qform::Absent, |own| Qform::Own(own.into())),
                other => other.clone(),
            },
            ..self.clone()
        })
    }

    /// The grid with exactly this spacing that best covers `extent` texels of this one, about the same centre: its
    /// extent, its geometry, and the map from its positions to this grid's. Axes that `extent` lacks stay as they are.
    ///
    /// It fails unless each spacing is positive and finite, or if an axis would be too long.
    pub fn respaced(&self, extent: Extent, spacing: [f64; 3]) -> Result<(Extent, Self, Transform)> {
        let (old, mut size, mut scale, mut shift) = (self.spacing(), extent.to_array(), [1.0; 3], [0.0; 3]);
        for axis in 0..extent.dimensions() {
            // A spacing that was stored as `f32` is no reason to resample.
            let same = agree_as_f32(spacing[axis], old[axis]);
            scale[axis] = if same { 1.0 } else { spacing[axis] / old[axis] };
            let length = (f64::from(size[axis]) / scale[axis]).round().max(1.0);
            if !(scale[axis].is_normal() && scale[axis] > 0.0 && length <= Extent::MAX_AXIS.into()) {
                let rule =
                    format_args!("does not suit an axis of {} texels, {} apart", size[axis], old[axis]);
                return Err(Error::invalid("change the spacing", "spacing", spacing[axis], rule));
            }
            shift[axis] = (f64::from(size[axis]) - length * scale[axis]) / 2.0;
            size[axis] = length as u32;
        }
        let map = Transform::scale(scale).then(Transform::translation(shift));
        let unplaced = self.reference == Some(0) && self.is_spacing_alone();
        let mut geometry =
            self.warped(&if unplaced { Transform::scale(scale) } else { map }).unwrap_or(self.clone());
        geometry.round_spacing(spacing);
        Ok((Extent::new(size, extent.dimensions()), geometry, map))
    }

    /// Gives exactly this spacing to each axis that has it but for rounding, in the qform too.
    fn round_spacing(&mut self, wanted: [f64; 3]) {
        let spacing = self.spacing();
        for axis in (0..3).filter(|&axis| agree_as_f32(spacing[axis], wanted[axis])) {
            self.directions[axis] = self.directions[axis].map(|part| part / spacing[axis] * wanted[axis]);
        }
        if let Qform::Own(own) = &mut self.qform {
            own.round_spacing(wanted);
        }
    }

    /// The map from positions in the grid, where texel i has its centre at i + 0.5, to the world as ITK has it:
    /// [`Space::Lps`], in millimetres if the unit is a known length. Like ITK, it takes the axes of a space without
    /// anatomy as they are.
    pub fn to_lps(&self) -> Transform {
        let Self { directions: [x, y, z], origin, .. } = self.in_lps().in_unit("mm");
        let rows = [0, 1, 2].map(|row| [x[row], y[row], z[row], origin[row]]);
        Transform::translation([-0.5; 3]).then(Transform::affine_3d(rows))
    }

    /// The place that ITK and ANTs see. It differs only for a NIfTI scan whose qform and sform differ: they take
    /// the qform, unless the sform is the scanner's and has no shear.
    pub fn as_itk_reads_it(&self) -> &Self {
        match &self.qform {
            Qform::Own(own) if self.has_two_places() && (self.reference != Some(1) || self.is_sheared()) => {
                own
            }
            _ => self,
        }
    }

    /// Whether it has a qform that places it elsewhere than its sform does.
    pub(crate) fn has_two_places(&self) -> bool {
        let Qform::Own(own) = &self.qform else { return false };
        // A quaternion in `f32` is this far off near a half turn.
        let tolerance = 1e-3 * self.spacing().into_iter().fold(0.0, f64::max);
        let (first, second) = (self.affine(), own.affine());
        first.as_flattened().iter().zip(second.as_flattened()).any(|(a, b)| (a - b).abs() > tolerance)
    }

    /// Whether its axes are not at right angles.
    pub fn is_sheared(&self) -> bool {
        let (steps, spacing) = (self.directions, self.spacing());
        let square = |a: usize, b: usize| dot(steps[a], steps[b]).abs() < 1e-4 * spacing[a] * spacing[b];
        !(square(0, 1) && square(1, 2) && square(2, 0))
    }

    /// The same place, with an anatomical space turned into [`Space::Lps`].
    pub(crate) fn in_lps(&self) -> Self {
        let signs = match self.space {
            Space::Ras => [-1.0, -1.0, 1.0],
            Space::Las => [1.0, -1.0, 1.0],
            _ => return self.clone(),
        };
        Self { space: Space::Lps, ..self.scaled(signs) }
    }

    /// The same place in another unit of length. One whose own unit is unknown stays as it is.
    pub(crate) fn in_unit(&self, unit: &str) -> Self {
        match self.unit.as_deref().and_then(millimetres).zip(millimetres(unit)) {
            Some((old, new)) => Self { unit: Some(unit.into()), ..self.scaled([old / new; 3]) },
            None => self.clone(),
        }
    }

    fn scaled(&self, factors: [f64; 3]) -> Self {
        let scale = |vector: [f64; 3]| [0, 1, 2].map(|row| vector[row] * factors[row] + 0.0);
        Self { directions: self.directions.map(scale), origin: scale(self.origin), ..self.clone() }
    }

    /// Whether the spacing tells all.
    pub(crate) fn is_spacing_alone(&self) -> bool {
        let plain = Self::from_spacing(self.spacing());
        (self.space, self.directions, self.origin) == (plain.space, plain.directions, plain.origin)
    }

    /// Gives a single slice without a thickness one of 1, and tells whether each axis of `extent` then has a step.
    pub(crate) fn give_depth(&mut self, extent: Extent) -> bool {
        let normal = cross(self.directions[0], self.directions[1]);
        if extent.depth() == 1 && self.directions[2] == [0.0; 3] && normal != [0.0; 3] {
            self.directions[2] = normal.map(|n| n / dot(normal, normal).sqrt());
        }
        !self.spacing()[..extent.dimensions()].contains(&0.0)
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.affine().as_flattened().iter().all(|number| number.is_finite())
    }
}

/// Whether two lengths differ by no more than storing their parts as `f32` could make them.
fn agree_as_f32(a: f64, b: f64) -> bool {
    (a / b - 1.0).abs() <= 4.0 * f64::from(f32::EPSILON)
}

/// The millimetres in a unit of length, as files spell it.
pub(crate) fn millimetres(unit: &str) -> Option<f64> {
    let name = unit.trim().to_lowercase().replace("metre", "meter");
    Some(match name.strip_suffix('s').filter(|stem| stem.len() > 4).unwrap_or(&name) {
        "m" | "meter" => 1e3,
        "in" | "inch" | "inche" => 25.4,
        "cm" | "centimeter" => 10.0,
        "mm" | "millimeter" => 1.0,
        "um" | "µm" | "μm" | "micron" | "micrometer" => 1e-3,
        "nm" | "nanometer" => 1e-6,
        "å" | "angstrom" => 1e-7,
        "pm" => 1e-9,
        _ => return None,
    })
}

/// Where the unit quaternion with this vector part takes each axis. It is a half turn if the vector's squared length
/// is within `slack` of 1.
pub(crate) fn rotation(vector: [f64; 3], slack: f64) -> [[f64; 3]; 3] {
    let squared = dot(vector, vector);
    let (a, [b, c, d]) = if squared > 1.0 - slack {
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

pub(crate) fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[cfg(test)]
mod tests {
    use texelle_core::Extent;

    use super::*;

    #[test]
    fn a_shrunk_grid_covers_the_same_box() {
        let scan = Geometry::new([[0.0, 2.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 3.0]], [10.0; 3], Space::Lps);
        let half = scan.warped(&Transform::resize(Extent::d3(8, 8, 8), Extent::d3(4, 2, 8))).unwrap();
        assert_eq!(half.spacing(), [4.0, 4.0, 3.0]);
        assert_eq!(half.origin, [11.5, 11.0, 10.0]);
        assert_eq!(half.affine()[0], [0.0, -4.0, 0.0, -11.5]);
    }

    #[test]
    fn a_homography_has_no_geometry() {
        let tilt = Transform::projective_2d([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.1, 0.0, 1.0]]);
        assert_eq!(Geometry::from_spacing([1.0; 3]).warped(&tilt), None);
    }
}

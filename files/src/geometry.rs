//! Where a scan lies in the world.

use std::fmt::{self, Display};

use texelle_core::Transform;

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
        Self { directions, origin, space, unit: None, reference: None }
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
            ..self.clone()
        })
    }

    /// Whether the spacing tells all.
    pub(crate) fn is_spacing_alone(&self) -> bool {
        let plain = Self::from_spacing(self.spacing());
        (self.space, self.directions, self.origin) == (plain.space, plain.directions, plain.origin)
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.affine().as_flattened().iter().all(|number| number.is_finite())
    }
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

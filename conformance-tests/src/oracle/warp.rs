//! Where each output texel of a warp samples.

use std::array::from_fn;

use texelle_core::backend::Fetch;
use texelle_core::{Coordinates, Filter, Precision, SamplerDesc, Transform};

use super::position::{self, from_texels, to_texels};
use super::{Allowed, Float, Image, Interval, Oracle, Probe};

/// A warp's map, for one entry of the target.
#[derive(Clone)]
pub struct Warp {
    pub matrix: Transform,
    pub field: Option<Image>,
    pub field_scale: f64,
    /// The filter of a coarse field, and the map to its texels.
    pub coarse: Option<(Filter, Transform)>,
    pub coordinates: Coordinates,
    pub origin: [u32; 3],
}

/// The target of a warp.
#[derive(Clone, Copy)]
pub struct Canvas {
    /// Its z counts depth, or else layers.
    pub size: [u32; 3],
    pub dimensions: usize,
}

/// Where a matrix takes a centre in real arithmetic, in the matrix's own coordinates.
struct Landing {
    at: [f64; 3],
    /// What `at` would be if no terms cancelled, which its rounding is in proportion to.
    bulk: [f64; 3],
    w: f64,
    w_bulk: f64,
}

impl Warp {
    pub fn matrix(matrix: Transform) -> Self {
        let coordinates = Coordinates::Texels;
        Self { matrix, field: None, field_scale: 1.0, coarse: None, coordinates, origin: [0; 3] }
    }

    /// What the texel at `index` of the target may be given to store.
    pub fn value(&self, oracle: &Oracle<'_>, index: [u32; 3], canvas: Canvas) -> Allowed {
        self.probe(oracle, index, canvas)
            .map_or(oracle.border().allowed(), |probe| oracle.fetch(&probe, Fetch::Value))
    }

    pub fn explain(&self, oracle: &Oracle<'_>, index: [u32; 3], canvas: Canvas) -> String {
        let mut map =
            format!("matrix {:?} in {:?}, origin {:?}", self.matrix.rows(), self.coordinates, self.origin);
        if let Some([x, y, z]) = self.displacement(oracle, index) {
            map += &format!("\nthen ({x}, {y}, {z}) texels on, by a field on the grid {:?}", self.coarse);
        }
        let probe = self.probe(oracle, index, canvas);
        map + "\n"
            + &probe
                .map_or("w is not positive: the border".into(), |probe| oracle.explain(&probe, Fetch::Value))
    }

    /// The point that the texel samples, or `None` behind a projective map's horizon.
    fn probe(&self, oracle: &Oracle<'_>, index: [u32; 3], canvas: Canvas) -> Option<Probe> {
        let (source, landing) = (oracle.image, self.landing(index, canvas.size));
        let hardware = oracle.sampler.precision == Precision::Hardware;
        let in_floats = hardware || !self.matrix.is_affine();
        // The entries and the centre are rounded, as is each step, and the result may be moved to a centre or edge.
        let doubt = 16.0 * if in_floats { oracle.positions } else { Float::Double }.rounding();
        let w =
            Interval::of(landing.w).widen(if self.matrix.is_affine() { 0.0 } else { doubt * landing.w_bulk });
        if w.hi <= 0.0 {
            return None;
        }

        let (shift, whole) = (self.displacement(oracle, index), oracle.keeps_whole_texels());
        let own = |vector: [Interval; 3]| {
            from_fn(|r| if r < source.shape.dimensions() { vector[r] } else { Interval::of(0) })
        };
        let at = own(from_fn(|r| {
            let (scale, offset) = to_texels(self.coordinates, source.length(0, r));
            let x = Interval::of(landing.at[r] * scale + offset)
                .widen(doubt * (landing.bulk[r] * scale + offset));
            let x = if in_floats { x } else { x.map(|x| as_fixed_point(x, oracle.positions)) };
            let x = position::sum(x, shift.map_or(Interval::of(0), |shift| shift[r]), oracle.positions);
            let half = Interval::of(0.5);
            match whole {
                _ if w.lo <= 0.0 => Interval::ANY,
                true => x,
                false => ((x - half).rounded() + half).rounded(),
            }
        }));

        let gradient = |a: usize| {
            let of_field = self.change_of_field(oracle, index, canvas.size, a);
            own(from_fn(|r| (self.slope(oracle, &landing, w, canvas, [r, a]) + of_field[r]).rounded()))
        };
        let gradients =
            (0..if source.levels.len() > 1 { canvas.dimensions } else { 0 }).map(gradient).collect();
        let layer = (index[2] + self.origin[2]).into();
        Some(Probe { layer, gradients, whole, ..Probe::at(at) })
    }

    fn landing(&self, index: [u32; 3], size: [u32; 3]) -> Landing {
        let centre: [f64; 3] = from_fn(|a| {
            from_texels(self.coordinates, size[a].into(), f64::from(index[a] + self.origin[a]) + 0.5)
        });
        let product = |row: [f64; 4]| {
            let terms = |(sum, bulk): (f64, f64), a: usize| {
                (sum + row[a] * centre[a], bulk + row[a].abs() * centre[a].abs().max(1.0))
            };
            (0..3).fold((row[3], row[3].abs()), terms)
        };
        let [rows @ .., (w, w_bulk)] = self.matrix.rows().map(product);
        let from_w = if self.matrix.is_affine() { 0.0 } else { w_bulk / w.abs() };
        let bulk = rows.map(|(n, bulk)| (bulk + n.abs() * from_w) / w.abs());
        Landing { at: rows.map(|(n, _)| n / w), bulk, w, w_bulk }
    }

    /// How many texels the matrix moves along the source's axis `r`, for one along the target's axis `a`.
    fn slope(
        &self,
        oracle: &Oracle<'_>,
        landing: &Landing,
        w: Interval,
        canvas: Canvas,
        [r, a]: [usize; 2],
    ) -> Interval {
        let m = self.matrix.rows().map(|row| Interval::of(row[a]).rounded());
        let at = Interval::of(landing.at[r]).widen(16.0 * Float::Single.rounding() * landing.bulk[r]);
        let slope = if self.matrix.is_affine() { m[r] } else { (-at).fma(m[3], m[r]).over(w) };
        let [from, to] =
            [oracle.image.length(0, r), canvas.size[a].into()].map(|n| to_texels(self.coordinates, n).0);
        let roundings = if [from, to] == [1.0; 2] { 0.0 } else { 4.0 };
        (slope * Interval::of(from / to.max(0.5))).widen_relative(roundings * Float::Single.rounding())
    }

    /// The field's displacement of a texel of the target, in texels of the source.
    fn displacement(&self, oracle: &Oracle<'_>, index: [u32; 3]) -> Option<[Interval; 3]> {
        let (field, float) = (self.field.as_ref()?, oracle.positions);
        let shift = match self.coarse {
            None => field.levels[0].get(index.map(i64::from)).allowed(),
            Some((filter, to_field)) => {
                let precision = if float == Float::Double { Precision::Double } else { Precision::Exact };
                let sampled = Oracle::new(field, &SamplerDesc::new(filter).precision(precision));
                // A tile holds its own layers of a field, and all of its other axes.
                let origin = from_fn(|a| if a == 2 && field.shape.is_array() { 0 } else { self.origin[a] });
                Self { origin, ..Self::matrix(to_field) }.value(
                    &sampled,
                    index,
                    Canvas { size: [1; 3], dimensions: 3 },
                )
            }
        };
        Some(from_fn(|r| {
            let (scale, _) = to_texels(self.coordinates, oracle.image.length(0, r));
            float.round(shift[r] * float.round(Interval::of(self.field_scale * scale)))
        }))
    }

    /// How the displacement changes from this texel to the next along an axis, or from the one before to the last.
    fn change_of_field(
        &self,
        oracle: &Oracle<'_>,
        index: [u32; 3],
        size: [u32; 3],
        a: usize,
    ) -> [Interval; 3] {
        let (mut before, mut after) = (index, index);
        after[a] = (index[a] + 1).min(size[a] - 1);
        before[a] = after[a].saturating_sub(1);
        match [before, after].map(|index| self.displacement(oracle, index)) {
            [Some(first), Some(second)] if before != after => from_fn(|r| (second[r] - first[r]).rounded()),
            _ => [Interval::of(0); 3],
        }
    }
}

/// What an affine map's position is taken as. A matrix of `f64`s puts a centre or an edge a hair beside itself, so
/// it is rounded to an `f32` fraction's 24 bits, or else moved to one that is within 2⁻²⁸.
fn as_fixed_point(x: f64, float: Float) -> f64 {
    let nearest = |step: f64| (x / step + 0.5).floor() * step;
    match float {
        Float::Single => nearest(float.rounding()),
        Float::Double if (x - nearest(0.5)).abs() < 1.0 / f64::from(1 << 28) => nearest(0.5),
        Float::Double => x,
    }
}

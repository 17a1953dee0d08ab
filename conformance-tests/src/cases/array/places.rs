//! Where a target's texels sample: points and maps, on the device and for the oracle.

use std::array::from_fn;
use std::fmt::{self, Display};

use itertools::Itertools;
use texelle_core::backend::{Fetch, Lod};
use texelle_core::*;

use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::position::{from_texels, to_texels};
use crate::oracle::{Allowed, Canvas, Float, Image, Interval, Oracle, Probe, Warp, scalar};
use crate::trial::Trial;

/// A kind of points or map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Points,
    /// Points, at which a derivative of any orders is fetched.
    Derivative,
    /// Affine matrices from the host.
    Affine,
    /// Affine matrices in an array.
    Matrices,
    /// Matrices with a row for w, from the host or in an array.
    Projective,
    /// A field alone, or scaled and after matrices.
    Field,
    /// A field on a grid of its own, scaled and after matrices.
    Coarse,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Points,
        Self::Derivative,
        Self::Affine,
        Self::Matrices,
        Self::Projective,
        Self::Field,
        Self::Coarse,
    ];
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// What stays the same throughout a case, since a backend may compile a kernel for it.
pub struct Habits {
    kind: Kind,
    fetch: Fetch,
    /// The type of the points, the field and the matrices.
    scalar: Scalar,
    matrices_on_device: bool,
    field_in_texels: bool,
    coarse_filter: Filter,
}

impl Habits {
    pub fn new(rng: &mut Rng, kind: Kind, dimensions: usize) -> Self {
        use Scalar::*;
        let scalar = rng.pick(&[F32, F32, F32, F32, F64, F64, F16, Bf16]);
        let orders = random_orders(rng, dimensions);
        Self {
            kind,
            fetch: if kind == Kind::Derivative { Fetch::Derivative(orders) } else { Fetch::Value },
            scalar,
            matrices_on_device: kind == Kind::Matrices || kind != Kind::Affine && rng.one_in(3),
            field_in_texels: format_of(scalar, 1).is_some() && rng.one_in(3),
            coarse_filter: rng.pick(&[Filter::Linear, Filter::BSpline, Filter::BSpline, Filter::Quadratic]),
        }
    }

    /// The same with `f32` positions, which every device takes.
    pub fn in_singles(self) -> Self {
        Self { scalar: Scalar::F32, ..self }
    }

    fn has_points(&self) -> bool {
        matches!(self.kind, Kind::Points | Kind::Derivative)
    }
}

/// The points or the map of one call.
pub struct Places {
    fetch: Fetch,
    coordinates: Coordinates,
    extent: Extent,
    /// Whether the target's entries are the layers of texels.
    layered: bool,
    points: Option<Stored>,
    /// The map of each entry, or one for all.
    warps: Vec<Warp>,
    /// Matrices on the device, and whether x is last in them.
    matrices: Option<(Stored, bool)>,
    transforms: Vec<Transform>,
    field: Option<Stored>,
}

impl Places {
    /// For a source and a target with the lengths of these, the second of which may be texels.
    pub fn new(
        trial: &mut Trial,
        habits: &Habits,
        from: &Numbers,
        to: &Numbers,
        texels: bool,
    ) -> Check<Self> {
        let mut places = Self {
            fetch: habits.fetch,
            coordinates: trial.rng.pick(&COORDINATES),
            extent: to.extent,
            layered: texels && to.batch > 1,
            points: None,
            warps: Vec::new(),
            matrices: None,
            transforms: Vec::new(),
            field: None,
        };
        if habits.has_points() {
            places.add_points(trial, habits, from, to)?;
        } else {
            places.add_matrices(trial, habits, from, to)?;
        }
        if matches!(habits.kind, Kind::Field | Kind::Coarse) {
            places.add_field(trial, habits, from, to)?;
        }
        Ok(places)
    }

    fn add_points(&mut self, trial: &mut Trial, habits: &Habits, from: &Numbers, to: &Numbers) -> Check {
        let (rng, axes) = (&mut trial.rng, from.extent.dimensions());
        let batch = if self.layered || rng.one_in(2) { to.batch } else { 1 };
        let (image, sampler) = (Image::of_numbers(from, 0, 0, Float::Single, |_| 0.0), SamplerDesc::linear());
        let count = batch as usize * to.extent.count() as usize;
        let texels =
            Scatter { rng, image: &image, sampler: &sampler }.query(count, Lod::Fixed(0.0), Fetch::Value);
        let coordinate = |(x, axis): (f32, usize)| {
            // Some have more digits than an `f32` holds.
            let x = f64::from(x) + if rng.one_in(4) { f64::from(rng.uniform(-1e-7..1e-7)) } else { 0.0 };
            from_texels(self.coordinates, image.length(0, axis), x)
        };
        let coordinates = texels.records.into_iter().zip((0..axes).cycle()).map(coordinate).collect_vec();
        let points = Numbers::zeros(habits.scalar, batch, axes as u32, to.extent).holding(&coordinates);
        let layout = rng.pick(&Layout::ALL[..5]);
        self.points = Some(Stored::new(trial, layout, if self.layered { points.stacked() } else { points })?);
        Ok(())
    }

    fn add_matrices(&mut self, trial: &mut Trial, habits: &Habits, from: &Numbers, to: &Numbers) -> Check {
        let (rng, [source, size]) = (&mut trial.rng, [from, to].map(|end| end.extent.to_array()));
        let (axes, projective) = (from.extent.dimensions(), habits.kind == Kind::Projective);
        // An affine map is as good far from the origin, where an `f32` cannot tell one texel from the next.
        let tile = matches!(self.coordinates, Coordinates::Texels | Coordinates::Indices) && !rng.one_in(3);
        let far =
            if projective || habits.matrices_on_device && habits.scalar.bytes() < 4 { 9 } else { 20_000_000 };
        let origin = from_fn(|axis| if tile && axis < to.extent.dimensions() { rng.below(far) } else { 0 });
        let count = if rng.one_in(3) { 1 } else { to.batch };
        let alone = habits.kind == Kind::Field && !habits.matrices_on_device && !tile && rng.one_in(2);
        let matrix = |_| {
            let matrix = from_tile(origin).then(random_matrix(rng, projective, axes, source, size));
            if alone { Transform::IDENTITY } else { in_coordinates(matrix, self.coordinates, source, size) }
        };
        self.transforms = (0..count).map(matrix).collect();
        if habits.matrices_on_device {
            self.upload_matrices(trial, habits, [axes, to.extent.dimensions()])?;
        }
        let warp =
            |&matrix: &Transform| Warp { coordinates: self.coordinates, origin, ..Warp::matrix(matrix) };
        self.warps = self.transforms.iter().map(warp).collect();
        Ok(())
    }

    /// Puts the transforms in an array, and leaves them as it holds them.
    fn upload_matrices(&mut self, trial: &mut Trial, habits: &Habits, [rows, columns]: [usize; 2]) -> Check {
        let x_last = trial.rng.one_in(2);
        let listed = |axes: usize| (0..axes).map(move |axis| if x_last { axes - 1 - axis } else { axis });
        let rows = listed(rows).chain((habits.kind == Kind::Projective).then_some(3)).collect_vec();
        let columns = listed(columns).chain([3]).collect_vec();
        let cells = || rows.iter().copied().cartesian_product(columns.iter().copied());
        let values = self.transforms.iter().flat_map(|matrix| cells().map(|(r, c)| matrix.rows()[r][c]));
        let extent = Extent::d2(columns.len() as u32, rows.len() as u32);
        let numbers = Numbers::zeros(habits.scalar, self.transforms.len() as u32, 1, extent)
            .holding(&values.collect_vec());
        for (transform, values) in self.transforms.iter_mut().zip(numbers.values().chunks(cells().count())) {
            let mut matrix = Transform::scale([0.0; 3]).rows();
            cells().zip(values).for_each(|((r, c), &value)| matrix[r][c] = value);
            *transform = Transform::projective_3d(matrix);
        }
        let layout = trial.rng.pick(&Layout::WRITABLE);
        self.matrices = Some((Stored::new(trial, layout, numbers)?, x_last));
        Ok(())
    }

    fn add_field(&mut self, trial: &mut Trial, habits: &Habits, from: &Numbers, to: &Numbers) -> Check {
        let (rng, axes, is_coarse) = (&mut trial.rng, from.extent.dimensions(), habits.kind == Kind::Coarse);
        let grid = Extent::new(from_fn(|_| 1 + rng.below(6)), to.extent.dimensions());
        let stretch =
            Transform::resize(grid, to.extent).then(Transform::translation([rng.pick(&[0.0, 0.7]); 3]));
        let coarse = is_coarse.then(|| (habits.coarse_filter, from_tile(self.warps[0].origin).then(stretch)));
        let scale = rng.pick(&[1.0, 0.5, -0.3]);

        // Only the layers of a texture can follow those of a target while the field is coarse.
        let batch = match (self.layered, habits.field_in_texels) {
            (true, in_texels) if in_texels || !is_coarse => to.batch,
            (false, false) if rng.one_in(2) => to.batch,
            _ => 1,
        };
        let channels = axes + usize::from(rng.one_in(4));
        let lengths =
            Numbers::zeros(habits.scalar, batch, channels as u32, if is_coarse { grid } else { to.extent });
        let shift = |i: usize| {
            let (unit, _) = to_texels(self.coordinates, from.extent.to_array()[(i % channels).min(2)].into());
            f64::from(random_shift(rng, 3.0)) / unit.max(0.5)
        };
        let shifts = (0..lengths.bits.len()).map(shift).collect_vec();
        let (numbers, layout) = (lengths.holding(&shifts), rng.pick(&Layout::ALL[..5]));
        let field = match (habits.field_in_texels, self.layered && !is_coarse) {
            (true, _) => Stored::new(trial, Layout::Texture, numbers)?,
            (false, true) => Stored::new(trial, layout, numbers.stacked())?,
            (false, false) => Stored::new(trial, layout, numbers)?,
        };

        let held =
            Numbers { batch, extent: if is_coarse { grid } else { to.extent }, ..field.numbers.clone() };
        let warp = |entry: u32| {
            let image =
                Image::of_numbers(&held, entry, 0, Float::Double, |bits| scalar::number(held.scalar, bits));
            Warp { field: Some(image), field_scale: scale, coarse, ..self.warp(entry).clone() }
        };
        (self.warps, self.field) = ((0..to.batch).map(warp).collect(), Some(field));
        Ok(())
    }

    fn warp(&self, entry: u32) -> &Warp {
        &self.warps[entry as usize % self.warps.len()]
    }

    /// The types of what is on the device.
    pub fn scalars(&self) -> Vec<Scalar> {
        let matrices = self.matrices.as_ref().map(|(matrices, _)| matrices);
        [self.points.as_ref(), self.field.as_ref(), matrices]
            .into_iter()
            .flatten()
            .map(|held| held.numbers.scalar)
            .collect()
    }

    /// Samples or warps.
    pub fn run(
        &self,
        trial: &Trial,
        from: Input<'_>,
        sampler: &SamplerDesc,
        to: Output<'_>,
    ) -> Check<Result<()>> {
        if let Some(points) = &self.points {
            let points =
                Points::from(points.view()?).coordinates(self.coordinates).derivatives(self.fetch.orders());
            return Ok(trial.device.sample(from, sampler, points, to));
        }
        let mut map = match &self.matrices {
            Some((matrices, true)) => Map::matrices_x_last(matrices.view()?),
            Some((matrices, false)) => Map::matrices(matrices.view()?),
            None => Map::from(&self.transforms),
        };
        let Warp { field_scale, coarse, origin, .. } = self.warps[0];
        if let Some(field) = &self.field {
            map = map.with_field(field.input()?).scaled(field_scale);
            map = coarse.map_or(map, |(filter, to_field)| map.coarse(filter, &to_field));
        }
        Ok(trial.device.warp(from, sampler, map.coordinates(self.coordinates).at(origin), to))
    }

    fn probe(&self, oracle: &Oracle, entry: u32, [x, y, z]: [u32; 3]) -> Option<Probe> {
        let points = &self.points.as_ref()?.numbers;
        let at = [x, y, if self.layered { entry } else { z }];
        let coordinate = |axis: u32| scalar::number(points.scalar, points.get(entry, at, axis));
        let point =
            [0, 1, 2].map(|axis| Interval::of(if axis < points.channels { coordinate(axis) } else { 0.0 }));
        Some(oracle.locate(&Probe::at(point), self.coordinates))
    }

    fn canvas(&self) -> Canvas {
        Canvas { size: self.extent.to_array(), dimensions: self.extent.dimensions() }
    }

    /// What a texel of the target may be given to store.
    pub fn value(&self, oracle: &Oracle, entry: u32, at: [u32; 3]) -> Allowed {
        match self.probe(oracle, entry, at) {
            Some(probe) => oracle.fetch(&probe, self.fetch),
            None => self.warp(entry).value(oracle, at, self.canvas()),
        }
    }

    pub fn explain(&self, oracle: &Oracle, entry: u32, at: [u32; 3]) -> String {
        let text = match self.probe(oracle, entry, at) {
            Some(probe) => oracle.explain(&probe, self.fetch),
            None => self.warp(entry).explain(oracle, at, self.canvas()),
        };
        format!("given in {:?} as {:?}: {text}", self.coordinates, self.scalars())
    }
}

/// From the texel coordinates of a whole output to those of the tile at `origin`.
fn from_tile(origin: [u32; 3]) -> Transform {
    Transform::translation(origin.map(|start| -f64::from(start)))
}

//! Points and maps × filters × edges × types × dimensions × layouts, against the oracle.

use std::array::from_fn;
use std::fmt::{self, Display};

use itertools::{Itertools, iproduct};
use texelle_core::*;

use super::expect;
use crate::cover::Traits;
use crate::failure::Check;
use crate::fixtures::*;
use crate::oracle::position::{from_texels, to_texels};
use crate::oracle::{Float, Near, Scene};
use crate::trial::Trial;
use crate::{Case, Coverage};

/// What says where the source is sampled.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Points,
    Derivative,
    /// Transforms from the host.
    Affine,
    /// Matrices on the device, which are projective in one case of two.
    Matrices,
    Field,
    Coarse,
}

/// The types of the source, of the upstream values and gradients, and of points, fields and matrices.
const TYPES: [[Scalar; 3]; 6] = {
    use Scalar::*;
    [[F32, F32, F32], [F64, F64, F64], [F16, F16, F32], [Bf16, Bf16, Bf16], [I16, F32, F16], [F32, F32, F64]]
};

#[derive(Clone, Copy)]
struct Spec {
    kind: Kind,
    filters: Filters,
    types: usize,
    dimensions: usize,
    layout: Layout,
    /// The round of [`vary_edges`].
    edges: u32,
    /// Whether the target has thousands of texels, and so takes many groups of threads.
    large: bool,
}

pub fn cases(coverage: Coverage) -> Vec<Case> {
    use Kind::*;
    let kinds = [Points, Derivative, Affine, Matrices, Field, Coarse];
    let all = iproduct!(kinds, Filters::POLYNOMIAL, 0..TYPES.len(), 1..=3, Layout::ALL, 0..6);
    let all = all.map(|(kind, filters, types, dimensions, layout, edges)| Spec {
        kind,
        filters,
        types,
        dimensions,
        layout,
        edges,
        large: false,
    });
    let valid = |spec: &Spec| {
        TYPES[spec.types].iter().all(|&scalar| spec.layout.holds(scalar))
            && (spec.kind != Derivative || spec.filters != Filters::Nearest)
    };
    let large = [
        (Points, Filters::Linear, 3, Layout::Planar, 0),
        (Points, Filters::Linear, 2, Layout::Interleaved, 3),
        (Derivative, Filters::Quadratic, 2, Layout::Reversed, 0),
        (Points, Filters::Keys, 2, Layout::Planar, 5),
        (Matrices, Filters::Linear, 3, Layout::Planar, 0),
        (Affine, Filters::BSpline, 1, Layout::Sliced, 4),
        (Field, Filters::Quadratic, 2, Layout::Texture, 1),
        (Coarse, Filters::Linear, 2, Layout::Planar, 0),
    ];
    let large = large.map(|(kind, filters, dimensions, layout, edges)| Spec {
        kind,
        filters,
        types: 0,
        dimensions,
        layout,
        edges,
        large: true,
    });
    let specs = coverage.choose(all.filter(valid), Spec::traits).into_iter().chain(large);
    specs.map(|spec| Case::new(spec.to_string(), move |trial| spec.run(trial))).collect()
}

impl Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { filters, dimensions, layout, edges, .. } = *self;
        let (kind, types) = (format!("{:?}", self.kind).to_lowercase(), TYPES[self.types].iter().join("-"));
        let size = if self.large { "large/" } else { "" };
        write!(f, "gradient/{size}{kind}/{dimensions}d/{filters}/{types}/{layout}/edges{edges}")
    }
}

/// The operands of a backward pass, on the device.
struct Operands {
    source: Stored,
    upstream: Stored,
    places: Option<Stored>,
    /// Those of [`Kind::Matrices`], and the layout of the gradient by any.
    matrices: Option<Stored>,
    x_last: bool,
}

impl Spec {
    fn traits(&self) -> Traits<3, 5> {
        let Self { kind, filters, types, dimensions, layout, edges, .. } = *self;
        let slopes = filters != Filters::Nearest;
        let has_points = u16::from(self.has_points());
        let single = [
            slopes.then_some(2 * types as u16 + has_points),
            slopes.then_some(2 * layout as u16 + has_points),
            slopes.then_some(2 * edges as u16 + u16::from(kind == Kind::Derivative)),
            (slopes && layout.is_texels()).then_some(kind as u16),
            (!slopes).then_some(u16::from(TYPES[types][0] == Scalar::F64)),
        ];
        Traits { paired: [kind as u8, filters as u8, dimensions as u8], single }
    }

    fn has_points(&self) -> bool {
        matches!(self.kind, Kind::Points | Kind::Derivative)
    }

    /// The scene, and the lengths of the upstream values.
    fn scene(&self, rng: &mut Rng) -> (Scene, Numbers) {
        let ([stored, values, given], axes, texels) =
            (TYPES[self.types], self.dimensions, self.layout.is_texels());
        let batch = if self.layout.has_batch(axes) { rng.pick(&[1, 2, 3, 3]) } else { 1 };
        let shared_or_own = |rng: &mut Rng| if rng.one_in(3) { 1 } else { batch };
        let channels = match (texels, self.large) {
            (true, _) => rng.pick(&[1, 2, 3, 4]),
            (_, true) => [1, if self.layout == Layout::Interleaved { 32 } else { 9 }, 1][axes - 1],
            // The oracle takes long over many taps.
            _ if axes == 3 && self.filters != Filters::Linear => rng.pick(&[1, 2, 5]),
            _ => rng.pick(&[1, 1, 2, 3, 8, 11, 19]),
        };
        let (from, to) = match (self.large, [[4500, 1, 1], [70, 35, 1], [35, 11, 9]][axes - 1]) {
            // A list of points is taken to be scattered.
            (true, size) if matches!(self.layout, Layout::Interleaved | Layout::Reversed) => {
                (size, [1500, 1, 1])
            }
            (true, size) => (size, size),
            _ => {
                let own_axes = if self.has_points() && !texels { 1 + rng.below(3) as usize } else { axes };
                (
                    from_fn(|axis| if axis < axes { rng.pick(&[1, 2, 3, 5, 8, 13]) } else { 1 }),
                    output_size(rng, own_axes),
                )
            }
        };
        let extent = |size: [u32; 3]| {
            Extent::new(size, if size[2] > 1 { 3 } else { axes.max(1 + usize::from(size[1] > 1)) })
        };
        let source = Numbers::zeros(stored, shared_or_own(rng), channels, Extent::new(from, axes))
            .random(rng, Content::Finite);
        let upstream = Numbers::zeros(
            values,
            batch,
            channels,
            if self.has_points() { extent(to) } else { Extent::new(to, axes) },
        );

        let border = from_fn(|_| f64::from(rng.uniform(-9.0..9.0)));
        let sampler =
            vary_edges(rng, self.filters.sampler(Precision::Hardware), self.edges).border::<f64>(border);
        let coordinates = rng.pick(&COORDINATES);
        let orders = if self.kind == Kind::Derivative { random_orders(rng, axes) } else { [0; 3] };
        let doubles =
            |scalars: &[Scalar]| if scalars.contains(&Scalar::F64) { Float::Double } else { Float::Single };
        let moves = self.filters == Filters::Nearest;
        let mut scene = Scene {
            source,
            sampler,
            orders,
            coordinates,
            places: None,
            matrices: Vec::new(),
            field_scale: 1.0,
            coarse: None,
            blends: doubles(&[values]),
            positions: doubles(&[
                if self.kind == Kind::Affine { Scalar::F32 } else { given },
                if moves { Scalar::F32 } else { values },
            ]),
        };

        // Few digits leave no doubt about a position.
        let short = |x: f64| (x * 256.0).round() / 256.0;
        if self.has_points() {
            let layered = texels && scene.source.batch > 1;
            let points = Numbers::zeros(
                given,
                shared_or_own(rng),
                (axes + usize::from(layered)) as u32,
                upstream.extent,
            );
            let smooth = self.large && from == to;
            let records = points.indices().map(|(_, texel, channel)| {
                let Some(&n) = from[..axes].get(channel as usize) else { return rng.below(batch).into() };
                let (start, reach) = if smooth { (texel[channel as usize], 0) } else { (0, n) };
                let x = f64::from(start) + f64::from(rng.below(8 * (reach + 6))) / 8.0 - 3.0;
                short(from_texels(coordinates, n.into(), x))
            });
            scene.places = Some(points.clone().holding(&records.collect_vec()));
            return (scene, upstream);
        }
        let projective = self.kind != Kind::Field && rng.one_in(2);
        for _ in 0..shared_or_own(rng) {
            let matrix = match self.kind {
                Kind::Field | Kind::Coarse if self.large => Transform::IDENTITY,
                _ => random_matrix(rng, projective, axes, from, to),
            };
            let mut rows = in_coordinates(matrix, coordinates, from, to).rows();
            for (row, column) in iproduct!(0..4, 0..4) {
                let used = (row < axes || row == 3) && (column < axes || column == 3);
                let element = if used { short(rows[row][column]) } else { 0.0 };
                rows[row][column] = Numbers::image(given, Extent::d1(1)).holding(&[element]).values()[0];
            }
            scene.matrices.push(rows);
        }
        if matches!(self.kind, Kind::Field | Kind::Coarse) {
            let (mut size, entries) = (to, if texels { batch } else { shared_or_own(rng) });
            if self.kind == Kind::Coarse {
                size = to.map(|n| n.div_ceil(rng.pick(&[2, 5])) + u32::from(n > 1));
                let to_field =
                    Transform::scale(from_fn(|axis| short(f64::from(size[axis]) / f64::from(to[axis]))));
                scene.coarse = Some((rng.pick(&[Filter::Linear, Filter::BSpline]), to_field));
            }
            let field = Numbers::zeros(
                given,
                entries,
                (axes + rng.below(2) as usize) as u32,
                Extent::new(size, axes),
            );
            let shifts = field.indices().map(|(_, _, channel)| {
                let (texels, _) = to_texels(coordinates, from[(channel as usize).min(2)].into());
                short(f64::from(random_shift(rng, 2.0)) / texels.max(1.0))
            });
            scene.places = Some(field.clone().holding(&shifts.collect_vec()));
            scene.field_scale = rng.pick(&[1.0, -0.5, 1.5]);
        }
        (scene, upstream)
    }

    fn run(&self, trial: &mut Trial) -> Check {
        let (mut scene, upstream) = self.scene(&mut trial.rng);
        let mut upstream = upstream.random(&mut trial.rng, Content::Finite);
        scene.leave_out_doubtful(&mut upstream);
        // Points are arrays, and so is the target of any that a batch shares.
        let layout_of = |rng: &mut Rng, texels: bool| {
            if texels && self.layout.is_texels() { self.layout } else { rng.pick(&Layout::WRITABLE) }
        };
        let layouts = [true, !self.has_points(), !self.has_points(), false]
            .map(|texels| layout_of(&mut trial.rng, texels));
        let (axes, x_last) = (self.dimensions, self.kind == Kind::Matrices && trial.rng.one_in(2));
        let has_w = scene.matrices.iter().any(|rows| rows[3] != [0.0, 0.0, 0.0, 1.0]);
        let place = |index: u32| {
            if index as usize >= axes {
                3
            } else if x_last {
                axes - 1 - index as usize
            } else {
                index as usize
            }
        };
        let extent = Extent::d2(axes as u32 + 1, axes as u32 + u32::from(has_w));
        let matrices = Numbers::zeros(TYPES[self.types][2], scene.matrices.len() as u32, 1, extent);
        let elements = matrices
            .indices()
            .map(|(entry, [x, y, _], _)| (entry as usize, place(y), place(x)))
            .collect_vec();
        let given =
            elements.iter().map(|&(entry, row, column)| scene.matrices[entry][row][column]).collect_vec();
        let operands = Operands {
            source: Stored::new(trial, self.layout, scene.source.clone())?,
            upstream: Stored::new(trial, layouts[1], upstream.clone())?,
            places: scene.places.clone().map(|places| Stored::new(trial, layouts[2], places)).transpose()?,
            matrices: (!given.is_empty())
                .then(|| Stored::new(trial, layouts[3], matrices.holding(&given)))
                .transpose()?,
            x_last,
        };
        scene.source = operands.source.numbers.clone();
        let accumulate = trial.rng.one_in(3);
        let Scene { sampler, orders, coordinates, field_scale, coarse, matrices, .. } = &scene;
        trial.scene = format!(
            "{sampler:?}\n{orders:?} {coordinates:?} {field_scale} {coarse:?} {matrices:?}\n{} of {} from {} of {}, {} channels; \
             {layouts:?}; accumulate: {accumulate}",
            upstream.batch, upstream.extent, scene.source.batch, scene.source.extent, upstream.channels
        );

        let by_source = Numbers { scalar: upstream.scalar, ..scene.source.clone() };
        let lengths = [
            Some(by_source),
            scene.places.clone(),
            operands.matrices.as_ref().map(|all| all.numbers.clone()),
        ];
        let before =
            lengths.map(|lengths| lengths.map(|lengths| lengths.random(&mut trial.rng, Content::Finite)));
        let layouts = [layouts[0], layouts[2], layouts[3]];
        let run = |trial: &mut Trial, wanted: [bool; 3]| {
            let mut targets = [None, None, None];
            for i in (0..3).filter(|&i| wanted[i]) {
                targets[i] =
                    before[i].clone().map(|numbers| Stored::new(trial, layouts[i], numbers)).transpose()?;
            }
            let ran = self.backward(trial, &scene, &operands, &mut targets, accumulate)?;
            let needs_doubles = TYPES[self.types].contains(&Scalar::F64);
            let Some(()) = trial.unless_refused(needs_doubles, ran)? else { return Check::Ok(None) };
            let got: Vec<_> = targets
                .iter()
                .map(|target| target.as_ref().map(|to| to.read(trial)).transpose())
                .try_collect()?;
            Ok(Some(got))
        };
        let Some(got) = run(trial, [true; 3])? else { return Ok(()) };

        let right = scene.gradients(&upstream);
        let by_matrices =
            elements.iter().map(|&(entry, row, column)| right.matrices[entry][row][column]).collect();
        for (i, (whose, right)) in
            [("source", right.source), ("points or field", right.places), ("matrices", by_matrices)]
                .into_iter()
                .enumerate()
        {
            let (Some(got), Some(before)) = (&got[i], &before[i]) else { continue };
            let rounding = if scene.blends == Float::Double { f64::EPSILON } else { f32::EPSILON.into() };
            let sum = |(right, before): (Near, f64)| {
                (right + Near::of(before * f64::from(accumulate))).widen_relative(rounding).into()
            };
            expect(trial, whose, got, right.into_iter().zip(before.values()).map(sum))?;
        }

        // A gradient alone has the bits that it has among the others.
        let alone = trial.rng.pick(&(0..3).filter(|&i| got[i].is_some()).collect_vec());
        if let (Some(again), Some(got)) =
            (run(trial, from_fn(|i| i == alone))?.and_then(|mut all| all[alone].take()), &got[alone])
        {
            trial.expect_same("It differs when it is asked for alone.", &again, got)?;
        }
        Ok(())
    }

    fn backward(
        &self,
        trial: &Trial,
        scene: &Scene,
        Operands { source, upstream, places, matrices, x_last }: &Operands,
        [to_source, to_places, to_matrices]: &mut [Option<Stored>; 3],
        accumulate: bool,
    ) -> Check<Result<()>> {
        let transforms = scene.matrices.iter().map(|&rows| Transform::projective_3d(rows)).collect_vec();
        let (from, upstream, sampler) = (source.input()?, upstream.input()?, &scene.sampler);
        let mut backward = match (matrices, places) {
            (Some(matrices), field) => {
                let mut map = match self.kind {
                    Kind::Matrices if *x_last => Map::matrices_x_last(matrices.view()?),
                    Kind::Matrices => Map::matrices(matrices.view()?),
                    _ => Map::from(&transforms),
                };
                if let Some(field) = field {
                    map = map.with_field(field.input()?).scaled(scene.field_scale);
                }
                map = scene.coarse.iter().fold(map, |map, (filter, to_field)| map.coarse(*filter, to_field));
                Operation::warp_backward(from, sampler, map.coordinates(scene.coordinates), upstream)?
            }
            (None, points) => {
                let points = Points::from(points.as_ref().expect("a scene has points or matrices").view()?);
                let points = points.coordinates(scene.coordinates).derivatives(scene.orders);
                Operation::sample_backward(from, sampler, points, upstream)?
            }
        };
        if let Some(to) = to_source {
            backward = backward.to_source(to.output(Rounding::TiesToEven)?)?;
        }
        if let Some(to) = to_places {
            let to = to.output(Rounding::TiesToEven)?;
            backward = if self.has_points() { backward.to_points(to)? } else { backward.to_field(to)? };
        }
        if let Some(to) = to_matrices {
            backward = backward.to_matrix(to.view_mut()?)?;
        }
        Ok(trial.device.run(if accumulate { backward.accumulate() } else { backward }))
    }
}

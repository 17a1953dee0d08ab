//! The backward pass of `sample` and `warp`, as `docs/exact-arithmetic.md` has it.
//!
//! It finds taps as the forward pass does. The gradient by the source adds to them, in integer [`sums`]; that by a
//! position is a derivative's sum of them ([`slopes`]); and that by a [`matrix`] is a sum of those.

mod matrix;
mod scatter;
mod slopes;
mod sums;

use texelle_core::backend::{Adjoint, Fetch, Lod, Operand, Places as Where};
use texelle_core::{Coordinates, Precision, Result, Scalar};

use self::slopes::Slopes;
use self::sums::Sums;
use super::points::Points;
use super::warp::Warp;
use crate::elements::{Elements, ElementsMut, scale};
use crate::lanes::{Float, LANES, Lanes};
use crate::memory::{Access, zeroed_in_huge_pages};
use crate::patch::{Index, Patch, PatchShape, tile_shape};
use crate::positions::Map;
use crate::sampling::{Image, Places, Sampling, Visitor};
use crate::threads;

/// Runs a backward pass to its end.
///
/// # Safety
///
/// `access` holds the locks of a valid operation that `adjoint` is.
pub unsafe fn run(adjoint: &Adjoint<'_>, access: &Access<'_>) -> Result<()> {
    // SAFETY: these are given only the operation's own operands. Validation keeps its gradients apart from all else,
    // and each is borrowed once at a time.
    let read = |operand: &Operand<'_>, level| unsafe { access.elements(operand, level) };
    // SAFETY: as for `read`.
    let write = |operand: &Operand<'_>| unsafe { access.elements_mut(operand) };

    let gradients = [adjoint.to_source, adjoint.to_places, adjoint.to_matrix.map(Operand::Array)];
    let gradients = gradients.map(|gradient| gradient.filter(|gradient| !gradient.is_empty()));
    if adjoint.upstream.is_empty() {
        return gradients
            .iter()
            .flatten()
            .filter(|_| !adjoint.accumulate)
            .try_for_each(|to| clear(write(to)?));
    }
    let upstream = read(&adjoint.upstream, 0)?;
    match (adjoint.double_positions, adjoint.sampler.precision) {
        (true, Precision::Double) => pass::<f64, f64>(adjoint, upstream, &read, &write),
        (false, Precision::Double) => pass::<f32, f64>(adjoint, upstream, &read, &write),
        (true, _) => pass::<f64, f32>(adjoint, upstream, &read, &write),
        (false, _) => pass::<f32, f32>(adjoint, upstream, &read, &write),
    }
}

type Read<'a> = &'a dyn Fn(&Operand<'_>, u32) -> Result<Elements<'a>>;
type Write<'a> = &'a dyn Fn(&Operand<'_>) -> Result<ElementsMut<'a>>;

/// Finds positions in `P`, and weighs taps in `R`.
fn pass<'a, P: Float, R: Float>(
    adjoint: &'a Adjoint<'a>,
    upstream: Elements<'a>,
    read: Read<'a>,
    write: Write<'a>,
) -> Result<()> {
    let (from, entry_axis) = (&adjoint.from, if adjoint.first_layer.is_some() { 2 } else { 3 });
    let orders = adjoint.orders();
    let (coordinates, lod) = match adjoint.places {
        Where::Points { coordinates, lod, .. } => (coordinates, lod),
        Where::Map(_) => (Coordinates::Texels, Lod::Fixed(0.0)),
    };
    let fetch = if orders == [0; 3] { Fetch::Value } else { Fetch::Derivative(orders) };
    let image = &Image::new(from, (adjoint.sampler, coordinates), fetch, |level| read(from, level))?;
    let map;
    let route = match adjoint.places {
        Where::Points { points, .. } => {
            Route::Points(Points { image, records: read(&points, 0)?, lod, entry_axis })
        }
        Where::Map(mapping) => {
            map = Map::new(mapping, from, &adjoint.upstream, |operand| read(operand, 0))?
                .with_entries(entry_axis, adjoint.first_layer.unwrap_or(0));
            Route::Warp(Warp { image, map: &map, axes: adjoint.upstream.shape().dimensions() })
        }
    };
    let lod = if let Route::Points(points) = &route { points.common_lod() } else { Some(0.0) };
    let job = Job { adjoint, sampling: Sampling::<R>::new(image, lod), route, upstream, entry_axis };

    let sums = adjoint.to_source.map(|_| Sums::new(&job)).transpose()?;
    match (adjoint.to_places, adjoint.of_coarse_field()) {
        (_, Some(coarse)) => {
            let (size, axes) = (upstream.size(), coarse.channels as usize);
            let count = size.iter().fold(axes as u64, |count, &n| count.saturating_mul(n as u64));
            let mut dense = zeroed_in_huge_pages::<P>(count)?;
            job.visit_places::<P>(sums.as_ref(), ElementsMut::of_planes(&mut dense, size), false)?;
            let dense = Elements::of_planes(&dense, size);
            pass::<P, P>(&coarse, dense, &|operand, level| read(operand, level), &|operand| write(operand))?;
        }
        (Some(to), _) => {
            let like = match adjoint.places {
                Where::Points { points, .. } => Some(points),
                Where::Map(mapping) => mapping.field,
            };
            let to = oriented(write(&to)?, like.map_or(1, |like| like.size()[2] as usize));
            job.visit_places::<P>(sums.as_ref(), to, adjoint.accumulate)?;
        }
        _ => sums.iter().try_for_each(|sums| job.visit_all::<P>(sums))?,
    }
    if let Some((sums, to)) = sums.zip(adjoint.to_source) {
        sums.narrow(adjoint, oriented(write(&to)?, image.levels[0].elements().size()[2]))?;
    }
    adjoint.to_matrix.map_or(Ok(()), |to| job.sum_matrices::<P>(write(&Operand::Array(to))?))
}

/// What says where each texel of the target was sampled.
#[expect(clippy::large_enum_variant, reason = "there is one for each call, on its stack")]
enum Route<'a> {
    Points(Points<'a>),
    Warp(Warp<'a>),
}

/// What all threads share of a backward pass.
struct Job<'a, R> {
    adjoint: &'a Adjoint<'a>,
    sampling: Sampling<'a, R>,
    route: Route<'a>,
    upstream: Elements<'a>,
    /// The axis of `upstream` that counts its entries.
    entry_axis: usize,
}

impl<R: Float> Job<'_, R> {
    /// About how many bytes could be copied in the time that a texel of the target takes.
    fn cost(&self) -> usize {
        128 + 128 * self.adjoint.channels as usize
    }

    /// The tiles that threads take of a box. Compact ones keep their part of the source in the cache.
    fn tile_shape(&self, size: Index) -> Index {
        tile_shape(size, [64, 16, 8, 1], 8192)
    }

    fn patch_shape(&self, tile: Index) -> PatchShape {
        match self.route {
            Route::Points(_) => PatchShape::new(tile),
            Route::Warp(warp) => warp.map.patch_shape(tile),
        }
    }

    /// Calls `work` with the places of a tile's patches.
    fn with_places<P: Float>(
        &self,
        start: Index,
        shape: PatchShape,
        work: &mut dyn FnMut(&mut dyn Places<P>),
    ) {
        match &self.route {
            Route::Points(points) => work(&mut { *points }),
            Route::Warp(warp) => work(&mut warp.walk(shape, start)),
        }
    }

    /// Adds to the source's sums.
    fn visit_all<P: Float>(&self, sums: &Sums<R>) -> Result<()> {
        let size = self.upstream.size();
        threads::for_tiles(size, self.tile_shape(size), self.cost(), &|start, size| {
            let (shape, mut visitor) = (self.patch_shape(size), Visitor::<P, R>::new(&self.sampling, None));
            self.with_places(start, shape, &mut |places| {
                for patch in shape.cover(start, size) {
                    visitor.visit(places, &patch, &mut |visit| sums.add(self, &patch, visit));
                }
            });
            Ok(())
        })
    }

    /// Writes the gradient by each point or displacement, and adds to the source's sums on the way.
    fn visit_places<P: Float>(
        &self,
        sums: Option<&Sums<R>>,
        mut to: ElementsMut<'_>,
        accumulate: bool,
    ) -> Result<()> {
        let slopes = Slopes::<P, R>::new(self);
        // If the batch shares the places, each patch goes through all of it.
        let sharers = self.upstream.size()[3] / to.size()[3];
        let field_scale =
            if let Where::Map(mapping) = self.adjoint.places { mapping.field_scale } else { 1.0 };
        to.for_tiles(self.tile_shape(to.size()), self.cost().saturating_mul(sharers), &|mut tile| {
            let (shape, mut visitor) = (self.patch_shape(tile.size()), slopes.visitor());
            self.with_places(tile.start(), shape, &mut |places| {
                for own in tile.patches(shape) {
                    let (mut patch, mut gradient) = (own, [[P::ZERO; LANES]; 3]);
                    for sharer in 0..sharers {
                        patch.start[3] = own.start[3] + sharer;
                        visitor.visit(places, &patch, &mut |visit| {
                            sums.inspect(|sums| sums.add(self, &patch, visit));
                            slopes.add(&patch, visit, &mut gradient);
                        });
                    }
                    if field_scale != 1.0 {
                        scale(gradient.as_flattened_mut(), P::of(field_scale));
                    }
                    let together = if accumulate { 0 } else { tile.channels().min(3) };
                    tile.store_channels(&own, 0, &mut gradient[..together]);
                    for channel in together..tile.channels() {
                        let mut values =
                            gradient.get(channel).copied().unwrap_or([P::ZERO * P::of(field_scale); LANES]);
                        put(&mut tile, &own, channel, &mut values, accumulate);
                    }
                }
            });
            Ok(())
        })
    }
}

/// A gradient with `depth` slices. Where texels stand for an array or the other way round, its z may be its batch.
fn oriented(gradient: ElementsMut<'_>, depth: usize) -> ElementsMut<'_> {
    if gradient.size()[2] == depth { gradient } else { gradient.with_z_and_batch_swapped() }
}

/// Writes a channel of a gradient, or adds to it. It may overwrite `values`.
fn put<T: Float>(
    to: &mut ElementsMut<'_>,
    patch: &Patch,
    channel: usize,
    values: &mut Lanes<T>,
    accumulate: bool,
) {
    fn add<T: Float, S: Float>(to: &mut ElementsMut<'_>, patch: &Patch, channel: usize, values: &Lanes<T>) {
        let mut sums = [S::ZERO; LANES];
        to.load(patch, channel, &mut sums);
        sums.iter_mut().zip(values).for_each(|(sum, value)| *sum = *sum + S::of(value.to_f64()));
        to.store(patch, channel, &mut sums);
    }

    match to.channel(channel).scalar() {
        _ if !accumulate => to.store(patch, channel, values),
        Some(Scalar::F64) => add::<T, f64>(to, patch, channel, values),
        _ => add::<T, T>(to, patch, channel, values),
    }
}

fn clear(mut to: ElementsMut<'_>) -> Result<()> {
    for patch in to.patches(PatchShape::new(to.size())) {
        (0..to.channels()).for_each(|channel| to.store(&patch, channel, &mut [0f32; LANES]));
    }
    Ok(())
}

//! Several registrations, one after the other, as one map from the texels of a result to those of its source.

use texelle_core::{Axes, Device, Error, Extent, Filter, Precision, Result, SamplerDesc, Transform};

use super::Registration;
use crate::scalar::Numbers;
use crate::{Frame, Geometry, Header, Scalar, Texel};

/// The points that go through a field in one call.
const BATCH: usize = 1 << 18;

/// Where each texel of a result lies in its source: a matrix, and then a displacement.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TexelMap {
    /// From the result's positions to the source's. Texel i has its centre at i + 0.5.
    pub matrix: Transform,
    /// What to add for each texel of the result, as `f32` in the source's texels, if the chain has any field.
    pub field: Option<Frame>,
}

impl TexelMap {
    /// The map from the grid `result`, of this `extent`, to the grid `source`, through `chain`. Its first step is
    /// applied to a point first, which is the order of `antsApplyTransforms`. An empty chain joins the two grids
    /// where they lie.
    ///
    /// `cpu` samples the fields where they are in host memory, and so must be the CPU backend. It fails if a grid is
    /// degenerate, if a field has other dimensions than `extent`, or if two 2D grids lie in planes that cross.
    pub fn between(
        cpu: &impl Device,
        (result, extent): (&Geometry, Extent),
        chain: &[Registration],
        source: &Geometry,
    ) -> Result<Self> {
        let (to_world, to_source) = (result.to_lps(), source.to_lps().inverse()?);
        let affine = chain.iter().fold(to_world, |so_far, step| match step {
            Registration::Affine(next) => so_far.then(*next),
            Registration::Field(_) => so_far,
        });
        let mut matrix = affine.then(to_source);
        if extent.dimensions() < 3 {
            // The grid is one slice, whose centre is at z = 0.5.
            let [x, y, z, _] = matrix.rows();
            if z[0].abs().max(z[1].abs()) > 1e-4 {
                return Err(Error::invalid(
                    "join two grids",
                    "the source's",
                    "plane",
                    "crosses that of the result",
                ));
            }
            matrix = Transform::affine_2d([x, y].map(|row| [row[0], row[1], row[2] / 2.0 + row[3]]));
        }
        if chain.iter().all(|step| matches!(step, Registration::Affine(_))) {
            return Ok(Self { matrix, field: None });
        }

        let (axes, [width, height, _]) = (extent.dimensions(), extent.to_array().map(|n| n as usize));
        let header = Header::new(extent, Texel::numbers(Scalar::F32, axes));
        let mut field = texelle_core::backend::zeroed::<u8>(header.frame_bytes())?;
        for (batch, displacements) in field.chunks_mut(BATCH * axes * 4).enumerate() {
            let texels = (batch * BATCH..).take(displacements.len() / axes / 4);
            let centres = texels
                .map(|at| [at % width, at / width % height, at / width / height].map(|n| n as f64 + 0.5));
            let mut points = Vec::from_iter(centres.clone().map(|centre| to_world.apply(centre)));
            for step in chain {
                match step {
                    Registration::Affine(next) => {
                        points.iter_mut().for_each(|point| *point = next.apply(*point))
                    }
                    Registration::Field(field) => displace(cpu, field, axes, &mut points)?,
                }
            }
            for ((centre, point), texel) in centres.zip(points).zip(displacements.chunks_mut(axes * 4)) {
                let (from, to) = (matrix.apply(centre), to_source.apply(point));
                (0..axes)
                    .zip(texel.chunks_mut(4))
                    .for_each(|(axis, part)| Scalar::F32.store(to[axis] - from[axis], part));
            }
        }
        Ok(Self { matrix, field: Some(Frame::new(header, vec![field])?) })
    }
}

/// Adds to each point in the world the field's displacement there.
fn displace(cpu: &impl Device, field: &Frame, axes: usize, points: &mut [[f64; 3]]) -> Result<()> {
    let Header { extent, texel, geometry, .. } = field.header();
    let Some(geometry) =
        geometry.as_ref().filter(|_| extent.dimensions() == axes && texel.channels() == axes)
    else {
        let rule = format_args!("is no field with a place in the world, for a grid of {axes} axes");
        return Err(Error::invalid("apply a field", "the frame", field.header(), rule));
    };
    let to_grid = geometry.to_lps().inverse()?;
    let positions =
        Vec::from_iter(points.iter().flat_map(|&point| to_grid.apply(point).into_iter().take(axes)));
    let list = Axes::interleaved(1, axes as u32, Extent::d1(points.len() as u32));
    let sampler = SamplerDesc::new(Filter::Linear).precision(Precision::Double).fill(0.0);
    let mut steps = vec![0.0; positions.len()];
    field.with_view(|field| {
        let (from, to) = (
            texelle_core::ArrayView::from_slice(&positions, list)?,
            texelle_core::ArrayViewMut::from_slice(&mut steps, list)?,
        );
        cpu.sample(field, &sampler, from, to)
    })?;
    for (point, step) in points.iter_mut().zip(steps.chunks(axes)) {
        point.iter_mut().zip(step).for_each(|(part, step): (_, &f64)| *part += step);
    }
    Ok(())
}

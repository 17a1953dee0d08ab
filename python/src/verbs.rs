//! The methods of a queue: each verb, and its backward pass.

use pyo3::prelude::*;
use texelle::backend::Frame;
use texelle::{
    Backward, Coordinates, Device, Filter, Map, Operation, Points, Prefilter, Result, Rounding, SamplerDesc,
    Transform,
};

use crate::descriptions::{Framing, Named, Resizing, Rows, Sampler, x_first};
use crate::device::Queue;
use crate::errors::detached;
use crate::operands::{Operand, Reached};

/// A source, and the image that it is a part of.
#[derive(FromPyObject)]
struct Framed(Operand, Option<Framing>);

impl Framed {
    fn reach<'a>(&'a self, queue: &'a Queue, sampler: &SamplerDesc) -> Result<(Reached<'a>, Option<Frame>)> {
        Ok((self.0.source(queue)?, self.1.as_ref().map(|framing| framing.frame(sampler))))
    }
}

/// Points, whose channels are x first; what they count; the orders of a derivative; and the LOD, unless each has one.
#[derive(FromPyObject)]
struct Query(Operand, Named<Coordinates>, Vec<u8>, Option<f32>);

impl Query {
    fn points<'a>(&self, records: &'a Reached<'_>) -> Result<Points<'a>> {
        let Self(_, Named(coordinates), orders, lod) = self;
        let points = Points::from(records.view()?).coordinates(*coordinates).derivatives(x_first(orders, 0));
        Ok(lod.map_or(points.with_lods(), |lod| points.lod(lod)))
    }
}

/// A `Map`, in indices.
#[derive(FromPyObject)]
struct Mapping {
    /// The source's axes.
    dimensions: usize,
    /// The matrices, if they are not in an array.
    rows: Vec<Rows>,
    matrices: Option<Operand>,
    field: Option<Framed>,
    field_scale: f64,
    coarse: Option<(Named<Filter>, Rows)>,
    origin: Vec<u32>,
}

impl Mapping {
    /// Calls `work` with the map, once its arrays are in the device's reach.
    fn with(&self, queue: &Queue, work: impl FnOnce(Map<'_>) -> Result<()>) -> Result<()> {
        let transforms: Vec<Transform> =
            self.rows.iter().map(|rows| rows.transform(self.dimensions)).collect();
        let matrices = self.matrices.as_ref().map(|matrices| matrices.source(queue)).transpose()?;
        let field =
            self.field.as_ref().map(|field| field.reach(queue, &SamplerDesc::linear())).transpose()?;
        let mut map = match &matrices {
            Some(matrices) => Map::matrices_x_last(matrices.view()?),
            None if transforms.is_empty() => Map::from(&Transform::IDENTITY),
            None => Map::from(&transforms),
        };
        if let Some((field, frame)) = &field {
            let field = field.input(frame.as_ref())?;
            map = map.with_field(field).scaled(self.field_scale);
        }
        if let Some((Named(filter), rows)) = &self.coarse {
            map = map.coarse(*filter, &rows.transform(rows.count()).about([0.5; 3]));
        }
        work(map.coordinates(Coordinates::Indices).at(x_first(&self.origin, 0)))
    }
}

/// Which gradient of a backward pass a target takes.
type Ask = for<'a> fn(Backward<'a>, &'a mut Reached<'_>) -> Result<Backward<'a>>;

const TO_SOURCE: Ask = |backward, to| backward.to_source(to.view_mut()?);
const TO_POINTS: Ask = |backward, to| backward.to_points(to.view_mut()?);
const TO_FIELD: Ask = |backward, to| backward.to_field(to.view_mut()?);
const TO_MATRIX: Ask = |backward, to| backward.to_matrix(to.view_mut()?);

impl Queue {
    /// Runs a backward pass into those of the targets that are there.
    fn differentiate(&self, backward: Backward<'_>, targets: &[(Ask, Option<Operand>)]) -> Result<()> {
        let wanted =
            targets.iter().filter_map(|(ask, to)| Some(to.as_ref()?.target(self).map(|to| (ask, to))));
        let mut wanted = wanted.collect::<Result<Vec<_>>>()?;
        self.device.run(wanted.iter_mut().try_fold(backward, |backward, (ask, to)| ask(backward, to))?)?;
        wanted.into_iter().try_for_each(|(_, to)| to.finish())
    }

    /// Calls `work` with both ends of a verb in the device's reach.
    fn between(
        &self,
        from: &Framed,
        sampler: &Sampler,
        to: &Operand,
        work: impl FnOnce(texelle::Input<'_>, &SamplerDesc, texelle::Output<'_>) -> Result<()>,
    ) -> Result<()> {
        let ((from, frame), mut to) = (from.reach(self, &sampler.desc)?, to.target(self)?);
        work(from.input(frame.as_ref())?, &sampler.desc, to.output(sampler.rounding)?)?;
        to.finish()
    }
}

#[pymethods]
impl Queue {
    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        detached(py, || self.device.finish())
    }

    /// Moves the bits if `keep_bits`, and else the values.
    fn copy(&self, py: Python<'_>, from: Operand, to: Operand, keep_bits: bool) -> PyResult<()> {
        detached(py, || {
            let (from, mut to) = (from.source(self)?, to.target(self)?);
            let (input, output) = (from.input(None)?, to.output(Rounding::TiesToEven)?);
            if keep_bits { self.device.copy(input, output) } else { self.device.convert(input, output) }?;
            to.finish()
        })
    }

    fn sample(
        &self,
        py: Python<'_>,
        from: Framed,
        sampler: &Sampler,
        query: Query,
        to: Operand,
    ) -> PyResult<()> {
        detached(py, || {
            let records = query.0.source(self)?;
            let points = query.points(&records)?;
            self.between(&from, sampler, &to, |from, sampler, to| {
                self.device.sample(from, sampler, points, to)
            })
        })
    }

    fn sample_backward(
        &self,
        py: Python<'_>,
        from: Framed,
        sampler: &Sampler,
        query: Query,
        upstream: Operand,
        gradients: (Option<Operand>, Option<Operand>),
    ) -> PyResult<()> {
        detached(py, || {
            let sampler = &sampler.desc;
            let (from, frame) = from.reach(self, sampler)?;
            let (records, upstream) = (query.0.source(self)?, upstream.source(self)?);
            let (from, points) = (from.input(frame.as_ref())?, query.points(&records)?);
            let backward = Operation::sample_backward(from, sampler, points, upstream.view()?)?;
            self.differentiate(backward, &[(TO_SOURCE, gradients.0), (TO_POINTS, gradients.1)])
        })
    }

    fn warp(
        &self,
        py: Python<'_>,
        from: Framed,
        sampler: &Sampler,
        map: Mapping,
        to: Operand,
    ) -> PyResult<()> {
        detached(py, || {
            map.with(self, |map| {
                self.between(&from, sampler, &to, |from, sampler, to| {
                    self.device.warp(from, sampler, map, to)
                })
            })
        })
    }

    fn warp_backward(
        &self,
        py: Python<'_>,
        from: Framed,
        sampler: &Sampler,
        map: Mapping,
        upstream: Operand,
        gradients: (Option<Operand>, Option<Operand>, Option<Operand>),
    ) -> PyResult<()> {
        let targets = [(TO_SOURCE, gradients.0), (TO_MATRIX, gradients.1), (TO_FIELD, gradients.2)];
        detached(py, || {
            let sampler = &sampler.desc;
            let ((from, frame), upstream) = (from.reach(self, sampler)?, upstream.source(self)?);
            map.with(self, |map| {
                let backward =
                    Operation::warp_backward(from.input(frame.as_ref())?, sampler, map, upstream.view()?)?;
                self.differentiate(backward, &targets)
            })
        })
    }

    /// With an `origin`, the target is the tile of the output that starts there.
    fn resize(
        &self,
        py: Python<'_>,
        from: Framed,
        sampler: &Sampler,
        how: Resizing,
        to: Operand,
        origin: Option<Vec<u32>>,
    ) -> PyResult<()> {
        let how = how.resize(origin.as_deref());
        detached(py, || {
            self.between(&from, sampler, &to, |from, sampler, to| {
                self.device.resize_with(from, sampler, &how, to)
            })
        })
    }

    fn resize_backward(
        &self,
        py: Python<'_>,
        upstream: Operand,
        sampler: &Sampler,
        how: Resizing,
        to: Operand,
    ) -> PyResult<()> {
        detached(py, || {
            self.between(&Framed(upstream, None), sampler, &to, |upstream, sampler, to| {
                self.device.run(Operation::resize_backward(upstream, sampler, &how.resize(None), to)?)
            })
        })
    }

    /// With an `origin`, the target is the tile of the padded coefficients that starts there.
    fn prefilter(
        &self,
        py: Python<'_>,
        from: Framed,
        sampler: &Sampler,
        to: Operand,
        origin: Option<Vec<u32>>,
    ) -> PyResult<()> {
        let which = origin.map_or(Prefilter::new(), |origin| Prefilter::new().tile(x_first(&origin, 0)));
        detached(py, || {
            self.between(&from, sampler, &to, |from, sampler, to| {
                self.device.run(Operation::prefilter_into(from, sampler, &which, to)?)
            })
        })
    }

    fn prefilter_backward(
        &self,
        py: Python<'_>,
        upstream: Operand,
        sampler: &Sampler,
        to: Operand,
    ) -> PyResult<()> {
        detached(py, || {
            self.between(&Framed(upstream, None), sampler, &to, |upstream, sampler, to| {
                self.device.run(Operation::prefilter_backward(upstream, sampler, &Prefilter::new(), to)?)
            })
        })
    }
}

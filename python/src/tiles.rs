//! The library's planner of tiles, for `_lazy`: which parts of a source each part of a result reads.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use texelle::backend::Frame;
use texelle::backend::exact::Matrix;
use texelle::tiles::{Block, Bounds, Footprint, Positions};
use texelle::{Extent, Prefilter, Result, SamplerDesc};

use crate::descriptions::{Resizing, Rows, Sampler, extent, shape, x_first};
use crate::errors::detached;

/// Elements that are worth reading for each that is computed. Beyond that, results lie too far apart to share a read.
const SPARSEST: u64 = 4096;

/// A box in NumPy's order: its origin and its shape.
type Region = (Vec<u32>, Vec<u32>);

/// What is read for some results, and the coefficients that are computed from it, if the source is prefiltered.
#[derive(Clone, Copy)]
struct Read {
    source: Footprint,
    spline: Option<Footprint>,
}

/// A [`Read`] for Python: the source's one or two ranges on each axis; and the box of the coefficients, with each of
/// its parts and where that lies in it.
type Described = (Vec<Vec<(u32, u32)>>, Option<(Region, Vec<(Region, Vec<u32>)>)>);

impl Read {
    fn count(&self) -> u64 {
        self.source.extent().count()
    }

    fn described(&self) -> Described {
        let dimensions = self.source.frame.extent.dimensions();
        let x_last = |values| shape(Extent::new(values, dimensions));
        let ranges = |axis| self.source.runs(0, axis).into_iter().filter(|run| !run.is_empty());
        let ranges = (0..dimensions).rev().map(|axis| ranges(axis).map(|run| (run.start, run.end)).collect());
        let spline = self.spline.map(|spline| {
            let parts =
                spline.parts().map(|(part, at)| ((x_last(part.origin), x_last(part.size)), x_last(at)));
            ((x_last(spline.frame.origin), x_last(spline.size)), parts.collect())
        });
        (ranges.collect(), spline)
    }
}

fn block((origin, shape): &Region) -> Block {
    Block { origin: x_first(origin, 0), size: x_first(shape, 1) }
}

/// Plans the reads of one source. Each method cuts its results into pieces that read at most `most` elements, as far
/// as cutting helps.
#[pyclass(frozen)]
pub struct Planner {
    /// What is sampled: the image, or its spline.
    sampled: Frame,
    sampler: SamplerDesc,
    prefilter: bool,
    /// Elements that are read at once in any case, as those of a chunk are.
    least: u64,
    most: u64,
}

#[pymethods]
impl Planner {
    /// With `spline`, the source holds the image's coefficients. With `prefilter`, they are computed from it.
    #[new]
    fn new(image: Vec<u32>, sampler: &Sampler, spline: bool, prefilter: bool, least: u64, most: u64) -> Self {
        let (image, sampler) = (extent(&image), sampler.desc);
        let sampled = if spline || prefilter { Frame::spline(image, &sampler) } else { Frame::new(image) };
        Self { sampled, sampler, prefilter, least, most }
    }

    fn resize(&self, py: Python<'_>, how: Resizing, results: Region) -> PyResult<Vec<(Region, Described)>> {
        self.boxes(py, &results, &|block| {
            let dimensions = results.0.len();
            let resize = how.resize(Some(&shape(Extent::new(block.origin, dimensions))));
            let reads = resize.reads(&self.sampled, &self.sampler, Extent::new(block.size, dimensions))?;
            Ok(Read { source: Footprint::of_reads(self.sampled, reads), spline: None })
        })
    }

    fn prefilter(&self, py: Python<'_>, results: Region) -> PyResult<Vec<(Region, Described)>> {
        let image = self.sampled.extent;
        self.boxes(py, &results, &|block| {
            let size = Extent::new(block.size, image.dimensions());
            let reads = Prefilter::new().tile(block.origin).reads(image, &self.sampler, size)?;
            Ok(Read { source: Footprint::of_reads(self.sampled, reads), spline: None })
        })
    }

    /// For a warp whose positions are within `displacement` of the matrix's on each axis.
    fn warp(
        &self,
        py: Python<'_>,
        rows: Rows,
        displacement: f64,
        results: Region,
    ) -> PyResult<Vec<(Region, Described)>> {
        let (matrix, shifts) = (self.matrix(&rows), [Bounds(-displacement, displacement); 3]);
        self.boxes(py, &results, &|block| self.read(Positions::of_matrix(&matrix, block).displaced(shifts)))
    }

    /// Groups points, which are indices in NumPy's order. Each group has its points' numbers as bytes of `u32`s, or
    /// `None` if it has them all.
    fn points<'py>(&self, py: Python<'py>, points: PyBuffer<f32>) -> PyResult<Groups<'py>> {
        let origin = Positions([Bounds::at(0.5); 3]);
        self.groups(py, &points.to_vec(py)?, origin, &|_| origin)
    }

    /// Groups the results of a warp as [`points`](Self::points) does, from their displacements.
    fn field<'py>(
        &self,
        py: Python<'py>,
        rows: Rows,
        field: PyBuffer<f32>,
        results: Region,
    ) -> PyResult<Groups<'py>> {
        let (matrix, whole) = (self.matrix(&rows), block(&results));
        let [width, height, _] = whole.size;
        self.groups(py, &field.to_vec(py)?, Positions::of_matrix(&matrix, whole), &|number| {
            let offset = [number % width, number / width % height, number / width / height];
            let origin = std::array::from_fn(|axis| whole.origin[axis] + offset[axis]);
            Positions::of_matrix(&matrix, Block { origin, size: [1; 3] })
        })
    }
}

type Groups<'py> = Vec<(Option<Bound<'py, PyBytes>>, Described)>;

impl Planner {
    fn matrix(&self, rows: &Rows) -> Matrix {
        let image = self.sampled.extent;
        Matrix::in_texels(&rows.transform(image.dimensions()).about([0.5; 3]), image)
    }

    fn read(&self, positions: Positions) -> Result<Read> {
        let sampled = Footprint::of_positions(self.sampled, 1, &self.sampler, positions);
        let source = if self.prefilter { sampled.before_prefilter(&self.sampler)? } else { sampled };
        Ok(Read { source, spline: self.prefilter.then_some(sampled) })
    }

    fn suits(&self, read: &Read, results: u64) -> bool {
        read.count() <= results.saturating_mul(SPARSEST).max(self.least).min(self.most)
    }

    /// Halves a box of results, each time along the axis that shrinks its read the most.
    fn boxes(
        &self,
        py: Python<'_>,
        results: &Region,
        read: &(dyn Fn(Block) -> Result<Read> + Sync),
    ) -> PyResult<Vec<(Region, Described)>> {
        let x_last = |values| shape(Extent::new(values, results.0.len()));
        detached(py, || {
            let (mut waiting, mut pieces) = (vec![(block(results), read(block(results))?)], Vec::new());
            while let Some((block, whole)) = waiting.pop() {
                let axes = (0..3).filter(|&axis| block.size[axis] > 1 && !self.suits(&whole, block.count()));
                let halves = axes.map(|axis| {
                    let [low, high] = block.halves(axis);
                    Ok([(high, read(high)?), (low, read(low)?)])
                });
                let total =
                    |halves: &[(Block, Read); 2]| halves[0].1.count().saturating_add(halves[1].1.count());
                let best = halves.collect::<Result<Vec<_>>>()?.into_iter().min_by_key(total);
                match best.filter(|halves| total(halves) / 2 < whole.count() - whole.count() / 16) {
                    Some(halves) => waiting.extend(halves),
                    None => pieces.push(((x_last(block.origin), x_last(block.size)), whole.described())),
                }
            }
            Ok(pieces)
        })
    }

    /// Groups results whose positions are `start` of their number plus their shift. `starts` bounds all starts.
    fn groups<'py>(
        &self,
        py: Python<'py>,
        shifts: &[f32],
        starts: Positions,
        start: &(dyn Fn(u32) -> Positions + Sync),
    ) -> PyResult<Groups<'py>> {
        let dimensions = self.sampled.extent.dimensions();
        let shift = |number: u32| {
            x_first(&shifts[number as usize * dimensions..][..dimensions], 0.0).map(|x| Bounds::at(x.into()))
        };
        let at = |number| start(number).displaced(shift(number));
        let count = (shifts.len() / dimensions) as u32;
        let groups = detached(py, || {
            let all = (0..count).map(|number| Positions(shift(number))).fold(Positions::NONE, Positions::or);
            let read = self.read(starts.displaced(all.0))?;
            if self.suits(&read, count.into()) {
                return Ok(vec![(None, read)]);
            }
            let (mut waiting, mut groups) = (vec![(0..count).collect::<Vec<_>>()], Vec::new());
            while let Some(mut numbers) = waiting.pop() {
                let positions = numbers.iter().map(|&number| at(number));
                let needed =
                    positions.filter(|positions| !positions.are_all_border(&self.sampled, &self.sampler));
                let read = self.read(needed.fold(Positions::NONE, Positions::or))?;
                if numbers.len() == 1 || self.suits(&read, numbers.len() as u64) {
                    groups.push((Some(numbers), read));
                    continue;
                }
                let axis = (0..dimensions).max_by_key(|&axis| read.source.size[axis]).unwrap_or(0);
                let mut sorted: Vec<_> =
                    numbers.drain(..).map(|number| (at(number).0[axis].0, number)).collect();
                let middle = sorted.len() / 2;
                sorted.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
                waiting.extend(
                    [&sorted[middle..], &sorted[..middle]]
                        .map(|half| half.iter().map(|entry| entry.1).collect()),
                );
            }
            Ok(groups)
        })?;
        let bytes = |numbers: Vec<u32>| PyBytes::new(py, texelle::bytemuck::cast_slice(&numbers));
        Ok(groups.into_iter().map(|(numbers, read)| (numbers.map(bytes), read.described())).collect())
    }
}

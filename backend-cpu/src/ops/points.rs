//! Sampling at points that a volume holds.

use std::array;

use arrayvec::ArrayVec;
use texelle_core::Result;
use texelle_core::backend::{Fetch, Lod};

use super::batches::{Run, fill_in_batches};
use crate::codec::Codec;
use crate::grid::{Grid, GridMut};
use crate::sampling::{Batch, Footprint, Image, LANES, Point};
use crate::simd::vectorized;

pub fn sample(
    image: &Image<'_>,
    points: Grid<'_>,
    lod: Lod,
    fetch: Fetch,
    (mut to, target): (GridMut<'_>, Codec),
) -> Result<()> {
    to.for_tiles(to.strip(4096), 256, &|corner, tile| {
        match (lod, fetch) {
            (Lod::Fixed(lod), Fetch::Value | Fetch::Derivative(_)) if Batch::suits(image) => {
                let detail = image.detail(lod);
                fill_in_batches(corner, tile, &|batch, runs| {
                    runs.iter().for_each(|run| unpack(image, &points, run, batch));
                    match fetch {
                        _ if let Some(axis) = fetch.slope_axis() => {
                            batch.derivative(image, detail, axis as usize, &target)
                        }
                        _ => batch.sample(image, &detail.into(), 0, &target),
                    }
                });
            }
            (_, Fetch::Value) if Batch::suits(image) => fill_in_batches(corner, tile, &|batch, runs| {
                let mut footprints = ArrayVec::<_, LANES>::new();
                for run in runs {
                    unpack(image, &points, run, batch);
                    let records = run.of(&points).chunks(points.strides()[0]);
                    footprints
                        .extend(records.map(|record| Record::parse(image, lod, record).footprint(image)));
                }
                batch.sample_each(image, &footprints, 0, &target)
            }),
            _ => fill_one_by_one(image, points.part(corner, tile.size()), lod, fetch, (tile, target)),
        }
        Ok(())
    })
}

pub(super) fn fill_one_by_one(
    image: &Image<'_>,
    points: Grid<'_>,
    lod: Lod,
    fetch: Fetch,
    (mut to, target): (GridMut<'_>, Codec),
) {
    for (y, z) in to.rows() {
        let records = points.row(y, z).chunks(points.strides()[0]);
        for (record, texel) in records.zip(to.row(y, z).chunks_mut(target.bytes)) {
            Record::parse(image, lod, record).fetch(image, fetch, &target, texel);
        }
    }
}

/// Sets a run's lanes from records that hold a position, and a layer if the image has them.
fn unpack(image: &Image<'_>, points: &Grid<'_>, run: &Run, batch: &mut Batch) {
    let (floats, length) = (run.of(points).as_chunks().0, points.strides()[0] / 4);
    let column =
        |index: usize| floats.chunks_exact(length).map(move |record| f32::from_ne_bytes(record[index]));
    let axes = image.shape.dimensions();
    for (axis, positions) in batch.positions[..axes].iter_mut().enumerate() {
        positions[run.lanes.clone()].iter_mut().zip(column(axis)).for_each(|(to, position)| *to = position);
    }
    if image.shape.is_array() {
        let layers = batch.layers[run.lanes.clone()].iter_mut().zip(column(axes));
        layers.for_each(|(to, layer)| *to = layer.round_ties_even() as u32);
    }
}

/// One point. What its bytes do not give is 0.
struct Record {
    position: [f32; 3],
    layer: f32,
    lod: f32,
    gradients: Option<[[f32; 3]; 2]>,
}

impl Record {
    fn parse(image: &Image<'_>, lod: Lod, bytes: &[u8]) -> Self {
        let mut floats = bytes.as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes));
        let mut next = |given: bool| if given { floats.next().unwrap_or(0.0) } else { 0.0 };
        let coordinates = image.shape.coordinates();
        let position = array::from_fn(|axis| next(axis < coordinates));
        let layer = next(image.shape.is_array());
        let gradients = (lod == Lod::Gradients)
            .then(|| array::from_fn(|_| array::from_fn(|axis| next(axis < coordinates))));
        let lod = if let Lod::Fixed(lod) = lod { lod } else { next(lod == Lod::PerPoint) };
        Self { position, layer, lod, gradients }
    }

    fn footprint(&self, image: &Image<'_>) -> Footprint {
        match &self.gradients {
            Some(gradients) => vectorized!(Image::footprint, image, self.position, &gradients[..]),
            None => image.detail(self.lod).into(),
        }
    }

    fn fetch(self, image: &Image<'_>, fetch: Fetch, target: &Codec, texel: &mut [u8]) {
        let Self { position, layer, lod, .. } = self;
        let at = Point { position, layer: (layer.round_ties_even() as usize).min(image.layers - 1) };
        let value = match fetch {
            _ if let Some(axis) = fetch.slope_axis() => {
                image.derivative(at, image.detail(lod), axis as usize)
            }
            Fetch::Gather(channel) => image.gather(at, channel as usize),
            Fetch::Texel => match image.texel(position, layer, lod) {
                Some(found) if image.format.is_integer() && target.format.is_integer() => {
                    return image.codec.convert_integers(found, target, texel);
                }
                Some(found) => image.codec.value(found),
                None => image.codec.complete([0.0; 4]),
            },
            _ => image.sample(at, &self.footprint(image)),
        };
        target.store_value(value, texel);
    }
}

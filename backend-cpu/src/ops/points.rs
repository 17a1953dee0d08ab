//! Sampling at points that a volume holds.

use std::array;

use texelle_core::Result;
use texelle_core::backend::{Fetch, Lod};

use crate::codec::Codec;
use crate::grid::{Grid, GridMut};
use crate::sampling::{Image, Point};

pub fn sample(
    image: &Image<'_>,
    points: Grid<'_>,
    lod: Lod,
    fetch: Fetch,
    (mut to, target): (GridMut<'_>, Codec),
) -> Result<()> {
    let record_bytes = 4 * lod.record_length(image.shape);
    to.for_tiles(to.strip(2048), 256, &|origin, mut tile| {
        let points = points.part(origin, tile.size());
        for (y, z) in tile.rows() {
            let records = points.row(y, z).chunks(record_bytes);
            for (record, texel) in records.zip(tile.row(y, z).chunks_mut(target.bytes)) {
                Record::parse(image, lod, record).fetch(image, fetch, &target, texel);
            }
        }
        Ok(())
    })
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

    fn fetch(self, image: &Image<'_>, fetch: Fetch, target: &Codec, texel: &mut [u8]) {
        let Self { position, layer, lod, gradients } = self;
        let at = Point { position, layer: (layer.round_ties_even() as usize).min(image.layers - 1) };
        let value = match (fetch, gradients) {
            (Fetch::Derivative(axis), _) => image.derivative(at, image.detail(lod), axis as usize),
            (Fetch::Gather(channel), _) => image.gather(at, channel as usize),
            (Fetch::Texel, _) => match image.texel(position, layer, lod) {
                Some(found) if image.format.is_integer() && target.format.is_integer() => {
                    return target.store_exact_tap(image.codec.exact_tap(found), texel);
                }
                Some(found) => image.codec.value(found),
                None => image.codec.complete([0.0; 4]),
            },
            (_, Some(gradients)) => image.sample_footprint(at, &image.footprint(position, &gradients)),
            (_, None) => image.sample(at, image.detail(lod)),
        };
        target.store_value(value, texel);
    }
}

//! Warps: from each output texel to its source position and gradients.

use std::array;

use texelle_core::{Filter, LevelFilter, Result};

use crate::codec::Codec;
use crate::grid::{Grid, GridMut};
use crate::sampling::{Image, Point};

pub enum Map<'a> {
    Affine([[f32; 4]; 3]),
    Projective([[f32; 4]; 4]),
    Field(Grid<'a>, Codec),
}

pub struct Warp<'a> {
    pub image: &'a Image<'a>,
    pub map: Map<'a>,
    /// Where the target lies in the whole output.
    pub origin: [usize; 3],
    /// The axes of the target's shape.
    pub axes: usize,
}

#[inline(always)]
fn apply(row: [f32; 4], [x, y, z]: [f32; 3]) -> f32 {
    row[0].mul_add(x, row[1].mul_add(y, row[2].mul_add(z, row[3])))
}

impl Warp<'_> {
    pub fn run(&self, (mut to, target): (GridMut<'_>, Codec)) -> Result<()> {
        let copies_bits = self.copies_bits(&target);
        to.for_tiles([64, 16, 8], 256, &|[left, top, front], mut tile| {
            for (y, z) in tile.rows() {
                for (x, texel) in tile.row(y, z).chunks_mut(target.bytes).enumerate() {
                    self.texel([left + x, top + y, front + z], copies_bits, &target, texel);
                }
            }
            Ok(())
        })
    }

    fn copies_bits(&self, target: &Codec) -> bool {
        let Image { format, sampler, levels, .. } = self.image;
        *format == target.format
            && [sampler.mag_filter, sampler.min_filter] == [Filter::Nearest; 2]
            && (levels.len() == 1 || (sampler.mip_filter == LevelFilter::Nearest && sampler.anisotropy == 1))
    }

    fn texel(&self, index: [usize; 3], copies_bits: bool, target: &Codec, texel: &mut [u8]) {
        let image = self.image;
        let Some((position, w)) = self.position(index) else {
            return target.store_value(image.border(), texel);
        };
        let at = Point { position, layer: (index[2] + self.origin[2]).min(image.layers - 1) };
        let footprint = (image.levels.len() > 1).then(|| {
            let gradients: [_; 3] = array::from_fn(|axis| self.gradient(index, position, w, axis));
            image.footprint(position, &gradients[..self.axes])
        });
        let detail = footprint.map_or_else(|| image.detail(0.0), |footprint| footprint.detail);
        let value = match footprint {
            _ if copies_bits => match image.nearest(detail.levels.first as usize, at) {
                Some(found) => return texel.copy_from_slice(found),
                None => image.border(),
            },
            Some(footprint) => image.sample_footprint(at, &footprint),
            None => image.sample(at, detail),
        };
        target.store_value(value, texel);
    }

    /// The source position of an output texel, and its w; `None` unless that is positive.
    fn position(&self, index: [usize; 3]) -> Option<([f32; 3], f32)> {
        let centre = array::from_fn(|axis| (index[axis] + self.origin[axis]) as f32 + 0.5);
        match self.map {
            Map::Affine(rows) => Some((rows.map(|row| apply(row, centre)), 1.0)),
            Map::Projective(rows) => {
                let [x, y, z, w] = rows.map(|row| apply(row, centre));
                (w > 0.0).then_some(([x / w, y / w, z / w], w))
            }
            Map::Field(field, codec) => {
                let displacement = codec.value(field.element(index));
                Some((array::from_fn(|axis| centre[axis] + displacement[axis]), 1.0))
            }
        }
    }

    /// How the source position changes along an axis of the output.
    fn gradient(&self, index: [usize; 3], position: [f32; 3], w: f32, axis: usize) -> [f32; 3] {
        match self.map {
            Map::Affine(rows) => rows.map(|row| row[axis]),
            Map::Projective(rows) => {
                array::from_fn(|r| (-position[r]).mul_add(rows[3][axis], rows[r][axis]) / w)
            }
            Map::Field(field, codec) => {
                let mut difference = [0.0; 3];
                if let Some(last_pair) = field.size()[axis].checked_sub(2) {
                    let [before, after] = [0, 1].map(|step| {
                        let mut index = index;
                        index[axis] = index[axis].min(last_pair) + step;
                        codec.value(field.element(index))
                    });
                    difference = array::from_fn(|r| after[r] - before[r]);
                }
                array::from_fn(|r| difference[r] + f32::from(r == axis))
            }
        }
    }
}

//! One mip level from the level before it.

mod floats;
mod integers;

use std::ops::Range;

use texelle_core::{Encoding, Format, MipFilter, Result};

use super::separable::{Greatest, Least, Sum};
use crate::codec::Codec;
use crate::grid::{Grid, GridMut};

/// A level, and how to halve it.
pub struct Reduction<'a> {
    pub from: Grid<'a>,
    pub codec: Codec,
    /// Whether z counts layers and faces, which are not filtered.
    pub layered: bool,
    pub filter: MipFilter,
    pub alpha_weighted: bool,
}

/// The source texels under one output texel along an axis, and their shares of `total`.
struct Area {
    texels: Range<usize>,
    shares: [usize; 3],
    total: usize,
}

impl Reduction<'_> {
    pub fn run(&self, mut to: GridMut<'_>) -> Result<()> {
        let format = self.codec.format;
        let totals = [0, 1, 2].map(|axis| self.area(axis, 0).total);
        let halves = totals.iter().all(|&total| total <= 2);
        let plain_box = self.filter == MipFilter::Box && !self.alpha_weighted;
        let unsigned =
            matches!(format.encoding(), Encoding::Unorm | Encoding::Uint) && format != Format::Rgb10a2Unorm;
        let wide = self.codec.is_wide_integer();

        // Eighths of 16-bit codes add up exactly in an `f32`, so there floats and integers agree.
        let reduce = match self.filter {
            MipFilter::Label => Self::commonest_labels,
            _ if plain_box && halves && totals[0] == 2 && unsigned && !wide => Self::halve_unsigned,
            _ if plain_box && format.is_integer() && (wide || !halves) => Self::integer_means,
            MipFilter::Min | MipFilter::Max if wide => Self::integer_extremes,
            MipFilter::Min => Self::filter_axes::<Least>,
            MipFilter::Max => Self::filter_axes::<Greatest>,
            // The sum of two halves cannot overflow.
            _ if plain_box && halves => Self::filter_axes::<Sum>,
            _ if format.bits() == 32 && !format.is_integer() => Self::filter_axes::<floats::SaturatingSum>,
            _ => Self::filter_axes::<Sum>,
        };
        // Neighbouring tiles both read the texels that a Gaussian spreads over.
        let blurs = matches!(self.filter, MipFilter::Gaussian { .. });
        let shape = if blurs { [128, 64, 16] } else { [WIDEST_TILE, 32, if self.layered { 1 } else { 4 }] };
        to.for_tiles(shape, 32, &|origin, tile| reduce(self, origin, tile))
    }

    fn area(&self, axis: usize, i: usize) -> Area {
        let n = self.from.size()[axis];
        if n == 1 || (axis == 2 && self.layered) {
            Area { texels: i..i + 1, shares: [1; 3], total: 1 }
        } else if n.is_multiple_of(2) {
            Area { texels: 2 * i..2 * i + 2, shares: [1; 3], total: 2 }
        } else {
            Area { texels: 2 * i..2 * i + 3, shares: [n / 2 - i, n / 2, i + 1], total: n }
        }
    }
}

/// Output texels in a row of a tile.
const WIDEST_TILE: usize = 512;

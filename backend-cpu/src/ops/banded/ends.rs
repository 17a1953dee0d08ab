//! The two ends of a blend: rows of the source as the values that are blended, and rows of sums as the target's texels.

use std::array;

use texelle_core::backend::Alpha;

use super::Tile;
use crate::elements::{Channel, Code, ElementsMut, Part};
use crate::lanes::Float;
use crate::patch::Index;
use crate::simd::{prefetch_at, vectorized};

/// Some channels of one entry of a tile.
pub struct Ends<'a> {
    tile: Tile<'a>,
    entry: usize,
    /// The first channel, how many of the source's there are, and how many are blended.
    first: usize,
    channels: usize,
    blended: usize,
    /// Bytes from one row of the source to the one that is loaded next, which the CPU does not foresee.
    next_row: isize,
    source: Option<Whole>,
    target: Option<Whole>,
}

/// Texels that have just the channels that are wanted, so that a row of them is converted at once.
#[derive(Clone, Copy)]
struct Whole {
    texel: Part,
    /// All are converted as this one is.
    first: Channel,
    /// Which of the first four that is wrong for, such as sRGB's alpha. They are then done again.
    others: [bool; 4],
}

impl Whole {
    fn new(
        texel: Option<Part>,
        count: usize,
        wanted: usize,
        channel: impl Fn(usize) -> Channel,
    ) -> Option<Self> {
        let first = channel(0);
        let differs = |index: usize| {
            let Channel { code, unit, part, .. } = channel(index);
            (code, unit, part.offset) != (first.code, first.unit, (index * first.part.bytes) as isize)
        };
        let texel = texel.filter(|_| count == wanted && !matches!(first.code, Code::Field(_)))?;
        Some(Self { texel, first, others: array::from_fn(|index| index < count && differs(index)) })
    }

    fn leaves(&self, channel: usize) -> bool {
        self.others.get(channel) == Some(&true)
    }
}

impl<'a> Ends<'a> {
    pub fn new(tile: Tile<'a>, to: &ElementsMut<'_>, entry: usize, first: usize, blended: usize) -> Self {
        let (from, channels) = (&tile.from, blended.min(tile.plan.channels as usize));
        let source = Whole::new(from.texel(), from.channels(), channels, |index| from.channel(index));
        let target = Whole::new(to.texel(), to.channels(), channels, |index| to.channel(index));
        Self {
            tile,
            entry,
            first,
            channels,
            blended,
            next_row: from.strides()[if tile.plan.passes().next() == Some(2) { 2 } else { 1 }],
            source,
            target: target.filter(|_| !tile.plan.accumulates),
        }
    }

    /// Loads the row at a y and z of the reach. `spare` has room for one channel of it.
    pub fn load<R: Float>(&self, [y, z]: [usize; 2], row: &mut [R], spare: &mut [R]) {
        let (tile, channels) = (&self.tile, self.channels);
        let (y, z, length) =
            (tile.source_index(1, y), tile.source_index(2, z), tile.bands[0].reach.length as usize);
        let (columns, stored) = (tile.plan.lines[0].columns() as usize, tile.from.size()[0]);
        // The texels go to the end of the row, from where they can spread out to make room for the plain colour.
        let texels = &mut row[length * (self.blended - channels)..];
        // The reach may run off the end of the axis and on at its start, and past what a tile holds.
        let before_end = length.min(columns - tile.starts[0]);
        for (x, skipped, count) in [(tile.starts[0], 0, before_end), (0, before_end, length - before_end)] {
            let count = count.min(stored.saturating_sub(x));
            if count > 0 {
                let values = &mut texels[skipped * channels..][..count * channels];
                self.load_run([x, y, z, self.entry], count, values, spare);
            }
        }
        match (tile.plan.alpha, self.blended) {
            (Alpha::Plain | Alpha::Divide, _) => {}
            (_, 2) => vectorized!(multiply::<R, 2, 2>, row),
            (_, 3) => vectorized!(multiply::<R, 2, 3>, row),
            (_, 4) => vectorized!(multiply::<R, 4, 4>, row),
            _ => vectorized!(multiply::<R, 4, 7>, row),
        }
    }

    fn load_run<R: Float>(&self, at: Index, count: usize, values: &mut [R], spare: &mut [R]) {
        let from = &self.tile.from;
        let whole = self.source.as_ref().and_then(|whole| Some((whole, from.row(at, count, whole.texel)?)));
        if let Some((Whole { first, others, .. }, texels)) = whole {
            prefetch_at(texels.as_ptr().wrapping_offset(self.next_row), texels.len());
            first.code.decode(texels, values);
            first.to_values(values);
            if *others == [false; 4] {
                return;
            }
        } else if self.channels == 1 {
            from.load_row(at, self.first, values);
            return from.channel(self.first).to_values(values);
        }
        for index in (0..self.channels).filter(|&index| whole.is_none_or(|(whole, _)| whole.leaves(index))) {
            let spare = &mut spare[..count];
            from.load_row(at, index, spare);
            from.channel(index).to_values(spare);
            values
                .chunks_exact_mut(self.channels)
                .zip(spare)
                .for_each(|(texel, value)| texel[index] = *value);
        }
    }

    /// Stores the sums of the tile's row at a y and z, and may overwrite them. `spare` has room for two such rows.
    pub fn store<R: Float>(
        &self,
        [y, z]: [usize; 2],
        row: &mut [R],
        spare: &mut [R],
        to: &mut ElementsMut<'_>,
    ) {
        let (Tile { plan, bands, .. }, blended, count) = (self.tile, self.blended, to.size()[0]);
        let has_taps = bands[1].inside.contains(&(y as u32)) && bands[2].inside.contains(&(z as u32));
        let inside = if has_taps { bands[0].inside.clone() } else { 0..0 };
        for x in (0..inside.start as usize).chain(inside.end as usize..count) {
            (0..blended).for_each(|c| row[x * blended + c] = plan.blended_border((self.first + c) as u32));
        }
        match (plan.alpha, blended) {
            (Alpha::Plain | Alpha::Multiply, _) => {}
            (_, 2) => vectorized!(divide::<R, 2, 2>, &mut *row),
            (_, 3) => vectorized!(divide::<R, 2, 3>, &mut *row),
            (_, 4) => vectorized!(divide::<R, 4, 4>, &mut *row),
            _ => vectorized!(divide::<R, 4, 7>, &mut *row),
        }
        let at = [to.start()[0], to.start()[1] + y, to.start()[2] + z, self.entry];
        self.store_texels(at, &mut row[..count * self.channels], spare, to);
    }

    fn store_texels<R: Float>(&self, at: Index, row: &mut [R], spare: &mut [R], to: &mut ElementsMut<'_>) {
        let (plan, count, mut done) = (self.tile.plan, to.size()[0], None);
        if let Some(whole) = &self.target
            && let Some(texels) = to.row(at, count, whole.texel)
        {
            if whole.others == [false; 4] {
                return whole.first.encode_values(row, texels);
            }
            spare[..row.len()].copy_from_slice(row);
            whole.first.encode_values(&mut spare[..row.len()], texels);
            done = Some(whole);
        }
        let (values, held) = spare[..2 * count].split_at_mut(count);
        // The channels that the source lacks go with its first.
        let missing = if self.first == 0 { plan.channels as usize..to.channels() } else { 0..0 };
        let channels = (self.first..to.channels().min(self.first + self.channels)).chain(missing);
        for channel in channels.filter(|&channel| done.is_none_or(|whole| whole.leaves(channel))) {
            if channel >= plan.channels as usize {
                values.fill(if channel == 3 { R::ONE } else { R::ZERO });
            } else {
                let texels = row.chunks_exact(self.channels);
                values.iter_mut().zip(texels).for_each(|(value, texel)| *value = texel[channel - self.first]);
            }
            if plan.accumulates {
                to.load_row(at, channel, held);
                values.iter_mut().zip(&*held).for_each(|(value, &held)| *value = held + *value);
            }
            to.store_row(at, channel, values);
        }
    }
}

/// Spreads texels of `CHANNELS` from the end of a row over all of it, with their colour times their alpha. Any further
/// of their `VALUES` keep the plain colour.
#[inline(always)]
fn multiply<R: Float, const CHANNELS: usize, const VALUES: usize>(row: &mut [R]) {
    let count = row.len() / VALUES;
    for index in 0..count {
        let mut texel = [R::ZERO; CHANNELS];
        texel.copy_from_slice(&row[count * (VALUES - CHANNELS) + index * CHANNELS..][..CHANNELS]);
        let factor = |c: usize| if c < CHANNELS - 1 { texel[CHANNELS - 1] } else { R::ONE };
        let values = &mut row[index * VALUES..][..VALUES];
        values[CHANNELS..].copy_from_slice(&texel[..VALUES - CHANNELS]);
        (0..CHANNELS).for_each(|c| values[c] = texel[c] * factor(c));
    }
}

/// The reverse of [`multiply`], which leaves the texels at the start of the row.
#[inline(always)]
fn divide<R: Float, const CHANNELS: usize, const VALUES: usize>(row: &mut [R]) {
    for index in 0..row.len() / VALUES {
        let mut values = [R::ZERO; VALUES];
        values.copy_from_slice(&row[index * VALUES..][..VALUES]);
        let (alpha, texel) = (values[CHANNELS - 1], &mut row[index * CHANNELS..][..CHANNELS]);
        if alpha > R::ZERO {
            (0..CHANNELS).for_each(|c| texel[c] = values[c] / alpha);
        } else {
            (0..CHANNELS).for_each(|c| texel[c] = values.get(CHANNELS + c).copied().unwrap_or(R::ZERO));
        }
        texel[CHANNELS - 1] = alpha;
    }
}

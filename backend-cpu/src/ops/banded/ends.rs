//! The two ends of a blend: rows of the source as the values that are blended, and rows of sums as the target's texels.

use texelle_core::backend::Alpha;

use super::Tile;
use crate::elements::{Channel, Code, ElementsMut, Part};
use crate::lanes::Float;
use crate::patch::Index;

/// Some channels of one entry of a tile.
pub struct Ends<'a> {
    tile: Tile<'a>,
    entry: usize,
    /// The first channel, how many of the source's there are, and how many are blended.
    first: usize,
    channels: usize,
    blended: usize,
    /// The bytes of a texel at each end, if it has just these channels, so that a row is converted at once.
    texels: [Option<Part>; 2],
}

/// Whether converting a whole texel as its first channel is right for channel `index` too.
fn follows(channel: Channel, first: Channel, index: usize) -> bool {
    (channel.code, channel.unit, channel.part.offset)
        == (first.code, first.unit, (index * first.part.bytes) as isize)
}

impl<'a> Ends<'a> {
    pub fn new(tile: Tile<'a>, to: &ElementsMut<'_>, entry: usize, first: usize, blended: usize) -> Self {
        let channels = blended.min(tile.plan.channels as usize);
        let whole = |texel: Option<Part>, count: usize, channel: Channel| {
            texel.filter(|_| count == blended && !matches!(channel.code, Code::Field(_)))
        };
        let source = whole(tile.from.texel(), tile.from.channels(), tile.from.channel(0));
        let target = whole(to.texel(), to.channels(), to.channel(0)).filter(|_| !tile.plan.accumulates);
        Self { tile, entry, first, channels, blended, texels: [source, target] }
    }

    /// Loads the row at a y and z of the reach. `spare` has room for one channel of it.
    pub fn load<R: Float>(&self, [y, z]: [usize; 2], row: &mut [R], spare: &mut [R]) {
        let (tile, blended) = (&self.tile, self.blended);
        let (y, z, length) = (tile.source_index(1, y), tile.source_index(2, z), row.len() / blended);
        let (columns, stored) = (tile.plan.lines[0].columns() as usize, tile.from.size()[0]);
        // The reach may run off the end of the axis and on at its start, and past what a tile holds.
        let start = tile.plan.stored(0, tile.bands[0].reach) as usize;
        let before_end = length.min(columns - start);
        for (x, skipped, count) in [(start, 0, before_end), (0, before_end, length - before_end)] {
            let count = count.min(stored.min(columns).saturating_sub(x));
            if count > 0 {
                self.load_run([x, y, z, self.entry], &mut row[skipped * blended..][..count * blended], spare);
            }
        }
        if matches!(tile.plan.alpha, Alpha::Straight | Alpha::Multiply) {
            match blended {
                2 => multiply::<R, 2, 2>(row),
                3 => multiply::<R, 2, 3>(row),
                4 => multiply::<R, 4, 4>(row),
                _ => multiply::<R, 4, 7>(row),
            }
        }
    }

    fn load_run<R: Float>(&self, at: Index, values: &mut [R], spare: &mut [R]) {
        let (from, count) = (&self.tile.from, values.len() / self.blended);
        let first = from.channel(self.first);
        if self.blended == 1 {
            from.load_row(at, self.first, values);
            return first.to_values(values);
        }
        let texels = self.texels[0].and_then(|texel| from.row(at, count, texel));
        if let Some(texels) = texels {
            first.code.decode(texels, values);
            first.to_values(values);
        }
        for index in (0..self.channels)
            .filter(|&index| texels.is_none() || !follows(from.channel(index), first, index))
        {
            let spare = &mut spare[..count];
            from.load_row(at, index, spare);
            from.channel(index).to_values(spare);
            values.chunks_exact_mut(self.blended).zip(spare).for_each(|(texel, value)| texel[index] = *value);
        }
    }

    /// Stores the sums of the tile's row at a y and z, and spoils them. `spare` has room for two such rows.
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
        if matches!(plan.alpha, Alpha::Straight | Alpha::Divide) {
            match blended {
                2 => divide::<R, 2, 2>(row),
                3 => divide::<R, 2, 3>(row),
                4 => divide::<R, 4, 4>(row),
                _ => divide::<R, 4, 7>(row),
            }
        }

        let at = [to.start()[0], to.start()[1] + y, to.start()[2] + z, self.entry];
        let (first, mut done) = (to.channel(0), false);
        let others = (0..to.channels().min(4)).any(|index| !follows(to.channel(index), first, index));
        if let Some(texels) = self.texels[1].and_then(|texel| to.row(at, count, texel)) {
            if !others {
                return first.encode_values(row, texels);
            }
            spare[..row.len()].copy_from_slice(row);
            first.encode_values(&mut spare[..row.len()], texels);
            done = true;
        }
        let (values, held) = spare[..2 * count].split_at_mut(count);
        // The channels that the source lacks go with its first.
        let missing = if self.first == 0 { plan.channels as usize..to.channels() } else { 0..0 };
        for channel in (self.first..to.channels().min(self.first + self.channels)).chain(missing) {
            if done && follows(to.channel(channel), first, channel) {
                continue;
            } else if channel >= plan.channels as usize {
                values.fill(if channel == 3 { R::ONE } else { R::ZERO });
            } else {
                values
                    .iter_mut()
                    .zip(row.chunks_exact(blended))
                    .for_each(|(value, texel)| *value = texel[channel - self.first]);
            }
            if plan.accumulates {
                to.load_row(at, channel, held);
                values.iter_mut().zip(&*held).for_each(|(value, &held)| *value = held + *value);
            }
            to.store_row(at, channel, values);
        }
    }
}

/// Multiplies the colour of texels of `CHANNELS` by their alpha. Any further values keep the plain colour.
fn multiply<R: Float, const CHANNELS: usize, const VALUES: usize>(row: &mut [R]) {
    for texel in row.as_chunks_mut::<VALUES>().0 {
        texel.copy_within(..VALUES - CHANNELS, CHANNELS);
        (0..CHANNELS - 1).for_each(|colour| texel[colour] = texel[colour] * texel[CHANNELS - 1]);
    }
}

/// The reverse of [`multiply`].
fn divide<R: Float, const CHANNELS: usize, const VALUES: usize>(row: &mut [R]) {
    for texel in row.as_chunks_mut::<VALUES>().0 {
        let alpha = texel[CHANNELS - 1];
        for colour in 0..CHANNELS - 1 {
            let plain = texel.get(CHANNELS + colour).copied().unwrap_or(R::ZERO);
            texel[colour] = if alpha > R::ZERO { texel[colour] / alpha } else { plain };
        }
    }
}

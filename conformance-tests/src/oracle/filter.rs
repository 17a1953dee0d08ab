//! One level, filtered anywhere within a box of positions.

use std::array::from_fn;

use itertools::iproduct;
use texelle_core::{Address, Filter, Precision};

use super::image::Texel;
use super::{Allowed, Interval, Oracle, ROUNDING, any_of, cube, texel};

/// A texture unit's weights have eight bits.
pub const WEIGHT_STEP: f64 = 1.0 / 256.0;

/// Where a level is sampled.
#[derive(Clone, Copy)]
pub struct Site {
    pub level: usize,
    /// The layer or face, as the level's z counts them.
    pub slice: i64,
    /// In this level's texels.
    pub at: [Interval; 3],
}

/// The texel that `index` stands for on an axis of `n`, or `None` for the border.
pub fn address(mode: Address, index: i64, n: i64) -> Option<i64> {
    match mode {
        Address::ClampToBorder => (0..n).contains(&index).then_some(index),
        Address::Repeat => Some(index.rem_euclid(n)),
        Address::MirrorRepeat => Some(index.rem_euclid(2 * n).min((-1 - index).rem_euclid(2 * n))),
        _ => Some(index.clamp(0, n - 1)),
    }
}

/// The taps along one axis at `x`, each with its weight or that weight's derivative.
fn weights(filter: Filter, x: f64, slope: bool) -> Vec<(i64, f64)> {
    let left = (x - 0.5).floor() as i64;
    let taps = match filter {
        Filter::Nearest => return vec![(x.floor() as i64, if slope { 0.0 } else { 1.0 })],
        Filter::Linear => left..=left + 1,
        _ => left - 1..=left + 2,
    };
    let weigh = |tap: i64| {
        let d = (x - 0.5 - tap as f64).abs();
        let (weight, outward_slope) = match (filter, d < 1.0) {
            (Filter::Linear, _) => (1.0 - d, -1.0),
            (Filter::BSpline, true) => (2.0 / 3.0 - d * d * (1.0 - d / 2.0), d * (1.5 * d - 2.0)),
            (Filter::BSpline, false) => ((2.0 - d).powi(3) / 6.0, -0.5 * (2.0 - d).powi(2)),
            (_, true) => ((1.0 - d) * (1.0 + d - 1.5 * d * d), d * (4.5 * d - 5.0)),
            (_, false) => (0.5 * (1.0 - d) * (2.0 - d).powi(2), 0.5 * (2.0 - d) * (3.0 * d - 4.0)),
        };
        (
            tap,
            if !slope {
                weight
            } else if tap <= left {
                outward_slope
            } else {
                -outward_slope
            },
        )
    };
    taps.map(weigh).collect()
}

/// What is known of one channel after visiting the taps of all positions in a box.
#[derive(Clone, Copy)]
struct Tally {
    results: Interval,
    finite_taps: Interval,
    wild_texel: bool,
    /// The least weight that a non-finite border had at any position that touched it.
    wild_border: f64,
}

impl Oracle<'_> {
    /// A tap of a level, or `None` for the border.
    fn tap(&self, site: &Site, mut index: [i64; 3]) -> Option<Texel> {
        let (image, dimensions) = (self.image, self.image.shape.dimensions());
        let level = &image.levels[site.level];
        index[2] += site.slice;
        if image.shape.is_cube() {
            return Some(cube::tap(level, index));
        }
        for (axis, index) in index.iter_mut().enumerate().take(dimensions) {
            let padded = *index + i64::from(image.padding[axis]);
            *index = address(self.sampler.address[axis], padded, level.size[axis].into())?;
        }
        Some(*level.get(index))
    }

    /// The positions along an axis among which a filter has its extremes, and the widest gap between them.
    fn stops(&self, site: &Site, axis: usize, filter: Filter, doubt: f64) -> Option<(Vec<f64>, f64)> {
        let mut x = site.at[axis].clamp(-2.1e9, 2.1e9);
        if filter != Filter::Nearest {
            // The fraction is found by subtracting a half, and then the floor: both can round.
            let shifted = (x - Interval::of(0.5)).rounded();
            let floor = Interval::of(shifted.lo.floor());
            x = (shifted - floor).rounded() + floor + Interval::of(0.5);
        }
        let (x, reach) = (x.widen(doubt), f64::from(self.image.levels[site.level].size[axis]) + 2.0);
        if !self.wraps(axis) && (x.hi < -reach || x.lo > reach) {
            // All taps are one texel out here, but an infinite one tells zero weights from others.
            return Some((x.stops(0.5).take(3).collect(), 0.0));
        }
        (x.width() < 4.0).then(|| (x.stops(0.5).collect(), x.width().min(0.5)))
    }

    /// The filter's value at a site, or its derivative along an axis in this level's texels.
    pub(super) fn filter(&self, site: &Site, filter: Filter, slope: Option<usize>) -> Allowed {
        let (format, dimensions) = (self.image.format, self.image.shape.dimensions());
        let hardware = self.sampler.precision == Precision::Hardware;
        let in_unit = hardware && slope.is_none();
        let doubt =
            |axis: usize| WEIGHT_STEP + f64::from(self.image.levels[site.level].size[axis]) / 4_194_304.0;

        let (mut axes, mut gaps_squared) = (from_fn::<_, 3, _>(|_| vec![vec![(0, 1.0)]]), 0.0);
        for (axis, taps) in axes.iter_mut().enumerate().take(dimensions) {
            let moves = in_unit && matches!(filter, Filter::Nearest | Filter::Linear);
            let Some((stops, gap)) = self.stops(site, axis, filter, if moves { doubt(axis) } else { 0.0 })
            else {
                return [Interval::ANY; 4];
            };
            *taps = stops.into_iter().map(|x| weights(filter, x, slope == Some(axis))).collect();
            gaps_squared += gap * gap;
        }

        let empty = Interval::EMPTY;
        let mut tallies =
            [Tally { results: empty, finite_taps: empty, wild_texel: false, wild_border: 1.0 }; 4];
        let (mut blended, mut gain) = (false, 1f64);
        for (x, y, z) in iproduct!(&axes[0], &axes[1], &axes[2]) {
            let (taps, weight) = self.blend(site, [x, y, z], slope.is_some(), &mut tallies);
            (blended, gain) = (blended || taps > 1, gain.max(weight));
        }
        self.trace_taps(site, filter, slope);

        let cubic = matches!(filter, Filter::BSpline | Filter::CatmullRom);
        // On each axis, the weights' own errors and one rounding a tap; then the scaling from codes.
        let roundings = 3.0 + dimensions as f64 * if cubic { 24.0 } else { 3.0 };
        let share_of_spread = match filter {
            Filter::Linear if in_unit => 2.0 * WEIGHT_STEP,
            Filter::BSpline if in_unit => (0..dimensions).map(doubt).sum::<f64>() + 2.0 * WEIGHT_STEP,
            _ => 0.0,
        };
        // Between stops h apart, a cubic strays from its chord by h²/8 of its curvature, at most 24 spreads.
        let share_of_spread = share_of_spread + if cubic { 3.0 * gaps_squared } else { 0.0 };

        from_fn(|c| {
            let Tally { results, finite_taps, wild_texel, wild_border } = tallies[c];
            if c >= format.channels() {
                return Interval::of(if slope.is_some() { 0.0 } else { texel::MISSING[c] });
            }
            // A B-spline's linear fetch cannot tell a tiny weight from none.
            if hardware && wild_texel || in_unit && filter == Filter::BSpline && wild_border < share_of_spread
            {
                return Interval::ANY;
            }
            let (largest, spread) = (finite_taps.magnitude(), finite_taps.width().max(0.0));
            let rounding = if blended {
                roundings * ROUNDING * gain * largest + f64::from(f32::MIN_POSITIVE)
            } else {
                0.0
            };
            let steps = if hardware { 2.0 * gain * texel::step(format, c, largest) } else { 0.0 };
            results.widen(rounding + steps + share_of_spread * spread)
        })
    }

    /// Adds the result at one position to the tallies. Returns how many taps had weight, and its total.
    fn blend(
        &self,
        site: &Site,
        axes: [&Vec<(i64, f64)>; 3],
        slope: bool,
        tallies: &mut [Tally; 4],
    ) -> (u32, f64) {
        let border = self.border();
        let beyond = |axis: usize| {
            axes[axis]
                .iter()
                .all(|&(i, _)| self.tap(site, from_fn(|a| if a == axis { i } else { 0 })).is_none())
        };
        let only_border = [vec![(i64::from(i32::MIN) * 2, if slope { 0.0 } else { 1.0 })], vec![(0, 1.0)]];
        let axes = match (0..self.image.shape.dimensions()).find(|&axis| beyond(axis)) {
            Some(axis) => from_fn(|a| &only_border[usize::from(a != axis)]),
            None => axes,
        };

        let (mut sum, mut wild_border, mut count, mut total) = (Texel::default(), 0.0, 0, 0.0);
        for (&(k, wz), &(j, wy), &(i, wx)) in iproduct!(axes[2], axes[1], axes[0]) {
            let weight = wx * wy * wz;
            if weight == 0.0 {
                continue;
            }
            let stored = self.tap(site, [i, j, k]);
            let tap = stored.as_ref().unwrap_or(&border);
            (count, total) = (count + 1, total + weight.abs());
            wild_border += if stored.is_none() { weight.abs() } else { 0.0 };
            for (c, tally) in tallies.iter_mut().enumerate() {
                sum.value[c] += weight * tap.value[c];
                sum.slack[c] += weight.abs() * tap.slack[c];
                if tap.value[c].is_finite() {
                    tally.finite_taps = tally.finite_taps.union(Interval::of(tap.value[c]));
                } else {
                    tally.wild_texel |= stored.is_some();
                }
            }
        }
        // A border that shares its position with taps of no weight still goes to code units and back.
        let scaled = axes.iter().any(|taps| taps.len() > 1) && wild_border > 0.0;
        for (c, (tally, result)) in tallies.iter_mut().zip(sum.allowed()).enumerate() {
            tally.results = tally.results.union(result);
            if wild_border > 0.0 && !border.value[c].is_finite() {
                tally.wild_border = tally.wild_border.min(wild_border);
            }
        }
        (count + u32::from(scaled), total)
    }

    /// One channel of the four taps of a linear sample.
    pub(super) fn gather(&self, site: &Site, channel: usize) -> Allowed {
        let [Some((xs, _)), Some((ys, _))] = from_fn(|axis| self.stops(site, axis, Filter::Linear, 0.0))
        else {
            return [Interval::ANY; 4];
        };
        self.trace_taps(site, Filter::Linear, None);
        let format = self.image.format;
        let in_unit = self.sampler.precision == Precision::Hardware && channel < format.channels();
        any_of(iproduct!(xs, ys).map(|(x, y)| {
            let [i, j] = [x, y].map(|x| (x - 0.5).floor() as i64);
            [[i, j + 1], [i + 1, j + 1], [i + 1, j], [i, j]].map(|[i, j]| match self.tap(site, [i, j, 0]) {
                None => self.border().allowed()[channel],
                Some(tap) if in_unit && !tap.value[channel].is_finite() => Interval::ANY,
                Some(tap) if in_unit => {
                    tap.allowed()[channel].widen(2.0 * texel::step(format, channel, tap.value[channel].abs()))
                }
                Some(tap) => tap.allowed()[channel],
            })
        }))
    }

    fn trace_taps(&self, site: &Site, filter: Filter, slope: Option<usize>) {
        self.trace(|| {
            let (dimensions, Site { level, slice, at }) = (self.image.shape.dimensions(), site);
            let at = at.map(|x| x.clamp(-2.1e9, 2.1e9).middle());
            let [x, y, z] = from_fn(|a| {
                if a < dimensions { weights(filter, at[a], slope == Some(a)) } else { vec![(0, 1.0)] }
            });
            let mut text = format!(
                "{filter:?} on level {level}, layer or face {slice}, at texel {:?}:",
                &at[..dimensions]
            );
            for (&(k, wz), &(j, wy), &(i, wx)) in iproduct!(&z, &y, &x) {
                let tap = self.tap(site, [i, j, k]);
                let value = tap.unwrap_or(self.border()).value.map(|v| v as f32);
                let (index, kind) = (&[i, j, k][..dimensions], if tap.is_some() { "tap" } else { "border" });
                text += &format!("\n  {kind} {index:?} weight {:.6} value {value:?}", wx * wy * wz);
            }
            text
        });
    }
}

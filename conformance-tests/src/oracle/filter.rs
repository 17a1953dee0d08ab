//! One level, filtered anywhere within a box of positions.

use std::array::from_fn;

use itertools::{Itertools, iproduct};
use texelle_core::{Address, Filter, Outside, Precision};

use super::image::Texel;
use super::position::{LIMIT, confine};
use super::weights::{self, Tap};
use super::{Allowed, Float, Interval, Oracle, any_of, cube, texel};

/// A texture unit's weights have eight bits.
pub const WEIGHT_STEP: f64 = 1.0 / 256.0;

/// The weights of a label's votes have 21.
const VOTE_STEP: f64 = 1.0 / (1 << 21) as f64;

/// Where a level is sampled.
#[derive(Clone, Copy)]
pub struct Site {
    pub level: usize,
    /// The layer or face, as the level's z counts them.
    pub slice: i64,
    /// In this level's texels.
    pub at: [Interval; 3],
    /// As a [`Probe`](super::Probe)'s.
    pub whole: bool,
}

/// The texel that `index` stands for on an axis of `n`, or `None` for the border.
pub fn address(mode: Address, index: i64, n: i64) -> Option<i64> {
    let period = (2 * n - 2).max(1);
    match mode {
        Address::ClampToBorder => (0..n).contains(&index).then_some(index),
        Address::Repeat => Some(index.rem_euclid(n)),
        Address::MirrorRepeat => Some(index.rem_euclid(2 * n).min((-1 - index).rem_euclid(2 * n))),
        Address::MirrorAtCentre => Some(index.rem_euclid(period).min((-index).rem_euclid(period))),
        _ => Some(index.clamp(0, n - 1)),
    }
}

/// The positions along an axis among which a filter has its extremes.
struct Stops {
    /// Each is past the rule for positions, and has the rule's slope. `None` is the border.
    places: Vec<Option<(f64, f64)>>,
    /// The widest gap between them.
    gap: f64,
    /// Whether pieces of a filter or of the rule may join between the first and the last.
    joint: bool,
}

/// The taps of each axis at one position.
type Stencil<'a> = [&'a [Tap]; 3];

/// What is known of one channel after visiting the taps of all positions in a box.
#[derive(Clone, Copy)]
struct Tally {
    results: Interval,
    finite_taps: Interval,
    wild_texel: bool,
    /// The least weight that a non-finite border had at any position that touched it.
    wild_border: f64,
}

impl Tally {
    const NEW: Self =
        Self { results: Interval::EMPTY, finite_taps: Interval::EMPTY, wild_texel: false, wild_border: 1.0 };
}

impl Oracle<'_> {
    /// A tap of a level, or `None` for the border.
    fn tap(&self, site: &Site, mut index: [i64; 3]) -> Option<Texel> {
        let (image, dimensions) = (self.image, self.image.shape.dimensions());
        let level = &image.levels[site.level];
        index[2] += site.slice;
        let weighted = |texel: Texel| {
            if self.premultiplies { texel.premultiplied(image.format, self.blends()) } else { texel }
        };
        if image.shape.is_cube() {
            return Some(weighted(cube::tap(level, index)));
        }
        for (axis, index) in index.iter_mut().enumerate().take(dimensions) {
            let padded = *index + i64::from(image.padding[axis]);
            *index = address(self.sampler.address[axis], padded, level.size[axis].into())?;
        }
        Some(weighted(*level.get(index)))
    }

    /// `None` if the position is too uncertain to say anything. A texture unit may stray from it by `doubt`.
    fn stops(&self, site: &Site, axis: usize, filter: Filter, doubt: f64) -> Option<Stops> {
        let (mut x, knot) = (site.at[axis].clamp(-LIMIT, LIMIT), Interval::of(weights::knot(filter)));
        if !site.whole {
            x = (x - knot).rounded() + knot;
        }
        let (rule, single) = (self.rule(axis), Float::Single.rounding());
        // The fraction is found by subtracting the floor, which can round, as can a mirror.
        let step = match filter {
            Filter::Label => Some(VOTE_STEP),
            Filter::Nearest if rule == Outside::Extend => None,
            _ => (!site.whole || self.blends() == Float::Single).then_some(single),
        };
        if self.positions == Float::Single || !site.whole {
            x = step.map_or(x, |_| x.on_grid(single));
        }

        let (size, length) = (self.image.levels[site.level].size[axis], self.image.length(site.level, axis));
        let reach = f64::from(size) + 4.0;
        // All taps are one texel out there, but an infinite one tells zero weights from others.
        let far = !self.wraps(axis) && (x.hi < -reach || x.lo > reach);
        if !far && x.width() >= 4.0 {
            return None;
        }
        let around = |place: Option<(f64, f64)>| {
            let Some((x, slope)) = place else { return vec![None] };
            let x = step.map_or(Interval::of(x), |step| Interval::of(x).on_grid(step)).widen(doubt);
            x.stops(0.5).map(|x| Some((x, slope))).collect()
        };
        let confined = |x: f64| confine(rule, self.sampler.address[axis], x, length);
        let places = x.stops(0.5).take(if far { 3 } else { usize::MAX }).map(confined).flat_map(around);
        let gap = if far { 0.0 } else { x.width().min(0.5) };
        Some(Stops { places: places.dedup().collect(), gap, joint: (2.0 * x.lo).ceil() <= 2.0 * x.hi })
    }

    /// The filter's value at a site, or its derivative of these orders, in this level's texels.
    pub(super) fn filter(&self, site: &Site, filter: Filter, orders: [u8; 3]) -> Allowed {
        let (format, dimensions) = (self.image.format, self.image.shape.dimensions());
        let (hardware, derivative) = (self.sampler.precision == Precision::Hardware, orders != [0; 3]);
        let (in_unit, curved) = (hardware && !derivative, weights::support(filter) > 2);
        let doubt =
            |axis: usize| WEIGHT_STEP + f64::from(self.image.levels[site.level].size[axis]) / 4_194_304.0;

        // The results at the stops miss those between them by this share of the taps' spread and the weights' gain.
        let (mut axes, mut between) = (from_fn::<_, 3, _>(|_| vec![Some(vec![Tap::ONLY])]), 0.0);
        for (axis, taps) in axes.iter_mut().enumerate().take(dimensions) {
            let moves = in_unit && matches!(filter, Filter::Nearest | Filter::Linear);
            let Some(Stops { places, gap, joint }) =
                self.stops(site, axis, filter, if moves { doubt(axis) } else { 0.0 })
            else {
                return [Interval::ANY; 4];
            };
            let weigh = |place| self.weigh(filter, place, orders[axis]);
            *taps = places.into_iter().map(|place| place.map(weigh)).collect();
            // A cubic strays from a chord of length h by h²/8 of its curvature, which is at most 24 spreads.
            between += if curved { 3.0 * gap * gap } else { 0.0 };
            // Where the result jumps, one side of the jump is no stop.
            let jumps = joint && (self.rule(axis) != Outside::Extend || orders[axis] > 1);
            between += if jumps && !filter.picks() { 4.0 * gap } else { 0.0 };
        }

        let (mut tallies, mut blended, mut gain) = ([Tally::NEW; 4], false, 1f64);
        for (x, y, z) in iproduct!(&axes[0], &axes[1], &axes[2]) {
            let stencil = x.as_deref().zip(y.as_deref()).zip(z.as_deref()).map(|((x, y), z)| [x, y, z]);
            match stencil.filter(|&stencil| !self.is_beyond(site, stencil)) {
                None => self.add_border(derivative, &mut tallies),
                Some(stencil) if filter == Filter::Label => self.vote(site, stencil, &mut tallies),
                Some(stencil) => {
                    blended |= self.blend(site, stencil, &mut tallies);
                    let total = |taps: &[Tap]| taps.iter().map(|tap| tap.weight.abs()).sum::<f64>().max(1.0);
                    gain = gain.max(stencil.into_iter().map(total).product());
                }
            }
        }
        self.trace_taps(site, filter, orders);

        // On each axis, the weights' own errors and one rounding a tap; then the scaling from codes.
        let of_axis = |&order: &u8| if curved { 24.0 + 16.0 * f64::from(order.max(1) - 1) } else { 3.0 };
        let roundings = 3.0 + orders[..dimensions].iter().map(of_axis).sum::<f64>();
        let share_of_spread = match filter {
            Filter::Linear if in_unit => 2.0 * WEIGHT_STEP,
            Filter::BSpline if in_unit => (0..dimensions).map(doubt).sum::<f64>() + 2.0 * WEIGHT_STEP,
            _ => 0.0,
        } + between * gain;

        from_fn(|c| {
            let Tally { results, finite_taps, wild_texel, wild_border } = tallies[c];
            if c >= format.channels() {
                return Interval::of(if derivative { 0.0 } else { texel::MISSING[c] });
            }
            // A B-spline's linear fetch cannot tell a tiny weight from none.
            if hardware && wild_texel || in_unit && filter == Filter::BSpline && wild_border < share_of_spread
            {
                return Interval::ANY;
            }
            let (largest, spread) = (finite_taps.magnitude(), finite_taps.width().max(0.0));
            let rounding = if blended && largest > 0.0 {
                roundings * self.blends().rounding() * gain * largest + f64::from(f32::MIN_POSITIVE)
            } else {
                0.0
            };
            let steps = if hardware { 2.0 * gain * texel::step(format, c, largest) } else { 0.0 };
            results.widen(rounding + steps + share_of_spread * spread)
        })
    }

    /// The taps at a position, for a derivative with respect to the position before the rule moved it.
    fn weigh(&self, filter: Filter, (x, slope): (f64, f64), order: u8) -> Vec<Tap> {
        let (mut taps, factor) =
            (weights::taps(filter, self.sampler.ties, x, order), slope.powi(order.into()));
        for tap in taps.iter_mut().filter(|tap| !tap.is_left_out()) {
            // No slope times an infinite tap is NaN.
            (tap.weight, tap.doubtful) = (tap.weight * factor, tap.doubtful || factor == 0.0);
        }
        taps
    }

    /// Whether all the taps of some axis are the border.
    fn is_beyond(&self, site: &Site, stencil: Stencil<'_>) -> bool {
        let is_border =
            |axis: usize, i: i64| self.tap(site, from_fn(|a| if a == axis { i } else { 0 })).is_none();
        (0..self.image.shape.dimensions())
            .any(|axis| stencil[axis].iter().all(|tap| is_border(axis, tap.index)))
    }

    fn add_border(&self, derivative: bool, tallies: &mut [Tally; 4]) {
        for (tally, value) in tallies.iter_mut().zip(self.border().value) {
            let value = Interval::of(if derivative { 0.0 } else { value });
            tally.results = tally.results.union(value);
            tally.finite_taps =
                tally.finite_taps.union(if value.is_finite() { value } else { Interval::EMPTY });
        }
    }

    /// Each tap that some device counts: its texel or `None`, the taps of its three axes, and their weight.
    fn counted(&self, site: &Site, [xs, ys, zs]: Stencil<'_>) -> Vec<(Option<Texel>, [Tap; 3], f64)> {
        let mut counted = Vec::with_capacity(xs.len() * ys.len() * zs.len());
        // The suite spends most of its time here, and a test build is slow at `iproduct!`.
        for &z in zs {
            for &y in ys {
                for &x in xs {
                    if !(x.is_left_out() || y.is_left_out() || z.is_left_out()) {
                        let texel = self.tap(site, [x.index, y.index, z.index]);
                        counted.push((texel, [x, y, z], x.weight * y.weight * z.weight));
                    }
                }
            }
        }
        counted
    }

    /// Adds the result at one position to the tallies. Returns whether it takes any arithmetic.
    fn blend(&self, site: &Site, stencil: Stencil<'_>, tallies: &mut [Tally; 4]) -> bool {
        let (border, mut sum, mut wild_border, mut count) = (self.border(), Texel::default(), 0.0, 0);
        for (stored, taps, weight) in self.counted(site, stencil) {
            let tap = stored.as_ref().unwrap_or(&border);
            count += if weight == 1.0 { 1 } else { 2 };
            wild_border += if stored.is_none() { weight.abs() } else { 0.0 };
            for (c, tally) in tallies.iter_mut().enumerate() {
                sum.value[c] += weight * tap.value[c];
                sum.slack[c] += weight.abs() * tap.slack[c];
                if tap.value[c].is_finite() {
                    tally.finite_taps = tally.finite_taps.union(Interval::of(tap.value[c]));
                } else if taps.iter().any(|tap| tap.doubtful) {
                    tally.results = Interval::ANY;
                } else {
                    tally.wild_texel |= stored.is_some();
                }
            }
        }
        for (c, (tally, result)) in tallies.iter_mut().zip(sum.allowed()).enumerate() {
            tally.results = tally.results.union(result);
            if wild_border > 0.0 && !border.value[c].is_finite() {
                tally.wild_border = tally.wild_border.min(wild_border);
            }
        }
        // A border that shares its position with taps of no weight still goes to code units and back.
        count > 1 || stencil.iter().any(|taps| taps.len() > 1) && wild_border > 0.0
    }

    /// Adds the label with the most weight at one position to the tallies, or the lowest of those that have it.
    fn vote(&self, site: &Site, stencil: Stencil<'_>, tallies: &mut [Tally; 4]) {
        let ballot = |(stored, taps, _): (Option<Texel>, [Tap; 3], f64)| {
            (
                stored.unwrap_or(self.border()),
                taps.iter().map(|tap| (tap.weight / VOTE_STEP) as u64).product::<u64>(),
            )
        };
        let ballots = self.counted(site, stencil).into_iter().map(ballot).collect_vec();
        for (c, tally) in tallies.iter_mut().enumerate() {
            let votes = |label: &Texel| {
                let same = ballots.iter().filter(|(texel, _)| texel.value[c] == label.value[c]);
                (same.map(|(_, weight)| weight).sum::<u64>(), -label.value[c] as i128)
            };
            let winner = ballots.iter().map(|(texel, _)| texel).max_by_key(|label| votes(label));
            tally.results = tally.results.union(winner.expect("the weights add up to 1").allowed()[c]);
        }
    }

    /// One channel of the four taps of a linear sample.
    pub(super) fn gather(&self, site: &Site, channel: usize) -> Allowed {
        let [Some(xs), Some(ys)] = from_fn(|axis| self.stops(site, axis, Filter::Linear, 0.0)) else {
            return [Interval::ANY; 4];
        };
        self.trace_taps(site, Filter::Linear, [0; 3]);
        let (format, border) = (self.image.format, self.border().allowed()[channel]);
        let in_unit = self.sampler.precision == Precision::Hardware && channel < format.channels();
        any_of(iproduct!(xs.places, ys.places).map(|(x, y)| {
            let Some(((x, _), (y, _))) = x.zip(y) else { return [border; 4] };
            let [i, j] = [x, y].map(|x| (x - 0.5).floor() as i64);
            [[i, j + 1], [i + 1, j + 1], [i + 1, j], [i, j]].map(|[i, j]| match self.tap(site, [i, j, 0]) {
                None => border,
                Some(tap) if in_unit && !tap.value[channel].is_finite() => Interval::ANY,
                Some(tap) if in_unit => {
                    tap.allowed()[channel].widen(2.0 * texel::step(format, channel, tap.value[channel].abs()))
                }
                Some(tap) => tap.allowed()[channel],
            })
        }))
    }

    fn trace_taps(&self, site: &Site, filter: Filter, orders: [u8; 3]) {
        self.trace(|| {
            let (dimensions, Site { level, slice, at, .. }) = (self.image.shape.dimensions(), site);
            let at = at.map(|x| x.clamp(-LIMIT, LIMIT).middle());
            let mut text = format!(
                "{filter:?} on level {level}, layer or face {slice}, at texel {:?}:",
                &at[..dimensions]
            );
            let taps = |a: usize| {
                let place =
                    confine(self.rule(a), self.sampler.address[a], at[a], self.image.length(*level, a));
                if a < dimensions {
                    place.map(|place| self.weigh(filter, place, orders[a]))
                } else {
                    Some(vec![Tap::ONLY])
                }
            };
            let [Some(x), Some(y), Some(z)] = from_fn(taps) else { return text + " filled with the border" };
            for (tap, taps, weight) in self.counted(site, [&x, &y, &z]) {
                let (value, index) = (tap.unwrap_or(self.border()).value, taps.map(|tap| tap.index));
                let (index, kind) = (&index[..dimensions], if tap.is_some() { "tap" } else { "border" });
                text +=
                    &format!("\n  {kind} {index:?} weight {weight:.6} value {:?}", value.map(|v| v as f32));
            }
            text
        });
    }
}

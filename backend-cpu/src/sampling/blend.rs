//! From taps to values: their sums in each level, over levels and probes, and what is done with those.

use std::array;
use std::ops::Range;

use texelle_core::backend::Fetch;
use texelle_core::backend::exact::{HEADROOM, after_overflow};

use super::{Footprints, Values, Worker, cube};
use crate::elements::{ElementsMut, missing_channel, scale};
use crate::lanes::{CacheAligned, Float, LANES, Lanes, Mask, lanes_of, mask_where, paint};
use crate::patch::Patch;
use crate::simd::vectorized;
use crate::taps::add_weighted;

/// What is summed.
#[derive(Clone)]
struct Terms<R> {
    /// At most four channels.
    channels: Range<usize>,
    /// Whether colour is multiplied by alpha.
    weighted: bool,
    /// What every tap is multiplied by.
    factor: R,
}

impl<R: Float> Worker<'_, R> {
    pub(super) fn write_blended(
        &mut self,
        footprints: Option<&Footprints>,
        patch: &Patch,
        values: &mut Values<R>,
        to: &mut ElementsMut<'_>,
    ) {
        let image = self.image;
        let (have, wanted, is_value) = (image.channels(), to.channels(), image.fetch == Fetch::Value);
        // These lanes have no taps in any level.
        let border = footprints.map_or(self.taps.border, |footprints| footprints.border);
        for first in (0..wanted).step_by(4) {
            let terms = Terms { channels: first..have.min(first + 4), weighted: false, factor: R::ONE };
            if border != Mask::MAX && image.sampler.straight_alpha {
                self.weigh_by_alpha(footprints, border, terms, values);
            } else if border != Mask::MAX {
                self.blend_finitely(footprints, border, terms, values);
            }
            let values = &mut values[..(wanted - first).min(4)];
            for (channel, values) in (first..).zip(&mut *values) {
                match (channel < have, is_value) {
                    (true, true) => paint(border, R::of(image.border(channel)), values),
                    (true, false) => paint(border, R::ZERO, values),
                    (false, true) => values.fill(R::of(missing_channel(channel))),
                    (false, false) => values.fill(R::ZERO),
                }
            }
            to.store_channels(patch, first, values);
        }
    }

    /// The colour that texels with straight alpha blend to.
    #[inline(never)]
    fn weigh_by_alpha(
        &mut self,
        footprints: Option<&Footprints>,
        border: Mask,
        plain: Terms<R>,
        values: &mut Values<R>,
    ) {
        self.blend_finitely(footprints, border, Terms { weighted: true, ..plain.clone() }, values);
        let (colours, alpha) = values.split_at_mut(plain.channels.end - 1);
        let (alpha, mut otherwise) = (&alpha[0], [[R::ZERO; LANES]; 4]);
        if !mask_where(|lane| alpha[lane] > R::ZERO) & !border != 0 && !self.is_premultiplied() {
            self.blend_finitely(footprints, border, plain, &mut otherwise);
        }
        for (colour, otherwise) in colours.iter_mut().zip(&otherwise) {
            for lane in 0..LANES {
                let quotient = colour[lane] / alpha[lane];
                colour[lane] = if alpha[lane] > R::ZERO { quotient } else { otherwise[lane] };
            }
        }
    }

    fn is_premultiplied(&self) -> bool {
        self.image.frame.fitted.is_some_and(|fit| fit.premultiplied)
    }

    /// Blends, and does so again with headroom if a result outside `border` is not finite.
    fn blend_finitely(
        &mut self,
        footprints: Option<&Footprints>,
        border: Mask,
        terms: Terms<R>,
        values: &mut Values<R>,
    ) {
        #[inline(always)]
        fn not_finite<R: Float>(values: &Lanes<R>) -> Mask {
            let mut all = true;
            values.iter().for_each(|value| all &= value.abs() <= R::MAX);
            if all {
                0
            } else {
                !mask_where(
                    #[inline(always)]
                    |lane| values[lane].abs() <= R::MAX,
                )
            }
        }

        self.blend(footprints, &terms, values);
        let count = if self.image.can_overflow { terms.channels.len() } else { 0 };
        let failed = values[..count].iter().fold(0, |all, values| all | vectorized!(not_finite::<R>, values))
            & !border;
        if failed != 0 {
            std::hint::cold_path();
            let mut again = [[R::ZERO; LANES]; 4];
            self.blend(footprints, &Terms { factor: R::of(HEADROOM), ..terms }, &mut again);
            for (values, again) in values[..count].iter_mut().zip(&again) {
                lanes_of(not_finite(values)).for_each(|lane| values[lane] = after_overflow(again[lane]));
            }
        }
    }

    #[inline]
    fn blend(&mut self, footprints: Option<&Footprints>, terms: &Terms<R>, values: &mut Values<R>) {
        match footprints {
            Some(footprints) => self.blend_probes(footprints, terms, values),
            None => self.blend_level(terms, values),
        }
    }

    /// The mean over probes of the blend of levels.
    #[inline(never)]
    fn blend_probes(&mut self, footprints: &Footprints, terms: &Terms<R>, values: &mut Values<R>) {
        let (values, level) =
            (&mut values[..terms.channels.len()], &mut CacheAligned([[R::ZERO; LANES]; 4]).0);
        values.fill([-R::ZERO; LANES]);
        for probe in 0..footprints.most_probes {
            // A lane that has had all its probes adds −0, which changes nothing.
            let mut blends = None;
            if probe > 0 {
                blends = Some([[-R::ZERO; LANES]; 4]);
            }
            let sums = blends.as_mut().map_or(&mut *values, |blends| &mut blends[..terms.channels.len()]);
            self.for_positions(footprints, probe, &mut |worker, positions| {
                let lanes = !positions.border;
                #[cfg(target_arch = "x86_64")]
                let done = terms.factor == R::ONE
                    && worker.shortcut.blend((worker.level, worker.filter), positions, level);
                #[cfg(not(target_arch = "x86_64"))]
                let done = false;
                if !done {
                    worker.aim_in_level(positions);
                    worker.blend_level(terms, level);
                }
                vectorized!(add_level::<R>, footprints, worker.level, lanes, &*level, &mut *sums);
            });
            for (values, blends) in values.iter_mut().zip(blends.iter().flatten()) {
                add_weighted(&[R::ONE; LANES], blends, values);
            }
        }
        for values in values.iter_mut().filter(|_| footprints.most_probes > 1) {
            for (value, &count) in values.iter_mut().zip(&footprints.probes) {
                *value = *value * (R::ONE / R::of(count.into()));
            }
        }
    }

    /// The values, or their derivatives, in the level that it is aimed at.
    fn blend_level(&mut self, terms: &Terms<R>, values: &mut Values<R>) {
        let (image, level, weights) = (self.image, self.level(), self.weights());
        let (values, elements) = (&mut values[..terms.channels.len()], level.elements());
        if weights.vanishes() {
            return values.fill([R::ZERO; LANES]);
        }
        let alpha = image.channels() - 1;
        let is_colour = |channel: usize| terms.weighted && channel < alpha;
        let border = |channel: usize, unit: &dyn Fn(usize) -> R| {
            let own = R::of(image.border(channel)) * unit(channel) * terms.factor;
            if is_colour(channel) { own * (R::of(image.border(alpha)) * unit(alpha)) } else { own }
        };
        let border_tap = |channel| border(channel, &|channel| R::of(elements.channel(channel).unit.into()));

        let multiplies = terms.weighted && !self.is_premultiplied();
        let crosses_faces = image.shape.is_cube() && self.taps.inside | self.taps.border != Mask::MAX;
        if multiplies || crosses_faces || terms.factor != R::ONE {
            self.taps.prepare_to_gather(level);
            for (channel, sums) in terms.channels.clone().zip(&mut *values) {
                self.taps.sum(sums, &mut |tap, taps| {
                    self.load_tap(tap, channel, terms.factor, taps);
                    if multiplies && channel < alpha {
                        let mut alphas = [R::ZERO; LANES];
                        self.load_tap(tap, alpha, R::ONE, &mut alphas);
                        taps.iter_mut().zip(alphas).for_each(|(tap, alpha)| *tap = *tap * alpha);
                    }
                    paint(self.border_of(tap), border_tap(channel), taps);
                });
            }
        } else {
            self.taps.blend(level, terms.channels.start, &border_tap, values);
        }

        for (channel, values) in terms.channels.clone().zip(values) {
            elements.channel(channel).to_values(values);
            if is_colour(channel) {
                elements.channel(alpha).to_values(values);
            }
            if weights.orders != [0; 3] {
                self.differentiate(values);
            } else if self.taps.border != 0 {
                paint(self.taps.border, border(channel, &|_| R::ONE), values);
            }
        }
    }

    /// Turns a derivative for each texel into one for each unit of the coordinates.
    fn differentiate(&self, values: &mut Lanes<R>) {
        for (axis, &order) in self.weights().orders.iter().enumerate() {
            for _ in 0..order {
                let factor: R = self.image.texels_per_coordinate(self.level, axis);
                for (value, &slope) in values.iter_mut().zip(&self.slopes[axis]) {
                    *value = *value * (factor * R::of(slope.into()));
                }
            }
        }
        paint(self.taps.border, R::ZERO, values);
    }

    /// The lanes in which a tap is the border. A cube has none.
    fn border_of(&self, tap: [usize; 3]) -> Mask {
        if self.image.shape.is_cube() { 0 } else { self.taps.border_of(tap) }
    }

    /// One tap of each lane, times `factor`, except where it is the border.
    fn load_tap(&self, tap: [usize; 3], channel: usize, factor: R, taps: &mut Lanes<R>) {
        let (level, found) = (self.level(), &self.taps);
        found.load(level, tap, channel, R::ZERO, taps);
        if factor != R::ONE {
            scale(taps, factor);
        }
        for lane in
            lanes_of(if self.image.shape.is_cube() { found.border_of(tap) & !found.border } else { 0 })
        {
            let (face, texel) = (
                found.layers[lane] as usize,
                array::from_fn(|axis| found.axes[axis].first[lane] as i64 + tap[axis] as i64),
            );
            taps[lane] = cube::tap(face % 6, texel, level.axes()[0].stored, |[x, y, other]| {
                let mut tap = [R::ZERO];
                level.elements().load_row([x, y, 0, face / 6 * 6 + other], channel, &mut tap);
                tap[0] * factor
            });
        }
    }

    /// One channel of the four texels of a linear sample.
    #[inline(never)]
    pub(super) fn write_gathered(
        &mut self,
        footprints: Option<&Footprints>,
        channel: usize,
        patch: &Patch,
        to: &mut ElementsMut<'_>,
    ) {
        const ORDER: [[usize; 3]; 4] = [[0, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]];
        let mut values = [[R::of(missing_channel(channel)); LANES]; 4];
        let mut gather = |worker: &mut Self| {
            worker.taps.prepare_to_gather(worker.level());
            for (tap, values) in ORDER.into_iter().zip(&mut values) {
                worker.load_tap(tap, channel, R::ONE, values);
                worker.level().elements().channel(channel).to_values(values);
                paint(
                    worker.border_of(tap) | worker.taps.border,
                    R::of(worker.image.border(channel)),
                    values,
                );
            }
        };
        match footprints {
            _ if channel >= self.image.channels() => {}
            Some(footprints) => self.for_positions(footprints, 0, &mut |worker, positions| {
                worker.aim_in_level(positions);
                gather(worker);
            }),
            None => gather(self),
        }
        let wanted = to.channels();
        to.store_channels(patch, 0, &mut values[..wanted]);
    }
}

/// Adds the values that some lanes have in a level to their sums, with the level's weight.
#[inline(always)]
fn add_level<R: Float>(
    footprints: &Footprints,
    level: usize,
    lanes: Mask,
    values: &Values<R>,
    sums: &mut [Lanes<R>],
) {
    let weights: Lanes<R> = footprints.level_weights(level, lanes);
    if weights.iter().fold(true, |all, &weight| all & (weight != R::ZERO)) {
        for (sums, values) in sums.iter_mut().zip(values) {
            (0..LANES).for_each(|lane| sums[lane] = weights[lane].mul_add(values[lane], sums[lane]));
        }
    } else {
        sums.iter_mut().zip(values).for_each(|(sums, values)| add_weighted(&weights, values, sums));
    }
}

//! Resizing and the prefilter as a dense matrix for each axis, from the definitions and in exact fractions.

use std::array::from_fn;
use std::f64::consts::PI;

use itertools::Itertools;
use texelle_core::{Address, Filter, Outside, SamplerDesc, Ties};

use super::image::Texel;
use super::texel::MISSING;
use super::{Allowed, Float, Image, Interval};

/// The taps of a prefilter beyond this one are lost in `f64`.
const REACH: i64 = 48;

/// Where the outputs of one axis lie: output `i` at the texel coordinate `(scale · (i + 0.5) + offset) / divisor`.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub length: u32,
    pub outputs: u32,
    pub scale: i64,
    pub offset: i64,
    pub divisor: i64,
}

impl Placement {
    pub fn stretch(length: u32, outputs: u32) -> Self {
        Self { length, outputs, scale: length.into(), offset: 0, divisor: outputs.into() }
    }

    /// An output's position after a rule for positions, where a texel is `2 · divisor` long. `None` is the border.
    fn position(&self, output: u32, outside: Outside, address: Address) -> Option<i64> {
        let (x, half) = (self.scale * (2 * i64::from(output) + 1) + 2 * self.offset, self.divisor);
        let end = 2 * half * i64::from(self.length);
        let (first, last) = (half, end - half);
        let mirrored = |low: i64, high: i64| {
            let phase = (x - low).rem_euclid((2 * (high - low)).max(1));
            low + phase.min(2 * (high - low) - phase)
        };
        match outside {
            Outside::Fill => (0..end).contains(&x).then_some(x),
            Outside::FillBeyondCentres => (first..=last).contains(&x).then_some(x),
            Outside::Clamp => Some(x.clamp(first, last)),
            Outside::Wrap if first == last => Some(first),
            Outside::Wrap if x < first => Some(last - (first - x) % (last - first)),
            Outside::Wrap if x > last => Some(first + (x - first) % (last - first)),
            Outside::Reflect if address == Address::MirrorAtCentre => Some(mirrored(first, last)),
            Outside::Reflect => Some(mirrored(0, end).clamp(first, last)),
            _ => Some(x),
        }
    }
}

/// The texel that stands at an index, found by walking back to the source. `None` is the border.
fn texel(address: Address, mut index: i64, length: i64) -> Option<usize> {
    while !(0..length).contains(&index) {
        let (end, beyond) = if index < 0 { (0, -1) } else { (length - 1, 1) };
        index = match address {
            Address::ClampToBorder => return None,
            Address::Repeat => index - beyond * length,
            Address::MirrorRepeat => 2 * end + beyond - index,
            Address::MirrorAtCentre if length > 1 => 2 * end - index,
            _ => end,
        };
    }
    Some(index as usize)
}

/// The B-spline of an order above 0, as a sum of truncated powers.
fn b_spline(order: i32, x: f64) -> f64 {
    let (mut sum, mut binomial) = (0.0, 1.0);
    for k in 0..=order + 1 {
        sum += binomial * (f64::from(order + 1) / 2.0 - x.abs() - f64::from(k)).max(0.0).powi(order);
        binomial *= -f64::from(order + 1 - k) / f64::from(k + 1);
    }
    sum / f64::from((1..=order).product::<i32>())
}

/// The taps from 0 on of the convolution that undoes a B-spline, by inverting its spectrum.
fn inverse(order: i32) -> Vec<f64> {
    let wave = |k: i64, step: i64| (PI * (k * step % 256) as f64 / 128.0).cos();
    let spectrum = (0..256)
        .map(|step| (-2..=2).map(|k| b_spline(order, k as f64) * wave(k, step)).sum::<f64>())
        .collect_vec();
    (0..=REACH)
        .map(|k| (0..).zip(&spectrum).map(|(step, gain)| wave(k, step) / gain).sum::<f64>() / 256.0)
        .collect()
}

/// A filter's weight at a distance. `undo` is the prefilter before a B-spline.
fn weight(filter: Filter, undo: Option<&[f64]>, x: f64) -> f64 {
    let d = x.abs();
    let keys = |a: f64| match d {
        ..1.0 => (a + 2.0) * d.powi(3) - (a + 3.0) * d * d + 1.0,
        ..2.0 => a * (d.powi(3) - 5.0 * d * d + 8.0 * d - 4.0),
        _ => 0.0,
    };
    match (filter, filter.spline_order().map(i32::from), undo) {
        (_, Some(order), None) => b_spline(order, d),
        _ if d.fract() == 0.0 => f64::from(d == 0.0),
        (_, Some(order), Some(undo)) => {
            let near = (d as i64 - 3..=d as i64 + 4).filter(|k| k.abs() <= REACH);
            near.map(|k| undo[k.unsigned_abs() as usize] * b_spline(order, d - k as f64)).sum()
        }
        (Filter::Keys(a), ..) => keys(a.get().into()),
        (Filter::CatmullRom, ..) => keys(-0.5),
        _ if d < 3.0 => (PI * d).sin() * (PI * d / 3.0).sin() * 3.0 / (PI * d).powi(2),
        _ => 0.0,
    }
}

/// The taps of each output of an axis: a texel or else the border, and a weight that is not 0.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub columns: usize,
    pub rows: Vec<Vec<(Option<usize>, f64)>>,
    /// Whether a prefilter is in it, whose tail a device leaves out.
    truncated: bool,
}

impl Matrix {
    /// The weights of a label are whole numbers, and all others add up to 1.
    pub fn resize(
        at: Placement,
        sampler: &SamplerDesc,
        axis: usize,
        antialias: bool,
        prefilter: bool,
    ) -> Self {
        let (filter, address, n, unit) =
            (sampler.mag_filter, sampler.address[axis], i64::from(at.length), 2 * at.divisor);
        let undo =
            filter.spline_order().filter(|&order| prefilter && order > 1).map(|order| inverse(order.into()));
        let cell = (2 * at.scale.abs()).min(n * unit);
        let width = if antialias && !filter.picks() { cell.max(unit) } else { unit };
        let radius = 2 + if undo.is_some() { REACH } else { 3 } * width.max(cell) / unit;
        let row = |output| {
            let Some(x) = at.position(output, sampler.outside[axis], address) else {
                return vec![(None, 1.0)];
            };
            let holder = x.div_euclid(unit);
            if filter == Filter::Nearest {
                let down = sampler.ties == Ties::Even && x % unit == 0 && holder % 2 != 0;
                return vec![(texel(address, holder - i64::from(down), n), 1.0)];
            }
            let within = antialias && (0..=n * unit).contains(&x);
            let taps = (holder - radius..=holder + radius).filter(|index| !within || (0..n).contains(index));
            let weighed = taps.map(|index| {
                let distance = x - (index * unit + unit / 2);
                let weight = match filter {
                    Filter::Label => (unit - distance.abs()).max(0) as f64,
                    // A cell of no width is a point, which an edge cuts in two.
                    Filter::Box => ((2 * distance + cell.max(1)).min(unit)
                        - (2 * distance - cell.max(1)).max(-unit))
                    .max(0) as f64,
                    _ => weight(filter, undo.as_deref(), distance as f64 / width as f64),
                };
                (index, weight)
            });
            let taps = weighed.filter(|tap| tap.1 != 0.0).collect_vec();
            let total = if filter == Filter::Label { 1.0 } else { taps.iter().map(|tap| tap.1).sum() };
            merged(taps.into_iter().map(|(index, weight)| (texel(address, index, n), weight / total)))
        };
        Self { columns: n as usize, rows: (0..at.outputs).map(row).collect(), truncated: undo.is_some() }
    }

    pub fn identity(length: u32) -> Self {
        let columns = length as usize;
        Self { columns, rows: (0..columns).map(|i| vec![(Some(i), 1.0)]).collect(), truncated: false }
    }

    /// The coefficients of the sampler's B-spline, or else the cubic one, with their padding.
    pub fn prefilter(length: u32, sampler: &SamplerDesc, axis: usize) -> Self {
        let clamps = matches!(sampler.address[axis], Address::ClampToEdge | Address::ClampToBorder);
        if length == 1 {
            Self::identity(1)
        } else {
            Self::coefficients(length, if clamps { 12 } else { 0 }, sampler, axis)
        }
    }

    /// The same with any padding, on an axis of any length.
    pub fn coefficients(length: u32, padding: i64, sampler: &SamplerDesc, axis: usize) -> Self {
        let (address, n) = (sampler.address[axis], i64::from(length));
        let undo = inverse(sampler.mag_filter.spline_order().filter(|&order| order > 1).unwrap_or(3).into());
        let row = |i: i64| {
            merged((-REACH..=REACH).map(|k| (texel(address, i + k, n), undo[k.unsigned_abs() as usize])))
        };
        Self { columns: n as usize, rows: (-padding..n + padding).map(row).collect(), truncated: true }
    }

    /// The transpose, without the border.
    pub fn transposed(&self) -> Self {
        let mut rows = vec![Vec::new(); self.columns];
        for (output, taps) in self.rows.iter().enumerate() {
            taps.iter()
                .filter_map(|&(texel, weight)| texel.zip(Some(weight)))
                .for_each(|(texel, weight)| rows[texel].push((Some(output), weight)));
        }
        Self { columns: self.rows.len(), rows, truncated: self.truncated }
    }

    /// Applies it along one axis of a box whose x is fastest, and changes `size` to suit.
    fn apply(
        &self,
        axis: usize,
        size: &mut [usize; 3],
        values: &[f64],
        border: f64,
        map: fn(f64) -> f64,
    ) -> Vec<f64> {
        let inner: usize = size[..axis].iter().product();
        size[axis] = self.rows.len();
        let value = |index: usize| {
            let (low, row, high) =
                (index % inner, index / inner % self.rows.len(), index / inner / self.rows.len());
            let tap = |texel: Option<usize>| {
                texel.map_or(border, |texel| values[low + inner * (texel + self.columns * high)])
            };
            self.rows[row].iter().map(|&(texel, weight)| map(weight) * tap(texel)).sum()
        };
        (0..size.iter().product()).map(value).collect()
    }
}

/// One tap for each texel.
fn merged(taps: impl Iterator<Item = (Option<usize>, f64)>) -> Vec<(Option<usize>, f64)> {
    taps.sorted_by_key(|tap| tap.0)
        .coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) })
        .collect()
}

/// The matrices of x, y and z, and the type that a device blends in.
pub struct Separable {
    pub axes: [Matrix; 3],
    pub float: Float,
}

impl Separable {
    /// The size of its output.
    pub fn size(&self) -> [u32; 3] {
        self.axes.each_ref().map(|axis| axis.rows.len() as u32)
    }

    fn product(&self, values: Vec<f64>, border: f64, map: fn(f64) -> f64) -> Vec<f64> {
        let mut size = self.axes.each_ref().map(|axis| axis.columns);
        (0..3).fold(values, |values, axis| self.axes[axis].apply(axis, &mut size, &values, border, map))
    }

    /// What one channel of one entry may become.
    pub fn blend(&self, values: &[Interval], border: Interval) -> Vec<Interval> {
        let middle =
            |value: Interval| if value.has_numbers() { value.lo / 2.0 + value.hi / 2.0 } else { f64::NAN };
        let rounding = self.float.rounding();
        // Each pass rounds each weight once, and each of its partial sums.
        let most_taps = |axis: &Matrix| {
            axis.rows.iter().map(|row| row.iter().filter(|tap| tap.1.abs() > rounding / 8.0).count()).max()
        };
        let roundings: usize = self.axes.iter().map(|axis| most_taps(axis).unwrap_or(0) + 1).sum();
        let error = |value: Interval| {
            if value.is_finite() {
                value.width() / 2.0 + roundings as f64 * rounding * value.magnitude()
            } else {
                0.0
            }
        };
        // A weight is off by the rounding of its position in `f64`, and a prefilter by its tail.
        let greatest = values.iter().chain([&border]).map(|value| value.magnitude()).fold(0.0, f64::max);
        let gain = |axis: &Matrix| {
            axis.rows.iter().map(|row| row.iter().map(|tap| tap.1.abs()).sum()).fold(1.0, f64::max)
        };
        let off = |axis: &Matrix| 2f64.powi(-44) + if axis.truncated { rounding } else { 0.0 };
        let loose =
            greatest * (self.axes.iter().map(gain).product::<f64>() * self.axes.iter().map(off).sum::<f64>());

        let sums =
            self.product(values.iter().copied().map(middle).collect(), middle(border), |weight| weight);
        let errors = self.product(values.iter().copied().map(error).collect(), error(border), f64::abs);
        sums.into_iter().zip(errors).map(|(sum, error)| Interval::of(sum).widen(error + loose)).collect()
    }

    /// What each texel of an image's first level may become, layer by layer. With `weighted`, colour is weighted by
    /// alpha.
    pub fn texels(&self, image: &Image, border: [f64; 4], weighted: bool) -> Vec<Allowed> {
        let (alpha, round) = (image.format.channels() - 1, |value| self.float.round(value));
        let border = border.map(|value| round(Interval::of(value)));
        let layer = |texels: &[Texel]| {
            let plane = |of: &dyn Fn(Allowed) -> Interval| {
                self.blend(&texels.iter().map(|texel| of(texel.allowed())).collect_vec(), of(border))
            };
            let plain = (0..=alpha).map(|c| plane(&|texel| texel[c])).collect_vec();
            let colours =
                (0..if weighted { alpha } else { 0 }).map(|c| plane(&|texel| round(texel[c] * texel[alpha])));
            let colours = colours.collect_vec();
            let value = |i: usize, c: usize| match (colours.get(c), plain.get(c)) {
                (Some(colour), Some(plain_colour)) if plain[alpha][i].hi > 0.0 => {
                    let quotient = colour[i].over(plain[alpha][i]);
                    if plain[alpha][i].lo > 0.0 { quotient } else { quotient.union(plain_colour[i]) }
                }
                (_, Some(plain)) => plain[i],
                _ => Interval::of(MISSING[c]),
            };
            (0..plain[0].len()).map(|i| from_fn(|c| value(i, c))).collect_vec()
        };
        image.levels[0]
            .texels
            .chunks(self.axes.iter().map(|axis| axis.columns).product())
            .flat_map(layer)
            .collect()
    }

    /// For each output, the value with the most weight, or the lowest of those that tie.
    pub fn vote<T: Copy + Ord + std::hash::Hash>(&self, values: &[T], border: T) -> Vec<T> {
        type Tap = (Option<usize>, f64);
        let [x, y, z] = &self.axes;
        let winner = |(c, b, a): (&Vec<_>, &Vec<_>, &Vec<_>)| {
            let taps =
                itertools::iproduct!(a, b, c).map(|(&(i, u), &(j, v), &(k, w)): (&Tap, &Tap, &Tap)| {
                    let value = i
                        .zip(j)
                        .zip(k)
                        .map_or(border, |((i, j), k)| values[i + x.columns * (j + y.columns * k)]);
                    (value, (u * v * w) as u64)
                });
            let sums = taps.into_grouping_map().sum();
            sums.into_iter().min_by_key(|&(value, sum)| (std::cmp::Reverse(sum), value)).expect("a tap").0
        };
        itertools::iproduct!(&z.rows, &y.rows, &x.rows).map(winner).collect()
    }
}

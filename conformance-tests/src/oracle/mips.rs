//! The codes of a generated mip level.

use std::array::from_fn;

use itertools::{Itertools, iproduct};
use texelle_core::{Encoding, Format, MipFilter};

use super::{Allowed, Interval, ROUNDING, texel};
use crate::fixtures::{Grid, positions};

/// An area, and the codes that cover it.
type Tap = (u64, [f64; 4]);

/// The codes that each texel of a level of `size` may hold, given the stored level before it.
pub fn next_level(source: &Grid, size: [u32; 3], filter: MipFilter, alpha_weighted: bool) -> Vec<Allowed> {
    let format = source.format();
    let least =
        if format.encoding() == Encoding::Snorm { texel::code_range(format, 0).0 } else { f64::NEG_INFINITY };
    let code =
        |at| texel::codes(format, source.element_at(at)).map(|code| if code < least { least } else { code });
    let under_box = |at: [u32; 3]| {
        let [x, y, z] = from_fn(|a| areas(source.size[a], size[a], at[a]));
        iproduct!(z, y, x).map(|((k, wz), (j, wy), (i, wx))| (wx * wy * wz, code([i, j, k]))).collect_vec()
    };
    let each = |reduce: &dyn Fn(&[Tap], usize) -> f64| {
        positions(size).map(under_box).map(|taps| from_fn(|c| Interval::of(reduce(&taps, c)))).collect()
    };
    match filter {
        MipFilter::Min => each(&|taps, c| taps.iter().fold(f64::NAN, |least, tap| least.min(tap.1[c]))),
        MipFilter::Max => each(&|taps, c| taps.iter().fold(f64::NAN, |most, tap| most.max(tap.1[c]))),
        MipFilter::Label => each(&commonest),
        MipFilter::Box if format.is_integer() && !alpha_weighted => each(&integer_mean),
        _ => {
            let taps =
                source.positions().map(code).map(|codes| from_fn(|c| tap(format, c, codes[c]))).collect_vec();
            let mut sums = shrink(taps.clone(), source.size, size, filter);
            if alpha_weighted {
                let premultiply =
                    |tap: Allowed| from_fn(|c| if c < 3 { (tap[c] * tap[3]).rounded() } else { tap[3] });
                let weighted = shrink(taps.into_iter().map(premultiply).collect(), source.size, size, filter);
                for (sum, weighted) in sums.iter_mut().zip(weighted).filter(|(_, w)| w[3] != Interval::of(0))
                {
                    (0..3).for_each(|c| sum[c] = weighted[c].over(weighted[3]));
                }
            }
            sums.into_iter().map(|sum| from_fn(|c| finish(format, c, sum[c]))).collect()
        }
    }
}

/// The texels under output `i` of `m` on an axis of `n`, each with its share of the area in `n`ths.
fn areas(n: u32, m: u32, i: u32) -> Vec<(u32, u64)> {
    let [n, m, i] = [n, m, i].map(u64::from);
    let overlap = |k: u64| (k as u32, ((k + 1) * m).min((i + 1) * n) - (k * m).max(i * n));
    (i * n / m..((i + 1) * n).div_ceil(m)).map(overlap).collect()
}

fn integer_mean(taps: &[Tap], channel: usize) -> f64 {
    let area: i128 = taps.iter().map(|tap| i128::from(tap.0)).sum();
    let sum: i128 = taps.iter().map(|tap| i128::from(tap.0) * tap.1[channel] as i128).sum();
    let (whole, rest) = (sum.div_euclid(area), sum.rem_euclid(area));
    (whole + i128::from(2 * rest + whole.rem_euclid(2) > area)) as f64
}

fn commonest(taps: &[Tap], channel: usize) -> f64 {
    let area = |label: f64| taps.iter().filter(|tap| tap.1[channel] == label).map(|tap| tap.0).sum::<u64>();
    let labels = taps.iter().map(|tap| tap.1[channel]).max_set_by_key(|&label| area(label));
    labels.into_iter().fold(f64::INFINITY, f64::min)
}

fn tap(format: Format, channel: usize, code: f64) -> Interval {
    let is_srgb = texel::encoding(format, channel) == Encoding::Srgb;
    Interval::of(if is_srgb { texel::value(format, channel, code) } else { code }).rounded()
}

fn finish(format: Format, channel: usize, sum: Interval) -> Interval {
    match texel::encoding(format, channel) {
        Encoding::Unorm | Encoding::Snorm => texel::round_code(format, channel, sum),
        _ => texel::store_channel(format, channel, sum),
    }
}

fn weights(filter: MipFilter, n: u32, m: u32, i: u32) -> Vec<(u32, Interval)> {
    let MipFilter::Gaussian { sigma } = filter else {
        // Halves are exact; other shares are a product with a rounded reciprocal.
        let error = if n.is_multiple_of(2) { 0.0 } else { 2.0 * ROUNDING };
        let share = |(k, area)| (k, Interval::of(area as f64 / f64::from(n)).widen_relative(error));
        return areas(n, m, i).into_iter().map(share).collect();
    };
    let (sigma, centre) = (f64::from(sigma), (f64::from(i) + 0.5) * f64::from(n) / f64::from(m));
    let reach = (centre - 0.5 - 3.0 * sigma).ceil() as i64..=(centre - 0.5 + 3.0 * sigma).floor() as i64;
    let bell = reach.map(|k| (k, (-0.5 * ((k as f64 + 0.5 - centre) / sigma).powi(2)).exp())).collect_vec();
    // An exponent of up to 6.5 magnifies its own roundings, in the weight and in the total, to 40 each.
    let (total, error) = (bell.iter().map(|tap| tap.1).sum::<f64>(), (80 + bell.len()) as f64 * ROUNDING);
    let share = |(k, e): (i64, f64)| {
        (k.clamp(0, i64::from(n) - 1) as u32, Interval::of(e / total).widen_relative(error))
    };
    bell.into_iter().map(share).collect()
}

/// Filters along x, then y, then z. An axis that keeps its length, as layers do, is left alone.
fn shrink(mut texels: Vec<Allowed>, mut size: [u32; 3], wanted: [u32; 3], filter: MipFilter) -> Vec<Allowed> {
    for axis in 0..3 {
        let (before, n, m) = (size, size[axis], wanted[axis]);
        if n == m {
            continue;
        }
        size[axis] = m;
        let taps = (0..m).map(|i| weights(filter, n, m, i)).collect_vec();
        let sum = |mut at: [u32; 3]| {
            taps[at[axis] as usize].iter().fold([Interval::of(0); 4], |sum, &(k, weight)| {
                at[axis] = k;
                let tap = texels[(at[0] + before[0] * (at[1] + before[1] * at[2])) as usize];
                from_fn(|c| weight.fma(tap[c], sum[c]))
            })
        };
        texels = positions(size).map(sum).collect();
    }
    texels
}

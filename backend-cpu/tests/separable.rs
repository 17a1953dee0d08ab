//! Mip generation and the prefilter run in tiles, an axis at a time. These tests compute each texel by
//! itself, as `docs/exact-arithmetic.md` words it, and ask for the same bits.

use std::array;

use texelle_core::backend::exact;
use texelle_core::*;
use texelle_cpu::CpuDevice;

const EXTENTS: [Extent; 6] = [
    Extent::d1(8301),
    Extent::d2(262, 69),
    Extent::d2(259, 70),
    Extent::d2(1, 9),
    Extent::d3(6, 5, 19),
    Extent::d3(1, 1, 1),
];

fn noise(extent: Extent) -> Vec<[f32; 3]> {
    let value = |n: u64| (n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as f32 / 1e4 - 500.0;
    (0..extent.count()).map(|i| array::from_fn(|c| value((i + 1) * (i + c as u64 + 7)))).collect()
}

fn positions(extent: Extent) -> impl Iterator<Item = [i64; 3]> {
    let [width, height, _] = extent.to_array().map(i64::from);
    (0..extent.count() as i64).map(move |i| [i % width, i / width % height, i / width / height])
}

fn mip_taps(filter: MipFilter, n: i64, i: i64) -> Vec<(i64, f32)> {
    let m = n / 2;
    match filter {
        _ if n == 1 => vec![(0, 1.0)],
        MipFilter::Gaussian { sigma } => {
            let phase = if n % 2 == 0 { 0.0 } else { (2 * i + 1) as f32 / (2 * m) as f32 };
            let taps =
                (-30..30).map(|k| (k, (k as f32 - 0.5) - phase)).filter(|(_, d)| d.abs() <= 3.0 * sigma);
            let taps = taps.map(|(k, d)| (k, exact::exp2(exact::gaussian_exponent(sigma) * (d * d))));
            let total: f32 = taps.clone().map(|(_, e)| e).sum();
            taps.map(|(k, e)| ((2 * i + k).clamp(0, n - 1), e * (1.0 / total))).collect()
        }
        _ if n % 2 == 0 => vec![(2 * i, 0.5), (2 * i + 1, 0.5)],
        _ => (2 * i..).zip([m - i, m, i + 1].map(|share| share as f32 * (1.0 / n as f32))).collect(),
    }
}

#[test]
fn mips_are_nested_ordered_sums() -> Result<()> {
    let device = CpuDevice::new();
    let gaussian = |sigma| MipFilter::Gaussian { sigma };
    for extent in EXTENTS.into_iter().filter(|extent| extent.count() > 1) {
        for filter in [MipFilter::Box, gaussian(0.25), gaussian(1.0), gaussian(8.0)] {
            let (texels, size) = (noise(extent), extent.to_array().map(i64::from));
            let chain = device.mip_chain(&TextureDesc::new(extent, Format::Rgb32Float), Levels::Count(2))?;
            chain.level(0)?.write(&texels)?;
            chain.generate(filter)?;
            let made = chain.level(1)?.to_vec::<[f32; 3]>()?;
            for (at, made) in positions(extent.level(1)).zip(made).step_by(7) {
                let taps: [_; 3] = array::from_fn(|axis| mip_taps(filter, size[axis], at[axis]));
                let sum = |axis: usize, tap: &dyn Fn(i64) -> f32| {
                    taps[axis].iter().fold(-0.0, |sum, &(i, weight)| weight.mul_add(tap(i), sum))
                };
                let texel = |x, y, z| texels[((z * size[1] + y) * size[0] + x) as usize];
                let wanted = [0, 1, 2].map(|c| sum(2, &|z| sum(1, &|y| sum(0, &|x| texel(x, y, z)[c]))));
                assert_eq!(made, wanted, "{extent} {filter:?} at {at:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn the_prefilter_convolves_an_endless_source() -> Result<()> {
    use Address::*;
    let device = CpuDevice::new();
    let modes =
        [[ClampToBorder; 3], [ClampToEdge, Repeat, ClampToBorder], [Repeat, MirrorRepeat, ClampToEdge]];
    for (extent, modes) in EXTENTS.into_iter().flat_map(|extent| modes.map(|modes| (extent, modes))) {
        let (texels, size) = (noise(extent), extent.to_array().map(i64::from));
        let source = device.texture_from(&TextureDesc::new(extent, Format::Rgb32Float), &texels)?;
        let desc = SamplerDesc::new(Filter::BSpline).address_per_axis(modes).border([-1000.3; 4]);
        let spline = device.prefilter(&source, &device.sampler(&desc)?)?;
        let padded = spline.coefficients().extent();

        let value = |at: [i64; 3]| {
            let [x, y, z] = array::from_fn(|axis| match (modes[axis], at[axis], size[axis]) {
                (ClampToEdge, i, n) => Some(i.clamp(0, n - 1)),
                (Repeat, i, n) => Some(i.rem_euclid(n)),
                (MirrorRepeat, i, n) => Some(i.rem_euclid(2 * n).min((-1 - i).rem_euclid(2 * n))),
                (_, i, n) => (0..n).contains(&i).then_some(i),
            });
            Some(texels[((z? * size[1] + y?) * size[0] + x?) as usize][1])
        };
        let filter = |axis: usize, i: i64, v: &dyn Fn(i64) -> f32| {
            if axis >= extent.dimensions() {
                return v(0);
            }
            let i = i - (i64::from(padded.to_array()[axis]) - size[axis]) / 2;
            let tap = |k: i64| exact::PREFILTER_TAPS[k as usize];
            tap(0).mul_add(v(i), (1..=14).rev().fold(0.0, |sum, k| tap(k).mul_add(v(i - k) + v(i + k), sum)))
        };
        let made = spline.coefficients().to_vec::<[f32; 3]>()?;
        let step = if extent.dimensions() == 3 { 397 } else { 13 };
        for (at @ [x, y, z], made) in positions(padded).zip(made).step_by(step) {
            let wanted =
                filter(2, z, &|z| filter(1, y, &|y| filter(0, x, &|x| value([x, y, z]).unwrap_or(-1000.3))));
            assert_eq!(made[1], wanted, "{extent} {modes:?} at {at:?}");
        }
    }
    Ok(())
}

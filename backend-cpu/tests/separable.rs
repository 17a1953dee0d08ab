//! Mip generation runs in tiles, an axis at a time. These tests compute each texel by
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
fn a_spline_is_tight_if_its_source_is() -> Result<()> {
    let (device, desc) = (CpuDevice::new(), TextureDesc::d2(3, 2, Format::R8Unorm));
    let sampler = device.sampler(&SamplerDesc::new(Filter::BSpline))?;
    for (desc, tight) in [(desc.clone(), false), (desc.tight(), true)] {
        assert_eq!(device.prefilter(&device.texture(&desc)?, &sampler)?.coefficients().desc().tight, tight);
    }
    Ok(())
}

#[test]
fn integer_means_and_extremes_are_exact() -> Result<()> {
    use Format::*;
    let device = CpuDevice::new();
    let extents =
        [Extent::d2(1030, 34), Extent::d2(1029, 5), Extent::d3(6, 1, 10), Extent::d3(5, 6, 7), Extent::d1(2)];
    for format in [R8Uint, Rgb8Uint, Rgba8Uint, Rg8Sint, Rg16Uint, R16Sint, R32Uint, Rg32Sint] {
        for (extent, filter) in
            extents.into_iter().flat_map(|e| [MipFilter::Box, MipFilter::Min, MipFilter::Max].map(|f| (e, f)))
        {
            let (size, bits, channels) = (extent.to_array().map(i64::from), format.bits(), format.channels());
            let codes = |bytes: &[u8]| -> Vec<i64> {
                let code =
                    |bytes: &[u8]| bytes.iter().rev().fold(0, |code, &byte| code << 8 | i64::from(byte));
                let sign = if format.encoding() == Encoding::Sint { 1 << (bits - 1) } else { 0 };
                bytes.chunks(bits as usize / 8).map(|bytes| (code(bytes) ^ sign) - sign).collect()
            };
            let bytes: Vec<u8> = (0..format.size_of(extent))
                .map(|i| ((i * i).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8)
                .collect();
            let chain = device.mip_chain(&TextureDesc::new(extent, format), Levels::Count(2))?;
            chain.level(0)?.write(&bytes)?;
            chain.generate(filter)?;
            let (source, made) = (codes(&bytes), codes(&chain.level(1)?.to_vec()?));

            // In units of 1/(n·m), source texel k covers k·m..(k+1)·m, and output i covers i·n..(i+1)·n.
            let cover = |axis: usize, i: i64| {
                let (n, m) = (size[axis], (size[axis] / 2).max(1));
                let shares = (i * n / m..n)
                    .take(4)
                    .map(move |k| (k, ((k + 1) * m).min((i + 1) * n) - (k * m).max(i * n)));
                shares.filter(|&(_, share)| share > 0)
            };
            for (index, at) in positions(extent.level(1)).flat_map(|at| vec![at; channels]).enumerate() {
                let mut taps = Vec::new();
                for ((z, a), (y, b)) in cover(2, at[2]).flat_map(|z| cover(1, at[1]).map(move |y| (z, y))) {
                    let code =
                        |x| source[((z * size[1] + y) * size[0] + x) as usize * channels + index % channels];
                    taps.extend(cover(0, at[0]).map(|(x, c)| (code(x), a * b * c)));
                }
                let wanted = match filter {
                    MipFilter::Min => taps.iter().min().unwrap().0,
                    MipFilter::Max => taps.iter().max().unwrap().0,
                    _ => {
                        let sum: i64 = taps.iter().map(|(code, share)| code * share).sum();
                        (sum as f64 / extent.count() as f64).round_ties_even() as i64
                    }
                };
                assert_eq!(made[index], wanted, "{format} {extent} {filter:?} at {at:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn unorm_means_round_to_even_and_weighted_colours_ignore_clear_texels() -> Result<()> {
    let halve = |texels: [[u8; 4]; 2], options: MipOptions| {
        let chain = CpuDevice::new().mip_chain(&TextureDesc::d1(2, Format::Bgra8Unorm), Levels::Full)?;
        chain.level(0)?.write(&texels)?;
        chain.generate(options)?;
        chain.level(1)?.to_vec::<u8>()
    };
    assert_eq!(halve([[0, 1, 254, 255], [1, 2, 255, 255]], MipFilter::Box.into())?, [0, 2, 254, 255]);
    assert_eq!(
        halve([[10, 20, 30, 200], [99, 99, 99, 0]], MipFilter::Box.alpha_weighted())?,
        [10, 20, 30, 100]
    );
    assert_eq!(halve([[10, 20, 30, 0], [30, 40, 50, 0]], MipFilter::Box.alpha_weighted())?, [20, 30, 40, 0]);
    Ok(())
}

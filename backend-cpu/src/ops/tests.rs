//! Batches, separable warps and copies, with AVX2 and without, give the bits of the plain path that takes one
//! point at a time.

use std::array;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use texelle_core::backend::{Fetch, Frame, Lod};
use texelle_core::*;

use super::points;
use super::warp::{Aligned, Map, Warp};
use crate::CpuDevice;
use crate::codec::Codec;
use crate::grid::{Grid, GridMut, Layout};
use crate::sampling::Image;
use crate::simd::BASELINE;

/// Rows of the target straddle batches, and it is too small to leave this thread.
const TARGET: [usize; 3] = [37, 3, 2];

#[derive(Debug)]
struct Case {
    desc: TextureDesc,
    levels: u32,
    /// The padding and origin of a frame.
    frame: Option<(u32, u32)>,
    sampler: SamplerDesc,
    target: Format,
    /// How far positions stray from the source's centre, in its sizes.
    spread: f32,
    seed: u64,
}

fn sampler() -> impl Strategy<Value = SamplerDesc> {
    use {Address::*, Filter::*};
    let filter = || select(&[Nearest, Linear, Linear, BSpline, CatmullRom][..]);
    let mode = || select(&[ClampToEdge, ClampToEdge, ClampToBorder, Repeat, MirrorRepeat][..]);
    let lods = (
        select(&[LevelFilter::Nearest, LevelFilter::Linear][..]),
        select(&[0.0f32, 0.6][..]),
        select(&[1, 1, 5][..]),
    );
    let parts = (filter(), prop::option::weighted(0.3, filter()), [mode(), mode(), mode()], lods);
    parts.prop_map(|(mag, min, modes, (mip, bias, anisotropy))| {
        let desc =
            SamplerDesc::new(mag).min_filter(min.unwrap_or(mag)).level_filter(mip).address_per_axis(modes);
        desc.lod_bias(bias).anisotropy(anisotropy).border([-1000.3, 0.7, f32::INFINITY, -0.0])
    })
}

fn case() -> impl Strategy<Value = Case> {
    let format =
        || select(Format::ALL.iter().copied().filter(|format| !format.is_compressed()).collect::<Vec<_>>());
    let shape = select(&[Shape::D1, Shape::D2, Shape::D3, Shape::D1Array, Shape::D2Array][..]);
    let source = (
        shape,
        [1..20u32, 1..12, 1..9],
        format(),
        select(&[1, 1, 9][..]),
        prop::option::weighted(0.3, (0..3u32, 0..6u32)),
    );
    let target = prop_oneof![Just(None), Just(Some(Format::Rgba32Float)), format().prop_map(Some)];
    (source, sampler(), target, select(&[0.15f32, 0.7, 3.0, 1e9][..]), any::<u64>()).prop_map(
        |((shape, size, format, levels, frame), sampler, target, spread, seed)| {
            let (extent, layers) =
                (Extent::new(size, shape.dimensions()), if shape.is_array() { 3 } else { 1 });
            let desc = TextureDesc::with_shape(shape, extent, layers, format);
            Case { desc, levels, frame, sampler, target: target.unwrap_or(format), spread, seed }
        },
    )
}

/// Mostly work that the AVX2 kernels take, which is rare among all cases.
fn common_case() -> impl Strategy<Value = Case> {
    use Format::*;
    let formats = [
        R8Unorm,
        Rg8Uint,
        Rgb8Unorm,
        Rgba8Unorm,
        Bgra8Unorm,
        Rgb8UnormSrgb,
        Bgra8UnormSrgb,
        R16Unorm,
        R16Snorm,
        R32Float,
    ];
    (case(), select(formats.to_vec()), any::<[bool; 3]>()).prop_map(
        |(mut case, format, [flat, edge, linear])| {
            (case.desc.format, case.target) = (format, format);
            if flat {
                case.desc = TextureDesc::new(Extent::new(case.desc.extent.to_array(), 2), format);
            }
            if edge {
                case.sampler = case.sampler.address(Address::ClampToEdge);
            }
            if linear {
                case.sampler = case.sampler.mag_filter(Filter::Linear).min_filter(Filter::Linear);
            }
            case
        },
    )
}

fn tight(size: [usize; 3], element: usize) -> Layout {
    Layout { size, strides: [element, element * size[0], element * size[0] * size[1]] }
}

struct Noise(u64);

impl Noise {
    fn byte(&mut self) -> u8 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 56) as u8
    }

    /// From −1 to 1.
    fn signed(&mut self) -> f32 {
        f32::from(i16::from_le_bytes([self.byte(), self.byte()])) / 32768.0
    }

    /// Rich in zeros, −0, NaN and the extreme codes.
    fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count)
            .map(|_| *[0, 0, 0x80, 0x7f, 0xff].get(usize::from(self.byte() % 12)).unwrap_or(&self.byte()))
            .collect()
    }

    /// Around `centre`, and often a texel's centre or edge, where weights are zero.
    fn around(&mut self, centre: f32, spread: f32) -> f32 {
        let x = centre + 2.0 * centre * spread * self.signed();
        match self.byte() {
            0 if spread > 1.0 => f32::NAN,
            ..80 => (2.0 * x).round() / 2.0,
            _ => x,
        }
    }
}

impl Case {
    /// `fill` writes the target by the plain path if its last argument says so, and else as a device does.
    fn compare(
        &self,
        size: [usize; 3],
        normalized: bool,
        fill: impl Fn(&Image<'_>, &mut Noise, (GridMut<'_>, Codec), bool),
    ) {
        let chain = CpuDevice::new().mip_chain(&self.desc, Levels::Count(self.levels)).unwrap();
        let (format, extent) = (self.desc.format, self.desc.extent);
        let frame = self.frame.map(|(padding, origin)| {
            let on_axes = |n| array::from_fn(|axis| if axis < extent.dimensions() { n } else { 0 });
            let mut frame = Frame::new(Extent::new(extent.to_array().map(|n| n + 5), extent.dimensions()));
            (frame.padding, frame.origin) = (on_axes(padding), on_axes(origin));
            frame
        });
        let source =
            frame.as_ref().map_or(Source::from(&chain), |frame| Source::from(&chain).in_frame(frame));
        let texels = Noise(self.seed).bytes(chain.info().bytes() as usize);
        let grid = |level| {
            Ok(Grid::new(&texels, tight(chain.info().grid(level).map(|n| n as usize), format.bytes())))
        };
        let mut sampler = self.sampler;
        sampler.normalized = normalized;
        let (image, target) = (Image::new(&source, format, sampler, grid).unwrap(), Codec::new(self.target));

        let results =
            [(true, true), (true, false), (false, true), (false, false)].map(|(plain, baseline)| {
                BASELINE.set(baseline);
                let mut bytes = vec![0xAA; size.iter().product::<usize>() * target.bytes];
                fill(
                    &image,
                    &mut Noise(!self.seed),
                    (GridMut::new(&mut bytes, tight(size, target.bytes)), target),
                    plain,
                );
                // The payload of a NaN is not part of the contract.
                let nan_free = |value: [f32; 4]| value.map(|v| (!v.is_nan()).then_some(v.to_bits()));
                let texel = |texel: &[u8]| match self.target.encoding() {
                    Encoding::Float => Ok(nan_free(self.target.decode(texel).unwrap())),
                    _ => Err(texel.to_vec()),
                };
                bytes.chunks(target.bytes).map(texel).collect::<Vec<_>>()
            });
        for (path, result) in
            ["plain with AVX2", "batch without AVX2", "batch with AVX2"].iter().zip(&results[1..])
        {
            for (index, (got, wanted)) in result.iter().zip(&results[0]).enumerate() {
                assert_eq!(got, wanted, "texel {index}, {path}");
            }
        }
    }

    fn centre(&self, axis: usize) -> f32 {
        self.desc.extent.to_array()[axis] as f32 / 2.0
            + self.frame.map_or(0.0, |(p, origin)| origin as f32 - p as f32)
    }
}

#[test]
fn resizing_across_tiles() {
    use {Address::*, Filter::*, Format::*};
    let cases = [
        (Extent::d2(300, 90), [530, 131, 1], Rgb8Unorm, Linear, ClampToEdge, 0.0),
        (Extent::d2(1100, 290), [530, 131, 1], Rg16Float, CatmullRom, ClampToBorder, 0.0),
        (Extent::d2(1100, 20), [1100, 20, 1], Rgba8UnormSrgb, BSpline, Repeat, 40.25),
        (Extent::d3(100, 70, 9), [260, 35, 34], R32Float, Linear, MirrorRepeat, 0.0),
        (Extent::d3(18, 20, 68), [9, 35, 34], R16Sint, BSpline, ClampToBorder, 0.5),
    ];
    for (extent, size, format, filter, address, shift) in cases {
        let (desc, sampler) = (TextureDesc::new(extent, format), SamplerDesc::new(filter).address(address));
        let case = Case { desc, levels: 1, frame: None, sampler, target: format, spread: 0.0, seed: 1 };
        let mut rows = [[0.0, 0.0, 0.0, shift]; 3];
        (0..3).for_each(|axis| rows[axis][axis] = extent.to_array()[axis] as f32 / size[axis] as f32);
        case.compare(size, false, |image, _, (to, target), plain| {
            let warp = Warp { image, map: Map::Affine(rows), origin: [0; 3], axes: extent.dimensions() };
            assert!(
                Aligned::new(&warp, &target)
                    .is_some_and(|aligned| aligned.pays() && aligned.suits([0; 3], [9, 9, 1]))
            );
            if plain { warp.fill_one_by_one([0; 3], to, &target) } else { warp.run((to, target)).unwrap() }
        });
    }
}

#[test]
fn doubling_at_any_phase_and_width() {
    use {Filter::*, Format::*};
    for format in [Rgba8Unorm, Rgba32Float, Rgb8Unorm] {
        for (filter, width) in
            [Linear, BSpline, CatmullRom].into_iter().flat_map(|f| [2, 3, 8, 37].map(|w| (f, w)))
        {
            let (desc, sampler) = (TextureDesc::d2(40, 3, format), SamplerDesc::new(filter));
            let case = Case { desc, levels: 1, frame: None, sampler, target: format, spread: 0.0, seed: 1 };
            // A quarter puts centres on texels, a tenth rounds unevenly, and a negative step flips.
            for (step, shift) in [(0.5, 0.0), (0.5, 0.5), (0.5, 1.125), (0.5, 0.25), (0.5, 0.1), (-0.5, 20.0)]
            {
                let rows = [[step, 0.0, 0.0, shift], [0.0, 0.5, 0.0, 0.0], [0.0; 4]];
                case.compare([width, 6, 1], false, |image, _, (to, target), plain| {
                    let warp = Warp { image, map: Map::Affine(rows), origin: [0; 3], axes: 2 };
                    assert!(
                        Aligned::new(&warp, &target)
                            .is_some_and(|aligned| aligned.pays() && aligned.suits([0; 3], to.size()))
                    );
                    if plain {
                        warp.fill_one_by_one([0; 3], to, &target)
                    } else {
                        warp.run((to, target)).unwrap()
                    }
                });
            }
        }
    }
}

/// Weights are floats near the source's left edge, and integers further on. The widest target has two tiles.
#[test]
#[cfg(target_arch = "x86_64")]
fn stretching_four_bytes_at_any_ratio() {
    use {Address::*, Format::*};
    let mut noise = Noise(1);
    for round in 0..360u64 {
        let format = [Rgba8Unorm, Bgra8Unorm, Rgba8Uint][round as usize % 3];
        let address = [ClampToEdge, ClampToBorder, Repeat, MirrorRepeat][round as usize % 4];
        let border = [0.0, 255.0, 51.0, 0.0].map(|code| code / format.unit_code(0));
        let (wide, width) = [(700, 2061), (2100, 333), (300, 64), (3, 19), (1, 7)][round as usize % 5];
        let (desc, frame) = (TextureDesc::d2_array(wide, 5, 2, format), (round % 7 == 0).then_some((2, 3)));
        let sampler = SamplerDesc::linear().address(address).border(border);
        let case = Case { desc, levels: 1, frame, sampler, target: format, spread: 0.0, seed: round };
        let mut row = |axis: usize, from: u32, to: usize| -> [f32; 4] {
            // Steps of a quarter give sums that end in a half.
            let step = if noise.byte() < 64 { 0.25 } else { 1.5 * noise.signed() * from as f32 / to as f32 };
            let shift = noise.around(from as f32 / 2.0, 0.3) - step * to as f32 / 2.0;
            array::from_fn(|column| if column == 3 { shift } else { step * f32::from(column == axis) })
        };
        let rows = [row(0, wide, width), row(1, 5, 6), [0.0; 4]];
        case.compare([width, 6, 2], false, |image, _, (to, target), plain| {
            let warp = Warp { image, map: Map::Affine(rows), origin: [round as usize % 2; 3], axes: 2 };
            let aligned = Aligned::new(&warp, &target).unwrap();
            assert_eq!(super::warp::Stretch::new(&aligned).is_some(), crate::simd::has_avx2(), "{case:?}");
            if plain { warp.fill_one_by_one([0; 3], to, &target) } else { warp.run((to, target)).unwrap() }
        });
    }
}

/// A map with these steps along the axes, which takes the target's centre to about `centre`, in whole texels.
fn aligned_map(steps: [f32; 3], centre: [f32; 3]) -> Map<'static> {
    Map::Affine(array::from_fn(|r| {
        let shift = (centre[r] - steps[r] * TARGET[r] as f32 / 2.0).round();
        array::from_fn(|column| if column == 3 { shift } else { steps[r] * f32::from(column == r) })
    }))
}

#[test]
fn a_shift_is_a_copy_only_where_that_keeps_the_bits() {
    use {Filter::*, Format::*};
    let cases = [
        (Rgba8Unorm, Linear, 3.0, true),
        (Rgb8UnormSrgb, CatmullRom, -2.0, true),
        (R32Float, Nearest, 0.0, true),
        (R32Float, Linear, 0.0, false),
        (R8Snorm, Linear, 0.0, false),
        (R32Uint, Linear, 0.0, false),
        (R8Unorm, BSpline, 0.0, false),
        (R8Unorm, Linear, 0.5, false),
        (R8Unorm, Linear, 30.0, false),
    ];
    for (format, filter, shift, copied) in cases {
        let (desc, sampler) = (TextureDesc::d1(30, format), SamplerDesc::new(filter));
        let case = Case { desc, levels: 1, frame: None, sampler, target: format, spread: 0.0, seed: 1 };
        case.compare([30, 1, 1], false, |image, _, (to, target), plain| {
            let warp = Warp { image, map: Map::Affine([[1.0, 0.0, 0.0, shift]; 3]), origin: [0; 3], axes: 1 };
            assert_eq!(warp.shifted(to.size(), &target).is_some(), copied, "{case:?}, {shift}");
            if plain { warp.fill_one_by_one([0; 3], to, &target) } else { warp.run((to, target)).unwrap() }
        });
    }
}

#[test]
fn a_shift_is_no_copy_where_centres_are_rounded() {
    let (desc, sampler) = (TextureDesc::d1(30, Format::R8Unorm), SamplerDesc::linear());
    let case = Case { target: desc.format, desc, levels: 1, frame: None, sampler, spread: 0.0, seed: 1 };
    for start in [1 << 21, (1 << 23) - 15, 1 << 25] {
        case.compare([30, 1, 1], false, |image, _, (to, target), plain| {
            let map = Map::Affine([[1.0, 0.0, 0.0, -(start as f32)]; 3]);
            let warp = Warp { image, map, origin: [start, 0, 0], axes: 1 };
            if plain { warp.fill_one_by_one([0; 3], to, &target) } else { warp.run((to, target)).unwrap() }
        });
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn warps(case in prop_oneof![case(), common_case()], kind in 0..4, axes in 1..=3usize) {
        case.compare(TARGET, false, |image, noise, (to, target), plain| {
            let mut row = |r: usize| -> [f32; 4] {
                let steps = TARGET.map(|n| 2.0 * case.centre(r) * case.spread * noise.signed() / n as f32);
                [steps[0], steps[1], steps[2], case.centre(r)].map(|m| if case.seed % 3 == 0 { (4.0 * m).round() / 4.0 } else { m })
            };
            let [x, y, z] = array::from_fn(&mut row);
            let w = [0.04 * noise.signed(), 0.3 * noise.signed(), 0.1 * noise.signed(), 1.0];
            let field: Vec<[f32; 3]> = (0..TARGET.iter().product()).map(|i: usize| {
                let own = [i % TARGET[0], i / TARGET[0] % TARGET[1], i / TARGET[0] / TARGET[1]];
                array::from_fn(|axis| noise.around(case.centre(axis), case.spread) - own[axis] as f32 - 0.5)
            }).collect();
            let map = match kind {
                0 => Map::Affine([x, y, z]),
                3 => Map::Affine(array::from_fn(|r| {
                    let step = [1.0, 2.0, -1.0, 0.5, 0.0].get(usize::from(noise.byte() % 10)).copied().unwrap_or([x, y, z][r][r]);
                    let shift = noise.around(case.centre(r), 0.3) - step * TARGET[r] as f32 / 2.0;
                    array::from_fn(|column| if column == 3 { shift } else { step * f32::from(column == r) })
                })),
                1 => Map::Projective([x, y, z, w]),
                _ => Map::Field(Grid::new(bytemuck::cast_slice(&field), tight(TARGET, 12)), Codec::new(Format::Rgb32Float)),
            };
            let warp = Warp { image, map, origin: [case.seed as usize % 2; 3], axes };
            if plain { warp.fill_one_by_one([0; 3], to, &target) } else { warp.run((to, target)).unwrap() }
        });
    }

    #[test]
    fn whole_texel_shifts(mut case in case(), axes in 1..=3usize) {
        case.target = case.desc.format;
        case.compare(TARGET, false, |image, noise, (to, target), plain| {
            let map = aligned_map([1.0; 3], array::from_fn(|r| noise.around(case.centre(r), 0.6)));
            let warp = Warp { image, map, origin: [case.seed as usize % 2; 3], axes };
            if plain { warp.fill_one_by_one([0; 3], to, &target) } else { warp.run((to, target)).unwrap() }
        });
    }

    #[test]
    fn resizes_into_bytes(mut case in prop_oneof![case(), common_case()], which: prop::sample::Index) {
        let targets = Format::ALL.iter().copied().filter(|format| {
            matches!((format.encoding(), format.bits()), (Encoding::Unorm | Encoding::Uint, 8))
                && !format.is_compressed()
                && format.channels() == case.desc.format.channels()
        });
        case.target = *which.get(&targets.collect::<Vec<_>>());
        case.compare(TARGET, false, |image, noise, (to, target), plain| {
            // Steps of a quarter give sums that end in a half, where the last multiplications decide the code.
            let steps = array::from_fn(|_| if noise.byte() < 128 { 0.25 } else { 0.5 * noise.signed() });
            let map = aligned_map(steps, array::from_fn(|r| case.centre(r)));
            let warp = Warp { image, map, origin: [0; 3], axes: 3 };
            if plain { warp.fill_one_by_one([0; 3], to, &target) } else { warp.run((to, target)).unwrap() }
        });
    }

    #[test]
    fn points(
        case in prop_oneof![case(), common_case()],
        lod in select(&[Lod::Fixed(0.0), Lod::Fixed(1.3), Lod::PerPoint, Lod::Gradients][..]),
        slope in prop::option::weighted(0.3, 0..3usize),
        normalized: bool,
    ) {
        let (shape, slope) = (case.desc.shape, slope.filter(|_| lod != Lod::Gradients));
        let fetch = slope.map_or(Fetch::Value, |axis| Fetch::slope(Axis::ALL[axis % shape.dimensions()]));
        case.compare(TARGET, normalized, |image, noise, to, plain| {
            let length = lod.record_length(shape);
            let records: Vec<f32> = (0..length * TARGET.iter().product::<usize>()).map(|i| match i % length {
                axis if axis >= shape.dimensions() => noise.around(1.0, 1.5),
                axis => noise.around(if normalized { 0.5 } else { case.centre(axis) }, case.spread),
            }).collect();
            let records = Grid::new(bytemuck::cast_slice(&records), tight(TARGET, 4 * length));
            if plain {
                points::fill_one_by_one(image, records, lod, fetch, to);
            } else {
                points::sample(image, records, lod, fetch, to).unwrap();
            }
        });
    }
}
